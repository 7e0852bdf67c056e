/* The jobs in flight: who wants each, and who waits for it. All on the loop's thread.
 *
 * A job stays here until it is committed, so at every moment it is either here or in the store. */
#pragma once

#include "server/call.h"
#include "server/run.h"

enum { MAX_TICKET = 64 };

/* How a call waits for a job. It is the first member of the state of a call that is parked. */
typedef struct {
    Text ticket;
    int64_t wait_ms;
    bool watch, no_data, hit;
    int64_t step;
} Waiter;

struct Job {
    Server *server;
    JobSpec spec;
    Stored request_owner;
    Run run;
    Task task;
    Place place;
    HeapBuffer tickets; /* of Ticket */
    CallList waiters;
    bool is_detached, wants_snapshots, is_abandoned;
    uint64_t abandoned_at, overdue_at; /* by the loop's clock */
    TAILQ_ENTRY(Job) link;
};

/* The first job after `after` (or NULL) whose key starts so. */
Job *jobs_find(Server *server, const char *prefix, Job *after);

/* Queues a job for the call, which then attends it. Takes over spec->key and copies the rest. */
void jobs_start(Call *call, JobSpec *spec);
/* Queues the detached jobs that an earlier server left unfinished. It reads the disk, so call it before
 * serving. */
void jobs_resume_detached(Server *server);
/* Notes that the call's ticket wants the job, and what of it (`request` is NULL for a mere wait).
 * Answers the call when the job ends or the call's patience does. */
void job_attend(Job *job, Call *call, const SubmitRequest *request);
void job_withdraw_ticket(Job *job, Text name, PeerId peer);
/* The ticket is that of the submitter who caused the job. */
bool job_was_started_by(const Job *job, Text ticket);

/* Cancels every job, whoever wants it. */
void jobs_abandon_all(Server *server);
void jobs_on_progress(uv_async_t *handle);
