#include "compiler/nn/evaluate/packed.h"

/* A copy, in scratch memory, whose matrices are transposed. It keeps x's type, for its batch and element. */
static Tensor transpose_matrices(Context *context, const Tensor *x)
{
    Tensor result = {x->type, scratch_allocate(context->arena, type_bytes(x->type) + 1, 1)};
    if (tensor_is_empty(x))
        return result;
    AroundAxis around = around_axis(x, x->type->shape.rank - 2);
    int64_t area = around.size * around.inner;
    Walk walk = {0};
    walk_add_axis(&walk, (WalkAxis){around.outer, {area, area}});
    walk_add_axis(&walk, (WalkAxis){around.inner, {around.size, 1}});
    walk_add_axis(&walk, (WalkAxis){around.size, {1, around.inner}});
    walk_copy(context, &walk, &result, x);
    return result;
}

/* A tensor without data that has an element for each of x's matrices. */
static Tensor batch_of(Context *context, const Tensor *x)
{
    Shape shape = x->type->shape;
    shape.rank -= 2;
    return (Tensor){.type = type_tensor(context, ELEMENT_BOOL, shape)};
}

static void multiply_batches(Context *context, Product product)
{
    Tensor batch = batch_of(context, product.result.tensor);
    Tensor operands[] = {batch_of(context, product.left.tensor), batch_of(context, product.right.tensor)};
    Walk walk = walk_broadcast(&batch, operands, 2);
    int64_t work = 0;
    for (bool more = walk_begin(context, &walk); more; more = walk_next(context, &walk)) {
        for (int64_t i = 0; i < walk.row.size; i++) {
            product.result.offset = walk_at(&walk, 0, i) * product.rows * product.columns;
            product.left.offset = walk_at(&walk, 1, i) * product.rows * product.depth;
            product.right.offset = walk_at(&walk, 2, i) * product.columns * product.depth;
            if (!product_compute(context, &product, &work))
                return;
        }
    }
}

void evaluate_matmul(Evaluation *evaluation)
{
    Context *context = evaluation->context;
    const Tensor *inputs = evaluation->inputs, *output = evaluation->outputs;
    if (tensor_is_empty(output))
        return;
    bool turn_left = op_bool(evaluation->op, "transpose_a"),
         turn_right = !op_bool(evaluation->op, "transpose_b");
    Tensor left = turn_left ? transpose_matrices(context, &inputs[0]) : inputs[0];
    Tensor right = turn_right ? transpose_matrices(context, &inputs[1]) : inputs[1];
    int64_t columns = type_dim(output->type, -1), depth = type_dim(left.type, turn_left ? -2 : -1);
    multiply_batches(context, (Product){.result = {output, 0, columns},
                                        .left = {&left, 0, depth},
                                        .right = {&right, 0, depth},
                                        .rows = type_dim(output->type, -2),
                                        .columns = columns,
                                        .depth = depth});
    scratch_release(context->arena, turn_right ? right.data : NULL);
    scratch_release(context->arena, turn_left ? left.data : NULL);
}

void evaluate_dense(Evaluation *evaluation)
{
    const Tensor *inputs = evaluation->inputs, *output = evaluation->outputs;
    if (tensor_is_empty(output))
        return;
    int64_t columns = type_dim(output->type, -1), depth = type_dim(inputs[CONV_INPUT].type, -1), work = 0;
    Product product = {.result = {output, 0, columns},
                       .left = {&inputs[CONV_INPUT], 0, depth},
                       .right = {&inputs[CONV_FILTER], 0, depth},
                       .bias = {.tensor = &inputs[CONV_BIAS]},
                       .rows = type_count(output->type) / columns,
                       .columns = columns,
                       .depth = depth};
    if (output->type->element != ELEMENT_F32 || product.rows < FEWEST_PACKED_ROWS) {
        product_compute(evaluation->context, &product, &work);
        return;
    }
    float *packed = pack_right(evaluation->context, &product);
    packed_compute(evaluation->context, &product, packed, &work);
    scratch_release(evaluation->context->arena, packed);
}
