#include "compiler/nn/facts.h"
#include "compiler/nn/fold.h"

static bool has_entries(const Type *type)
{
    int64_t count = type_count(type);
    return count >= 0 && count <= SMALL_CONSTANT_ELEMENTS &&
           (type_is_integer(type) || type->element == ELEMENT_BOOL);
}

static Fact *fact_of(Context *context, Value *value)
{
    if (!value->fact || value->fact_epoch != context->fact_epoch) {
        value->fact = value->fact ? value->fact : NEW(context->arena, Fact);
        *value->fact = (Fact){.entries.count = -1};
        value->fact_epoch = context->fact_epoch;
    }
    return value->fact;
}

static bool names_erased_tensor(const Entry *entries, int count)
{
    for (int i = 0; i < count; i++)
        if (entries[i].tensor && entries[i].tensor->producer && entries[i].tensor->producer->erased)
            return true;
    return false;
}

static bool is_answered(const Fact *fact, const Value *value, Question question)
{
    if (!fact->answered[question])
        return false;
    if (value->producer && value->producer->erased)
        return true;
    return question == SIZES ? !names_erased_tensor(fact->sizes, value_rank(value))
                             : !names_erased_tensor(fact->entries.items, fact->entries.count);
}

const Fact *facts_ask(Solver *solver, Value *value, Question question)
{
    static const Fact nothing = {.entries.count = -1};
    const Fact *fact = fact_of(solver->context, value);
    if (is_answered(fact, value, question))
        return fact;
    PUSH(solver->context->arena, solver->goals, (Goal){value, question});
    solver->waiting = true;
    return &nothing;
}

Entry facts_size(Solver *solver, Value *value, int axis)
{
    if (axis < 0 || axis >= value_rank(value))
        return (Entry){0};
    if (value->type->shape.dims[axis] != DYNAMIC)
        return known_entry(value->type->shape.dims[axis]);
    const Fact *fact = facts_ask(solver, value, SIZES);
    return fact->sizes ? fact->sizes[axis] : (Entry){0};
}

static void answer_sizes(Solver *solver, Value *value)
{
    Entry sizes[MAX_RANK];
    int rank = value_rank(value) < 0 ? 0 : value_rank(value);
    for (int axis = 0; axis < rank; axis++) {
        int64_t dim = value->type->shape.dims[axis];
        sizes[axis] = dim == DYNAMIC ? derive_size(solver, value, axis) : known_entry(dim);
        if (sizes[axis].is_known ? sizes[axis].number < 0 : !sizes[axis].tensor)
            sizes[axis] = (Entry){.tensor = value, .axis = axis};
    }
    if (solver->waiting)
        return;
    Fact *fact = fact_of(solver->context, value);
    fact->sizes = arena_copy(solver->context->arena, sizes, (size_t)rank * sizeof *sizes);
    fact->answered[SIZES] = true;
}

static void set_constant(Context *context, Value *value, const Constant *constant)
{
    Fact *fact = fact_of(context, value);
    fact->answered[CONTENTS] = true;
    fact->constant = constant;
    fact->entries = (Entries){.count = -1};
    if (!has_entries(constant->type))
        return;
    int count = (int)type_count(constant->type);
    Entry *entries = NEW_ARRAY(context->arena, Entry, count);
    for (int i = 0; i < count && !constant->is_elided; i++)
        entries[i] = known_entry(tensor_get_integer(&(Tensor){constant->type, (void *)constant->data}, i));
    fact->entries = (Entries){entries, count};
}

static void set_entries(Context *context, Value *value, const Entry *entries)
{
    static const Entry unknown[SMALL_CONSTANT_ELEMENTS];
    Fact *fact = fact_of(context, value);
    int count = has_entries(value->type) ? (int)type_count(value->type) : -1;
    int64_t numbers[SMALL_CONSTANT_ELEMENTS];
    bool all_known = count >= 0;
    entries = entries ? entries : unknown;
    for (int i = 0; i < count; i++) {
        all_known &= entries[i].is_known;
        numbers[i] = entries[i].number;
    }
    fact->answered[CONTENTS] = true;
    fact->constant = all_known ? constant_integers(context, value->type, numbers) : NULL;
    fact->entries = (Entries){entries, count};
}

/* Whether all the op's results are now known. It stops at the first operand that is not a constant, so
 * that asking about an activation does not fold the weights beside it. */
static bool fold_results(Solver *solver, Op *op)
{
    Context *context = solver->context;
    if (!nn_is_foldable(op) || nn_is(op, NN_SHAPE))
        return false;
    for (int i = 0; i < op->operand_count; i++) {
        const Fact *operand = facts_ask(solver, op->operands[i], CONTENTS);
        if (solver->waiting ? i == 0 : !operand->constant)
            return false;
    }
    if (solver->waiting)
        return false;
    const Constant **constants =
        NEW_ARRAY(context->arena, const Constant *, op->operand_count + op->result_count);
    const Constant **results = constants + op->operand_count;
    for (int i = 0; i < op->operand_count; i++)
        constants[i] = op->operands[i]->fact->constant;
    if (!nn_fold(context, op, constants, results))
        return false;
    for (int i = 0; i < op->result_count; i++)
        if (!type_compatible(results[i]->type, op->results[i]->type))
            return false;
    for (int i = 0; i < op->result_count; i++)
        set_constant(context, op->results[i], results[i]);
    return true;
}

static void answer_contents(Solver *solver, Value *value)
{
    const Constant *constant = value_constant(value);
    if (constant && type_compatible(constant->type, value->type)) {
        set_constant(solver->context, value, constant);
        return;
    }
    bool is_computed = nn_code(value->producer) != NN_OP_COUNT && !value->producer->erased;
    if (is_computed && (fold_results(solver, value->producer) || solver->waiting))
        return;
    const Entry *entries = is_computed && has_entries(value->type) ? derive_entries(solver, value) : NULL;
    if (!solver->waiting)
        set_entries(solver->context, value, entries);
}

static const Fact *solve(Context *context, Value *value, Question question)
{
    Goal few[16];
    Solver solver = {.context = context, .goals = {few, 0, COUNT_OF(few)}};
    facts_ask(&solver, value, question);
    while (solver.goals.count) {
        size_t top = solver.goals.count - 1;
        Goal goal = solver.goals.items[top];
        solver.waiting = false;
        if (!is_answered(fact_of(context, goal.value), goal.value, goal.question))
            (goal.question == SIZES ? answer_sizes : answer_contents)(&solver, goal.value);
        if (!solver.waiting)
            solver.goals.count = top;
    }
    return fact_of(context, value);
}

const Constant *nn_known_constant(Context *context, Value *value)
{
    return solve(context, value, CONTENTS)->constant;
}

bool nn_known_uniform(Context *context, Value *value, double *number)
{
    const Constant *constant = nn_known_constant(context, value);
    return constant && constant_is_uniform(context, constant, number);
}

bool nn_known_ints(Context *context, Value *value, Ints *ints)
{
    const Constant *constant = nn_known_constant(context, value);
    if (!constant || constant->is_elided || !type_is_integer(constant->type) ||
        type_count(constant->type) > INT32_MAX)
        return false;
    int count = (int)type_count(constant->type);
    int64_t *numbers = NEW_ARRAY(context->arena, int64_t, count);
    OpenConstant open = constant_open(context, constant);
    for (int i = 0; i < count; i++)
        numbers[i] = tensor_get_integer(&open.tensor, i);
    constant_close(context, &open);
    *ints = (Ints){numbers, count};
    return true;
}

Entries nn_known_entries(Context *context, Value *value)
{
    return has_entries(value->type) ? solve(context, value, CONTENTS)->entries : (Entries){.count = -1};
}

Entry nn_known_size(Context *context, Value *value, int axis)
{
    axis += axis < 0 ? value_rank(value) : 0;
    if (axis < 0 || axis >= value_rank(value))
        return (Entry){0};
    int64_t dim = value->type->shape.dims[axis];
    const Entry *sizes = dim == DYNAMIC ? solve(context, value, SIZES)->sizes : NULL;
    return sizes ? sizes[axis] : known_entry(dim);
}

bool entry_same(Entry a, Entry b)
{
    if (a.is_known || b.is_known)
        return a.is_known && b.is_known && a.number == b.number;
    return a.tensor && a.tensor == b.tensor && a.axis == b.axis;
}

typedef struct {
    Fact fact;
    Constant constant;
    Entry *entries;
} Assumption;

void nn_assume(Context *context, Value *value, const Tensor *tensor)
{
    Assumption *assumption = value->fact ? (Assumption *)value->fact : NEW(context->arena, Assumption);
    int count = has_entries(tensor->type) ? (int)type_count(tensor->type) : -1;
    if (count >= 0 && !assumption->entries)
        assumption->entries = NEW_ARRAY(context->arena, Entry, SMALL_CONSTANT_ELEMENTS);
    for (int i = 0; i < count; i++)
        assumption->entries[i] = known_entry(tensor_get_integer(tensor, i));
    assumption->constant = (Constant){.type = tensor->type, .data = tensor->data};
    assumption->fact = (Fact){.answered[CONTENTS] = true,
                              .constant = &assumption->constant,
                              .entries = {assumption->entries, count}};
    value->type = tensor->type;
    value->fact = &assumption->fact;
    value->fact_epoch = context->fact_epoch;
}

void nn_assume_sizes(Context *context, Value *value, const Entry *sizes)
{
    Entry *own = NEW_ARRAY(context->arena, Entry, value_rank(value) < 0 ? 0 : value_rank(value));
    for (int axis = 0; axis < value_rank(value); axis++) {
        int64_t dim = value->type->shape.dims[axis];
        own[axis] = dim == DYNAMIC ? sizes[axis] : known_entry(dim);
        if (!own[axis].is_known && !own[axis].tensor)
            own[axis] = (Entry){.tensor = value, .axis = axis};
    }
    Fact *fact = fact_of(context, value);
    fact->sizes = own;
    fact->answered[SIZES] = true;
}
