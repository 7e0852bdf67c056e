/* --quantize and the flags that go with it. */
#pragma once

#include "compiler/ir/context.h"

/* A choice that was not made is NULL. */
typedef struct {
    const char *mode, *method, *io_type;
    bool integer_only, layer_errors;
    VECTOR(const char *) keep_float; /* sorted */
} QuantizeOptions;

void quantize_option_read(Context *context, QuantizeOptions *options, const char *name, const char *value);
/* Reports flags that do not go with each other or with the target. */
void quantize_options_check(Context *context, const QuantizeOptions *options, const char *target);
void quantize_options_print(Buffer *out, const QuantizeOptions *options);
