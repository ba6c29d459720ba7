/* The force and torque that each joint exerts on body1, about its frame's origin there, and the breaking of joints. */
#include "joints.h"

enum { ONE_BY_ONE = 50 }; /* attempts at a substep, after which all that is overloaded breaks at once */

/* Of a joint that is in no tree. */
static void wrench_of(const Joints *self, const Joint *joint, double *wrench) {
    memset(wrench, 0, 6 * sizeof *wrench);
    EACH_AXIS(axis, joint)
        for (int i = 0; i < 6; i++) wrench[i] += (axis->effort + axis->stop) * axis->gradient[i];
}

/* The most overloaded joint goes first, since that may relieve the others. The substep is taken again without it. */
void break_overloaded(const Joints *self, Step *step) {
    Joint *worst = NULL;
    double most = 1, wrench[6];
    EACH(Joint, joint, joints) {
        if (joint->broken || joint->broken_slot < 0) continue;
        wrench_of(self, joint, wrench);
        const double load = fmax(norm(wrench) / joint->ratings[0], norm(wrench + 3) / joint->ratings[1]);
        if (load > most) most = load, worst = joint;
        if (load > 1 && step->attempt > ONE_BY_ONE) joint->broken = 1;
    }
    if (worst) worst->broken = 1, step->again = 1;
}

/* The forces of the axes' rows are hidden meanwhile, or they would be taken to pull along their tendons. */
static void find_inner_forces(const Joints *self, const Step *step, double *kept) {
    mjData *d = step->d;
    const int end = d->ne + d->nf + d->nl;
    for (int row = d->ne, n = 0; row < end; row++)
        if (axis_at(self, d, row)) kept[n++] = d->efc_force[row], d->efc_force[row] = 0;
    MJ(mj_rnePostConstraint)(step->m, d);
    for (int row = d->ne, n = 0; row < end; row++)
        if (axis_at(self, d, row)) d->efc_force[row] = kept[n++];
}

/* In a tree it is what the child's motion needs beyond the forces on it, among them those of the joints in no tree. */
void write_reactions(const Joints *self, const Step *step) {
    const mjModel *m = step->m;
    mjData *d = step->d;
    int trees = 0;
    copy(self->kept, d->qvel, m->nv), copy(self->kept + m->nv, d->xfrc_applied, 6 * m->nbody);
    EACH(const Joint, joint, joints) {
        trees |= joint->child >= 0;
        if (joint->child >= 0 || joint->reaction < 0) continue;
        double *wrench = step->slots + joint->reaction, opposite[6];
        wrench_of(self, joint, wrench);
        for (int i = 0; i < 6; i++) opposite[i] = -wrench[i];
        push(step, joint->bodies[1], joint->point, wrench, wrench + 3), push(step, joint->bodies[0], joint->point, opposite, opposite + 3);
    }
    if (!step->smooth) copy(d->qvel, self->rates, m->nv);
    if (trees) find_inner_forces(self, step, self->kept + m->nv + 6 * m->nbody);
    copy(d->qvel, self->kept, m->nv), copy(d->xfrc_applied, self->kept + m->nv, 6 * m->nbody);
    EACH(const Joint, joint, joints) {
        if (joint->child < 0) continue;
        const int64_t body = joint->bodies[joint->child];
        const double *inner = d->cfrc_int + 6 * body, sign = joint->child ? 1 : -1;
        double *wrench = step->slots + joint->reaction, arm[3];
        place(step, arm, joint->bodies[1], joint->frames[1]);
        add_scaled(arm, d->subtree_com + 3 * m->body_rootid[body], arm, -1);
        cross(arm, arm, inner + 3);
        for (int i = 0; i < 3; i++) wrench[i] = sign * inner[3 + i], wrench[3 + i] = sign * (inner[i] + arm[i]);
    }
}
