/* The wire format, the text format, and the checkpoint's checksum. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "compiler/formats/crc32c.h"
#include "compiler/formats/protobuf_text.h"

#define BYTES(literal) ((Text){literal, sizeof(literal) - 1})

static void fields_of_every_wire_type(void **state)
{
    (void)state;
    ProtobufFile file = {0};
    Protobuf message = {&file, BYTES("\x08\xac\x02"
                                     "\x12\x02hi"
                                     "\x1d\x00\x00\xc0\x3f"
                                     "\x21\x01\x00\x00\x00\x00\x00\x00\x01"
                                     "\x28\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01")};
    assert_int_equal(protobuf_integer(message, 1), 300);
    assert_true(text_is(protobuf_string(message, 2), "hi"));
    assert_true(protobuf_float((uint64_t)protobuf_integer(message, 3)) == 1.5F);
    assert_int_equal(protobuf_integer(message, 4), 0x0100000000000001);
    assert_int_equal(protobuf_integer(message, 5), -1);
    assert_false(protobuf_present(protobuf_message(message, 6)));
    assert_false(file.corrupt);
}

static void packed_and_single_numbers_mix(void **state)
{
    (void)state;
    ProtobufFile file = {0};
    Protobuf message = {&file, BYTES("\x08\x01\x0a\x00\x10\x09\x0a\x02\x02\x03\x08\x04")};
    uint64_t digits = 0;
    FOR_EACH_NUMBER(item, message, 1, PROTOBUF_VARINT)
        digits = digits * 10 + item.value;
    assert_int_equal(digits, 1234);
}

static void malformed_bytes_mark_the_file(void **state)
{
    (void)state;
    const Text cases[] = {
        BYTES("\x08"),         BYTES("\x08\x80"),
        BYTES("\x00\x00"),     BYTES("\x0b"),
        BYTES("\x0d\x01"),     BYTES("\x0a\x03hi"),
        BYTES("\x0a\x01\x80"), BYTES("\x0a\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"),
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ProtobufFile file = {0};
        ProtobufNumbers numbers = protobuf_numbers((Protobuf){&file, cases[i]}, 1, PROTOBUF_VARINT);
        assert_false(protobuf_next_number(&numbers));
        assert_true(file.corrupt);
    }
}

static const TextField tree[] = {
    {.name = "size", .number = 1, .kind = TEXT_FIELD_INTEGER},
    {.name = "name", .number = 2, .kind = TEXT_FIELD_STRING},
    {.name = "rate", .number = 3, .kind = TEXT_FIELD_FLOAT},
    {.name = "child", .number = 4, .kind = TEXT_FIELD_MESSAGE, .message = tree},
    {.name = "note", .kind = TEXT_FIELD_IGNORED},
    {0},
};

static void text_becomes_wire_format(void **state)
{
    (void)state;
    Arena arena = {0};
    Diagnostics diagnostics = {.arena = &arena};
    ProtobufFile file = {0};
    Protobuf message = {.file = &file};
    const char *text = "\xef\xbb\xbf# comment\r\nnote { [a.b/c] { x: [1, 'y'] } }; size: [-0x10, 010],\r\n"
                       "child: [{rate: -2.5e1f}, <name: 'a\\101\\x42' \"#\\u00e9\\n\">]";
    assert_true(protobuf_from_text(&diagnostics, "f", text_of(text), tree, &message.bytes));
    assert_int_equal(protobuf_integer(message, 1), -16);
    assert_int_equal(protobuf_count(message, 1), 2);
    ProtobufField child = protobuf_start(message);
    assert_true(protobuf_next_numbered(&child, 4));
    assert_true(protobuf_float((uint64_t)protobuf_integer(child.content, 3)) == -25);
    assert_true(protobuf_next_numbered(&child, 4));
    assert_true(text_is(protobuf_string(child.content, 2), "aAB#\xc3\xa9\n"));
    assert_false(file.corrupt);
    arena_free(&arena);
}

static void text_errors_have_a_place(void **state)
{
    (void)state;
    static const struct {
        const char *text, *location, *message;
    } cases[] = {
        {"size: 1\nsize: 1.5", "f:2:7", "a whole number"},
        {"size: 99999999999999999999", "f:1:7", "64 bits"},
        {"size 1", "f:1:6", "':'"},
        {"child { size: 1", "f:1:16", "truncated"},
        {"child { size: 1 >", "f:1:17", "closing bracket"},
        {"name: 'a\nb'", "f:1:9", "closing quote"},
        {"name: '\\q'", "f:1:9", "escape"},
        {"  sise: 1", "f:1:3", "did you mean 'size'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Arena arena = {0};
        Diagnostics diagnostics = {.arena = &arena};
        assert_false(protobuf_from_text(&diagnostics, "f", text_of(cases[i].text), tree, &(Text){0}));
        assert_string_equal(diagnostics.list.items[0].location, cases[i].location);
        assert_non_null(strstr(diagnostics.list.items[0].message, cases[i].message));
        arena_free(&arena);
    }
}

static void crc_is_the_same_at_every_size_and_in_pieces(void **state)
{
    (void)state;
    assert_int_equal(crc32c(0, BYTES("123456789")), 0xe3069283);
    static char data[100000];
    for (size_t i = 0; i < sizeof data; i++)
        data[i] = (char)(i * i >> 5);
    for (size_t size = 0; size < sizeof data; size += 1 + size / 3) {
        uint32_t whole = crc32c_portable(0, (Text){data + 1, size});
        uint32_t start = crc32c(0, (Text){data + 1, size / 4});
        assert_int_equal(crc32c(start, (Text){data + 1 + size / 4, size - size / 4}), whole);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_of_every_wire_type),
        cmocka_unit_test(packed_and_single_numbers_mix),
        cmocka_unit_test(malformed_bytes_mark_the_file),
        cmocka_unit_test(text_becomes_wire_format),
        cmocka_unit_test(text_errors_have_a_place),
        cmocka_unit_test(crc_is_the_same_at_every_size_and_in_pieces),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
