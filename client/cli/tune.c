/* smelt tune. The daemon compiles a probe for each candidate, whose output's name is its record but for the
 * time. */
#include "client/cli/cli.h"
#include "client/cli/messages.h"
#include "client/cli/terminal.h"
#include "client/cli/tune_timer.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static SmeltStatus cannot_append(const Invocation *invocation, SmeltStatus status, const char *log,
                                 const char *why)
{
    return fail(invocation, status, "cannot append to '%s': %s", log, why);
}

/* Finds what would go wrong with LOG before any time is spent. The daemon checks its lines. */
static SmeltStatus check_log(const Invocation *invocation, const char *log)
{
    struct stat info;
    if (!strcmp(log, "-"))
        return invocation->json ? fail(invocation, SMELT_USAGE, "--json and '-o -' both need standard output")
                                : SMELT_OK;
    if (!*log || log[strlen(log) - 1] == '/')
        return cannot_append(invocation, SMELT_USAGE, log, "-o takes a file");
    bool exists = stat(log, &info) == 0;
    if (exists && !S_ISREG(info.st_mode))
        return cannot_append(invocation, SMELT_USAGE, log, "-o takes a file, or - for standard output");
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", log);
    if (access(exists ? log : dirname(copy), W_OK) != 0)
        return cannot_append(invocation, SMELT_USAGE, log, strerror(errno));
    if (exists)
        smelt_job_attach(invocation->job, "tuning-log", log);
    return SMELT_OK;
}

static SmeltStatus compile_probes(const Invocation *invocation)
{
    SmeltJob *job = invocation->job;
    const char *model = invocation->operands[0];
    smelt_job_set_model(job, strcmp(model, "-") ? model : "/dev/stdin");
    smelt_job_set_option(job, "target", "c");
    smelt_job_set_option(job, "name", PROBES_NAME);
    smelt_job_set_option(job, "weights", PROBES_WEIGHTS);
    smelt_job_set_option(job, "tuning-probes", NULL);
    for (size_t i = 0; i < invocation->use_count; i++) {
        const FlagUse *use = &invocation->uses[i];
        if (flags[use->flag].traits & JOB_OPTION)
            smelt_job_set_option(job, flags[use->flag].name, use->value);
        if (flags[use->flag].traits & JOB_FILE)
            smelt_job_attach(job, flags[use->flag].name, use->value);
    }
    SmeltStatus status = smelt_job_submit(job);
    status = status ? status : smelt_job_wait(job, -1);
    if (status && status != SMELT_REJECTED)
        return check(invocation, status);
    const SmeltValue *report = smelt_job_report(job);
    if (status && !smelt_value_count(smelt_value_get(report, "diagnostics")))
        return check(invocation, status);
    print_diagnostics(report);
    if (status && invocation->json)
        print_json(invocation, report);
    return status;
}

/* NULL if memory ran out, or the daemon's probes are not what they should be. */
static json_t *make_records(const SmeltValue *probes, const double *nanoseconds)
{
    json_t *records = json_array();
    for (size_t i = 0; records && i < smelt_value_count(probes); i++) {
        const SmeltValue *output = smelt_value_at(smelt_value_get(smelt_value_at(probes, i), "outputs"), 0);
        json_t *record = json_loads(text_of(output, "name"), 0, NULL);
        json_int_t rounded = nanoseconds[i] < 1 ? 1 : (json_int_t)(nanoseconds[i] + 0.5);
        if (json_array_append_new(records, record) != 0 ||
            json_object_set_new(record, "nanoseconds", json_integer(rounded)) != 0) {
            json_decref(records);
            return NULL;
        }
    }
    return records;
}

static void print_records(FILE *stream, const json_t *records)
{
    for (size_t i = 0; i < json_array_size(records); i++) {
        json_dumpf(json_array_get(records, i), stream, JSON_COMPACT);
        fputc('\n', stream);
    }
}

/* All the lines or none, also where several runs share a log. Gives 0 or the error. */
static int append_whole(int file, const char *lines, size_t size)
{
    struct stat info;
    char last = '\n';
    (void)flock(file, LOCK_EX); /* not every file system has locks */
    if (fstat(file, &info) != 0 || (info.st_size && pread(file, &last, 1, info.st_size - 1) != 1))
        return errno;
    for (size_t done = last == '\n'; done < size;) {
        ssize_t count = write(file, lines + done, size - done);
        int error = errno;
        if (count < 0 && error != EINTR)
            return ftruncate(file, info.st_size) == 0 ? error : errno;
        done += count > 0 ? (size_t)count : 0;
    }
    return 0;
}

static SmeltStatus append_records(const Invocation *invocation, const char *log, const json_t *records)
{
    char *lines = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&lines, &size);
    if (!memory)
        return fail(invocation, SMELT_UNAVAILABLE, "out of memory");
    fputc('\n', memory); /* for a log whose last line has none */
    print_records(memory, records);
    bool is_whole = !ferror(memory);
    int error = fclose(memory) == 0 && is_whole ? 0 : ENOMEM;
    int file = error ? -1 : open(log, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
    if (!error)
        error = file < 0 ? errno : append_whole(file, lines, size);
    if (file >= 0 && close(file) != 0 && !error)
        error = errno;
    free(lines);
    return error ? cannot_append(invocation, SMELT_UNAVAILABLE, log, strerror(error)) : SMELT_OK;
}

static SmeltStatus deliver(const Invocation *invocation, const char *log, json_t *records)
{
    terminal_clear_progress();
    if (!strcmp(log, "-")) {
        print_records(stdout, records);
        return SMELT_OK;
    }
    SmeltStatus status = append_records(invocation, log, records);
    if (status)
        return status;
    if (!invocation->json) {
        terminal_print(stdout, BOLD, log);
        printf(": %zu records appended\n", json_array_size(records));
        return SMELT_OK;
    }
    json_t *report = json_pack("{s:s, s:s, s:O}", "job", text_of(smelt_job_report(invocation->job), "job"),
                               "status", smelt_status_name(SMELT_OK), "records", records);
    if (!report)
        return fail(invocation, SMELT_UNAVAILABLE, "out of memory");
    json_dumpf(report, stdout, 0);
    putchar('\n');
    json_decref(report);
    return SMELT_OK;
}

SmeltStatus command_tune(Invocation *invocation)
{
    const char *log = arguments_value(invocation, FLAG_OUTPUT);
    SmeltStatus status = check_log(invocation, log);
    if (status || (status = compile_probes(invocation)))
        return status;
    size_t count = smelt_value_count(smelt_value_get(smelt_job_report(invocation->job), "signatures"));
    double *nanoseconds = calloc(count + 1, sizeof *nanoseconds);
    if (!nanoseconds)
        return fail(invocation, SMELT_UNAVAILABLE, "out of memory");
    status = time_probes(invocation, nanoseconds, count);
    if (!status) {
        json_t *records =
            make_records(smelt_value_get(smelt_job_report(invocation->job), "signatures"), nanoseconds);
        status = records ? deliver(invocation, log, records)
                         : fail(invocation, SMELT_INTERNAL, "the candidates' records cannot be read");
        json_decref(records);
    }
    free(nanoseconds);
    return status;
}
