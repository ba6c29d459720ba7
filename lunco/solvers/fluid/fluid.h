/* One fluid's context, which part.py fills. */
#include "step.h"

enum { EXPLODED = 1, STARTS_INSIDE, DRIVEN_IN, TOO_LIGHT };
enum { MOST_PAIRS = 80, MOST_TOUCHES = 6 };
static const double REACH = 2, SKIN = 0.4; /* in spacings: of the kernel, and further in the lists of neighbours */

typedef struct { double corners[3][3], normal[3], centre[3], radius; } Face;

typedef struct {
    int64_t body, shape, n_faces, slot;             /* of its contact ports */
    const Face *faces;
    int64_t *near;                                  /* the faces that the fluid may reach */
    double size[3], local_origin[3], local_axes[9]; /* in its body's frame; the axes are rows */
    double origin[3], axes[9];                      /* in the world */
    int64_t n_near;                                 /* a shape with no faces counts as one */
    double force[3], torque[3];                     /* on it, the torque about its origin */
    double pressed;                                 /* the sum of normal forces */
    double stiffness;                               /* of the particles against it, N/m */
} Wall;

/* A wall within a particle's reach. `slope` is the density, over the rest density, that a metre towards it adds. */
typedef struct { Wall *wall; double distance, normal[3], slope; } Touch;

typedef struct {
    double density, rate, pressure; /* over the rest density; its change in a second; m²/s² */
    double acceleration[3];
    int64_t covered, n_touches;
    Touch touches[MOST_TOUCHES];
} Particle;

/* `apart` is from j to i, and `slope` times it is minus the kernel's gradient. */
typedef struct { int32_t i, j; double apart[3], slope; } Pair;
typedef struct { int64_t index, cell[3]; double at[3]; } Entry;

typedef struct {
    int64_t slot, points, count;
    double spacing, density, sound, viscosity, up[3];
    double *x, *v, *impulse; /* the state; the impulse is this tick's on the walls */
    int64_t n_walls;
    Wall *walls;
    Particle *particles;
    Pair *pairs;
    double *listed; /* where the particles were when their neighbours were listed */
    int64_t n_buckets, *buckets;
    Entry *entries;
    int64_t *firsts; /* of each entry's neighbours */
    int32_t *neighbours;
    int64_t *culprit, n_pairs;
} Fluid;

/* Lists each pair of neighbours once, unless no particle has moved by over `tolerance` since the last time. */
int64_t list_neighbours(Fluid *self, double tolerance);

/* Places the walls, and finds what of them is within the fluid's reach. */
void place_walls(Fluid *self, const Step *step);

/* Adds a particle's touches with a wall. Returns its distance from that wall, which is negative inside. */
double touch_wall(Particle *it, Wall *wall, const double *point, double reach);
