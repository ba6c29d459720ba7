/* Wind and tearing. The membrane itself is MuJoCo's. */
#include "step.h"

enum { NEGATIVE_DENSITY = 1, TOO_LIGHT, STIFFNESSES = 21 /* numbers in an element's share of flex_stiffness */ };

typedef struct { double wind[3], air_density, wind_force[3], strain, torn, faces[]; } Ports;

/* `rest` is the inverse of the matrix of dot products of its first two sides, unstretched. */
typedef struct { int64_t nodes[3], face; double rest[4]; } Triangle;

typedef struct {
    int64_t slot, body, dof;
    double drag, tear_strain;
    int64_t n_triangles;
    const Triangle *triangles;
    int64_t *whole;
    double *stiffness; /* the model's, from this flex on */
} Sheet;

static void sides(const Sheet *self, const Step *step, const Triangle *it, double *a, double *b) {
    const double *at = step->d->xpos + 3 * self->body;
    add_scaled(a, at + 3 * it->nodes[1], at + 3 * it->nodes[0], -1), add_scaled(b, at + 3 * it->nodes[2], at + 3 * it->nodes[0], -1);
}

/* The largest change of length over length, in any direction. */
static double strain_of(const Sheet *self, const Step *step, const Triangle *it) {
    double a[3], b[3];
    sides(self, step, it, a, b);
    const double aa = dot(a, a), ab = dot(a, b), bb = dot(b, b), *rest = it->rest;
    const double mean = (rest[0] * aa + rest[3] * bb) / 2 + rest[1] * ab;
    const double product = (rest[0] * rest[3] - rest[1] * rest[2]) * (aa * bb - ab * ab);
    return sqrt(mean + sqrt(fmax(mean * mean - product, 0))) - 1;
}

/* Each triangle is a flat plate, pressed by the part of the relative wind that is along its normal. */
HOOK(load, Sheet) {
    Ports *ports = (Ports *)(step->slots + self->slot);
    if (ports->air_density < 0) return NEGATIVE_DENSITY;
    memset(ports->wind_force, 0, sizeof ports->wind_force);
    EACH(const Triangle, it, triangles) {
        double a[3], b[3], normal[3], relative[3];
        sides(self, step, it, a, b), cross(normal, a, b);
        const double twice_area = norm(normal);
        if (!self->whole[it - self->triangles] || !twice_area) continue;
        for (int corner = 0; corner < 3; corner++) {
            const int64_t dof = self->dof + 3 * it->nodes[corner];
            add_scaled(relative, ports->wind, step->d->qvel + dof, -1);
            const double speed = dot(relative, normal) / twice_area;
            const double rate = ports->air_density / 2 * self->drag * fabs(speed) * twice_area / 6; /* N s/m */
            if (rate * step->h > step->m->body_mass[self->body + it->nodes[corner]] / 4) return TOO_LIGHT;
            add_scaled(step->d->qfrc_applied + dof, step->d->qfrc_applied + dof, normal, rate * speed / twice_area);
            add_scaled(ports->wind_force, ports->wind_force, normal, rate * speed / twice_area);
        }
    }
    return 0;
}

/* Only the worst face goes in a substep, since that may relieve the others. */
HOOK(finish, Sheet) {
    double worst = self->tear_strain;
    int64_t face = -1;
    if (isinf(worst)) return 0;
    EACH(const Triangle, it, triangles) {
        const double strain = self->whole[it - self->triangles] ? strain_of(self, step, it) : 0;
        if (strain > worst) worst = strain, face = it->face;
    }
    for (int64_t n = 0; n < self->n_triangles; n++) {
        if (self->triangles[n].face != face) continue;
        self->whole[n] = 0;
        memset(self->stiffness + STIFFNESSES * n, 0, STIFFNESSES * sizeof(double));
    }
    return 0;
}

HOOK(publish, Sheet) {
    Ports *out = (Ports *)(step->slots + self->slot);
    out->strain = out->torn = 0;
    EACH(const Triangle, it, triangles) {
        if ((out->faces[it->face] = self->whole[it - self->triangles])) out->strain = fmax(out->strain, strain_of(self, step, it));
        else out->torn += it == self->triangles || it[-1].face != it->face;
    }
    return 0;
}
