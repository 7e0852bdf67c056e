/* What the lowerings of TensorFlow ops share.
 *
 * A lowering builds an op's results from nn ops, plainly: passes on nn do the optimising. It returns the
 * first result and stores any others, of which it may leave out the unused. It returns NULL once it has
 * refused. */
#pragma once

#include "compiler/ir/rewrite.h"
#include "compiler/nn/build.h"
#include "compiler/nn/known.h"

/* The counts are those of the op's row in ops.def, and the inputs are ranked and computable. */
typedef struct {
    const Op *op; /* for its attributes and source; its operands may be other values than the inputs */
    Context *context;
    Value *const *inputs;
    int input_count;
    Value **results;
    int variant; /* from the row: tells apart the ops that share a lowering */
    int depth;   /* of the branches that it stands in */
} Node;

/* Variants. Others are an NnOp, a ScatterReduction, a ResizeMode or a number of spatial axes. */
enum { LEGACY = 1 }; /* an older form of the op, whose operands differ */
enum { SEGMENT_MEAN = SCATTER_MIN + 1, SEGMENT_SQRT_N, SCATTER_SUBTRACT };
enum { ALIGN_LEFT, ALIGN_BY_ATTRIBUTE };
enum { REAL_PART, IMAGINARY_PART };

#define TF_OP(name, least, most, results, lowering, variant) Value *lowering(Builder *b, const Node *node);
#include "compiler/tf/to_nn/ops.def"
#undef TF_OP

/* Lowers an op on the values that `values` maps its operands to, and enters its results there. */
bool tf_lower_mapped(Builder *b, const Op *op, Map *values, int depth);

/* Whether the op may take or give a complex value. */
bool tf_knows_complex(const Op *op);

/* Erases the ops that only check or print, the conditionals that guard them, and all that only they use. */
void tf_drop_checks(Context *context, Op *module);

/* Like refuse, but gives NULL. */
Value *node_refuse(const Node *node, const char *format, ...) PRINTF_LIKE(2, 3);

/* Attributes, with TensorFlow's default. Where that is zero or false, op_int and op_bool serve. */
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
    return index < node->op->result_count && node->op->results[index]->uses;
}

/* These refuse the op and return false unless the input, called `what`, is as they need it. */
bool node_needs_rank(const Node *node, int input, const char *what, int least, int most);
bool node_needs_list(const Node *node, int input, const char *what, int length); /* a vector that long */
bool node_known_ints(const Node *node, int input, const char *what, Ints *ints);
bool node_known_int(const Node *node, int input, const char *what, int64_t *number);
bool node_known_axis(Builder *b, const Node *node, int input, int rank, int *axis);
bool node_known_axes(Builder *b, const Node *node, int input, int rank,
                     Shape *axes); /* ascending, each once */
/* By `data_format`. */
bool node_channels_first(const Node *node, bool *channels_first);

Value *tf_scalar(Builder *b, Value *x); /* of a tensor with one element */
Value *tf_vector(Builder *b, Value *x); /* of all its elements */
Value *tf_index(Builder *b, Value *x);  /* as i32, unless it is i64 */
Value *tf_size(Builder *b, Value *x);   /* a tensor with one element, in the form that nn_size gives */
Value *tf_count_up(Builder *b, Value *x, int64_t axis); /* the i32 indices of an axis */
Value *tf_filled(Builder *b, Element element, Value *sizes, double number);
Value *tf_zero_unless(Builder *b, Value *condition, Value *x);
/* The scalar that no finite value of x's type lies below, or above. */
Value *tf_lowest_like(Builder *b, const Value *x);
Value *tf_highest_like(Builder *b, const Value *x);
Value *tf_channels_last(Builder *b, Value *x, bool channels_first);
Value *tf_channels_back(Builder *b, Value *x, bool channels_first);

/* A list of sizes or bounds, of which some are numbers and some are computed at run time. */
typedef struct {
    Element element;
    Shape numbers;
    Value *computed[MAX_RANK]; /* of shape [1]; NULL where the number counts */
} MixedList;

Entry tf_entry(Context *context, Value *vector, int index);
void mixed_add_number(MixedList *list, int64_t number);
void mixed_add_value(Builder *b, MixedList *list, Value *value);
void mixed_add_entry(Builder *b, MixedList *list, Value *vector, int index);
Value *mixed_vector(Builder *b, const MixedList *list);
