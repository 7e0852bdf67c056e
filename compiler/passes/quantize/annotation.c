#include "compiler/passes/quantize/annotation.h"

#include <math.h>

#include "compiler/passes/layers.h"

enum { STEPS = 255, WEIGHT_STEPS = 127, MAX_IMAGE_RANK = 4 };

/* The product of two such scales is still a normal float. */
#define SMALLEST_SCALE 0x1p-48

ScaleRule scale_rule(const Op *op)
{
    /* clang-format off */
    static const ScaleRule rules[NN_OP_COUNT + 1] = {
        [NN_ABS] = FREE, [NN_EXP] = FREE, [NN_LOG] = FREE, [NN_RSQRT] = FREE, [NN_ELU] = FREE, [NN_GELU] = FREE,
        [NN_SQUARED_DIFFERENCE] = FREE, [NN_ARG_MAX] = FREE, [NN_ARG_MIN] = FREE,
        [NN_ADD] = RESCALES, [NN_SUB] = RESCALES, [NN_REDUCE_MEAN] = RESCALES, [NN_REDUCE_SUM] = RESCALES,
        [NN_LEAKY_RELU] = RESCALES, [NN_PRELU] = RESCALES, [NN_HARD_SWISH] = RESCALES,
        [NN_MUL] = MULTIPLIES, [NN_MATMUL] = MULTIPLIES,
        [NN_CONV] = LAYER, [NN_CONV_TRANSPOSE] = LAYER, [NN_DENSE] = LAYER,
        [NN_SIGMOID] = FIXED_RANGE, [NN_TANH] = FIXED_RANGE, [NN_SOFTMAX] = FIXED_RANGE,
        [NN_LOG_SOFTMAX] = FIXED_RANGE, [NN_L2_NORMALIZE] = FIXED_RANGE,
        [NN_RELU] = PICKS, [NN_CLAMP] = PICKS,
        [NN_AVERAGE_POOL] = BLENDS, [NN_RESIZE] = BLENDS, [NN_TOP_K] = BLENDS,
    };
    /* clang-format on */
    if (!op)
        return NO_KERNEL;
    if (is_layer(op) && value_rank(op->operands[CONV_FILTER]) > MAX_IMAGE_RANK)
        return NO_KERNEL;
    /* The other kernels overshoot their operand's range. */
    if (nn_is(op, NN_RESIZE) && (op_choice(op, "mode") > 1 || op_bool(op, "antialias")))
        return NO_KERNEL;
    return nn_keeps_scale(op, 0) || nn_keeps_scale(op, 1) ? PICKS : rules[nn_code(op)];
}

Range fixed_range(const Op *op)
{
    if (nn_is(op, NN_LOG_SOFTMAX))
        return (Range){-255.0 / 16, 0};
    return nn_is(op, NN_SIGMOID) || nn_is(op, NN_SOFTMAX) ? (Range){0, 255.0 / 256}
                                                          : (Range){-1, 127.0 / 128};
}

bool tells_neighbours_apart(const Op *op)
{
    static const bool does[NN_OP_COUNT + 1] = {
        [NN_FLOOR] = true,     [NN_CEIL] = true,      [NN_ROUND] = true,     [NN_EQUAL] = true,
        [NN_NOT_EQUAL] = true, [NN_FLOOR_DIV] = true, [NN_FLOOR_MOD] = true, [NN_REM] = true,
        [NN_RANGE] = true,     [NN_BITCAST] = true,
    };
    return does[nn_code(op)] || (nn_is(op, NN_CAST) && !type_is_float(op->results[0]->type));
}

bool passes_rounding_on(const Op *op)
{
    return scale_rule(op) == PICKS || (is_elementwise(op) && scale_rule(op) != FIXED_RANGE);
}

const Type *type_with_steps(Context *context, const Value *value, double scale, int64_t zero_point)
{
    double stored = (float)scale;
    return type_quantized(context, ELEMENT_I8, value->type->shape,
                          &(Quantization){-1, 1, &stored, &zero_point});
}

const Type *type_for_range(Context *context, const Value *value, Range range)
{
    double lowest = fmin(range.lowest, 0), highest = fmax(range.highest, 0);
    double scale = fmax((highest - lowest) / STEPS, SMALLEST_SCALE);
    return type_with_steps(context, value, scale, INT8_MIN + (int64_t)round(-lowest / scale));
}

const Type *type_for_weights(Context *context, const Constant *weights, bool per_channel)
{
    int64_t channels = per_channel ? type_dim(weights->type, 0) : 1,
            depth = type_count(weights->type) / channels;
    double *scales = NEW_ARRAY(context->arena, double, channels);
    OpenConstant open = constant_open(context, weights);
    const uint32_t *bits = open.tensor.data; /* magnitudes are in the order of their bits, with NaN last */
    bool is_finite = true;
    for (int64_t channel = 0; channel < channels; channel++) {
        uint32_t most = 0;
        for (int64_t i = 0; i < depth; i++, bits++) {
            uint32_t magnitude;
            memcpy(&magnitude, bits, sizeof magnitude);
            most = (magnitude & INT32_MAX) > most ? magnitude & INT32_MAX : most;
        }
        float greatest;
        memcpy(&greatest, &most, sizeof greatest);
        is_finite &= isfinite(greatest) != 0;
        scales[channel] = (float)fmax((double)greatest / WEIGHT_STEPS, SMALLEST_SCALE);
    }
    constant_close(context, &open);
    Quantization parameters = {channels > 1 ? 0 : -1, (size_t)channels, scales,
                               NEW_ARRAY(context->arena, int64_t, channels)};
    return is_finite ? type_quantized(context, ELEMENT_I8, weights->type->shape, &parameters) : NULL;
}

const Type *annotated_type(const Op *annotation)
{
    const Attr *type = nn_is(annotation, NN_ANNOTATE) ? op_attr(annotation, "type") : NULL;
    return type ? type->type : NULL;
}

static Op *if_quantized(Op *annotation)
{
    const Type *type = annotated_type(annotation);
    return type && type->quantization ? annotation : NULL;
}

Op *annotation_of(const Value *value)
{
    return if_quantized(value->producer);
}

Op *annotation_after(const Value *value)
{
    return if_quantized(nn_sole_reader(value));
}

Value *annotate_value(Context *context, Value *value, Attrs attributes)
{
    Builder b = builder_before(context, value->producer ? value->producer->next : value->block->first);
    b.source = value_source(value);
    return nn_op(&b, NN_ANNOTATE, VALUES(value), attributes);
}

void redirect_uses(Context *context, Value *annotated)
{
    if (failed(context))
        return;
    Value *value = annotated->producer->operands[0];
    value_replace_uses(context, value, annotated);
    op_set_operand(context, annotated->producer, 0, value);
}

static Value *folded(Builder *b, Value *x, const Value *origin)
{
    const Constant *constant = value_constant(origin) ? nn_known_constant(b->context, x) : NULL;
    return constant ? nn_constant(b, constant) : x;
}

Value *round_as_annotated(Builder *b, const Op *annotation, Value *x)
{
    const Type *type = annotated_type(annotation);
    if (!type)
        return x;
    if (!type->quantization)
        return folded(b, nn_cast(b, nn_cast(b, x, type->element), x->type->element), x);
    Value *integers = folded(b, nn_quantize(b, x, type->element, type->quantization), x);
    Value *real = nn_dequantize(b, integers, type->quantization);
    if (!failed(b->context))
        op_set_attr(b->context, real->producer, "dynamic_range", op_attr(annotation, "dynamic_range"));
    return real;
}

static void report_unknown_node(Context *context, const Op *module, Text name)
{
    VECTOR(const char *) sources = {0};
    Map seen = {0};
    FOR_EACH_NESTED_OP(op, module) {
        void **slot = map_slot(context->arena, &seen, text_of(op->source));
        if (*op->source && !*slot && !nn_is(op, NN_CONSTANT))
            PUSH(context->arena, sources, *slot = (void *)op->source);
    }
    const char *near = suggest_names(context->arena, name, sources.items, sources.count);
    report_error(context->diagnostics, "--keep-float", "the optimised model has no node '%.*s'%s",
                 TEXT_ARGUMENTS(name), *near ? near : "; --layer-errors and 'smelt graph' list the names");
}

bool mark_kept_float(Context *context, Op *module, const char *names)
{
    VECTOR(const Attr *) kept = {0};
    Text rest = text_of(names), name;
    while (*names && text_split(&rest, '\n', &name)) {
        bool is_known = false;
        FOR_EACH_NESTED_OP(op, module)
            is_known |= !nn_is(op, NN_CONSTANT) && source_is_within(op->source, name);
        if (!is_known)
            report_unknown_node(context, module, name);
        PUSH(context->arena, kept, attr_bytes(context, name));
    }
    if (kept.count)
        op_set_attr(context, module, KEEP_FLOAT_ATTR, attr_array(context, kept.items, (int)kept.count));
    return !failed(context);
}
