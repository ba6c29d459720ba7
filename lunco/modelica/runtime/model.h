/* What generated model code gives the runtime, and what it may call. */
#ifndef LUNCO_MODEL_H
#define LUNCO_MODEL_H

#include <math.h>

typedef enum { REAL, INTEGER, BOOLEAN } Type;
typedef enum { COMPUTED, PARAMETER, INPUT } Access;

typedef struct {
    const char *name;
    Type type;
    Access access;
    double start;
} Variable;

typedef struct {
    int value, rate; /* indices in the value array */
    double nominal;
} State;

/* A relation or rounding keeps its value between events, so that the integrator sees smooth equations. */
typedef enum { HOLDING, UPDATING, BYPASSING } HoldMode;
typedef struct {
    double *held;
    HoldMode mode;
    int crossed; /* whether a held value differs from its expression */
} Events;

typedef struct {
    const char *token;
    int n_values, n_states, n_holds; /* value 0 is time */
    const Variable *variables;
    const State *states;
    void (*initialize)(double *v, Events *e);
    void (*evaluate)(double *v, Events *e);
    const char *(*check)(const double *v); /* the message of a failed assert, or NULL */
} Model;

extern const Model model;

static inline double hold(Events *e, int k, double live) {
    if (e->mode == UPDATING) e->held[k] = live;
    if (live != e->held[k] && !isnan(live)) e->crossed = 1;
    return e->mode == BYPASSING ? live : e->held[k];
}

/* Unlike fmin and fmax, these pass a NaN on. Unlike && and ||, these always see both relations. */
static inline double lesser(double a, double b) { return a < b || isnan(a) ? a : b; }
static inline double greater(double a, double b) { return a > b || isnan(a) ? a : b; }
static inline double both(double a, double b) { return a && b; }
static inline double either(double a, double b) { return a || b; }
static inline double sign(double a) { return a > 0 ? 1 : a < 0 ? -1 : a; }

#endif
