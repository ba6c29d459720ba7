/* Ray-cast wheels. The ground's forces act on the body explicitly; a wheel's spin, which is stiff, is implicit.
 *
 * A tyre is a brush: sliding bends its tread, rolling lets the bend out, and the force follows the bend. So a tyre that
 * rolls follows the slip curve, and one that stands is a damped spring, which holds without creep. */
#include "step.h"

static const double GRAZING = 0.2;  /* the cosine under which a ray has met a wall, not ground */
static const double CREEPING = 0.1; /* m/s; the least speed that slip is measured against */
/* As stiff as an explicit substep allows with room to spare: in units of 1 / (mobility h²) and 1 / (mobility h). */
static const double BUMP_STIFFNESS = 0.1, BUMP_DAMPING = 0.3, MOST_TREAD_DAMPING = 0.4;
enum { HALVINGS = 52 };

typedef struct { double motor_torque, gear, steer, brake, motor_speed, forward_speed; } VehiclePorts;
typedef struct { double angle, spin, load, force[2], slip; } Shown;
typedef struct { double grounded, compression, steer_angle; Shown shown; } WheelPorts;

typedef struct {
    int64_t slot, body, first_wheel, n_wheels, first_ratio, n_ratios, n_driven;
    double forward[3], up[3], pivot[3], curvature, efficiency, mobility;
} Vehicle;

typedef struct {
    int64_t slot, driven, steered;
    double hub[3], radius, inertia, travel, stiffness, damping, brake_torque;
    double peak_friction, peak_slip, sliding_friction, relaxation, rolling_resistance;
} Wheel;

/* Pairs are forward and to the left. The bend is in metres. */
typedef struct { Shown shown; double bend[2]; } Motion;
typedef struct { double still, sliding; int64_t slot; } Grip; /* with its collider's first port, or -1 */

typedef struct {
    int64_t n_vehicles;
    const Vehicle *vehicles;
    const Wheel *wheels;
    const double *ratios;
    const Grip *grips; /* by geom */
    Motion *now, *after; /* by wheel: at the substep's start, and at the end of this attempt */
    int64_t *started;    /* by wheel: whether it has been given its first spin */
    int64_t *under;      /* scratch, by wheel: the geom that it stands on, or -1 */
} Vehicles;

/* Where a wheel stands. Speeds are the body's, relative to the ground there. */
typedef struct {
    int geom; /* -1 in the air */
    double steer, axle[3], compression, closing, cosine, point[3], normal[3], axes[2][3], speed[2];
} Footing;

#define EACH_WHEEL(index, vehicle) for (int64_t index = vehicle->first_wheel; index < vehicle->first_wheel + vehicle->n_wheels; index++)

static VehiclePorts *ports_of(const Step *step, const Vehicle *vehicle) { return (VehiclePorts *)(step->slots + vehicle->slot); }

static double ratio_of(const Vehicles *self, const Step *step, const Vehicle *vehicle) {
    const double gear = ports_of(step, vehicle)->gear;
    return gear >= 1 && gear <= vehicle->n_ratios ? self->ratios[vehicle->first_ratio + (int64_t)gear - 1] : 0;
}

/* Ackermann's rule: every axle points at the centre of the turn. */
static double steer_angle(const Step *step, const Vehicle *vehicle, const Wheel *wheel, const double *left) {
    const double curvature = wheel->steered * vehicle->curvature * clamp(ports_of(step, vehicle)->steer, -1, 1);
    double arm[3];
    add_scaled(arm, wheel->hub, vehicle->pivot, -1);
    return curvature ? atan2(curvature * dot(arm, vehicle->forward), 1 - curvature * dot(arm, left)) : 0;
}

static Footing find_footing(const Step *step, const Vehicle *vehicle, const Wheel *wheel) {
    const double *turn = step->d->xmat + 9 * vehicle->body, reach = wheel->travel + wheel->radius;
    double left[3], top[3], down[3] = {0}, velocity[3], ground[3];
    cross(left, vehicle->up, vehicle->forward);
    Footing at = {.steer = steer_angle(step, vehicle, wheel, left)};
    add_scaled(at.axle, at.axle, left, cos(at.steer)), add_scaled(at.axle, at.axle, vehicle->forward, -sin(at.steer));
    rotate(at.axle, turn, at.axle);
    add_scaled(top, wheel->hub, vehicle->up, wheel->travel), place(step, top, vehicle->body, top);
    add_scaled(down, down, vehicle->up, -1), rotate(down, turn, down);
    const double distance = MJ(mj_ray)(step->m, step->d, top, down, NULL, 1, vehicle->body, &at.geom, at.normal);
    at.cosine = -dot(at.normal, down);
    if (distance < 0 || distance > reach || at.cosine < GRAZING) return at.geom = -1, at;
    at.compression = reach - distance;
    add_scaled(at.point, top, down, distance);
    velocity_at(step, velocity, vehicle->body, at.point), velocity_at(step, ground, step->m->geom_bodyid[at.geom], at.point);
    add_scaled(velocity, velocity, ground, -1);
    cross(at.axes[0], at.axle, at.normal), MJ(mju_normalize3)(at.axes[0]), cross(at.axes[1], at.normal, at.axes[0]);
    at.closing = -dot(velocity, at.normal) / at.cosine;
    for (int i = 0; i < 2; i++) at.speed[i] = dot(velocity, at.axes[i]);
    return at;
}

static double suspension_load(const Step *step, const Vehicle *vehicle, const Wheel *wheel, const Footing *at) {
    if (at->geom < 0) return 0;
    const double over = at->compression - wheel->travel, h = step->h;
    const double bump = over > 0 ? (BUMP_STIFFNESS * over / h + BUMP_DAMPING * at->closing) / (vehicle->mobility * h) : 0;
    return fmax(wheel->stiffness * at->compression + wheel->damping * at->closing + fmax(bump, 0), 0) / at->cosine;
}

/* What stays the same through a substep, whatever the wheel's new spin. */
typedef struct { double stiffness, damping, rolling, most_bend, most_force; } Tread;

static void shorten(double *pair, double most) {
    const double length = hypot(pair[0], pair[1]);
    if (length > most) pair[0] *= most / length, pair[1] *= most / length;
}

static Tread make_tread(const Vehicles *self, const Step *step, const Vehicle *vehicle, const Wheel *wheel, const Footing *at, Shown *shown) {
    const Grip grip = self->grips[at->geom];
    const double peak = fmin(wheel->peak_friction, grip.still), sliding = fmin(wheel->sliding_friction, grip.sliding);
    const double rim = shown->spin * wheel->radius, share = step->m->body_mass[vehicle->body] / vehicle->n_wheels;
    Tread tread = {.rolling = fmax(fabs(at->speed[0]), fabs(rim)), .most_bend = wheel->peak_slip * wheel->relaxation};
    tread.stiffness = shown->load * peak / tread.most_bend;
    tread.damping = fmin(sqrt(tread.stiffness * share), MOST_TREAD_DAMPING / (vehicle->mobility * step->h));
    shown->slip = hypot(at->speed[0] - rim, at->speed[1]) / fmax(tread.rolling, CREEPING);
    tread.most_force = shown->load * (peak + (sliding - peak) * clamp((shown->slip - wheel->peak_slip) / (1 - wheel->peak_slip), 0, 1));
    return tread;
}

/* The bend and the force after a substep that ends with this spin. */
static void bend_tread(const Step *step, const Wheel *wheel, const Footing *at, const Tread *tread, const Motion *now, Motion *after, double spin) {
    const double sliding[2] = {at->speed[0] - spin * wheel->radius, at->speed[1]}, h = step->h;
    for (int i = 0; i < 2; i++) {
        after->bend[i] = (now->bend[i] + h * sliding[i]) / (1 + h * tread->rolling / wheel->relaxation);
        after->shown.force[i] = -tread->stiffness * after->bend[i] - tread->damping * (after->bend[i] - now->bend[i]) / h;
    }
    shorten(after->bend, tread->most_bend), shorten(after->shown.force, tread->most_force);
    after->shown.spin = spin;
}

/* Finds the spin at which the torques balance. Dry friction holds the wheel if it can, and otherwise opposes it. */
static void turn_wheel(const Step *step, const Wheel *wheel, const Footing *at, const Tread *tread, const Motion *now, Motion *after, double drive, double friction) {
    const double firmness = wheel->inertia / step->h, urge = drive + firmness * now->shown.spin;
    bend_tread(step, wheel, at, tread, now, after, 0);
    const double if_held = urge - wheel->radius * after->shown.force[0];
    if (fabs(if_held) <= friction) return;
    const double way = copysign(1, if_held);
    double low = 0, high = (fabs(urge) + wheel->radius * tread->most_force) / firmness;
    for (int i = 0; i < HALVINGS; i++) {
        const double middle = (low + high) / 2;
        bend_tread(step, wheel, at, tread, now, after, way * middle);
        *(way * (urge - wheel->radius * after->shown.force[0]) - friction > firmness * middle ? &low : &high) = middle;
    }
}

static void roll(const Vehicles *self, const Step *step, const Vehicle *vehicle, int64_t index) {
    const Wheel *wheel = self->wheels + index;
    const Motion *now = self->now + index;
    const VehiclePorts *in = ports_of(step, vehicle);
    const Footing at = find_footing(step, vehicle, wheel);
    self->under[index] = at.geom;
    Motion *after = self->after + index;
    Shown *shown = &after->shown;
    *shown = (Shown){.spin = now->shown.spin, .load = suspension_load(step, vehicle, wheel, &at)};
    const Tread tread = at.geom < 0 ? (Tread){0} : make_tread(self, step, vehicle, wheel, &at, shown);

    /* The gearbox passes η of a torque that drives and 1/η of one that holds back: their mean, and dry friction. */
    const double ideal = wheel->driven ? in->motor_torque * ratio_of(self, step, vehicle) / vehicle->n_driven : 0, eta = vehicle->efficiency;
    const double resisting = clamp(in->brake, 0, 1) * wheel->brake_torque + wheel->rolling_resistance * shown->load * wheel->radius;
    turn_wheel(step, wheel, &at, &tread, now, after, ideal * (1 / eta + eta) / 2, resisting + fabs(ideal) * (1 / eta - eta) / 2);
    shown->angle = now->shown.angle + step->h * shown->spin;

    double torque[3] = {0}, force[3] = {0}, reaction[3] = {0};
    add_scaled(torque, torque, at.axle, wheel->inertia * (now->shown.spin - shown->spin) / step->h);
    push(step, vehicle->body, NULL, NULL, torque);
    if (at.geom < 0) return;
    add_scaled(force, force, at.normal, shown->load);
    for (int i = 0; i < 2; i++) add_scaled(force, force, at.axes[i], shown->force[i]);
    add_scaled(reaction, reaction, force, -1);
    push(step, vehicle->body, at.point, force, NULL), push(step, step->m->geom_bodyid[at.geom], at.point, reaction, NULL);
}

HOOK(take_inputs, Vehicles) {
    EACH(const Vehicle, vehicle, vehicles) {
        const double gear = ports_of(step, vehicle)->gear;
        if (!(gear >= 0 && gear <= vehicle->n_ratios && gear == floor(gear))) return 1 + (vehicle - self->vehicles);
    }
    return 0;
}

/* Runge-Kutta holds a force through its substep, which would feed the springs energy. */
HOOK(prepare, Vehicles) {
    EACH(const Vehicle, vehicle, vehicles)
        EACH_WHEEL(index, vehicle) step->smooth &= !self->now[index].shown.load;
    return 0;
}

HOOK(load, Vehicles) {
    EACH(const Vehicle, vehicle, vehicles)
        EACH_WHEEL(index, vehicle) roll(self, step, vehicle, index);
    return 0;
}

HOOK(finish, Vehicles) {
    EACH(const Vehicle, vehicle, vehicles)
        EACH_WHEEL(index, vehicle) {
            self->now[index] = self->after[index];
            const int64_t ground = self->under[index] < 0 ? -1 : self->grips[self->under[index]].slot;
            if (ground >= 0) add_contact(step, ground, self->now[index].shown.load);
        }
    return 0;
}

HOOK(publish, Vehicles) {
    EACH(const Vehicle, vehicle, vehicles) {
        VehiclePorts *own = ports_of(step, vehicle);
        double velocity[3], spins = 0;
        velocity_at(step, velocity, vehicle->body, step->d->xpos + 3 * vehicle->body);
        rotate_back(velocity, step->d->xmat + 9 * vehicle->body, velocity);
        own->forward_speed = dot(velocity, vehicle->forward);
        EACH_WHEEL(index, vehicle) {
            const Wheel *wheel = self->wheels + index;
            const Footing at = find_footing(step, vehicle, wheel);
            Shown *shown = &self->now[index].shown;
            if (!self->started[index]) shown->spin = (at.geom < 0 ? own->forward_speed : at.speed[0]) / wheel->radius;
            self->started[index] = 1;
            if (step->fresh) shown->load = suspension_load(step, vehicle, wheel, &at);
            *(WheelPorts *)(step->slots + wheel->slot) = (WheelPorts){at.geom >= 0, at.compression, at.steer, *shown};
            if (wheel->driven) spins += shown->spin / vehicle->n_driven;
        }
        own->motor_speed = spins * ratio_of(self, step, vehicle);
    }
    return 0;
}
