/* smeltd's settings: from its configuration file, then the environment, then the command line. */
#pragma once

#include "cache/remote.h"
#include "server/log.h"
#include "server/plugins.h"
#include "server/rpc.h"

typedef struct {
    const char *listen[MAX_LISTENERS];
    size_t listen_count;
    const char *plugins[MAX_PLUGINS];
    size_t plugin_count;
    const char *cache_dir; /* NULL for the default */
    int64_t cache_size, workers, idle_exit_seconds;
    int64_t max_queue, max_connections, max_model_size, job_timeout_seconds, drain_seconds;
    int64_t memory, job_memory;         /* 0 if not set */
    const char *config, *tokens, *http; /* NULL if not set */
    RemoteSettings tier;
    TlsFiles tls;
    int64_t tls_idle_seconds;
    bool check_config;
    LogLevel log_level;
    bool is_private, insecure, help, version;
} Settings;

Status settings_parse(int argc, char **argv, Settings *settings, Error *error);
void settings_print_help(void);
ListenScope settings_listen_scope(const Settings *settings);

typedef struct {
    const char *name, *value_name, *variable, *help;
} SettingHelp;
/* For completions and the manual page. The name is NULL just past the last flag. */
SettingHelp settings_help(size_t index);
