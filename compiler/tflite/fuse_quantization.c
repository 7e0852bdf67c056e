/* tfl-fuse-quantization: DEQUANTIZE, an operator and QUANTIZE become that operator on integers, where LiteRT
 * has such a kernel and its rules hold. The rest stays float. */
#include <math.h>

#include "compiler/nn/quantized.h"
#include "compiler/tflite/from_nn/emit.h"
#include "compiler/tflite/tflite.h"

typedef enum {
    SAME_SCALE, /* in and out */
    ANY_SCALE,
    FIXED_SCALE, /* of the result */
    LAYER,
} Rule;

typedef struct {
    ElementSet elements;
    Rule rule;
    double lowest, highest; /* the range that a fixed scale covers */
    int input, weight_axis; /* of a layer */
} IntegerKernel;

enum { BYTES = I8 | U8, SIGNED = I8 | I16, ALL = BYTES | I16, WEIGHTS = 1 };

/* Kernels abort, or XNNPACK fails, where a step of the input is this many of the result. */
enum { MAX_SCALE_RATIO = 128, MAX_LAYER_SCALE_RATIO = 256, MAX_REQUANTIZE_RATIO = 1 << 14 };
/* A kernel's own result is requantized only if its steps are at most this many of those asked for. */
enum { MAX_COARSENING = 4 };

/* clang-format off */
static const IntegerKernel kernels[TFL_OP_COUNT + 1] = {
    [TFL_RESHAPE] = {ALL},       [TFL_SQUEEZE] = {ALL},           [TFL_EXPAND_DIMS] = {ALL},
    [TFL_TRANSPOSE] = {ALL},     [TFL_SLICE] = {ALL},             [TFL_STRIDED_SLICE] = {ALL},
    [TFL_GATHER] = {ALL},        [TFL_GATHER_ND] = {ALL},         [TFL_REVERSE_V2] = {ALL},
    [TFL_PAD] = {ALL},           [TFL_PADV2] = {ALL},             [TFL_MIRROR_PAD] = {ALL},
    [TFL_CONCATENATION] = {ALL}, [TFL_PACK] = {ALL},              [TFL_UNPACK] = {ALL},
    [TFL_SPLIT] = {ALL},         [TFL_SPLIT_V] = {ALL},           [TFL_BROADCAST_TO] = {ALL},
    [TFL_TILE] = {BYTES},        [TFL_DEPTH_TO_SPACE] = {BYTES},  [TFL_SPACE_TO_DEPTH] = {BYTES},
    [TFL_SELECT_V2] = {ALL},     [TFL_BATCH_TO_SPACE_ND] = {ALL}, [TFL_SPACE_TO_BATCH_ND] = {ALL},
    [TFL_MAXIMUM] = {ALL},       [TFL_MINIMUM] = {ALL},           [TFL_TOPK_V2] = {ALL},
    [TFL_REDUCE_MAX] = {ALL},    [TFL_REDUCE_MIN] = {ALL},        [TFL_MAX_POOL_2D] = {ALL},
    [TFL_ARG_MAX] = {BYTES},     [TFL_ARG_MIN] = {BYTES},         [TFL_AVERAGE_POOL_2D] = {ALL},
    [TFL_RESIZE_BILINEAR] = {ALL}, [TFL_RESIZE_NEAREST_NEIGHBOR] = {ALL}, [TFL_FILL] = {SIGNED},

    [TFL_ADD] = {ALL, ANY_SCALE},          [TFL_SUB] = {ALL, ANY_SCALE},
    [TFL_MUL] = {ALL, ANY_SCALE},          [TFL_SQUARED_DIFFERENCE] = {I8, ANY_SCALE},
    [TFL_MEAN] = {ALL, ANY_SCALE},         [TFL_SUM] = {I8, ANY_SCALE},
    [TFL_RELU] = {ALL, ANY_SCALE},         [TFL_RELU6] = {ALL, ANY_SCALE},
    [TFL_RELU_0_TO_1] = {BYTES, ANY_SCALE}, [TFL_RELU_N1_TO_1] = {BYTES, ANY_SCALE},
    [TFL_LEAKY_RELU] = {ALL, ANY_SCALE},   [TFL_PRELU] = {BYTES, ANY_SCALE},
    [TFL_HARD_SWISH] = {BYTES, ANY_SCALE}, [TFL_GELU] = {BYTES, ANY_SCALE},
    [TFL_ELU] = {I8, ANY_SCALE},           [TFL_ABS] = {SIGNED, ANY_SCALE},
    [TFL_EXP] = {SIGNED, ANY_SCALE},       [TFL_LOG] = {I8, ANY_SCALE},
    [TFL_RSQRT] = {I8, ANY_SCALE},         [TFL_BATCH_MATMUL] = {SIGNED, ANY_SCALE},

    [TFL_LOGISTIC] = {ALL, FIXED_SCALE, 0, 1},  [TFL_SOFTMAX] = {ALL, FIXED_SCALE, 0, 1},
    [TFL_TANH] = {ALL, FIXED_SCALE, -1, 1},     [TFL_L2_NORMALIZATION] = {BYTES, FIXED_SCALE, -1, 1},
    [TFL_LOG_SOFTMAX] = {BYTES, FIXED_SCALE, -255.0 / 16, 1.0 / 16},

    [TFL_CONV_2D] = {ALL, LAYER},         [TFL_DEPTHWISE_CONV_2D] = {ALL, LAYER, .weight_axis = 3},
    [TFL_FULLY_CONNECTED] = {ALL, LAYER}, [TFL_TRANSPOSE_CONV] = {ALL, LAYER, .input = 2},
};
/* clang-format on */

static double scale_of(const Type *type)
{
    return type->quantization->scales[0];
}

static bool has_one_scale(const Type *type)
{
    return type->quantization && type->quantization->axis < 0;
}

static bool same_steps(const Type *a, const Type *b)
{
    return a->element == b->element && scale_of(a) == scale_of(b) &&
           a->quantization->zero_points[0] == b->quantization->zero_points[0];
}

static Value *integers_behind(const Value *real)
{
    Value *integers = tfl_code(real->producer) == TFL_DEQUANTIZE ? real->producer->operands[0] : NULL;
    return integers && integers->type->quantization ? integers : NULL;
}

/* The QUANTIZE that is all that reads the value's elements, or NULL. */
static Op *sole_quantize(const Value *real)
{
    Op *reader = NULL;
    FOR_EACH_USE(use, real) {
        if (tfl_code(use->user) == TFL_SHAPE)
            continue;
        if (reader || tfl_code(use->user) != TFL_QUANTIZE || !has_one_scale(use->user->results[0]->type))
            return NULL;
        reader = use->user;
    }
    return reader;
}

static bool can_requantize(const Type *from, const Type *to)
{
    bool crosses = (from->element == ELEMENT_I16 || to->element == ELEMENT_I16) &&
                   (from->element == ELEMENT_U8 || to->element == ELEMENT_U8);
    return has_one_scale(from) && has_one_scale(to) && element_in(from->element, ALL) && !crosses &&
           scale_of(from) < MAX_REQUANTIZE_RATIO * scale_of(to);
}

static const Type *fixed_type(Context *context, const IntegerKernel *kernel, const Type *input)
{
    bool is_wide = input->element == ELEMENT_I16;
    double scale = is_wide ? 1.0 / 32768 : (kernel->highest - kernel->lowest) / 256;
    int64_t zero_point =
        is_wide ? 0 : element_info[input->element].lowest - (int64_t)(kernel->lowest / scale);
    return type_quantized(context, input->element, input->shape, &(Quantization){-1, 1, &scale, &zero_point});
}

/* The type in which the kernel would give that result, but for its shape; NULL if it cannot. */
static const Type *result_type(Context *context, const IntegerKernel *kernel, const Type *input,
                               const Value *result)
{
    if (!result->uses && kernel->rule == SAME_SCALE)
        return input;
    const Op *quantize = sole_quantize(result);
    const Type *asked = quantize ? quantize->results[0]->type : NULL;
    if (!asked || kernel->rule == ANY_SCALE || kernel->rule == LAYER)
        return asked && asked->element == input->element ? asked : NULL;
    const Type *own = kernel->rule == SAME_SCALE ? input : fixed_type(context, kernel, input);
    double asked_lowest =
        (double)(element_info[asked->element].lowest - asked->quantization->zero_points[0]) * scale_of(asked);
    bool cuts_off = tfl_code(result->producer) == TFL_LOG_SOFTMAX && asked_lowest < kernel->lowest;
    return can_requantize(own, asked) && scale_of(own) <= MAX_COARSENING * scale_of(asked) && !cuts_off
               ? own
               : NULL;
}

static bool is_power_of_two(double number)
{
    return frexp(number, &(int){0}) == 0.5;
}

/* MUL scales only the product, so an operand's steps may be far coarser than those of a result near zero. */
static bool product_suits(const Op *op, const Type *result)
{
    const Value *left = integers_behind(op->operands[0]), *right = integers_behind(op->operands[1]);
    double ratio = left && right ? scale_of(left->type) * scale_of(right->type) / scale_of(result) : 0;
    return ratio >= 1.0 / MAX_REQUANTIZE_RATIO && ratio < MAX_SCALE_RATIO;
}

static bool scales_suit(const Op *op, const Type *operand, const Type *result)
{
    TflOp code = tfl_code(op);
    /* With such scales, these take a path that only shifts, and only one operand. */
    if ((code == TFL_ADD || code == TFL_SUB) && result->element == ELEMENT_I16 &&
        is_power_of_two(scale_of(result)))
        return false;
    /* This one scales the root of its operand. */
    if (code == TFL_RSQRT && sqrt(scale_of(operand)) * scale_of(result) * MAX_REQUANTIZE_RATIO > 1)
        return true;
    double most = code == TFL_HARD_SWISH || code == TFL_LEAKY_RELU ? MAX_SCALE_RATIO : MAX_REQUANTIZE_RATIO;
    return scale_of(operand) < most * scale_of(result) || (code == TFL_MUL && product_suits(op, result));
}

static bool operands_suit(const Op *op, const IntegerKernel *kernel, const Type *input, const Type *result)
{
    for (int i = 0; i < op->operand_count; i++) {
        if (!type_is_float(op->operands[i]->type))
            continue;
        const Value *integers = integers_behind(op->operands[i]);
        if (!integers || !has_one_scale(integers->type) || integers->type->element != input->element ||
            (kernel->rule == SAME_SCALE && !same_steps(integers->type, input)) ||
            (kernel->rule == ANY_SCALE && !scales_suit(op, integers->type, result)))
            return false;
    }
    return true;
}

static bool weights_suit(Context *context, const IntegerKernel *kernel, const Value *weights,
                         const Type *input, const Type *result)
{
    const Quantization *parameters = weights->type->quantization;
    for (size_t i = 0; i < parameters->count; i++) {
        double step = scale_of(input) * parameters->scales[i];
        if (!isnormal((float)step) || step >= MAX_LAYER_SCALE_RATIO * scale_of(result))
            return false;
    }
    if (input->element == ELEMENT_U8)
        return weights->type->element == ELEMENT_U8 && parameters->axis < 0;
    return weights->type->element == ELEMENT_I8 &&
           (parameters->axis < 0 || parameters->axis == kernel->weight_axis) &&
           ints_all((Ints){parameters->zero_points, (int)parameters->count}, 0) &&
           !holds_lowest_int8(context, value_constant(weights));
}

/* Gives a layer an integer bias, if it can be an integer layer at all. */
static bool prepare_layer(Builder *b, Op *op, const IntegerKernel *kernel, const Type *input,
                          const Type *result)
{
    Context *context = b->context;
    int last = op->operand_count - 1;
    const Value *weights = integers_behind(op->operands[WEIGHTS]);
    const Constant *bias = value_constant(op->operands[last]);
    if (!weights || !value_constant(weights) || !bias || bias->type->element != ELEMENT_F32 ||
        !weights_suit(context, kernel, weights, input, result))
        return false;
    Quantization sums = quantization_of_sums(context, scale_of(input), weights->type->quantization);
    Element storage = input->element == ELEMENT_I16 ? ELEMENT_I64 : ELEMENT_I32;
    const Constant *integers = quantize_bias(context, bias, &sums, storage);
    if (!integers)
        return rewrite_decline("the bias is too large for the scale of the sums");
    const Type *type = type_quantized(context, storage, bias->type->shape, &sums);
    b->source = value_source(op->operands[last]);
    op_set_operand(context, op, last, emit_relabel(b, emit_constant(b, integers), type));
    return true;
}

static bool fuse_operator(Builder *b, Op *op)
{
    Context *context = b->context;
    const IntegerKernel *kernel = &kernels[tfl_code(op)];
    int first = kernel->input;
    while (first < op->operand_count && !type_is_float(op->operands[first]->type))
        first++;
    const Value *input = first < op->operand_count ? integers_behind(op->operands[first]) : NULL;
    if (!input || !has_one_scale(input->type) || !element_in(input->type->element, kernel->elements) ||
        !op->result_count || op_stays_float(op))
        return false;
    const Type **types = NEW_ARRAY(context->arena, const Type *, op->result_count);
    for (int i = 0; i < op->result_count; i++)
        if (type_is_float(op->results[i]->type) &&
            !(types[i] = result_type(context, kernel, input->type, op->results[i])))
            return false;
    if (!types[0] && kernel->rule != SAME_SCALE)
        return false;
    if (kernel->rule == LAYER ? !prepare_layer(b, op, kernel, input->type, types[0])
                              : !operands_suit(op, kernel, input->type, types[0]))
        return false;
    for (int i = 0; i < op->operand_count; i++)
        if (integers_behind(op->operands[i]))
            op_set_operand(context, op, i, integers_behind(op->operands[i]));
    for (int i = 0; i < op->result_count; i++)
        if (types[i])
            value_set_type(context, op->results[i],
                           type_with_shape(context, types[i], op->results[i]->type->shape));
    return true;
}

/* QUANTIZE takes integers too, and has nothing to do if they are what it would give. */
static bool requantize(Builder *b, Op *op)
{
    Value *x = op->operands[0], *integers = integers_behind(x) ? integers_behind(x) : x;
    const Type *result = op->results[0]->type;
    if (!can_requantize(integers->type, result))
        return false;
    if (same_steps(integers->type, result))
        return rewrite_replace(b, op, integers);
    if (integers != x)
        op_set_operand(b->context, op, 0, integers);
    return integers != x;
}

/* A ReLU that is not part of the operator before it may as well follow the rounding. */
static bool quantize_before_relu(Builder *b, Op *op)
{
    Value *x = op->operands[0];
    TflOp code = tfl_code(x->producer);
    const Type *type = op->results[0]->type;
    bool is_relu =
        code == TFL_RELU || code == TFL_RELU6 || code == TFL_RELU_0_TO_1 || code == TFL_RELU_N1_TO_1;
    if (!is_relu || op_stays_float(x->producer) || !type_is_float(x->type) || !value_has_one_use(x) ||
        !has_one_scale(type) || !element_in(type->element, kernels[code].elements))
        return false;
    Value *integers = emit(b, TFL_QUANTIZE, op_operands(x->producer), NO_ATTRS, type);
    return rewrite_replace(b, op, emit(b, code, VALUES(integers), NO_ATTRS, type));
}

static bool square_by_mul(Builder *b, Op *op)
{
    Value *x = op->operands[0];
    return integers_behind(x) && sole_quantize(op->results[0]) &&
           rewrite_replace(b, op, emit(b, TFL_MUL, VALUES(x, x), NO_ATTRS, op->results[0]->type));
}

/* Without keep_num_dims, FULLY_CONNECTED makes rows of its input itself. */
static bool skip_flattening(Builder *b, Op *op)
{
    Op *reshape = op->operands[0]->producer;
    if (tfl_code(reshape) != TFL_RESHAPE || !op->operands[0]->type->quantization ||
        op_bool(op, "keep_num_dims") || !type_is_static(reshape->operands[0]->type) ||
        !value_rank(reshape->operands[0]))
        return false;
    op_set_operand(b->context, op, 0, reshape->operands[0]);
    return true;
}

static bool shape_of_integers(Builder *b, Op *op)
{
    Value *x = op->operands[0];
    if (!integers_behind(x) && !is_relabel(x->producer))
        return false;
    op_set_operand(b->context, op, 0, x->producer->operands[0]);
    return true;
}

static bool merge_relabels(Builder *b, Op *op)
{
    const Type *type = op->results[0]->type;
    return is_relabel(op) && (is_relabel(op->operands[0]->producer) || op->operands[0]->type == type) &&
           rewrite_replace(b, op, emit_relabel(b, op->operands[0], type));
}

static const Pattern patterns[] = {
    {.name = "fuse-operator", .apply = fuse_operator},
    {.name = "requantize", .root = &tfl_ops[TFL_QUANTIZE].info, .apply = requantize},
    {.name = "quantize-before-relu", .root = &tfl_ops[TFL_QUANTIZE].info, .apply = quantize_before_relu},
    {.name = "square-by-mul", .root = &tfl_ops[TFL_SQUARE].info, .apply = square_by_mul},
    {.name = "skip-flattening", .root = &tfl_ops[TFL_FULLY_CONNECTED].info, .apply = skip_flattening},
    {.name = "shape-of-integers", .root = &tfl_ops[TFL_SHAPE].info, .apply = shape_of_integers},
    {.name = "merge-relabels", .root = &tfl_ops[TFL_CAST].info, .apply = merge_relabels},
};

/* The type that a port's attributes give it, or NULL. */
static const Type *stated_type(Context *context, const Op *function, Side side, int index, const Type *type)
{
    const Attr *scale = function_port_attr(function, side, index, PORT_SCALE_ATTR),
               *zero_point = function_port_attr(function, side, index, PORT_ZERO_POINT_ATTR);
    if (!scale || scale->kind != ATTR_FLOAT || !zero_point || zero_point->kind != ATTR_INT ||
        !type_is_integer(type))
        return NULL;
    return type_quantized(context, type->element, type->shape,
                          &(Quantization){-1, 1, &scale->real, &zero_point->integer});
}

/* The quantized type in which all its readers take a value, or NULL. */
static const Type *type_as_read(const Value *value)
{
    const Type *type = NULL;
    FOR_EACH_USE(use, value) {
        if (tfl_code(use->user) == TFL_SHAPE)
            continue;
        if (!is_relabel(use->user) || (type && type != use->user->results[0]->type))
            return NULL;
        type = use->user->results[0]->type;
    }
    return type;
}

static void label_inputs(Context *context, Op *function)
{
    Block *body = op_body(function);
    Builder b = builder_before(context, body->first);
    for (int i = 0; i < body->argument_count; i++) {
        Value *input = body->arguments[i];
        const Type *plain = input->type, *type = stated_type(context, function, INPUTS, i, plain);
        if (plain->quantization || !(type = type ? type : type_as_read(input)))
            continue;
        Value *copy = emit(&b, TFL_CAST, VALUES(input), NO_ATTRS, plain);
        value_replace_uses(context, input, copy);
        op_set_operand(context, copy->producer, 0, input);
        value_set_type(context, input, type);
    }
}

static void label_outputs(Context *context, Op *function)
{
    Op *terminator = op_body(function)->last;
    Builder b = builder_before(context, terminator);
    Map taken = {0}; /* an output has a tensor of its own */
    for (int i = 0; i < terminator->operand_count; i++) {
        Value *output = terminator->operands[i];
        Value *source = is_relabel(output->producer) ? output->producer->operands[0] : output;
        const Type *type = stated_type(context, function, OUTPUTS, i, output->type);
        if (output->type->quantization || (!type && source == output))
            continue;
        if ((type && type != source->type) || !source->producer || map_get_pointer(&taken, source))
            source = emit(&b, TFL_CAST, VALUES(source), NO_ATTRS, type ? type : source->type);
        *map_slot_pointer(context->arena, &taken, source) = source;
        op_set_operand(context, terminator, i, source);
    }
}

static void run(const PassContext *pass, Op *function)
{
    Context *context = pass->context;
    if (symbol_is_public(function))
        label_inputs(context, function);
    rewrite_until_stable(context, function, (Patterns)PATTERNS(patterns));
    if (symbol_is_public(function) && !failed(context))
        label_outputs(context, function);
    erase_dead_ops(context, function);
}

const Pass tfl_fuse_quantization_pass = {
    .name = "tfl-fuse-quantization",
    .summary = "Make integer operators of those between DEQUANTIZE and QUANTIZE",
    .anchor = ANCHOR_FUNCTION,
    .run = run,
};
