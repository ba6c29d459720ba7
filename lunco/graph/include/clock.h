/* A steady clock. Include it before any system header. */
#ifndef LUNCO_CLOCK_H
#define LUNCO_CLOCK_H

#ifdef _WIN32
#include <windows.h>
#else
#define _POSIX_C_SOURCE 199309L
#include <time.h>
#endif
#include <stdint.h>

static inline int64_t nanoseconds(void) {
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

#endif
