/* Every pass and named pipeline. */
#pragma once

#include "compiler/ir/pass.h"

typedef struct {
    const char *name, *summary, *passes;
} NamedPipeline;

extern const Pass *const all_passes[];
extern const size_t pass_count;
extern const NamedPipeline named_pipelines[];
extern const size_t named_pipeline_count;

/* Whether a pipeline of module passes may stand in func.func(...), because users know it as a function pass.
 */
bool pipeline_fits_any_anchor(Text name);
