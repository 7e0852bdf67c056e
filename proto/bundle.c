#include "proto/bundle.h"

#include <endian.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MAGIC "smelt bundle"

typedef struct {
    char magic[sizeof MAGIC - 1];
    uint32_t format;
} FileHead;

typedef struct {
    uint32_t kind, size;
    Digest digest;
} RecordHead;

_Static_assert(sizeof(FileHead) == 16 && sizeof(RecordHead) == 40, "these lie in the file as they are");

static const size_t largest_data[] = {
    [RECORD_CHUNK] = CHUNK_SIZE, [RECORD_JOB] = MAX_MANIFEST_SIZE, [RECORD_END] = DIGEST_SIZE};

static void extend_seal(Digest *seal, const RecordHead *head)
{
    struct {
        Digest seal;
        RecordHead head;
    } both = {*seal, *head};
    *seal = digest_of(&both, sizeof both);
}

void bundle_begin(BundleWriter *writer)
{
    heap_append(&writer->pending, &(FileHead){MAGIC, htole32(BUNDLE_FORMAT)}, sizeof(FileHead));
}

void bundle_add(BundleWriter *writer, RecordKind kind, Bytes data)
{
    RecordHead head = {htole32(kind), htole32((uint32_t)data.size), digest_of(data.data, data.size)};
    heap_append(&writer->pending, &head, sizeof head);
    heap_append(&writer->pending, data.data, data.size);
    extend_seal(&writer->seal, &head);
}

void bundle_end(BundleWriter *writer)
{
    bundle_add(writer, RECORD_END, (Bytes){writer->seal.bytes, DIGEST_SIZE});
}

static Status fail_at(uint64_t offset, Error *error)
{
    return error_set(error, STATUS_REJECTED, "the bundle is damaged at byte %" PRIu64, offset);
}

static Status read_piece(const BundleSource *source, uint64_t offset, size_t size, void *out, Error *error)
{
    if (offset > source->size || size > source->size - offset)
        return error_set(error, STATUS_REJECTED, "the bundle is cut short");
    return source->read(source->user, offset, size, out, error);
}

Status bundle_load(const BundleSource *source, const BundleRecord *record, HeapBuffer *data, Error *error)
{
    heap_truncate(data, 0);
    if (!heap_extend(data, record->size))
        return error_no_memory(error);
    if (read_piece(source, record->offset, record->size, data->data, error))
        return error->status;
    Digest digest = digest_of(data->data, data->size);
    return digest_equal(&digest, &record->digest) ? STATUS_OK : fail_at(record->offset, error);
}

static Status check_file_head(const BundleSource *source, Error *error)
{
    FileHead head = {0};
    if (source->size >= sizeof head && read_piece(source, 0, sizeof head, &head, error))
        return error->status;
    if (memcmp(head.magic, MAGIC, sizeof head.magic) != 0)
        return error_set(error, STATUS_REJECTED, "this is not a bundle that 'smelt cache export' wrote");
    if (le32toh(head.format) != BUNDLE_FORMAT)
        return error_set(error, STATUS_REJECTED,
                         "the bundle has format %" PRIu32 ", and this smelt knows format %d; upgrade it",
                         le32toh(head.format), BUNDLE_FORMAT);
    return STATUS_OK;
}

static Status find_records(const BundleSource *source, BundleIndex *index, HeapBuffer *data, Error *error)
{
    Digest seal = {0};
    for (uint64_t offset = sizeof(FileHead);;) {
        RecordHead head = {0};
        if (read_piece(source, offset, sizeof head, &head, error))
            return error->status;
        uint32_t kind = le32toh(head.kind);
        BundleRecord record = {head.digest, offset + sizeof head, le32toh(head.size)};
        if (kind > RECORD_END || !record.size || record.size > largest_data[kind])
            return fail_at(offset, error);
        if (bundle_load(source, &record, data, error))
            return error->status;
        offset = record.offset + record.size;
        if (kind == RECORD_END)
            return record.size == DIGEST_SIZE && !memcmp(data->data, &seal, DIGEST_SIZE) &&
                           offset == source->size
                       ? STATUS_OK
                       : fail_at(record.offset, error);
        heap_append(kind == RECORD_JOB ? &index->jobs : &index->chunks, &record, sizeof record);
        extend_seal(&seal, &head);
    }
}

static int compare_digests(const void *a, const void *b)
{
    return memcmp(a, b, DIGEST_SIZE);
}

const BundleRecord *bundle_find_chunk(const BundleIndex *index, const void *digest)
{
    size_t count = index->chunks.size / sizeof(BundleRecord);
    return count ? bsearch(digest, index->chunks.data, count, sizeof(BundleRecord), compare_digests) : NULL;
}

static Status check_job(const BundleIndex *index, Bytes encoded, Error *error)
{
    Stored owner = {0};
    JobManifest manifest;
    HeapBuffer uses = {0};
    Status status = manifest_decode(encoded, &owner, &manifest, error);
    if (!status)
        manifest_list_chunks(&manifest, &uses);
    else if (status == STATUS_BAD_REQUEST)
        status = error->status = STATUS_REJECTED;
    for (size_t i = 0; i < uses.size / sizeof(ChunkUse) && !status; i++) {
        const ChunkUse *use = (const ChunkUse *)uses.data + i;
        const BundleRecord *chunk = bundle_find_chunk(index, &use->digest);
        if (chunk ? chunk->size != use->size : !use->is_input)
            status = error_set(error, STATUS_REJECTED, "the bundle lacks part of job %.12s", manifest.job);
    }
    if (uses.failed)
        status = error_no_memory(error);
    heap_free(&uses);
    stored_free(&owner);
    return status;
}

Status bundle_read(const BundleSource *source, BundleIndex *index, Error *error)
{
    HeapBuffer data = {0};
    Status status = check_file_head(source, error);
    if (!status)
        status = find_records(source, index, &data, error);
    if (index->jobs.failed || index->chunks.failed)
        status = error_no_memory(error);
    if (index->chunks.size)
        qsort(index->chunks.data, index->chunks.size / sizeof(BundleRecord), sizeof(BundleRecord),
              compare_digests);
    for (size_t i = 0; i < index->jobs.size / sizeof(BundleRecord) && !status; i++)
        if (!(status = bundle_load(source, (const BundleRecord *)index->jobs.data + i, &data, error)))
            status = check_job(index, heap_bytes(&data), error);
    heap_free(&data);
    return status;
}

static Status copy_piece(void *user, uint64_t offset, size_t size, uint8_t *out, Error *error)
{
    (void)error;
    memcpy(out, ((const Bytes *)user)->data + offset, size);
    return STATUS_OK;
}

Status bundle_read_bytes(Bytes bundle, BundleIndex *index, Error *error)
{
    return bundle_read(&(BundleSource){copy_piece, &bundle, bundle.size}, index, error);
}

void bundle_index_free(BundleIndex *index)
{
    heap_free(&index->jobs);
    heap_free(&index->chunks);
}
