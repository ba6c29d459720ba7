/* Step size control, the choice of method, and locating events. */
#include <float.h>
#include <string.h>

#include "instance.h"

enum { MOST_STEPS = 2000000, MOST_EVENTS = 1000, PILE = 30, STIFF = 10 };

/* The derivatives at the states in v. They are NaN where the equations fail, which shortens the step. */
void rates_at(Instance *self, double time, double *out, double *margins) {
    double *v = self->v;
    v[0] = time;
    int failed = evaluate(self, v, HOLDING).failed, finite = !failed, crossed = 0;
    for (int i = 0; i < model.n_states; i++) finite &= isfinite(v[model.states[i].rate]) != 0;
    for (int k = 0; !finite && k < model.n_holds; k++) crossed |= self->margins[k] < 0;
    /* A held branch has left its domain, as sqrt(x) has in `if x > 0 then sqrt(x) else 0`. */
    if (crossed) failed = evaluate(self, v, BYPASSING).failed;
    if (!failed) self->saved->message[0] = 0;
    for (int i = 0; i < model.n_states; i++) out[i] = failed ? NAN : v[model.states[i].rate];
    if (margins) memcpy(margins, self->margins, model.n_holds * sizeof *margins);
}

/* The error allowed in a state: relative, down to a floor. The floor follows the state's largest size so far, so
 * that picocoulombs are as exact as kilograms. `slack` lifts it where the state turns out to be rounding noise. */
double weight(const Instance *self, int i) {
    const double size = fmax(fabs(self->x[i]), fabs(self->v[model.states[i].value]));
    const double nominal = model.states[i].nominal, scale = fmax(fmax(self->peaks[i], size), 1e-12 * nominal);
    return self->saved->tolerance * (size + 1e-4 * fmin(nominal, scale * (1 + self->slack[i])));
}

void note_error(Trial *trial, int state, double error) {
    error = isnan(error) ? INFINITY : fabs(error);
    if (error > trial->error) trial->error = error, trial->worst = state;
}

static Trial attempt(Instance *self, double from, double to) {
    return self->saved->stiffness >= STIFF ? implicit_step(self, from, to) : explicit_step(self, from, to);
}

/* One more than the number of a margin that is negative, or 0. */
static int has_crossed(const double *margins) {
    for (int k = 0; k < model.n_holds; k++)
        if (margins[k] < 0) return k + 1;
    return 0;
}

/* Whether a margin bends so much within the step that it may have crossed zero and come back unseen. */
static int may_hide_events(const Instance *self, const Trial *trial, const double *first) {
    const double *last = self->margins;
    for (int point = 0; point < 2; point++)
        for (int k = 0; k < model.n_holds; k++) {
            const double seen = self->watched[point * model.n_holds + k], noise = 1e-7;
            const double straight = first[k] + trial->inside[point] * (last[k] - first[k]);
            const double room = last[k] < 0 ? first[k] - last[k] : fmin(first[k], last[k]) + 0.1 * fabs(first[k] - last[k]);
            if (fabs(seen - straight) > 0.2 * room + noise && (seen < straight || last[k] < 0 || seen > 2 * straight)) return 1;
        }
    return 0;
}

/* Leaves v at the first time in (from, to] at which a margin is negative. Secants, with bisection to be sure. */
static void locate(Instance *self, double from, double to, double *early) {
    const size_t bytes = model.n_holds * sizeof(double);
    const double resolution = 2 * DBL_EPSILON * fmax(fabs(to), to - from);
    double *late = early + model.n_holds, before = from;
    memcpy(late, self->margins, bytes);
    for (int turn = 1; to - before > 2 * resolution; turn++) {
        double fraction = 1;
        for (int k = 0; k < model.n_holds; k++)
            if (late[k] < 0) fraction = fmin(fraction, early[k] / (early[k] - late[k]));
        /* Aiming past the estimate towards the far end makes both ends close in. */
        fraction = turn % 4 ? fraction + (turn % 2 ? 0 : fraction < 0.5 ? fraction : fraction - 1) : 0.5;
        const double time = fmin(fmax(before + fraction * (to - before), before + resolution), to - resolution);
        attempt(self, from, time);
        if (has_crossed(self->margins)) to = time, memcpy(late, self->margins, bytes);
        else before = time, memcpy(early, self->margins, bytes);
    }
    if (self->v[0] != to) attempt(self, from, to);
}

/* One step that meets the tolerance, towards `limit`. */
static fmi3Status take_step(Instance *self, double limit, double span, const double *margins, int *steps) {
    Saved *saved = self->saved;
    const double from = self->v[0];
    Trial rejected = {0};
    for (double tried = 0;;) {
        const int last = from + 1.01 * saved->step >= limit;
        const double to = last ? limit : from + saved->step, h = to - from;
        const Trial trial = attempt(self, from, to);
        double ratio = fmin(5, fmax(0.1, 0.9 * pow(trial.error + 1e-30, saved->stiffness >= STIFF ? -0.25 : -0.2)));
        const int hides = trial.error <= 1 && h > 1e-6 * span && may_hide_events(self, &trial, margins);
        if (saved->stiffness >= STIFF && ratio > 1 && ratio < 1.5) ratio = 1; /* keeps the factored matrices */
        if (hides) ratio = 0.37;
        if (!last || ratio < 1 || h * ratio > saved->step) saved->step = h * ratio;
        /* A true error falls with a high power of the step. Noise does not. */
        if (rejected.error > 1 && trial.worst == rejected.worst && trial.error > rejected.error * pow(h / tried, 2))
            self->slack[trial.worst] = fmin(1e3 * (1 + self->slack[trial.worst]), 1e100);
        if (trial.error <= 1 && !hides) {
            if (saved->stiffness < STIFF) saved->stiffness = trial.stiff && !last ? saved->stiffness + 1 : saved->stiffness * trial.stiff;
            return fmi3OK;
        }
        const char *name = model.n_states ? model.variables[model.states[trial.worst].value].name : "a condition";
        if (saved->step < 16 * DBL_EPSILON * fmax(fabs(from), 1e-6 * span)) {
            if (saved->message[0]) return fail(self, "%s, at t = %.9g s", saved->message, from);
            return fail(self, "%s or its derivative is not finite beyond t = %.9g s", name, from);
        }
        if (++*steps > MOST_STEPS) return fail(self, "%s needs steps of %.3g s at t = %.9g s", name, h, from);
        rejected = trial, tried = h;
    }
}

/* An event that falls on `end` is left to `refresh`, so that it sees the inputs of that instant. */
fmi3Status integrate(Instance *self, double end) {
    Saved *saved = self->saved;
    double *v = self->v, *margins = self->watched + 2 * model.n_holds, burst = v[0];
    const double span = end - v[0];
    for (int i = 0; i < model.n_states; i++) self->slack[i] /= 4;
    /* A first step as long as the whole could fall in time with a periodic relation, and see none of it. */
    saved->step = fmin(saved->step, model.n_holds && isinf(saved->step) ? 1e-5 * span : 4 * span);
    if (model.n_holds) evaluate(self, v, HOLDING);
    int events = 0, piled = 0; /* the events of the latest burst, and the last margin to cross in it */
    for (int steps = 0; v[0] < end && saved->phase == STEPPING; steps++) {
        const double from = v[0], sample = next_sample(v);
        for (int i = 0; i < model.n_states; i++) {
            self->x[i] = v[model.states[i].value], self->rates[i] = v[model.states[i].rate];
            self->peaks[i] = fmax(self->peaks[i], fabs(self->x[i]));
        }
        memcpy(margins, self->margins, model.n_holds * sizeof *margins);
        if (steps > MOST_STEPS) return fail(self, "the model needs steps of %.3g s at t = %.9g s", saved->step, from);
        if (take_step(self, is_due(end, sample) ? end : sample, span, margins, &steps)) return fmi3Error;
        const int crossed = has_crossed(self->margins);
        if (crossed) locate(self, from, v[0], margins);
        remember(v);
        const int event = crossed || is_due(sample, v[0]);
        if (event && is_due(end, v[0])) v[0] = end, saved->stale = 1;
        if (saved->stale) return fmi3OK;

        Context outcome = event ? handle_event(self, v) : context(self, v, HOLDING);
        if (!event && saved->message[0]) outcome.failed = 1;
        if (crossed) {
            /* Steps start small again, so that a relation which has just changed is seen to leave zero. */
            saved->step = fmin(saved->step, fmax(0.01 * (v[0] - saved->last_event), 1e3 * DBL_EPSILON * fmax(v[0], span)));
            saved->last_event = v[0];
            if (v[0] - burst > 1e-5 * span) burst = v[0], events = 0;
            piled = ++events >= PILE ? crossed : 0;
            if (piled) report(&outcome, ON_WARNING, "events pile up at t = %.9g s, so one may be missed", v[0]);
            if (events > MOST_EVENTS) return fail(self, "a condition chatters at t = %.9g s; smooth it, or use noEvent", v[0]);
        }
        if (conclude(self, &outcome)) return fmi3Error;
    }
    /* A ball whose bounces have grown too small to find falls through its floor. */
    if (piled && self->margins[piled - 1] > 1e-8)
        return fail(self, "events pile up at t = %.9g s and then go astray; give the model a state of rest", burst);
    return fmi3OK;
}
