/* Puts a signature's inputs in the order that the user names, for callers that pass them by position. */
#include "compiler/ir/module.h"
#include "compiler/passes/passes.h"

static void mark_called(void *called, const char *name)
{
    const char **wanted = called;
    if (*wanted && string_equal(*wanted, name))
        *wanted = NULL;
}

static bool is_called(const Op *function)
{
    const char *name = symbol_name(function);
    FOR_EACH_NESTED_OP(op, op_module(function))
        op_visit_symbols(op, mark_called, (void *)&name);
    return !name;
}

/* Among the first `count`, or -1. */
static int find_input(Context *context, const Op *function, int count, Text name)
{
    for (int i = 0; i < count; i++)
        if (text_is(name, function_port_name(context, function, INPUTS, i)))
            return i;
    return -1;
}

static void move_to_end(Context *context, Op *function, int index)
{
    Block *body = op_body(function);
    Value *old = body->arguments[index], *moved = block_add_argument(context, body, old->type);
    moved->name = old->name;
    Attrs attrs = function_port_attrs(function, INPUTS, index);
    for (int i = 0; i < (int)attrs.count; i++)
        function_set_port_attr(context, function, INPUTS, moved->index, attrs.items[i].name,
                               attrs.items[i].value);
    value_replace_uses(context, old, moved);
    function_remove_argument(context, function, index);
}

static void run(const PassContext *pass, Op *function)
{
    Context *context = pass->context;
    if (!symbol_is_public(function))
        return;
    if (is_called(function)) {
        report_error(context->diagnostics, NULL, "order-inputs: '%s' is also called; run 'inline' first",
                     symbol_name(function));
        return;
    }
    /* An input without a name of its own is known by its position, which is about to change. */
    int left = op_body(function)->argument_count;
    Buffer all = {.arena = context->arena};
    for (int i = 0; i < left; i++) {
        const char *name = function_port_name(context, function, INPUTS, i);
        function_set_port_attr(context, function, INPUTS, i, INTERFACE_NAME_ATTR, attr_string(context, name));
        buffer_format(&all, "%s%s", i ? "," : "", name);
    }
    int index = 0;
    Text rest = text_of(pass->texts[0]), name;
    while (index >= 0 && *pass->texts[0] && text_split(&rest, ',', &name))
        if ((index = find_input(context, function, left--, text_trim(name))) >= 0)
            move_to_end(context, function, index);
    if (index < 0 || left > 0)
        report_error(context->diagnostics, NULL,
                     "--input-order must name each input of '%s' once: they are %s, not %s",
                     function_signature_key(function), buffer_string(&all), pass->texts[0]);
}

static const PassOption options[] = {
    {.name = "names", .summary = "Every input, with commas between", .is_text = true},
    {0},
};

const Pass order_inputs_pass = {
    .name = "order-inputs",
    .summary = "Put the inputs in the given order",
    .anchor = ANCHOR_FUNCTION,
    .options = options,
    .changes_values = true,
    .run = run,
};
