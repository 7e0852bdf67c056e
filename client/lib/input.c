#include "client/lib/input.h"

#include "client/lib/file_memo.h"
#include "client/lib/thread.h"
#include "proto/checksum.h"
#include "proto/extent.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* Bytes sent along with the request spare a miss two round trips, but every hit pays for them. */
    INLINE_LIMIT = 128 * 1024,
    MAX_SOURCES = 1024, /* the paths of many more could take a request over its limits */
    MAX_HASH_THREADS = 8,
    PIPE_READ_SIZE = 64 * 1024,
};

/* The threads that hash one file take its chunks in turn. */
typedef struct {
    const Input *input;
    int file;
    size_t turn; /* in chunks */
    _Atomic uint64_t next;
    atomic_int error; /* errno, or -1 for a file that shrank */
} Hashing;

bool inputs_contain(const Inputs *inputs, const char *name)
{
    for (size_t i = 0; i < inputs->count; i++)
        if (!strcmp(inputs->items[i].name, name))
            return true;
    return false;
}

static void input_free(Input *input)
{
    free(input->name);
    free(input->path);
    free(input->real_path);
    free(input->chunks);
    heap_free(&input->contents);
}

/* Takes the input, whatever the result. */
static Status add(Inputs *inputs, const char *name, Input input)
{
    if (inputs_contain(inputs, name)) {
        input_free(&input);
        return failure(STATUS_BAD_REQUEST, "the job already has the file '%s'", name);
    }
    input.name = strdup(name);
    Input *items = input.name ? reallocarray(inputs->items, inputs->count + 1, sizeof *items) : NULL;
    if (!items) {
        input_free(&input);
        return failure_no_memory();
    }
    inputs->items = items;
    items[inputs->count++] = input;
    return STATUS_OK;
}

Status inputs_add_path(Inputs *inputs, const char *name, const char *path)
{
    char *copy = strdup(path);
    return copy ? add(inputs, name, (Input){.path = copy}) : failure_no_memory();
}

Status inputs_add_bytes(Inputs *inputs, const char *name, const void *data, size_t size)
{
    return add(inputs, name, (Input){.data = size ? data : "", .size = size});
}

void inputs_free(Inputs *inputs)
{
    for (size_t i = 0; i < inputs->count; i++)
        input_free(&inputs->items[i]);
    free(inputs->items);
    free(inputs->described);
    free(inputs->sources);
}

Status input_changed(const Input *input)
{
    return failure(STATUS_STORAGE, "'%s' changed while it was being read; try again",
                   input->path ? input->path : input->name);
}

/* Up to `limit` bytes, from that chunk on. Returns what read_exactly does. */
static int read_chunks(const Input *input, int file, uint64_t index, size_t limit, uint8_t *scratch,
                       Bytes *data)
{
    uint64_t offset = index * CHUNK_SIZE, rest = input->size - offset;
    *data = (Bytes){input->data ? input->data + offset : scratch, rest < limit ? rest : limit};
    return input->data ? 0 : read_exactly(file, scratch, data->size, (int64_t)offset);
}

static Status read_failure(const Input *input, int error)
{
    errno = error;
    return error < 0 ? input_changed(input) : failure_from_errno("read", input->path);
}

Status input_read_chunk(const Input *input, uint64_t index, uint8_t *scratch, Bytes *data)
{
    int file = input->data ? -1 : open(input->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    int error = !input->data && file < 0 ? errno : read_chunks(input, file, index, CHUNK_SIZE, scratch, data);
    if (file >= 0)
        close(file);
    return error ? read_failure(input, error) : STATUS_OK;
}

static bool hash_next_chunks(Hashing *hashing, const HeapBuffer *scratch)
{
    const Input *input = hashing->input;
    uint64_t index = atomic_fetch_add(&hashing->next, hashing->turn);
    if (index >= chunk_count(input->size) || hashing->error)
        return false;
    Bytes data;
    int error = read_chunks(input, hashing->file, index, hashing->turn * CHUNK_SIZE, scratch->data, &data);
    if (error) {
        hashing->error = error;
        return false;
    }
    digest_chunks(data.data, data.size, input->chunks + index);
    for (size_t i = 0; input->path && i < chunk_count(data.size); i++)
        input->checksums[index + i] =
            checksum_of((Bytes){input->chunks[index + i].bytes, DIGEST_SIZE},
                        (Bytes){data.data + i * CHUNK_SIZE, chunk_size_at(data.size, i)});
    return true;
}

static HeapBuffer scratch_for(const Hashing *hashing)
{
    HeapBuffer scratch = {0};
    if (!hashing->input->data)
        heap_reserve(&scratch, hashing->turn * CHUNK_SIZE);
    return scratch;
}

static void *run_hash_thread(void *hashing)
{
    HeapBuffer scratch = scratch_for(hashing);
    while (!scratch.failed && hash_next_chunks(hashing, &scratch))
        continue;
    heap_free(&scratch);
    return NULL;
}

static size_t count_hash_threads(uint64_t chunks)
{
    cpu_set_t allowed;
    uint64_t wanted = (chunks + 1) / 2;
    if (wanted < 2 || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return 1;
    uint64_t processors = (uint64_t)CPU_COUNT(&allowed);
    wanted = wanted < processors ? wanted : processors;
    return wanted < MAX_HASH_THREADS ? wanted : MAX_HASH_THREADS;
}

/* The size of the digests and the checksums together. */
static size_t hashes_size(const Input *input)
{
    return chunk_count(input->size) * (sizeof *input->chunks + sizeof *input->checksums);
}

static Status allocate_hashes(Input *input)
{
    free(input->chunks);
    if (!(input->chunks = calloc(hashes_size(input) + 1, 1)))
        return failure_no_memory();
    input->checksums = (int64_t *)(input->chunks + chunk_count(input->size));
    return STATUS_OK;
}

static Status hash_chunks(Input *input, int file, Task *task)
{
    uint64_t chunks = chunk_count(input->size);
    /* Long turns would leave a small file to one thread. */
    Hashing hashing = {.input = input, .file = file, .turn = chunks / DIGEST_LANES < 2 ? 2 : DIGEST_LANES};
    HeapBuffer scratch = scratch_for(&hashing);
    if (scratch.failed)
        return failure_no_memory();
    pthread_t threads[MAX_HASH_THREADS];
    size_t started = 0;
    for (size_t wanted = count_hash_threads(chunks); started + 1 < wanted; started++)
        if (!thread_start(&threads[started], run_hash_thread, &hashing))
            break;

    Status status = STATUS_OK;
    task_begin_stage(task, "hash", input->size);
    while (!status && hash_next_chunks(&hashing, &scratch)) {
        uint64_t begun = hashing.next * CHUNK_SIZE;
        task->done = begun < input->size ? begun : input->size;
        status = task_tick(task);
    }
    hashing.next = chunks;
    while (started > 0)
        pthread_join(threads[--started], NULL);
    heap_free(&scratch);
    return !status && hashing.error ? read_failure(input, hashing.error) : status;
}

static Status read_whole(Input *input, int file, bool is_pipe, Task *task)
{
    HeapBuffer *contents = &input->contents;
    heap_truncate(contents, 0);
    Status status = STATUS_OK;
    for (bool ended = false; !status && !ended;) {
        /* A pipe that has no writer yet reads as ended, but does not poll so. */
        if (!is_pipe || poll(&(struct pollfd){.fd = file, .events = POLLIN}, 1, TICK_MS) > 0) {
            size_t before = contents->size;
            /* One byte more than a file has shows its end. */
            size_t wanted = input->size && before <= input->size ? input->size - before + 1 : PIPE_READ_SIZE;
            void *room = heap_extend(contents, wanted);
            if (!room)
                return failure_no_memory();
            ssize_t count = read(file, room, wanted);
            if (count < 0 && errno != EAGAIN && errno != EINTR)
                return failure_from_errno("read", input->path);
            heap_truncate(contents, before + (count > 0 ? (size_t)count : 0));
            ended = count == 0;
        }
        status = task_tick(task);
    }
    input->data = contents->data;
    input->size = contents->size;
    return status;
}

static bool is_unchanged(int file, const struct stat *before)
{
    struct stat after;
    return fstat(file, &after) == 0 && after.st_size == before->st_size &&
           after.st_mtim.tv_sec == before->st_mtim.tv_sec && after.st_mtim.tv_nsec == before->st_mtim.tv_nsec;
}

static Status hash_open_file(Input *input, int file, Task *task)
{
    struct stat info;
    if (fstat(file, &info) != 0)
        return failure_from_errno("read", input->path);
    bool regular = S_ISREG(info.st_mode);
    if (!regular && !S_ISFIFO(info.st_mode))
        return failure(STATUS_BAD_REQUEST, "cannot read '%s': it is neither a file nor a pipe", input->path);
    input->size = (uint64_t)info.st_size;
    FileMemo memo;
    bool may_remember =
        file_memo_find(task->client, &info, MEMO_OF_INPUT, &memo) && file_memo_is_settled(&memo, file);
    Status status =
        !regular || input->size <= INLINE_LIMIT ? read_whole(input, file, !regular, task) : STATUS_OK;
    if (status || (status = allocate_hashes(input)) || (status = hash_chunks(input, file, task)))
        return status;
    if (regular && !is_unchanged(file, &info))
        return input_changed(input);
    if (may_remember)
        file_memo_remember(&memo, (Bytes){(const uint8_t *)input->chunks, hashes_size(input)});
    return STATUS_OK;
}

static bool recall_hashes(Input *input, SmeltClient *client)
{
    struct stat info;
    FileMemo memo;
    if (stat(input->path, &info) != 0 || !file_memo_find(client, &info, MEMO_OF_INPUT, &memo))
        return false;
    input->size = (uint64_t)info.st_size;
    return !allocate_hashes(input) && file_memo_recall(&memo, input->chunks, hashes_size(input));
}

static Status hash_input(Input *input, Task *task)
{
    if (!input->path)
        return allocate_hashes(input) ? STATUS_OUT_OF_MEMORY : hash_chunks(input, -1, task);
    if (recall_hashes(input, task->client))
        return STATUS_OK;
    int file = open(input->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file < 0)
        return failure_from_errno("read", input->path);
    Status status = hash_open_file(input, file, task);
    close(file);
    return status;
}

static uint64_t total_size(const Inputs *inputs)
{
    uint64_t total = 0;
    for (size_t i = 0; i < inputs->count; i++)
        total += inputs->items[i].size;
    return total;
}

SourceList inputs_locate(Inputs *inputs)
{
    uint64_t total = total_size(inputs);
    free(inputs->sources);
    bool is_worthwhile = total > INLINE_LIMIT && total <= MAX_SOURCES_SIZE && inputs->count <= MAX_SOURCES;
    if (!(inputs->sources = is_worthwhile ? calloc(inputs->count, sizeof *inputs->sources) : NULL))
        return (SourceList){0};
    for (size_t i = 0; i < inputs->count; i++) {
        Input *input = &inputs->items[i];
        if (!input->real_path && !(input->path && (input->real_path = realpath(input->path, NULL))))
            return (SourceList){0};
        inputs->sources[i] = (Source){input->real_path, {input->checksums, chunk_count(input->size)}};
    }
    return (SourceList){inputs->sources, inputs->count};
}

Status inputs_describe(Inputs *inputs, Task *task, InputFileList *list)
{
    free(inputs->described);
    inputs->described = calloc(inputs->count + 1, sizeof *inputs->described);
    if (!inputs->described)
        return failure_no_memory();
    for (size_t i = 0; i < inputs->count; i++) {
        Input *input = &inputs->items[i];
        Status status = input->chunks ? STATUS_OK : hash_input(input, task);
        if (status) {
            free(input->chunks);
            input->chunks = NULL;
            return status;
        }
    }
    uint64_t total = total_size(inputs);
    for (size_t i = 0; i < inputs->count; i++) {
        const Input *input = &inputs->items[i];
        inputs->described[i] = (InputFile){
            .name = input->name,
            .size = (int64_t)input->size,
            .chunks = {(const uint8_t *)input->chunks, chunk_count(input->size) * sizeof(Digest)},
            .data = {input->data, input->data && total <= INLINE_LIMIT ? input->size : 0},
        };
    }
    task_begin_stage(task, NULL, 0);
    *list = (InputFileList){inputs->described, inputs->count};
    return STATUS_OK;
}
