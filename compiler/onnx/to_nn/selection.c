/* Ops that keep some of their input, so that the size of their result depends on the data. */
#include "compiler/nn/loop.h"
#include "compiler/onnx/to_nn/node.h"

/* The i32 indices at which a vector is true. */
static Value *true_places(Builder *b, Value *condition)
{
    return nn_cast(b, nn_squeeze(b, nn_unary(b, NN_NON_ZERO, condition), INTS(1)), ELEMENT_I32);
}

static Value *take(Builder *b, Value *x, Value *indices)
{
    return nn_gather(b, x, indices, 0);
}

/* The indices that sort a vector; equals keep their order. */
static Value *descending_order(Builder *b, Value *keys)
{
    Value *count = nn_to_scalar(b, nn_size(b, keys, 0));
    return nn_op_with_results(b, NN_TOP_K, VALUES(keys, count), NO_ATTRS, 2)->results[1];
}

static Value *ascending_order(Builder *b, Value *keys)
{
    return descending_order(b, onnx_mirror(b, keys));
}

/* Whether each entry, or row, is the first of a run of equal ones. */
static Value *starts_run(Builder *b, Value *x)
{
    Value *places = nn_count_up(b, x, 0);
    Value *previous = take(b, x, nn_binary_number(b, NN_MAX, nn_add_number(b, places, -1), 0));
    Shape within = onnx_axis_range(1, value_rank(x));
    Value *differs =
        nn_reduce(b, NN_REDUCE_MAX, nn_binary(b, NN_NOT_EQUAL, x, previous), ints_of_shape(&within), false);
    return nn_binary(b, NN_OR, differs, nn_binary_number(b, NN_EQUAL, places, 0));
}

static Value *run_numbers(Builder *b, Value *is_start)
{
    Value *started = nn_op(b, NN_CUMSUM, VALUES(nn_cast(b, is_start, ELEMENT_I32)),
                           ATTRS({"axis", attr_int(b->context, 0)}));
    return nn_add_number(b, started, -1);
}

/* Without an `axis`, these ops work on all the elements as a vector. */
static Value *input_along(Builder *b, const Node *node, int *axis)
{
    Value *x = op_attr(node->op, "axis") ? node->inputs[0] : nn_to_vector(b, node->inputs[0]);
    *axis = onnx_axis(b, node, 0, value_rank(x));
    return x;
}

Value *onnx_compress(Builder *b, const Node *node)
{
    if (!node_needs_rank(node, 1, "condition", 1, 1))
        return NULL;
    int axis;
    Value *x = input_along(b, node, &axis);
    return nn_gather(b, x, true_places(b, node->inputs[1]), axis);
}

/* Rows are sorted by each column in turn, the last first. The loop carries the column and the order. */
static bool has_column(Builder *b, void *rows, Values carried, Value **condition)
{
    (void)rows;
    *condition = nn_binary_number(b, NN_GREATER, carried.items[0], 0);
    return true;
}

static bool sort_by_column(Builder *b, void *rows, Values carried, Value **next)
{
    next[0] = nn_add_number(b, carried.items[0], -1);
    Value *keys = take(b, nn_gather(b, rows, next[0], 1), carried.items[1]);
    next[1] = take(b, carried.items[1], ascending_order(b, keys));
    return true;
}

static Value *row_order(Builder *b, Value *rows)
{
    if (type_dim(rows->type, 1) == 1)
        return ascending_order(b, nn_squeeze(b, rows, INTS(1)));
    Value *columns = nn_to_scalar(b, nn_size(b, rows, 1));
    Op *loop = nn_while(b, VALUES(columns, nn_count_up(b, rows, 0)),
                        &(LoopBuilder){has_column, sort_by_column, rows});
    return loop ? loop->results[1] : build_poison(b);
}

Value *onnx_unique(Builder *b, const Node *node)
{
    int axis;
    Value *x = input_along(b, node, &axis), *rows = onnx_to_matrix(b, nn_move_axis(b, x, axis, 0), 1);
    rows = x->type->element == ELEMENT_BOOL ? nn_cast(b, rows, ELEMENT_I32) : rows;
    Value *order = row_order(b, rows), *is_start = starts_run(b, take(b, rows, order));
    Value *starts = true_places(b, is_start), *firsts = take(b, order, starts);
    Value *bounds = nn_concat(b, VALUES(starts, nn_size(b, rows, 0)), 0);
    Value *counts = nn_sub(b, nn_slice(b, bounds, 0, 1, INT64_MAX, 1), starts);
    Value *runs = run_numbers(b, is_start), *inverse = take(b, runs, ascending_order(b, order));
    if (!node_int(node, "sorted", 1)) {
        Value *by_appearance = ascending_order(b, firsts);
        firsts = take(b, firsts, by_appearance);
        counts = take(b, counts, by_appearance);
        inverse = take(b, ascending_order(b, by_appearance), inverse);
    }
    node->results[1] = nn_cast(b, firsts, ELEMENT_I64);
    node->results[2] = nn_cast(b, inverse, ELEMENT_I64);
    node->results[3] = nn_cast(b, counts, ELEMENT_I64);
    return nn_gather(b, x, firsts, axis);
}

/* NonMaxSuppression lists the boxes that pass the score threshold by group (batch and class), best first.
 * Each round of a loop chooses the best remaining box of every group, and drops those that overlap it.
 * So the work grows with the boxes that remain, not with all boxes times all classes. */
enum { NMS_BOXES, NMS_SCORES, NMS_MOST, NMS_OVERLAP, NMS_LEAST_SCORE };
enum { ROUNDS_LEFT, REMAINING, CHOSEN }; /* what the loop carries; the lists hold candidates' numbers */
enum { LOW_A, LOW_B, HIGH_A, HIGH_B, AREA, BOX_FIELDS };

typedef struct {
    Value *groups, *fields[BOX_FIELDS]; /* a vector each */
    Value *most_overlap;
} Candidates;

/* [candidates, 3]: batch, class and box. */
static Value *list_candidates(Builder *b, const Node *node, Value **groups)
{
    Value *scores = node->inputs[NMS_SCORES], *least = node->inputs[NMS_LEAST_SCORE];
    Value *passes = least ? nn_binary(b, NN_GREATER, scores, nn_to_scalar(b, least))
                          : nn_fill(b, ELEMENT_BOOL, nn_shape(b, scores), true);
    Value *places = true_places(b, nn_to_vector(b, passes));
    places = take(b, places, descending_order(b, take(b, nn_to_vector(b, scores), places)));
    Value *boxes = nn_size(b, scores, 2), *classes = nn_size(b, scores, 1), *columns[3];
    places = take(b, places, ascending_order(b, nn_div(b, places, boxes)));
    *groups = nn_div(b, places, boxes);
    columns[0] = nn_div(b, *groups, classes);
    columns[1] = nn_binary(b, NN_FLOOR_MOD, *groups, classes);
    columns[2] = nn_binary(b, NN_FLOOR_MOD, places, boxes);
    return nn_stack(b, (Values){columns, 3}, 1);
}

static void measure_boxes(Builder *b, const Node *node, Value *listed, Value **fields)
{
    Value *all = node->inputs[NMS_BOXES], *first = nn_pick(b, listed, 1, 0);
    first = nn_mul(b, first, nn_size(b, all, 1));
    Value *rows = nn_add(b, first, nn_pick(b, listed, 1, 2));
    Value *boxes = take(b, nn_reshape(b, all, INTS(-1, 4)), rows), *sides[2];
    bool is_centred = op_int(node->op, "center_point_box");
    for (int axis = 0; axis < 2; axis++) {
        Value *one = nn_pick(b, boxes, 1, axis), *other = nn_pick(b, boxes, 1, axis + 2);
        other = is_centred ? nn_mul_number(b, other, 0.5) : other;
        fields[LOW_A + axis] = nn_binary(b, is_centred ? NN_SUB : NN_MIN, one, other);
        fields[HIGH_A + axis] = nn_binary(b, is_centred ? NN_ADD : NN_MAX, one, other);
        sides[axis] = nn_sub(b, fields[HIGH_A + axis], fields[LOW_A + axis]);
    }
    fields[AREA] = nn_mul(b, sides[0], sides[1]);
}

static Value *combine_field(Builder *b, NnOp code, Value *field, Value *these, Value *those)
{
    Value *first = take(b, field, these);
    return nn_binary(b, code, first, take(b, field, those));
}

static Value *intersection_over_union(Builder *b, Value *const *fields, Value *these, Value *those)
{
    Value *sides[2];
    for (int axis = 0; axis < 2; axis++) {
        Value *high = combine_field(b, NN_MIN, fields[HIGH_A + axis], these, those);
        sides[axis] = nn_unary(b, NN_RELU,
                               nn_sub(b, high, combine_field(b, NN_MAX, fields[LOW_A + axis], these, those)));
    }
    Value *common = nn_mul(b, sides[0], sides[1]);
    return nn_div(b, common, nn_sub(b, combine_field(b, NN_ADD, fields[AREA], these, those), common));
}

static bool has_round(Builder *b, void *user, Values carried, Value **condition)
{
    (void)user;
    Value *remaining = nn_to_scalar(b, nn_size(b, carried.items[REMAINING], 0));
    *condition =
        nn_binary_number(b, NN_GREATER, nn_binary(b, NN_MIN, remaining, carried.items[ROUNDS_LEFT]), 0);
    return true;
}

static bool choose_best(Builder *b, void *user, Values carried, Value **next)
{
    const Candidates *candidates = user;
    Value *remaining = carried.items[REMAINING],
          *is_best = starts_run(b, take(b, candidates->groups, remaining));
    Value *best = take(b, remaining, true_places(b, is_best));
    Value *overlap =
        intersection_over_union(b, candidates->fields, remaining, take(b, best, run_numbers(b, is_best)));
    Value *goes = nn_binary(b, NN_OR, is_best, nn_binary(b, NN_GREATER, overlap, candidates->most_overlap));
    next[ROUNDS_LEFT] = nn_add_number(b, carried.items[ROUNDS_LEFT], -1);
    next[REMAINING] = take(b, remaining, true_places(b, nn_unary(b, NN_NOT, goes)));
    next[CHOSEN] = nn_concat(b, VALUES(carried.items[CHOSEN], best), 0);
    return true;
}

static Value *scalar_or_zero(Builder *b, Value *input, Element element)
{
    return input ? nn_cast(b, nn_to_scalar(b, input), element) : nn_scalar(b, element, 0);
}

Value *onnx_non_max_suppression(Builder *b, const Node *node)
{
    if (!node_needs_rank(node, NMS_BOXES, "boxes", 3, 3) ||
        !node_needs_rank(node, NMS_SCORES, "scores", 3, 3))
        return NULL;
    Candidates candidates;
    Value *listed = list_candidates(b, node, &candidates.groups);
    measure_boxes(b, node, listed, candidates.fields);
    candidates.most_overlap =
        scalar_or_zero(b, node->inputs[NMS_OVERLAP], node->inputs[NMS_BOXES]->type->element);
    Value *most = nn_binary_number(b, NN_MAX, scalar_or_zero(b, node->inputs[NMS_MOST], ELEMENT_I64), 0);
    most = nn_cast(b, nn_binary_number(b, NN_MIN, most, INT32_MAX), ELEMENT_I32);
    Value *all = nn_count_up(b, listed, 0);
    /* The chosen start with a placeholder, as runtimes take an empty constant for a missing one. */
    Op *loop = nn_while(b, VALUES(most, all, nn_indices(b, ELEMENT_I32, INTS(-1))),
                        &(LoopBuilder){has_round, choose_best, &candidates});
    if (!loop)
        return NULL;
    Value *chosen = take(b, loop->results[CHOSEN], ascending_order(b, loop->results[CHOSEN]));
    return nn_cast(b, take(b, listed, nn_slice(b, chosen, 0, 1, INT64_MAX, 1)), ELEMENT_I64);
}
