#include "cache/store.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

enum { CHUNKS = 200, SIZE = 16 << 10, LIMIT = 8 << 20 };

static void add_chunks(Store *store)
{
    static uint8_t data[SIZE];
    for (int i = 0; i < CHUNKS; i++) {
        data[0] = (uint8_t)i;
        Digest digest = digest_of(data, SIZE);
        Chunk chunk = {{digest.bytes, DIGEST_SIZE}, {data, SIZE}};
        assert_int_equal(store_put_outputs(store, "job", (ChunkList){&chunk, 1}, &(Error){0}), STATUS_OK);
    }
}

static void a_full_log_is_emptied_during_a_long_check(void **state)
{
    (void)state;
    char folder[] = "/tmp/smelt-verify-XXXXXX", path[sizeof folder + 16];
    Store *store;
    VerifyReply outcome;
    atomic_bool abandon = false;
    Error error = {0};
    assert_non_null(mkdtemp(folder));
    assert_int_equal(store_open(folder, LIMIT, NULL, &store, &error), STATUS_OK);
    add_chunks(store);
    assert_true(store_needs_maintenance(store));
    assert_int_equal(store_verify(store, &abandon, &outcome, &error), STATUS_OK);
    assert_int_equal(outcome.chunks, CHUNKS);
    assert_int_equal(outcome.damaged_chunks, 0);
    assert_false(store_needs_maintenance(store));
    store_close(store);
    const char *const endings[] = {"", "-chunks", "-wal", "-shm"};
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        snprintf(path, sizeof path, "%s/cache.db%s", folder, endings[i]);
        unlink(path);
    }
    rmdir(folder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_full_log_is_emptied_during_a_long_check)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
