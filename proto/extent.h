/* A client and its private daemon are one user on one machine, so each can read whole chunks out of the
 * other's files. The checksum tells whether the file still holds what the sender saw there. */
#pragma once

#include "proto/messages.h"

enum { MAX_SOURCES_SIZE = 4 << 20 }; /* of one job's together */

/* -1 unless the path leads to a regular file with room for a chunk. */
int extent_open(const char *path);
/* Likewise, for a regular file of just that size, which is above 0. */
int source_open(const char *path, int64_t size);
/* Fills in CHUNK_SIZE bytes. False if they cannot be read, or are not the chunk. */
bool extent_read(int file, const Extent *extent, uint8_t *data);

/* Returns 0, an errno value, or -1 at the end of the file. */
int read_exactly(int file, void *data, size_t size, int64_t offset);
