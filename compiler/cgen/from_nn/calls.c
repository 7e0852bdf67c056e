/* The nn ops that index, or work along an axis. */
#include "compiler/cgen/from_nn/lower.h"

static Value *size_list(Builder *b, Ints sizes)
{
    const Type *type = type_tensor(b->context, ELEMENT_I64, SHAPE(sizes.count));
    return cgen_constant(b, constant_integers(b->context, type, sizes.items));
}

/* The indices pick along `depth` axes from `axis` on. */
static Value *gather(Builder *b, const Op *op, int axis, int depth, int64_t picks)
{
    Context *context = b->context;
    const Type *type = op->results[0]->type;
    const Shape *shape = &op->operands[0]->type->shape;
    int batch_rank = (int)op_int(op, "batch_dims");
    int64_t batches = shape_product(shape, 0, batch_rank);
    Value *indices = cgen_cast(b, op->operands[1], ELEMENT_I64);
    Ints arguments =
        INTS(batches, shape_product(shape, batch_rank, axis), shape_product(shape, axis, axis + depth),
             shape_product(shape, axis + depth, shape->rank), picks / batches, depth);
    return cgen_emit(
        b, CGEN_CALL, VALUES(op->operands[0], indices, size_list(b, (Ints){shape->dims + axis, depth})),
        ATTRS({"kernel", cgen_kernel(context, "gather", type->element)},
              {"arguments", attr_ints(context, arguments)}, {"checked", attr_bool(context, true)}),
        type);
}

static int64_t count_tuples(const Type *indices)
{
    return shape_product(&indices->shape, 0, indices->shape.rank - 1);
}

bool cgen_lower_gather(Builder *b, Op *op, Value **results)
{
    results[0] = gather(b, op, (int)op_int(op, "axis"), 1, type_count(op->operands[1]->type));
    return true;
}

bool cgen_lower_gather_nd(Builder *b, Op *op, Value **results)
{
    const Type *indices = op->operands[1]->type;
    results[0] =
        gather(b, op, (int)op_int(op, "batch_dims"), (int)type_dim(indices, -1), count_tuples(indices));
    return true;
}

bool cgen_lower_scatter_nd(Builder *b, Op *op, Value **results)
{
    Context *context = b->context;
    Value *x = op->operands[0], *indices = cgen_cast(b, op->operands[1], ELEMENT_I64);
    const Shape *shape = &x->type->shape;
    int depth = (int)type_dim(indices->type, -1);
    Ints arguments = INTS(shape_product(shape, depth, shape->rank), count_tuples(indices->type), depth,
                          op_choice(op, "reduction"));
    results[0] =
        cgen_emit(b, CGEN_CALL, VALUES(x, indices, size_list(b, (Ints){shape->dims, depth}), op->operands[2]),
                  ATTRS({"kernel", cgen_kernel(context, "scatter", x->type->element)},
                        {"arguments", attr_ints(context, arguments)}, {"updates", attr_bool(context, true)},
                        {"checked", attr_bool(context, true)}),
                  x->type);
    return true;
}

bool cgen_lower_update_slice(Builder *b, Op *op, Value **results)
{
    Context *context = b->context;
    Value *x = op->operands[0], *update = op->operands[1];
    const Shape *whole = &x->type->shape, *part = &update->type->shape;
    if (!type_count(update->type) || shape_equal(whole, part)) {
        results[0] = type_count(update->type) ? update : x;
        return true;
    }
    int rank = whole->rank, last_partial = rank - 1;
    while (whole->dims[last_partial] == part->dims[last_partial])
        last_partial--;
    int64_t sizes[2 * MAX_RANK];
    memcpy(sizes, whole->dims, (size_t)rank * sizeof *sizes);
    memcpy(sizes + rank, part->dims, (size_t)rank * sizeof *sizes);
    Value *starts = cgen_cast(b, op->operands[2], ELEMENT_I64);
    Ints arguments = INTS(rank, type_count(update->type), shape_product(part, last_partial, rank));
    results[0] =
        cgen_emit(b, CGEN_CALL, VALUES(x, update, starts, size_list(b, (Ints){sizes, 2 * rank})),
                  ATTRS({"kernel", cgen_kernel(context, "update_slice", x->type->element)},
                        {"arguments", attr_ints(context, arguments)}, {"updates", attr_bool(context, true)}),
                  x->type);
    return true;
}

/* The kernel is told of x as [outer, size, inner], and then the options. */
static Value *along_axis(Builder *b, const Op *op, const char *kernel, Ints options, Element result)
{
    Context *context = b->context;
    Value *x = op->operands[0];
    const Shape *shape = &x->type->shape;
    int axis = (int)op_int(op, "axis");
    Shape arguments =
        SHAPE(shape_product(shape, 0, axis), shape->dims[axis], shape_product(shape, axis + 1, shape->rank));
    for (int i = 0; i < options.count; i++)
        shape_append(&arguments, options.items[i]);
    return cgen_emit(b, CGEN_CALL, VALUES(x),
                     ATTRS({"kernel", cgen_kernel(context, kernel, x->type->element)},
                           {"arguments", attr_ints(context, ints_of_shape(&arguments))}),
                     type_with_element(context, op->results[0]->type, result));
}

bool cgen_lower_arg(Builder *b, Op *op, Value **results)
{
    Value *indices = along_axis(b, op, "arg_best", INTS(nn_is(op, NN_ARG_MAX)), ELEMENT_I64);
    results[0] = cgen_cast(b, indices, op->results[0]->type->element);
    return true;
}

bool cgen_lower_scan(Builder *b, Op *op, Value **results)
{
    Ints options = INTS(nn_is(op, NN_CUMPROD), op_bool(op, "exclusive"), op_bool(op, "reverse"));
    results[0] = along_axis(b, op, "scan", options, op->results[0]->type->element);
    return true;
}

bool cgen_lower_top_k(Builder *b, Op *op, Value **results)
{
    Context *context = b->context;
    const Type *x = op->operands[0]->type, *types[] = {op->results[0]->type, op->results[1]->type};
    Ints arguments = INTS(count_tuples(x), type_dim(x, -1), type_dim(types[0], -1));
    Op *call = build_typed(b, &cgen_ops[CGEN_CALL], VALUES(op->operands[0]),
                           ATTRS({"kernel", cgen_kernel(context, "top_k", x->element)},
                                 {"arguments", attr_ints(context, arguments)}),
                           types, 2);
    results[0] = call->results[0];
    results[1] = call->results[1];
    return true;
}
