/* What generated model code gives the runtime, and what it may call. All values are doubles in one array, v. */
#ifndef LUNCO_MODEL_H
#define LUNCO_MODEL_H

#include <math.h>

#ifdef __GNUC__
#pragma GCC visibility push(hidden) /* so that no name here meets one of the host's, or of another FMU's */
#endif

typedef enum { REAL, INTEGER, BOOLEAN } Type;
typedef enum { COMPUTED, PARAMETER, INPUT } Access;

/* The ints in these are indices in v. */
typedef struct { const char *name; Type type; Access access; double start; } Variable;
typedef struct { int value, rate; double nominal; } State;
typedef struct { int value, previous, discrete; } Memory;
typedef struct { int active, count, start, interval; } Sample;
typedef struct { int value, guess; double nominal; } Torn;

/* A relation or rounding keeps its value between events, so that the integrator sees smooth equations. */
typedef enum { HOLDING, UPDATING, BYPASSING } Mode;
typedef enum { ON_ERROR, ON_WARNING, ON_TERMINATE } Level;
enum { MESSAGE_SIZE = 512 };

/* One evaluation. Make it where it is used, and do not copy it: reading its fresh members as a whole stalls the CPU. */
typedef struct {
    Mode mode;
    double *held;
    double *margins; /* how far each hold is from changing; negative once it should have */
    int changes;     /* counts changes of holds and discrete variables */
    int allowance;   /* holds stop changing when `changes` reaches this */
    int depth;
    long turns;
    int failed, terminated;
    char *message; /* says why */
    void *instance;
} Context;

typedef struct {
    const char *name;
    int size, linear;
    const Torn *torn;
    void (*residuals)(double *v, Context *e, double *r);
    void (*switches)(double *v, Context *e);
} Loop;

typedef void Equations(double *v, Context *e);
typedef struct {
    const char *token;
    int n_public, n_values; /* value 0 is time */
    int n_states, n_holds, n_memories, n_samples;
    int memoryless; /* nothing can happen between communication points */
    const Variable *variables;
    const State *states;
    const Memory *memories;
    const Sample *samples;
    Equations *initialize, *check_start, *evaluate;
    Equations *act;   /* reinit and asserts in `when`, after each pass of an event */
    Equations *check; /* the other asserts */
} Model;

extern const Model model;

void report(Context *e, Level level, const char *format, ...);
void solve(double *v, Context *e, const Loop *loop);

typedef enum { BELOW, AT_MOST, ABOVE, AT_LEAST, FLOOR, CEIL, TRUNC } Held;
double relation(Context *e, int k, Held kind, double a, double b);
double sticky_relation(Context *e, int k, Held kind, double a, double b);
double stair(Context *e, int k, Held kind, double x);
double pick(Context *e, double position, int count, const double *values);
int may_go_on(Context *e);

static inline void assign(Context *e, double *variable, double value) {
    e->changes += *variable != value;
    *variable = value;
}

/* Unlike fmin and fmax, these pass a NaN on. Unlike && and ||, these always see both relations. */
static inline double lesser(double a, double b) { return a < b || isnan(a) ? a : b; }
static inline double greater(double a, double b) { return a > b || isnan(a) ? a : b; }
static inline double both(double a, double b) { return a && b; }
static inline double either(double a, double b) { return a || b; }
static inline double rises(double now, double before) { return now && !before; }
static inline double sign(double a) { return a > 0 ? 1 : a < 0 ? -1 : a; }
static inline double quotient(double a, double b) { return trunc(a / b); }
static inline double modulo(double a, double b) { return a - floor(a / b) * b; }
static inline double rest(double a, double b) { return a - trunc(a / b) * b; }

#ifdef __GNUC__
#pragma GCC visibility pop
#endif
#endif
