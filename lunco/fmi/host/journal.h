/* The calls that an FMU has had, for one that cannot save its state. journal.py mirrors this. */
#ifndef LUNCO_JOURNAL_H
#define LUNCO_JOURNAL_H

#include <stdint.h>

#include "frame.h"

typedef struct {
    uint8_t *bytes;
    int64_t size, room; /* a room below 0 says that a record did not fit */
    int64_t latest;     /* where the last record begins */
    double *given;      /* for each variable, the value that the records have given it last */
    int64_t replaying;  /* a call then only sets `head` */
    uint64_t head;      /* of the last call */
} Journal;

/* `stamp` is a step's tick, or a hash of the outputs. Each of `n` variables was given the value in its slot. */
LUNCO_EXPORT void note(Journal *journal, int64_t call, int64_t status, uint64_t stamp, const Frame *frame, int64_t n,
                       const int64_t *variables, const int64_t *slots);

#endif
