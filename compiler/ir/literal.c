#include "compiler/ir/literal.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "compiler/ir/tensor.h"

static const double powers_of_ten[] = {1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12};

/* Gives what print_finite does for a float from 1e-4 up to 1e6, many times sooner. In that range its product
 * with each of the powers is exact in a double, so it is rounded once, as by printf. */
static bool print_common_float(Buffer *out, double value)
{
    enum { FEWEST_DECIMALS = 1, MOST_DECIMALS = 10 }; /* for seven digits */
    double size = fabs(value);
    int decimals = FEWEST_DECIMALS;
    while (size && decimals <= MOST_DECIMALS && size * powers_of_ten[decimals] < 1e6)
        decimals++;
    if (size >= 1e6 || decimals > MOST_DECIMALS)
        return false;
    if ((float)(rint(size * powers_of_ten[decimals]) / powers_of_ten[decimals]) != size)
        decimals += 2;
    uint32_t number = (uint32_t)rint(size * powers_of_ten[decimals]);
    for (; decimals > 1 && number % 10 == 0; decimals--)
        number /= 10;
    char digits[24], *first = digits + sizeof digits;
    for (; number || decimals >= 0; number /= 10) {
        *--first = (char)('0' + number % 10);
        if (--decimals == 0)
            *--first = '.';
    }
    if (signbit(value))
        *--first = '-';
    buffer_append(out, first, (size_t)(digits + sizeof digits - first));
    return true;
}

static void print_finite(Buffer *out, Element element, double value)
{
    if (element == ELEMENT_F32 && print_common_float(out, value))
        return;
    char digits[32];
    Scalar scalar;
    Tensor rounded = scalar_tensor(&scalar, element);
    (void)snprintf(digits, sizeof digits, "%.7g", value);
    tensor_set_float(&rounded, 0, strtod(digits, NULL));
    if (tensor_get_float(&rounded, 0) != value)
        (void)snprintf(digits, sizeof digits, "%.*g", element == ELEMENT_F64 ? 17 : 9, value);
    /* MLIR tells a float from an integer by its point. */
    size_t mantissa = strcspn(digits, "e");
    buffer_append(out, digits, mantissa);
    buffer_append_string(out, strchr(digits, '.') ? "" : ".0");
    buffer_append_string(out, digits + mantissa);
}

void print_number(Buffer *out, Element element, const void *data)
{
    Scalar scalar;
    Tensor tensor = scalar_tensor(&scalar, element);
    memcpy(tensor.data, data, element_info[element].size);
    if (element == ELEMENT_BOOL)
        buffer_append_string(out, scalar.data.u8 ? "true" : "false");
    else if (element == ELEMENT_U64)
        buffer_format(out, "%" PRIu64, scalar.data.u64);
    else if (!element_info[element].is_float)
        buffer_append_integer(out, tensor_get_integer(&tensor, 0));
    else if (isfinite(tensor_get_float(&tensor, 0)))
        print_finite(out, element, tensor_get_float(&tensor, 0));
    else
        buffer_format(out, "0x%" PRIX64, scalar.data.u64);
}

static bool needs_escape(char c)
{
    return c < ' ' || c > '~' || c == '"' || c == '\\';
}

typedef signed char Letters __attribute__((vector_size(16)));

/* Long names, such as those of sources, are most of a snapshot. */
static bool needs_escapes(Text text)
{
    Letters found = {0}, letters;
    if (text.size < sizeof letters) {
        bool needs = false;
        for (size_t i = 0; i < text.size; i++)
            needs |= needs_escape(text.data[i]);
        return needs;
    }
    for (size_t i = 0, last = text.size - sizeof letters; i < text.size; i += sizeof letters) {
        memcpy(&letters, text.data + (i < last ? i : last), sizeof letters);
        found |= (letters < ' ') | (letters > '~') | (letters == '"') | (letters == '\\');
    }
    uint64_t halves[2];
    memcpy(halves, &found, sizeof halves);
    return halves[0] || halves[1];
}

void print_quoted(Buffer *out, Text text)
{
    if (text.size && !needs_escapes(text)) {
        char *room = buffer_reserve(out, text.size + 2);
        out->size += text.size + 2;
        room[0] = room[text.size + 1] = '"';
        memcpy(room + 1, text.data, text.size);
        return;
    }
    buffer_append(out, "\"", 1);
    for (size_t i = 0; i < text.size; i++) {
        if (needs_escape(text.data[i]))
            buffer_format(out, "\\%02X", (unsigned char)text.data[i]);
        else
            buffer_append(out, text.data + i, 1);
    }
    buffer_append(out, "\"", 1);
}

void print_name(Buffer *out, const char *name)
{
    size_t size = 0;
    while (is_identifier_part(name[size]))
        size++;
    if (is_identifier_start(name[0]) && !name[size])
        buffer_append(out, name, size);
    else
        print_quoted(out, text_of(name));
}
