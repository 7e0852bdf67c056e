/* The private daemon as a process: starting it and ending it. */
#pragma once

#include "client/lib/client.h"
#include "proto/location.h"

/* Returns once some daemon listens at the location, which need not be the one that this call started. */
Status private_daemon_start(Task *task, const Location *location);

/* Ends the process if it still owns the location, by force if it does not go within the grace time. */
Status private_daemon_end(Task *task, const Location *location, pid_t process, int64_t grace_ms);

/* 0 if it cannot be told. */
pid_t process_parent(pid_t process);
/* A process that has exited counts as gone, even if its parent has not collected it. */
bool process_has_gone(pid_t process);
