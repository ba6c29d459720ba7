/* A body counts as inside for a tick if it passes through in any substep, so a fast one still enters and leaves. */
#include "step.h"

typedef struct { double occupied, count, entries; } Ports;
typedef struct { int64_t inside, passed, entered; } Marks;

typedef struct {
    int64_t slot, flags, geom;
    int64_t n_bodies;
    const int64_t *bodies;
    Marks *marks;
} Trigger;

static int overlaps(const Trigger *self, const Step *step, int64_t body) {
    const mjModel *m = step->m;
    for (int geom = m->body_geomadr[body], left = m->body_geomnum[body]; left--; geom++) {
        double apart[3];
        add_scaled(apart, step->d->geom_xpos + 3 * geom, step->d->geom_xpos + 3 * self->geom, -1);
        if (!(m->geom_contype[geom] | m->geom_conaffinity[geom]) || norm(apart) > m->geom_rbound[geom] + m->geom_rbound[self->geom]) continue;
        if (norm(apart) < 1e-9 || MJ(mj_geomDistance)(m, step->d, self->geom, geom, 1e-9, NULL) <= 0) return 1;
    }
    return 0;
}

HOOK(load, Trigger) {
    if (!step->substep) return 0;
    for (int64_t n = 0; n < self->n_bodies; n++)
        if (!self->marks[n].inside && !self->marks[n].passed) self->marks[n].passed = overlaps(self, step, self->bodies[n]);
    return 0;
}

HOOK(publish, Trigger) {
    Ports *own = (Ports *)(step->slots + self->slot);
    own->count = 0;
    for (int64_t n = 0; n < self->n_bodies; n++) {
        Marks *marks = &self->marks[n];
        const int inside = marks->passed || overlaps(self, step, self->bodies[n]);
        own->count += inside, own->entries += inside && !marks->inside;
        *marks = (Marks){inside, 0, marks->entered || inside};
        step->slots[self->flags + 2 * n] = inside, step->slots[self->flags + 2 * n + 1] = marks->entered && !inside;
    }
    own->occupied = own->count > 0;
    return 0;
}
