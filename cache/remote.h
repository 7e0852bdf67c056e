/* Named objects on an S3 server or an HTTP cache server. libcurl is loaded when the first is opened. */
#pragma once

#include "proto/digest.h"
#include "proto/status.h"

#include <stdatomic.h>

enum { MAX_TRANSFERS = 16 };

typedef struct {
    const char *url;       /* NULL if there is no shared tier */
    const char *authority; /* a file of certificates to trust, or NULL for the system's */
    int64_t timeout_seconds;
    bool is_read_only;
} RemoteSettings;

typedef struct Remote Remote;

/* Takes the credentials from the environment, and does not connect. Close *opened in any case. */
Status remote_open(const RemoteSettings *settings, Remote **opened, Error *error);
void remote_close(Remote *remote);

typedef enum { REMOTE_GET, REMOTE_HEAD, REMOTE_PUT } RemoteVerb;

typedef struct {
    RemoteVerb verb;
    const char *space; /* "ac" or "cas" */
    Digest name;       /* in "cas", the digest of the body */
    size_t limit;      /* a longer body comes back as an empty one */
    HeapBuffer body;   /* the caller's to free */
    bool is_found;
} Transfer;

/* Runs up to MAX_TRANSFERS side by side, on any thread. STATUS_UNAVAILABLE if the server is absent, slow or
 * in trouble, STATUS_DENIED if it refuses, and STATUS_CANCELLED soon after *abandon is set. */
Status remote_run(Remote *remote, Transfer *transfers, size_t count, const atomic_bool *abandon,
                  Error *error);
