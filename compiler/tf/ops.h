/* What is known of TensorFlow's op types apart from their meaning, which is tf-to-nn's business. */
#pragma once

#include "compiler/ir/builder.h"

typedef enum {
    TF_PLAIN,
    TF_CONST,
    TF_PLACEHOLDER,
    TF_DEFAULTED,     /* a placeholder with a default */
    TF_VARIABLE,      /* gives a resource handle */
    TF_REF_VARIABLE,  /* gives a reference, which any op may read */
    TF_IDENTITY,      /* each result is the operand at its place */
    TF_READER,        /* only reads the variable of its first operand */
    TF_REF_OP,        /* takes a reference, and has a `resource_form` that takes a handle */
    TF_CALL,          /* its function takes all its operands */
    TF_BRANCH,        /* its functions take all but the first */
    TF_LOOP,          /* its functions take all, and the body's results go round again */
    TF_SWITCH,        /* TensorFlow 1: sends its operand to one of its results */
    TF_MERGE,         /* TensorFlow 1: gives the operand that arrives */
    TF_LOOP_BACK,     /* closes a TensorFlow 1 loop */
    TF_DIAGNOSTIC,    /* checks, prints or groups: never part of a model */
    TF_PRINTING_COPY, /* gives its first operand and prints the others */
} TfRole;

typedef struct {
    const char *type; /* a final '*' stands for any ending */
    unsigned traits;
    TfRole role;
    /* The names of its outputs, between commas; "name*count" is a list, as long as that attribute says.
     * NULL for a single output. */
    const char *outputs;
    const char *result_types; /* for each output, b, i or l if it is a bool, int32 or int64 by default */
    const char *resource_form;
} TfOp;

/* A type that the table lacks has a row too, whose `type` is NULL: it is pure and has one output. */
const TfOp *tf_op_find(Text type);
/* The row of any op; that same one for those of other dialects. */
const TfOp *tf_op_row(const Op *op);

static inline bool tf_op_has_effects(const TfOp *row)
{
    return !(row->traits & (PURE | READS));
}

const Type *tf_unranked(Context *context, const Type *type);
bool tf_is_handle(const Value *value);

/* Builds the op of that full name: with one result of that type, or with none if it is NULL. */
Value *tf_build(Builder *b, const char *name, Values operands, Attrs attributes, const Type *type);
Value *tf_build_constant(Builder *b, const Constant *constant);
