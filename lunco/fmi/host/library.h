/* Shared libraries. They stand apart from host.h, whose names for types Windows' headers also use. */
#ifndef LUNCO_LIBRARY_H
#define LUNCO_LIBRARY_H

/* NULL if it fails, and `reason` then says why. */
void *load_library(const char *path, const char **reason);
void *find_symbol(void *library, const char *name);
void close_library(void *library);

#endif
