/* Modules, functions and symbols.
 *
 * A function's type is that of its block's arguments and of its return's operands. The public functions
 * are the model's signatures, in order; their arguments and results carry the interface's names. */
#pragma once

#include "compiler/ir/ir.h"

extern const OpInfo module_info, function_info, return_info;

#define INTERFACE_NAME_ATTR "smelt.name"
/* On a public function whose signature's key is not its own name. */
#define SIGNATURE_ATTR "smelt.signature"
/* On a module whose unknown ops are to become custom calls. */
#define ALLOW_CUSTOM_OPS_ATTR "smelt.allow_custom_ops"

Op *module_create(Context *context);

static inline Block *op_body(const Op *op)
{
    return op->regions[0];
}

/* The module that holds an op, and the function (or NULL). */
Op *op_module(const Op *op);
Op *op_function(const Op *op);

Op *function_at_or_after(Op *op);
#define FOR_EACH_FUNCTION(function, module)                                     \
    for (Op *function = function_at_or_after(op_body(module)->first); function; \
         function = function_at_or_after(op_next_alive(function)))

/* Appends an empty function to the module. End it with build_return. */
Op *function_create(Context *context, Op *module, const char *name, bool is_public);
Values function_results(const Op *function); /* its return's operands */
/* SIGNATURE_ATTR, else the function's name, with "serving_default" for "main". */
const char *function_signature_key(const Op *function);

typedef enum { INPUTS, OUTPUTS } Side;

Attrs function_port_attrs(const Op *function, Side side, int index);
void function_copy_ports(Context *context, const Op *from, Op *to);
const Attr *function_port_attr(const Op *function, Side side, int index, const char *name);
void function_set_port_attr(Context *context, Op *function, Side side, int index, const char *name,
                            const Attr *value);
/* INTERFACE_NAME_ATTR, else "arg0" or "result0" and so on. */
const char *function_port_name(Context *context, const Op *function, Side side, int index);
void function_remove_argument(Context *context, Op *function, int index); /* an unused one */

const char *symbol_name(const Op *op);
/* A function is public unless marked private; any other symbol lives only while it is referred to. */
bool symbol_is_public(const Op *op);
void symbol_set_public(Context *context, Op *function, bool is_public);
Op *symbol_find(const Op *module, const char *name); /* linear; for many look-ups use a table */
Map symbol_table(Context *context, const Op *module);
const char *symbol_unique_name(Context *context, const Op *module, const char *stem);
/* Calls `visit` for each symbol that the op's own attributes name, at any depth. */
void op_visit_symbols(const Op *op, void (*visit)(void *user, const char *name), void *user);
const char *call_callee(const Op *call);
/* Whether it is a CUSTOM op with a decomposition, which call_callee then names. */
bool op_has_decomposition(const Op *op);
