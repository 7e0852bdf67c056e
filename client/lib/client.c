#include "client/lib/client.h"

#include "client/lib/link.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { DEFAULT_RETRY_SECONDS = 30, MAX_RETRY_SECONDS = 24 * 60 * 60 };

static Status set_text(char **setting, const char *value)
{
    char *copy = NULL;
    if (value && *value && !(copy = strdup(value)))
        return failure_no_memory();
    free(*setting);
    *setting = copy;
    return STATUS_OK;
}

static Status set_retry_time(SmeltClient *client, const char *value)
{
    char *end = NULL;
    long seconds = value && *value ? strtol(value, &end, 10) : DEFAULT_RETRY_SECONDS;
    if ((end && *end) || seconds < 0 || seconds > MAX_RETRY_SECONDS)
        return failure(STATUS_BAD_REQUEST, "retry-seconds must be a whole number from 0 to %d, not '%s'",
                       MAX_RETRY_SECONDS, value);
    client->retry_ms = (int64_t)seconds * 1000;
    client->bad_retry_variable = false;
    return STATUS_OK;
}

static const struct {
    const char *name, *variable;
    size_t offset;
} text_settings[] = {
    {"server", "SMELT_SERVER", offsetof(SmeltClient, server)},
    {"cache-dir", "SMELT_CACHE_DIR", offsetof(SmeltClient, cache_dir)},
    {"daemon", "SMELT_DAEMON", offsetof(SmeltClient, daemon)},
    {"token", "SMELT_TOKEN", offsetof(SmeltClient, credentials.token)},
    {"token-file", "SMELT_TOKEN_FILE", offsetof(SmeltClient, credentials.token_file)},
    {"tls-ca", "SMELT_TLS_CA", offsetof(SmeltClient, credentials.authority)},
    {"tls-cert", "SMELT_TLS_CERT", offsetof(SmeltClient, credentials.certificate)},
    {"tls-key", "SMELT_TLS_KEY", offsetof(SmeltClient, credentials.key)},
    {"tls-server-name", "SMELT_TLS_SERVER_NAME", offsetof(SmeltClient, credentials.server_name)},
};

enum { TEXT_SETTING_COUNT = sizeof text_settings / sizeof *text_settings };

static char **text_setting(SmeltClient *client, size_t index)
{
    return (char **)((char *)client + text_settings[index].offset);
}

SmeltClient *smelt_client_new(void)
{
    SmeltClient *client = calloc(1, sizeof *client);
    Status status = client ? STATUS_OK : STATUS_OUT_OF_MEMORY;
    for (size_t i = 0; i < TEXT_SETTING_COUNT && !status; i++)
        status = set_text(text_setting(client, i), getenv(text_settings[i].variable));
    if (status) {
        smelt_client_free(client);
        failure_no_memory();
        return NULL;
    }
    client->bad_retry_variable = set_retry_time(client, getenv("SMELT_RETRY_SECONDS")) != STATUS_OK;
    return client;
}

static Status set(SmeltClient *client, const char *name, const char *value)
{
    /* A token goes before a file of one, and may have come from the environment. */
    if (!strcmp(name, "token-file") && value && *value)
        set_text(&client->credentials.token, NULL);
    for (size_t i = 0; i < TEXT_SETTING_COUNT; i++)
        if (!strcmp(name, text_settings[i].name))
            return set_text(text_setting(client, i), value);
    if (!strcmp(name, "retry-seconds"))
        return set_retry_time(client, value);
    return failure(STATUS_BAD_REQUEST,
                   "unknown setting '%s'; there are server, cache-dir, daemon and retry-seconds, and for a "
                   "network token, token-file, tls-ca, tls-cert, tls-key and tls-server-name",
                   name);
}

static void close_idle_links(SmeltClient *client)
{
    for (size_t i = 0; i < IDLE_LINKS; i++)
        link_close(atomic_exchange(&client->idle[i], NULL));
}

SmeltStatus smelt_client_set(SmeltClient *client, const char *name, const char *value)
{
    if (!client)
        return public_status(failure_no_memory());
    close_idle_links(client);
    return public_status(set(client, name ? name : "", value));
}

void smelt_client_set_progress(SmeltClient *client, SmeltProgress *progress, void *user)
{
    if (client) {
        client->progress = progress;
        client->progress_user = user;
    }
}

void smelt_client_free(SmeltClient *client)
{
    if (!client)
        return;
    close_idle_links(client);
    for (size_t i = 0; i < TEXT_SETTING_COUNT; i++)
        free(*text_setting(client, i));
    for (size_t i = 0; i < SMALL_NOTES; i++)
        free(client->notes[i]);
    free(client);
}

Link *client_take_link(SmeltClient *client)
{
    for (size_t i = 0; i < IDLE_LINKS; i++) {
        Link *link = atomic_exchange(&client->idle[i], NULL);
        if (link && link->owner == getpid())
            return link;
        /* After a fork the connection is the parent's: sharing it would mix up the replies. */
        link_close(link);
    }
    return NULL;
}

void client_keep_link(SmeltClient *client, Link *link)
{
    for (size_t i = 0; i < IDLE_LINKS; i++) {
        Link *empty = NULL;
        if (atomic_compare_exchange_strong(&client->idle[i], &empty, link))
            return;
    }
    link_close(link);
}

void task_begin_stage(Task *task, const char *stage, uint64_t total)
{
    task->stage = stage;
    task->detail = NULL;
    task->done = 0;
    task->total = total;
}

Status task_tick(Task *task)
{
    SmeltProgress *progress = task->silent ? NULL : task->client->progress;
    bool goes_on = !progress || progress(task->client->progress_user, task->stage ? task->stage : "wait",
                                         task->detail ? task->detail : "", task->done, task->total);
    if (!goes_on || (task->cancelled && *task->cancelled))
        return failure(STATUS_CANCELLED, "cancelled");
    return STATUS_OK;
}

Status task_pause(Task *task, int64_t milliseconds)
{
    poll(NULL, 0, milliseconds < TICK_MS ? (int)milliseconds : TICK_MS);
    return task_tick(task);
}

int64_t clock_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}
