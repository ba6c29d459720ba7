/* The contact ports of bodies with colliders below them. */
#include "step.h"

enum { CONTACT, FORCE, PEAK };

typedef struct { int64_t own, body; } Piece; /* the first slots of a collider and of its body */

typedef struct {
    int64_t n_bodies;
    const int64_t *bodies;
    int64_t n_pieces;
    const Piece *pieces;
} Compounds;

HOOK(finish, Compounds) {
    EACH(const int64_t, slot, bodies) {
        double *total = step->slots + *slot;
        total[CONTACT] = total[FORCE] = 0, total[PEAK] = step->substep ? total[PEAK] : 0;
    }
    EACH(const Piece, piece, pieces) {
        const double *own = step->slots + piece->own;
        double *total = step->slots + piece->body;
        total[CONTACT] = fmax(total[CONTACT], own[CONTACT]), total[FORCE] += own[FORCE];
        total[PEAK] = fmax(total[PEAK], total[FORCE]);
    }
    return 0;
}
