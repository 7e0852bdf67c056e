#include "compiler/nn/fold.h"

#include "compiler/ir/limits.h"
#include "compiler/nn/build.h"
#include "compiler/nn/known.h"

bool nn_is_foldable(const Op *op)
{
    bool widens_weights = nn_is(op, NN_DEQUANTIZE) &&
                          element_info[op->operands[QUANTIZE_INPUT]->type->element].size < sizeof(float);
    return nn_code(op) != NN_OP_COUNT && !widens_weights && op->info->traits & PURE &&
           (op->info->evaluate || op->info->decompose);
}

/* Ops that only rearrange the elements of their first operand keep a filled tensor one number long. */
static const Constant *fold_splat(Context *context, const Op *op, const Constant *x, const Type *type)
{
    static const bool rearranges[NN_OP_COUNT] = {
        [NN_RESHAPE] = true,   [NN_EXPAND_DIMS] = true, [NN_SQUEEZE] = true,
        [NN_TRANSPOSE] = true, [NN_BROADCAST] = true,   [NN_TILE] = true,
        [NN_SPLIT] = true,     [NN_SLICE] = true,       [NN_REVERSE] = true,
    };
    bool is_short = x->is_splat || type_count(x->type) <= SMALL_CONSTANT_ELEMENTS;
    if (rearranges[op->info->code] && is_short && constant_is_uniform(context, x, NULL))
        return constant_splat(context, type, x->data);
    return NULL;
}

/* For an op whose result's size depends on its data, and which therefore cannot wait in a recipe. */
static void evaluate_now(Context *context, const Op *op, const Constant *const *operands,
                         const Constant **results)
{
    Arena *arena = context->arena;
    OpenConstant *opened = NEW_ARRAY(arena, OpenConstant, op->operand_count);
    Tensor *inputs = NEW_ARRAY(arena, Tensor, op->operand_count),
           *outputs = NEW_ARRAY(arena, Tensor, op->result_count);
    for (int i = 0; i < op->operand_count; i++) {
        opened[i] = constant_open(context, operands[i]);
        inputs[i] = opened[i].tensor;
    }
    for (int i = 0; i < op->result_count; i++) {
        const Type *type = op->results[i]->type;
        outputs[i] =
            (Tensor){type, type_is_static(type) ? scratch_allocate(arena, type_bytes(type), 1) : NULL};
    }
    if (!failed(context))
        op->info->evaluate(&(Evaluation){context, op, inputs, outputs});
    for (int i = 0; i < op->result_count; i++) {
        if (!failed(context) && outputs[i].data)
            results[i] = constant_copy(context, outputs[i].type, outputs[i].data);
        scratch_release(arena, outputs[i].data);
    }
    for (int i = 0; i < op->operand_count; i++)
        constant_close(context, &opened[i]);
}

static void evaluate(Context *context, const Op *op, const Constant *const *operands,
                     const Constant **results)
{
    const Type **types = NEW_ARRAY(context->arena, const Type *, op->result_count);
    for (int i = 0; i < op->result_count; i++) {
        types[i] = op->results[i]->type;
        if (!type_is_static(types[i])) {
            evaluate_now(context, op, operands, results);
            return;
        }
    }
    for (int i = 0; i < op->result_count; i++) {
        results[i] = op->operand_count ? fold_splat(context, op, operands[0], types[i]) : NULL;
        if (!results[i])
            results[i] = constant_recipe(context, op, operands, types, i);
    }
}

/* Counted in elements, so that weights of any size can be cast. */
static bool outgrows_limit(const Op *op, const Constant *const *operands)
{
    int64_t held = 0;
    for (int i = 0; i < op->operand_count; i++) {
        if (constant_is_too_large(operands[i]))
            return true;
        if (!operands[i]->is_splat && __builtin_add_overflow(held, type_count(operands[i]->type), &held))
            return true;
    }
    for (int i = 0; i < op->result_count; i++) {
        const Type *type = op->results[i]->type;
        if (type_is_static(type) && type_bytes(type) > MAX_GROWN_CONSTANT_BYTES && type_count(type) > held)
            return true;
    }
    return false;
}

/* The op is built again, apart from the IR, so that its shape rule checks the very operands that it gets. */
static void fold_copy(Context *context, const Op *op, const Constant *const *operands,
                      const Constant **results)
{
    Builder b = builder_at_end(context, NEW(context->arena, Block), op->source);
    Value **values = NEW_ARRAY(context->arena, Value *, op->operand_count + op->result_count);
    for (int i = 0; i < op->operand_count; i++)
        values[i] = nn_constant(&b, operands[i]);
    Op *copy =
        build_inferred(&b, op->info, (Values){values, op->operand_count}, op->attributes, op->result_count);
    if (failed(context) || outgrows_limit(copy, operands))
        return;
    if (op->info->evaluate) {
        evaluate(context, copy, operands, results);
        return;
    }
    b.before = copy;
    Value **parts = values + op->operand_count;
    if (op->info->decompose(&b, copy, parts))
        for (int i = 0; i < op->result_count && !failed(context); i++)
            results[i] = nn_known_constant(context, parts[i]);
}

bool nn_fold(Context *context, const Op *op, const Constant *const *operands, const Constant **results)
{
    if (failed(context))
        return false;
    Diagnostics *outer = trial_begin(context);
    uint64_t changes = context->changes;
    uint32_t next_value = context->next_value;
    memset((void *)results, 0, (size_t)op->result_count * sizeof(Constant *));

    fold_copy(context, op, operands, results);

    bool folded = !trial_end(context, outer);
    context->changes = changes;
    context->next_value = next_value;
    for (int i = 0; i < op->result_count; i++)
        folded &= results[i] != NULL;
    return folded;
}
