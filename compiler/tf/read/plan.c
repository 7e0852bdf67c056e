/* Decides which nodes are imported, and in what order.
 *
 * Control edges are followed, as an assignment may hang on them alone. But a node that they reach is kept
 * only if it changes state, so assertions, and all that only they need, never get into the module. */
#include "compiler/tf/read/fields.h"
#include "compiler/tf/read/graph.h"
#include "compiler/tf/read/values.h"

enum { MAX_NAMED_IN_CYCLE = 8 };

static bool report_cycle(Graph *graph, Nodes path, const Node *repeated)
{
    Context *context = graph->library->context;
    Buffer names = {.arena = context->arena};
    buffer_format(&names, "'%s'", node_name(graph, repeated));
    for (size_t named = 1; path.items[path.count - named] != repeated; named++)
        if (named <= MAX_NAMED_IN_CYCLE)
            buffer_format(&names, named < MAX_NAMED_IN_CYCLE ? " -> '%s'" : " -> ...",
                          node_name(graph, path.items[path.count - named]));
    return report_error(context->diagnostics, node_name(graph, repeated), "the graph has a cycle: %s -> '%s'",
                        buffer_string(&names), node_name(graph, repeated));
}

static bool enter(Graph *graph, Nodes *path, Edge edge)
{
    Node *node = edge.node;
    if (node->state.visit == ORDERED || edge_feed(edge))
        return true;
    if (node->state.visit == ON_PATH)
        return report_cycle(graph, *path, node);
    node->state.visit = ON_PATH;
    PUSH(graph->library->context->arena, *path, node);
    return node_parse(graph, node);
}

static bool order_from(Graph *graph, Edge root, Nodes *path, Nodes *order)
{
    if (!enter(graph, path, root))
        return false;
    while (path->count > 0) {
        Node *node = path->items[path->count - 1];
        /* The one cycle that is legal goes through a loop's back edge. */
        if (node->state.next_input == node->input_count || node_role(node) == TF_LOOP_BACK) {
            node->state.visit = ORDERED;
            PUSH(graph->library->context->arena, *order, node);
            path->count--;
        } else if (!enter(graph, path, node->inputs[node->state.next_input++])) {
            return false;
        }
    }
    return true;
}

Nodes graph_order(Graph *graph, Edges roots)
{
    Nodes order = {0}, path = {0};
    for (size_t i = 0; i < roots.count; i++)
        if (!order_from(graph, roots.items[i], &path, &order))
            return (Nodes){0};
    for (size_t i = 0; i < order.count; i++) {
        const Node *node = order.items[i];
        for (int j = 0; node_role(node) == TF_LOOP_BACK && j < node->input_count; j++)
            if (!order_from(graph, node->inputs[j], &path, &order))
                return (Nodes){0};
    }
    return order;
}

static bool callee_has_effects(Library *library, Protobuf callee)
{
    Function *function = library_find(library, protobuf_string(callee, CALLEE_NAME));
    return function && function_plan(library, function) && function->plan.has_effects;
}

static bool callees_have_effects(Library *library, const Node *node)
{
    Function *callee = node->type->callee;
    if (callee)
        return function_plan(library, callee) && callee->plan.has_effects;
    bool any = false;
    FOR_EACH_REPEATED(entry, node->message, NODE_ATTR) {
        if (text_starts_with(protobuf_string(entry.content, PROTOBUF_KEY), "_"))
            continue;
        Protobuf value = protobuf_message(entry.content, PROTOBUF_VALUE);
        FOR_EACH_REPEATED(field, value, VALUE_FUNCTION)
            any |= callee_has_effects(library, field.content);
        FOR_EACH_REPEATED(field, protobuf_message(value, VALUE_LIST), LIST_FUNCTION)
            any |= callee_has_effects(library, field.content);
    }
    return any;
}

static bool takes_handle(const Node *node)
{
    for (int i = 0; i < node->input_count; i++) {
        const Node *input = node->inputs[i].node;
        if (node->inputs[i].output != CONTROL_EDGE &&
            (input->is_argument ? protobuf_integer(input->message, ARGUMENT_TYPE) == DT_RESOURCE
                                : node_role(input) == TF_VARIABLE))
            return true;
    }
    return false;
}

static bool has_effects(Graph *graph, const Node *node)
{
    TfRole role = node_role(node);
    if (role == TF_CALL || role == TF_BRANCH || role == TF_LOOP)
        return callees_have_effects(graph->library, node);
    return tf_op_has_effects(node->type->row);
}

static void use(Edge edge, bool is_live)
{
    NodeState *state = &edge.node->state;
    if (edge.output == CONTROL_EDGE || edge_feed(edge))
        return;
    state->has_user = true;
    state->is_live |= is_live;
    if (is_live && edge.output >= state->used_outputs)
        state->used_outputs = edge.output + 1;
}

/* An unknown op counts as pure. Where the graph shows that it is there for its effect, dropping it would
 * change the model. */
static bool is_unknown_effect(const Node *node)
{
    return !node->type->row->type && !node->state.has_user && (node->state.must_run || takes_handle(node));
}

static void visit_node(Graph *graph, Node *node, Plan *plan)
{
    NodeState *state = &node->state;
    if (!guard_is_dead(state->guard) && has_effects(graph, node))
        plan->has_effects = state->is_live = true;
    /* An Exit marks the place of a loop that runs for its effects alone. */
    if (plan->has_effects && !guard_is_dead(state->guard) && string_equal(node->type->name, "Exit"))
        state->is_live = true;
    for (int i = 0; i < state->merged_count; i++)
        use(state->merged[i], state->is_live);
    if (state->merged_count && state->partner)
        use((Edge){state->partner, 0}, state->is_live);
    for (int i = 0; i < node->input_count; i++)
        use(node->inputs[i],
            state->is_live && !state->merged_count && (i == 0 || node_role(node) != TF_PRINTING_COPY));
}

static void check_node(Graph *graph, const Node *node)
{
    Diagnostics *diagnostics = graph->library->context->diagnostics;
    const Guard *guard = node->state.guard;
    if (guard_is_dead(guard))
        return;
    if (is_unknown_effect(node))
        report_error(diagnostics, node_name(graph, node),
                     "the op '%s' is not supported, and cannot be left out as it may change state",
                     node->type->name);
    else if (guard && has_effects(graph, node))
        report_error(diagnostics, node_name(graph, node),
                     "the op '%s' changes state in a TensorFlow 1 conditional; export the model after "
                     "tf.compat.v1.enable_control_flow_v2()",
                     node->type->name);
}

Plan graph_plan(Graph *graph, Edges roots)
{
    Context *context = graph->library->context;
    Nodes order = graph_order(graph, roots);
    Plan plan = {.nodes = {order.items, 0, order.capacity}};
    for (size_t i = 0; i < roots.count; i++) {
        use(roots.items[i], true);
        roots.items[i].node->state.must_run = roots.items[i].output == CONTROL_EDGE;
    }
    graph_find_guards(graph, order);
    /* Liveness goes backwards through the order, and along a loop's back edge to a later node. */
    bool has_loop = false;
    for (size_t live = SIZE_MAX, before = 0; live != before && keep_going(context);) {
        before = live;
        live = 0;
        for (size_t i = order.count; i-- > 0 && !failed(context);) {
            visit_node(graph, order.items[i], &plan);
            has_loop |= node_role(order.items[i]) == TF_LOOP_BACK;
        }
        for (size_t i = 0; i < order.count; i++)
            live += order.items[i]->state.is_live;
        if (!has_loop)
            break;
    }
    for (size_t i = 0; i < order.count && !failed(context); i++)
        check_node(graph, order.items[i]);
    for (size_t i = 0; i < order.count && !failed(context); i++)
        if (order.items[i]->state.is_live)
            plan.nodes.items[plan.nodes.count++] = order.items[i];
    return plan;
}

static bool missing_result(Context *context, const Function *function, Text name)
{
    return report_error(context->diagnostics, function->name,
                        "the graph is corrupt: nothing gives '%.*s', a result of the function '%s'",
                        TEXT_ARGUMENTS(name), function->name);
}

/* What must run comes first, in the file's order; then the results. */
static bool find_roots(Context *context, Function *function, Edges *roots)
{
    Graph *graph = &function->graph;
    Map returned = {0}, must_run = {0};
    FOR_EACH_FIELD(field, function->message) {
        if (field.number != FUNCTION_RETURN && field.number != FUNCTION_CONTROL_RETURN)
            continue;
        Text value = protobuf_string(field.content, PROTOBUF_VALUE);
        Text *kept = arena_copy(context->arena, &value, sizeof value);
        if (field.number == FUNCTION_RETURN)
            *map_slot(context->arena, &returned, protobuf_string(field.content, PROTOBUF_KEY)) = kept;
        else if (map_get(&graph->by_name, value))
            *map_slot(context->arena, &must_run, value) = kept;
        else
            return missing_result(context, function, value);
    }
    for (size_t i = 0; must_run.count > 0 && i < graph->nodes.count; i++)
        if (map_get(&must_run, graph->nodes.items[i]->name))
            PUSH(context->arena, *roots, (Edge){graph->nodes.items[i], CONTROL_EDGE});

    FOR_EACH_REPEATED(field, protobuf_message(function->message, FUNCTION_SIGNATURE), OP_DEF_OUTPUT) {
        Text name = protobuf_string(field.content, ARGUMENT_NAME);
        const Text *value = map_get(&returned, name);
        Edge edge;
        if (!value || !graph_find_edge(graph, *value, &edge) || edge.output == CONTROL_EDGE)
            return missing_result(context, function, name);
        PUSH(context->arena, function->results, edge);
        PUSH(context->arena, *roots, edge);
    }
    return !failed(context);
}

bool function_plan(Library *library, Function *function)
{
    Context *context = library->context;
    if (function->stage == PLANNED || !keep_going(context))
        return !failed(context);
    if (function->stage == PLANNING)
        return report_error(context->diagnostics, function->name,
                            "the function '%s' is recursive; write it as a loop", function->name);
    if (library->depth == MAX_CALL_DEPTH)
        return report_error(context->diagnostics, function->name, "functions are nested more than %d deep",
                            MAX_CALL_DEPTH);
    function->stage = PLANNING;
    library->depth++;
    graph_read_function(library, function);
    Edges roots = {0};
    if (find_roots(context, function, &roots))
        function->plan = graph_plan(&function->graph, roots);
    library->depth--;
    function->stage = PLANNED;
    return !failed(context);
}
