/* One step of Radau IIA, of order 5, which is stable for any stiffness.
 *
 * The three stages Z solve Z = h A f(x + Z). With W = T⁻¹ Z, where T⁻¹ A⁻¹ T has the blocks GAMMA and
 * (ALPHA, -BETA; BETA, ALPHA), Newton's method needs one system of size n and one of size 2n. */
#include <string.h>

#include "instance.h"

enum { MOST_ITERATIONS = 10 };

static const double GAMMA = 3.637834252744496, ALPHA = 2.681082873627754, BETA = 3.0504301992474123;
static const double T[3][3] = {
    {0.09443876248897537, -0.14125529502095402, -0.030029194105147337},
    {0.25021312296533355, 0.2041293522937999, 0.38294211275726187},
    {1.0, 1.0, 0.0},
};
static const double T_INVERSE[3][3] = {
    {4.178718591551906, 0.32768282076106153, 0.523376445499449},
    {-4.178718591551906, -0.32768282076106153, 0.476623554500551},
    {-0.5028726349457902, 2.5719269498556057, -0.5960392048282253},
};
static const double C[3] = {0.15505102572168222, 0.6449489742783178, 1};
static const double E[3] = {-10.048809399827414, 1.382142733160748, -1. / 3};

/* The error estimate is of order 3, so it overstates the error. */
static const double OVERSTATED = 10;

static void place(Instance *self, const double *offset) {
    for (int i = 0; i < model.n_states; i++) self->v[model.states[i].value] = self->x[i] + (offset ? offset[i] : 0);
}

static void differentiate(Instance *self, double time) {
    const size_t n = model.n_states;
    for (size_t j = 0; j < n; j++) {
        const double h = 1e-8 * (fabs(self->x[j]) + 1e-2 * (self->peaks[j] ? self->peaks[j] : model.states[j].nominal));
        place(self, NULL);
        self->v[model.states[j].value] += h;
        rates_at(self, time, self->work, NULL);
        for (size_t i = 0; i < n; i++) {
            const double slope = (self->work[i] - self->rates[i]) / h;
            self->matrices[i * n + j] = isfinite(slope) ? slope : 0;
        }
    }
    self->saved->has_jacobian = 1;
    self->saved->factored_step = 0;
}

static int factor_both(Instance *self, double h, double *single, double *pair) {
    const size_t n = model.n_states;
    if (fabs(h - self->saved->factored_step) < 1e-6 * h) return 1;
    memset(pair, 0, MATRIX_SIZE(2 * n) * sizeof *pair);
    for (size_t i = 0; i < n; i++) {
        double *upper = pair + i * 2 * n, *lower = pair + (n + i) * 2 * n;
        for (size_t j = 0; j < n; j++) single[i * n + j] = upper[j] = lower[n + j] = -self->matrices[i * n + j];
        single[i * n + i] += GAMMA / h;
        upper[i] += ALPHA / h, upper[n + i] = -BETA / h;
        lower[i] = BETA / h, lower[n + i] += ALPHA / h;
    }
    self->saved->factored_step = factor(single, n, 0) && factor(pair, 2 * n, 0) ? h : 0;
    return self->saved->factored_step > 0;
}

/* Returns the number of iterations, or 0 if they do not converge. Z is left at the start of the work array. */
static int find_stages(Instance *self, double from, double to, const double *single, const double *pair) {
    const int n = model.n_states;
    const double h = to - from;
    double *z = self->work, *w = z + 3 * n, *f = w + 3 * n, *change = f + 3 * n, before = INFINITY;
    memset(z, 0, 6 * n * sizeof *z);
    for (int iteration = 1; iteration <= MOST_ITERATIONS; iteration++) {
        for (int s = 0; s < 3; s++) {
            place(self, z + s * n);
            rates_at(self, s == 2 ? to : from + C[s] * h, f + s * n, s == 2 ? NULL : self->watched + s * model.n_holds);
        }
        for (int i = 0; i < n; i++) {
            const double own[3] = {GAMMA * w[i], ALPHA * w[n + i] - BETA * w[2 * n + i], BETA * w[n + i] + ALPHA * w[2 * n + i]};
            for (int s = 0; s < 3; s++)
                change[s * n + i] = T_INVERSE[s][0] * f[i] + T_INVERSE[s][1] * f[n + i] + T_INVERSE[s][2] * f[2 * n + i] - own[s] / h;
        }
        substitute(single, n, change);
        substitute(pair, 2 * n, change + n);
        for (int i = 0; i < 3 * n; i++) w[i] += change[i];
        for (int i = 0; i < n; i++)
            for (int s = 0; s < 3; s++) z[s * n + i] = T[s][0] * w[i] + T[s][1] * w[n + i] + T[s][2] * w[2 * n + i];
        place(self, z + 2 * n);
        double size = 0;
        for (int i = 0; i < 3 * n; i++) size = greater(size, fabs(change[i]) / weight(self, i % n));
        if (iteration > 1 && size < (size < 0.1 * before ? 0.3 : 0.03)) return iteration;
        if (!(size < before) && size) return 0;
        before = size;
    }
    return 0;
}

Trial implicit_step(Instance *self, double from, double to) {
    const size_t n = model.n_states;
    const double h = to - from;
    double *single = self->matrices + MATRIX_SIZE(n), *pair = single + MATRIX_SIZE(n);
    Trial trial = {.inside = {C[0], C[1]}};
    int iterations = 0;
    for (int fresh = 0; !iterations && !fresh;) { /* an old Jacobian serves for as long as it converges */
        if ((fresh = !self->saved->has_jacobian)) differentiate(self, from);
        iterations = factor_both(self, h, single, pair) ? find_stages(self, from, to, single, pair) : 0;
        self->saved->has_jacobian = iterations && iterations < 5;
    }
    if (!iterations) return (Trial){.error = INFINITY};

    double *z = self->work, *mixed = z + 3 * n, *error = mixed + n;
    for (size_t i = 0; i < n; i++) {
        mixed[i] = (E[0] * z[i] + E[1] * z[n + i] + E[2] * z[2 * n + i]) / h;
        error[i] = self->rates[i] + mixed[i];
    }
    for (int filtered = 0; filtered < 2 && (!filtered || trial.error > 1); filtered++) {
        if (filtered) { /* once more through the matrix takes out fast motions that die within the step */
            place(self, error);
            rates_at(self, from, error, NULL);
            for (size_t i = 0; i < n; i++) error[i] += mixed[i];
            place(self, z + 2 * n);
        }
        substitute(single, n, error);
        trial.error = 0;
        for (size_t i = 0; i < n; i++) note_error(&trial, i, error[i] / (OVERSTATED * weight(self, i)));
    }
    rates_at(self, to, error, NULL);
    return trial;
}
