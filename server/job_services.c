#include "server/job_services.h"

#include "server/quarantine.h"

#include <stdlib.h>
#include <string.h>

enum { WINDOW_SIZE = 4 * CHUNK_SIZE, STACK_SIZE = 16 << 20 };

/* Of all jobs together, so that many jobs at once do not each take every processor. */
static atomic_size_t helpers_running;

static const InputFile *find_file(const JobServices *services, const char *name)
{
    InputFileList files = services->run->spec->request.files;
    for (size_t i = 0; i < files.count; i++)
        if (strcmp(files.items[i].name, name) == 0)
            return &files.items[i];
    return NULL;
}

static uint64_t input_size(void *user, const char *name)
{
    const InputFile *file = find_file(user, name);
    return file ? (uint64_t)file->size : 0;
}

static Status move_window(JobServices *services, const InputFile *file, uint64_t offset)
{
    uint64_t first = offset / CHUNK_SIZE, left = (uint64_t)file->size - first * CHUNK_SIZE;
    size_t size = left < WINDOW_SIZE ? (size_t)left : WINDOW_SIZE;
    InputFile part = {.name = file->name,
                      .size = (int64_t)size,
                      .chunks = {file->chunks.data + first * DIGEST_SIZE, chunk_count(size) * DIGEST_SIZE}};
    services->window_file = file;
    services->window_offset = first * CHUNK_SIZE;
    heap_truncate(&services->window, 0);
    uint8_t *data = heap_extend(&services->window, size);
    return data ? store_read_input(services->run->store, &part, data, services->input_error)
                : error_no_memory(services->input_error);
}

static bool read_input_part(void *user, const char *name, uint64_t offset, void *data, size_t size)
{
    JobServices *services = user;
    const InputFile *file = find_file(services, name);
    if (!file || services->input_error->status || offset > (uint64_t)file->size ||
        size > (uint64_t)file->size - offset)
        return false;
    if (file->data.size) {
        memcpy(data, file->data.data + offset, size);
        return true;
    }
    for (uint8_t *to = data, *end = to + size; to < end;) {
        bool is_at_hand = services->window_file == file && offset >= services->window_offset &&
                          offset - services->window_offset < services->window.size;
        if (!is_at_hand && move_window(services, file, offset))
            return false;
        size_t skipped = (size_t)(offset - services->window_offset), part = services->window.size - skipped;
        part = part < (size_t)(end - to) ? part : (size_t)(end - to);
        memcpy(to, services->window.data + skipped, part);
        to += part;
        offset += part;
    }
    return true;
}

typedef struct {
    void (*task)(void *data, int index);
    void *data;
    int count;
    atomic_int next;
    const char *job;
} Tasks;

static void take_tasks(void *user)
{
    Tasks *tasks = user;
    quarantine_watch(tasks->job);
    for (int index = tasks->next++; index < tasks->count; index = tasks->next++)
        tasks->task(tasks->data, index);
}

/* The job's own thread works too, so no job ever waits for a thread. */
static void run_parallel(void *user, int count, void (*task)(void *data, int index), void *data)
{
    const JobServices *services = user;
    Tasks tasks = {task, data, count, 0, services->run->spec->key.job.text};
    uv_thread_t *helpers = calloc((size_t)count, sizeof *helpers);
    uv_thread_options_t options = {.flags = UV_THREAD_HAS_STACK_SIZE, .stack_size = STACK_SIZE};
    int started = 0;
    while (helpers && started + 1 < count) {
        if (++helpers_running >= services->run->thread_count ||
            uv_thread_create_ex(&helpers[started], &options, take_tasks, &tasks) != 0) {
            helpers_running--;
            break;
        }
        started++;
    }
    take_tasks(&tasks);
    for (int i = 0; i < started; i++, helpers_running--)
        uv_thread_join(&helpers[i]);
    free(helpers);
}

/* Other attachments, such as rules, count through the pipeline, which is in the key. */
static bool memo_digest(const JobServices *services, const char *key, Digest *digest)
{
    static const KeyPart parts[] = {KEY_BUILD, KEY_MODEL};
    const InputFile *samples = find_file(services, "@calibration");
    HeapBuffer text = {0};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        const char *part = key_part(&services->run->spec->key, parts[i]);
        heap_append(&text, part, strlen(part) + 1);
    }
    heap_append(&text, key, strlen(key) + 1);
    if (samples)
        heap_append(&text, samples->chunks.data, samples->chunks.size);
    bool is_whole = !text.failed;
    if (is_whole)
        *digest = digest_of(text.data, text.size);
    heap_free(&text);
    return is_whole;
}

/* A failure of either only means that the work is done again. */
static bool recall(void *user, const char *key, const uint8_t **data, size_t *size)
{
    JobServices *services = user;
    const JobSpec *spec = services->run->spec;
    Digest digest;
    Error error;
    heap_truncate(&services->recalled, 0);
    if (spec->request.no_cache || !memo_digest(services, key, &digest) ||
        store_recall(services->run->store, &digest, &services->recalled, &error))
        return false;
    *data = services->recalled.data;
    *size = services->recalled.size;
    return true;
}

static void remember(void *user, const char *key, const void *data, size_t size)
{
    const JobServices *services = user;
    Digest digest;
    Error error;
    if (memo_digest(services, key, &digest))
        store_remember(services->run->store, &digest, (Bytes){data, size}, &error);
}

void job_services_add(JobServices *services, const Run *run, Error *input_error, DriverHost *callbacks)
{
    *services = (JobServices){.run = run, .input_error = input_error};
    callbacks->input_size = input_size;
    callbacks->read_input_part = read_input_part;
    callbacks->run_parallel = run_parallel;
    callbacks->thread_count = (int)run->thread_count;
    callbacks->recall = recall;
    callbacks->remember = remember;
}

void job_services_free(JobServices *services)
{
    heap_free(&services->recalled);
    heap_free(&services->window);
}
