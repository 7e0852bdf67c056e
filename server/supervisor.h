/* The process that an operator starts. It holds the cache's lock, and runs the server as its child again and
 * again until the server is told to stop. A private daemon has none: its clients start it again. */
#pragma once

#include "proto/status.h"

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* How a SIGTERM or SIGINT is passed on. One sent to the whole group would otherwise count twice. */
#define SUPERVISOR_STOP_SIGNAL SIGUSR1

/* Call it before any thread starts. It returns in each new server, with the signals for stopping blocked,
 * and in the supervisor only if no server could be started. */
Status supervisor_run(Error *error);

/* The rest is for the server, and works without a supervisor too. */

/* It listens and handles signals. A server that fails before this is not worth starting again. */
void supervisor_note_ready(void);
/* The event loop is turning. */
void supervisor_note_alive(void);
void supervisor_note_stopping(void);

/* The process that was started: the supervisor, if there is one. */
int64_t supervisor_daemon_pid(void);
int64_t supervisor_restarts(void);
/* How the server before this one ended. */
const char *supervisor_last_ending(void);
/* The signals for stopping that the supervisor has had: their number, and the first. */
int supervisor_stop_signals(int *first);

/* A URL with port 0 keeps the port that the first server got. Gives `url` or `buffer`. */
const char *supervisor_steady_url(size_t index, const char *url, char *buffer, size_t size);
void supervisor_note_port(size_t index, int port);
