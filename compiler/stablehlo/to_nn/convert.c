/* stablehlo-to-nn: checks what every lowering relies on, and lowers regions. */
#include "compiler/stablehlo/stablehlo.h"
#include "compiler/stablehlo/to_nn/node.h"

static const struct {
    NodeLowering *lower;
    int variant;
} rows[HLO_OP_COUNT + 1] = {
#define HLO_OP(id, name, least, most, results, regions, traits, form, ...) [HLO_##id] = {__VA_ARGS__},
#include "compiler/stablehlo/ops.def"
#undef HLO_OP
};

static const char *find_obstacle(const Op *op)
{
    if (op->info->traits & CALL)
        return "the pass 'inline' must come first";
    if (strstr(op->info->name, "dynamic") || strstr(op->info->name, "dimension_size"))
        return "unknown sizes are not supported; export the function for fixed shapes";
    return "not supported";
}

static bool check_types(Context *context, const Op *op, Values values, bool needs_sizes)
{
    for (int i = 0; i < values.count; i++) {
        const Type *type = values.items[i]->type;
        if (!type->is_tensor || type->element == ELEMENT_OPAQUE || type->quantization)
            return refuse(context, op, "it works on %s", type->opaque ? type->opaque : type->text);
        if (needs_sizes && !type_is_static(type))
            return refuse(context, op, "it needs all sizes of %s; give them with --input-shape", type->text);
    }
    return true;
}

/* StableHLO spells out every broadcast and nn needs none, so an elementwise op works on what was broadcast.
 * Its result is broadcast in turn, which the next such op undoes. */
static Value *lower_elementwise(Builder *b, Node node, NodeLowering *lower)
{
    Value *inputs[3] = {0};
    Shape shape = SCALAR_SHAPE;
    for (int i = 0; i < node.input_count; i++) {
        if (value_rank(node.inputs[i]) > shape.rank)
            shape = node.inputs[i]->type->shape;
        inputs[i] = hlo_unbroadcast(b, node.inputs[i]);
    }
    node.inputs = inputs;
    Value *result = lower(b, &node);
    return result ? hlo_broadcast_to(b, result, &shape) : NULL;
}

/* In a body that is applied to whole tensors, the declared types do not hold. */
static bool lower_on(Builder *b, const Op *op, Value *const *inputs, Value **results, Map *values,
                     bool is_widened)
{
    Context *context = b->context;
    HloOp code = hlo_code(op->info);
    if (!rows[code].lower)
        return refuse(context, op, "%s", find_obstacle(op));
    if (!check_types(context, op, (Values){inputs, op->operand_count}, true) ||
        !check_types(context, op, op_results(op), false))
        return false;
    Node node = {.op = op,
                 .context = context,
                 .inputs = inputs,
                 .input_count = op->operand_count,
                 .results = results,
                 .variant = rows[code].variant,
                 .values = values};
    bool spreads = op->info->traits & ELEMENTWISE && !is_widened;
    Value *first = spreads ? lower_elementwise(b, node, rows[code].lower) : rows[code].lower(b, &node);
    if (!first || failed(context))
        return false;
    if (op->result_count)
        results[0] = first;
    for (int i = 0; i < op->result_count && !is_widened; i++)
        if (!results[i] || !type_compatible(results[i]->type, op->results[i]->type))
            return refuse(context, op, "it gives %s, not %s", results[i] ? results[i]->type->text : "nothing",
                          op->results[i]->type->text);
    return true;
}

Value *hlo_mapped(const Node *node, Value *value)
{
    Value *mapped = map_get_pointer(node->values, value);
    return mapped ? mapped : value;
}

static bool is_scalar_view(const Op *op)
{
    return (hlo_is(op, HLO_RESHAPE) || hlo_is(op, HLO_BROADCAST_IN_DIM)) && value_rank(op->results[0]) == 0;
}

static bool lower_nested(Builder *b, const Node *node, const Op *op, bool is_widened)
{
    Arena *arena = b->context->arena;
    Value **inputs = NEW_ARRAY(arena, Value *, op->operand_count + op->result_count),
          **results = inputs + op->operand_count;
    for (int i = 0; i < op->operand_count; i++)
        inputs[i] = hlo_mapped(node, op->operands[i]);
    Builder own = *b;
    own.source = op->source[0] ? op->source : b->source;
    bool widens = op->info->traits & (ELEMENTWISE | CONSTANT) ||
                  (hlo_is(op, HLO_BITCAST_CONVERT) && value_rank(op->results[0]) == 0 &&
                   value_rank(op->operands[0]) == 0);
    if (is_widened && is_scalar_view(op) && value_rank(op->operands[0]) == 0)
        results[0] = inputs[0];
    else if (is_widened && !(widens && op->result_count == 1 && value_rank(op->results[0]) == 0))
        return refuse(b->context, node->op, "its body holds %s, and not only arithmetic on scalars",
                      op->info->name);
    else if (!lower_on(&own, op, inputs, results, node->values, is_widened))
        return false;
    for (int i = 0; i < op->result_count; i++)
        *map_slot_pointer(arena, node->values, op->results[i]) = results[i];
    return true;
}

static bool lower_block(Builder *b, const Node *node, const Block *block, Values arguments, Value **results,
                        int count, bool is_widened)
{
    if (block->argument_count != arguments.count || !hlo_is(block->last, HLO_RETURN) ||
        block->last->operand_count != count)
        return refuse(b->context, node->op, "its region must take %d values and return %d", arguments.count,
                      count);
    for (int i = 0; i < arguments.count; i++)
        *map_slot_pointer(b->context->arena, node->values, block->arguments[i]) = arguments.items[i];
    for (const Op *op = block->first; op != block->last; op = op->next)
        if (!lower_nested(b, node, op, is_widened))
            return false;
    for (int i = 0; i < count; i++)
        results[i] = hlo_mapped(node, block->last->operands[i]);
    return true;
}

bool hlo_lower_region(Builder *b, const Node *node, int region, Values arguments, Value **results, int count)
{
    return lower_block(b, node, node->op->regions[region], arguments, results, count, false);
}

bool hlo_apply_body(Builder *b, const Node *node, Values arguments, Value **results, int count)
{
    return lower_block(b, node, node->op->regions[0], arguments, results, count, true);
}

HloOp hlo_body_op(const Op *op)
{
    const Block *body = op->regions[0];
    if (body->argument_count != 2 || !hlo_is(body->last, HLO_RETURN) || body->last->operand_count != 1)
        return HLO_OP_COUNT;
    const Op *only = body->last->operands[0]->producer;
    if (!only || only->operand_count != 2 || only->operands[0] != body->arguments[0] ||
        only->operands[1] != body->arguments[1])
        return HLO_OP_COUNT;
    /* On bools, all that matters is whether it is an "or" or an "and". */
    HloOp code = hlo_code(only->info);
    if (body->arguments[0]->type->element != ELEMENT_BOOL)
        return code;
    return code == HLO_OR || code == HLO_ADD         ? HLO_MAXIMUM
           : code == HLO_AND || code == HLO_MULTIPLY ? HLO_MINIMUM
                                                     : code;
}

static bool lower(Builder *b, Op *op, Value **results)
{
    return lower_on(b, op, op->operands, results, &(Map){0}, false);
}

static Lowering find_lowering(const Op *op)
{
    return rows[hlo_code(op->info)].lower ? lower : NULL;
}

static void run(const PassContext *pass, Op *module)
{
    static const Conversion conversion = {.dialect = "stablehlo",
                                          .companion = "chlo",
                                          .goal = "converted",
                                          .find = find_lowering,
                                          .obstacle = find_obstacle};
    convert_module(pass->context, module, &conversion);
}

const Pass stablehlo_to_nn_pass = {
    .name = "stablehlo-to-nn",
    .summary = "Convert StableHLO and CHLO ops to nn",
    .anchor = ANCHOR_MODULE,
    .run = run,
};
