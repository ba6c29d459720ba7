/* Locks, drives and limits of the axes that have no joint of MuJoCo's own.
 *
 * Each has a tendon between its two bodies, which only reserves rows in the constraint solver: they are written anew
 * before every solve. The friction row, which pushes either way up to a bound, is the lock or the drive. The limit rows
 * are left for impacts.c to make rigid. */
#include "joints.h"

static const double SOFTNESS = 1e-7; /* of a lock; it shares a load among locks that are more than enough */
static const double UNBOUNDED = 1e30, FAR = 1e9;

void prepare_rows(const Joints *self, Step *step, const Axis *axis) {
    mjModel *m = step->m;
    const int whole = !self->joints[axis->joint].broken, low = isfinite(axis->low), high = isfinite(axis->high);
    const Law law = law_of(self, step, axis);
    double bound = axis->locked ? whole * UNBOUNDED : law.stiffness || law.damping ? fmin(law.limit, UNBOUNDED) : 0;
    if (!bound && law.constant) bound = fmin(law.limit, fabs(law.constant));
    m->tendon_frictionloss[axis->tendon] = bound, m->tendon_limited[axis->tendon] = whole && (low || high);
    m->tendon_range[2 * axis->tendon] = low ? FAR : -FAR, m->tendon_range[2 * axis->tendon + 1] = high ? -FAR : FAR;
    if (bound || m->tendon_limited[axis->tendon]) step->smooth = 0;
}

Axis *axis_at(const Joints *self, const mjData *d, int row) {
    if (d->efc_type[row] != mjCNSTR_FRICTION_TENDON && d->efc_type[row] != mjCNSTR_LIMIT_TENDON) return NULL;
    return self->axis_of[d->efc_id[row]] < 0 ? NULL : self->axes + self->axis_of[d->efc_id[row]];
}

/* -1 for the upper limit, whose row follows the lower's. */
static int sign_of(const mjData *d, const Axis *axis, int row) {
    if (d->efc_type[row] != mjCNSTR_LIMIT_TENDON) return 1;
    return !isfinite(axis->low) || (row && d->efc_type[row - 1] == mjCNSTR_LIMIT_TENDON && d->efc_id[row - 1] == axis->tendon) ? -1 : 1;
}

static int last_dof(const mjModel *m, int64_t body) {
    const int welded = m->body_weldid[body];
    return m->body_dofnum[welded] ? m->body_dofadr[welded] + m->body_dofnum[welded] - 1 : -1;
}

static void write_jacobian(const Step *step, const Joint *joint, const Axis *axis, int row, int sign) {
    const mjModel *m = step->m;
    mjData *d = step->d;
    int chains[2] = {last_dof(m, joint->bodies[0]), last_dof(m, joint->bodies[1])};
    for (int i = d->efc_J_rowadr[row] + d->efc_J_rownnz[row] - 1; i >= d->efc_J_rowadr[row]; i--) {
        const int dof = d->efc_J_colind[i];
        const double *motion = d->cdof + 6 * dof;
        double velocity[3];
        for (int side = 0; side < 2; side++)
            while (chains[side] > dof) chains[side] = m->dof_parentid[chains[side]];
        add_scaled(velocity, joint->point, d->subtree_com + 3 * m->body_rootid[m->dof_bodyid[dof]], -1);
        cross(velocity, motion, velocity), add_scaled(velocity, velocity, motion + 3, 1);
        d->efc_J[i] = sign * ((chains[1] == dof) - (chains[0] == dof)) * (dot(axis->gradient, velocity) + dot(axis->gradient + 3, motion));
    }
}

/* The row's force is (aref - its acceleration) / softness. */
static void aim_row(mjData *d, int row, double softness, double aref) {
    d->efc_R[row] = softness, d->efc_D[row] = 1 / softness, d->efc_aref[row] = aref;
    if (d->nisland) d->iefc_R[d->map_efc2iefc[row]] = softness, d->iefc_D[d->map_efc2iefc[row]] = 1 / softness;
}

void aim_rows(const Joints *self, const Step *step) {
    mjData *d = step->d;
    const double h = step->h;
    for (int row = d->ne; row < d->ne + d->nf + d->nl; row++) {
        const Axis *axis = axis_at(self, d, row);
        if (!axis) continue;
        const int sign = sign_of(d, axis, row);
        const double coasted = axis->value + h * axis->rate, firmest = SOFTNESS * axis->give;
        if (axis->measures != GEAR) write_jacobian(step, self->joints + axis->joint, axis, row, sign);
        d->efc_vel[row] = sign * axis->rate, d->efc_diagA[row] = axis->give;
        if (d->efc_type[row] == mjCNSTR_LIMIT_TENDON) {
            d->efc_pos[row] = sign > 0 ? axis->value - axis->low : axis->high - axis->value;
            aim_row(d, row, axis->give, 0);
        } else if (axis->locked) {
            aim_row(d, row, firmest, (axis->held - coasted) / (h * h));
        } else {
            const Law law = law_of(self, step, axis);
            const double inertia = fmax(h * (h * law.stiffness + law.damping), SOFTNESS / axis->give);
            aim_row(d, row, fmax(1 / inertia, firmest), effort_at(law, coasted, axis->rate) / inertia);
        }
    }
}

/* Each axis's efforts, and its rate after the substep. */
void collect_rows(const Joints *self, const Step *step) {
    const mjData *d = step->d;
    EACH(Axis, axis, axes)
        if (axis->tendon >= 0) axis->effort = axis->stop = 0;
    for (int row = d->ne; row < d->ne + d->nf + d->nl; row++) {
        Axis *axis = axis_at(self, d, row);
        if (!axis) continue;
        if (d->efc_type[row] == mjCNSTR_LIMIT_TENDON) {
            axis->stop += sign_of(d, axis, row) * d->efc_force[row];
            continue;
        }
        axis->effort = d->efc_force[row];
        for (int i = d->efc_J_rowadr[row]; i < d->efc_J_rowadr[row] + d->efc_J_rownnz[row]; i++) axis->rate += step->h * d->efc_J[i] * d->qacc[d->efc_J_colind[i]];
    }
}
