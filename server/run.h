/* One run of the compiler on a worker's thread, from reading the inputs to committing the job. */
#pragma once

#include "server/inline_artifact.h"
#include "server/local_files.h"

#include <stdatomic.h>
#include <uv.h>

/* What to compile. */
typedef struct {
    JobKey key;
    SubmitRequest request;
    LocalFiles local;
    Miss miss;
    bool is_dump;
    int64_t dump_index;
} JobSpec;

/* The bytes of the files that are no attachments. An attachment may be read in pieces. */
size_t model_size(InputFileList files);

enum { MAX_PASS_NAME = 96 };

typedef struct {
    int64_t step, index, count;
    char pass[MAX_PASS_NAME];
} RunProgress;

typedef struct {
    /* Set before the run. */
    const JobSpec *spec;
    Store *store;
    size_t thread_count;
    size_t memory_size; /* of the machine */
    size_t allowance;   /* for the model and the compiler together */
    bool may_get_more;
    int64_t timeout_seconds;
    bool snapshots;
    int64_t created;
    uv_async_t *on_progress;

    /* Shared while it runs. */
    atomic_bool is_cancelled, is_watched, has_started, is_compiling;
    atomic_bool is_overdue; /* and so cancelled */
    uv_mutex_t lock;
    RunProgress progress; /* under the lock */

    /* Afterwards there is either an error, and the job was not recorded, or a result. */
    bool needs_more; /* memory; there is then neither */
    bool is_quarantined;
    Error error;
    JobResult result;
    bool is_uncached; /* the disk would not take the job, so it is only in memory */
    Stored result_owner;
    InlineArtifact artifact;
} Run;

void run_execute(Run *run);
/* Frees the result, so that the Run can be executed again or dropped. */
void run_clear(Run *run);
RunProgress run_progress(Run *run);
/* The job as a list shows it before it has ended. */
JobRow run_summary(const Run *run);
