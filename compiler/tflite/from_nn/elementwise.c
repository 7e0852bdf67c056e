/* Arithmetic, activations, comparisons and casts. */
#include <math.h>

#include "compiler/tflite/from_nn/emit.h"
#include "compiler/tflite/from_nn/integers.h"
#include "compiler/tflite/from_nn/ranks.h"

static bool lower_constant(Builder *b, Op *op, Value **results)
{
    results[0] =
        build_typed(b, &tfl_constant_info, NO_VALUES, op->attributes, &op->results[0]->type, 1)->results[0];
    return true;
}

static bool lower_arithmetic(Builder *b, Op *op, Value **results)
{
    Attrs options = ATTRS({ACTIVATION_ATTR, string_option(b, "NONE")});
    return emit_as(b, op, kernel_of(op)->builtin, op_operands(op), options, results);
}

/* For the ops whose attributes have the names of their builtin's options. */
static bool lower_with_attributes(Builder *b, Op *op, Value **results)
{
    return emit_as(b, op, kernel_of(op)->builtin, op_operands(op), op->attributes, results);
}

static bool lower_cast(Builder *b, Op *op, Value **results)
{
    results[0] = op->operands[0];
    return op->operands[0]->type->element == op->results[0]->type->element || lower_directly(b, op, results);
}

/* SIGN makes 0 of NaN. */
static bool lower_sign(Builder *b, Op *op, Value **results)
{
    Value *x = op->operands[0];
    lower_directly(b, op, results);
    if (!type_is_float(x->type))
        return true;
    Value *is_number =
        emit(b, TFL_EQUAL, VALUES(x, x), NO_ATTRS, type_with_element(b->context, x->type, ELEMENT_BOOL));
    return emit_as(b, op, TFL_SELECT_V2, VALUES(is_number, results[0], x), NO_ATTRS, results);
}

static Value *emit_broadcast(Builder *b, Value *x, Value *sizes, const Type *type)
{
    if (x->type == type && type_is_static(type))
        return x;
    return emit(b, TFL_BROADCAST_TO, VALUES(x, sizes), NO_ATTRS, type);
}

/* ATAN2 does not broadcast, and does not check that there is no need to. */
static bool lower_atan2(Builder *b, Op *op, Value **results)
{
    const Type *type = op->results[0]->type;
    Value *y = op->operands[0], *x = op->operands[1], *sizes;
    if (type_is_static(type)) {
        sizes = emit_shape_of(b, type);
    } else if (value_rank(x) == 0 || value_rank(y) == 0) {
        sizes = emit_sizes(b, value_rank(x) ? x : y);
    } else {
        Value *y_sizes = emit_sizes(b, y);
        sizes = emit(b, TFL_BROADCAST_ARGS, VALUES(y_sizes, emit_sizes(b, x)), NO_ATTRS,
                     type_tensor(b->context, ELEMENT_I32, SHAPE(type->shape.rank)));
    }
    Value *full_y = value_rank(x) ? emit_broadcast(b, y, sizes, type) : y;
    Value *full_x = value_rank(y) ? emit_broadcast(b, x, sizes, type) : x;
    return emit_as(b, op, TFL_ATAN2, VALUES(full_y, full_x), NO_ATTRS, results);
}

static TflOp clamp_builtin(const Op *op)
{
    static const struct {
        double lowest, highest;
        TflOp builtin;
    } ranges[] = {
        {0, 6, TFL_RELU6}, {-1, 1, TFL_RELU_N1_TO_1}, {0, 1, TFL_RELU_0_TO_1}, {0, INFINITY, TFL_RELU}};
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        if (op_float(op, "min") == ranges[i].lowest && op_float(op, "max") == ranges[i].highest)
            return ranges[i].builtin;
    return TFL_OP_COUNT;
}

static bool lower_clamp(Builder *b, Op *op, Value **results)
{
    return emit_as(b, op, clamp_builtin(op), op_operands(op), NO_ATTRS, results);
}

static bool has_other_range(Context *context, const Op *op)
{
    (void)context;
    return clamp_builtin(op) == TFL_OP_COUNT;
}

static bool casts_u64(Context *context, const Op *op)
{
    (void)context;
    Element from = op->operands[0]->type->element, to = op->results[0]->type->element;
    return from != to && (from == ELEMENT_U64 || to == ELEMENT_U64);
}

static bool passes_through_bf16(Context *context, const Op *op)
{
    (void)context;
    const Op *before = nn_producer(op->operands[0], NN_CAST);
    return before && op->operands[0]->type->element == ELEMENT_BF16 &&
           op->results[0]->type->element != ELEMENT_BF16;
}

/* Few runtimes, and not LiteRT's Python tools, cope with a bf16 tensor. Its value is the upper half of a
 * float's bits, rounded to even. */
static Value *round_to_bf16(Builder *b, Op *op)
{
    Value *x = nn_cast(b, op->operands[0]->producer->operands[0], ELEMENT_F32);
    Value *bits = nn_bitcast(b, x, ELEMENT_I32);
    Value *is_odd = nn_binary_number(b, NN_FLOOR_MOD, nn_binary_number(b, NN_SHIFT_RIGHT, bits, 16), 2);
    Value *raised = nn_add(b, bits, nn_add_number(b, is_odd, 0x7FFF));
    Value *rounded =
        nn_bitcast(b, nn_sub(b, raised, nn_binary_number(b, NN_FLOOR_MOD, raised, 0x10000)), ELEMENT_F32);
    return nn_cast(b, nn_select(b, nn_binary(b, NN_EQUAL, x, x), rounded, x), op->results[0]->type->element);
}

static bool slope_may_be_larger(Context *context, const Op *op)
{
    (void)context;
    const Type *x = op->operands[0]->type, *slope = op->operands[1]->type;
    for (int axis = -slope->shape.rank; axis < 0; axis++) {
        int64_t size = type_dim(slope, axis);
        if (size == DYNAMIC || (size != 1 && size != type_dim(x, axis)))
            return true;
    }
    return slope->shape.rank > x->shape.rank;
}

/* FLOOR_DIV divides floats as doubles, which gives 9 for 1 / 0.1f. */
static Value *emulate_floor_div(Builder *b, Op *op)
{
    if (!type_is_float(op->operands[0]->type))
        return emulate_division(b, op);
    return nn_unary(b, NN_FLOOR, nn_div(b, op->operands[0], op->operands[1]));
}

static const Limit clamp_range = {"TFLite has no operator for its range", has_other_range, NULL};
static const Limit u64_cast = {"TFLite cannot cast between uint64 and floats", casts_u64, emulate_u64_cast};
static const Limit bf16_cast = {"it passes through bfloat16", passes_through_bf16, round_to_bf16};
static const Limit slope_shape = {"its slope may be larger than its input", slope_may_be_larger, NULL};

#define FLOAT_FUNCTION(code)                  \
    {                                         \
        lower_directly, code, .elements = F32 \
    }
#define COMPARISON(code, set, ...)                                              \
    {                                                                           \
        lower_directly, code, (set), .limits = {&broadcast_rank_4}, __VA_ARGS__ \
    }
#define ARITHMETIC(code)                                                                          \
    {                                                                                             \
        lower_arithmetic, code, WIDE, .usage = USES_INTEGER_BITS, .limits = { &broadcast_rank_6 } \
    }
#define BITWISE(code, set, others)                                                             \
    {                                                                                          \
        lower_directly, code, (set), (others), emulate_bitwise, USES_INTEGER_BITS, .limits = { \
            &broadcast_rank_4                                                                  \
        }                                                                                      \
    }

enum { UP_TO_32_BITS = I8 | I16 | I32 | U8 | U16 | U32 };

/* clang-format off */
const Kernel elementwise_kernels[NN_OP_COUNT] = {
    [NN_CONSTANT] = {lower_constant, .elements = ANY_ELEMENT},
    [NN_CAST]     = {lower_cast, TFL_CAST, ANY_ELEMENT, .limits = {&u64_cast, &bf16_cast}},

    [NN_ABS]    = {lower_directly, TFL_ABS, F32 | I32, .emulated = I64, .emulate = emulate_abs},
    [NN_NEG]    = {lower_directly, TFL_NEG, WIDE, .usage = USES_INTEGER_BITS},
    [NN_SIGN]   = {lower_sign, TFL_SIGN, F32 | I32, .emulated = I64, .emulate = emulate_sign},
    [NN_NOT]    = {lower_directly, TFL_LOGICAL_NOT, BOOL, .emulated = I32 | I64, .emulate = emulate_not, .usage = USES_INTEGER_BITS},
    [NN_SQUARE] = FLOAT_FUNCTION(TFL_SQUARE),
    [NN_CEIL]   = FLOAT_FUNCTION(TFL_CEIL),
    [NN_FLOOR]  = FLOAT_FUNCTION(TFL_FLOOR),
    [NN_ROUND]  = FLOAT_FUNCTION(TFL_ROUND),
    [NN_SQRT]   = FLOAT_FUNCTION(TFL_SQRT),
    [NN_RSQRT]  = FLOAT_FUNCTION(TFL_RSQRT),
    [NN_EXP]    = FLOAT_FUNCTION(TFL_EXP),
    [NN_LOG]    = FLOAT_FUNCTION(TFL_LOG),
    [NN_SIN]    = FLOAT_FUNCTION(TFL_SIN),
    [NN_COS]    = FLOAT_FUNCTION(TFL_COS),
    [NN_TANH]   = FLOAT_FUNCTION(TFL_TANH),

    [NN_RELU]       = FLOAT_FUNCTION(TFL_RELU),
    [NN_SIGMOID]    = FLOAT_FUNCTION(TFL_LOGISTIC),
    [NN_ELU]        = FLOAT_FUNCTION(TFL_ELU),
    [NN_HARD_SWISH] = FLOAT_FUNCTION(TFL_HARD_SWISH),
    [NN_CLAMP]      = {lower_clamp, .elements = F32, .limits = {&clamp_range}},
    [NN_LEAKY_RELU] = {lower_with_attributes, TFL_LEAKY_RELU, .elements = F32},
    [NN_GELU]       = {lower_with_attributes, TFL_GELU, .elements = F32},
    [NN_PRELU]      = {lower_directly, TFL_PRELU, F32, .limits = {&slope_shape, &broadcast_rank_4}},

    [NN_ADD]       = ARITHMETIC(TFL_ADD),
    [NN_SUB]       = ARITHMETIC(TFL_SUB),
    [NN_MUL]       = ARITHMETIC(TFL_MUL),
    [NN_DIV]       = {lower_arithmetic, TFL_DIV, F32 | I32, .emulated = I64, .emulate = emulate_division, .limits = {&broadcast_rank_5}},
    [NN_FLOOR_DIV] = {lower_directly, TFL_FLOOR_DIV, I32, .emulated = F32 | I64, .emulate = emulate_floor_div, .limits = {&broadcast_rank_4}},
    [NN_FLOOR_MOD] = {lower_directly, TFL_FLOOR_MOD, WIDE, .limits = {&broadcast_rank_4}},
    [NN_POW]       = {lower_directly, TFL_POW, F32, .emulated = UP_TO_32_BITS | I64, .emulate = emulate_pow, .limits = {&broadcast_rank_4}},
    [NN_MAX]       = {lower_directly, TFL_MAXIMUM, COMMON, .limits = {&broadcast_rank_5}},
    [NN_MIN]       = {lower_directly, TFL_MINIMUM, COMMON, .limits = {&broadcast_rank_5}},
    [NN_ATAN2]     = {lower_atan2, .elements = F32, .max_rank = 8},
    [NN_SQUARED_DIFFERENCE] = {lower_directly, TFL_SQUARED_DIFFERENCE, F32 | I32, .limits = {&broadcast_rank_4}},

    [NN_EQUAL]         = COMPARISON(TFL_EQUAL, WIDE | BOOL, .usage = USES_INTEGER_BITS),
    [NN_NOT_EQUAL]     = COMPARISON(TFL_NOT_EQUAL, WIDE | BOOL, .usage = USES_INTEGER_BITS),
    [NN_LESS]          = COMPARISON(TFL_LESS, WIDE, .usage = USES_VALUES),
    [NN_LESS_EQUAL]    = COMPARISON(TFL_LESS_EQUAL, WIDE, .usage = USES_VALUES),
    [NN_GREATER]       = COMPARISON(TFL_GREATER, WIDE, .usage = USES_VALUES),
    [NN_GREATER_EQUAL] = COMPARISON(TFL_GREATER_EQUAL, WIDE, .usage = USES_VALUES),

    [NN_AND]         = BITWISE(TFL_LOGICAL_AND, BOOL, I32 | I64),
    [NN_OR]          = BITWISE(TFL_LOGICAL_OR, BOOL, I32 | I64),
    [NN_XOR]         = BITWISE(TFL_BITWISE_XOR, UP_TO_32_BITS, BOOL | I64),
    [NN_SHIFT_LEFT]  = {lower_directly, .emulated = UP_TO_32_BITS | I64, .emulate = emulate_shift_left},
    [NN_SHIFT_RIGHT] = {lower_directly, TFL_RIGHT_SHIFT, UP_TO_32_BITS, .emulated = I64, .emulate = emulate_shift_right, .limits = {&broadcast_rank_4}},
    [NN_SELECT]      = {lower_directly, TFL_SELECT_V2, COMMON | BOOL | U32, .usage = USES_BITS, .indices = OPERAND(0), .limits = {&broadcast_rank_5}},
};
/* clang-format on */
