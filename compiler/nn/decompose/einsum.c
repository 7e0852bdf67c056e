/* Each operand first loses its diagonals and the labels that only it has. Then operands are multiplied in
 * pairs from the left. Lists of labels are kept in Shapes. */
#include "compiler/nn/einsum.h"
#include "compiler/nn/decompose/sizes.h"
#include "compiler/nn/known.h"

typedef struct {
    Value *value;
    Shape labels;
} Factor;

typedef struct {
    Builder *b;
    Shape output;
    int uses[EINSUM_LABEL_COUNT]; /* by the output, and by the factors that are not being multiplied */
} Plan;

static int place_of(const Shape *labels, int64_t label)
{
    Ints list = ints_of_shape(labels);
    for (int i = 0; i < list.count; i++)
        if (list.items[i] == label)
            return i;
    return -1;
}

static Shape labels_filter(Shape labels, Shape others, bool shared)
{
    Shape result = {0};
    for (int i = 0; i < ints_of_shape(&labels).count; i++)
        if ((place_of(&others, labels.dims[i]) >= 0) == shared)
            shape_append(&result, labels.dims[i]);
    return result;
}

static Shape labels_join(Shape first, Shape second)
{
    for (int i = 0; i < ints_of_shape(&second).count; i++)
        shape_append(&first, second.dims[i]);
    return first;
}

static Shape in_output_order(const Plan *plan, Shape labels)
{
    return labels_join(labels_filter(plan->output, labels, true), labels_filter(labels, plan->output, false));
}

static Shape unused_labels(const Plan *plan, Shape labels)
{
    Shape result = {0};
    for (int i = 0; i < labels.rank; i++)
        if (plan->uses[labels.dims[i]] == 0)
            shape_append(&result, labels.dims[i]);
    return result;
}

static void count_uses(Plan *plan, Shape labels, int change)
{
    for (int i = 0; i < labels.rank; i++)
        plan->uses[labels.dims[i]] += change;
}

static Shape places_of(Shape labels, Shape wanted)
{
    for (int i = 0; i < wanted.rank; i++)
        wanted.dims[i] = place_of(&labels, wanted.dims[i]);
    return wanted;
}

static Factor arrange(Builder *b, Factor factor, Shape labels)
{
    Shape permutation = places_of(factor.labels, labels);
    return (Factor){nn_transpose(b, factor.value, ints_of_shape(&permutation)), labels};
}

static Factor without_axis(Factor factor, Value *value, int axis)
{
    Factor result = {.value = value};
    for (int i = 0; i < factor.labels.rank; i++)
        if (i != axis)
            shape_append(&result.labels, factor.labels.dims[i]);
    return result;
}

static Value *take_diagonal(Builder *b, Factor factor, int kept, int dropped)
{
    Value *places = nn_iota(b, nn_size(b, factor.value, kept), ELEMENT_I32);
    Value *rows = nn_along_axis(b, places, factor.labels.rank, kept);
    Value *on_diagonal = nn_binary(b, NN_EQUAL, rows, nn_along_axis(b, places, factor.labels.rank, dropped));
    Value *masked = nn_select(b, on_diagonal, factor.value, nn_scalar_like(b, factor.value, 0));
    return nn_reduce(b, NN_REDUCE_SUM, masked, INTS(dropped), false);
}

/* Afterwards no label repeats, and none stands for an axis of size 1 that is broadcast. */
static Factor simplify(Builder *b, const Einsum *einsum, Factor factor)
{
    for (int axis = factor.labels.rank - 1; axis >= 0; axis--) {
        int64_t label = factor.labels.dims[axis];
        int first = place_of(&factor.labels, label);
        if (type_dim(factor.value->type, axis) == 1 && (einsum->sizes[label] != 1 || first < axis))
            factor = without_axis(factor, nn_squeeze(b, factor.value, INTS(axis)), axis);
        else if (first < axis)
            factor = without_axis(factor, take_diagonal(b, factor, first, axis), axis);
    }
    return factor;
}

static Factor sum_unused(const Plan *plan, Factor factor, Shape partner)
{
    Shape summed = labels_filter(unused_labels(plan, factor.labels), partner, false);
    Shape axes = places_of(factor.labels, summed);
    return (Factor){nn_reduce(plan->b, NN_REDUCE_SUM, factor.value, ints_of_shape(&axes), false),
                    labels_filter(factor.labels, summed, false)};
}

/* Leading axes of size 1 are left to broadcasting. */
static Value *align(Builder *b, Factor factor, Shape labels)
{
    factor = arrange(b, factor, labels_filter(labels, factor.labels, true));
    Shape added = {0};
    int first = factor.labels.rank > 0 ? place_of(&labels, factor.labels.dims[0]) : labels.rank;
    for (int axis = first; axis < labels.rank; axis++)
        if (place_of(&factor.labels, labels.dims[axis]) < 0)
            shape_append(&added, axis - first);
    return nn_expand_dims(b, factor.value, ints_of_shape(&added));
}

/* A factor as a batch of matrices. */
typedef struct {
    Factor factor;   /* before any axes are merged */
    Shape free;      /* the labels that are neither shared nor summed */
    bool sums_first; /* whether its summed axes come before the free ones */
} Matrices;

static bool is_constant(Builder *b, Factor factor)
{
    return nn_known_constant(b->context, factor.value) != NULL;
}

static Shape matrix_labels(Shape batch, Shape free, Shape summed, bool sums_first)
{
    return sums_first ? labels_join(labels_join(batch, summed), free)
                      : labels_join(labels_join(batch, free), summed);
}

/* Keeps the factor's own order if matmul can take it. A constant costs nothing to transpose, and one that
 * must be transposed anyway may as well have its free axes in the output's order. */
static Matrices orient(const Plan *plan, Factor factor, Shape batch, Shape summed, bool prefers_sums_first,
                       bool may_turn)
{
    Shape own = labels_filter(factor.labels, labels_join(batch, summed), false),
          free = in_output_order(plan, own);
    if (is_constant(plan->b, factor))
        own = free;
    for (int turned = 0; turned <= may_turn; turned++) {
        bool sums_first = prefers_sums_first != turned;
        Shape labels = matrix_labels(batch, own, summed, sums_first);
        if (shape_equal(&labels, &factor.labels))
            return (Matrices){factor, own, sums_first};
    }
    Shape labels = matrix_labels(batch, free, summed, prefers_sums_first);
    return (Matrices){arrange(plan->b, factor, labels), free, prefers_sums_first};
}

static void add_group(Sizes *sizes, Factor factor, Shape group, bool merged)
{
    Shape axes = places_of(factor.labels, group);
    if (merged)
        sizes_add(sizes, size_of_axes(factor.value, ints_of_shape(&axes)));
    for (int i = 0; !merged && i < axes.rank; i++)
        sizes_add(sizes, size_of_axis(factor.value, (int)axes.dims[i]));
}

static Value *as_matrices(Builder *b, const Matrices *side, Shape batch, Shape summed, bool merges_free)
{
    if (summed.rank == 1 && (side->free.rank == 1 || !merges_free))
        return side->factor.value;
    Sizes sizes = {0};
    add_group(&sizes, side->factor, batch, false);
    if (side->sums_first)
        add_group(&sizes, side->factor, summed, true);
    add_group(&sizes, side->factor, side->free, merges_free);
    if (!side->sums_first)
        add_group(&sizes, side->factor, summed, true);
    return reshape_to_sizes(b, side->factor.value, &sizes);
}

static Factor contract(const Plan *plan, Factor first, Factor second, Shape batch, Shape summed)
{
    Builder *b = plan->b;
    /* Without a batch this is a dense layer, which takes any number of leading axes but no turned input. */
    int row_rank = first.labels.rank - batch.rank - summed.rank;
    bool merges_rows = batch.rank > 0 || row_rank == 0;
    Matrices left =
        orient(plan, first, batch, summed, false, merges_rows || (row_rank == 1 && !is_constant(b, second)));
    Matrices right = orient(plan, second, batch, summed, true, true);
    Value *rows = as_matrices(b, &left, batch, summed, merges_rows);
    Value *columns = as_matrices(b, &right, batch, summed, true);
    const Attr *yes = attr_bool(b->context, true);
    Factor product = {nn_op(b, NN_MATMUL, VALUES(rows, columns),
                            ATTRS({"transpose_a", left.sums_first ? yes : NULL},
                                  {"transpose_b", right.sums_first ? NULL : yes})),
                      labels_join(labels_join(batch, left.free), right.free)};
    if ((merges_rows && row_rank != 1) || right.free.rank != 1) {
        Sizes sizes = {0};
        sizes_add_axes(&sizes, product.value, 0, batch.rank);
        add_group(&sizes, left.factor, left.free, false);
        add_group(&sizes, right.factor, right.free, false);
        product.value = reshape_to_sizes(b, product.value, &sizes);
    }
    return product;
}

/* Weights go on the right. Otherwise the factor whose free labels lead the output goes on the left. */
static bool should_swap(const Plan *plan, Factor left, Factor right, Shape shared)
{
    bool left_is_constant = is_constant(plan->b, left);
    if (left_is_constant != is_constant(plan->b, right))
        return left_is_constant;
    Shape free = labels_filter(plan->output, shared, false);
    return free.rank > 0 && place_of(&right.labels, free.dims[0]) >= 0;
}

static Factor multiply(const Plan *plan, const Op *op, Factor left, Factor right)
{
    Builder *b = plan->b;
    left = sum_unused(plan, left, right.labels);
    right = sum_unused(plan, right, left.labels);
    Shape shared = labels_filter(left.labels, right.labels, true), summed = unused_labels(plan, shared);
    if (left.labels.rank + right.labels.rank - shared.rank - summed.rank > MAX_RANK) {
        op_error(b->context, op, "needs more than %d axes for a partial product", MAX_RANK);
        return left;
    }
    if (summed.rank == 0) {
        Shape labels =
            in_output_order(plan, labels_join(left.labels, labels_filter(right.labels, shared, false)));
        Value *aligned = align(b, left, labels);
        return (Factor){nn_mul(b, aligned, align(b, right, labels)), labels};
    }
    Shape batch = in_output_order(plan, labels_filter(shared, summed, false));
    if (should_swap(plan, left, right, shared))
        return contract(plan, right, left, batch, labels_filter(right.labels, summed, true));
    return contract(plan, left, right, batch, summed);
}

bool decompose_einsum(Builder *b, Op *op, Value **results)
{
    Einsum einsum;
    if (!einsum_parse(b->context, op, &einsum))
        return false;
    Plan plan = {.b = b, .output = einsum.output};
    count_uses(&plan, plan.output, 1);
    Factor *factors = NEW_ARRAY(b->context->arena, Factor, op->operand_count);
    for (int i = 0; i < op->operand_count; i++) {
        factors[i] = simplify(b, &einsum, (Factor){op->operands[i], einsum.inputs[i]});
        count_uses(&plan, factors[i].labels, i > 0);
    }
    Factor product = factors[0];
    for (int i = 1; i < op->operand_count; i++) {
        count_uses(&plan, factors[i].labels, -1);
        product = multiply(&plan, op, product, factors[i]);
    }
    results[0] = arrange(b, sum_unused(&plan, product, SCALAR_SHAPE), plan.output).value;
    return true;
}
