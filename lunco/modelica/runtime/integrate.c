/* Dormand-Prince 5(4) with error control. Events are located by bisection. */
#include <float.h>
#include <string.h>

#include "instance.h"

enum { STAGES = 7, MAX_STEPS = 200000, MAX_EVENTS = 10000 };

static const double C[STAGES] = {0, 1. / 5, 3. / 10, 4. / 5, 8. / 9, 1, 1};
static const double A[STAGES][STAGES] = {
    {0},
    {1. / 5},
    {3. / 40, 9. / 40},
    {44. / 45, -56. / 15, 32. / 9},
    {19372. / 6561, -25360. / 2187, 64448. / 6561, -212. / 729},
    {9017. / 3168, -355. / 33, 46732. / 5247, 49. / 176, -5103. / 18656},
    {35. / 384, 0, 500. / 1113, 125. / 192, -2187. / 6784, 11. / 84},
};
static const double E[STAGES] = {71. / 57600, 0, -71. / 16695, 71. / 1920, -17253. / 339200, 22. / 525, -1. / 40};

static int evaluate(Instance *instance, HoldMode mode) {
    Events events = {instance->memory->v + model.n_values, mode, 0};
    model.evaluate(instance->memory->v, &events);
    return events.crossed;
}

void settle(Instance *instance) { evaluate(instance, UPDATING); }

/* The derivatives at the present values. Returns whether a relation has crossed. */
static int rates(Instance *instance, double *out) {
    const double *v = instance->memory->v;
    int crossed = evaluate(instance, HOLDING);
    for (int i = 0; crossed && i < model.n_states; i++)
        if (!isfinite(v[model.states[i].rate])) { /* a held branch has left its domain, as sqrt(x) for x < 0 */
            evaluate(instance, BYPASSING);
            break;
        }
    for (int i = 0; i < model.n_states; i++) out[i] = v[model.states[i].rate];
    return crossed;
}

typedef struct {
    double error; /* in units of the tolerance */
    int worst;    /* the state with the largest error */
    int crossed;
} Trial;

/* One step from the states and rates saved in `work`. The values are left at its end. */
static Trial attempt(Instance *instance, double from, double to) {
    const int n = model.n_states;
    double *v = instance->memory->v, *x = instance->work, *k = x + n, h = to - from;
    Trial trial = {0, 0, 0};
    for (int s = 1; s < STAGES; s++) {
        for (int i = 0; i < n; i++) {
            double slope = 0;
            for (int j = 0; j < s; j++) slope += A[s][j] * k[j * n + i];
            v[model.states[i].value] = x[i] + h * slope;
        }
        v[0] = C[s] == 1 ? to : from + C[s] * h;
        trial.crossed = rates(instance, k + s * n);
    }
    for (int i = 0; i < n; i++) {
        double slope = 0, size = fmax(fabs(x[i]), fabs(v[model.states[i].value]));
        for (int j = 0; j < STAGES; j++) slope += E[j] * k[j * n + i];
        double error = fabs(h * slope) / (instance->memory->tolerance * (size + 1e-3 * model.states[i].nominal));
        if (isnan(error)) error = INFINITY;
        if (error > trial.error) trial.error = error, trial.worst = i;
    }
    return trial;
}

/* Leaves the values at the first time in (from, to] at which a relation has crossed. */
static void locate(Instance *instance, double from, double to) {
    double before = from, resolution = 2 * DBL_EPSILON * fmax(fabs(to), to - from);
    while (to - before > resolution) {
        double middle = before + (to - before) / 2;
        if (attempt(instance, from, middle).crossed) to = middle;
        else before = middle;
    }
    attempt(instance, from, to);
}

fmi3Status integrate(Instance *instance, double end) {
    Memory *memory = instance->memory;
    double *v = memory->v, *x = instance->work, *k = x + model.n_states;
    if (!model.n_states) {
        v[0] = end;
        memory->stale = 1;
        return fmi3OK;
    }
    int steps = 0, events = 0;
    while (v[0] < end) {
        const double from = v[0];
        for (int i = 0; i < model.n_states; i++) x[i] = v[model.states[i].value], k[i] = v[model.states[i].rate];
        Trial trial;
        double to;
        do {
            const int last = from + 1.01 * memory->step >= end;
            to = last ? end : from + memory->step;
            trial = attempt(instance, from, to);
            const double next = (to - from) * fmin(5, fmax(0.1, 0.9 * pow(trial.error + 1e-30, -0.2)));
            if (!last || trial.error > 1 || next > memory->step) memory->step = next;
            const char *name = model.variables[model.states[trial.worst].value].name;
            if (trial.error > 1 && from + memory->step / 8 == from + memory->step / 16)
                return fail(instance, "%s or its derivative is not finite beyond t = %.9g s", name, from);
            if (++steps > MAX_STEPS)
                return fail(instance, "%s is too stiff or not finite at t = %.9g s (step %.3g s)", name, from, to - from);
        } while (trial.error > 1);
        if (trial.crossed) {
            locate(instance, from, to);
            settle(instance);
            if (++events > MAX_EVENTS)
                return fail(instance, "a condition chatters at t = %.9g s; smooth it, or use noEvent", v[0]);
        }
        const char *failed = model.check(v);
        if (failed) return fail(instance, "assertion failed at t = %.9g s: %s", v[0], failed);
    }
    return fmi3OK;
}
