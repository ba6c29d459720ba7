/* An FMU as another tool might write it, for FMI 2 or 3: y = k u, and der(x) = u.
 * It refuses a get after a set where the standard does, and crashes if u is 666. */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { K, U, Y, X, ERROR = 3 };
typedef struct { double v[4]; bool stepping, unstepped; } Model;

static void *create(void) {
    Model *m = calloc(1, sizeof *m);
    m->v[K] = 2;
    return m;
}

static int set(Model *m, const unsigned *refs, size_t n, const double *values) {
    for (size_t i = 0; i < n; i++) m->v[refs[i]] = values[i], m->unstepped = m->stepping;
    if (m->v[U] == 666) abort();
    return 0;
}

static int get(Model *m, const unsigned *refs, size_t n, double *values) {
    m->v[Y] = m->v[K] * m->v[U];
    for (size_t i = 0; i < n; i++) values[i] = m->v[refs[i]];
    return m->unstepped ? ERROR : 0;
}

static int step(Model *m, double h) {
    m->v[X] += h * m->v[U];
    m->unstepped = false;
    return m->stepping ? 0 : ERROR;
}

static int save(Model *m, void **state) { return !memcpy(*state = malloc(sizeof *m), m, sizeof *m); }

#pragma GCC visibility push(default)
#if FMI == 2
void *fmi2Instantiate(void) { return create(); }
void fmi2FreeInstance(void *m) { free(m); }
int fmi2ExitInitializationMode(Model *m) { return !(m->stepping = true); }
int fmi2SetReal(void *m, const unsigned *refs, size_t n, const double *values) { return set(m, refs, n, values); }
int fmi2GetReal(void *m, const unsigned *refs, size_t n, double *values) { return get(m, refs, n, values); }
int fmi2DoStep(void *m, double t, double h) { return step(m, h); }
int fmi2GetFMUstate(void *m, void **state) { return save(m, state); }
int fmi2SetFMUstate(Model *m, Model *state) { return *m = *state, 0; }
int fmi2FreeFMUstate(void *m, void **state) { return free(*state), 0; }
#else
void *fmi3InstantiateCoSimulation(void) { return create(); }
void fmi3FreeInstance(void *m) { free(m); }
int fmi3EnterEventMode(Model *m) { return m->stepping ? m->stepping = m->unstepped = false : ERROR; }
int fmi3EnterStepMode(Model *m) { return m->stepping ? ERROR : !(m->stepping = true); }
int fmi3SetFloat64(void *m, const unsigned *refs, size_t n, const double *values) { return set(m, refs, n, values); }
int fmi3GetFloat64(void *m, const unsigned *refs, size_t n, double *values) { return get(m, refs, n, values); }
int fmi3DoStep(void *m, double t, double h) { return step(m, h); }
#endif
