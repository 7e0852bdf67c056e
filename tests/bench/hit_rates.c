/* Times round trips, one after another, and prints each one's nanoseconds on a line.
 *
 * usage: hit_rates smelt SECONDS MODEL     hits through libsmelt, each with its artifact
 *        hit_rates echo SECONDS URL        64 bytes to an echo server, through nng
 *        hit_rates serve URL               is that server */
#include "client/lib/smelt.h"

#include <nng/nng.h>
#include <nng/protocol/reqrep0/rep.h>
#include <nng/protocol/reqrep0/req.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { ECHO_SIZE = 64, MAX_SAMPLES = 1 << 22 };

static void check_nng(int code)
{
    if (code) {
        fprintf(stderr, "hit_rates: %s\n", nng_strerror(code));
        exit(1);
    }
}

static void serve(const char *url)
{
    nng_socket socket;
    check_nng(nng_rep0_open(&socket));
    check_nng(nng_listen(socket, url, NULL, 0));
    for (nng_msg *message;;) {
        check_nng(nng_recvmsg(socket, &message, 0));
        check_nng(nng_sendmsg(socket, message, 0));
    }
}

static void echo(nng_socket socket)
{
    nng_msg *message;
    check_nng(nng_msg_alloc(&message, ECHO_SIZE));
    check_nng(nng_sendmsg(socket, message, 0));
    check_nng(nng_recvmsg(socket, &message, 0));
    nng_msg_free(message);
}

static void hit(SmeltClient *client, const char *model)
{
    SmeltJob *job = smelt_job_new(client);
    void *artifact = NULL;
    smelt_job_set_model(job, model);
    smelt_job_set_option(job, "target", "tflite");
    if (smelt_job_submit(job) || smelt_job_read(job, NULL, &artifact, NULL)) {
        fprintf(stderr, "hit_rates: %s\n", smelt_error());
        exit(1);
    }
    smelt_free(artifact);
    smelt_job_free(job);
}

static double nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(int argc, char **argv)
{
    if (argc == 3)
        serve(argv[2]);
    if (argc != 4)
        return 2;
    SmeltClient *client = strcmp(argv[1], "smelt") == 0 ? smelt_client_new() : NULL;
    nng_socket socket = NNG_SOCKET_INITIALIZER;
    if (!client) {
        check_nng(nng_req0_open(&socket));
        check_nng(nng_dial(socket, argv[3], NULL, 0));
    }
    static double times[MAX_SAMPLES];
    size_t count = 1;
    times[0] = nanoseconds();
    for (double end = times[0] + strtod(argv[2], NULL) * 1e9;
         count < MAX_SAMPLES && times[count - 1] < end;) {
        if (client)
            hit(client, argv[3]);
        else
            echo(socket);
        times[count++] = nanoseconds();
    }
    for (size_t i = 1; i < count; i++)
        printf("%.0f\n", times[i] - times[i - 1]);
    smelt_client_free(client);
    return 0;
}
