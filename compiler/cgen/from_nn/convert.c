/* nn-to-cgen: gives each nn op to its lowering. */
#include "compiler/cgen/cgen.h"
#include "compiler/cgen/from_nn/lower.h"
#include "compiler/ir/outline.h"
#include "compiler/nn/known.h"

#define GOAL "converted to C"

static const Conversion conversion;

static bool lower_constant(Builder *b, Op *op, Value **results)
{
    const Constant *constant = nn_known_constant(b->context, op->results[0]);
    if (!constant)
        return refuse(b->context, op, "its size depends on data");
    results[0] = cgen_constant(b, constant);
    return true;
}

static bool lower_view(Builder *b, Op *op, Value **results)
{
    if (type_count(op->operands[0]->type) != type_count(op->results[0]->type))
        return refuse(b->context, op, "it changes the number of elements");
    results[0] = cgen_view(b, op->operands[0], op->results[0]->type->shape);
    return true;
}

static bool lower_bitcast(Builder *b, Op *op, Value **results)
{
    results[0] = cgen_emit(b, CGEN_COPY, op_operands(op), NO_ATTRS, op->results[0]->type);
    return true;
}

static bool lower_empty(Builder *b, Op *op, Value **results)
{
    for (int i = 0; i < op->result_count; i++)
        results[i] = cgen_emit(b, CGEN_ALLOCATE, NO_VALUES, NO_ATTRS, op->results[i]->type);
    return true;
}

static bool lower_custom_call(Builder *b, Op *op, Value **results)
{
    Op *call = build_typed(b, &cgen_ops[CGEN_CUSTOM_CALL], op_operands(op),
                           ATTRS({"target", op_attr(op, "target")}, {"config", op_attr(op, "config")},
                                 {"attributes", op_attr(op, "attributes")},
                                 {"computations", op_attr(op, "computations")}),
                           values_types(b->context, op_results(op)), op->result_count);
    for (int i = 0; i < op->result_count; i++)
        results[i] = call->results[i];
    return true;
}

/* Control flow and state keep their form, and so their regions. */
static bool lower_structure(Builder *b, Op *op, Value **results)
{
    static const CgenOp twins[NN_OP_COUNT] = {
        [NN_IF] = CGEN_IF,         [NN_WHILE] = CGEN_WHILE, [NN_YIELD] = CGEN_YIELD,
        [NN_GLOBAL] = CGEN_GLOBAL, [NN_LOAD] = CGEN_LOAD,   [NN_STORE] = CGEN_STORE};
    Context *context = b->context;
    const Type **types = NEW_ARRAY(context->arena, const Type *, op->result_count);
    for (int i = 0; i < op->result_count; i++)
        types[i] = op->results[i]->type;
    Op *twin = build_typed(b, &cgen_ops[twins[op->info->code]], op_operands(op), op->attributes, types,
                           op->result_count);
    for (int i = 0; i < op->region_count; i++) {
        Block *from = op->regions[i], *to = twin->regions[i];
        for (int k = 0; k < from->argument_count; k++)
            value_replace_uses(context, from->arguments[k],
                               block_add_argument(context, to, from->arguments[k]->type));
        while (from->first)
            op_insert(context, from->first, to, NULL);
        convert_block(context, to, &conversion);
    }
    for (int i = 0; i < op->result_count; i++)
        results[i] = twin->results[i];
    return true;
}

/* clang-format off */
static const Lowering lowerings[NN_OP_COUNT] = {
    [NN_CONSTANT] = lower_constant, [NN_SHAPE] = lower_constant, [NN_RANGE] = lower_constant, [NN_NON_ZERO] = lower_constant,
    [NN_IF] = lower_structure, [NN_WHILE] = lower_structure, [NN_YIELD] = lower_structure, [NN_CUSTOM_CALL] = lower_custom_call,
    [NN_GLOBAL] = lower_structure, [NN_LOAD] = lower_structure, [NN_STORE] = lower_structure,
    [NN_RESHAPE] = lower_view, [NN_EXPAND_DIMS] = lower_view, [NN_SQUEEZE] = lower_view, [NN_BITCAST] = lower_bitcast,
    [NN_TRANSPOSE] = cgen_lower_transpose, [NN_BROADCAST] = cgen_lower_broadcast, [NN_TILE] = cgen_lower_tile,
    [NN_REVERSE] = cgen_lower_reverse, [NN_SLICE] = cgen_lower_slice, [NN_CONCAT] = cgen_lower_concat,
    [NN_PAD] = cgen_lower_pad, [NN_UPDATE_SLICE] = cgen_lower_update_slice,
    [NN_GATHER] = cgen_lower_gather, [NN_GATHER_ND] = cgen_lower_gather_nd, [NN_SCATTER_ND] = cgen_lower_scatter_nd,
    [NN_REDUCE_SUM] = cgen_lower_reduce, [NN_REDUCE_PROD] = cgen_lower_reduce,
    [NN_REDUCE_MAX] = cgen_lower_reduce, [NN_REDUCE_MIN] = cgen_lower_reduce,
    [NN_ARG_MAX] = cgen_lower_arg, [NN_ARG_MIN] = cgen_lower_arg, [NN_TOP_K] = cgen_lower_top_k,
    [NN_CUMSUM] = cgen_lower_scan, [NN_CUMPROD] = cgen_lower_scan,
    [NN_MATMUL] = cgen_lower_matmul, [NN_DENSE] = cgen_lower_dense, [NN_CONV] = cgen_lower_conv,
    [NN_MAX_POOL] = cgen_lower_pool, [NN_AVERAGE_POOL] = cgen_lower_pool,
};
/* clang-format on */

Lowering cgen_lowering(const Op *op)
{
    NnOp code = nn_code(op);
    if (code == NN_OP_COUNT)
        return NULL;
    if (code == NN_CONV_BLOCKED)
        return cgen_has_blocked_kernel(op) ? cgen_lower_conv_blocked : NULL;
    return cgen_scalars[code].info.name ? cgen_lower_elementwise : lowerings[code];
}

static Lowering find_lowering(const Op *op)
{
    Lowering lowering = cgen_lowering(op);
    bool is_empty = lowering && lowering != lower_structure && lowering != lower_custom_call &&
                    !type_count(op->results[0]->type);
    return is_empty ? lower_empty : lowering;
}

static const Conversion conversion = {.dialect = "nn", .goal = GOAL, .find = find_lowering};

static bool are_static(Values values)
{
    for (int i = 0; i < values.count; i++)
        if (!type_is_static(values.items[i]->type))
            return false;
    return true;
}

/* Names the ops where unknown sizes start, and not all those that they reach. */
static void check_sizes(Context *context, const Op *op)
{
    if (nn_is(op, NN_GLOBAL) && op_attr(op, "type"))
        refuse(context, op, "the variable's size may change, but C plans its memory ahead");
    if (!are_static(op_operands(op)) || are_static(op_results(op)))
        return;
    if (nn_is(op, NN_WHILE))
        refuse(context, op, "a value's size changes from round to round, but C plans its memory ahead");
    else if (nn_is(op, NN_IF))
        refuse(context, op, "its branches give values of different sizes, but C plans its memory ahead");
    else
        refuse(context, op, "the size of its result depends on data, but C plans its memory ahead");
}

static void check_interface(Context *context, const Op *function)
{
    for (int i = 0; i < op_body(function)->argument_count; i++) {
        const Type *type = op_body(function)->arguments[i]->type;
        const char *name = function_port_name(context, function, INPUTS, i);
        if (type->element == ELEMENT_OPAQUE)
            report_error(context->diagnostics, name, "C has no type for the input '%s', a %s", name,
                         type->text);
        else if (!type_is_static(type) && !symbol_is_public(function))
            report_error(context->diagnostics, NULL, "C needs every size of the arguments of @%s, not %s",
                         symbol_name(function), type->text);
        else if (!type_is_static(type))
            report_error(context->diagnostics, name, "C needs the shape of '%s'; give it with --input-shape",
                         name);
    }
}

static void run(const PassContext *pass, Op *module)
{
    Context *context = pass->context;
    erase_dead_ops(context, module);
    FOR_EACH_NESTED_OP(op, module)
        if (nn_is(op, NN_CALL))
            refuse(context, op, "a function that calls itself has no bound on its memory");
    report_refusals(context, GOAL);
    FOR_EACH_FUNCTION(function, module)
        check_interface(context, function);
    if (failed(context))
        return;
    FOR_EACH_NESTED_OP(op, module)
        check_sizes(context, op);
    report_refusals(context, GOAL);
    if (!failed(context))
        convert_module(context, module, &conversion);
}

const Pass nn_to_cgen_pass = {
    .name = "nn-to-cgen",
    .summary = "Convert prepared nn ops to loops and calls of C kernels, and pack the kernels' weights",
    .anchor = ANCHOR_MODULE,
    .run = run,
};
