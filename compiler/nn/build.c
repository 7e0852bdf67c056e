#include "compiler/nn/build.h"

Op *nn_op_with_results(Builder *b, NnOp code, Values operands, Attrs attributes, int result_count)
{
    return build_inferred(b, &nn_ops[code], operands, attributes, result_count);
}

Value *nn_op(Builder *b, NnOp code, Values operands, Attrs attributes)
{
    return nn_op_with_results(b, code, operands, attributes, 1)->results[0];
}

Value *nn_op_like(Builder *b, const Op *op, Values operands)
{
    return build_inferred(b, op->info, operands, op->attributes, 1)->results[0];
}

Value *nn_constant(Builder *b, const Constant *constant)
{
    if (!constant) {
        report_failure(b->context->diagnostics, FAILURE_INTERNAL, b->source, "a constant is not known");
        return build_poison(b);
    }
    return nn_op(b, NN_CONSTANT, NO_VALUES, ATTRS({"value", attr_constant(b->context, constant)}));
}

Value *nn_filled(Builder *b, Element element, Shape shape, double number)
{
    const Type *type = type_tensor(b->context, element, shape);
    if (!type_is_static(type))
        report_error(b->context->diagnostics, b->source,
                     "the sizes of %s must be known here; give them with --input-shape", type->text);
    return failed(b->context) ? build_poison(b) : nn_constant(b, constant_filled(b->context, type, number));
}

Value *nn_scalar(Builder *b, Element element, double number)
{
    return nn_filled(b, element, SCALAR_SHAPE, number);
}

Value *nn_scalar_like(Builder *b, const Value *like, double number)
{
    return nn_scalar(b, like->type->element, number);
}

static Value *integers(Builder *b, Element element, Shape shape, Ints numbers)
{
    int64_t *clamped = NEW_ARRAY(b->context->arena, int64_t, numbers.count);
    for (int i = 0; i < numbers.count; i++) {
        int64_t number = numbers.items[i];
        bool is_narrow = element == ELEMENT_I32;
        clamped[i] = is_narrow && number > INT32_MAX   ? INT32_MAX
                     : is_narrow && number < INT32_MIN ? INT32_MIN
                                                       : number;
    }
    return nn_constant(b, constant_integers(b->context, type_tensor(b->context, element, shape), clamped));
}

Value *nn_indices(Builder *b, Element element, Ints numbers)
{
    numbers.count = numbers.count < 0 ? 0 : numbers.count;
    return integers(b, element, SHAPE(numbers.count), numbers);
}

Value *nn_unary(Builder *b, NnOp code, Value *x)
{
    return nn_op(b, code, VALUES(x), NO_ATTRS);
}

Value *nn_binary(Builder *b, NnOp code, Value *left, Value *right)
{
    return nn_op(b, code, VALUES(left, right), NO_ATTRS);
}

Value *nn_binary_number(Builder *b, NnOp code, Value *left, double right)
{
    return nn_binary(b, code, left, nn_scalar_like(b, left, right));
}

Value *nn_number_binary(Builder *b, NnOp code, double left, Value *right)
{
    return nn_binary(b, code, nn_scalar_like(b, right, left), right);
}

Value *nn_add(Builder *b, Value *left, Value *right)
{
    return nn_binary(b, NN_ADD, left, right);
}

Value *nn_sub(Builder *b, Value *left, Value *right)
{
    return nn_binary(b, NN_SUB, left, right);
}

Value *nn_mul(Builder *b, Value *left, Value *right)
{
    return nn_binary(b, NN_MUL, left, right);
}

Value *nn_div(Builder *b, Value *left, Value *right)
{
    return nn_binary(b, NN_DIV, left, right);
}

Value *nn_add_number(Builder *b, Value *x, double number)
{
    return nn_binary_number(b, NN_ADD, x, number);
}

Value *nn_mul_number(Builder *b, Value *x, double number)
{
    return nn_binary_number(b, NN_MUL, x, number);
}

Value *nn_select(Builder *b, Value *condition, Value *if_true, Value *if_false)
{
    return nn_op(b, NN_SELECT, VALUES(condition, if_true, if_false), NO_ATTRS);
}

Value *nn_clamp(Builder *b, Value *x, double lowest, double highest)
{
    return nn_op(b, NN_CLAMP, VALUES(x),
                 ATTRS({"min", attr_float(b->context, lowest)}, {"max", attr_float(b->context, highest)}));
}

Value *nn_cast(Builder *b, Value *x, Element element)
{
    if (x->type->element == element)
        return x;
    return nn_op(b, NN_CAST, VALUES(x), ATTRS({"type", attr_element(b->context, element)}));
}

Value *nn_bitcast(Builder *b, Value *x, Element element)
{
    return nn_op(b, NN_BITCAST, VALUES(x), ATTRS({"type", attr_element(b->context, element)}));
}

int nn_axis(Builder *b, int64_t axis, int rank)
{
    if (axis >= -rank && axis < rank && rank > 0 && rank <= MAX_RANK)
        return (int)(axis < 0 ? axis + rank : axis);
    if (rank == UNRANKED)
        return report_error(b->context->diagnostics, b->source,
                            "a rank is unknown; give the inputs' shapes with --input-shape");
    return report_error(b->context->diagnostics, b->source,
                        "axis %lld is out of range for a tensor of rank %d", (long long)axis, rank);
}

/* Counted from the front, ascending, each once. */
static const Attr *axes_attr(Builder *b, Ints axes, int rank)
{
    unsigned chosen = 0;
    for (int i = 0; i < axes.count; i++)
        chosen |= 1U << nn_axis(b, axes.items[i], rank);
    Shape sorted = SCALAR_SHAPE;
    for (int axis = 0; axis < MAX_RANK; axis++)
        if (chosen >> axis & 1)
            shape_append(&sorted, axis);
    return attr_ints(b->context, ints_of_shape(&sorted));
}

Value *nn_transpose(Builder *b, Value *x, Ints permutation)
{
    Shape order = SCALAR_SHAPE;
    bool moves = permutation.count != value_rank(x);
    for (int i = 0; i < permutation.count; i++) {
        int axis = nn_axis(b, permutation.items[i], value_rank(x));
        shape_append(&order, axis);
        moves |= axis != i;
    }
    if (!moves)
        return x;
    return nn_op(b, NN_TRANSPOSE, VALUES(x),
                 ATTRS({"permutation", attr_ints(b->context, ints_of_shape(&order))}));
}

Value *nn_move_axis(Builder *b, Value *x, int64_t from, int64_t to)
{
    int rank = value_rank(x), source = nn_axis(b, from, rank), target = nn_axis(b, to, rank);
    Shape order = SCALAR_SHAPE;
    for (int place = 0, next = 0; place < rank; place++) {
        next += next == source && place != target;
        shape_append(&order, place == target ? source : next++);
    }
    return nn_transpose(b, x, ints_of_shape(&order));
}

Value *nn_expand_dims(Builder *b, Value *x, Ints axes)
{
    if (axes.count <= 0)
        return x;
    return nn_op(b, NN_EXPAND_DIMS, VALUES(x),
                 ATTRS({"axes", axes_attr(b, axes, value_rank(x) + axes.count)}));
}

Value *nn_squeeze(Builder *b, Value *x, Ints axes)
{
    return axes.count <= 0
               ? x
               : nn_op(b, NN_SQUEEZE, VALUES(x), ATTRS({"axes", axes_attr(b, axes, value_rank(x))}));
}

Value *nn_reshape(Builder *b, Value *x, Ints sizes)
{
    if (value_rank(x) != UNRANKED && ints_equal(sizes, ints_of_shape(&x->type->shape)))
        return x;
    bool fits = true;
    for (int i = 0; i < sizes.count; i++)
        fits &= sizes.items[i] <= INT32_MAX;
    return nn_binary(b, NN_RESHAPE, x, nn_indices(b, fits ? ELEMENT_I32 : ELEMENT_I64, sizes));
}

Value *nn_concat(Builder *b, Values parts, int64_t axis)
{
    int along = parts.count ? nn_axis(b, axis, value_rank(parts.items[0])) : 0;
    return parts.count == 1 ? parts.items[0]
                            : nn_op(b, NN_CONCAT, parts, ATTRS({"axis", attr_int(b->context, along)}));
}

Value *nn_reduce(Builder *b, NnOp code, Value *x, Ints axes, bool keep_dims)
{
    if (axes.count <= 0)
        return x;
    return nn_op(
        b, code, VALUES(x),
        ATTRS({"axes", axes_attr(b, axes, value_rank(x))}, {"keep_dims", attr_bool(b->context, keep_dims)}));
}

Value *nn_pad(Builder *b, Value *x, Ints pads, double fill)
{
    if (ints_all(pads, 0))
        return x;
    Value *amounts = integers(b, ELEMENT_I32, SHAPE(pads.count / 2, 2), pads);
    return nn_op(b, NN_PAD, VALUES(x, amounts, nn_scalar_like(b, x, fill)), NO_ATTRS);
}

Value *nn_slice(Builder *b, Value *x, int64_t axis, int64_t start, int64_t end, int64_t step)
{
    Context *context = b->context;
    int along = nn_axis(b, axis, value_rank(x));
    int64_t size = type_dim(x->type, along);
    if (start == 0 && step == 1 && end >= (size == DYNAMIC ? INT64_MAX : size))
        return x;
    Element element = size > INT32_MAX ? ELEMENT_I64 : ELEMENT_I32;
    Value *starts = nn_indices(b, element, INTS(start));
    return nn_op(b, NN_SLICE, VALUES(x, starts, nn_indices(b, element, INTS(end))),
                 ATTRS({"axes", attr_ints(context, INTS(along))},
                       {"steps", step == 1 ? NULL : attr_ints(context, INTS(step))}));
}

Value *nn_gather(Builder *b, Value *x, Value *indices, int64_t axis)
{
    return nn_op(b, NN_GATHER, VALUES(x, indices),
                 ATTRS({"axis", attr_int(b->context, nn_axis(b, axis, value_rank(x)))}));
}

Value *nn_along_axis(Builder *b, Value *vector, int rank, int64_t axis)
{
    Shape sizes = SHAPE(type_count(vector->type));
    for (int i = nn_axis(b, axis, rank) + 1; i < rank; i++)
        shape_append(&sizes, 1);
    return nn_reshape(b, vector, ints_of_shape(&sizes));
}

Value *nn_sizes(Builder *b, Value *x, int first, int end)
{
    Shape sizes = SCALAR_SHAPE;
    for (int axis = first; axis < end && axis < MAX_RANK; axis++)
        shape_append(&sizes, type_dim(x->type, axis));
    if (!ints_contain(ints_of_shape(&sizes), DYNAMIC))
        return nn_indices(b, ELEMENT_I32, ints_of_shape(&sizes));
    return nn_slice(b, nn_unary(b, NN_SHAPE, x), 0, first, end, 1);
}

Value *nn_shape(Builder *b, Value *x)
{
    return value_rank(x) == UNRANKED ? nn_unary(b, NN_SHAPE, x) : nn_sizes(b, x, 0, value_rank(x));
}

Value *nn_size(Builder *b, Value *x, int64_t axis)
{
    int along = nn_axis(b, axis, value_rank(x));
    return nn_sizes(b, x, along, along + 1);
}

Value *nn_size_product(Builder *b, Value *x, int first, int end)
{
    Value *unknown = NULL;
    Shape known = SCALAR_SHAPE;
    for (int axis = first; axis < end && axis < MAX_RANK; axis++) {
        if (type_dim(x->type, axis) != DYNAMIC)
            shape_append(&known, type_dim(x->type, axis));
        else
            unknown = unknown ? nn_mul(b, unknown, nn_size(b, x, axis)) : nn_size(b, x, axis);
    }
    int64_t product = shape_product(&known, 0, known.rank);
    if (unknown && product == 1)
        return unknown;
    Value *factor = nn_indices(b, ELEMENT_I32, INTS(product));
    return unknown ? nn_mul(b, unknown, factor) : factor;
}

Value *nn_reshape_to(Builder *b, Value *x, Values sizes)
{
    Shape known = SCALAR_SHAPE;
    for (int i = 0; i < sizes.count; i++) {
        const Constant *constant = value_constant(sizes.items[i]);
        if (!constant || constant->type->shape.rank != 1 || type_count(constant->type) > MAX_RANK)
            return nn_binary(b, NN_RESHAPE, x, nn_concat(b, sizes, 0));
        OpenConstant open = constant_open(b->context, constant);
        for (int64_t k = 0; k < type_count(constant->type); k++)
            shape_append(&known, tensor_get_integer(&open.tensor, k));
        constant_close(b->context, &open);
    }
    return nn_reshape(b, x, ints_of_shape(&known));
}

Value *nn_broadcast(Builder *b, Value *x, Value *sizes)
{
    return nn_binary(b, NN_BROADCAST, x, sizes);
}

Value *nn_iota(Builder *b, Value *count, Element element)
{
    Value *limit = nn_reshape(b, count, (Ints){0});
    if (element == ELEMENT_I64)
        limit = nn_cast(b, limit, element);
    Value *start = nn_scalar_like(b, limit, 0);
    return nn_cast(b, nn_op(b, NN_RANGE, VALUES(start, limit, nn_scalar_like(b, limit, 1)), NO_ATTRS),
                   element);
}
