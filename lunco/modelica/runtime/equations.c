/* Evaluating the equations, and events. */
#include <float.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include "instance.h"

enum { MOST_PASSES = 1000, DEEPEST_CALL = 1000, MOST_TURNS = 100000000 };

fmi3Status fail(Instance *self, const char *format, ...) {
    char message[2 * MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (self->log) self->log(self->environment, fmi3Error, "logStatusError", message);
    return fmi3Error;
}

/* The first error or terminate is kept. Each warning is logged once. */
void report(Context *e, Level level, const char *format, ...) {
    Instance *self = e->instance;
    char warning[MESSAGE_SIZE];
    int n = 0;
    while (level == ON_WARNING && n < MOST_WARNINGS && self->warned[n] && self->warned[n] != format) n++;
    if (level == ON_WARNING ? n == MOST_WARNINGS || self->warned[n] : e->failed) return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(level == ON_WARNING ? warning : e->message, MESSAGE_SIZE, format, arguments);
    va_end(arguments);
    e->failed |= level == ON_ERROR;
    e->terminated |= level == ON_TERMINATE;
    if (level != ON_WARNING) return;
    self->warned[n] = format;
    if (self->log) self->log(self->environment, fmi3Warning, "logStatusWarning", warning);
}

static double hold(Context *e, int k, double live, double distance) {
    if (isnan(distance)) return e->mode == HOLDING ? e->held[k] : live;
    if (e->mode == UPDATING && e->changes < e->allowance) assign(e, &e->held[k], live);
    e->margins[k] = (live == e->held[k] ? 1 : -1) * fmin(fabs(distance) + 1e-100, 1e100);
    return e->mode == BYPASSING ? live : e->held[k];
}

double relation(Context *e, int k, Held kind, double a, double b) {
    return hold(e, k, kind == BELOW ? a < b : kind == AT_MOST ? a <= b : kind == ABOVE ? a > b : a >= b, a - b);
}

/* In a loop, each side of a relation has its own solution, and at the border rounding could send it to and fro. */
double sticky_relation(Context *e, int k, Held kind, double a, double b) {
    const double band = 1e-10 * (1 + fmin(fabs(a), fabs(b)));
    return relation(e, k, kind, a + ((kind >= ABOVE) == (e->held[k] != 0) ? band : -band), b);
}

double stair(Context *e, int k, Held kind, double x) {
    const double live = kind == FLOOR ? floor(x) : kind == CEIL ? ceil(x) : trunc(x);
    const double step = e->mode == UPDATING ? live : e->held[k];
    const double low = step - (kind == CEIL || (kind == TRUNC && step <= 0));
    const double high = step + (kind == FLOOR || (kind == TRUNC && step >= 0));
    return hold(e, k, live, lesser(x - low, high - x));
}

double pick(Context *e, double position, int count, const double *values) {
    if (position >= 1 && position <= count) return values[(int)position - 1];
    report(e, ON_ERROR, "the subscript %g is outside 1 to %d", position, count);
    return NAN;
}

int may_go_on(Context *e) {
    if (++e->turns > MOST_TURNS || e->depth > DEEPEST_CALL) report(e, ON_ERROR, "a loop or a recursion does not end");
    return !e->failed;
}

Context context(Instance *self, double *v, Mode mode) {
    return (Context){.mode = mode, .held = v + model.n_values, .margins = self->margins, .allowance = INT_MAX,
                     .message = self->saved->message, .instance = self};
}

Context evaluate(Instance *self, double *v, Mode mode) {
    Context e = context(self, v, mode);
    for (int k = 0; k < model.n_holds; k++) self->margins[k] = 1; /* those in branches not taken */
    model.evaluate(v, &e);
    return e;
}

void remember(double *v) {
    for (int i = 0; i < model.n_memories; i++) v[model.memories[i].previous] = v[model.memories[i].value];
}

static double instant(const double *v, const Sample *sample) {
    return v[sample->start] + v[sample->count] * v[sample->interval];
}

double next_sample(const double *v) {
    double next = INFINITY;
    for (int i = 0; i < model.n_samples; i++) next = fmin(next, instant(v, &model.samples[i]));
    return next;
}

/* 3 × 0.1 s and 18 ticks of 1/60 s are the same instant, though not the same double. */
int is_due(double event, double now) { return event <= now + 16 * DBL_EPSILON * fabs(now); }

/* Evaluates until no discrete variable changes. */
Context handle_event(Instance *self, double *v) {
    for (const Sample *sample = model.samples; sample < model.samples + model.n_samples; sample++) {
        if (!(v[sample->interval] > 1e-12 * fmax(1e-3, fabs(v[0])))) {
            Context e = context(self, v, UPDATING);
            report(&e, ON_ERROR, "the interval of a sample is %g s", v[sample->interval]);
            return e;
        }
        v[sample->count] = fmax(v[sample->count], ceil((v[0] - v[sample->start]) / v[sample->interval] - 1e-6));
        v[sample->count] += v[sample->active] = is_due(instant(v, sample), v[0]);
    }
    for (int pass = 0, terminated = 0;; pass++) {
        Context e = evaluate(self, v, UPDATING);
        e.changes = 0;
        if (!e.failed) model.act(v, &e);
        e.terminated = terminated |= e.terminated;
        for (const Memory *memory = model.memories; memory < model.memories + model.n_memories; memory++)
            e.changes += memory->discrete && v[memory->previous] != v[memory->value] && !isnan(v[memory->value]);
        for (int i = 0; i < model.n_samples; i++) assign(&e, &v[model.samples[i].active], 0);
        remember(v);
        if (e.changes && pass + 1 == MOST_PASSES)
            report(&e, ON_ERROR, "an event does not settle: its discrete variables keep changing");
        if (e.failed || !e.changes) return e;
    }
}
