#include "server/log.h"

#include "proto/heap_buffer.h"
#include "proto/wire_scan.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MAX_BACKLOG = 1 << 20, GATHERING_MICROSECONDS = 2000 };

const char *const log_level_names[LOG_LEVEL_COUNT] = {"debug", "info", "warning", "error"};

/* A process has one stderr, and so one of these. */
static struct {
    LogLevel least;
    pthread_t writer;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    HeapBuffer backlog;
    int64_t dropped;
    bool running;
} state = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

static void write_all(const HeapBuffer *lines)
{
    for (size_t done = 0; done < lines->size;) {
        ssize_t count = write(STDERR_FILENO, lines->data + done, lines->size - done);
        if (count < 0 && errno != EINTR)
            return;
        done += count > 0 ? (size_t)count : 0;
    }
}

static void *write_backlog(void *unused)
{
    for (bool running = true; running;) {
        pthread_mutex_lock(&state.lock);
        while (state.running && !state.backlog.size)
            pthread_cond_wait(&state.changed, &state.lock);
        HeapBuffer lines = state.backlog;
        int64_t dropped = state.dropped;
        running = state.running;
        state.backlog = (HeapBuffer){0};
        state.dropped = 0;
        pthread_mutex_unlock(&state.lock);
        write_all(&lines);
        heap_free(&lines);
        if (dropped)
            log_event(LOG_WARNING, "log_overflow", LOG_NUMBER("dropped", dropped));
        /* Waking for every line would cost more than a hit does. */
        if (running)
            usleep(GATHERING_MICROSECONDS);
    }
    return unused;
}

bool log_start(LogLevel least)
{
    state.least = least;
    state.running = true;
    return pthread_create(&state.writer, NULL, write_backlog, NULL) == 0;
}

void log_stop(void)
{
    pthread_mutex_lock(&state.lock);
    state.running = false;
    pthread_cond_signal(&state.changed);
    pthread_mutex_unlock(&state.lock);
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    pthread_timedjoin_np(state.writer, NULL, &deadline);
}

/* Appends the characters up to the next that needs an escape, and returns their count. */
static size_t append_plain(HeapBuffer *line, const char *text, const char *end)
{
    const char *next = text;
    while (next < end && (unsigned char)*next >= ' ' && *next != 0x7f && *next != '"' && *next != '\\')
        next++;
    heap_append(line, text, (size_t)(next - text));
    return (size_t)(next - text);
}

static void append_string(HeapBuffer *line, const char *text)
{
    const char *end = text + strlen(text), *valid_end = text;
    heap_append(line, "\"", 1);
    for (; text < end; text++) {
        if (text >= valid_end)
            valid_end = text + wire_valid_text_size(text, (size_t)(end - text));
        if (text == valid_end)
            heap_append(line, "?", 1);
        else if (*text == '"' || *text == '\\')
            heap_printf(line, "\\%c", *text);
        else if ((unsigned char)*text < ' ' || *text == 0x7f)
            heap_printf(line, "\\u%04x", *text);
        else
            text += append_plain(line, text, valid_end) - 1;
    }
    heap_append(line, "\"", 1);
}

static void format_line(HeapBuffer *line, LogLevel level, const char *event, const LogField *fields)
{
    struct timespec now;
    struct tm parts;
    char time[32];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(time, sizeof time, "%Y-%m-%dT%H:%M:%S", gmtime_r(&now.tv_sec, &parts));
    heap_printf(line, "{\"time\":\"%s.%03ldZ\",\"level\":\"%s\",\"event\":\"%s\"", time,
                now.tv_nsec / 1000000, log_level_names[level], event);
    for (; fields->key; fields++) {
        heap_printf(line, ",\"%s\":", fields->key);
        if (fields->text)
            append_string(line, fields->text);
        else
            heap_printf(line, "%" PRId64, fields->number);
    }
    heap_append(line, "}\n", 2);
}

void log_fields(LogLevel level, const char *event, const LogField *fields)
{
    if (level < state.least)
        return;
    HeapBuffer line = {0};
    format_line(&line, level, event, fields);
    pthread_mutex_lock(&state.lock);
    if (state.running && !line.failed && state.backlog.size < MAX_BACKLOG)
        heap_append(&state.backlog, line.data, line.size);
    else
        state.dropped++;
    pthread_mutex_unlock(&state.lock);
    pthread_cond_signal(&state.changed);
    heap_free(&line);
}
