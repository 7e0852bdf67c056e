/* The methods that move bulk data: put and read. */
#include "proto/extent.h"
#include "server/access.h"
#include "server/limits.h"
#include "server/methods.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_UPLOAD_BACKLOG = 256 << 20, UPLOAD_RETRY_MS = 500 };

static Status store_chunks(Call *call)
{
    ChunkList chunks = call->request.body.put.chunks;
    for (size_t i = 0; i < chunks.count; i++) {
        const Chunk *chunk = &chunks.items[i];
        if (chunk->digest.size != DIGEST_SIZE || !chunk->data.size || chunk->data.size > CHUNK_SIZE)
            return error_set(&call->error, STATUS_BAD_REQUEST,
                             "a chunk needs a digest of %d bytes and 1 to %d bytes of data", DIGEST_SIZE,
                             CHUNK_SIZE);
        Digest digest = digest_of(chunk->data.data, chunk->data.size);
        if (memcmp(&digest, chunk->digest.data, DIGEST_SIZE) != 0)
            return error_set(&call->error, STATUS_BAD_REQUEST,
                             "a chunk does not match its digest; did its file change as it was read?");
    }
    return store_put_inputs(call->server->store, chunks, &call->error) ? call->error.status
                                                                       : call_set_reply(call, NULL);
}

static Status store_extents(Call *call)
{
    const PutRequest *request = &call->request.body.put;
    uint8_t *data = malloc((size_t)MAX_PUT_EXTENTS * CHUNK_SIZE);
    if (!data)
        return error_no_memory(&call->error);
    Chunk chunks[MAX_PUT_EXTENTS];
    size_t count = 0;
    int file = extent_open(request->path);
    for (uint8_t *next = data;
         count < request->extents.count && extent_read(file, &request->extents.items[count], next);
         next += CHUNK_SIZE, count++)
        chunks[count] = (Chunk){request->extents.items[count].digest, {next, CHUNK_SIZE}};
    if (file >= 0)
        close(file);
    Status status =
        count < request->extents.count
            ? error_set(&call->error, STATUS_NOT_FOUND,
                        "the daemon does not find those chunks in '%.200s'; send their data", request->path)
            : store_put_inputs(call->server->store, (ChunkList){chunks, count}, &call->error);
    free(data);
    return status ? status : call_set_reply(call, NULL);
}

static void after_storing_extents(Call *call)
{
    if (!call->error.status)
        call->server->counters.uploaded_bytes += (int64_t)call->request.body.put.extents.count * CHUNK_SIZE;
    call_finish(call);
}

static void put_extents(Call *call)
{
    const PutRequest *request = &call->request.body.put;
    if (!access_is_local(call))
        call_fail(call, STATUS_DENIED,
                  "only a private daemon reads its owner's files; send the chunks' data");
    else if (request->extents.count > MAX_PUT_EXTENTS || request->chunks.count)
        call_fail(call, STATUS_BAD_REQUEST, "a request takes chunks, or else up to %d extents",
                  MAX_PUT_EXTENTS);
    else
        call_hand_over(call, call->server->writers, store_extents, after_storing_extents);
}

static void after_storing_chunks(Call *call)
{
    call->server->upload_backlog -= exchange_request(call->exchange).size;
    call_finish(call);
}

void method_put(Call *call)
{
    if (call->request.body.put.extents.count) {
        put_extents(call);
        return;
    }
    if (call->server->upload_backlog >= MAX_UPLOAD_BACKLOG) {
        limits_refuse_as_busy(call, UPLOAD_RETRY_MS, "uploads come faster than its disk takes them");
        call_finish(call);
        return;
    }
    call->server->upload_backlog += exchange_request(call->exchange).size;
    ChunkList chunks = call->request.body.put.chunks;
    for (size_t i = 0; i < chunks.count; i++)
        call->server->counters.uploaded_bytes += (int64_t)chunks.items[i].data.size;
    call_hand_over(call, call->server->writers, store_chunks, after_storing_chunks);
}

static Status read_range(Call *call)
{
    const ReadRequest *request = &call->request.body.read;
    Digest digest;
    if (!digest_parse(request->digest, &digest))
        return error_set(&call->error, STATUS_BAD_REQUEST, "a digest has %d hexadecimal digits",
                         DIGEST_HEX_SIZE);
    DigestHex hex = digest_hex(&digest);
    Store *store = call->server->store;
    store_note_reads(store, hex.text, request->skipped);
    HeapBuffer data = {0};
    Extents extents = {0};
    if (request->in_place)
        store_locate_blob(store, hex.text, request->offset, &extents);
    ExtentList list = {(const Extent *)extents.items.data, extents.items.size / sizeof(Extent)};
    Status status =
        list.count ? STATUS_OK
                   : store_read_blob(store, hex.text, request->offset, MAX_PAYLOAD_SIZE, &data, &call->error);
    if (!status)
        status =
            call_set_reply(call, &(ReadReply){heap_bytes(&data), list.count ? extents.path : NULL, list});
    heap_free(&data);
    heap_free(&extents.items);
    heap_free(&extents.digests);
    return status;
}

void method_read(Call *call)
{
    ReadRequest *request = &call->request.body.read;
    request->in_place = request->in_place && access_is_local(call);
    call_hand_over(call, call->server->readers, read_range, call_finish);
}
