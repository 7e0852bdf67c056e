#include "server/settings.h"

#include "server/config_file.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_WORKERS = 1024, PRIVATE_IDLE_SECONDS = 30 * 60, TLS_IDLE_SECONDS = 120, TIER_TIMEOUT_SECONDS = 2 };

#define DEFAULT_CACHE_SIZE ((int64_t)10 << 30)

/* Each stores a value and returns NULL, or returns what the value should have been. */
typedef const char *Parser(const char *text, void *value);

static const char *parse_switch(const char *text, void *value)
{
    *(bool *)value = true;
    return text ? "no value" : NULL;
}

/* A switch that a variable can set too. */
static const char *parse_boolean(const char *text, void *value)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        if (strcasecmp(text ? text : "true", words[i]) == 0) {
            *(bool *)value = i % 2;
            return NULL;
        }
    }
    return "true or false";
}

static const char *parse_text(const char *text, void *value)
{
    *(const char **)value = text;
    return *text ? NULL : "a value";
}

static const char *parse_url(const char *text, void *value)
{
    Settings *settings = value;
    if (settings->listen_count == MAX_LISTENERS)
        return "16 URLs at most";
    return parse_text(text, &settings->listen[settings->listen_count++]);
}

static bool read_number(const char *text, int64_t least, int64_t most, int64_t *number)
{
    char *end;
    *number = strtoll(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && *number >= least && *number <= most;
}

static const char *parse_address(const char *text, void *value)
{
    const char *port = strrchr(text, ':');
    *(const char **)value = text;
    int64_t number;
    return port && read_number(port + 1, 0, UINT16_MAX, &number) && !strchr(text, '/') ? NULL : "HOST:PORT";
}

static const char *parse_plugin(const char *text, void *value)
{
    Settings *settings = value;
    if (settings->plugin_count == MAX_PLUGINS)
        return "32 files at most";
    return parse_text(text, &settings->plugins[settings->plugin_count++]);
}

static const char *parse_workers(const char *text, void *value)
{
    return read_number(text, 1, MAX_WORKERS, value) ? NULL : "a number from 1 to 1024";
}

static const char *parse_count(const char *text, void *value)
{
    return read_number(text, 1, 65536, value) ? NULL : "a number from 1 to 65536";
}

static const char *parse_seconds(const char *text, void *value)
{
    return read_number(text, 0, INT32_MAX, value) ? NULL : "a number of seconds";
}

static const char *parse_timeout(const char *text, void *value)
{
    return read_number(text, 1, 3600, value) ? NULL : "1 to 3600 seconds";
}

static const char *parse_size(const char *text, void *value)
{
    static const char units[] = "KMGT";
    char *rest;
    double size = strtod(text, &rest);
    const char *unit = *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;
    if (unit) {
        size *= (double)((int64_t)1 << 10 * (unit - units + 1));
        rest += rest[1] == 'i' ? 2 : 1;
    }
    if (!isdigit((unsigned char)*text) || (*rest && strcasecmp(rest, "B") != 0) || size < 1 || size > 1e18)
        return "a size such as 500M or 10G";
    *(int64_t *)value = (int64_t)size;
    return NULL;
}

static const char *parse_level(const char *text, void *value)
{
    for (LogLevel level = 0; level < LOG_LEVEL_COUNT; level++) {
        if (strcasecmp(text, log_level_names[level]) == 0) {
            *(LogLevel *)value = level;
            return NULL;
        }
    }
    return "debug, info, warning or error";
}

typedef struct {
    const char *name, *value_name, *variable;
    Parser *parse;
    size_t offset;
    const char *help;
} Flag;

#define AT(member) offsetof(Settings, member)

static const Flag flags[] = {
    {"--config", "FILE", "SMELT_CONFIG", parse_text, AT(config),
     "read these options as lines of 'name = value'"},
    {"--check-config", NULL, NULL, parse_switch, AT(check_config),
     "check the options and the files they name, and exit"},
    {"--listen", "URL", NULL, parse_url, 0, "ipc://PATH, tcp://HOST:PORT or tls+tcp://HOST:PORT; repeatable"},
    {"--tls-cert", "FILE", NULL, parse_text, AT(tls.certificate), "the certificate chain for tls+tcp://"},
    {"--tls-key", "FILE", NULL, parse_text, AT(tls.key), "its private key"},
    {"--tls-client-ca", "FILE", NULL, parse_text, AT(tls.client_authority),
     "take only clients with a certificate that this signed"},
    {"--tls-idle", "SECONDS", NULL, parse_seconds, AT(tls_idle_seconds),
     "close an idle TLS connection; default: 120"},
    {"--tokens", "FILE", NULL, parse_text, AT(tokens), "lines of 'read|compile|admin TOKEN [NAME]'"},
    {"--http", "HOST:PORT", "SMELT_HTTP", parse_address, AT(http), "serve /metrics and /healthz"},
    {"--tier", "URL", "SMELT_TIER", parse_text, AT(tier.url),
     "share jobs through s3://BUCKET or an HTTP cache server"},
    {"--tier-read-only", NULL, "SMELT_TIER_READ_ONLY", parse_boolean, AT(tier.is_read_only),
     "take jobs from the tier, but write none"},
    {"--tier-timeout", "SECONDS", "SMELT_TIER_TIMEOUT", parse_timeout, AT(tier.timeout_seconds),
     "default: 2"},
    {"--tier-ca", "FILE", NULL, parse_text, AT(tier.authority),
     "trust these certificates for an https:// tier"},
    {"--cache-dir", "DIR", "SMELT_CACHE_DIR", parse_text, AT(cache_dir), "default: ~/.cache/smelt"},
    {"--cache-size", "SIZE", "SMELT_CACHE_SIZE", parse_size, AT(cache_size), "default: 10G"},
    {"--workers", "N", "SMELT_WORKERS", parse_workers, AT(workers), "jobs at once; default: one a processor"},
    {"--plugin", "FILE", NULL, parse_plugin, 0, "add the passes of this shared library; repeatable"},
    {"--memory", "SIZE", "SMELT_MEMORY", parse_size, AT(memory),
     "for all running jobs; default: 3/4 of the machine's"},
    {"--job-memory", "SIZE", "SMELT_JOB_MEMORY", parse_size, AT(job_memory), "for one job; default: all"},
    {"--job-timeout", "SECONDS", "SMELT_JOB_TIMEOUT", parse_seconds, AT(job_timeout_seconds),
     "default: 1800; 0 is none"},
    {"--max-model-size", "SIZE", "SMELT_MAX_MODEL_SIZE", parse_size, AT(max_model_size), "default: 64G"},
    {"--max-queue", "N", "SMELT_MAX_QUEUE", parse_count, AT(max_queue), "jobs that wait; default: 4096"},
    {"--max-connections", "N", "SMELT_MAX_CONNECTIONS", parse_count, AT(max_connections), "default: 4096"},
    {"--drain", "SECONDS", "SMELT_DRAIN", parse_seconds, AT(drain_seconds),
     "for jobs to end after SIGTERM; default: 5"},
    {"--idle-exit", "SECONDS", "SMELT_IDLE_EXIT", parse_seconds, AT(idle_exit_seconds),
     "default: 1800 if private, else 0 (never)"},
    {"--log-level", "LEVEL", "SMELT_LOG_LEVEL", parse_level, AT(log_level), "debug, info, warning or error"},
    {"--insecure", NULL, NULL, parse_switch, AT(insecure), "allow a network address without TLS and tokens"},
    {"--private", NULL, NULL, parse_switch, AT(is_private), "start in the background, unless one is running"},
    {"--version", NULL, NULL, parse_switch, AT(version),
     "print the version, the build id and the nng in use"},
    {"--help", NULL, NULL, parse_switch, AT(help), "print this"},
    {0},
};

SettingHelp settings_help(size_t index)
{
    return (SettingHelp){flags[index].name, flags[index].value_name, flags[index].variable,
                         flags[index].help};
}

void settings_print_help(void)
{
    puts("usage: smeltd [--listen URL] [options]\n\n"
         "The smelt compiler daemon. It always listens on its cache folder's own socket as well.\n");
    for (const Flag *flag = flags; flag->name; flag++) {
        int width = printf("  %s %s", flag->name, flag->value_name ? flag->value_name : "");
        printf("%*s%s", width < 26 ? 26 - width : 1, "", flag->help);
        if (flag->variable)
            printf(" [%s]", flag->variable);
        putchar('\n');
    }
}

static Status apply(const Flag *flag, const char *source, const char *text, Settings *settings, Error *error)
{
    const char *wanted = flag->parse(text, (char *)settings + flag->offset);
    if (wanted)
        return error_set(error, STATUS_BAD_OPTION, "%s takes %s, not '%s'", source, wanted, text ? text : "");
    return STATUS_OK;
}

static Status parse_arguments(char **arguments, Settings *settings, Error *error)
{
    for (; *arguments; arguments++) {
        const char *argument = strcmp(*arguments, "-h") == 0 ? "--help" : *arguments;
        size_t length = strcspn(argument, "=");
        const Flag *flag = flags;
        while (flag->name && (strlen(flag->name) != length || strncmp(flag->name, argument, length) != 0))
            flag++;
        if (!flag->name)
            return error_set(error, STATUS_BAD_OPTION, "unknown option '%s'; see smeltd --help", argument);
        const char *text = argument[length] ? argument + length + 1 : NULL;
        if (flag->value_name && !text && !(text = *++arguments))
            return error_set(error, STATUS_BAD_OPTION, "%s needs a value: %s", flag->name, flag->value_name);
        if (apply(flag, flag->name, text, settings, error))
            return error->status;
    }
    return STATUS_OK;
}

static Status apply_switch(const Flag *flag, const ConfigEntry *entry, Settings *settings, Error *error)
{
    bool is_on;
    if (!parse_boolean(entry->value, &is_on))
        return is_on ? apply(flag, entry->place, NULL, settings, error) : STATUS_OK;
    return error_set(error, STATUS_BAD_OPTION, "%s: %s takes true or false, not '%s'", entry->place,
                     entry->key, entry->value);
}

static Status apply_entry(const ConfigEntry *entry, void *settings, Error *error)
{
    static const char *const commands[] = {"config", "check-config", "private", "version", "help"};
    const Flag *flag = flags;
    while (flag->name && strcmp(flag->name + 2, entry->key) != 0)
        flag++;
    if (!flag->name)
        return error_set(error, STATUS_BAD_OPTION, "%s: unknown key '%s'; see smeltd --help", entry->place,
                         entry->key);
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
        if (strcmp(entry->key, commands[i]) == 0)
            return error_set(error, STATUS_BAD_OPTION, "%s: %s is for the command line", entry->place,
                             flag->name);
    if (!flag->value_name)
        return apply_switch(flag, entry, settings, error);
    if (!entry->value)
        return error_set(error, STATUS_BAD_OPTION, "%s: write '%s = %s'", entry->place, entry->key,
                         flag->value_name);
    bool is_path = strcmp(flag->value_name, "FILE") == 0 || strcmp(flag->value_name, "DIR") == 0;
    const char *value = is_path ? config_file_path(entry) : entry->value;
    char source[sizeof error->message];
    snprintf(source, sizeof source, "%s: %s", entry->place, entry->key);
    return value ? apply(flag, source, value, settings, error) : error_no_memory(error);
}

static Status parse_sources(const char *config, int argc, char **argv, Settings *settings, Error *error)
{
    *settings = (Settings){.cache_size = DEFAULT_CACHE_SIZE, .idle_exit_seconds = -1, .log_level = LOG_INFO};
    settings->tls_idle_seconds = TLS_IDLE_SECONDS;
    settings->max_queue = settings->max_connections = 4096;
    settings->max_model_size = (int64_t)64 << 30;
    settings->job_timeout_seconds = 1800;
    settings->drain_seconds = 5;
    settings->tier.timeout_seconds = TIER_TIMEOUT_SECONDS;
    if (config && config_file_read(config, apply_entry, settings, error))
        return error->status;
    for (const Flag *flag = flags; flag->name; flag++) {
        const char *text = flag->variable ? getenv(flag->variable) : NULL;
        if (text && *text && apply(flag, flag->variable, text, settings, error))
            return error->status;
    }
    if (argc > 0 && parse_arguments(argv + 1, settings, error))
        return error->status;
    if (settings->idle_exit_seconds < 0)
        settings->idle_exit_seconds = settings->is_private ? PRIVATE_IDLE_SECONDS : 0;
    return STATUS_OK;
}

Status settings_parse(int argc, char **argv, Settings *settings, Error *error)
{
    /* The file has the least say, but the other two name it. */
    Status status = parse_sources(NULL, argc, argv, settings, error);
    if (status || !settings->config || settings->help || settings->version)
        return status;
    return parse_sources(settings->config, argc, argv, settings, error);
}

ListenScope settings_listen_scope(const Settings *settings)
{
    return settings->insecure ? LISTEN_ANYWHERE : settings->tokens ? LISTEN_ANYWHERE_WITH_TLS : LISTEN_LOCAL;
}
