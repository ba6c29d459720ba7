/* The FMI 3 functions that both interfaces have. Beyond the standard, a get may follow a set at any time. */
#include <stdlib.h>
#include <string.h>

#include "instance.h"

static const double DEFAULT_TOLERANCE = 1e-8;

static size_t n_values(void) { return model.n_values + model.n_holds; }

void refresh(Instance *self) {
    Saved *saved = self->saved;
    if (!saved->stale) return;
    saved->stale = 0;
    memcpy(self->view, self->v, n_values() * sizeof(double));
    if (saved->phase == TERMINATED) return;
    Context e = saved->phase < STEPPING      ? context(self, self->view, UPDATING)
                : saved->phase == CONTINUOUS ? evaluate(self, self->view, HOLDING)
                                             : handle_event(self, self->view);
    if (saved->phase < STEPPING) model.initialize(self->view, &e);
    saved->view_failed = e.failed, saved->view_terminated = e.terminated;
}

/* Checks the asserts at v, and acts on what they and an evaluation came to. */
fmi3Status conclude(Instance *self, Context *outcome) {
    outcome->mode = BYPASSING;
    if (!outcome->failed && !outcome->terminated) model.check(self->v, outcome);
    if (outcome->failed) return fail(self, "%s, at t = %.9g s", outcome->message, self->v[0]);
    if (outcome->terminated) {
        self->saved->phase = TERMINATED, self->saved->stale = 1;
        if (self->log) self->log(self->environment, fmi3OK, "logEvents", outcome->message);
    }
    return fmi3OK;
}

/* Makes the view final. */
fmi3Status commit(Instance *self) {
    refresh(self);
    memcpy(self->v, self->view, n_values() * sizeof(double));
    Context outcome = context(self, self->v, HOLDING);
    outcome.failed = self->saved->view_failed, outcome.terminated = self->saved->view_terminated;
    for (int i = 0; i < model.n_public; i++)
        if (!isfinite(self->v[i])) report(&outcome, ON_ERROR, "%s is not finite", model.variables[i].name);
    return conclude(self, &outcome);
}

const char *fmi3GetVersion(void) { return fmi3Version; }

fmi3Status fmi3SetDebugLogging(fmi3Instance self, fmi3Boolean on, size_t n, const fmi3String categories[]) {
    return fmi3OK; /* there are only errors, warnings and terminations, and those are always logged */
}

fmi3Status fmi3Reset(fmi3Instance instance) {
    Instance *self = instance;
    memset(self->saved, 0, self->saved_size);
    memset(self->warned, 0, sizeof self->warned);
    self->saved->stale = 1;
    self->saved->step = INFINITY;
    self->saved->last_event = -INFINITY;
    self->saved->tolerance = DEFAULT_TOLERANCE;
    for (int i = 0; i < model.n_public; i++) self->v[i] = model.variables[i].start;
    return fmi3OK;
}

void fmi3FreeInstance(fmi3Instance instance) {
    Instance *self = instance;
    if (self) free(self->saved), free(self->margins), free(self);
}

Instance *instantiate(fmi3String token, fmi3InstanceEnvironment environment, fmi3LogMessageCallback log) {
    const size_t n = model.n_states, holds = model.n_holds;
    Instance *self = calloc(1, sizeof *self);
    if (!self) return NULL;
    self->environment = environment, self->log = log;
    self->saved_size = sizeof(Saved) + sizeof(double) * (2 * n_values() + 2 * n + 2 * MATRIX_SIZE(n) + MATRIX_SIZE(2 * n));
    self->saved = malloc(self->saved_size);
    self->margins = calloc((1 + WATCHED) * holds + (2 + WORK_PER_STATE) * n + 1, sizeof(double));
    if (!token || strcmp(token, model.token) || !self->saved || !self->margins) {
        fail(self, "the instantiation token is not this model's, or there is too little memory");
        fmi3FreeInstance(self);
        return NULL;
    }
    self->v = self->saved->data, self->view = self->v + n_values();
    self->peaks = self->view + n_values(), self->slack = self->peaks + n, self->matrices = self->slack + n;
    self->watched = self->margins + holds, self->x = self->watched + WATCHED * holds;
    self->rates = self->x + n, self->work = self->rates + n;
    fmi3Reset(self);
    return self;
}

fmi3Status fmi3EnterInitializationMode(fmi3Instance instance, fmi3Boolean has_tolerance, fmi3Float64 tolerance,
                                       fmi3Float64 start, fmi3Boolean has_stop, fmi3Float64 stop) {
    Instance *self = instance;
    if (self->saved->phase != INSTANTIATED) return fail(self, "fmi3EnterInitializationMode: already initialized");
    if (has_tolerance && tolerance > 0) self->saved->tolerance = tolerance;
    self->v[0] = start;
    self->saved->phase = INITIALIZING, self->saved->stale = 1;
    return fmi3OK;
}

fmi3Status fmi3ExitInitializationMode(fmi3Instance instance) {
    Instance *self = instance;
    if (self->saved->phase != INITIALIZING) return fail(self, "fmi3ExitInitializationMode: not initializing");
    refresh(self);
    memcpy(self->v, self->view, n_values() * sizeof(double));
    self->saved->phase = self->exchange ? AT_EVENT : STEPPING, self->saved->stale = 1;
    Context outcome = context(self, self->v, BYPASSING);
    outcome.failed = self->saved->view_failed;
    model.check_start(self->v, &outcome);
    remember(self->v);
    return conclude(self, &outcome);
}

fmi3Status fmi3Terminate(fmi3Instance instance) {
    refresh(instance);
    ((Instance *)instance)->saved->phase = TERMINATED;
    return fmi3OK;
}

static int valid(Instance *self, fmi3ValueReference reference, Type type) {
    if (reference < (fmi3ValueReference)model.n_public && model.variables[reference].type == type) return 1;
    fail(self, "no variable of this type has the value reference %u", (unsigned)reference);
    return 0;
}

/* A failure matters only if it reaches what is asked for: a host may set some inputs later than others. */
static fmi3Status get(Instance *self, fmi3ValueReference reference, double *value) {
    const Saved *saved = self->saved;
    const int whole = model.variables[reference].type != REAL;
    const int indicator = reference - (model.n_public - model.n_holds); /* they are the last public values */
    *value = indicator < 0 ? self->view[reference] : self->margins[indicator];
    if (whole ? fabs(*value) <= INT32_MAX : isfinite(*value)) return fmi3OK;
    if (saved->phase >= STEPPING && saved->view_failed) return fail(self, "%s, at t = %.9g s", saved->message, self->v[0]);
    if (saved->phase >= STEPPING && whole) return fail(self, "%s is out of range (%g)", model.variables[reference].name, *value);
    *value = whole ? 0 : *value;
    return fmi3OK;
}

static fmi3Status set(Instance *self, fmi3ValueReference reference, double value) {
    const Variable *variable = &model.variables[reference];
    if (variable->access != INPUT && (variable->access != PARAMETER || self->saved->phase >= STEPPING))
        return fail(self, "%s cannot be set now", variable->name);
    if (memcmp(&self->v[reference], &value, sizeof value)) self->saved->stale = 1;
    self->v[reference] = value;
    return fmi3OK;
}

#define ACCESSORS(Name, type)                                                                                     \
    fmi3Status fmi3Get##Name(fmi3Instance self, const fmi3ValueReference refs[], size_t n, fmi3##Name values[],   \
                             size_t n_values) {                                                                   \
        refresh(self);                                                                                            \
        for (size_t i = 0; i < n; i++) {                                                                          \
            double value;                                                                                         \
            if (!valid(self, refs[i], type) || get(self, refs[i], &value)) return fmi3Error;                      \
            values[i] = (fmi3##Name)value;                                                                        \
        }                                                                                                         \
        return fmi3OK;                                                                                            \
    }                                                                                                             \
    fmi3Status fmi3Set##Name(fmi3Instance self, const fmi3ValueReference refs[], size_t n,                        \
                             const fmi3##Name values[], size_t n_values) {                                        \
        for (size_t i = 0; i < n; i++)                                                                            \
            if (!valid(self, refs[i], type) || set(self, refs[i], values[i])) return fmi3Error;                   \
        return fmi3OK;                                                                                            \
    }

ACCESSORS(Float64, REAL)
ACCESSORS(Int32, INTEGER)
ACCESSORS(Boolean, BOOLEAN)

static fmi3Status copy_state(Instance *self, fmi3FMUState *state, const void *from) {
    if (!*state && !(*state = malloc(self->saved_size))) return fail(self, "out of memory");
    memcpy(*state, from, self->saved_size);
    return fmi3OK;
}

fmi3Status fmi3GetFMUState(fmi3Instance self, fmi3FMUState *state) {
    return copy_state(self, state, ((Instance *)self)->saved);
}

fmi3Status fmi3SetFMUState(fmi3Instance instance, fmi3FMUState state) {
    Instance *self = instance;
    memcpy(self->saved, state, self->saved_size);
    self->saved->stale |= self->exchange; /* the margins are not saved */
    return fmi3OK;
}

fmi3Status fmi3FreeFMUState(fmi3Instance self, fmi3FMUState *state) {
    if (state) free(*state), *state = NULL;
    return fmi3OK;
}

/* Serialized, a state starts with the token, so that another model's is refused. */
fmi3Status fmi3SerializedFMUStateSize(fmi3Instance self, fmi3FMUState state, size_t *size) {
    *size = strlen(model.token) + ((Instance *)self)->saved_size;
    return fmi3OK;
}

fmi3Status fmi3SerializeFMUState(fmi3Instance instance, fmi3FMUState state, fmi3Byte bytes[], size_t size) {
    Instance *self = instance;
    const size_t head = strlen(model.token);
    if (size < head + self->saved_size) return fail(self, "the buffer is too small for the state");
    memcpy(bytes, model.token, head);
    memcpy(bytes + head, state, self->saved_size);
    return fmi3OK;
}

fmi3Status fmi3DeserializeFMUState(fmi3Instance instance, const fmi3Byte bytes[], size_t size, fmi3FMUState *state) {
    Instance *self = instance;
    const size_t head = strlen(model.token);
    if (size != head + self->saved_size || memcmp(bytes, model.token, head))
        return fail(self, "these bytes are not a state of this model");
    *state = NULL;
    return copy_state(self, state, bytes + head);
}
