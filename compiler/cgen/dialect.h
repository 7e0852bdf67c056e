/* The cgen dialect. Its tensors are values of static shape. After cgen-plan-memory each result says where it
 * lies: at one of `offsets` in the workspace, or in one of the function's `outputs`, with -1 in the other. */
#pragma once

#include "compiler/nn/nn.h"

typedef enum {
    CGEN_CONSTANT,
    CGEN_ALLOCATE,
    CGEN_VIEW,
    CGEN_COPY,
    CGEN_LOOP,
    CGEN_CALL,
    CGEN_CUSTOM_CALL,
    CGEN_IF,
    CGEN_WHILE,
    CGEN_YIELD,
    CGEN_GLOBAL,
    CGEN_LOAD,
    CGEN_STORE,
    CGEN_OP_COUNT
} CgenOp;

extern const OpInfo cgen_ops[CGEN_OP_COUNT];

static inline bool cgen_is(const Op *op, CgenOp code)
{
    return op && op->info == &cgen_ops[code];
}

CgenOp cgen_code(const Op *op); /* CGEN_OP_COUNT for a scalar op, or one of another dialect */

/* A row of scalars.def, found by the nn op's code. Rows without a name are empty. */
typedef struct {
    OpInfo info;
    const char *of_floats, *of_signed, *of_unsigned;
} ScalarOp;

extern const ScalarOp cgen_scalars[NN_OP_COUNT];

NnOp cgen_scalar_code(const Op *op);                  /* NN_OP_COUNT for any other op */
const char *cgen_formula(NnOp code, Element element); /* NULL if there is none */

/* The numbers in a call's `window`, as kernels/window.h lists them. */
enum { WINDOW_COUNTS = 4, WINDOW_LISTS = 6, WINDOW_NUMBERS = WINDOW_COUNTS + 3 * WINDOW_LISTS };

static inline bool element_is_half(Element element)
{
    return element == ELEMENT_F16 || element == ELEMENT_BF16;
}
