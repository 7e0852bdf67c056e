/* A variable that a signature opens by name becomes a global tensor. Its value is the constant that a
 * session's initializer assigns; any other lies in a checkpoint, and so counts as elided. */
#include "compiler/ir/parser.h"
#include "compiler/tf/text/text.h"

typedef struct {
    Context *context;
    Op *module;
    Map globals; /* by shared name */
} Lifter;

const Type *tf_subtype(Context *context, const Type *handle)
{
    const char *inner = handle->opaque ? strstr(handle->opaque, "<tensor<") : NULL;
    if (!inner)
        return NULL;
    Text text = text_of(inner + 1);
    const Type *type = parse_type(&(Parser){.context = context,
                                            .file = handle->text,
                                            .text = text,
                                            .next = text.data,
                                            .end = text.data + text.size});
    return failed(context) ? NULL : type;
}

static Op *global_of(Lifter *lifter, const Op *opener)
{
    Context *context = lifter->context;
    const char *name = op_string(opener, "shared_name");
    const Type *type = op_is_named(opener, "tf.VarHandleOp") && opener->result_count == 1
                           ? tf_subtype(context, opener->results[0]->type)
                           : NULL;
    if (!type || !type_is_static(type) || type->element == ELEMENT_OPAQUE || !name[0])
        return NULL;
    void **slot =
        map_slot(context->arena, &lifter->globals,
                 text_of(string_format(context->arena, "%s/%s", op_string(opener, "container"), name)));
    if (!*slot) {
        Builder b = builder_before(context, op_body(lifter->module)->first);
        b.source = name;
        *slot = build_typed(
            &b, op_info_find(context, TF_GLOBAL_TENSOR), NO_VALUES,
            ATTRS({"sym_name", attr_string(context, symbol_unique_name(context, lifter->module, name))},
                  {"is_mutable", attr_unit(context)}, {"type", attr_type(context, type)},
                  {"value", attr_constant(context, constant_elided(context, type, NULL))}),
            NULL, 0);
    }
    return *slot;
}

static void bind_handles(Lifter *lifter, Op *function)
{
    Context *context = lifter->context;
    Map arguments = {0};
    FOR_EACH_NESTED_OP(op, function) {
        const Op *global = global_of(lifter, op);
        if (!global)
            continue;
        void **slot = map_slot_pointer(context->arena, &arguments, global);
        if (!*slot) {
            Value *argument = *slot = block_add_argument(context, op_body(function), op->results[0]->type);
            function_set_port_attr(context, function, INPUTS, argument->index, TF_BOUND_INPUT_ATTR,
                                   attr_symbol(context, symbol_name(global)));
        }
        value_replace_uses(context, op->results[0], *slot);
        op_erase(context, op);
    }
}

static void take_initial_values(Lifter *lifter, const Op *initializer, const Map *symbols)
{
    FOR_EACH_OP(op, op_body(initializer)) {
        if (!op_is_named(op, "tf.AssignVariableOp") || op->operand_count != 2)
            continue;
        const Value *handle = op->operands[0];
        const Attr *bound = handle->producer
                                ? NULL
                                : function_port_attr(initializer, INPUTS, handle->index, TF_BOUND_INPUT_ATTR);
        Op *global = handle->producer                      ? global_of(lifter, handle->producer)
                     : bound && bound->kind == ATTR_SYMBOL ? map_get(symbols, bound->text)
                                                           : NULL;
        const Constant *value = value_constant(op->operands[1]),
                       *old = global ? op_constant(global, "value") : NULL;
        if (old)
            op_set_attr(lifter->context, global, "value",
                        attr_constant(lifter->context,
                                      value ? value : constant_elided(lifter->context, old->type, NULL)));
    }
}

typedef struct {
    Lifter *lifter;
    Map symbols;
} Initializers;

static void retire_initializer(void *user, const char *name)
{
    Initializers *initializers = user;
    Op *function = map_get(&initializers->symbols, text_of(name));
    if (function && function->info == &function_info) {
        take_initial_values(initializers->lifter, function, &initializers->symbols);
        symbol_set_public(initializers->lifter->context, function, false);
    }
}

void tf_lift_variables(Context *context, Op *module)
{
    Lifter lifter = {.context = context, .module = module};
    Initializers initializers = {&lifter, symbol_table(context, module)};
    FOR_EACH_OP(op, op_body(module)) {
        if (op_is_named(op, "tf_saved_model.session_initializer")) {
            op_visit_symbols(op, retire_initializer, &initializers);
            op_erase(context, op);
        }
    }
    FOR_EACH_FUNCTION(function, module)
        if (symbol_is_public(function))
            bind_handles(&lifter, function);
}
