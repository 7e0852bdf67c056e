#include "proto/messages.h"
#include "server/access.h"
#include "server/process.h"
#include "server/server.h"
#include "server/supervisor.h"
#include "server/warm_up.h"

#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

static void prepare_process(void)
{
    /* Or else the database could be opened as stderr. */
    for (int file = 0; file <= STDERR_FILENO; file++)
        if (fcntl(file, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
#ifdef M_MMAP_THRESHOLD
    /* Messages are reused from the heap without page faults; anything larger goes back when freed. */
    mallopt(M_MMAP_THRESHOLD, 3 * MAX_PAYLOAD_SIZE);
    mallopt(M_TRIM_THRESHOLD, 8 * MAX_PAYLOAD_SIZE);
    mallopt(M_TOP_PAD, WARM_HEAP_SIZE);
#endif
}

static Status serve(const Settings *settings, const Location *location, int lock, int *starter, Error *error)
{
    if (!log_start(settings->log_level))
        return error_set(error, STATUS_INTERNAL, "cannot start a thread");
    static Server server; /* the old nng's threads may outlast main */
    Status status = server_open(&server, settings, location, lock, error);
    if (!status) {
        if (*starter >= 0)
            process_report_start(*starter, NULL);
        *starter = -1;
        server_run(&server);
    }
    server_close(&server);
    log_stop();
    return status;
}

static Status run(const Settings *settings, int *starter, Error *error)
{
    static Location location;
    int lock = -1;
    prepare_process();
    if (location_find(settings->cache_dir, &location, error))
        return error->status;
    Status status = settings->is_private ? process_start_private(&location, &lock, starter, error)
                                         : process_lock_cache(&location, &lock, error);
    if (status || (settings->is_private && *starter < 0))
        return status;
    if (!settings->is_private && supervisor_run(error))
        return error->status;
    return serve(settings, &location, lock, starter, error);
}

int main(int argc, char **argv)
{
    Settings settings;
    Error error = {0};
    int starter = -1;
    Status status = settings_parse(argc, argv, &settings, &error);
    if (!status)
        status = plugins_load(settings.plugins, settings.plugin_count, &error);
    if (!status && settings.help)
        settings_print_help();
    else if (!status && settings.version)
        printf("smeltd " SMELT_VERSION " (build %s, nng %s)\n", protocol_build_id, rpc_nng_version());
    else if (!status && settings.check_config)
        status = access_check_settings(&settings, &error);
    else if (!status)
        status = run(&settings, &starter, &error);
    if (status)
        fprintf(stderr, "smeltd: error: %s\n", error.message);
    if (starter >= 0)
        process_report_start(starter, &error);
    return status_exit_code(status);
}
