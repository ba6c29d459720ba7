/* Sets and gets variables of every type, with one call for each type. Only what has changed is set. */
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "../host.h"

static const char *const NAMES[2][TYPES] = {
    {[FLOAT64] = "Real", [INT32] = "Integer", [BOOLEAN] = "Boolean", [STRING] = "String"},
    {"Float64", "Float32", "Int8", "UInt8", "Int16", "UInt16", "Int32", "UInt32", "Int64", "UInt64", "Boolean", "String",
     "Binary"},
};

/* Each integer type with its least value and the first that is too large. */
#define INTEGERS(F) \
    F(INT8, int8_t, -0x1p7, 0x1p7) F(UINT8, uint8_t, 0, 0x1p8) F(INT16, int16_t, -0x1p15, 0x1p15) \
    F(UINT16, uint16_t, 0, 0x1p16) F(INT32, int32_t, -0x1p31, 0x1p31) F(UINT32, uint32_t, 0, 0x1p32) \
    F(INT64, int64_t, -0x1p63, 0x1p63) F(UINT64, uint64_t, 0, 0x1p64)

static void accessor_name(const Host *host, char name[24], const char *verb, int type) {
    const char *known = NAMES[host->box->version - 2][type];
    snprintf(name, 24, "fmi%d%s%s", (int)host->box->version, verb, known ? known : "");
}

static void find_accessors(Host *host) {
    char name[24];
    for (int type = 0; type < TYPES; type++) {
        accessor_name(host, name, "Set", type), host->accessors[type].set = find_symbol(host->library, name);
        accessor_name(host, name, "Get", type), host->accessors[type].get = find_symbol(host->library, name);
    }
    host->plain = true;
    for (const Entry *entry = host->box->entries; entry < host->box->entries + host->box->n_entries; entry++)
        host->plain &= entry->type == FLOAT64 && entry->count == 1 && entry->low == -INFINITY && entry->high == INFINITY;
}

RARE static int complain(Host *host, bool set, int type, int status) {
    char name[24];
    accessor_name(host, name, set ? "Set" : "Get", type);
    return checked(host, name, status);
}

HOT int access_variables(Host *host, bool set, int type, size_t n_references, size_t n_values) {
    typedef int (*Two)(void *, const uint32_t *, size_t, void *);
    typedef int (*Three)(void *, const uint32_t *, size_t, void *, size_t);
    typedef int (*Binary)(void *, const uint32_t *, size_t, size_t *, void *, size_t);
    void *function = set ? host->accessors[type].set : host->accessors[type].get, *instance = host->instance;
    const uint32_t *references = host->references;
    const int status = !function                 ? MISSING
                       : SELDOM(host->box->version == 2) ? ((Two)function)(instance, references, n_references, host->values)
                       : type == BINARY ? ((Binary)function)(instance, references, n_references, host->sizes, host->values, n_values)
                                        : ((Three)function)(instance, references, n_references, host->values, n_values);
    return status ? complain(host, set, type, status) : 0;
}

static void watch(Host *host, Entry *entry, double value) {
    if ((value >= entry->low && value <= entry->high) || isnan(value)) return;
    if (host->mode < IN_EVENT || (host->box->verb == SETTLE && host->mode == IN_EVENT && !host->box->conclusive)) return;
    entry->low = -INFINITY, entry->high = INFINITY;
    say(host, WARNING, "#v%td# is %.17g at t = %.9g s, outside #range#", entry - host->box->entries, value, host->box->clock.time);
}

/* Whether the value fits the type. */
static bool store(Host *host, int type, size_t at, double value) {
    const double whole = type > FLOAT32 ? nearbyint(value) : 0;
    switch (type) {
    case FLOAT64: return ((double *)host->values)[at] = value, true;
    case FLOAT32: return ((float *)host->values)[at] = (float)value, fabs(value) <= FLT_MAX;
    case BOOLEAN:
        if (host->box->version == 2) return ((fmi2Boolean *)host->values)[at] = value >= 0.5, true;
        return ((fmi3Boolean *)host->values)[at] = value >= 0.5, true;
#define STORE(type, name, least, beyond) \
    case type: return ((name *)host->values)[at] = whole >= least && whole < beyond ? (name)whole : 0, whole >= least && whole < beyond;
        INTEGERS(STORE)
    default: return ((const char **)host->values)[at] = unpack(&host->parcel, &host->sizes[at]), true;
    }
}

static double retrieve(const Host *host, int type, size_t at) {
    switch (type) {
    case FLOAT64: return ((double *)host->values)[at];
    case FLOAT32: return ((float *)host->values)[at];
#define LOAD_INTEGER(type, name, least, beyond) \
    case type: return (double)((name *)host->values)[at];
        INTEGERS(LOAD_INTEGER)
    default: return host->box->version == 2 ? ((fmi2Boolean *)host->values)[at] != 0 : ((uint8_t *)host->values)[at] != 0;
    }
}

static bool differs(const Entry *head, bool held) {
    for (const Entry *entry = head; entry < head + head->count; entry++)
        if (memcmp(held ? &entry->held : &entry->value, &entry->current, sizeof(double))) return true;
    return false;
}

/* `held` chooses the inputs of the step that is due, in place of those of the request. */
static Entry *input(const Host *host, bool held, int64_t position) {
    Entry *entries = host->box->entries;
    return &entries[held ? entries[position].to_hold : entries[position].to_set];
}

static bool inputs_differ(const Host *host, bool held) {
    for (int64_t i = 0; i < (held ? host->box->n_hold : host->box->n_set); i++)
        if (differs(input(host, held, i), held)) return true;
    return false;
}

__attribute__((noinline)) static int send_inputs(Host *host, bool held) {
    const int64_t count = held ? host->box->n_hold : host->box->n_set;
    host->parcel.read = 0;
    for (int64_t i = 0; i < count;) {
        const int type = input(host, held, i)->type;
        size_t n_references = 0, n_values = 0;
        for (Entry *head; i < count && (head = input(host, held, i))->type == type; i++) {
            const bool changed = differs(head, held);
            if (!changed && type < STRING) continue; /* an unchanged text is still in the parcel */
            for (int32_t k = 0; k < head->count; k++) {
                const double value = held ? head[k].held : head[k].value;
                const bool fits = store(host, type, n_values + k, value);
                if (!fits && host->mode > INITIALIZING)
                    return say(host, DISCARD, "the %s input #v%td# is out of range", type == FLOAT32 ? "float" : "integer",
                               head + k - host->box->entries);
                /* An early guess may not fit. If it stands, it is refused once the run has begun. */
                watch(host, head + k, head[k].current = fits ? value : NAN);
            }
            if (changed) host->references[n_references++] = head->reference, n_values += head->count;
        }
        if (n_references) TRY(access_variables(host, true, type, n_references, n_values));
    }
    return 0;
}

/* The same for a plain FMU, at a fraction of the cost. */
HOT int send_reals(Host *host, bool held) {
    Entry *entries = host->box->entries;
    uint32_t *references = host->references;
    double *values = host->values;
    size_t n = 0;
    FOR (const Entry *row = entries, *end = row + (held ? host->box->n_hold : host->box->n_set); row < end; row++) {
        Entry *entry = &entries[held ? row->to_hold : row->to_set];
        const double *value = held ? &entry->held : &entry->value;
        if (!memcmp(value, &entry->current, sizeof *value)) continue;
        references[n] = entry->reference, copy(&values[n++], value), copy(&entry->current, value);
    }
    return n ? access_variables(host, true, FLOAT64, n, n) : 0;
}

/* After a failure, none of them is known to have arrived. */
HOT int set_inputs(Host *host, bool held) {
    const int status = MOSTLY(host->plain) ? send_reals(host, held) : send_inputs(host, held);
    for (int64_t i = 0; SELDOM(status) && i < (held ? host->box->n_hold : host->box->n_set); i++) input(host, held, i)->current = NAN;
    return status;
}

static Entry *output(const Host *host, int64_t position) { return &host->box->entries[host->box->entries[position].to_get]; }

static bool readable(const Host *host, const Entry *head) { return head->early || host->mode != INITIALIZING; }

/* A number that may not be read yet keeps its value, and such a text is empty. */
__attribute__((noinline)) static int fetch_outputs(Host *host) {
    const int64_t count = host->box->n_get;
    for (int64_t first = 0, last; first < count; first = last) {
        const int type = output(host, first)->type;
        size_t n_references = 0, n_values = 0, at = 0;
        Entry *head;
        for (last = first; last < count && (head = output(host, last))->type == type; last++)
            if (readable(host, head)) host->references[n_references++] = head->reference, n_values += head->count;
        if (type >= STRING) memset(host->values, 0, n_values * sizeof(char *));
        if (n_references) TRY(access_variables(host, false, type, n_references, n_values));
        for (int64_t i = first; i < last; i++) {
            const bool read = readable(host, head = output(host, i));
            for (Entry *entry = head; entry < head + head->count; entry++, at += read) {
                const char *text = read && type >= STRING ? ((const char **)host->values)[at] : NULL;
                if (type >= STRING) TRY(pack(host, text, !text ? 0 : type == STRING ? strlen(text) : host->sizes[at]));
                else if (read) watch(host, entry, entry->value = retrieve(host, type, at));
            }
        }
    }
    return 0;
}

HOT int get_outputs(Host *host) {
    const size_t n = host->box->n_get;
    host->parcel.size = 0;
    if (SELDOM(!host->plain || host->mode == INITIALIZING)) return fetch_outputs(host);
    Entry *entries = host->box->entries;
    const double *values = host->values;
    FOR (size_t i = 0; i < n; i++) host->references[i] = entries[entries[i].to_get].reference;
    if (n) TRY(access_variables(host, false, FLOAT64, n, n));
    FOR (size_t i = 0; i < n; i++) copy(&entries[entries[i].to_get].value, &values[i]);
    return 0;
}
