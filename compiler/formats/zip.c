#include "compiler/formats/zip.h"

#define ZLIB_CONST
#include <zlib.h>

#include "compiler/formats/checksums.h"

enum {
    LOCAL_HEADER = 0x04034B50,
    LOCAL_SIZE = 30,
    DIRECTORY_HEADER = 0x02014B50,
    DIRECTORY_SIZE = 46,
    END = 0x06054B50,
    END_SIZE = 22,
    WIDE_END = 0x06064B50,
    WIDE_END_SIZE = 56,
    WIDE_LOCATOR = 0x07064B50,
    WIDE_LOCATOR_SIZE = 20,
    WIDE_EXTRA = 1,
    WIDE_VERSION = 45,
    STORED = 0,
    DEFLATED = 8,
    UTF8_NAMES = 1 << 11,
    FIRST_DATE = 0x21,
    DEFLATE_GREATEST_RATIO = 1040,
};

/* A little-endian number, or 0 beyond the end. */
static uint64_t number_at(Text bytes, uint64_t offset, size_t size)
{
    uint64_t value = 0;
    if (offset <= bytes.size && size <= bytes.size - offset)
        memcpy(&value, bytes.data + offset, size);
    return value;
}

static bool span_at(Text bytes, uint64_t offset, uint64_t size, Text *span)
{
    if (offset > bytes.size || size > bytes.size - offset)
        return false;
    *span = (Text){bytes.data + offset, size};
    return true;
}

static void *allocate_for_zlib(void *arena, unsigned count, unsigned size)
{
    return scratch_allocate(arena, count, size);
}

static void release_for_zlib(void *arena, void *data)
{
    scratch_release(arena, data);
}

static bool inflate_entry(Arena *arena, Text packed, uint64_t size, Text *data)
{
    if (size / DEFLATE_GREATEST_RATIO > packed.size)
        return false;
    *data = (Text){arena_allocate(arena, size, 1), size};
    z_stream stream = {.next_in = (const Bytef *)packed.data,
                       .next_out = (Bytef *)data->data,
                       .zalloc = allocate_for_zlib,
                       .zfree = release_for_zlib,
                       .opaque = arena};
    int status = inflateInit2(&stream, -MAX_WBITS);
    while (status == Z_OK) {
        uint64_t in = packed.size - stream.total_in, out = size - stream.total_out;
        stream.avail_in = in < UINT32_MAX ? (uInt)in : UINT32_MAX;
        stream.avail_out = out < UINT32_MAX ? (uInt)out : UINT32_MAX;
        status = inflate(&stream, Z_NO_FLUSH);
    }
    bool is_whole = status == Z_STREAM_END && stream.total_out == size;
    inflateEnd(&stream);
    return is_whole;
}

/* A field that is all ones has its value in the extra data, in the order of the fields. */
static void widen(Text extra, uint64_t *fields, int count)
{
    uint64_t at = 0;
    while (at < extra.size && number_at(extra, at, 2) != WIDE_EXTRA)
        at += 4 + number_at(extra, at + 2, 2);
    at += 4;
    for (int i = 0; i < count; i++) {
        if (fields[i] == UINT32_MAX) {
            fields[i] = number_at(extra, at, 8);
            at += 8;
        }
    }
}

/* What the directory says of an entry. */
typedef struct {
    const char *name;
    uint64_t size, packed_size, local, method, crc;
} Listing;

static bool read_listing(Arena *arena, Text bytes, uint64_t *at, Listing *listing)
{
    enum { SIZE, PACKED_SIZE, OFFSET };
    Text header, name, extra;
    if (!span_at(bytes, *at, DIRECTORY_SIZE, &header) || number_at(header, 0, 4) != DIRECTORY_HEADER ||
        !span_at(bytes, *at + DIRECTORY_SIZE, number_at(header, 28, 2), &name) ||
        !span_at(bytes, *at + DIRECTORY_SIZE + name.size, number_at(header, 30, 2), &extra))
        return false;
    *at += DIRECTORY_SIZE + name.size + extra.size + number_at(header, 32, 2);
    uint64_t fields[] = {number_at(header, 24, 4), number_at(header, 20, 4), number_at(header, 42, 4)};
    widen(extra, fields, COUNT_OF(fields));
    *listing = (Listing){text_to_string(arena, name), fields[SIZE],
                         fields[PACKED_SIZE],         fields[OFFSET],
                         number_at(header, 10, 2),    number_at(header, 16, 4)};
    return listing->method == STORED || listing->method == DEFLATED;
}

/* From the start of a local header to its entry's data. */
static uint64_t local_size(Text bytes, uint64_t local)
{
    return LOCAL_SIZE + number_at(bytes, local + 26, 2) + number_at(bytes, local + 28, 2);
}

static bool read_entry(Arena *arena, Text bytes, uint64_t *at, ZipEntry *entry)
{
    Listing listing;
    Text packed;
    if (!read_listing(arena, bytes, at, &listing) || number_at(bytes, listing.local, 4) != LOCAL_HEADER ||
        !span_at(bytes, listing.local + local_size(bytes, listing.local), listing.packed_size, &packed))
        return false;
    *entry = (ZipEntry){listing.name, packed};
    if (listing.method == DEFLATED && !inflate_entry(arena, packed, listing.size, &entry->data))
        return false;
    return checksum_matches(crc32_z(0, (const Bytef *)entry->data.data, entry->data.size), listing.crc);
}

/* A comment of up to 64 KiB may follow the end record. */
static uint64_t find_end(Text bytes)
{
    uint64_t end = bytes.size < END_SIZE ? 0 : bytes.size - END_SIZE;
    while (end > 0 && bytes.size - end < END_SIZE + UINT16_MAX && number_at(bytes, end, 4) != END)
        end--;
    return end;
}

static uint64_t next_directory_entry(Text bytes, uint64_t at)
{
    return at + DIRECTORY_SIZE + number_at(bytes, at + 28, 2) + number_at(bytes, at + 30, 2) +
           number_at(bytes, at + 32, 2);
}

static void add_to_offset(char *field, uint64_t change)
{
    uint32_t offset = (uint32_t)(number_at((Text){field, 4}, 0, 4) + change);
    memcpy(field, &offset, sizeof offset);
}

Text zip_rebase(Arena *arena, Text bytes, uint64_t position)
{
    uint64_t end = find_end(bytes), size = number_at(bytes, end + 12, 4),
             stated = number_at(bytes, end + 16, 4);
    if (number_at(bytes, end, 4) != END || end + END_SIZE + number_at(bytes, end + 20, 2) != bytes.size ||
        size > end)
        return (Text){0};
    /* The offsets may count from anywhere, but the directory is known to lie before the end record. */
    uint64_t directory = end - size, origin = directory - stated, first = directory;
    for (uint64_t at = directory; at < end; at = next_directory_entry(bytes, at)) {
        uint64_t local = origin + number_at(bytes, at + 42, 4);
        if (number_at(bytes, at, 4) != DIRECTORY_HEADER || at + DIRECTORY_SIZE > end ||
            number_at(bytes, local, 4) != LOCAL_HEADER)
            return (Text){0};
        first = local < first ? local : first;
    }
    if (position + bytes.size - first >= UINT32_MAX)
        return (Text){0};
    char *copy = arena_copy(arena, bytes.data + first, bytes.size - first);
    for (uint64_t at = directory; at < end; at = next_directory_entry(bytes, at))
        add_to_offset(copy + (at - first) + 42, origin - first + position);
    add_to_offset(copy + (end - first) + 16, origin - first + position);
    return (Text){copy, bytes.size - first};
}

typedef struct {
    uint64_t count, offset, size;
} Directory;

/* `tail` is the archive from the offset `origin` on. */
static bool find_directory(Text tail, uint64_t origin, Directory *directory)
{
    uint64_t end = find_end(tail);
    *directory =
        (Directory){number_at(tail, end + 10, 2), number_at(tail, end + 16, 4), number_at(tail, end + 12, 4)};
    if (end >= WIDE_LOCATOR_SIZE && number_at(tail, end - WIDE_LOCATOR_SIZE, 4) == WIDE_LOCATOR) {
        uint64_t wide = number_at(tail, end - WIDE_LOCATOR_SIZE + 8, 8) - origin;
        if (number_at(tail, wide, 4) != WIDE_END)
            return false;
        *directory = (Directory){number_at(tail, wide + 32, 8), number_at(tail, wide + 48, 8),
                                 number_at(tail, wide + 40, 8)};
    }
    return number_at(tail, end, 4) == END;
}

static bool report_corrupt(Context *context, const char *file)
{
    return report_error(context->diagnostics, file,
                        "the file is truncated or corrupt, or not as numpy.savez writes it; save it again");
}

bool zip_read(Context *context, const char *file, Text bytes, ZipEntries *entries)
{
    Directory directory;
    bool is_sound = find_directory(bytes, 0, &directory);
    for (uint64_t i = 0, at = directory.offset; is_sound && i < directory.count && keep_going(context); i++) {
        ZipEntry entry = {0};
        is_sound = read_entry(context->arena, bytes, &at, &entry);
        PUSH(context->arena, *entries, entry);
    }
    return is_sound ? !failed(context) : report_corrupt(context, file);
}

typedef struct ZipPosition {
    const char *file;
    ByteSource source;
    Listing listing;
    uint64_t start, taken, given; /* where the packed data is, and how much was read and unpacked */
    uLong crc;
    z_stream inflater;
    Bytef *packed; /* NULL until the first bytes are inflated */
} ZipPosition;

static bool read_span(Context *context, ByteSource source, uint64_t offset, uint64_t size, Text *span)
{
    if (offset > source.size || size > source.size - offset)
        return false;
    void *data = arena_allocate(context->arena, size, 1);
    *span = (Text){data, size};
    return source.read(source.user, offset, data, size);
}

static bool open_entry(Context *context, Text directory, uint64_t *at, ZipPosition *position)
{
    Listing *listing = &position->listing;
    Text local;
    if (!read_listing(context->arena, directory, at, listing) ||
        !read_span(context, position->source, listing->local, LOCAL_SIZE, &local) ||
        number_at(local, 0, 4) != LOCAL_HEADER)
        return false;
    position->start = listing->local + local_size(local, 0);
    return position->start <= position->source.size &&
           listing->packed_size <= position->source.size - position->start &&
           (listing->method == STORED ? listing->size == listing->packed_size
                                      : listing->size / DEFLATE_GREATEST_RATIO <= listing->packed_size);
}

bool zip_open(Context *context, const char *file, ByteSource source, ZipStreams *streams)
{
    enum { LONGEST_TAIL = WIDE_END_SIZE + WIDE_LOCATOR_SIZE + END_SIZE + UINT16_MAX };
    uint64_t origin = source.size > LONGEST_TAIL ? source.size - LONGEST_TAIL : 0;
    Text tail, listings;
    Directory directory;
    bool is_sound = read_span(context, source, origin, source.size - origin, &tail) &&
                    find_directory(tail, origin, &directory) &&
                    read_span(context, source, directory.offset, directory.size, &listings);
    for (uint64_t i = 0, at = 0; is_sound && i < directory.count && keep_going(context); i++) {
        ZipPosition *position = NEW(context->arena, ZipPosition);
        *position = (ZipPosition){.file = file, .source = source};
        is_sound = open_entry(context, listings, &at, position);
        PUSH(context->arena, *streams, (ZipStream){position->listing.name, position->listing.size, position});
    }
    return is_sound ? !failed(context) : report_corrupt(context, file);
}

static bool take_packed(ZipPosition *position, void *data, size_t size)
{
    position->taken += size;
    return position->source.read(position->source.user, position->start + position->taken - size, data, size);
}

static bool inflate_part(Arena *arena, ZipPosition *position, void *data, size_t size)
{
    enum { PACKED_AT_ONCE = 1 << 20 };
    z_stream *stream = &position->inflater;
    int status = Z_OK;
    if (!position->packed) {
        position->packed = scratch_allocate(arena, PACKED_AT_ONCE, 1);
        *stream = (z_stream){.zalloc = allocate_for_zlib, .zfree = release_for_zlib, .opaque = arena};
        status = inflateInit2(stream, -MAX_WBITS);
    }
    const Bytef *end = (Bytef *)data + size;
    for (stream->next_out = data; status == Z_OK && stream->next_out < end;) {
        uint64_t left = position->listing.packed_size - position->taken,
                 out = (uint64_t)(end - stream->next_out);
        if (!stream->avail_in) {
            stream->next_in = position->packed;
            stream->avail_in = left < PACKED_AT_ONCE ? (uInt)left : PACKED_AT_ONCE;
            if (!take_packed(position, position->packed, stream->avail_in))
                return false;
        }
        stream->avail_out = out < UINT32_MAX ? (uInt)out : UINT32_MAX;
        status = inflate(stream, Z_NO_FLUSH);
    }
    return stream->next_out == end;
}

bool zip_stream_read(Context *context, const ZipStream *stream, void *data, size_t size)
{
    ZipPosition *position = stream->position;
    if (failed(context) || !size)
        return !failed(context);
    bool is_sound = size <= stream->size - position->given &&
                    (position->listing.method == STORED ? take_packed(position, data, size)
                                                        : inflate_part(context->arena, position, data, size));
    if (!is_sound)
        return report_corrupt(context, position->file);
    position->crc = crc32_z(position->crc, data, size);
    position->given += size;
    return position->given < stream->size || checksum_matches(position->crc, position->listing.crc) ||
           report_corrupt(context, position->file);
}

/* Pairs of a value and its size in bytes. */
static void append_fields(Buffer *out, const uint64_t (*fields)[2], size_t count)
{
    for (size_t i = 0; i < count; i++)
        buffer_append(out, &fields[i][0], fields[i][1]);
}

#define APPEND_FIELDS(out, ...) \
    append_fields(out, (const uint64_t[][2]){__VA_ARGS__}, COUNT_OF(((const uint64_t[][2]){__VA_ARGS__})))

static void put(ZipWriter *writer, Text bytes)
{
    if (bytes.size)
        writer->sink->write(writer->sink->user, writer->file, bytes.data, bytes.size);
    writer->offset += bytes.size;
}

/* The sizes always take the 64-bit form, so that there is one layout for entries of any size. */
void zip_add(ZipWriter *writer, const char *name, Text head, Text body)
{
    uint64_t size = head.size + body.size, offset = writer->offset, length = strlen(name);
    uint64_t crc = crc32_z(crc32_z(0, (const Bytef *)head.data, head.size),
                           (const Bytef *)(body.size ? body.data : ""), body.size);
    if (length > UINT16_MAX)
        report_error(writer->context->diagnostics, NULL,
                     "a name of more than %d bytes does not fit a zip archive", UINT16_MAX);
    Buffer shared = {.arena = writer->context->arena}, local = shared;
    APPEND_FIELDS(&shared, {WIDE_VERSION, 2}, {UTF8_NAMES, 2}, {STORED, 2}, {0, 2}, {FIRST_DATE, 2}, {crc, 4},
                  {UINT32_MAX, 4}, {UINT32_MAX, 4}, {length, 2});

    APPEND_FIELDS(&local, {LOCAL_HEADER, 4});
    buffer_append(&local, shared.data, shared.size);
    APPEND_FIELDS(&local, {20, 2});
    buffer_append_string(&local, name);
    APPEND_FIELDS(&local, {WIDE_EXTRA, 2}, {16, 2}, {size, 8}, {size, 8});
    put(writer, (Text){local.data, local.size});
    put(writer, head);
    put(writer, body);

    Buffer *directory = &writer->directory;
    directory->arena = writer->context->arena;
    APPEND_FIELDS(directory, {DIRECTORY_HEADER, 4}, {WIDE_VERSION, 2});
    buffer_append(directory, shared.data, shared.size);
    APPEND_FIELDS(directory, {28, 2}, {0, 6}, {0, 4}, {UINT32_MAX, 4});
    buffer_append_string(directory, name);
    APPEND_FIELDS(directory, {WIDE_EXTRA, 2}, {24, 2}, {size, 8}, {size, 8}, {offset, 8});
    writer->count++;
}

void zip_finish(ZipWriter *writer)
{
    Buffer *out = &writer->directory;
    uint64_t start = writer->offset, size = out->size, count = writer->count;
    out->arena = writer->context->arena;
    if (count >= UINT16_MAX || start + size >= UINT32_MAX) {
        APPEND_FIELDS(out, {WIDE_END, 4}, {WIDE_END_SIZE - 12, 8}, {WIDE_VERSION, 2}, {WIDE_VERSION, 2},
                      {0, 8}, {count, 8}, {count, 8}, {size, 8}, {start, 8}, {WIDE_LOCATOR, 4}, {0, 4},
                      {start + size, 8}, {1, 4});
        count = UINT16_MAX;
        start = size = UINT32_MAX;
    }
    APPEND_FIELDS(out, {END, 4}, {0, 4}, {count, 2}, {count, 2}, {size, 4}, {start, 4}, {0, 2});
    put(writer, (Text){out->data, out->size});
}
