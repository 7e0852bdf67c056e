#include "server/supervisor.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

enum { PATIENCE_SECONDS = 120 };

/* In place of the C library's, so that the supervisor's seconds pass quickly. */
int sigtimedwait(const sigset_t *set, siginfo_t *info, const struct timespec *timeout)
{
    (void)set, (void)info, (void)timeout;
    usleep(1000);
    return -1;
}

static void a_server_that_stands_still_as_it_stops_is_killed(void **state)
{
    (void)state;
    Error error = {0};
    alarm(PATIENCE_SECONDS);
    Status status = supervisor_run(&error);
    if (!status) {
        supervisor_note_stopping();
        supervisor_note_ready();
        for (;;)
            pause();
    }
    assert_int_equal(status, STATUS_INTERNAL);
    assert_non_null(strstr(error.message, "signal 9"));
    assert_int_equal(supervisor_restarts(), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_server_that_stands_still_as_it_stops_is_killed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
