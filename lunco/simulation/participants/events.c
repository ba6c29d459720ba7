/* The twins of the routines in events.py. */
#include "frame.h"

enum { TRIGGER, ACTIVE, COUNT };

typedef struct {
    int64_t first, ticks, latched;
    struct {
        int64_t lasted, active, count;
    } *before;
} Trigger;

LUNCO_EXPORT int64_t settle_trigger(const Trigger *self, Frame *frame) {
    double *ports = frame->slots + self->first;
    const int qualified = ports[TRIGGER] >= 0.5 && self->before->lasted >= self->ticks;
    ports[ACTIVE] = qualified || (self->latched && self->before->active);
    ports[COUNT] = (double)(self->before->count + (qualified && !self->before->active));
    return 0;
}

LUNCO_EXPORT int64_t advance_trigger(const Trigger *self, Frame *frame) {
    const double *ports = frame->slots + self->first;
    self->before->lasted = ports[TRIGGER] >= 0.5 ? self->before->lasted + 1 : 0;
    self->before->active = (int64_t)ports[ACTIVE];
    self->before->count = (int64_t)ports[COUNT];
    return 0;
}
