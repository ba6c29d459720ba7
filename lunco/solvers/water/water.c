/* Linear waves, and their pressure and drag summed over the wet part of each collider's triangles. part.py has the ports. */
#include "step.h"

typedef struct { double share, number, heading[2], rate, phase; } Wave;
typedef struct { double amplitude, current[3]; } Inputs;

typedef struct {
    int64_t slot, surface, n_waves;
    const Wave *waves;
    int64_t n_points;
    const double *grid;
    double origin[3], axes[9], size[2], depth, density, drag, damping, breaking;
} Water;

/* Forces, then torques about the centre of mass. */
typedef struct { double force[3], torque[3]; } Wrench;

typedef struct {
    double volume, moment[3], area; /* of what is submerged; the moment is about the centre of mass */
    Wrench pressure, drag, slip;    /* `slip` sums the water's relative velocity over the wet area */
    double damping;                 /* kg/s */
    double grip[2], spread;         /* how fast drag grows with speed and with spin; how fast `slip` grows with spin */
    Wrench momentum;                /* at the substep's start */
} Sums;

/* Of a body's last substep. */
typedef struct { double known; Wrench pressure, drag, momentum; } Memory;

typedef struct { int64_t slot, id; Sums sums; } Body;
typedef struct { int64_t body, n_points; const double *points; int64_t n_faces; const int64_t *faces; double middle[3], radius; } Hull;
typedef struct { int64_t slot, body; double origin[3]; } Probe;

typedef struct {
    double arm[3];              /* from the centre of mass */
    double immersion, pressure; /* m and Pa */
    double flow[3];             /* of the water; on a hull, relative to it */
    double height;              /* of the surface, over its calm level */
} Sample;

typedef struct {
    int64_t n_waters; const Water *waters;
    int64_t n_bodies; Body *bodies;
    int64_t n_hulls; const Hull *hulls;
    int64_t n_probes; const Probe *probes;
    double *drifts; /* how far each water's current has carried its waves */
    Memory *memories;
    Sample *samples;
} Waters;

static const Inputs *inputs_of(const Step *step, const Water *water) { return (const Inputs *)(step->slots + water->slot); }

static void to_local(const Water *water, double *out, const double *point) {
    add_scaled(out, point, water->origin, -1), rotate(out, water->axes, out);
}

static const Water *water_at(const Waters *self, const double *point) {
    EACH(const Water, water, waters) {
        double at[3];
        to_local(water, at, point);
        if (2 * fabs(at[0]) <= water->size[0] && 2 * fabs(at[1]) <= water->size[1] && at[2] >= -water->depth) return water;
    }
    return NULL;
}

/* A water as it is `ahead` seconds after the step's time. */
typedef struct { const Water *water; const Inputs *in; double time, drift[3], gravity; } Sea;

static Sea sea_of(const Waters *self, const Step *step, const Water *water, double ahead) {
    Sea sea = {water, inputs_of(step, water), step->time + ahead, .gravity = norm(step->m->opt.gravity)};
    add_scaled(sea.drift, self->drifts + 3 * (water - self->waters), sea.in->current, ahead);
    rotate(sea.drift, water->axes, sea.drift);
    return sea;
}

static double phase_at(const Sea *sea, const Wave *wave, const double *at) {
    const double along = wave->heading[0] * (at[0] - sea->drift[0]) + wave->heading[1] * (at[1] - sea->drift[1]);
    return wave->number * along - wave->rate * sea->time + wave->phase;
}

/* The one surface, which is both felt and drawn. */
static double height_at(const Sea *sea, const double *at) {
    double height = 0;
    for (const Wave *wave = sea->water->waves; wave < sea->water->waves + sea->water->n_waves; wave++)
        height += sea->in->amplitude * wave->share * cos(phase_at(sea, wave, at));
    return height;
}

/* Airy's pressure and velocity. Their decay counts from the moving surface, so that the pressure is 0 there. */
static Sample sample_at(const Sea *sea, const double *point) {
    const Water *water = sea->water;
    Sample it = {0};
    double at[3];
    to_local(water, at, point);
    it.height = height_at(sea, at), it.immersion = it.height - at[2];
    const double below = clamp(it.immersion, 0, water->depth);
    double head = -at[2];
    for (const Wave *wave = water->waves; wave < water->waves + water->n_waves; wave++) {
        const double k = wave->number, phase = phase_at(sea, wave, at), speed = sea->gravity * k / wave->rate;
        const double down = exp(-k * below), back = exp(fmax(k * (below - 2 * water->depth), -40));
        const double size = sea->in->amplitude * wave->share / (1 + back * down), crest = size * (down + back) * cos(phase);
        head += crest;
        add_scaled(it.flow, it.flow, (double[]){crest * wave->heading[0], crest * wave->heading[1], size * (down - back) * sin(phase)}, speed);
    }
    it.pressure = water->density * sea->gravity * head;
    rotate_back(it.flow, water->axes, it.flow), add_scaled(it.flow, it.flow, sea->in->current, 1);
    return it;
}

/* Where an edge from a wet point to a dry one meets the surface. */
static Sample waterline(const Sample *wet, const Sample *dry) {
    const double t = wet->immersion / (wet->immersion - dry->immersion);
    Sample it = {0};
    for (int i = 0; i < 3; i++)
        it.arm[i] = wet->arm[i] + t * (dry->arm[i] - wet->arm[i]), it.flow[i] = wet->flow[i] + t * (dry->flow[i] - wet->flow[i]);
    return it;
}

static void add_force(Wrench *wrench, const double *arm, const double *way, double scale) {
    double moment[3];
    cross(moment, arm, way);
    add_scaled(wrench->force, wrench->force, way, scale), add_scaled(wrench->torque, wrench->torque, moment, scale);
}

/* The middles of the edges integrate quadratics exactly. The volume is that of the columns from the triangle to the surface. */
static void add_triangle(Sums *sums, const Water *water, const Sample *a, const Sample *b, const Sample *c) {
    const Sample *corners[] = {a, b, c, a};
    const double *up = water->axes + 6;
    double normal[3], edge[3];
    add_scaled(normal, b->arm, a->arm, -1), add_scaled(edge, c->arm, a->arm, -1), cross(normal, normal, edge);
    const double area = norm(normal) / 6; /* of each middle's third */
    if (!(area > 0)) return;
    for (int i = 0; i < 3; i++) normal[i] /= 6 * area;
    for (int n = 0; n < 3; n++) {
        const Sample *p = corners[n], *q = corners[n + 1];
        double arm[3], flow[3], centre[3];
        for (int i = 0; i < 3; i++) arm[i] = (p->arm[i] + q->arm[i]) / 2, flow[i] = (p->flow[i] + q->flow[i]) / 2;
        const double immersion = (p->immersion + q->immersion) / 2, column = -immersion * area * dot(normal, up);
        add_scaled(centre, arm, up, immersion / 2), add_scaled(sums->moment, sums->moment, centre, column);
        sums->volume += column, sums->area += area, sums->damping += water->damping * water->density * column;
        add_force(&sums->pressure, arm, normal, -area * (p->pressure + q->pressure) / 2);
        const double onto = fmax(-dot(flow, normal), 0), grip = water->drag * water->density * area * onto;
        add_force(&sums->drag, arm, normal, -grip * onto / 2), add_force(&sums->slip, arm, flow, area);
        sums->grip[0] += grip, sums->grip[1] += grip * dot(arm, arm), sums->spread += area * dot(arm, arm);
    }
}

static void add_hull(const Waters *self, const Step *step, const Hull *hull, double ahead) {
    Body *body = self->bodies + hull->body;
    double centre[3], velocity[3], point[3];
    place(step, point, body->id, hull->middle);
    const Water *water = water_at(self, point);
    if (!water) return;
    const Sea sea = sea_of(self, step, water, ahead);
    to_local(water, point, point);
    if (point[2] > hull->radius + sea.in->amplitude) return;
    velocity_at(step, velocity, body->id, step->d->xipos + 3 * body->id);
    add_scaled(centre, step->d->xipos + 3 * body->id, velocity, ahead);
    for (int64_t n = 0; n < hull->n_points; n++) {
        Sample *it = self->samples + n;
        place(step, point, body->id, hull->points + 3 * n);
        velocity_at(step, velocity, body->id, point), add_scaled(point, point, velocity, ahead);
        *it = sample_at(&sea, point);
        add_scaled(it->arm, point, centre, -1), add_scaled(it->flow, it->flow, velocity, -1);
    }
    for (const int64_t *face = hull->faces; face < hull->faces + 3 * hull->n_faces; face += 3) {
        Sample wet[4];
        int count = 0;
        for (int n = 0; n < 3; n++) {
            const Sample *p = self->samples + face[n], *q = self->samples + face[(n + 1) % 3];
            if (p->immersion > 0) wet[count++] = *p;
            if ((p->immersion > 0) != (q->immersion > 0)) wet[count++] = p->immersion > 0 ? waterline(p, q) : waterline(q, p);
        }
        for (int n = 2; n < count; n++) add_triangle(&body->sums, water, wet, wet + n - 1, wet + n);
    }
}

static void measure(const Waters *self, const Step *step, double ahead) {
    EACH(Body, body, bodies) body->sums = (Sums){0};
    EACH(const Hull, hull, hulls) add_hull(self, step, hull, ahead);
}

HOOK(take_inputs, Waters) {
    EACH(const Water, water, waters) {
        const double amplitude = inputs_of(step, water)->amplitude;
        if (!(amplitude >= 0 && amplitude <= water->breaking)) return 1 + (water - self->waters);
    }
    return 0;
}

/* Its momentum, and its angular momentum about its centre of mass. */
static Wrench momentum_of(const Step *step, int64_t body) {
    Wrench it;
    velocity_at(step, it.force, body, step->d->xipos + 3 * body), rotate_back(it.torque, step->d->ximat + 9 * body, step->d->cvel + 6 * body);
    for (int i = 0; i < 3; i++) it.force[i] *= step->m->body_mass[body], it.torque[i] *= step->m->body_inertia[3 * body + i];
    rotate(it.torque, step->d->ximat + 9 * body, it.torque);
    return it;
}

static void add_wrench(Wrench *to, const Wrench *more, double scale) {
    add_scaled(to->force, to->force, more->force, scale), add_scaled(to->torque, to->torque, more->torque, scale);
}

/* The drag at the substep's end, which keeps a light body stable. What else acts on the body is taken to be as in the last. */
static void settle_drag(const Step *step, Body *body, const Memory *last) {
    Sums *sums = &body->sums;
    const double *moments = step->m->body_inertia + 3 * body->id, mass = step->m->body_mass[body->id], per_area = sums->damping / sums->area;
    const double turning = (sums->grip[1] + per_area * sums->spread) / fmin(moments[0], fmin(moments[1], moments[2]));
    const double stiffness = step->h * ((sums->grip[0] + sums->damping) / mass + turning);
    add_wrench(&sums->drag, &sums->slip, per_area);
    Wrench total = sums->drag;
    add_wrench(&total, &sums->pressure, 1);
    if (last->known) {
        add_wrench(&total, &sums->momentum, 1 / step->h), add_wrench(&total, &last->momentum, -1 / step->h);
        add_wrench(&total, &last->pressure, -1), add_wrench(&total, &last->drag, -1);
    } else {
        add_scaled(total.force, total.force, step->m->opt.gravity, mass);
    }
    add_wrench(&sums->drag, &total, -stiffness / (1 + stiffness));
}

/* Runge-Kutta holds a force over the substep, which feeds an oscillation unless it is the force of the substep's middle. */
HOOK(load, Waters) {
    measure(self, step, step->smooth ? step->h / 2 : 0);
    EACH(Body, body, bodies) {
        Sums *sums = &body->sums;
        sums->momentum = momentum_of(step, body->id);
        if (!(sums->area > 0)) continue;
        settle_drag(step, body, self->memories + (body - self->bodies));
        push(step, body->id, NULL, sums->pressure.force, sums->pressure.torque);
        push(step, body->id, NULL, sums->drag.force, sums->drag.torque);
    }
    return 0;
}

HOOK(finish, Waters) {
    EACH(const Body, body, bodies) self->memories[body - self->bodies] = (Memory){1, body->sums.pressure, body->sums.drag, body->sums.momentum};
    EACH(const Water, water, waters) {
        double *drift = self->drifts + 3 * (water - self->waters);
        add_scaled(drift, drift, inputs_of(step, water)->current, step->h);
    }
    return 0;
}

HOOK(publish, Waters) {
    measure(self, step, 0);
    EACH(const Body, body, bodies) {
        double *out = step->slots + body->slot;
        out[0] = body->sums.volume, copy(out + 1, body->sums.pressure.force, 3);
        add_scaled(out + 4, step->d->xipos + 3 * body->id, body->sums.moment, out[0] > 0 ? 1 / out[0] : 0);
        copy(out + 7, self->memories[body - self->bodies].drag.force, 3);
    }
    EACH(const Probe, probe, probes) {
        double *out = memset(step->slots + probe->slot, 0, 6 * sizeof(double)), point[3];
        place(step, point, probe->body, probe->origin);
        const Water *water = water_at(self, point);
        if (!water) continue;
        const Sea sea = sea_of(self, step, water, 0);
        const Sample it = sample_at(&sea, point);
        out[0] = 1, out[1] = dot(water->origin, water->axes + 6) + it.height, out[2] = it.immersion, copy(out + 3, it.flow, 3);
    }
    EACH(const Water, water, waters) {
        const Sea sea = sea_of(self, step, water, 0);
        for (int64_t n = 0; n < water->n_points; n++) {
            double *out = step->slots + water->surface + 3 * n;
            const double *at = water->grid + 2 * n;
            rotate_back(out, water->axes, (double[]){at[0], at[1], height_at(&sea, at)}), add_scaled(out, out, water->origin, 1);
        }
    }
    return 0;
}
