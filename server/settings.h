/* smeltd's command line. */
#pragma once

#include "server/log.h"
#include "server/rpc.h"

typedef struct {
    const char *listen[MAX_LISTENERS];
    size_t listen_count;
    const char *cache_dir; /* NULL for the default */
    int64_t cache_size, workers, idle_exit_seconds;
    LogLevel log_level;
    bool is_private, insecure, help, version;
} Settings;

Status settings_parse(int argc, char **argv, Settings *settings, Error *error);
void settings_print_help(void);
