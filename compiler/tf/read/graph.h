/* A GraphDef, or the body of one of its functions, as nodes and edges.
 *
 * Most of a file is dead (saving, restoring, training), so a node's edges are parsed when it is first
 * reached, and a function when it is first named. */
#pragma once

#include "compiler/formats/protobuf.h"
#include "compiler/tf/ops.h"

enum { MAX_CALL_DEPTH = 200, MAX_NODE_OUTPUTS = 1 << 16 };

typedef struct Node Node;
typedef struct Function Function;

enum { CONTROL_EDGE = -1 };

typedef struct {
    Node *node;
    int output;
} Edge;

typedef VECTOR(Edge) Edges;
typedef VECTOR(Node *) Nodes;

/* An output that is given from outside. The graph is cut there. */
typedef struct Feed {
    int output;
    Value *value;
    struct Feed *next;
} Feed;

typedef struct {
    const char *name;
    const TfOp *row;
    const OpInfo *info;
    Function *callee; /* where the type is the name of a function, which the node calls */
    bool is_custom;
    const Protobuf *definition; /* of a custom op, if the model has it */
} NodeType;

/* One side of a TensorFlow 1 conditional. */
typedef struct Guard {
    const struct Guard *outer;
    Edge predicate;
    int depth;
    bool side;
    bool is_dead; /* the predicate is a constant, and takes the other side */
} Guard;

static inline bool guard_is_dead(const Guard *guard)
{
    return guard && guard->is_dead;
}

int guard_depth(const Guard *guard); /* 0 for NULL */

/* What one import of the graph has made of a node. */
typedef struct {
    enum { UNSEEN, ON_PATH, ORDERED } visit;
    int next_input;
    Feed *feeds;
    int used_outputs; /* one more than the last that a live node takes */
    bool must_run, has_user, is_live;
    bool is_reference; /* its value is the handle of a variable, which each user must read */
    Values values;

    const Guard *guard; /* NULL if it always runs */
    Guard *sides;       /* of a conditional's Switch */
    bool is_decided;    /* that Switch's predicate is a constant */
    Edge merged[3];     /* of a Merge: its one input, or if false, if true and the predicate */
    int merged_count;   /* 0 if it is neither */
    Node *partner;      /* of a loop's Merge its NextIteration, and the other way round */
} NodeState;

struct Node {
    Text name;
    Protobuf message;     /* of a function's argument, its ArgDef */
    const NodeType *type; /* NULL until it is parsed */
    Edge *inputs;
    int input_count;
    int output_count; /* one whose outputs are not in the table may have more */
    Text output_name; /* of a custom op without a definition: the one that its users give */
    bool is_argument;
    NodeState state;
};

typedef struct {
    Context *context;
    Map functions, node_types, definitions; /* by name */
    bool allows_custom_ops;
    int depth; /* of the functions being planned */
} Library;

typedef struct {
    Library *library;
    Protobuf message;
    bool is_function;
    Nodes nodes; /* in the file's order */
    Map by_name, arguments;
} Graph;

/* The nodes to import, each after those that it needs. */
typedef struct {
    Nodes nodes;
    bool has_effects;
} Plan;

struct Function {
    const char *name;
    Protobuf message;
    enum { UNPLANNED, PLANNING, PLANNED } stage;
    Graph graph;
    Nodes arguments;
    Edges results;
    Plan plan;
    bool is_computation; /* a custom op names it */
    const char *symbol;  /* once it is to be imported */
};

/* All of these report their failures. */
Graph *graph_read(Context *context, Protobuf graph_def);
void graph_read_function(Library *library, Function *function);
Function *library_find(Library *library, Text name);

/* "node", "node:1" or "^node"; in a function also "node:output_name:1". False, silently, if there is none. */
bool graph_find_edge(Graph *graph, Text name, Edge *edge);
/* Forgets the state of every node. */
void graph_reset(Graph *graph);

bool node_parse(Graph *graph, Node *node);
const char *node_name(const Graph *graph, const Node *node);
Protobuf node_attr(const Node *node, const char *name);
Feed *node_feed(Graph *graph, Edge edge);
Feed *edge_feed(Edge edge); /* NULL if it is not fed */

static inline TfRole node_role(const Node *node)
{
    return node->type->row->role;
}

/* Every node that the roots reach, each after its data and control inputs, a loop's back edge aside.
 * Any other cycle is an error. */
Nodes graph_order(Graph *graph, Edges roots);
void graph_find_guards(Graph *graph, Nodes order);
/* Of those, the ones that give a root its value or change state. */
Plan graph_plan(Graph *graph, Edges roots);
bool function_plan(Library *library, Function *function);
