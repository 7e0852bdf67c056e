/* Constants, branches and loops. */
#include "compiler/nn/loop.h"
#include "compiler/stablehlo/to_nn/node.h"

/* What a lowering returns for an op that may have no results. */
static Value *first_result(Builder *b, const Node *node)
{
    return node->op->result_count ? node->results[0] : build_poison(b);
}

static bool take_results(const Op *op, Value **results)
{
    for (int i = 0; op && i < op->result_count; i++)
        results[i] = op->results[i];
    return op;
}

Value *hlo_constant(Builder *b, const Node *node)
{
    const Constant *value = op_constant(node->op, "value");
    return value ? nn_constant(b, value) : node_refuse(node, "it lacks its `value`");
}

Value *hlo_identity(Builder *b, const Node *node)
{
    for (int i = 0; i < node->input_count && i < node->op->result_count; i++)
        node->results[i] = node->inputs[i];
    return node->input_count == node->op->result_count
               ? first_result(b, node)
               : node_refuse(node, "it needs a result for each operand");
}

Value *hlo_map(Builder *b, const Node *node)
{
    Value *result;
    if (!hlo_apply_body(b, node, node_inputs(node, 0, node->input_count), &result, 1))
        return NULL;
    return hlo_broadcast_to(b, result, &node->inputs[0]->type->shape);
}

/* The regions from `first` up to but not including `end`. */
typedef struct {
    const Node *node;
    int first, end;
} Branches;

static bool choose(Builder *b, const Branches *branches, Value **results);

static int middle_of(const Branches *branches)
{
    return (branches->first + branches->end) / 2;
}

static bool build_half(Builder *b, void *user, int branch, Value **results)
{
    Branches half = *(const Branches *)user;
    *(branch ? &half.first : &half.end) = middle_of(user);
    return choose(b, &half, results);
}

/* An index that is out of range, a negative one too, takes the last branch. */
static bool choose(Builder *b, const Branches *branches, Value **results)
{
    const Node *node = branches->node;
    int count = node->op->result_count, middle = middle_of(branches);
    if (branches->end - branches->first == 1)
        return hlo_lower_region(b, node, branches->first, NO_VALUES, results, count);
    Value *index = node->inputs[0], *is_low = index;
    if (hlo_is(node->op, HLO_CASE) && middle == branches->first + 1) {
        is_low = nn_binary_number(b, NN_EQUAL, index, branches->first);
    } else if (hlo_is(node->op, HLO_CASE)) {
        is_low = nn_binary_number(b, NN_LESS, index, middle);
        is_low = nn_binary(b, NN_AND, is_low, nn_binary_number(b, NN_GREATER_EQUAL, index, 0));
    }
    return take_results(nn_if(b, is_low, count, build_half, (void *)branches), results);
}

Value *hlo_case(Builder *b, const Node *node)
{
    if (!node->op->region_count)
        return node_refuse(node, "it has no branch");
    return choose(b, &(Branches){node, 0, node->op->region_count}, node->results) ? first_result(b, node)
                                                                                  : NULL;
}

static bool build_test(Builder *b, void *node, Values carried, Value **condition)
{
    return hlo_lower_region(b, node, 0, carried, condition, 1);
}

static bool build_step(Builder *b, void *node, Values carried, Value **next)
{
    if (!hlo_lower_region(b, node, 1, carried, next, carried.count))
        return false;
    for (int i = 0; i < carried.count; i++)
        if (!type_compatible(carried.items[i]->type, next[i]->type))
            return node_refuse(node, "it carries %s as %s", carried.items[i]->type->text,
                               next[i]->type->text);
    return true;
}

Value *hlo_while(Builder *b, const Node *node)
{
    if (node->input_count != node->op->result_count)
        return node_refuse(node, "it needs a result for each operand");
    const LoopBuilder loop = {build_test, build_step, (void *)node};
    return take_results(nn_while(b, node_inputs(node, 0, node->input_count), &loop), node->results)
               ? first_result(b, node)
               : NULL;
}
