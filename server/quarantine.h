/* Which jobs have brought a server down. The record is in the cache's lock file, where a signal handler can
 * write it and the next server finds it. */
#pragma once

#include "proto/heap_buffer.h"
#include "proto/status.h"

/* Reads the record, and from now on adds to it when the process crashes. Call it once. */
void quarantine_open(int lock);

/* A crash on this thread is from now on the fault of the job with that key, or with NULL of none. */
void quarantine_watch(const char *job);
/* Names the pass that this thread's job is in. The text must last until the next call of either. */
void quarantine_watch_pass(const char *pass);

/* The same for a request that runs some of the compiler outside a job, as a client would send it again and
 * again. It is known by the hash of its bytes. NULL ends the watch. */
void quarantine_watch_request(const Bytes *request, const char *method);

/* Records a job that does not stop, and so takes the end of the process. Once is enough for such a one. */
void quarantine_record_hang(const char *job, const char *pass);

/* Each says why the job or the request must not run, if so. */
Status quarantine_check(const char *job, Error *error);
Status quarantine_check_request(Bytes request, Error *error);
