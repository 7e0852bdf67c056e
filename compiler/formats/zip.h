/* The zip archives that numpy writes: stored or deflated entries, with or without the 64-bit extensions. */
#pragma once

#include "compiler/ir/format.h"
#include "compiler/ir/services.h"

typedef struct {
    const char *name;
    Text data;
} ZipEntry;

typedef VECTOR(ZipEntry) ZipEntries;

/* Checks each entry's CRC. Stored data is not copied. `file` names the archive in errors. */
bool zip_read(Context *context, const char *file, Text bytes, ZipEntries *entries);

/* An entry that is read from front to back, in memory that does not depend on its size. */
typedef struct {
    const char *name;
    uint64_t size;
    struct ZipPosition *position;
} ZipStream;

typedef VECTOR(ZipStream) ZipStreams;

bool zip_open(Context *context, const char *file, ByteSource source, ZipStreams *streams);
/* Gives the next bytes, and checks the CRC with the last. */
bool zip_stream_read(Context *context, const ZipStream *stream, void *data, size_t size);

/* A copy of the archive in which the bytes end, without what comes before it, and with the offsets that it
 * needs at that position in a file. Empty if they end in none, or in one that needs the 64-bit extensions. */
Text zip_rebase(Arena *arena, Text bytes, uint64_t position);

/* Start with the first three members set. */
typedef struct {
    Context *context;
    const ArtifactSink *sink;
    const char *file;
    uint64_t offset, count;
    Buffer directory;
} ZipWriter;

/* Stores an entry whose data is the two parts joined. */
void zip_add(ZipWriter *writer, const char *name, Text head, Text body);
void zip_finish(ZipWriter *writer);
