/* Shares a tick's heavy errands between the thread that runs the tape and its helpers. crew.py explains, and mirrors the structs. */
#include "clock.h"

#include <fenv.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "frame.h"

enum { HEAVY_NS = 50000, SPIN_NS = 50000, NAP_US = 100000 };
enum { SURVEY = 251 };               /* ticks between timings of the light errands. A prime, to fall in step with no model */
enum { SHARED = 2, MOST_WEIGHT = 8 }; /* an errand gains a unit of weight when it is heavy, and loses one when it is not */

/* Python's locks are the same on every system, and need no interpreter. */
typedef struct {
    void *(*make)(void);
    int (*acquire)(void *lock, long long microseconds, int interruptible);
    void (*release)(void *lock), (*free)(void *lock);
} Locks;

/* The lock that a thread sleeps on, or NULL. */
typedef _Atomic(void *) Sleeper;

typedef struct {
    int64_t (*prepare)(void *context, const Frame *frame);
    int64_t (*work)(void *context, const _Atomic int64_t *abandoned);
    void *context;
    int64_t late;
    int64_t weight, unweighed;
} Errand;

typedef struct {
    const Locks *locks;
    int64_t n_errands;
    Errand *errands, **queue; /* the queue is a ring, with room for all */
    Sleeper *helpers;
    int64_t most, hired, wanted; /* helpers */
    int64_t *times, last_row;    /* for a profile: a row of nanoseconds for each tick, or NULL */

    int64_t until_survey, weighing; /* whether any errand has weight or awaits weighing */
    int64_t *row;
    int64_t free_since, beside; /* how long the tape last ran on while only late errands could be out */
    Sleeper runner;
    _Atomic int64_t posted, claimed, out[2]; /* not done yet: those that are not late, and all */
    _Atomic int64_t abandoned, dismissed;
    fenv_t rounding; /* the runner's */
} Crew;

_Static_assert(sizeof(Crew) <= 40 * sizeof(int64_t), "crew.py gives it that much room");

static void wake(Crew *crew, Sleeper *sleeper) {
    void *lock = atomic_exchange(sleeper, NULL);
    if (lock) crew->locks->release(lock);
}

/* Spins for a moment, and then sleeps until it is woken or the time is up. */
static void await(Crew *crew, bool (*ready)(Crew *, int64_t), int64_t which, Sleeper *sleeper, long long microseconds) {
    for (const int64_t start = nanoseconds(); nanoseconds() - start < SPIN_NS;)
        if (ready(crew, which)) return;
    const Locks *locks = crew->locks;
    void *lock = locks->make();
    if (!lock) return;
    locks->acquire(lock, 0, false), *sleeper = lock;
    const bool woken = !ready(crew, which) && locks->acquire(lock, microseconds, false);
    if (!woken && !atomic_exchange(sleeper, NULL)) locks->acquire(lock, -1, false); /* a waker has just taken it */
    locks->release(lock), locks->free(lock);
}

static void run(Crew *crew, Errand *errand) {
    const int64_t start = nanoseconds(), told = errand->work(errand->context, &crew->abandoned), spent = nanoseconds() - start;
    errand->weight += (told ? told : spent) >= HEAVY_NS ? errand->weight < MOST_WEIGHT : -(errand->weight > 0);
    if (crew->row) crew->row[errand - crew->errands] = spent;
}

static Errand *claim(Crew *crew) {
    for (int64_t next = crew->claimed; next < crew->posted;)
        if (atomic_compare_exchange_weak(&crew->claimed, &next, next + 1)) return crew->queue[next % crew->n_errands];
    return NULL;
}

static void finish(Crew *crew, const Errand *errand) {
    const bool last_urgent = !errand->late && !--crew->out[0];
    if (!--crew->out[1] || last_urgent) wake(crew, &crew->runner);
}

static bool is_needed(Crew *crew, int64_t unused) { return crew->claimed < crew->posted || crew->dismissed; }

static bool are_back(Crew *crew, int64_t all) { return !crew->out[all]; }

/* A helper's whole life. */
LUNCO_EXPORT void help(Crew *crew, int64_t number) {
    while (!crew->dismissed) {
        Errand *errand = claim(crew);
        if (errand) fesetenv(&crew->rounding), run(crew, errand), finish(crew, errand);
        else await(crew, is_needed, 0, &crew->helpers[number], -1);
    }
}

/* Queues the heavy errands and weighs the doubtful ones. Any other is left to its routine. */
LUNCO_EXPORT int64_t post(Crew *const *context, Frame *frame) {
    Crew *crew = *context;
    const bool survey = --crew->until_survey < 0;
    if (!survey && !crew->weighing) return 0;
    if (survey) crew->until_survey = SURVEY - 1;
    crew->weighing = false, crew->row = crew->times ? crew->times + (frame->tick & crew->last_row) * crew->n_errands : NULL;
    int64_t count = 0, late = 0;
    for (Errand *errand = crew->errands; errand < crew->errands + crew->n_errands; errand++) {
        if (!(errand->unweighed |= survey) && !errand->weight) continue;
        crew->weighing = true;
        if (!errand->prepare(errand->context, frame)) continue;
        errand->unweighed = false;
        if (errand->weight < SHARED) run(crew, errand);
        else crew->queue[(crew->posted + count++) % crew->n_errands] = errand, late += errand->late;
    }
    if (!count) return 0;
    crew->free_since = nanoseconds();
    const int64_t useful = count - 1 + (late && crew->beside >= HEAVY_NS);
    if (!(crew->wanted = useful < crew->most ? useful : crew->most)) {
        for (int64_t i = 0; i < count; i++) run(crew, crew->queue[(crew->posted + i) % crew->n_errands]);
        return crew->free_since = nanoseconds(), 0;
    }
    fegetenv(&crew->rounding), crew->out[0] = count - late, crew->out[1] = count, crew->posted += count;
    for (int64_t i = 0; i < crew->wanted; i++) wake(crew, &crew->helpers[i]);
    return crew->wanted > crew->hired ? CALL_PYTHON : 0;
}

typedef struct {
    Crew *crew;
    int64_t all; /* the late ones too */
} Gathering;

/* Works until the errands are back. After a nap with nothing to do it leaves the rest to Python, which hears Ctrl-C. */
LUNCO_EXPORT int64_t gather(const Gathering *self, Frame *frame) {
    Crew *crew = self->crew;
    if (!crew->free_since) return 0;
    if (self->all && crew->free_since > 0) crew->beside = nanoseconds() - crew->free_since;
    crew->free_since = -1;
    for (Errand *errand; crew->out[self->all] && (errand = claim(crew));) run(crew, errand), finish(crew, errand);
    await(crew, are_back, self->all, &crew->runner, NAP_US);
    if (crew->out[self->all]) return CALL_PYTHON;
    crew->free_since = self->all ? 0 : nanoseconds();
    return 0;
}

/* After a failure: drops the errands that have not begun, and waits for the others, for a nap or, if it abandons them, for good.
 * Says whether any is still out. */
LUNCO_EXPORT int64_t recall(Crew *crew, int64_t abandon) {
    for (Errand *errand; (errand = claim(crew));) finish(crew, errand);
    crew->abandoned = abandon;
    do await(crew, are_back, true, &crew->runner, NAP_US);
    while (abandon && crew->out[1]);
    crew->abandoned = crew->free_since = 0;
    return crew->out[1];
}

LUNCO_EXPORT void dismiss(Crew *crew) {
    crew->dismissed = true;
    for (int64_t i = 0; i < crew->most; i++) wake(crew, &crew->helpers[i]);
}
