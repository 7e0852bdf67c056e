#include "compiler/stablehlo/from_nn/emit.h"

Value *hlo_emit(Builder *b, HloOp code, Values operands, Attrs attributes, const Type *type)
{
    return build_typed(b, &hlo_ops[code], operands, attributes, &type, 1)->results[0];
}

Value *hlo_emit_binary(Builder *b, HloOp code, Value *left, Value *right)
{
    return hlo_emit(b, code, VALUES(left, right), NO_ATTRS, left->type);
}

Value *hlo_emit_compare(Builder *b, const char *direction, Value *left, Value *right)
{
    return hlo_emit(b, HLO_COMPARE, VALUES(left, right),
                    ATTRS({"comparison_direction", hlo_enum(b->context, "comparison_direction", direction)}),
                    type_with_element(b->context, left->type, ELEMENT_BOOL));
}

Value *hlo_emit_select(Builder *b, Value *condition, Value *if_true, Value *if_false)
{
    return hlo_emit(b, HLO_SELECT, VALUES(condition, if_true, if_false), NO_ATTRS, if_true->type);
}

Value *hlo_emit_constant(Builder *b, const Constant *constant)
{
    return hlo_emit(b, HLO_CONSTANT, NO_VALUES, ATTRS({"value", attr_constant(b->context, constant)}),
                    constant->type);
}

Value *hlo_emit_scalar_like(Builder *b, const Value *like, double number)
{
    return hlo_emit_filled(b, type_with_shape(b->context, like->type, SCALAR_SHAPE), number);
}

/* XLA writes a filled constant out in memory, but fuses a broadcast. */
Value *hlo_emit_filled(Builder *b, const Type *type, double number)
{
    const Type *scalar = type_with_shape(b->context, type, SCALAR_SHAPE);
    return hlo_emit_broadcast(b, hlo_emit_constant(b, constant_filled(b->context, scalar, number)),
                              type->shape);
}

Value *hlo_emit_iota(Builder *b, const Type *type, int axis)
{
    return hlo_emit(b, HLO_IOTA, NO_VALUES, ATTRS({"iota_dimension", attr_int(b->context, axis)}), type);
}

Value *hlo_emit_reshape(Builder *b, Value *x, Shape shape)
{
    if (shape_equal(&x->type->shape, &shape))
        return x;
    return hlo_emit(b, HLO_RESHAPE, VALUES(x), NO_ATTRS, type_with_shape(b->context, x->type, shape));
}

Value *hlo_emit_spread(Builder *b, Value *x, Shape shape, Ints axes)
{
    if (shape_equal(&x->type->shape, &shape))
        return x;
    return hlo_emit(b, HLO_BROADCAST_IN_DIM, VALUES(x),
                    ATTRS({"broadcast_dimensions", hlo_list(b->context, axes)}),
                    type_with_shape(b->context, x->type, shape));
}

Value *hlo_emit_broadcast(Builder *b, Value *x, Shape shape)
{
    Shape axes = {0};
    axes_append(&axes, shape.rank - value_rank(x), shape.rank);
    return hlo_emit_spread(b, x, shape, ints_of_shape(&axes));
}

Value *hlo_emit_reverse(Builder *b, Value *x, Ints axes)
{
    if (!axes.count)
        return x;
    return hlo_emit(b, HLO_REVERSE, VALUES(x), ATTRS({"dimensions", hlo_list(b->context, axes)}), x->type);
}

void hlo_emit_return(Builder *b, Values results)
{
    build_typed(b, &hlo_ops[HLO_RETURN], results, NO_ATTRS, NULL, 0);
}

void hlo_emit_combiner(Builder *b, Op *op, HloOp combiner)
{
    const Type *scalar = type_with_shape(b->context, op->operands[0]->type, SCALAR_SHAPE);
    Value *left = block_add_argument(b->context, op->regions[0], scalar);
    Value *right = block_add_argument(b->context, op->regions[0], scalar);
    Builder body = builder_at_end(b->context, op->regions[0], "");
    hlo_emit_return(&body,
                    VALUES(combiner == HLO_RETURN ? right : hlo_emit_binary(&body, combiner, left, right)));
}

void axes_append(Shape *list, int64_t first, int64_t end)
{
    for (int64_t axis = first; axis < end; axis++)
        shape_append(list, axis);
}
