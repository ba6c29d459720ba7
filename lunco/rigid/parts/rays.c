#include "step.h"

typedef struct { double distance, hit, position[3], normal[3], time; } Ports;
typedef struct { int64_t slot, body; double origin[3], direction[3], reach; } Ray;
typedef struct { int64_t n_rays; const Ray *rays; } Rays;

HOOK(publish, Rays) {
    EACH(const Ray, ray, rays) {
        Ports found = {.hit = 1, .time = step->time};
        double origin[3], direction[3];
        place(step, origin, ray->body, ray->origin);
        rotate(direction, step->d->xmat + 9 * ray->body, ray->direction);
        found.distance = MJ(mj_ray)(step->m, step->d, origin, direction, NULL, 1, ray->body, NULL, found.normal);
        add_scaled(found.position, origin, direction, found.distance);
        *(Ports *)(step->slots + ray->slot) = 0 <= found.distance && found.distance <= ray->reach ? found : (Ports){.time = step->time};
    }
    return 0;
}
