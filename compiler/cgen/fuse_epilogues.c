/* cgen-fuse-epilogues: a product's kernel can add a residual and then clamp, while the sums are in registers.
 */
#include <math.h>

#include "compiler/cgen/cgen.h"
#include "compiler/cgen/loop.h"

/* The one op with which the loop maps whole tensors, in order, or NULL. */
static const Op *sole_step(Context *context, const Op *op)
{
    Loop loop = loop_of(context, op);
    const Op *step = op_body(op)->last->operands[0]->producer;
    if (loop.updates || !step || !loop_is_in_order(&loop, &loop.write, op->results[0]->type) ||
        op->results[0]->type->element != ELEMENT_F32)
        return NULL;
    for (int i = 0; i < op->operand_count; i++)
        if (op->operands[i]->type->element != ELEMENT_F32 ||
            !loop_is_in_order(&loop, &loop.reads.items[i].access, op->operands[i]->type))
            return NULL;
    for (int i = 0; i < step->operand_count; i++)
        if (i < op->operand_count ? step->operands[i] != op_body(op)->arguments[i]
                                  : !value_constant(step->operands[i]))
            return NULL;
    return step;
}

/* The call that gives the operand to this op alone, if it has an epilogue that does not clamp yet. */
static Op *open_call(const Op *user, int operand)
{
    Value *value = user->operands[operand];
    Op *call = value->producer;
    bool is_open = cgen_is(call, CGEN_CALL) && call->block == user->block && value->index == 0 &&
                   value_has_one_use(value) && op_float(call, "min") == -INFINITY &&
                   op_float(call, "max") == INFINITY;
    for (int i = 1; is_open && i < call->result_count; i++)
        is_open = !call->results[i]->uses;
    return is_open ? call : NULL;
}

static bool take_over(Builder *b, Op *op, Op *call)
{
    value_set_type(b->context, call->results[0], op->results[0]->type);
    return rewrite_replace(b, op, call->results[0]);
}

static double number_of(Context *context, const Value *value)
{
    double number = 0;
    constant_is_uniform(context, value_constant(value), &number);
    return number;
}

static bool fuse_clamp(Builder *b, Op *op)
{
    Context *context = b->context;
    Op *call = op->operand_count == 1 ? open_call(op, 0) : NULL;
    const Op *step = call ? sole_step(context, op) : NULL;
    NnOp code = cgen_scalar_code(step);
    if (!step || (code != NN_RELU && code != NN_CLAMP))
        return false;
    op_set_attr(context, call, "min",
                attr_float(context, code == NN_RELU ? 0 : number_of(context, step->operands[1])));
    if (code == NN_CLAMP)
        op_set_attr(context, call, "max", attr_float(context, number_of(context, step->operands[2])));
    return take_over(b, op, call);
}

/* The call moves down to the sum, where the residual is sure to be there. */
static bool fuse_residual(Builder *b, Op *op)
{
    Context *context = b->context;
    int first = op->operand_count == 2 && op->operands[1]->producer == op->previous;
    for (int i = 0; i < 2 && op->operand_count == 2; i++) {
        int side = first ^ i;
        Op *call = open_call(op, side);
        if (!call || op_bool(call, "residual") || cgen_scalar_code(sole_step(context, op)) != NN_ADD)
            continue;
        Value **operands = NEW_ARRAY(context->arena, Value *, call->operand_count + 1);
        for (int k = 0; k < call->operand_count; k++)
            operands[k] = call->operands[k];
        operands[call->operand_count] = op->operands[1 - side];
        op_insert(context, call, op->block, op);
        op_set_operands(context, call, (Values){operands, call->operand_count + 1});
        op_set_attr(context, call, "residual", attr_bool(context, true));
        return take_over(b, op, call);
    }
    return false;
}

static const Pattern patterns[] = {
    {.name = "clamp-into-kernel", .root = &cgen_ops[CGEN_LOOP], .apply = fuse_clamp},
    {.name = "residual-into-kernel", .root = &cgen_ops[CGEN_LOOP], .apply = fuse_residual},
};

const Pass cgen_fuse_epilogues_pass = {
    .name = "cgen-fuse-epilogues",
    .summary = "Let the kernels of convolutions and dense layers add residuals and clamp",
    .anchor = ANCHOR_FUNCTION,
    .patterns = PATTERNS(patterns),
};
