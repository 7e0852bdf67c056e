/* Where a cache lives, and how the daemon that owns it is found. */
#pragma once

#include "proto/status.h"

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

enum { MAX_SOCKET_PATH = 104 };

typedef struct {
    char folder[PATH_MAX]; /* absolute, without symbolic links */
    char socket[MAX_SOCKET_PATH];
    char lock[PATH_MAX];
    char log[PATH_MAX];
} Location;

/* `folder` may be NULL for SMELT_CACHE_DIR or else the default. Creates it, for this user alone. */
Status location_find(const char *folder, Location *location, Error *error);
/* The folder that location_find tries first is there already, and can be written. */
bool location_exists(const char *folder);

/* The process that holds the cache's lock: 0 if none, -1 if it is in another PID namespace.
 * Not for the daemon itself, which would lose its lock by it. */
pid_t location_owner(const Location *location);
