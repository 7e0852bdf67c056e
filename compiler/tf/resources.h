/* What the passes on variables share. */
#pragma once

#include "compiler/ir/module.h"
#include "compiler/tf/ops.h"

/* What a function does with the handles that it is given. */
typedef struct {
    bool *changes; /* for each argument: it may be written, or goes where we cannot follow it */
    int *returned; /* for each result: the argument that it is, or NO_HANDLE */
    bool is_complete;
} HandleUse;

enum { NO_HANDLE = -1 };

typedef struct {
    Context *context;
    Map symbols;
    Map uses; /* a function to its HandleUse */
    int depth;
} Handles;

/* The functions of a call, branch or loop. */
typedef struct {
    VECTOR(Op *) functions;
    int first_operand; /* the one that becomes their first argument */
    const Op *body;    /* one of them, whose results are the op's */
} Callees;

Handles handles_create(Context *context, const Op *module);
const HandleUse *handles_use(Handles *handles, const Op *function);
/* False unless the op passes its operands on to private functions that fit them. */
bool handles_callees(Handles *handles, const Op *op, Callees *callees);
/* Whether each result of the op is the operand at its place, if that is a handle. */
bool copies_handles(const Op *op);

/* The global tensor that an argument is bound to, or NULL. */
Op *bound_global(const Handles *handles, const Op *function, int argument);
/* The set of the global tensors that some function may change. */
Map changed_globals(Handles *handles, const Op *module);
/* Erases the global tensors that nothing names. */
void erase_unused_globals(Context *context, Op *module);

/* Rewrites an op on a variable as a read, plain ops and an assignment. False if it is no such op. */
bool decompose_resource_op(Builder *b, Op *op);
