/* If. Only the branch that a known condition takes is lowered, because the other need not fit the sizes. */
#include "compiler/nn/loop.h"
#include "compiler/onnx/to_nn/node.h"

enum { THEN, ELSE };

static bool lower_branch(Builder *b, const Node *node, int branch, Values *yielded)
{
    return onnx_lower_region(b, node, branch, NO_VALUES, yielded) &&
           (yielded->count == node->op->result_count ||
            refuse(b->context, node->op, "its branch has another number of outputs"));
}

static Value *give(const Node *node, Values results)
{
    for (int i = 0; i < results.count; i++)
        node->results[i] = results.items[i];
    return node->results[0];
}

static Value *take_branch(Builder *b, const Node *node, int branch)
{
    Values yielded = {0};
    return lower_branch(b, node, branch, &yielded) ? give(node, yielded) : NULL;
}

/* PyTorch's squeeze of an unknown size: the axis goes if its size is 1, and else stays. */
static bool only_squeezes(Values squeezed, Values kept)
{
    const Op *squeeze = squeezed.count == 1 ? nn_producer(squeezed.items[0], NN_SQUEEZE) : NULL;
    return squeeze && squeeze->operands[0] == kept.items[0];
}

static bool branches_agree(const Node *node, const Values yielded[2])
{
    for (int i = 0; i < node->op->result_count; i++) {
        Value *first = yielded[THEN].items[i], *second = yielded[ELSE].items[i];
        if (!onnx_needs_tensor(node, first) || !onnx_needs_tensor(node, second))
            return false;
        if (!type_join(node->context, first->type, second->type))
            return refuse(node->context, node->op,
                          "its branches give %s and %s; if its condition depends on sizes, give them with "
                          "--input-shape",
                          first->type->text, second->type->text);
    }
    return true;
}

typedef struct {
    const Node *node;
    Values yielded[2];
    bool squeezes;
} Branches;

static bool build_branch(Builder *b, void *user, int branch, Value **results)
{
    Branches *branches = user;
    Values *yielded = branches->yielded;
    if (!lower_branch(b, branches->node, branch, &yielded[branch]))
        return false;
    for (int i = 0; i < yielded[branch].count; i++)
        results[i] = yielded[branch].items[i];
    branches->squeezes = branch == ELSE && only_squeezes(yielded[THEN], yielded[ELSE]);
    return branch == THEN || (!branches->squeezes && branches_agree(branches->node, yielded));
}

Value *onnx_if(Builder *b, const Node *node)
{
    Value *condition = nn_to_scalar(b, node->inputs[0]);
    double truth = 0;
    if (nn_known_uniform(b->context, condition, &truth))
        return take_branch(b, node, truth != 0 ? THEN : ELSE);
    Branches branches = {.node = node};
    Op *op = nn_if(b, condition, node->op->result_count, build_branch, &branches);
    if (!branches.squeezes)
        return op ? give(node, op_results(op)) : NULL;
    report_warning(
        b->context->diagnostics, b->source,
        "this If squeezes an axis only when its unknown size is 1; the artifact needs that size to be 1, "
        "and --input-shape can say otherwise");
    return take_branch(b, node, THEN);
}
