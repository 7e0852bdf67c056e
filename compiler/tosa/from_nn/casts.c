/* Casts. TOSA has some pairs of types only, and unsigned ones just at the edges of a model. */
#include "compiler/tosa/from_nn/emit.h"

#define TWO_TO_THE_32 4294967296.0

static const ElementSet cast_results[ELEMENT_OPAQUE + 1] = {
    [ELEMENT_BOOL] = I8 | I16 | I32,
    [ELEMENT_I8] = BOOL | I16 | I32 | F32 | U8,
    [ELEMENT_I16] = BOOL | I8 | I32 | F32 | U16,
    [ELEMENT_I32] = BOOL | I8 | I16 | I64 | F32,
    [ELEMENT_I64] = I32,
    [ELEMENT_U8] = I8,
    [ELEMENT_U16] = I16,
    [ELEMENT_F16] = F32,
    [ELEMENT_BF16] = F32,
    [ELEMENT_F32] = I8 | I16 | I32 | F16 | BF16,
};

/* Only a rescale takes or gives unsigned values. It moves them by half their range, which an xor undoes. */
static Value *change_signedness(Builder *b, Value *x)
{
    Element from = x->type->element, to = twin_element(from),
            signed_element = element_is_unsigned(from) ? to : from;
    int64_t half = -element_info[signed_element].lowest;
    Value *top_bit = nn_scalar(b, signed_element, (double)-half);
    if (to != signed_element) {
        Value *centred = tosa_emit_elementwise(b, TOSA_BITWISE_XOR, VALUES(x, top_bit), NO_ATTRS, from);
        return tosa_emit_rescale(b, (Offset){centred, 0}, &(double){1}, 1, to, half);
    }
    Value *centred = tosa_emit_rescale(b, (Offset){x, half}, &(double){1}, 1, to, 0);
    return tosa_emit_elementwise(b, TOSA_BITWISE_XOR, VALUES(centred, top_bit), NO_ATTRS, to);
}

static bool lower_cast(Builder *b, Op *op, Value **results)
{
    Value *x = op->operands[0];
    Element from = x->type->element, to = op->results[0]->type->element;
    if (from != to && !element_is_unsigned(from) && !element_is_unsigned(to))
        return tosa_emit_as(b, op, TOSA_CAST, VALUES(x), NO_ATTRS, results);
    results[0] = from == to ? x : change_signedness(b, x);
    return true;
}

static bool is_other_pair(Context *context, const Op *op)
{
    (void)context;
    Element from = op->operands[0]->type->element, to = op->results[0]->type->element;
    return from != to && !element_in(to, cast_results[from]);
}

static Element holder_of(Element unsigned_element)
{
    return unsigned_element == ELEMENT_U32 ? ELEMENT_I64 : ELEMENT_I32;
}

static Value *cast_from_unsigned(Builder *b, Value *x, Element to)
{
    Element from = x->type->element;
    bool needs_value = element_info[to].is_float || element_info[to].size > element_info[from].size;
    if (to == twin_element(from) || (needs_value && from == ELEMENT_U64))
        return NULL;
    Value *bits = nn_cast(b, x, twin_element(from));
    if (needs_value)
        bits = nn_binary_number(b, NN_AND, nn_cast(b, bits, holder_of(from)),
                                (double)element_info[from].highest);
    return nn_cast(b, bits, to);
}

static Value *cast_to_unsigned(Builder *b, Value *x, Element to)
{
    if (x->type->element == twin_element(to) || (type_is_float(x->type) && to == ELEMENT_U64))
        return NULL;
    if (type_is_float(x->type)) {
        x = nn_binary_number(b, NN_MAX, nn_cast(b, x, holder_of(to)), 0);
        x = nn_binary_number(b, NN_MIN, x, (double)element_info[to].highest);
    }
    return nn_cast(b, nn_cast(b, x, twin_element(to)), to);
}

/* The low half is signed, so that a value within i32 is rounded once. */
static Value *int64_to_float(Builder *b, Value *x)
{
    Value *low = nn_cast(b, x, ELEMENT_I32);
    Value *high =
        nn_cast(b, nn_cast(b, nn_binary_number(b, NN_SHIFT_RIGHT, x, 32), ELEMENT_I32), ELEMENT_F32);
    high = nn_add(b, high, nn_cast(b, nn_binary_number(b, NN_LESS, low, 0), ELEMENT_F32));
    high = nn_mul_number(b, high, TWO_TO_THE_32);
    return nn_add(b, high, nn_cast(b, low, ELEMENT_F32));
}

/* In pieces of 32, 16 and 16 bits, each of which is taken off exactly. */
static Value *float_to_int64(Builder *b, Value *x)
{
    static const double units[] = {TWO_TO_THE_32, 65536, 1};
    Value *rest = nn_clamp(b, x, -0x1p63, 0x1.fffffep62), *sum = NULL;
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        Value *piece = nn_cast(b, nn_mul_number(b, rest, 1 / units[i]), ELEMENT_I32);
        rest = nn_sub(b, rest, nn_mul_number(b, nn_cast(b, piece, ELEMENT_F32), units[i]));
        Value *part = nn_mul_number(b, nn_cast(b, piece, ELEMENT_I64), units[i]);
        sum = sum ? nn_add(b, sum, part) : part;
    }
    Value *highest = nn_scalar_like(b, sum, 0x1p63);
    return nn_select(b, nn_binary_number(b, NN_GREATER_EQUAL, x, 0x1p63), highest, sum);
}

static Value *cast_in_steps(Builder *b, Op *op)
{
    Value *x = op->operands[0];
    Element from = x->type->element, to = op->results[0]->type->element;
    if (from == ELEMENT_F64 || to == ELEMENT_F64)
        return NULL;
    if (element_in(from, F16 | BF16) || element_in(to, F16 | BF16))
        return nn_cast(b, nn_cast(b, x, ELEMENT_F32), to);
    if (element_is_unsigned(from))
        return cast_from_unsigned(b, x, to);
    if (element_is_unsigned(to))
        return cast_to_unsigned(b, x, to);
    if (to == ELEMENT_BOOL)
        return nn_binary_number(b, NN_NOT_EQUAL, x, 0);
    if (from == ELEMENT_I64 && to == ELEMENT_F32)
        return int64_to_float(b, x);
    return from == ELEMENT_F32 ? float_to_int64(b, x) : nn_cast(b, nn_cast(b, x, ELEMENT_I32), to);
}

static bool is_rounded(const Value *x)
{
    return nn_producer(x, NN_FLOOR) || nn_producer(x, NN_CEIL);
}

/* TOSA rounds to the nearest where nn truncates. */
static bool may_have_fraction(Context *context, const Op *op)
{
    (void)context;
    const Value *x = op->operands[0];
    const Op *select = nn_producer(x, NN_SELECT);
    return type_is_float(x->type) && type_is_integer(op->results[0]->type) && !is_rounded(x) &&
           !(select && is_rounded(select->operands[1]) && is_rounded(select->operands[2]));
}

static Value *truncate_first(Builder *b, Op *op)
{
    Value *x = op->operands[0];
    Value *up = nn_unary(b, NN_CEIL, x), *down = nn_unary(b, NN_FLOOR, x);
    return nn_op_like(b, op, VALUES(nn_select(b, nn_binary_number(b, NN_LESS, x, 0), up, down)));
}

static Value *bitcast_by_cast(Builder *b, Op *op)
{
    const Type *from = op->operands[0]->type, *to = op->results[0]->type;
    bool is_cast = from == to || (type_is_integer(from) && twin_element(from->element) == to->element);
    return is_cast ? nn_cast(b, op->operands[0], to->element) : NULL;
}

static const Limit cast_pair = {"TOSA has no float64, uint32 or uint64", is_other_pair, cast_in_steps};
static const Limit cast_rounding = {"it truncates", may_have_fraction, truncate_first};

const Kernel tosa_cast_kernels[NN_OP_COUNT] = {
    [NN_CAST] = {lower_cast, .elements = ANY_ELEMENT, .limits = {&cast_pair, &cast_rounding}},
    [NN_BITCAST] = {.emulated = ANY_ELEMENT, .emulate = bitcast_by_cast},
};
