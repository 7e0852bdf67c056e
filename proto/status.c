#include "proto/status.h"

#include <stdarg.h>
#include <stdio.h>

#define X(id, name, exit_status) name,
const char *const status_names[] = {STATUS_LIST(X) NULL};
#undef X

#define X(id, name, exit_status) exit_status,
static const int exit_codes[] = {STATUS_LIST(X)};
#undef X

int status_exit_code(Status status)
{
    return exit_codes[status];
}

Status error_set(Error *error, Status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->status = status;
    return status;
}
