/* Watches the energy that the first-order integrator makes in trees with ball joints. It changes no result.
 *
 * Centrifugal and Coriolis forces do just the work that makes up for a tree's change of shape. The integrator takes them from
 * the start of a substep, so the two differ. */
#include "step.h"

static const double MEMORY = 1;   /* s in which a gain, and the energy that it is held against, are forgotten */
static const double NOTABLE = 0.1; /* of the greatest kinetic energy */

typedef struct { double due, gain, greatest; } Account; /* J */

typedef struct {
    int64_t n_trees;
    const int64_t *trees;
    Account *accounts;
    double *inertial, *momentum; /* each a number for each degree of freedom */
    void (*warn)(int64_t body, double time);
    int64_t open; /* scratch: whether the accounts await the poses after a substep */
} Whirling;

/* Of its bodies. Also gives the one that spins fastest. */
static double kinetic_energy(const Step *step, int64_t tree, int *fastest) {
    const mjData *d = step->d;
    double energy = 0;
    *fastest = step->m->tree_bodyadr[tree];
    for (int body = *fastest, end = body + step->m->tree_bodynum[tree]; body < end; body++) {
        const double *i = d->cinert + 10 * body, *spin = d->cvel + 6 * body, *velocity = spin + 3;
        double turning[3], carried[3];
        rotate(turning, (double[]){i[0], i[3], i[4], i[3], i[1], i[5], i[4], i[5], i[2]}, spin), cross(carried, spin, i + 6);
        energy += (dot(spin, turning) + i[9] * dot(velocity, velocity)) / 2 + dot(velocity, carried);
        if (norm(spin) >= norm(d->cvel + 6 * *fastest)) *fastest = body;
    }
    return energy;
}

static void settle(Whirling *self, const Step *step) {
    if (!self->open) return;
    self->open = 0;
    const double kept = MEMORY / (MEMORY + step->h);
    EACH(const int64_t, tree, trees) {
        Account *account = self->accounts + (tree - self->trees);
        int fastest;
        const double energy = kinetic_energy(step, *tree, &fastest);
        account->gain = fmax(kept * account->gain + energy - account->due, 0);
        account->greatest = fmax(kept * account->greatest, energy);
        if (self->warn && account->gain > NOTABLE * account->greatest + mjMINVAL) self->warn(fastest, step->time), self->warn = NULL;
    }
}

HOOK(take_inputs, Whirling) {
    self->open = 0;
    return 0;
}

HOOK(load, Whirling) {
    settle(self, step);
    if (step->smooth) return 0;
    const int flags = step->m->opt.disableflags;
    step->m->opt.disableflags |= mjDSBL_GRAVITY;
    MJ(mj_rne)(step->m, step->d, 0, self->inertial);
    step->m->opt.disableflags = flags;
    return 0;
}

HOOK(finish, Whirling) {
    const mjModel *m = step->m;
    const mjData *d = step->d;
    if (!(self->open = !step->smooth)) return 0;
    MJ(mj_mulM)(m, d, self->momentum, d->qvel);
    EACH(const int64_t, tree, trees) {
        double due = 0;
        for (int i = m->tree_dofadr[*tree]; i < m->tree_dofadr[*tree] + m->tree_dofnum[*tree]; i++) {
            const double rate = d->qvel[i], mean = rate - step->h * d->qacc[i] / 2;
            due += rate * (self->momentum[i] - m->dof_armature[i] * rate) / 2 + step->h * mean * self->inertial[i];
        }
        self->accounts[tree - self->trees].due = due;
    }
    return 0;
}

HOOK(publish, Whirling) {
    if (!step->fresh) settle(self, step);
    return 0;
}
