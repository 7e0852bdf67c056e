#include "cache/snapshot.h"

#include <sys/param.h>
#include <zstd.h>

enum {
    LEVEL = 1,         /* on real IR, level 3 is slower and its frames are no smaller */
    MAX_HASH_LOG = 17, /* the level's own table forgets most of a prefix, and a larger one misses the cache */
    MIN_MATCH = 7,
    MIN_WINDOW_LOG = 10,
    MAX_WINDOW_LOG = 30,
    FORGOTTEN_FROM = 512 * 1024, /* even that table forgets most of a larger prefix */
    SAMPLE_SIZE = 32 * 1024,
    POOR_RATIO = 6,
};

/* Long matching takes three times as long, and pays only where lines are unlike their neighbours. */
static bool needs_long_matching(ZSTD_CCtx *context, Bytes previous, void *scratch, size_t room)
{
    return previous.size >= FORGOTTEN_FROM &&
           ZSTD_compressCCtx(context, scratch, room, previous.data + previous.size / 2, SAMPLE_SIZE, LEVEL) >
               SAMPLE_SIZE / POOR_RATIO;
}

bool snapshot_encode(SnapshotEncoder *encoder, Bytes previous, Bytes text, HeapBuffer *out)
{
    if (!encoder->context)
        encoder->context = ZSTD_createCCtx();
    ZSTD_CCtx *context = encoder->context;
    size_t start = out->size, bound = ZSTD_compressBound(text.size);
    void *frame = heap_extend(out, bound);
    if (!context || !frame)
        return false;

    bool matches_far = needs_long_matching(context, previous, frame, bound);
    int window_log = MIN_WINDOW_LOG;
    while (window_log < MAX_WINDOW_LOG && (size_t)1 << window_log < previous.size + text.size)
        window_log++;
    ZSTD_CCtx_reset(context, ZSTD_reset_session_only);
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, LEVEL);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    ZSTD_CCtx_setParameter(context, ZSTD_c_windowLog, window_log);
    ZSTD_CCtx_setParameter(context, ZSTD_c_hashLog, MIN(window_log - 3, MAX_HASH_LOG));
    ZSTD_CCtx_setParameter(context, ZSTD_c_minMatch, MIN_MATCH);
    ZSTD_CCtx_setParameter(context, ZSTD_c_enableLongDistanceMatching, matches_far);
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
