/* One FMU instance, of FMI 2 or 3, in the process that has loaded it. A function that returns int gives 0 or a status. */
#ifndef LUNCO_HOST_H
#define LUNCO_HOST_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "fmi2FunctionTypes.h"
#include "fmi3FunctionTypes.h"
#include "library.h"
#include "mailbox.h"

#define FUNCTIONS(F) \
    F(fmi2Instantiate) F(fmi2FreeInstance) F(fmi2SetupExperiment) F(fmi2EnterInitializationMode) \
    F(fmi2ExitInitializationMode) F(fmi2Terminate) F(fmi2GetFMUstate) F(fmi2SetFMUstate) F(fmi2FreeFMUstate) \
    F(fmi2SerializedFMUstateSize) F(fmi2SerializeFMUstate) F(fmi2DeSerializeFMUstate) F(fmi2EnterEventMode) \
    F(fmi2NewDiscreteStates) F(fmi2EnterContinuousTimeMode) F(fmi2CompletedIntegratorStep) F(fmi2SetTime) \
    F(fmi2SetContinuousStates) F(fmi2GetDerivatives) F(fmi2GetEventIndicators) F(fmi2GetContinuousStates) \
    F(fmi2GetNominalsOfContinuousStates) F(fmi2DoStep) F(fmi2GetRealStatus) F(fmi2GetBooleanStatus) \
    F(fmi3InstantiateModelExchange) F(fmi3InstantiateCoSimulation) F(fmi3FreeInstance) F(fmi3EnterConfigurationMode) \
    F(fmi3ExitConfigurationMode) F(fmi3EnterInitializationMode) F(fmi3ExitInitializationMode) F(fmi3Terminate) \
    F(fmi3GetFMUState) F(fmi3SetFMUState) F(fmi3FreeFMUState) F(fmi3SerializedFMUStateSize) F(fmi3SerializeFMUState) \
    F(fmi3DeserializeFMUState) F(fmi3EnterEventMode) F(fmi3UpdateDiscreteStates) F(fmi3EnterContinuousTimeMode) \
    F(fmi3CompletedIntegratorStep) F(fmi3SetTime) F(fmi3SetContinuousStates) F(fmi3GetContinuousStateDerivatives) \
    F(fmi3GetEventIndicators) F(fmi3GetContinuousStates) F(fmi3GetNominalsOfContinuousStates) F(fmi3EnterStepMode) \
    F(fmi3DoStep)

/* FMI 2 and FMI 3 number their statuses alike. */
enum Status { OK, WARNING, DISCARD, ERROR_STATUS, FATAL, MISSING = -1 };
enum Mode { ABSENT, INSTANTIATED, INITIALIZING, IN_EVENT, RUNNING };

/* Bytes on their way in or out: settings, texts or a saved state. A text is its length, its bytes and a zero. */
typedef struct {
    char *bytes;
    size_t size, room, read;
} Parcel;

/* What every tick needs comes first. */
typedef struct {
    Mailbox *box;
    void *instance;
    enum Mode mode;
    int worst;  /* the worst status of this instance */
    bool plain; /* every variable is one Float64 with no range to watch */
    /* Room for the arguments of one set or get of every variable. */
    uint32_t *references;
    size_t *sizes;
    void *values;
    Parcel parcel;
    struct {
        void *set, *get;
    } accessors[TYPES];
#define MEMBER(name) name##TYPE *name;
    FUNCTIONS(MEMBER)
    void *library;
    fmi2CallbackFunctions callbacks;
    void *state;     /* for rollback */
    Parcel settings; /* as LOAD brought them */
    struct Integrator *integrator;
} Host;

enum Setting { LIBRARY, NAME, TOKEN, RESOURCES, SUNDIALS_CORE, SUNDIALS_CVODE };

/* Call an FMI function on the instance; CALL has the two versions' names for one that takes the same arguments. */
#define ARGUMENTS(...) (host->instance __VA_OPT__(, ) __VA_ARGS__)
#define FMI(name, ...) checked(host, #name, host->name ? (int)host->name ARGUMENTS(__VA_ARGS__) : MISSING)
#define CALL(two, three, ...) (host->box->version == 2 ? FMI(fmi2##two, __VA_ARGS__) : FMI(fmi3##three, __VA_ARGS__))
/* What most ticks pass through, and what is kept out of their way. */
#define HOT static inline __attribute__((always_inline))
#define RARE __attribute__((cold, noinline))
/* The code is laid out for lunco's own FMUs, which have the shortest steps. */
#define SELDOM(condition) __builtin_expect(!!(condition), 0)
#define MOSTLY(condition) __builtin_expect(!!(condition), 1)
/* Most FMUs move few values, and an unrolled loop is slow to start. */
#ifdef __clang__
#define FOR _Pragma("clang loop unroll(disable) vectorize(disable)") for
#else
#define FOR for
#endif
#define TRY(work) \
    do { \
        const int status_ = (work); \
        if (SELDOM(status_)) return status_; \
    } while (0)

/* Through an integer register, from which the next load has it sooner. */
HOT void copy(double *to, const double *from) { memcpy(to, from, sizeof *to); }

/* support.c */
RARE int note_failure(Host *host, const char *function, int status);
static inline int checked(Host *host, const char *function, int status) {
    return status == OK || status == WARNING ? 0 : note_failure(host, function, status);
}
void log_message(Mailbox *box, int status, const char *category, const char *text);
RARE int say(Host *host, int status, const char *format, ...);
int resize(Host *host, size_t size);
int pack(Host *host, const void *bytes, size_t size);
const char *unpack(Parcel *parcel, size_t *size);
const char *setting(const Host *host, enum Setting which);
void *open_library(Host *host, const char *path);

/* inlined/step.c */
int handle_event(Host *host);

/* integrate.c */
int integrate(Host *host, double end, double slack);
void free_integrator(Host *host);

#endif
