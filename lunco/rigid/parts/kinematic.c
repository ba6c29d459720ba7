/* Moves kinematic bodies. Each has a free joint so heavy that nothing else moves it, and is pushed along its course. */
#include "step.h"

typedef struct { double position[3], quat[4], velocity[3], angvel[3]; } Inputs;

typedef struct {
    int64_t slot, joint;
    int64_t first, n_poses;            /* its animation: a pose for each tick from 0 */
    double goal[7], rates[6], from[7]; /* scratch: this tick's end and its joint's velocity; this substep's start */
} Body;

typedef struct {
    int64_t n_bodies;
    Body *bodies;
    const double *poses;
} Kinematic;

static int is_given(const Step *step, const double *input, int count) {
    while (count--)
        if (step->frame->flags[input - step->slots + count]) return 1;
    return 0;
}

HOOK(take_inputs, Kinematic) {
    const double dt = step->frame->dt;
    EACH(Body, body, bodies) {
        const Inputs *in = (const Inputs *)(step->slots + body->slot);
        const double *now = step->d->qpos + step->m->jnt_qposadr[body->joint];
        const int64_t next = step->frame->tick + 1 < body->n_poses ? step->frame->tick + 1 : body->n_poses - 1;
        const double *animated = body->n_poses ? self->poses + 7 * (body->first + next) : NULL;
        double *goal = body->goal, *spin = body->rates + 3, back[4];
        if (is_given(step, in->position, 3)) copy(goal, in->position, 3);
        else if (animated && !is_given(step, in->velocity, 3)) copy(goal, animated, 3);
        else add_scaled(goal, now, in->velocity, dt);
        for (int i = 0; i < 3; i++) body->rates[i] = (goal[i] - now[i]) / dt;
        const int aimed = is_given(step, in->quat, 4);
        if (aimed || (animated && !is_given(step, in->angvel, 3))) {
            copy(goal + 3, aimed ? in->quat : animated + 3, 4);
            if (!(MJ(mju_normalize4)(goal + 3) > 1e-9)) return 1 + (body - self->bodies);
            MJ(mju_subQuat)(spin, goal + 3, now + 3);
            for (int i = 0; i < 3; i++) spin[i] /= dt;
        } else {
            MJ(mju_negQuat)(back, now + 3), MJ(mju_rotVecQuat)(spin, in->angvel, back);
            copy(goal + 3, now + 3, 4), MJ(mju_quatIntegrate)(goal + 3, spin, dt);
        }
    }
    return 0;
}

/* A change of speed is a push, not a new velocity, so that what is jointed to the body feels it. */
HOOK(prepare, Kinematic) {
    EACH(Body, body, bodies) {
        const int first = step->m->jnt_dofadr[body->joint];
        copy(body->from, step->d->qpos + step->m->jnt_qposadr[body->joint], 7);
        for (int dof = first; dof < first + 6; dof++)
            step->d->qfrc_applied[dof] += step->m->dof_armature[dof] * (body->rates[dof - first] - step->d->qvel[dof]) / step->h;
    }
    return 0;
}

HOOK(finish, Kinematic) {
    EACH(Body, body, bodies) {
        double *pose = step->d->qpos + step->m->jnt_qposadr[body->joint];
        add_scaled(body->from, body->from, body->rates, step->h), MJ(mju_quatIntegrate)(body->from + 3, body->rates + 3, step->h);
        copy(pose, step->substep + 1 < step->substeps ? body->from : body->goal, 7);
        copy(step->d->qvel + step->m->jnt_dofadr[body->joint], body->rates, 6);
    }
    return 0;
}
