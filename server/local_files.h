/* A small job's files, which a private daemon reads from where they lie. That spares a miss its upload and a
 * second SHA-256, and lets the files go to the store while they are being compiled. */
#pragma once

#include "cache/store.h"

/* Starts zeroed. */
typedef struct {
    uint8_t **data; /* of each file of the request, or NULL if they were not read */
    size_t count;
    int64_t new_bytes; /* that the store lacked when they were read */
} LocalFiles;

/* Reads all the request's sources or none. The checksums tell whether they hold what the client hashed. */
bool local_files_read(LocalFiles *local, const SubmitRequest *request, int lock);
/* Makes the files' `data` point to what was read, if anything was. The list must be a writable copy. */
void local_files_lend(const LocalFiles *local, InputFileList files);
void local_files_free(LocalFiles *local);
