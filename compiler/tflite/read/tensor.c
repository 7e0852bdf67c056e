/* A tensor's type, and its data. */
#include <math.h>

#include "compiler/tflite/dialect.h"
#include "compiler/tflite/read/reader.h"

enum { TYPE_INT4 = 17 };

/* A channel whose weights are all zero may have a scale of zero, which no type can. */
#define SMALLEST_SCALE 1e-12F

static const char *const opaque_elements[] = {
    [5] = "!tf_type.string", [8] = "complex<f32>",      [11] = "complex<f64>",
    [13] = TFL_RESOURCE,     [14] = "!tf_type.variant",
};

static const char *name_of(Reader *reader, FlatTable tensor)
{
    return flat_get_string(reader->context->arena, tensor, TENSOR_NAME);
}

Text read_buffer(Reader *reader, size_t index)
{
    FlatTable buffer = flat_table_at(reader->buffers, index);
    uint64_t position = flat_get_long(buffer, BUFFER_OFFSET);
    return position > 1 ? flat_span(&reader->file, position, flat_get_long(buffer, BUFFER_SIZE))
                        : flat_get_bytes(buffer, BUFFER_DATA);
}

static Text data_of(Reader *reader, FlatTable tensor)
{
    uint32_t buffer = (uint32_t)flat_get_int(tensor, TENSOR_BUFFER, 0);
    return buffer ? read_buffer(reader, buffer) : (Text){"", 0};
}

static bool read_shape(Reader *reader, FlatTable tensor, Shape *shape)
{
    FlatVector sizes = flat_get_vector(tensor, TENSOR_SHAPE, sizeof(int32_t));
    FlatVector signature = flat_get_vector(tensor, TENSOR_SHAPE_SIGNATURE, sizeof(int32_t));
    bool may_vary = signature.count == sizes.count && !data_of(reader, tensor).size &&
                    !flat_get_byte(tensor, TENSOR_IS_VARIABLE, false);
    if (sizes.count > MAX_RANK)
        return report_error(reader->context->diagnostics, name_of(reader, tensor),
                            "a tensor has rank %zu, and the limit is %d", sizes.count, MAX_RANK);
    *shape = SCALAR_SHAPE;
    for (size_t i = 0; i < sizes.count; i++) {
        int64_t size = flat_integer_at(sizes, i);
        if (size < DYNAMIC)
            return reader_corrupt(reader, "the tensor '%s' has a size of %lld", name_of(reader, tensor),
                                  (long long)size);
        shape_append(shape, may_vary && flat_integer_at(signature, i) == DYNAMIC ? DYNAMIC : size);
    }
    return true;
}

static const Type *with_quantization(Reader *reader, FlatTable tensor, const Type *type)
{
    Context *context = reader->context;
    FlatTable table = flat_get_table(tensor, TENSOR_QUANTIZATION);
    FlatVector given_scales = flat_get_vector(table, QUANTIZATION_SCALES, sizeof(float));
    FlatVector given_zeros = flat_get_vector(table, QUANTIZATION_ZERO_POINTS, sizeof(int64_t));
    size_t count = given_scales.count;
    if (flat_get_byte(table, QUANTIZATION_DETAILS_TYPE, 0)) {
        report_error(context->diagnostics, name_of(reader, tensor),
                     "blockwise and custom quantization are not supported; quantize by tensor or by channel");
        return NULL;
    }
    if (!type_is_integer(type) || count == 0 || (count == 1 && flat_float_at(given_scales, 0) == 0))
        return type;
    /* Older converters gave a bias the axis of its weights. */
    int axis = count == 1 ? -1 : type->shape.rank == 1 ? 0 : flat_get_int(table, QUANTIZATION_AXIS, 0);
    bool fits = count == 1 || (axis >= 0 && type_dim(type, axis) == (int64_t)count);
    const ElementInfo *info = &element_info[type->element];
    double *scales = NEW_ARRAY(context->arena, double, count);
    int64_t *zeros = NEW_ARRAY(context->arena, int64_t, count);
    for (size_t i = 0; fits && i < count; i++) {
        float scale = flat_float_at(given_scales, i);
        scales[i] = scale == 0 ? SMALLEST_SCALE : scale;
        zeros[i] = given_zeros.count ? flat_integer_at(given_zeros, given_zeros.count == 1 ? 0 : i) : 0;
        fits = isfinite(scale) && scale >= 0 && zeros[i] >= info->lowest &&
               (zeros[i] < 0 || (uint64_t)zeros[i] <= info->highest);
    }
    if (fits)
        return type_quantized(context, type->element, type->shape,
                              &(Quantization){axis, count, scales, zeros});
    reader_corrupt(reader, "the scales and zero points of '%s' do not fit %s", name_of(reader, tensor),
                   type->text);
    return NULL;
}

const Type *read_tensor_type(Reader *reader, FlatTable tensor)
{
    Context *context = reader->context;
    Shape shape = {0};
    if (!read_shape(reader, tensor, &shape))
        return NULL;
    uint8_t code = flat_get_byte(tensor, TENSOR_TYPE, 0);
    if (code < COUNT_OF(opaque_elements) && opaque_elements[code])
        return type_opaque_tensor(context, opaque_elements[code], shape);
    for (Element element = 0; element < ELEMENT_OPAQUE; element++) {
        if (tflite_tensor_types[element] != code && !(code == TYPE_INT4 && element == ELEMENT_I8))
            continue;
        const Type *type = type_tensor(context, element, shape);
        return failed(context) ? NULL : with_quantization(reader, tensor, type);
    }
    report_error(context->diagnostics, name_of(reader, tensor), "TFLite's element type %d is not supported",
                 code);
    return NULL;
}

/* Two to a byte, the first in its low half. */
static Text widen_int4(Arena *arena, Text packed)
{
    int8_t *numbers = NEW_ARRAY(arena, int8_t, 2 * packed.size);
    for (size_t i = 0; i < 2 * packed.size; i++)
        numbers[i] = (int8_t)((((uint8_t)packed.data[i / 2] >> (i % 2 * 4) & 0xF) ^ 8) - 8);
    return (Text){(const char *)numbers, 2 * packed.size};
}

static Text normalise_bools(Arena *arena, Text bytes)
{
    bool *truths = NEW_ARRAY(arena, bool, bytes.size);
    for (size_t i = 0; i < bytes.size; i++)
        truths[i] = bytes.data[i] != 0;
    return (Text){(const char *)truths, bytes.size};
}

const Constant *read_tensor_data(Reader *reader, FlatTable tensor, const Type *type)
{
    Context *context = reader->context;
    const Type *stored = type_with_element(context, type, type->element);
    FlatTable sparsity = flat_get_table(tensor, TENSOR_SPARSITY);
    Text data = data_of(reader, tensor);
    if (!type_is_static(type) || (!data.size && !sparsity.position))
        return type_count(type) == 0 ? constant_view(context, stored, "") : NULL;
    bool is_int4 = flat_get_byte(tensor, TENSOR_TYPE, 0) == TYPE_INT4;
    const Constant **shared = data.size && !sparsity.position && !is_int4
                                  ? &reader->constants[(uint32_t)flat_get_int(tensor, TENSOR_BUFFER, 0)]
                                  : &(const Constant *){NULL};
    if (*shared && (*shared)->type == stored)
        return *shared;
    if (is_int4)
        data = widen_int4(context->arena, data);
    if (type->element == ELEMENT_BOOL)
        data = normalise_bools(context->arena, data);
    if (sparsity.position) {
        const void *dense = read_sparse_data(reader, sparsity, stored, data);
        return dense ? constant_view(context, stored, dense) : NULL;
    }
    if (data.size >= type_bytes(stored))
        return *shared = constant_view(context, stored, data.data);
    reader_corrupt(reader, "'%s' is a %s, but has only %zu bytes", name_of(reader, tensor), stored->text,
                   data.size);
    return NULL;
}
