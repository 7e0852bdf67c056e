/* What a client shows to a daemon on the network, and whom it trusts. */
#pragma once

#include "client/lib/error.h"
#include "proto/heap_buffer.h"

/* Each is NULL if not set. All but the token and the server's name are paths. */
typedef struct {
    char *token, *token_file;
    char *authority, *certificate, *key, *server_name;
} Credentials;

/* Leaves the token in `token`, which starts empty, and stays so if there is none. */
Status credentials_read_token(const Credentials *credentials, HeapBuffer *token);
/* The certificates to trust, in PEM form: those that the user named, or else the system's. */
Status credentials_read_authorities(const Credentials *credentials, HeapBuffer *text);
