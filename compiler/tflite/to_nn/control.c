/* Subgraphs become regions, and both kinds of variable become globals. */
#include "compiler/nn/loop.h"
#include "compiler/tflite/to_nn/lowerings.h"

/* Converts the function that an option names, on those arguments, where the builder stands. */
static bool convert_callee(Converter *converter, Builder *b, const Op *op, const char *option,
                           Values arguments, Value **results, int result_count)
{
    const Op *function = map_get(&converter->functions, text_of(op_string(op, option)));
    if (!function || function->info != &function_info ||
        op_body(function)->argument_count != arguments.count ||
        function_results(function).count != result_count)
        return refuse(b->context, op, "its operands and results do not match those of its '%s'", option);
    if (symbol_is_public(function) || converter->depth >= MAX_REGION_DEPTH / 2)
        return refuse(b->context, op, "its subgraphs call themselves, or nest more than %d deep",
                      MAX_REGION_DEPTH / 2);
    const Block *body = op_body(function);
    Map values = {0};
    for (int i = 0; i < arguments.count; i++)
        *map_slot_pointer(b->context->arena, &values, body->arguments[i]) = arguments.items[i];
    bool converted = true;
    converter->depth++;
    for (const Op *inner = body->first; converted && inner != body->last; inner = inner->next)
        converted = keep_going(b->context) && tfl_convert_op(converter, b, inner, &values);
    converter->depth--;
    for (int i = 0; converted && i < result_count; i++)
        results[i] = map_get_pointer(&values, body->last->operands[i]);
    b->source = op->source;
    return converted;
}

typedef struct {
    Converter *converter;
    const Op *op;
    Value *const *inputs;
    bool *is_carried; /* by operand of a loop: false for what no round changes, such as weights and handles */
} Call;

static bool build_branch(Builder *b, void *user, int branch, Value **results)
{
    const Call *call = user;
    return convert_callee(call->converter, b, call->op, branch == 0 ? "then_branch" : "else_branch",
                          (Values){call->inputs + 1, call->op->operand_count - 1}, results,
                          call->op->result_count);
}

static bool lower_if(Converter *converter, Builder *b, const Op *op, Value *const *inputs, Value **results)
{
    Op *made = nn_if(b, nn_to_scalar(b, inputs[0]), op->result_count, build_branch,
                     &(Call){converter, op, inputs, NULL});
    for (int i = 0; made && i < op->result_count; i++)
        results[i] = made->results[i];
    return made;
}

/* A value for each operand of the loop. */
static Value **with_unchanged(const Call *call, Values carried)
{
    Value **all = NEW_ARRAY(call->converter->context->arena, Value *, call->op->operand_count);
    for (int i = 0, taken = 0; i < call->op->operand_count; i++)
        all[i] = call->is_carried[i] ? carried.items[taken++] : call->inputs[i];
    return all;
}

static int keep_carried(const Call *call, Value *const *all, Value **carried)
{
    int count = 0;
    for (int i = 0; i < call->op->operand_count; i++)
        if (call->is_carried[i])
            carried[count++] = all[i];
    return count;
}

static bool build_test(Builder *b, void *user, Values carried, Value **condition)
{
    const Call *call = user;
    Values arguments = {with_unchanged(call, carried), call->op->operand_count};
    if (!convert_callee(call->converter, b, call->op, "cond", arguments, condition, 1))
        return false;
    *condition = nn_to_scalar(b, *condition);
    return true;
}

static bool build_step(Builder *b, void *user, Values carried, Value **next)
{
    const Call *call = user;
    int count = call->op->operand_count;
    Value **all = NEW_ARRAY(b->context->arena, Value *, count);
    if (!convert_callee(call->converter, b, call->op, "body", (Values){with_unchanged(call, carried), count},
                        all, count))
        return false;
    keep_carried(call, all, next);
    return true;
}

static bool lower_while(Converter *converter, Builder *b, const Op *op, Value *const *inputs, Value **results)
{
    int count = op->operand_count;
    const Op *body = map_get(&converter->functions, text_of(op_string(op, "body")));
    if (!body || body->info != &function_info || op->result_count != count ||
        function_results(body).count != count)
        return refuse(b->context, op, "its operands and results do not match those of its 'body'");
    Call call = {converter, op, inputs, NEW_ARRAY(b->context->arena, bool, count)};
    for (int i = 0; i < count; i++) {
        const Value *next = function_results(body).items[i];
        call.is_carried[i] = next->producer || next->index != i;
    }
    Value **initial = NEW_ARRAY(b->context->arena, Value *, count);
    int carried_count = keep_carried(&call, inputs, initial);
    Op *loop = nn_while(b, (Values){initial, carried_count}, &(LoopBuilder){build_test, build_step, &call});
    Value **all = loop ? with_unchanged(&call, op_results(loop)) : NULL;
    for (int i = 0; all && i < count; i++)
        results[i] = all[i];
    return loop;
}

static Op *add_global(Converter *converter, const char *stem, const Constant *initial)
{
    Context *context = converter->context;
    Builder b = builder_at_end(context, op_body(converter->module), stem);
    const Attr *name =
        attr_string(context, symbol_unique_name(context, converter->module, *stem ? stem : "state"));
    return build_typed(&b, &nn_ops[NN_GLOBAL], NO_VALUES,
                       ATTRS({"sym_name", name}, {"value", attr_constant(context, initial)}), NULL, 0);
}

static const Attr *symbol_of(Context *context, const Op *global)
{
    return attr_symbol(context, symbol_name(global));
}

static Value *load(Builder *b, const Op *global, const Type *type)
{
    return build_typed(b, &nn_ops[NN_LOAD], NO_VALUES, ATTRS({"global", symbol_of(b->context, global)}),
                       &type, 1)
        ->results[0];
}

/* The state of a recurrent operator, which stores into it. That of an integer one holds real numbers. */
static bool lower_state(Converter *converter, Builder *b, const Op *op, Value *const *inputs, Value **results)
{
    (void)inputs;
    const Value *state = op->results[0];
    if (!value_has_one_use(state) || tfl_lowerings[tfl_code(state->uses->user)].reading != RECURRENT ||
        !type_is_static(state->type))
        return refuse(b->context, op, "it is not the state, of known size, of one recurrent operator");
    const Type *type = type_tensor(b->context, ELEMENT_F32, state->type->shape);
    void **global = map_slot_pointer(b->context->arena, &converter->states, op);
    if (!*global)
        *global = add_global(converter, op->source, constant_filled(b->context, type, 0));
    results[0] = load(b, *global, type);
    return true;
}

static bool lower_handle(Converter *converter, Builder *b, const Op *op, Value *const *inputs,
                         Value **results)
{
    (void)converter, (void)inputs;
    results[0] = op->results[0];
    return results[0]->type->element == ELEMENT_OPAQUE || refuse(b->context, op, "its result is no resource");
}

/* Where the global of a handle is kept, or NULL after a refusal. */
static void **find_global(Converter *converter, const Op *op, const Value *handle)
{
    Arena *arena = converter->context->arena;
    if (tfl_code(handle->producer) != TFL_VAR_HANDLE) {
        refuse(converter->context, op, "its variable is known only at run time");
        return NULL;
    }
    const char *container = op_string(handle->producer, "container");
    const char *key = string_format(arena, "%zu %s%s", strlen(container), container,
                                    op_string(handle->producer, "shared_name"));
    return map_slot(arena, &converter->globals, text_of(key));
}

static bool lower_read(Converter *converter, Builder *b, const Op *op, Value *const *inputs, Value **results)
{
    void **global = find_global(converter, op, inputs[0]);
    if (!global || !*global)
        return global && refuse(b->context, op, "its variable has no first value");
    const Type *initial = op_constant(*global, "value")->type;
    Shape shape = op->results[0]->type->shape;
    if (shape.rank != initial->shape.rank) /* the file does not say, and an assignment may change any size */
        for (shape.rank = 0; shape.rank < initial->shape.rank;)
            shape_append(&shape, DYNAMIC);
    const Type *type = type_with_shape(b->context, initial, shape);
    const Attr *so_far = op_attr(*global, "type");
    const Type *widest = type_join(b->context, so_far ? so_far->type : initial, type);
    op_set_attr(b->context, *global, "type", widest == initial ? NULL : attr_type(b->context, widest));
    results[0] = load(b, *global, type);
    return true;
}

static bool lower_assign(Converter *converter, Builder *b, const Op *op, Value *const *inputs,
                         Value **results)
{
    (void)results;
    Context *context = b->context;
    void **global = find_global(converter, op, inputs[0]);
    const Type *type = inputs[1]->type;
    if (!global)
        return false;
    if (!*global || converter->is_initialising) {
        bool is_fixed = type_is_static(type) && type->element != ELEMENT_OPAQUE;
        const Constant *initial = converter->is_initialising ? nn_known_constant(context, inputs[1])
                                  : is_fixed                 ? constant_filled(context, type, 0)
                                                             : NULL;
        if (!initial)
            return refuse(context, op, "its variable's first value is not a constant");
        *global = add_global(converter, op_string(inputs[0]->producer, "shared_name"), initial);
    }
    build_typed(b, &nn_ops[NN_STORE], VALUES(inputs[1]), ATTRS({"global", symbol_of(context, *global)}), NULL,
                0);
    return true;
}

/* The subgraph is converted apart from the IR, for the sake of the values that it assigns. */
static bool lower_call_once(Converter *converter, Builder *b, const Op *op, Value *const *inputs,
                            Value **results)
{
    (void)inputs;
    const char *option = "session_init_function";
    void **was_run = map_slot(b->context->arena, &converter->initialisers, text_of(op_string(op, option)));
    if (*was_run)
        return true;
    *was_run = converter;
    Builder apart = builder_at_end(b->context, NEW(b->context->arena, Block), op->source);
    converter->is_initialising = true;
    bool converted = convert_callee(converter, &apart, op, option, NO_VALUES, results, 0);
    converter->is_initialising = false;
    return converted;
}

ControlLowering *tfl_control_lowering(const Op *op)
{
    static ControlLowering *const lowerings[TFL_OP_COUNT + 1] = {
        [TFL_IF] = lower_if,
        [TFL_WHILE] = lower_while,
        [TFL_CALL_ONCE] = lower_call_once,
        [TFL_VAR_HANDLE] = lower_handle,
        [TFL_READ_VARIABLE] = lower_read,
        [TFL_ASSIGN_VARIABLE] = lower_assign,
    };
    return op->info == &tfl_variable_info ? lower_state : lowerings[tfl_code(op)];
}
