/* Runs the tape for many ticks without returning to Python. tape.py and routines.py are the reference. */
#include <math.h>

#include "frame.h"

typedef struct {
    int64_t (*run)(void *context, Frame *frame); /* NULL for a routine that exists only in Python */
    void *context;
    int64_t period;
    int64_t n_writes;
    const int64_t *writes;
} Operation;

typedef struct {
    int64_t passes;   /* still to run, the current one included */
    int64_t position; /* the operation that runs next, or that stopped the tape */
    int64_t status;   /* what that operation returned */
    volatile int64_t pausing; /* another thread wants the current pass to be the last */
} Cursor;

enum { FINISHED, NEEDS_PYTHON, FAULT };

LUNCO_EXPORT int64_t run_tape(const Operation *tape, int64_t length, Frame *frame, Cursor *cursor) {
    for (; cursor->passes > 0 && (cursor->position || !frame->stopping); cursor->passes--, cursor->position = 0) {
        for (int64_t position = cursor->position; position < length; cursor->position = ++position) {
            const Operation *operation = &tape[position];
            if (operation->period > 1 && frame->tick % operation->period) continue;
            if (!operation->run) return NEEDS_PYTHON;
            if ((cursor->status = operation->run(operation->context, frame))) return cursor->status == CALL_PYTHON ? NEEDS_PYTHON : FAULT;
            if (frame->initializing) continue;
            for (int64_t i = 0; i < operation->n_writes; i++)
                if (!isfinite(frame->slots[operation->writes[i]])) return FAULT;
        }
        if (cursor->pausing) break;
    }
    return FINISHED;
}

LUNCO_EXPORT int64_t count_tick(void *context, Frame *frame) {
    (void)context;
    frame->tick++;
    return 0;
}

LUNCO_EXPORT int64_t put_off_stop(const int64_t *wish, Frame *frame) {
    frame->slots[*wish] = (double)frame->stopping;
    frame->stopping = 0;
    return 0;
}

LUNCO_EXPORT int64_t stop_if_wished(const int64_t *wish, Frame *frame) {
    frame->stopping |= frame->slots[*wish] != 0;
    return 0;
}

/* Most wires have one source and no scale. Any other has `~source` terms, which are the next in their table. */
typedef struct {
    int32_t sink, source;
    double factor, offset;
} Wire;

typedef struct {
    int64_t source;
    double scale;
} Term;

typedef struct {
    int64_t count;
    const Wire *wires;
    const Term *terms;
} Wires;

LUNCO_EXPORT int64_t move_wires(const Wires *self, Frame *frame) {
    double *slots = frame->slots;
    const uint8_t *flags = frame->flags;
    const Term *term = self->terms;
    for (const Wire *wire = self->wires, *end = wire + self->count; wire < end; wire++) {
        double total = 0;
        if (wire->source >= 0) total += slots[wire->source];
        else for (int32_t left = ~wire->source; left; left--, term++) total += slots[term->source] * term->scale;
        if (!(flags[wire->sink] & FLAG_HELD)) slots[wire->sink] = total * wire->factor + wire->offset;
    }
    return 0;
}

/* Rows of values for some slots. Row 0 belongs to the tick `*first`. */
typedef struct {
    int64_t width;
    const int64_t *slots;
    double *rows;
    const int64_t *first;
} Table;

LUNCO_EXPORT int64_t play_row(const Table *table, Frame *frame) {
    const double *row = table->rows + (frame->tick - *table->first) * table->width;
    for (int64_t i = 0; i < table->width; i++)
        if (!(frame->flags[table->slots[i]] & FLAG_HELD)) frame->slots[table->slots[i]] = row[i];
    return 0;
}

LUNCO_EXPORT int64_t record_row(const Table *table, Frame *frame) {
    double *row = table->rows + (frame->tick - *table->first) * table->width;
    for (int64_t i = 0; i < table->width; i++) row[i] = frame->slots[table->slots[i]];
    return 0;
}

typedef struct {
    int64_t count;
    const int64_t *slots;
    uint8_t *up;
    int64_t (*edges)[2]; /* a tick and an alarm */
    int64_t *waiting;    /* how many of those there are */
} Watch;

LUNCO_EXPORT int64_t watch_alarms(const Watch *watch, Frame *frame) {
    const Watch self = *watch;
    const double *slots = frame->slots;
    for (int64_t i = 0; i < self.count; i++) {
        const uint8_t up = slots[self.slots[i]] >= 0.5;
        if (up == self.up[i]) continue;
        if (up) self.edges[*self.waiting][0] = frame->tick, self.edges[(*self.waiting)++][1] = i;
        self.up[i] = up;
    }
    return 0;
}
