/* What a target can do of an nn op. One row says it for two passes: the first rewrites an op until it fits
 * its row, and the second lowers it, or refuses one that does not fit. An op without a row is decomposed. */
#pragma once

#include "compiler/ir/rewrite.h"
#include "compiler/nn/build.h"
#include "compiler/nn/known.h"

typedef unsigned ElementSet;

enum {
    BOOL = 1 << ELEMENT_BOOL,
    I8 = 1 << ELEMENT_I8,
    I16 = 1 << ELEMENT_I16,
    I32 = 1 << ELEMENT_I32,
    I64 = 1 << ELEMENT_I64,
    U8 = 1 << ELEMENT_U8,
    U16 = 1 << ELEMENT_U16,
    U32 = 1 << ELEMENT_U32,
    F16 = 1 << ELEMENT_F16,
    BF16 = 1 << ELEMENT_BF16,
    F32 = 1 << ELEMENT_F32,
    WIDE = F32 | I32 | I64,
    COMMON = WIDE | I8 | I16 | U8,
    ANY_ELEMENT = (1 << ELEMENT_OPAQUE) - 1,
};

/* What an op's result depends on, which tells what other types can stand in for its own. */
typedef enum {
    USES_VALUES,
    USES_INTEGER_BITS, /* an integer's sign makes no difference */
    USES_BITS,         /* it only moves elements */
} Usage;

/* Builds an op's only result from other nn ops, or gives NULL before it builds any. */
typedef Value *(*Rewrite)(Builder *b, Op *op);

typedef struct {
    const char *reason; /* for the refusal */
    bool (*is_exceeded)(Context *context, const Op *op);
    Rewrite avoid; /* without one, the op is decomposed */
} Limit;

#define OPERAND(index) (1u << (index))

enum { MAX_LIMITS = 5, MAX_UNROLLED_OPS = 4096 };

typedef struct {
    Lowering lower; /* is given only ops that fit, and never refuses */
    int builtin;    /* the target's op, for the lowerings that several rows share */
    ElementSet elements, emulated;
    Rewrite emulate;
    Usage usage;
    unsigned sizes;                  /* the operands that must be i32 */
    unsigned indices;                /* others that keep their type when the data changes its own */
    int max_rank;                    /* of operands and results; 0 for any */
    const Limit *limits[MAX_LIMITS]; /* each may count on those before it */
} Kernel;

static inline bool element_in(Element element, ElementSet set)
{
    return set & (1u << element);
}

bool operand_in(unsigned operands, int index);
bool kernel_operand_is_data(const Kernel *kernel, int index);
Element kernel_element(const Kernel *kernel, const Op *op); /* of its data */
bool kernel_takes_ranks(const Kernel *kernel, const Op *op);
const Limit *kernel_exceeded_limit(Context *context, const Kernel *kernel, const Op *op);
bool op_is_quantized(const Op *op);

/* Takes one step towards the row, which may be NULL. False if the op fits, or cannot be made to.
 * `target` names the format in a warning. */
bool fit_op(Builder *b, Op *op, const Kernel *kernel, const char *target);
/* The one change of type that is not exact, so it warns. */
bool compute_f64_in_f32(Builder *b, Op *op, const Kernel *kernel, const char *target);
/* A pattern: lowerings read pads, bounds and sizes from constants. */
bool fold_small_result(Builder *b, Op *op);
