/* Bodies' inputs and outputs. motion.py has the ports. */
#include "step.h"

typedef struct {
    double position[3], quat[4], velocity[3], angvel[3], acceleration[3], speed, angles[3], state_valid, acceleration_valid;
    double mass[7]; /* with three moments and a centre */
    double force[3], torque[3], force_local[3], new_mass[7]; /* a kinematic body has none of these */
} Ports;

typedef struct {
    int64_t slot, id, has_inputs;
    double products[3]; /* the inertia's xy, xz and yz */
    double damping[2];  /* linear and angular */
} Body;

typedef struct {
    int64_t z_up, n_bodies;
    const Body *bodies;
} Motion;

static Ports *ports_of(const Step *step, const Body *body) { return (Ports *)(step->slots + body->slot); }

/* MuJoCo keeps a tree of boxes round a body's geoms, in the frame of its inertia. A box is a centre and half sizes. */
static const double *refit(mjModel *m, int64_t body, int node) {
    const int at = m->body_bvhadr[body] + node, geom = m->bvh_nodeid[at];
    double *box = m->bvh_aabb + 6 * at;
    if (geom < 0) {
        const double *a = refit(m, body, m->bvh_child[2 * at]), *b = refit(m, body, m->bvh_child[2 * at + 1]);
        for (int i = 0; i < 3; i++) {
            const double low = fmin(a[i] - a[3 + i], b[i] - b[3 + i]), high = fmax(a[i] + a[3 + i], b[i] + b[3 + i]);
            box[i] = (low + high) / 2, box[3 + i] = (high - low) / 2;
        }
        return box;
    }
    const double *own = m->geom_aabb + 6 * geom;
    double axes[9], turn[9], relative[9];
    MJ(mju_quat2Mat)(axes, m->body_iquat + 4 * body), MJ(mju_quat2Mat)(turn, m->geom_quat + 4 * geom);
    rotate(box, turn, own), add_scaled(box, box, m->geom_pos + 3 * geom, 1);
    add_scaled(box, box, m->body_ipos + 3 * body, -1), rotate_back(box, axes, box);
    MJ(mju_mulMatTMat)(relative, axes, turn, 3, 3, 3);
    for (int i = 0; i < 9; i++) relative[i] = fabs(relative[i]);
    rotate(box + 3, relative, own + 3);
    return box;
}

static int take_mass(mjModel *m, int64_t body, const double *p, const double *wanted, double *present) {
    if (!(wanted[0] > 0)) return 0;
    if (wanted[1] != present[1] || wanted[2] != present[2] || wanted[3] != present[3]) {
        const double tensor[9] = {wanted[1], p[0], p[1], p[0], wanted[2], p[2], p[1], p[2], wanted[3]};
        double axes[9], *moments = m->body_inertia + 3 * body;
        MJ(mju_eig3)(moments, axes, m->body_iquat + 4 * body, tensor);
        if (!(moments[0] > 0 && moments[1] > 0 && moments[2] > 0)) return 0;
    }
    const double change = wanted[0] - present[0];
    m->body_mass[body] = wanted[0];
    copy(m->body_ipos + 3 * body, wanted + 4, 3);
    if (m->body_bvhnum[body] && memcmp(wanted + 1, present + 1, 6 * sizeof *wanted)) refit(m, body, 0);
    for (; body && change; body = m->body_parentid[body]) m->body_subtreemass[body] += change;
    copy(present, wanted, 7);
    return 1;
}

HOOK(take_inputs, Motion) {
    EACH(const Body, body, bodies) {
        Ports *own = ports_of(step, body);
        if (!body->has_inputs) continue;
        const int tree = step->m->body_treeid[body->id];
        if (tree >= 0 && step->d->tree_asleep[tree] >= 0 && memcmp(own->new_mass, own->mass, sizeof own->mass))
            step->d->qvel[step->m->tree_dofadr[tree]] = -0.0; /* MuJoCo wakes what has any bit of velocity set */
        if (!take_mass(step->m, body->id, body->products, own->new_mass, own->mass)) return 1 + (body - self->bodies);
    }
    return 0;
}

/* The share of its momentum that a body loses in a substep is exact, so that no rate is too high. */
static void damp(const Step *step, const Body *body) {
    const mjData *d = step->d;
    const double linear = expm1(-body->damping[0] * step->h) / step->h, angular = expm1(-body->damping[1] * step->h) / step->h;
    double force[3], torque[3];
    velocity_at(step, force, body->id, d->xipos + 3 * body->id);
    rotate_back(torque, d->ximat + 9 * body->id, d->cvel + 6 * body->id);
    for (int i = 0; i < 3; i++) force[i] *= linear * step->m->body_mass[body->id], torque[i] *= angular * step->m->body_inertia[3 * body->id + i];
    rotate(torque, d->ximat + 9 * body->id, torque);
    push(step, body->id, NULL, force, torque);
}

HOOK(load, Motion) {
    EACH(const Body, body, bodies) {
        if (!body->has_inputs) continue;
        const Ports *own = ports_of(step, body);
        double force[3];
        rotate(force, step->d->xmat + 9 * body->id, own->force_local);
        add_scaled(force, force, own->force, 1);
        push(step, body->id, NULL, force, own->torque);
        if (body->damping[0] || body->damping[1]) damp(step, body);
    }
    return 0;
}

/* Yaw about up, then pitch about x, then roll. A Z-up stage gives the angles of its Y-up twin. */
static void yaw_pitch_roll(double *out, const double *q, int64_t z_up) {
    const double w = q[0], x = q[1], y = z_up ? q[3] : q[2], z = z_up ? -q[2] : q[3];
    const double across = 2 * (x * y + w * z), upright = 1 - 2 * (x * x + z * z);
    out[0] = atan2(2 * (x * z + w * y), 1 - 2 * (x * x + y * y));
    out[1] = atan2(2 * (w * x - y * z), sqrt(across * across + upright * upright));
    out[2] = atan2(across, upright);
}

HOOK(publish, Motion) {
    const mjData *d = step->d;
    const double dt = step->frame->dt;
    EACH(const Body, body, bodies) {
        Ports *own = ports_of(step, body);
        const double *position = d->xpos + 3 * body->id, *quat = d->xquat + 4 * body->id;
        double velocity[3];
        velocity_at(step, velocity, body->id, position);
        for (int i = 0; i < 3 && !step->fresh; i++) {
            own->acceleration[i] = (velocity[i] - own->velocity[i]) / dt, own->acceleration_valid = 1;
        }
        copy(own->position, position, 3), copy(own->quat, quat, 4);
        copy(own->velocity, velocity, 3), copy(own->angvel, d->cvel + 6 * body->id, 3);
        own->speed = norm(velocity);
        yaw_pitch_roll(own->angles, quat, self->z_up);
    }
    return 0;
}
