/* libsmelt: compile models with a smelt daemon.
 *
 * Any number of threads may share a client. A job belongs to one thread at a time, but any thread may
 * cancel it. The library never prints, exits, aborts or installs a signal handler. Every function that
 * frees takes NULL. */
#ifndef SMELT_H
#define SMELT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef struct SmeltClient SmeltClient;
typedef struct SmeltJob SmeltJob;
typedef struct SmeltValue SmeltValue;

/* Later versions may add statuses. */
typedef enum {
    SMELT_OK = 0,
    SMELT_REJECTED = 1,    /* the model or the pipeline is at fault */
    SMELT_USAGE = 2,       /* a wrong argument, option or path */
    SMELT_UNAVAILABLE = 3, /* a retry might mend it: no daemon, a deadline, memory, a full disk */
    SMELT_INTERNAL = 4,    /* a fault of smelt's own */
    SMELT_NOT_FOUND = 5,   /* no such job, pass or file of an artifact */
    SMELT_CANCELLED = 6,
    SMELT_PENDING = 7, /* the job has not ended yet */
} SmeltStatus;

const char *smelt_version(void);
/* The status as reports spell it: "ok", "rejected" and so on. */
const char *smelt_status_name(SmeltStatus status);
/* Why the calling thread's last call failed. Valid until its next call. */
const char *smelt_error(void);
/* Frees the text or bytes that a call gave. */
void smelt_free(void *memory);

/* Reports are read-only trees with the shapes that the command line prints under --json.
 * Asking for what a value lacks, or asking NULL, gives NULL, 0 or "", so calls can be chained. */

const SmeltValue *smelt_value_get(const SmeltValue *object, const char *key);
size_t smelt_value_count(const SmeltValue *array_or_object);
const SmeltValue *smelt_value_at(const SmeltValue *array, size_t index);
const char *smelt_value_key(const SmeltValue *object, size_t index);
const char *smelt_value_text(const SmeltValue *value);
int64_t smelt_value_integer(const SmeltValue *value); /* true is 1 */
/* One line of JSON for smelt_free, or NULL if memory ran out. */
char *smelt_value_json(const SmeltValue *value);
/* Only for a report that a call gave through a pointer to non-const. */
void smelt_value_free(SmeltValue *report);

/* Clients */

/* Connects on first use. Returns NULL only if memory ran out. */
SmeltClient *smelt_client_new(void);
/* Call before the first use. Each setting has a default in the environment:
 *   "server"         SMELT_SERVER         an nng URL; if empty, a private daemon is started
 *   "cache-dir"      SMELT_CACHE_DIR      the private daemon's folder
 *   "daemon"         SMELT_DAEMON         the path of smeltd
 *   "retry-seconds"  SMELT_RETRY_SECONDS  how long a daemon may be absent or silent; 30
 *   "token", "token-file"            SMELT_TOKEN, SMELT_TOKEN_FILE: for a daemon on the network
 *   "tls-ca", "tls-server-name"      SMELT_TLS_CA, SMELT_TLS_SERVER_NAME: who signed its certificate, and for
 * whom "tls-cert", "tls-key"            SMELT_TLS_CERT, SMELT_TLS_KEY: the client's own certificate */
SmeltStatus smelt_client_set(SmeltClient *client, const char *name, const char *value);

/* Runs on the thread of a call that takes long: as the work advances, ten times a second while it does
 * not, and after a signal. The stage is "hash", "upload" or "download", counted in bytes; "compile",
 * counted in passes, with the pass as the detail; or "wait". Return false to end the call with
 * SMELT_CANCELLED; a job that was being submitted or waited for is then cancelled. */
typedef bool SmeltProgress(void *user, const char *stage, const char *detail, uint64_t done, uint64_t total);
void smelt_client_set_progress(SmeltClient *client, SmeltProgress *progress, void *user);

/* Free the client's jobs first. */
void smelt_client_free(SmeltClient *client);

/* Jobs. A setter's failure is remembered and smelt_job_submit returns it, so only that needs a check. */

/* Returns NULL only if memory ran out; the functions below then fail. */
SmeltJob *smelt_job_new(SmeltClient *client);
/* A file, a SavedModel's folder, or its saved_model.pb. */
SmeltStatus smelt_job_set_model(SmeltJob *job, const char *path);
/* The name is NULL for a model that is one file. Give a SavedModel's files one by one, each by its path
 * within the folder. The bytes are not copied and must outlive the job. */
SmeltStatus smelt_job_set_model_bytes(SmeltJob *job, const char *name, const void *data, size_t size);
/* A flag of "smelt compile" without its dashes: ("target", "tflite"), ("no-cache", NULL). Call it again
 * for each use of a repeatable flag. */
SmeltStatus smelt_job_set_option(SmeltJob *job, const char *name, const char *value);
/* A file that the compiler reads beside the model, under the name of the flag that takes it. */
SmeltStatus smelt_job_attach(SmeltJob *job, const char *name, const char *path);

/* Returns SMELT_OK once the daemon has the job and all its files; smelt_job_wait gives the outcome. */
SmeltStatus smelt_job_submit(SmeltJob *job);
/* Makes a new handle stand for an earlier job, given its key or a unique prefix. */
SmeltStatus smelt_job_find(SmeltJob *job, const char *key);
/* Returns the job's outcome, or SMELT_PENDING when the time is up. A negative time is no limit. */
SmeltStatus smelt_job_wait(SmeltJob *job, int milliseconds);
/* Withdraws this handle's interest. The job runs on if someone else wants it or it is detached. */
SmeltStatus smelt_job_cancel(SmeltJob *job);
/* What is known of the job so far. Valid until the next call on the job. */
const SmeltValue *smelt_job_report(SmeltJob *job);
/* The paths of the files that the job has read, those that its model refers to among them. NULL past the
 * last. */
const char *smelt_job_input_path(SmeltJob *job, size_t index);

/* These wait for the job if need be. */

/* Writes the main file to the path and any others beside it, each whole or not at all. The weights of C
 * code go to the path that the option "weights" gave. */
SmeltStatus smelt_job_save(SmeltJob *job, const char *path);
/* A file of the artifact, for smelt_free. NULL names the main one. A zero byte follows the data. */
SmeltStatus smelt_job_read(SmeltJob *job, const char *name, void **data, size_t *size);
/* The passes that ran, also if the job failed. */
SmeltStatus smelt_job_trace(SmeltJob *job, SmeltValue **report);
/* The IR after a pass, for smelt_free. A pass is a name, an index from the trace or "last". Only a full
 * dump holds the large constants. */
SmeltStatus smelt_job_ir(SmeltJob *job, const char *pass, bool full, char **text);
/* What a pass changed, as a unified diff, for smelt_free. */
SmeltStatus smelt_job_diff(SmeltJob *job, const char *pass, char **text);
/* The graph after a pass (NULL: the last), for smelt_free. A format is "json" (or NULL), "dot" or
 * "model-explorer". */
SmeltStatus smelt_job_graph(SmeltJob *job, const char *pass, const char *format, char **text);
/* What became of one of the model's nodes: which pass folded, fused or removed it. */
SmeltStatus smelt_job_trace_node(SmeltJob *job, const char *name, SmeltValue **report);
/* One page of HTML that shows the whole job: for smelt_free, or written whole or not at all. */
SmeltStatus smelt_job_html(SmeltJob *job, char **text);
SmeltStatus smelt_job_save_html(SmeltJob *job, const char *path);

/* Cancels the job if it is still running and not detached. */
void smelt_job_free(SmeltJob *job);

/* The daemon. Free each report with smelt_value_free. */

/* Newest first. The model is a path, a model hash or its prefix, or NULL for all. */
SmeltStatus smelt_jobs(SmeltClient *client, const char *model, SmeltValue **report);
SmeltStatus smelt_passes(SmeltClient *client, SmeltValue **report);
SmeltStatus smelt_ops(SmeltClient *client, SmeltValue **report);
SmeltStatus smelt_stats(SmeltClient *client, SmeltValue **report);
SmeltStatus smelt_cache_gc(SmeltClient *client, SmeltValue **report);
/* Writes a bundle, whole or not at all. `jobs` is a list of keys that ends with NULL, or NULL for all. */
SmeltStatus smelt_cache_export(SmeltClient *client, const char *path, const char *const *jobs,
                               SmeltValue **report);
/* SMELT_REJECTED, with nothing imported, if the bundle is damaged. */
SmeltStatus smelt_cache_import(SmeltClient *client, const char *path, SmeltValue **report);
/* Checks all of the cache and drops what is damaged, which the report counts. */
SmeltStatus smelt_cache_verify(SmeltClient *client, SmeltValue **report);
/* Returns when the daemon has gone, and SMELT_OK if there was none. */
SmeltStatus smelt_stop(SmeltClient *client);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
