/* Sparse tensors. Their axes, and then the axes of their blocks, are stored in some order, one level each. A
 * level is dense, or lists for each entry of the level before it the indices that it holds. */
#include "compiler/tflite/read/reader.h"

enum { MAX_LEVELS = 2 * MAX_RANK, FORMAT_DENSE = 0 };

typedef struct {
    bool is_dense;
    int64_t size, stride; /* the stride is in the dense tensor */
    FlatVector segments, indices;
} Level;

typedef struct {
    Level levels[MAX_LEVELS];
    size_t level_count, element_size;
    Text values; /* those not yet placed */
    char *dense;
} Expansion;

/* The field after a type holds a table with a vector of int32, uint16 or uint8. */
static FlatVector read_indices(FlatTable level, int type_field)
{
    uint8_t type = flat_get_byte(level, type_field, 0);
    return flat_get_vector(flat_get_table(level, type_field + 1), 0, type == 3 ? 1 : type == 2 ? 2 : 4);
}

static bool read_levels(FlatTable sparsity, const Shape *shape, Expansion *expansion)
{
    FlatVector order = flat_get_vector(sparsity, SPARSITY_ORDER, sizeof(int32_t));
    FlatVector blocked = flat_get_vector(sparsity, SPARSITY_BLOCKED_AXES, sizeof(int32_t));
    FlatVector tables = flat_get_tables(sparsity, SPARSITY_LEVELS);
    size_t rank = (size_t)shape->rank, count = rank + blocked.count;
    if (count > MAX_LEVELS || order.count != count || tables.count != count)
        return false;
    Level *of_axis[MAX_LEVELS] = {0};
    for (size_t i = 0; i < count; i++) {
        FlatTable table = flat_table_at(tables, i);
        uint64_t axis = (uint64_t)flat_integer_at(order, i);
        if (axis >= count || of_axis[axis])
            return false;
        of_axis[axis] = &expansion->levels[i];
        *of_axis[axis] =
            (Level){flat_get_byte(table, LEVEL_FORMAT, 0) == FORMAT_DENSE,
                    axis < rank ? shape->dims[axis] : flat_get_int(table, LEVEL_SIZE, 0),
                    axis < rank ? shape_product(shape, (int)axis + 1, shape->rank) : 0,
                    read_indices(table, LEVEL_SEGMENTS_TYPE), read_indices(table, LEVEL_INDICES_TYPE)};
    }
    for (size_t i = 0; i < blocked.count; i++) {
        uint64_t axis = (uint64_t)flat_integer_at(blocked, i);
        Level *outer = axis < rank ? of_axis[axis] : NULL, *inner = of_axis[rank + i];
        if (!outer || !inner || inner->size < 1 || outer->size % inner->size)
            return false;
        inner->stride = outer->stride;
        outer->size /= inner->size;
        outer->stride *= inner->size;
    }
    expansion->level_count = count;
    return true;
}

static bool expand(Expansion *expansion, size_t depth, int64_t entry, int64_t place)
{
    size_t size = expansion->element_size;
    if (depth == expansion->level_count) {
        if (expansion->values.size < size)
            return false;
        memcpy(expansion->dense + (size_t)place * size, expansion->values.data, size);
        expansion->values = (Text){expansion->values.data + size, expansion->values.size - size};
        return true;
    }
    const Level *level = &expansion->levels[depth];
    int64_t first = level->is_dense ? entry * level->size : flat_integer_at(level->segments, (size_t)entry);
    int64_t end = level->is_dense ? first + level->size : flat_integer_at(level->segments, (size_t)entry + 1);
    if (end - first > level->size || level->segments.file->is_corrupt)
        return false;
    for (int64_t i = first; i < end; i++) {
        int64_t index = level->is_dense ? i - first : flat_integer_at(level->indices, (size_t)i);
        if (index < 0 || index >= level->size ||
            !expand(expansion, depth + 1, i, place + index * level->stride))
            return false;
    }
    return true;
}

const void *read_sparse_data(Reader *reader, FlatTable sparsity, const Type *type, Text values)
{
    /* Far beyond what pruning achieves. */
    enum { MAX_GROWTH = 10000 };
    Expansion expansion = {.element_size = element_info[type->element].size, .values = values};
    if (type_count(type) > 0 && type_bytes(type) < INT32_MAX &&
        type_bytes(type) / MAX_GROWTH <= reader->file.bytes.size &&
        read_levels(sparsity, &type->shape, &expansion)) {
        expansion.dense = arena_allocate(reader->context->arena, type_bytes(type), 1);
        if (expand(&expansion, 0, 0, 0))
            return expansion.dense;
    }
    reader_corrupt(reader, "the indices of a sparse %s do not fit it", type->text);
    return NULL;
}
