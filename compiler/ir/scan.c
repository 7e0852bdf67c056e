#include <stdlib.h>

#include "compiler/ir/literal.h"
#include "compiler/ir/parser.h"

bool scan_error(Parser *p, const char *place, const char *format, ...)
{
    Buffer message = {.arena = p->context->arena};
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&message, format, arguments);
    va_end(arguments);
    report_error_in_text(p->context->diagnostics, p->file, p->text, (size_t)(place - p->text.data), "%s",
                         message.data);
    p->next = p->end;
    return false;
}

char scan_peek(Parser *p)
{
    if (failed(p->context))
        p->next = p->end;
    while (p->next < p->end) {
        if (ascii_is_space(*p->next)) {
            p->next++;
        } else if (*p->next == '/' && p->end - p->next > 1 && p->next[1] == '/') {
            while (p->next < p->end && *p->next != '\n' && *p->next != '\r')
                p->next++;
        } else {
            return *p->next;
        }
    }
    return 0;
}

static Text rest_of(const Parser *p)
{
    return (Text){p->next, (size_t)(p->end - p->next)};
}

bool scan_accept(Parser *p, const char *punctuation)
{
    if (scan_peek(p) != punctuation[0] || !text_starts_with(rest_of(p), punctuation))
        return false;
    p->next += strlen(punctuation);
    return true;
}

bool scan_expect(Parser *p, const char *punctuation)
{
    return scan_accept(p, punctuation) || scan_error(p, p->next, "expected '%s'%s", punctuation,
                                                     p->next == p->end ? " before the end of the file" : "");
}

Text scan_identifier(Parser *p)
{
    bool found = is_identifier_start(scan_peek(p));
    const char *start = p->next;
    while (found && p->next < p->end && is_identifier_part(*p->next))
        p->next++;
    return (Text){start, (size_t)(p->next - start)};
}

bool scan_keyword(Parser *p, const char *word)
{
    Text found = scan_identifier(p);
    if (!text_is(found, word))
        p->next = found.data;
    return text_is(found, word);
}

static int hex_digit(char c)
{
    if (ascii_is_digit(c))
        return c - '0';
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'f' ? (c | 0x20) - 'a' + 10 : -1;
}

/* What stands between the quotes, escapes and all. */
static Text scan_raw_string(Parser *p)
{
    if (!scan_expect(p, "\""))
        return text_of("");
    const char *start = p->next;
    while (p->next < p->end && *p->next != '"' && *p->next != '\n')
        p->next += *p->next == '\\' && p->end - p->next > 1 ? 2 : 1;
    if (p->next == p->end || *p->next != '"') {
        scan_error(p, start - 1, "this string does not end");
        return text_of("");
    }
    return (Text){start, (size_t)(p->next++ - start)};
}

Text scan_string(Parser *p)
{
    Text raw = scan_raw_string(p);
    char *decoded = arena_allocate(p->context->arena, raw.size + 1, 1);
    size_t size = 0;
    for (const char *c = raw.data, *end = raw.data + raw.size; c < end; c++) {
        if (*c != '\\') {
            decoded[size++] = *c;
        } else if (end - c > 2 && hex_digit(c[1]) >= 0 && hex_digit(c[2]) >= 0) {
            decoded[size++] = (char)(hex_digit(c[1]) * 16 + hex_digit(c[2]));
            c += 2;
        } else if (c[1] && strchr("nt\"\\", c[1])) {
            c++;
            decoded[size++] = (char)(*c == 'n' ? '\n' : *c == 't' ? '\t' : *c);
        } else {
            scan_error(p, c, "unknown escape in a string");
            break;
        }
    }
    return (Text){decoded, size};
}

const char *scan_name(Parser *p)
{
    if (scan_peek(p) == '"')
        return scan_string(p).data;
    Text name = scan_identifier(p);
    if (!name.size)
        scan_error(p, p->next, "expected a name");
    return text_to_string(p->context->arena, name);
}

Text scan_hex_string(Parser *p)
{
    Text raw = scan_raw_string(p);
    if (failed(p->context))
        return raw;
    size_t size = raw.size < 2 ? 0 : raw.size / 2 - 1;
    char *bytes = arena_allocate(p->context->arena, size, 1);
    int bad = text_starts_with(raw, "0x") && raw.size % 2 == 0 ? 0 : -1;
    for (size_t i = 0; i < size; i++) {
        int high = hex_digit(raw.data[2 * i + 2]), low = hex_digit(raw.data[2 * i + 3]);
        bad |= high | low;
        bytes[i] = (char)(high * 16 + low);
    }
    if (bad < 0)
        scan_error(p, raw.data, "expected \"0x\" and pairs of hexadecimal digits");
    return (Text){bytes, size};
}

Text scan_number(Parser *p)
{
    scan_peek(p);
    const char *start = p->next;
    bool is_hex = text_starts_with(rest_of(p), "0x");
    for (; p->next < p->end; p->next++) {
        bool may_be_sign = p->next == start || (!is_hex && (p->next[-1] | 0x20) == 'e');
        if (!ascii_is_digit(*p->next) && !ascii_is_letter(*p->next) && *p->next != '.' &&
            !(may_be_sign && (*p->next == '-' || *p->next == '+')))
            break;
    }
    return (Text){start, (size_t)(p->next - start)};
}

/* Of decimal or hexadecimal digits, with no sign. */
static bool read_magnitude(Text digits, uint64_t *value)
{
    int base = text_starts_with(digits, "0x") ? 16 : 10;
    size_t first = base == 16 ? 2 : 0;
    *value = 0;
    for (size_t i = first; i < digits.size; i++) {
        int digit = hex_digit(digits.data[i]);
        if (digit < 0 || digit >= base || __builtin_mul_overflow(*value, base, value) ||
            __builtin_add_overflow(*value, digit, value))
            return false;
    }
    return digits.size > first;
}

static bool read_float(Text number, const Tensor *tensor, int64_t index)
{
    size_t size = element_info[tensor->type->element].size;
    uint64_t bits;
    if (text_starts_with(number, "0x")) {
        if (!read_magnitude(number, &bits) || (size < 8 && bits >> 8 * size))
            return false;
        memcpy((char *)tensor->data + (size_t)index * size, &bits, size);
        return true;
    }
    char digits[400] = {0}, *end;
    if (!number.size || number.size >= sizeof digits)
        return false;
    memcpy(digits, number.data, number.size);
    tensor_set_float(tensor, index, strtod(digits, &end));
    return !*end;
}

/* As in MLIR, a signless integer may be written by either its signed or its unsigned value. */
static bool read_integer(Text number, const Tensor *tensor, int64_t index)
{
    const ElementInfo *info = &element_info[tensor->type->element];
    bool negative = text_starts_with(number, "-");
    uint64_t magnitude = text_is(number, "true");
    if (!(tensor->type->element == ELEMENT_BOOL && (magnitude || text_is(number, "false"))) &&
        !read_magnitude((Text){number.data + negative, number.size - negative}, &magnitude))
        return false;
    tensor_set_integer(tensor, index, (int64_t)(negative ? -magnitude : magnitude));
    return magnitude <= (negative ? -(uint64_t)info->lowest : info->highest - (uint64_t)info->lowest);
}

void read_element(Parser *p, Text number, const Tensor *tensor, int64_t index)
{
    const ElementInfo *info = &element_info[tensor->type->element];
    if (!(info->is_float ? read_float(number, tensor, index) : read_integer(number, tensor, index)))
        scan_error(p, number.data, "expected a number of type %s", info->name);
}

int64_t scan_integer(Parser *p)
{
    Text number = scan_number(p);
    int64_t value = 0;
    if (!text_to_integer(number, &value))
        scan_error(p, number.data, "expected an integer");
    return value;
}

void scan_balanced(Parser *p)
{
    const char *start = p->next;
    int depth = 0;
    do {
        char c = scan_peek(p);
        if (!c)
            scan_error(p, start, "this bracket is not closed");
        else if (c == '"')
            scan_raw_string(p);
        else if (!scan_accept(p, "->"))
            depth += (strchr("<([{", *p->next++) != NULL) - (strchr(">)]}", c) != NULL);
    } while (depth > 0 && !failed(p->context));
}

bool scan_list_open(Parser *p, const char *open, const char *close)
{
    return scan_expect(p, open) && !scan_accept(p, close);
}

bool scan_list_next(Parser *p, const char *close)
{
    if (scan_accept(p, ","))
        return true;
    if (!scan_accept(p, close))
        scan_error(p, p->next, "expected ',' or '%s'", close);
    return false;
}

bool scan_descend(Parser *p)
{
    return ++p->depth <= MAX_NESTING ||
           scan_error(p, p->next, "nested more than %d deep, the limit", MAX_NESTING);
}
