/* One running model, and what the parts of the runtime offer each other. */
#ifndef LUNCO_INSTANCE_H
#define LUNCO_INSTANCE_H

#include "fmi3Functions.h"
#include "model.h"

#ifdef __GNUC__
#pragma GCC visibility push(hidden) /* so that no name here meets one of the host's, or of another FMU's */
#endif

typedef enum { INSTANTIATED, INITIALIZING, STEPPING, AT_EVENT, CONTINUOUS, TERMINATED } Phase;

/* All that saving and restoring copies. The arrays of Instance lie in `data`. */
typedef struct {
    Phase phase;
    int stale;                          /* `view` is out of date */
    int view_failed, view_terminated;   /* what working it out came to */
    int stiffness;                      /* counts steps that stability limited */
    int has_jacobian;
    double tolerance, step, factored_step;
    double last_event;
    char message[MESSAGE_SIZE];
    double data[];
} Saved;

enum { MOST_WARNINGS = 32 };

typedef struct {
    Saved *saved;
    size_t saved_size;
    /* The values, then the held relations. `view` is what a host reads: `v` once the inputs that it has set and
     * the events that are due have acted. Only a step makes that final, so reading never changes a run. */
    double *v, *view;
    double *peaks, *slack; /* for each state: its largest size so far, and a factor on that; see `weight` */
    double *matrices;
    /* Scratch: the margins of the last evaluation, more of those, the states and rates before a step, and more. */
    double *margins, *watched, *x, *rates, *work;
    int exchange; /* for model exchange, not co-simulation */
    const char *warned[MOST_WARNINGS];
    fmi3InstanceEnvironment environment;
    fmi3LogMessageCallback log;
} Instance;

enum { WATCHED = 5, WORK_PER_STATE = 14 };

/* What one try at a step came to. */
typedef struct {
    double error; /* in units of the tolerance */
    int worst;    /* the state with the largest error */
    int stiff;    /* whether an explicit step was near the limit of its stability */
    double inside[2]; /* the fractions of the step at which margins were kept in `watched` */
} Trial;

/* equations.c */
fmi3Status fail(Instance *self, const char *format, ...);
Context context(Instance *self, double *v, Mode mode);
Context evaluate(Instance *self, double *v, Mode mode);
void remember(double *v);
double next_sample(const double *v);
int is_due(double event, double now);
Context handle_event(Instance *self, double *v);

/* solve.c */
int factor(double *matrix, int n, double least_pivot);
void substitute(const double *matrix, int n, double *b);
#define MATRIX_SIZE(n) ((size_t)(n) * ((n) + 1)) /* with its pivots */

/* integrate.c, explicit.c, implicit.c. A step starts from `x` and `rates`, and leaves its end in `v`. */
fmi3Status integrate(Instance *self, double end);
void rates_at(Instance *self, double time, double *out, double *margins);
double weight(const Instance *self, int state);
void note_error(Trial *trial, int state, double error);
Trial explicit_step(Instance *self, double from, double to);
Trial implicit_step(Instance *self, double from, double to);

/* common.c */
void refresh(Instance *self);
fmi3Status commit(Instance *self);
fmi3Status conclude(Instance *self, Context *outcome);
Instance *instantiate(fmi3String token, fmi3InstanceEnvironment environment, fmi3LogMessageCallback log);

#ifdef __GNUC__
#pragma GCC visibility pop
#endif
#endif
