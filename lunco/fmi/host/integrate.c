/* Model exchange, with CVODE's BDF method.
 *
 * The integrator starts afresh at each communication point. Held inputs jump there anyway, and so it keeps no history
 * that a snapshot would miss. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "host.h"

enum { CV_BDF = 2, CV_ONE_STEP = 2, CV_ROOT_RETURN = 2, MOST_STEPS = 5000000, MOST_EVENTS = 100000 };

typedef int (*Equations)(double time, void *states, void *found, void *host);
typedef void (*ErrorHandler)(int, const char *, const char *, const char *, int, void *, void *);

/* SUNDIALS 7, whose headers FMPy does not ship. */
#define SUNDIALS(F) \
    F(int, SUNContext_Create, int, void **) F(int, SUNContext_Free, void **) F(int, SUNContext_ClearErrHandlers, void *) \
    F(int, SUNContext_PushErrHandler, void *, ErrorHandler, void *) F(void *, N_VNew_Serial, int64_t, void *) \
    F(double *, N_VGetArrayPointer, void *) F(void, N_VDestroy, void *) F(void *, SUNDenseMatrix, int64_t, int64_t, void *) \
    F(void, SUNMatDestroy, void *) F(void *, SUNLinSol_Dense, void *, void *, void *) F(int, SUNLinSolFree, void *) \
    F(void *, CVodeCreate, int, void *) F(void, CVodeFree, void **) F(int, CVodeInit, void *, Equations, double, void *) \
    F(int, CVodeReInit, void *, double, void *) F(int, CVodeSVtolerances, void *, double, void *) \
    F(int, CVodeRootInit, void *, int, Equations) F(int, CVodeSetLinearSolver, void *, void *, void *) \
    F(int, CVodeSetUserData, void *, void *) F(int, CVodeSetStopTime, void *, double) \
    F(int, CVodeSetMaxHnilWarns, void *, int) F(int, CVode, void *, double, void *, double *, int)

typedef struct Integrator {
#define DECLARE(result, name, ...) result (*name)(__VA_ARGS__);
    SUNDIALS(DECLARE)
    void *context, *states, *tolerances, *matrix, *solver, *memory;
    char complaint[300];
} Integrator;

static int move_to(Host *host, double time, void *states) {
    const size_t n = host->box->n_states;
    TRY(CALL(SetTime, SetTime, time));
    return n ? CALL(SetContinuousStates, SetContinuousStates, host->integrator->N_VGetArrayPointer(states), n) : 0;
}

/* A model with no states is given one that stands still. CVODE takes a positive result as a call for a shorter step. */
static int derivatives(double time, void *states, void *found, void *data) {
    Host *host = data;
    const size_t n = host->box->n_states;
    double *rates = host->integrator->N_VGetArrayPointer(found);
    if (!n) return rates[0] = 0, 0;
    int status = move_to(host, time, states);
    if (!status) status = CALL(GetDerivatives, GetContinuousStateDerivatives, rates, n);
    for (size_t i = 0; i < n && !status; i++)
        if (!isfinite(rates[i])) status = DISCARD;
    return status > DISCARD ? -1 : status;
}

/* An FMI event is a change between z > 0 and z <= 0. CVODE must see no exact zero, which it would overlook at a start. */
static int indicators(double time, void *states, void *found, void *data) {
    Host *host = data;
    double *z = found;
    TRY(move_to(host, time, states));
    TRY(CALL(GetEventIndicators, GetEventIndicators, z, host->box->n_indicators));
    for (int64_t i = 0; i < host->box->n_indicators; i++) z[i] += z[i] > 0 ? 1e-100 : -1e-100;
    return 0;
}

static void complain(int line, const char *function, const char *file, const char *text, int code, void *data, void *context) {
    Integrator *it = data;
    snprintf(it->complaint, sizeof it->complaint, "%s", text ? text : function);
}

/* The libraries stay loaded for the life of the process. */
static int create(Host *host) {
    void *core = open_library(host, setting(host, SUNDIALS_CORE));
    void *cvode = core ? open_library(host, setting(host, SUNDIALS_CVODE)) : NULL;
    Integrator *it = cvode ? calloc(1, sizeof *it) : NULL;
    if (!it) return ERROR_STATUS;
#define FIND(result, name, ...) \
    if (!(it->name = find_symbol(cvode, #name)) && !(it->name = find_symbol(core, #name))) \
        return free(it), say(host, ERROR_STATUS, "FMPy's CVODE has no " #name);
    SUNDIALS(FIND)
    host->integrator = it;
    const int64_t n = host->box->n_states ? host->box->n_states : 1;
    const bool failed = it->SUNContext_Create(0, &it->context) || it->SUNContext_ClearErrHandlers(it->context)
        || it->SUNContext_PushErrHandler(it->context, complain, it)
        || !(it->states = it->N_VNew_Serial(n, it->context)) || !(it->tolerances = it->N_VNew_Serial(n, it->context))
        || !(it->matrix = it->SUNDenseMatrix(n, n, it->context))
        || !(it->solver = it->SUNLinSol_Dense(it->states, it->matrix, it->context))
        || !(it->memory = it->CVodeCreate(CV_BDF, it->context)) || it->CVodeInit(it->memory, derivatives, 0, it->states)
        || it->CVodeSetUserData(it->memory, host) || it->CVodeSetMaxHnilWarns(it->memory, -1)
        || it->CVodeRootInit(it->memory, (int)host->box->n_indicators, indicators)
        || it->CVodeSetLinearSolver(it->memory, it->solver, it->matrix);
    if (!failed) return 0;
    say(host, ERROR_STATUS, "CVODE cannot be set up for %d states: %s", (int)n, it->complaint);
    free_integrator(host);
    return ERROR_STATUS;
}

void free_integrator(Host *host) {
    Integrator *it = host->integrator;
    if (!it) return;
    if (it->memory) it->CVodeFree(&it->memory);
    if (it->solver) it->SUNLinSolFree(it->solver);
    if (it->matrix) it->SUNMatDestroy(it->matrix);
    if (it->tolerances) it->N_VDestroy(it->tolerances);
    if (it->states) it->N_VDestroy(it->states);
    if (it->context) it->SUNContext_Free(&it->context);
    free(it), host->integrator = NULL;
}

static int restart(Host *host, double stop) {
    Integrator *it = host->integrator;
    const size_t n = host->box->n_states;
    double *states = it->N_VGetArrayPointer(it->states), *tolerances = it->N_VGetArrayPointer(it->tolerances);
    states[0] = 0, tolerances[0] = 1;
    if (n) TRY(CALL(GetContinuousStates, GetContinuousStates, states, n));
    if (n) TRY(CALL(GetNominalsOfContinuousStates, GetNominalsOfContinuousStates, tolerances, n));
    for (size_t i = 0; i < n; i++) tolerances[i] = host->box->tolerance * (tolerances[i] ? fabs(tolerances[i]) : 1);
    if (it->CVodeReInit(it->memory, host->box->clock.time, it->states) || it->CVodeSetStopTime(it->memory, stop)
        || it->CVodeSVtolerances(it->memory, host->box->tolerance, it->tolerances))
        return say(host, ERROR_STATUS, "CVODE cannot start: %s", it->complaint);
    return 0;
}

static int complete_step(Host *host, bool *event) {
    fmi2Boolean event2 = false, terminate2 = false;
    fmi3Boolean event3 = false, terminate3 = false;
    TRY(host->box->version == 2 ? FMI(fmi2CompletedIntegratorStep, fmi2True, &event2, &terminate2)
                                : FMI(fmi3CompletedIntegratorStep, true, &event3, &terminate3));
    host->box->ended = terminate2 || terminate3;
    *event |= event2 || event3;
    return 0;
}

/* Up to `stop`, or to the first state or step event before it. */
static int run_until(Host *host, double stop, bool *event) {
    Integrator *it = host->integrator;
    Clock *clock = &host->box->clock;
    TRY(restart(host, stop));
    for (int steps = 0; clock->time < stop && !*event && !host->box->ended; steps++) {
        if (steps == MOST_STEPS) return say(host, ERROR_STATUS, "CVODE's steps have shrunk to nothing at t = %.9g s", clock->time);
        int flag = 0;
        if (stop - clock->time < 1e-13 * fabs(stop)) clock->time = stop; /* too near for CVODE to step to */
        else flag = it->CVode(it->memory, stop, it->states, &clock->time, CV_ONE_STEP);
        if (flag < 0) return say(host, ERROR_STATUS, "CVODE failed, perhaps as lunco:program:tolerance is too tight: %s", it->complaint);
        *event = flag == CV_ROOT_RETURN;
        TRY(move_to(host, clock->time, it->states));
        TRY(complete_step(host, event));
    }
    return 0;
}

/* A time event within `slack` after `end` belongs to this step, so that rounding does not make it a tick late. */
int integrate(Host *host, double end, double slack) {
    Clock *clock = &host->box->clock;
    if (!host->integrator) TRY(create(host));
    for (int events = 0; events < MOST_EVENTS; events++) {
        const bool timed = clock->next_event > clock->time && clock->next_event <= end + slack;
        if (host->box->ended || (!timed && clock->time >= end)) return 0;
        bool event = false;
        const double stop = timed ? clock->next_event : end;
        TRY(run_until(host, stop, &event));
        if (!host->box->ended && (event || timed)) TRY(handle_event(host));
    }
    return say(host, ERROR_STATUS, "events pile up at t = %.9g s", clock->time);
}
