/* Loop and Scan. A Loop on constants or sequences is unrolled if its rounds can be counted. */
#include "compiler/nn/loop.h"

#include "compiler/nn/rounds.h"
#include "compiler/onnx/to_nn/node.h"

enum { MAX_UNROLLED_ROUNDS = 1024 };
enum { LOOP_COUNT, LOOP_CONDITION, LOOP_STATE }; /* of its inputs, and of its body's */

static int state_count(const Node *node)
{
    return node->input_count - LOOP_STATE;
}

static bool all_tensors(const Node *node, Values values)
{
    for (int i = 0; i < values.count; i++)
        if (!onnx_needs_tensor(node, values.items[i]))
            return false;
    return true;
}

/* Replaces the round's state, and gives its condition and items. Within a round the condition is true, and
 * a Loop that starts without one ignores its body's. */
static bool lower_round(Builder *b, const Node *node, Round *round)
{
    Value **arguments = NEW_ARRAY(b->context->arena, Value *, node->input_count);
    arguments[LOOP_COUNT] = nn_cast(b, round->index, ELEMENT_I64);
    arguments[LOOP_CONDITION] = nn_scalar(b, ELEMENT_BOOL, 1);
    for (int i = 0; i < round->state.count; i++)
        arguments[LOOP_STATE + i] = round->state.items[i];
    Values yielded = {0};
    if (!onnx_lower_region(b, node, 0, (Values){arguments, node->input_count}, &yielded))
        return false;
    if (yielded.count <= state_count(node) || yielded.count <= node->op->result_count)
        return refuse(b->context, node->op, "its body has too few outputs");
    round->state = (Values){yielded.items + 1, state_count(node)};
    round->items = (Values){yielded.items + 1 + state_count(node), yielded.count - 1 - state_count(node)};
    if (!onnx_needs_tensor(node, yielded.items[0]) || !all_tensors(node, round->items))
        return false;
    round->condition = node->inputs[LOOP_CONDITION] ? nn_to_scalar(b, yielded.items[0]) : NULL;
    return !failed(b->context);
}

static bool is_worth_unrolling(const Node *node)
{
    bool all_known = true;
    for (const Op *op = node->op; op; op = op_walk_next(node->op, op)) {
        for (int i = op == node->op ? LOOP_STATE : 0; i < op->operand_count; i++) {
            if (value_is_within(op->operands[i], node->op))
                continue;
            Value *outer = onnx_captured(node, op->operands[i]);
            if (onnx_is_sequence(outer) || (op == node->op && !node->inputs[i]))
                return true;
            all_known = all_known && nn_known_constant(node->context, outer);
        }
    }
    return all_known;
}

static Value *stack_item(Builder *b, const Round *rounds, int count, int item)
{
    Value **parts = NEW_ARRAY(b->context->arena, Value *, count);
    for (int i = 0; i < count; i++)
        parts[i] = rounds[i].items.items[item];
    return nn_op(b, NN_STACK, (Values){parts, count}, ATTRS({"axis", attr_int(b->context, 0)}));
}

typedef enum { UNROLLED, NOT_COUNTABLE, REFUSED } Unrolling;

static Unrolling unroll(Builder *b, const Node *node, Values state)
{
    Context *context = b->context;
    Value *condition = node->inputs[LOOP_CONDITION];
    double limit = INT32_MAX, goes_on = 1;
    if (node->inputs[LOOP_COUNT] && !nn_known_uniform(context, node->inputs[LOOP_COUNT], &limit))
        return NOT_COUNTABLE;
    VECTOR(Round) rounds = {0};
    while ((double)rounds.count < limit) {
        if (condition && !nn_known_uniform(context, condition, &goes_on))
            return NOT_COUNTABLE;
        if (goes_on == 0)
            break;
        if (rounds.count == MAX_UNROLLED_ROUNDS)
            return NOT_COUNTABLE;
        Round round = {.index = nn_scalar(b, ELEMENT_I32, (double)rounds.count), .state = state};
        if (!lower_round(b, node, &round))
            return REFUSED;
        PUSH(context->arena, rounds, round);
        state = round.state;
        condition = round.condition;
    }
    if (!rounds.count && node->op->result_count > state.count)
        return NOT_COUNTABLE;
    for (int i = 0; i < node->op->result_count; i++)
        node->results[i] = i < state.count ? state.items[i]
                                           : stack_item(b, rounds.items, (int)rounds.count, i - state.count);
    return UNROLLED;
}

/* Whether all that the body does with a carried sequence is to add one tensor to its end. */
static bool only_appends(const Node *node, int index)
{
    const Block *body = node->op->region_count ? node->op->regions[0] : NULL;
    if (!body || body->argument_count != node->input_count ||
        !value_has_one_use(body->arguments[LOOP_STATE + index]))
        return false;
    const Op *insert = body->arguments[LOOP_STATE + index]->uses->user;
    if (!string_equal(insert->info->name, "onnx.SequenceInsert") || insert->result_count != 1 ||
        (insert->operand_count > 2 && !onnx_stands_in(insert->operands[2], ONNX_NO_VALUE)))
        return false;
    const Use *use = insert->results[0]->uses;
    return use && !use->next && use->user == body->last && use->index == 1 + index;
}

/* nn carries the tensors. What is appended to a sequence is one more item, ahead of the Loop's own. */
static bool build_round(Builder *b, Round *round, void *user)
{
    const Node *node = user;
    Arena *arena = b->context->arena;
    Value *const *initial = node->inputs + LOOP_STATE;
    Value **given = NEW_ARRAY(arena, Value *, state_count(node));
    for (int i = 0, carried = 0; i < state_count(node); i++)
        given[i] =
            onnx_is_sequence(initial[i]) ? onnx_sequence_of(b, NO_VALUES) : round->state.items[carried++];
    Round whole = {.index = round->index, .state = {given, state_count(node)}};
    if (!lower_round(b, node, &whole))
        return false;
    VECTOR(Value *) state = {0}, items = {0};
    for (int i = 0; i < whole.state.count; i++) {
        if (onnx_is_sequence(initial[i]))
            PUSH(arena, items, whole.state.items[i]->producer->operands[0]);
        else
            PUSH(arena, state, whole.state.items[i]);
    }
    for (int i = 0; i < whole.items.count; i++)
        PUSH(arena, items, whole.items.items[i]);
    *round = (Round){
        round->index, {state.items, (int)state.count}, whole.condition, {items.items, (int)items.count}};
    return all_tensors(node, round->state);
}

/* A count beyond i32 is how exporters say that there is no limit. */
static Value *round_limit(Builder *b, Value *count)
{
    double known = 0;
    if (!count || (nn_known_uniform(b->context, count, &known) && known >= INT32_MAX))
        return NULL;
    Value *least = nn_binary_number(b, NN_MAX, nn_to_scalar(b, count), 0);
    return nn_cast(b, nn_binary_number(b, NN_MIN, least, INT32_MAX), ELEMENT_I32);
}

/* The axis, if the sequence starts empty and is only concatenated afterwards. */
static int64_t join_axis(const Node *node, int index)
{
    const Value *result = index < node->op->result_count ? node->op->results[index] : NULL;
    if (!result || !value_has_one_use(result) || node->inputs[LOOP_STATE + index]->producer->operand_count)
        return NOT_JOINED;
    const Op *user = result->uses->user;
    bool joins = string_equal(user->info->name, "onnx.ConcatFromSequence") && !op_int(user, "new_axis");
    return joins ? op_int(user, "axis") : NOT_JOINED;
}

static Value *loop_at_run_time(Builder *b, const Node *node)
{
    Value *const *initial = node->inputs + LOOP_STATE;
    Value **tensors = NEW_ARRAY(b->context->arena, Value *, state_count(node));
    int64_t *join_axes = NEW_ARRAY(b->context->arena, int64_t, state_count(node));
    Loop loop = {.state.items = tensors,
                 .join_axes.items = join_axes,
                 .build_round = build_round,
                 .user = (void *)node};
    for (int i = 0; i < state_count(node); i++) {
        if (!onnx_is_sequence(initial[i]))
            tensors[loop.state.count++] = initial[i];
        else if (!only_appends(node, i))
            return node_refuse(
                node, "it does more than append to a sequence, so its rounds must be known, and at most %d",
                MAX_UNROLLED_ROUNDS);
        else
            join_axes[loop.join_axes.count++] = join_axis(node, i);
    }
    loop.count = round_limit(b, node->inputs[LOOP_COUNT]);
    loop.condition = node->inputs[LOOP_CONDITION] ? nn_to_scalar(b, node->inputs[LOOP_CONDITION]) : NULL;
    Values results = {0};
    if (!all_tensors(node, loop.state) || !nn_build_loop(b, &loop, &results))
        return NULL;
    for (int i = 0, carried = 0, stacked = loop.state.count; i < node->op->result_count; i++) {
        if (i < state_count(node) && onnx_is_sequence(initial[i]))
            node->results[i] = onnx_sequence_extend(b, node, initial[i], results.items[stacked++]);
        else
            node->results[i] = results.items[i < state_count(node) ? carried++ : stacked++];
    }
    return node->results[0];
}

Value *onnx_loop(Builder *b, const Node *node)
{
    if (!node->inputs[LOOP_COUNT] && !node->inputs[LOOP_CONDITION])
        return node_refuse(node, "it has neither a trip count nor a condition, and so never ends");
    for (int i = 0; i < LOOP_STATE; i++)
        if (node->inputs[i] && !onnx_needs_tensor(node, node->inputs[i]))
            return NULL;
    Value **state = NEW_ARRAY(b->context->arena, Value *, state_count(node));
    for (int i = 0; i < state_count(node); i++)
        state[i] = node->inputs[LOOP_STATE + i] ? node->inputs[LOOP_STATE + i] : onnx_no_value(b, node);
    Unrolling unrolling =
        is_worth_unrolling(node) ? unroll(b, node, (Values){state, state_count(node)}) : NOT_COUNTABLE;
    return unrolling == UNROLLED ? node->results[0] : unrolling == REFUSED ? NULL : loop_at_run_time(b, node);
}

/* Inputs whose slices along the first axis go to successive rounds, after the state. */
typedef struct {
    const Node *node;
    int state_count;
    Values inputs;
} Scan;

static Value **round_arguments(Builder *b, const Scan *scan, const Round *round)
{
    Value **arguments = NEW_ARRAY(b->context->arena, Value *, round->state.count + scan->inputs.count);
    for (int i = 0; i < round->state.count; i++)
        arguments[i] = round->state.items[i];
    for (int i = 0; i < scan->inputs.count; i++)
        arguments[round->state.count + i] = nn_gather(b, scan->inputs.items[i], round->index, 0);
    return arguments;
}

static bool build_scan_round(Builder *b, Round *round, void *user)
{
    const Scan *scan = user;
    Values arguments = {round_arguments(b, scan, round), scan->state_count + scan->inputs.count},
           yielded = {0};
    if (failed(b->context) || !onnx_lower_region(b, scan->node, 0, arguments, &yielded))
        return false;
    if (yielded.count < scan->state_count || yielded.count < scan->node->op->result_count)
        return refuse(b->context, scan->node->op, "its body has too few outputs");
    round->state = (Values){yielded.items, scan->state_count};
    round->items = (Values){yielded.items + scan->state_count, yielded.count - scan->state_count};
    return all_tensors(scan->node, yielded);
}

static Value *reversed_if(Builder *b, int64_t is_reversed, Value *x)
{
    return is_reversed ? nn_op(b, NN_REVERSE, VALUES(x), ATTRS({"axes", attr_ints(b->context, INTS(0))})) : x;
}

static bool scan_values(Builder *b, const Node *node, Values given, int state_count, Values *results)
{
    const Op *op = node->op;
    int count = given.count - state_count;
    Ints directions = op_ints(op, onnx_opset(node) < 9 ? "directions" : "scan_input_directions");
    Value **inputs = NEW_ARRAY(b->context->arena, Value *, count);
    for (int i = 0; i < count; i++) {
        Value *x =
            nn_move_axis(b, given.items[state_count + i], ints_at(op_ints(op, "scan_input_axes"), i, 0), 0);
        inputs[i] = reversed_if(b, ints_at(directions, i, 0), x);
    }
    Scan scan = {node, state_count, {inputs, count}};
    Loop loop = {.count = nn_to_scalar(b, nn_size(b, inputs[0], 0)),
                 .state = {given.items, state_count},
                 .build_round = build_scan_round,
                 .user = &scan};
    return !failed(b->context) && nn_build_loop(b, &loop, results);
}

/* In opset 8 every input and output has a batch axis first, and each row is scanned by itself. */
static bool build_batch_round(Builder *b, Round *round, void *user)
{
    const Scan *batch = user;
    Values row = {round_arguments(b, batch, round), batch->inputs.count};
    return scan_values(b, batch->node, row, batch->state_count, &round->items);
}

Value *onnx_scan(Builder *b, const Node *node)
{
    bool has_batch = onnx_opset(node) < 9;
    Values given = node_inputs(node, has_batch, node->input_count), results = {0};
    int64_t scanned = op_int(node->op, "num_scan_inputs");
    if (scanned < 1 || scanned > given.count)
        return node_refuse(node, "its num_scan_inputs does not fit its inputs");
    if (has_batch && node->inputs[0])
        return node_refuse(node, "it has sequence_lens; export the model with opset 9 or later");
    if (!all_tensors(node, given))
        return NULL;
    Scan batch = {node, given.count - (int)scanned, given};
    Loop rows = {.build_round = build_batch_round, .user = &batch};
    rows.count = has_batch ? nn_to_scalar(b, nn_size(b, given.items[0], 0)) : NULL;
    if (has_batch ? !nn_build_loop(b, &rows, &results)
                  : !scan_values(b, node, given, batch.state_count, &results))
        return NULL;
    for (int i = 0; i < node->op->result_count; i++) {
        int item = i - batch.state_count;
        Value *x = results.items[i];
        if (item >= 0) {
            x = reversed_if(b, ints_at(op_ints(node->op, "scan_output_directions"), item, 0), x);
            x = nn_move_axis(b, x, 0, ints_at(op_ints(node->op, "scan_output_axes"), item, 0));
        }
        node->results[i] = x;
    }
    return node->results[0];
}
