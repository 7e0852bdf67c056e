#include "cache/key.h"

#include <string.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

static DigestHex key_of(const char *build, const char *name, uint8_t content, const char *pipeline,
                        const char *options)
{
    Digest chunk = digest_of(&content, 1);
    InputFile file = {name, 1, {chunk.bytes, DIGEST_SIZE}, {0}};
    JobKey key = {0};
    Error error;
    assert_int_equal(key_make(&key, build, (InputFileList){&file, 1}, pipeline, options, &error), STATUS_OK);
    key_free(&key);
    return key.job;
}

static void test_every_part_enters_the_key_on_its_own(void **state)
{
    (void)state;
    const DigestHex keys[] = {
        key_of("b", "m", 0, "p", "o"),  key_of("c", "m", 0, "p", "o"), key_of("b", "n", 0, "p", "o"),
        key_of("b", "@m", 0, "p", "o"), key_of("b", "m", 1, "p", "o"), key_of("b", "m", 0, "q", "o"),
        key_of("b", "m", 0, "p", "n"),  key_of("b", "m", 0, "po", ""), key_of("b", "m", 0, "o", "p"),
    };
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        for (size_t j = 0; j < i; j++)
            assert_string_not_equal(keys[i].text, keys[j].text);
    DigestHex again = key_of("b", "m", 0, "p", "o");
    assert_string_equal(keys[0].text, again.text);
}

static void test_the_nearest_job_explains_a_miss(void **state)
{
    (void)state;
    JobKey key = {0};
    const char *own[] = {"build", "model", "cse", "a=1\nb=2\n", ""};
    for (KeyPart part = 0; part < KEY_PART_COUNT; part++)
        heap_printf(&key.parts[part], "%s", own[part]);
    Miss miss = {0};
    miss_consider(&miss, &key, "far", (const char *[]){"old", "other", "cse", "a=1\nb=2\n", ""}, true);
    miss_consider(&miss, &key, "stranger", (const char *[]){"build", "other", "cse", "a=1\nb=2\n", ""},
                  false);
    miss_consider(&miss, &key, "near", (const char *[]){"build", "model", "cse", "a=1\nb=3\n", ""}, false);
    miss_consider(&miss, &key, "as near", (const char *[]){"build", "model", "", "a=1\nb=2\n", ""}, true);
    assert_string_equal(miss.message, "differs from job near in options (was 'b=3', now 'b=2')");
    key_free(&key);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_part_enters_the_key_on_its_own),
        cmocka_unit_test(test_the_nearest_job_explains_a_miss),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
