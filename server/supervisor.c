#include "server/supervisor.h"

#include "server/rpc.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MAX_SILENT_SECONDS = 60,
    MAX_FAILED_STARTS = 30, /* in a row; with their pauses, about half a minute */
    PAUSE_STEP_MS = 50,
};

typedef struct {
    pid_t supervisor;
    int64_t restarts;
    char last_ending[64];
    int ports[MAX_LISTENERS];
    atomic_bool is_ready, is_alive, is_stopping;
    atomic_int stop_signals, first_stop_signal;
} Shared;

static Shared unshared;
static Shared *shared = &unshared;

static sigset_t watched_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SUPERVISOR_STOP_SIGNAL);
    return signals;
}

/* Gives the signal, or -1 once the time is up. */
static int await_signal(long milliseconds)
{
    sigset_t signals = watched_signals();
    int number =
        sigtimedwait(&signals, NULL, &(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000});
    if (number == SIGTERM || number == SIGINT) {
        if (!shared->stop_signals)
            shared->first_stop_signal = number;
        shared->stop_signals++;
    }
    return number;
}

/* Silence is counted in turns, not by the clock, so that a pause of both processes is no hang. */
static int await_ending(pid_t server)
{
    int ending = 0, silent_seconds = 0;
    while (waitpid(server, &ending, WNOHANG) == 0) {
        int number = await_signal(1000);
        if (number == SIGTERM || number == SIGINT)
            kill(server, SUPERVISOR_STOP_SIGNAL);
        bool is_silent = shared->is_ready && !atomic_exchange(&shared->is_alive, false);
        silent_seconds = is_silent ? silent_seconds + (number < 0) : 0;
        if (silent_seconds == MAX_SILENT_SECONDS)
            kill(server, SIGKILL);
    }
    return ending;
}

static void describe_ending(int ending)
{
    if (WIFSIGNALED(ending))
        snprintf(shared->last_ending, sizeof shared->last_ending, "signal %d (%s)", WTERMSIG(ending),
                 strsignal(WTERMSIG(ending)));
    else
        snprintf(shared->last_ending, sizeof shared->last_ending, "exit status %d", WEXITSTATUS(ending));
}

static void become_server(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != shared->supervisor)
        _exit(status_exit_code(STATUS_INTERNAL));
}

Status supervisor_run(Error *error)
{
    void *memory = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return error_no_memory(error);
    shared = memory;
    shared->supervisor = getpid();
    sigset_t signals = watched_signals();
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, NULL);

    bool has_served = false;
    for (int failed_starts = 0; failed_starts < MAX_FAILED_STARTS; shared->restarts++) {
        shared->is_ready = false;
        pid_t server = fork();
        if (!server) {
            become_server();
            return STATUS_OK;
        }
        if (server < 0 && !has_served)
            return error_set(error, STATUS_UNAVAILABLE, "cannot start a process: %s", strerror(errno));
        int ending = server < 0 ? W_EXITCODE(status_exit_code(STATUS_UNAVAILABLE), 0) : await_ending(server);
        describe_ending(ending);
        has_served |= shared->is_ready;
        failed_starts = shared->is_ready ? 0 : failed_starts + 1;
        bool is_over = shared->is_stopping || shared->stop_signals;
        if (WIFEXITED(ending) && (is_over || !has_served))
            _exit(WEXITSTATUS(ending)); /* the server has said why */
        if (is_over)
            return error_set(error, STATUS_INTERNAL, "the server ended with %s as it stopped",
                             shared->last_ending);
        await_signal(0); /* the SIGCHLD, which would cut the pause short */
        await_signal(failed_starts * PAUSE_STEP_MS);
        if (shared->stop_signals)
            _exit(0);
    }
    return error_set(error, STATUS_INTERNAL, "the server failed to start %d times, last with %s",
                     MAX_FAILED_STARTS, shared->last_ending);
}

void supervisor_note_ready(void)
{
    sigset_t signals = watched_signals();
    shared->is_ready = true;
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
}

void supervisor_note_alive(void)
{
    shared->is_alive = true;
}

void supervisor_note_stopping(void)
{
    shared->is_stopping = true;
}

int64_t supervisor_daemon_pid(void)
{
    return shared->supervisor ? shared->supervisor : getpid();
}

int64_t supervisor_restarts(void)
{
    return shared->restarts;
}

const char *supervisor_last_ending(void)
{
    return shared->last_ending;
}

int supervisor_stop_signals(int *first)
{
    *first = shared->first_stop_signal;
    return shared->stop_signals;
}

const char *supervisor_steady_url(size_t index, const char *url, char *buffer, size_t size)
{
    const char *port = strrchr(url, ':');
    if (!shared->ports[index] || !port || strcmp(port, ":0") != 0)
        return url;
    snprintf(buffer, size, "%.*s:%d", (int)(port - url), url, shared->ports[index]);
    return buffer;
}

void supervisor_note_port(size_t index, int port)
{
    shared->ports[index] = port;
}
