#include "cache/snapshot.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* Lines that compress poorly on their own, with every `dropped`-th left out. */
static HeapBuffer make_text(unsigned lines, unsigned dropped)
{
    HeapBuffer text = {0};
    for (unsigned i = 1; i <= lines; i++)
        if (i % dropped)
            heap_printf(&text, "%%%u = \"nn.add\"(%%%u) loc(\"%x\")\n", i, i * 7919 % lines, i * 2654435761U);
    return text;
}

static void test_a_small_edit_costs_little_and_needs_its_prefix(void **state)
{
    (void)state;
    SnapshotEncoder encoder = {0};
    for (unsigned lines = 1000; lines <= 100000; lines *= 10) {
        HeapBuffer before = make_text(lines, lines), after = make_text(lines, 100);
        HeapBuffer frame = {0}, decoded = {0};
        assert_true(snapshot_encode(&encoder, heap_bytes(&before), heap_bytes(&after), &frame));
        assert_true(frame.size < after.size / 50);
        assert_true(snapshot_decode(heap_bytes(&before), heap_bytes(&frame), &decoded));
        assert_int_equal(decoded.size, after.size);
        assert_memory_equal(decoded.data, after.data, after.size);
        before.data[before.size / 2] ^= 1;
        assert_false(snapshot_decode(heap_bytes(&before), heap_bytes(&frame), &decoded));
        heap_free(&before);
        heap_free(&after);
        heap_free(&frame);
        heap_free(&decoded);
    }
    snapshot_encoder_free(&encoder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_a_small_edit_costs_little_and_needs_its_prefix)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
