/* The co-simulation interface. */
#include <string.h>

#include "instance.h"

fmi3Instance fmi3InstantiateCoSimulation(fmi3String name, fmi3String token, fmi3String resources, fmi3Boolean visible,
                                         fmi3Boolean logging, fmi3Boolean event_mode, fmi3Boolean early_return,
                                         const fmi3ValueReference intermediate[], size_t n_intermediate,
                                         fmi3InstanceEnvironment environment, fmi3LogMessageCallback log,
                                         fmi3IntermediateUpdateCallback update) {
    return instantiate(token, environment, log);
}

static fmi3Status step_to(Instance *self, double end) {
    Saved *saved = self->saved;
    if (commit(self)) return fmi3Error;
    if (saved->phase == TERMINATED) return fmi3OK;
    if (model.memoryless) {
        self->v[0] = end, saved->stale = 1;
        return fmi3OK;
    }
    if (integrate(self, end)) return fmi3Error;
    if (!saved->stale) memcpy(self->view, self->v, (model.n_values + model.n_holds) * sizeof(double));
    refresh(self);
    return saved->view_terminated && saved->phase == STEPPING ? commit(self) : fmi3OK;
}

fmi3Status fmi3DoStep(fmi3Instance instance, fmi3Float64 time, fmi3Float64 step, fmi3Boolean no_rollback,
                      fmi3Boolean *event_needed, fmi3Boolean *terminate, fmi3Boolean *early, fmi3Float64 *reached) {
    Instance *self = instance;
    if (self->exchange || self->saved->phase < STEPPING) return fail(self, "fmi3DoStep: not in Step Mode");
    const double now = self->v[0];
    if (self->saved->phase == STEPPING && (!(step > 0) || fabs(time - now) > 1e-9 * fmax(1, fabs(time))))
        return fail(self, "fmi3DoStep: cannot step %g s from t = %.9g s at t = %.9g s", step, time, now);
    const fmi3Status status = self->saved->phase == STEPPING ? step_to(self, time + step) : fmi3OK;
    *event_needed = *early = fmi3False;
    *terminate = self->saved->phase == TERMINATED;
    *reached = self->v[0];
    return status;
}
