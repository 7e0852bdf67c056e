/* Creates ops at a place. After a failure it inserts nothing and gives poison values, of type tensor<*xf32>,
 * so a sequence of calls needs no checks. Read their shapes with type_dim, or check `failed` first. */
#pragma once

#include "compiler/ir/ir.h"

struct Builder {
    Context *context;
    Block *block;
    Op *before;           /* NULL for the block's end */
    const char *source;   /* of the ops it builds */
    uint32_t first_value; /* values numbered from here on are its own work */
};

Builder builder_before(Context *context, Op *op); /* with that op's source */
Builder builder_at_end(Context *context, Block *block, const char *source);

/* An op whose result types are given, and not checked. */
Op *build_typed(Builder *b, const OpInfo *info, Values operands, Attrs attributes,
                const Type *const *result_types, int result_count);
/* An op whose result types are inferred. An ill-formed one is an error. */
Op *build_inferred(Builder *b, const OpInfo *info, Values operands, Attrs attributes, int result_count);
/* The same in two steps, for an op with regions: fill them in between. */
Op *build_begin(Builder *b, const OpInfo *info, Values operands, Attrs attributes, int result_count,
                int region_count);
Op *build_finish(Builder *b, Op *op);

void build_return(Builder *b, Values results);
/* Copies a block's ops, with `arguments` for its own, and gives what its terminator would have yielded. */
Values build_inline(Builder *b, const Block *block, Values arguments);
Value *build_poison(Builder *b);
