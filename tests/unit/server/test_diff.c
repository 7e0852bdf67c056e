#include "server/diff.h"

#include <stdlib.h>
#include <string.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

static HeapBuffer diff_of(const char *before, const char *after)
{
    HeapBuffer diff = {0};
    diff_unified((Bytes){(const uint8_t *)before, strlen(before)},
                 (Bytes){(const uint8_t *)after, strlen(after)}, &diff);
    return diff;
}

static void expect_diff(const char *before, const char *after, const char *expected)
{
    HeapBuffer diff = diff_of(before, after);
    assert_string_equal(heap_text(&diff), expected);
    heap_free(&diff);
}

static void test_the_format_is_that_of_diff(void **state)
{
    (void)state;
    expect_diff("a\n", "a\n", "");
    expect_diff("", "", "");
    expect_diff("", "a\n", "@@ -0,0 +1,1 @@\n+a\n");
    expect_diff("a\n", "", "@@ -1,1 +0,0 @@\n-a\n");
    expect_diff("a\n", "a", "@@ -1,1 +1,1 @@\n-a\n+a\n\\ No newline at end of file\n");
    expect_diff("x\n1\n2\n3\n4\n5\n6\n7\n", "1\n2\n3\n4\n5\n6\n7\ny\n",
                "@@ -1,4 +1,3 @@\n-x\n 1\n 2\n 3\n@@ -6,3 +5,4 @@\n 5\n 6\n 7\n+y\n");
    expect_diff("x\n1\n2\n3\n4\n5\n6\n", "1\n2\n3\n4\n5\n6\ny\n",
                "@@ -1,7 +1,7 @@\n-x\n 1\n 2\n 3\n 4\n 5\n 6\n+y\n");
}

static void test_a_moved_line_leaves_the_rest_alone(void **state)
{
    (void)state;
    expect_diff("a\n}\nb\n}\nc\n", "c\na\n}\nb\n}\n", "@@ -1,5 +1,5 @@\n+c\n a\n }\n b\n }\n-c\n");
}

static size_t line_size(const char *line)
{
    return strcspn(line, "\n") + 1;
}

static HeapBuffer apply(const char *before, const char *diff)
{
    HeapBuffer after = {0};
    long done = 0;
    for (; *diff; diff += line_size(diff)) {
        if (*diff == '@') {
            for (long start = strtol(diff + 4, NULL, 10); done + 1 < start;
                 done++, before += line_size(before))
                heap_append(&after, before, line_size(before));
            continue;
        }
        if (*diff != '-')
            heap_append(&after, diff + 1, line_size(diff + 1));
        if (*diff != '+') {
            assert_memory_equal(before, diff + 1, line_size(diff + 1));
            before += line_size(before);
            done++;
        }
    }
    heap_append(&after, before, strlen(before));
    return after;
}

static unsigned next_random(uint64_t *seed, unsigned bound)
{
    *seed = *seed * 6364136223846793005 + 1442695040888963407;
    return (unsigned)(*seed >> 33) % bound;
}

/* Returns the diff's size. */
static size_t check_random_edit(uint64_t *seed, unsigned lines, unsigned kinds, unsigned rarity)
{
    HeapBuffer before = {0}, after = {0};
    for (unsigned i = 0; i < lines; i++) {
        unsigned kind = next_random(seed, kinds);
        if (next_random(seed, rarity))
            heap_printf(&before, "%u\n", kind);
        if (next_random(seed, rarity))
            heap_printf(&after, "%u\n", kind);
    }
    HeapBuffer diff = diff_of(heap_text(&before), heap_text(&after));
    HeapBuffer patched = apply(heap_text(&before), heap_text(&diff));
    assert_string_equal(heap_text(&patched), heap_text(&after));
    size_t size = diff.size;
    heap_free(&before);
    heap_free(&after);
    heap_free(&diff);
    heap_free(&patched);
    return size;
}

static void test_applying_the_diff_gives_the_new_text(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (unsigned round = 0; round < 2000; round++)
        check_random_edit(&seed, round % 80, 2 + round % 101, 2 + round % 13);
}

static void test_a_large_text_gets_a_small_diff(void **state)
{
    (void)state;
    uint64_t seed = 2;
    /* About 40 lines differ, each shown with six of context. */
    assert_in_range(check_random_edit(&seed, 20000, 1000000, 1000), 1, 6000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_format_is_that_of_diff),
        cmocka_unit_test(test_a_moved_line_leaves_the_rest_alone),
        cmocka_unit_test(test_applying_the_diff_gives_the_new_text),
        cmocka_unit_test(test_a_large_text_gets_a_small_diff),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
