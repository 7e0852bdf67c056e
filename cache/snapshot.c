#include "cache/snapshot.h"

#include <zstd.h>

enum {
    LEVEL = 3, /* level 1 finds next to nothing in a prefix */
    MIN_WINDOW_LOG = 10,
    MAX_WINDOW_LOG = 30,
    LONG_MATCHING_FROM = 512 * 1024, /* the ordinary match finder forgets most of a larger prefix */
};

bool snapshot_encode(SnapshotEncoder *encoder, Bytes previous, Bytes text, HeapBuffer *out)
{
    if (!encoder->context)
        encoder->context = ZSTD_createCCtx();
    ZSTD_CCtx *context = encoder->context;
    size_t start = out->size, bound = ZSTD_compressBound(text.size);
    void *frame = heap_extend(out, bound);
    if (!context || !frame)
        return false;

    int window_log = MIN_WINDOW_LOG;
    while (window_log < MAX_WINDOW_LOG && (size_t)1 << window_log < previous.size + text.size)
        window_log++;
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, LEVEL);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    ZSTD_CCtx_setParameter(context, ZSTD_c_windowLog, window_log);
    ZSTD_CCtx_setParameter(context, ZSTD_c_enableLongDistanceMatching, previous.size >= LONG_MATCHING_FROM);
    ZSTD_CCtx_refPrefix(context, previous.data, previous.size);
    size_t size = ZSTD_compress2(context, frame, bound, text.data, text.size);
    heap_truncate(out, ZSTD_isError(size) ? start : start + size);
    return !ZSTD_isError(size);
}

bool snapshot_decode(Bytes previous, Bytes frame, HeapBuffer *out)
{
    unsigned long long size = ZSTD_getFrameContentSize(frame.data, frame.size);
    if (size == ZSTD_CONTENTSIZE_ERROR || size == ZSTD_CONTENTSIZE_UNKNOWN)
        return false;
    void *text = heap_extend(out, size);
    ZSTD_DCtx *context = text ? ZSTD_createDCtx() : NULL;
    bool decoded = context && !ZSTD_isError(ZSTD_DCtx_refPrefix(context, previous.data, previous.size)) &&
                   ZSTD_decompressDCtx(context, text, size, frame.data, frame.size) == size;
    ZSTD_freeDCtx(context);
    return decoded;
}

void snapshot_encoder_free(SnapshotEncoder *encoder)
{
    ZSTD_freeCCtx(encoder->context);
    encoder->context = NULL;
}
