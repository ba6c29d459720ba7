/* The FMI 3 co-simulation interface. Beyond the standard, a get may follow a set with no step between. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "instance.h"

static const double DEFAULT_TOLERANCE = 1e-8;

fmi3Status fail(Instance *instance, const char *format, ...) {
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (instance->log) instance->log(instance->environment, fmi3Error, "logStatusError", message);
    return fmi3Error;
}

static size_t memory_size(void) { return sizeof(Memory) + (model.n_values + model.n_holds) * sizeof(double); }

static void refresh(Instance *instance) {
    Memory *memory = instance->memory;
    if (!memory->stale) return;
    memory->stale = 0;
    if (memory->phase >= STEPPING) {
        settle(instance);
    } else {
        Events events = {memory->v + model.n_values, UPDATING, 0};
        model.initialize(memory->v, &events);
    }
}

static fmi3Status check(Instance *instance) {
    refresh(instance);
    const char *failed = model.check(instance->memory->v);
    return failed ? fail(instance, "assertion failed at t = %.9g s: %s", instance->memory->v[0], failed) : fmi3OK;
}

const char *fmi3GetVersion(void) { return fmi3Version; }

fmi3Status fmi3SetDebugLogging(fmi3Instance self, fmi3Boolean on, size_t n, const fmi3String categories[]) {
    return fmi3OK; /* only errors are logged, and always */
}

fmi3Status fmi3Reset(fmi3Instance self) {
    Memory *memory = ((Instance *)self)->memory;
    memset(memory, 0, memory_size());
    memory->stale = 1;
    memory->step = INFINITY;
    memory->tolerance = DEFAULT_TOLERANCE;
    for (int i = 0; i < model.n_values; i++) memory->v[i] = model.variables[i].start;
    return fmi3OK;
}

void fmi3FreeInstance(fmi3Instance self) {
    Instance *instance = self;
    if (!instance) return;
    free(instance->memory);
    free(instance->work);
    free(instance);
}

fmi3Instance fmi3InstantiateCoSimulation(fmi3String name, fmi3String token, fmi3String resources, fmi3Boolean visible,
                                         fmi3Boolean logging, fmi3Boolean event_mode, fmi3Boolean early_return,
                                         const fmi3ValueReference intermediate[], size_t n_intermediate,
                                         fmi3InstanceEnvironment environment, fmi3LogMessageCallback log,
                                         fmi3IntermediateUpdateCallback update) {
    Instance *instance = calloc(1, sizeof *instance);
    if (!instance) return NULL;
    instance->environment = environment;
    instance->log = log;
    instance->memory = malloc(memory_size());
    instance->work = calloc(WORK_PER_STATE * model.n_states + 1, sizeof(double));
    if (!token || strcmp(token, model.token)) fail(instance, "the instantiation token is not this model's");
    else if (instance->memory && instance->work && fmi3Reset(instance) == fmi3OK) return instance;
    fmi3FreeInstance(instance);
    return NULL;
}

fmi3Status fmi3EnterInitializationMode(fmi3Instance self, fmi3Boolean has_tolerance, fmi3Float64 tolerance,
                                       fmi3Float64 start, fmi3Boolean has_stop, fmi3Float64 stop) {
    Memory *memory = ((Instance *)self)->memory;
    if (memory->phase != INSTANTIATED) return fail(self, "fmi3EnterInitializationMode: already initialized");
    if (has_tolerance && tolerance > 0) memory->tolerance = tolerance;
    memory->v[0] = start;
    memory->phase = INITIALIZING;
    memory->stale = 1;
    return fmi3OK;
}

fmi3Status fmi3ExitInitializationMode(fmi3Instance self) {
    Memory *memory = ((Instance *)self)->memory;
    if (memory->phase != INITIALIZING) return fail(self, "fmi3ExitInitializationMode: not initializing");
    refresh(self);
    memory->phase = STEPPING;
    memory->stale = 1;
    return check(self);
}

fmi3Status fmi3Terminate(fmi3Instance self) {
    ((Instance *)self)->memory->phase = TERMINATED;
    return fmi3OK;
}

fmi3Status fmi3DoStep(fmi3Instance self, fmi3Float64 time, fmi3Float64 step, fmi3Boolean no_rollback,
                      fmi3Boolean *event_needed, fmi3Boolean *terminate, fmi3Boolean *early, fmi3Float64 *reached) {
    Memory *memory = ((Instance *)self)->memory;
    *event_needed = *terminate = *early = fmi3False;
    if (memory->phase != STEPPING) return fail(self, "fmi3DoStep: not in Step Mode");
    if (!(step > 0) || fabs(time - memory->v[0]) > 1e-9 * fmax(1, fabs(time)))
        return fail(self, "fmi3DoStep: cannot step %g s from t = %.9g s at t = %.9g s", step, time, memory->v[0]);
    fmi3Status status = check(self);
    if (status == fmi3OK) status = integrate(self, time + step);
    *reached = memory->v[0];
    return status;
}

static int valid(Instance *instance, fmi3ValueReference reference, Type type) {
    if (reference < (fmi3ValueReference)model.n_values && model.variables[reference].type == type) return 1;
    fail(instance, "no variable of this type has the value reference %u", (unsigned)reference);
    return 0;
}

static fmi3Status set(Instance *instance, fmi3ValueReference reference, double value) {
    Memory *memory = instance->memory;
    const Variable *variable = &model.variables[reference];
    if (variable->access != INPUT && (variable->access != PARAMETER || memory->phase >= STEPPING))
        return fail(instance, "%s cannot be set now", variable->name);
    if (memcmp(&memory->v[reference], &value, sizeof value)) memory->stale = 1;
    memory->v[reference] = value;
    return fmi3OK;
}

#define ACCESSORS(Name, type)                                                                                  \
    fmi3Status fmi3Get##Name(fmi3Instance self, const fmi3ValueReference refs[], size_t n, fmi3##Name values[], \
                             size_t n_values) {                                                                \
        refresh(self);                                                                                         \
        for (size_t i = 0; i < n; i++) {                                                                       \
            if (!valid(self, refs[i], type)) return fmi3Error;                                                 \
            const double value = ((Instance *)self)->memory->v[refs[i]];                                       \
            if (type != REAL && !(fabs(value) <= INT32_MAX))                                                   \
                return fail(self, "%s is out of range (%g)", model.variables[refs[i]].name, value);            \
            values[i] = (fmi3##Name)value;                                                                     \
        }                                                                                                      \
        return fmi3OK;                                                                                         \
    }                                                                                                          \
    fmi3Status fmi3Set##Name(fmi3Instance self, const fmi3ValueReference refs[], size_t n,                      \
                             const fmi3##Name values[], size_t n_values) {                                     \
        for (size_t i = 0; i < n; i++)                                                                         \
            if (!valid(self, refs[i], type) || set(self, refs[i], values[i])) return fmi3Error;                \
        return fmi3OK;                                                                                         \
    }

ACCESSORS(Float64, REAL)
ACCESSORS(Int32, INTEGER)
ACCESSORS(Boolean, BOOLEAN)

static fmi3Status copy_state(Instance *instance, fmi3FMUState *state, const void *from) {
    if (!*state && !(*state = malloc(memory_size()))) return fail(instance, "out of memory");
    memcpy(*state, from, memory_size());
    return fmi3OK;
}

fmi3Status fmi3GetFMUState(fmi3Instance self, fmi3FMUState *state) {
    return copy_state(self, state, ((Instance *)self)->memory);
}

fmi3Status fmi3SetFMUState(fmi3Instance self, fmi3FMUState state) {
    memcpy(((Instance *)self)->memory, state, memory_size());
    return fmi3OK;
}

fmi3Status fmi3FreeFMUState(fmi3Instance self, fmi3FMUState *state) {
    if (state) free(*state), *state = NULL;
    return fmi3OK;
}

fmi3Status fmi3SerializedFMUStateSize(fmi3Instance self, fmi3FMUState state, size_t *size) {
    *size = memory_size();
    return fmi3OK;
}

fmi3Status fmi3SerializeFMUState(fmi3Instance self, fmi3FMUState state, fmi3Byte bytes[], size_t size) {
    if (size < memory_size()) return fail(self, "the buffer is too small for the state");
    memcpy(bytes, state, memory_size());
    return fmi3OK;
}

fmi3Status fmi3DeserializeFMUState(fmi3Instance self, const fmi3Byte bytes[], size_t size, fmi3FMUState *state) {
    if (size != memory_size()) return fail(self, "these bytes are not a state of this model");
    *state = NULL;
    return copy_state(self, state, bytes);
}
