#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "compiler/formats/flatbuffer_builder.h"

static uint64_t load(Text file, size_t at, size_t size)
{
    uint64_t value = 0;
    assert_true(at + size <= file.size);
    assert_int_equal(at % size, 0);
    memcpy(&value, file.data + at, size);
    return value;
}

static size_t follow(Text file, size_t at)
{
    return at + load(file, at, 4);
}

static size_t vtable_of(Text file, size_t table)
{
    return (size_t)((int64_t)table - (int32_t)load(file, table, 4));
}

/* 0 if the field is absent. */
static size_t field_of(Text file, size_t table, size_t field)
{
    size_t vtable = vtable_of(file, table), entry = 4 + 2 * field;
    size_t offset = entry < load(file, vtable, 2) ? load(file, vtable + entry, 2) : 0;
    return offset ? table + offset : 0;
}

static void fields_reach_the_tail(void **state)
{
    (void)state;
    Arena arena = {0};
    FlatBuilder builder = {.arena = &arena};
    FlatRef name = flat_string(&builder, "seven");
    flat_begin_table(&builder);
    flat_add_byte(&builder, 0, 7, 0);
    flat_add_int(&builder, 1, 1, 1);
    flat_add_tail_position(&builder, 2, UINT64_C(5) << 30);
    flat_add_ref(&builder, 3, flat_tail_vector(12));
    flat_add_ref(&builder, 4, name);
    Text file = flat_finish(&builder, flat_end_table(&builder), "TEST");

    size_t root = follow(file, 0);
    assert_memory_equal(file.data + 4, "TEST", 4);
    assert_int_equal(file.size % FLAT_TAIL_ALIGNMENT, 0);
    assert_int_equal(load(file, field_of(file, root, 0), 1), 7);
    assert_int_equal(field_of(file, root, 1), 0);
    assert_int_equal(load(file, field_of(file, root, 2), 8), file.size + (UINT64_C(5) << 30));
    assert_int_equal(follow(file, field_of(file, root, 3)), file.size + 12);
    assert_string_equal(file.data + follow(file, field_of(file, root, 4)) + 4, "seven");
    arena_free(&arena);
}

static void many_tables_share_one_vtable(void **state)
{
    (void)state;
    enum { COUNT = 3000 };
    Arena arena = {0};
    FlatBuilder builder = {.arena = &arena};
    FlatRef tables[COUNT];
    for (int i = 0; i < COUNT; i++) {
        flat_begin_table(&builder);
        flat_add_int(&builder, 0, i, -1);
        tables[i] = flat_end_table(&builder);
    }
    Text file = flat_finish(&builder, flat_ref_vector(&builder, tables, COUNT), "TEST");

    size_t list = follow(file, 0);
    assert_int_equal(load(file, list, 4), COUNT);
    for (size_t i = 0; i < COUNT; i++) {
        size_t table = follow(file, list + 4 + 4 * i);
        assert_int_equal(load(file, field_of(file, table, 0), 4), i);
        assert_int_equal(vtable_of(file, table), vtable_of(file, follow(file, list + 4)));
    }
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_reach_the_tail),
        cmocka_unit_test(many_tables_share_one_vtable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
