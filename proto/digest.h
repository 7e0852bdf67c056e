/* Content addresses. A blob is cut into chunks, a chunk is named by its SHA-256, and a blob by the
 * SHA-256 of its chunks' digests laid end to end (its "chunk list"). */
#pragma once

#include "proto/heap_buffer.h"

enum { DIGEST_SIZE = 32, DIGEST_HEX_SIZE = 64, CHUNK_SIZE = 256 * 1024 };

typedef struct {
    uint8_t bytes[DIGEST_SIZE];
} Digest;

typedef struct {
    char text[DIGEST_HEX_SIZE + 1];
} DigestHex;

Digest digest_of(const void *data, size_t size);
bool digest_equal(const Digest *a, const Digest *b);
DigestHex digest_hex(const Digest *digest);
DigestHex digest_hex_of(Bytes bytes);
/* Takes exactly 64 hexadecimal digits, in either case. */
bool digest_parse(const char *text, Digest *digest);

/* An empty blob has no chunks. */
static inline uint64_t chunk_count(uint64_t blob_size)
{
    return blob_size / CHUNK_SIZE + (blob_size % CHUNK_SIZE != 0);
}

static inline size_t chunk_size_at(uint64_t blob_size, uint64_t index)
{
    uint64_t rest = blob_size - index * CHUNK_SIZE;
    return rest < CHUNK_SIZE ? (size_t)rest : CHUNK_SIZE;
}

static inline Bytes digest_at(Bytes chunk_list, size_t index)
{
    return (Bytes){chunk_list.data + index * DIGEST_SIZE, DIGEST_SIZE};
}

/* Fills in chunk_count(size) digests. Many chunks at a time are quicker than one, up to DIGEST_LANES. */
enum { DIGEST_LANES = 16 };
void digest_chunks(const void *data, size_t size, Digest *chunks);
