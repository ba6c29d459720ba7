/* Shows another solver the bodies at each substep, and takes its impulses. */
#include "step.h"

typedef struct { double position[3], quat[4], velocity[3], spin[3], mobility[36]; } Motion;
typedef struct { int64_t id, reacts; } Carrier;

typedef struct {
    int64_t n_carriers; const Carrier *carriers;
    Motion *motions;                  /* for each substep and carrier */
    const double *impulses;           /* for each carrier, with the moment about its origin */
    double *scratch;                  /* two Jacobians */
    int64_t (*meet)(int64_t substep); /* fills the impulses; NULL if none come back */
    int64_t met;                      /* the substeps of this tick that have been shown */
} Exchange;

HOOK(take_inputs, Exchange) { return self->met = 0; }

/* The other solver's contacts are stable only if a force moves a body as it does under the first-order method. */
HOOK(prepare, Exchange) {
    for (int64_t i = 0; i < 6 * self->n_carriers; i++)
        if (self->impulses[i]) step->smooth = 0;
    return 0;
}

static void find_mobility(const Exchange *self, const Step *step, int body, double *mobility) {
    const int nv = step->m->nv;
    double *jacobian = self->scratch, *solved = jacobian + 6 * nv;
    MJ(mj_jacBody)(step->m, step->d, jacobian, jacobian + 3 * nv, body);
    MJ(mj_solveM)(step->m, step->d, solved, jacobian, 6);
    MJ(mju_mulMatMatT)(mobility, jacobian, solved, 6, nv, 6);
}

HOOK(load, Exchange) {
    const mjData *d = step->d;
    if (self->met == step->substep) {
        Motion *motion = self->motions + self->met++ * self->n_carriers;
        EACH(const Carrier, carrier, carriers) {
            copy(motion->position, d->xpos + 3 * carrier->id, 3), copy(motion->quat, d->xquat + 4 * carrier->id, 4);
            velocity_at(step, motion->velocity, carrier->id, motion->position), copy(motion->spin, d->cvel + 6 * carrier->id, 3);
            if (carrier->reacts) find_mobility(self, step, carrier->id, motion->mobility);
            motion++;
        }
        if (self->meet && self->meet(step->substep)) return 1;
    }
    EACH(const Carrier, carrier, carriers) {
        double wrench[6];
        for (int i = 0; i < 6; i++) wrench[i] = self->impulses[6 * (carrier - self->carriers) + i] / step->h;
        if (carrier->reacts) push(step, carrier->id, d->xpos + 3 * carrier->id, wrench, wrench + 3);
    }
    return 0;
}
