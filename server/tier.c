#include "server/tier.h"

#include "cache/sharing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    FETCH_THREADS = 16,
    WRITE_THREADS = 2,
    MAX_PENDING_WRITES = 10000,
    TICK_MS = 50,
    FIRST_PAUSE_MS = 1000,
    LONGEST_PAUSE_MS = 30 * 1000,
    DRAIN_MS = 8000, /* "smelt stop" waits for 10 seconds */
};

/* After a failure the tier is left alone, for twice as long each time. */
typedef struct {
    uint64_t until, length;
} Pause;

/* A fetch or a write of one job. */
typedef struct Trip {
    Tier *tier;
    char key[DIGEST_HEX_SIZE + 1];
    HeapBuffer missing_chunks; /* a fetch of inputs only */
    uint64_t started;
    CallList hurried, patient;
    Task task;
    Errand errand;
    Status status;
    char failure[256];
    TAILQ_ENTRY(Trip) link;
} Trip;

typedef TAILQ_HEAD(TripList, Trip) TripList;

struct Tier {
    Server *server;
    Sharing sharing;
    Pool *fetchers, *writers;
    uv_timer_t timer; /* runs while there are trips */
    TripList fetches, queued_writes, writes;
    size_t write_count; /* of those that run */
    Pause read_pause, write_pause;
    uint64_t draining_since;
    bool is_down;
    int64_t pending, hits, misses, written, errors;
};

static void on_tick(uv_timer_t *timer);

static uint64_t now_of(const Tier *tier)
{
    return uv_now(&tier->server->loop);
}

static uint64_t timeout_of(const Tier *tier)
{
    return (uint64_t)tier->server->settings->tier.timeout_seconds * 1000;
}

Status tier_open(Server *server, Error *error)
{
    if (!server->settings->tier.url)
        return STATUS_OK;
    Tier *tier = server->tier = malloc(sizeof *tier);
    if (!tier)
        return error_no_memory(error);
    *tier = (Tier){.server = server, .sharing = {.store = server->store, .lock = PTHREAD_MUTEX_INITIALIZER}};
    TAILQ_INIT(&tier->fetches);
    TAILQ_INIT(&tier->queued_writes);
    TAILQ_INIT(&tier->writes);
    uv_timer_init(&server->loop, &tier->timer);
    tier->timer.data = tier;
    if (remote_open(&server->settings->tier, &tier->sharing.remote, error))
        return error->status;
    tier->fetchers = pool_create(&server->loop, FETCH_THREADS);
    tier->writers = pool_create(&server->loop, WRITE_THREADS);
    return tier->fetchers && tier->writers ? STATUS_OK
                                           : error_set(error, STATUS_INTERNAL, "cannot start a thread");
}

static void free_tier(uv_handle_t *timer)
{
    free(timer->data);
}

void tier_close(Server *server)
{
    Tier *tier = server->tier;
    if (!tier)
        return;
    pool_close(tier->fetchers);
    pool_close(tier->writers);
    remote_close(tier->sharing.remote);
    uv_close((uv_handle_t *)&tier->timer, free_tier);
    server->tier = NULL;
}

static Trip *add_trip(Tier *tier, TripList *list, const char *key)
{
    Trip *trip = calloc(1, sizeof *trip);
    if (!trip)
        return NULL;
    trip->tier = tier;
    trip->started = now_of(tier);
    snprintf(trip->key, sizeof trip->key, "%s", key);
    TAILQ_INIT(&trip->hurried);
    TAILQ_INIT(&trip->patient);
    TAILQ_INSERT_TAIL(list, trip, link);
    if (!uv_is_active((uv_handle_t *)&tier->timer))
        uv_timer_start(&tier->timer, on_tick, TICK_MS, TICK_MS);
    return trip;
}

static void free_trip(Trip *trip)
{
    heap_free(&trip->missing_chunks);
    free(trip);
}

static void note_failure(Tier *tier, Pause *pause, const Trip *trip, Status status, const char *message)
{
    tier->errors++;
    tier->is_down = status == STATUS_UNAVAILABLE || status == STATUS_DENIED;
    log_event(LOG_WARNING, pause == &tier->read_pause ? "tier_read_failed" : "tier_write_failed",
              LOG_TEXT("job", trip->key), LOG_TEXT("error", message));
    if (status != STATUS_UNAVAILABLE || now_of(tier) < pause->until)
        return;
    pause->length = pause->length ? 2 * pause->length : FIRST_PAUSE_MS;
    pause->length = pause->length < LONGEST_PAUSE_MS ? pause->length : LONGEST_PAUSE_MS;
    pause->until = now_of(tier) + pause->length;
}

static void note_success(Tier *tier, Pause *pause)
{
    tier->is_down = false;
    *pause = (Pause){0};
}

/* ---- Reading through */

static void release(CallList *calls)
{
    for (Call *call; (call = TAILQ_FIRST(calls));) {
        TAILQ_REMOVE(calls, call, link);
        call->then(call);
    }
}

static void run_fetch(void *user)
{
    Trip *trip = user;
    Sharing *sharing = &trip->tier->sharing;
    Error error;
    trip->status =
        trip->missing_chunks.size
            ? sharing_fetch_chunks(sharing, heap_bytes(&trip->missing_chunks), &trip->errand, &error)
            : sharing_fetch_job(sharing, trip->key, &trip->errand, &error);
    snprintf(trip->failure, sizeof trip->failure, "%.*s", (int)sizeof trip->failure - 1,
             trip->status ? error.message : "");
}

static void after_fetch(void *user)
{
    Trip *trip = user;
    Tier *tier = trip->tier;
    TAILQ_REMOVE(&tier->fetches, trip, link);
    if (trip->status == STATUS_OK || trip->status == STATUS_NOT_FOUND) {
        note_success(tier, &tier->read_pause);
        *(trip->status ? &tier->misses : &tier->hits) += !trip->missing_chunks.size;
        log_event(trip->status ? LOG_DEBUG : LOG_INFO, trip->status ? "tier_miss" : "tier_hit",
                  LOG_TEXT("job", trip->key));
    } else if (!trip->errand.abandon) {
        note_failure(tier, &tier->read_pause, trip, trip->status, trip->failure);
        for (Call *call = TAILQ_FIRST(&trip->patient); call; call = TAILQ_NEXT(call, link))
            call->tier_has_failed = true;
    }
    release(&trip->hurried);
    release(&trip->patient);
    free_trip(trip);
}

static Trip *find_or_start_fetch(Tier *tier, const char *key, Bytes missing_chunks)
{
    Trip *trip = TAILQ_FIRST(&tier->fetches);
    while (trip && (trip->errand.abandon || strcmp(trip->key, key) != 0))
        trip = TAILQ_NEXT(trip, link);
    if (trip || !(trip = add_trip(tier, &tier->fetches, key)))
        return trip;
    heap_append(&trip->missing_chunks, missing_chunks.data, missing_chunks.size);
    trip->task = (Task){.run = run_fetch, .done = after_fetch, .user = trip};
    pool_submit(tier->fetchers, &trip->task);
    return trip;
}

bool tier_ask(Call *call, TierNeed need, Bytes missing_chunks, CallStep *then)
{
    Tier *tier = call->server->tier;
    if (!tier || call->server->is_stopping || call->tier_needs_asked & 1 << need ||
        strlen(call->job) < SHARED_PREFIX || (need == TIER_FOR_HIT && now_of(tier) < tier->read_pause.until))
        return false;
    Trip *trip = find_or_start_fetch(tier, call->job, missing_chunks);
    if (!trip)
        return false;
    call->tier_needs_asked |= 1 << need;
    call->then = then;
    TAILQ_INSERT_TAIL(need == TIER_FOR_HIT ? &trip->hurried : &trip->patient, call, link);
    return true;
}

static void review_fetch(Tier *tier, Trip *trip)
{
    bool is_late = now_of(tier) - trip->started >= timeout_of(tier) + (uint64_t)trip->errand.worth_ms;
    if (is_late && !TAILQ_EMPTY(&trip->hurried)) {
        note_failure(tier, &tier->read_pause, trip, STATUS_UNAVAILABLE, "it is too slow; compiling instead");
        trip->errand.abandon = TAILQ_EMPTY(&trip->patient);
        release(&trip->hurried);
    }
    if (tier->server->is_stopping)
        trip->errand.abandon = true;
}

/* ---- Writing behind */

static void start_writes(Tier *tier);

static void run_write(void *user)
{
    Trip *trip = user;
    Error error;
    trip->status = sharing_write_job(&trip->tier->sharing, trip->key, &trip->errand, &error);
    snprintf(trip->failure, sizeof trip->failure, "%.*s", (int)sizeof trip->failure - 1,
             trip->status ? error.message : "");
}

static void after_write(void *user)
{
    Trip *trip = user;
    Tier *tier = trip->tier;
    TAILQ_REMOVE(&tier->writes, trip, link);
    tier->write_count--;
    if (!trip->status) {
        note_success(tier, &tier->write_pause);
        tier->written++;
        log_event(LOG_INFO, "tier_written", LOG_TEXT("job", trip->key));
    } else if (trip->status != STATUS_NOT_FOUND && trip->status != STATUS_UNKNOWN_JOB) {
        note_failure(tier, &tier->write_pause, trip, trip->status, trip->failure);
    }
    if (trip->status == STATUS_UNAVAILABLE) {
        TAILQ_INSERT_TAIL(&tier->queued_writes, trip, link);
    } else {
        tier->pending--;
        free_trip(trip);
    }
    start_writes(tier);
}

static void start_writes(Tier *tier)
{
    for (Trip *trip; tier->write_count < WRITE_THREADS && now_of(tier) >= tier->write_pause.until &&
                     (trip = TAILQ_FIRST(&tier->queued_writes));) {
        TAILQ_REMOVE(&tier->queued_writes, trip, link);
        TAILQ_INSERT_TAIL(&tier->writes, trip, link);
        tier->write_count++;
        trip->task = (Task){.run = run_write, .done = after_write, .user = trip};
        pool_submit(tier->writers, &trip->task);
    }
}

static void drop_queued_writes(Tier *tier, int64_t most_pending)
{
    int64_t before = tier->pending;
    for (Trip *trip = TAILQ_FIRST(&tier->queued_writes), *next; trip && tier->pending > most_pending;
         trip = next) {
        next = TAILQ_NEXT(trip, link);
        TAILQ_REMOVE(&tier->queued_writes, trip, link);
        free_trip(trip);
        tier->pending--;
    }
    if (before > tier->pending)
        log_event(LOG_WARNING, "tier_writes_dropped", LOG_NUMBER("jobs", before - tier->pending));
}

void tier_offer(Server *server, const char *key)
{
    Tier *tier = server->tier;
    if (!tier || server->settings->tier.is_read_only || !add_trip(tier, &tier->queued_writes, key))
        return;
    tier->pending++;
    drop_queued_writes(tier, MAX_PENDING_WRITES);
    start_writes(tier);
}

static void on_tick(uv_timer_t *timer)
{
    Tier *tier = timer->data;
    for (Trip *trip = TAILQ_FIRST(&tier->fetches); trip; trip = TAILQ_NEXT(trip, link))
        review_fetch(tier, trip);
    start_writes(tier);
    if (TAILQ_EMPTY(&tier->fetches) && !tier->pending)
        uv_timer_stop(timer);
}

bool tier_has_drained(Server *server)
{
    Tier *tier = server->tier;
    if (!tier)
        return true;
    if (!tier->draining_since) {
        tier->draining_since = now_of(tier);
        tier->write_pause.until = 0; /* one more try */
        start_writes(tier);
    }
    uint64_t patience = timeout_of(tier) > DRAIN_MS ? timeout_of(tier) : DRAIN_MS;
    bool is_late = now_of(tier) - tier->draining_since >= patience;
    if (is_late || tier->write_pause.until)
        drop_queued_writes(tier, 0);
    for (Trip *trip = TAILQ_FIRST(&tier->writes); trip && is_late; trip = TAILQ_NEXT(trip, link))
        trip->errand.abandon = true;
    return TAILQ_EMPTY(&tier->fetches) && !tier->pending;
}

void tier_add_stats(const Server *server, StatsReply *reply)
{
    const Tier *tier = server->tier;
    if (!tier)
        return;
    reply->tier_up = !tier->is_down;
    reply->tier_pending = tier->pending;
    reply->tier_hits = tier->hits;
    reply->tier_misses = tier->misses;
    reply->tier_writes = tier->written;
    reply->tier_errors = tier->errors;
}
