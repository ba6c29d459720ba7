/* Joints' drives, as implicit springs, and their ports. */
#include "step.h"

static const double GENTLE = 0.1; /* a drive is gentle if a substep is this small a part of its time constants */

typedef struct { double coordinate, rate, effort, effort_peak, servo_target, drive_target; } Ports;
typedef struct { double stiffness, damping, target, velocity; } Law;

typedef struct {
    int64_t slot, id;
    double gains[2], servo[2]; /* stiffness and damping */
    double target, velocity, limit;
    double saturated; /* scratch: the effort while the limit holds it, else 0 */
} Joint;

typedef struct {
    int64_t n_joints;
    Joint *joints;
} Drives;

static Ports *ports_of(const Step *step, const Joint *joint) { return (Ports *)(step->slots + joint->slot); }

/* Before any step, it is the drive as authored, whatever the inputs. */
static Law law_of(const Step *step, const Joint *joint) {
    const Ports *own = ports_of(step, joint);
    if (step->fresh) return (Law){joint->gains[0], joint->gains[1], joint->target, joint->velocity};
    if (step->frame->flags[&own->servo_target - step->slots]) return (Law){joint->servo[0], joint->servo[1], own->servo_target, 0};
    return (Law){joint->gains[0], joint->gains[1], own->drive_target, joint->velocity};
}

/* The law at the end of a step, which is the force that the implicit integrator has applied. */
static double effort(const Step *step, const Joint *joint) {
    const Law law = law_of(step, joint);
    const double position = step->d->qpos[step->m->jnt_qposadr[joint->id]], rate = step->d->qvel[step->m->jnt_dofadr[joint->id]];
    return law.stiffness * (law.target - position) + law.damping * (law.velocity - rate);
}

HOOK(prepare, Drives) {
    mjModel *m = step->m;
    EACH(Joint, joint, joints) {
        if (!step->attempt) joint->saturated = 0;
        const Law law = joint->saturated ? (Law){0} : law_of(step, joint);
        const int dof = m->jnt_dofadr[joint->id];
        const double h = step->h, give = m->dof_invweight0[dof];
        if (h * h * law.stiffness * give > GENTLE * GENTLE || h * law.damping * give > GENTLE) step->smooth = 0;
        m->jnt_stiffness[joint->id] = law.stiffness, m->qpos_spring[m->jnt_qposadr[joint->id]] = law.target;
        m->dof_damping[dof] = law.damping;
        step->d->qfrc_applied[dof] += law.damping * law.velocity + joint->saturated;
    }
    return 0;
}

HOOK(review, Drives) {
    EACH(Joint, joint, joints) {
        const double wanted = effort(step, joint);
        if (!joint->saturated && fabs(wanted) > joint->limit) joint->saturated = copysign(joint->limit, wanted), step->again = 1;
    }
    return 0;
}

HOOK(finish, Drives) {
    EACH(Joint, joint, joints) {
        Ports *own = ports_of(step, joint);
        own->effort = joint->saturated ? joint->saturated : effort(step, joint);
        own->effort_peak = fmax(step->substep ? own->effort_peak : 0, fabs(own->effort));
    }
    return 0;
}

HOOK(publish, Drives) {
    EACH(Joint, joint, joints) {
        Ports *own = ports_of(step, joint);
        own->coordinate = step->d->qpos[step->m->jnt_qposadr[joint->id]];
        own->rate = step->d->qvel[step->m->jnt_dofadr[joint->id]];
        if (step->fresh && !step->frame->tick) own->effort_peak = fabs(own->effort = clamp(effort(step, joint), -joint->limit, joint->limit));
    }
    return 0;
}
