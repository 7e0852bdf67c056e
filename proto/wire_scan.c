#include "proto/wire_scan.h"

#include "proto/wire.h"

/* What follows a value's first byte: a big-endian count, `fixed` bytes, and then for each unit of the
 * count either one byte or `values_each` values. */
typedef struct {
    uint8_t count_width, fixed, values_each;
} Format;

enum { FIRST_TAG = 0xc0, UNUSED_TAG = 0xc1, LAST_TAG = 0xdf };

static const Format formats[LAST_TAG - FIRST_TAG + 1] = {
    {0, 0, 0}, {0, 0, 0}, {0, 0, 0}, {0, 0, 0},             /* nil, unused, false, true */
    {1, 0, 0}, {2, 0, 0}, {4, 0, 0},                        /* bin */
    {1, 1, 0}, {2, 1, 0}, {4, 1, 0},                        /* ext */
    {0, 4, 0}, {0, 8, 0},                                   /* float */
    {0, 1, 0}, {0, 2, 0}, {0, 4, 0}, {0, 8, 0},             /* uint */
    {0, 1, 0}, {0, 2, 0}, {0, 4, 0}, {0, 8, 0},             /* int */
    {0, 2, 0}, {0, 3, 0}, {0, 5, 0}, {0, 9, 0}, {0, 17, 0}, /* fixext */
    {1, 0, 0}, {2, 0, 0}, {4, 0, 0},                        /* str */
    {2, 0, 1}, {4, 0, 1},                                   /* array */
    {2, 0, 2}, {4, 0, 2},                                   /* map */
};

static bool skip(Bytes *rest, uint64_t size)
{
    if (size > rest->size)
        return false;
    rest->data += size;
    rest->size -= size;
    return true;
}

/* Passes over one value, but not over the values that it contains, which it counts. */
static bool skip_head(Bytes *rest, uint64_t *children)
{
    const uint8_t *head = rest->data;
    if (!skip(rest, 1) || *head == UNUSED_TAG)
        return false;
    Format format = {0};
    uint64_t count = 0;
    if (*head >= 0x80 && *head < 0xa0) { /* fixmap, fixarray */
        format.values_each = *head < 0x90 ? 2 : 1;
        count = *head & 0x0f;
    } else if (*head >= 0xa0 && *head < FIRST_TAG) { /* fixstr */
        count = *head & 0x1f;
    } else if (*head >= FIRST_TAG && *head <= LAST_TAG) {
        format = formats[*head - FIRST_TAG];
    }
    if (!skip(rest, format.count_width))
        return false;
    for (size_t i = 1; i <= format.count_width; i++)
        count = count << 8 | head[i];
    *children = count * format.values_each;
    return skip(rest, format.fixed + (format.values_each ? 0 : count));
}

const char *wire_scan(Bytes input)
{
    uint64_t unread[WIRE_MAX_DEPTH + 1] = {1}, total = 1;
    for (int depth = 0; depth >= 0;) {
        if (!unread[depth]) {
            depth--;
            continue;
        }
        unread[depth]--;
        uint64_t children;
        if (!skip_head(&input, &children) || children > input.size)
            return "it is cut short or is not msgpack";
        if (!children)
            continue;
        total += children;
        if (total > WIRE_MAX_VALUES)
            return "it holds too many values";
        if (depth == WIRE_MAX_DEPTH)
            return "it is nested too deeply";
        unread[++depth] = children;
    }
    return input.size ? "bytes follow its first msgpack value" : NULL;
}

/* Returns 0 for a zero byte, an overlong form, a surrogate or anything else that is not a character. */
static size_t character_size(const uint8_t *text, size_t size)
{
    static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    if (text[0] < 0x80)
        return text[0] != 0;
    size_t length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
    if (text[0] < 0xc0 || text[0] >= 0xf8 || length > size)
        return 0;
    uint32_t code = text[0] & (0x7fu >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3f);
    }
    return code < smallest[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff) ? 0 : length;
}

size_t wire_valid_text_size(const char *text, size_t size)
{
    size_t valid = 0;
    while (valid < size) {
        size_t length = character_size((const uint8_t *)text + valid, size - valid);
        if (!length)
            break;
        valid += length;
    }
    return valid;
}
