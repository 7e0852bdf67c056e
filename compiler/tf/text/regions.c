/* IfRegion, CaseRegion and WhileRegion become the ops that name functions. */
#include "compiler/tf/text/text.h"

/* A loop's test may also hand on the carried values, which the body gets anyway. */
static bool end_with_return(Context *context, Op *op, int region, int count)
{
    Op *end = op->regions[region]->last;
    if (!op_is_named(end, "tf.Yield") || end->operand_count < count)
        return op_error(context, op, "must end region %d with a tf.Yield of %d values", region, count);
    for (int i = count; i < end->operand_count; i++)
        if (i - count >= end->block->argument_count || end->operands[i] != end->block->arguments[i - count])
            return op_error(context, op,
                            "changes its carried values in its condition, which is not supported");
    Builder b = builder_before(context, end);
    build_return(&b, (Values){end->operands, count});
    op_erase(context, end);
    return true;
}

static void outline(Context *context, Op *module, Op *op, const char *kind)
{
    bool is_loop = string_equal(kind, "While"), is_case = string_equal(kind, "Case");
    if (!is_case && op->region_count != 2)
        op_error(context, op, "must have 2 regions");
    for (int i = 0; i < op->region_count && !failed(context); i++)
        end_with_return(context, op, i, is_loop && i == 0 ? 1 : op->result_count);
    if (failed(context))
        return;
    Values captures = op_captures(context, op);
    const Attr **names = NEW_ARRAY(context->arena, const Attr *, op->region_count);
    for (int i = 0; i < op->region_count; i++) {
        Op *function = outline_region(context, module, op->regions[i], captures, is_loop ? "loop" : "branch");
        names[i] = attr_symbol(context, symbol_name(function));
        if (is_loop && i == 1)
            function_return_last_arguments(context, function, captures.count);
    }
    Attrs attrs = is_case ? ATTRS({"branches", attr_array(context, names, op->region_count)})
                          : ATTRS({is_loop ? "cond" : "then_branch", names[0]},
                                  {is_loop ? "body" : "else_branch", names[1]});
    Values results = values_join(context, op_results(op), is_loop ? captures : NO_VALUES);
    Builder b = builder_before(context, op);
    const OpInfo *info = op_info_find(context, string_format(context->arena, "tf.%s", kind));
    Op *functional = build_typed(&b, info, values_join(context, op_operands(op), captures), attrs,
                                 values_types(context, results), results.count);
    replace_op(&b, op, functional->results);
}

void tf_outline_regions(Context *context, Op *module)
{
    static const struct {
        const char *name, *kind;
    } forms[] = {{"tf.IfRegion", "If"}, {"tf.CaseRegion", "Case"}, {"tf.WhileRegion", "While"}};
    VECTOR(Op *) holders = {0};
    FOR_EACH_NESTED_OP(op, module)
        if (op->region_count)
            PUSH(context->arena, holders, op);
    while (holders.count && !failed(context)) {
        Op *op = holders.items[--holders.count];
        for (size_t i = 0; i < COUNT_OF(forms); i++)
            if (op_is_named(op, forms[i].name))
                outline(context, module, op, forms[i].kind);
    }
}
