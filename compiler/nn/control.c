/* The shape rules of constants, state and control flow. */
#include "compiler/ir/module.h"
#include "compiler/nn/rules.h"

void shape_constant(Context *context, Op *op, const Type **results)
{
    results[0] = op_constant(op, "value")->type;
    if (results[0]->element == ELEMENT_OPAQUE)
        op_error(context, op, "cannot hold %s", results[0]->text);
}

static const Type *global_type(const Op *global)
{
    const Attr *stated = op_attr(global, "type");
    return stated && stated->kind == ATTR_TYPE ? stated->type : op_constant(global, "value")->type;
}

void shape_global(Context *context, Op *op, const Type **results)
{
    (void)results;
    const Type *type = global_type(op), *first = op_constant(op, "value")->type;
    if (type->shape.rank == UNRANKED || !type_compatible(type, first))
        op_error(context, op, "has the type %s, but starts as %s", type->text, first->text);
}

/* An op that is in no module yet is checked once it is. */
void shape_access(Context *context, Op *op, const Type **results)
{
    const Op *module = op_module(op);
    if (!module)
        return;
    const Op *global = symbol_find(module, op_string(op, "global"));
    if (!nn_is(global, NN_GLOBAL) || !op_constant(global, "value")) {
        op_error(context, op, "must name an nn.global that has a value");
        return;
    }
    const Type *type = global_type(global);
    if (nn_is(op, NN_LOAD))
        results[0] = type;
    else if (!type_compatible(type, op->operands[0]->type))
        op_error(context, op, "writes %s to @%s, which holds %s", op->operands[0]->type->text,
                 symbol_name(global), type->text);
}

static bool is_condition(const Value *value)
{
    return value->type->element == ELEMENT_BOOL && value_rank(value) == 0;
}

/* The region's yield, or NULL after an error. */
static const Op *check_region(Context *context, const Op *op, int region, int arguments, int yielded)
{
    const Block *block = op->regions[region];
    if (block->argument_count != arguments)
        op_error(context, op, "needs %d arguments in region %d, not %d", arguments, region,
                 block->argument_count);
    else if (!nn_is(block->last, NN_YIELD) || block->last->operand_count != yielded)
        op_error(context, op, "must end region %d with an nn.yield of %d values", region, yielded);
    return failed(context) ? NULL : block->last;
}

void shape_if(Context *context, Op *op, const Type **results)
{
    if (!is_condition(op->operands[0]))
        op_error(context, op, "needs a condition of type tensor<i1>, not %s", op->operands[0]->type->text);
    const Op *first = check_region(context, op, 0, 0, op->result_count);
    const Op *second = check_region(context, op, 1, 0, op->result_count);
    for (int i = 0; first && second && i < op->result_count; i++) {
        const Type *a = first->operands[i]->type, *b = second->operands[i]->type,
                   *joined = type_join(context, a, b);
        if (joined)
            results[i] = joined;
        else
            op_error(context, op,
                     "gives %s in one branch and %s in the other, which differ in rank or element type",
                     a->text, b->text);
    }
}

/* A carried value has the type of the body's argument, which must hold in every round. */
void shape_while(Context *context, Op *op, const Type **results)
{
    int count = op->operand_count;
    if (op->result_count != count)
        op_error(context, op, "needs one result for each operand");
    const Op *test = check_region(context, op, 0, count, 1),
             *next = check_region(context, op, 1, count, count);
    if (!test || !next)
        return;
    if (!is_condition(test->operands[0]))
        op_error(context, op, "needs a condition of type tensor<i1>, not %s", test->operands[0]->type->text);
    for (int i = 0; i < count; i++) {
        const Type *carried = op->regions[1]->arguments[i]->type;
        const Type *others[] = {op->operands[i]->type, op->regions[0]->arguments[i]->type,
                                next->operands[i]->type};
        for (size_t k = 0; k < COUNT_OF(others); k++)
            if (!type_compatible(carried, others[k]) || carried->shape.rank == UNRANKED)
                op_error(context, op, "carries value %d both as %s and as %s", i, carried->text,
                         others[k]->text);
        results[i] = carried;
    }
}
