/* Signed distances to colliders. */
#include "fluid.h"

static double unit(double *v) {
    const double length = norm(v);
    if (length > 0) v[0] /= length, v[1] /= length, v[2] /= length;
    else v[2] = 1;
    return length;
}

/* Of a box about the origin. */
static double to_box(const double *half, const double *point, double *normal) {
    int nearest = 0;
    double beyond[3];
    for (int i = 0; i < 3; i++) {
        beyond[i] = fabs(point[i]) - half[i], normal[i] = beyond[i] > 0 ? copysign(beyond[i], point[i]) : 0;
        if (beyond[i] > beyond[nearest]) nearest = i;
    }
    if (beyond[nearest] > 0) return unit(normal);
    return normal[nearest] = copysign(1, point[nearest]), beyond[nearest];
}

double distance_to(const mjModel *m, const Wall *wall, const double *p, double *normal) {
    const double *size = m->geom_size + 3 * wall->geom;
    switch (m->geom_type[wall->geom]) {
    case mjGEOM_PLANE: return copy(normal, (double[]){0, 0, 1}, 3), p[2];
    case mjGEOM_BOX: return to_box(size, p, normal);
    case mjGEOM_SPHERE: return copy(normal, p, 3), unit(normal) - size[0];
    case mjGEOM_CAPSULE: return copy(normal, (double[]){p[0], p[1], p[2] - clamp(p[2], -size[1], size[1])}, 3), unit(normal) - size[0];
    case mjGEOM_CYLINDER: {
        const double out = sqrt(p[0] * p[0] + p[1] * p[1]), distance = to_box((double[]){size[0], INFINITY, size[1]}, (double[]){out, 0, p[2]}, normal);
        if (out > 0) normal[1] = normal[0] * p[1] / out, normal[0] *= p[0] / out;
        return distance;
    }
    case mjGEOM_ELLIPSOID: { /* to first order, which is exact at the surface */
        const double scaled[] = {p[0] / size[0], p[1] / size[1], p[2] / size[2]}, radius = norm(scaled);
        for (int i = 0; i < 3; i++) normal[i] = scaled[i] / size[i];
        const double slope = unit(normal);
        return slope > 0 ? radius * (radius - 1) / slope : -size[2];
    }
    default: { /* a convex mesh: too little beyond its edges, and exact elsewhere */
        double distance = -INFINITY;
        for (const double *plane = wall->planes; plane < wall->planes + 4 * wall->n_planes; plane += 4)
            if (dot(plane, p) - plane[3] > distance) distance = dot(plane, p) - plane[3], copy(normal, plane, 3);
        return distance;
    }
    }
}
