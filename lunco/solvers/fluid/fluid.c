/* Weakly compressible SPH on Wendland's kernel, one symplectic step in each substep. part.py has the ports.
 *
 * A wall adds the density that fluid in its place would, and pressure is the gradient of the energy of all that density.
 * So every force has its reaction, and the fluid can come to rest. */
#include "fluid.h"

/* The kernel's sum over a cubic lattice, whose neighbours are 1, √2 and √3 spacings away. It is the rest density. */
static const double LATTICE = 1 + 6 * 0.1875 + 12 * 0.0281745930520228 + 8 * 0.0014382152815667;
static const double SETBACK = 0.106; /* spacings; a wall then adds just what the lattice's next layer would */
static const double BULK = 0.3;      /* viscosity against compression, over sound speed times spacing; it damps sound */
static const double CRUSHED = 1.5;   /* density */

typedef struct { double count, mass, volume, level, spread, centroid[3], velocity[3], energy, error, force[3]; } Ports;

static double cubed(double x) { return x * x * x; }

static void slip_past(const Fluid *self, const Step *step, int64_t n, const Touch *touch, double *out) {
    velocity_at(step, out, touch->wall->body, self->x + 3 * n);
    add_scaled(out, self->v + 3 * n, out, -1);
}

/* Each wall counts as a half space, which takes its share of the kernel from what the others leave open. */
static int64_t meet_walls(Fluid *self, const Step *step, int64_t n) {
    Particle *it = self->particles + n;
    const double reach = REACH * self->spacing;
    EACH(Wall, wall, walls) {
        const double distance = wall->n_near ? touch_wall(it, wall, self->x + 3 * n, reach - SETBACK * self->spacing) : INFINITY;
        if (distance < (step->time ? -0.5 : 0.25) * self->spacing)
            return *self->culprit = wall - self->walls, step->time ? DRIVEN_IN : STARTS_INSIDE;
    }
    double open = 1, slip[3];
    for (Touch *touch = it->touches; touch < it->touches + it->n_touches; touch++) {
        const double t = fmin(1 - (touch->distance + SETBACK * self->spacing) / reach, 1), t5 = cubed(t) * t * t;
        const double left = 1 - t5 * t * (3.5 - 4.5 * t + 1.5 * t * t);
        touch->slope = t5 * (21 - 31.5 * t + 12 * t * t) / (reach * left), open *= left;
    }
    it->density += 1 - open;
    for (Touch *touch = it->touches; touch < it->touches + it->n_touches; touch++) {
        slip_past(self, step, n, touch, slip);
        touch->slope *= open, it->rate -= touch->slope * dot(slip, touch->normal);
    }
    return 0;
}

static int64_t weigh(Fluid *self, const Step *step, double tolerance) {
    int64_t status = list_neighbours(self, tolerance);
    if (status) return status;
    place_walls(self, step);
    for (int64_t n = 0; n < self->count; n++) {
        Particle *it = self->particles + n;
        it->density = 1 / LATTICE, it->rate = 0, it->covered = it->n_touches = 0;
        if ((status = meet_walls(self, step, n))) return status;
    }
    const double reach = REACH * self->spacing, inverse = 1 / reach;
    Pair *end = self->pairs;
    for (int64_t n = 0; n < self->count; n++) {
        const int32_t i = (int32_t)self->entries[n].index;
        for (int64_t k = self->firsts[n]; k < self->firsts[n + 1]; k++) {
            end->i = i, end->j = self->neighbours[k];
            add_scaled(end->apart, self->x + 3 * i, self->x + 3 * end->j, -1);
            end += dot(end->apart, end->apart) < reach * reach;
        }
    }
    for (Pair *pair = self->pairs; pair < end; pair++) {
        Particle *a = self->particles + pair->i, *b = self->particles + pair->j;
        double parting[3];
        add_scaled(parting, self->v + 3 * pair->i, self->v + 3 * pair->j, -1);
        const double t = 1 - norm(pair->apart) * inverse, t3 = cubed(t) * (1 / LATTICE), share = t3 * t * (5 - 4 * t);
        pair->slope = 20 * t3 * inverse * inverse;
        const double rate = pair->slope * dot(parting, pair->apart);
        a->density += share, b->density += share, a->rate -= rate, b->rate -= rate;
    }
    self->n_pairs = end - self->pairs;
    for (const Particle *it = self->particles; it < self->particles + self->count; it++)
        if (!(it->density < CRUSHED)) return EXPLODED;
    return 0;
}

/* Pressure and friction, and a spring that keeps a lone drop, which has no pressure, half a spacing away. */
static void press_on_wall(Fluid *self, const Step *step, int64_t n, const Touch *touch) {
    Particle *it = self->particles + n;
    Wall *wall = touch->wall;
    const double mass = self->density * cubed(self->spacing), pace = self->sound / self->spacing;
    const double overlap = self->spacing / 2 - touch->distance;
    double slip[3], gain[3] = {0}, arm[3];
    slip_past(self, step, n, touch, slip);
    const double spring = overlap > 0 ? fmax(pace * (pace * overlap - BULK * dot(slip, touch->normal)), 0) : 0;
    add_scaled(gain, gain, touch->normal, it->pressure * touch->slope + spring);
    add_scaled(gain, gain, slip, -2.5 * self->viscosity * touch->slope / fmax(touch->distance, self->spacing / 2));
    add_scaled(it->acceleration, it->acceleration, gain, 1);
    add_scaled(arm, self->x + 3 * n, wall->origin, -1), cross(arm, arm, gain);
    add_scaled(wall->force, wall->force, gain, -mass), add_scaled(wall->torque, wall->torque, arm, -mass);
    wall->pressed += mass * (it->pressure * touch->slope + spring);
    wall->stiffness += mass * ((spring > 0) * pace * pace + (it->pressure > 0) * pow(self->sound * touch->slope, 2));
}

static int64_t find_forces(Fluid *self, const Step *step) {
    const int64_t status = weigh(self, step, SKIN / 2 * self->spacing);
    if (status) return status;
    for (int64_t n = 0; n < self->count; n++) {
        Particle *it = self->particles + n;
        it->pressure = it->density > 1 ? fmax(self->sound * (self->sound * (it->density - 1) + BULK * self->spacing * it->rate), 0) : 0;
        copy(it->acceleration, step->m->opt.gravity, 3);
        for (int k = 0; k < it->n_touches; k++) press_on_wall(self, step, n, it->touches + k);
    }
    const double softening = 0.01 * self->spacing * self->spacing;
    for (const Pair *pair = self->pairs; pair < self->pairs + self->n_pairs; pair++) {
        Particle *a = self->particles + pair->i, *b = self->particles + pair->j;
        double parting[3];
        add_scaled(parting, self->v + 3 * pair->i, self->v + 3 * pair->j, -1);
        const double friction = 10 * self->viscosity * dot(parting, pair->apart) / (dot(pair->apart, pair->apart) + softening);
        const double gain = pair->slope * (a->pressure + b->pressure - friction);
        add_scaled(a->acceleration, a->acceleration, pair->apart, gain), add_scaled(b->acceleration, b->acceleration, pair->apart, -gain);
    }
    return 0;
}

/* Fresh lists at each tick make a restored run sum in the same order. */
HOOK(take_inputs, Fluid) { return memset(self->impulse, 0, 3 * sizeof(double)), list_neighbours(self, 0); }

HOOK(prepare, Fluid) { return step->smooth = 0; }

HOOK(load, Fluid) {
    const mjModel *m = step->m;
    const int64_t status = step->attempt ? 0 : find_forces(self, step);
    if (status) return status;
    EACH(const Wall, wall, walls) {
        const int moved = m->body_weldid[wall->body];
        if (!m->body_dofnum[moved]) continue;
        const double mass = m->body_subtreemass[moved] + m->dof_armature[m->body_dofadr[moved]];
        if (wall->stiffness * step->h * (step->h + 2 * BULK * self->spacing / self->sound) > 4 * mass) return *self->culprit = wall - self->walls, TOO_LIGHT;
        push(step, wall->body, wall->origin, wall->force, wall->torque);
    }
    return 0;
}

HOOK(finish, Fluid) {
    for (int64_t n = 0; n < self->count; n++) {
        add_scaled(self->v + 3 * n, self->v + 3 * n, self->particles[n].acceleration, step->h);
        add_scaled(self->x + 3 * n, self->x + 3 * n, self->v + 3 * n, step->h);
    }
    EACH(const Wall, wall, walls) {
        add_scaled(self->impulse, self->impulse, wall->force, step->h);
        if (wall->pressed > 0) add_contact(step, wall->slot, wall->pressed);
    }
    return 0;
}

/* The free surface is half a spacing above the particles that have nothing over them, within 45°. */
static void measure_level(const Fluid *self, Ports *out) {
    for (const Pair *pair = self->pairs; pair < self->pairs + self->n_pairs; pair++) {
        const double rise = dot(pair->apart, self->up);
        if (2 * rise * rise > dot(pair->apart, pair->apart)) self->particles[rise > 0 ? pair->j : pair->i].covered = 1;
    }
    double count = 0, mean = 0, squares = 0;
    for (int64_t n = 0; n < self->count; n++) {
        Particle *it = self->particles + n;
        for (int k = 0; k < it->n_touches; k++) it->covered |= dot(it->touches[k].normal, self->up) < -0.1;
        if (it->covered) continue;
        const double height = dot(self->x + 3 * n, self->up) + self->spacing / 2, change = height - mean;
        mean += change / ++count, squares += change * (height - mean);
    }
    if (!count) { /* it fills a closed tank */
        mean = -INFINITY, count = 1;
        for (int64_t n = 0; n < self->count; n++) mean = fmax(mean, dot(self->x + 3 * n, self->up) + self->spacing / 2);
    }
    out->level = mean, out->spread = sqrt(squares / count);
}

HOOK(publish, Fluid) {
    const int64_t status = weigh(self, step, 0);
    if (status) return status;
    const double volume = cubed(self->spacing), mass = self->density * volume;
    Ports *out = (Ports *)(step->slots + self->slot);
    *out = (Ports){self->count, mass * self->count};
    for (int64_t n = 0; n < self->count; n++) {
        const double density = fmax(self->particles[n].density, 1), *v = self->v + 3 * n; /* the surface only seems thin */
        out->volume += volume / density, out->error = fmax(out->error, density - 1), out->energy += mass * dot(v, v) / 2;
        add_scaled(out->centroid, out->centroid, self->x + 3 * n, 1 / out->count), add_scaled(out->velocity, out->velocity, v, 1 / out->count);
    }
    add_scaled(out->force, out->force, self->impulse, 1 / step->frame->dt);
    measure_level(self, out);
    copy(step->slots + self->points, self->x, 3 * self->count);
    return 0;
}
