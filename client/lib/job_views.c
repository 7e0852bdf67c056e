/* What the daemon makes of a job's snapshots: graphs, a node's history and the report. */
#include "client/lib/job.h"
#include "client/lib/output.h"

#include <stdlib.h>
#include <string.h>

/* Requests are made before the daemon may know the job, so they point to where its key will be. */
static Text key_of(const SmeltJob *job)
{
    return job ? job->key.text : "";
}

SmeltStatus smelt_job_graph(SmeltJob *job, const char *pass, const char *format, char **text)
{
    return public_status(job_read_text(job, METHOD_GRAPH, &(GraphRequest){key_of(job), pass, format}, text));
}

SmeltStatus smelt_job_trace_node(SmeltJob *job, const char *name, SmeltValue **report)
{
    *report = NULL;
    if (!name || !*name)
        return public_status(failure(STATUS_BAD_REQUEST, "no node is named"));
    char *text;
    Status status = job_read_text(job, METHOD_NODE, &(NodeRequest){key_of(job), name}, &text);
    if (!status && !(*report = (SmeltValue *)json_loads(text, 0, NULL)))
        status = failure(STATUS_INTERNAL, "the daemon's history of the node could not be read");
    free(text);
    return public_status(status);
}

SmeltStatus smelt_job_html(SmeltJob *job, char **text)
{
    return public_status(job_read_text(job, METHOD_REPORT, &(TraceRequest){key_of(job)}, text));
}

static Status write_file(const char *path, const char *text)
{
    Output output = {.descriptor = -1};
    size_t size = strlen(text);
    Status status = output_open(&output, path, size);
    if (!status && !(status = output_write(&output, text, size)) && !(status = output_finish(&output)))
        status = output_publish(&output);
    output_close(&output);
    return status;
}

SmeltStatus smelt_job_save_html(SmeltJob *job, const char *path)
{
    char *text;
    Status status = job_read_text(job, METHOD_REPORT, &(TraceRequest){key_of(job)}, &text);
    if (!status)
        status = write_file(path ? path : "", text);
    free(text);
    return public_status(status);
}
