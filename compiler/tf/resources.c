/* Follows the handles of variables through copies, calls, branches and loops. */
#include "compiler/tf/resources.h"

#include "compiler/tf/tf.h"

enum { MAX_FOLLOWED_DEPTH = 256 };

Handles handles_create(Context *context, const Op *module)
{
    return (Handles){.context = context, .symbols = symbol_table(context, module)};
}

bool copies_handles(const Op *op)
{
    return op->operand_count == op->result_count &&
           (tf_op_row(op)->role == TF_IDENTITY || string_equal(op->info->name, "tf.Cast"));
}

typedef struct {
    Handles *handles;
    Callees *callees;
} Collector;

static void collect_callee(void *user, const char *name)
{
    Collector *collector = user;
    PUSH(collector->handles->context->arena, collector->callees->functions,
         map_get(&collector->handles->symbols, text_of(name)));
}

bool handles_callees(Handles *handles, const Op *op, Callees *callees)
{
    TfRole role = op->info->traits & CALL ? TF_CALL : tf_op_row(op)->role;
    *callees = (Callees){.first_operand = role == TF_BRANCH};
    if (role != TF_CALL && role != TF_BRANCH && role != TF_LOOP)
        return false;
    op_visit_symbols(op, collect_callee, &(Collector){handles, callees});
    for (size_t i = 0; i < callees->functions.count; i++) {
        const Op *function = callees->functions.items[i];
        if (!function || function->info != &function_info || symbol_is_public(function) ||
            op_body(function)->argument_count != op->operand_count - callees->first_operand)
            return false;
        bool is_condition = role == TF_LOOP && !string_equal(symbol_name(function), op_string(op, "body"));
        if (function_results(function).count != (is_condition ? 1 : op->result_count))
            return false;
        if (!is_condition)
            callees->body = function;
    }
    return callees->body && (role != TF_LOOP || op->operand_count == op->result_count);
}

/* The handles in one function, each with the argument that it stems from. */
typedef struct {
    Handles *handles;
    Map origins;
    HandleUse *use;
} Tracker;

static void lose(Tracker *tracker, const Value *value)
{
    const Value *origin = map_get_pointer(&tracker->origins, value);
    if (origin)
        tracker->use->changes[origin->index] = true;
}

static void follow(Tracker *tracker, const Value *from, const Value *to)
{
    Value *origin = map_get_pointer(&tracker->origins, from);
    if (origin)
        *map_slot_pointer(tracker->handles->context->arena, &tracker->origins, to) = origin;
}

/* A result is followed if all the functions agree on what it is and, in a loop, it keeps its place. */
static void track_results(Tracker *tracker, const Op *op, const Callees *callees)
{
    bool is_loop = tf_op_row(op)->role == TF_LOOP;
    Value **passed = op->operands + callees->first_operand;
    const int *expected = handles_use(tracker->handles, callees->body)->returned;
    for (int i = 0; i < op->result_count; i++) {
        bool agree = !is_loop || expected[i] == i;
        for (size_t j = 0; !is_loop && j < callees->functions.count; j++)
            agree &= handles_use(tracker->handles, callees->functions.items[j])->returned[i] == expected[i];
        if (agree && expected[i] != NO_HANDLE)
            follow(tracker, passed[expected[i]], op->results[i]);
        if (!agree && is_loop)
            lose(tracker, passed[i]);
        for (size_t j = 0; !agree && j < callees->functions.count; j++) {
            const Op *function = callees->functions.items[j];
            int argument = is_loop && function != callees->body
                               ? NO_HANDLE
                               : handles_use(tracker->handles, function)->returned[i];
            if (argument != NO_HANDLE)
                lose(tracker, passed[argument]);
        }
    }
}

static void track_call(Tracker *tracker, const Op *op, const Callees *callees)
{
    for (size_t i = 0; i < callees->functions.count; i++) {
        const Op *function = callees->functions.items[i];
        const HandleUse *use = handles_use(tracker->handles, function);
        /* Nothing is known yet of a recursive function, and a loop's condition must not give a handle. */
        bool is_opaque = !use->is_complete || (tf_op_row(op)->role == TF_LOOP && function != callees->body &&
                                               use->returned[0] != NO_HANDLE);
        for (int j = 0; j < op->operand_count; j++)
            if (j < callees->first_operand || is_opaque || use->changes[j - callees->first_operand])
                lose(tracker, op->operands[j]);
    }
    track_results(tracker, op, callees);
}

static bool takes_tracked(const Tracker *tracker, const Op *op)
{
    for (int i = 0; i < op->operand_count; i++)
        if (op->operands[i]->type->element == ELEMENT_OPAQUE &&
            map_get_pointer(&tracker->origins, op->operands[i]))
            return true;
    return false;
}

static void track(Tracker *tracker, const Op *function, const Op *op)
{
    Callees callees;
    if (op == op_body(function)->last && op->info == &return_info && !symbol_is_public(function)) {
        for (int i = 0; i < op->operand_count; i++) {
            const Value *origin = map_get_pointer(&tracker->origins, op->operands[i]);
            tracker->use->returned[i] = origin ? origin->index : NO_HANDLE;
        }
    } else if (copies_handles(op)) {
        for (int i = 0; i < op->operand_count; i++)
            if (tf_is_handle(op->results[i]))
                follow(tracker, op->operands[i], op->results[i]);
            else
                lose(tracker, op->operands[i]);
    } else if (handles_callees(tracker->handles, op, &callees)) {
        track_call(tracker, op, &callees);
    } else if (tf_op_row(op)->role != TF_DIAGNOSTIC) {
        for (int i = tf_op_row(op)->role == TF_READER; i < op->operand_count; i++)
            lose(tracker, op->operands[i]);
    }
}

const HandleUse *handles_use(Handles *handles, const Op *function)
{
    Arena *arena = handles->context->arena;
    HandleUse *use = map_get_pointer(&handles->uses, function);
    if (use)
        return use;
    const Block *body = op_body(function);
    *map_slot_pointer(arena, &handles->uses, function) = use = NEW(arena, HandleUse);
    use->changes = NEW_ARRAY(arena, bool, body->argument_count);
    use->returned = NEW_ARRAY(arena, int, function_results(function).count);
    for (int i = 0; i < function_results(function).count; i++)
        use->returned[i] = NO_HANDLE;
    if (handles->depth == MAX_FOLLOWED_DEPTH)
        return use;

    Tracker tracker = {handles, .use = use};
    for (int i = 0; i < body->argument_count; i++)
        if (tf_is_handle(body->arguments[i]))
            *map_slot_pointer(arena, &tracker.origins, body->arguments[i]) = body->arguments[i];
        else
            use->changes[i] = true;
    handles->depth++;
    if (tracker.origins.count > 0)
        FOR_EACH_NESTED_OP(op, function)
            if (takes_tracked(&tracker, op))
                track(&tracker, function, op);
    handles->depth--;
    use->is_complete = true;
    return use;
}

static bool is_global(const Op *op)
{
    return op && string_equal(op->info->name, TF_GLOBAL_TENSOR);
}

Op *bound_global(const Handles *handles, const Op *function, int argument)
{
    const Attr *symbol = function_port_attr(function, INPUTS, argument, TF_BOUND_INPUT_ATTR);
    Op *global = symbol && symbol->kind == ATTR_SYMBOL ? map_get(&handles->symbols, symbol->text) : NULL;
    return is_global(global) ? global : NULL;
}

Map changed_globals(Handles *handles, const Op *module)
{
    Map changed = {0};
    FOR_EACH_FUNCTION(function, module)
        for (int i = 0; i < op_body(function)->argument_count; i++) {
            Op *global = bound_global(handles, function, i);
            if (global && handles_use(handles, function)->changes[i])
                *map_slot_pointer(handles->context->arena, &changed, global) = global;
        }
    return changed;
}

typedef struct {
    Arena *arena;
    Map names;
} Named;

static void note_named(void *user, const char *name)
{
    Named *named = user;
    *map_slot(named->arena, &named->names, text_of(name)) = named;
}

void erase_unused_globals(Context *context, Op *module)
{
    Named named = {.arena = context->arena};
    FOR_EACH_NESTED_OP(op, module)
        op_visit_symbols(op, note_named, &named);
    FOR_EACH_OP(op, op_body(module))
        if (is_global(op) && !map_get(&named.names, text_of(symbol_name(op))))
            op_erase(context, op);
}
