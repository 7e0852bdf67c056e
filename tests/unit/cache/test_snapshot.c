#include "cache/snapshot.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* Lines that compress poorly on their own, with every `dropped`-th left out. */
static Buffer make_text(unsigned lines, unsigned dropped)
{
    Buffer text = {0};
    for (unsigned i = 1; i <= lines; i++)
        if (i % dropped)
            buffer_printf(&text, "%%%u = \"nn.add\"(%%%u) loc(\"%x\")\n", i, i * 7919 % lines,
                          i * 2654435761U);
    return text;
}

static void test_a_small_edit_costs_little_and_needs_its_prefix(void **state)
{
    (void)state;
    SnapshotEncoder encoder = {0};
    for (unsigned lines = 1000; lines <= 100000; lines *= 10) {
        Buffer before = make_text(lines, lines), after = make_text(lines, 100);
        Buffer frame = {0}, decoded = {0};
        assert_true(snapshot_encode(&encoder, buffer_bytes(&before), buffer_bytes(&after), &frame));
        assert_true(frame.size < after.size / 50);
        assert_true(snapshot_decode(buffer_bytes(&before), buffer_bytes(&frame), &decoded));
        assert_int_equal(decoded.size, after.size);
        assert_memory_equal(decoded.data, after.data, after.size);
        before.data[before.size / 2] ^= 1;
        assert_false(snapshot_decode(buffer_bytes(&before), buffer_bytes(&frame), &decoded));
        buffer_free(&before);
        buffer_free(&after);
        buffer_free(&frame);
        buffer_free(&decoded);
    }
    snapshot_encoder_free(&encoder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_a_small_edit_costs_little_and_needs_its_prefix)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
