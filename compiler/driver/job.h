/* One compilation, as the driver's parts share it. */
#pragma once

#include "compiler/driver/options.h"
#include "compiler/driver/pipeline.h"
#include "compiler/formats/npz.h"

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
    int64_t op_count; /* at the last snapshot that changed */
    Map inputs;       /* by name, the Text of each that was read */
    VECTOR(const char *) missing_files;

    NamedTensors given_inputs, expected_outputs;
    Map baselines; /* of the checks, by signature */
    int stages_checked;
    bool values_changed;
} Job;

/* job_io.c: the host's callbacks, as readers and writers take them. */
bool job_has_input(const Job *job, const char *name);
ModelSource job_source(Job *job);
ArtifactSink job_sink(Job *job);

/* pass_manager.c: imports the model, runs the pipeline, and writes the artifact or the dump. */
void job_run(Job *job);
void run_step(Context *context, Op *module, const Step *step);
/* Appends the way to nn from each dialect in the module but `kept`, and says whether there was any. */
bool append_front_ends(Context *context, const Op *module, const char *kept, Pipeline *pipeline);

/* services.c */
const struct Services *job_services(Job *job);

/* reproduce.c: adds to the error of that stage a remark with the command that runs its pass again. */
void explain_failed_pass(Job *job, int index);

/* run.c */
NamedTensors job_arrays(Job *job, const char *option); /* none if that file was not given */
void give_ranks_from_inputs(Job *job);
void write_outputs(Job *job, const ArtifactSink *sink);

/* check.c */
void check_stage(Job *job, int index);
void check_finish(Job *job);
