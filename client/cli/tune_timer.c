#include "client/cli/tune_timer.h"

#include "client/cli/messages.h"
#include "client/cli/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ; /* NOLINT(readability-redundant-declaration): only some systems declare it */

enum { ROUNDS = 20, POLL_MILLISECONDS = 100 };

/* Each round runs every probe, so that all meet the same load, and find their weights as cold as a model
 * does. Every other round goes backwards, so that none always follows the same one. The weights' values do
 * not matter, so they are not fetched. A virtual machine's clock can stand still for a while, and a time of 0
 * would be the least for good, so a probe goes on until the clock has moved. */
static const char timer_main[] =
    "static double now(void)\n"
    "{\n"
    "    struct timespec time;\n"
    "    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);\n"
    "    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;\n"
    "}\n"
    "static float *floats(size_t count, float value)\n"
    "{\n"
    "    void *memory;\n"
    "    if (posix_memalign(&memory, 64, (count + 1) * sizeof(float))) {\n"
    "        fputs(\"out of memory\\n\", stderr);\n"
    "        exit(1);\n"
    "    }\n"
    "    for (size_t i = 0; i < count; i++)\n"
    "        ((float *)memory)[i] = value;\n"
    "    return (float *)memory;\n"
    "}\n"
    "int main(void)\n"
    "{\n"
    "    static double times[COUNT];\n"
    "    static int repeats[COUNT];\n"
    "    float *x = floats(ELEMENTS, 0.5f), *y = floats(ELEMENTS, 0.5f);\n"
    "    float *weights = floats(PROBES_WEIGHTS_BYTES / sizeof(float), 0.25f);\n"
    "    float *workspace = floats(PROBES_WORKSPACE_BYTES / sizeof(float), 0.5f);\n"
    "    probes_set_weights(workspace, weights);\n"
    "    probes_init(workspace);\n"
    "    for (int round = -1; round < ROUNDS; round++) {\n"
    "        for (int step = 0; step < COUNT; step++) {\n"
    "            int i = round % 2 ? COUNT - 1 - step : step;\n"
    "            double start = now(), elapsed, runs = 0;\n"
    "            do {\n"
    "                for (int k = 0; k <= repeats[i]; k++)\n"
    "                    probes[i](workspace, x, y);\n"
    "                runs += repeats[i] + 1;\n"
    "            } while ((elapsed = now() - start) <= 0);\n"
    "            times[i] = elapsed / runs;\n"
    "            repeats[i] = (int)(5e4 / (times[i] + 50));\n"
    "        }\n"
    "        if (round >= 0 && (fwrite(times, sizeof times, 1, stdout) != 1 || fflush(stdout)))\n"
    "            return 1;\n"
    "    }\n"
    "    free(x), free(y), free(weights), free(workspace);\n"
    "    return 0;\n"
    "}\n";

static const char *const file_names[] = {PROBES_NAME ".c", PROBES_NAME ".h", "timer.c", "timer"};

typedef struct {
    const Invocation *invocation;
    char folder[PATH_MAX];
    size_t count;
} Timer;

typedef struct {
    char text[PATH_MAX + 16];
} Path;

static Path path_of(const Timer *timer, const char *name)
{
    Path path;
    snprintf(path.text, sizeof path.text, "%s/%s", timer->folder, name);
    return path;
}

static const char *setting(const char *variable, const char *otherwise)
{
    const char *value = getenv(variable);
    return value && *value ? value : otherwise;
}

const char *timer_compiler(void)
{
    return setting("CC", "cc");
}

const char *timer_flags(void)
{
    return setting("CFLAGS", "-O3 -march=native");
}

static SmeltStatus close_written(const Timer *timer, FILE *file, const char *name)
{
    bool is_whole = file && !ferror(file);
    if (file && fclose(file) == 0 && is_whole)
        return SMELT_OK;
    return fail(timer->invocation, SMELT_UNAVAILABLE, "cannot write '%s': %s", path_of(timer, name).text,
                strerror(errno));
}

static SmeltStatus fetch_source(const Timer *timer, const char *name)
{
    void *data = NULL;
    size_t size = 0;
    SmeltStatus status = check(timer->invocation, smelt_job_read(timer->invocation->job, name, &data, &size));
    if (status)
        return status;
    FILE *file = fopen(path_of(timer, name).text, "w");
    if (file)
        fwrite(data, 1, size, file);
    smelt_free(data);
    return close_written(timer, file, name);
}

static uint64_t count_elements(const SmeltValue *signature, const char *side)
{
    const SmeltValue *shape = smelt_value_get(smelt_value_at(smelt_value_get(signature, side), 0), "shape");
    uint64_t count = 1;
    for (size_t axis = 0; axis < smelt_value_count(shape); axis++)
        count *= (uint64_t)smelt_value_integer(smelt_value_at(shape, axis));
    return count;
}

static SmeltStatus write_timer(const Timer *timer)
{
    const SmeltValue *signatures = smelt_value_get(smelt_job_report(timer->invocation->job), "signatures");
    FILE *file = fopen(path_of(timer, "timer.c").text, "w");
    if (!file)
        return close_written(timer, file, "timer.c");
    uint64_t elements = 0;
    fputs("#define _POSIX_C_SOURCE 200809L\n#include <stdio.h>\n#include <stdlib.h>\n#include <time.h>\n"
          "#include \"" PROBES_NAME
          ".h\"\nstatic int (*const probes[])(void *, const float *, float *) = {\n",
          file);
    for (size_t i = 0; i < timer->count; i++) {
        uint64_t input = count_elements(smelt_value_at(signatures, i), "inputs");
        uint64_t output = count_elements(smelt_value_at(signatures, i), "outputs");
        elements = elements > input ? elements : input;
        elements = elements > output ? elements : output;
        if (i)
            fprintf(file, "    probes_run_probe%zu,\n", i);
        else
            fputs("    probes_run,\n", file);
    }
    fprintf(file, "};\n#define COUNT %zu\n#define ROUNDS %d\n#define ELEMENTS %" PRIu64 "u\n%s", timer->count,
            ROUNDS, elements, timer_main);
    return close_written(timer, file, "timer.c");
}

/* A child in a process group of its own, so that all that it starts can be stopped with it. */
typedef struct {
    pid_t pid;
    int output;
    bool is_cancelled;
} Child;

static SmeltStatus child_start(const Timer *timer, const char *const *words, Child *child)
{
    int ends[2];
    if (pipe(ends) != 0)
        return fail(timer->invocation, SMELT_UNAVAILABLE, "cannot make a pipe: %s", strerror(errno));
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addclose(&actions, ends[0]);
    posix_spawn_file_actions_addclose(&actions, ends[1]);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    *child = (Child){.output = ends[0]};
    int error = posix_spawn(&child->pid, words[0], &actions, &attributes, (char *const *)words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (!error)
        return SMELT_OK;
    close(ends[0]);
    return fail(timer->invocation, SMELT_USAGE,
                "cannot run '%s': %s; CC must build for this machine, and TMPDIR allow programs", words[0],
                strerror(error));
}

/* Fills the buffer, and shows the progress meanwhile. False at the output's end, or if interrupted. */
static bool child_read(Child *child, void *buffer, size_t size, const char *stage, int done, int total)
{
    for (size_t got = 0; got < size;) {
        child->is_cancelled = !terminal_show_steps(stage, (uint64_t)done, (uint64_t)total);
        if (child->is_cancelled)
            return false;
        struct pollfd waiting = {.fd = child->output, .events = POLLIN};
        if (poll(&waiting, 1, POLL_MILLISECONDS) <= 0)
            continue;
        ssize_t count = read(child->output, (char *)buffer + got, size - got);
        if (count == 0 || (count < 0 && errno != EINTR))
            return false;
        got += count > 0 ? (size_t)count : 0;
    }
    return true;
}

/* Whether it ended well. */
static bool child_finish(const Child *child)
{
    if (child->is_cancelled)
        kill(-child->pid, SIGTERM);
    close(child->output);
    int status = 0;
    while (waitpid(child->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

static SmeltStatus build(const Timer *timer)
{
    /* As in make, the compiler and its flags are split into words. */
    const char *script = "exec $1 $2 -o \"$3/timer\" \"$3/timer.c\" \"$3/" PROBES_NAME ".c\" -lm";
    const char *words[] = {"/bin/sh",        "-fc",         script,        "smelt",
                           timer_compiler(), timer_flags(), timer->folder, NULL};
    print_note("building %zu candidates with %s %s", timer->count, timer_compiler(), timer_flags());
    Child child = {0};
    SmeltStatus status = child_start(timer, words, &child);
    if (status)
        return status;
    for (char ignored; child_read(&child, &ignored, 1, "build", 0, 0);)
        continue;
    if (child_finish(&child) && !child.is_cancelled)
        return SMELT_OK;
    if (child.is_cancelled)
        return fail(timer->invocation, SMELT_CANCELLED, "cancelled");
    return fail(timer->invocation, SMELT_USAGE,
                "'%s %s' cannot build the candidates; set CC and CFLAGS to a C compiler for this machine",
                timer_compiler(), timer_flags());
}

static SmeltStatus measure(const Timer *timer, double *least)
{
    Path program = path_of(timer, "timer");
    print_note("timing each %d times", ROUNDS);
    Child child = {0};
    SmeltStatus status = child_start(timer, (const char *[]){program.text, NULL}, &child);
    if (status)
        return status;
    size_t taken = 0;
    for (double time; taken < ROUNDS * timer->count &&
                      child_read(&child, &time, sizeof time, "time", (int)(taken / timer->count), ROUNDS);
         taken++) {
        double *best = &least[taken % timer->count];
        *best = taken < timer->count || time < *best ? time : *best;
    }
    if (child_finish(&child) && taken == ROUNDS * timer->count)
        return SMELT_OK;
    if (child.is_cancelled)
        return fail(timer->invocation, SMELT_CANCELLED, "cancelled");
    return fail(timer->invocation, SMELT_UNAVAILABLE,
                "the candidates stopped before they were timed; does this machine run what '%s %s' builds?",
                timer_compiler(), timer_flags());
}

SmeltStatus time_probes(const Invocation *invocation, double *nanoseconds, size_t count)
{
    Timer timer = {.invocation = invocation, .count = count};
    snprintf(timer.folder, sizeof timer.folder, "%s/smelt-tune-XXXXXX", setting("TMPDIR", "/tmp"));
    if (!mkdtemp(timer.folder))
        return fail(invocation, SMELT_UNAVAILABLE, "cannot make a folder in '%s': %s; set TMPDIR",
                    setting("TMPDIR", "/tmp"), strerror(errno));
    SmeltStatus status = fetch_source(&timer, PROBES_NAME ".c");
    status = status ? status : fetch_source(&timer, PROBES_NAME ".h");
    status = status ? status : write_timer(&timer);
    status = status ? status : build(&timer);
    status = status ? status : measure(&timer, nanoseconds);
    for (size_t i = 0; i < COUNT_OF(file_names); i++)
        unlink(path_of(&timer, file_names[i]).text);
    rmdir(timer.folder);
    return status;
}
