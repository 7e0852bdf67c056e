#include "proto/digest.h"

#include <string.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

static void test_known_digests(void **state)
{
    (void)state;
    assert_string_equal(digest_hex_of((Bytes){(const uint8_t *)"abc", 3}).text,
                        "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    assert_string_equal(digest_hex_of((Bytes){0}).text,
                        "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
}

static void test_parse_takes_exactly_a_digest(void **state)
{
    (void)state;
    Digest parsed, expected = digest_of("abc", 3);
    assert_true(digest_parse("BA7816BF8F01CFEA414140DE5DAE2223b00361a396177a9cb410ff61f20015ad", &parsed));
    assert_true(digest_equal(&parsed, &expected));
    assert_false(digest_parse("ba7816bf", &parsed));
    assert_false(digest_parse("ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad0", &parsed));
    assert_false(digest_parse("ga7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad", &parsed));
}

static void test_the_last_chunk_is_the_short_one(void **state)
{
    (void)state;
    static uint8_t data[CHUNK_SIZE + 3];
    data[CHUNK_SIZE] = 'a', data[CHUNK_SIZE + 1] = 'b', data[CHUNK_SIZE + 2] = 'c';
    assert_int_equal(chunk_count(0), 0);
    assert_int_equal(chunk_count(CHUNK_SIZE), 1);
    assert_int_equal(chunk_count(sizeof data), 2);
    Digest chunks[2], last = digest_of("abc", 3);
    digest_chunks(data, sizeof data, chunks);
    assert_true(digest_equal(&chunks[1], &last));
}

static void test_chunks_hashed_together_have_the_digests_that_they_have_alone(void **state)
{
    (void)state;
    static uint8_t memory[1 + (DIGEST_LANES + 5) * CHUNK_SIZE + 7];
    for (size_t i = 0; i < sizeof memory; i++)
        memory[i] = (uint8_t)(i * 2654435761U >> 19);
    const uint8_t *data = memory + 1; /* not aligned */
    Digest chunks[DIGEST_LANES + 6];
    digest_chunks(data, sizeof memory - 1, chunks);
    for (size_t i = 0; i < DIGEST_LANES + 6; i++) {
        Digest alone = digest_of(data + i * CHUNK_SIZE, chunk_size_at(sizeof memory - 1, i));
        assert_true(digest_equal(&chunks[i], &alone));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_known_digests),
        cmocka_unit_test(test_parse_takes_exactly_a_digest),
        cmocka_unit_test(test_the_last_chunk_is_the_short_one),
        cmocka_unit_test(test_chunks_hashed_together_have_the_digests_that_they_have_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
