/* A joint's coordinates, their rates and their gradients. A turn is a twist about the axis and then a swing of it. */
#include "joints.h"

static const double TINY = 1e-9, FOLDED = 1e-4; /* at a swing of half a turn, twist and direction mean nothing */

/* Each turn, and its gradient in the world. `a` and `b` are the frames' axes, the twist's first. */
static double turns(double *values, double gradients[3][3], const double a[3][3], const double b[3][3]) {
    double tilt[3], normal[3], towards[3], sum[3], round[3];
    cross(tilt, a[0], b[0]);
    const double sine = norm(tilt), cosine = dot(a[0], b[0]), angle = atan2(sine, cosine);
    for (int i = 0; i < 3; i++) normal[i] = sine > TINY ? tilt[i] / sine : a[1][i];
    cross(towards, normal, a[0]);
    add_scaled(sum, a[0], b[0], 1);
    const double stretch = angle < FOLDED ? 1 : angle / fmax(sine, FOLDED);
    values[0] = atan2(dot(a[2], b[1]) - dot(a[1], b[2]), dot(a[1], b[1]) + dot(a[2], b[2]));
    for (int i = 0; i < 3; i++) gradients[0][i] = sum[i] / fmax(1 + cosine, FOLDED), round[i] = stretch * (cosine * towards[i] - sine * a[0][i]);
    for (int n = 1; n < 3; n++) {
        values[n] = sine <= TINY && cosine > 0 ? dot(tilt, a[n]) : angle * dot(normal, a[n]);
        for (int i = 0; i < 3; i++) gradients[n][i] = dot(normal, a[n]) * normal[i] + dot(towards, a[n]) * round[i];
    }
    return angle;
}

/* The angle by which the swing is outside its ellipse. */
static void measure_cone(Axis *axis, const double *cone, const double *values, const double gradients[3][3]) {
    const double y = values[1] / cone[1], z = values[2] / cone[0], size = hypot(y, z), slope = hypot(y / cone[1], z / cone[0]);
    axis->value = size < TINY ? -fmin(cone[0], cone[1]) : (size - 1) * size / slope;
    for (int i = 0; i < 3 && size >= TINY; i++) axis->gradient[3 + i] = (y / cone[1] * gradients[1][i] + z / cone[0] * gradients[2][i]) / slope;
}

static void measure_poses(const Joints *self, const Step *step, Joint *joint) {
    const mjData *d = step->d;
    double frames[2][3][3], gap[3], velocities[2][3], velocity[3], spin[3], values[3], gradients[3][3];
    place(step, gap, joint->bodies[0], joint->frames[0]);
    add_scaled(gap, joint->point, gap, -1);
    for (int side = 0; side < 2; side++) {
        for (int n = 0; n < 3; n++) rotate(frames[side][n], d->xmat + 9 * joint->bodies[side], joint->frames[side] + 3 + 3 * ((joint->twist + n) % 3));
        velocity_at(step, velocities[side], joint->bodies[side], joint->point);
    }
    add_scaled(velocity, velocities[1], velocities[0], -1);
    add_scaled(spin, d->cvel + 6 * joint->bodies[1], d->cvel + 6 * joint->bodies[0], -1);
    joint->angle = turns(values, gradients, frames[0], frames[1]);
    EACH_AXIS(axis, joint) {
        const int n = (axis->measures + 3 - joint->twist) % 3;
        double *along = axis->gradient, *about = axis->gradient + 3;
        memset(axis->gradient, 0, sizeof axis->gradient);
        if (axis->measures < TURN) {
            add_scaled(along, along, frames[0][n], joint->hand), axis->value = dot(along, gap);
        } else if (axis->measures < DISTANCE) {
            copy(about, gradients[n], 3);
            axis->value = values[n] + (!n && joint->winds ? 2 * mjPI * round((axis->value - values[n]) / (2 * mjPI)) : 0);
        } else if (axis->measures == DISTANCE) {
            axis->value = norm(gap);
            for (int i = 0; i < 3; i++) along[i] = axis->value > TINY ? gap[i] / axis->value : frames[0][0][i];
        } else if (axis->measures == CONE) {
            measure_cone(axis, joint->cone, values, gradients);
        } else {
            copy(about, frames[0][n], 3);
        }
        axis->rate = dot(along, velocity) + dot(about, spin);
    }
}

void measure(const Joints *self, const Step *step, Joint *joint) {
    const mjModel *m = step->m;
    const double *qpos = step->d->qpos, *qvel = step->d->qvel, *k = joint->factors;
    const int64_t *hinges = joint->hinges;
    place(step, joint->point, joint->bodies[1], joint->frames[1]);
    if (joint->posed) measure_poses(self, step, joint);
    EACH_AXIS(axis, joint) {
        if (axis->id >= 0) axis->value = qpos[m->jnt_qposadr[axis->id]], axis->rate = qvel[m->jnt_dofadr[axis->id]];
        if (axis->measures != GEAR) continue;
        axis->value = k[0] * qpos[m->jnt_qposadr[hinges[0]]] + k[1] * qpos[m->jnt_qposadr[hinges[1]]];
        axis->rate = k[0] * qvel[m->jnt_dofadr[hinges[0]]] + k[1] * qvel[m->jnt_dofadr[hinges[1]]];
    }
}
