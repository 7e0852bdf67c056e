/* Becoming the one daemon of a cache folder, in the foreground or the background. */
#pragma once

#include "proto/location.h"

#include <stdbool.h>

/* Takes the cache's lock for the rest of the process's life. *lock is the locked file. */
Status process_lock_cache(const Location *location, int *lock, Error *error);
/* The lock's file has been deleted, so another daemon may own the path by now. */
bool process_lost_cache(int lock);

/* Sees to it that a daemon listens at the location. Call it before any thread starts.
 * Like fork, it may return twice. In the caller's process *starter is -1. In a new daemon, which holds the
 * lock and logs to the location's log, *starter is to be given to process_report_start. */
Status process_start_private(const Location *location, int *lock, int *starter, Error *error);
/* Tells the process that started this one that it is listening (error is NULL), or why not. */
void process_report_start(int starter, const Error *error);
