/* Regions become subgraphs, and globals resource variables. */
#include "compiler/tflite/from_nn/control.h"

#include "compiler/ir/module.h"
#include "compiler/ir/outline.h"
#include "compiler/tflite/from_nn/emit.h"

static Value *emit_copy(Builder *b, Value *x)
{
    Value *sizes = has_constant_shape(x->type) ? emit_shape_of(b, x->type) : emit_sizes(b, x);
    return emit(b, TFL_RESHAPE, VALUES(x, sizes), NO_ATTRS, x->type);
}

/* A tensor has one name. And in a subgraph, inputs and outputs share the memory of the op's own, so that an
 * output that is another's input would be read after it is overwritten. */
void separate_outputs(Context *context, Op *function, bool is_loop_body)
{
    Op *terminator = op_body(function)->last;
    Builder b = builder_before(context, terminator);
    Map latest = {0}; /* value -> the last tensor that holds it */
    for (int i = 0; i < terminator->operand_count; i++) {
        Value *output = terminator->operands[i];
        if (is_loop_body && !output->producer && output->index == i)
            continue;
        Value *taken = map_get_pointer(&latest, output);
        Value *own = output;
        if ((taken || !output->producer) && value_rank(output) != UNRANKED) {
            own = emit_copy(&b, taken ? taken : output);
            op_set_operand(context, terminator, i, own);
        }
        *map_slot_pointer(context->arena, &latest, output) = own;
    }
}

/* The values that follow from constants and sizes alone. */
static Map find_prepared(Context *context, const Op *function)
{
    Map prepared = {0};
    FOR_EACH_OP(op, op_body(function)) {
        bool is_prepared = op->info->traits & PURE;
        for (int i = 0; i < op->operand_count && tfl_code(op) != TFL_SHAPE; i++)
            is_prepared &= map_get_pointer(&prepared, op->operands[i]) != NULL;
        for (int i = 0; i < op->result_count && is_prepared; i++)
            *map_slot_pointer(context->arena, &prepared, op->results[i]) = op;
    }
    return prepared;
}

/* Many kernels compute such a value while they are prepared, before IF points the branch's outputs at its
 * own, which then stay unwritten. CAST always writes when it runs. */
static void write_outputs_when_run(Context *context, Op *branch)
{
    Map prepared = find_prepared(context, branch);
    Op *terminator = op_body(branch)->last;
    Builder b = builder_before(context, terminator);
    for (int i = 0; i < terminator->operand_count; i++) {
        Value *output = terminator->operands[i];
        if (!value_constant(output) && map_get_pointer(&prepared, output))
            op_set_operand(context, terminator, i,
                           emit(&b, TFL_CAST, VALUES(output), NO_ATTRS, output->type));
    }
}

/* Converts both regions where they stand, so that their ops still see the constants and sizes around them. */
static Values outline_regions(Context *context, Op *op, const char *const *stems, Op **functions)
{
    for (int i = 0; i < 2; i++) {
        Op *yield = op->regions[i]->last;
        Builder b = builder_before(context, yield);
        build_return(&b, op_operands(yield));
        op_erase(context, yield);
        convert_block(context, op->regions[i], &nn_to_tfl_conversion);
        for (Op *inner = op->regions[i]->last, *previous; inner; inner = previous) {
            previous = inner->previous;
            if (op_is_dead(inner))
                op_erase(context, inner);
        }
    }
    Values captures = op_captures(context, op);
    for (int i = 0; i < 2 && !failed(context); i++)
        functions[i] = outline_region(context, op_module(op), op->regions[i], captures, stems[i]);
    return captures;
}

static const Attr *subgraph_option(Builder *b, const Op *function)
{
    return attr_symbol(b->context, symbol_name(function));
}

static bool lower_if(Builder *b, Op *op, Value **results)
{
    Op *branches[2] = {0};
    Values captures = outline_regions(b->context, op, (const char *[]){"then", "else"}, branches);
    if (failed(b->context))
        return false;
    for (int i = 0; i < 2; i++) {
        separate_outputs(b->context, branches[i], false);
        write_outputs_when_run(b->context, branches[i]);
    }
    return emit_as(b, op, TFL_IF, values_join(b->context, op_operands(op), captures),
                   ATTRS({"then_branch", subgraph_option(b, branches[0])},
                         {"else_branch", subgraph_option(b, branches[1])}),
                   results);
}

/* Whether a first size may go from 0 to 1, or back, in the first round. */
static bool may_seem_unchanged(const Op *loop)
{
    for (int i = 0; i < loop->operand_count; i++) {
        const Value *next = loop->regions[1]->last->operands[i];
        int64_t first = type_dim(loop->operands[i]->type, 0);
        bool is_joined = nn_producer(next, NN_CONCAT) && op_int(next->producer, "axis") == 0;
        if (type_dim(next->type, 0) == DYNAMIC &&
            (first == 0 || first == 1 || (first == DYNAMIC && is_joined)))
            return true;
    }
    return false;
}

/* WHILE takes such a change for the one between a scalar and a vector of one, and then keeps all sizes fixed.
 * One more carried value, which goes from one element to two, makes it resize. Gives its first value. */
static Value *carry_resized_value(Builder *b, Op *const *parts)
{
    Context *context = b->context;
    const Type *type = type_tensor(context, ELEMENT_I32, SHAPE(DYNAMIC));
    for (int i = 0; i < 2; i++)
        block_add_argument(context, op_body(parts[i]), type);
    Op *terminator = op_body(parts[1])->last;
    Builder body = builder_before(context, terminator);
    Value *next = emit_constant(&body, constant_filled(context, type_with_shape(context, type, SHAPE(2)), 0));
    op_set_operands(context, terminator, values_join(context, op_operands(terminator), VALUES(next)));
    return emit_constant(b, constant_filled(context, type_with_shape(context, type, SHAPE(1)), 0));
}

/* The captures go round unchanged, which costs the runtime no copy as long as those results are unused. */
static bool lower_while(Builder *b, Op *op, Value **results)
{
    Context *context = b->context;
    Op *parts[2] = {0};
    bool needs_resizing = may_seem_unchanged(op);
    Values captures = outline_regions(context, op, (const char *[]){"cond", "body"}, parts);
    if (failed(context))
        return false;
    function_return_last_arguments(context, parts[1], captures.count);
    separate_outputs(context, parts[0], false);
    separate_outputs(context, parts[1], true);
    Values operands = values_join(context, op_operands(op), captures);
    if (needs_resizing)
        operands = values_join(context, operands, VALUES(carry_resized_value(b, parts)));
    Op *loop =
        build_typed(b, &tfl_ops[TFL_WHILE].info, operands,
                    ATTRS({"cond", subgraph_option(b, parts[0])}, {"body", subgraph_option(b, parts[1])}),
                    values_types(context, block_arguments(op_body(parts[1]))), operands.count);
    for (int i = 0; i < op->result_count; i++)
        results[i] = loop->results[i];
    return true;
}

static Value *emit_handle(Builder *b, const char *name)
{
    return emit(b, TFL_VAR_HANDLE, NO_VALUES, ATTRS({"shared_name", string_option(b, name)}),
                type_opaque_tensor(b->context, TFL_RESOURCE, SCALAR_SHAPE));
}

static void emit_assignment(Builder *b, const char *name, Value *value)
{
    build_typed(b, &tfl_ops[TFL_ASSIGN_VARIABLE].info, VALUES(emit_handle(b, name), value), NO_ATTRS, NULL,
                0);
}

/* The runtime resizes the result only if it is declared without a shape. */
static bool lower_load(Builder *b, Op *op, Value **results)
{
    const Type *type = op->results[0]->type;
    bool is_static = type_is_static(type);
    results[0] = emit(b, TFL_READ_VARIABLE, VALUES(emit_handle(b, op_string(op, "global"))), NO_ATTRS,
                      is_static ? type : type_with_shape(b->context, type, UNRANKED_SHAPE));
    if (is_static)
        return true;
    Value *sizes = emit(b, TFL_SHAPE, VALUES(results[0]), NO_ATTRS,
                        type_tensor(b->context, ELEMENT_I32, SHAPE(type->shape.rank)));
    results[0] = emit(b, TFL_RESHAPE, VALUES(results[0], sizes), NO_ATTRS, type);
    return true;
}

static bool lower_store(Builder *b, Op *op, Value **results)
{
    (void)results;
    emit_assignment(b, op_string(op, "global"), op->operands[0]);
    return true;
}

static bool lower_custom_call(Builder *b, Op *op, Value **results)
{
    Context *context = b->context;
    report_warning_once(
        context->diagnostics, op->source,
        string_format(context->arena,
                      "'%s' is a custom operator; register it with the runtime that loads the file",
                      op_string(op, "target")));
    Op *custom = build_typed(b, &tfl_custom_info, op_operands(op),
                             ATTRS({"custom_code", op_attr(op, "target")}, {"config", op_attr(op, "config")},
                                   {"attributes", op_attr(op, "attributes")},
                                   {"computations", op_attr(op, "computations")}),
                             values_types(context, op_results(op)), op->result_count);
    for (int i = 0; i < op->result_count; i++)
        results[i] = custom->results[i];
    return true;
}

Lowering control_lowering(const Op *op)
{
    static const Lowering lowerings[NN_OP_COUNT + 1] = {[NN_IF] = lower_if,
                                                        [NN_WHILE] = lower_while,
                                                        [NN_LOAD] = lower_load,
                                                        [NN_STORE] = lower_store,
                                                        [NN_CUSTOM_CALL] = lower_custom_call};
    return lowerings[nn_code(op)];
}

/* XNNPACK keeps its own copy of a float variable, of fixed size, and may take over some of its accesses but
 * not others. So a variable whose sizes change holds the floats' bits as integers, and any other is written
 * with its sizes stated. */
static const Type *held_type(Context *context, const Op *global)
{
    const Attr *stated = op_attr(global, "type");
    const Type *type = stated ? stated->type : op_constant(global, "value")->type;
    return type->element == ELEMENT_F32 && !type_is_static(type)
               ? type_with_element(context, type, ELEMENT_I32)
               : type;
}

static void access_as(Context *context, Op *access, const Type *held)
{
    Builder b = builder_before(context, access);
    if (nn_is(access, NN_STORE)) {
        Value *x = access->operands[0];
        if (x->type->element != held->element)
            x = nn_bitcast(&b, x, held->element);
        else if (type_is_static(held) && !type_is_static(x->type))
            x = nn_reshape(&b, x, ints_of_shape(&held->shape));
        op_set_operand(context, access, 0, x);
    } else if (access->results[0]->type != held) {
        Element element = access->results[0]->type->element;
        Value *x = build_typed(&b, access->info, NO_VALUES, access->attributes, &held, 1)->results[0];
        x = element == held->element ? x : nn_bitcast(&b, x, element);
        replace_op(&b, access, &x);
    }
}

static Value *emit_first_value(Builder *b, const Op *global)
{
    Value *first = emit_constant(b, op_constant(global, "value"));
    const Type *type = type_with_element(b->context, first->type, held_type(b->context, global)->element);
    return type->element == first->type->element ? first
                                                 : emit(b, TFL_BITCAST, VALUES(first), NO_ATTRS, type);
}

void initialise_variables(Context *context, Op *module)
{
    Map globals = symbol_table(context, module);
    FOR_EACH_NESTED_OP(op, module)
        if (nn_is(op, NN_LOAD) || nn_is(op, NN_STORE))
            access_as(context, op, held_type(context, map_get(&globals, text_of(op_string(op, "global")))));

    Op *initialiser = NULL;
    Builder b = {0};
    FOR_EACH_OP(op, op_body(module)) {
        if (!nn_is(op, NN_GLOBAL))
            continue;
        if (!initialiser)
            initialiser =
                function_create(context, module, symbol_unique_name(context, module, "initialise"), false);
        b = builder_at_end(context, op_body(initialiser), symbol_name(op));
        emit_assignment(&b, symbol_name(op), emit_first_value(&b, op));
        op_erase(context, op);
    }
    if (!initialiser)
        return;
    b.source = "";
    build_return(&b, NO_VALUES);
    FOR_EACH_FUNCTION(function, module) {
        if (!symbol_is_public(function))
            continue;
        b = builder_before(context, op_body(function)->first);
        b.source = "";
        build_typed(&b, &tfl_ops[TFL_CALL_ONCE].info, NO_VALUES,
                    ATTRS({"session_init_function", subgraph_option(&b, initialiser)}), NULL, 0);
    }
}
