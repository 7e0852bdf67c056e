/* Assertions, which inference can do without, and conditionals whose outcome is known. */
#include "compiler/ir/module.h"
#include "compiler/tf/to_nn/node.h"

static bool has_used_result(const Op *op)
{
    for (int i = 0; i < op->result_count; i++)
        if (op->results[i]->uses)
            return true;
    return false;
}

typedef struct {
    Context *context;
    Map symbols;
    Map verdicts; /* a function maps to itself if it changes no state, and else to this */
} Effects;

static bool changes_nothing(Effects *effects, const Op *op, int depth);

static bool function_changes_nothing(Effects *effects, const char *name, int depth)
{
    Op *function = map_get(&effects->symbols, text_of(name));
    if (!function || function->info != &function_info || depth > MAX_REGION_DEPTH)
        return false;
    const void *verdict = map_get_pointer(&effects->verdicts, function);
    if (verdict)
        return verdict == function;
    *map_slot_pointer(effects->context->arena, &effects->verdicts, function) = effects;
    FOR_EACH_OP(op, op_body(function))
        if (op->info != &return_info && !changes_nothing(effects, op, depth + 1))
            return false;
    *map_slot_pointer(effects->context->arena, &effects->verdicts, function) = function;
    return true;
}

static bool changes_nothing(Effects *effects, const Op *op, int depth)
{
    if (string_equal(op->info->name, "tf.If"))
        return function_changes_nothing(effects, op_string(op, "then_branch"), depth) &&
               function_changes_nothing(effects, op_string(op, "else_branch"), depth);
    if (op->info->traits & TERMINATOR)
        return false;
    return op_is_pure(op) || (op->info->traits & READS);
}

void tf_drop_checks(Context *context, Op *module)
{
    Effects effects = {.context = context, .symbols = symbol_table(context, module)};
    FOR_EACH_FUNCTION(function, module) {
        for (Op *op = op_body(function)->last, *previous; op; op = previous) {
            previous = op->previous;
            if (op->operand_count > 0 && op->result_count == 1 && string_equal(op->info->name, "tf.Print"))
                value_replace_uses(context, op->results[0], op->operands[0]);
            if (!has_used_result(op) && changes_nothing(&effects, op, 0))
                op_erase(context, op);
        }
    }
}

static Value *lower_branch(Builder *b, const Node *node, const char *name)
{
    const Op *function = symbol_find(op_module(node->op), name);
    if (!function || function->info != &function_info)
        return node_refuse(node, "its branch '%s' is no function", name);
    const Block *body = op_body(function);
    Values returned = function_results(function);
    if (body->argument_count != node->input_count - 1 || returned.count != node->op->result_count)
        return node_refuse(node, "its operands or results do not match those of its branch '%s'", name);
    if (node->depth >= MAX_REGION_DEPTH)
        return node_refuse(node, "its branches nest more than %d deep", MAX_REGION_DEPTH);

    Map values = {0};
    for (int i = 0; i < body->argument_count; i++)
        *map_slot_pointer(b->context->arena, &values, body->arguments[i]) = node->inputs[i + 1];
    for (const Op *op = body->first; op != body->last; op = op->next)
        if (!keep_going(b->context) || !tf_lower_mapped(b, op, &values, node->depth + 1))
            return NULL;
    for (int i = 0; i < returned.count; i++)
        node->results[i] = map_get_pointer(&values, returned.items[i]);
    return node->results[0];
}

Value *lower_if(Builder *b, const Node *node)
{
    /* TensorFlow takes a tensor that is no scalar for true unless it is empty. */
    Value *condition = node->inputs[0];
    double truth = (double)type_count(condition->type);
    bool is_known = value_rank(condition) == 0 ? nn_known_uniform(b->context, condition, &truth)
                                               : type_is_static(condition->type);
    if (!is_known)
        return node_refuse(node, "its condition is known only at run time");
    return lower_branch(b, node, op_string(node->op, truth != 0 ? "then_branch" : "else_branch"));
}

Value *lower_case(Builder *b, const Node *node)
{
    const Attr *branches = op_attr(node->op, "branches");
    int64_t index = 0;
    if (!branches || branches->kind != ATTR_ARRAY || branches->array.count == 0)
        return node_refuse(node, "it has no branches");
    if (!node_known_int(node, 0, "branch index", &index))
        return NULL;
    int last = branches->array.count - 1;
    const Attr *branch = branches->array.items[index >= 0 && index < last ? index : last];
    return lower_branch(b, node, branch->kind == ATTR_SYMBOL ? branch->text.data : "");
}
