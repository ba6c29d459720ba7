/* One step of Dormand and Prince's pair of orders 5 and 4. */
#include "instance.h"

enum { STAGES = 7 };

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

Trial explicit_step(Instance *self, double from, double to) {
    const int n = model.n_states;
    const double h = to - from;
    double *v = self->v, *k = self->work, *sixth = k + STAGES * n, pull = 0, gap = 0;
    Trial trial = {.inside = {C[2], C[3]}};
    for (int i = 0; i < n; i++) k[i] = self->rates[i];
    for (int s = 1; s < STAGES; s++) {
        for (int i = 0; i < n; i++) {
            double slope = 0;
            for (int j = 0; j < s; j++) slope += A[s][j] * k[j * n + i];
            sixth[i] = v[model.states[i].value];
            v[model.states[i].value] = self->x[i] + h * slope;
        }
        double *margins = s == 2 || s == 3 ? self->watched + (s - 2) * model.n_holds : NULL;
        rates_at(self, C[s] == 1 ? to : from + C[s] * h, k + s * n, margins);
    }
    for (int i = 0; i < n; i++) {
        const double scale = weight(self, i);
        double slope = 0;
        for (int j = 0; j < STAGES; j++) slope += E[j] * k[j * n + i];
        note_error(&trial, i, h * slope / scale);
        /* The last two stages are at one time, so their difference shows the fastest rate. */
        pull = fmax(pull, fabs(k[6 * n + i] - k[5 * n + i]) / scale);
        gap = fmax(gap, fabs(v[model.states[i].value] - sixth[i]) / scale);
    }
    trial.stiff = h * pull > 2 * gap;
    return trial;
}
