#include "compiler/passes/quantize/samples.h"

#include <math.h>

#include "compiler/passes/quantize/quantize.h"

#define FLAG "--calibration"

typedef struct SampleInput {
    const char *name;
    NpzArray array;
    const Type *stored, *wanted; /* of one sample */
    int64_t count;               /* 0 for a scalar that serves every sample */
    Tensor constant;             /* that scalar, once it is read */
} SampleInput;

static bool read_memory(void *user, uint64_t offset, void *data, size_t size)
{
    if (size)
        memcpy(data, (const char *)user + offset, size);
    return true;
}

static bool find_source(Context *context, const Op *module, ByteSource *source)
{
    const Services *services = context->services;
    if (services && services->open_attachment(services->user, "calibration", source))
        return true;
    const Constant *bytes = op_constant(module, CALIBRATION_ATTR);
    if (!bytes || bytes->is_elided || bytes->is_splat || !bytes->data)
        return false;
    *source = (ByteSource){type_bytes(bytes->type), read_memory, (void *)bytes->data};
    return true;
}

bool has_calibration(Context *context, const Op *module)
{
    return find_source(context, module, &(ByteSource){0});
}

/* As numpy would show it: float32[?, 28, 28]. */
static const char *describe(Context *context, Element element, Shape shape, const char *first)
{
    Buffer text = {.arena = context->arena};
    buffer_format(&text, "%s[%s", element_info[element].numpy_name, first);
    for (int axis = 0; axis < shape.rank; axis++) {
        buffer_append_string(&text, axis || *first ? ", " : "");
        if (shape.dims[axis] == DYNAMIC)
            buffer_append_string(&text, "?");
        else
            buffer_append_integer(&text, shape.dims[axis]);
    }
    buffer_append_string(&text, "]");
    return text.data;
}

static Shape without_first_axis(Shape shape)
{
    Shape rest = SCALAR_SHAPE;
    for (int axis = 1; axis < shape.rank; axis++)
        shape_append(&rest, shape.dims[axis]);
    return rest;
}

static const char *describe_expected(Context *context, const Type *input)
{
    const char *stacked = describe(context, input->element, input->shape, "N");
    if (input->shape.rank <= 0)
        return string_format(context->arena, "%s for N samples", stacked);
    int64_t batch = input->shape.dims[0];
    const char *rows = batch > 1 ? string_format(context->arena, "N * %lld", (long long)batch) : "N";
    return string_format(context->arena, "%s (N samples joined along the batch axis) or %s (stacked)",
                         describe(context, input->element, without_first_axis(input->shape), rows), stacked);
}

static const NpzArray *find_array(Context *context, const Op *function, const char *name, NpzArrays arrays)
{
    const char *spellings[] = {string_format(context->arena, "%s/%s", function_signature_key(function), name),
                               name, string_format(context->arena, "in:%s", name),
                               /* numpy.savez(FILE, array) calls its one array this. */
                               op_body(function)->argument_count == 1 && arrays.count == 1 ? "arr_0" : name};
    for (size_t s = 0; s < COUNT_OF(spellings); s++)
        for (size_t i = 0; i < arrays.count; i++)
            if (string_equal(arrays.items[i].name, spellings[s]))
                return &arrays.items[i];
    return NULL;
}

static bool report_missing(Context *context, const char *name, const Type *type, NpzArrays arrays)
{
    enum { MOST_LISTED = 8 };
    Buffer present = {.arena = context->arena};
    for (size_t i = 0; i < arrays.count && i < MOST_LISTED; i++)
        buffer_format(&present, "%s'%s'", i ? ", " : "", arrays.items[i].name);
    return report_error(context->diagnostics, FLAG,
                        "there is no array for the input '%s'; expected '%s' as %s, but the file has %s%s",
                        name, name, describe_expected(context, type),
                        arrays.count ? present.data : "no arrays",
                        arrays.count > MOST_LISTED ? " and more" : "");
}

/* The rank tells whether the samples are joined or stacked. */
static bool divide_array(Context *context, SampleInput *input, const Type *wanted)
{
    const Type *whole = input->array.type;
    Shape shape = whole->shape;
    bool fits = !type_is_float(whole) || type_is_float(wanted);
    if (shape.rank == wanted->shape.rank + 1) {
        input->count = shape.dims[0];
        shape = without_first_axis(shape);
    } else if (shape.rank > 0) {
        int64_t batch = type_dim(wanted, 0) > 0 ? type_dim(wanted, 0) : 1;
        fits &= shape.dims[0] % batch == 0;
        input->count = shape.dims[0] / batch;
        shape.dims[0] = batch;
    }
    input->stored = type_with_shape(context, whole, shape);
    input->wanted = type_with_element(context, input->stored, wanted->element);
    bool is_empty = !type_count(whole) && (!input->count || type_count(wanted) != 0);
    if (!is_empty && fits && type_compatible(input->wanted, wanted))
        return true;
    return report_error(context->diagnostics, FLAG, "the array for the input '%s' is %s%s; expected %s",
                        input->name, is_empty ? "empty, " : "",
                        describe(context, whole->element, whole->shape, ""),
                        describe_expected(context, wanted));
}

bool samples_open(Context *context, const Op *function, Samples *samples)
{
    Values arguments = block_arguments(op_body(function));
    *samples = (Samples){
        .function = function, .count = 1, .inputs = NEW_ARRAY(context->arena, SampleInput, arguments.count)};
    ByteSource source;
    NpzArrays arrays = {0};
    if (!find_source(context, op_module(function), &source)) {
        Buffer expected = {.arena = context->arena};
        for (int i = 0; i < arguments.count; i++)
            buffer_format(&expected, "\n  '%s': %s", function_port_name(context, function, INPUTS, i),
                          describe_expected(context, arguments.items[i]->type));
        return report_error(
            context->diagnostics, NULL,
            "int8 needs --calibration FILE.npz, with typical samples of each input under its name%s",
            buffer_string(&expected));
    }
    if (source.size && !npz_open(context, FLAG, source, &arrays))
        return false;
    const SampleInput *counted = NULL;
    for (int i = 0; i < arguments.count; i++) {
        SampleInput *input = &samples->inputs[i];
        input->name = function_port_name(context, function, INPUTS, i);
        const NpzArray *array = find_array(context, function, input->name, arrays);
        if (!array)
            return report_missing(context, input->name, arguments.items[i]->type, arrays);
        input->array = *array;
        if (!divide_array(context, input, arguments.items[i]->type))
            return false;
        if (counted && input->count && input->count != counted->count)
            return report_error(context->diagnostics, FLAG,
                                "'%s' has %lld samples and '%s' has %lld; expected as many for each input",
                                counted->name, (long long)counted->count, input->name,
                                (long long)input->count);
        counted = input->count ? input : counted;
        samples->bytes += type_bytes(input->wanted);
    }
    samples->count = counted ? counted->count : 1;
    return true;
}

static Tensor scratch_tensor(Context *context, const Type *type)
{
    return (Tensor){type, scratch_allocate(context->arena, type_bytes(type), 1)};
}

/* The first element that the input cannot take, or -1. */
static int64_t convert_sample(const Tensor *to, const Tensor *from)
{
    int64_t count = type_count(to->type);
    if (to->type->element == from->type->element)
        memcpy(to->data, from->data, type_bytes(to->type));
    for (int64_t i = 0; i < count && to->type->element != from->type->element; i++) {
        if (type_is_float(to->type))
            tensor_set_float(to, i, tensor_get_float(from, i));
        else
            tensor_set_integer(to, i, tensor_get_integer(from, i));
        if (!type_is_float(to->type) && tensor_get_float(to, i) != tensor_get_float(from, i))
            return i;
    }
    for (int64_t i = 0; i < count && type_is_float(to->type); i++)
        if (!isfinite(to->type->element == ELEMENT_F32 ? ((const float *)to->data)[i]
                                                       : tensor_get_float(to, i)))
            return i;
    return -1;
}

bool samples_read(Context *context, Samples *samples, Tensor *inputs)
{
    for (int i = 0; i < op_body(samples->function)->argument_count && !failed(context); i++) {
        SampleInput *input = &samples->inputs[i];
        Tensor stored = input->constant.data ? input->constant : scratch_tensor(context, input->stored);
        if (!input->constant.data && !npz_read_part(context, &input->array, &stored))
            return false;
        inputs[i] = scratch_tensor(context, input->wanted);
        int64_t bad = convert_sample(&inputs[i], &stored);
        double number = bad < 0 ? 0 : tensor_get_float(&stored, bad);
        if (bad >= 0)
            report_error(
                context->diagnostics, FLAG,
                "sample %lld of the input '%s' holds %s at element %lld; expected finite numbers that fit %s",
                (long long)samples->next, input->name,
                isnan(number) ? "NaN" : string_format(context->arena, "%g", number), (long long)bad,
                element_info[input->wanted->element].numpy_name);
        if (input->count)
            scratch_release(context->arena, stored.data);
        else
            input->constant = stored;
    }
    samples->next++;
    return !failed(context);
}
