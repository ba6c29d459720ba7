#include "step.h"

typedef struct { int64_t slot, tree; } Body;
typedef struct { double geoms[2], force; } Touch;
typedef struct { double contact, force, force_peak; } Ports; /* of a collider */

typedef struct {
    int64_t n_bodies;
    const Body *bodies;
    const int64_t *of_geom;
    int64_t room;
    Touch *touches; /* the last contacts of bodies that may sleep, one for each pair of geoms */
    int64_t *count;
} Sleep;

static int tree_of(const Step *step, int geom) { return geom < 0 ? -1 : step->m->body_treeid[step->m->geom_bodyid[geom]]; }

static int sleeps(const Step *step, int geom) { return tree_of(step, geom) >= 0 && step->d->tree_asleep[tree_of(step, geom)] >= 0; }

static int may_sleep(const Step *step, int geom) {
    return tree_of(step, geom) < 0 ? geom >= 0 : step->m->tree_sleep_policy[tree_of(step, geom)] == mjSLEEP_ALLOWED;
}

static void show(const Sleep *self, const Step *step, const Touch *touch) {
    for (int side = 0; side < 2; side++) {
        if (self->of_geom[(int)touch->geoms[side]] < 0) continue;
        Ports *own = (Ports *)(step->slots + self->of_geom[(int)touch->geoms[side]]);
        own->contact = 1, own->force += touch->force, own->force_peak = fmax(own->force_peak, own->force);
    }
}

/* MuJoCo exports this, but its header does not declare it. */
void mj_updateSleep(const mjModel *m, mjData *d);
LUNCO_EXPORT void update_sleep(const mjModel *m, mjData *d) { MJ(mj_updateSleep)(m, d); }

/* MuJoCo's Runge-Kutta does not know of sleep. */
HOOK(prepare, Sleep) { return step->smooth = 0; }

/* In the substep in which a body falls asleep, MuJoCo still lists its contacts, and the colliders have counted them. */
HOOK(finish, Sleep) {
    const mjData *d = step->d;
    int64_t kept = 0, listed = 0;
    for (int n = 0; n < d->ncon; n++) listed |= sleeps(step, d->contact[n].geom[0]) || sleeps(step, d->contact[n].geom[1]);
    for (const Touch *touch = self->touches; touch < self->touches + *self->count; touch++) {
        if (!sleeps(step, (int)touch->geoms[0]) && !sleeps(step, (int)touch->geoms[1])) continue;
        Touch missing = self->touches[kept++] = *touch;
        for (int n = 0; n < d->ncon && listed; n++) {
            double force[6];
            if (d->contact[n].geom[0] != missing.geoms[0] || d->contact[n].geom[1] != missing.geoms[1]) continue;
            MJ(mj_contactForce)(step->m, d, n, force), missing.force -= force[0];
        }
        show(self, step, &missing);
    }
    for (int n = 0; n < d->ncon; n++) {
        const int *geoms = d->contact[n].geom;
        double force[6];
        if (!may_sleep(step, geoms[0]) || !may_sleep(step, geoms[1]) || sleeps(step, geoms[0]) || sleeps(step, geoms[1])) continue;
        MJ(mj_contactForce)(step->m, d, n, force);
        if (!(force[0] > 0)) continue;
        if (kept && self->touches[kept - 1].geoms[0] == geoms[0] && self->touches[kept - 1].geoms[1] == geoms[1]) self->touches[kept - 1].force += force[0];
        else if (kept < self->room) self->touches[kept++] = (Touch){{geoms[0], geoms[1]}, force[0]};
        else return 1;
    }
    *self->count = kept;
    return 0;
}

/* However weak gravity is, what falls freely is not at rest. */
HOOK(load, Sleep) {
    mjData *d = step->d;
    if (!norm(step->m->opt.gravity)) return 0;
    EACH(const Body, body, bodies) {
        const int held = d->nisland && d->dof_island[step->m->tree_dofadr[body->tree]] >= 0;
        if (!held && d->tree_asleep[body->tree] < 0) d->tree_asleep[body->tree] = -1 - mjMINAWAKE;
    }
    return 0;
}

HOOK(publish, Sleep) {
    EACH(const Body, body, bodies) step->slots[body->slot] = step->d->tree_asleep[body->tree] >= 0;
    return 0;
}
