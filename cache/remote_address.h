/* Where a shared tier's objects lie, and what to show there. */
#pragma once

#include "proto/heap_buffer.h"
#include "proto/status.h"

/* Each is text. Starts zeroed. */
typedef struct {
    HeapBuffer base;                    /* an http:// or https:// URL with no slash at its end */
    HeapBuffer header;                  /* to send with every request, or empty */
    HeapBuffer signing, key_id, secret; /* for S3, in libcurl's terms; empty if requests go unsigned */
} RemoteAddress;

/* Reads the environment too. No message quotes a secret. Free the address in any case. */
Status remote_address_parse(const char *url, RemoteAddress *address, Error *error);
void remote_address_free(RemoteAddress *address);
