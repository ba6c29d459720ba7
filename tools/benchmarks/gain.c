/* y = 1.01 u + time, for a master that reads only FMI 2. Its value references are 0 for u and 1 for y. */
#include <stdlib.h>

#include "frame.h"

typedef struct {
    double u, time;
} Gain;

LUNCO_EXPORT const char *fmi2GetVersion(void) { return "2.0"; }
LUNCO_EXPORT const char *fmi2GetTypesPlatform(void) { return "default"; }
LUNCO_EXPORT void fmi2FreeInstance(Gain *self) { free(self); }

LUNCO_EXPORT Gain *fmi2Instantiate(void) {
    Gain *self = malloc(sizeof *self);
    if (self) *self = (Gain){1, 0};
    return self;
}

LUNCO_EXPORT int fmi2DoStep(Gain *self, double time, double step) { return self->time = time + step, 0; }

LUNCO_EXPORT int fmi2SetReal(Gain *self, const unsigned *references, size_t n, const double *values) {
    for (size_t i = 0; i < n; i++) self->u = values[i];
    return 0;
}

LUNCO_EXPORT int fmi2GetReal(Gain *self, const unsigned *references, size_t n, double *values) {
    for (size_t i = 0; i < n; i++) values[i] = references[i] ? 1.01 * self->u + self->time : self->u;
    return 0;
}

#define IDLE(name) LUNCO_EXPORT int fmi2##name(void) { return 0; }
IDLE(SetDebugLogging) IDLE(SetupExperiment) IDLE(EnterInitializationMode) IDLE(ExitInitializationMode) IDLE(Terminate)

#define ABSENT(name) LUNCO_EXPORT int fmi2##name(void) { return 3; }
ABSENT(Reset) ABSENT(GetInteger) ABSENT(GetBoolean) ABSENT(GetString) ABSENT(SetInteger) ABSENT(SetBoolean) ABSENT(SetString)
ABSENT(GetFMUstate) ABSENT(SetFMUstate) ABSENT(FreeFMUstate) ABSENT(SerializedFMUstateSize) ABSENT(SerializeFMUstate)
ABSENT(DeSerializeFMUstate) ABSENT(GetDirectionalDerivative) ABSENT(SetRealInputDerivatives) ABSENT(GetRealOutputDerivatives)
ABSENT(CancelStep) ABSENT(GetStatus) ABSENT(GetRealStatus) ABSENT(GetIntegerStatus) ABSENT(GetBooleanStatus) ABSENT(GetStringStatus)
