/* Real nng clients against the RPC module. nng 1.5.2 hangs in the first test and crashes in the second. */
#include "server/rpc.h"

#include <nng/nng.h>
#include <nng/protocol/reqrep0/req.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

enum { PATIENCE_SECONDS = 120 };

typedef struct {
    char folder[32], url[64];
    uv_loop_t loop;
    uv_async_t stop;
    uv_thread_t thread;
    Rpc *rpc;
} Echo;

static void echo_request(void *user, Exchange *exchange)
{
    (void)user;
    exchange_set_reply(exchange, exchange_request(exchange));
    exchange_finish(exchange);
}

static void on_stop(uv_async_t *handle)
{
    rpc_close(((Echo *)handle->data)->rpc);
    uv_close((uv_handle_t *)handle, NULL);
}

static void run_loop(void *loop)
{
    uv_run(loop, UV_RUN_DEFAULT);
}

static int start_echo(void **state)
{
    static Echo echo = {.folder = "/tmp/smelt-XXXXXX", .stop.data = &echo};
    Error error;
    *state = &echo;
    alarm(PATIENCE_SECONDS);
    if (!mkdtemp(echo.folder))
        return -1;
    snprintf(echo.url, sizeof echo.url, "ipc://%s/echo", echo.folder);
    return uv_loop_init(&echo.loop) || uv_async_init(&echo.loop, &echo.stop, on_stop) ||
           rpc_open(&echo.loop, echo_request, NULL, &echo.rpc, &error) ||
           rpc_listen(echo.rpc, echo.url, LISTEN_OWNER_ONLY, NULL, &error) ||
           uv_thread_create(&echo.thread, run_loop, &echo.loop);
}

static int stop_echo(void **state)
{
    Echo *echo = *state;
    return uv_async_send(&echo->stop) || uv_thread_join(&echo->thread) || uv_loop_close(&echo->loop) ||
           rmdir(echo->folder);
}

static nng_socket dial(const Echo *echo)
{
    nng_socket socket;
    assert_int_equal(nng_req0_open(&socket), 0);
    assert_int_equal(nng_socket_set_ms(socket, NNG_OPT_REQ_RESENDTIME, NNG_DURATION_INFINITE), 0);
    assert_int_equal(nng_dial(socket, echo->url, NULL, 0), 0);
    return socket;
}

static void expect_echo(nng_socket socket)
{
    char reply[8];
    size_t size = sizeof reply;
    assert_int_equal(nng_send(socket, "hello", 6, 0), 0);
    assert_int_equal(nng_recv(socket, reply, &size, 0), 0);
    assert_string_equal(reply, "hello");
}

static void test_closing_while_a_reply_arrives(void **state)
{
    for (int i = 0; i < 500; i++) {
        nng_socket socket = dial(*state);
        expect_echo(socket);
        assert_int_equal(nng_send(socket, "bye", 4, 0), 0);
        usleep(i % 100);
        assert_int_equal(nng_close(socket), 0);
    }
}

static void test_a_receive_that_times_out_before_its_send(void **state)
{
    nng_socket socket;
    nng_aio *send, *receive;
    nng_msg *request;
    assert_int_equal(nng_req0_open(&socket), 0);
    assert_int_equal(nng_aio_alloc(&send, NULL, NULL), 0);
    assert_int_equal(nng_aio_alloc(&receive, NULL, NULL), 0);
    assert_int_equal(nng_msg_alloc(&request, 1), 0);
    nng_aio_set_msg(send, request);
    nng_aio_set_timeout(receive, 10);
    nng_send_aio(socket, send); /* it cannot complete, as the socket has not dialled */
    nng_recv_aio(socket, receive);
    nng_aio_wait(receive);
    assert_int_equal(nng_aio_result(receive), NNG_ETIMEDOUT);
    nng_aio_stop(send);
    assert_int_not_equal(nng_aio_result(send), 0);
    nng_msg_free(nng_aio_get_msg(send));
    nng_aio_free(send);
    nng_aio_free(receive);

    assert_int_equal(nng_dial(socket, ((Echo *)*state)->url, NULL, 0), 0);
    expect_echo(socket);
    nng_close(socket);
}

int main(void)
{
    if (!SMELT_NNG_IS_STURDY) {
        puts("Skipped: nng is older than 1.10.");
        return 0;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_closing_while_a_reply_arrives),
        cmocka_unit_test(test_a_receive_that_times_out_before_its_send),
    };
    return cmocka_run_group_tests(tests, start_echo, stop_echo);
}
