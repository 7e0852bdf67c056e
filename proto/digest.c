#include "proto/digest.h"

#include "proto/digest_lanes.h"

/* Nettle hashes as fast as libcrypto where the processor has SHA extensions, and loads 3 ms sooner. */
#include <nettle/base16.h>
#include <nettle/sha2.h>
#include <nettle/version.h>
#include <string.h>

Digest digest_of(const void *data, size_t size)
{
    struct sha256_ctx context;
    Digest digest;
    sha256_init(&context);
    if (size)
        sha256_update(&context, size, data);
#if NETTLE_VERSION_MAJOR >= 4
    sha256_digest(&context, digest.bytes);
#else
    sha256_digest(&context, DIGEST_SIZE, digest.bytes);
#endif
    return digest;
}

bool digest_equal(const Digest *a, const Digest *b)
{
    return memcmp(a, b, DIGEST_SIZE) == 0;
}

DigestHex digest_hex(const Digest *digest)
{
    DigestHex hex = {{0}};
    base16_encode_update(hex.text, DIGEST_SIZE, digest->bytes);
    return hex;
}

DigestHex digest_hex_of(Bytes bytes)
{
    Digest digest = digest_of(bytes.data, bytes.size);
    return digest_hex(&digest);
}

static int digit_value(char digit)
{
    return digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10;
}

bool digest_parse(const char *text, Digest *digest)
{
    if (strspn(text, "0123456789abcdefABCDEF") != DIGEST_HEX_SIZE || text[DIGEST_HEX_SIZE])
        return false;
    for (size_t i = 0; i < DIGEST_SIZE; i++)
        digest->bytes[i] = (uint8_t)(digit_value(text[2 * i]) << 4 | digit_value(text[2 * i + 1]));
    return true;
}

void digest_chunks(const void *data, size_t size, Digest *chunks)
{
    const uint8_t *bytes = data;
    size_t i = 0;
    while (i + DIGEST_LANES <= size / CHUNK_SIZE && digest_sixteen(bytes + i * CHUNK_SIZE, chunks + i))
        i += DIGEST_LANES;
    while (i + 2 <= size / CHUNK_SIZE && digest_pair(bytes + i * CHUNK_SIZE, chunks + i))
        i += 2;
    for (; i < chunk_count(size); i++)
        chunks[i] = digest_of(bytes + i * CHUNK_SIZE, chunk_size_at(size, i));
}
