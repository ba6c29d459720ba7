/* A deformable's contacts, attachments and common ports. */
#include "step.h"

static const double PLAIN_FRICTION = 0.5, LEAST_FRICTION = 1e-5;
static const double FIRMER = 1e-3; /* MuJoCo's firmest equality gives way under a load far heavier than a node */
static const double OPEN = 1e9; /* a contact that may close this fast carries no force */

typedef struct { double lowest, highest, center[3], speed, mass, points[]; } Ports;
typedef struct { double force[3], load, load_peak; } AttachmentPorts;
typedef struct { int64_t slot, first, count; } Attachment; /* its equalities */
typedef struct { double friction; int64_t collides; } Other;

typedef struct {
    int64_t slot, flex, body, dof, up;
    double drag;             /* 1/s */
    double friction;         /* negative without a material */
    const Other *others;     /* by geom, then by flex */
    const int64_t *holders;  /* by node: the body that it is attached to, or -1 */
    const int64_t *whole;    /* by element */
    int64_t *used;           /* scratch, by node */
    int64_t n_shown;
    const int64_t *shown;
    int64_t n_attachments;
    const Attachment *attachments;
} Nodes;

static const int *corners(const Nodes *self, const mjModel *m, int element) {
    return m->flex_elem + m->flex_elemdataadr[self->flex] + element * (m->flex_dim[self->flex] + 1);
}

/* What is torn touches nothing, and what is attached to a body does not fight it. */
static int passes(const Nodes *self, const mjModel *m, const mjContact *contact, int side) {
    const int element = contact->elem[side], geom = contact->geom[!side];
    if (element >= 0 && !self->whole[element]) return 1;
    if (geom < 0) return 0;
    if (element < 0) return self->holders[contact->vert[side]] == m->geom_bodyid[geom];
    for (int i = 0; i <= m->flex_dim[self->flex]; i++)
        if (self->holders[corners(self, m, element)[i]] == m->geom_bodyid[geom]) return 1;
    return 0;
}

/* The mean of the two sides. One with no material takes the other's. */
static double meeting(double own, double other) {
    if (own < 0 && other < 0) return PLAIN_FRICTION;
    return fmax(own < 0 ? other : other < 0 ? own : (own + other) / 2, LEAST_FRICTION);
}

HOOK(prepare, Nodes) { return step->smooth = 0; }

HOOK(load, Nodes) {
    const double rate = expm1(-self->drag * step->h) / step->h;
    for (int node = 0; node < step->m->flex_vertnum[self->flex]; node++) {
        double *force = step->d->qfrc_applied + self->dof + 3 * node;
        add_scaled(force, force, step->d->qvel + self->dof + 3 * node, rate * step->m->body_mass[self->body + node]);
    }
    return 0;
}

/* A stud's contact is made out to be that of its vertex of the flex, so that no other part takes it for a collider's. */
static void claim(const Nodes *self, const mjModel *m, mjContact *contact, int side) {
    const int64_t node = contact->geom[side] < 0 ? -1 : m->geom_bodyid[contact->geom[side]] - self->body;
    if (node >= 0 && node < m->flex_vertnum[self->flex]) contact->geom[side] = -1, contact->flex[side] = self->flex, contact->vert[side] = node;
}

static int is_of(const Attachment *it, const mjData *d, int row) { return d->efc_id[row] >= it->first && d->efc_id[row] < it->first + it->count; }

HOOK(aim, Nodes) {
    mjData *d = step->d;
    EACH(const Attachment, it, attachments)
        for (int row = 0; row < d->ne; row++) {
            if (!is_of(it, d, row)) continue;
            d->efc_D[row] = 1 / (d->efc_R[row] *= FIRMER);
            if (d->nisland) d->iefc_R[d->map_efc2iefc[row]] = d->efc_R[row], d->iefc_D[d->map_efc2iefc[row]] = d->efc_D[row];
        }
    for (mjContact *contact = d->contact; contact < d->contact + d->ncon; contact++)
        for (int side = 0; side < 2; side++) {
            claim(self, step->m, contact, side);
            if (contact->flex[side] != self->flex || contact->efc_address < 0) continue;
            const int geom = contact->geom[!side];
            const Other *other = self->others + (geom < 0 ? step->m->ngeom + contact->flex[!side] : geom);
            const double friction = meeting(self->friction, other->friction);
            contact->mu *= friction / contact->friction[0];
            contact->friction[0] = contact->friction[1] = friction;
            const double *gains = d->efc_KBIP + 4 * contact->efc_address; /* it rests on the surface, not on the margin */
            d->efc_aref[contact->efc_address] -= gains[0] * gains[2] * d->efc_margin[contact->efc_address];
            d->efc_margin[contact->efc_address] = 0;
            if (!other->collides || passes(self, step->m, contact, side)) d->efc_aref[contact->efc_address] = -OPEN, contact->dist = OPEN;
        }
    return 0;
}

/* MuJoCo leaves a flex's contacts out when it works out joints' reactions. The solve is over, so this moves nothing. */
HOOK(review, Nodes) {
    const mjData *d = step->d;
    for (int n = 0; n < d->ncon; n++)
        for (int side = 0; side < 2; side++) {
            const mjContact *contact = d->contact + n;
            if (contact->flex[side] != self->flex || contact->geom[!side] < 0) continue;
            double local[6], force[3] = {0};
            MJ(mj_contactForce)(step->m, d, n, local), rotate_back(local, contact->frame, local);
            add_scaled(force, force, local, side ? -1 : 1);
            push(step, step->m->geom_bodyid[contact->geom[!side]], contact->pos, force, NULL);
        }
    return 0;
}

HOOK(finish, Nodes) {
    const mjData *d = step->d;
    EACH(const Attachment, it, attachments) {
        AttachmentPorts *out = (AttachmentPorts *)(step->slots + it->slot);
        *out = (AttachmentPorts){.load_peak = step->substep ? out->load_peak : 0};
        for (int row = 0; row < d->ne; row++)
            if (is_of(it, d, row)) add_scaled(out->force, out->force, d->efc_force + row, 1), row += 2;
        out->load = norm(out->force), out->load_peak = fmax(out->load_peak, out->load);
    }
    return 0;
}

/* Nodes that tearing has left in no element do not count. */
HOOK(publish, Nodes) {
    const mjModel *m = step->m;
    const double *positions = step->d->xpos + 3 * self->body;
    Ports *out = (Ports *)(step->slots + self->slot);
    for (int64_t n = 0; n < self->n_shown; n++) copy(out->points + 3 * n, positions + 3 * self->shown[n], 3);
    memset(self->used, 0, m->flex_vertnum[self->flex] * sizeof *self->used);
    for (int element = 0; element < m->flex_elemnum[self->flex]; element++)
        for (int i = 0; self->whole[element] && i <= m->flex_dim[self->flex]; i++) self->used[corners(self, m, element)[i]] = 1;
    Ports now = {INFINITY, -INFINITY};
    for (int node = 0; node < m->flex_vertnum[self->flex]; node++) {
        if (!self->used[node]) continue;
        const double *at = positions + 3 * node, mass = m->body_mass[self->body + node];
        now.lowest = fmin(now.lowest, at[self->up]), now.highest = fmax(now.highest, at[self->up]);
        now.speed = fmax(now.speed, norm(step->d->qvel + self->dof + 3 * node));
        add_scaled(now.center, now.center, at, mass), now.mass += mass;
    }
    if (!now.mass) return out->mass = out->speed = 0;
    for (int i = 0; i < 3; i++) now.center[i] /= now.mass;
    *out = now;
    return 0;
}
