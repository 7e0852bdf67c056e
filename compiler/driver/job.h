/* One compilation, as the driver's parts share it. */
#pragma once

#include "compiler/driver/options.h"
#include "compiler/driver/pipeline.h"

typedef struct {
    DriverResult result; /* first, so that the job can be found from it */
    Arena arena;
    Context context;
    const DriverRequest *request;
    const DriverHost *host;
    Options options;
    Pipeline pipeline;
    Op *module;
    Buffer snapshot;
    Map inputs; /* by name, the Text of each that was read */
    VECTOR(const char *) missing_files;
} Job;

/* job_io.c: the host's callbacks, as readers and writers take them. */
ModelSource job_source(Job *job);
ArtifactSink job_sink(Job *job);

/* pass_manager.c: imports the model, runs the pipeline, and writes the artifact or the dump. */
void job_run(Job *job);
