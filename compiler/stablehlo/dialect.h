/* The ops of StableHLO and CHLO. Result types are given, not inferred. A structured attribute, such as
 * #stablehlo.gather<...>, is kept as its text. */
#pragma once

#include "compiler/ir/builder.h"

typedef enum {
#define HLO_OP(id, ...) HLO_##id,
#include "compiler/stablehlo/ops.def"
#undef HLO_OP
    HLO_OP_COUNT
} HloOp;

extern const OpInfo hlo_ops[HLO_OP_COUNT];

/* HLO_OP_COUNT for NULL and for an op that the table lacks. */
static inline HloOp hlo_code(const OpInfo *info)
{
    bool in_range = info && info->code >= 0 && info->code < HLO_OP_COUNT;
    return in_range && info == &hlo_ops[info->code] ? (HloOp)info->code : HLO_OP_COUNT;
}

static inline bool hlo_is(const Op *op, HloOp code)
{
    return op && op->info == &hlo_ops[code];
}

Op *hlo_parse_op(OpParser *r, const OpInfo *info); /* parse.c */

const Attr *hlo_list(Context *context, Ints numbers);                        /* array<i64: ...> */
const Attr *hlo_enum(Context *context, const char *kind, const char *value); /* #stablehlo<kind value> */
/* `pads` is [before, after] for each axis in turn. */
const Attr *hlo_padding(Context *context, Ints pads);

/* One member of a structured attribute. A list of these ends with a zeroed one. */
typedef struct {
    const char *name;
    Ints numbers;
    bool is_number; /* and not a list */
} HloField;

const Attr *hlo_struct(Context *context, const char *kind, const HloField *fields);
