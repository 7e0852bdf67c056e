/* How a call or a job ended. The names cross the wire and are stored, so they never change. */
#pragma once

/* id, name, the command line's exit status */
#define STATUS_LIST(X)                                                                           \
    X(OK, "ok", 0)                                                                               \
    X(REJECTED, "rejected", 1)       /* the model or the pipeline is at fault */                 \
    X(NEEDS_FILES, "needs_files", 1) /* the model refers to files that it came without */        \
    X(BAD_OPTION, "bad_option", 2)   /* a compile option is unknown or malformed */              \
    X(BAD_REQUEST, "bad_request", 2) /* a message is malformed or asks for the impossible */     \
    X(DENIED, "denied", 2)           /* for want of a token, a right or a trusted certificate */ \
    X(UNKNOWN_JOB, "unknown_job", 2)                                                             \
    X(NOT_FOUND, "not_found", 2) /* no such pass, snapshot or blob */                            \
    X(BAD_VERSION, "bad_version", 3)                                                             \
    X(CANCELLED, "cancelled", 3)                                                                 \
    X(OUT_OF_MEMORY, "out_of_memory", 3)                                                         \
    X(DEADLINE, "deadline", 3)                                                                   \
    X(UNAVAILABLE, "unavailable", 3) /* the daemon is busy, stopping or out of reach */          \
    X(STORAGE, "storage", 3)         /* the cache could not be read or written */                \
    X(INTERNAL, "internal", 3)

typedef enum {
#define X(id, name, exit_status) STATUS_##id,
    STATUS_LIST(X)
#undef X
} Status;

/* Indexed by Status; ends with NULL. */
extern const char *const status_names[];

int status_exit_code(Status status);

typedef struct {
    Status status;
    char message[4096];
} Error;

/* Fills in the error and returns the status. */
Status error_set(Error *error, Status status, const char *format, ...) __attribute__((format(printf, 3, 4)));

static inline Status error_no_memory(Error *error)
{
    error_set(error, STATUS_OUT_OF_MEMORY, "out of memory");
    return STATUS_OUT_OF_MEMORY;
}
