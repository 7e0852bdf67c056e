/* Types, numbers and users' names, as C spells them. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "compiler/cgen/write/writer.h"

enum { LONGEST_IDENTIFIER = 200, LONGEST_COMMENT = 200 };

const char *c_type(Element element)
{
    static const char *const names[ELEMENT_OPAQUE + 1] = {
        [ELEMENT_BOOL] = "uint8_t", [ELEMENT_I8] = "int8_t",     [ELEMENT_I16] = "int16_t",
        [ELEMENT_I32] = "int32_t",  [ELEMENT_I64] = "int64_t",   [ELEMENT_U8] = "uint8_t",
        [ELEMENT_U16] = "uint16_t", [ELEMENT_U32] = "uint32_t",  [ELEMENT_U64] = "uint64_t",
        [ELEMENT_F16] = "uint16_t", [ELEMENT_BF16] = "uint16_t", [ELEMENT_F32] = "float",
        [ELEMENT_F64] = "double",   [ELEMENT_OPAQUE] = "void"};
    return names[element];
}

static const char *real_number(Context *context, double number, bool is_double)
{
    if (!isfinite(number))
        return isnan(number) ? "NAN" : number < 0 ? "-INFINITY" : "INFINITY";
    const char *digits = string_format(context->arena, "%.7g", number);
    if (is_double ? strtod(digits, NULL) != number : strtof(digits, NULL) != (float)number)
        digits = string_format(context->arena, "%.*g", is_double ? 17 : 9, number);
    return string_format(context->arena, "%s%s%s", digits, strpbrk(digits, ".e") ? "" : ".0",
                         is_double ? "" : "f");
}

const char *c_float(Context *context, double number)
{
    return real_number(context, (float)number, false);
}

const char *c_number(Context *context, Element element, const void *data)
{
    Scalar scalar;
    Tensor tensor = scalar_tensor(&scalar, element_is_half(element) ? ELEMENT_U16 : element);
    memcpy(tensor.data, data, element_info[element].size);
    if (type_is_float(tensor.type))
        return real_number(context, tensor_get_float(&tensor, 0), element == ELEMENT_F64);
    int64_t number = tensor_get_integer(&tensor, 0);
    if (!element_info[tensor.type->element].is_signed)
        return string_format(context->arena, "%" PRIu64 "u", (uint64_t)number);
    return number == INT64_MIN ? "INT64_MIN" : string_format(context->arena, "%" PRId64, number);
}

const char *c_identifier(Context *context, const char *name, const char *otherwise)
{
    Buffer out = {.arena = context->arena};
    bool after_gap = false;
    for (const char *c = name; *c && out.size < LONGEST_IDENTIFIER; c++) {
        if (!ascii_is_letter(*c) && !ascii_is_digit(*c)) {
            after_gap = true;
            continue;
        }
        if (!out.size && ascii_is_digit(*c))
            buffer_format(&out, "%s_", otherwise);
        else if (out.size && after_gap)
            buffer_append_string(&out, "_");
        buffer_append(&out, c, 1);
        after_gap = false;
    }
    return out.size ? out.data : otherwise;
}

static const char *change_case(Context *context, const char *identifier, char from, char to)
{
    char *copy = text_to_string(context->arena, text_of(identifier));
    for (char *c = copy; *c; c++)
        if (*c >= from && *c <= from + ('z' - 'a'))
            *c = (char)(*c - from + to);
    return copy;
}

const char *c_upper_case(Context *context, const char *identifier)
{
    return change_case(context, identifier, 'a', 'A');
}

/* The keywords of C and C++, and the lower-case macros that compilers and standard headers define. */
static bool is_reserved(Context *context, const char *name)
{
    static const char words[] =
        " alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await "
        "co_return"
        " co_yield compl complex concept const const_cast consteval constexpr constinit continue decltype "
        "default"
        " delete do double dynamic_cast else enum errno explicit export extern false float for friend goto "
        "i386 if"
        " imaginary inline int linux long math_errhandling mutable namespace new noexcept noreturn not not_eq"
        " nullptr operator or or_eq private protected public register reinterpret_cast requires restrict "
        "return"
        " short signed sizeof static static_assert static_cast stderr stdin stdout struct switch template "
        "this"
        " thread_local throw true try typedef typeid typename typeof typeof_unqual union unix unsigned using"
        " virtual void volatile while workspace xor xor_eq ";
    return strstr(words, string_format(context->arena, " %s ", name)) || text_ends_with(text_of(name), "_t");
}

const char *c_unique_name(Context *context, Map *taken, const char *name, const char *otherwise)
{
    const char *stem = change_case(context, c_identifier(context, name, otherwise), 'A', 'a'), *unique = stem;
    for (size_t number = taken->count; is_reserved(context, unique) || map_get(taken, text_of(unique));
         number++)
        unique = string_format(context->arena, "%s_%zu", stem, number);
    *map_slot(context->arena, taken, text_of(unique)) = (void *)unique;
    return unique;
}

/* Only ASCII is kept, since compilers warn of some other characters even in comments. */
const char *c_comment(Context *context, const char *text)
{
    char *copy = text_to_string(context->arena, (Text){text, strnlen(text, LONGEST_COMMENT)});
    for (char *c = copy; *c; c++)
        if (*c < ' ' || *c > '~' || *c == '*' || *c == '\\' || *c == '?')
            *c = '_';
    return copy;
}
