/* An FMU as another tool might write it, for FMI 2 or 3 and both interfaces. It aborts at any call that the standard
 * forbids, and misbehaves on request. foreign.py describes it.
 *
 *   y = k u        der(x) = u, and x drops to 0 at `limit`        b = k a, for arrays of size n
 *   edges counts the rises of u above 0.5, and chimes the multiples of `period`
 */
#define _POSIX_C_SOURCE 200809L
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { K, U, Y, X, DX, FAULT, WHEN, EDGES, LIMIT, CHIMES, PERIOD, STEPS, TIME, RESOURCE, TOLERANCE, REALS, N = 20, A, B };
enum { TYPED_IN = 100, TYPED_OUT = 200, TYPES = 16 };
enum { SEGFAULT = 1, EXIT, HANG, FAIL, TERMINATE, SHORT_STEPS, DEAF, CHATTY, FATAL_ERROR, CRASH_ON_FREE, CHILD, PICKY, NEEDS_INPUT, BAD_STATE,
       WALL_CLOCK, HIDDEN_CLOCK, POINTER, PADDING, MEET };
enum { OK, WARNING, DISCARD, ERROR, FATAL };
enum { INSTANTIATED = 1, CONFIGURING = 2, INITIALIZING = 4, EVENT = 8, CONTINUOUS = 16, STEP = 32, FAILED_STEP = 64, OVER = 128, DEAD = 256 };

typedef struct {
    double v[REALS], a[8];
    uint64_t n, typed[TYPES];
    char text[20000], bytes[64];
    size_t n_bytes;
    double hidden; /* no variable shows it */
    int mode;
    bool high, unstepped, terminated;
} State;

typedef struct {
    State s;
    bool exchange, event_mode, early_return, logging;
    double promised; /* no state from before this time will be set */
    void *environment;
#if FMI == 2
    void (*log)(void *, const char *, int, const char *, const char *, ...);
#else
    void (*log)(void *, int, const char *, const char *);
#endif
} Model;

#define REQUIRE(rule) ((rule) ? 0 : (fprintf(stderr, "illegal call of %s: %s\n", __func__, #rule), abort(), 0))
#define IN(modes) REQUIRE(m->s.mode & (modes))
#define V m->s.v

static int say(Model *m, int status, const char *text) {
#if FMI == 2
    m->log(m->environment, "", status, "log", "%s, with #r1# = %g", text, V[U]);
#else
    m->log(m->environment, status, "log", text);
#endif
    if (status >= ERROR) m->s.mode = status == FATAL ? DEAD : OVER;
    return status;
}

static Model *create(const char *token, const char *folder, const char *separator, bool exchange) {
    char path[4096];
    if (strcmp(token, "{1}")) return NULL;
    Model *m = calloc(1, sizeof *m);
    V[K] = 2, V[LIMIT] = V[PERIOD] = 1e9, m->s.n = 2, m->s.mode = INSTANTIATED, m->exchange = exchange;
    strcpy(m->s.text, "binary's own");
    snprintf(path, sizeof path, "%s%svalue.txt", folder, separator);
    FILE *file = fopen(path, "r");
    if (file) REQUIRE(fscanf(file, "%lf", &V[RESOURCE]) == 1), fclose(file);
    return m;
}

static bool faulty(Model *m, int fault) { return V[FAULT] == fault && V[TIME] >= V[WHEN] - 1e-12; }

static double wall_clock(void) {
    struct timespec now;
    return clock_gettime(CLOCK_REALTIME, &now), now.tv_sec % 1000 + 1e-9 * now.tv_nsec;
}

static void nap(void) { nanosleep(&(struct timespec){0, 100000}, NULL); }

/* Each party adds a byte to a file, and waits for the pair to be complete. */
static bool meet(double patience) {
    FILE *file = fopen("meeting", "a");
    fputc('.', file), fflush(file);
    const long wanted = (ftell(file) + 1) / 2 * 2;
    while (!fseek(file, 0, SEEK_END) && ftell(file) < wanted && (patience -= 1e-4) > 0) nap();
    return fclose(file), patience > 0;
}

static int misbehave(Model *m) {
    if (getenv("HEAVY")) nap();
    if (faulty(m, MEET) && !meet(atof(getenv("HEAVY")))) return say(m, ERROR, "no one came");
    if (faulty(m, SEGFAULT) || faulty(m, EXIT) || faulty(m, HANG)) say(m, OK, "last words");
    if (faulty(m, SEGFAULT)) *(volatile int *)8 = 0;
    if (faulty(m, EXIT)) exit(3);
    if (faulty(m, CHILD)) REQUIRE(system("sleep 600 & echo $! > child.pid") == 0);
    if (faulty(m, HANG) || faulty(m, CHILD)) fclose(fopen("hanging", "w"));
    while (faulty(m, HANG) || faulty(m, CHILD)) pause();
    if (faulty(m, CHATTY)) printf("chatter\n"), say(m, WARNING, "careful");
    if (faulty(m, WALL_CLOCK)) V[X] += wall_clock();
    if (faulty(m, HIDDEN_CLOCK) && !m->s.hidden) m->s.hidden = wall_clock();
    if (V[FAULT] == HIDDEN_CLOCK && V[TIME] >= 2 * V[WHEN] - 1e-12) V[X] += m->s.hidden;
    if (m->logging) say(m, OK, "a step");
    return faulty(m, FAIL) ? say(m, ERROR, "it broke") : faulty(m, FATAL_ERROR) ? say(m, FATAL, "all is lost") : OK;
}

static double next_chime(Model *m) { return (V[CHIMES] + 1) * V[PERIOD]; }

static void update(Model *m) {
    V[EDGES] += V[U] > 0.5 && !m->s.high, m->s.high = V[U] > 0.5;
    if (V[X] > V[LIMIT]) V[X] = 0;
    if (V[TIME] >= next_chime(m) - 1e-12) V[CHIMES]++;
}

static void may_set(Model *m, unsigned reference) {
    if (reference == N) IN(CONFIGURING);
    else if (reference == K) IN(INSTANTIATED | INITIALIZING | EVENT | STEP);
    else if (reference == U || reference == A || reference >= TYPED_IN) IN(INITIALIZING | EVENT | (m->event_mode ? 0 : STEP));
    else IN(INSTANTIATED | INITIALIZING);
    m->s.unstepped = m->s.mode == STEP;
}

static void may_get(Model *m, unsigned reference) {
    IN(INITIALIZING | EVENT | CONTINUOUS | STEP | FAILED_STEP);
    REQUIRE(!m->s.unstepped);
    if (FMI == 2 && m->s.mode == INITIALIZING) REQUIRE(reference != STEPS && reference != K);
}

static int set_reals(Model *m, const unsigned *references, size_t n, const double *values) {
    for (size_t i = 0; i < n; i++) {
        may_set(m, references[i]);
        if (references[i] == A) memcpy(m->s.a, values, m->s.n * sizeof(double)), values += m->s.n;
        else V[references[i]] = *values++;
    }
    if (V[FAULT] == DEAF) V[K] = 2;
    return OK;
}

static int get_reals(Model *m, const unsigned *references, size_t n, double *values) {
    if (faulty(m, PICKY) && V[U] > 1.5) return m->s.mode == STEP ? say(m, ERROR, "too large") : DISCARD;
    V[Y] = V[K] * V[U], V[DX] = V[U];
    for (size_t i = 0; i < n; i++) {
        may_get(m, references[i]);
        for (size_t k = 0; references[i] == B && k < m->s.n; k++) *values++ = V[K] * m->s.a[k];
        if (references[i] != B) *values++ = V[references[i]];
    }
    return OK;
}

/* With early return, a step ends just after x reaches its limit. */
static int step(Model *m, double time, double length, bool for_good, bool *event, bool *early) {
    REQUIRE(for_good), m->promised = time; /* some FMUs undo a step that is not */
    IN(STEP), REQUIRE(!m->exchange && !m->s.terminated && length > 0 && fabs(time - V[TIME]) < 1e-12);
    if (faulty(m, SHORT_STEPS) && length > 0.005) {
        if (FMI == 2) V[X] = NAN, m->s.mode = FAILED_STEP;
        return DISCARD;
    }
    const int status = misbehave(m);
    if (status) return status;
    const double until_limit = (V[LIMIT] - V[X]) / V[U] + 1e-13;
    if (m->early_return && V[U] > 0 && until_limit < length) length = until_limit, *early = true;
    V[X] += length * V[U], V[TIME] = time + length, V[STEPS]++, m->s.unstepped = false;
    if (!m->event_mode) update(m);
    *event = m->event_mode && V[X] > V[LIMIT];
    m->s.terminated = faulty(m, TERMINATE);
    return OK;
}

static int enter(Model *m, int from, int to) { return IN(from), REQUIRE(!m->s.terminated || to == OVER), m->s.mode = to, OK; }

static void release(Model *m) {
    REQUIRE(m->s.mode != DEAD && V[FAULT] != CRASH_ON_FREE);
    free(m);
}

#define JOIN(a, b, c) a##b##c
#define NAMED(version, name) JOIN(fmi, version, name)
#define F(name) NAMED(FMI, name)
#define ECHO(name, type, ...) \
    int F(Set##name)(Model * m, const unsigned *references, size_t n, const type *values) { \
        for (size_t i = 0; i < n; i++) \
            may_set(m, references[i]), memcpy(references[i] == N ? &m->s.n : &m->s.typed[references[i] - TYPED_IN], &values[i], sizeof(type)); \
        return OK; \
    } \
    int F(Get##name)(Model * m, const unsigned *references, size_t n, type *values) { \
        for (size_t i = 0; i < n; i++) may_get(m, references[i]), memcpy(&values[i], &m->s.typed[references[i] - TYPED_OUT], sizeof(type)); \
        return OK; \
    }

#pragma GCC visibility push(default)
void F(FreeInstance)(Model *m) { release(m); }
int F(Terminate)(Model *m) { return enter(m, EVENT | CONTINUOUS | STEP | FAILED_STEP, OVER); }
int F(ExitInitializationMode)(Model *m) {
    if (V[FAULT] == NEEDS_INPUT && !V[U]) return say(m, ERROR, "division by u");
    return enter(m, INITIALIZING, m->exchange || m->event_mode ? EVENT : STEP);
}
int F(EnterEventMode)(Model *m) { return enter(m, m->event_mode ? STEP : CONTINUOUS, EVENT); }
int F(EnterContinuousTimeMode)(Model *m) { return REQUIRE(m->exchange), enter(m, EVENT, CONTINUOUS); }
int F(SetTime)(Model *m, double time) { return IN(CONTINUOUS), V[TIME] = time, OK; }
int F(SetContinuousStates)(Model *m, const double *x, size_t n) { return IN(CONTINUOUS), REQUIRE(n == 1), V[X] = *x, OK; }
int F(GetContinuousStates)(Model *m, double *x) { return *x = V[X], OK; }
int F(GetNominalsOfContinuousStates)(Model *m, double *x) { return *x = 1, OK; }
int F(GetEventIndicators)(Model *m, double *z, size_t n) { return REQUIRE(n == 1), *z = V[X] - V[LIMIT], OK; }
int F(SetString)(Model *m, const unsigned *references, size_t n, const char **values) { return may_set(m, *references), !strcpy(m->s.text, *values); }
int F(GetString)(Model *m, const unsigned *references, size_t n, const char **values) { return may_get(m, *references), *values = m->s.text, OK; }

#if FMI == 2
#define STATE(verb) fmi2##verb##FMUstate
ECHO(Integer, int) ECHO(Boolean, int)
void *fmi2Instantiate(const char *name, int kind, const char *token, const char *uri, void **callbacks, int visible, int logging) {
    Model *m = create(token, uri + strlen("file://"), "/", kind == 0);
    if (m) m->log = callbacks[0], m->environment = callbacks[4], m->logging = logging;
    return m;
}
int fmi2SetupExperiment(Model *m, int defined, double tolerance, double start) { return IN(INSTANTIATED), V[K] = 2 /* as some do */, V[TOLERANCE] = defined * tolerance, V[TIME] = start, OK; }
int fmi2EnterInitializationMode(Model *m) { return enter(m, INSTANTIATED, INITIALIZING); }
int fmi2SetReal(Model *m, const unsigned *references, size_t n, const double *values) { return set_reals(m, references, n, values); }
int fmi2GetReal(Model *m, const unsigned *references, size_t n, double *values) { return get_reals(m, references, n, values); }
int fmi2GetDerivatives(Model *m, double *rates) { return IN(CONTINUOUS), *rates = V[U], misbehave(m); }
int fmi2CompletedIntegratorStep(Model *m, int unused, int *event, int *terminate) { return IN(CONTINUOUS), *terminate = m->s.terminated = faulty(m, TERMINATE), OK; }
int fmi2NewDiscreteStates(Model *m, struct { int flags[4], announced; double next; } *info) {
    return IN(EVENT), update(m), info->announced = true, info->next = next_chime(m), OK;
}
int fmi2DoStep(Model *m, double time, double length, int for_good) {
    bool event, early;
    const int status = step(m, time, length, for_good, &event, &early);
    return m->s.terminated ? m->s.mode = FAILED_STEP, DISCARD : status;
}
int fmi2GetBooleanStatus(Model *m, int kind, int *value) { return IN(FAILED_STEP), *value = m->s.terminated, OK; }
int fmi2GetRealStatus(Model *m, int kind, double *value) { return IN(FAILED_STEP), *value = V[TIME], OK; }
int fmi2SerializedFMUstateSize(Model *m, State *state, size_t *size) { return *size = sizeof *state, OK; }
int fmi2DeSerializeFMUstate(Model *m, const char *bytes, size_t size, State **state) { return !memcpy(*state = malloc(size), bytes, size); }
#else
#define STATE(verb) fmi3##verb##FMUState
ECHO(Float32, float) ECHO(Int8, int8_t) ECHO(UInt8, uint8_t) ECHO(Int16, int16_t) ECHO(UInt16, uint16_t) ECHO(Int32, int32_t)
ECHO(UInt32, uint32_t) ECHO(Int64, int64_t) ECHO(UInt64, uint64_t) ECHO(Boolean, bool)
void *fmi3InstantiateModelExchange(const char *name, const char *token, const char *path, bool visible, bool logging, void *environment, void *log) {
    Model *m = create(token, path, "", true);
    if (m) m->log = log, m->environment = environment, m->logging = logging;
    return m;
}
void *fmi3InstantiateCoSimulation(const char *name, const char *token, const char *path, bool visible, bool logging, bool event_mode,
                                  bool early_return, void *intermediate, size_t n, void *environment, void *log) {
    if (event_mode && getenv("NO_EVENT_MODE")) return NULL;
    Model *m = fmi3InstantiateModelExchange(name, token, path, visible, logging, environment, log);
    if (m) m->exchange = false, m->event_mode = event_mode, m->early_return = early_return;
    return m;
}
int fmi3EnterConfigurationMode(Model *m) { return enter(m, INSTANTIATED, CONFIGURING); }
int fmi3ExitConfigurationMode(Model *m) { return enter(m, CONFIGURING, INSTANTIATED); }
int fmi3EnterInitializationMode(Model *m, bool defined, double tolerance, double start) {
    return V[TOLERANCE] = defined * tolerance, V[TIME] = start, enter(m, INSTANTIATED, INITIALIZING);
}
int fmi3EnterStepMode(Model *m) { return REQUIRE(m->event_mode), enter(m, EVENT, STEP); }
int fmi3SetFloat64(Model *m, const unsigned *references, size_t n, const double *values) { return set_reals(m, references, n, values); }
int fmi3GetFloat64(Model *m, const unsigned *references, size_t n, double *values) { return get_reals(m, references, n, values); }
int fmi3SetBinary(Model *m, const unsigned *references, size_t n, const size_t *sizes, const char **values) {
    return may_set(m, *references), !memcpy(m->s.bytes, *values, m->s.n_bytes = *sizes);
}
int fmi3GetBinary(Model *m, const unsigned *references, size_t n, size_t *sizes, const char **values) {
    return may_get(m, *references), *sizes = m->s.n_bytes, *values = m->s.bytes, OK;
}
int fmi3GetContinuousStateDerivatives(Model *m, double *rates) { return IN(CONTINUOUS), *rates = V[U], misbehave(m); }
int fmi3CompletedIntegratorStep(Model *m, bool unused, bool *event, bool *terminate) { return IN(CONTINUOUS), *terminate = m->s.terminated = faulty(m, TERMINATE), OK; }
int fmi3UpdateDiscreteStates(Model *m, bool *again, bool *terminate, bool *nominals, bool *values, bool *announced, double *next) {
    return IN(EVENT), update(m), *announced = true, *next = next_chime(m), OK;
}
int fmi3DoStep(Model *m, double time, double length, bool for_good, bool *event, bool *terminate, bool *early, double *reached) {
    const int status = step(m, time, length, for_good, event, early);
    return *terminate = m->s.terminated, *reached = V[TIME], status;
}
int fmi3SerializedFMUStateSize(Model *m, State *state, size_t *size) { return *size = sizeof *state, OK; }
int fmi3DeserializeFMUState(Model *m, const char *bytes, size_t size, State **state) { return !memcpy(*state = malloc(size), bytes, size); }
#endif

int STATE(Get)(Model *m, State **state) { return REQUIRE(!*state), !memcpy(*state = malloc(sizeof m->s), &m->s, sizeof m->s); }
int STATE(Set)(Model *m, State *state) { return REQUIRE(V[FAULT] != BAD_STATE), REQUIRE(m->s.mode != DEAD && state->v[TIME] > m->promised - 1e-12), m->s = *state, OK; }
int STATE(Free)(Model *m, State **state) { return free(*state), *state = NULL, OK; }
int STATE(Serialize)(Model *m, State *state, char *bytes, size_t size) {
    memcpy(bytes, state, size);
    char *unused = bytes + offsetof(State, typed[TYPES - 1]), *volatile unwritten = malloc(4096);
    if (V[FAULT] == POINTER) memcpy(unused, &m, sizeof m);
    if (V[FAULT] == PADDING) memcpy(unused, unwritten + 64, 8);
    return free(unwritten), OK;
}
