/* RNN, GRU and LSTM: one loop for each direction. The inputs of all steps are projected before it. */
#include <strings.h>

#include "compiler/nn/rounds.h"
#include "compiler/onnx/to_nn/node.h"

enum { INPUT_X, INPUT_W, INPUT_R, INPUT_BIAS, INPUT_LENGTHS, INPUT_H, INPUT_C, INPUT_PEEPHOLES };
enum {
    INPUT_W_SCALE = INPUT_PEEPHOLES + 1,
    INPUT_R_SCALE = INPUT_W_SCALE + 2
}; /* each before its zero point */
enum { FORWARD, REVERSE, BIDIRECTIONAL };
enum { MAX_ACTIVATIONS = 3, MAX_GATES = 4 };

typedef enum {
    SIGMOID,
    TANH,
    RELU,
    SOFTSIGN,
    SOFTPLUS,
    LEAKY_RELU,
    THRESHOLDED_RELU,
    ELU,
    AFFINE,
    SCALED_TANH,
    HARD_SIGMOID
} ActivationKind;

typedef struct {
    const char *name;
    ActivationKind kind;
    int parameter_count;
    double alpha, beta;
} Activation;

static const Activation activations[] = {
    {"Sigmoid", SIGMOID, 0, 0, 0},
    {"Tanh", TANH, 0, 0, 0},
    {"Relu", RELU, 0, 0, 0},
    {"Softsign", SOFTSIGN, 0, 0, 0},
    {"Softplus", SOFTPLUS, 0, 0, 0},
    {"LeakyRelu", LEAKY_RELU, 1, 0.01, 0},
    {"ThresholdedRelu", THRESHOLDED_RELU, 1, 1, 0},
    {"Elu", ELU, 1, 1, 0},
    {"Affine", AFFINE, 2, 1, 0},
    {"ScaledTanh", SCALED_TANH, 2, 1, 1},
    {"HardSigmoid", HARD_SIGMOID, 2, 0.2, 0.5},
};

/* One direction. */
typedef struct {
    const Node *node;
    int64_t hidden;
    const Activation *activations;
    Value *projected;                  /* [time, batch, gates * hidden], in the order of the steps */
    Value *is_real;                    /* [time, batch, 1]; NULL if every sequence has the full length */
    Value *weights, *bias, *peepholes; /* what is applied to the state */
} Layer;

static Value *apply(Builder *b, const Activation *f, Value *x)
{
    static const NnOp plain[] = {
        [SIGMOID] = NN_SIGMOID, [TANH] = NN_TANH, [RELU] = NN_RELU, [SOFTPLUS] = NN_SOFTPLUS};
    switch (f->kind) {
    case SOFTSIGN:
        return nn_div(b, x, nn_add_number(b, nn_unary(b, NN_ABS, x), 1));
    case LEAKY_RELU:
        return nn_op(b, NN_LEAKY_RELU, VALUES(x), ATTRS({"alpha", attr_float(b->context, f->alpha)}));
    case THRESHOLDED_RELU:
        return nn_zero_unless(b, nn_binary_number(b, NN_GREATER, x, f->alpha), x);
    case ELU:
        return onnx_scaled_elu(b, x, f->alpha);
    case AFFINE:
        return nn_add_number(b, nn_mul_number(b, x, f->alpha), f->beta);
    case SCALED_TANH:
        return nn_mul_number(b, nn_unary(b, NN_TANH, nn_mul_number(b, x, f->beta)), f->alpha);
    case HARD_SIGMOID:
        return nn_clamp(b, nn_add_number(b, nn_mul_number(b, x, f->alpha), f->beta), 0, 1);
    default:
        return nn_unary(b, plain[f->kind], x);
    }
}

static Value *gate(Builder *b, const Layer *layer, int activation, Value *x)
{
    double clip = node_float(layer->node, "clip", 0);
    return apply(b, &layer->activations[activation], clip > 0 ? nn_clamp(b, x, -clip, clip) : x);
}

static Value *gates(Builder *b, const Layer *layer, Value *x, int axis, int first, int end)
{
    return nn_slice(b, x, axis, first * layer->hidden, end * layer->hidden, 1);
}

/* The quantized LSTM rounds whatever it multiplies by weights. */
static Value *as_factor(Builder *b, const Node *node, Value *x)
{
    return node->variant == CELL_QUANTIZED_LSTM ? onnx_round_to_fit(b, x) : x;
}

static Value *recur(Builder *b, const Layer *layer, Value *h, int first, int end)
{
    h = as_factor(b, layer->node, h);
    Value *weights = gates(b, layer, layer->weights, 0, first, end);
    return nn_op(b, NN_DENSE, VALUES(h, weights, gates(b, layer, layer->bias, 0, first, end)), NO_ATTRS);
}

static Value *const *split_gates(Builder *b, Value *x, int count)
{
    return nn_op_with_results(b, NN_SPLIT, VALUES(x), ATTRS({"axis", attr_int(b->context, 1)}), count)
        ->results;
}

static void step_rnn(Builder *b, const Layer *layer, Value *x, Value **state)
{
    state[0] = gate(b, layer, 0, nn_add(b, x, recur(b, layer, state[0], 0, 1)));
}

/* The gates are update, reset and hidden. */
static void step_gru(Builder *b, const Layer *layer, Value *x, Value **state)
{
    Value *h = state[0];
    bool resets_last = op_int(layer->node->op, "linear_before_reset");
    Value *from_state = recur(b, layer, h, 0, resets_last ? 3 : 2);
    Value *from_input = gates(b, layer, x, 1, 0, 2);
    Value *both = gate(b, layer, 0, nn_add(b, from_input, gates(b, layer, from_state, 1, 0, 2)));
    Value *const *parts = split_gates(b, both, 2), *update = parts[0], *reset = parts[1];
    Value *kept = resets_last ? nn_mul(b, reset, gates(b, layer, from_state, 1, 2, 3))
                              : recur(b, layer, nn_mul(b, reset, h), 2, 3);
    Value *candidate = gate(b, layer, 1, nn_add(b, gates(b, layer, x, 1, 2, 3), kept));
    state[0] = nn_add(b, candidate, nn_mul(b, update, nn_sub(b, h, candidate)));
}

static Value *peeping_gate(Builder *b, const Layer *layer, Value *const *sums, int index, Value *c)
{
    Value *sum = sums[index];
    if (layer->peepholes)
        sum = nn_add(b, sum, nn_mul(b, c, gates(b, layer, layer->peepholes, 0, index, index + 1)));
    return gate(b, layer, 0, sum);
}

static void step_lstm(Builder *b, const Layer *layer, Value *x, Value **state)
{
    enum { INPUT, OUTPUT, FORGET, CELL };
    Value *const *sums = split_gates(b, nn_add(b, x, recur(b, layer, state[0], 0, MAX_GATES)), MAX_GATES);
    Value *input = peeping_gate(b, layer, sums, INPUT, state[1]);
    Value *forget = op_int(layer->node->op, "input_forget") ? nn_number_binary(b, NN_SUB, 1, input)
                                                            : peeping_gate(b, layer, sums, FORGET, state[1]);
    Value *added = nn_mul(b, input, gate(b, layer, 1, sums[CELL]));
    state[1] = nn_add(b, nn_mul(b, forget, state[1]), added);
    Value *output = peeping_gate(b, layer, sums, OUTPUT, state[1]);
    state[0] = nn_mul(b, output, apply(b, &layer->activations[2], state[1]));
}

typedef struct {
    void (*step)(Builder *b, const Layer *layer, Value *x, Value **state);
    int gate_count, state_count, activation_count;
    ActivationKind defaults[MAX_ACTIVATIONS];
} Cell;

static const Cell cells[] = {
    [CELL_RNN] = {step_rnn, 1, 1, 1, {TANH}},
    [CELL_GRU] = {step_gru, 3, 1, 2, {SIGMOID, TANH}},
    [CELL_LSTM] = {step_lstm, 4, 2, 3, {SIGMOID, TANH, TANH}},
    [CELL_QUANTIZED_LSTM] = {step_lstm, 4, 2, 3, {SIGMOID, TANH, TANH}},
};

/* Beyond a sequence's length its state stays as it is and its output is zero. */
static bool build_step(Builder *b, Round *round, void *user)
{
    const Layer *layer = user;
    int count = round->state.count;
    Value **next = NEW_ARRAY(b->context->arena, Value *, count + 1);
    for (int i = 0; i < count; i++)
        next[i] = round->state.items[i];
    cells[layer->node->variant].step(b, layer, nn_gather(b, layer->projected, round->index, 0), next);
    next[count] = next[0];
    if (layer->is_real) {
        Value *is_real = nn_gather(b, layer->is_real, round->index, 0);
        next[count] = nn_zero_unless(b, is_real, next[0]);
        for (int i = 0; i < count; i++)
            next[i] = nn_select(b, is_real, next[i], round->state.items[i]);
    }
    round->state = (Values){next, count};
    round->items = (Values){next + count, node_uses_result(layer->node, 0)};
    return !failed(b->context);
}

/* Each takes as many of the alphas and betas as it has parameters. */
static bool read_activations(const Node *node, int count, Activation *chosen)
{
    const Cell *cell = &cells[node->variant];
    const Attr *names = op_attr(node->op, "activations");
    int listed = names && names->kind == ATTR_ARRAY ? names->array.count : 0;
    if (listed && listed < count)
        return refuse(node->context, node->op, "it needs %d activations", count);
    for (int i = 0, alphas = 0, betas = 0; i < count; i++) {
        const char *name = !listed ? activations[cell->defaults[i % cell->activation_count]].name
                           : names->array.items[i]->kind == ATTR_STRING ? names->array.items[i]->text.data
                                                                        : "";
        size_t kind = 0;
        while (kind < COUNT_OF(activations) && strcasecmp(name, activations[kind].name) != 0)
            kind++;
        if (kind == COUNT_OF(activations))
            return refuse(node->context, node->op, "its activation '%s' is unknown", name);
        chosen[i] = activations[kind];
        if (chosen[i].parameter_count > 0)
            chosen[i].alpha = onnx_float_at(node, "activation_alpha", alphas++, chosen[i].alpha);
        if (chosen[i].parameter_count > 1)
            chosen[i].beta = onnx_float_at(node, "activation_beta", betas++, chosen[i].beta);
    }
    return true;
}

static Value *of_direction(Builder *b, Value *x, int axis, int direction)
{
    return x ? nn_squeeze(b, nn_slice(b, x, axis, direction, direction + 1, 1), INTS(axis)) : NULL;
}

/* As [gates * hidden, inputs]. Quantized ones are stored the other way round. */
static Value *weights_of(Builder *b, const Node *node, int input, int scale_input, int direction)
{
    Value *weights = of_direction(b, node->inputs[input], 0, direction);
    if (node->variant != CELL_QUANTIZED_LSTM)
        return weights;
    Value *scale = of_direction(b, node->inputs[scale_input], 0, direction);
    Value *zero_point = of_direction(b, node->inputs[scale_input + 1], 0, direction);
    return onnx_dequantize(b, nn_transpose(b, weights, INTS(1, 0)), scale, zero_point, 0);
}

static Value *real_steps(Builder *b, Value *x, Value *lengths)
{
    double length = 0;
    if (!lengths ||
        (nn_known_uniform(b->context, lengths, &length) && length == (double)type_dim(x->type, 0)))
        return NULL;
    Value *steps = nn_expand_dims(b, nn_count_up(b, x, 0), INTS(1, 2));
    return nn_binary(b, NN_LESS, steps, nn_expand_dims(b, nn_cast(b, lengths, ELEMENT_I32), INTS(1)));
}

static Value *in_step_order(Builder *b, Value *x, bool is_reversed)
{
    return x && is_reversed ? nn_op(b, NN_REVERSE, VALUES(x), ATTRS({"axes", attr_ints(b->context, INTS(0))}))
                            : x;
}

/* Gives the final state and, if it is used, the output [time, batch, hidden]. */
static bool run_direction(Builder *b, Layer *layer, Value *x, int direction, bool is_reversed,
                          Values *results)
{
    const Node *node = layer->node;
    const Cell *cell = &cells[node->variant];
    Element element = x->type->element;
    Value *bias = node->inputs[INPUT_BIAS]
                      ? of_direction(b, node->inputs[INPUT_BIAS], 0, direction)
                      : nn_filled(b, element, SHAPE(2 * layer->hidden * cell->gate_count), 0);
    Value *weights = weights_of(b, node, INPUT_W, INPUT_W_SCALE, direction);
    Value *projected =
        nn_op(b, NN_DENSE, VALUES(x, weights, gates(b, layer, bias, 0, 0, cell->gate_count)), NO_ATTRS);
    layer->projected = in_step_order(b, projected, is_reversed);
    layer->is_real = in_step_order(b, real_steps(b, x, node->inputs[INPUT_LENGTHS]), is_reversed);
    layer->weights = weights_of(b, node, INPUT_R, INPUT_R_SCALE, direction);
    layer->bias = gates(b, layer, bias, 0, cell->gate_count, 2 * cell->gate_count);
    layer->peepholes =
        cell->step == step_lstm ? of_direction(b, node->inputs[INPUT_PEEPHOLES], 0, direction) : NULL;

    Value *batch = nn_size(b, x, 1), *state[2];
    Value *sizes = nn_concat(b, VALUES(batch, nn_indices(b, ELEMENT_I32, INTS(layer->hidden))), 0);
    for (int i = 0; i < cell->state_count; i++) {
        Value *given = of_direction(b, node->inputs[INPUT_H + i], op_int(node->op, "layout") != 0, direction);
        state[i] = nn_broadcast(b, given ? given : nn_scalar(b, element, 0), sizes);
    }
    Loop loop = {.count = nn_to_scalar(b, nn_size(b, x, 0)),
                 .state = {state, cell->state_count},
                 .build_round = build_step,
                 .user = layer,
                 .item_sizes = sizes};
    return !failed(b->context) && nn_build_loop(b, &loop, results);
}

static Value *join_directions(Builder *b, Value *const *parts, int count, int axis)
{
    if (count == 1)
        return nn_expand_dims(b, parts[0], INTS(axis));
    return nn_op(b, NN_STACK, (Values){parts, count}, ATTRS({"axis", attr_int(b->context, axis)}));
}

Value *onnx_recurrent(Builder *b, const Node *node)
{
    const Cell *cell = &cells[node->variant];
    int direction = onnx_choice(node, "direction", "forward|reverse|bidirectional"),
        count = direction == BIDIRECTIONAL ? 2 : 1;
    Activation chosen[2 * MAX_ACTIVATIONS];
    if (direction < 0 || !node_needs_rank(node, INPUT_X, "X", 3, 3) ||
        !node_needs_rank(node, INPUT_R, "R", 3, 3) ||
        !read_activations(node, count * cell->activation_count, chosen))
        return NULL;
    int hidden_axis = node->variant == CELL_QUANTIZED_LSTM ? 1 : 2;
    int64_t hidden = node_int(node, "hidden_size", type_dim(node->inputs[INPUT_R]->type, hidden_axis));
    if (hidden < 1 || hidden > INT32_MAX)
        return node_refuse(node, "its hidden_size is not known");
    bool batch_first = op_int(node->op, "layout"), gives_steps = node_uses_result(node, 0);
    Value *x = nn_move_axis(b, node->inputs[INPUT_X], batch_first, 0), *steps[2] = {0}, *states[2][2] = {0};
    x = as_factor(b, node, x);
    for (int i = 0; i < count; i++) {
        Layer layer = {.node = node, .hidden = hidden, .activations = &chosen[i * cell->activation_count]};
        bool is_reversed = direction == REVERSE || i == 1;
        Values results = {0};
        if (!run_direction(b, &layer, x, i, is_reversed, &results))
            return NULL;
        for (int k = 0; k < cell->state_count; k++)
            states[k][i] = results.items[k];
        steps[i] = gives_steps ? in_step_order(b, results.items[cell->state_count], is_reversed) : NULL;
    }
    for (int k = 0; k < cell->state_count; k++)
        node->results[1 + k] = join_directions(b, states[k], count, batch_first);
    if (!gives_steps)
        return onnx_no_value(b, node);
    return nn_move_axis(b, join_directions(b, steps, count, 1), 2, batch_first ? 0 : 2);
}
