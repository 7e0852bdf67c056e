/* What a job leaves behind: its artifact, its trace and its IR. */
#include "client/lib/confinement.h"
#include "client/lib/job.h"
#include "client/lib/model.h"
#include "client/lib/output.h"
#include "client/lib/transfer.h"

#include <stdlib.h>
#include <string.h>

/* The arguments and results of the calls below. */
typedef struct {
    const char *name; /* of a path, a file or a pass */
    Method method;
    const void *request; /* of the method, if it is no PassRequest */
    void *data;
    size_t size;
    SmeltValue *report;
} Query;

typedef Status Step(SmeltJob *job, Task *task, Query *query);

/* Runs the step on the ended job. If the job was evicted meanwhile, makes it again. */
static Status with_result(SmeltJob *job, Step *step, Query *query)
{
    Task task = job_task(job);
    Status status = STATUS_OK;
    while (!status && !(status = job_await(job, &task, -1))) {
        status = step(job, &task, query);
        if (status != STATUS_UNKNOWN_JOB)
            break;
        status = job_resubmit(job, &task, status);
    }
    return status;
}

static Status artifact_of(const SmeltJob *job, BlobList *files)
{
    *files = job_reply(job)->result.files;
    Status status = job_outcome(job);
    return status || files->count ? status : failure(STATUS_INTERNAL, "the daemon's reply has no artifact");
}

static Status write_piece(void *output, const void *data, size_t size)
{
    return output_write(output, data, size);
}

/* The main file takes the user's name. The others keep theirs, which must not lead to another folder. */
static Status download_file(Task *task, const Blob *blob, const char *main_path, bool is_main, Output *output)
{
    if (!is_main && (strchr(blob->name, '/') || !*blob->name || *blob->name == '.'))
        return failure(STATUS_INTERNAL, "the daemon named a file '%s', which is not a plain name",
                       blob->name);
    HeapBuffer path = {0};
    heap_printf(&path, "%.*s%s", is_main ? 0 : path_folder_length(main_path), main_path,
                is_main ? main_path : blob->name);
    Status status = path.failed ? failure_no_memory() : STATUS_OK;
    if (!status && !is_main)
        status = confine_side_output(main_path, heap_text(&path));
    bool is_there = !status && output_is_there(output, task->client, heap_text(&path), blob->digest);
    if (!status && !is_there)
        status = output_open(output, heap_text(&path), (uint64_t)blob->size);
    heap_free(&path);
    if (is_there)
        return transfer_forgo(task, blob);
    if (!status)
        status = transfer_download(task, blob, write_piece, output);
    /* What has gone into a pipe cannot be taken back for another try. */
    if (status == STATUS_UNKNOWN_JOB && !output->temporary)
        status = failure(STATUS_STORAGE, "%s", thread_error()->message);
    return status ? status : output_finish(output);
}

/* Such as /dev/null or a shell's /dev/fd/63, beside which no file belongs. */
static bool is_device(const char *path)
{
    struct stat info;
    return !strncmp(path, "/dev/", strlen("/dev/")) && stat(path, &info) == 0 && !S_ISREG(info.st_mode);
}

static Status save(SmeltJob *job, Task *task, Query *query)
{
    BlobList files;
    Status status = artifact_of(job, &files);
    if (status)
        return status;
    Output *outputs = calloc(files.count, sizeof *outputs);
    if (!outputs)
        return failure_no_memory();
    size_t begun = 0;
    for (; !status && begun < files.count; begun++) {
        outputs[begun].descriptor = -1;
        const char *weights = job->weights_path;
        bool is_weights = weights && !strcmp(files.items[begun].name, weights + path_folder_length(weights));
        if (begun > 0 && !is_weights && is_device(query->name))
            status = transfer_forgo(task, &files.items[begun]);
        else
            status = download_file(task, &files.items[begun], is_weights ? weights : query->name,
                                   is_weights || begun == 0, &outputs[begun]);
    }
    /* The main file comes last, so that a build tool which sees it also finds the others. */
    while (begun-- > 0) {
        status = status ? status : output_publish(&outputs[begun]);
        if (!status)
            output_note(&outputs[begun], task->client, files.items[begun].digest);
        output_close(&outputs[begun]);
    }
    free(outputs);
    return status;
}

SmeltStatus smelt_job_save(SmeltJob *job, const char *path)
{
    return public_status(with_result(job, save, &(Query){.name = path ? path : ""}));
}

static Status read_file(SmeltJob *job, Task *task, Query *query)
{
    BlobList files;
    Status status = artifact_of(job, &files);
    for (size_t i = 0; !status && i < files.count; i++) {
        if (!query->name || !strcmp(query->name, files.items[i].name)) {
            query->size = (size_t)files.items[i].size;
            return transfer_download_to_memory(task, &files.items[i], &query->data);
        }
    }
    return status ? status : failure(STATUS_NOT_FOUND, "the artifact has no file '%s'", query->name);
}

SmeltStatus smelt_job_read(SmeltJob *job, const char *name, void **data, size_t *size)
{
    Query query = {.name = name};
    Status status = with_result(job, read_file, &query);
    *data = query.data;
    if (size)
        *size = status ? 0 : query.size;
    return public_status(status);
}

static Status read_trace(SmeltJob *job, Task *task, Query *query)
{
    Reply reply = {0};
    Status status = rpc_call(task, METHOD_TRACE, &(TraceRequest){job->key.text}, &reply);
    if (!status)
        status = value_give(value_from_wire(methods[METHOD_TRACE].reply, &reply.body), &query->report);
    reply_free(&reply);
    return status;
}

SmeltStatus smelt_job_trace(SmeltJob *job, SmeltValue **report)
{
    Query query = {0};
    Status status = with_result(job, read_trace, &query);
    *report = query.report;
    return public_status(status);
}

static Status read_pass_text(SmeltJob *job, Task *task, Query *query)
{
    Reply reply = {0};
    PassRequest request = {job->key.text, query->name};
    Status status = rpc_call(task, query->method, query->request ? query->request : &request, &reply);
    if (!status)
        status = transfer_download_to_memory(task, &reply.body.ir.text, &query->data);
    reply_free(&reply);
    return status;
}

Status job_read_text(SmeltJob *job, Method method, const void *request, char **text)
{
    Query query = {.method = method, .request = request};
    Status status = with_result(job, read_pass_text, &query);
    *text = query.data;
    return status;
}

/* A full dump is the artifact of a second job, which replays the first. */
static Status read_full_dump(SmeltJob *job, Task *task, Query *query)
{
    SmeltJob *replay = smelt_job_new(job->client);
    if (!replay)
        return failure_no_memory();
    replay->dump = (DumpRequest){.job = job->key.text, .pass = query->name};
    Query file = {0};
    Status status = job_submit(replay, task);
    if (!status && !(status = job_await(replay, task, -1)))
        status = read_file(replay, task, &file);
    query->data = file.data;
    smelt_job_free(replay);
    return status;
}

static SmeltStatus give_text(SmeltJob *job, Step *step, Query query, char **text)
{
    Status status =
        query.name ? with_result(job, step, &query) : failure(STATUS_BAD_REQUEST, "no pass is named");
    *text = query.data;
    return public_status(status);
}

SmeltStatus smelt_job_ir(SmeltJob *job, const char *pass, bool full, char **text)
{
    return give_text(job, full ? read_full_dump : read_pass_text, (Query){.name = pass, .method = METHOD_IR},
                     text);
}

SmeltStatus smelt_job_diff(SmeltJob *job, const char *pass, char **text)
{
    return give_text(job, read_pass_text, (Query){.name = pass, .method = METHOD_DIFF}, text);
}
