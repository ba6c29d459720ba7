/* Takes a request to its host, in this process or in a worker, and holds the tape's two routines. */
#include <stdlib.h>
#include <string.h>

#include "frame.h"
#include "../host.h"
#include "../journal.h"

enum { GONE = 10, HUNG, INTERRUPTED };

/* The functions of Python's by which a long wait hears Ctrl-C. */
typedef struct {
    int (*take_lock)(void);
    void (*release_lock)(int);
    int (*check_signals)(void);
    void (*clear_error)(void), (*set_interrupt)(void);
} Interpreter;

typedef struct {
    Mailbox *box;
    Host *host; /* NULL if it is in a worker */
    int64_t socket;
    double timeout;
    const Interpreter *interpreter;
    void (*on_messages)(void);
    int64_t n_heard;
    int64_t lost; /* how the worker was lost */
    Journal *journal; /* NULL if the FMU can save its state */
    int64_t ahead;    /* an errand takes the step that is due, and no routine has heard of it yet */
    const _Atomic int64_t *abandoned; /* while it does so */
} Link;

#ifdef _WIN32
static int64_t ask_worker(Link *link) { return GONE; }
#else
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { SPINS = 1000, NAP_MS = 100 };
static const double YIELDING = 2e-4; /* seconds */

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static bool interrupted(const Link *link) {
    if (link->abandoned && *link->abandoned) return true; /* only the main thread hears signals */
    const Interpreter *python = link->interpreter;
    const int lock = python->take_lock(), raised = python->check_signals();
    if (raised) python->clear_error(), python->set_interrupt();
    python->release_lock(lock);
    return raised;
}

/* Around a long step neither side yields, since to the scheduler that hides a core on which another worker could run. */
static double yielding(const Mailbox *box) { return box->verb == STEP && 1e-9 * box->step_ns > YIELDING ? 0 : YIELDING; }

/* Waits for `count` to reach `wanted`: it spins, then yields the core, then sleeps until a byte comes. A worker has no link. */
static int64_t await(_Atomic int64_t *count, int64_t wanted, _Atomic int64_t *asleep, int socket, double yields, const Link *link) {
    for (int i = 0; i < SPINS; i++)
        if (*count == wanted) return 0;
    const double start = now();
    while (*count != wanted && now() - start < yields) sched_yield();
    int64_t outcome = 0;
    while (*count != wanted && !outcome) {
        char bytes[64];
        *asleep = true;
        if (*count == wanted) break;
        if (poll(&(struct pollfd){socket, POLLIN, 0}, 1, link ? NAP_MS : -1) > 0) outcome = read(socket, bytes, sizeof bytes) > 0 ? 0 : GONE;
        else if (link) outcome = interrupted(link) ? INTERRUPTED : now() - start > link->timeout ? HUNG : 0;
    }
    *asleep = false;
    return *count == wanted && outcome != INTERRUPTED ? 0 : outcome;
}

static void wake(_Atomic int64_t *asleep, int socket) {
    if (*asleep && write(socket, "", 1) < 0) return; /* the other side is gone, which waiting finds out */
}

static int64_t ask_worker(Link *link) {
    Mailbox *box = link->box;
    if (link->lost) return link->lost;
    const double yields = yielding(box);
    const int64_t number = ++box->asked;
    wake(&box->host_asleep, (int)link->socket);
    return link->lost = await(&box->answered, number, &box->runner_asleep, (int)link->socket, yields, link);
}

/* Standard input ends when the parent does, however it ends and whatever the FMU is doing. */
static void *follow_parent(void *lifeline) {
    char byte;
    while (read((int)(intptr_t)lifeline, &byte, 1)) continue;
    kill(0, SIGKILL);
    return NULL;
}

/* A worker's whole life. It leads a process group, so that what the FMU starts ends with it. */
LUNCO_EXPORT int serve(int memory, int64_t size, int socket) {
    pthread_t watcher;
    Host host = {.box = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0)};
    if (host.box == MAP_FAILED || pthread_create(&watcher, NULL, follow_parent, (void *)(intptr_t)STDIN_FILENO)) return 1;
    close(memory);
    double yields = YIELDING;
    for (bool open = true; open && !await(&host.box->asked, host.box->answered + 1, &host.box->host_asleep, socket, yields, NULL);) {
        open = host.box->verb != CLOSE;
        const double start = host.box->verb == STEP ? now() : 0;
        execute(&host);
        if (start) host.box->step_ns = (int64_t)(1e9 * (now() - start));
        yields = yielding(host.box);
        host.box->answered++;
        wake(&host.box->runner_asleep, socket);
    }
    return 0;
}
#endif

LUNCO_EXPORT int64_t host_size(void) { return sizeof(Host); }

HOT int64_t exchange(Link *link) {
    if (SELDOM(!link->host)) return ask_worker(link);
    link->host->box = link->box, execute(link->host);
    return 0;
}

/* The same, without one more copy of its code. */
__attribute__((noinline)) static int64_t exchange_aside(Link *link) { return exchange(link); }

/* The rest of a request whose step an errand has taken. The two answer as one. */
RARE static int64_t catch_up(Link *link) {
    Mailbox *box = link->box;
    link->ahead = false;
    if (link->lost || box->status || box->verb == STEP) return link->lost;
    const int64_t first = box->first_message, lost = exchange_aside(link);
    box->first_message = first;
    return lost;
}

HOT int64_t deliver(Link *link) {
    const int64_t lost = link->ahead ? catch_up(link) : exchange(link);
    if (link->on_messages && SELDOM(link->box->n_messages != link->n_heard) && lost != INTERRUPTED) link->on_messages();
    return lost ? lost : link->box->status;
}

LUNCO_EXPORT int64_t ask(Link *link) { return deliver(link); }

/* Some variables, each as its first entry, and the slots of their entries that the tape moves. */
typedef struct {
    int64_t n_variables;
    const int64_t *variables;
    int64_t n_slots;
    const int64_t *entries, *slots;
} Selection;

typedef struct {
    Link *link;
    Selection inputs, outputs;
    int64_t complete; /* the inputs are all that the FMU has */
    int64_t call;     /* its number in the journal */
} Settling;

static uint64_t hash_of(const Entry *entries, const Selection *outputs) {
    uint64_t hash = 0, bits;
    for (int64_t i = 0; i < outputs->n_slots; i++) {
        memcpy(&bits, &entries[outputs->entries[i]].value, sizeof bits);
        hash = (hash ^ bits ^ bits >> 32) * 0x9e3779b97f4a7c15u, hash ^= hash >> 29;
    }
    return hash;
}

LUNCO_EXPORT int64_t settle(const Settling *self, Frame *frame) {
    Mailbox *box = self->link->box;
    Entry *entries = box->entries;
    const Selection *inputs = &self->inputs, *outputs = &self->outputs;
    box->verb = SETTLE, box->conclusive = self->complete && !frame->trial;
    box->n_set = inputs->n_variables, box->n_get = outputs->n_variables;
    FOR (int64_t i = 0; i < inputs->n_variables; i++) entries[i].to_set = (int32_t)inputs->variables[i];
    FOR (int64_t i = 0; i < outputs->n_variables; i++) entries[i].to_get = (int32_t)outputs->variables[i];
    FOR (int64_t i = 0; i < inputs->n_slots; i++) copy(&entries[inputs->entries[i]].value, &frame->slots[inputs->slots[i]]);
    const int64_t status = deliver(self->link);
    if (SELDOM(self->link->journal))
        note(self->link->journal, self->call, status, status ? 0 : hash_of(entries, outputs) + box->ended, frame, inputs->n_slots,
             inputs->entries, inputs->slots);
    if (status) return status;
    FOR (int64_t i = 0; i < outputs->n_slots; i++) copy(&frame->slots[outputs->slots[i]], &entries[outputs->entries[i]].value);
    frame->stopping |= box->ended && !frame->trial;
    return 0;
}

typedef struct {
    Link *link;
    Selection inputs;
    int64_t period;
    int64_t exact;    /* the step ends exactly on the tick; otherwise all steps are of one length */
    int64_t deferred; /* the step goes with the next request, so that a tick is one exchange */
    int64_t call;
} Advancing;

static inline void note_step(const Advancing *self, const Frame *frame) {
    Mailbox *box = self->link->box;
    const Selection *inputs = &self->inputs;
    const double time = frame->tick * frame->dt, end = (frame->tick + self->period) * frame->dt;
    FOR (int64_t i = 0; i < inputs->n_slots; i++) copy(&box->entries[inputs->entries[i]].held, &frame->slots[inputs->slots[i]]);
    box->clock.from = box->start_time + time, box->clock.step_due = true;
    if (self->exact) box->clock.step = end - time;
    if (self->exact && box->substeps > 1) box->clock.step /= box->substeps;
}

LUNCO_EXPORT int64_t advance(const Advancing *self, Frame *frame) {
    Mailbox *box = self->link->box;
    const Selection *inputs = &self->inputs;
    if (!self->link->ahead) note_step(self, frame);
    int64_t status = 0;
    if (!self->deferred) box->verb = STEP, status = ask(self->link), frame->stopping |= box->ended;
    if (SELDOM(self->link->journal))
        note(self->link->journal, self->call, status, frame->tick, frame, inputs->n_slots, inputs->entries, inputs->slots);
    return status;
}

/* The two functions of the errand. A deferred step is taken in the last tick of its period, as it would be by settling. */
LUNCO_EXPORT int64_t prepare_step(const Advancing *self, const Frame *frame) {
    if ((frame->tick + self->deferred) % self->period) return false;
    if (frame->tick % self->period == 0) note_step(self, frame);
    return self->link->ahead = self->link->box->clock.step_due;
}

LUNCO_EXPORT int64_t step_ahead(const Advancing *self, const _Atomic int64_t *abandoned) {
    Link *link = self->link;
    link->abandoned = abandoned, link->box->verb = STEP;
    exchange_aside(link);
    link->abandoned = NULL;
    return link->box->step_ns;
}
