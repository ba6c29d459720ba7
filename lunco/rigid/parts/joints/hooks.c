/* The joints' turn in a substep. A status is twice a joint's number, plus 1 for a bad strength or 2 if it came apart. */
#include "joints.h"

static const double APART = 0.1; /* m or rad off a lock */

HOOK(take_inputs, Joints) {
    EACH(const Joint, joint, joints) {
        const double strength = joint->strength < 0 ? 1 : step->slots[joint->strength];
        if (!(strength >= 0 && isfinite(strength))) return 2 * (joint - self->joints) + 1;
    }
    return 0;
}

HOOK(prepare, Joints) {
    copy(self->rates, step->d->qvel, step->m->nv);
    EACH(Axis, axis, axes) {
        if (!step->attempt) axis->saturated = axis->yielding = 0;
        if (axis->id >= 0) prepare_drive(self, step, axis);
        else prepare_rows(self, step, axis);
    }
    return 0;
}

HOOK(load, Joints) {
    EACH(Joint, joint, joints) {
        if (!joint->posed && joint->child >= 0) continue;
        measure(self, step, joint);
        EACH_AXIS(axis, joint)
            if (axis->locked && !joint->broken && fabs(axis->value - axis->held) > APART) return 2 * (joint - self->joints) + 2;
    }
    return 0;
}

HOOK(aim, Joints) {
    aim_rows(self, step);
    return 0;
}

HOOK(review, Joints) {
    collect_rows(self, step);
    EACH(Axis, axis, axes)
        if (axis->slot >= 0) review_drive(self, step, axis);
    if (!step->again) break_overloaded(self, step);
    return 0;
}

HOOK(finish, Joints) {
    EACH(Axis, axis, axes)
        if (axis->slot >= 0) finish_drive(self, step, axis);
    if (self->n_joints && step->substep + 1 == step->substeps) write_reactions(self, step);
    return 0;
}

/* A lock holds its coordinate as it is at time 0, or when it is spawned, so that rounding in a stage gives no jolt. */
HOOK(publish, Joints) {
    EACH(Joint, joint, joints) {
        measure(self, step, joint);
        if (joint->broken_slot >= 0) step->slots[joint->broken_slot] = joint->broken;
        if (joint->swing >= 0) step->slots[joint->swing] = joint->angle;
        if (joint->crushed >= 0) step->slots[joint->crushed] = self->axes[joint->first].set;
        EACH_AXIS(axis, joint) {
            const int starting = step->fresh && (!step->frame->tick || isnan(axis->held));
            if (starting && isnan(axis->held)) axis->held = axis->value;
            if (axis->slot < 0) continue;
            AxisPorts *own = ports_of(step, axis);
            own->coordinate = axis->value, own->rate = axis->rate;
            if (starting) own->effort_peak = fabs(own->effort = clamp(effort_at(law_of(self, step, axis), axis->value, axis->rate), -axis->limit, axis->limit));
        }
    }
    return 0;
}
