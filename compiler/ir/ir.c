/* The structure of the IR: making, linking and walking ops. */
#include "compiler/ir/ir.h"

#include "compiler/ir/module.h"

static void link_use(Op *op, int index, Value *value)
{
    Use *use = &op->uses[index];
    *use = (Use){.user = op, .index = index, .next = value->uses};
    if (value->uses)
        value->uses->previous = use;
    value->uses = use;
    op->operands[index] = value;
}

static void unlink_use(Op *op, int index)
{
    const Use *use = &op->uses[index];
    if (use->previous)
        use->previous->next = use->next;
    else
        op->operands[index]->uses = use->next;
    if (use->next)
        use->next->previous = use->previous;
}

static void link_operands(Context *context, Op *op, Values operands)
{
    op->operand_count = operands.count;
    op->operands = arena_allocate_in(context->arena, SHELF_VALUES, (size_t)operands.count, sizeof(Value *));
    op->uses = NEW_ARRAY(context->arena, Use, operands.count);
    for (int i = 0; i < operands.count; i++)
        link_use(op, i, operands.items[i]);
}

static void unlink_operands(Op *op)
{
    for (int i = 0; i < op->operand_count; i++)
        unlink_use(op, i);
}

static Value *new_value(Context *context, const Type *type, int index)
{
    Value *value = arena_allocate_in(context->arena, SHELF_VALUES, 1, sizeof(Value));
    value->type = type;
    value->index = index;
    value->number = context->next_value++;
    return value;
}

Op *op_create(Context *context, const OpInfo *info, const char *source, Values operands, Attrs attributes,
              const Type *const *result_types, int result_count, int region_count)
{
    Op *op = arena_allocate_in(context->arena, SHELF_OPS, 1, sizeof(Op));
    op->info = info;
    op->source = source ? source : "";
    op->attributes = attrs_normalize(context, attributes);
    link_operands(context, op, operands);
    op->result_count = result_count;
    op->results = arena_allocate_in(context->arena, SHELF_VALUES, (size_t)result_count, sizeof(Value *));
    for (int i = 0; i < result_count; i++) {
        op->results[i] = new_value(context, result_types[i], i);
        op->results[i]->producer = op;
    }
    op->region_count = region_count;
    op->regions = NEW_ARRAY(context->arena, Block *, region_count);
    for (int i = 0; i < region_count; i++) {
        op->regions[i] = NEW(context->arena, Block);
        op->regions[i]->parent = op;
    }
    return op;
}

/* The op keeps its own links, so that a walk that stands on it can go on. */
static void unlink_op(Op *op)
{
    *(op->previous ? &op->previous->next : &op->block->first) = op->next;
    *(op->next ? &op->next->previous : &op->block->last) = op->previous;
}

void op_insert(Context *context, Op *op, Block *block, Op *before)
{
    if (op == before)
        return;
    if (op->block)
        unlink_op(op);
    op->block = block;
    op->next = before;
    op->previous = before ? before->previous : block->last;
    *(op->previous ? &op->previous->next : &block->first) = op;
    *(before ? &before->previous : &block->last) = op;
    context->changes++;
}

/* The first op in the regions from that one on. */
static Op *first_in_regions(const Op *op, int region)
{
    for (; region < op->region_count; region++)
        if (op->regions[region]->first)
            return op->regions[region]->first;
    return NULL;
}

void op_erase(Context *context, Op *op)
{
    if (op->erased)
        return;
    /* The innermost go first, without recursion. */
    for (Op *current = op;;) {
        Op *inner = first_in_regions(current, 0);
        if (inner) {
            current = inner;
            continue;
        }
        unlink_operands(current);
        if (current->block)
            unlink_op(current);
        current->erased = true;
        if (current == op || !current->block)
            break;
        current = current->block->parent;
    }
    context->changes++;
}

void op_set_operand(Context *context, Op *op, int index, Value *value)
{
    if (op->operands[index] == value)
        return;
    unlink_use(op, index);
    link_use(op, index, value);
    context->changes++;
}

void op_set_operands(Context *context, Op *op, Values operands)
{
    unlink_operands(op);
    link_operands(context, op, operands);
    context->changes++;
}

void op_set_attr(Context *context, Op *op, const char *name, const Attr *value)
{
    if (attr_equal(op_attr(op, name), value))
        return;
    op->attributes = attrs_with(context, op->attributes, name, value);
    context->changes++;
}

void op_set_source(Context *context, Op *op, const char *source)
{
    context->changes += !string_equal(op->source, source);
    op->source = source;
}

static Op *clone_at_depth(Context *context, const Op *op, Map *values, int depth)
{
    Arena *arena = context->arena;
    Value **operands = NEW_ARRAY(arena, Value *, op->operand_count);
    const Type **types = NEW_ARRAY(arena, const Type *, op->result_count);
    for (int i = 0; i < op->operand_count; i++) {
        Value *mapped = map_get_pointer(values, op->operands[i]);
        operands[i] = mapped ? mapped : op->operands[i];
    }
    for (int i = 0; i < op->result_count; i++)
        types[i] = op->results[i]->type;
    Op *copy = op_create(context, op->info, op->source, (Values){operands, op->operand_count}, NO_ATTRS,
                         types, op->result_count, op->region_count);
    copy->attributes = op->attributes;
    if (op->ports)
        function_copy_ports(context, op, copy);
    for (int i = 0; i < op->result_count; i++)
        *map_slot_pointer(arena, values, op->results[i]) = copy->results[i];
    if (depth > MAX_REGION_DEPTH) {
        op_error(context, op, "lies within more than %d regions, the limit", MAX_REGION_DEPTH);
        return copy;
    }
    for (int i = 0; i < op->region_count; i++) {
        const Block *region = op->regions[i];
        for (int k = 0; k < region->argument_count; k++) {
            Value *argument = block_add_argument(context, copy->regions[i], region->arguments[k]->type);
            *map_slot_pointer(arena, values, region->arguments[k]) = argument;
        }
        FOR_EACH_OP(inner, region)
            op_insert(context, clone_at_depth(context, inner, values, depth + 1), copy->regions[i], NULL);
    }
    return copy;
}

Op *op_clone(Context *context, const Op *op, Map *values)
{
    return clone_at_depth(context, op, values, 0);
}

Value *block_add_argument(Context *context, Block *block, const Type *type)
{
    if ((size_t)block->argument_count == block->argument_capacity)
        block->arguments =
            vector_grow(context->arena, block->arguments, &block->argument_capacity, sizeof(Value *));
    Value *argument = new_value(context, type, block->argument_count);
    argument->block = block;
    block->arguments[block->argument_count++] = argument;
    context->changes++;
    return argument;
}

void block_remove_argument(Context *context, Block *block, int index)
{
    block->argument_count--;
    for (int i = index; i < block->argument_count; i++) {
        block->arguments[i] = block->arguments[i + 1];
        block->arguments[i]->index = i;
    }
    context->changes++;
}

void value_set_type(Context *context, Value *value, const Type *type)
{
    if (value->type == type)
        return;
    value->type = type;
    value->fact = NULL;
    context->changes++;
}

void value_replace_uses(Context *context, Value *value, Value *replacement)
{
    while (value != replacement && value->uses)
        op_set_operand(context, value->uses->user, value->uses->index, replacement);
}

const Constant *value_constant(const Value *value)
{
    const Op *op = value->producer;
    return op && op->info->traits & CONSTANT ? op_constant(op, "value") : NULL;
}

const char *value_source(const Value *value)
{
    if (value->producer)
        return value->producer->source;
    const Op *owner = value->block ? value->block->parent : NULL;
    const Attr *name = owner ? function_port_attr(owner, INPUTS, value->index, INTERFACE_NAME_ATTR) : NULL;
    return name && name->kind == ATTR_STRING ? name->text.data : "";
}

unsigned op_traits(const Op *op)
{
    unsigned traits = op->info->traits;
    return traits & CUSTOM && !op_bool(op, "has_side_effect") ? traits | PURE : traits;
}

static bool all_have_trait(const Op *op, unsigned traits)
{
    if (!(op_traits(op) & traits))
        return false;
    FOR_EACH_NESTED_OP(inner, op)
        if (!(op_traits(inner) & traits))
            return false;
    return true;
}

bool op_is_pure(const Op *op)
{
    return all_have_trait(op, PURE);
}

bool op_is_dead(const Op *op)
{
    for (int i = 0; i < op->result_count; i++)
        if (op->results[i]->uses)
            return false;
    return !(op->info->traits & (TERMINATOR | SYMBOL)) && all_have_trait(op, PURE | READS);
}

Op *op_next_alive(const Op *op)
{
    Op *next = op->next;
    while (next && next->erased)
        next = next->next;
    return next;
}

Op *op_walk_next(const Op *root, const Op *op)
{
    Op *next = first_in_regions(op, 0);
    while (!next && op != root) {
        const Op *parent = op->block->parent;
        next = op_next_alive(op);
        if (!parent)
            break;
        for (int i = 0; !next && i < parent->region_count; i++)
            if (parent->regions[i] == op->block)
                next = first_in_regions(parent, i + 1);
        op = parent;
    }
    return next;
}
