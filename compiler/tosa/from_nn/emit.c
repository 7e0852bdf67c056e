#include "compiler/tosa/from_nn/emit.h"

#include <math.h>

enum { MAX_ELEMENTWISE_OPERANDS = 3, MULTIPLIER_BITS = 31, MIN_SHIFT = 2, MAX_SHIFT = 62 };

Value *tosa_emit(Builder *b, TosaOp code, Values operands, Attrs attributes, Element element, Shape shape)
{
    const Type *type = type_tensor(b->context, element, shape);
    return build_typed(b, &tosa_ops[code], operands, attributes, &type, 1)->results[0];
}

bool tosa_emit_as(Builder *b, const Op *op, TosaOp code, Values operands, Attrs attributes, Value **results)
{
    const Type *type = op->results[0]->type;
    results[0] = tosa_emit(b, code, operands, attributes, type->element, type->shape);
    return true;
}

Value *tosa_emit_elementwise(Builder *b, TosaOp code, Values operands, Attrs attributes, Element element)
{
    Shape whole = SCALAR_SHAPE;
    for (int i = 0; i < operands.count; i++)
        while (whole.rank < value_rank(operands.items[i]))
            shape_append(&whole, 1);
    Value *aligned[MAX_ELEMENTWISE_OPERANDS + 1];
    int count = 0;
    for (; count < operands.count; count++) {
        Value *x = operands.items[count];
        Shape own = whole;
        for (int axis = 0; axis < whole.rank; axis++) {
            own.dims[axis] = whole.rank - axis > value_rank(x) ? 1 : type_dim(x->type, axis - whole.rank);
            whole.dims[axis] = own.dims[axis] == 1 ? whole.dims[axis] : own.dims[axis];
        }
        aligned[count] = nn_reshape(b, x, ints_of_shape(&own));
    }
    if (code == TOSA_MUL)
        aligned[count++] = nn_filled(b, ELEMENT_I8, SHAPE(1), 0);
    return tosa_emit(b, code, (Values){aligned, count}, attributes, element, whole);
}

Value *tosa_emit_reduction(Builder *b, TosaOp code, Value *x, Ints axes)
{
    for (int i = 0; i < axes.count; i++) {
        Shape shape = x->type->shape;
        if (shape.dims[axes.items[i]] == 1)
            continue;
        shape.dims[axes.items[i]] = 1;
        x = tosa_emit(b, code, VALUES(x), ATTRS({"axis", tosa_axis_attr(b, axes.items[i])}), x->type->element,
                      shape);
    }
    return x;
}

/* Elements of type `index` are known to no other dialect, so they are kept as text. */
Value *tosa_emit_shape(Builder *b, Ints sizes)
{
    Context *context = b->context;
    Buffer text = {.arena = context->arena};
    buffer_append_string(&text, "dense<");
    for (int i = 0; i < sizes.count; i++) {
        buffer_append_string(&text, i ? ", " : "[");
        buffer_append_integer(&text, sizes.items[i]);
    }
    buffer_format(&text, "%s> : tensor<%dxindex>", sizes.count ? "]" : "", sizes.count);
    const Type *type = type_other(context, string_format(context->arena, "!tosa.shape<%d>", sizes.count));
    Attrs attributes = ATTRS({"values", attr_opaque(context, text.data)});
    return build_typed(b, &tosa_ops[TOSA_CONST_SHAPE], NO_VALUES, attributes, &type, 1)->results[0];
}

Value *tosa_emit_zero_point(Builder *b, Element element, int64_t number)
{
    const Type *type =
        type_tensor(b->context, element_is_unsigned(element) ? twin_element(element) : element, SHAPE(1));
    return nn_constant(b, constant_integers(b->context, type, &number));
}

const Attr *tosa_axis_attr(Builder *b, int64_t axis)
{
    return attr_typed_int(b->context, ELEMENT_I32, axis);
}

/* scale = multiplier / 2^shift. One that is too large for that saturates every result but 0 either way. */
static void split_scale(double scale, int64_t *multiplier, int64_t *shift)
{
    int exponent;
    (void)frexp(scale, &exponent);
    int bits = (int)fmax(MIN_SHIFT, fmin(MULTIPLIER_BITS - exponent, MAX_SHIFT));
    *multiplier = (int64_t)fmin(round(ldexp(scale, bits)), INT32_MAX);
    *shift = bits;
}

Value *tosa_emit_rescale(Builder *b, Offset x, const double *scales, size_t count, Element element,
                         int64_t zero_point)
{
    Context *context = b->context;
    int64_t *multipliers = NEW_ARRAY(context->arena, int64_t, count);
    int64_t *shifts = NEW_ARRAY(context->arena, int64_t, count);
    for (size_t i = 0; i < count; i++)
        split_scale(scales[i], &multipliers[i], &shifts[i]);
    const Type *type = x.value->type;
    Value *multiplier = nn_indices(b, ELEMENT_I32, (Ints){multipliers, (int)count});
    Value *shift = nn_constant(
        b, constant_integers(context, type_tensor(context, ELEMENT_I8, SHAPE((int64_t)count)), shifts));
    Value *before = tosa_emit_zero_point(b, type->element, x.zero_point);
    Value *after = tosa_emit_zero_point(b, element, zero_point);
    Attrs attributes = ATTRS({"scale32", attr_bool(context, true)},
                             {"rounding_mode", attr_opaque(context, "#tosa.rounding_mode<SINGLE_ROUND>")},
                             {"per_channel", attr_bool(context, count > 1)},
                             {"input_unsigned", attr_bool(context, element_is_unsigned(type->element))},
                             {"output_unsigned", attr_bool(context, element_is_unsigned(element))});
    return tosa_emit(b, TOSA_RESCALE, VALUES(x.value, multiplier, shift, before, after), attributes, element,
                     type->shape);
}

static const Attr *window_list(Builder *b, const Shape *list)
{
    return attr_dense_array(b->context, ELEMENT_I64, ints_of_shape(list));
}

/* The trailing pad that the last window needs, which is negative where it leaves cells over. */
static int64_t exact_pads(const Window *window, int axis, int64_t size, int64_t *before)
{
    const WindowAxis *along = &window->axes[axis];
    int64_t after;
    window_pads(window, axis, size, before, &after);
    return (window_count(window, axis, size) - 1) * along->stride + window_span(along) - *before - size;
}

bool tosa_pads_span_window(const Window *window, const Type *image)
{
    for (int axis = 0; axis < window->rank; axis++) {
        int64_t before, after = exact_pads(window, axis, type_dim(image, axis + 1), &before);
        if (before >= window_span(&window->axes[axis]) || after >= window_span(&window->axes[axis]))
            return true;
    }
    return false;
}

ExactWindow tosa_exact_window(Builder *b, const Window *window, Value *image)
{
    Shape sizes = image->type->shape, pads = {0}, strides = {0}, dilations = {0}, cells = {0};
    for (int axis = 0; axis < window->rank; axis++) {
        int64_t size = sizes.dims[axis + 1], before, after = exact_pads(window, axis, size, &before);
        if (after < 0)
            image = nn_slice(b, image, axis + 1, 0, size + after, 1);
        sizes.dims[axis + 1] = window_count(window, axis, size);
        shape_append(&pads, before);
        shape_append(&pads, after < 0 ? 0 : after);
        shape_append(&strides, window->axes[axis].stride);
        shape_append(&dilations, window->axes[axis].dilation);
        shape_append(&cells, window->axes[axis].size);
    }
    return (ExactWindow){image,
                         sizes,
                         window_list(b, &pads),
                         window_list(b, &strides),
                         window_list(b, &dilations),
                         window_list(b, &cells)};
}
