/* The conversion from the tf dialect to nn. */
#pragma once

#include "compiler/ir/pass.h"

extern const Pass tf_to_nn_pass, tf_shape_inference_pass;

/* The TensorFlow op types that convert, such as "Conv2D", in order; NULL after the last. */
const char *tf_supported_op(size_t index);
/* Whether --allow-custom-ops makes a custom call of an op of that type. */
bool tf_may_be_custom(const char *type);
