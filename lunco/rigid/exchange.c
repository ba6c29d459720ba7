/* Shows another solver the bodies at each substep, and takes its impulses.
 *
 * That solver sets each contact's impulse by itself, so each is shown a mobility that is safe if all push at once. */
#include "step.h"

enum { MET, FAILED, RECOUNTED };

typedef struct { double position[3], quat[4], velocity[3], spin[3], mobility[36]; } Motion;
typedef struct { int64_t id, reacts, driven; /* the first degree of freedom of a kinematic one, or -1 */ } Carrier;
typedef struct { int64_t joint; double sprung; /* 0 if its spring may yield */ } Drive;

typedef struct {
    int64_t n_carriers; const Carrier *carriers;
    int64_t n_drives; const Drive *drives; /* those that cannot saturate */
    Motion *motions;                       /* for each substep and carrier */
    const double *impulses;                /* for each carrier, with the moment about its origin */
    const int64_t *contacts;               /* on each carrier */
    int64_t *disturbed;                    /* a state has been set, so those may be wrong */
    double *factor, *sharers, *jacobian;   /* scratch: like M; one and six numbers for each degree of freedom */
    int64_t (*meet)(int64_t substep);      /* fills the impulses and the contacts; NULL if none come back */
    int64_t met;                           /* the substeps of this tick that have been shown */
} Exchange;

HOOK(take_inputs, Exchange) { return self->met = 0; }

static int is_pushed(const Exchange *self, const Carrier *carrier) {
    const double *impulse = self->impulses + 6 * (carrier - self->carriers);
    return carrier->reacts && (norm(impulse) || norm(impulse + 3));
}

static int sleeps(const Step *step, const Carrier *carrier) {
    const int tree = step->m->body_treeid[carrier->id];
    return tree >= 0 && step->d->tree_asleep[tree] >= 0;
}

/* The other solver's contacts are right only if a force moves a body as it does under the first-order method. */
HOOK(prepare, Exchange) {
    EACH(const Carrier, carrier, carriers) {
        if (!is_pushed(self, carrier)) continue;
        step->smooth = 0;
        /* MuJoCo wakes what has any bit of velocity set. */
        if (sleeps(step, carrier)) step->d->qvel[step->m->tree_dofadr[step->m->body_treeid[carrier->id]]] = -0.0;
    }
    return 0;
}

/* A first impulse comes too late for that. */
HOOK(review, Exchange) {
    EACH(const Carrier, carrier, carriers) step->again |= is_pushed(self, carrier) && (step->smooth || sleeps(step, carrier));
    return 0;
}

static int last_dof(const mjModel *m, int64_t body) {
    const int welded = m->body_weldid[body];
    return m->body_dofnum[welded] ? m->body_dofadr[welded] + m->body_dofnum[welded] - 1 : -1;
}

/* A row of M has a degree of freedom's ancestors, and then itself. */
static int diagonal(const mjModel *m, int dof) { return m->M_rowadr[dof] + m->M_rownnz[dof] - 1; }

/* Contacts grow unstable by pushing to and fro in alternate substeps. To that, the implicit step opposes the inertia
 * M + h D / 2 + h² K / 4. This finds it as Lᵀ D L, and how many contacts lie beyond each degree of freedom. */
static void factorize(const Exchange *self, const Step *step) {
    const mjModel *m = step->m;
    double *factor = self->factor;
    memset(self->sharers, 0, m->nv * sizeof *self->sharers);
    EACH(const Carrier, carrier, carriers)
        for (int dof = carrier->reacts ? last_dof(m, carrier->id) : -1; dof >= 0; dof = m->dof_parentid[dof])
            self->sharers[dof] += self->contacts[carrier - self->carriers];
    copy(factor, step->d->M, m->nC);
    EACH(const Drive, drive, drives) {
        const int dof = m->jnt_dofadr[drive->joint];
        factor[diagonal(m, dof)] += step->h * (m->dof_damping[dof] / 2 + step->h * drive->sprung * m->jnt_stiffness[drive->joint] / 4);
    }
    for (int dof = m->nv - 1; dof >= 0; dof--) {
        double *row = factor + m->M_rowadr[dof];
        for (int n = m->M_rownnz[dof] - 2; n >= 0; n--) {
            double *above = factor + m->M_rowadr[m->M_colind[m->M_rowadr[dof] + n]];
            const double share = row[n] / factor[diagonal(m, dof)];
            for (int i = 0; i <= n; i++) above[i] -= share * row[i];
            row[n] = share;
        }
    }
}

/* It is a sum over the degrees of freedom above the body, and only the contacts beyond one share its term. So a leg's
 * stroke is shared among the contacts of its own foot, and the hull among those of all feet. */
static void find_mobility(const Exchange *self, const Step *step, int64_t body, double *mobility) {
    const mjModel *m = step->m;
    const mjData *d = step->d;
    double arm[3];
    add_scaled(arm, d->xpos + 3 * body, d->subtree_com + 3 * m->body_rootid[body], -1);
    for (int dof = last_dof(m, body); dof >= 0; dof = m->dof_parentid[dof]) {
        double *own = self->jacobian + 6 * dof;
        cross(own, d->cdof + 6 * dof, arm), add_scaled(own, own, d->cdof + 6 * dof + 3, 1), copy(own + 3, d->cdof + 6 * dof, 3);
    }
    memset(mobility, 0, 36 * sizeof *mobility);
    for (int dof = last_dof(m, body); dof >= 0; dof = m->dof_parentid[dof]) {
        const double *own = self->jacobian + 6 * dof, give = fmax(self->sharers[dof], 1) / self->factor[diagonal(m, dof)];
        for (int at = m->M_rowadr[dof]; at < diagonal(m, dof); at++)
            for (int i = 0; i < 6; i++) self->jacobian[6 * m->M_colind[at] + i] -= self->factor[at] * own[i];
        for (int i = 0; i < 36; i++) mobility[i] += give * own[i / 6] * own[i % 6];
    }
}

/* A kinematic body has the speed that it is being pushed to, since it moves by that in this substep. */
static void foresee(const Step *step, const Carrier *carrier, Motion *motion) {
    double rates[6];
    for (int i = 0, dof = carrier->driven; i < 6; i++, dof++)
        rates[i] = step->d->qvel[dof] + step->h * step->d->qfrc_applied[dof] / step->m->dof_armature[dof];
    copy(motion->velocity, rates, 3), rotate(motion->spin, step->d->xmat + 9 * carrier->id, rates + 3);
}

static void show(const Exchange *self, const Step *step) {
    const mjData *d = step->d;
    Motion *motion = self->motions + step->substep * self->n_carriers;
    if (self->meet) factorize(self, step);
    EACH(const Carrier, carrier, carriers) {
        copy(motion->position, d->xpos + 3 * carrier->id, 3), copy(motion->quat, d->xquat + 4 * carrier->id, 4);
        velocity_at(step, motion->velocity, carrier->id, motion->position), copy(motion->spin, d->cvel + 6 * carrier->id, 3);
        if (carrier->driven >= 0) foresee(step, carrier, motion);
        if (carrier->reacts) find_mobility(self, step, carrier->id, motion->mobility);
        motion++;
    }
}

HOOK(load, Exchange) {
    if (self->met == step->substep) {
        int64_t outcome;
        do show(self, step);
        while ((outcome = self->meet ? self->meet(step->substep) : MET) == RECOUNTED);
        if (outcome != MET) return FAILED;
        self->met++;
    }
    EACH(const Carrier, carrier, carriers) {
        double wrench[6];
        for (int i = 0; i < 6; i++) wrench[i] = self->impulses[6 * (carrier - self->carriers) + i] / step->h;
        if (carrier->reacts) push(step, carrier->id, step->d->xpos + 3 * carrier->id, wrench, wrench + 3);
    }
    return 0;
}

HOOK(publish, Exchange) {
    *self->disturbed |= step->fresh;
    return 0;
}
