/* One tick of the rigid solver: MuJoCo's stages, with the parts' hooks between them. Both runners call it. */
#include <setjmp.h>

#include "step.h"

enum { TAKE_INPUTS, PREPARE, LOAD, AIM, REVIEW, FINISH, PUBLISH, HOOKS };
enum { UNSTABLE = 1, SOLVER_ERROR, RESTLESS, PART_FAILED, MOST_ATTEMPTS = 1000 };

typedef struct {
    void *context;
    int64_t (*hooks[HOOKS])(void *context, Step *step);
} Part;

typedef struct {
    mjModel *m;
    mjData *d;
    int64_t substeps, iterations;
    double tolerance;
    int64_t n_parts;
    const Part *parts;
    double *before;       /* room for positions and velocities */
    int64_t *constrained; /* whether the last substep had constraints, which makes Runge-Kutta not worth trying */
    int64_t *failure;     /* the part that failed, and its status */
    void (*unconverged)(double time);
} World;

#define TRY(work) \
    do { \
        const int64_t status_ = (work); \
        if (status_) return status_; \
    } while (0)

static int64_t run(const World *self, int hook, Step *step) {
    EACH(const Part, part, parts)
        if (part->hooks[hook] && (self->failure[1] = part->hooks[hook](part->context, step)))
            return self->failure[0] = part - self->parts, PART_FAILED;
    return 0;
}

static int64_t check(const mjData *d) {
    for (int i = 0; i < mjNWARNING; i++)
        if (d->warning[i].number) return UNSTABLE;
    return 0;
}

/* mj_step2 makes the constraints' targets, solves and integrates in one call, and offers only one way in between: it asks
 * for the model's user sensor. So its own solve is given no iterations, and a tolerance that spares it the Hessian, and the
 * real one happens there. */
static _Thread_local struct Aiming {
    const World *world;
    Step *step;
    int64_t status;
} *aiming;
static mjfSensor other_sensors;

static void aim_and_solve(const mjModel *m, mjData *d, int stage) {
    if (aiming && aiming->step->d == d) {
        mjOption *option = &aiming->step->m->opt;
        option->iterations = aiming->world->iterations, option->tolerance = aiming->world->tolerance;
        if (d->nefc && !(aiming->status = run(aiming->world, AIM, aiming->step))) MJ(mj_fwdConstraint)(m, d);
    } else if (other_sensors) {
        other_sensors(m, d, stage);
    }
}

static int64_t step_implicitly(const World *self, Step *step) {
    struct Aiming now = {self, step, 0};
    mjfSensor *callback = MJ(mjcb_sensor);
    if (*callback != aim_and_solve) other_sensors = *callback, *callback = aim_and_solve;
    aiming = &now, self->m->opt.iterations = 0, self->m->opt.tolerance = INFINITY;
    MJ(mj_step2)(self->m, self->d);
    aiming = NULL;
    return now.status;
}

/* Runge-Kutta keeps the energy that the implicit method loses, but serves only while nothing is constrained at any
 * of its stages: a contact at a middle one can throw a body clear before the last. */
static int64_t attempt(const World *self, Step *step) {
    mjModel *m = self->m;
    mjData *d = self->d;
    memset(d->xfrc_applied, 0, 6 * m->nbody * sizeof(double)), memset(d->qfrc_applied, 0, m->nv * sizeof(double));
    TRY(run(self, PREPARE, step));
    m->opt.integrator = step->smooth ? mjINT_RK4 : mjINT_DISCRETE;
    d->maxuse_efc = 0;
    MJ(mj_step1)(m, d);
    TRY(check(d));
    if (!(step->smooth && d->nefc)) {
        TRY(run(self, LOAD, step));
        if (!step->smooth) TRY(step_implicitly(self, step));
        else MJ(mj_forwardSkip)(m, d, mjSTAGE_VEL, 1), MJ(mj_checkAcc)(m, d), MJ(mj_RungeKutta)(m, d, 4);
        TRY(check(d));
    }
    if (!(step->smooth && d->maxuse_efc)) return run(self, REVIEW, step);
    step->smooth = 0, step->again = 1;
    return 0;
}

static int has_converged(const World *self) {
    const mjData *d = self->d;
    for (int island = 0; d->nefc && island < mjNISLAND && (!island || island < d->nisland); island++)
        if (d->solver_niter[island] >= self->iterations) return 0;
    return 1;
}

/* Another attempt starts its solve from the result of the last. */
static int64_t substep(const World *self, Step *step) {
    const mjModel *m = self->m;
    mjData *d = self->d;
    double *qpos = self->before, *qvel = qpos + m->nq;
    copy(qpos, d->qpos, m->nq), copy(qvel, d->qvel, m->nv);
    step->smooth = !*self->constrained;
    for (step->attempt = 0; step->attempt < MOST_ATTEMPTS; step->attempt++) {
        step->again = 0, d->time = step->time;
        TRY(attempt(self, step));
        if (!step->again && !has_converged(self)) self->unconverged(step->time);
        if (!step->again) return *self->constrained = d->nefc > 0, run(self, FINISH, step);
        copy(d->qpos, qpos, m->nq), copy(d->qvel, qvel, m->nv);
    }
    return RESTLESS;
}

/* After a step MuJoCo's poses lag, so they are worked out anew. */
static int64_t show(const World *self, Step *step) {
    MJ(mj_kinematics)(self->m, self->d), MJ(mj_comPos)(self->m, self->d), MJ(mj_comVel)(self->m, self->d);
    return run(self, PUBLISH, step);
}

static int64_t tick(const World *self, Step *step) {
    const Frame *frame = step->frame;
    TRY(run(self, TAKE_INPUTS, step));
    for (; step->substep < self->substeps; step->substep++) {
        step->time = frame->tick * frame->dt + step->substep * step->h;
        TRY(substep(self, step));
    }
    step->time = (frame->tick + 1) * frame->dt;
    return show(self, step);
}

/* Left alone, an error inside MuJoCo ends the process. During a step it comes back here instead. */
static _Thread_local jmp_buf *escape;
static mjfLogHandler next_handler;

static void handle(const mjLogMessage *message) {
    if (escape && message->level == mjLOG_ERROR) longjmp(*escape, 1);
    if (next_handler) next_handler(message);
}

LUNCO_EXPORT void catch_errors(void) {
    const mjfLogHandler previous = MJ(mju_setLogHandler)(handle);
    if (previous != handle) next_handler = previous;
}

static int64_t guarded(int64_t (*work)(const World *, Step *), const World *self, Frame *frame) {
    Step step = {self->m, self->d, frame, frame->slots, self->m->opt.timestep, frame->tick * frame->dt,
                 .substeps = self->substeps, .fresh = work == show};
    jmp_buf here;
    volatile int64_t status = SOLVER_ERROR;
    escape = &here;
    if (!setjmp(here)) status = work(self, &step);
    escape = NULL, aiming = NULL;
    return status;
}

LUNCO_EXPORT int64_t advance(const World *self, Frame *frame) { return guarded(tick, self, frame); }

static int64_t weigh(const World *self, Step *step) { return self->parts->hooks[TAKE_INPUTS](self->parts->context, step); }

/* The first part is the bodies', which takes their masses. One that is not valid is left for the next tick to report. */
LUNCO_EXPORT int64_t take_masses(const World *self, Frame *frame) { return guarded(weigh, self, frame); }

/* The outputs for a state that was set, not stepped to. */
LUNCO_EXPORT int64_t publish_state(const World *self, Frame *frame) { return guarded(show, self, frame); }
