#include "client/lib/job.h"

const char *smelt_job_input_path(SmeltJob *job, size_t index)
{
    for (size_t i = 0; job && i < job->inputs.count; i++)
        if (job->inputs.items[i].path && index-- == 0)
            return job->inputs.items[i].path;
    return NULL;
}
