#include "compiler/ir/literal.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "compiler/ir/tensor.h"

static void print_finite(Buffer *out, Element element, double value)
{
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

void print_quoted(Buffer *out, Text text)
{
    size_t plain = 0;
    buffer_append(out, "\"", 1);
    for (size_t i = 0; i < text.size; i++) {
        unsigned char c = (unsigned char)text.data[i];
        if (c < ' ' || c > '~' || c == '"' || c == '\\') {
            buffer_append(out, text.data + plain, i - plain);
            buffer_format(out, "\\%02X", c);
            plain = i + 1;
        }
    }
    if (plain < text.size)
        buffer_append(out, text.data + plain, text.size - plain);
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
