/* Finds neighbours on a hashed grid. The lists depend on the positions alone. */
#include "fluid.h"

static int64_t bucket_of(const Fluid *self, const int64_t *cell) {
    return ((uint64_t)cell[0] * 73856093 + (uint64_t)cell[1] * 19349663 + (uint64_t)cell[2]) & (self->n_buckets - 1);
}

static Entry entry_of(const Fluid *self, int64_t index, double side) {
    Entry it = {index};
    for (int i = 0; i < 3; i++) it.at[i] = self->x[3 * index + i], it.cell[i] = (int64_t)floor(it.at[i] / side);
    return it;
}

static int has_moved(const Fluid *self, double tolerance) {
    for (int64_t n = 0; n < self->count; n++) {
        double moved[3];
        add_scaled(moved, self->x + 3 * n, self->listed + 3 * n, -1);
        if (!(dot(moved, moved) <= tolerance * tolerance)) return 1;
    }
    return 0;
}

static void sort_into_buckets(Fluid *self, double side) {
    memset(self->buckets, 0, (self->n_buckets + 1) * sizeof *self->buckets);
    for (int64_t n = 0; n < self->count; n++) self->buckets[bucket_of(self, entry_of(self, n, side).cell)]++;
    for (int64_t n = 0; n < self->n_buckets; n++) self->buckets[n + 1] += self->buckets[n];
    for (int64_t n = self->count; n--;) {
        const Entry it = entry_of(self, n, side);
        self->entries[--self->buckets[bucket_of(self, it.cell)]] = it;
    }
}

int64_t list_neighbours(Fluid *self, double tolerance) {
    if (!has_moved(self, tolerance)) return 0;
    const double side = (REACH + SKIN) * self->spacing;
    for (int64_t n = 0; n < 3 * self->count; n++)
        if (!(fabs(self->x[n]) < 1e12 * side)) return EXPLODED;
    self->listed[0] = INFINITY; /* until the lists are whole */
    sort_into_buckets(self, side);
    int64_t count = 0;
    for (int64_t n = 0; n < self->count; n++) {
        const Entry it = self->entries[n];
        for (int way = 13; way < 27; way++) { /* its own cell, and half of those around */
            const int64_t cell[] = {it.cell[0] + way / 9 - 1, it.cell[1] + way / 3 % 3 - 1, it.cell[2] + way % 3 - 1};
            const int64_t bucket = bucket_of(self, cell), first = way == 13 ? n + 1 : self->buckets[bucket], end = self->buckets[bucket + 1];
            if (count + end - first > MOST_PAIRS * self->count) return EXPLODED;
            for (const Entry *other = self->entries + first; other < self->entries + end; other++) {
                const double apart[] = {it.at[0] - other->at[0], it.at[1] - other->at[1], it.at[2] - other->at[2]};
                const int64_t elsewhere = (other->cell[0] ^ cell[0]) | (other->cell[1] ^ cell[1]) | (other->cell[2] ^ cell[2]);
                self->neighbours[count] = (int32_t)other->index;
                count += (dot(apart, apart) < side * side) & !elsewhere;
            }
        }
        self->firsts[n + 1] = count;
    }
    copy(self->listed, self->x, 3 * self->count);
    return 0;
}
