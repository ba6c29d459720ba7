/* Fields act at each body's centre of mass. */
#include "step.h"

enum Shape { EVERYWHERE, BOX, ELLIPSOID, CYLINDER };
enum Pattern { UNIFORM, RADIAL, VORTEX };
static const double SHARPEST_TURN = 0.3; /* rad of a circular orbit in one substep */

typedef struct { int64_t shape, body; double origin[3], axes[9], size[3]; } Volume;
typedef struct { Volume volume; int64_t slot; double acceleration[3], parameter, radius, priority; } Well;
typedef struct { Volume volume; int64_t slot, pattern, per_mass; double direction[3], reach; } Field;
typedef struct { int64_t gravity, sun, earth, body; double origin[3], axes[9], earth_position[3]; } Probe;

typedef struct {
    int64_t n_wells; const Well *wells;
    int64_t n_fields; const Field *fields;
    int64_t n_probes; const Probe *probes;
    int64_t n_bodies; const int64_t *bodies;
    double *flights; /* scratch, for each body of the model: whether it flies freely, and the force that the fields gave it */
    int64_t sun, z_up; /* the slot of the sun's azimuth */
} Fields;

/* Where a point of a body will be `ahead` seconds on. */
static void foresee(const Step *step, double *point, int64_t body, double ahead) {
    double velocity[3];
    velocity_at(step, velocity, body, point);
    add_scaled(point, point, velocity, ahead);
}

/* Also gives the way from the volume's origin to the point. */
static int contains(const Step *step, const Volume *volume, const double *point, double ahead, double *away) {
    double at[3];
    place(step, at, volume->body, volume->origin), foresee(step, at, volume->body, ahead);
    add_scaled(away, point, at, -1);
    rotate_back(at, step->d->xmat + 9 * volume->body, away), rotate_back(at, volume->axes, at);
    for (int i = 0; i < 3; i++) at[i] = fabs(at[i]) / volume->size[i];
    if (volume->shape == BOX) return fmax(at[0], fmax(at[1], at[2])) <= 1;
    if (volume->shape == CYLINDER) return fmax(hypot(at[0], at[1]), at[2]) <= 1;
    return volume->shape == EVERYWHERE || norm(at) <= 1;
}

/* The sum of the volumes of the highest priority there, else the scene's. Gives the largest squared orbital rate. */
static double gravity_at(const Fields *self, const Step *step, const double *point, int64_t body, double ahead, double *gravity) {
    double priority = -INFINITY, sharpest = 0;
    copy(gravity, step->m->opt.gravity, 3);
    EACH(const Well, well, wells) {
        double away[3], own[3];
        if (well->priority < priority || !contains(step, &well->volume, point, ahead, away)) continue;
        if (well->priority > priority) priority = well->priority, sharpest = gravity[0] = gravity[1] = gravity[2] = 0;
        const double distance = fmax(norm(away), well->radius), pulls = well->parameter && !(body && body == well->volume.body);
        const double rate = pulls ? well->parameter / (distance * distance * distance) : 0;
        rotate(own, step->d->xmat + 9 * well->volume.body, well->acceleration);
        add_scaled(own, own, away, -rate), add_scaled(gravity, gravity, own, step->slots[well->slot]);
        sharpest = fmax(sharpest, rate * fabs(step->slots[well->slot]));
    }
    return sharpest;
}

static void apply_field(const Step *step, const Field *field, int64_t body, const double *point, double ahead) {
    double away[3], way[3], force[3] = {0};
    if (body == field->volume.body || !contains(step, &field->volume, point, ahead, away)) return;
    rotate(way, step->d->xmat + 9 * field->volume.body, field->direction);
    if (field->pattern == RADIAL) copy(way, away, 3);
    if (field->pattern == VORTEX) cross(way, way, away);
    const double fade = field->reach ? fmax(0, 1 - norm(away) / field->reach) : 1;
    const double strength = step->slots[field->slot] * fade * (field->per_mass ? step->m->body_mass[body] : 1);
    if (norm(way) > 1e-12) add_scaled(force, force, way, strength / norm(way));
    push(step, body, NULL, force, NULL);
}

/* Whether it is all of a tree that nothing touches, holds or has pushed so far. */
static int flies(const Step *step, int body) {
    const mjModel *m = step->m;
    const int tree = m->body_treeid[body], first = m->tree_dofadr[tree];
    return m->tree_dofnum[tree] == 6 && m->jnt_type[m->dof_jntid[first]] == mjJNT_FREE && !m->dof_armature[first]
        && m->body_mass[body] == m->body_subtreemass[m->body_rootid[body]] && step->d->tree_asleep[tree] < 0
        && !(step->d->nisland && step->d->dof_island[first] >= 0) && !norm(step->d->xfrc_applied + 6 * body);
}

static double look_ahead(const Fields *self, const Step *step, int body, double *point) {
    const double ahead = step->smooth || self->flights[4 * body] ? step->h / 2 : 0;
    copy(point, step->d->xipos + 3 * body, 3), foresee(step, point, body, ahead);
    return ahead;
}

/* Runge-Kutta holds a force through the substep. Taken half way, that is the leapfrog method, under which orbits keep
 * their energy. Whatever has mass is accelerated, but a force goes once to each of the stage's bodies. */
HOOK(load, Fields) {
    const mjModel *m = step->m;
    double point[3], gravity[3];
    for (int body = 1; body < m->nbody && self->n_wells + self->n_fields; body++) {
        if (m->body_treeid[body] < 0 || !m->body_mass[body]) continue;
        self->flights[4 * body] = !step->smooth && flies(step, body);
        const double ahead = look_ahead(self, step, body, point);
        if (gravity_at(self, step, point, body, ahead, gravity) * step->h * step->h > SHARPEST_TURN * SHARPEST_TURN) return body;
        for (int i = 0; i < 3; i++) gravity[i] = (gravity[i] - m->opt.gravity[i]) * m->body_mass[body];
        push(step, body, NULL, gravity, NULL);
        EACH(const Field, field, fields) if (field->per_mass) apply_field(step, field, body, point, ahead);
    }
    EACH(const int64_t, body, bodies) {
        const double ahead = look_ahead(self, step, *body, point);
        EACH(const Field, field, fields) if (!field->per_mass) apply_field(step, field, *body, point, ahead);
        copy(self->flights + 4 * *body + 1, step->d->xfrc_applied + 6 * *body, 3);
    }
    return 0;
}

/* A contact anywhere makes the whole scene use the first-order method. What flies in the fields alone is put back on
 * the leapfrog's course, so that an orbit does not depend on what happens elsewhere. */
HOOK(finish, Fields) {
    const mjModel *m = step->m;
    EACH(const int64_t, body, bodies) {
        const double *flight = self->flights + 4 * *body;
        if (!flight[0] || memcmp(flight + 1, step->d->xfrc_applied + 6 * *body, 3 * sizeof(double))) continue;
        const int first = m->tree_dofadr[m->body_treeid[*body]];
        double *position = step->d->qpos + m->jnt_qposadr[m->dof_jntid[first]];
        add_scaled(position, position, step->d->qacc + first, -step->h * step->h / 2);
    }
    return 0;
}

static void point_at(const Step *step, const Probe *probe, int64_t slot, double *way) {
    const double length = norm(way);
    rotate_back(way, step->d->xmat + 9 * probe->body, way), rotate_back(way, probe->axes, way);
    for (int i = 0; i < 3 && slot >= 0; i++) step->slots[slot + i] = length ? way[i] / length : 0;
}

HOOK(publish, Fields) {
    EACH(const Probe, probe, probes) {
        double point[3], way[3], *own = step->slots + probe->gravity;
        place(step, point, probe->body, probe->origin);
        gravity_at(self, step, point, probe->body, 0, own + 1);
        own[0] = norm(own + 1);
        add_scaled(way, probe->earth_position, point, -1), point_at(step, probe, probe->earth, way);
        if (self->sun < 0) continue;
        const double azimuth = step->slots[self->sun], elevation = step->slots[self->sun + 1];
        const double up = sin(elevation), front = cos(elevation) * cos(azimuth);
        point_at(step, probe, probe->sun, (double[]){cos(elevation) * sin(azimuth), self->z_up ? -front : up, self->z_up ? up : front});
    }
    return 0;
}
