/* A rope's links: implicit springs that can only pull, solved together with contacts and joints. */
#include "step.h"

static const double HEADROOM = 2;

typedef struct { double tension, tension_peak, tension_start, tension_end, length, strain, sag, added_inertia; } Ports;

typedef struct {
    int64_t slot, body, dof, tendon, up;
    double stiffness, damping; /* N for a strain of 1; s */
    int64_t n_links;
    const double *lengths;
    double *tensions; /* of the last solve */
} Links;

/* Tension makes a bead swing sideways like a spring of stiffness T / l, which the solver takes explicitly. This is the
 * least inertia with which that is stable. */
static double least_inertia(const Links *self, const Step *step, int64_t bead) {
    const double before = bead ? self->tensions[bead - 1] / self->lengths[bead - 1] : 0;
    const double after = bead < self->n_links ? self->tensions[bead] / self->lengths[bead] : 0;
    return step->h * step->h * (before + after) / 2;
}

/* A bead that is too light gets more inertia, but no more weight. */
HOOK(prepare, Links) {
    mjModel *m = step->m;
    /* This keeps a slack link in the solve. It is set here because impacts.py gives all tendons another. */
    for (int64_t link = 0; link < self->n_links; link++) m->tendon_margin[self->tendon + link] = 2 * self->lengths[link];
    for (int64_t bead = 0; bead <= self->n_links; bead++) {
        const double mass = m->body_mass[self->body + bead];
        double inertia = fmax(mass, HEADROOM * least_inertia(self, step, bead));
        if (step->attempt) inertia = fmax(inertia, m->dof_M0[self->dof + 3 * bead]);
        for (int64_t dof = self->dof + 3 * bead; dof < self->dof + 3 * bead + 3; dof++)
            m->dof_M0[dof] = inertia, m->dof_armature[dof] = inertia - mass;
    }
    return 0;
}

static int64_t link_at(const Links *self, const mjData *d, int row, int type) {
    const int64_t link = d->efc_id[row] - self->tendon;
    return d->efc_type[row] == type && link < self->n_links ? link : -1;
}

/* To the solver a frictionless contact is the same as a limit, but impacts.c does not make it rigid. */
HOOK(aim, Links) {
    mjData *d = step->d;
    for (int row = d->ne + d->nf; row < d->ne + d->nf + d->nl; row++) {
        const int64_t link = link_at(self, d, row, mjCNSTR_LIMIT_TENDON);
        if (link < 0) continue;
        const double slack = d->efc_pos[row], ahead = step->h + (slack > 0 ? 0 : self->damping);
        d->efc_type[row] = mjCNSTR_CONTACT_FRICTIONLESS;
        d->efc_aref[row] = -(slack / ahead + d->efc_vel[row]) / step->h;
        d->efc_R[row] = 1 / (d->efc_D[row] = self->stiffness / self->lengths[link] * step->h * ahead);
        if (d->nisland) d->iefc_R[d->map_efc2iefc[row]] = d->efc_R[row], d->iefc_D[d->map_efc2iefc[row]] = d->efc_D[row];
    }
    return 0;
}

HOOK(review, Links) {
    const mjData *d = step->d;
    for (int row = d->ne + d->nf; row < d->ne + d->nf + d->nl; row++) {
        const int64_t link = link_at(self, d, row, mjCNSTR_CONTACT_FRICTIONLESS);
        if (link >= 0) self->tensions[link] = d->efc_force[row];
    }
    for (int64_t bead = 0; bead <= self->n_links; bead++)
        step->again |= least_inertia(self, step, bead) > step->m->dof_M0[self->dof + 3 * bead];
    return 0;
}

HOOK(finish, Links) {
    Ports *out = (Ports *)(step->slots + self->slot);
    out->tension = 0, out->tension_start = self->tensions[0], out->tension_end = self->tensions[self->n_links - 1];
    for (int64_t link = 0; link < self->n_links; link++) out->tension = fmax(out->tension, self->tensions[link]);
    out->added_inertia = 0;
    for (int64_t bead = 0; bead <= self->n_links; bead++) out->added_inertia += step->m->dof_armature[self->dof + 3 * bead];
    out->tension_peak = fmax(out->tension, step->substep ? out->tension_peak : 0);
    return 0;
}

HOOK(publish, Links) {
    Ports *out = (Ports *)(step->slots + self->slot);
    const double *start = step->d->xpos + 3 * self->body, *end = start + 3 * self->n_links;
    double span[3], along[3];
    add_scaled(span, end, start, -1);
    const double rise = span[self->up];
    span[self->up] = 0;
    out->length = out->sag = 0, out->strain = -1;
    for (int64_t link = 0; link < self->n_links; link++) {
        const double *bead = start + 3 * link;
        add_scaled(along, bead + 3, bead, -1);
        out->length += norm(along), out->strain = fmax(out->strain, norm(along) / self->lengths[link] - 1);
        add_scaled(along, bead, start, -1);
        const double share = norm(span) > 1e-6 ? clamp(dot(along, span) / dot(span, span), 0, 1) : rise < 0;
        out->sag = fmax(out->sag, share * rise - along[self->up]);
    }
    return 0;
}
