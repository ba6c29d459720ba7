/* Drives, as implicit springs. A substep in which one passes its limit or is crushed is taken again with that force. */
#include "joints.h"

static const double GENTLE = 0.1; /* a drive is gentle if a substep is this small a part of its time constants */

/* Before any step, it is the drive as authored, whatever the inputs. */
Law law_of(const Joints *self, const Step *step, const Axis *axis) {
    const Joint *joint = self->joints + axis->joint;
    if (joint->broken) return (Law){0};
    if (axis->slot < 0) return (Law){.damping = axis->viscosity, .limit = INFINITY};
    Law law = {axis->gains[0], axis->gains[1], axis->target, axis->velocity, 0, axis->limit};
    if (step->fresh) return law;
    const AxisPorts *own = ports_of(step, axis);
    const double strength = step->slots[joint->strength];
    law.target = own->drive_target + axis->set, law.velocity = own->drive_velocity;
    if (step->frame->flags[&own->servo_target - step->slots]) law = (Law){axis->servo[0], axis->servo[1], own->servo_target, 0, 0, axis->limit};
    law.stiffness *= strength, law.damping *= strength, law.limit = strength ? law.limit * strength : 0;
    if (axis->yielding) law.stiffness = 0, law.constant = axis->yielding;
    return law;
}

double effort_at(Law law, double value, double rate) { return law.stiffness * (law.target - value) + law.damping * (law.velocity - rate) + law.constant; }

void prepare_drive(const Joints *self, Step *step, const Axis *axis) {
    mjModel *m = step->m;
    const Law law = axis->saturated ? (Law){.constant = axis->saturated} : law_of(self, step, axis);
    const int dof = m->jnt_dofadr[axis->id];
    const double h = step->h, damping = law.damping + axis->viscosity;
    if (h * h * law.stiffness * axis->give > GENTLE * GENTLE || h * damping * axis->give > GENTLE) step->smooth = 0;
    m->jnt_stiffness[axis->id] = law.stiffness, m->qpos_spring[m->jnt_qposadr[axis->id]] = law.target;
    m->dof_damping[dof] = damping;
    step->d->qfrc_applied[dof] += law.damping * law.velocity + law.constant;
}

/* The coordinate at the end of the substep, where the implicit integrator has applied the law. */
static double value_after(const Step *step, const Axis *axis) {
    return axis->id >= 0 ? step->d->qpos[step->m->jnt_qposadr[axis->id]] : axis->value + step->h * axis->rate;
}

void review_drive(const Joints *self, Step *step, Axis *axis) {
    const Law law = law_of(self, step, axis);
    const double value = value_after(step, axis), spring = law.stiffness * (law.target - value);
    if (fabs(spring) > axis->crush) axis->yielding = copysign(axis->crush, spring), axis->saturated = 0, step->again = 1;
    else if (axis->id >= 0 && !axis->saturated) {
        axis->effort = effort_at(law, value, step->d->qvel[step->m->jnt_dofadr[axis->id]]);
        if (fabs(axis->effort) > law.limit) axis->effort = axis->saturated = copysign(law.limit, axis->effort), step->again = 1;
    }
}

void finish_drive(const Joints *self, const Step *step, Axis *axis) {
    AxisPorts *own = ports_of(step, axis);
    own->effort = axis->effort + (axis->measures == DISTANCE ? axis->stop : 0);
    own->effort_peak = fmax(step->substep ? own->effort_peak : 0, fabs(own->effort));
    if (!axis->yielding) return;
    axis->yielding = 0;
    const Law law = law_of(self, step, axis);
    if (!law.stiffness) return;
    const double stretch = value_after(step, axis) - law.target, most = axis->crush / law.stiffness;
    axis->set += stretch - clamp(stretch, -most, most);
}
