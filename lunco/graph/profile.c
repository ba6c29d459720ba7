/* The twin of the routine in profile.py that reads the clock. */
#ifdef _WIN32
#include <windows.h>
#else
#define _POSIX_C_SOURCE 199309L
#include <time.h>
#endif

#include "frame.h"

static int64_t nanoseconds(void) {
#ifdef _WIN32
    LARGE_INTEGER count, rate;
    QueryPerformanceCounter(&count), QueryPerformanceFrequency(&rate);
    return (int64_t)(1e9 * count.QuadPart / rate.QuadPart);
#else
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
#endif
}

typedef struct {
    int64_t *column;
    int64_t width, last_row; /* the number of rows is a power of two */
    int64_t counted;         /* 1 where the tape has already counted the tick */
} Stamp;

LUNCO_EXPORT int64_t stamp(const Stamp *self, Frame *frame) {
    self->column[((frame->tick - self->counted) & self->last_row) * self->width] = nanoseconds();
    return 0;
}
