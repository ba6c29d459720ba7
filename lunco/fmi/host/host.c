/* The files that a tick passes through are compiled as one, so that its way is inlined. Each uses those above it. */
#define _POSIX_C_SOURCE 200809L
#include "inlined/variables.c"
#include "inlined/step.c"
#include "inlined/requests.c"
#include "inlined/link.c"
