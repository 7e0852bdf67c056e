#include "server/snapshot_queue.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { ROWS = 24 };

/* Every third row, and the last, has no text. */
static Bytes make_text(HeapBuffer *text, size_t row, size_t lines)
{
    heap_truncate(text, 0);
    for (size_t i = 0; row % 3 != 2 && i < lines; i++)
        heap_printf(text, "%%%zu = \"nn.add\"(%%%zu)\n", i, i * (row + 1) % 1009);
    return heap_bytes(text);
}

/* The sizes need no thread, need one, and fill the queue. */
static void frames_give_their_texts_back_in_order(void **state)
{
    (void)state;
    for (size_t lines = 3; lines <= 30000; lines *= 100) {
        SnapshotQueue queue = {0};
        HeapBuffer text = {0}, previous = {0};
        for (size_t row = 0; row < ROWS; row++)
            if (make_text(&text, row, lines).size)
                assert_true(snapshot_queue_add(&queue, row, heap_bytes(&text)));
        const HeapBuffer *frames;
        assert_true(snapshot_queue_finish(&queue, ROWS, &frames));
        for (size_t row = 0; row < ROWS; row++) {
            if (!make_text(&text, row, lines).size) {
                assert_int_equal(frames[row].size, 0);
                continue;
            }
            HeapBuffer decoded = {0};
            assert_true(snapshot_decode(heap_bytes(&previous), heap_bytes(&frames[row]), &decoded));
            assert_int_equal(decoded.size, text.size);
            assert_memory_equal(decoded.data, text.data, text.size);
            heap_free(&previous);
            previous = decoded;
        }
        heap_free(&previous);
        heap_free(&text);
        snapshot_queue_free(&queue);
    }
}

static void an_unfinished_queue_can_be_freed(void **state)
{
    (void)state;
    SnapshotQueue queue = {0};
    HeapBuffer text = {0};
    for (size_t row = 0; row < ROWS; row++)
        assert_true(snapshot_queue_add(&queue, row, make_text(&text, 0, 3000)));
    snapshot_queue_free(&queue);
    heap_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_give_their_texts_back_in_order),
        cmocka_unit_test(an_unfinished_queue_can_be_freed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
