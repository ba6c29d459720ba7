/* Events, co-simulation steps and rollback. */
#include <math.h>

#include "../host.h"

enum { MOST_ITERATIONS = 1000, MOST_HALVINGS = 10, MOST_RETURNS = 100000 };
/* Of a step: times nearer than this are one instant, and this is what a rollback advances by. */
static const double NEGLIGIBLE = 1e-9;

static bool has_events(const Host *host) {
    return host->box->feedthrough == EVENT_MODE || host->box->feedthrough == MODEL_EXCHANGE;
}

RARE static double slack_of(double time, double step) { return NEGLIGIBLE * fmax(step, 1e-3 * fabs(time)); }

static int enter_event(Host *host) {
    if (host->mode == IN_EVENT) return 0;
    host->mode = IN_EVENT;
    return CALL(EnterEventMode, EnterEventMode);
}

static int iterate_event(Host *host) {
    Mailbox *box = host->box;
    for (int i = 0; i < MOST_ITERATIONS; i++) {
        fmi3Boolean again = false, terminate = false, unused, announced = false;
        double next = INFINITY;
        if (box->version == 2) {
            fmi2EventInfo info = {0};
            TRY(FMI(fmi2NewDiscreteStates, &info));
            again = info.newDiscreteStatesNeeded, terminate = info.terminateSimulation;
            announced = info.nextEventTimeDefined, next = info.nextEventTime;
        } else {
            TRY(FMI(fmi3UpdateDiscreteStates, &again, &terminate, &unused, &unused, &announced, &next));
        }
        box->clock.next_event = announced ? next : INFINITY;
        if ((box->ended = terminate) || !again) return 0;
    }
    return say(host, ERROR_STATUS, "an event at t = %.9g s does not settle in %d iterations", box->clock.time, MOST_ITERATIONS);
}

static int resume(Host *host) {
    if (host->box->ended) return 0;
    host->mode = RUNNING;
    if (host->box->feedthrough == EVENT_MODE) return FMI(fmi3EnterStepMode);
    return CALL(EnterContinuousTimeMode, EnterContinuousTimeMode);
}

int handle_event(Host *host) {
    TRY(enter_event(host));
    TRY(iterate_event(host));
    return resume(host);
}

static int free_state(Host *host, void **state) {
    const int status = *state ? CALL(FreeFMUstate, FreeFMUState, state) : 0;
    *state = NULL;
    return status;
}

/* The standard lets a host hand an old state back for reuse, but FMUs get that wrong more often than a new one. */
static int remember(Host *host) {
    TRY(free_state(host, &host->state));
    return CALL(GetFMUstate, GetFMUState, &host->state);
}

typedef struct {
    fmi3Boolean event, terminate, early;
    double reached;
} Outcome;

/* It promises that no earlier state will be set, since some FMUs otherwise take a step for a trial and undo it. A snapshot is
 * therefore restored in a new instance. */
HOT int do_step(Host *host, double time, double step, Outcome *outcome) {
    *outcome = (Outcome){.reached = time};
    if (MOSTLY(host->box->version == 3))
        return FMI(fmi3DoStep, time, step, true, &outcome->event, &outcome->terminate, &outcome->early, &outcome->reached);
    const int status = FMI(fmi2DoStep, time, step, fmi2True);
    if (status != DISCARD) return status;
    fmi2Boolean terminated = fmi2False; /* an FMU that cannot tell discards these questions too */
    if (host->fmi2GetBooleanStatus && host->fmi2GetBooleanStatus(host->instance, fmi2Terminated, &terminated) > fmi2Warning)
        terminated = fmi2False;
    if (host->fmi2GetRealStatus && host->fmi2GetRealStatus(host->instance, fmi2LastSuccessfulTime, &outcome->reached) > fmi2Warning)
        outcome->reached = time;
    outcome->terminate = terminated;
    return terminated ? 0 : DISCARD;
}

/* The next part of a step: the rest of it, unless that is longer than `longest` or passes an announced event. */
RARE static double next_part(const Mailbox *box, double from, double step, double longest) {
    const double time = box->clock.time, until_event = box->clock.next_event - time, slack = slack_of(from, step);
    double length = time == from ? step : from + step - time;
    if (longest < length - slack) length = longest;
    return box->variable_steps && until_event > slack && until_event < length - slack ? until_event : length;
}

/* One communication step. Early returns, time events and discards cut it into parts. */
HOT int cosimulate(Host *host, double from, double step) {
    Mailbox *box = host->box;
    Clock *clock = &box->clock;
    const double end = from + step;
    const bool rewinds = box->version == 2 && box->retry;
    double longest = step;
    clock->time = from;
    for (int returns = 0, halvings = 0; returns < MOST_RETURNS; returns++) {
        const double time = clock->time;
        const double length = returns || clock->next_event <= end ? next_part(box, from, step, longest) : step;
        if (SELDOM(rewinds)) TRY(remember(host));
        Outcome outcome;
        const int status = do_step(host, time, length, &outcome);
        if (status == DISCARD) { /* FMI 3 is then as it was before the call; FMI 2 must be taken back */
            if (!box->variable_steps || (box->version == 2 && !rewinds) || halvings++ == MOST_HALVINGS)
                return say(host, ERROR_STATUS, "the FMU discarded a step of %.6g s from t = %.9g s, and got to t = %.9g s. #discard#",
                           length, time, box->version == 2 ? outcome.reached : time);
            if (rewinds) TRY(FMI(fmi2SetFMUstate, host->state));
            longest = length / 2;
            continue;
        }
        TRY(status);
        clock->time = SELDOM(outcome.early || outcome.terminate) ? outcome.reached : time + length;
        if (SELDOM(box->ended = outcome.terminate)) return 0;
        if (SELDOM(box->feedthrough == EVENT_MODE) && (outcome.event || clock->time >= clock->next_event - slack_of(from, step)))
            TRY(handle_event(host));
        if (box->ended || clock->time >= end || clock->time >= end - slack_of(from, step)) return 0;
    }
    return say(host, ERROR_STATUS, "events pile up at t = %.9g s", clock->time);
}

HOT int take_step(Host *host) {
    Mailbox *box = host->box;
    Clock *clock = &box->clock;
    if (SELDOM(box->ended)) return 0;
    if (SELDOM(has_events(host)) && inputs_differ(host, true)) TRY(enter_event(host)); /* a held input jumps */
    TRY(set_inputs(host, true));
    if (SELDOM(host->mode == IN_EVENT)) TRY(handle_event(host));
    for (int64_t i = 0; i < box->substeps && !box->ended; i++) {
        const double from = clock->from + (double)i * clock->step;
        if (SELDOM(box->feedthrough == MODEL_EXCHANGE)) TRY(integrate(host, from + clock->step, slack_of(clock->time, clock->step)));
        else TRY(cosimulate(host, from, clock->step));
    }
    return 0;
}

/* Outputs for new inputs, where no get may follow a set: take a negligible step, read, and go back. */
__attribute__((noinline)) static int probe(Host *host) {
    Mailbox *box = host->box;
    Outcome outcome;
    TRY(remember(host));
    int status = set_inputs(host, false);
    if (!status) status = do_step(host, box->clock.time, slack_of(box->clock.time, box->clock.step), &outcome);
    if (!status) status = get_outputs(host);
    for (int64_t i = 0; i < box->n_set; i++) box->entries[box->entries[i].to_set].current = NAN;
    if (status == FATAL) return status;
    TRY(CALL(SetFMUstate, SetFMUState, host->state));
    host->worst = OK; /* the standard lets a restored state undo an error */
    return status;
}
