/* `smelt compile` with many models. Forked workers take the models in turn and compile each just as the
 * command would alone, but with their output caught in files in memory. The parent, which never talks to the
 * daemon, prints each model's part in the order given. So a slow model holds up no other's compile. */
#include "client/cli/cli.h"
#include "client/cli/messages.h"
#include "client/cli/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* While one of our workers hashes, uploads or saves, another's job keeps the daemon's worker busy. */
enum { FOR_EACH_DAEMON_WORKER = 2, FEWEST_WORKERS = 4, MOST_WORKERS = 128, TICK_MS = 100 };
enum { OUT, ERR, STREAMS };

typedef struct {
    atomic_bool done;
    SmeltStatus status;
    size_t worker;
    off_t start[STREAMS], end[STREAMS];
} Outcome;

/* In memory that all the processes share. */
typedef struct {
    atomic_size_t next;
    atomic_bool cancelled;
    int64_t daemon_workers;
    char unreachable[1024]; /* why, if there is no daemon: waiting for it again for each model would not help
                             */
    Outcome outcomes[];
} Board;

typedef struct {
    Invocation *invocation;
    char **outputs;
    Board *board;
    int wake[2]; /* a byte for each model done; it closes when the last worker has gone */
    size_t worker_count;
    struct {
        pid_t process;
        int caught[STREAMS];
    } workers[MOST_WORKERS];
} Batch;

static bool goes_on(void *board, const char *stage, const char *detail, uint64_t done, uint64_t total)
{
    (void)stage, (void)detail, (void)done, (void)total;
    return !((Board *)board)->cancelled && !terminal_interrupted();
}

static pid_t start_child(Batch *batch, void (*run)(Batch *batch))
{
    fflush(NULL);
    pid_t parent = getpid(), child = fork();
    if (child != 0)
        return child;
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    smelt_client_set_progress(batch->invocation->client, goes_on, batch->board);
    if (getppid() == parent)
        run(batch);
    _exit(0);
}

static void await_child(Batch *batch, pid_t child)
{
    do
        batch->board->cancelled = batch->board->cancelled || terminal_interrupted();
    while (waitpid(child, NULL, 0) < 0 && errno == EINTR);
}

/* In a child too, since nng cannot be used after a fork by a process that has used it. */
static void ask_daemon(Batch *batch)
{
    SmeltValue *stats = NULL;
    if (smelt_stats(batch->invocation->client, &stats) == SMELT_UNAVAILABLE)
        snprintf(batch->board->unreachable, sizeof batch->board->unreachable, "%s", smelt_error());
    batch->board->daemon_workers = integer_of(stats, "workers");
    smelt_value_free(stats);
}

static SmeltStatus compile_model(const Batch *batch, size_t index)
{
    Invocation one = *batch->invocation;
    one.operands[0] = one.models[index];
    one.output = batch->outputs[index];
    one.job = smelt_job_new(one.client);
    SmeltStatus status = *batch->board->unreachable
                             ? fail(&one, SMELT_UNAVAILABLE, "%s", batch->board->unreachable)
                             : compile_one(&one);
    smelt_job_free(one.job);
    return status;
}

static void note_positions(off_t positions[STREAMS])
{
    fflush(NULL);
    positions[OUT] = lseek(STDOUT_FILENO, 0, SEEK_CUR);
    positions[ERR] = lseek(STDERR_FILENO, 0, SEEK_CUR);
}

static void work(Batch *batch)
{
    Board *board = batch->board;
    size_t worker = batch->worker_count;
    terminal_prepare_capture();
    dup2(batch->workers[worker].caught[OUT], STDOUT_FILENO);
    dup2(batch->workers[worker].caught[ERR], STDERR_FILENO);
    for (size_t i;
         goes_on(board, NULL, NULL, 0, 0) && (i = board->next++) < batch->invocation->model_count;) {
        Outcome *outcome = &board->outcomes[i];
        outcome->worker = worker;
        note_positions(outcome->start);
        outcome->status = compile_model(batch, i);
        note_positions(outcome->end);
        outcome->done = true;
        if (write(batch->wake[1], "", 1) < 0 && errno != EAGAIN)
            break;
    }
}

/* As many as can be had: one is enough to get the work done. */
static void start_workers(Batch *batch)
{
    size_t wanted = (size_t)batch->board->daemon_workers * FOR_EACH_DAEMON_WORKER;
    wanted = wanted < FEWEST_WORKERS ? FEWEST_WORKERS : wanted > MOST_WORKERS ? MOST_WORKERS : wanted;
    while (batch->worker_count < wanted && batch->worker_count < batch->invocation->model_count) {
        int *caught = batch->workers[batch->worker_count].caught;
        caught[OUT] = memfd_create("stdout", MFD_CLOEXEC);
        caught[ERR] = memfd_create("stderr", MFD_CLOEXEC);
        pid_t process = caught[OUT] >= 0 && caught[ERR] >= 0 ? start_child(batch, work) : -1;
        if (process < 0)
            return;
        batch->workers[batch->worker_count++].process = process;
    }
}

/* Returns text for free, and releases the memory that held it. */
static char *take_caught(const Batch *batch, const Outcome *outcome, int stream)
{
    int file = batch->workers[outcome->worker].caught[stream];
    off_t start = outcome->start[stream], size = outcome->end[stream] - start;
    char *text = calloc((size_t)size + 1, 1);
    if (text && pread(file, text, (size_t)size, start) != size) {
        free(text);
        return NULL;
    }
    fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, start, size);
    return text;
}

static void print_report(const Batch *batch, size_t index, json_t *report)
{
    json_object_set_new(report, "model", json_from_argument(batch->invocation->models[index]));
    json_object_set_new(report, "output",
                        batch->outputs[index] ? json_from_argument(batch->outputs[index]) : json_null());
    json_dumpf(report, stdout, 0);
    putchar('\n');
    json_decref(report);
}

static void print_heading(const char *model)
{
    fputs("In ", stderr);
    terminal_print(stderr, BOLD, model);
    fputs(":\n", stderr);
}

static SmeltStatus print_lost(const Batch *batch, size_t index)
{
    static const char message[] = "the process that was compiling this model ended early; try again";
    Invocation plain = {0};
    print_heading(batch->invocation->models[index]);
    if (batch->invocation->json)
        print_report(batch, index, failure_as_json(batch->invocation, SMELT_UNAVAILABLE, message));
    return fail(&plain, SMELT_UNAVAILABLE, "%s", message);
}

static SmeltStatus print_outcome(const Batch *batch, size_t index)
{
    const Outcome *outcome = &batch->board->outcomes[index];
    char *out = outcome->done ? take_caught(batch, outcome, OUT) : NULL;
    char *err = outcome->done ? take_caught(batch, outcome, ERR) : NULL;
    terminal_clear_progress();
    SmeltStatus status = out && err ? outcome->status : print_lost(batch, index);
    if (out && err) {
        if (*err)
            print_heading(batch->invocation->models[index]);
        fputs(err, stderr);
        fflush(stderr);
        json_t *report = batch->invocation->json ? json_loads(out, 0, NULL) : NULL;
        if (report)
            print_report(batch, index, report);
        else
            fputs(out, stdout);
    }
    fflush(stdout);
    free(out);
    free(err);
    return status;
}

/* Returns when the model is done or nobody is left to do it. */
static void await_outcome(const Batch *batch, size_t index)
{
    Board *board = batch->board;
    size_t count = batch->invocation->model_count;
    while (!board->outcomes[index].done) {
        if (!terminal_progress("compile", batch->invocation->models[index], index, count))
            board->cancelled = true;
        char bytes[256];
        poll(&(struct pollfd){.fd = batch->wake[0], .events = POLLIN}, 1, TICK_MS);
        if (read(batch->wake[0], bytes, sizeof bytes) == 0)
            return;
    }
}

static SmeltStatus print_outcomes(const Batch *batch)
{
    SmeltStatus worst = SMELT_OK;
    size_t count = batch->invocation->model_count, failures = 0;
    for (size_t i = 0; i < count; i++) {
        await_outcome(batch, i);
        if (terminal_interrupted())
            return SMELT_CANCELLED;
        SmeltStatus status = print_outcome(batch, i);
        failures += status != SMELT_OK;
        worst = exit_status(status) > exit_status(worst) ? status : worst;
    }
    if (failures && count > 1)
        print_note("%zu of %zu models failed", failures, count);
    return worst;
}

static SmeltStatus run_batch(Batch *batch)
{
    pid_t asker = start_child(batch, ask_daemon);
    if (asker > 0)
        await_child(batch, asker);
    if (pipe2(batch->wake, O_CLOEXEC | O_NONBLOCK) != 0)
        return fail(batch->invocation, SMELT_UNAVAILABLE, "cannot make a pipe: %s", strerror(errno));
    start_workers(batch);
    close(batch->wake[1]);
    SmeltStatus status = batch->worker_count ? print_outcomes(batch)
                                             : fail(batch->invocation, SMELT_UNAVAILABLE,
                                                    "cannot start a process: %s", strerror(errno));
    for (size_t i = 0; i < batch->worker_count; i++) {
        await_child(batch, batch->workers[i].process);
        close(batch->workers[i].caught[OUT]);
        close(batch->workers[i].caught[ERR]);
    }
    close(batch->wake[0]);
    return status;
}

SmeltStatus compile_many(Invocation *invocation)
{
    size_t count = invocation->model_count, size = sizeof(Board) + count * sizeof(Outcome);
    Batch batch = {.invocation = invocation, .outputs = (char **)calloc(count, sizeof(char *))};
    batch.board = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    SmeltStatus status = batch.outputs && batch.board != MAP_FAILED
                             ? batch_name_outputs(invocation, batch.outputs)
                             : fail(invocation, SMELT_UNAVAILABLE, "out of memory");
    if (!status && batch.outputs)
        status = run_batch(&batch);
    for (size_t i = 0; batch.outputs && i < count; i++)
        free(batch.outputs[i]);
    free((void *)batch.outputs);
    if (batch.board != MAP_FAILED)
        munmap(batch.board, size);
    return status;
}
