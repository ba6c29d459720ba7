/* What every routine of the tape sees. Mirrors Frame in tape.py. */
#ifndef LUNCO_FRAME_H
#define LUNCO_FRAME_H

#include <stdint.h>

#ifdef _WIN32
#define LUNCO_EXPORT __declspec(dllexport)
#else
#define LUNCO_EXPORT __attribute__((visibility("default")))
#endif

enum { FLAG_HELD = 1, FLAG_FED = 2 };
/* What a routine returns to have its Python function called next. */
enum { CALL_PYTHON = INT32_MIN };

typedef struct {
    double *slots;
    const uint8_t *flags;
    int64_t tick;
    double dt;
    int64_t initializing;
    int64_t stopping;
    int64_t trial;
} Frame;

#endif
