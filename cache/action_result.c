#include "cache/action_result.h"

#include <string.h>

enum { RESULT_OUTPUT_FILE = 2, FILE_PATH = 1, FILE_DIGEST = 2, DIGEST_HASH = 1, DIGEST_BYTES = 2 };
enum { VARINT = 0, FIXED64 = 1, DELIMITED = 2, FIXED32 = 5 };

static void write_varint(HeapBuffer *out, uint64_t number)
{
    do
        heap_append(out, &(uint8_t){(uint8_t)(number | (number > 0x7f) << 7)}, 1);
    while (number >>= 7);
}

static void write_field(HeapBuffer *out, int field, const void *data, size_t size)
{
    write_varint(out, field << 3 | DELIMITED);
    write_varint(out, size);
    heap_append(out, data, size);
}

void action_result_encode(HeapBuffer *out, const Digest *manifest, uint64_t size)
{
    static const char path[] = "smelt-job";
    HeapBuffer digest = {0}, file = {0};
    write_field(&digest, DIGEST_HASH, digest_hex(manifest).text, DIGEST_HEX_SIZE);
    write_varint(&digest, DIGEST_BYTES << 3 | VARINT);
    write_varint(&digest, size);
    write_field(&file, FILE_PATH, path, sizeof path - 1);
    write_field(&file, FILE_DIGEST, digest.data, digest.size);
    write_field(out, RESULT_OUTPUT_FILE, file.data, file.size);
    out->failed |= digest.failed || file.failed;
    heap_free(&digest);
    heap_free(&file);
}

static bool read_varint(Bytes *rest, uint64_t *number)
{
    *number = 0;
    for (int shift = 0; rest->size && shift < 64; shift += 7) {
        uint8_t byte = *rest->data++;
        rest->size--;
        *number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

/* The bytes of the first such field's value; empty if there is none or the message is malformed. */
static Bytes find_field(Bytes rest, uint64_t wanted_tag)
{
    for (uint64_t tag, size; read_varint(&rest, &tag);) {
        Bytes after = rest;
        if ((tag & 7) == VARINT && read_varint(&after, &size))
            size = rest.size - after.size;
        else if ((tag & 7) == FIXED64 || (tag & 7) == FIXED32)
            size = (tag & 7) == FIXED64 ? 8 : 4;
        else if ((tag & 7) != DELIMITED || !read_varint(&rest, &size))
            break;
        if (size > rest.size)
            break;
        if (tag == wanted_tag)
            return (Bytes){rest.data, size};
        rest = (Bytes){rest.data + size, rest.size - size};
    }
    return (Bytes){0};
}

bool action_result_decode(Bytes message, Digest *manifest, uint64_t *size)
{
    Bytes file = find_field(message, RESULT_OUTPUT_FILE << 3 | DELIMITED);
    Bytes digest = find_field(file, FILE_DIGEST << 3 | DELIMITED);
    Bytes hash = find_field(digest, DIGEST_HASH << 3 | DELIMITED);
    Bytes number = find_field(digest, DIGEST_BYTES << 3 | VARINT);
    DigestHex hex = {0};
    if (hash.size != DIGEST_HEX_SIZE)
        return false;
    memcpy(hex.text, hash.data, hash.size);
    return digest_parse(hex.text, manifest) && read_varint(&number, size);
}
