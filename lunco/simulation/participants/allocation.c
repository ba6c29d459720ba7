/* The twin of the routine in allocation.py. */
#include "frame.h"

typedef struct {
    int64_t first, count, iterations;
    double step;
    const double (*wrenches)[6];
} Allocator;

LUNCO_EXPORT int64_t allocate(const Allocator *self, Frame *frame) {
    const double *wanted = frame->slots + self->first;
    double *shares = frame->slots + self->first + 6;
    for (int64_t i = 0; i < self->count; i++) shares[i] = 0;
    for (int64_t iteration = 0; iteration < self->iterations; iteration++) {
        double excess[6] = {0};
        for (int axis = 0; axis < 6; axis++) {
            for (int64_t i = 0; i < self->count; i++) excess[axis] += self->wrenches[i][axis] * shares[i];
            excess[axis] -= wanted[axis];
        }
        for (int64_t i = 0; i < self->count; i++) {
            double slope = 0;
            for (int axis = 0; axis < 6; axis++) slope += self->wrenches[i][axis] * excess[axis];
            const double share = shares[i] - self->step * slope;
            shares[i] = share <= 0 ? 0 : share > 1 ? 1 : share;
        }
    }
    return 0;
}
