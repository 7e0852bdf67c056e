/* Pipelines in MLIR's textual syntax. Nesting is checked and then flattened: each pass runs on every function
 * before the next begins, so that there is one whole module to show after each. */
#pragma once

#include "compiler/ir/pass.h"

typedef struct {
    const Pass *pass;
    int64_t options[MAX_PASS_OPTIONS];
    const char *texts[MAX_PASS_OPTIONS];
} Step;

typedef VECTOR(Step) Pipeline;

/* With every option at its default. */
Step step_of(const Pass *pass);
/* Appends the steps, with named pipelines expanded. `origin` names the text in errors. */
bool pipeline_parse(Context *context, const char *origin, const char *text, Pipeline *pipeline);
/* The canonical text of the steps from `first` on. */
const char *pipeline_print(Context *context, const Pipeline *pipeline, size_t first);
