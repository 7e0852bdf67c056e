/* Rebuilds a computed list of sizes from what its entries are known to be: numbers, and runs of the shape of
 * the earliest tensors that have those sizes. Later tensors then lose the uses that only asked their size. */
#include "compiler/passes/canonicalize/patterns.h"

typedef struct {
    Value *tensor; /* NULL for numbers */
    int first;     /* the tensor's axis, or the number's place in the list */
    int count;
} Run;

typedef struct {
    Entries entries;
    Run runs[SMALL_CONSTANT_ELEMENTS];
    int count;
} Plan;

static bool continues_run(Context *context, const Run *run, Entry entry)
{
    if (!run->tensor)
        return entry.is_known;
    int axis = run->first + run->count;
    return axis < value_rank(run->tensor) && entry_same(nn_known_size(context, run->tensor, axis), entry);
}

/* False unless every entry is a number or a size, and some are sizes. */
static bool plan_runs(Context *context, Value *list, Plan *plan)
{
    plan->entries = nn_known_entries(context, list);
    plan->count = 0;
    bool has_sizes = false;
    for (int i = 0; i < plan->entries.count; i++) {
        Entry entry = plan->entries.items[i];
        if (!entry.is_known && !entry.tensor)
            return false;
        has_sizes |= !entry.is_known;
        if (plan->count && continues_run(context, &plan->runs[plan->count - 1], entry))
            plan->runs[plan->count - 1].count++;
        else
            plan->runs[plan->count++] =
                entry.is_known ? (Run){NULL, i, 1} : (Run){entry.tensor, entry.axis, 1};
    }
    return has_sizes;
}

/* Whether it is a constant, or read straight from the shape of the tensor that its first size names. */
static bool is_direct(Context *context, Value *list)
{
    Op *op = list->producer;
    if (nn_is(op, NN_SLICE) || nn_is(op, NN_GATHER))
        op = op->operands[0]->producer;
    Entries entries = nn_known_entries(context, list);
    for (int i = 0; i < entries.count; i++)
        if (!entries.items[i].is_known)
            return nn_is(op, NN_SHAPE) && op->operands[0] == entries.items[i].tensor;
    return true;
}

static bool is_whole_shape(const Run *run)
{
    return run->count == value_rank(run->tensor);
}

static bool is_shape(const Op *op)
{
    return nn_is(op, NN_SHAPE);
}

/* Whether the tensor is computed only to be measured, and the plan does without it. */
static bool saves_tensor(const Plan *plan, const Value *tensor)
{
    for (int i = 0; i < plan->count; i++)
        if (plan->runs[i].tensor == tensor)
            return false;
    return tensor->producer && tensor->producer->result_count == 1 && all_users(tensor, is_shape);
}

static bool plan_is_better(Context *context, const Op *op, const Plan *plan)
{
    if (nn_is(op, NN_SHAPE) && saves_tensor(plan, op->operands[0]))
        return true;
    if (nn_is(op, NN_SHAPE))
        return plan->count == 1 && is_whole_shape(&plan->runs[0]) && plan->runs[0].tensor != op->operands[0];
    if (!nn_is(op, NN_CONCAT))
        return !is_direct(context, op->results[0]);
    for (int i = 0; i < op->operand_count; i++)
        if (!is_direct(context, op->operands[i]))
            return true;
    return plan->count < op->operand_count;
}

static Value *build_run(Builder *b, const Plan *plan, const Run *run, const Type *type)
{
    if (!run->tensor) {
        int64_t numbers[SMALL_CONSTANT_ELEMENTS];
        for (int i = 0; i < run->count; i++)
            numbers[i] = plan->entries.items[run->first + i].number;
        return nn_indices(b, type->element, (Ints){numbers, run->count});
    }
    const Attr *element = type->element == ELEMENT_I32 ? NULL : attr_element(b->context, type->element);
    Value *shape = nn_op(b, NN_SHAPE, VALUES(run->tensor), ATTRS({"type", element}));
    if (type->shape.rank == 0)
        return nn_gather(b, shape, nn_scalar(b, ELEMENT_I32, run->first), 0);
    return is_whole_shape(run) ? shape : nn_slice(b, shape, 0, run->first, run->first + run->count, 1);
}

static bool rebuild_sizes(Builder *b, Op *op)
{
    if (op->result_count != 1 || op->region_count || nn_code(op) == NN_OP_COUNT)
        return false;
    const Type *type = op->results[0]->type;
    Plan plan;
    if ((type->element != ELEMENT_I32 && type->element != ELEMENT_I64) || type->shape.rank > 1 ||
        !plan_runs(b->context, op->results[0], &plan) || !plan_is_better(b->context, op, &plan))
        return false;
    Value *parts[SMALL_CONSTANT_ELEMENTS] = {0};
    for (int i = 0; i < plan.count; i++)
        parts[i] = build_run(b, &plan, &plan.runs[i], type);
    return rewrite_replace(b, op, plan.count == 1 ? parts[0] : nn_concat(b, (Values){parts, plan.count}, 0));
}

/* stack(height * 2, width * 3) = stack(height, width) * [2, 3] */
static bool compute_sizes_together(Builder *b, Op *op)
{
    const Op *first = op->operands[0]->producer;
    if (op->operand_count < 2 || op->operand_count > MAX_RANK ||
        type_count(op->results[0]->type) != op->operand_count || !type_is_integer(op->results[0]->type) ||
        !is_elementwise(first) || first->operand_count != 2)
        return false;
    Value *sides[2][MAX_RANK];
    for (int i = 0; i < op->operand_count; i++) {
        const Op *part = sole_producer(op->operands[i], nn_code(first));
        if (!part || type_count(op->operands[i]->type) != 1 ||
            part->operands[0]->type != op->operands[i]->type ||
            part->operands[1]->type != op->operands[i]->type || !is_constant(b->context, part->operands[1]))
            return false;
        sides[0][i] = part->operands[0];
        sides[1][i] = part->operands[1];
    }
    Value *left = nn_op_like(b, op, (Values){sides[0], op->operand_count});
    Value *right = nn_op_like(b, op, (Values){sides[1], op->operand_count});
    return rewrite_replace(b, op, nn_binary(b, nn_code(first), left, right));
}

static const Pattern patterns[] = {
    {"rebuild-sizes", NULL, rebuild_sizes},
    {"stack-of-size-arithmetic", ROOT(NN_STACK), compute_sizes_together},
    {"concat-of-size-arithmetic", ROOT(NN_CONCAT), compute_sizes_together},
};

const Patterns size_patterns = PATTERNS(patterns);
