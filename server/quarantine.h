/* Which jobs have brought a server down. The record is in the cache's lock file, where a signal handler can
 * write it and the next server finds it. */
#pragma once

#include "proto/status.h"

/* Reads the record, and from now on adds to it when the process crashes. Call it once. */
void quarantine_open(int lock);

/* A crash on this thread is from now on the fault of the job with that key, or with NULL of none. */
void quarantine_watch(const char *job);
/* Names the pass that this thread's job is in. The text must last until the next call of either. */
void quarantine_watch_pass(const char *pass);

/* Records a job that does not stop, and so takes the end of the process. Once is enough for such a one. */
void quarantine_record_hang(const char *job, const char *pass);

/* Says why the job must not run, if so. */
Status quarantine_check(const char *job, Error *error);
