#include "server/queue.h"

#include "server/jobs.h"

#include <string.h>
#include <sys/param.h>

enum {
    WORKERS_A_DUMP_THREAD = 4,
    LEAST_ALLOWANCE = 16 << 20,
    ALLOWANCE_PER_MODEL_BYTE = 3,
    ALLOWANCE_GROWTH = 4,
    MAX_INLINE_BYTES = 256 << 20, /* waiting jobs hold their small inputs in memory */
    LADEN_BYTES = 16 << 20,
    LEAST_RETRY_MS = 50,
    MOST_RETRY_MS = 5000,
};

static bool open_lane(Lane *lane, uv_loop_t *loop, size_t capacity)
{
    TAILQ_INIT(&lane->waiting);
    lane->capacity = capacity;
    lane->threads = pool_create(loop, capacity);
    return lane->threads;
}

bool queue_open(Queue *queue, uv_loop_t *loop, const Settings *settings, size_t workers,
                size_t machine_memory)
{
    queue->loop = loop;
    queue->max_length = (size_t)settings->max_queue;
    queue->memory = settings->memory ? (size_t)settings->memory : machine_memory / 4 * 3;
    queue->job_memory = settings->job_memory ? (size_t)settings->job_memory
                        : settings->memory   ? queue->memory
                                             : machine_memory;
    TAILQ_INIT(&queue->running);
    return open_lane(&queue->compiles, loop, workers) &&
           open_lane(&queue->dumps, loop, howmany(workers, WORKERS_A_DUMP_THREAD));
}

void queue_close(Queue *queue)
{
    pool_close(queue->compiles.threads);
    pool_close(queue->dumps.threads);
}

static Lane *lane_of(Queue *queue, const Job *job)
{
    return job->spec.is_dump ? &queue->dumps : &queue->compiles;
}

void queue_prepare(const Queue *queue, Job *job, PeerId peer)
{
    Place *place = &job->place;
    InputFileList files = job->spec.request.files;
    place->peer = peer;
    for (size_t i = 0; i < files.count; i++)
        place->inline_bytes += files.items[i].data.size;
    size_t share = queue->memory / (queue->compiles.capacity + queue->dumps.capacity);
    size_t estimate = ALLOWANCE_PER_MODEL_BYTE * model_size(files) + LEAST_ALLOWANCE;
    place->allowance = MIN(MAX(share, estimate), queue->job_memory);
}

void queue_raise_allowance(const Queue *queue, Job *job)
{
    job->place.allowance = MIN(job->place.allowance * ALLOWANCE_GROWTH, queue->job_memory);
}

static bool have_one_client(const Job *a, const Job *b)
{
    Text name = a->spec.request.client;
    return strcmp(name, b->spec.request.client) == 0 && (*name || a->place.peer == b->place.peer);
}

/* A client may hold as many places as it leaves free, so there is nearly always one for a newcomer. */
int queue_retry_time(const Queue *queue, const Job *job)
{
    const Lane *lane = job->spec.is_dump ? &queue->dumps : &queue->compiles;
    size_t own = 0, own_bytes = 0, all = 0;
    for (const Job *other = TAILQ_FIRST(&lane->waiting); other;
         other = TAILQ_NEXT(other, place.link), all++) {
        if (have_one_client(job, other)) {
            own++;
            own_bytes += other->place.inline_bytes;
        }
    }
    if (all + own < queue->max_length &&
        (!job->place.inline_bytes || queue->inline_bytes + own_bytes < MAX_INLINE_BYTES))
        return 0;
    uint64_t until_half_is_done = queue->usual_ms * (all / 2 + 1) / lane->capacity;
    return (int)MIN(MAX(until_half_is_done, LEAST_RETRY_MS), MOST_RETRY_MS);
}

bool queue_is_laden(const Queue *queue)
{
    return queue->inline_bytes >= LADEN_BYTES;
}

static void leave_lane(Queue *queue, Lane *lane, Job *job)
{
    TAILQ_REMOVE(&lane->waiting, job, place.link);
    queue->length--;
    queue->inline_bytes -= job->place.inline_bytes;
}

static void start(Queue *queue, Lane *lane, Job *job)
{
    Place *place = &job->place;
    leave_lane(queue, lane, job);
    TAILQ_INSERT_TAIL(&queue->running, job, place.link);
    place->state = PLACE_RUNNING;
    place->serial = ++queue->starts;
    place->since = uv_now(queue->loop);
    lane->running++;
    lane->turn = MAX(lane->turn, place->turn);
    queue->reserved += place->allowance;
    job->run.allowance = place->allowance;
    job->run.may_get_more = place->allowance < queue->job_memory;
    pool_submit(lane->threads, &job->task);
}

/* Smaller jobs may pass one that does not fit, but only while a job that was in its way from the first is
 * still running. So no thread idles beside a long job, and a large job is not put off for ever. */
static bool may_be_passed(const Queue *queue, Job *job)
{
    if (!job->place.serial)
        job->place.serial = queue->starts + 1;
    return TAILQ_FIRST(&queue->running)->place.serial < job->place.serial;
}

/* False if the memory that comes free is now saved up for one of the lane's jobs. */
static bool fill_lane(Queue *queue, Lane *lane)
{
    for (Job *job = TAILQ_FIRST(&lane->waiting), *next; job && lane->running < lane->capacity; job = next) {
        next = TAILQ_NEXT(job, place.link);
        if (TAILQ_EMPTY(&queue->running) || queue->reserved + job->place.allowance <= queue->memory)
            start(queue, lane, job);
        else if (!may_be_passed(queue, job))
            return false;
    }
    return true;
}

static void start_what_fits(Queue *queue)
{
    if (fill_lane(queue, &queue->dumps))
        fill_lane(queue, &queue->compiles);
}

void queue_add(Queue *queue, Job *job)
{
    Lane *lane = lane_of(queue, job);
    Place *place = &job->place;
    Job *before = TAILQ_LAST(&lane->waiting, WaitingJobs), *own = before;
    while (own && !have_one_client(job, own))
        own = TAILQ_PREV(own, WaitingJobs, place.link);
    place->turn = (own ? MAX(own->place.turn, lane->turn) : lane->turn) + 1;
    while (before && before->place.turn > place->turn)
        before = TAILQ_PREV(before, WaitingJobs, place.link);
    if (before)
        TAILQ_INSERT_AFTER(&lane->waiting, before, job, place.link);
    else
        TAILQ_INSERT_HEAD(&lane->waiting, job, place.link);
    place->state = PLACE_WAITING;
    place->serial = 0;
    queue->length++;
    queue->inline_bytes += place->inline_bytes;
    start_what_fits(queue);
}

void queue_remove(Queue *queue, Job *job)
{
    Lane *lane = lane_of(queue, job);
    Place *place = &job->place;
    if (place->state == PLACE_WAITING) {
        leave_lane(queue, lane, job);
    } else if (place->state == PLACE_RUNNING) {
        TAILQ_REMOVE(&queue->running, job, place.link);
        lane->running--;
        queue->reserved -= place->allowance;
        queue->usual_ms = (3 * queue->usual_ms + uv_now(queue->loop) - place->since) / 4;
    }
    place->state = PLACE_NONE;
    start_what_fits(queue);
}
