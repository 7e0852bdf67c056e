/* The files of a job. One on disk is read twice, to hash it and to send the chunks that the daemon lacks,
 * and is never mapped: a mapped file that someone truncates would kill the host. One that has not
 * changed since it was last hashed is not hashed again. */
#pragma once

#include "client/lib/client.h"
#include "proto/messages.h"

typedef struct {
    char *name;      /* as the daemon knows it */
    char *path;      /* NULL if the caller gave the bytes */
    char *real_path; /* once it has been named to the daemon */
    uint64_t size;
    const uint8_t *data; /* all of the file, or NULL if it stays on disk */
    HeapBuffer contents; /* owns the data of a small file or a pipe */
    Digest *chunks;      /* NULL until hashed */
    int64_t *checksums;  /* of the chunks of a file on disk; they lie behind the digests */
} Input;

/* Starts zeroed. */
typedef struct {
    Input *items;
    size_t count;
    InputFile *described;
    Source *sources;
} Inputs;

bool inputs_contain(const Inputs *inputs, const char *name);
Status inputs_add_path(Inputs *inputs, const char *name, const char *path);
Status inputs_add_bytes(Inputs *inputs, const char *name, const void *data, size_t size);
/* Hashes what is not hashed yet. The list is valid until the next call, and holds a small model's bytes. */
Status inputs_describe(Inputs *inputs, Task *task, InputFileList *list);
/* After that: where a private daemon finds them, if that is the quickest way to get them there. Else empty.
 */
SourceList inputs_locate(Inputs *inputs);
void inputs_free(Inputs *inputs);

/* Points *data at the chunk: in memory, or in `scratch`, which has room for CHUNK_SIZE bytes. */
Status input_read_chunk(const Input *input, uint64_t index, uint8_t *scratch, Bytes *data);
Status input_changed(const Input *input);
