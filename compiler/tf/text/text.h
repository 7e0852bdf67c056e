/* The tf dialect as TensorFlow prints it, brought to the form that our readers give. */
#pragma once

#include "compiler/ir/outline.h"
#include "compiler/ir/rewrite.h"
#include "compiler/tf/ops.h"
#include "compiler/tf/tf.h"

void tf_adopt_text(Context *context, Op *module);

/* The steps of that, on a verified module. */
void tf_flatten_graphs(Context *context, Op *module);
void tf_outline_regions(Context *context, Op *module);
void tf_lift_variables(Context *context, Op *module);

/* The type in !tf_type.resource<tensor<...>> or !tf_type.variant<tensor<...>>, or NULL. */
const Type *tf_subtype(Context *context, const Type *handle);

static inline bool op_is_named(const Op *op, const char *name)
{
    return op && string_equal(op->info->name, name);
}
