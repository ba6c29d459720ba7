/* Set, step and get on an FMI 3 instance that lunco built. Instance.settle and Instance.step are the reference. */
#include <math.h>
#include <stdbool.h>
#include <stddef.h>

#include "frame.h"

enum { FLOAT64, INT32, BOOLEAN, TYPES };
enum { FMI_WARNING = 1, FAILED = 1, OUT_OF_RANGE };

typedef int (*Accessor)(void *instance, const uint32_t *references, size_t n, void *values, size_t n_values);
typedef int (*DoStep)(void *instance, double time, double step, bool no_rollback, bool *event, bool *terminate,
                      bool *early, double *reached);

/* Filled when the FMU is instantiated. */
typedef struct {
    void *instance;
    Accessor set[TYPES], get[TYPES];
    DoStep do_step;
} Fmu;

/* Variables of one type. */
typedef struct {
    int64_t count;
    const uint32_t *references;
    const int64_t *slots;
} Group;

typedef struct {
    const Fmu *fmu;
    int64_t period;
    void *buffer;
    Group inputs[TYPES], outputs[TYPES];
} Exchange;

static int64_t set_inputs(const Exchange *exchange, const Frame *frame) {
    for (int type = 0; type < TYPES; type++) {
        const Group *group = &exchange->inputs[type];
        if (!group->count) continue;
        for (int64_t i = 0; i < group->count; i++) {
            const double value = frame->slots[group->slots[i]];
            if (type == FLOAT64) ((double *)exchange->buffer)[i] = value;
            else if (type == BOOLEAN) ((bool *)exchange->buffer)[i] = value >= 0.5;
            else if (fabs(value) < 2147483647.5) ((int32_t *)exchange->buffer)[i] = (int32_t)nearbyint(value);
            else if (frame->initializing) ((int32_t *)exchange->buffer)[i] = 0;
            else return OUT_OF_RANGE + group->references[i];
        }
        const Fmu *fmu = exchange->fmu;
        if (fmu->set[type](fmu->instance, group->references, group->count, exchange->buffer, group->count) > FMI_WARNING)
            return FAILED;
    }
    return 0;
}

LUNCO_EXPORT int64_t settle(const Exchange *exchange, Frame *frame) {
    const Fmu *fmu = exchange->fmu;
    const int64_t status = set_inputs(exchange, frame);
    if (status) return status;
    for (int type = 0; type < TYPES; type++) {
        const Group *group = &exchange->outputs[type];
        if (!group->count) continue;
        if (fmu->get[type](fmu->instance, group->references, group->count, exchange->buffer, group->count) > FMI_WARNING)
            return FAILED;
        for (int64_t i = 0; i < group->count; i++)
            frame->slots[group->slots[i]] = type == FLOAT64 ? ((double *)exchange->buffer)[i]
                                            : type == INT32 ? (double)((int32_t *)exchange->buffer)[i]
                                                            : (double)((bool *)exchange->buffer)[i];
    }
    return 0;
}

LUNCO_EXPORT int64_t advance(const Exchange *exchange, Frame *frame) {
    const Fmu *fmu = exchange->fmu;
    const int64_t status = set_inputs(exchange, frame);
    if (status) return status;
    const double time = frame->tick * frame->dt, end = (frame->tick + exchange->period) * frame->dt;
    bool event, terminate, early;
    double reached;
    if (fmu->do_step(fmu->instance, time, end - time, false, &event, &terminate, &early, &reached) > FMI_WARNING)
        return FAILED;
    frame->stopping |= terminate;
    return 0;
}
