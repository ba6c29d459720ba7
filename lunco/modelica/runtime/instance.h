/* One running model. */
#ifndef LUNCO_INSTANCE_H
#define LUNCO_INSTANCE_H

#include "fmi3Functions.h"
#include "model.h"

typedef enum { INSTANTIATED, INITIALIZING, STEPPING, TERMINATED } Phase;

/* All that saving and restoring copies. */
typedef struct {
    Phase phase;
    int stale;        /* something was set since the last evaluation */
    double step;      /* the step size to try next */
    double tolerance; /* relative */
    double v[];       /* the values, then the held relations */
} Memory;

typedef struct {
    Memory *memory;
    double *work;
    fmi3InstanceEnvironment environment;
    fmi3LogMessageCallback log;
} Instance;

enum { WORK_PER_STATE = 9 };

/* Logs a message and returns fmi3Error. */
fmi3Status fail(Instance *instance, const char *format, ...);

/* Evaluates all equations at the present time, letting relations change. */
void settle(Instance *instance);

/* Integrates to `end`, stopping at each event on the way. */
fmi3Status integrate(Instance *instance, double end);

#endif
