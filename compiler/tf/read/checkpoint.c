#include "compiler/tf/read/checkpoint.h"

#include <inttypes.h>

#include "compiler/formats/checksums.h"
#include "compiler/formats/crc32c.h"
#include "compiler/tf/read/fields.h"
#include "compiler/tf/read/values.h"

/* The table:  block ... block  index block  footer
 * A block:    entries, restart offsets, their count (4 bytes); then compression (1) and checksum (4).
 * An entry:   three varints (bytes shared with the key before, other bytes, value bytes), key, value.
 * The footer: the places of an unused block and of the index block, padding, the magic number. */
enum { FOOTER_BYTES = 48, TRAILER_BYTES = 5, MAX_KEY_BYTES = 1 << 16 };
#define TABLE_MAGIC UINT64_C(0xdb4775248b80fb57)

/* A checksum is stored rotated and offset, since data that holds checksums sums badly. */
static uint32_t mask_crc(uint32_t crc)
{
    return (crc >> 15 | crc << 17) + UINT32_C(0xa282ead8);
}

static uint64_t fixed_at(const char *data, size_t size)
{
    uint64_t value = 0;
    protobuf_take_fixed(&(Text){data, size}, size, &value);
    return value;
}

static bool take_bytes(Text *rest, uint64_t size, Text *bytes)
{
    if (size > rest->size)
        return false;
    *bytes = (Text){rest->data, size};
    *rest = (Text){rest->data + size, rest->size - size};
    return true;
}

static bool span_of(Text file, uint64_t offset, uint64_t size, Text *span)
{
    return take_bytes(&file, offset, span) && take_bytes(&file, size, span);
}

/* The entries of the block whose place stands at the front of `handle`. */
static bool read_block(ProtobufFile *file, Text table, Text handle, Text *entries)
{
    uint64_t offset = 0, size = 0;
    Text block;
    if (!protobuf_take_varint(&handle, &offset) || !protobuf_take_varint(&handle, &size) || size < 4 ||
        size > table.size || !span_of(table, offset, size + TRAILER_BYTES, &block))
        return protobuf_corrupt(file, "a block lies outside the file");
    if (!checksum_matches(mask_crc(crc32c(0, (Text){block.data, size + 1})),
                          fixed_at(block.data + size + 1, 4)))
        return protobuf_corrupt(file, "a block's checksum does not match");
    if (block.data[size] != 0)
        return protobuf_corrupt(file, "a block is compressed");
    uint64_t restart_bytes = 4 * fixed_at(block.data + size - 4, 4) + 4;
    if (restart_bytes > size)
        return protobuf_corrupt(file, "a block is too short");
    *entries = (Text){block.data, size - restart_bytes};
    return true;
}

/* `key` holds the key before. */
static bool take_entry(Checkpoint *checkpoint, Text *entries, Text *key, Text *value)
{
    uint64_t shared = 0, own = 0, size = 0;
    Text ending;
    if (!protobuf_take_varint(entries, &shared) || !protobuf_take_varint(entries, &own) ||
        !protobuf_take_varint(entries, &size) || shared > key->size || shared > MAX_KEY_BYTES ||
        !take_bytes(entries, own, &ending) || !take_bytes(entries, size, value))
        return protobuf_corrupt(&checkpoint->index, "an entry lies outside its block");
    char *whole = arena_allocate(checkpoint->context->arena, shared + own + 1, 1);
    memcpy(whole, key->data, shared);
    memcpy(whole + shared, ending.data, own);
    *key = (Text){whole, shared + own};
    return true;
}

static bool read_data_block(Checkpoint *checkpoint, Text table, Text handle)
{
    Arena *arena = checkpoint->context->arena;
    Text entries = {0}, key = text_of(""), value = {0};
    if (!read_block(&checkpoint->index, table, handle, &entries))
        return false;
    while (entries.size > 0) {
        if (!take_entry(checkpoint, &entries, &key, &value))
            return false;
        void **slot = map_slot(arena, &checkpoint->entries, key);
        if (*slot)
            return protobuf_corrupt(&checkpoint->index, "a key occurs twice");
        *slot = arena_copy(arena, &(Protobuf){&checkpoint->index, value}, sizeof(Protobuf));
    }
    return true;
}

static bool read_table(Checkpoint *checkpoint, Text table)
{
    if (table.size < FOOTER_BYTES || fixed_at(table.data + table.size - 8, 8) != TABLE_MAGIC)
        return protobuf_corrupt(&checkpoint->index, "it does not end like a checkpoint's index");
    Text footer = {table.data + table.size - FOOTER_BYTES, FOOTER_BYTES};
    uint64_t unused = 0;
    for (int i = 0; i < 2; i++)
        protobuf_take_varint(&footer, &unused);
    Text blocks = {0}, key = text_of(""), handle = {0};
    if (!read_block(&checkpoint->index, table, footer, &blocks))
        return false;
    while (blocks.size > 0)
        if (!take_entry(checkpoint, &blocks, &key, &handle) || !read_data_block(checkpoint, table, handle))
            return false;
    return true;
}

bool source_has_file(const ModelSource *source, const char *name)
{
    for (size_t i = 0; i < source->files.count; i++)
        if (string_equal(source->files.items[i], name))
            return true;
    return false;
}

static bool read_file(Checkpoint *checkpoint, const char *name, Text *bytes)
{
    const ModelSource *source = checkpoint->source;
    Diagnostics *diagnostics = checkpoint->context->diagnostics;
    if (source_has_file(source, MODEL_FILE))
        return report_error(diagnostics, NULL,
                            "the weights of this SavedModel are in the checkpoint beside it; give the "
                            "model's folder, not the file saved_model.pb");
    if (!source_has_file(source, name))
        return report_error(diagnostics, NULL,
                            "the SavedModel's checkpoint is missing: there is no %s; copy the model's "
                            "whole folder, with variables/",
                            name);
    return source->read(source->user, name, bytes);
}

static bool open_index(Checkpoint *checkpoint)
{
    Context *context = checkpoint->context;
    if (failed(context) || checkpoint->shard_count > 0)
        return !failed(context);
    checkpoint->index = (ProtobufFile){context->diagnostics, "checkpoint (" CHECKPOINT_INDEX ")", false};
    Text table = {0};
    if (!read_file(checkpoint, CHECKPOINT_INDEX, &table) || !read_table(checkpoint, table))
        return false;
    const Protobuf *header = map_get(&checkpoint->entries, text_of(""));
    checkpoint->shard_count = header ? protobuf_integer(*header, HEADER_SHARDS) : 0;
    if (checkpoint->shard_count <= 0)
        return protobuf_corrupt(&checkpoint->index, "it has no header");
    if (protobuf_integer(*header, HEADER_BIG_ENDIAN))
        return report_error(context->diagnostics, NULL,
                            "the checkpoint is big-endian; save the model again on a little-endian machine");
    return true;
}

bool checkpoint_has(Checkpoint *checkpoint, Text key)
{
    return open_index(checkpoint) && map_get(&checkpoint->entries, key);
}

typedef struct {
    Text name; /* for messages */
    Protobuf entry;
    const char *file;
    Text data;
} Stored;

static bool damaged(Checkpoint *checkpoint, const Stored *stored, const char *fault)
{
    return report_error(checkpoint->context->diagnostics, NULL,
                        "truncated or corrupt checkpoint (%s): '%.*s' %s; copy or save the model again",
                        stored->file, TEXT_ARGUMENTS(stored->name), fault);
}

static bool find_stored(Checkpoint *checkpoint, Text key, Stored *stored)
{
    Context *context = checkpoint->context;
    if (!open_index(checkpoint))
        return false;
    const Protobuf *entry = map_get(&checkpoint->entries, key);
    if (!entry)
        return report_error(context->diagnostics, NULL,
                            "the checkpoint does not hold '%.*s'; it seems to belong to another model",
                            TEXT_ARGUMENTS(stored->name));
    stored->entry = *entry;
    stored->file = string_format(context->arena, "variables/variables.data-%05" PRId64 "-of-%05" PRId64,
                                 protobuf_integer(*entry, ENTRY_SHARD), checkpoint->shard_count);
    Text *shard = map_get(&checkpoint->shards, text_of(stored->file));
    if (!shard) {
        shard = NEW(context->arena, Text);
        if (!read_file(checkpoint, stored->file, shard))
            return false;
        *map_slot(context->arena, &checkpoint->shards, text_of(stored->file)) = shard;
    }
    return span_of(*shard, (uint64_t)protobuf_integer(*entry, ENTRY_OFFSET),
                   (uint64_t)protobuf_integer(*entry, ENTRY_SIZE), &stored->data) ||
           damaged(checkpoint, stored, "lies past the end of the file");
}

static bool verify_crc(Checkpoint *checkpoint, const Stored *stored, uint32_t crc)
{
    return checksum_matches(mask_crc(crc), (uint64_t)protobuf_integer(stored->entry, ENTRY_CRC)) ||
           damaged(checkpoint, stored, "does not match its checksum");
}

/* A signed number that sorts as bytes: as many leading ones as it has bytes, all inverted if negative. */
static void append_ordered(Buffer *key, int64_t value)
{
    uint64_t magnitude = (uint64_t)(value < 0 ? ~value : value);
    int size = 1;
    while (size < 8 && magnitude >> (7 * size - 1) != 0)
        size++;
    uint64_t bits = (uint64_t)value ^ ((UINT64_C(1) << size) - 1) << (7 * size);
    while (size-- > 0)
        buffer_append(key, &(uint8_t){(uint8_t)(bits >> (8 * size))}, 1);
}

/* A box within a tensor. A size of WHOLE_AXIS stands for all of that axis. */
typedef struct {
    Shape starts, sizes;
} Slice;

enum { WHOLE_AXIS = -1 };

static Slice slice_of_text(Text text)
{
    Text extents = text, extent;
    while (text_split(&text, ' ', &extent))
        extents = extent;
    Slice slice = {0};
    while (slice.starts.rank < MAX_RANK && text_split(&extents, ':', &extent)) {
        int64_t bounds[2] = {0, WHOLE_AXIS};
        Text number;
        for (int i = 0; i < 2 && !text_is(extent, "-") && text_split(&extent, ',', &number); i++)
            text_to_integer(number, &bounds[i]);
        shape_append(&slice.starts, bounds[0]);
        shape_append(&slice.sizes, bounds[1]);
    }
    return slice;
}

static Slice slice_of_message(Protobuf message)
{
    Slice slice = {0};
    FOR_EACH_REPEATED(extent, message, SLICE_EXTENT) {
        if (slice.starts.rank == MAX_RANK)
            break;
        bool has_size = protobuf_count(extent.content, EXTENT_SIZE) > 0;
        shape_append(&slice.starts, protobuf_integer(extent.content, EXTENT_START));
        shape_append(&slice.sizes, has_size ? protobuf_integer(extent.content, EXTENT_SIZE) : WHOLE_AXIS);
    }
    return slice;
}

/* A part is stored under: 0, the name, 0 1, the rank with its length, then each axis's start and size. */
static Text slice_key(Arena *arena, Text name, const Slice *slice)
{
    Buffer key = {.arena = arena};
    buffer_append(&key, "", 1);
    buffer_append(&key, name.data, name.size);
    buffer_append(&key, (char[]){0, 1, 1, (char)slice->starts.rank}, 4);
    for (int i = 0; i < slice->starts.rank; i++) {
        append_ordered(&key, slice->starts.dims[i]);
        append_ordered(&key, slice->sizes.dims[i]);
    }
    return (Text){key.data, key.size};
}

static const Type *entry_type(Context *context, Protobuf entry)
{
    return tf_type(context, protobuf_integer(entry, ENTRY_DTYPE),
                   tf_read_shape(protobuf_message(entry, ENTRY_SHAPE)));
}

static const Constant *read_piece(Checkpoint *checkpoint, Text name, Text key)
{
    Context *context = checkpoint->context;
    Stored stored = {.name = name};
    if (!find_stored(checkpoint, key, &stored) || !verify_crc(checkpoint, &stored, crc32c(0, stored.data)))
        return NULL;
    const Type *type = entry_type(context, stored.entry);
    const Constant *constant = failed(context) ? NULL : tf_view_data(context, type, stored.data);
    if (!constant)
        damaged(checkpoint, &stored, "does not have the size of its type");
    return constant;
}

static bool piece_fits(const Type *whole, const Type *piece, const Slice *slice)
{
    int rank = whole->shape.rank;
    if (piece->element != whole->element || piece->shape.rank != rank || slice->starts.rank != rank ||
        rank == 0)
        return false;
    for (int i = 0; i < rank; i++)
        if (slice->starts.dims[i] < 0 || slice->starts.dims[i] > whole->shape.dims[i] - piece->shape.dims[i])
            return false;
    return true;
}

static void place_piece(char *data, const Type *whole, Tensor piece, const Shape *starts)
{
    const Shape *sizes = &piece.type->shape;
    int last = sizes->rank - 1;
    size_t element = element_info[whole->element].size, row_bytes = (size_t)sizes->dims[last] * element;
    for (int64_t row = 0; row * sizes->dims[last] < type_count(piece.type); row++) {
        int64_t offset = starts->dims[last], stride = 1, rest = row;
        for (int axis = last - 1; axis >= 0; rest /= sizes->dims[axis--]) {
            stride *= whole->shape.dims[axis + 1];
            offset += (starts->dims[axis] + rest % sizes->dims[axis]) * stride;
        }
        memcpy(data + (size_t)offset * element, (char *)piece.data + (size_t)row * row_bytes, row_bytes);
    }
}

typedef struct {
    const Constant *constant;
    Shape starts;
} Piece;

/* A tensor that was split to keep the shards small is the one kind that must be copied. */
static const Constant *join_pieces(Checkpoint *checkpoint, Text key, Protobuf entry)
{
    Context *context = checkpoint->context;
    const Type *type = entry_type(context, entry);
    VECTOR(Piece) pieces = {0};
    int64_t missing = type_count(type);
    FOR_EACH_REPEATED(field, entry, ENTRY_SLICE) {
        Slice slice = slice_of_message(field.content);
        const Constant *piece = read_piece(checkpoint, key, slice_key(context->arena, key, &slice));
        if (!piece)
            return NULL;
        missing =
            missing >= 0 && piece_fits(type, piece->type, &slice) ? missing - type_count(piece->type) : -1;
        PUSH(context->arena, pieces, (Piece){piece, slice.starts});
    }
    if (missing != 0 || !type_is_static(type)) {
        protobuf_corrupt(&checkpoint->index, "the parts of a tensor do not make up the whole");
        return NULL;
    }
    char *data = arena_allocate(context->arena, type_bytes(type), 1);
    for (size_t i = 0; i < pieces.count; i++) {
        OpenConstant piece = constant_open(context, pieces.items[i].constant);
        place_piece(data, type, piece.tensor, &pieces.items[i].starts);
        constant_close(context, &piece);
    }
    return constant_view(context, type, data);
}

const Constant *checkpoint_tensor(Checkpoint *checkpoint, Text key, Text slice_text)
{
    if (slice_text.size > 0) {
        Slice slice = slice_of_text(slice_text);
        Text part = slice_key(checkpoint->context->arena, key, &slice);
        /* A part that is the whole variable may be stored as such. */
        if (checkpoint_has(checkpoint, part))
            return read_piece(checkpoint, key, part);
    }
    const Protobuf *entry = open_index(checkpoint) ? map_get(&checkpoint->entries, key) : NULL;
    return entry && protobuf_count(*entry, ENTRY_SLICE) > 0 ? join_pieces(checkpoint, key, *entry)
                                                            : read_piece(checkpoint, key, key);
}

/* Stored as its length, a checksum of that, and its bytes. The entry's checksum takes the length as 4 bytes.
 */
Text checkpoint_string(Checkpoint *checkpoint, Text key)
{
    Stored stored = {.name = key};
    if (!find_stored(checkpoint, key, &stored))
        return (Text){0};
    Text rest = stored.data;
    uint64_t size = 0;
    if (!protobuf_take_varint(&rest, &size) || rest.size < 4 || size != rest.size - 4) {
        damaged(checkpoint, &stored, "does not have the length that it states");
        return (Text){0};
    }
    uint32_t length = (uint32_t)size;
    uint32_t crc = crc32c(crc32c(0, (Text){(const char *)&length, sizeof length}), rest);
    return verify_crc(checkpoint, &stored, crc) ? (Text){rest.data + 4, size} : (Text){0};
}
