/* Carries out one request: the life of an instance, from loading its binary to freeing it. */
#include "../host.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void log_fmi2(void *box, fmi2String name, fmi2Status status, fmi2String category, fmi2String format, ...) {
    char text[sizeof((Message *)0)->text];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format ? format : "", arguments);
    va_end(arguments);
    if (box) log_message(box, status, category, text);
    else fprintf(stderr, "%s: %s\n", name ? name : "FMU", text); /* it has lost the pointer that it was given */
}

static void log_fmi3(void *box, fmi3Status status, fmi3String category, fmi3String text) {
    log_message(box, status, category, text);
}

static int load(Host *host) {
    const size_t n = host->box->n_entries + 1;
    host->settings = host->parcel, host->parcel = (Parcel){0};
    host->references = malloc(n * sizeof(uint32_t)), host->sizes = malloc(n * sizeof(size_t)), host->values = malloc(n * 8);
    if (!host->references || !host->sizes || !host->values) return say(host, ERROR_STATUS, "there is no memory");
    if (!(host->library = open_library(host, setting(host, LIBRARY)))) return ERROR_STATUS;
#define FIND(name) host->name = (name##TYPE *)find_symbol(host->library, #name);
    FUNCTIONS(FIND)
    find_accessors(host);
    return 0;
}

/* After an error an instance may only be freed, and after a fatal one not even that. */
static void free_instance(Host *host) {
    if (host->instance && host->worst < FATAL) {
        free_state(host, &host->state);
        if (host->mode >= IN_EVENT && host->worst < ERROR_STATUS) CALL(Terminate, Terminate);
        if (host->worst < FATAL && host->fmi2FreeInstance && host->box->version == 2) host->fmi2FreeInstance(host->instance);
        if (host->worst < FATAL && host->fmi3FreeInstance && host->box->version == 3) host->fmi3FreeInstance(host->instance);
    }
    host->instance = host->state = NULL, host->mode = ABSENT, host->worst = OK;
}

static int instantiate(Host *host) {
    Mailbox *box = host->box;
    const char *name = setting(host, NAME), *token = setting(host, TOKEN), *resources = setting(host, RESOURCES);
    const bool exchange = box->feedthrough == MODEL_EXCHANGE, events = box->feedthrough == EVENT_MODE;
    free_instance(host);
    box->ended = false;
    if (box->version == 2) {
        if (!host->fmi2Instantiate) return checked(host, "fmi2Instantiate", MISSING);
        memcpy(&host->callbacks, &(fmi2CallbackFunctions){log_fmi2, calloc, free, NULL, box}, sizeof host->callbacks);
        host->instance = host->fmi2Instantiate(name, exchange ? fmi2ModelExchange : fmi2CoSimulation, token, resources,
                                               &host->callbacks, fmi2False, (fmi2Boolean)box->logging);
    } else if (exchange) {
        if (!host->fmi3InstantiateModelExchange) return checked(host, "fmi3InstantiateModelExchange", MISSING);
        host->instance = host->fmi3InstantiateModelExchange(name, token, resources, false, box->logging, box, log_fmi3);
    } else {
        if (!host->fmi3InstantiateCoSimulation) return checked(host, "fmi3InstantiateCoSimulation", MISSING);
        host->instance = host->fmi3InstantiateCoSimulation(name, token, resources, false, box->logging, events,
                                                           events && box->variable_steps, NULL, 0, box, log_fmi3, NULL);
    }
    if (!host->instance) return say(host, ERROR_STATUS, "the FMU could not be instantiated");
    host->mode = INSTANTIATED;
    return 0;
}

static int configure(Host *host) {
    TRY(FMI(fmi3EnterConfigurationMode));
    TRY(set_inputs(host, false));
    return FMI(fmi3ExitConfigurationMode);
}

static int initialize(Host *host) {
    const double tolerance = host->box->tolerance, start = host->box->start_time;
    if (host->box->version == 2) TRY(FMI(fmi2SetupExperiment, tolerance > 0, tolerance, start, fmi2False, 0));
    TRY(set_inputs(host, false));
    host->mode = INITIALIZING;
    if (host->box->version == 2) return FMI(fmi2EnterInitializationMode);
    return FMI(fmi3EnterInitializationMode, tolerance > 0, tolerance, start, false, 0);
}

static int begin(Host *host) {
    const int64_t how = host->box->feedthrough;
    TRY(CALL(ExitInitializationMode, ExitInitializationMode));
    host->mode = how == EVENT_MODE || how == MODEL_EXCHANGE ? IN_EVENT : RUNNING;
    if (host->mode == IN_EVENT) TRY(handle_event(host));
    return get_outputs(host);
}

/* A step that has failed half way leaves nothing to go on from. */
HOT int step(Host *host) {
    const int status = take_step(host);
    if (status && host->worst < ERROR_STATUS) host->worst = ERROR_STATUS;
    host->box->clock.step_due = status != 0;
    return status;
}

/* The outputs for these inputs, at the present time, by calls that the standard allows. */
HOT int evaluate(Host *host) {
    Mailbox *box = host->box;
    if (SELDOM(box->ended)) return get_outputs(host);
    if (MOSTLY(box->feedthrough == DIRECT) || host->mode == INITIALIZING) {
        TRY(set_inputs(host, false));
    } else if (inputs_differ(host, false)) {
        if (box->feedthrough == ROLLBACK) return probe(host);
        TRY(enter_event(host));
        TRY(set_inputs(host, false));
    }
    if (MOSTLY(host->mode != IN_EVENT) || !box->conclusive) return get_outputs(host);
    TRY(iterate_event(host));
    TRY(get_outputs(host));
    return resume(host);
}

/* lunco's own FMUs get over a failed evaluation, as at a loop's bad guess. */
HOT int answer(Host *host) {
    if (host->box->clock.step_due) TRY(step(host));
    const int status = evaluate(host);
    if (host->box->feedthrough == DIRECT) host->worst = OK;
    return status;
}

static int save(Host *host) {
    void *state = NULL;
    size_t size = 0;
    int status = CALL(GetFMUstate, GetFMUState, &state);
    if (!status) status = CALL(SerializedFMUstateSize, SerializedFMUStateSize, state, &size);
    if (!status) status = resize(host, size);
    if (!status) status = CALL(SerializeFMUstate, SerializeFMUState, state, (void *)host->parcel.bytes, size);
    return status ? status : free_state(host, &state);
}

static int restore(Host *host) {
    void *state = NULL;
    TRY(CALL(DeSerializeFMUstate, DeserializeFMUState, (void *)host->parcel.bytes, host->parcel.size, &state));
    TRY(CALL(SetFMUstate, SetFMUState, state));
    return free_state(host, &state);
}

static int unload(Host *host) {
    const bool fatal = host->worst == FATAL;
    free_instance(host);
    free_integrator(host);
    if (host->library && !fatal) close_library(host->library);
    free(host->settings.bytes), free(host->parcel.bytes), free(host->references), free(host->sizes), free(host->values);
    *host = (Host){.box = host->box};
    return 0;
}

static int move_chunk(Host *host) {
    Mailbox *box = host->box;
    const size_t left = box->size - box->offset, size = left < CHUNK ? left : CHUNK;
    if (box->verb == PUT) TRY(resize(host, box->size));
    if (size && box->verb == PUT) memcpy(host->parcel.bytes + box->offset, box->chunk, size);
    if (size && box->verb == TAKE) memcpy(box->chunk, host->parcel.bytes + box->offset, size);
    return 0;
}

static int (*const HANDLERS[])(Host *) = {
    [PUT] = move_chunk,      [TAKE] = move_chunk,       [LOAD] = load,       [INSTANTIATE] = instantiate,
    [CONFIGURE] = configure, [INITIALIZE] = initialize, [BEGIN] = begin,     [SETTLE] = answer,
    [STEP] = step,           [SAVE] = save,             [RESTORE] = restore, [CLOSE] = unload,
};

/* An instance that has failed is called no more. */
HOT void execute(Host *host) {
    Mailbox *box = host->box;
    if (SELDOM(host->worst >= ERROR_STATUS) && box->verb > INSTANTIATE && box->verb < CLOSE) {
        box->status = host->worst;
        return;
    }
    box->first_message = box->n_messages, box->failure[0] = 0;
    box->status = box->verb == SETTLE ? answer(host) : box->verb == STEP ? step(host) : HANDLERS[box->verb](host);
    box->size = (int64_t)host->parcel.size;
}
