#include "client/lib/private_daemon.h"

#include "client/lib/installation.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { START_LIMIT_MS = 60 * 1000, KILL_LIMIT_MS = 10 * 1000 };

/* The smeltd that came with this code wins over the one on PATH, which may be of another build. */
static const char *find_daemon(const SmeltClient *client, char path[PATH_MAX])
{
    /* From the command, from an installed library, and from the library in a build tree. */
    static const char *const places[] = {"smeltd", SMELT_LIBDIR_TO_BINDIR "/smeltd", "../bin/smeltd", NULL};
    if (client->daemon)
        return client->daemon;
    return installation_find(places, path) ? path : "smeltd";
}

/* In a session of its own and with fresh signal settings, so that the caller's Ctrl-C does not reach it.
 * It closes the other descriptors itself. Returns an errno value. */
static int spawn(const char *program, const char *folder, int messages, pid_t *process)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, messages, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);

    sigset_t none;
    sigset_t all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    char *arguments[] = {(char *)program, "--private", "--cache-dir", (char *)folder, NULL};
    int result = posix_spawnp(process, program, &actions, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return result;
}

/* A host that collects its own children leaves *ending at 0; connecting then shows how the start went. */
static Status await_starter(Task *task, pid_t starter, int *ending)
{
    Status status = STATUS_OK;
    int64_t start = clock_ms();
    while (!status && waitpid(starter, ending, WNOHANG) == 0) {
        int64_t waited = clock_ms() - start;
        status = waited > START_LIMIT_MS ? failure(STATUS_STORAGE, "smeltd did not start within a minute")
                                         : task_pause(task, 1 + waited / 16);
    }
    if (status) {
        kill(starter, SIGKILL);
        while (waitpid(starter, NULL, 0) < 0 && errno == EINTR)
            continue;
    }
    return status;
}

static Status explain_failed_start(const char *program, const Location *location, int messages)
{
    char text[512];
    ssize_t size = pread(messages, text, sizeof text - 1, 0);
    while (size > 0 && text[size - 1] == '\n')
        size--;
    if (size <= 0)
        return failure(STATUS_STORAGE, "%s did not start; see %s", program, location->log);
    return failure(STATUS_STORAGE, "the daemon did not start: %.*s", (int)size, text);
}

Status private_daemon_start(Task *task, const Location *location)
{
    char path[PATH_MAX];
    const char *program = find_daemon(task->client, path);
    int messages = memfd_create("smeltd", MFD_CLOEXEC);
    if (messages < 0)
        return failure(STATUS_STORAGE, "cannot start %s: %m", program);

    pid_t starter = 0;
    int ending = 0;
    errno = spawn(program, location->folder, messages, &starter);
    Status status = errno ? failure(STATUS_STORAGE,
                                    "cannot start %s: %m; set SMELT_DAEMON to the path of smeltd, or "
                                    "SMELT_SERVER to the URL of a running one",
                                    program)
                          : await_starter(task, starter, &ending);
    if (!status && ending != 0)
        status = explain_failed_start(program, location, messages);
    close(messages);
    return status;
}

enum { STAT_SIZE = 128 };

/* Gives ") STATE PARENT ...", which follows the command's name, or NULL. */
static const char *read_stat(pid_t process, char text[STAT_SIZE])
{
    snprintf(text, STAT_SIZE, "/proc/%d/stat", (int)process);
    int file = open(text, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return NULL;
    ssize_t size = read(file, text, STAT_SIZE - 1);
    close(file);
    text[size > 0 ? size : 0] = 0;
    return strrchr(text, ')');
}

pid_t process_parent(pid_t process)
{
    char text[STAT_SIZE];
    const char *fields = read_stat(process, text);
    return fields && strlen(fields) > 4 ? (pid_t)strtol(fields + 4, NULL, 10) : 0;
}

bool process_has_gone(pid_t process)
{
    char text[STAT_SIZE];
    const char *fields = read_stat(process, text);
    return !fields || !strncmp(fields, ") Z", 3) || !strncmp(fields, ") X", 3);
}

static Status await_release(Task *task, const Location *location, pid_t process, int64_t limit_ms)
{
    Status status = STATUS_OK;
    int64_t start = clock_ms();
    while (!status && (location_owner(location) == process || !process_has_gone(process))) {
        int64_t waited = clock_ms() - start;
        status = waited >= limit_ms
                     ? failure(STATUS_UNAVAILABLE, "the daemon, process %d, does not stop", (int)process)
                     : task_pause(task, 1 + waited / 16);
    }
    return status;
}

Status private_daemon_end(Task *task, const Location *location, pid_t process, int64_t grace_ms)
{
    if (process <= 0 || location_owner(location) != process)
        return STATUS_OK;
    if (kill(process, SIGTERM) != 0 && errno != ESRCH)
        return failure(STATUS_STORAGE, "cannot stop the daemon, process %d: %m", (int)process);
    if (grace_ms > 0)
        kill(process, SIGCONT);
    Status status = await_release(task, location, process, grace_ms);
    if (status != STATUS_UNAVAILABLE)
        return status;
    if (location_owner(location) == process)
        kill(process, SIGKILL);
    return await_release(task, location, process, KILL_LIMIT_MS);
}
