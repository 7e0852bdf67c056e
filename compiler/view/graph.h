/* A module as lists of nodes, which the writers and the history of source nodes share. */
#pragma once

#include "compiler/ir/module.h"

typedef struct Node Node;

typedef enum {
    NODE_OP,
    NODE_INPUT,  /* an argument of a function or of a region */
    NODE_OUTPUT, /* one operand of a function's return */
} NodeKind;

typedef struct {
    Node *node;
    int result;
} Edge;

struct Node {
    NodeKind kind;
    size_t index;   /* among all of the graph's nodes */
    const char *id; /* the name of its first value, if it has one; no other in its function has it */
    const char *name, *source, *function;
    const Op *op; /* NULL for an input or an output */
    Attrs attributes;
    Values values; /* what it gives; for an output, what it takes */
    Edge *inputs;
    int input_count;
    Node *parent; /* the op whose region holds it */
    int region;
    bool ends_region;
};

typedef VECTOR(Node *) Nodes;

/* Operands come before their users, and what a region holds before its op. */
typedef struct {
    const char *name;
    Nodes nodes;
} GraphFunction;

typedef struct {
    VECTOR(GraphFunction) functions; /* the entry function first */
    Nodes globals;                   /* the module's other ops, such as variables */
    Nodes all;
    Attrs attributes; /* the module's */
} Graph;

Graph graph_build(Context *context, const Op *module);

/* Which snapshot a graph shows. */
typedef struct {
    const char *job, *pass;
    int index;
} GraphOrigin;

void graph_write_json(Buffer *out, const Graph *graph, const GraphOrigin *origin);
void graph_write_dot(Buffer *out, const Graph *graph, const GraphOrigin *origin);
void graph_write_model_explorer(Buffer *out, const Graph *graph, const GraphOrigin *origin);

/* For people: "f32[?,64]", with "i8[4] scale 0.5 zero point -3" for a quantized type. */
const char *type_describe(Arena *arena, const Type *type);
/* For people: a string as it is, and anything else as JSON. */
const char *attr_describe(Arena *arena, const Attr *attr);
