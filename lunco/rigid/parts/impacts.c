/* Makes contacts and limits rigid. MuJoCo's own are soft springs, which rebound and lift a body that slides.
 *
 * Between finding them and solving, each is told the velocity to end the substep with:
 * - none into the other side, or Newton's rebound after an impact;
 * - less the friction coefficient times the slip, by de Saxcé's correction, which turns the solver's convex model into
 *   Coulomb's law. The slip is that of the result, so the substep is taken again until the guess is good.
 * What overlaps deeply is parted by a second solve that moves positions alone, so that parting it adds no speed. */
#include "step.h"

static const double SOFTNESS = 1e-6; /* it shares a load among contacts that are more than enough */
static const double SHALLOW = 2e-6;  /* m or rad of overlap that the substep's own solve takes up */
static const double RECOVERY = 0.25; /* of that overlap, in a substep */
static const double PARTING = 0.8, FASTEST_PARTING = 3; /* of a deep one; m/s or rad/s */
static const double STILL = 1e-3;    /* m/s of slip under which friction is static */
static const double GOOD_GUESS = 2e-5, LEAST_FRICTION = 1e-9;
enum { MOST_GUESSES = 12, MANY_CONTACTS = 40, GUESSES_FOR_MANY = 2 };

typedef struct { double still, sliding, restitution, bound; } Surface;

typedef struct {
    const Surface *surfaces; /* by geom */
    double slowest_bounce;
    double *guess, *kept, *rates; /* each a number for each degree of freedom */
    int64_t *deep; /* whether anything overlaps deeply */
} Impacts;

static double row_times(const Step *step, int row, const double *vector) {
    const mjData *d = step->d;
    double sum = 0;
    if (!MJ(mj_isSparse)(step->m)) return MJ(mju_dot)(d->efc_J + row * step->m->nv, vector, step->m->nv);
    for (int i = d->efc_J_rowadr[row]; i < d->efc_J_rowadr[row] + d->efc_J_rownnz[row]; i++) sum += d->efc_J[i] * vector[d->efc_J_colind[i]];
    return sum;
}

/* A contact's speed along the surface after a substep with these accelerations. */
static double slip(const Step *step, const mjContact *contact, const double *accelerations) {
    const int row = contact->efc_address;
    const double *now = step->d->efc_vel + row;
    return hypot(now[1] + step->h * row_times(step, row + 1, accelerations), now[2] + step->h * row_times(step, row + 2, accelerations));
}

static int is_rigid(const mjContact *contact) { return contact->efc_address >= 0 && contact->geom[0] >= 0 && contact->geom[1] >= 0 && contact->dim == 3; }

/* The mean of the two sides. A collider with no material takes the other's. */
static Surface meeting(const Impacts *self, const mjContact *contact) {
    const Surface a = self->surfaces[contact->geom[0]], b = self->surfaces[contact->geom[1]];
    if (a.bound != b.bound) return a.bound ? a : b;
    return (Surface){(a.still + b.still) / 2, (a.sliding + b.sliding) / 2, (a.restitution + b.restitution) / 2};
}

/* Rows are firmed up together, since the friction cone depends on their ratios. What no force can open is let go. */
static void firm_up(mjData *d, int first, int count) {
    const double given = d->efc_R[first], scale = (given < 2 * mjMINVAL ? LET_GO : SOFTNESS * d->efc_diagA[first]) / given;
    for (int row = first; row < first + count; row++) {
        d->efc_D[row] = 1 / (d->efc_R[row] *= scale);
        if (d->nisland) d->iefc_R[d->map_efc2iefc[row]] = d->efc_R[row], d->iefc_D[d->map_efc2iefc[row]] = d->efc_D[row];
    }
}

static double overlap_of(const mjData *d, int row) { return -d->efc_pos[row]; }

/* A gap may be closed, and no more. */
static double least_speed(const Step *step, int row) {
    const double overlap = overlap_of(step->d, row);
    return (overlap < 0 ? overlap : RECOVERY * fmin(overlap, SHALLOW)) / step->h;
}

static void aim_row(const Step *step, int row, double speed) { step->d->efc_aref[row] = (speed - step->d->efc_vel[row]) / step->h; }

static void aim_contact(const Impacts *self, const Step *step, mjContact *contact) {
    const int row = contact->efc_address;
    const double *now = step->d->efc_vel + row;
    const Surface surface = meeting(self, contact);
    const double friction = fmax(hypot(now[1], now[2]) < STILL ? surface.still : surface.sliding, LEAST_FRICTION);
    contact->mu *= friction / contact->friction[0];
    contact->friction[0] = contact->friction[1] = friction;
    double speed = least_speed(step, row);
    if (surface.restitution && now[0] < fmin(speed, 0) && now[0] < -self->slowest_bounce) speed = -surface.restitution * now[0];
    firm_up(step->d, row, 3);
    aim_row(step, row, speed - friction * slip(step, contact, self->guess));
    aim_row(step, row + 1, 0), aim_row(step, row + 2, 0);
}

static int is_limit(const mjData *d, int row) { return d->efc_type[row] == mjCNSTR_LIMIT_JOINT || d->efc_type[row] == mjCNSTR_LIMIT_TENDON; }

/* How much faster than otherwise a row must open to be rid of a deep overlap. */
static double haste(const Step *step, int row) {
    const mjData *d = step->d;
    const mjContact *contact = d->efc_type[row] == mjCNSTR_CONTACT_ELLIPTIC ? &d->contact[d->efc_id[row]] : NULL;
    if (!(contact ? contact->efc_address == row && is_rigid(contact) : is_limit(d, row)) || overlap_of(d, row) < 10 * SHALLOW) return 0;
    return fmin(PARTING * (overlap_of(d, row) - SHALLOW) / step->h, FASTEST_PARTING);
}

HOOK(prepare, Impacts) {
    *self->deep = 0;
    if (!step->attempt) copy(self->guess, step->d->qacc_warmstart, step->m->nv);
    return 0;
}

HOOK(aim, Impacts) {
    mjData *d = step->d;
    for (int n = 0; n < d->ncon; n++)
        if (is_rigid(&d->contact[n])) aim_contact(self, step, &d->contact[n]);
    for (int row = 0; row < d->nefc; row++) {
        if (is_limit(d, row)) firm_up(d, row, 1), aim_row(step, row, least_speed(step, row));
        *self->deep |= haste(step, row) > 0;
    }
    return 0;
}

HOOK(review, Impacts) {
    const mjData *d = step->d;
    if (step->smooth) return 0;
    double worst = 0;
    for (const mjContact *contact = d->contact; contact < d->contact + d->ncon; contact++) {
        if (!is_rigid(contact)) continue;
        const double error = contact->friction[0] * (slip(step, contact, d->qacc) - slip(step, contact, self->guess));
        if (d->efc_force[contact->efc_address] > 0 || error < 0) worst = fmax(worst, fabs(error));
    }
    copy(self->guess, d->qacc, step->m->nv);
    step->again |= worst > GOOD_GUESS && step->attempt + 1 < (d->ncon > MANY_CONTACTS ? GUESSES_FOR_MANY : MOST_GUESSES);
    return 0;
}

/* It comes last, when the others have read the substep's forces, and leaves the forces of its own solve behind. */
HOOK(finish, Impacts) {
    const mjModel *m = step->m;
    mjData *d = step->d;
    if (!*self->deep) return 0;
    for (int row = 0; row < d->nefc; row++) d->efc_aref[row] += haste(step, row) / step->h;
    copy(self->kept, d->qacc, m->nv);
    MJ(mj_fwdConstraint)(m, d);
    for (int i = 0; i < m->nv; i++) self->rates[i] = (d->qacc[i] - self->kept[i]) * step->h;
    MJ(mj_integratePos)(m, d->qpos, self->rates, step->h);
    copy(d->qacc, self->kept, m->nv), copy(d->qacc_warmstart, self->kept, m->nv);
    return 0;
}
