/* The tosa ops, with upstream's operands and attributes, so that MLIR verifies every dump. */
#pragma once

#include "compiler/ir/builder.h"

typedef enum {
#define TOSA_OP(id, ...) TOSA_##id,
#define TOSA_OTHER(id, ...) TOSA_##id,
#include "compiler/tosa/ops.def"
#undef TOSA_OP
#undef TOSA_OTHER
    TOSA_OP_COUNT
} TosaOp;

extern const OpInfo tosa_ops[TOSA_OP_COUNT];

/* TOSA_OP_COUNT for NULL and for an op of another dialect. */
TosaOp tosa_code(const Op *op);

static inline bool element_is_unsigned(Element element)
{
    return element_info[element].is_integer && !element_info[element].is_signed;
}

/* The integer type of the same width and the other signedness. */
static inline Element twin_element(Element integer)
{
    return element_is_unsigned(integer) ? integer - ELEMENT_U8 + ELEMENT_I8
                                        : integer - ELEMENT_I8 + ELEMENT_U8;
}

Op *tosa_parse_op(OpParser *r, const OpInfo *info);

/* Gives the regions of one op to another, whose own are empty. */
void take_regions(Op *op, Op *donor);
/* Puts an op of that kind, with the same operands, in the place of a block's last. */
void replace_terminator(Context *context, Block *block, const OpInfo *info);
