/* Conversion between dialects, and the one error that lists all that was refused. */
#include "compiler/ir/module.h"
#include "compiler/ir/rewrite.h"

enum { NODES_LISTED = 3 };

typedef struct {
    const char *name, *reason;
    const char *nodes[NODES_LISTED];
    size_t count;
} Refusal;

typedef struct Refusals {
    VECTOR(Refusal *) list;
    Map by_text;
    Map tainted; /* the ops that stay unconverted */
    size_t count;
} Refusals;

static Refusals *refusals_of(Context *context)
{
    if (!context->refusals)
        context->refusals = NEW(context->arena, Refusals);
    return context->refusals;
}

bool refuse(Context *context, const Op *op, const char *format, ...)
{
    Arena *arena = context->arena;
    Refusals *refusals = refusals_of(context);
    Buffer reason = {.arena = arena};
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&reason, format, arguments);
    va_end(arguments);

    void **slot = map_slot(arena, &refusals->by_text,
                           text_of(string_format(arena, "%s %s", op->info->name, reason.data)));
    if (!*slot) {
        Refusal *first = NEW(arena, Refusal);
        *first = (Refusal){.name = op->info->name, .reason = reason.data};
        PUSH(arena, refusals->list, first);
        *slot = first;
    }
    Refusal *refusal = *slot;
    if (refusal->count < NODES_LISTED)
        refusal->nodes[refusal->count] = op->source;
    refusal->count++;
    refusals->count++;
    return false;
}

static void append_refusal(Buffer *out, const Refusal *refusal)
{
    buffer_format(out, "\n  %s (%zu", refusal->name, refusal->count);
    for (size_t i = 0; i < refusal->count && i < NODES_LISTED; i++)
        if (refusal->nodes[i][0])
            buffer_format(out, "%s'%s'", i ? ", " : ": ", refusal->nodes[i]);
    buffer_format(out, "%s): %s", refusal->count > NODES_LISTED ? ", ..." : "", refusal->reason);
}

void report_refusals(Context *context, const char *goal)
{
    const Refusals *refusals = context->refusals;
    context->refusals = NULL;
    if (!refusals || !refusals->count)
        return;
    /* The first line alone names every op, for those who see no more than that. */
    Buffer message = {.arena = context->arena};
    Map named = {0};
    buffer_format(&message, "%zu op%s cannot be %s:", refusals->count, refusals->count == 1 ? "" : "s", goal);
    for (size_t i = 0; i < refusals->list.count; i++) {
        void **slot = map_slot(context->arena, &named, text_of(refusals->list.items[i]->name));
        if (!*slot)
            buffer_format(&message, "%s %s", i ? "," : "", refusals->list.items[i]->name);
        *slot = refusals->list.items[i];
    }
    for (size_t i = 0; i < refusals->list.count; i++)
        append_refusal(&message, refusals->list.items[i]);
    /* An error that came after a refusal is most likely its echo. */
    if (context->diagnostics->failure == FAILURE_MODEL) {
        context->diagnostics->failure = FAILURE_NONE;
        context->diagnostics->list.count--;
    }
    report_error(context->diagnostics, refusals->list.items[0]->nodes[0], "%s", message.data);
}

static bool is_tainted(const Refusals *refusals, const Op *op)
{
    for (const Op *user = op; user && refusals->count; user = op_walk_next(op, user))
        for (int i = 0; i < user->operand_count; i++)
            if (user->operands[i]->producer &&
                map_get_pointer(&refusals->tainted, user->operands[i]->producer))
                return true;
    return false;
}

/* Says which of the user's ops an error in the ops that replace it is about. */
static void name_culprit(Context *context, const Op *op)
{
    Diagnostics *diagnostics = context->diagnostics;
    Diagnostic *error = &diagnostics->list.items[diagnostics->list.count - 1];
    if (diagnostics->failure != FAILURE_MODEL || strstr(error->message, op->info->name))
        return;
    error->message = string_format(context->arena, "in '%s': %s", op->info->name, error->message);
    if (!error->location[0])
        error->location = string_printable(context->arena, op->source);
}

static bool convert_op(Context *context, Op *op, Lowering lowering)
{
    Builder b = builder_before(context, op);
    Value **results = NEW_ARRAY(context->arena, Value *, op->result_count);
    size_t refused = refusals_of(context)->count;
    bool converted = lowering(&b, op, results);
    if (failed(context)) {
        name_culprit(context, op);
        return false;
    }
    if (refusals_of(context)->count > refused)
        return false;
    if (!converted)
        return refuse(context, op, "this form of it is not supported");
    for (int i = 0; i < op->result_count; i++)
        if (!results[i] && op->results[i]->uses)
            return refuse(context, op, "its output %d is not supported", i);
    if (!op->erased)
        replace_op(&b, op, results);
    return true;
}

void convert_block(Context *context, Block *block, const Conversion *conversion)
{
    Refusals *refusals = refusals_of(context);
    FOR_EACH_OP(op, block) {
        bool done = !failed(context) && !is_tainted(refusals, op);
        if (op_in_dialect(op, conversion->dialect) ||
            (conversion->companion && op_in_dialect(op, conversion->companion))) {
            Lowering lowering = conversion->find(op);
            if (!lowering)
                done = refuse(context, op, "%s",
                              conversion->obstacle ? conversion->obstacle(op) : "not supported");
            else if (done)
                done = convert_op(context, op, lowering);
        } else {
            for (int i = 0; i < op->region_count; i++)
                convert_block(context, op->regions[i], conversion);
        }
        if (!done)
            *map_slot_pointer(context->arena, &refusals->tainted, op) = op;
    }
}

void convert_module(Context *context, Op *module, const Conversion *conversion)
{
    erase_dead_ops(context, module);
    if (keep_going(context))
        convert_block(context, op_body(module), conversion);
    report_refusals(context, conversion->goal);
    if (!failed(context))
        erase_dead_ops(context, module);
}
