#include "compiler/interp/inputs.h"

const Tensor *find_port_tensor(Context *context, const Op *function, Side side, int index, NamedTensors given)
{
    const char *name = function_port_name(context, function, side, index);
    const char *spellings[] = {name,
                               string_format(context->arena, "%s:%s", side == INPUTS ? "in" : "out", name)};
    for (size_t s = 0; s < COUNT_OF(spellings); s++)
        for (size_t i = 0; i < given.count; i++)
            if (string_equal(given.items[i].name, spellings[s]))
                return &given.items[i].tensor;
    return NULL;
}

static bool convert_input(Context *context, const Tensor *given, const Type *wanted, Tensor *input)
{
    *input = *given;
    if (!type_compatible(type_with_element(context, given->type, wanted->element), wanted))
        return false;
    if (given->type->element == wanted->element)
        return true;
    *input = tensor_convert(context, given, wanted->element);
    if (type_is_float(given->type))
        return type_is_float(wanted);
    for (int64_t i = 0, count = type_count(given->type); i < count; i++)
        if (tensor_get_float(input, i) != tensor_get_float(given, i))
            return false;
    return true;
}

const Tensor *match_inputs(Context *context, const Op *function, NamedTensors given, const char *file)
{
    Values arguments = block_arguments(op_body(function));
    Tensor *inputs = NEW_ARRAY(context->arena, Tensor, arguments.count);
    Buffer present = {.arena = context->arena};
    for (size_t i = 0; i < given.count; i++)
        buffer_format(&present, "%s'%s'", i ? ", " : "", given.items[i].name);
    for (int i = 0; i < arguments.count && !failed(context); i++) {
        const Tensor *tensor = find_port_tensor(context, function, INPUTS, i, given);
        const char *name = function_port_name(context, function, INPUTS, i);
        const Type *type = arguments.items[i]->type;
        /* numpy.savez(FILE, array) calls its one array this. */
        if (arguments.count == 1 && given.count == 1 && string_equal(given.items[0].name, "arr_0"))
            tensor = &given.items[0].tensor;
        if (!tensor)
            report_error(context->diagnostics, file,
                         "the input '%s' (%s) is missing; the arrays given are %s", name, type->text,
                         present.size ? present.data : "none");
        else if (!convert_input(context, tensor, type, &inputs[i]))
            report_error(context->diagnostics, file, "the input '%s' must be %s, but is %s", name, type->text,
                         tensor->type->text);
    }
    return failed(context) ? NULL : inputs;
}

const Tensor *seeded_inputs(Context *context, const Op *function, int64_t batch, int64_t size)
{
    Values arguments = block_arguments(op_body(function));
    Tensor *inputs = NEW_ARRAY(context->arena, Tensor, arguments.count);
    for (int i = 0; i < arguments.count; i++) {
        const Type *type = arguments.items[i]->type;
        Shape shape = type->shape;
        if (shape.rank == UNRANKED)
            return NULL;
        for (int axis = 0; axis < shape.rank; axis++)
            shape.dims[axis] = shape.dims[axis] != DYNAMIC ? shape.dims[axis] : axis ? size : batch;
        type = type_with_shape(context, type, shape);
        inputs[i] = (Tensor){type, arena_allocate(context->arena, type_bytes(type), 1)};
        for (int64_t k = 0, count = type_count(type); k < count; k++) {
            double share = (double)(hash_bytes((uint64_t)i + 1, &k, sizeof k) >> 11) * 0x1p-53;
            tensor_set_float(&inputs[i], k, type_is_float(type) ? 2 * share - 1 : share < 0.75);
        }
    }
    return inputs;
}
