/* MuJoCo's contact filter. It applies the stage's filters, and hides the seams of meshes.
 *
 * Each triangle is a convex geom, so what slides over a mesh meets the rim of the next one. A contact on an edge is a
 * ghost if the neighbouring triangle reaches further towards the other side: the true contact is with that one.
 * That can be told only while the overlap is slight, so triangles are given a margin that nothing crosses in a substep. */
#include "step.h"

static const double GRAZING = 1e-4; /* m. A deeper contact is kept, so that nothing falls through a seam */
static const double NEAREST = 1e-5, FURTHEST = 0.1; /* m of margin */
static const double LEVEL = 1e-3;   /* rad */

typedef struct { double start[3], out[3], onward[3]; } Edge; /* as `seams` gives them */

typedef struct {
    int64_t n_kinds;
    const int64_t *kinds;    /* by geom */
    const uint8_t *allowed;  /* for each two kinds */
    const int64_t *triangle; /* by geom, or -1 */
    const Edge *edges;       /* three for each triangle */
    int64_t first;           /* a geom that is a triangle, or -1 */
} Pairs;

/* `side` is 1 if the contact's normal leaves this geom, and -1 if it enters it. */
static int is_ghost(const Pairs *self, const mjModel *m, const mjData *d, int geom, const mjPreContact *contact, double side) {
    if (self->triangle[geom] < 0 || contact->dist < -GRAZING) return 0;
    const int body = m->geom_bodyid[geom];
    const Edge *edges = self->edges + 3 * self->triangle[geom];
    double point[3], normal[3];
    add_scaled(point, contact->pos, d->xpos + 3 * body, -1);
    rotate_back(point, d->xmat + 9 * body, point), rotate_back(normal, d->xmat + 9 * body, contact->normal);
    for (const Edge *edge = edges; edge < edges + 3; edge++) {
        const int on_it = dot(point, edge->out) - dot(edge->start, edge->out) > -GRAZING;
        if (on_it && side * dot(normal, edge->out) > LEVEL && side * dot(normal, edge->onward) > LEVEL) return 1;
    }
    return 0;
}

static int discard(const mjModel *m, mjData *d, int a, int b) {
    if (!(m->geom_contype[a] & m->geom_conaffinity[b] || m->geom_contype[b] & m->geom_conaffinity[a])) return 1;
    const int numeric = MJ(mj_name2id)(m, mjOBJ_NUMERIC, "pairs");
    const Pairs *self = numeric < 0 ? NULL : (const Pairs *)(intptr_t)m->numeric_data[m->numeric_adr[numeric]];
    if (!self) return 0; /* the callback serves every model of the process */
    if (!self->allowed[self->kinds[a] * self->n_kinds + self->kinds[b]]) return 1;
    if (self->triangle[a] < 0 && self->triangle[b] < 0) return 0;

    const int first = m->geom_type[a] > m->geom_type[b] ? b : a, second = a + b - first;
    if (m->geom_type[first] == mjGEOM_PLANE) return 0;
    mjPreContact contacts[mjMAXCONPAIR];
    const mjfCollision collide = (*MJ(mjCOLLISIONFUNC))[m->geom_type[first]][m->geom_type[second]];
    const int count = collide(m, d, contacts, first, second, m->geom_margin[a] + m->geom_margin[b] + m->geom_gap[a] + m->geom_gap[b]);
    for (const mjPreContact *contact = contacts; contact < contacts + count; contact++)
        if (!is_ghost(self, m, d, first, contact, 1) && !is_ghost(self, m, d, second, contact, -1)) return 0;
    return 1;
}

/* A flex would rest on the margin, so a model that has one does without. */
HOOK(prepare, Pairs) {
    mjModel *m = step->m;
    if (self->first < 0 || m->nflex) return 0;
    double speed = 0, margin = NEAREST;
    for (int joint = 0; joint < m->njnt; joint++) {
        const double *velocity = step->d->qvel + m->jnt_dofadr[joint];
        speed = fmax(speed, m->jnt_type[joint] == mjJNT_FREE ? norm(velocity) : m->jnt_type[joint] == mjJNT_SLIDE ? fabs(*velocity) : 0);
    }
    while (margin < fmin(speed * step->h, FURTHEST)) margin *= 2; /* in steps, so that it seldom changes */
    if (margin == m->geom_margin[self->first]) return 0;
    for (int geom = self->first; geom < m->ngeom; geom++)
        if (self->triangle[geom] >= 0) m->geom_margin[geom] = margin, m->body_margin[m->geom_bodyid[geom]] = margin + GRAZING;
    return 0;
}

HOOK(publish, Pairs) {
    *MJ(mjcb_contactfilter) = discard;
    return 0;
}
