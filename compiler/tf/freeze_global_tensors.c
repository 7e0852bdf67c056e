/* Turns each read of an immutable variable into a constant.
 *
 * A function that is given such a variable is specialised: it loses that argument, and any result that
 * hands it back. So weights are constants inside a loop's body, and not values that the loop carries.
 * While a function waits for its turn, a constant stands in for each frozen handle. */
#include "compiler/tf/resources.h"
#include "compiler/tf/tf.h"

typedef struct {
    Context *context;
    Op *module;
    Handles handles;
    Map frozen;     /* a stand-in's value to its Constant */
    Map references; /* a function's name to the count of the places that name it */
    VECTOR(Op *) waiting, stand_ins;
} Freezer;

static size_t *references_to(Freezer *freezer, const char *name)
{
    void **slot = map_slot(freezer->context->arena, &freezer->references, text_of(name));
    return *slot ? *slot : (*slot = NEW(freezer->context->arena, size_t));
}

static void count_reference(void *freezer, const char *name)
{
    ++*references_to(freezer, name);
}

static void count_references(Freezer *freezer, const Op *root)
{
    FOR_EACH_NESTED_OP(op, root)
        op_visit_symbols(op, count_reference, freezer);
}

static const Constant *frozen_value(const Freezer *freezer, const Value *value)
{
    return map_get_pointer(&freezer->frozen, value);
}

static void freeze_argument(Freezer *freezer, Op *function, int index, const Constant *constant)
{
    Context *context = freezer->context;
    Builder b = builder_before(context, op_body(function)->first);
    Value *stand_in = tf_build_constant(&b, constant);
    if (failed(context))
        return;
    *map_slot_pointer(context->arena, &freezer->frozen, stand_in) = (Constant *)constant;
    PUSH(context->arena, freezer->stand_ins, stand_in->producer);
    value_replace_uses(context, op_body(function)->arguments[index], stand_in);
    function_remove_argument(context, function, index);
}

/* The function itself if nothing else names it, else a copy. */
static Op *take_function(Freezer *freezer, Op *function)
{
    Context *context = freezer->context;
    size_t *references = references_to(freezer, symbol_name(function));
    if (*references == 1)
        return function;
    --*references;
    const char *name = symbol_name(function);
    for (size_t number = freezer->handles.symbols.count; map_get(&freezer->handles.symbols, text_of(name));
         number++)
        name = string_format(context->arena, "%s_%zu", symbol_name(function), number);
    Op *copy = op_clone(context, function, &(Map){0});
    op_set_attr(context, copy, "sym_name", attr_string(context, name));
    op_insert(context, copy, op_body(freezer->module), NULL);
    *map_slot(context->arena, &freezer->handles.symbols, text_of(name)) = copy;
    count_references(freezer, copy);
    return copy;
}

/* A call, branch or loop that is given frozen handles. */
typedef struct {
    Freezer *freezer;
    Value **passed;
} Site;

static const Attr *specialise_function(const Site *site, Op *original)
{
    Freezer *freezer = site->freezer;
    Context *context = freezer->context;
    const int *returned = handles_use(&freezer->handles, original)->returned;
    Op *function = take_function(freezer, original);
    Values results = function_results(function);
    VECTOR(Value *) kept = {0};
    for (int i = 0; i < results.count; i++)
        if (returned[i] == NO_HANDLE || !frozen_value(freezer, site->passed[returned[i]]))
            PUSH(context->arena, kept, results.items[i]);
    op_set_operands(context, op_body(function)->last, (Values){kept.items, (int)kept.count});
    for (int i = op_body(function)->argument_count; i-- > 0;)
        if (frozen_value(freezer, site->passed[i]))
            freeze_argument(freezer, function, i, frozen_value(freezer, site->passed[i]));
    PUSH(context->arena, freezer->waiting, function);
    return attr_symbol(context, symbol_name(function));
}

static const Attr *specialise_attribute(const Site *site, const Attr *attr)
{
    Context *context = site->freezer->context;
    if (attr->kind == ATTR_SYMBOL)
        return specialise_function(site, map_get(&site->freezer->handles.symbols, attr->text));
    if (attr->kind != ATTR_ARRAY)
        return attr;
    const Attr **items = NEW_ARRAY(context->arena, const Attr *, attr->array.count);
    for (int i = 0; i < attr->array.count; i++)
        items[i] = specialise_attribute(site, attr->array.items[i]);
    return attr_array(context, items, attr->array.count);
}

static void specialise_site(Freezer *freezer, Op *op, const Callees *callees)
{
    Context *context = freezer->context;
    Site site = {freezer, op->operands + callees->first_operand};
    const int *returned = handles_use(&freezer->handles, callees->body)->returned;
    NamedAttr *attributes = NEW_ARRAY(context->arena, NamedAttr, op->attributes.count);
    for (int i = 0; i < op->attributes.count; i++)
        attributes[i] = (NamedAttr){op->attributes.items[i].name,
                                    specialise_attribute(&site, op->attributes.items[i].value)};

    VECTOR(Value *) operands = {0}, results = {0};
    VECTOR(const Type *) types = {0};
    for (int i = 0; i < op->operand_count; i++)
        if (!frozen_value(freezer, op->operands[i]))
            PUSH(context->arena, operands, op->operands[i]);
    for (int i = 0; i < op->result_count; i++) {
        if (returned[i] != NO_HANDLE && frozen_value(freezer, site.passed[returned[i]])) {
            value_replace_uses(context, op->results[i], site.passed[returned[i]]);
        } else {
            PUSH(context->arena, results, op->results[i]);
            PUSH(context->arena, types, op->results[i]->type);
        }
    }
    Builder b = builder_before(context, op);
    Op *rebuilt = build_typed(&b, op->info, (Values){operands.items, (int)operands.count},
                              (Attrs){attributes, op->attributes.count}, types.items, (int)types.count);
    for (size_t i = 0; i < results.count; i++)
        value_replace_uses(context, results.items[i], rebuilt->results[i]);
    op_erase(context, op);
}

static void bypass_copy(Freezer *freezer, Op *op)
{
    for (int i = 0; i < op->operand_count; i++)
        if (frozen_value(freezer, op->operands[i])) {
            value_replace_uses(freezer->context, op->results[i], op->operands[i]);
            value_set_type(freezer->context, op->results[i], op->operands[i]->type);
        }
    if (op->result_count == 1)
        op_erase(freezer->context, op);
}

static void freeze_read(Freezer *freezer, Op *read)
{
    Builder b = builder_before(freezer->context, read);
    Value *constant = tf_build_constant(&b, frozen_value(freezer, read->operands[0]));
    if (!type_compatible(constant->type, read->results[0]->type)) {
        op_error(freezer->context, read, "reads a %s from a variable that is a %s",
                 read->results[0]->type->text, constant->type->text);
        return;
    }
    constant->number = read->results[0]->number;
    constant->name = read->results[0]->name;
    value_replace_uses(freezer->context, read->results[0], constant);
    op_erase(freezer->context, read);
}

static bool takes_frozen(const Freezer *freezer, const Op *op)
{
    for (int i = 0; i < op->operand_count; i++)
        if (frozen_value(freezer, op->operands[i]))
            return true;
    return false;
}

static void freeze_uses(Freezer *freezer, Op *op)
{
    Callees callees;
    if (string_equal(op->info->name, "tf.ReadVariableOp")) {
        freeze_read(freezer, op);
    } else if (copies_handles(op)) {
        bypass_copy(freezer, op);
    } else if (tf_op_row(op)->role == TF_READER) {
        /* The read comes behind the op, where the walk will find it. */
        Builder b = builder_before(freezer->context, op->next);
        b.source = op->source;
        if (!decompose_resource_op(&b, op))
            op_error(freezer->context, op, "has the wrong number of operands");
    } else if (handles_callees(&freezer->handles, op, &callees)) {
        specialise_site(freezer, op, &callees);
    }
}

static void freeze_bound_inputs(Freezer *freezer, Op *function, const Map *changed)
{
    int count = op_body(function)->argument_count;
    for (int i = count; i-- > 0 && !failed(freezer->context);) {
        const Op *global = bound_global(&freezer->handles, function, i);
        if (!global || op_bool(global, "is_mutable") || !op_constant(global, "value"))
            continue;
        if (map_get_pointer(changed, global))
            op_error(freezer->context, global, "'%s' is marked as immutable, but may be written",
                     symbol_name(global));
        else if (*references_to(freezer, symbol_name(function)) == 0)
            freeze_argument(freezer, function, i, op_constant(global, "value"));
    }
    if (op_body(function)->argument_count < count)
        PUSH(freezer->context->arena, freezer->waiting, function);
}

static void run(const PassContext *pass, Op *module)
{
    Context *context = pass->context;
    Freezer freezer = {context, module, .handles = handles_create(context, module)};
    Map changed = changed_globals(&freezer.handles, module);
    count_references(&freezer, module);
    FOR_EACH_FUNCTION(function, module)
        freeze_bound_inputs(&freezer, function, &changed);
    for (size_t i = 0; i < freezer.waiting.count && keep_going(context); i++) {
        Op *function = freezer.waiting.items[i];
        FOR_EACH_NESTED_OP(op, function)
            if (!failed(context) && takes_frozen(&freezer, op))
                freeze_uses(&freezer, op);
    }
    for (size_t i = 0; i < freezer.stand_ins.count; i++)
        if (!freezer.stand_ins.items[i]->erased)
            erase_if_dead(context, freezer.stand_ins.items[i]);
    erase_unused_globals(context, module);
}

const Pass tf_freeze_global_tensors_pass = {
    .name = "tf-saved-model-freeze-global-tensors",
    .summary = "Turn the reads of immutable variables into constants, also inside called functions",
    .anchor = ANCHOR_MODULE,
    .run = run,
};
