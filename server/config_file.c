#include "server/config_file.h"

#include "proto/text_file.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Settings point into these buffers until the process ends. */
static HeapBuffer kept_buffers;

static char *keep(HeapBuffer *buffer)
{
    heap_append(&kept_buffers, buffer, sizeof *buffer);
    if (!buffer->failed && !kept_buffers.failed)
        return (char *)buffer->data;
    heap_free(buffer);
    return NULL;
}

const char *config_file_path(const ConfigEntry *entry)
{
    const char *slash = strrchr(entry->path, '/'), *home = getenv("HOME");
    if (!*entry->value || *entry->value == '/')
        return entry->value;
    HeapBuffer path = {0};
    if (strncmp(entry->value, "~/", 2) == 0 && home && *home) {
        heap_printf(&path, "%s%s", home, entry->value + 1);
        return keep(&path);
    }
    /* Absolute, since a private daemon leaves the folder that it started in. */
    char folder[PATH_MAX];
    if (*entry->path != '/' && getcwd(folder, sizeof folder))
        heap_printf(&path, "%s/", folder);
    heap_printf(&path, "%.*s%s", slash ? (int)(slash + 1 - entry->path) : 0, entry->path, entry->value);
    return keep(&path);
}

static const char *normalise_key(char *key)
{
    key = text_file_trim(key);
    for (char *at = key; *at; at++)
        *at = *at == '_' ? '-' : (char)tolower((unsigned char)*at);
    return key + strspn(key, "-");
}

static const char *unquote(char *value)
{
    size_t size = strlen(value);
    if (size < 2 || !strchr("\"'", *value) || value[size - 1] != *value)
        return value;
    value[size - 1] = 0;
    return value + 1;
}

Status config_file_read(const char *path, ConfigVisitor *visit, void *user, Error *error)
{
    HeapBuffer text = {0};
    if (text_file_read(path, &text, error)) {
        heap_free(&text);
        return error->status;
    }
    char *rest = keep(&text), *line;
    if (!rest)
        return error_no_memory(error);
    for (int number = 1; (line = text_file_next_line(&rest)); number++) {
        if (!*line)
            continue;
        char place[PATH_MAX + 16];
        snprintf(place, sizeof place, "%s:%d", path, number);
        ConfigEntry entry = {.path = path, .place = place, .key = normalise_key(strsep(&line, "="))};
        entry.value = line ? unquote(text_file_trim(line)) : NULL;
        /* What else is on such a line may be a secret, so it is not shown. */
        if (!*entry.key || entry.key[strspn(entry.key, "abcdefghijklmnopqrstuvwxyz-")])
            return error_set(error, STATUS_BAD_OPTION, "%s: write 'key = value', such as 'cache-size = 50G'",
                             place);
        if (visit(&entry, user, error))
            return error->status;
    }
    return STATUS_OK;
}
