/* Rewrites an op until it fits its row. */
#include "compiler/nn/fit/kernel.h"

static const Kernel all_data = {0};

/* The narrowest type that holds every value of a type; ELEMENT_BOOL where there is none. */
static const Element next_wider[ELEMENT_OPAQUE + 1] = {
    [ELEMENT_BOOL] = ELEMENT_I8, [ELEMENT_I8] = ELEMENT_I16,  [ELEMENT_U8] = ELEMENT_I16,
    [ELEMENT_I16] = ELEMENT_I32, [ELEMENT_U16] = ELEMENT_I32, [ELEMENT_I32] = ELEMENT_I64,
    [ELEMENT_U32] = ELEMENT_I64, [ELEMENT_F16] = ELEMENT_F32, [ELEMENT_BF16] = ELEMENT_F32,
};

static Element signed_twin(Element element, Usage usage)
{
    if (element == ELEMENT_U32 && usage != USES_VALUES)
        return ELEMENT_I32;
    if ((element == ELEMENT_U64 && usage != USES_VALUES) || (element == ELEMENT_F64 && usage == USES_BITS))
        return ELEMENT_I64;
    return element;
}

/* A type of the set in which the op gives the same result, or its own type. */
static Element find_stand_in(Element own, Usage usage, ElementSet set)
{
    for (Element element = signed_twin(own, usage);; element = next_wider[element]) {
        if (element_in(element, set))
            return element;
        if (next_wider[element] == ELEMENT_BOOL)
            return own;
    }
}

static Value *retype(Builder *b, Value *x, Element element)
{
    Element own = x->type->element;
    if (own != element && element_info[own].size == 8 && element_info[element].size == 8)
        return nn_bitcast(b, x, element);
    return nn_cast(b, x, element);
}

static bool compute_in(Builder *b, Op *op, const Kernel *kernel, Element stand_in)
{
    Element own = kernel_element(kernel, op);
    Value **operands = NEW_ARRAY(b->context->arena, Value *, op->operand_count);
    for (int i = 0; i < op->operand_count; i++) {
        bool is_data = kernel_operand_is_data(kernel, i) && op->operands[i]->type->element == own;
        operands[i] = is_data ? retype(b, op->operands[i], stand_in) : op->operands[i];
    }
    Op *wide = nn_op_with_results(b, nn_code(op), (Values){operands, op->operand_count}, op->attributes,
                                  op->result_count);
    Value **results = NEW_ARRAY(b->context->arena, Value *, op->result_count);
    for (int i = 0; i < op->result_count; i++)
        results[i] = retype(b, wide->results[i], op->results[i]->type->element);
    return rewrite_replace_all(b, op, (Values){results, op->result_count});
}

bool compute_f64_in_f32(Builder *b, Op *op, const Kernel *kernel, const char *target)
{
    report_warning_once(
        b->context->diagnostics, op->source,
        string_format(b->context->arena,
                      "%s has no float64 arithmetic, so it is done in float32, with less precision and range",
                      target));
    return compute_in(b, op, kernel ? kernel : &all_data, ELEMENT_F32);
}

static bool rewrite_by(Builder *b, Op *op, Rewrite rewrite)
{
    Value *result = rewrite ? rewrite(b, op) : NULL;
    return result ? rewrite_replace(b, op, result) : rewrite_decompose(b, op);
}

static bool change_element(Builder *b, Op *op, const Kernel *kernel, const char *target)
{
    Element own = kernel_element(kernel, op);
    if (element_in(own, kernel->emulated))
        return rewrite_by(b, op, kernel->emulate);
    Element stand_in = find_stand_in(own, kernel->usage, kernel->elements | kernel->emulated);
    if (stand_in != own)
        return compute_in(b, op, kernel, stand_in);
    return own == ELEMENT_F64 ? compute_f64_in_f32(b, op, kernel, target) : rewrite_decompose(b, op);
}

/* The bounds of slices may lie far outside a tensor, so they are clamped before they lose bits. */
static Value *narrow(Builder *b, const Op *user, Value *sizes)
{
    if (nn_is(user, NN_SLICE) || nn_is(user, NN_UPDATE_SLICE))
        sizes = nn_binary_number(b, NN_MIN, nn_binary_number(b, NN_MAX, sizes, INT32_MIN), INT32_MAX);
    return nn_cast(b, sizes, ELEMENT_I32);
}

static bool narrow_sizes(Builder *b, Op *op, const Kernel *kernel)
{
    bool changed = false;
    for (int i = 0; i < op->operand_count; i++) {
        if (operand_in(kernel->sizes, i) && op->operands[i]->type->element != ELEMENT_I32) {
            op_set_operand(b->context, op, i, narrow(b, op, op->operands[i]));
            changed = true;
        }
    }
    return changed;
}

/* Floats are decomposed as f32, so that the steps do not each round, unless the op is about their bits. */
static bool decompose(Builder *b, Op *op, const char *target)
{
    if (!op->info->decompose || !op->operand_count)
        return false;
    const Type *type = op->operands[0]->type;
    if (!type_is_float(type) || type->element == ELEMENT_F32 || nn_is(op, NN_NEXT_AFTER))
        return rewrite_decompose(b, op);
    return type->element == ELEMENT_F64 ? compute_f64_in_f32(b, op, NULL, target)
                                        : compute_in(b, op, &all_data, ELEMENT_F32);
}

bool fit_op(Builder *b, Op *op, const Kernel *kernel, const char *target)
{
    if (nn_code(op) == NN_OP_COUNT || op_is_quantized(op))
        return false;
    if (!kernel)
        return decompose(b, op, target);
    if (narrow_sizes(b, op, kernel))
        return true;
    if (!element_in(kernel_element(kernel, op), kernel->elements))
        return change_element(b, op, kernel, target);
    const Limit *limit = kernel_exceeded_limit(b->context, kernel, op);
    if (limit)
        return rewrite_by(b, op, limit->avoid);
    return !kernel_takes_ranks(kernel, op) && rewrite_decompose(b, op);
}

bool fold_small_result(Builder *b, Op *op)
{
    if (nn_code(op) == NN_OP_COUNT || nn_is(op, NN_CONSTANT) || op->result_count != 1 || !op_is_pure(op))
        return false;
    int64_t count = type_count(op->results[0]->type);
    if (count == DYNAMIC || count > SMALL_CONSTANT_ELEMENTS)
        return false;
    const Constant *constant = nn_known_constant(b->context, op->results[0]);
    return constant && rewrite_replace(b, op, nn_constant(b, constant));
}
