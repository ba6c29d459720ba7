/* Measures a soft block. Its elasticity is MuJoCo's. */
#include "step.h"

typedef struct { double compression, strain, volume; } Ports;
typedef struct { int64_t nodes[2]; double length; } Span;
typedef struct { int64_t nodes[4]; } Tetrahedron;

typedef struct {
    int64_t slot, body;
    int64_t n_columns;
    const Span *columns; /* from bottom to top */
    int64_t n_edges;
    const Span *edges;
    int64_t n_tetrahedra;
    const Tetrahedron *tetrahedra;
} Gauge;

static double stretch(const double *at, const Span *span) {
    double along[3];
    add_scaled(along, at + 3 * span->nodes[1], at + 3 * span->nodes[0], -1);
    return norm(along) - span->length;
}

HOOK(publish, Gauge) {
    const double *at = step->d->xpos + 3 * self->body;
    Ports *out = (Ports *)(step->slots + self->slot);
    *out = (Ports){0};
    EACH(const Span, it, columns) out->compression -= stretch(at, it) / self->n_columns;
    EACH(const Span, it, edges) out->strain = fmax(out->strain, fabs(stretch(at, it)) / it->length);
    EACH(const Tetrahedron, it, tetrahedra) {
        double sides[3][3];
        for (int i = 0; i < 3; i++) add_scaled(sides[i], at + 3 * it->nodes[i + 1], at + 3 * it->nodes[0], -1);
        cross(sides[0], sides[0], sides[1]);
        if (dot(sides[0], sides[2]) <= 0) return 1;
        out->volume += dot(sides[0], sides[2]) / 6;
    }
    return 0;
}
