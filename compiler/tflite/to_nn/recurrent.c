/* The fused recurrent operators. Their state is in variable tensors, so it lasts from run to run. */
#include "compiler/nn/rounds.h"
#include "compiler/tflite/to_nn/lowerings.h"

enum { INPUT_GATE, FORGET_GATE, CELL_GATE, OUTPUT_GATE, GATE_COUNT };

/* Most are the first of one operand for each gate. The cell gate has no peephole. */
enum {
    LSTM_WEIGHTS = 1,
    LSTM_RECURRENT_WEIGHTS = 5,
    LSTM_PEEPHOLES = 9,
    LSTM_BIASES = 12,
    LSTM_PROJECTION = 16,
    LSTM_PROJECTION_BIAS,
    LSTM_STATE, /* the output, then the cell */
    LSTM_NORM_SCALES = 20,
};
enum { RNN_WEIGHTS = 1, RNN_RECURRENT_WEIGHTS, RNN_BIAS, RNN_STATE };
enum { SVDF_FEATURE_WEIGHTS = 1, SVDF_TIME_WEIGHTS, SVDF_BIAS, SVDF_STATE };

typedef struct Cell {
    const Node *node;
    Value *sums[GATE_COUNT]; /* of the inputs of all steps; NULL for a gate that it lacks */
    int first_state, state_count;
    /* Replaces the state, whose first part is the step's output. */
    void (*step)(Builder *b, const Node *node, Value *const *sums, Value **state);
} Cell;

static Value *activate(Builder *b, const Node *node, Value *x)
{
    return tfl_activate(b, op_choice(node->op, ACTIVATION_ATTR), x);
}

static Value *clip(Builder *b, const Node *node, const char *option, Value *x)
{
    double limit = op_float(node->op, option);
    return limit > 0 ? nn_clamp(b, x, -limit, limit) : x;
}

static Value *normalise(Builder *b, Value *x)
{
    Value *centred = nn_sub(b, x, nn_reduce(b, NN_REDUCE_MEAN, x, INTS(-1), true));
    Value *variance = nn_reduce(b, NN_REDUCE_MEAN, nn_unary(b, NN_SQUARE, centred), INTS(-1), true);
    return nn_mul(b, centred, nn_unary(b, NN_RSQRT, nn_add_number(b, variance, 1e-8)));
}

static Value *lstm_gate(Builder *b, const Node *node, int gate, Value *const *sums, Value *const *state)
{
    Value *weights = node->inputs[LSTM_RECURRENT_WEIGHTS + gate];
    Value *peephole = gate == CELL_GATE ? NULL : node->inputs[LSTM_PEEPHOLES + gate - (gate == OUTPUT_GATE)];
    Value *scale = tfl_input(node, LSTM_NORM_SCALES + gate);
    Value *sum = nn_add(b, sums[gate],
                        value_rank(weights) == 1 ? nn_mul(b, state[0], weights)
                                                 : tfl_dense(b, state[0], weights, NULL));
    if (peephole)
        sum = nn_add(b, sum, nn_mul(b, state[1], peephole));
    if (scale)
        sum = nn_add(b, nn_mul(b, normalise(b, sum), scale), node->inputs[LSTM_BIASES + gate]);
    return gate == CELL_GATE ? activate(b, node, sum) : nn_unary(b, NN_SIGMOID, sum);
}

static void step_lstm(Builder *b, const Node *node, Value *const *sums, Value **state)
{
    Value *forget = lstm_gate(b, node, FORGET_GATE, sums, state);
    Value *input = sums[INPUT_GATE] ? lstm_gate(b, node, INPUT_GATE, sums, state)
                                    : nn_number_binary(b, NN_SUB, 1, forget);
    Value *added = nn_mul(b, input, lstm_gate(b, node, CELL_GATE, sums, state));
    state[1] = clip(b, node, "cell_clip", nn_add(b, nn_mul(b, forget, state[1]), added));
    Value *output = lstm_gate(b, node, OUTPUT_GATE, sums, state);
    state[0] = nn_mul(b, output, activate(b, node, state[1]));
    if (node->inputs[LSTM_PROJECTION])
        state[0] =
            clip(b, node, "proj_clip",
                 tfl_dense(b, state[0], node->inputs[LSTM_PROJECTION], node->inputs[LSTM_PROJECTION_BIAS]));
}

static void step_rnn(Builder *b, const Node *node, Value *const *sums, Value **state)
{
    state[0] = activate(
        b, node, nn_add(b, sums[0], tfl_dense(b, state[0], node->inputs[RNN_RECURRENT_WEIGHTS], NULL)));
}

static bool build_round(Builder *b, Round *round, void *user)
{
    const Cell *cell = user;
    Value *sums[GATE_COUNT] = {0}, **state = NEW_ARRAY(b->context->arena, Value *, cell->state_count);
    for (int i = 0; i < GATE_COUNT; i++)
        sums[i] = cell->sums[i] ? nn_gather(b, cell->sums[i], round->index, 0) : NULL;
    for (int i = 0; i < cell->state_count; i++)
        state[i] = round->state.items[i];
    cell->step(b, cell->node, sums, state);
    round->state = (Values){state, cell->state_count};
    round->items = (Values){state, 1};
    return !failed(b->context);
}

/* Where a state is no variable, the runtime refuses the model. */
static bool check_cell(const Node *node, int first_state, int state_count)
{
    for (int i = first_state; i < first_state + state_count; i++)
        if (!nn_producer(node->inputs[i], NN_LOAD))
            return refuse(node->context, node->op, "its state is not a variable tensor");
    if (op_choice(node->op, ACTIVATION_ATTR) > ACTIVATION_TANH)
        return refuse(node->context, node->op, "its activation is %s", op_string(node->op, ACTIVATION_ATTR));
    int rank = node->variant == SEQUENCE ? 3 : 2;
    return node_needs_rank(node, 0, "input", rank, rank);
}

static void store(Builder *b, const Value *loaded, Value *next)
{
    Value *x = nn_reshape(b, next, ints_of_shape(&loaded->type->shape));
    build_typed(b, &nn_ops[NN_STORE], VALUES(x), loaded->producer->attributes, NULL, 0);
}

static int time_axis(const Node *node)
{
    return node->variant == SEQUENCE && !op_bool(node->op, "time_major");
}

/* `x` has its steps on the first axis. */
static Value *run_cell(Builder *b, Cell *cell, Value *x)
{
    const Node *node = cell->node;
    Value *const *loaded = node->inputs + cell->first_state;
    Value *state[2] = {0};
    for (int i = 0; i < cell->state_count; i++)
        state[i] = value_rank(loaded[i]) == 2 ? loaded[i]
                                              : nn_reshape(b, loaded[i], INTS(type_dim(x->type, -2), -1));
    Values results = {state, cell->state_count};
    if (node->variant == SEQUENCE) {
        Loop loop = {.count = nn_to_scalar(b, nn_size(b, x, 0)),
                     .state = results,
                     .build_round = build_round,
                     .user = cell};
        loop.item_sizes = nn_shape(b, state[0]);
        if (failed(b->context) || !nn_build_loop(b, &loop, &results))
            return NULL;
    } else {
        cell->step(b, node, cell->sums, state);
    }
    for (int i = 0; i < cell->state_count; i++)
        store(b, loaded[i], results.items[i]);
    return node->variant == SEQUENCE ? nn_move_axis(b, results.items[cell->state_count], 0, time_axis(node))
                                     : state[0];
}

Value *tfl_lower_lstm(Builder *b, const Node *node)
{
    if (!check_cell(node, LSTM_STATE, 2))
        return NULL;
    Cell cell = {.node = node, .first_state = LSTM_STATE, .state_count = 2, .step = step_lstm};
    Value *x = nn_move_axis(b, node->inputs[0], time_axis(node), 0);
    for (int gate = 0; gate < GATE_COUNT; gate++) {
        Value *weights = node->inputs[LSTM_WEIGHTS + gate], *bias = node->inputs[LSTM_BIASES + gate];
        if (weights && (!bias || !node->inputs[LSTM_RECURRENT_WEIGHTS + gate]))
            return node_refuse(node, "its input gate lacks some of its weights");
        if (weights)
            cell.sums[gate] =
                tfl_dense(b, x, weights, tfl_input(node, LSTM_NORM_SCALES + gate) ? NULL : bias);
    }
    return run_cell(b, &cell, x);
}

Value *tfl_lower_rnn(Builder *b, const Node *node)
{
    if (!check_cell(node, RNN_STATE, 1))
        return NULL;
    Cell cell = {.node = node, .first_state = RNN_STATE, .state_count = 1, .step = step_rnn};
    Value *x = nn_move_axis(b, node->inputs[0], time_axis(node), 0);
    cell.sums[0] = tfl_dense(b, x, node->inputs[RNN_WEIGHTS], node->inputs[RNN_BIAS]);
    return run_cell(b, &cell, x);
}

/* Each filter remembers its last features; `rank` filters add up to a unit. */
Value *tfl_lower_svdf(Builder *b, const Node *node)
{
    if (!check_cell(node, SVDF_STATE, 1) ||
        !node_needs_rank(node, SVDF_TIME_WEIGHTS, "matrix of time weights", 2, 2))
        return NULL;
    Value *weights = node->inputs[SVDF_TIME_WEIGHTS], *loaded = node->inputs[SVDF_STATE];
    int64_t filters = type_dim(weights->type, 0), rank = op_int(node->op, "rank");
    if (rank < 1 || filters % rank)
        return node_refuse(node, "its rank does not divide its number of filters");
    Value *features =
        nn_expand_dims(b, tfl_dense(b, node->inputs[0], node->inputs[SVDF_FEATURE_WEIGHTS], NULL), INTS(2));
    Value *memory = nn_reshape(b, loaded, INTS(-1, filters, type_dim(weights->type, 1)));
    memory = nn_concat(b, VALUES(nn_slice(b, memory, 2, 1, INT64_MAX, 1), features), 2);
    store(b, loaded, memory);
    Value *terms =
        nn_reshape(b, nn_mul(b, memory, weights), INTS(type_dim(memory->type, 0), filters / rank, -1));
    Value *sums = nn_reduce(b, NN_REDUCE_SUM, terms, INTS(2), false);
    return activate(b, node, node->inputs[SVDF_BIAS] ? nn_add(b, sums, node->inputs[SVDF_BIAS]) : sums);
}
