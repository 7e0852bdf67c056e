#include "client/cli/cli.h"
#include "client/cli/messages.h"
#include "client/cli/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static SmeltStatus run(Invocation *invocation, int count, char **words)
{
    if (!invocation->job)
        return fail(invocation, SMELT_UNAVAILABLE, "out of memory");
    SmeltStatus status = arguments_parse(invocation, count, words);
    if (!status && invocation->command) {
        terminal_watch(invocation->client);
        status = invocation->command->run(invocation);
        terminal_clear_progress();
    }
    if (fflush(stdout) != 0 || ferror(stdout)) {
        invocation->json = false;
        return fail(invocation, SMELT_UNAVAILABLE, "cannot write to standard output: %s", strerror(errno));
    }
    return status;
}

/* Otherwise a socket could take a closed stream's number, and be sent what is printed. */
static void open_closed_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
}

/* Fresh pages are dear, so the buffers for hashing, sending and receiving take each other's. */
static void keep_freed_memory(void)
{
#ifdef M_MMAP_THRESHOLD
    mallopt(M_MMAP_THRESHOLD, 4 << 20);
    mallopt(M_TRIM_THRESHOLD, 16 << 20);
#endif
}

int main(int argc, char **argv)
{
    open_closed_streams();
    keep_freed_memory();
    /* Each message is flushed whole, so that those of parallel runs do not mingle. */
    static char error_buffer[BUFSIZ];
    setvbuf(stderr, error_buffer, _IOFBF, sizeof error_buffer);

    Invocation invocation = {.client = smelt_client_new()};
    invocation.job = smelt_job_new(invocation.client);
    SmeltStatus status = run(&invocation, argc - 1, argv + 1);
    smelt_job_free(invocation.job);
    smelt_client_free(invocation.client);
    free(invocation.uses);
    free((void *)invocation.models);
    fflush(stderr);
    terminal_resume_signal();
    return exit_status(status);
}
