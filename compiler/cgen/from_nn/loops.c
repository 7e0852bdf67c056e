/* The nn ops that become loops. */
#include <math.h>

#include "compiler/cgen/from_nn/lower.h"
#include "compiler/nn/known.h"
#include "compiler/nn/slice.h"

/* From this length on, a row is summed by a kernel. */
enum { LONG_ROW = 32 };

static Access access_of_tensor(const Type *type)
{
    return access_in_order(ints_of_shape(&type->shape));
}

static void narrow(Access *access, int64_t axis, int64_t first, int64_t step)
{
    access->start += first * access->strides[axis];
    access->strides[axis] *= step;
}

bool cgen_lower_elementwise(Builder *b, Op *op, Value **results)
{
    const Type *type = op->results[0]->type;
    Element element = op->operands[op->operand_count - 1]->type->element;
    NnOp code = nn_code(op);
    if (!cgen_formula(code, element))
        return refuse(b->context, op, "C has no formula for %s", element_info[element].numpy_name);
    Loop loop = loop_over(&type->shape);
    for (int i = 0; i < op->operand_count; i++)
        loop_read(b->context, &loop, op->operands[i],
                  access_broadcast(&op->operands[i]->type->shape, &type->shape));
    Body body = loop_begin(b, &loop, type);
    Value *operands[3] = {0};
    int count = op->operand_count;
    memcpy(operands, body.elements, (size_t)count * sizeof *operands);
    if (code == NN_CLAMP) {
        operands[count++] = body_number(&body, element, op_float(op, "min"));
        operands[count++] = body_number(&body, element, op_float(op, "max"));
    } else if (code == NN_NOT && element == ELEMENT_BOOL) {
        operands[count++] = body_number(&body, element, 0);
        code = NN_EQUAL;
    }
    results[0] = loop_finish(&body, body_apply(&body, code, (Values){operands, count}, type->element));
    return true;
}

static bool rearrange(Builder *b, const Op *op, Access access, Value **results)
{
    results[0] = cgen_rearrange(b, op->operands[0], access, op->results[0]->type->shape);
    return true;
}

bool cgen_lower_transpose(Builder *b, Op *op, Value **results)
{
    Ints permutation = op_ints(op, "permutation");
    Access own = access_of_tensor(op->operands[0]->type), access = {0};
    for (int axis = 0; axis < permutation.count; axis++)
        access.strides[axis] = own.strides[permutation.items[axis]];
    return rearrange(b, op, access, results);
}

bool cgen_lower_broadcast(Builder *b, Op *op, Value **results)
{
    return rearrange(b, op, access_broadcast(&op->operands[0]->type->shape, &op->results[0]->type->shape),
                     results);
}

bool cgen_lower_tile(Builder *b, Op *op, Value **results)
{
    const Type *x = op->operands[0]->type, *type = op->results[0]->type;
    Access own = access_of_tensor(x), access = {0};
    Loop loop = {0};
    for (int axis = 0; axis < x->shape.rank; axis++) {
        loop.sizes[loop.rank++] = type_dim(type, axis) / type_dim(x, axis);
        access.strides[loop.rank] = own.strides[axis];
        loop.sizes[loop.rank++] = type_dim(x, axis);
    }
    loop.write = access_in_order((Ints){loop.sizes, loop.rank});
    loop_read(b->context, &loop, op->operands[0], access);
    Body body = loop_begin(b, &loop, type);
    results[0] = loop_finish(&body, body.elements[0]);
    return true;
}

bool cgen_lower_reverse(Builder *b, Op *op, Value **results)
{
    Ints axes = op_ints(op, "axes");
    Access access = access_of_tensor(op->operands[0]->type);
    for (int i = 0; i < axes.count; i++)
        narrow(&access, axes.items[i], type_dim(op->operands[0]->type, axes.items[i]) - 1, -1);
    return rearrange(b, op, access, results);
}

bool cgen_lower_slice(Builder *b, Op *op, Value **results)
{
    Ints axes = op_ints(op, "axes"), starts, ends;
    if (!nn_known_ints(b->context, op->operands[1], &starts) ||
        !nn_known_ints(b->context, op->operands[2], &ends))
        return refuse(b->context, op, "its bounds depend on data; run cgen-prepare first");
    Access access = access_of_tensor(op->operands[0]->type);
    for (int i = 0; i < axes.count; i++) {
        SliceRange range = slice_range(type_dim(op->operands[0]->type, axes.items[i]), starts.items[i],
                                       ends.items[i], ints_at(op_ints(op, "steps"), i, 1));
        narrow(&access, axes.items[i], range.first, range.step);
    }
    return rearrange(b, op, access, results);
}

/* Writes a box of those sizes from `part` into `whole`. */
static Value *insert(Builder *b, Value *whole, Access to, Value *part, Access from, const Shape *sizes)
{
    Loop loop = loop_over(sizes);
    if (!loop_rounds(&loop))
        return whole;
    loop.write = to;
    loop_update(b->context, &loop, whole);
    loop_read(b->context, &loop, part, from);
    Body body = loop_begin(b, &loop, whole->type);
    return loop_finish(&body, body.elements[1]);
}

bool cgen_lower_concat(Builder *b, Op *op, Value **results)
{
    int64_t axis = op_int(op, "axis");
    Access to = access_of_tensor(op->results[0]->type);
    results[0] = cgen_emit(b, CGEN_ALLOCATE, NO_VALUES, NO_ATTRS, op->results[0]->type);
    for (int i = 0; i < op->operand_count; i++) {
        const Type *part = op->operands[i]->type;
        results[0] = insert(b, results[0], to, op->operands[i], access_of_tensor(part), &part->shape);
        narrow(&to, axis, type_dim(part, axis), 1);
    }
    return true;
}

bool cgen_lower_pad(Builder *b, Op *op, Value **results)
{
    Ints pads;
    if (op_choice(op, "mode") != PAD_CONSTANT || !nn_known_ints(b->context, op->operands[1], &pads))
        return refuse(b->context, op, "its pads depend on data");
    const Type *x = op->operands[0]->type, *type = op->results[0]->type;
    Access from = access_of_tensor(x), to = access_of_tensor(type);
    Shape kept = x->shape;
    results[0] = cgen_rearrange(b, op->operands[2], (Access){0}, type->shape);
    for (int axis = 0; axis < kept.rank; axis++) {
        int64_t before = pads.items[2 * axis], after = pads.items[2 * axis + 1];
        kept.dims[axis] += (before < 0 ? before : 0) + (after < 0 ? after : 0);
        if (kept.dims[axis] <= 0 || !type_count(x))
            return true;
        narrow(before < 0 ? &from : &to, axis, before < 0 ? -before : before, 1);
    }
    results[0] = insert(b, results[0], to, op->operands[0], from, &kept);
    return true;
}

bool cgen_lower_reduce(Builder *b, Op *op, Value **results)
{
    static const struct {
        NnOp combiner;
        double identity; /* which an integer type saturates */
    } kinds[NN_OP_COUNT] = {[NN_REDUCE_SUM] = {NN_ADD, 0},
                            [NN_REDUCE_PROD] = {NN_MUL, 1},
                            [NN_REDUCE_MAX] = {NN_MAX, -INFINITY},
                            [NN_REDUCE_MIN] = {NN_MIN, INFINITY}};
    Context *context = b->context;
    Value *x = op->operands[0];
    const Type *type = op->results[0]->type;
    Ints axes = op_ints(op, "axes");
    NnOp combiner = kinds[nn_code(op)].combiner;
    int64_t rows = type_count(type), terms = type_count(x->type) / rows;
    if (combiner == NN_ADD && type_is_float(type) && terms >= LONG_ROW &&
        shape_product(&x->type->shape, (int)axes.items[0], value_rank(x)) == terms) {
        results[0] = cgen_emit(b, CGEN_CALL, VALUES(x),
                               ATTRS({"kernel", cgen_kernel(context, "sum_rows", type->element)},
                                     {"arguments", attr_ints(context, INTS(rows, terms))}),
                               type);
        return true;
    }
    results[0] =
        cgen_fill(b, type, type->element == ELEMENT_BOOL ? combiner == NN_MIN : kinds[nn_code(op)].identity);
    if (!terms)
        return true;
    Shape kept = x->type->shape;
    for (int i = 0; i < axes.count; i++)
        kept.dims[axes.items[i]] = 1;
    Loop loop = loop_over(&x->type->shape);
    loop.write = access_broadcast(&kept, &x->type->shape);
    loop_update(context, &loop, results[0]);
    loop_read(context, &loop, x, access_of_tensor(x->type));
    Body body = loop_begin(b, &loop, type);
    results[0] = loop_finish(&body, body_apply(&body, combiner, (Values){body.elements, 2}, type->element));
    return true;
}
