#include "compiler/interp/compare.h"

#include <math.h>

#include "compiler/interp/interpreter.h"
#include "compiler/nn/nn.h"

/* Below this magnitude a tensor is mostly rounding noise. */
#define SMALLEST_MAGNITUDE 1e-3

double tolerance_of(const Op *module)
{
    FOR_EACH_NESTED_OP(op, module) {
        Element element = op->result_count ? op->results[0]->type->element : ELEMENT_OPAQUE;
        if (nn_is(op, NN_QUANTIZE) ||
            (op->operand_count && (element == ELEMENT_F16 || element == ELEMENT_BF16)))
            return COARSE_TOLERANCE;
    }
    return TOLERANCE;
}

static double error_at(const Tensor *actual, const Tensor *reference, int64_t index, bool is_exact)
{
    if (is_exact)
        return tensor_get_integer(actual, index) == tensor_get_integer(reference, index) ? 0 : INFINITY;
    double a = tensor_get_float(actual, index), b = tensor_get_float(reference, index);
    if (isfinite(a) && isfinite(b))
        return fabs(a - b);
    return a == b || (isnan(a) && isnan(b)) ? 0 : INFINITY;
}

const char *tensor_difference(Context *context, const Tensor *actual, const Tensor *reference,
                              double tolerance)
{
    const Type *type = reference->type;
    if (actual->type != type)
        return string_format(context->arena, "is %s, not %s", actual->type->text, type->text);
    bool is_quantized =
        tolerance > TOLERANCE && type_is_integer(type) && element_info[type->element].size <= 2;
    bool is_exact = !type_is_float(type) && !is_quantized;
    /* With a zero point, small integers need not stand for small numbers. */
    double largest = is_quantized ? INT8_MAX : SMALLEST_MAGNITUDE, worst = 0;
    int64_t place = 0;
    for (int64_t i = 0, count = type_count(type); i < count; i++) {
        double magnitude = fabs(tensor_get_float(reference, i)),
               error = error_at(actual, reference, i, is_exact);
        largest = isfinite(magnitude) && magnitude > largest ? magnitude : largest;
        place = error > worst ? i : place;
        worst = error > worst ? error : worst;
    }
    if (worst <= tolerance * largest)
        return NULL;
    const char *share =
        isfinite(worst) ? string_format(context->arena, " by %.2g of its largest magnitude", worst / largest)
                        : "";
    return string_format(context->arena, "differs%s (element %lld is %.9g, not %.9g)", share,
                         (long long)place, tensor_get_float(actual, place),
                         tensor_get_float(reference, place));
}

typedef struct {
    Context *context;
    double tolerance;
    Map earlier; /* by a value's number, its tensor */
    const Value *first;
    const char *difference;
} Search;

static Text number_of(const Value *value)
{
    return (Text){(const char *)&value->number, sizeof value->number};
}

static void remember(void *user, const Value *value, const Tensor *tensor)
{
    Search *search = user;
    Arena *arena = search->context->arena;
    Tensor copy = {tensor->type, arena_copy(arena, tensor->data, type_bytes(tensor->type))};
    *map_slot(arena, &search->earlier, number_of(value)) = arena_copy(arena, &copy, sizeof copy);
}

static void compare(void *user, const Value *value, const Tensor *tensor)
{
    Search *search = user;
    const Tensor *earlier = map_get(&search->earlier, number_of(value));
    if (search->first || !earlier || earlier->type != tensor->type)
        return;
    search->difference = tensor_difference(search->context, tensor, earlier, search->tolerance);
    search->first = search->difference ? value : NULL;
}

const Value *first_differing_value(Context *context, Op *before, Op *after, const Tensor *inputs,
                                   double tolerance, const char **difference)
{
    Search search = {.context = context, .tolerance = tolerance};
    Tensor *outputs =
        NEW_ARRAY(context->arena, Tensor, function_results(before).count + function_results(after).count);
    interpret(context, before, inputs, outputs, &(Observer){remember, &search, false});
    interpret(context, after, inputs, outputs, &(Observer){compare, &search, false});
    *difference = search.difference;
    return search.first;
}
