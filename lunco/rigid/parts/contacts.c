/* Colliders' contact ports. */
#include "step.h"

static const double WEDGED = 1e-6;     /* m */
static const double TOUCHING = 1e-9; /* m */

typedef struct { double contact, force, force_peak; } Ports;

typedef struct {
    int64_t n_colliders;
    const int64_t *colliders; /* their first slots */
    const int64_t *of_geom;   /* the same by geom; -1 for one that is no collider's */
    const int64_t *welded;    /* by collider: whether it overlaps one that it is fixed to */
} Contacts;

HOOK(finish, Contacts) {
    const mjData *d = step->d;
    EACH(const int64_t, slot, colliders) {
        Ports *own = (Ports *)(step->slots + *slot);
        *own = (Ports){self->welded[slot - self->colliders], 0, step->substep ? own->force_peak : 0};
    }
    for (int number = 0; number < d->ncon; number++) {
        const mjContact *contact = &d->contact[number];
        if (contact->efc_address >= 0 && contact->dist < -WEDGED && d->efc_R[contact->efc_address] > LET_GO / 2) return 1 + number;
        double force[6];
        MJ(mj_contactForce)(step->m, d, number, force);
        if (!(force[0] > 0 || contact->dist < TOUCHING)) continue;
        for (int side = 0; side < 2; side++) {
            if (contact->geom[side] < 0 || self->of_geom[contact->geom[side]] < 0) continue;
            Ports *own = (Ports *)(step->slots + self->of_geom[contact->geom[side]]);
            own->contact = 1, own->force += force[0], own->force_peak = fmax(own->force_peak, own->force);
        }
    }
    return 0;
}
