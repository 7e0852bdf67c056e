/* How flags such as --io-layout edit a job's pipeline. */
#pragma once

#include "compiler/driver/job.h"

/* Called once, when the model is read and its pipeline chosen. */
void edit_pipeline(Job *job);

/* The edits, each in an edit_*.c of its own. */
void prepare_custom_calls(Job *job);
void insert_rules(Job *job);
void insert_quantization(Job *job);
void insert_layouts(Job *job);

/* The index of the first step of that pass, or the pipeline's length. */
size_t pipeline_find(const Pipeline *pipeline, const Pass *pass);
/* The index before which to put a pass that wants optimised nn: the start of the way to the target. */
size_t pipeline_end_of_nn(Job *job);
/* The same for a pass that needs nn: adds the way to nn if the pipeline lacks it. False if there is no such
 * place, which is reported against the flag. */
bool pipeline_reach_nn(Job *job, const char *flag, size_t *place);
void pipeline_insert(Job *job, size_t index, Step step);
/* Returns the index after the new steps. */
size_t pipeline_insert_text(Job *job, size_t index, const char *text);
