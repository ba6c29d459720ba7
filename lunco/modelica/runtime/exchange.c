/* The model exchange interface, for a host with an integrator of its own. The event indicators are the margins. */
#include <string.h>

#include "instance.h"

fmi3Instance fmi3InstantiateModelExchange(fmi3String name, fmi3String token, fmi3String resources, fmi3Boolean visible,
                                          fmi3Boolean logging, fmi3InstanceEnvironment environment,
                                          fmi3LogMessageCallback log) {
    Instance *self = instantiate(token, environment, log);
    if (self) self->exchange = 1;
    return self;
}

static fmi3Status enter(Instance *self, Phase phase) {
    if (!self->exchange || self->saved->phase < STEPPING) return fail(self, "not initialized for model exchange");
    if (self->saved->phase != TERMINATED) self->saved->phase = phase, self->saved->stale = 1;
    return fmi3OK;
}

fmi3Status fmi3EnterContinuousTimeMode(fmi3Instance self) { return enter(self, CONTINUOUS); }

fmi3Status fmi3EnterEventMode(fmi3Instance instance) {
    Instance *self = instance;
    if (self->saved->phase == CONTINUOUS) {
        evaluate(self, self->v, HOLDING);
        remember(self->v);
    }
    return enter(self, AT_EVENT);
}

fmi3Status fmi3UpdateDiscreteStates(fmi3Instance instance, fmi3Boolean *again, fmi3Boolean *terminate,
                                    fmi3Boolean *nominals_changed, fmi3Boolean *states_changed,
                                    fmi3Boolean *has_next_time, fmi3Float64 *next_time) {
    Instance *self = instance;
    if (!self->exchange) return fail(self, "fmi3UpdateDiscreteStates: co-simulation has no Event Mode");
    const fmi3Status status = commit(self);
    *again = *nominals_changed = fmi3False;
    *states_changed = fmi3True;
    *terminate = self->saved->phase == TERMINATED;
    *has_next_time = model.n_samples > 0;
    *next_time = *has_next_time ? next_sample(self->v) : 0;
    return status;
}

fmi3Status fmi3CompletedIntegratorStep(fmi3Instance instance, fmi3Boolean no_rollback, fmi3Boolean *event,
                                       fmi3Boolean *terminate) {
    Instance *self = instance;
    refresh(self);
    *event = fmi3False;
    for (int k = 0; k < model.n_holds; k++) *event |= self->margins[k] < 0;
    const fmi3Status status = *event ? fmi3OK : commit(self); /* asserts wait until the event has acted */
    *terminate = self->saved->phase == TERMINATED;
    return status;
}

fmi3Status fmi3SetTime(fmi3Instance instance, fmi3Float64 time) {
    Instance *self = instance;
    self->v[0] = time, self->saved->stale = 1;
    return fmi3OK;
}

#define EACH_STATE(statement)                                                                   \
    Instance *self = instance;                                                                  \
    if (n != (size_t)model.n_states) return fail(self, "the model has %d states", model.n_states); \
    for (size_t i = 0; i < n; i++) statement;                                                   \
    return fmi3OK

fmi3Status fmi3SetContinuousStates(fmi3Instance instance, const fmi3Float64 states[], size_t n) {
    EACH_STATE((self->v[model.states[i].value] = states[i], self->saved->stale = 1));
}

fmi3Status fmi3GetContinuousStates(fmi3Instance instance, fmi3Float64 states[], size_t n) {
    refresh(instance);
    EACH_STATE(states[i] = self->view[model.states[i].value]);
}

fmi3Status fmi3GetContinuousStateDerivatives(fmi3Instance instance, fmi3Float64 rates[], size_t n) {
    refresh(instance);
    EACH_STATE(rates[i] = self->saved->view_failed ? NAN : self->view[model.states[i].rate]);
}

fmi3Status fmi3GetNominalsOfContinuousStates(fmi3Instance instance, fmi3Float64 nominals[], size_t n) {
    EACH_STATE(nominals[i] = model.states[i].nominal);
}

fmi3Status fmi3GetEventIndicators(fmi3Instance instance, fmi3Float64 indicators[], size_t n) {
    Instance *self = instance;
    if (n != (size_t)model.n_holds) return fail(self, "the model has %d event indicators", model.n_holds);
    refresh(self);
    memcpy(indicators, self->margins, n * sizeof *indicators);
    return fmi3OK;
}

fmi3Status fmi3GetNumberOfContinuousStates(fmi3Instance self, size_t *n) { return *n = model.n_states, fmi3OK; }

fmi3Status fmi3GetNumberOfEventIndicators(fmi3Instance self, size_t *n) { return *n = model.n_holds, fmi3OK; }
