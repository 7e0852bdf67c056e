/* Builds the C code of a job's probes with the user's compiler, and times each. */
#pragma once

#include "client/cli/cli.h"

/* The stem of the job's files, and its option "weights". */
#define PROBES_NAME "probes"
#define PROBES_WEIGHTS "probes.bin"

/* $CC and $CFLAGS, or their defaults. */
const char *timer_compiler(void);
const char *timer_flags(void);

/* Gives the least time of each of the job's signatures. A failure is reported. */
SmeltStatus time_probes(const Invocation *invocation, double *nanoseconds, size_t count);
