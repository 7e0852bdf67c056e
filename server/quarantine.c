#include "server/quarantine.h"

#include "proto/digest.h"
#include "server/log.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    FORMAT = 1,
    MAX_CULPRITS = 128, /* then the oldest gives way */
    CRASHES_TO_QUARANTINE = 2,
    QUARANTINE_HOURS = 24,
};

typedef enum { CAUSE_EXIT = -1, CAUSE_HANG = -2 /* or a signal's number */ } Cause;

typedef struct {
    int32_t format, crashes, cause;
    int16_t is_logged, is_request;
    int64_t time;
    char job[DIGEST_HEX_SIZE + 1], pass[39];
} Culprit;

static const int crash_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT};

/* Only `next_slot` changes after quarantine_open: a process that adds to the file is about to end. */
static struct {
    int file;
    Culprit culprits[MAX_CULPRITS];
    time_t last_request_crash;
    atomic_uint next_slot;
    struct sigaction earlier[NSIG];
} record;

static _Thread_local const char *volatile watched_job, *volatile watched_pass;
static _Thread_local const Bytes *volatile watched_request;

static const Culprit *find_culprit(const char *job)
{
    for (const Culprit *culprit = record.culprits; culprit < record.culprits + MAX_CULPRITS; culprit++)
        if (culprit->format == FORMAT && memcmp(culprit->job, job, DIGEST_HEX_SIZE) == 0 &&
            time(NULL) - culprit->time < QUARANTINE_HOURS * 3600)
            return culprit;
    return NULL;
}

/* If it fails, clients give the job up after some tries. */
static bool write_culprit(const Culprit *culprit, size_t slot)
{
    return pwrite(record.file, culprit, sizeof *culprit, (off_t)(slot * sizeof *culprit)) == sizeof *culprit;
}

/* Safe in a signal handler. */
static void blame(const char *job, const char *pass, int cause)
{
    const Culprit *earlier = find_culprit(job);
    Culprit culprit = {FORMAT, earlier ? earlier->crashes + 1 : 1, cause, .time = time(NULL)};
    culprit.is_request = watched_request != NULL;
    memcpy(culprit.job, job, DIGEST_HEX_SIZE);
    if (pass)
        memcpy(culprit.pass, pass, strnlen(pass, sizeof culprit.pass - 1));
    write_culprit(&culprit,
                  earlier ? (size_t)(earlier - record.culprits) : record.next_slot++ % MAX_CULPRITS);
}

static bool blame_watched(int cause)
{
    if (watched_request)
        blame(digest_hex_of(*watched_request).text, watched_pass, cause);
    else if (watched_job)
        blame(watched_job, watched_pass, cause);
    return watched_request || watched_job;
}

static void on_crash(int number, siginfo_t *info, void *context)
{
    (void)context;
    bool is_fault = info->si_code > 0;
    /* A mapped file that is cut short or cannot be read is the cache's trouble, which the next server finds.
     */
    bool is_of_file = number == SIGBUS && info->si_code == BUS_ADRERR;
    if ((is_fault && !is_of_file) || (!is_fault && info->si_pid == getpid()))
        blame_watched(number);
    /* A fault comes again by itself, with its address, for a sanitizer or a core dump. */
    sigaction(number, &record.earlier[number], NULL);
    if (!is_fault || number == SIGTRAP)
        raise(number);
}

/* A plugin might call exit. */
static void on_exit_call(void)
{
    if (blame_watched(CAUSE_EXIT))
        _exit(status_exit_code(STATUS_INTERNAL));
}

static const char *describe_cause(const Culprit *culprit)
{
    return culprit->cause == CAUSE_HANG   ? "it did not stop at its deadline"
           : culprit->cause == CAUSE_EXIT ? "it called exit"
                                          : strsignal(culprit->cause);
}

static void read_record(void)
{
    if (pread(record.file, record.culprits, sizeof record.culprits, 0) <= 0)
        return;
    for (size_t i = 0; i < MAX_CULPRITS; i++) {
        Culprit *culprit = &record.culprits[i];
        culprit->job[sizeof culprit->job - 1] = culprit->pass[sizeof culprit->pass - 1] = 0;
        if (culprit->time < record.culprits[record.next_slot].time)
            record.next_slot = i;
        if (culprit->is_request && culprit->time > record.last_request_crash)
            record.last_request_crash = culprit->time;
        if (culprit->format != FORMAT || culprit->is_logged)
            continue;
        log_event(LOG_ERROR, "job_crashed", LOG_TEXT("job", culprit->job), LOG_TEXT("pass", culprit->pass),
                  LOG_TEXT("cause", describe_cause(culprit)), LOG_NUMBER("crashes", culprit->crashes));
        culprit->is_logged = true;
        write_culprit(culprit, i);
    }
}

void quarantine_open(int lock)
{
    record.file = lock;
    fallocate(lock, FALLOC_FL_KEEP_SIZE, 0, sizeof record.culprits); /* against a full disk */
    read_record();
    struct sigaction action = {.sa_sigaction = on_crash, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (size_t i = 0; i < sizeof crash_signals / sizeof *crash_signals; i++)
        sigaction(crash_signals[i], &action, &record.earlier[crash_signals[i]]);
    atexit(on_exit_call);
}

void quarantine_watch(const char *job)
{
    if (job != watched_job)
        watched_pass = NULL;
    watched_job = job;
}

void quarantine_watch_pass(const char *pass)
{
    watched_pass = pass;
}

void quarantine_watch_request(const Bytes *request, const char *method)
{
    watched_pass = method;
    watched_request = request;
}

void quarantine_record_hang(const char *job, const char *pass)
{
    blame(job, pass, CAUSE_HANG);
}

Status quarantine_check(const char *job, Error *error)
{
    const Culprit *culprit = find_culprit(job);
    if (!culprit || (culprit->crashes < CRASHES_TO_QUARANTINE && culprit->cause != CAUSE_HANG))
        return STATUS_OK;
    return error_set(error, STATUS_INTERNAL,
                     "the %s is quarantined for %d hours, as it %s in the step '%s' (%s). That is a fault of "
                     "smelt or of a plugin; other options may avoid it",
                     culprit->is_request ? "request" : "job", QUARANTINE_HOURS,
                     culprit->cause == CAUSE_HANG ? "hung" : "crashed the daemon twice", culprit->pass,
                     describe_cause(culprit));
}

Status quarantine_check_request(Bytes request, Error *error)
{
    bool has_any = time(NULL) - record.last_request_crash < QUARANTINE_HOURS * 3600;
    return has_any ? quarantine_check(digest_hex_of(request).text, error) : STATUS_OK;
}
