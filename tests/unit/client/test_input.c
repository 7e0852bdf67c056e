#include "client/lib/model.h"

#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include <cmocka.h>

static void expect_plain_digests(const uint8_t *data, size_t size)
{
    int file = memfd_create("model", 0);
    assert_int_equal(write(file, data, size), size);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    Digest *expected = calloc(chunk_count(size) + 1, sizeof *expected);
    digest_chunks(data, size, expected);

    Inputs inputs = {0};
    InputFileList list;
    assert_int_equal(inputs_add_path(&inputs, "on disk", path), STATUS_OK);
    assert_int_equal(inputs_add_bytes(&inputs, "in memory", data, size), STATUS_OK);
    assert_int_equal(inputs_describe(&inputs, &(Task){.silent = true}, &list), STATUS_OK);
    assert_int_equal(list.count, 2);
    for (size_t i = 0; i < list.count; i++) {
        assert_int_equal(list.items[i].size, size);
        assert_int_equal(list.items[i].chunks.size, chunk_count(size) * sizeof(Digest));
        assert_memory_equal(list.items[i].chunks.data, expected, list.items[i].chunks.size);
    }
    inputs_free(&inputs);
    free(expected);
    close(file);
}

static void every_way_of_hashing_agrees(void **state)
{
    (void)state;
    enum { LARGEST = 33 * CHUNK_SIZE + 5 };
    static const size_t sizes[] = {0, 1, CHUNK_SIZE / 2, CHUNK_SIZE - 1, CHUNK_SIZE, CHUNK_SIZE + 1, LARGEST};
    uint8_t *data = malloc(LARGEST);
    for (size_t i = 0; i < LARGEST; i++)
        data[i] = (uint8_t)(i % 251);
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        expect_plain_digests(data, sizes[i]);
    free(data);
}

static Digest describe_file(SmeltClient *client, const char *path)
{
    Inputs inputs = {0};
    InputFileList list;
    Digest digest;
    assert_int_equal(inputs_add_path(&inputs, "model", path), STATUS_OK);
    assert_int_equal(inputs_describe(&inputs, &(Task){.client = client}, &list), STATUS_OK);
    memcpy(&digest, list.items[0].chunks.data, sizeof digest);
    inputs_free(&inputs);
    return digest;
}

static void a_small_file_that_one_client_sees_again_has_its_current_digest(void **state)
{
    (void)state;
    char path[] = "/tmp/smelt-test-XXXXXX";
    close(mkstemp(path));
    SmeltClient *client = smelt_client_new();
    for (int version = 0; version < 4; version++) {
        int file = open(path, O_WRONLY);
        assert_int_equal(write(file, &version, sizeof version), sizeof version);
        assert_int_equal(futimens(file, (struct timespec[]){{1, 0}, {1, 0}}), 0);
        close(file);
        /* This one lies long enough to be remembered. */
        for (time_t settled = time(NULL) + 3; version == 1 && time(NULL) < settled;)
            usleep(10 * 1000);
        Digest expected = digest_of(&version, sizeof version);
        for (int i = 0; i < 2; i++) {
            Digest found = describe_file(client, path);
            assert_true(digest_equal(&found, &expected));
        }
    }
    smelt_client_free(client);
    unlink(path);
}

static void names_that_climb_or_are_absolute_are_refused(void **state)
{
    (void)state;
    static const char *const inside[] = {"a", "a/b", "./a", "a//b", "..a", "a..", "a/.../b"};
    static const char *const outside[] = {"", "/a", "..", "../a", "a/..", "a/../../b"};
    for (size_t i = 0; i < sizeof inside / sizeof *inside; i++)
        assert_true(path_stays_inside(inside[i]));
    for (size_t i = 0; i < sizeof outside / sizeof *outside; i++)
        assert_false(path_stays_inside(outside[i]));
}

static void a_label_is_the_last_name_that_says_something(void **state)
{
    (void)state;
    static const char *const cases[][2] = {{"a/b.pb", "b.pb"},
                                           {"a/b//", "b"},
                                           {"a/b/saved_model.pb", "b"},
                                           {"saved_model.pb", "saved_model.pb"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char *label = model_label(cases[i][0]);
        assert_string_equal(label, cases[i][1]);
        free(label);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_way_of_hashing_agrees),
        cmocka_unit_test(a_small_file_that_one_client_sees_again_has_its_current_digest),
        cmocka_unit_test(names_that_climb_or_are_absolute_are_refused),
        cmocka_unit_test(a_label_is_the_last_name_that_says_something),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
