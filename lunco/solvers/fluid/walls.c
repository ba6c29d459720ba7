/* Where particles meet colliders. */
#include "fluid.h"

enum { PLANE, BOX, ELLIPSOID, CAPSULE, CYLINDER, TRIANGLES };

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

/* The signed distance and the outward normal, in the wall's frame. */
static double to_solid(const Wall *wall, const double *p, double *normal) {
    const double *size = wall->size;
    switch (wall->shape) {
    case PLANE: return copy(normal, (double[]){0, 0, 1}, 3), p[2];
    case BOX: return to_box(size, p, normal);
    case CAPSULE: return copy(normal, (double[]){p[0], p[1], p[2] - clamp(p[2], -size[2], size[2])}, 3), unit(normal) - size[0];
    case CYLINDER: {
        const double out = sqrt(p[0] * p[0] + p[1] * p[1]), distance = to_box(size, (double[]){out, 0, p[2]}, normal);
        if (out > 0) normal[1] = normal[0] * p[1] / out, normal[0] *= p[0] / out;
        return distance;
    }
    default: { /* an ellipsoid to first order, which is exact for a sphere */
        const double scaled[] = {p[0] / size[0], p[1] / size[1], p[2] / size[2]}, radius = norm(scaled);
        for (int i = 0; i < 3; i++) normal[i] = scaled[i] / size[i];
        const double slope = unit(normal);
        return slope > 0 ? radius * (radius - 1) / slope : -size[2];
    }
    }
}

/* The way from a face's nearest point to `p`, which is `height` over its plane. Returns whether that point is on its rim. */
static int from_face(const Face *face, const double *p, double height, double *way) {
    double least = INFINITY;
    add_scaled(way, (double[3]){0}, face->normal, height);
    for (int n = 0; n < 3; n++) {
        double edge[3], out[3], to[3];
        add_scaled(edge, face->corners[(n + 1) % 3], face->corners[n], -1), add_scaled(to, p, face->corners[n], -1);
        cross(out, edge, face->normal);
        if (dot(out, to) <= 0) continue;
        add_scaled(to, to, edge, -clamp(dot(to, edge) / dot(edge, edge), 0, 1));
        if (dot(to, to) < least) least = dot(to, to), copy(way, to, 3);
    }
    return least < INFINITY;
}

/* Of two walls that face the same way, the nearer hides the other. */
static void note_touch(Particle *it, Touch *touch) {
    rotate_back(touch->normal, touch->wall->axes, touch->normal);
    Touch *farthest = it->touches;
    for (Touch *other = it->touches; other < it->touches + it->n_touches; other++) {
        if (dot(other->normal, touch->normal) > 0.9) {
            if (touch->distance < other->distance) *other = *touch;
            return;
        }
        if (other->distance > farthest->distance) farthest = other;
    }
    if (it->n_touches < MOST_TOUCHES) it->touches[it->n_touches++] = *touch;
    else if (touch->distance < farthest->distance) *farthest = *touch;
}

/* Finds the nearest point, and notes each face that the particle is in front of, so that a hollow's corner has all its sides. */
static void to_faces(Particle *it, const double *p, double reach, Touch *nearest) {
    double side = 0; /* of the faces that share the nearest point, the squarest one knows inside from outside */
    for (int64_t n = 0; n < nearest->wall->n_near; n++) {
        const Face *face = nearest->wall->faces + nearest->wall->near[n];
        double apart[3];
        add_scaled(apart, p, face->centre, -1);
        const double height = dot(apart, face->normal);
        if (fabs(height) >= reach || dot(apart, apart) >= (face->radius + reach) * (face->radius + reach)) continue;
        Touch touch = {nearest->wall};
        const int on_rim = from_face(face, p, height, touch.normal);
        if ((touch.distance = unit(touch.normal)) >= reach) continue;
        const double nearer = nearest->distance - touch.distance;
        if (nearer > 1e-9 * reach || (nearer > -1e-9 * reach && fabs(height) > fabs(side))) *nearest = touch, side = height;
        if (!on_rim && height > 0) note_touch(it, &touch);
    }
    if (side < 0) nearest->distance *= -1, add_scaled(nearest->normal, nearest->normal, nearest->normal, -2);
}

double touch_wall(Particle *it, Wall *wall, const double *point, double reach) {
    Touch touch = {wall, INFINITY};
    double at[3];
    add_scaled(at, point, wall->origin, -1), rotate(at, wall->axes, at);
    if (wall->shape == TRIANGLES) to_faces(it, at, reach, &touch);
    else touch.distance = to_solid(wall, at, touch.normal);
    if (touch.distance < reach) note_touch(it, &touch);
    return touch.distance;
}

void place_walls(Fluid *self, const Step *step) {
    double low[3], high[3], middle[3], half[3], at[3], apart[3];
    copy(low, self->x, 3), copy(high, self->x, 3);
    for (const double *x = self->x; x < self->x + 3 * self->count; x += 3)
        for (int i = 0; i < 3; i++) low[i] = x[i] < low[i] ? x[i] : low[i], high[i] = x[i] > high[i] ? x[i] : high[i];
    for (int i = 0; i < 3; i++) half[i] = (high[i] - low[i]) / 2, middle[i] = low[i] + half[i];
    const double reach = norm(half) + REACH * self->spacing;
    EACH(Wall, wall, walls) {
        place(step, wall->origin, wall->body, wall->local_origin);
        for (int i = 0; i < 9; i += 3) rotate(wall->axes + i, step->d->xmat + 9 * wall->body, wall->local_axes + i);
        for (int i = 0; i < 3; i++) wall->force[i] = wall->torque[i] = wall->pressed = wall->stiffness = 0;
        add_scaled(at, middle, wall->origin, -1), rotate(at, wall->axes, at);
        wall->n_near = wall->shape == PLANE || (wall->shape != TRIANGLES && norm(at) < reach + norm(wall->size) + wall->size[0]);
        for (int64_t n = 0; n < wall->n_faces; n++) {
            add_scaled(apart, at, wall->faces[n].centre, -1);
            if (norm(apart) < reach + wall->faces[n].radius) wall->near[wall->n_near++] = n;
        }
    }
}
