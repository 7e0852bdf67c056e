/* smelt's IR, for programs (link with -lsmelt-ir) and for plugins of smeltd (link with nothing).
 *
 * A SmeltIr owns modules and all that is in them. Handles, lists and text last as long as it does, unless a
 * function says otherwise. One thread at a time may use it; separate ones are independent.
 *
 * A call that fails gives NULL, false, -1 or an empty list, changes nothing, and leaves its reason for
 * smelt_ir_error. That includes a handle that is NULL, erased or another SmeltIr's, so one check at the end
 * of a chain of calls is enough. Once memory has run out, every call fails.
 *
 * Types and attributes are written as in a dump: "tensor<1x?xf32>", "{axis = 1, mode = \"edge\"}". */
#ifndef SMELT_IR_H
#define SMELT_IR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Rises with each addition. What was built for an older version keeps working. */
#define SMELT_IR_API_VERSION 1

typedef struct SmeltIr SmeltIr;
typedef struct SmeltIrOp SmeltIrOp; /* modules and functions are ops too */
typedef struct SmeltIrValue SmeltIrValue;

typedef struct {
    SmeltIrOp *const *items; /* NULL after a failure */
    size_t count;
} SmeltIrOps;

typedef struct {
    SmeltIrValue *const *items; /* NULL after a failure */
    size_t count;
} SmeltIrValues;

/* `memory_limit` is in bytes; 0 is none. */
SmeltIr *smelt_ir_new(size_t memory_limit);
void smelt_ir_free(SmeltIr *ir);
/* Why the latest call that failed did so; "" if none has. Valid until the next call. */
const char *smelt_ir_error(SmeltIr *ir);

/* ---- Modules */

/* A new, verified module. An empty text gives an empty one. */
SmeltIrOp *smelt_ir_parse(SmeltIr *ir, const char *text, size_t size);
/* With `full`, large constants are included, so that the text compiles. Valid until the next print. */
const char *smelt_ir_print(SmeltIr *ir, SmeltIrOp *module, bool full);
bool smelt_ir_verify(SmeltIr *ir, SmeltIrOp *module);

/* ---- Reading */

/* All that `root` now holds, in post-order: an op comes after its operands' ops and after its own contents.
 * The IR may be changed while the list is gone through. */
SmeltIrOps smelt_ir_walk(SmeltIr *ir, SmeltIrOp *root);
const char *smelt_ir_name(SmeltIr *ir, SmeltIrOp *op);   /* "nn.add" */
const char *smelt_ir_source(SmeltIr *ir, SmeltIrOp *op); /* the model's node, or "" */
SmeltIrOp *smelt_ir_parent(SmeltIr *ir, SmeltIrOp *op);  /* fails for a module */
SmeltIrValues smelt_ir_operands(SmeltIr *ir, SmeltIrOp *op);
SmeltIrValues smelt_ir_results(SmeltIr *ir, SmeltIrOp *op);
SmeltIrValue *smelt_ir_operand(SmeltIr *ir, SmeltIrOp *op, size_t index);
SmeltIrValue *smelt_ir_result(SmeltIr *ir, SmeltIrOp *op, size_t index);

/* Those that are written on the op, by name; fails past the last. */
const char *smelt_ir_attribute_name(SmeltIr *ir, SmeltIrOp *op, size_t index);
/* These give the default of an attribute that is left out, and fail if it has none or is of another kind. */
const char *smelt_ir_attribute(SmeltIr *ir, SmeltIrOp *op, const char *name); /* of any kind, as text */
/* Of a string or a symbol. `size` may be NULL. */
const char *smelt_ir_attribute_string(SmeltIr *ir, SmeltIrOp *op, const char *name, size_t *size);
/* Of a list, or as a list of one of an integer or a bool. */
const int64_t *smelt_ir_attribute_integers(SmeltIr *ir, SmeltIrOp *op, const char *name, size_t *count);
bool smelt_ir_attribute_float(SmeltIr *ir, SmeltIrOp *op, const char *name, double *value);

SmeltIrOp *smelt_ir_producer(SmeltIr *ir, SmeltIrValue *value); /* fails for an argument */
int64_t smelt_ir_use_count(SmeltIr *ir, SmeltIrValue *value);
const char *smelt_ir_type(SmeltIr *ir, SmeltIrValue *value);  /* "tensor<1x?xf32>" */
const char *smelt_ir_dtype(SmeltIr *ir, SmeltIrValue *value); /* numpy's name: "float32" */
/* The sizes, with -1 for an unknown one. Fails if the rank is unknown. */
const int64_t *smelt_ir_shape(SmeltIr *ir, SmeltIrValue *value, size_t *rank);
/* The elements, in row-major order, of a value that is a constant or computed from constants alone. `size` is
 * in bytes. Valid until the next call of this function. */
const void *smelt_ir_constant(SmeltIr *ir, SmeltIrValue *value, size_t *size);

/* ---- Changing. A new op stands before the op `place`, and takes its source; if that is a function, at its
 * end. Its operands must be defined before there. */

/* `attributes` may be NULL. So may `types` where they follow from the operands, as with most of nn; else it
 * is one type, or a list in brackets. */
SmeltIrOp *smelt_ir_build(SmeltIr *ir, SmeltIrOp *place, const char *name, SmeltIrValue *const *operands,
                          size_t operand_count, const char *attributes, const char *types);
/* An nn.constant. The data is copied. */
SmeltIrValue *smelt_ir_build_constant(SmeltIr *ir, SmeltIrOp *place, const char *type, const void *data,
                                      size_t size);
/* A copy of an op of any module of `ir`, with its regions and source, that uses to[i] in place of from[i]. */
SmeltIrOp *smelt_ir_copy(SmeltIr *ir, SmeltIrOp *place, SmeltIrOp *op, SmeltIrValue *const *from,
                         SmeltIrValue *const *to, size_t count);
bool smelt_ir_set_operand(SmeltIr *ir, SmeltIrOp *op, size_t index, SmeltIrValue *value);
bool smelt_ir_set_attribute(SmeltIr *ir, SmeltIrOp *op, const char *name,
                            const char *text); /* NULL removes */
/* Every use of `value` that comes after the definition of `replacement` gets that instead. So a replacement
 * may be computed from the value itself. Their types must agree. */
bool smelt_ir_replace(SmeltIr *ir, SmeltIrValue *value, SmeltIrValue *replacement);
/* An op whose results are unused, or a function. */
bool smelt_ir_erase(SmeltIr *ir, SmeltIrOp *op);

/* ---- Functions. Public ones are the model's signatures. A function's name is its attribute "sym_name". */

SmeltIrOp *smelt_ir_function(SmeltIr *ir, SmeltIrOp *module, const char *name);
SmeltIrValues smelt_ir_inputs(SmeltIr *ir, SmeltIrOp *function);
SmeltIrValues smelt_ir_outputs(SmeltIr *ir, SmeltIrOp *function);
const char *smelt_ir_input_name(SmeltIr *ir, SmeltIrOp *function, size_t index);
const char *smelt_ir_output_name(SmeltIr *ir, SmeltIrOp *function, size_t index);

SmeltIrOp *smelt_ir_add_function(SmeltIr *ir, SmeltIrOp *module, const char *name, bool is_public);
/* `name` may be NULL, for "arg0" or "result0" and so on. */
SmeltIrValue *smelt_ir_add_input(SmeltIr *ir, SmeltIrOp *function, const char *type, const char *name);
bool smelt_ir_add_output(SmeltIr *ir, SmeltIrOp *function, SmeltIrValue *value, const char *name);
/* Copies a function into a module of `ir`, with the functions and variables that it refers to. With a NULL
 * name it keeps its own. */
SmeltIrOp *smelt_ir_clone_function(SmeltIr *ir, SmeltIrOp *module, SmeltIrOp *function, const char *name);
/* What refers to the function follows. */
bool smelt_ir_rename(SmeltIr *ir, SmeltIrOp *function, const char *name);

/* ---- Plugins. Their functions run on several threads at once, each with a SmeltIr that lasts for the call.
 * Results are cached, so they must depend on nothing but the module and `argument`. */

/* A pass, written name or name{argument="text"} in a pipeline. Give one of `run` and `choose_layout`. */
typedef struct {
    const char *name, *summary;
    /* Returns false to fail the job, with smelt_ir_error as the reason. */
    bool (*run)(SmeltIr *ir, SmeltIrOp *module, const char *argument);
    /* Asked for each nn.conv, which it may only read. Gives "NCHW8c,OIHW8i8o", say, or NULL to leave it. */
    const char *(*choose_layout)(SmeltIr *ir, SmeltIrOp *conv, const char *argument);
    bool changes_values; /* on purpose, so --check-each does not hold it to the results before it */
} SmeltIrPass;

typedef struct {
    int api_version; /* SMELT_IR_API_VERSION */
    const SmeltIrPass *passes;
    size_t pass_count;
} SmeltIrPlugin;

/* A plugin defines this. */
extern const SmeltIrPlugin smelt_ir_plugin;

/* Both are about `op`, which may be NULL. smelt_ir_fail sets the error and returns false. A remark goes to
 * the job's user; outside a plugin it is dropped. */
bool smelt_ir_fail(SmeltIr *ir, SmeltIrOp *op, const char *message);
bool smelt_ir_remark(SmeltIr *ir, SmeltIrOp *op, const char *message);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
