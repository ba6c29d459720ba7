/* The twin of the routine in profile.py that reads the clock. */
#include "clock.h"
#include "frame.h"

typedef struct {
    int64_t *column;
    int64_t width, last_row; /* the number of rows is a power of two */
    int64_t counted;         /* 1 where the tape has already counted the tick */
} Stamp;

LUNCO_EXPORT int64_t stamp(const Stamp *self, Frame *frame) {
    self->column[((frame->tick - self->counted) & self->last_row) * self->width] = nanoseconds();
    return 0;
}
