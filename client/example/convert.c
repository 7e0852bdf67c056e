/* Converts a model to TFLite and lists the passes that changed it. */
#include <smelt.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: convert MODEL OUT.tflite\n");
        return 2;
    }
    SmeltClient *client = smelt_client_new();
    SmeltJob *job = smelt_job_new(client);
    smelt_job_set_model(job, argv[1]);
    smelt_job_set_option(job, "target", "tflite");

    SmeltValue *trace = NULL;
    bool failed = smelt_job_submit(job) || smelt_job_save(job, argv[2]) || smelt_job_trace(job, &trace);
    if (failed)
        fprintf(stderr, "convert: %s\n", smelt_error());

    const SmeltValue *passes = smelt_value_get(trace, "passes");
    for (size_t i = 0; i < smelt_value_count(passes); i++) {
        const SmeltValue *pass = smelt_value_at(passes, i);
        if (smelt_value_integer(smelt_value_get(pass, "changed")))
            puts(smelt_value_text(smelt_value_get(pass, "name")));
    }
    smelt_value_free(trace);
    smelt_job_free(job);
    smelt_client_free(client);
    return failed;
}
