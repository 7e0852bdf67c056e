/* Which branch of a TensorFlow 1 conditional each node stands in. Control edges tell that as much as data
 * does, and are not imported, so it is worked out here. */
#include "compiler/tf/read/fields.h"
#include "compiler/tf/read/graph.h"
#include "compiler/tf/read/values.h"

int guard_depth(const Guard *guard)
{
    return guard ? guard->depth : 0;
}

static bool has_data_inputs(const Node *node, int count)
{
    for (int i = 0; i < count; i++)
        if (i >= node->input_count || node->inputs[i].output == CONTROL_EDGE)
            return false;
    return true;
}

/* Copies lie before their users in the order, so this ends. */
static Edge skip_copies(Edge edge)
{
    while (!edge_feed(edge) && edge.output == 0 && has_data_inputs(edge.node, 1) &&
           (node_role(edge.node) == TF_IDENTITY || node_role(edge.node) == TF_DEFAULTED))
        edge = edge.node->inputs[0];
    return edge;
}

static bool find_truth(Graph *graph, Edge edge, bool *truth)
{
    Context *context = graph->library->context;
    if (edge_feed(edge) || node_role(edge.node) != TF_CONST)
        return false;
    const Type *type;
    const Attr *value = tf_read_tensor(context, protobuf_message(node_attr(edge.node, "value"), VALUE_TENSOR),
                                       node_name(graph, edge.node), &type);
    double number = 0;
    bool is_known =
        value && value->kind == ATTR_CONSTANT && constant_is_uniform(context, value->constant, &number);
    *truth = number != 0;
    return is_known;
}

static void set_sides(Graph *graph, Node *node)
{
    NodeState *state = &node->state;
    Edge predicate = skip_copies(node->inputs[1]);
    if (!edge_feed(predicate) && string_equal(predicate.node->type->name, "LoopCond"))
        return;
    bool truth = false;
    state->is_decided = find_truth(graph, predicate, &truth);
    state->sides = NEW_ARRAY(graph->library->context->arena, Guard, 2);
    for (int side = 0; side < 2; side++)
        state->sides[side] = (Guard){state->guard, node->inputs[1], guard_depth(state->guard) + 1, side,
                                     .is_dead = state->is_decided && side != truth};
}

static const Guard *edge_guard(Edge edge)
{
    const NodeState *state = &edge.node->state;
    if (edge_feed(edge))
        return NULL;
    if (!state->sides || edge.output < 0 || edge.output > 1 ||
        (state->is_decided && !state->sides[edge.output].is_dead))
        return state->guard;
    return &state->sides[edge.output];
}

static bool is_back_edge(Edge edge)
{
    return !edge_feed(edge) && node_role(edge.node) == TF_LOOP_BACK;
}

/* A Merge keeps just the inputs that may arrive, the false side first. */
static void guard_merge(Node *node)
{
    NodeState *state = &node->state;
    int count = 0;
    for (int i = 0; i < node->input_count; i++) {
        Edge edge = node->inputs[i];
        if (edge.output == CONTROL_EDGE)
            continue;
        if (is_back_edge(edge)) {
            state->partner = edge.node;
            edge.node->state.partner = node;
            continue;
        }
        const Guard *guard = edge_guard(edge);
        if (count == 0)
            state->guard = guard;
        if (!guard_is_dead(guard) && count++ < 2)
            state->merged[count - 1] = edge;
    }
    state->merged_count = count;
    if (count < 2)
        return;
    const Guard *first = edge_guard(state->merged[0]), *second = edge_guard(state->merged[1]);
    if (count > 2 || !first || !second || first->depth != second->depth || first->side == second->side) {
        state->merged_count = 0;
        return;
    }
    if (first->side) {
        Edge if_true = state->merged[0];
        state->merged[0] = state->merged[1];
        state->merged[1] = if_true;
    }
    state->merged[state->merged_count++] = first->predicate;
    state->guard = first->outer;
}

void graph_find_guards(Graph *graph, Nodes order)
{
    for (size_t i = 0; i < order.count; i++) {
        Node *node = order.items[i];
        if (node_role(node) == TF_MERGE) {
            guard_merge(node);
            continue;
        }
        for (int j = 0; j < node->input_count && node_role(node) != TF_LOOP_BACK; j++) {
            const Guard *guard = edge_guard(node->inputs[j]), *own = node->state.guard;
            if (!guard_is_dead(own) && (guard_is_dead(guard) || guard_depth(guard) > guard_depth(own)))
                node->state.guard = guard;
        }
        if (node_role(node) == TF_SWITCH && has_data_inputs(node, 2) && !guard_is_dead(node->state.guard))
            set_sides(graph, node);
    }
}
