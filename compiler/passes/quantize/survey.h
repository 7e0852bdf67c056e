/* What annotate-quantization learns of a function's values before it chooses any type. */
#pragma once

#include "compiler/passes/quantize/annotation.h"

typedef struct {
    Range range;
    bool has_range;
    const Quantization *fixed; /* the parameters that the model gives it */
    bool is_data;              /* it depends on more than constants and sizes */
    bool is_exact;             /* it becomes an index or the like, which rounding would change */
    bool is_integer;           /* an integer op made it */
    bool is_mask;              /* its range is cut short, as it only masks */
    bool is_divisor;           /* it is, or goes into, a divisor that rounding would make 0 */
    bool is_unrounded;         /* no integer op may make or read it */
    Value *annotated;
} Facts;

typedef struct {
    Context *context;
    Map facts, weight_types;
    VECTOR(Op *) ops;
    bool may_end_in_float, is_integer_only;
} Annotator;

/* Takes the calibrated ranges out of the IR, and fills in `ops` and `facts`. */
void survey_function(Annotator *a, Op *function);
Facts *facts_of(Annotator *a, const Value *value);
void facts_set_range(Facts *facts, Range range);
bool needs_exact_operands(Annotator *a, const Op *op);

static inline bool is_f32(const Value *value)
{
    return value->type->element == ELEMENT_F32;
}
