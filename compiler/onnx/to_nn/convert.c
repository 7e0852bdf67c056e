/* Finds each op's row, checks what every lowering relies on, and drives the conversion of a module. */
#include <stdlib.h>

#include "compiler/nn/custom_call.h"
#include "compiler/onnx/to_nn/node.h"

enum { LATEST_OPSET = 26 };

typedef struct {
    const char *name;
    int min_inputs, max_inputs, max_results;
    Value *(*lower)(Builder *b, const Node *node);
    int variant;
} Row;

static const Row rows[] = {
#define ONNX_OP(name, ...) {#name, __VA_ARGS__},
#include "compiler/onnx/to_nn/ops.def"
#undef ONNX_OP
};

const char *onnx_supported_op(size_t index)
{
    return index < COUNT_OF(rows) ? rows[index].name : NULL;
}

static int compare_name(const void *name, const void *row)
{
    return strcmp(name, ((const Row *)row)->name);
}

static const Row *row_of_name(const char *name)
{
    return bsearch(name + strlen("onnx."), rows, COUNT_OF(rows), sizeof(Row), compare_name);
}

bool onnx_may_be_custom(const char *name)
{
    return !row_of_name(name) && !string_equal(name, ONNX_YIELD);
}

static const Row custom_row = {"custom.call", 0, ANY_COUNT, ANY_COUNT, onnx_custom_call, ANY_VALUES};

static const Row *find_row(const Op *op)
{
    if (!op_in_dialect(op, "onnx"))
        return NULL;
    const Row *row = row_of_name(op->info->name);
    return !row && allows_custom_ops(op) && onnx_may_be_custom(op->info->name) ? &custom_row : row;
}

static const char *find_obstacle(const Op *op)
{
    return op->info->traits & READS ? "its result is random; export the model for inference"
                                    : "not supported" ALLOW_CUSTOM_OPS_ADVICE;
}

static bool is_absent(const Value *value)
{
    return !value->type->is_tensor && string_equal(value->type->text, "none");
}

static bool fits_row(const Node *node, const Row *row)
{
    const Op *op = node->op;
    if (op->operand_count < row->min_inputs ||
        (row->max_inputs != ANY_COUNT && op->operand_count > row->max_inputs))
        return refuse(node->context, op, "it cannot have %d inputs", op->operand_count);
    if (op->result_count == 0 || (row->max_results != ANY_COUNT && op->result_count > row->max_results))
        return refuse(node->context, op, "it cannot have %d outputs", op->result_count);
    for (int i = 0; i < op->operand_count && !(row->variant & ANY_VALUES); i++) {
        bool is_optional = i >= row->min_inputs && row->max_inputs != ANY_COUNT;
        if ((node->inputs[i] || !is_optional) && !onnx_needs_tensor(node, node->inputs[i]))
            return false;
    }
    return true;
}

/* Outside regions, and for the values that regions capture from there, operands are replaced in place. */
static Value *lowered(const Map *values, Value *value)
{
    Value *mapped = values ? map_get_pointer(values, value) : NULL;
    return mapped ? mapped : value;
}

Value *onnx_captured(const Node *node, Value *value)
{
    return lowered(node->values, value);
}

/* Gives the op's results, or NULL. One in a subgraph that has no row is refused by refuse_nested_ops. */
static Value **lower_op(Builder *b, const Op *op, Map *values, int depth)
{
    const Row *row = find_row(op);
    if (!row)
        return NULL;
    Arena *arena = b->context->arena;
    Value **inputs = NEW_ARRAY(arena, Value *, op->operand_count + row->max_inputs + 2);
    Value **results = NEW_ARRAY(arena, Value *, op->result_count + row->max_results + 2);
    for (int i = 0; i < op->operand_count; i++) {
        Value *input = lowered(values, op->operands[i]);
        inputs[i] = is_absent(input) ? NULL : input;
    }
    Node node = {op,    b->context,      inputs, op->operand_count, results, row->variant & ~ANY_VALUES,
                 depth, .values = values};
    if (!fits_row(&node, row))
        return NULL;
    results[0] = row->lower(b, &node);
    if (!results[0] || failed(b->context))
        return NULL;
    for (int i = 1; i < op->result_count; i++) {
        if (!results[i] && node_uses_result(&node, i)) {
            refuse(b->context, op, "its output %d is not supported", i);
            return NULL;
        }
    }
    return results;
}

bool onnx_lower_region(Builder *b, const Node *node, int region, Values arguments, Values *yielded)
{
    Arena *arena = b->context->arena;
    const Block *block = region < node->op->region_count ? node->op->regions[region] : NULL;
    if (!block || !block->last || !(block->last->info->traits & TERMINATOR))
        return refuse(b->context, node->op, "it lacks a subgraph");
    if (block->argument_count != arguments.count)
        return refuse(b->context, node->op, "its subgraph takes %d inputs, but is given %d",
                      block->argument_count, arguments.count);
    Map *values = node->values ? node->values : NEW(arena, Map);
    for (int i = 0; i < arguments.count; i++)
        *map_slot_pointer(arena, values, block->arguments[i]) = arguments.items[i];

    Builder inner = *b;
    for (const Op *op = block->first; op != block->last; op = op->next) {
        inner.source = op->source;
        Value **results = keep_going(b->context) ? lower_op(&inner, op, values, node->depth + 1) : NULL;
        if (!results)
            return false;
        for (int i = 0; i < op->result_count; i++)
            *map_slot_pointer(arena, values, op->results[i]) = results[i];
    }
    Value **outputs = NEW_ARRAY(arena, Value *, block->last->operand_count);
    for (int i = 0; i < block->last->operand_count; i++)
        outputs[i] = lowered(values, block->last->operands[i]);
    *yielded = (Values){outputs, block->last->operand_count};
    return true;
}

static bool holds_unknown_op(const Op *holder)
{
    FOR_EACH_NESTED_OP(op, holder)
        if (op->next && !find_row(op))
            return true;
    return false;
}

static bool lower(Builder *b, Op *op, Value **results)
{
    Value **made = lower_op(b, op, NULL, 0);
    if (!made && op->region_count && holds_unknown_op(op))
        return refuse(b->context, op, "its subgraph holds an op that is not supported");
    for (int i = 0; made && i < op->result_count; i++)
        results[i] = made[i];
    return made != NULL;
}

static Lowering find_lowering(const Op *op)
{
    return find_row(op) ? lower : NULL;
}

/* The subgraphs that are left belong to ops that could not be lowered. */
static void refuse_nested_ops(Context *context, Op *module)
{
    FOR_EACH_NESTED_OP(op, module)
        if (op_in_dialect(op->block->parent, "onnx") && op->next && !find_row(op))
            refuse(context, op, "%s", find_obstacle(op));
}

static void warn_of_new_opset(Context *context, Op *module)
{
    FOR_EACH_NESTED_OP(op, module) {
        if (op_int(op, ONNX_OPSET_ATTR) > LATEST_OPSET && find_row(op) && !strchr(find_row(op)->name, '.')) {
            report_warning(context->diagnostics, NULL,
                           "the model's opset is %lld; its ops are read as opset %d defines them",
                           (long long)op_int(op, ONNX_OPSET_ATTR), LATEST_OPSET);
            return;
        }
    }
}

static void check_interface(Context *context, const Op *function, Side side)
{
    Values values = side == INPUTS ? block_arguments(op_body(function)) : function_results(function);
    for (int i = 0; i < values.count; i++)
        if (values.items[i]->type->element == ELEMENT_OPAQUE)
            report_error(context->diagnostics, function_port_name(context, function, side, i),
                         "this %s is %s, but only tensors of numbers and bools are supported",
                         side == INPUTS ? "input" : "output", values.items[i]->type->text);
}

static void run(const PassContext *pass, Op *module)
{
    static const Conversion conversion = {
        .dialect = "onnx", .goal = "converted", .find = find_lowering, .obstacle = find_obstacle};
    warn_of_new_opset(pass->context, module);
    erase_dead_ops(pass->context, module);
    convert_block(pass->context, op_body(module), &conversion);
    refuse_nested_ops(pass->context, module);
    report_refusals(pass->context, conversion.goal);
    if (failed(pass->context))
        return;
    erase_dead_ops(pass->context, module);
    FOR_EACH_FUNCTION(function, module) {
        check_interface(pass->context, function, INPUTS);
        check_interface(pass->context, function, OUTPUTS);
    }
}

const Pass onnx_to_nn_pass = {
    .name = "onnx-to-nn",
    .summary = "Convert ONNX ops to nn, each as the model's opset defines it",
    .anchor = ANCHOR_MODULE,
    .run = run,
};
