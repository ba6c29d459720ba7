#include "step.h"

typedef struct { int64_t slot, body, turns; double origin[3], direction[3], limit; } Actuator;
typedef struct { int64_t n_actuators; const Actuator *actuators; } Actuators;

HOOK(load, Actuators) {
    EACH(const Actuator, it, actuators) {
        double point[3], effort[3] = {0};
        add_scaled(effort, effort, it->direction, clamp(step->slots[it->slot], it->turns ? -it->limit : 0, it->limit));
        rotate(effort, step->d->xmat + 9 * it->body, effort);
        place(step, point, it->body, it->origin);
        push(step, it->body, point, it->turns ? NULL : effort, it->turns ? effort : NULL);
    }
    return 0;
}
