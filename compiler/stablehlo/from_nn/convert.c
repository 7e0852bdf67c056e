/* nn-to-stablehlo: gives each prepared nn op to its emitter. */
#include "compiler/stablehlo/from_nn/emit.h"
#include "compiler/stablehlo/stablehlo.h"

#define GOAL "converted to StableHLO"

static Value *emit_literal(Builder *b, Op *op, int code)
{
    (void)code;
    return hlo_emit_constant(b, op_constant(op, "value"));
}

/* clang-format off */
static const struct {
    HloEmitter *emit;
    int variant;
} rows[NN_OP_COUNT + 1] = {
    [NN_CONSTANT] = {emit_literal, 0},
    [NN_ABS] = {emit_magnitude, HLO_ABS},
    [NN_SIGN] = {emit_magnitude, HLO_SIGN},
    [NN_NEG] = {emit_elementwise, HLO_NEGATE},
    [NN_CEIL] = {emit_elementwise, HLO_CEIL},
    [NN_FLOOR] = {emit_elementwise, HLO_FLOOR},
    [NN_ROUND] = {emit_elementwise, HLO_ROUND_NEAREST_EVEN},
    [NN_SQRT] = {emit_elementwise, HLO_SQRT},
    [NN_RSQRT] = {emit_elementwise, HLO_RSQRT},
    [NN_EXP] = {emit_elementwise, HLO_EXPONENTIAL},
    [NN_EXPM1] = {emit_elementwise, HLO_EXPONENTIAL_MINUS_ONE},
    [NN_LOG] = {emit_elementwise, HLO_LOG},
    [NN_LOG1P] = {emit_elementwise, HLO_LOG_PLUS_ONE},
    [NN_SIN] = {emit_elementwise, HLO_SINE},
    [NN_COS] = {emit_elementwise, HLO_COSINE},
    [NN_TAN] = {emit_elementwise, HLO_TAN},
    [NN_TANH] = {emit_elementwise, HLO_TANH},
    [NN_SIGMOID] = {emit_elementwise, HLO_LOGISTIC},
    [NN_IS_FINITE] = {emit_elementwise, HLO_IS_FINITE},
    [NN_NOT] = {emit_elementwise, HLO_NOT},
    [NN_POPULATION_COUNT] = {emit_elementwise, HLO_POPCNT},
    [NN_ADD] = {emit_elementwise, HLO_ADD},
    [NN_SUB] = {emit_elementwise, HLO_SUBTRACT},
    [NN_MUL] = {emit_elementwise, HLO_MULTIPLY},
    [NN_DIV] = {emit_elementwise, HLO_DIVIDE},
    [NN_REM] = {emit_elementwise, HLO_REMAINDER},
    [NN_MAX] = {emit_elementwise, HLO_MAXIMUM},
    [NN_MIN] = {emit_elementwise, HLO_MINIMUM},
    [NN_ATAN2] = {emit_elementwise, HLO_ATAN2},
    [NN_AND] = {emit_elementwise, HLO_AND},
    [NN_OR] = {emit_elementwise, HLO_OR},
    [NN_XOR] = {emit_elementwise, HLO_XOR},
    [NN_SELECT] = {emit_elementwise, HLO_SELECT},
    [NN_POW] = {emit_power, HLO_POWER},
    [NN_CAST] = {emit_conversion, HLO_CONVERT},
    [NN_SHIFT_LEFT] = {emit_shift, HLO_SHIFT_LEFT},
    [NN_SHIFT_RIGHT] = {emit_shift, HLO_SHIFT_RIGHT_LOGICAL},
    [NN_EQUAL] = {emit_comparison, NN_EQUAL},
    [NN_NOT_EQUAL] = {emit_comparison, NN_NOT_EQUAL},
    [NN_LESS] = {emit_comparison, NN_LESS},
    [NN_LESS_EQUAL] = {emit_comparison, NN_LESS_EQUAL},
    [NN_GREATER] = {emit_comparison, NN_GREATER},
    [NN_GREATER_EQUAL] = {emit_comparison, NN_GREATER_EQUAL},

    [NN_RESHAPE] = {emit_view, HLO_RESHAPE},
    [NN_EXPAND_DIMS] = {emit_view, HLO_RESHAPE},
    [NN_SQUEEZE] = {emit_view, HLO_RESHAPE},
    [NN_BITCAST] = {emit_view, HLO_BITCAST_CONVERT},
    [NN_TRANSPOSE] = {emit_permutation, HLO_TRANSPOSE},
    [NN_BROADCAST] = {emit_repetition, 0},
    [NN_TILE] = {emit_tiling, 0},
    [NN_CONCAT] = {emit_concatenation, HLO_CONCATENATE},
    [NN_REVERSE] = {emit_reversal, 0},
    [NN_SLICE] = {emit_static_slice, 0},
    [NN_UPDATE_SLICE] = {emit_slice_update, HLO_DYNAMIC_UPDATE_SLICE},
    [NN_PAD] = {emit_padding, HLO_PAD},
    [NN_RANGE] = {emit_sequence, 0},
    [NN_GATHER] = {emit_gather_slices, 0},
    [NN_GATHER_ND] = {emit_gather_points, 0},
    [NN_SCATTER_ND] = {emit_scatter_points, HLO_SCATTER},

    [NN_REDUCE_SUM] = {emit_reduction, HLO_ADD},
    [NN_REDUCE_PROD] = {emit_reduction, HLO_MULTIPLY},
    [NN_REDUCE_MAX] = {emit_reduction, HLO_MAXIMUM},
    [NN_REDUCE_MIN] = {emit_reduction, HLO_MINIMUM},
    [NN_CUMSUM] = {emit_running, HLO_ADD},
    [NN_CUMPROD] = {emit_running, HLO_MULTIPLY},
    [NN_MAX_POOL] = {emit_pooling, HLO_MAXIMUM},
    [NN_AVERAGE_POOL] = {emit_pooling, HLO_ADD},
    [NN_MATMUL] = {emit_matrix_product, 0},
    [NN_DENSE] = {emit_dense_product, 0},
    [NN_CONV] = {emit_convolution, false},
    [NN_CONV_TRANSPOSE] = {emit_convolution, true},
};
/* clang-format on */

static const Conversion conversion;

static bool lower_by_row(Builder *b, Op *op, Value **results)
{
    const Type *type = op->results[0]->type;
    NnOp code = nn_code(op);
    results[0] = type_count(type) == 0 ? hlo_emit_constant(b, constant_filled(b->context, type, 0))
                                       : rows[code].emit(b, op, rows[code].variant);
    return results[0];
}

static bool lower_yield(Builder *b, Op *op, Value **results)
{
    (void)results;
    hlo_emit_return(b, op_operands(op));
    return true;
}

static bool lower_regions(Builder *b, Op *op, Value **results)
{
    const Type **types = NEW_ARRAY(b->context->arena, const Type *, op->result_count);
    for (int i = 0; i < op->result_count; i++)
        types[i] = op->results[i]->type;
    Op *twin = build_typed(b, &hlo_ops[nn_is(op, NN_IF) ? HLO_IF : HLO_WHILE], op_operands(op), NO_ATTRS,
                           types, op->result_count);
    for (int i = 0; i < op->region_count; i++) {
        Block *region = op->regions[i];
        op->regions[i] = twin->regions[i];
        op->regions[i]->parent = op;
        twin->regions[i] = region;
        region->parent = twin;
        convert_block(b->context, region, &conversion);
    }
    for (int i = 0; i < op->result_count; i++)
        results[i] = twin->results[i];
    return true;
}

static Lowering find_lowering(const Op *op)
{
    static const Lowering others[NN_OP_COUNT + 1] = {[NN_IF] = lower_regions,
                                                     [NN_WHILE] = lower_regions,
                                                     [NN_YIELD] = lower_yield,
                                                     [NN_CUSTOM_CALL] = emit_custom_call,
                                                     [NN_TOP_K] = emit_greatest};
    return rows[nn_code(op)].emit ? lower_by_row : others[nn_code(op)];
}

static const Conversion conversion = {.dialect = "nn", .goal = GOAL, .find = find_lowering};

bool hlo_has_counterpart(const Op *op)
{
    return find_lowering(op);
}

static bool are_static(Values values)
{
    for (int i = 0; i < values.count; i++)
        if (!type_is_static(values.items[i]->type))
            return false;
    return true;
}

/* Of the ops with unknown sizes, those are named at which the sizes get lost. */
static void check_op(Context *context, const Op *op)
{
    bool has_sizes = are_static(op_results(op));
    for (int i = 0; i < op->region_count; i++)
        has_sizes &= are_static(block_arguments(op->regions[i]));
    if (nn_is(op, NN_GLOBAL) || nn_is(op, NN_LOAD) || nn_is(op, NN_STORE))
        refuse(context, op,
               "StableHLO keeps no state between runs; make the variable an input and an output");
    else if (nn_is(op, NN_CALL))
        refuse(context, op, "the pass 'inline' must come first");
    else if (!has_sizes && are_static(op_operands(op)))
        refuse(context, op, "the sizes of its result depend on the data, and this target needs them fixed");
    else if (are_static(op_operands(op)) && !find_lowering(op))
        refuse(context, op, "the pass 'stablehlo-prepare' must come first");
}

static void check_module(Context *context, Op *module)
{
    FOR_EACH_FUNCTION(function, module)
        for (int i = 0; i < op_body(function)->argument_count; i++)
            if (!type_is_static(op_body(function)->arguments[i]->type) && !symbol_is_public(function))
                report_error(context->diagnostics, NULL,
                             "StableHLO needs every size of the arguments of @%s, not %s",
                             symbol_name(function), op_body(function)->arguments[i]->type->text);
            else if (!type_is_static(op_body(function)->arguments[i]->type))
                report_error(context->diagnostics, NULL,
                             "StableHLO needs every size of '%s'; give them with --input-shape",
                             function_port_name(context, function, INPUTS, i));
    if (failed(context))
        return;
    FOR_EACH_NESTED_OP(op, module)
        if (nn_code(op) != NN_OP_COUNT)
            check_op(context, op);
    report_refusals(context, GOAL);
}

/* What another framework noted on the model means nothing to XLA, which rejects some of it. */
static bool is_foreign(const NamedAttr *attr)
{
    return !text_starts_with(text_of(attr->name), "sym_") && !text_starts_with(text_of(attr->name), "smelt.");
}

static void drop_foreign_attributes(Context *context, Op *op)
{
    Attrs attrs = op->attributes;
    for (int i = 0; i < attrs.count; i++)
        if (is_foreign(&attrs.items[i]))
            op_set_attr(context, op, attrs.items[i].name, NULL);
    for (Side side = INPUTS; op->info == &function_info && side <= OUTPUTS; side++) {
        int count = side == INPUTS ? op_body(op)->argument_count : function_results(op).count;
        for (int port = 0; port < count; port++) {
            attrs = function_port_attrs(op, side, port);
            for (int i = attrs.count - 1; i >= 0; i--)
                if (is_foreign(&attrs.items[i]))
                    function_set_port_attr(context, op, side, port, attrs.items[i].name, NULL);
        }
    }
}

static void rename_function(Context *context, Op *function, const char *name)
{
    const char *key = function_signature_key(function);
    rename_in_custom_calls(context, op_module(function), symbol_name(function), name);
    op_set_attr(context, function, "sym_name", attr_string(context, name));
    if (!string_equal(function_signature_key(function), key))
        op_set_attr(context, function, SIGNATURE_ATTR, attr_string(context, key));
}

static void name_first_signature_main(Context *context, Op *module)
{
    Op *first = function_at_or_after(op_body(module)->first), *holder = symbol_find(module, "main");
    while (first && !symbol_is_public(first))
        first = function_at_or_after(first->next);
    if (!first || first == holder)
        return;
    if (holder)
        rename_function(context, holder, symbol_unique_name(context, module, "main"));
    rename_function(context, first, "main");
}

static void run(const PassContext *pass, Op *module)
{
    Context *context = pass->context;
    erase_dead_ops(context, module);
    check_module(context, module);
    if (failed(context))
        return;
    name_first_signature_main(context, module);
    convert_module(context, module, &conversion);
    drop_foreign_attributes(context, module);
    FOR_EACH_FUNCTION(function, module)
        drop_foreign_attributes(context, function);
}

const Pass nn_to_stablehlo_pass = {
    .name = "nn-to-stablehlo",
    .summary = "Convert prepared nn ops to StableHLO, and name the first signature main",
    .anchor = ANCHOR_MODULE,
    .run = run,
};
