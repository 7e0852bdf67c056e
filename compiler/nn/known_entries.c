/* Shape vectors, entry by entry. */
#include "compiler/nn/facts.h"
#include "compiler/nn/fold.h"

typedef const Entry *(*Rule)(Solver *solver, Op *op, Value *result);

static Entry *new_entries(Solver *solver, const Value *result)
{
    return NEW_ARRAY(solver->context->arena, Entry, type_count(result->type));
}

static const Entry *entries_of_shape(Solver *solver, Op *op, Value *result)
{
    Entry *entries = new_entries(solver, result);
    for (int axis = 0; axis < type_count(result->type); axis++)
        entries[axis] = facts_size(solver, op->operands[0], axis);
    return entries;
}

/* The op's result on stand-ins for its operands, or a tensor with no data. */
static Tensor fold_stand_ins(Context *context, const Op *op, const Constant *const *operands,
                             const Value *result)
{
    const Constant **results = NEW_ARRAY(context->arena, const Constant *, op->result_count);
    if (!nn_fold(context, op, operands, results) ||
        type_count(results[result->index]->type) != type_count(result->type))
        return (Tensor){0};
    return (Tensor){results[result->index]->type, (void *)results[result->index]->data};
}

/* An op that only moves elements is run on their places in a list of all the operands' entries. */
static const Entry *entries_moved(Solver *solver, Op *op, Value *result)
{
    Context *context = solver->context;
    int moved = nn_is(op, NN_CONCAT) || nn_is(op, NN_STACK) ? op->operand_count : 1;
    if (op->operand_count > SMALL_CONSTANT_ELEMENTS || op->result_count > SMALL_CONSTANT_ELEMENTS ||
        type_count(op->operands[0]->type) > SMALL_CONSTANT_ELEMENTS)
        return NULL;
    const Fact *facts[SMALL_CONSTANT_ELEMENTS];
    for (int i = 0; i < op->operand_count; i++)
        facts[i] = facts_ask(solver, op->operands[i], CONTENTS);

    const Constant *operands[SMALL_CONSTANT_ELEMENTS];
    VECTOR(Entry) all = {0};
    for (int i = 0; i < op->operand_count; i++) {
        operands[i] = facts[i]->constant;
        if (solver->waiting || (i < moved ? facts[i]->entries.count < 0 : !operands[i]))
            return NULL;
        if (i >= moved)
            continue;
        int64_t places[SMALL_CONSTANT_ELEMENTS];
        for (int k = 0; k < facts[i]->entries.count; k++) {
            places[k] = (int64_t)all.count;
            PUSH(context->arena, all, facts[i]->entries.items[k]);
        }
        const Type *type = operands[i] ? operands[i]->type : op->operands[i]->type;
        operands[i] = constant_integers(context, type_with_element(context, type, ELEMENT_I32), places);
    }
    Tensor places = fold_stand_ins(context, op, operands, result);
    Entry *entries = new_entries(solver, result);
    for (int i = 0; places.data && all.count && i < type_count(result->type); i++)
        entries[i] = all.items[tensor_get_integer(&places, i)];
    return entries;
}

static bool is_number(Entry entry, int64_t number)
{
    return entry.is_known && entry.number == number;
}

static bool is_negative(Entry entry)
{
    return entry.is_known && entry.number < 0;
}

/* What follows from operands that are not all known. A size is never negative. */
static Entry combine(const Op *op, const Entry *x)
{
    const Entry unknown = {0};
    Element element = op->results[0]->type->element;
    if (op->operands[0]->type->element == ELEMENT_U64)
        return unknown;
    switch (nn_code(op)) {
    case NN_CAST:
        return element == ELEMENT_I32 || element == ELEMENT_I64 ? x[0] : unknown;
    case NN_ABS:
    case NN_RELU:
        return x[0];
    case NN_ADD:
        return is_number(x[0], 0) ? x[1] : is_number(x[1], 0) ? x[0] : unknown;
    case NN_SUB:
        return is_number(x[1], 0) ? x[0] : entry_same(x[0], x[1]) ? known_entry(0) : unknown;
    case NN_MUL:
        return is_number(x[0], 1) || is_number(x[1], 0)   ? x[1]
               : is_number(x[1], 1) || is_number(x[0], 0) ? x[0]
                                                          : unknown;
    case NN_DIV:
    case NN_FLOOR_DIV:
        return is_number(x[1], 1) ? x[0] : unknown;
    case NN_MAX:
        return entry_same(x[0], x[1]) || is_number(x[1], 0) ? x[0] : unknown;
    case NN_MIN:
        return entry_same(x[0], x[1]) ? x[0] : unknown;
    case NN_EQUAL:
    case NN_NOT_EQUAL:
        if (entry_same(x[0], x[1]))
            return known_entry(nn_is(op, NN_EQUAL));
        return (x[0].tensor && is_negative(x[1])) || (x[1].tensor && is_negative(x[0]))
                   ? known_entry(nn_is(op, NN_NOT_EQUAL))
                   : unknown;
    case NN_LESS:
    case NN_GREATER_EQUAL:
        return x[0].tensor && is_number(x[1], 0) ? known_entry(nn_is(op, NN_GREATER_EQUAL)) : unknown;
    case NN_SELECT:
        return x[0].is_known ? x[x[0].number ? 1 : 2] : entry_same(x[1], x[2]) ? x[1] : unknown;
    default:
        return unknown;
    }
}

/* The op is run with 1 for each unknown entry, and its result trusted where there was none. */
static const Entry *entries_elementwise(Solver *solver, Op *op, Value *result)
{
    enum { MAX_OPERANDS = 3 };
    int count = (int)type_count(result->type), operand_count = op->operand_count;
    Entries inputs[MAX_OPERANDS] = {0};
    const Constant *operands[MAX_OPERANDS];
    if (operand_count > MAX_OPERANDS)
        return NULL;
    for (int i = 0; i < operand_count; i++) {
        const Type *type = op->operands[i]->type;
        if (type_is_float(type) || (type_count(type) != count && type_count(type) != 1))
            return NULL;
        inputs[i] = facts_ask(solver, op->operands[i], CONTENTS)->entries;
        if (inputs[i].count < 0)
            return NULL;
        int64_t numbers[SMALL_CONSTANT_ELEMENTS];
        for (int k = 0; k < inputs[i].count; k++)
            numbers[k] = inputs[i].items[k].is_known ? inputs[i].items[k].number : 1;
        operands[i] = constant_integers(solver->context, type, numbers);
    }
    Tensor folded = fold_stand_ins(solver->context, op, operands, result);
    Entry *entries = new_entries(solver, result);
    for (int k = 0; k < count; k++) {
        Entry x[MAX_OPERANDS] = {0};
        bool all_known = true;
        for (int i = 0; i < operand_count; i++) {
            x[i] = inputs[i].items[inputs[i].count == 1 ? 0 : k];
            all_known &= x[i].is_known;
        }
        if (!all_known)
            entries[k] = combine(op, x);
        else if (folded.data)
            entries[k] = known_entry(tensor_get_integer(&folded, k));
    }
    return entries;
}

/* The product of ones and one size is that size. */
static const Entry *entries_of_product(Solver *solver, Op *op, Value *result)
{
    Entries factors = facts_ask(solver, op->operands[0], CONTENTS)->entries;
    if (factors.count < 0 || type_count(result->type) != 1)
        return NULL;
    Entry *product = new_entries(solver, result);
    *product = known_entry(1);
    for (int i = 0; i < factors.count; i++)
        if (!is_number(factors.items[i], 1))
            *product = is_number(*product, 1) ? factors.items[i] : (Entry){0};
    return product;
}

const Entry *derive_entries(Solver *solver, Value *result)
{
    static const Rule rules[NN_OP_COUNT + 1] = {
        [NN_SHAPE] = entries_of_shape,  [NN_REDUCE_PROD] = entries_of_product,
        [NN_RESHAPE] = entries_moved,   [NN_EXPAND_DIMS] = entries_moved,
        [NN_SQUEEZE] = entries_moved,   [NN_TRANSPOSE] = entries_moved,
        [NN_BROADCAST] = entries_moved, [NN_TILE] = entries_moved,
        [NN_CONCAT] = entries_moved,    [NN_STACK] = entries_moved,
        [NN_SPLIT] = entries_moved,     [NN_SLICE] = entries_moved,
        [NN_REVERSE] = entries_moved,   [NN_GATHER] = entries_moved,
        [NN_GATHER_ND] = entries_moved,
    };
    Op *op = result->producer;
    Rule rule = op->info->traits & ELEMENTWISE ? entries_elementwise : rules[nn_code(op)];
    return rule ? rule(solver, op, result) : NULL;
}
