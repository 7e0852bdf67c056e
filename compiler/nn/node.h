/* What the lowerings of every front end share.
 *
 * A lowering builds an op's results from nn ops, plainly: passes on nn do the optimising. It returns the
 * first result and stores any others, of which it may leave out the unused. It returns NULL once it has
 * refused. */
#pragma once

#include "compiler/ir/rewrite.h"
#include "compiler/nn/idioms.h"

/* The counts are those of the op's row in ops.def, and the inputs are ranked and computable. */
typedef struct {
    const Op *op; /* for its attributes and source; its operands may be other values than the inputs */
    Context *context;
    Value *const *inputs;
    int input_count;
    Value **results;
    int variant;     /* from the row: tells apart the ops that share a lowering */
    int depth;       /* of the branches that it stands in */
    Map *values;     /* in a region: what the values around the op have become; may be NULL */
    const Map *live; /* the set of the results that are needed; NULL if every use counts */
} Node;

/* Like refuse, but gives NULL. */
Value *node_refuse(const Node *node, const char *format, ...) PRINTF_LIKE(2, 3);

/* Attributes, with the format's default. Where that is zero or false, op_int and op_bool serve. */
int64_t node_int(const Node *node, const char *name, int64_t otherwise);
double node_float(const Node *node, const char *name, double otherwise);
bool node_bool(const Node *node, const char *name, bool otherwise);
const char *node_string(const Node *node, const char *name, const char *otherwise);
Element node_element(const Node *node, const char *name, Element otherwise);

static inline Values node_inputs(const Node *node, int first, int end)
{
    return (Values){node->inputs + first, end - first};
}

static inline bool node_uses_result(const Node *node, int index)
{
    const Value *result = index < node->op->result_count ? node->op->results[index] : NULL;
    return result && (node->live ? map_get_pointer(node->live, result) != NULL : result->uses != NULL);
}

/* These refuse the op and return false unless the input, called `what`, is as they need it. */
bool node_needs_rank(const Node *node, int input, const char *what, int least, int most);
bool node_needs_list(const Node *node, int input, const char *what, int length); /* a vector that long */
bool node_known_ints(const Node *node, int input, const char *what, Ints *ints);
bool node_known_int(const Node *node, int input, const char *what, int64_t *number);
bool node_known_axis(Builder *b, const Node *node, int input, int rank, int *axis);
bool node_known_axes(Builder *b, const Node *node, int input, int rank,
                     Shape *axes); /* ascending, each once */
