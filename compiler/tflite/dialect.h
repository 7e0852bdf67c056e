/* The tfl dialect: TFLite's builtin operators, one to one. ops.def has a row for each.
 *
 * Result types are stated, not inferred, and the verifier checks only counts and attributes. */
#pragma once

#include "compiler/ir/builder.h"

typedef enum {
#define TFL_OP(id, ...) TFL_##id,
#include "compiler/tflite/ops.def"
#undef TFL_OP
    TFL_OP_COUNT
} TflOp;

/* An operator's version is the highest that any of these asks for, and at least 1. */
typedef struct {
    uint8_t by_element[ELEMENT_OPAQUE + 1];
    uint8_t by_rank[3]; /* of rank 5, 6 and more */
    int operand;        /* the one whose element and rank count */
    int (*rule)(const Op *op);
} TflVersions;

typedef struct {
    OpInfo info; /* its attributes are the fields of its options table, in order */
    const char *builtin_name;
    int builtin;
    int options_type;              /* 0 if it has no options */
    int first_field;               /* the number of the first attribute's field */
    bool options_hold_result_type; /* the last result's, in their only field */
    TflVersions versions;
} TflOpInfo;

extern const TflOpInfo tfl_ops[TFL_OP_COUNT];
extern const OpInfo tfl_constant_info, tfl_no_value_info, tfl_variable_info, tfl_custom_info;

#define TFL_RESOURCE "!tf_type.resource" /* the element of a variable's handle */
#define ACTIVATION_ATTR "fused_activation_function"

/* Attributes of the module: a string, a list of {name, data}, and the bytes of a zip archive. */
#define DESCRIPTION_ATTR "tfl.description"
#define METADATA_ATTR "tfl.metadata"
#define ASSOCIATED_FILES_ATTR "tfl.associated_files"

/* TFL_OP_COUNT for NULL and for an op that is no builtin operator. */
static inline TflOp tfl_code(const Op *op)
{
    bool in_range = op && op->info->code >= 0 && op->info->code < TFL_OP_COUNT;
    return in_range && op->info == &tfl_ops[op->info->code].info ? (TflOp)op->info->code : TFL_OP_COUNT;
}

/* The lowest version of a builtin operator that covers the op's types, ranks and options. */
int tfl_version(const Op *op);
