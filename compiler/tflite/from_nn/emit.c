#include "compiler/tflite/from_nn/emit.h"

Value *emit(Builder *b, TflOp code, Values operands, Attrs attributes, const Type *type)
{
    return build_typed(b, &tfl_ops[code].info, operands, attributes, &type, 1)->results[0];
}

bool emit_as(Builder *b, const Op *op, TflOp code, Values operands, Attrs attributes, Value **results)
{
    const Type **types = NEW_ARRAY(b->context->arena, const Type *, op->result_count);
    for (int i = 0; i < op->result_count; i++)
        types[i] = op->results[i]->type;
    Op *made = build_typed(b, &tfl_ops[code].info, operands, attributes, types, op->result_count);
    for (int i = 0; i < op->result_count; i++)
        results[i] = made->results[i];
    return true;
}

bool lower_directly(Builder *b, Op *op, Value **results)
{
    return emit_as(b, op, kernel_of(op)->builtin, op_operands(op), NO_ATTRS, results);
}

const Attr *int_option(Builder *b, int64_t number)
{
    bool fits = number >= INT32_MIN && number <= INT32_MAX; /* the writer reports one that does not */
    return attr_typed_int(b->context, fits ? ELEMENT_I32 : ELEMENT_I64, number);
}

const Attr *bool_option(Builder *b, bool value)
{
    return attr_bool(b->context, value);
}

const Attr *string_option(Builder *b, const char *value)
{
    return attr_string(b->context, value);
}

Value *emit_constant(Builder *b, const Constant *constant)
{
    Attrs attributes = ATTRS({"value", attr_constant(b->context, constant)});
    return build_typed(b, &tfl_constant_info, NO_VALUES, attributes, &constant->type, 1)->results[0];
}

static Value *emit_integers(Builder *b, Shape shape, const int64_t *numbers)
{
    return emit_constant(b,
                         constant_integers(b->context, type_tensor(b->context, ELEMENT_I32, shape), numbers));
}

Value *emit_int(Builder *b, int64_t number)
{
    return emit_integers(b, SCALAR_SHAPE, &number);
}

Value *emit_ints(Builder *b, Ints numbers)
{
    return emit_integers(b, SHAPE(numbers.count), numbers.items);
}

bool has_constant_shape(const Type *type)
{
    Ints dims = ints_of_shape(&type->shape);
    int unknown = 0;
    for (int i = 0; i < dims.count; i++)
        unknown += dims.items[i] == DYNAMIC;
    return unknown == 0 || (unknown == 1 && !ints_contain(dims, 0));
}

Value *emit_shape_of(Builder *b, const Type *type)
{
    return emit_ints(b, ints_of_shape(&type->shape));
}

Value *emit_sizes(Builder *b, Value *x)
{
    if (type_is_static(x->type))
        return emit_shape_of(b, x->type);
    return emit(b, TFL_SHAPE, VALUES(x), NO_ATTRS,
                type_tensor(b->context, ELEMENT_I32, SHAPE(value_rank(x))));
}

Value *emit_size(Builder *b, Value *x, int axis)
{
    if (type_dim(x->type, axis) != DYNAMIC)
        return emit_ints(b, INTS(type_dim(x->type, axis)));
    Value *sizes = emit_sizes(b, x);
    Value *begin = emit_ints(b, INTS(axis));
    Value *count = emit_ints(b, INTS(1));
    return emit(b, TFL_SLICE, VALUES(sizes, begin, count), NO_ATTRS, count->type);
}

bool is_relabel(const Op *op)
{
    if (tfl_code(op) != TFL_CAST)
        return false;
    const Type *from = op->operands[0]->type, *to = op->results[0]->type;
    return from->element == to->element && (from->quantization || to->quantization);
}

Value *emit_relabel(Builder *b, Value *x, const Type *type)
{
    if (is_relabel(x->producer))
        x = x->producer->operands[0];
    if (x->type == type)
        return x;
    if (!value_constant(x))
        return emit(b, TFL_CAST, VALUES(x), NO_ATTRS, type);
    Op *constant = build_typed(b, &tfl_constant_info, NO_VALUES, x->producer->attributes, &type, 1);
    op_set_source(b->context, constant, x->producer->source);
    return constant->results[0];
}

static Value *transpose_quantized_constant(Builder *b, Value *x, Ints permutation)
{
    Quantization moved = *x->type->quantization;
    for (int i = 0; i < permutation.count; i++)
        if (permutation.items[i] == x->type->quantization->axis)
            moved.axis = i;
    Value *plain = emit_transpose(b, emit_constant(b, value_constant(x)), permutation);
    return emit_relabel(b, plain, type_quantized(b->context, x->type->element, plain->type->shape, &moved));
}

Value *emit_transpose(Builder *b, Value *x, Ints permutation)
{
    if (x->type->quantization && value_constant(x))
        return transpose_quantized_constant(b, x, permutation);
    if (tfl_code(x->producer) == TFL_DEQUANTIZE && value_constant(x->producer->operands[0])) {
        Value *integers = emit_transpose(b, x->producer->operands[0], permutation);
        return emit(b, TFL_DEQUANTIZE, VALUES(integers), NO_ATTRS,
                    type_with_element(b->context, integers->type, ELEMENT_F32));
    }
    /* The nn op is left unused: it serves to infer the type and to fold. */
    Value *transposed = nn_transpose(b, x, permutation);
    const Constant *constant = value_constant(x) ? nn_known_constant(b->context, transposed) : NULL;
    if (constant)
        return emit_constant(b, constant);
    return emit(b, TFL_TRANSPOSE, VALUES(x, emit_ints(b, permutation)), NO_ATTRS, transposed->type);
}
