/* The command that runs a failed pass again. The client fills in what stands in angle brackets. */
#include "compiler/driver/job.h"

/* A step with longer options is left to the dump, which says what its job still had to run. */
enum { LONGEST_QUOTED_STEP = 2000 };

static void append_quoted(Buffer *out, const char *text)
{
    buffer_append_string(out, "'");
    for (; *text; text++)
        buffer_format(out, *text == '\'' ? "%c\\''" : "%c", *text);
    buffer_append_string(out, "'");
}

void explain_failed_pass(Job *job, int index)
{
    Diagnostics *diagnostics = job->context.diagnostics;
    if (!index || job->request->dump ||
        (diagnostics->failure != FAILURE_MODEL && diagnostics->failure != FAILURE_INTERNAL))
        return;
    Step *step = &job->pipeline.items[index - 1];
    const char *pipeline = pipeline_print(&job->context, &(Pipeline){step, 1, 1}, 0);
    Buffer out = {.arena = &job->arena};
    buffer_format(&out,
                  "this runs the pass '%s' (%d) again, on the IR before it:\n"
                  "  smelt ir <job> --after %d --full | smelt compile - -o - ",
                  step->pass->name, index, index - 1);
    if (strlen(pipeline) <= LONGEST_QUOTED_STEP) {
        buffer_append_string(&out, "--pipeline ");
        append_quoted(&out, pipeline);
    } else {
        buffer_format(&out, "--target %s", job->options.target->name);
    }
    if (job->options.check_each) {
        bool has_inputs = job_has_input(job, "@inputs");
        buffer_format(&out, " --check-each%s%s", has_inputs ? " --inputs <inputs>" : "",
                      job_has_input(job, "@expect") && !job->values_changed ? " --expect <expect>" : "");
    }
    /* The error stays the last. */
    Diagnostic error = diagnostics->list.items[diagnostics->list.count - 1];
    diagnostics->list.items[diagnostics->list.count - 1] = (Diagnostic){SEVERITY_REMARK, out.data, ""};
    PUSH(&job->arena, diagnostics->list, error);
}
