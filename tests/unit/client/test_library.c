/* smelt.h as a host program uses it, against the private daemon of the same build. */
#include "client/lib/smelt.h"

#include <ftw.h>
#include <libgen.h>
#include <limits.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

enum { THREADS = 8, JOBS_A_THREAD = 10, MODEL_ROOM = 256 };

static char cache[] = "/tmp/smelt-test-XXXXXX";
static SmeltClient *client;

/* Each size gives another model. The job borrows `text`. */
static SmeltJob *new_job(char text[MODEL_ROOM], int size)
{
    int length = snprintf(text, MODEL_ROOM,
                          "func.func @main(%%x: tensor<%dxf32>) -> tensor<%dxf32> {\n"
                          "  return %%x : tensor<%dxf32>\n}\n",
                          size, size, size);
    SmeltJob *job = smelt_job_new(client);
    smelt_job_set_model_bytes(job, NULL, text, (size_t)length);
    smelt_job_set_option(job, "target", "mlir");
    smelt_job_set_option(job, "pipeline", "cse");
    return job;
}

/* Free of cmocka's checks, which are for the main thread of the main process. */
static bool compiles(int size)
{
    char text[MODEL_ROOM];
    char type[32];
    snprintf(type, sizeof type, "tensor<%dxf32>", size);
    SmeltJob *job = new_job(text, size);
    void *artifact = NULL;
    size_t length = 0;
    bool right = !smelt_job_submit(job) && !smelt_job_read(job, NULL, &artifact, &length) &&
                 strlen(artifact) == length && strstr(artifact, type);
    smelt_free(artifact);
    smelt_job_free(job);
    return right;
}

static void *compile_several(void *first)
{
    for (int i = 0; i < JOBS_A_THREAD; i++)
        if (!compiles(*(int *)first + i))
            return NULL;
    return first;
}

static void threads_share_a_client_and_its_start(void **state)
{
    (void)state;
    assert_int_equal(smelt_stop(client), SMELT_OK);
    pthread_t threads[THREADS];
    int firsts[THREADS];
    for (int i = 0; i < THREADS; i++) {
        firsts[i] = 100 + i * JOBS_A_THREAD / 2;
        assert_int_equal(pthread_create(&threads[i], NULL, compile_several, &firsts[i]), 0);
    }
    int succeeded = 0;
    for (int i = 0; i < THREADS; i++) {
        void *result = NULL;
        pthread_join(threads[i], &result);
        succeeded += result != NULL;
    }
    assert_int_equal(succeeded, THREADS);
}

static void a_forked_child_and_its_parent_both_go_on(void **state)
{
    (void)state;
    int in_child = 200;
    int in_parent = 300;
    assert_true(compiles(1));
    pid_t child = fork();
    if (child == 0)
        _exit(compile_several(&in_child) ? 0 : 1);
    assert_non_null(compile_several(&in_parent));
    int ending = -1;
    assert_int_equal(waitpid(child, &ending, 0), child);
    assert_int_equal(ending, 0);
}

static void a_forked_child_is_refused_nng(void **state)
{
    (void)state;
    /* A URL that nng is loaded for, and then turns down. */
    SmeltClient *remote = smelt_client_new();
    SmeltValue *report = NULL;
    smelt_client_set(remote, "server", "unknown://");
    assert_int_equal(smelt_stats(remote, &report), SMELT_USAGE);
    pid_t child = fork();
    if (child == 0)
        _exit(smelt_stats(remote, &report) == SMELT_USAGE && strstr(smelt_error(), "forked") ? 0 : 1);
    int ending = -1;
    assert_int_equal(waitpid(child, &ending, 0), child);
    assert_int_equal(ending, 0);
    smelt_client_free(remote);
}

static void a_report_follows_the_job(void **state)
{
    (void)state;
    char text[MODEL_ROOM];
    SmeltJob *job = new_job(text, 7);
    assert_string_equal(smelt_value_text(smelt_value_get(smelt_job_report(job), "status")), "pending");
    assert_int_equal(smelt_job_submit(job), SMELT_OK);
    assert_int_equal(smelt_job_wait(job, -1), SMELT_OK);
    const SmeltValue *report = smelt_job_report(job);
    const SmeltValue *shape = smelt_value_get(smelt_value_at(smelt_value_get(report, "inputs"), 0), "shape");
    assert_int_equal(smelt_value_count(shape), 1);
    assert_int_equal(smelt_value_integer(smelt_value_at(shape, 0)), 7);
    assert_string_equal(smelt_value_key(report, 0), "job");

    SmeltJob *same = smelt_job_new(client);
    char *ir = NULL;
    void *data = NULL;
    assert_int_equal(smelt_job_find(same, smelt_value_text(smelt_value_get(report, "job"))), SMELT_OK);
    assert_int_equal(smelt_job_ir(same, "cse", true, &ir), SMELT_OK);
    assert_non_null(strstr(ir, "tensor<7xf32>"));
    assert_int_equal(smelt_job_read(same, "absent", &data, NULL), SMELT_NOT_FOUND);
    smelt_free(ir);
    smelt_job_free(same);
    smelt_job_free(job);
}

static void a_job_outlives_the_daemon(void **state)
{
    (void)state;
    char text[MODEL_ROOM];
    SmeltJob *job = new_job(text, 8);
    SmeltValue *trace = NULL;
    assert_int_equal(smelt_job_submit(job), SMELT_OK);
    assert_int_equal(smelt_stop(client), SMELT_OK);
    assert_int_equal(smelt_job_trace(job, &trace), SMELT_OK);
    assert_int_equal(smelt_value_count(smelt_value_get(trace, "passes")), 2);
    smelt_value_free(trace);
    smelt_job_free(job);
}

static bool refuse(void *calls, const char *stage, const char *detail, uint64_t done, uint64_t total)
{
    (void)stage;
    (void)detail;
    (void)done;
    (void)total;
    ++*(int *)calls;
    return false;
}

static void cancelling_withdraws_only_the_caller(void **state)
{
    (void)state;
    char text[MODEL_ROOM];
    SmeltJob *cancelled = new_job(text, 9);
    SmeltJob *wanted = new_job(text, 9);
    SmeltJob *refused = new_job(text, 9);
    assert_int_equal(smelt_job_submit(cancelled), SMELT_OK);
    assert_int_equal(smelt_job_submit(wanted), SMELT_OK);
    smelt_job_cancel(cancelled);
    assert_int_equal(smelt_job_wait(cancelled, -1), SMELT_CANCELLED);
    assert_int_equal(smelt_job_wait(wanted, -1), SMELT_OK);

    int calls = 0;
    smelt_client_set_progress(client, refuse, &calls);
    assert_int_equal(smelt_job_submit(refused), SMELT_CANCELLED);
    smelt_client_set_progress(client, NULL, NULL);
    assert_int_equal(calls, 1);
    smelt_job_free(cancelled);
    smelt_job_free(wanted);
    smelt_job_free(refused);
}

static void *cancel_soon(void *job)
{
    usleep(20 * 1000);
    smelt_job_cancel(job);
    return NULL;
}

static void a_wait_ends_in_time_or_when_another_thread_cancels(void **state)
{
    (void)state;
    /* The fake compiler, which is built beside this program, waits for ever at a gate that is no file. */
    char *daemon = realpath("/proc/self/exe", NULL);
    char fake[PATH_MAX];
    snprintf(fake, sizeof fake, "%s/smeltd_fake", dirname(daemon));
    free(daemon);
    assert_int_equal(smelt_stop(client), SMELT_OK);
    smelt_client_set(client, "daemon", fake);

    SmeltJob *job = smelt_job_new(client);
    smelt_job_set_model_bytes(job, NULL, "model", 5);
    smelt_job_set_option(job, "pipeline", "gate:/dev/null/never");
    assert_int_equal(smelt_job_submit(job), SMELT_OK);
    assert_int_equal(smelt_job_wait(job, 0), SMELT_PENDING);
    assert_int_equal(smelt_job_wait(job, 10), SMELT_PENDING);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, cancel_soon, job), 0);
    SmeltStatus status = smelt_job_wait(job, -1);
    pthread_join(thread, NULL);
    assert_int_equal(status, SMELT_CANCELLED);
    smelt_job_free(job);

    assert_int_equal(smelt_stop(client), SMELT_OK);
    smelt_client_set(client, "daemon", NULL);
}

static void misuse_is_an_error(void **state)
{
    (void)state;
    SmeltJob *job = smelt_job_new(client);
    assert_int_equal(smelt_job_wait(job, 0), SMELT_USAGE);
    assert_int_equal(smelt_job_attach(job, "rules", NULL), SMELT_USAGE);
    smelt_job_free(job);

    job = smelt_job_new(client);
    assert_int_equal(smelt_job_set_model(job, "absent.pb"), SMELT_USAGE);
    assert_int_equal(smelt_client_set(client, "colour", "red"), SMELT_USAGE);
    assert_int_equal(smelt_job_submit(job), SMELT_USAGE);
    assert_non_null(strstr(smelt_error(), "absent.pb"));
    smelt_job_free(job);

    SmeltValue *report = NULL;
    assert_int_equal(smelt_job_submit(smelt_job_new(NULL)), SMELT_UNAVAILABLE);
    assert_int_equal(smelt_job_trace(NULL, &report), SMELT_UNAVAILABLE);
    assert_int_equal(smelt_jobs(NULL, NULL, &report), SMELT_UNAVAILABLE);
    assert_string_equal(smelt_value_text(smelt_value_at(smelt_value_get(report, "jobs"), 3)), "");
}

static void an_attachment_changes_the_job_but_not_the_model(void **state)
{
    (void)state;
    char text[MODEL_ROOM];
    char path[sizeof cache + 16];
    snprintf(path, sizeof path, "%s/attachment", cache);
    FILE *file = fopen(path, "w");
    assert_true(file && fputs("bytes", file) >= 0 && fclose(file) == 0);
    SmeltJob *plain = new_job(text, 10);
    SmeltJob *attached = new_job(text, 10);
    smelt_job_attach(attached, "inputs", path);
    assert_int_equal(smelt_job_submit(plain), SMELT_OK);
    assert_int_equal(smelt_job_submit(attached), SMELT_OK);
    const SmeltValue *a = smelt_job_report(plain);
    const SmeltValue *b = smelt_job_report(attached);
    assert_string_not_equal(smelt_value_text(smelt_value_get(a, "job")),
                            smelt_value_text(smelt_value_get(b, "job")));
    assert_string_equal(smelt_value_text(smelt_value_get(a, "model_hash")),
                        smelt_value_text(smelt_value_get(b, "model_hash")));
    smelt_job_free(plain);
    smelt_job_free(attached);
}

static int set_up(void **state)
{
    (void)state;
    client = smelt_client_new();
    return !mkdtemp(cache) || smelt_client_set(client, "server", NULL) ||
           smelt_client_set(client, "cache-dir", cache);
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place)
{
    (void)info;
    (void)kind;
    (void)place;
    return remove(path);
}

static int tear_down(void **state)
{
    (void)state;
    SmeltStatus status = smelt_stop(client);
    smelt_client_free(client);
    return status || nftw(cache, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_share_a_client_and_its_start),
        cmocka_unit_test(a_forked_child_and_its_parent_both_go_on),
        cmocka_unit_test(a_report_follows_the_job),
        cmocka_unit_test(a_job_outlives_the_daemon),
        cmocka_unit_test(cancelling_withdraws_only_the_caller),
        cmocka_unit_test(a_wait_ends_in_time_or_when_another_thread_cancels),
        cmocka_unit_test(misuse_is_an_error),
        cmocka_unit_test(an_attachment_changes_the_job_but_not_the_model),
        cmocka_unit_test(a_forked_child_is_refused_nng),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
