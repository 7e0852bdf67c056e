/* Turns planned nodes into ops. */
#pragma once

#include "compiler/ir/module.h"
#include "compiler/tf/read/graph.h"

typedef struct Importer Importer;

struct Importer {
    Context *context;
    Graph *graph;
    Op *module;
    /* The global tensor of a variable's node, or NULL after an error. */
    const Op *(*find_variable)(Importer *importer, Node *node);
    const char *unfed_advice; /* what to do about a placeholder that is not an input */

    Map symbols;
    VECTOR(Function *) wanted;
    Op *entry;       /* the public function being built */
    Map bound;       /* a global tensor to its handle in there */
    Op *last_global; /* they stand before the functions */
};

/* An input or output of a public function. */
typedef struct {
    const char *name;
    const Type *type; /* of an output, may be NULL */
    Edge edge;
} Port;

typedef VECTOR(Port) Ports;

/* Claims a name for a symbol: the stem itself, unless that is taken. */
const char *import_symbol(Importer *importer, const char *stem);
/* `value` may be NULL, if it cannot be computed with. */
const Op *import_global(Importer *importer, const char *name, const Type *type, const Constant *value);

/* Cuts the graph at the inputs, and plans what the outputs need. */
Plan import_plan(Importer *importer, Ports inputs, Ports outputs);
/* The public function of that plan. Its symbol must have been claimed. */
void import_entry(Importer *importer, const char *symbol, Ports inputs, Ports outputs, Plan plan);

/* The steps of that, for a function with another body. */
Builder import_begin_entry(Importer *importer, const char *symbol, Ports inputs);
Value *import_handle(Importer *importer, const Op *global);
Value *import_const(Builder *b, const Node *node);
Values import_call(Importer *importer, Builder *b, Function *callee, Values operands);
void import_end_entry(Builder *b, Ports outputs, Values results);

/* Imports the functions that have been named, and gives the module or NULL. */
Op *import_finish(Importer *importer);

/* In attributes.c. */
Attrs import_attributes(Importer *importer, const Node *node, const char *source);
const char *import_function_symbol(Importer *importer, Function *function);
/* The best guess at the type of each output; `operands` may be empty. */
const Type **node_result_types(Context *context, const Node *node, Values operands, int count);
