#include "client/lib/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static _Thread_local Error last_error;

static const char *const public_names[] = {
    [SMELT_OK] = "ok",
    [SMELT_REJECTED] = "rejected",
    [SMELT_USAGE] = "usage",
    [SMELT_UNAVAILABLE] = "unavailable",
    [SMELT_INTERNAL] = "internal",
    [SMELT_NOT_FOUND] = "not_found",
    [SMELT_CANCELLED] = "cancelled",
    [SMELT_PENDING] = "pending",
};

const char *smelt_version(void)
{
    return SMELT_VERSION;
}

const char *smelt_status_name(SmeltStatus status)
{
    return (size_t)status < sizeof public_names / sizeof *public_names ? public_names[status] : "unknown";
}

const char *smelt_error(void)
{
    return last_error.message;
}

void smelt_free(void *memory)
{
    free(memory);
}

Error *thread_error(void)
{
    return &last_error;
}

Status failure(Status status, const char *format, ...)
{
    Error error = {.status = status};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error.message, sizeof error.message, format, arguments);
    va_end(arguments);
    last_error = error;
    return status;
}

Status failure_no_memory(void)
{
    return failure(STATUS_OUT_OF_MEMORY, "out of memory");
}

Status failure_from_errno(const char *verb, const char *path)
{
    static const int path_errors[] = {ENOENT, ENOTDIR, EISDIR, EACCES, EPERM, EROFS, ELOOP, ENAMETOOLONG};
    Status status = STATUS_STORAGE;
    for (size_t i = 0; i < sizeof path_errors / sizeof *path_errors; i++)
        if (errno == path_errors[i])
            status = STATUS_BAD_REQUEST;
    return failure(status, "cannot %s '%s': %m", verb, path);
}

SmeltStatus public_status(Status status)
{
    static const SmeltStatus by_exit_code[] = {SMELT_OK, SMELT_REJECTED, SMELT_USAGE, SMELT_UNAVAILABLE};
    switch (status) {
    case STATUS_UNKNOWN_JOB:
    case STATUS_NOT_FOUND:
        return SMELT_NOT_FOUND;
    case STATUS_CANCELLED:
        return SMELT_CANCELLED;
    case STATUS_INTERNAL:
        return SMELT_INTERNAL;
    default:
        return by_exit_code[status_exit_code(status)];
    }
}
