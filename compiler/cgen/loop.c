#include "compiler/cgen/loop.h"

#include "compiler/ir/module.h"

Access access_in_order(Ints sizes)
{
    Access access = {0};
    uint64_t stride = 1; /* may wrap in an empty tensor, which no loop reads */
    for (int axis = sizes.count - 1; axis >= 0; axis--) {
        access.strides[axis] = (int64_t)stride;
        stride *= (uint64_t)sizes.items[axis];
    }
    return access;
}

Access access_broadcast(const Shape *tensor, const Shape *to)
{
    Access own = access_in_order(ints_of_shape(tensor)), access = {0};
    for (int axis = 0; axis < tensor->rank; axis++)
        access.strides[to->rank - tensor->rank + axis] = tensor->dims[axis] == 1 ? 0 : own.strides[axis];
    return access;
}

Loop loop_over(const Shape *shape)
{
    Loop loop = {.rank = shape->rank, .write = access_in_order(ints_of_shape(shape))};
    memcpy(loop.sizes, shape->dims, (size_t)shape->rank * sizeof *loop.sizes);
    return loop;
}

static Access access_of(Ints numbers)
{
    Access access = {.start = numbers.items[0]};
    memcpy(access.strides, numbers.items + 1, (size_t)(numbers.count - 1) * sizeof *access.strides);
    return access;
}

Loop loop_of(Context *context, const Op *op)
{
    Ints sizes = op_ints(op, "sizes");
    Loop loop = {
        .rank = sizes.count, .write = access_of(op_ints(op, "writes")), .updates = op_bool(op, "updates")};
    for (int axis = 0; axis < sizes.count; axis++)
        loop.sizes[axis] = sizes.items[axis];
    loop.reads.items = NEW_ARRAY(context->arena, Read, op->operand_count);
    loop.reads.capacity = (size_t)op->operand_count;
    for (int i = 0; i < op->operand_count; i++)
        loop_read(context, &loop, op->operands[i], access_of(op_attr(op, "reads")->array.items[i]->ints));
    return loop;
}

int64_t loop_rounds(const Loop *loop)
{
    int64_t rounds = 1;
    for (int axis = 0; axis < loop->rank; axis++)
        rounds *= loop->sizes[axis];
    return rounds;
}

bool loop_same_access(const Loop *loop, const Access *a, const Access *b)
{
    for (int axis = 0; axis < loop->rank; axis++)
        if (loop->sizes[axis] != 1 && a->strides[axis] != b->strides[axis])
            return false;
    return a->start == b->start;
}

bool loop_is_in_order(const Loop *loop, const Access *access, const Type *type)
{
    Access in_order = access_in_order((Ints){loop->sizes, loop->rank});
    return loop_rounds(loop) == type_count(type) && loop_same_access(loop, access, &in_order);
}

void loop_read(Context *context, Loop *loop, Value *tensor, Access access)
{
    PUSH(context->arena, loop->reads, (Read){tensor, access});
}

void loop_update(Context *context, Loop *loop, Value *tensor)
{
    loop->updates = true;
    loop_read(context, loop, tensor, loop->write);
}

/* The entries for the axes that are kept, after `start` if there is one. */
static const Attr *axis_list(Context *context, const Loop *loop, const int64_t *start, const int64_t *entries)
{
    int64_t numbers[MAX_LOOP_AXES + 1];
    int count = 0;
    if (start)
        numbers[count++] = *start;
    for (int axis = 0; axis < loop->rank; axis++)
        if (loop->sizes[axis] != 1)
            numbers[count++] = entries[axis];
    return attr_ints(context, (Ints){numbers, count});
}

static const Constant *sole_number(Context *context, const Loop *loop, size_t read)
{
    const Constant *constant = value_constant(loop->reads.items[read].tensor);
    if (!constant || (loop->updates && read == 0))
        return NULL;
    bool is_short = constant->is_splat || type_count(constant->type) <= SMALL_CONSTANT_ELEMENTS;
    return is_short && constant_is_uniform(context, constant, NULL) ? constant : NULL;
}

Body loop_begin(Builder *b, const Loop *loop, const Type *result)
{
    Context *context = b->context;
    Value **operands = NEW_ARRAY(context->arena, Value *, loop->reads.count);
    const Attr **accesses = NEW_ARRAY(context->arena, const Attr *, loop->reads.count);
    int count = 0;
    for (size_t i = 0; i < loop->reads.count; i++) {
        const Read *read = &loop->reads.items[i];
        if (sole_number(context, loop, i))
            continue;
        operands[count] = read->tensor;
        accesses[count++] = axis_list(context, loop, &read->access.start, read->access.strides);
    }
    Op *op = build_typed(b, &cgen_ops[CGEN_LOOP], (Values){operands, count},
                         ATTRS({"sizes", axis_list(context, loop, NULL, loop->sizes)},
                               {"reads", attr_array(context, accesses, count)},
                               {"writes", axis_list(context, loop, &loop->write.start, loop->write.strides)},
                               {"updates", loop->updates ? attr_bool(context, true) : NULL}),
                         &result, 1);
    Body body = {builder_at_end(context, op_body(op), b->source), op,
                 NEW_ARRAY(context->arena, Value *, loop->reads.count)};
    for (size_t i = 0; i < loop->reads.count; i++) {
        const Constant *number = sole_number(context, loop, i);
        Element element = loop->reads.items[i].tensor->type->element;
        body.elements[i] =
            number ? body_constant(&body, element, number->data)
                   : block_add_argument(context, op_body(op), type_tensor(context, element, SCALAR_SHAPE));
    }
    return body;
}

Value *loop_finish(Body *body, Value *element)
{
    build_typed(&body->b, &cgen_ops[CGEN_YIELD], VALUES(element), NO_ATTRS, NULL, 0);
    return body->op->results[0];
}

Value *body_constant(Body *body, Element element, const void *data)
{
    Context *context = body->b.context;
    const Type *type = type_tensor(context, element, SCALAR_SHAPE);
    Attrs value = ATTRS({"value", attr_constant(context, constant_copy(context, type, data))});
    return build_typed(&body->b, &cgen_ops[CGEN_CONSTANT], NO_VALUES, value, &type, 1)->results[0];
}

Value *body_number(Body *body, Element element, double number)
{
    Scalar scalar;
    Tensor tensor = scalar_tensor(&scalar, element);
    tensor_set_float(&tensor, 0, number);
    return body_constant(body, element, tensor.data);
}

Value *body_apply(Body *body, NnOp code, Values operands, Element result)
{
    const Type *type = type_tensor(body->b.context, result, SCALAR_SHAPE);
    return build_typed(&body->b, &cgen_scalars[code].info, operands, NO_ATTRS, &type, 1)->results[0];
}

Value *view_root(Value *value)
{
    while (cgen_is(value->producer, CGEN_VIEW))
        value = value->producer->operands[0];
    return value;
}
