/* Joints, as coordinates that are measured, driven, limited or locked. __init__.py fills these in. */
#include "step.h"

/* What an axis measures: three slides, three turns, and from SPIN the rates of turning about the first frame's axes. */
enum { SLIDE = 0, TURN = 3, DISTANCE = 6, CONE, GEAR, SPIN };

typedef struct { double coordinate, rate, effort, effort_peak, servo_target, drive_target, drive_velocity; } AxisPorts;
typedef struct { double stiffness, damping, target, velocity, constant, limit; } Law;

/* It acts through one of MuJoCo's slides or hinges if it has one, and otherwise through the rows of its tendon. */
typedef struct {
    int64_t joint, measures, slot, id, tendon, locked; /* -1 for no slot, id or tendon */
    double low, high;
    double give;               /* one over the inertia that it moves */
    double gains[2], servo[2]; /* stiffness and damping */
    double target, velocity, limit, crush;
    double viscosity;          /* damping that is not the drive's */
    double value, held, set;   /* state: the coordinate, where a lock holds it, and how far it has been crushed */
    double rate, gradient[6];  /* scratch: the force and torque on body1 for a unit of effort */
    double saturated, yielding; /* scratch: the effort while its limit holds it, and the spring's while it is crushed */
    double effort, stop;       /* scratch: what its rows exerted, as drive or lock and as limit */
} Axis;

typedef struct {
    int64_t reaction, strength, broken_slot, swing, crushed; /* slots, or -1 */
    int64_t first, n_axes, bodies[2];
    int64_t child;         /* the side that hangs on it in a tree, or -1 */
    int64_t twist, winds;  /* the frames' axis, and whether whole turns about it are counted */
    int64_t posed;         /* whether any axis is measured from the bodies' poses */
    int64_t hinges[2];     /* of a gear */
    double factors[2], hand, frames[2][12], cone[2], ratings[2]; /* a frame is an origin and three axes, in its body */
    double broken;         /* state */
    double point[3], angle; /* scratch: the second frame's origin, and the swing */
} Joint;

typedef struct {
    int64_t n_joints;
    Joint *joints;
    int64_t n_axes;
    Axis *axes;
    const int64_t *axis_of; /* by tendon, or -1 */
    double *rates, *kept;   /* room for the velocities at the substep's start, and for what reactions.c borrows */
} Joints;

#define EACH_AXIS(axis, joint) for (Axis *axis = self->axes + (joint)->first; axis < self->axes + (joint)->first + (joint)->n_axes; axis++)

static inline AxisPorts *ports_of(const Step *step, const Axis *axis) { return (AxisPorts *)(step->slots + axis->slot); }

void measure(const Joints *self, const Step *step, Joint *joint);

Law law_of(const Joints *self, const Step *step, const Axis *axis);
double effort_at(Law law, double value, double rate);
void prepare_drive(const Joints *self, Step *step, const Axis *axis);
void review_drive(const Joints *self, Step *step, Axis *axis);
void finish_drive(const Joints *self, const Step *step, Axis *axis);

Axis *axis_at(const Joints *self, const mjData *d, int row);
void prepare_rows(const Joints *self, Step *step, const Axis *axis);
void aim_rows(const Joints *self, const Step *step);
void collect_rows(const Joints *self, const Step *step);

void break_overloaded(const Joints *self, Step *step);
void write_reactions(const Joints *self, const Step *step);
