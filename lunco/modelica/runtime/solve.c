/* Dense LU, and algebraic loops by a damped Newton method. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "instance.h"

enum { MOST_ITERATIONS = 200, MOST_SWITCHINGS = 200, FREE_SWITCHINGS = 8, RESTARTS = 4, ON_STACK = 256 };
static const double COARSE = 1e-5, FINE = 1e-12;

/* In place, row by row, with the pivots after the last row. Returns 0 if a pivot is too small. */
int factor(double *a, int n, double least_pivot) {
    double *pivots = a + (size_t)n * n;
    for (size_t k = 0; k < (size_t)n; k++) {
        size_t best = k;
        for (size_t i = k + 1; i < (size_t)n; i++)
            if (fabs(a[i * n + k]) > fabs(a[best * n + k])) best = i;
        if (!(fabs(a[best * n + k]) > least_pivot)) return 0;
        pivots[k] = best;
        for (size_t j = 0; best != k && j < (size_t)n; j++) {
            const double kept = a[k * n + j];
            a[k * n + j] = a[best * n + j], a[best * n + j] = kept;
        }
        for (size_t i = k + 1; i < (size_t)n; i++) {
            const double ratio = a[i * n + k] /= a[k * n + k];
            if (ratio)
                for (size_t j = k + 1; j < (size_t)n; j++) a[i * n + j] -= ratio * a[k * n + j];
        }
    }
    return 1;
}

void substitute(const double *a, int n, double *b) {
    const double *pivots = a + (size_t)n * n;
    for (size_t i = 0; i < (size_t)n; i++) {
        double sum = b[(size_t)pivots[i]];
        b[(size_t)pivots[i]] = b[i];
        for (size_t j = 0; j < i; j++) sum -= a[i * n + j] * b[j];
        b[i] = sum;
    }
    for (size_t i = n; i--;) {
        for (size_t j = i + 1; j < (size_t)n; j++) b[i] -= a[i * n + j] * b[j];
        b[i] /= a[i * n + i];
    }
}

typedef struct {
    const Loop *loop;
    double *v;
    Context e;
    double *x, *step, *next, *r, *rows, *columns, *jacobian;
    int wide; /* whether differences start from a long step */
} Search;

/* The residuals at x + fraction × step. A failed assert there only makes that point unusable. */
static void residuals(Search *s, double fraction, double *out) {
    for (int j = 0; j < s->loop->size; j++)
        s->v[s->loop->torn[j].value] = fraction ? s->x[j] + fraction * s->step[j] : s->x[j];
    s->e.failed = 0;
    s->loop->residuals(s->v, &s->e, out);
}

/* The slopes along variable j over a step h. Returns the largest. */
static double slopes(Search *s, int j, double h, double *out) {
    const double x = s->x[j];
    double largest = 0;
    h = (s->x[j] = x < 0 ? x - h : x + h) - x; /* away from zero, so that a root keeps its side */
    residuals(s, 0, out);
    s->x[j] = x;
    for (int i = 0; i < s->loop->size; i++) largest = greater(largest, fabs(out[i] = (out[i] - s->r[i]) / h));
    return largest;
}

/* Column j of the Jacobian, by differences, which are exact for a linear loop. Otherwise the step starts small
 * beside the variable, and grows until two steps give one slope, which shows that it stands clear of rounding. */
static void differentiate(Search *s, int j) {
    const int n = s->loop->size;
    const double size = fabs(s->x[j]), nominal = s->loop->torn[j].nominal;
    double h = s->loop->linear ? size + nominal : s->wide ? 1e-5 * (size + nominal) : 1e-7 * (size ? size : 1e-9 * nominal);
    for (int tries = 0, found = 0; tries < 16 && (!found || h < 1e-2 * (size + nominal)); tries++, h *= 100) {
        double largest = slopes(s, j, h, s->next), gap = 0;
        if (!isfinite(largest)) largest = slopes(s, j, -h, s->next); /* at the edge of a function's domain */
        if (!s->loop->linear && largest > 0 && isfinite(slopes(s, j, 0.61 * h, s->step)))
            for (int i = 0; i < n; i++) gap = fmax(gap, fabs(s->step[i] - s->next[i]));
        const int usable = largest > 0 && isfinite(largest), clear = usable && gap < 1e-4 * largest;
        for (int i = 0; (clear || !found) && i < n; i++) s->jacobian[i * n + j] = s->next[i];
        if (clear) return;
        found |= usable;
    }
}

/* Rows and columns are scaled, so that a singular matrix can be told from one of mixed units. */
static int linearize(Search *s) {
    const int n = s->loop->size;
    memset(s->rows, 0, n * sizeof(double));
    for (int j = 0; j < n; j++) {
        differentiate(s, j);
        for (int i = 0; i < n; i++) s->rows[i] = fmax(s->rows[i], fabs(s->jacobian[i * n + j]));
    }
    for (int j = 0; j < n; j++) {
        s->columns[j] = 0;
        for (int i = 0; i < n; i++) s->columns[j] = fmax(s->columns[j], fabs(s->jacobian[i * n + j] /= s->rows[i]));
        for (int i = 0; i < n; i++) s->jacobian[i * n + j] /= s->columns[j];
    }
    return factor(s->jacobian, n, 1e-14);
}

/* The size of a correction beside the variables, or beside `floor` times their nominal sizes. */
static double measure(const Search *s, const double *correction, double floor) {
    double size = 0;
    for (int j = 0; j < s->loop->size; j++)
        size = greater(size, fabs(correction[j]) / (fabs(s->x[j]) + floor * s->loop->torn[j].nominal));
    return size;
}

/* Newton's correction for the residuals in s->r, and its size. */
static double correct(const Search *s, double *correction) {
    const int n = s->loop->size;
    for (int i = 0; i < n; i++) correction[i] = s->r[i] / -s->rows[i];
    substitute(s->jacobian, n, correction);
    for (int j = 0; j < n; j++) correction[j] /= s->columns[j];
    return measure(s, correction, s->loop->linear ? COARSE : FINE);
}

/* A step is damped until the correction that would follow it is smaller than itself. */
static int newton(Search *s) {
    const int n = s->loop->size, linear = s->loop->linear;
    int negligible = 0;
    residuals(s, 0, s->r);
    for (int iteration = 0, fresh = 1; iteration < MOST_ITERATIONS; iteration++) {
        if (fresh && !linearize(s)) return negligible;
        const double size = correct(s, s->step);
        double fraction = 1, following;
        negligible = measure(s, s->step, COARSE) < 1e-6;
        for (;; fraction /= 2) {
            residuals(s, fraction, s->r);
            following = correct(s, s->next);
            if (size < 1e-11 ? isfinite(following) : following < (1 - fraction / 4) * size) break;
            if (fraction > (!negligible ? 1e-15 : linear ? 1 : 1e-3) && isfinite(size)) continue;
            residuals(s, 0, s->r); /* A negligible correction that no damping improves on is rounding error. */
            return negligible;
        }
        for (int j = 0; j < n; j++) s->x[j] += fraction * s->step[j];
        /* After a long step the old slope says little: a residual that only fades, as 1/x does, would look solved. */
        const int trusted = linear || size < 0.01;
        if (size < 1e-11 || (trusted && following < 1e-14)) return 1;
        fresh = !linear && (!trusted || following > 0.01 * size);
    }
    return negligible; /* a multiple root is neared only slowly */
}

/* Over a short step, rounding can swallow one term of a slope and leave another that looks sound. So a search that
 * fails goes on from where it stopped with wide differences, before it starts again from elsewhere. */
static int search(Search *s) {
    const Loop *loop = s->loop;
    for (int restart = 0; restart <= (loop->linear ? 0 : RESTARTS); restart++) {
        for (int j = 0; j < loop->size; j++) {
            const double guess = s->v[loop->torn[j].guess];
            s->x[j] = guess + copysign(0.1, restart % 2 ? guess : -guess) * restart * restart * (1 + 0.1 * j) * (fabs(guess) + loop->torn[j].nominal);
        }
        int solved = 0;
        for (s->wide = 0; !solved && s->wide <= !loop->linear; s->wide++) solved = newton(s);
        if (!solved) continue;
        for (int j = 0; j < loop->size; j++) s->v[loop->torn[j].guess] = s->x[j];
        return 1;
    }
    return 0;
}

void solve(double *v, Context *e, const Loop *loop) {
    const size_t n = loop->size, size = 6 * n + MATRIX_SIZE(n);
    double small[ON_STACK], *w = size <= ON_STACK ? small : malloc(size * sizeof *w);
    char ignored[MESSAGE_SIZE];
    Search s = {loop, v, *e, w, w + n, w + 2 * n, w + 3 * n, w + 4 * n, w + 5 * n, w + 6 * n, 0};
    s.e.mode = e->mode == UPDATING ? HOLDING : e->mode, s.e.message = ignored;
    const char *problem = "keep switching";
    for (int round = 0; round < MOST_SWITCHINGS; round++) {
        const int solved = w && search(&s), before = e->changes;
        /* If changing all relations at once goes round in circles, one at a time does not. */
        e->allowance = round < FREE_SWITCHINGS ? INT_MAX : before + 1;
        if (w && (solved || e->mode == UPDATING)) loop->residuals(v, solved ? e : &s.e, s.r);
        if (solved || e->mode == UPDATING) loop->switches(v, e); /* which also brings their margins up to date */
        e->allowance = INT_MAX;
        if (e->changes != before) continue;
        problem = solved ? NULL : loop->linear ? "are singular; is a ground or another reference missing?" : "have no solution that can be found from their start values";
        break;
    }
    if (w != small) free(w);
    if (!problem) return;
    report(e, ON_ERROR, "%s %s", loop->name, problem);
    for (size_t j = 0; j < n; j++) v[loop->torn[j].value] = NAN;
}
