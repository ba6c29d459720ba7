/* One tick of the rigid solver. step.py is the reference and has the comments; tables.py has the structs. */
#include <math.h>
#include <mujoco/mjdata.h>
#include <mujoco/mjmodel.h>
#include <setjmp.h>
#include <string.h>

#include "frame.h"

enum { POSITION = 0, QUAT = 3, VELOCITY = 7, ANGVEL = 10, ACCELERATION = 13, SPEED = 16, ACCELERATION_VALID = 21 };
enum { MASS = 22, FORCE = 29, FORCE_LOCAL = 35, NEW_MASS = 38, NEW_POSITION = 29 };
enum { COORDINATE, RATE, EFFORT, EFFORT_PEAK, SERVO_TARGET, DRIVE_TARGET };
enum { CONTACT, CONTACT_FORCE, CONTACT_PEAK };
enum { UNSTABLE = 1, SOLVER_ERROR, WEDGED, BAD_MASS };
static const double GENTLE = 0.1, IMMOVABLE = 2e-15;

typedef struct { int64_t slot, id, has_inputs; double products[3], local[6]; } Body;
typedef struct { int64_t slot, id; double gains[2], servo[2], velocity, limit, saturated; } Joint;
typedef struct { int64_t slot; } Collider;
typedef struct { int64_t slot, body; double origin[3], direction[3], reach; } Ray;
typedef struct { int64_t slot, body; double origin[3], force[3], torque[3], range[2]; } Actuator;
typedef struct { double stiffness, damping, target, velocity; } Drive;

/* MuJoCo's functions arrive as pointers into the library that Python has loaded. */
typedef void (*Stage)(const mjModel *, mjData *);
typedef struct {
    mjModel *m;
    mjData *d;
    int64_t substeps, z_up;
    double *before;
    int64_t n_bodies; Body *bodies;
    int64_t n_joints; Joint *joints;
    int64_t n_colliders; const Collider *colliders;
    int64_t n_rays; const Ray *rays;
    int64_t n_actuators; const Actuator *actuators;
    Stage step, kinematics, com_pos, com_vel;
    void (*object_velocity)(const mjModel *, const mjData *, int, int, mjtNum *, int);
    void (*contact_force)(const mjModel *, const mjData *, int, mjtNum *);
    mjtNum (*ray)(const mjModel *, const mjData *, const mjtNum *, const mjtNum *, const mjtByte *, mjtBool, int,
                  int *, mjtNum *);
    int (*eig3)(mjtNum *, mjtNum *, mjtNum *, const mjtNum *);
} Tables;

#define EACH(type, item, table) for (type *item = t->table; item < t->table + t->n_##table; item++)

static void copy(double *to, const double *from, int64_t n) { memcpy(to, from, n * sizeof *to); }

static int any(const double *values, int n) {
    while (n--) if (values[n]) return 1;
    return 0;
}

static void rotate(double *out, const double *matrix, const double *v) {
    for (int i = 0; i < 3; i++) out[i] = matrix[3 * i] * v[0] + matrix[3 * i + 1] * v[1] + matrix[3 * i + 2] * v[2];
}

static int take_mass(const Tables *t, int64_t body, const double *p, const double *wanted, double *present) {
    mjModel *m = t->m;
    if (!(wanted[0] > 0)) return 0;
    if (wanted[1] != present[1] || wanted[2] != present[2] || wanted[3] != present[3]) {
        const double tensor[9] = {wanted[1], p[0], p[1], p[0], wanted[2], p[2], p[1], p[2], wanted[3]};
        double axes[9], *moments = m->body_inertia + 3 * body;
        t->eig3(moments, axes, m->body_iquat + 4 * body, tensor);
        if (!(moments[0] > 0 && moments[1] > 0 && moments[2] > 0)) return 0;
    }
    const double change = wanted[0] - present[0];
    m->body_mass[body] = wanted[0];
    copy(m->body_ipos + 3 * body, wanted + 4, 3);
    for (; body && change; body = m->body_parentid[body]) m->body_subtreemass[body] += change;
    copy(present, wanted, 7);
    return 1;
}

static int64_t take_inputs(const Tables *t, double *slots) {
    EACH(Body, body, bodies) {
        double *own = slots + body->slot;
        const int mocap = t->m->body_mocapid[body->id];
        if (body->has_inputs && mocap >= 0) {
            copy(t->d->mocap_pos + 3 * mocap, own + NEW_POSITION, 3);
        } else if (body->has_inputs) {
            if (!take_mass(t, body->id, body->products, own + NEW_MASS, own + MASS)) return BAD_MASS + (body - t->bodies);
            for (int i = 0; i < 3; i++) body->local[i] = own[FORCE_LOCAL + i], body->local[3 + i] = 0;
        }
    }
    EACH(const Actuator, a, actuators) {
        Body *body = &t->bodies[a->body];
        double command = slots[a->slot], arm[3];
        command = command < a->range[0] ? a->range[0] : command > a->range[1] ? a->range[1] : command;
        for (int i = 0; i < 3; i++) arm[i] = a->origin[i] - t->m->body_ipos[3 * body->id + i];
        for (int i = 0; i < 3; i++) {
            const int j = (i + 1) % 3, k = (i + 2) % 3;
            body->local[i] += command * a->force[i];
            body->local[3 + i] += command * (arm[j] * a->force[k] - arm[k] * a->force[j] + a->torque[i]);
        }
    }
    return 0;
}

static void apply_wrenches(const Tables *t, const double *slots) {
    int posed = 0;
    EACH(Body, body, bodies) {
        if (!body->has_inputs || t->m->body_mocapid[body->id] >= 0) continue;
        double *wrench = t->d->xfrc_applied + 6 * body->id, turned[6];
        copy(wrench, slots + body->slot + FORCE, 6);
        if (!any(body->local, 6)) continue;
        if (!posed++) t->kinematics(t->m, t->d);
        rotate(turned, t->d->xmat + 9 * body->id, body->local);
        rotate(turned + 3, t->d->xmat + 9 * body->id, body->local + 3);
        for (int i = 0; i < 6; i++) wrench[i] += turned[i];
    }
}

static Drive drive(const Joint *joint, const Frame *frame) {
    if (frame->flags[joint->slot + SERVO_TARGET])
        return (Drive){joint->servo[0], joint->servo[1], frame->slots[joint->slot + SERVO_TARGET], 0};
    return (Drive){joint->gains[0], joint->gains[1], frame->slots[joint->slot + DRIVE_TARGET], joint->velocity};
}

static double effort(const Tables *t, const Joint *joint, const Frame *frame) {
    const Drive law = drive(joint, frame);
    const double position = t->d->qpos[t->m->jnt_qposadr[joint->id]], rate = t->d->qvel[t->m->jnt_dofadr[joint->id]];
    return law.stiffness * (law.target - position) + law.damping * (law.velocity - rate);
}

static int is_smooth(const Tables *t, const Frame *frame) {
    const double h = t->m->opt.timestep;
    EACH(Joint, joint, joints) {
        const Drive law = drive(joint, frame);
        const double give = t->m->dof_invweight0[t->m->jnt_dofadr[joint->id]];
        if (h * h * law.stiffness * give > GENTLE * GENTLE || h * law.damping * give > GENTLE) return 0;
    }
    EACH(const Collider, c, colliders) if (frame->slots[c->slot + CONTACT]) return 0;
    return 1;
}

static int is_wedged(const mjData *d) {
    for (int n = 0; n < d->ncon; n++)
        if (d->contact[n].efc_address >= 0 && d->efc_R[d->contact[n].efc_address] < IMMOVABLE) return 1;
    return 0;
}

static int step_within_limits(const Tables *t, Frame *frame) {
    mjModel *m = t->m;
    mjData *d = t->d;
    double *qpos = t->before, *qvel = qpos + m->nq, *warmstart = qvel + m->nv;
    copy(qpos, d->qpos, m->nq), copy(qvel, d->qvel, m->nv), copy(warmstart, d->qacc_warmstart, m->nv);
    EACH(Joint, joint, joints) joint->saturated = 0;
    for (int smooth = is_smooth(t, frame);;) {
        m->opt.integrator = smooth ? mjINT_RK4 : mjINT_DISCRETE;
        EACH(Joint, joint, joints) {
            const Drive law = joint->saturated ? (Drive){0} : drive(joint, frame);
            const int dof = m->jnt_dofadr[joint->id];
            m->jnt_stiffness[joint->id] = law.stiffness;
            m->qpos_spring[m->jnt_qposadr[joint->id]] = law.target;
            m->dof_damping[dof] = law.damping;
            d->qfrc_applied[dof] = law.damping * law.velocity + joint->saturated;
        }
        t->step(m, d);
        for (int i = 0; i < mjNWARNING; i++) if (d->warning[i].number) return 0;
        int over = smooth && d->nefc;
        if (over) smooth = 0;
        else EACH(Joint, joint, joints) {
            const double wanted = effort(t, joint, frame);
            if (!joint->saturated && fabs(wanted) > joint->limit) joint->saturated = copysign(joint->limit, wanted), over = 1;
        }
        if (!over) break;
        copy(d->qpos, qpos, m->nq), copy(d->qvel, qvel, m->nv), copy(d->qacc_warmstart, warmstart, m->nv);
    }
    EACH(Joint, joint, joints) {
        double *own = frame->slots + joint->slot;
        own[EFFORT] = joint->saturated ? joint->saturated : effort(t, joint, frame);
        if (fabs(own[EFFORT]) > own[EFFORT_PEAK]) own[EFFORT_PEAK] = fabs(own[EFFORT]);
    }
    return 1;
}

static void measure_contacts(const Tables *t, double *slots) {
    EACH(const Collider, c, colliders) slots[c->slot + CONTACT] = slots[c->slot + CONTACT_FORCE] = 0;
    for (int number = 0; number < t->d->ncon; number++) {
        double force[6];
        t->contact_force(t->m, t->d, number, force);
        for (int side = 0; side < 2; side++) {
            double *own = slots + t->colliders[t->d->contact[number].geom[side]].slot;
            own[CONTACT] = 1;
            own[CONTACT_FORCE] += force[0];
        }
    }
    EACH(const Collider, c, colliders)
        if (slots[c->slot + CONTACT_FORCE] > slots[c->slot + CONTACT_PEAK])
            slots[c->slot + CONTACT_PEAK] = slots[c->slot + CONTACT_FORCE];
}

static void yaw_pitch_roll(double *out, const double *q, int64_t z_up) {
    const double w = q[0], x = q[1], y = z_up ? q[3] : q[2], z = z_up ? -q[2] : q[3];
    const double across = 2 * (x * y + w * z), upright = 1 - 2 * (x * x + z * z);
    out[0] = atan2(2 * (x * z + w * y), 1 - 2 * (x * x + y * y));
    out[1] = atan2(2 * (w * x - y * z), sqrt(across * across + upright * upright));
    out[2] = atan2(across, upright);
}

static void publish(const Tables *t, Frame *frame) {
    const mjModel *m = t->m;
    mjData *d = t->d;
    t->kinematics(m, d), t->com_pos(m, d), t->com_vel(m, d);
    EACH(Body, body, bodies) {
        double *own = frame->slots + body->slot, twist[6], *velocity = twist + 3;
        const double *position = d->xpos + 3 * body->id, *quat = d->xquat + 4 * body->id;
        t->object_velocity(m, d, mjOBJ_XBODY, body->id, twist, 0);
        for (int i = 0; i < 3; i++) {
            if (m->body_mocapid[body->id] >= 0) velocity[i] = (position[i] - own[POSITION + i]) / frame->dt;
            own[ACCELERATION + i] = (velocity[i] - own[VELOCITY + i]) / frame->dt;
        }
        own[ACCELERATION_VALID] = 1;
        copy(own + POSITION, position, 3), copy(own + QUAT, quat, 4);
        copy(own + VELOCITY, velocity, 3), copy(own + ANGVEL, twist, 3);
        own[SPEED] = sqrt(velocity[0] * velocity[0] + velocity[1] * velocity[1] + velocity[2] * velocity[2]);
        yaw_pitch_roll(own + SPEED + 1, quat, t->z_up);
    }
    EACH(Joint, joint, joints) {
        frame->slots[joint->slot + COORDINATE] = d->qpos[m->jnt_qposadr[joint->id]];
        frame->slots[joint->slot + RATE] = d->qvel[m->jnt_dofadr[joint->id]];
    }
    EACH(const Ray, ray, rays) {
        double *own = frame->slots + ray->slot, origin[3], direction[3], normal[3];
        rotate(origin, d->xmat + 9 * ray->body, ray->origin);
        rotate(direction, d->xmat + 9 * ray->body, ray->direction);
        for (int i = 0; i < 3; i++) origin[i] += d->xpos[3 * ray->body + i];
        const double distance = t->ray(m, d, origin, direction, NULL, 1, ray->body, NULL, normal);
        memset(own, 0, 8 * sizeof *own);
        if (0 <= distance && distance <= ray->reach) {
            own[0] = distance, own[1] = 1;
            for (int i = 0; i < 3; i++) own[2 + i] = origin[i] + distance * direction[i], own[5 + i] = normal[i];
        }
        own[8] = (frame->tick + 1) * frame->dt;
    }
}

/* Left alone, an error inside MuJoCo ends the process. During a step it comes back here instead. */
static _Thread_local jmp_buf *escape;
static mjfLogHandler next_handler;

static void handle(const mjLogMessage *message) {
    if (escape && message->level == mjLOG_ERROR) longjmp(*escape, 1);
    if (next_handler) next_handler(message);
}

LUNCO_EXPORT void catch_errors(mjfLogHandler (*set_handler)(mjfLogHandler)) {
    const mjfLogHandler previous = set_handler(handle);
    if (previous != handle) next_handler = previous;
}

static int64_t step(const Tables *t, Frame *frame) {
    const int64_t status = take_inputs(t, frame->slots);
    if (status) return status;
    EACH(Joint, joint, joints) frame->slots[joint->slot + EFFORT_PEAK] = 0;
    EACH(const Collider, c, colliders) frame->slots[c->slot + CONTACT_PEAK] = 0;
    for (int64_t substep = 0; substep < t->substeps; substep++) {
        apply_wrenches(t, frame->slots);
        if (!step_within_limits(t, frame)) return UNSTABLE;
        if (is_wedged(t->d)) return WEDGED;
        measure_contacts(t, frame->slots);
    }
    publish(t, frame);
    return 0;
}

LUNCO_EXPORT int64_t advance(const Tables *t, Frame *frame) {
    jmp_buf here;
    int64_t status = SOLVER_ERROR;
    escape = &here;
    if (!setjmp(here)) status = step(t, frame);
    escape = NULL;
    return status;
}
