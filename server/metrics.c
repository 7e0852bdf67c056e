#include "server/metrics.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const int64_t bucket_milliseconds[DURATION_BUCKETS] = {5,    20,   50,    200,   500,
                                                              2000, 5000, 20000, 60000, 300000};

typedef enum { ALWAYS, WITH_STORE, WITH_TIER } Presence;

#define AT(member) offsetof(Metrics, member)

/* A name that ends in "_total" is a counter's, and any other a gauge's. */
static const struct {
    const char *name;
    size_t offset;
    Presence presence;
    const char *help;
} figures[] = {
    // clang-format off
    {"smelt_queue_depth", AT(stats.queued), ALWAYS, "Jobs that wait for a worker."},
    {"smelt_jobs_running", AT(stats.running), ALWAYS, "Jobs that are being compiled."},
    {"smelt_workers", AT(stats.workers), ALWAYS, "Jobs that can be compiled at once."},
    {"smelt_connections", AT(stats.connections), ALWAYS, "Open connections of clients."},
    {"smelt_draining", AT(draining), ALWAYS, "1 once the daemon has been told to stop."},
    {"smelt_requests_total", AT(stats.requests), ALWAYS, "Requests of any kind."},
    {"smelt_denied_total", AT(stats.denied), ALWAYS, "Requests refused for want of a token or a right."},
    {"smelt_hits_total", AT(stats.hits), ALWAYS, "Submissions that needed no compile of their own."},
    {"smelt_misses_total", AT(stats.misses), ALWAYS, "Submissions that started a job."},
    {"smelt_shared_total", AT(stats.shared), ALWAYS, "Hits that joined an equal job in flight."},
    {"smelt_compiles_total", AT(stats.compiles), ALWAYS, "Runs of the compiler."},
    {"smelt_failures_total", AT(stats.failures), ALWAYS, "Jobs that were rejected or failed."},
    {"smelt_busy_total", AT(stats.busy), ALWAYS, "Requests told to come back later."},
    {"smelt_deadlines_total", AT(stats.deadlines), ALWAYS, "Jobs stopped at their deadline."},
    {"smelt_quarantined_total", AT(stats.quarantined), ALWAYS, "Jobs refused for having crashed the server."},
    {"smelt_uncached_total", AT(stats.uncached), ALWAYS, "Jobs that the disk would not take."},
    {"smelt_restarts_total", AT(stats.restarts), ALWAYS, "Times that the supervisor started the server again."},
    {"smelt_damaged_jobs_total", AT(stats.damaged_jobs), WITH_STORE, "Jobs dropped from the cache for damage."},
    {"smelt_damaged_databases_total", AT(stats.damaged_databases), WITH_STORE, "Databases set aside."},
    {"smelt_uploaded_bytes_total", AT(stats.uploaded_bytes), ALWAYS, "Bytes of chunks that clients sent."},
    {"smelt_evictions_total", AT(stats.evictions), WITH_STORE, "Jobs evicted from the cache."},
    {"smelt_damaged_chunks_total", AT(stats.damaged_chunks), WITH_STORE, "Chunks dropped as damaged."},
    {"smelt_cache_jobs", AT(stats.jobs), WITH_STORE, "Jobs in the cache."},
    {"smelt_cache_bytes", AT(stats.cache_bytes), WITH_STORE, "The size of the cache."},
    {"smelt_cache_limit_bytes", AT(stats.cache_limit), WITH_STORE, "The size that the cache is kept to."},
    {"smelt_tier_up", AT(stats.tier_up), WITH_TIER, "0 if the last use of the shared tier failed."},
    {"smelt_tier_pending_writes", AT(stats.tier_pending), WITH_TIER, "Jobs yet to be written to the shared tier."},
    {"smelt_tier_hits_total", AT(stats.tier_hits), WITH_TIER, "Jobs taken from the shared tier."},
    {"smelt_tier_misses_total", AT(stats.tier_misses), WITH_TIER, "Jobs that the shared tier did not have."},
    {"smelt_tier_writes_total", AT(stats.tier_writes), WITH_TIER, "Jobs written to the shared tier."},
    {"smelt_tier_errors_total", AT(stats.tier_errors), WITH_TIER, "Failed reads and writes of the shared tier."},
    {"process_start_time_seconds", AT(start_time), ALWAYS, "When the server started, in seconds since 1970."},
    // clang-format on
};

void durations_add(Durations *durations, int64_t microseconds)
{
    size_t bucket = 0;
    while (bucket < DURATION_BUCKETS && microseconds > bucket_milliseconds[bucket] * 1000)
        bucket++;
    durations->counts[bucket]++;
    durations->microseconds += microseconds;
}

static void write_heading(HeapBuffer *out, const char *name, const char *type, const char *help)
{
    heap_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void write_figure(HeapBuffer *out, const char *name, const char *help, int64_t value)
{
    write_heading(out, name, strstr(name, "_total") ? "counter" : "gauge", help);
    heap_printf(out, "%s %" PRId64 "\n", name, value);
}

static void write_histogram(HeapBuffer *out, const char *name, const char *help, const Durations *durations)
{
    write_heading(out, name, "histogram", help);
    int64_t count = 0;
    for (size_t i = 0; i < DURATION_BUCKETS; i++) {
        count += durations->counts[i];
        heap_printf(out, "%s_bucket{le=\"%g\"} %" PRId64 "\n", name, (double)bucket_milliseconds[i] / 1e3,
                    count);
    }
    count += durations->counts[DURATION_BUCKETS];
    heap_printf(out, "%s_bucket{le=\"+Inf\"} %" PRId64 "\n%s_sum %.6f\n%s_count %" PRId64 "\n", name, count,
                name, (double)durations->microseconds / 1e6, name, count);
}

static void write_process_figures(HeapBuffer *out)
{
    char line[256];
    FILE *pages = fopen("/proc/self/statm", "re");
    const char *resident = pages && fgets(line, sizeof line, pages) ? strchr(line, ' ') : NULL;
    if (resident)
        write_figure(out, "process_resident_memory_bytes", "The server's resident memory.",
                     strtoll(resident, NULL, 10) * sysconf(_SC_PAGESIZE));
    if (pages)
        fclose(pages);

    DIR *descriptors = opendir("/proc/self/fd");
    if (!descriptors)
        return;
    int64_t count = -1; /* the listing's own */
    for (const struct dirent *entry; (entry = readdir(descriptors));)
        count += entry->d_name[0] != '.';
    closedir(descriptors);
    write_figure(out, "process_open_fds", "The server's open file descriptors.", count);
}

void metrics_write(const Metrics *metrics, HeapBuffer *out)
{
    const bool is_present[] = {
        [ALWAYS] = true, [WITH_STORE] = metrics->has_store_figures, [WITH_TIER] = metrics->has_tier};
    write_heading(out, "smelt_build_info", "gauge", "The daemon's version and build.");
    heap_printf(out, "smelt_build_info{version=\"%s\",build=\"%.12s\"} 1\n", metrics->stats.version,
                metrics->stats.build);
    for (size_t i = 0; i < sizeof figures / sizeof *figures; i++)
        if (is_present[figures[i].presence])
            write_figure(out, figures[i].name, figures[i].help,
                         *(const int64_t *)((const char *)metrics + figures[i].offset));
    write_histogram(out, "smelt_compile_seconds", "How long the compiler took for a job.",
                    &metrics->compile_times);
    write_process_figures(out);
}
