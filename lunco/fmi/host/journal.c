/* Writes a journal and reads it back. A record is a head of 8 bytes, a bit for each input, and the inputs that have changed. */
#include "journal.h"

#include <string.h>

/* The bits at which a head's parts begin, after the number of the call. */
enum { TRIAL = 16, STATUS, STAMP = 21 };

LUNCO_EXPORT void note(Journal *journal, int64_t call, int64_t status, uint64_t stamp, const Frame *frame, int64_t n,
                       const int64_t *variables, const int64_t *slots) {
    const int64_t n_masks = (n + 7) / 8;
    journal->head = (uint64_t)call | (uint64_t)(frame->trial != 0) << TRIAL | (uint64_t)status << STATUS | stamp << STAMP;
    if (journal->replaying) return;
    if (call >> TRIAL || journal->size + 8 + n_masks + 8 * n > journal->room) {
        journal->room = -1;
        return;
    }
    uint8_t *record = journal->bytes + (journal->latest = journal->size), *masks = record + 8, *end = masks + n_masks;
    memcpy(record, &journal->head, 8), memset(masks, 0, n_masks);
    for (int64_t i = 0; i < n; i++) {
        double *given = &journal->given[variables[i]];
        if (!memcmp(given, &frame->slots[slots[i]], 8)) continue;
        memcpy(given, &frame->slots[slots[i]], 8), memcpy(end, given, 8);
        masks[i / 8] |= 1 << i % 8, end += 8;
    }
    journal->size = end - journal->bytes;
}

/* Adds outputs that only Python has seen to the last record's hash. */
LUNCO_EXPORT void amend(Journal *journal, uint64_t stamp) {
    journal->head ^= stamp << STAMP;
    if (!journal->replaying && journal->room >= 0) memcpy(journal->bytes + journal->latest, &journal->head, 8);
}

typedef struct {
    int64_t (*routine)(const void *context, Frame *frame); /* NULL if only Python can make the call */
    const void *context;
    int64_t steps, n;
    const int64_t *variables;
} Call;

typedef struct {
    const uint8_t *bytes;
    int64_t size, at;
    uint64_t expected; /* the head of the record that was read last */
    int64_t status;    /* of the call that was made for it */
} Reader;

/* Makes up to `most` calls again, in a frame whose slots are `given`. It stops after one that gives another head, or before
 * one that is Python's, whose number it returns. Otherwise it returns -1. */
LUNCO_EXPORT int64_t replay(Journal *journal, Reader *reader, const Call *const *calls, Frame *frame, int64_t most) {
    while (most-- && reader->at < reader->size && journal->head == reader->expected) {
        const uint8_t *masks = reader->bytes + reader->at + 8;
        memcpy(&reader->expected, masks - 8, 8);
        const int64_t number = reader->expected & ((1 << TRIAL) - 1);
        const Call *call = calls[number];
        const uint8_t *end = masks + (call->n + 7) / 8;
        for (int64_t i = 0; i < call->n; i++)
            if (masks[i / 8] >> i % 8 & 1) memcpy(&journal->given[call->variables[i]], end, 8), end += 8;
        reader->at = end - reader->bytes, frame->trial = reader->expected >> TRIAL & 1;
        if (call->steps) frame->tick = (int64_t)(reader->expected >> STAMP);
        if (!call->routine) return number;
        reader->status = call->routine(call->context, frame);
    }
    return -1;
}
