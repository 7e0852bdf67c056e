#include "server/process.h"

#include "proto/messages.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    POLL_MICROSECONDS = 2000,
    PRIVATE_PATIENCE_SECONDS = 30,
    LOCK_PATIENCE_SECONDS = 2, /* a daemon that has just been killed or stopped is gone by then */
    MAX_LOG_SIZE = 8 << 20,
};

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* A server outlasts its killed supervisor by a moment. Unlike the lock itself, this second one is inherited,
 * and so is held until both have gone. */
static void await_last_server(int lock)
{
    double deadline = seconds_now() + LOCK_PATIENCE_SECONDS;
    while (flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK && seconds_now() < deadline)
        usleep(POLL_MICROSECONDS);
}

/* STATUS_UNAVAILABLE if another process has the lock. */
static Status try_lock(const Location *location, int *lock, Error *error)
{
    *lock = open(location->lock, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    if (*lock >= 0 && fcntl(*lock, F_SETLK, &whole) == 0) {
        await_last_server(*lock);
        return STATUS_OK;
    }
    int cause = errno;
    if (*lock >= 0)
        close(*lock);
    if (*lock < 0 || (cause != EAGAIN && cause != EACCES))
        return error_set(error, STATUS_STORAGE, "cannot lock %s: %s", location->lock, strerror(cause));
    return error_set(error, STATUS_UNAVAILABLE,
                     "another smeltd (process %d) owns the cache %s; stop it or choose another --cache-dir",
                     (int)location_owner(location), location->folder);
}

Status process_lock_cache(const Location *location, int *lock, Error *error)
{
    double deadline = seconds_now() + LOCK_PATIENCE_SECONDS;
    Status status;
    while ((status = try_lock(location, lock, error)) == STATUS_UNAVAILABLE && seconds_now() < deadline)
        usleep(POLL_MICROSECONDS);
    return status;
}

bool process_lost_cache(int lock)
{
    struct stat info;
    return fstat(lock, &info) == 0 && info.st_nlink == 0;
}

/* Speaks nng's framing by hand, since nng's threads would not survive the fork that may follow. */
static bool answers_ping(int peer)
{
    uint8_t greeting[] = {0, 'S', 'P', 0, 0, 0x30, 0, 0};
    uint8_t head[] = {1, /* length */ 0, 0, 0, 0, 0, 0, 0, 0, /* id */ 0x80, 0, 0, 1};
    uint8_t body[UINT8_MAX];
    enum { LENGTH_END = 8, ID_SIZE = 4 };
    HeapBuffer request = {0};
    heap_append(&request, greeting, sizeof greeting);
    heap_append(&request, head, sizeof head);
    request_encode(&request, METHOD_PING, NULL, NULL);
    if (!request.failed)
        request.data[sizeof greeting + LENGTH_END] =
            (uint8_t)(request.size - sizeof greeting - LENGTH_END - 1);
    bool answered = !request.failed && send(peer, request.data, request.size, MSG_NOSIGNAL) > 0 &&
                    recv(peer, greeting, sizeof greeting, MSG_WAITALL) == sizeof greeting &&
                    recv(peer, head, sizeof head, MSG_WAITALL) == sizeof head;
    heap_free(&request);
    if (!answered)
        return false;
    /* Only a short reply can be the refusal of a daemon that is stopping. */
    ssize_t size = recv(peer, body, (uint8_t)(head[LENGTH_END] - ID_SIZE), MSG_WAITALL);
    WireMessage *message = NULL;
    Error error;
    answered = size >= 0 && reply_decode((Bytes){body, (size_t)size}, METHOD_PING, NULL, &message, &error) !=
                                STATUS_UNAVAILABLE;
    wire_free(message);
    return answered;
}

static bool is_listening(const Location *location)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path, location->socket, sizeof location->socket);
    struct timeval patience = {.tv_sec = 1};
    int peer = socket(AF_UNIX, SOCK_STREAM, 0);
    if (peer < 0)
        return false;
    setsockopt(peer, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    setsockopt(peer, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    bool answered = connect(peer, (struct sockaddr *)&address, sizeof address) == 0 && answers_ping(peer);
    close(peer);
    return answered;
}

/* A build tool waits for the end of its pipes, which a daemon that kept them would never bring. */
static void drop_inheritance(void)
{
    struct rlimit limit;
    if (syscall(SYS_close_range, 3, ~0U, 0) != 0 && getrlimit(RLIMIT_NOFILE, &limit) == 0)
        for (int file = 3; (rlim_t)file < limit.rlim_cur && file < 1 << 20; file++)
            close(file);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGCHLD, SIG_DFL);
    umask(077);
}

static Status leave_terminal(const Location *location, Error *error)
{
    struct stat info;
    char older[sizeof location->log + 2];
    snprintf(older, sizeof older, "%s.1", location->log);
    if (stat(location->log, &info) == 0 && info.st_size > MAX_LOG_SIZE)
        rename(location->log, older);
    int log = open(location->log, O_WRONLY | O_CREAT | O_APPEND, 0600);
    int null = log < 0 ? -1 : open("/dev/null", O_RDWR);
    if (null < 0 || dup2(null, STDIN_FILENO) < 0 || dup2(null, STDOUT_FILENO) < 0 ||
        dup2(log, STDERR_FILENO) < 0 || chdir("/") != 0)
        return error_set(error, STATUS_STORAGE, "cannot write %s: %s", location->log, strerror(errno));
    close(null);
    close(log);
    return STATUS_OK;
}

void process_report_start(int starter, const Error *error)
{
    Error success = {.status = STATUS_OK};
    send(starter, error ? error : &success, sizeof success, MSG_NOSIGNAL);
    close(starter);
}

/* Returns in the child with *starter set, and in the parent once the child listens or has given up.
 * *lost_race tells that it gave up because another process has the lock. */
static Status fork_daemon(const Location *location, int *lock, int *starter, bool *lost_race, Error *error)
{
    int ends[2];
    pid_t child = socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 ? fork() : -1;
    if (child < 0)
        return error_set(error, STATUS_UNAVAILABLE, "cannot start a process: %s", strerror(errno));
    close(ends[child ? 1 : 0]);
    if (!child) {
        setsid();
        *starter = ends[1];
        Status status = try_lock(location, lock, error);
        if (status == STATUS_UNAVAILABLE)
            _exit(0);
        return status ? status : leave_terminal(location, error);
    }
    bool reported = recv(ends[0], error, sizeof *error, MSG_WAITALL) == sizeof *error;
    close(ends[0]);
    if (reported)
        return error->status;
    int ending;
    *lost_race = waitpid(child, &ending, 0) == child && ending == 0;
    return error_set(error, STATUS_INTERNAL, "the daemon died as it started; see %s", location->log);
}

Status process_start_private(const Location *location, int *lock, int *starter, Error *error)
{
    *starter = -1;
    drop_inheritance();
    for (double deadline = seconds_now() + PRIVATE_PATIENCE_SECONDS; seconds_now() < deadline;) {
        if (!location_owner(location)) {
            bool lost_race = false;
            Status status = fork_daemon(location, lock, starter, &lost_race, error);
            if (!lost_race)
                return status;
        } else if (is_listening(location)) {
            return STATUS_OK;
        }
        usleep(POLL_MICROSECONDS);
    }
    return error_set(error, STATUS_UNAVAILABLE,
                     "process %d owns the cache %s but does not answer; run smelt stop",
                     (int)location_owner(location), location->folder);
}
