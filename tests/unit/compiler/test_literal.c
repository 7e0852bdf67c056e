#include "compiler/ir/literal.h"

#include <math.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

static void check_float(Buffer *out, float value)
{
    char expected[40];
    (void)snprintf(expected, sizeof expected, "%.7g", value);
    if ((float)strtod(expected, NULL) != value)
        (void)snprintf(expected, sizeof expected, "%.9g", value);
    size_t mantissa = strcspn(expected, "e");
    if (!strchr(expected, '.')) {
        memmove(expected + mantissa + 2, expected + mantissa, strlen(expected + mantissa) + 1);
        expected[mantissa] = '.';
        expected[mantissa + 1] = '0';
    }
    out->size = 0;
    print_number(out, ELEMENT_F32, &value);
    assert_string_equal(out->data, expected);
}

static void floats_are_printed_as_printf_does(void **state)
{
    (void)state;
    Arena arena = {0};
    Buffer out = {.arena = &arena};
    for (uint32_t bits = 0; bits < 0x7F800000; bits += 40009) {
        float value;
        memcpy(&value, &bits, sizeof value);
        check_float(&out, value);
        check_float(&out, -value);
    }
    for (int exponent = -6; exponent < 9; exponent++) {
        float power = (float)pow(10, exponent);
        check_float(&out, power);
        check_float(&out, nextafterf(power, 0));
        check_float(&out, nextafterf(power, INFINITY));
    }
    for (int i = 0; i < 4096; i++) /* among them, ties */
        check_float(&out, (float)i / 1024);
    arena_free(&arena);
}

static void a_byte_is_escaped_wherever_it_stands(void **state)
{
    (void)state;
    Arena arena = {0};
    for (size_t size = 1; size <= 40; size++) {
        for (size_t place = 0; place < size; place++) {
            for (const char *odd = "\"\\\x1F\x7F\x80\xFF"; *odd; odd++) {
                char text[40];
                memset(text, 'a', sizeof text);
                text[place] = *odd;
                Buffer out = {.arena = &arena};
                print_quoted(&out, (Text){text, size});
                assert_string_equal(out.data, string_format(&arena, "\"%.*s\\%02X%.*s\"", (int)place, text,
                                                            (unsigned char)*odd, (int)(size - place - 1),
                                                            text + place + 1));
            }
        }
    }
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(floats_are_printed_as_printf_does),
        cmocka_unit_test(a_byte_is_escaped_wherever_it_stands),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
