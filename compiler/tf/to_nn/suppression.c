/* Non-maximum suppression. Each round of a loop chooses the best box that remains, and drops those that
 * overlap it or, with a sigma, lowers their scores. */
#include <math.h>

#include "compiler/nn/loop.h"
#include "compiler/tf/to_nn/node.h"

enum { BOXES, SCORES, MOST, MOST_OVERLAP, LEAST_SCORE, SIGMA };
/* What the loop carries. Each list has an entry for every box; the chosen ones start at the front. */
enum { COUNT, REMAINS, LOWERED_SCORES, CHOSEN, CHOSEN_SCORES, CARRIED_COUNT };

typedef struct {
    Value *lows, *highs; /* [boxes, 2] */
    Value *areas, *scores, *places;
    Value *most, *most_overlap, *least_score, *sigma;
} Candidates;

static Value *area_of(Builder *b, Value *sides)
{
    Value *height = nn_pick(b, sides, 1, 0);
    return nn_mul(b, height, nn_pick(b, sides, 1, 1));
}

static Value *against_box(Builder *b, NnOp code, Value *all, Value *box)
{
    return nn_binary(b, code, all, nn_gather(b, all, box, 0));
}

static Value *intersection_over_union(Builder *b, const Candidates *all, Value *box)
{
    Value *highs = against_box(b, NN_MIN, all->highs, box);
    Value *common =
        area_of(b, nn_unary(b, NN_RELU, nn_sub(b, highs, against_box(b, NN_MAX, all->lows, box))));
    Value *whole = nn_sub(b, against_box(b, NN_ADD, all->areas, box), common);
    Value *has_area = nn_binary_number(b, NN_NOT_EQUAL, whole, 0);
    return nn_zero_unless(b, has_area, nn_div(b, common, whole));
}

static bool has_round(Builder *b, void *user, Values carried, Value **condition)
{
    const Candidates *all = user;
    Value *has_room = nn_binary(b, NN_LESS, carried.items[COUNT], all->most);
    Value *remaining =
        nn_reduce(b, NN_REDUCE_SUM, nn_cast(b, carried.items[REMAINS], ELEMENT_I32), INTS(0), false);
    *condition = nn_binary(b, NN_AND, has_room, nn_binary_number(b, NN_GREATER, remaining, 0));
    return true;
}

/* Whether each box stays, and with what score. */
static Value *suppress_softly(Builder *b, const Candidates *all, Value *overlap, Value *goes, Value **scores)
{
    Value *is_soft = nn_binary_number(b, NN_GREATER, all->sigma, 0);
    Value *factor = nn_zero_unless(b, is_soft, nn_number_binary(b, NN_DIV, -0.5, all->sigma));
    Value *exponent = nn_mul(b, nn_mul(b, factor, overlap), overlap);
    *scores = nn_mul(b, *scores, nn_unary(b, NN_EXP, exponent));
    Value *stays = nn_binary(b, NN_OR, is_soft, nn_unary(b, NN_NOT, goes));
    return nn_binary(b, NN_AND, stays, nn_binary(b, NN_GREATER, *scores, all->least_score));
}

static bool choose_best(Builder *b, void *user, Values carried, Value **next)
{
    const Candidates *all = user;
    Value *scores = carried.items[LOWERED_SCORES];
    /* A negative score rises, which TensorFlow notices only once it is that box's turn. */
    Value *ranking = all->sigma ? nn_binary(b, NN_MIN, scores, all->scores) : all->scores;
    ranking = nn_select(b, carried.items[REMAINS], ranking, nn_scalar_like(b, scores, -INFINITY));
    /* A body must be valid even with no boxes, and an arg_max of nothing is not. */
    ranking = nn_concat(b, VALUES(ranking, nn_filled(b, scores->type->element, SHAPE(1), -INFINITY)), 0);
    Value *best =
        nn_op(b, NN_ARG_MAX, VALUES(ranking),
              ATTRS({"axis", attr_int(b->context, 0)}, {"type", attr_element(b->context, ELEMENT_I32)}));
    Value *is_next = nn_binary(b, NN_EQUAL, all->places, carried.items[COUNT]);
    next[COUNT] = nn_add_number(b, carried.items[COUNT], 1);
    next[CHOSEN] = nn_select(b, is_next, best, carried.items[CHOSEN]);
    next[CHOSEN_SCORES] = nn_select(b, is_next, nn_gather(b, scores, best, 0), carried.items[CHOSEN_SCORES]);

    Value *overlap = intersection_over_union(b, all, best);
    Value *goes = nn_binary(b, NN_GREATER, overlap, all->most_overlap);
    Value *stays = all->sigma ? suppress_softly(b, all, overlap, goes, &scores) : nn_unary(b, NN_NOT, goes);
    stays = nn_binary(b, NN_AND, stays, nn_binary(b, NN_NOT_EQUAL, all->places, best));
    next[REMAINS] = nn_binary(b, NN_AND, stays, carried.items[REMAINS]);
    next[LOWERED_SCORES] = scores;
    return true;
}

static Value *threshold(Builder *b, const Node *node, int input, double otherwise)
{
    Value *scores = node->inputs[SCORES];
    return input < node->input_count ? nn_cast(b, nn_to_scalar(b, node->inputs[input]), scores->type->element)
                                     : nn_scalar_like(b, scores, otherwise);
}

static Candidates list_candidates(Builder *b, const Node *node)
{
    Candidates all = {.scores = node->inputs[SCORES]};
    Value *one = nn_slice(b, node->inputs[BOXES], 1, 0, 2, 1),
          *other = nn_slice(b, node->inputs[BOXES], 1, 2, 4, 1);
    all.lows = nn_binary(b, NN_MIN, one, other);
    all.highs = nn_binary(b, NN_MAX, one, other);
    all.areas = area_of(b, nn_sub(b, all.highs, all.lows));
    all.places = nn_count_up(b, all.scores, 0);
    all.most = nn_cast(b, nn_to_scalar(b, node->inputs[MOST]), ELEMENT_I32);
    all.most_overlap = threshold(b, node, MOST_OVERLAP, node_float(node, "iou_threshold", 0.5));
    all.least_score = threshold(b, node, LEAST_SCORE, -INFINITY);
    double sigma;
    if (SIGMA < node->input_count &&
        !(nn_known_uniform(b->context, node->inputs[SIGMA], &sigma) && sigma == 0))
        all.sigma = threshold(b, node, SIGMA, 0);
    return all;
}

/* A list's first entries, with zeros beyond its end. LiteRT's Python cannot read an empty output of a slice.
 */
static Value *first_entries(Builder *b, Value *list, Value *length, bool may_be_short)
{
    if (may_be_short)
        list = nn_concat(b, VALUES(list, nn_fill(b, list->type->element, nn_to_size(b, length), 0)), 0);
    return nn_gather(b, list, nn_iota(b, length, ELEMENT_I32), 0);
}

Value *lower_non_max_suppression(Builder *b, const Node *node)
{
    if (!node_needs_rank(node, BOXES, "boxes", 2, 2) || !node_needs_rank(node, SCORES, "scores", 1, 1))
        return NULL;
    Candidates all = list_candidates(b, node);
    Value *sizes = nn_shape(b, all.scores), *initial[CARRIED_COUNT];
    initial[COUNT] = nn_scalar(b, ELEMENT_I32, 0);
    initial[REMAINS] = nn_binary(b, NN_GREATER, all.scores, all.least_score);
    initial[LOWERED_SCORES] = all.scores;
    initial[CHOSEN] = nn_fill(b, ELEMENT_I32, sizes, 0);
    initial[CHOSEN_SCORES] = nn_fill(b, all.scores->type->element, sizes, 0);
    Op *loop = nn_while(b, (Values){initial, CARRIED_COUNT}, &(LoopBuilder){has_round, choose_best, &all});
    if (!loop)
        return NULL;
    bool pads = op_bool(node->op, "pad_to_max_output_size");
    Value *length = pads ? all.most : loop->results[COUNT];
    int last = node->op->result_count - 1;
    if (last > 0)
        node->results[last] = loop->results[COUNT];
    if (last > 1)
        node->results[1] = first_entries(b, loop->results[CHOSEN_SCORES], length, pads);
    return first_entries(b, loop->results[CHOSEN], length, pads);
}
