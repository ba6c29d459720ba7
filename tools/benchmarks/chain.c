/* The least that a master can do with a chain of FMI 3 instances: step, set and get, with no check but the status. */
#include "fmi3FunctionTypes.h"
#include "frame.h"

LUNCO_EXPORT double run_chain(fmi3DoStepTYPE *step, fmi3SetFloat64TYPE *set, fmi3GetFloat64TYPE *get, fmi3Instance *instances,
                              double dt, int count, int first, int end, fmi3ValueReference input, fmi3ValueReference output) {
    fmi3Boolean event, terminate, early;
    double reached, value = 0;
    for (int tick = first; tick < end; tick++) {
        value = 1;
        for (int i = 0; i < count; i++)
            if (step(instances[i], tick * dt, dt, true, &event, &terminate, &early, &reached) ||
                set(instances[i], &input, 1, &value, 1) || get(instances[i], &output, 1, &value, 1))
                return 0;
    }
    return value;
}
