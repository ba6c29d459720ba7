/* The ports of crowds that the rigid solver owns. ports.py lays them out. */
#include "step.h"

typedef struct {
    double count, sleepers, touching, mass, centroid[3], momentum[3], kinetic_energy, speed_max, lowest[3], highest[3];
    double overlap, result_tick;
} Ports;

typedef struct { int64_t slot, id; } Member; /* its crowd's first slot, and its body */

typedef struct {
    int64_t slot, contact; /* the first slots of its crowd and of its collider; -1 if it is in no crowd */
    double thickness;      /* m; infinite if it is in no crowd */
} Geom;

typedef struct {
    int64_t n_crowds;
    const int64_t *crowds;
    int64_t n_members;
    const Member *members;
    const Geom *geoms;
} Crowds;

static Ports *ports_at(const Step *step, int64_t slot) { return (Ports *)(step->slots + slot); }

HOOK(finish, Crowds) {
    if (!step->substep) EACH(const int64_t, slot, crowds) ports_at(step, *slot)->overlap = 0;
    for (const mjContact *contact = step->d->contact; contact < step->d->contact + step->d->ncon; contact++) {
        double thinner = INFINITY;
        for (int side = 0; side < 2; side++)
            if (contact->geom[side] >= 0) thinner = fmin(thinner, self->geoms[contact->geom[side]].thickness);
        for (int side = 0; side < 2; side++) {
            if (contact->geom[side] < 0 || self->geoms[contact->geom[side]].slot < 0) continue;
            Ports *own = ports_at(step, self->geoms[contact->geom[side]].slot);
            if (-contact->dist / thinner > own->overlap) own->overlap = -contact->dist / thinner;
        }
    }
    return 0;
}

static int touches(const Crowds *self, const Step *step, int64_t body) {
    const Geom *first = self->geoms + step->m->body_geomadr[body];
    for (int n = 0; n < step->m->body_geomnum[body]; n++)
        if (step->slots[first[n].contact]) return 1;
    return 0;
}

HOOK(publish, Crowds) {
    const mjModel *m = step->m;
    const mjData *d = step->d;
    EACH(const int64_t, slot, crowds) {
        Ports *own = ports_at(step, *slot);
        *own = (Ports){.overlap = own->overlap, .result_tick = round(step->time / step->frame->dt)};
    }
    EACH(const Member, member, members) {
        Ports *own = ports_at(step, member->slot);
        const int64_t id = member->id;
        const double mass = m->body_mass[id], *centre = d->xipos + 3 * id;
        double velocity[3], spin[3];
        velocity_at(step, velocity, id, centre);
        rotate_back(spin, d->ximat + 9 * id, d->cvel + 6 * id);
        for (int i = 0; i < 3; i++) {
            own->lowest[i] = own->count ? fmin(own->lowest[i], centre[i]) : centre[i];
            own->highest[i] = own->count ? fmax(own->highest[i], centre[i]) : centre[i];
            own->kinetic_energy += (mass * velocity[i] * velocity[i] + m->body_inertia[3 * id + i] * spin[i] * spin[i]) / 2;
        }
        own->count++, own->mass += mass, own->speed_max = fmax(own->speed_max, norm(velocity));
        own->sleepers += d->tree_asleep[m->body_treeid[id]] >= 0, own->touching += touches(self, step, id);
        add_scaled(own->centroid, own->centroid, centre, mass), add_scaled(own->momentum, own->momentum, velocity, mass);
    }
    EACH(const int64_t, slot, crowds) {
        Ports *own = ports_at(step, *slot);
        for (int i = 0; i < 3 && own->count; i++) own->centroid[i] /= own->mass;
    }
    return 0;
}
