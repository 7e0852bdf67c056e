/* A job handle. It keeps what it takes to submit the job, since the daemon may forget a job at any time. */
#pragma once

#include "client/lib/input.h"
#include "client/lib/rpc.h"
#include "client/lib/value.h"

#include <pthread.h>

struct SmeltJob {
    SmeltClient *client;
    pid_t process; /* that made the handle; a forked child's copy must not cancel the job */

    /* What was asked for: a model, or a full dump of another job. */
    Inputs inputs;
    char *model_path;   /* NULL for a model in memory */
    char *weights_path; /* the option "weights" as given; the daemon is told only its last part */
    HeapBuffer options; /* of Option, whose strings are the handle's own */
    SubmitRequest request;
    DumpRequest dump;
    Error sticky; /* a failure that ended the handle's use */

    /* What the daemon said. The lock is for smelt_job_cancel, and guards the key's changes. */
    pthread_mutex_t lock;
    DigestHex key; /* empty until the daemon knows the job */
    DigestHex ticket;
    char client_name[96];
    Reply reply;
    bool missed;
    char *miss_reason;
    int resubmissions;
    atomic_bool ended, cancelled;
    json_t *report;
};

Task job_task(SmeltJob *job);
/* The whole of smelt_job_submit. */
Status job_submit(SmeltJob *job, Task *task);
/* Returns STATUS_OK once the job has ended, whatever its outcome, or when the time is up. */
Status job_await(SmeltJob *job, Task *task, int64_t milliseconds);
/* For a job that the daemon has forgotten. Returns `cause` if this handle cannot make the job again. */
Status job_resubmit(SmeltJob *job, Task *task, Status cause);
/* Of a job that has ended. A failure's message is that of its diagnostics. */
Status job_outcome(const SmeltJob *job);
/* Waits for the job, and gives the text of a method that has a PassReply. */
Status job_read_text(SmeltJob *job, Method method, const void *request, char **text);

static inline const JobReply *job_reply(const SmeltJob *job)
{
    return &job->reply.body.submit;
}
