/* cgen-prepare: rewrites nn ops until each has a lowering. What cannot be made to fit is left for nn-to-cgen
 * to refuse. */
#include "compiler/cgen/cgen.h"
#include "compiler/cgen/from_nn/lower.h"
#include "compiler/nn/idioms.h"
#include "compiler/nn/pad.h"

/* Beyond this many terms, a sum in f32 would lose too much. */
enum { MAX_FLOAT_TERMS = 1 << 16 };

/* clang-format off */
static const bool only_moves[NN_OP_COUNT] = {
    [NN_CONSTANT] = true, [NN_CALL] = true, [NN_IF] = true, [NN_WHILE] = true, [NN_YIELD] = true, [NN_STORE] = true,
    [NN_CAST] = true, [NN_SELECT] = true, [NN_NEXT_AFTER] = true, [NN_SHAPE] = true, [NN_RESHAPE] = true,
    [NN_EXPAND_DIMS] = true, [NN_SQUEEZE] = true, [NN_BITCAST] = true, [NN_TRANSPOSE] = true, [NN_BROADCAST] = true,
    [NN_TILE] = true, [NN_CONCAT] = true, [NN_STACK] = true, [NN_SPLIT] = true, [NN_SLICE] = true,
    [NN_UPDATE_SLICE] = true, [NN_REVERSE] = true, [NN_PAD] = true, [NN_GATHER] = true, [NN_GATHER_ND] = true,
    [NN_QUANTIZE] = true, [NN_DEQUANTIZE] = true, [NN_CUSTOM_CALL] = true, [NN_LAYOUT_TRANSFORM] = true,
};
/* clang-format on */

static bool has_static_results(const Op *op)
{
    for (int i = 0; i < op->result_count; i++)
        if (!type_is_static(op->results[i]->type))
            return false;
    return true;
}

/* Kernels that add and multiply integers take them as unsigned ones, which wrap. */
static bool kernel_wraps(const Op *op)
{
    int reduction = nn_is(op, NN_SCATTER_ND) ? op_choice(op, "reduction") : SCATTER_REPLACE;
    return nn_is(op, NN_CONV) || nn_is(op, NN_CUMSUM) || nn_is(op, NN_CUMPROD) || reduction == SCATTER_ADD ||
           reduction == SCATTER_MUL;
}

static int64_t count_terms(const Op *op)
{
    int64_t terms = type_count(op->operands[0]->type), sums = type_count(op->results[0]->type);
    if (nn_is(op, NN_CUMSUM))
        return type_dim(op->operands[0]->type, op_int(op, "axis"));
    return nn_is(op, NN_REDUCE_SUM) && sums > 0 ? terms / sums : 0;
}

/* The type in which C gives the op's result. */
static Element working_element(const Op *op)
{
    Element own = op->operands[0]->type->element;
    const ElementInfo *info = &element_info[own];
    if (element_is_half(own))
        return ELEMENT_F32;
    if (own == ELEMENT_F32)
        return count_terms(op) > MAX_FLOAT_TERMS ? ELEMENT_F64 : own;
    if (info->is_integer && nn_is(op, NN_REDUCE_MEAN))
        return info->is_signed ? ELEMENT_I64 : ELEMENT_U64;
    if (info->is_integer && kernel_wraps(op))
        return info->size == 8 ? ELEMENT_U64 : ELEMENT_U32;
    return own;
}

static bool change_element(Builder *b, Op *op)
{
    NnOp code = nn_code(op);
    if (code == NN_OP_COUNT || only_moves[code] || !op->operand_count || !op->result_count)
        return false;
    Element own = op->operands[0]->type->element, working = working_element(op);
    if (working == own)
        return false;
    Value **values = NEW_ARRAY(b->context->arena, Value *, op->operand_count + op->result_count);
    for (int i = 0; i < op->operand_count; i++) {
        bool is_data = op->operands[i]->type->element == own && !(nn_is(op, NN_SCATTER_ND) && i == 1);
        values[i] = is_data ? nn_cast(b, op->operands[i], working) : op->operands[i];
    }
    Op *wide = nn_op_with_results(b, nn_code(op), (Values){values, op->operand_count}, op->attributes,
                                  op->result_count);
    for (int i = 0; i < op->result_count; i++)
        values[i] = nn_cast(b, wide->results[i], op->results[i]->type->element);
    return rewrite_replace_all(b, op, (Values){values, op->result_count});
}

/* A negative pad crops before anything is repeated. */
static bool pad_by_gathering(Builder *b, Op *op)
{
    PadMode mode = (PadMode)op_choice(op, "mode");
    Ints pads;
    if (mode == PAD_CONSTANT || !has_static_results(op) || !type_count(op->results[0]->type) ||
        !type_is_static(op->operands[0]->type) || !nn_known_ints(b->context, op->operands[1], &pads))
        return false;
    Value *x = op->operands[0];
    for (int axis = 0; axis < pads.count / 2; axis++) {
        int64_t before = pads.items[2 * axis], after = pads.items[2 * axis + 1];
        int64_t cropped = before < 0 ? -before : 0, count = type_dim(op->results[0]->type, axis);
        int64_t size = type_dim(op->operands[0]->type, axis) - cropped + (after < 0 ? after : 0);
        if (!before && !after)
            continue;
        int64_t *cells = NEW_ARRAY(b->context->arena, int64_t, count);
        for (int64_t i = 0; i < count && size > 0; i++)
            cells[i] = cropped + padded_cell(mode, i - before - cropped, size);
        const Type *type = type_tensor(b->context, ELEMENT_I64, SHAPE(count));
        x = nn_gather(b, x, nn_constant(b, constant_view(b->context, type, cells)), axis);
    }
    return rewrite_replace(b, op, x);
}

static Value *count_up(Builder *b, int64_t count, Element element)
{
    return nn_iota(b, nn_scalar(b, ELEMENT_I32, (double)count), element);
}

/* For a slice whose place is known only at run time, but whose size is known. */
static bool slice_by_gathering(Builder *b, Op *op)
{
    Context *context = b->context;
    if (!has_static_results(op) || !type_is_static(op->operands[0]->type) ||
        (nn_known_constant(context, op->operands[1]) && nn_known_constant(context, op->operands[2])))
        return false;
    Ints axes = op_ints(op, "axes");
    Value *x = op->operands[0], *starts = nn_cast(b, op->operands[1], ELEMENT_I64);
    for (int i = 0; i < axes.count; i++) {
        double size = (double)type_dim(op->operands[0]->type, axes.items[i]);
        double step = (double)ints_at(op_ints(op, "steps"), i, 1);
        Value *start = nn_slice(b, starts, 0, i, i + 1, 1);
        Value *is_negative = nn_binary_number(b, NN_LESS, start, 0);
        start = nn_select(b, is_negative, nn_add_number(b, start, size), start);
        start = nn_binary_number(b, step > 0 ? NN_MAX : NN_MIN, start, step > 0 ? 0 : size - 1);
        Value *steps = count_up(b, type_dim(op->results[0]->type, axes.items[i]), ELEMENT_I64);
        x = nn_gather(b, x, nn_add(b, start, nn_mul_number(b, steps, step)), axes.items[i]);
    }
    return rewrite_replace(b, op, x);
}

static bool range_by_counting(Builder *b, Op *op)
{
    if (!has_static_results(op) || nn_known_constant(b->context, op->results[0]) ||
        (nn_known_constant(b->context, op->operands[0]) && nn_known_constant(b->context, op->operands[1]) &&
         nn_known_constant(b->context, op->operands[2])))
        return false;
    Value *steps = count_up(b, type_count(op->results[0]->type), op->results[0]->type->element);
    return rewrite_replace(b, op, nn_add(b, op->operands[0], nn_mul(b, steps, op->operands[2])));
}

/* So that constant ones are widened when compiling. */
static bool widen_indices(Builder *b, Op *op)
{
    if (op->operands[1]->type->element == ELEMENT_I64)
        return false;
    op_set_operand(b->context, op, 1, nn_cast(b, op->operands[1], ELEMENT_I64));
    return true;
}

/* One whose size is unknown keeps its name, to be refused by it. */
static bool decompose(Builder *b, Op *op)
{
    return nn_code(op) != NN_OP_COUNT && !cgen_lowering(op) && has_static_results(op) &&
           rewrite_decompose(b, op);
}

static const Pattern patterns[] = {
    {.name = "change-element", .apply = change_element},
    {.name = "pad-by-gathering", .root = &nn_ops[NN_PAD], .apply = pad_by_gathering},
    {.name = "slice-by-gathering", .root = &nn_ops[NN_SLICE], .apply = slice_by_gathering},
    {.name = "range-by-counting", .root = &nn_ops[NN_RANGE], .apply = range_by_counting},
    {.name = "widen-gather-indices", .root = &nn_ops[NN_GATHER], .apply = widen_indices},
    {.name = "widen-gather-nd-indices", .root = &nn_ops[NN_GATHER_ND], .apply = widen_indices},
    {.name = "widen-scatter-indices", .root = &nn_ops[NN_SCATTER_ND], .apply = widen_indices},
    {.name = "unblock-filter", .root = &nn_ops[NN_CONV_BLOCKED], .apply = cgen_unblock_filter},
    {.name = "decompose", .apply = decompose},
};

const Pass cgen_prepare_pass = {
    .name = "cgen-prepare",
    .summary = "Rewrite the nn ops that C has no loop or kernel for, or none for their element type",
    .anchor = ANCHOR_FUNCTION,
    .patterns = PATTERNS(patterns),
};
