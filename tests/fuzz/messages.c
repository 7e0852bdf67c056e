/* What a peer can send. A message that decodes must decode again once it is encoded, to the same bytes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/messages.h"
#include "tests/fuzz/targets.h"

static void require(bool holds, const char *what)
{
    if (holds)
        return;
    (void)fprintf(stderr, "%s\n", what);
    abort();
}

static bool recode_request(Bytes input, HeapBuffer *out)
{
    Request request = {0};
    WireMessage *message = NULL;
    Error error = {0};
    bool is_good = request_decode(input, &request, &message, &error) == STATUS_OK;
    if (is_good)
        request_encode_with_token(out, request.method, request.build, request.token, &request.body);
    wire_free(message);
    return is_good;
}

static void decode_reply(Bytes input, Method method)
{
    void *body = calloc(1, methods[method].reply->size);
    WireMessage *message = NULL;
    HeapBuffer out = {0};
    if (body && reply_decode(input, method, body, &message, &(Error){0}) == STATUS_OK)
        reply_encode(&out, method, body);
    heap_free(&out);
    wire_free(message);
    free(body);
}

void fuzz_rpc(FuzzInput input)
{
    Bytes bytes = {input.data, input.size};
    HeapBuffer first = {0}, second = {0};
    if (recode_request(bytes, &first)) {
        require(recode_request(heap_bytes(&first), &second), "an encoded request does not decode");
        require(first.size == second.size && memcmp(first.data, second.data, first.size) == 0,
                "a request changes on its way through the codec");
    }
    heap_free(&first);
    heap_free(&second);
    for (Method method = 0; method < METHOD_COUNT; method++)
        decode_reply(bytes, method);
}
