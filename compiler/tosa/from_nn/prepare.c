/* tosa-prepare: rewrites nn ops until each fits its row. What cannot be made to fit is left for nn-to-tosa
 * to refuse. */
#include "compiler/nn/resize.h"
#include "compiler/tosa/from_nn/kernel.h"
#include "compiler/tosa/tosa.h"

#define TARGET "TOSA"

static bool drop_empty_parts(Builder *b, Op *op)
{
    if (!values_hold_empty(op_operands(op)) || values_hold_empty(op_results(op)))
        return false;
    VECTOR(Value *) parts = {0};
    for (int i = 0; i < op->operand_count; i++)
        if (type_count(op->operands[i]->type) != 0)
            PUSH(b->context->arena, parts, op->operands[i]);
    return parts.count && rewrite_replace(b, op, nn_op_like(b, op, (Values){parts.items, (int)parts.count}));
}

/* A result's static type says what the sizes that the op is given must be. */
static bool fix_result_sizes(Builder *b, Op *op)
{
    bool resizes = nn_is(op, NN_RESIZE);
    int operand = resizes ? RESIZE_SIZES : CONV_SIZES;
    if ((!resizes && !nn_is(op, NN_CONV_TRANSPOSE)) || value_constant(op->operands[operand]) ||
        !op_has_tosa_shapes(op))
        return false;
    Shape sizes = {0};
    for (int i = 0; i < type_count(op->operands[operand]->type); i++)
        shape_append(&sizes, type_dim(op->results[0]->type, resizes ? op_ints(op, "axes").items[i] : i + 1));
    op_set_operand(b->context, op, operand, nn_indices(b, ELEMENT_I32, ints_of_shape(&sizes)));
    return true;
}

/* With values that were meant for the other branch, these could fault or never end. */
static bool may_fault(const Op *op)
{
    return op->region_count || !op_is_pure(op) ||
           (nn_is(op, NN_GATHER) && !value_constant(op->operands[INDICES])) ||
           (nn_is(op, NN_DIV) && !type_is_float(op->results[0]->type));
}

static bool is_in_branch(const Op *op)
{
    while (op->block && !nn_is(op->block->parent, NN_IF))
        op = op->block->parent;
    return op->block != NULL;
}

/* MLIR cannot lower a branch within a branch, so both sides of the inner one run where that is safe. */
static bool flatten_inner_branch(Builder *b, Op *op)
{
    if (!is_in_branch(op) || !values_are_static(op_results(op)))
        return false;
    FOR_EACH_NESTED_OP(inner, op)
        if (may_fault(inner))
            return false;
    Values first = build_inline(b, op->regions[0], NO_VALUES),
           second = build_inline(b, op->regions[1], NO_VALUES);
    Value **results = NEW_ARRAY(b->context->arena, Value *, op->result_count);
    for (int i = 0; i < op->result_count; i++)
        results[i] = nn_select(b, op->operands[0], first.items[i], second.items[i]);
    return rewrite_replace_all(b, op, (Values){results, op->result_count});
}

static bool fits(Context *context, const Kernel *kernel, const Op *op)
{
    return kernel && op_has_tosa_shapes(op) && element_in(kernel_element(kernel, op), kernel->elements) &&
           !kernel_exceeded_limit(context, kernel, op);
}

/* However large the constant is, it beats a refusal or a long decomposition. */
static bool fold_misfit(Builder *b, Op *op)
{
    if (op->result_count != 1 || nn_is(op, NN_CONSTANT) || !op_is_pure(op))
        return false;
    const Constant *constant = nn_known_constant(b->context, op->results[0]);
    return constant && rewrite_replace(b, op, nn_constant(b, constant));
}

static bool fit_kernel(Builder *b, Op *op)
{
    const Kernel *kernel = tosa_kernel_of(op);
    if (nn_code(op) == NN_OP_COUNT || op_is_quantized(op))
        return false;
    if (!fits(b->context, kernel, op) && fold_misfit(b, op))
        return true;
    if (!op_has_tosa_shapes(op))
        return nn_is(op, NN_SPLIT) && rewrite_decompose(b, op);
    if (kernel && !element_in(ELEMENT_F64, kernel->elements) && kernel_element(kernel, op) == ELEMENT_F64)
        return compute_f64_in_f32(b, op, kernel, TARGET);
    return fit_op(b, op, kernel, TARGET);
}

static const Pattern patterns[] = {
    {.name = "fold-small-result", .apply = fold_small_result},
    {.name = "drop-empty-parts", .root = &nn_ops[NN_CONCAT], .apply = drop_empty_parts},
    {.name = "flatten-inner-branch", .root = &nn_ops[NN_IF], .apply = flatten_inner_branch},
    {.name = "fix-result-sizes", .apply = fix_result_sizes},
    {.name = "cancel-casts", .root = &nn_ops[NN_CAST], .apply = cancel_casts},
    {.name = "cancel-xors", .root = &nn_ops[NN_XOR], .apply = cancel_xors},
    {.name = "sort-for-top-k", .root = &nn_ops[NN_TOP_K], .apply = sort_for_top_k},
    {.name = "narrow-int64", .apply = narrow_int64},
    {.name = "fit-kernel", .apply = fit_kernel},
};

const Pass tosa_prepare_pass = {
    .name = "tosa-prepare",
    .summary = "Rewrite the nn ops that TOSA lacks, or lacks for their types or attributes",
    .anchor = ANCHOR_FUNCTION,
    .patterns = PATTERNS(patterns),
};
