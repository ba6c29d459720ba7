/* Makes contacts and limits rigid. MuJoCo's own are soft springs, which rebound and lift a body that slides.
 *
 * Between finding them and solving, each is told the velocity to end the substep with:
 * - none into the other side, or Newton's rebound after an impact;
 * - less the friction coefficient times the slip, by de Saxcé's correction, which turns the solver's convex model into
 *   Coulomb's law. The slip is that of the result, so the substep is taken again until the guess is good.
 * Newton's law with friction can make energy, so an island whose impact would is taken again with less restitution.
 * What overlaps deeply is parted by a second solve that moves positions alone, so that parting it adds no speed.
 * From a poor start, Newton's method takes hundreds of iterations over contacts this firm, so `approach` finds a good one. */
#include "step.h"

static const double SOFTNESS = 1e-6; /* it shares a load among contacts that are more than enough */
static const double SHALLOW = 2e-6;  /* m or rad of overlap that the substep's own solve takes up */
static const double RECOVERY = 0.25; /* of that overlap, in a substep */
static const double PARTING = 0.8, FASTEST_PARTING = 3; /* of a deep one; m/s or rad/s */
static const double STILL = 1e-3;    /* m/s of slip under which friction is static */
static const double GOOD_GUESS = 2e-5, LEAST_FRICTION = 1e-9;
static const double HEADWAY = 0.25;   /* of the first guess's error, which is about what a second guess leaves */
static const double GAIN = 1e-4;      /* of the energy that a rebound gives back, which counts as none */
static const double GIVING = 2e-3, CREEPING = 5e-4, SUNK = 1e-3; /* m/s at which a contact has given way; and once it is m deep */
static const double UPSET = 1e-4;                 /* m/s into a contact, from which the solver's start is poor */
static const double SOFTEST = 32768, FIRMER = 32; /* scales of SOFTNESS. Powers of 2 are undone exactly */
static const double SINKING = 1e-6;               /* m/s of upset for each unit of scale: softer would spoil a fair start */
static const double BEARING = 5e5;                /* scale times mass ratio, beyond which the heavy fall through the light */
enum { MOST_GUESSES = 12, MANY_CONTACTS = 40, GUESSES_FOR_MANY = 2, MOST_CUTS = 5, LONGEST_GIVING = 24 };
enum { AVERAGE, LEAST, MULTIPLY, GREATEST }; /* as materials.py numbers them */

typedef struct { double still, sliding, restitution, friction_mode, restitution_mode, bound; } Surface;
typedef struct {
    double share, work, returned; /* of its restitution; J that its contacts add, and its rebounds */
    int64_t upset;                /* whether its solve has a poor start */
} Island;

typedef struct {
    const Surface *surfaces; /* by geom */
    double slowest_bounce;
    double *guess, *last, *rates; /* each a number for each degree of freedom */
    Island *islands;              /* room for one for each tree, and one more */
    const uint8_t *kinematic;     /* by degree of freedom */
    int64_t *giving;              /* substeps in a row in which a contact has given way */
    int64_t deep, guesses;        /* scratch: whether anything overlaps deeply; slips tried with these restitutions */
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

#define EACH_RIGID(item, d) \
    for (mjContact *item = d->contact; item < d->contact + d->ncon; item++) \
        if (is_rigid(item))

static double combine(double mode, double a, double b) { return mode == LEAST ? fmin(a, b) : mode == MULTIPLY ? a * b : mode == GREATEST ? fmax(a, b) : (a + b) / 2; }

/* The two sides as one. A collider with no material takes the other's. */
static Surface meeting(const Impacts *self, const mjContact *contact) {
    const Surface a = self->surfaces[contact->geom[0]], b = self->surfaces[contact->geom[1]];
    if (a.bound != b.bound) return a.bound ? a : b;
    const double friction = fmax(a.friction_mode, b.friction_mode), bounce = fmax(a.restitution_mode, b.restitution_mode);
    return (Surface){combine(friction, a.still, b.still), combine(friction, a.sliding, b.sliding), combine(bounce, a.restitution, b.restitution)};
}

/* A contact's rows are scaled together, since the friction cone depends on their ratios. */
static void scale_softness(mjData *d, int first, int count, double scale) {
    for (int row = first; row < first + count; row++) {
        d->efc_D[row] = 1 / (d->efc_R[row] *= scale);
        if (d->nisland) d->iefc_R[d->map_efc2iefc[row]] = d->efc_R[row], d->iefc_D[d->map_efc2iefc[row]] = d->efc_D[row];
    }
}

/* What no force can open is let go. */
static void firm_up(mjData *d, int first, int count) {
    const double given = d->efc_R[first];
    scale_softness(d, first, count, (given < 2 * mjMINVAL ? LET_GO : SOFTNESS * d->efc_diagA[first]) / given);
}

static double overlap_of(const mjData *d, int row) { return -d->efc_pos[row]; }

/* A gap may be closed, and no more. */
static double least_speed(const Step *step, int row) {
    const double overlap = overlap_of(step->d, row);
    return (overlap < 0 ? overlap : RECOVERY * fmin(overlap, SHALLOW)) / step->h;
}

static void aim_row(const Step *step, int row, double speed) { step->d->efc_aref[row] = (speed - step->d->efc_vel[row]) / step->h; }

static Island *island_of(const Impacts *self, const mjData *d, int row) { return self->islands + (d->nisland ? d->efc_island[row] : 0); }

/* The speed at which a contact's sides leave an impact, or 0. */
static double rebound(const Impacts *self, const Step *step, const mjContact *contact) {
    const int row = contact->efc_address;
    const double closing = -step->d->efc_vel[row];
    if (closing <= fmax(-least_speed(step, row), self->slowest_bounce)) return 0;
    return island_of(self, step->d, row)->share * meeting(self, contact).restitution * closing;
}

/* The impact is at the substep's start, so what drew the sides together slows them through the rest of it. The last
 * substep tells how much, unless that had an impact too. */
static double pull(const Impacts *self, const Step *step, int row) {
    const double most = fmin(row_times(step, row, step->d->qacc_smooth), -norm(step->m->opt.gravity));
    return clamp(row_times(step, row, self->last), most, 0);
}

static void aim_normal(const Impacts *self, const Step *step, const mjContact *contact) {
    const int row = contact->efc_address;
    const double away = rebound(self, step, contact);
    const double speed = away ? fmax(away + step->h * pull(self, step, row), 0) : least_speed(step, row);
    aim_row(step, row, speed - contact->friction[0] * slip(step, contact, self->guess));
}

static void aim_contact(const Impacts *self, const Step *step, mjContact *contact) {
    const int row = contact->efc_address;
    const double *now = step->d->efc_vel + row;
    const Surface surface = meeting(self, contact);
    const double friction = fmax(hypot(now[1], now[2]) < STILL ? surface.still : surface.sliding, LEAST_FRICTION);
    contact->mu *= friction / contact->friction[0];
    contact->friction[0] = contact->friction[1] = friction;
    firm_up(step->d, row, 3);
    aim_normal(self, step, contact), aim_row(step, row + 1, 0), aim_row(step, row + 2, 0);
}

/* Marks them, and gives the greatest upset. */
static double find_upset_islands(const Impacts *self, const Step *step) {
    const mjData *d = step->d;
    double most = 0;
    for (int n = 0; n <= d->nisland; n++) self->islands[n].upset = 0;
    EACH_RIGID(contact, d) {
        const int row = contact->efc_address;
        const double closing = step->h * (d->efc_aref[row] - row_times(step, row, d->qacc_warmstart));
        const double upset = closing + contact->friction[0] * slip(step, contact, d->qacc_warmstart);
        if (upset > UPSET) island_of(self, d, row)->upset = 1, most = fmax(most, upset);
    }
    return most;
}

/* The heaviest tree's mass over the lightest's, in those islands. */
static double mass_ratio(const Impacts *self, const Step *step) {
    const mjModel *m = step->m;
    const mjData *d = step->d;
    double least = INFINITY, most = 0;
    for (int tree = 0; d->nisland && tree < m->ntree; tree++) {
        const double mass = m->body_subtreemass[m->tree_bodyadr[tree]];
        if (d->tree_island[tree] >= 0 && self->islands[d->tree_island[tree]].upset) least = fmin(least, mass), most = fmax(most, mass);
    }
    return most / least;
}

static void soften_upset_islands(const Impacts *self, mjData *d, double scale) {
    EACH_RIGID(contact, d)
        if (island_of(self, d, contact->efc_address)->upset) scale_softness(d, contact->efc_address, 3, scale);
}

/* Solves with ever firmer contacts, each time from the last result. The problem is convex, so that changes how soon the
 * true solve ends, and not where. If `guessing`, each result but the last is also a new guess of the slip. */
static void approach(const Impacts *self, const Step *step, int guessing) {
    mjData *d = step->d;
    const double upset = find_upset_islands(self, step);
    if (!upset) return;
    const double softest = fmin(upset / SINKING, BEARING / mass_ratio(self, step));
    for (double scale = SOFTEST; scale > 1; scale /= FIRMER) {
        if (scale > softest) continue;
        soften_upset_islands(self, d, scale);
        MJ(mj_fwdConstraint)(step->m, d);
        soften_upset_islands(self, d, 1 / scale);
        copy(d->qacc_warmstart, d->qacc, step->m->nv);
        if (!guessing || scale == FIRMER) continue;
        copy(self->guess, d->qacc, step->m->nv);
        EACH_RIGID(contact, d) aim_normal(self, step, contact);
    }
}

static int is_limit(const mjData *d, int row) { return d->efc_type[row] == mjCNSTR_LIMIT_JOINT || d->efc_type[row] == mjCNSTR_LIMIT_TENDON; }

/* How much faster than otherwise a row must open to be rid of a deep overlap. What rebounds leaves by itself. */
static double haste(const Impacts *self, const Step *step, int row) {
    const mjData *d = step->d;
    const mjContact *contact = d->efc_type[row] == mjCNSTR_CONTACT_ELLIPTIC ? &d->contact[d->efc_id[row]] : NULL;
    if (!(contact ? contact->efc_address == row && is_rigid(contact) : is_limit(d, row)) || overlap_of(d, row) < 10 * SHALLOW) return 0;
    return contact && rebound(self, step, contact) ? 0 : fmin(PARTING * (overlap_of(d, row) - SHALLOW) / step->h, FASTEST_PARTING);
}

HOOK(prepare, Impacts) {
    const mjModel *m = step->m;
    self->deep = 0;
    if (step->attempt) return 0;
    copy(self->guess, step->d->qacc_warmstart, m->nv), copy(self->last, self->guess, m->nv);
    for (int n = 0; n <= m->ntree; n++) self->islands[n].share = 1;
    self->guesses = 0;
    return 0;
}

HOOK(aim, Impacts) {
    mjData *d = step->d;
    EACH_RIGID(contact, d) aim_contact(self, step, contact);
    for (int row = 0; row < d->nefc; row++) {
        if (is_limit(d, row)) firm_up(d, row, 1), aim_row(step, row, least_speed(step, row));
        self->deep |= haste(self, step, row) > 0;
    }
    approach(self, step, !step->attempt);
    return 0;
}

/* An impulse's work is itself times the mean of the speeds before and after. Says whether any island's was cut. */
static int cut_gains(const Impacts *self, const Step *step) {
    const mjData *d = step->d;
    Island *const end = self->islands + (d->nisland ? d->nisland : 1);
    for (Island *island = self->islands; island < end; island++) island->work = island->returned = 0;
    int bounces = 0, cut = 0;
    for (const mjContact *contact = d->contact; contact < d->contact + d->ncon; contact++) {
        const double away = is_rigid(contact) ? rebound(self, step, contact) : 0;
        if (away) bounces = 1, island_of(self, d, contact->efc_address)->returned += step->h * d->efc_force[contact->efc_address] * away / 2;
    }
    for (int row = 0; bounces && row < d->nefc; row++)
        if (is_limit(d, row) || d->efc_type[row] == mjCNSTR_CONTACT_ELLIPTIC)
            island_of(self, d, row)->work += step->h * d->efc_force[row] * (d->efc_vel[row] + step->h * row_times(step, row, d->qacc) / 2);
    for (Island *island = self->islands; island < end; island++)
        if (island->returned > 0 && island->work > GAIN * island->returned) cut = 1, island->share *= fmax(1 - island->work / island->returned, 0.5);
    return cut;
}

/* The most m/s by which a contact's aim is off, if the slip was guessed from these accelerations. */
static double error_of(const Step *step, const double *guess) {
    const mjData *d = step->d;
    double worst = 0;
    EACH_RIGID(contact, d) {
        const double error = contact->friction[0] * (slip(step, contact, d->qacc) - slip(step, contact, guess));
        if (d->efc_force[contact->efc_address] > 0 || error < 0) worst = fmax(worst, fabs(error));
    }
    return worst;
}

HOOK(review, Impacts) {
    const mjData *d = step->d;
    if (step->smooth) return 0;
    const int many = d->ncon > MANY_CONTACTS, most = many ? GUESSES_FOR_MANY : MOST_GUESSES;
    const double error = error_of(step, self->guess);
    /* Among many contacts, the guesses of `approach` stand for the second if they did as well. */
    const int good = error <= GOOD_GUESS || (many && !step->attempt && error < HEADWAY * error_of(step, self->last));
    copy(self->guess, d->qacc, step->m->nv);
    step->again |= !good && ++self->guesses < most;
    if (!step->again && step->attempt < MOST_CUTS * most && cut_gains(self, step)) step->again = 1, self->guesses = 0;
    return 0;
}

/* One more than the number of a contact whose load is too much for SOFTNESS, or 0. */
static int64_t giving_way(const mjData *d, double h) {
    for (int n = 0; n < d->ncon; n++) {
        const int row = d->contact[n].efc_address;
        if (!is_rigid(&d->contact[n]) || d->efc_R[row] > LET_GO / 2) continue;
        if (d->efc_R[row] * d->efc_force[row] * h > (overlap_of(d, row) > SUNK ? CREEPING : GIVING)) return 1 + n;
    }
    return 0;
}

/* It comes last, when the others have read the substep's forces, and leaves the forces of its own solve behind. */
HOOK(finish, Impacts) {
    const mjModel *m = step->m;
    mjData *d = step->d;
    const int64_t crushed = giving_way(d, step->h);
    if ((*self->giving = crushed ? *self->giving + 1 : 0) > LONGEST_GIVING) return crushed;
    if (!self->deep) return 0;
    for (int row = 0; row < d->nefc; row++) d->efc_aref[row] += haste(self, step, row) / step->h;
    copy(self->last, d->qacc, m->nv);
    approach(self, step, 0), MJ(mj_fwdConstraint)(m, d);
    for (int i = 0; i < m->nv; i++) self->rates[i] = self->kinematic[i] ? 0 : (d->qacc[i] - self->last[i]) * step->h;
    MJ(mj_integratePos)(m, d->qpos, self->rates, step->h);
    copy(d->qacc, self->last, m->nv), copy(d->qacc_warmstart, self->last, m->nv);
    return 0;
}
