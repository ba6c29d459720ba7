/* A character is a frictionless capsule that cannot tip. MuJoCo's contacts carry it and push props; its legs are a force
 * that gives it the velocity which it plans from those contacts, the near misses included. */
#include "step.h"

static const double TOUCHING = 1e-3, SKIN = 2e-4; /* m: the gap that counts as none, and the one kept to walls and steps */
static const double LEAVING = 0.01;               /* m/s away from the ground, above which it has not landed */
static const double LEAST_CLIMB = 0.5;            /* m/s; it rises onto a step as fast as it walks, or this fast */
static const double PARTING = 0.2;                /* m/s at which it leaves an overlap */
static const double LEVEL = 1e-3;                 /* the upward part of a normal that counts as none */
enum { MOST_SURFACES = 64, SLIDES = 8, UNYIELDING = 2 /* as in geoms.py */ };

typedef struct { double walk[3], walk_local[3], turn, jump, grounded, ground_velocity[3]; } Ports;

typedef struct {
    int64_t slot, body, geom, joint;
    double half_height, step_height, slope_cosine, acceleration, air_acceleration, jump_speed, push_mass;
    double quat[4], turning; /* scratch: at this substep's start, and rad/s through it */
} Character;

/* The floor is the height from which a step is measured, above the capsule's centre. The carrier is a body. */
typedef struct { double grounded, floor, carrier, carried[3]; } Stance;

typedef struct {
    int64_t n_characters;
    Character *characters;
    const double *up;
    Stance *now, *after;
} Characters;

typedef enum { GROUND, STEP, WALL } Kind;

typedef struct {
    Kind kind;
    int body, soft; /* whether the body is a point of a deformable */
    double mass, gap, height, point[3], velocity[3];
    double normal[3], rise, outward[3], lean; /* the normal is rise × up + lean × outward */
} Surface;

typedef struct { int n_surfaces; Surface surfaces[MOST_SURFACES]; } Surroundings;

static double *velocity_of(const Step *step, const Character *it) { return step->d->qvel + step->m->jnt_dofadr[it->joint]; }

static void flatten(double *v, const double *up) { add_scaled(v, v, up, -dot(v, up)); }

static void shorten(double *v, double most) {
    if (norm(v) > most) MJ(mju_scl3)(v, v, most / norm(v));
}

/* A steep contact is a step if just behind it, no lower than it and within the step height, lies ground to stand on. */
static int is_step(const Step *step, const Character *it, const double *up, const Stance *stance, Surface *surface) {
    const double highest = stance->floor + it->step_height + SKIN;
    double from[3], down[3] = {0}, normal[3];
    if (!stance->grounded || surface->rise < -LEVEL || surface->height > highest) return 0;
    add_scaled(from, surface->point, up, highest - surface->height), add_scaled(from, from, surface->outward, -TOUCHING);
    add_scaled(down, down, up, -1);
    const double drop = MJ(mj_ray)(step->m, step->d, from, down, NULL, 1, it->body, NULL, normal);
    if (drop < 0 || highest - drop < surface->height - 2 * TOUCHING || dot(normal, up) < it->slope_cosine) return 0;
    return surface->height = highest - drop, 1;
}

/* The body of one point of the element that a flex touches with. */
static int node_of(const mjModel *m, const mjContact *contact, int side) {
    const int flex = contact->flex[side], corners = m->flex_dim[flex] + 1;
    const int vertex = contact->vert[side] >= 0 ? contact->vert[side] : m->flex_elem[m->flex_elemdataadr[flex] + corners * contact->elem[side]];
    return m->flex_vertbodyid[m->flex_vertadr[flex] + vertex];
}

static int is_node(const mjModel *m, int body) {
    for (int vertex = 0; vertex < m->nflexvert; vertex++)
        if (m->flex_vertbodyid[vertex] == body) return 1;
    return 0;
}

/* Props, which are light enough to push, are left to MuJoCo unless it stands on them. */
static void look_around(Surroundings *self, const Step *step, const Character *it, const double *up, const Stance *stance) {
    const mjModel *m = step->m;
    const mjData *d = step->d;
    self->n_surfaces = 0;
    for (const mjContact *contact = d->contact; contact < d->contact + d->ncon && self->n_surfaces < MOST_SURFACES; contact++) {
        const int side = contact->geom[1] == it->geom, other = contact->geom[!side];
        if (contact->geom[side] != it->geom) continue;
        Surface found = {.gap = contact->dist, .mass = INFINITY};
        found.body = other < 0 ? node_of(m, contact, !side) : m->geom_bodyid[other];
        found.soft = is_node(m, found.body);
        if (m->body_weldid[found.body] && (other < 0 || !(m->geom_contype[other] & UNYIELDING)))
            found.mass = m->body_subtreemass[m->body_rootid[found.body]];
        add_scaled(found.normal, found.normal, contact->frame, side ? 1 : -1);
        add_scaled(found.point, contact->pos, found.normal, -found.gap / 2);
        velocity_at(step, found.velocity, found.body, found.point);
        found.height = dot(found.point, up) - dot(d->geom_xpos + 3 * it->geom, up), found.rise = dot(found.normal, up);
        copy(found.outward, found.normal, 3), flatten(found.outward, up), found.lean = MJ(mju_normalize3)(found.outward);
        if (found.rise >= it->slope_cosine - 1e-9) found.kind = GROUND;
        else if (found.mass <= it->push_mass || found.lean < LEVEL) continue;
        else found.kind = is_step(step, it, up, stance, &found) ? STEP : WALL;
        self->surfaces[self->n_surfaces++] = found;
    }
}

/* The nearest ground, else the nearest step, or NULL in the air. Once grounded, it stays so while one is within reach. */
static const Surface *find_support(const Surroundings *self, const Stance *stance, const double *velocity) {
    const Surface *best = NULL;
    EACH(const Surface, surface, surfaces) {
        const int landed = surface->gap < TOUCHING && dot(velocity, surface->normal) - dot(surface->velocity, surface->normal) < LEAVING;
        if (surface->kind == WALL || !(stance->grounded || landed)) continue;
        if (!best || surface->kind < best->kind || (surface->kind == best->kind && surface->gap < best->gap)) best = surface;
    }
    return best;
}

/* Takes from a level velocity what would end the substep inside a wall, or inside a step despite climbing. */
static void slide(const Surroundings *self, double *velocity, double climb, double h) {
    for (int pass = 0; pass < SLIDES; pass++)
        EACH(const Surface, surface, surfaces) {
            if (surface->kind == GROUND) continue;
            const double room = fmax(surface->gap - SKIN, 0) / h + (surface->kind == STEP ? climb * fmax(surface->rise, LEVEL) : 0);
            const double least = fmin(dot(surface->velocity, surface->outward), 0) - room / surface->lean;
            add_scaled(velocity, velocity, surface->outward, fmax(least - dot(velocity, surface->outward), 0));
        }
}

/* The upward speed at which a level velocity runs along a surface, after closing a gap at this speed. */
static double rise_along(const Surface *surface, const double *up, const double *level, double closing) {
    const double into = dot(surface->velocity, surface->outward) - dot(level, surface->outward);
    return dot(surface->velocity, up) + (into * surface->lean - closing) / fmax(surface->rise, LEVEL);
}

/* What its legs add to its velocity in this substep, apart from a jump. */
static void stride(double *change, const Surroundings *self, const Step *step, const Character *it, const double *up, const Surface *support, const double *velocity, const double *base, const double *walk) {
    const double h = step->h, *gravity = step->m->opt.gravity, climb = fmax(norm(walk), LEAST_CLIMB);
    double level[3], planned[3];
    copy(level, velocity, 3), flatten(level, up);
    add_scaled(planned, base, walk, 1), flatten(planned, up), slide(self, planned, climb, h);
    add_scaled(change, planned, level, -1);
    if (support && !support->soft) MJ(mju_scl3)(change, change, 1 / (1 + 4 * step->m->body_mass[it->body] / support->mass)); /* light ground gives way */
    shorten(change, h * (support ? it->acceleration : it->air_acceleration));
    EACH(const Surface, wall, surfaces) /* in the air it cannot press itself against a slope, and so hang on it */
        if (!support && wall->kind == WALL && wall->gap < TOUCHING) add_scaled(change, change, wall->outward, fmax(-dot(change, wall->outward), 0));
    add_scaled(planned, level, change, 1), slide(self, planned, climb, h);
    add_scaled(change, planned, level, -1);
    if (!support) return;

    /* It keeps no upward speed that the ground does not call for, so a crest or a step does not launch it. Soft ground may. */
    const double rising = dot(velocity, up), on_ground = support->kind == GROUND;
    double lift = support->soft ? 0 : fmin(0, fmax(dot(support->velocity, up), on_ground ? rise_along(support, up, level, 0) : -INFINITY) - rising);
    if (on_ground && !support->soft && support->gap < TOUCHING) {
        lift += rise_along(support, up, planned, 0) - rise_along(support, up, level, 0);
        add_scaled(change, change, gravity, -h), add_scaled(change, change, support->normal, h * dot(gravity, support->normal));
    }
    EACH(const Surface, edge, surfaces) {
        if (edge->kind != STEP) continue;
        const double needed = fmin(rise_along(edge, up, planned, fmax(edge->gap - SKIN, 0) / h), dot(edge->velocity, up) + climb);
        lift = fmax(lift, needed - rising - h * dot(gravity, up));
    }
    add_scaled(change, change, up, lift);
}

/* The velocity with which a body carries a point through the substep: along the chord, where it turns. */
static void carrying(const Step *step, double *out, int body, const double *point) {
    double inward[3];
    velocity_at(step, out, body, point);
    cross(inward, step->d->cvel + 6 * body, out);
    add_scaled(out, out, inward, step->h / 2);
}

static Stance stand(Surroundings *around, const Surface **support, const Characters *self, const Step *step, const Character *it) {
    Stance stance = self->now[it - self->characters];
    look_around(around, step, it, self->up, &stance);
    *support = find_support(around, &stance, velocity_of(step, it));
    if ((stance.grounded = *support != NULL)) {
        stance.floor = (*support)->height, stance.carrier = (*support)->body;
        carrying(step, stance.carried, (*support)->body, step->d->xipos + 3 * it->body);
    }
    return stance;
}

static void walk(const Characters *self, const Step *step, Character *it) {
    const Ports *in = (const Ports *)(step->slots + it->slot);
    const double *up = self->up, h = step->h;
    const Stance *now = self->now + (it - self->characters);
    Stance *after = self->after + (it - self->characters);
    Surroundings around;
    const Surface *support;
    *after = stand(&around, &support, self, step, it);

    /* Kinematic ground takes it along however abruptly it starts or stops. */
    double velocity[3], wanted[3], along[3] = {0}, change[3], force[3];
    if (support && now->grounded && now->carrier == after->carrier && isinf(support->mass)) add_scaled(along, after->carried, now->carried, -1);
    flatten(along, up);
    add_scaled(velocity, velocity_of(step, it), along, 1);
    rotate(wanted, step->d->xmat + 9 * it->body, in->walk_local), add_scaled(wanted, wanted, in->walk, 1), flatten(wanted, up);
    stride(change, &around, step, it, up, support, velocity, after->carried, wanted);
    if (support && in->jump >= 0.5 && it->jump_speed && (support->gap < TOUCHING || support->kind == STEP)) {
        flatten(change, up), after->grounded = 0;
        add_scaled(change, change, up, dot(support->velocity, up) + it->jump_speed - dot(velocity, up));
    }
    add_scaled(change, change, along, 1);
    MJ(mju_scl3)(force, change, step->m->body_mass[it->body] / h), push(step, it->body, NULL, force, NULL);
    /* A point of a deformable is too light to stride against. */
    if (support && !support->soft && !isinf(support->mass)) MJ(mju_scl3)(force, force, -1), push(step, support->body, support->point, force, NULL);
    it->turning = in->turn + (support ? dot(step->d->cvel + 6 * support->body, up) : 0);
    copy(it->quat, step->d->xquat + 4 * it->body, 4);
}

/* Its plans count on the velocity at the end of a substep being the one that it moves by. */
HOOK(prepare, Characters) {
    step->smooth = 0;
    EACH(const Character, it, characters) {
        double *force = step->d->qfrc_applied + step->m->jnt_dofadr[it->joint];
        if (!*force) *force = -0.0; /* MuJoCo's sign for a body that must stay awake */
    }
    return 0;
}

HOOK(load, Characters) {
    EACH(Character, it, characters) walk(self, step, it);
    return 0;
}

/* impacts.c leaves contacts without friction soft. These may close a gap and no more, and leave an overlap gently. */
HOOK(aim, Characters) {
    mjData *d = step->d;
    for (const mjContact *contact = d->contact; contact < d->contact + d->ncon; contact++)
        EACH(const Character, it, characters) {
            const int row = contact->efc_address;
            if (row < 0 || (contact->geom[0] != it->geom && contact->geom[1] != it->geom)) continue;
            const double speed = contact->dist > 0 ? -contact->dist / step->h : fmin(-contact->dist / (4 * step->h), PARTING);
            d->efc_aref[row] = (speed - d->efc_vel[row]) / step->h;
        }
    return 0;
}

HOOK(finish, Characters) {
    EACH(const Character, it, characters) {
        double *quat = step->d->qpos + step->m->jnt_qposadr[it->joint] + 3;
        double *spin = velocity_of(step, it) + 3, turn[4], back[4];
        MJ(mju_axisAngle2Quat)(turn, self->up, it->turning * step->h), MJ(mju_mulQuat)(quat, turn, it->quat);
        MJ(mju_negQuat)(back, quat), MJ(mju_rotVecQuat)(spin, self->up, back), MJ(mju_scl3)(spin, spin, it->turning);
        self->now[it - self->characters] = self->after[it - self->characters];
    }
    return 0;
}

HOOK(publish, Characters) {
    if (step->fresh) MJ(mj_fwdPosition)(step->m, step->d); /* no substep has found the contacts yet */
    EACH(const Character, it, characters) {
        Ports *own = (Ports *)(step->slots + it->slot);
        Surroundings around;
        const Surface *support;
        const Stance stance = step->fresh ? stand(&around, &support, self, step, it) : self->now[it - self->characters];
        own->grounded = stance.grounded, copy(own->ground_velocity, stance.carried, 3);
    }
    return 0;
}
