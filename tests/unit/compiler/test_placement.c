#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "compiler/cgen/placement.h"

static int64_t draw(uint64_t *seed, int64_t limit)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)(*seed >> 33) % limit;
}

static void check_placement(int64_t count, int64_t longest_life)
{
    Arena arena = {0};
    Context context;
    context_init(&context, &arena, NULL, 0);
    uint64_t seed = (uint64_t)longest_life;
    Placement **buffers = NEW_ARRAY(&arena, Placement *, count);
    for (int64_t i = 0; i < count; i++) {
        Placement *place = buffers[i] = NEW(&arena, Placement);
        place->bytes = 1 + draw(&seed, INT64_C(4) << draw(&seed, 14));
        place->first = draw(&seed, count);
        place->last = place->first + draw(&seed, longest_life);
    }
    int64_t peak = place_buffers(&context, buffers, (size_t)count, count + longest_life), top = 0,
            clashes = 0;
    for (int64_t i = 0; i < count; i++) {
        const Placement *a = buffers[i];
        assert_int_equal(a->offset % (a->bytes < LARGE_BUFFER ? SMALL_ALIGNMENT : WORKSPACE_ALIGNMENT), 0);
        top = a->offset + a->bytes > top ? a->offset + a->bytes : top;
        for (int64_t k = 0; k < i; k++) {
            const Placement *b = buffers[k];
            clashes += a->first <= b->last && b->first <= a->last && a->offset < b->offset + b->bytes &&
                       b->offset < a->offset + a->bytes;
        }
    }
    assert_int_equal(clashes, 0);
    assert_in_range(top, peak, peak + peak / 3);
    arena_free(&arena);
}

static void few_live_together(void **state)
{
    (void)state;
    check_placement(1000, 20);
}

static void a_crowd(void **state)
{
    (void)state;
    check_placement(3000, 400);
    check_placement(3000, 3000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(few_live_together), cmocka_unit_test(a_crowd)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
