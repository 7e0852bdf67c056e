/* tf_executor wraps each node in an island, and those in a graph. They are printed in an order that keeps
 * their control edges, and here order is all that counts, so the wrapping can go. */
#include "compiler/ir/op_parser.h"
#include "compiler/tf/text/text.h"

#define CONTROL "!tf_executor.control"

static const OpInfo executor_ops[] = {
    {.name = "tf_executor.graph", .result_count = ANY_COUNT, .region_count = 1, .any_attributes = true},
    {.name = "tf_executor.island",
     .max_operands = ANY_COUNT,
     .result_count = ANY_COUNT,
     .region_count = 1,
     .any_attributes = true},
    {.name = "tf_executor.fetch", .traits = TERMINATOR, .max_operands = ANY_COUNT, .any_attributes = true},
    {.name = "tf_executor.yield", .traits = TERMINATOR, .max_operands = ANY_COUNT, .any_attributes = true},
};

enum { GRAPH, ISLAND, FETCH, YIELD };

static const OpInfo *find_op(Context *context, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(executor_ops); i++)
        if (string_equal(name, executor_ops[i].name))
            return &executor_ops[i];
    report_error(context->diagnostics, NULL,
                 "'%s' is not supported in text; compile the SavedModel or GraphDef itself", name);
    return NULL;
}

static bool is_control(const Value *value)
{
    return string_equal(value->type->text, CONTROL);
}

static void parse_wrapped(OpParser *r, Block *body)
{
    Context *context = r->p->context;
    scan_peek(r->p);
    Op *op = parse_generic(r);
    op_insert(context, op, body, NULL);
    for (int i = 0; i < op->result_count; i++)
        PUSH(context->arena, r->unnumbered, op->results[i]);
    Builder b = builder_at_end(context, body, "");
    build_typed(&b, &executor_ops[YIELD], op_results(op), NO_ATTRS, NULL, 0);
}

/* graph {...}, island(%controls) {...}, and island(%controls) wraps "tf.Op"(...) */
static Op *parse_op(OpParser *r, const OpInfo *info)
{
    Parser *p = r->p;
    if (info->traits & TERMINATOR)
        return parse_terminator(r, info);
    ValueList controls = scan_peek(p) == '(' ? parse_uses(r) : (ValueList){0};
    Block *body = NEW(p->context->arena, Block);
    if (scan_keyword(p, "wraps"))
        parse_wrapped(r, body);
    else
        parse_region(r, body);
    TypeList types = {0};
    for (int i = 0; body->last && i < body->last->operand_count; i++)
        if (!is_control(body->last->operands[i]))
            PUSH(p->context->arena, types, body->last->operands[i]->type);
    if (info == &executor_ops[ISLAND])
        PUSH(p->context->arena, types, type_other(p->context, CONTROL));
    Op *op =
        op_create(p->context, info, "", (Values){controls.items, (int)controls.count},
                  scan_peek(p) == '{' ? parse_dictionary(p) : NO_ATTRS, types.items, (int)types.count, 1);
    op->regions[0] = body;
    body->parent = op;
    return op;
}

const Dialect tf_executor_dialect = {.name = "tf_executor", .find_op = find_op, .parse_op = parse_op};

static bool is_wrapper(const Op *op)
{
    return op->info == &executor_ops[GRAPH] || op->info == &executor_ops[ISLAND];
}

static void unwrap(Context *context, Op *wrapper)
{
    Block *body = op_body(wrapper);
    const Op *end = body->last;
    bool fits = end && end->info->traits & TERMINATOR && !body->argument_count;
    for (int i = 0; fits && i < wrapper->result_count; i++) {
        Value *result = wrapper->results[i];
        if (i < end->operand_count && !is_control(result))
            value_replace_uses(context, result, end->operands[i]);
        fits = !result->uses;
    }
    if (!fits) {
        op_error(context, wrapper,
                 "must end by giving its results, and only tf_executor's ops may wait for it");
        return;
    }
    while (body->first != end) {
        if (!body->first->source[0])
            op_set_source(context, body->first, wrapper->source);
        op_insert(context, body->first, wrapper->block, wrapper);
    }
    op_erase(context, wrapper);
}

static void drop_control_operands(Context *context, Op *op)
{
    ValueList kept = {0};
    for (int i = 0; i < op->operand_count; i++)
        if (!is_control(op->operands[i]))
            PUSH(context->arena, kept, op->operands[i]);
    op_set_operands(context, op, (Values){kept.items, (int)kept.count});
}

void tf_flatten_graphs(Context *context, Op *module)
{
    VECTOR(Op *) wrappers = {0};
    FOR_EACH_NESTED_OP(op, module) {
        if (op_in_dialect(op, "tf_executor"))
            drop_control_operands(context, op);
        if (is_wrapper(op))
            PUSH(context->arena, wrappers, op);
    }
    while (wrappers.count && !failed(context))
        unwrap(context, wrappers.items[--wrappers.count]);
}
