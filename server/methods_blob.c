/* The methods that move bulk data: put and read. */
#include "server/limits.h"
#include "server/methods.h"

#include <string.h>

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

static void after_storing_chunks(Call *call)
{
    call->server->upload_backlog -= exchange_request(call->exchange).size;
    call_finish(call);
}

void method_put(Call *call)
{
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
    HeapBuffer data = {0};
    Status status = store_read_blob(call->server->store, hex.text, request->offset, MAX_PAYLOAD_SIZE, &data,
                                    &call->error);
    if (!status)
        status = call_set_reply(call, &(ReadReply){heap_bytes(&data)});
    heap_free(&data);
    return status;
}

void method_read(Call *call)
{
    call_hand_over(call, call->server->readers, read_range, call_finish);
}
