/* Statuses, messages, parcels and shared libraries. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host.h"

int note_failure(Host *host, const char *function, int status) {
    static const char *const outcomes[] = {"discarded its arguments", "failed", "failed fatally"};
    const char *outcome = status == MISSING ? "is not in the binary" : "returned no valid status";
    if (status >= DISCARD && status <= FATAL) outcome = outcomes[status - DISCARD];
    else status = ERROR_STATUS;
    snprintf(host->box->failure, sizeof host->box->failure, "%s %s", function, outcome);
    if (status > host->worst) host->worst = status;
    return status;
}

void log_message(Mailbox *box, int status, const char *category, const char *text) {
    Message *message = &box->messages[box->n_messages++ % MESSAGES];
    message->status = status;
    snprintf(message->category, sizeof message->category, "%s", category ? category : "");
    snprintf(message->text, sizeof message->text, "%s", text ? text : "");
}

/* A message of the host's own. `#v3#` stands for the name of variable 3. */
int say(Host *host, int status, const char *format, ...) {
    char text[sizeof host->box->messages->text];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    log_message(host->box, status, "", text);
    return status;
}

int resize(Host *host, size_t size) {
    Parcel *parcel = &host->parcel;
    if (size > parcel->room) {
        char *larger = realloc(parcel->bytes, size + size / 2);
        if (!larger) return say(host, ERROR_STATUS, "there is no memory for %zu bytes", size);
        parcel->bytes = larger, parcel->room = size + size / 2;
    }
    parcel->size = size, parcel->read = 0;
    return 0;
}

int pack(Host *host, const void *bytes, size_t size) {
    const size_t at = host->parcel.size;
    const int64_t length = (int64_t)size;
    TRY(resize(host, at + sizeof length + size + 1));
    memcpy(host->parcel.bytes + at, &length, sizeof length);
    if (size) memcpy(host->parcel.bytes + at + sizeof length, bytes, size);
    host->parcel.bytes[host->parcel.size - 1] = 0;
    return 0;
}

const char *unpack(Parcel *parcel, size_t *size) {
    int64_t length;
    const char *start = parcel->bytes + parcel->read;
    memcpy(&length, start, sizeof length);
    parcel->read += sizeof length + (*size = (size_t)length) + 1;
    return start + sizeof length;
}

const char *setting(const Host *host, enum Setting which) {
    Parcel settings = host->settings;
    size_t size;
    for (int skipped = 0; skipped < (int)which; skipped++) unpack(&settings, &size);
    return unpack(&settings, &size);
}

void *open_library(Host *host, const char *path) {
    const char *reason;
    void *library = load_library(path, &reason);
    if (!library) say(host, ERROR_STATUS, "its binary, or a library that it needs, cannot be loaded: %s", reason);
    return library;
}
