/* The memory in which a request goes to a host and its answer comes back. It holds no pointer, so a worker process can
 * share it. mailbox.py mirrors it. */
#ifndef LUNCO_MAILBOX_H
#define LUNCO_MAILBOX_H

#include <stdint.h>

enum Verb { PUT, TAKE, LOAD, INSTANTIATE, CONFIGURE, INITIALIZE, BEGIN, SETTLE, STEP, SAVE, RESTORE, CLOSE };
enum Type { FLOAT64, FLOAT32, INT8, UINT8, INT16, UINT16, INT32, UINT32, INT64, UINT64, BOOLEAN, STRING, BINARY, TYPES };
/* How outputs follow inputs. Feedthrough in hosting.py. */
enum Feedthrough { DIRECT, EVENT_MODE, MODEL_EXCHANGE, ROLLBACK, DELAYED };
enum { MESSAGES = 16, CHUNK = 8192 };

typedef struct {
    int64_t status;
    char category[24], text[992];
} Message;

/* One scalar, or one element of an array. A text's value is its handle, and its bytes travel in the host's parcel. */
typedef struct {
    uint32_t reference;
    int32_t type, count; /* count: the elements of the variable that starts here */
    int32_t to_set, to_get, to_hold; /* three lists of variables, sorted by type, that run down these columns */
    int64_t early;                   /* it may be read in Initialization Mode */
    double low, high; /* a value outside these is warned of, once */
    double value;   /* wanted, or found */
    double held;    /* wanted for the step that is due */
    double current; /* what the FMU was last given */
} Entry;

/* What a snapshot needs, apart from the entries and the FMU's own state. */
typedef struct {
    double time;       /* the FMU's */
    double next_event; /* infinity if none is announced */
    int64_t step_due;  /* the next request first takes the step below, with the held inputs */
    double from, step; /* `substeps` steps of this length */
} Clock;

/* What every tick needs comes last, beside the entries, so that it takes few lines of the cache. */
typedef struct {
    Message messages[MESSAGES];
    char chunk[CHUNK];
    char failure[64]; /* of the answer */
    int64_t step_ns;  /* what the last STEP took in a worker, without the wait to be woken */

    /* Fixed before the FMU is loaded. */
    int64_t logging, n_entries, n_states, n_indicators;
    double tolerance, start_time; /* a tolerance of 0 leaves it to the FMU */
    int64_t version, feedthrough, variable_steps, retry, substeps, n_hold;

    /* Each side waits for the other's count to change, and says when it needs waking. */
    _Atomic int64_t asked, answered, host_asleep, runner_asleep;

    /* The request. */
    int64_t verb, n_set, n_get;
    int64_t conclusive;   /* these are all the inputs, and no guess, so events may act on them */
    int64_t offset, size; /* of the chunk in the parcel, and of the parcel */
    Clock clock;

    /* The answer. */
    int64_t status;
    int64_t ended;         /* the FMU has asked to stop, at clock.time */
    int64_t first_message; /* of this request */
    _Atomic int64_t n_messages;

    Entry entries[];
} Mailbox;

#endif
