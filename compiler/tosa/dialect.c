#include "compiler/tosa/dialect.h"

#include "compiler/tosa/tosa.h"

const OpInfo tosa_ops[TOSA_OP_COUNT] = {
#define ROW(id, text, flags, least, most, results, regions) \
    [TOSA_##id] = {.name = "tosa." text,                    \
                   .summary = "",                           \
                   .code = TOSA_##id,                       \
                   .traits = (flags),                       \
                   .min_operands = (least),                 \
                   .max_operands = (most),                  \
                   .result_count = (results),               \
                   .region_count = (regions),               \
                   .any_attributes = true},
#define TOSA_OP(id, text, operands, ...) \
    ROW(id, text, PURE, (operands) == ANY_COUNT ? 1 : (operands), operands, 1, 0)
#define TOSA_OTHER(id, text, flags, least, results, regions) \
    ROW(id, text, flags, least, ANY_COUNT, results, regions)
#include "compiler/tosa/ops.def"
};

static const OpInfo *find_op(Context *context, const char *name)
{
    (void)context;
    for (int i = 0; i < TOSA_OP_COUNT; i++)
        if (string_equal(tosa_ops[i].name, name))
            return &tosa_ops[i];
    return NULL;
}

const Dialect tosa_dialect = {.name = "tosa", .find_op = find_op, .parse_op = tosa_parse_op};

const char *tosa_supported_op(size_t index)
{
    return index <= TOSA_YIELD ? tosa_ops[index].name : NULL;
}

TosaOp tosa_code(const Op *op)
{
    bool in_range = op && op->info->code >= 0 && op->info->code < TOSA_OP_COUNT;
    return in_range && op->info == &tosa_ops[op->info->code] ? (TosaOp)op->info->code : TOSA_OP_COUNT;
}

void take_regions(Op *op, Op *donor)
{
    for (int i = 0; i < op->region_count; i++) {
        Block *empty = op->regions[i];
        op->regions[i] = donor->regions[i];
        op->regions[i]->parent = op;
        donor->regions[i] = empty;
        empty->parent = donor;
    }
}

void replace_terminator(Context *context, Block *block, const OpInfo *info)
{
    Op *old = block->last;
    Builder b = builder_before(context, old);
    build_typed(&b, info, op_operands(old), NO_ATTRS, NULL, 0);
    op_erase(context, old);
}
