/* Hashes keep changed bytes from getting far, so the input is also read as a manifest in a sound bundle. */
#include "proto/bundle.h"

#include "tests/fuzz/targets.h"

static void read_bundle(Bytes bytes)
{
    BundleIndex index = {0};
    (void)bundle_read_bytes(bytes, &index, &(Error){0});
    bundle_index_free(&index);
}

void fuzz_bundle(FuzzInput input)
{
    Bytes bytes = {input.data, input.size};
    read_bundle(bytes);
    BundleWriter writer = {0};
    bundle_begin(&writer);
    bundle_add(&writer, RECORD_CHUNK, (Bytes){(const uint8_t *)"chunk", 5});
    bundle_add(&writer, RECORD_JOB, bytes);
    bundle_end(&writer);
    read_bundle(heap_bytes(&writer.pending));
    heap_free(&writer.pending);
}
