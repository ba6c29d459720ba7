/* What the hooks of a Part see. part.py says when each hook is called. */
#ifndef LUNCO_STEP_H
#define LUNCO_STEP_H

#include <math.h>
#include <mujoco/mujoco.h>
#include <string.h>

#include "frame.h"

typedef struct {
    mjModel *m;
    mjData *d;
    Frame *frame;
    double *slots;
    double h;        /* seconds in a substep */
    double time;     /* at the start of this substep; in `publish`, of the state that is published */
    int64_t substep; /* from 0 */
    int64_t substeps;
    int64_t attempt; /* at this substep, from 0 */
    int64_t smooth;  /* Runge-Kutta is to be used. `prepare` clears it for anything stiff */
    int64_t again;   /* `review` sets it to have the substep undone and taken again */
    int64_t fresh;   /* in `publish`: no step has been completed, so there is nothing to difference */
} Step;

static const double LET_GO = 1e15; /* the efc_R that impacts.c gives a contact which no force can open */

/* A hook returns 0, or a positive status that stops the run and that the part's `explain` puts in words. */
#define HOOK(name, Type) LUNCO_EXPORT int64_t name(Type *self, Step *step)

/* Over a table that the context holds as `int64_t n_things; Thing *things;`. */
#define EACH(Type, item, table) for (Type *item = self->table; item < self->table + self->n_##table; item++)

/* MJ(mj_ray)(...) calls into the MuJoCo that Python has loaded, so nothing is linked against it. */
__attribute__((weak)) void *(*lunco_find)(const char *name);
__attribute__((weak)) LUNCO_EXPORT void find_with(void *(*find)(const char *)) { lunco_find = find; }
#define MJ(name) \
    __extension__({ \
        static __typeof__(&name) found; \
        if (!found) found = (__typeof__(&name))lunco_find(#name); \
        found; \
    })

static inline void copy(double *to, const double *from, int64_t n) { memcpy(to, from, n * sizeof *to); }
static inline double dot(const double *a, const double *b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }
static inline double norm(const double *a) { return sqrt(dot(a, a)); }
static inline double clamp(double value, double low, double high) { return value < low ? low : value > high ? high : value; }

/* `out` may be one of the arguments of these. */
static inline void cross(double *out, const double *a, const double *b) {
    copy(out, (double[]){a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]}, 3);
}
static inline void add_scaled(double *out, const double *a, const double *b, double scale) {
    for (int i = 0; i < 3; i++) out[i] = a[i] + b[i] * scale;
}
static inline void rotate(double *out, const double *matrix, const double *v) {
    copy(out, (double[]){dot(matrix, v), dot(matrix + 3, v), dot(matrix + 6, v)}, 3);
}
static inline void rotate_back(double *out, const double *matrix, const double *v) {
    double turned[3];
    for (int i = 0; i < 3; i++) turned[i] = matrix[i] * v[0] + matrix[3 + i] * v[1] + matrix[6 + i] * v[2];
    copy(out, turned, 3);
}

/* The rest is valid in `load`, `aim` and `publish`. Bodies are MuJoCo's numbers, 0 being the world. */

/* A point of a body's frame, in the world. */
static inline void place(const Step *step, double *out, int64_t body, const double *local) {
    rotate(out, step->d->xmat + 9 * body, local);
    add_scaled(out, out, step->d->xpos + 3 * body, 1);
}

/* Of the body's material at a point of the world. Its spin is the first three numbers of its `cvel`. */
static inline void velocity_at(const Step *step, double *out, int64_t body, const double *point) {
    const double *twist = step->d->cvel + 6 * body;
    double arm[3];
    add_scaled(arm, point, step->d->subtree_com + 3 * step->m->body_rootid[body], -1);
    cross(arm, twist, arm);
    add_scaled(out, twist + 3, arm, 1);
}

/* For `load`, in world axes. A NULL point is the centre of mass, and a NULL force or torque is none. */
static inline void push(const Step *step, int64_t body, const double *point, const double *force, const double *torque) {
    double *wrench = step->d->xfrc_applied + 6 * body, moment[3];
    if (force) add_scaled(wrench, wrench, force, 1);
    if (torque) add_scaled(wrench + 3, wrench + 3, torque, 1);
    if (!force || !point) return;
    add_scaled(moment, point, step->d->xipos + 3 * body, -1);
    cross(moment, moment, force);
    add_scaled(wrench + 3, wrench + 3, moment, 1);
}

/* In `finish`: counts a normal force in the contact ports of a collider, which start at this slot. */
static inline void add_contact(const Step *step, int64_t slot, double force) {
    double *ports = step->slots + slot;
    ports[0] = 1, ports[1] += force, ports[2] = fmax(ports[2], ports[1]);
}

#endif
