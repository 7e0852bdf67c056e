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
