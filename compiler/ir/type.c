#include "compiler/ir/type.h"

#include "compiler/ir/literal.h"

#define SIGNED(bits)                                                                            \
    {                                                                                           \
        "i" #bits, "int" #bits, (bits) / 8, false, true, true, INT##bits##_MIN, INT##bits##_MAX \
    }
#define UNSIGNED(bits)                                                                \
    {                                                                                 \
        "ui" #bits, "uint" #bits, (bits) / 8, false, true, false, 0, UINT##bits##_MAX \
    }
#define FLOATING(name, numpy_name, size)                \
    {                                                   \
        name, numpy_name, size, true, false, true, 0, 0 \
    }

const ElementInfo element_info[ELEMENT_OPAQUE + 1] = {
    [ELEMENT_BOOL] = {"i1", "bool", 1, false, false, false, 0, 1},
    [ELEMENT_I8] = SIGNED(8),
    [ELEMENT_I16] = SIGNED(16),
    [ELEMENT_I32] = SIGNED(32),
    [ELEMENT_I64] = SIGNED(64),
    [ELEMENT_U8] = UNSIGNED(8),
    [ELEMENT_U16] = UNSIGNED(16),
    [ELEMENT_U32] = UNSIGNED(32),
    [ELEMENT_U64] = UNSIGNED(64),
    [ELEMENT_F16] = FLOATING("f16", "float16", 2),
    [ELEMENT_BF16] = FLOATING("bf16", "bfloat16", 2),
    [ELEMENT_F32] = FLOATING("f32", "float32", 4),
    [ELEMENT_F64] = FLOATING("f64", "float64", 8),
    [ELEMENT_OPAQUE] = {"opaque", "object", 1, false, false, false, 0, 0},
};

static bool check_shape(Context *context, const Shape *shape)
{
    if (shape->rank < UNRANKED || shape->rank > MAX_RANK)
        return report_error(context->diagnostics, NULL, "a tensor has more than %d dimensions, the limit",
                            MAX_RANK);
    /* Zeros are passed over, so that no product of some of the dimensions can overflow either. */
    int64_t count = 1;
    for (int i = 0; i < shape->rank; i++) {
        int64_t dim = shape->dims[i];
        if (dim < DYNAMIC)
            return report_error(context->diagnostics, NULL, "a tensor has the negative size %lld",
                                (long long)dim);
        if (dim > 0 && (__builtin_mul_overflow(count, dim, &count) || count > INT64_C(1) << 59))
            return report_error(context->diagnostics, NULL,
                                "a tensor has more than 2^59 elements, the limit");
    }
    return true;
}

static void print_quantization(Buffer *out, Element storage, const Quantization *quantization)
{
    const ElementInfo *info = &element_info[storage];
    buffer_format(out, "!quant.uniform<%c%zu:f32", info->is_signed ? 'i' : 'u', 8 * info->size);
    if (quantization->axis >= 0)
        buffer_format(out, ":%d", quantization->axis);
    buffer_append_string(out, quantization->axis >= 0 ? ", {" : ", ");
    for (size_t i = 0; i < quantization->count; i++) {
        buffer_append_string(out, i ? ", " : "");
        print_number(out, ELEMENT_F64, &quantization->scales[i]);
        if (quantization->zero_points[i])
            buffer_format(out, ":%lld", (long long)quantization->zero_points[i]);
    }
    buffer_append_string(out, quantization->axis >= 0 ? "}>" : ">");
}

static const Quantization *copy_quantization(Arena *arena, const Quantization *original)
{
    Quantization *copy = arena_copy(arena, original, sizeof *copy);
    copy->scales = arena_copy(arena, original->scales, original->count * sizeof(double));
    copy->zero_points = arena_copy(arena, original->zero_points, original->count * sizeof(int64_t));
    return copy;
}

/* A type is keyed by its text. Most fit the buffer on the stack, and so cost no memory to look up. */
static const Type *intern(Context *context, Type type)
{
    char room[256];
    Buffer text = {.arena = context->arena, .data = room, .capacity = sizeof room};
    if (!check_shape(context, &type.shape))
        type.shape = UNRANKED_SHAPE;
    if (type.is_tensor)
        buffer_append_string(&text, type.shape.rank == UNRANKED ? "tensor<*x" : "tensor<");
    for (int i = 0; i < type.shape.rank; i++) {
        if (type.shape.dims[i] == DYNAMIC)
            buffer_append(&text, "?", 1);
        else
            buffer_append_integer(&text, type.shape.dims[i]);
        buffer_append(&text, "x", 1);
    }
    if (type.quantization)
        print_quantization(&text, type.element, type.quantization);
    else
        buffer_append_string(&text, type.opaque ? type.opaque : element_info[type.element].name);
    if (type.is_tensor)
        buffer_append(&text, ">", 1);

    const Type *found = map_get(&context->types, (Text){text.data, text.size});
    if (found)
        return found;
    for (int i = type.shape.rank < 0 ? 0 : type.shape.rank; i < MAX_RANK; i++)
        type.shape.dims[i] = 0;
    type.text = text_to_string(context->arena, (Text){text.data, text.size});
    type.text_size = text.size;
    type.opaque = type.opaque ? text_to_string(context->arena, text_of(type.opaque)) : NULL;
    type.quantization = type.quantization ? copy_quantization(context->arena, type.quantization) : NULL;
    Type *copy = arena_copy(context->arena, &type, sizeof type);
    *map_slot(context->arena, &context->types, (Text){type.text, text.size}) = copy;
    return copy;
}

const Type *type_tensor(Context *context, Element element, Shape shape)
{
    if (element == ELEMENT_OPAQUE)
        return type_opaque_tensor(context, "!smelt.opaque", shape);
    return intern(context, (Type){.is_tensor = true, .element = element, .shape = shape});
}

const Type *type_quantized(Context *context, Element storage, Shape shape, const Quantization *quantization)
{
    return intern(
        context, (Type){.is_tensor = true, .element = storage, .shape = shape, .quantization = quantization});
}

const Type *type_opaque_tensor(Context *context, const char *element, Shape shape)
{
    return intern(context,
                  (Type){.is_tensor = true, .element = ELEMENT_OPAQUE, .shape = shape, .opaque = element});
}

const Type *type_other(Context *context, const char *text)
{
    return intern(context, (Type){.element = ELEMENT_OPAQUE, .shape = UNRANKED_SHAPE, .opaque = text});
}

const Type *type_with_shape(Context *context, const Type *type, Shape shape)
{
    if (!type->is_tensor || shape_equal(&type->shape, &shape))
        return type;
    Type changed = *type;
    changed.shape = shape;
    return intern(context, changed);
}

const Type *type_with_element(Context *context, const Type *type, Element element)
{
    return type->element == element && !type->quantization ? type
                                                           : type_tensor(context, element, type->shape);
}

int64_t type_dim(const Type *type, int64_t axis)
{
    int rank = type->shape.rank;
    return axis >= rank || axis < -rank || rank < 0 ? DYNAMIC
                                                    : type->shape.dims[axis < 0 ? axis + rank : axis];
}

bool type_is_static(const Type *type)
{
    for (int i = 0; i < type->shape.rank; i++)
        if (type->shape.dims[i] == DYNAMIC)
            return false;
    return type->shape.rank != UNRANKED;
}

int64_t type_count(const Type *type)
{
    return type_is_static(type) ? shape_product(&type->shape, 0, type->shape.rank) : DYNAMIC;
}

size_t type_bytes(const Type *type)
{
    return type_is_static(type) ? (size_t)type_count(type) * element_info[type->element].size : 0;
}

static bool same_elements(const Type *a, const Type *b)
{
    if (!a->is_tensor || !b->is_tensor || a->element != b->element || !a->quantization != !b->quantization)
        return false;
    if (a->quantization)
        return string_equal(strchr(a->text, '!'), strchr(b->text, '!'));
    return !a->opaque || string_equal(a->opaque, b->opaque);
}

bool type_compatible(const Type *a, const Type *b)
{
    if (a == b)
        return true;
    if (!same_elements(a, b))
        return false;
    if (a->shape.rank != b->shape.rank)
        return a->shape.rank == UNRANKED || b->shape.rank == UNRANKED;
    for (int i = 0; i < a->shape.rank; i++)
        if (a->shape.dims[i] != b->shape.dims[i] && a->shape.dims[i] != DYNAMIC &&
            b->shape.dims[i] != DYNAMIC)
            return false;
    return true;
}

const Type *type_meet(Context *context, const Type *a, const Type *b)
{
    if (a == b || a->shape.rank == UNRANKED)
        return b;
    Shape shape = a->shape;
    for (int i = 0; i < shape.rank; i++)
        if (shape.dims[i] == DYNAMIC)
            shape.dims[i] = type_dim(b, i);
    return type_with_shape(context, a, shape);
}

const Type *type_join(Context *context, const Type *a, const Type *b)
{
    if (a == b)
        return a;
    if (!same_elements(a, b) || a->shape.rank != b->shape.rank)
        return NULL;
    Shape shape = a->shape;
    for (int i = 0; i < shape.rank; i++)
        if (shape.dims[i] != b->shape.dims[i])
            shape.dims[i] = DYNAMIC;
    return type_with_shape(context, a, shape);
}

bool shape_equal(const Shape *a, const Shape *b)
{
    if (a->rank != b->rank)
        return false;
    for (int i = 0; i < a->rank && i < MAX_RANK; i++)
        if (a->dims[i] != b->dims[i])
            return false;
    return true;
}

int64_t shape_product(const Shape *shape, int first, int end)
{
    int64_t product = 1;
    bool unknown = false;
    for (int i = first < 0 ? 0 : first; i < end && i < MAX_RANK; i++) {
        if (shape->dims[i] == 0)
            return 0;
        if (shape->dims[i] < 0)
            unknown = true;
        else if (__builtin_mul_overflow(product, shape->dims[i], &product))
            product = INT64_MAX; /* which no type accepts */
    }
    return unknown ? DYNAMIC : product;
}

void shape_append(Shape *shape, int64_t dim)
{
    if (shape->rank >= MAX_RANK)
        shape->rank = MAX_RANK + 1;
    else if (shape->rank >= 0)
        shape->dims[shape->rank++] = dim;
}
