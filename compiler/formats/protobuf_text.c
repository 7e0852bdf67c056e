#include "compiler/formats/protobuf_text.h"

#include <errno.h>
#include <stdlib.h>

/* A length is not known until its content is written, so it takes a varint of fixed size. */
enum { LENGTH_BYTES = 6, MAX_NUMBER_LENGTH = 400, END = -1 };

typedef struct {
    Diagnostics *diagnostics;
    const char *file;
    Text text;
    size_t at;
    Buffer out;
} Parser;

static const TextField ignored_message[] = {OTHER_FIELDS_IGNORED, {0}};

static bool parse_fields(Parser *parser, const TextField *message, int closer, int depth);

static int byte_at(const Parser *parser, size_t at)
{
    return at < parser->text.size ? (unsigned char)parser->text.data[at] : END;
}

/* The first character of the next token. */
static int peek(Parser *parser)
{
    for (bool in_comment = false;; parser->at++) {
        int c = byte_at(parser, parser->at);
        in_comment = c == '#' || (in_comment && c != '\n' && c != '\r' && c != END);
        if (!in_comment && c != ' ' && (c < '\t' || c > '\r'))
            return c;
    }
}

static bool accept(Parser *parser, int c)
{
    if (peek(parser) != c)
        return false;
    parser->at++;
    return true;
}

static bool expected(Parser *parser, size_t at, const char *what)
{
    const char *cause = at == parser->text.size ? "the file is truncated: " : "";
    return report_error_in_text(parser->diagnostics, parser->file, parser->text, at, "%sexpected %s", cause,
                                what);
}

/* Above any base for what is no letter or digit. */
static int digit_value(int c)
{
    if (c >= '0' && c <= '9')
        return c - '0';
    c |= 'a' - 'A';
    return c >= 'a' && c <= 'z' ? c - 'a' + 10 : INT8_MAX;
}

/* A name or a number. */
static Text take_word(Parser *parser)
{
    int c = peek(parser);
    size_t start = parser->at;
    while (digit_value(c) != INT8_MAX || c == '_' || c == '.' || c == '-' || c == '+')
        c = byte_at(parser, ++parser->at);
    return (Text){parser->text.data + start, parser->at - start};
}

static void put_byte(Parser *parser, uint64_t value)
{
    uint8_t byte = (uint8_t)value;
    buffer_append(&parser->out, &byte, 1);
}

static void put_varint(Parser *parser, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        put_byte(parser, value | 0x80);
    put_byte(parser, value);
}

static void put_number(Parser *parser, uint32_t number, ProtobufWire wire, uint64_t bits)
{
    put_varint(parser, (uint64_t)number << 3 | wire);
    if (wire == PROTOBUF_VARINT)
        put_varint(parser, bits);
    else
        for (int i = 0; i < (wire == PROTOBUF_FIXED32 ? 4 : 8); i++)
            put_byte(parser, bits >> (8 * i));
}

static size_t begin_content(Parser *parser, uint32_t number)
{
    put_varint(parser, (uint64_t)number << 3 | PROTOBUF_BYTES);
    buffer_append(&parser->out, (char[LENGTH_BYTES]){0}, LENGTH_BYTES);
    return parser->out.size;
}

static void end_content(Parser *parser, size_t start)
{
    uint64_t size = parser->out.size - start;
    char *length = parser->out.data + start - LENGTH_BYTES;
    for (int i = 0; i < LENGTH_BYTES; i++, size >>= 7)
        length[i] = (char)((size & 0x7f) | (i + 1 < LENGTH_BYTES ? 0x80 : 0));
}

static int take_digits(Parser *parser, int base, int most, uint32_t *value)
{
    int count = 0;
    for (*value = 0; count < most && digit_value(byte_at(parser, parser->at)) < base; count++)
        *value = *value * (uint32_t)base + (uint32_t)digit_value(byte_at(parser, parser->at++));
    return count;
}

static void put_utf8(Parser *parser, uint32_t code)
{
    static const uint8_t leaders[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    put_byte(parser, leaders[more] | code >> (6 * more));
    while (more-- > 0)
        put_byte(parser, 0x80 | (code >> (6 * more) & 0x3f));
}

/* What follows a backslash. */
static bool parse_escape(Parser *parser)
{
    static const char letters[] = "abfnrtv\\'\"?", meanings[] = "\a\b\f\n\r\t\v\\'\"?";
    size_t start = parser->at;
    uint32_t code = 0;
    if (take_digits(parser, 8, 3, &code) > 0) {
        put_byte(parser, code);
        return true;
    }
    int c = byte_at(parser, parser->at++), width = c == 'u' ? 4 : 8;
    const char *letter = c > 0 ? strchr(letters, c) : NULL;
    if (letter)
        put_byte(parser, (uint8_t)meanings[letter - letters]);
    else if ((c == 'x' || c == 'X') && take_digits(parser, 16, 2, &code) > 0)
        put_byte(parser, code);
    else if ((c == 'u' || c == 'U') && take_digits(parser, 16, width, &code) == width && code <= 0x10ffff)
        put_utf8(parser, code);
    else
        return expected(parser, start, "an escape sequence");
    return true;
}

static bool is_quote(int c)
{
    return c == '"' || c == '\'';
}

static bool parse_quoted(Parser *parser)
{
    int quote = byte_at(parser, parser->at++);
    for (;;) {
        size_t start = parser->at;
        int c = byte_at(parser, start);
        while (c != quote && c != '\\' && c != '\n' && c != END)
            c = byte_at(parser, ++parser->at);
        buffer_append(&parser->out, parser->text.data + start, parser->at - start);
        if (c == '\n' || c == END)
            return expected(parser, parser->at, "a closing quote");
        parser->at++;
        if (c == quote)
            return true;
        if (!parse_escape(parser))
            return false;
    }
}

static bool parse_string(Parser *parser, const TextField *field)
{
    if (!is_quote(peek(parser)))
        return expected(parser, parser->at, "a string in quotes");
    size_t start = begin_content(parser, field->number);
    while (is_quote(peek(parser)))
        if (!parse_quoted(parser))
            return false;
    end_content(parser, start);
    return true;
}

static bool word_to_integer(const char *word, uint64_t *bits)
{
    char *end = NULL;
    errno = 0;
    *bits = word[0] == '-' ? (uint64_t)strtoll(word, &end, 0) : strtoull(word, &end, 0);
    return end != word && *end == '\0' && errno == 0;
}

static bool word_to_real(const char *word, bool single, uint64_t *bits)
{
    char *end = NULL;
    double real = strtod(word, &end);
    float narrow = (float)real;
    uint32_t narrow_bits;
    memcpy(&narrow_bits, &narrow, sizeof narrow);
    memcpy(bits, &real, sizeof real);
    if (single)
        *bits = narrow_bits;
    return end != word && (*end == '\0' || string_equal(end, "f") || string_equal(end, "F"));
}

static bool word_to_bool(const char *word, uint64_t *bits)
{
    static const char *const spellings[] = {"false", "true", "False", "True", "f", "t", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (string_equal(word, spellings[i])) {
            *bits = i % 2;
            return true;
        }
    return false;
}

static bool parse_scalar(Parser *parser, const TextField *field)
{
    Text token = take_word(parser);
    size_t start = parser->at - token.size, length = token.size <= MAX_NUMBER_LENGTH ? token.size : 0;
    char word[MAX_NUMBER_LENGTH + 1];
    memcpy(word, token.data, length);
    word[length] = '\0';

    uint64_t bits = 0;
    ProtobufWire wire = PROTOBUF_VARINT;
    switch (field->kind) {
    case TEXT_FIELD_FLOAT:
    case TEXT_FIELD_DOUBLE:
        wire = field->kind == TEXT_FIELD_FLOAT ? PROTOBUF_FIXED32 : PROTOBUF_FIXED64;
        if (!word_to_real(word, wire == PROTOBUF_FIXED32, &bits))
            return expected(parser, start, "a number");
        break;
    case TEXT_FIELD_BOOL:
        if (!word_to_bool(word, &bits))
            return expected(parser, start, "true or false");
        break;
    case TEXT_FIELD_ENUM:
        if (!field->find_enum(token, (int64_t *)&bits) && !word_to_integer(word, &bits))
            return expected(parser, start,
                            string_format(parser->out.arena, "a known value of '%s'", field->name));
        break;
    default:
        if (!word_to_integer(word, &bits))
            return expected(parser, start, "a whole number of at most 64 bits");
    }
    put_number(parser, field->number, wire, bits);
    return true;
}

static bool parse_message(Parser *parser, uint32_t number, const TextField *message, int depth)
{
    int opener = peek(parser);
    if (opener != '{' && opener != '<')
        return expected(parser, parser->at, "'{'");
    if (depth == PROTOBUF_TEXT_MAX_DEPTH)
        return report_error_in_text(parser->diagnostics, parser->file, parser->text, parser->at,
                                    "messages are nested more than %d deep", PROTOBUF_TEXT_MAX_DEPTH);
    parser->at++;
    size_t start = begin_content(parser, number);
    if (!parse_fields(parser, message, opener == '{' ? '}' : '>', depth + 1))
        return false;
    end_content(parser, start);
    return true;
}

static bool skip_value(Parser *parser, const TextField *field, int depth)
{
    size_t size = parser->out.size;
    int c = peek(parser);
    bool parsed = c == '{' || c == '<' ? parse_message(parser, 0, ignored_message, depth)
                  : is_quote(c)        ? parse_string(parser, field)
                                : take_word(parser).size > 0 || expected(parser, parser->at, "a value");
    parser->out.size = size;
    return parsed;
}

static bool parse_value(Parser *parser, const TextField *field, int depth)
{
    switch (field->kind) {
    case TEXT_FIELD_IGNORED:
        return skip_value(parser, field, depth);
    case TEXT_FIELD_MESSAGE:
        return parse_message(parser, field->number, field->message, depth);
    case TEXT_FIELD_STRING:
        return parse_string(parser, field);
    default:
        return parse_scalar(parser, field);
    }
}

static bool parse_list(Parser *parser, const TextField *field, int depth)
{
    if (accept(parser, ']'))
        return true;
    do {
        if (!parse_value(parser, field, depth))
            return false;
    } while (accept(parser, ','));
    return accept(parser, ']') || expected(parser, parser->at, "',' or ']'");
}

/* An extension, or the type of an Any, is named in brackets. */
static Text take_field_name(Parser *parser)
{
    if (peek(parser) != '[')
        return take_word(parser);
    const char *start = parser->text.data + parser->at;
    const char *end = memchr(start, ']', parser->text.size - parser->at);
    Text name = {start, end ? (size_t)(end - start) + 1 : 0};
    parser->at += name.size;
    return name;
}

static const TextField *parse_field_name(Parser *parser, const TextField *message, int closer)
{
    Text name = take_field_name(parser);
    if (name.size == 0) {
        expected(parser, parser->at, closer == END ? "a field name" : "a field name or a closing bracket");
        return NULL;
    }
    for (const TextField *field = message; field->name; field++)
        if (field->name[0] == '\0' || text_is(name, field->name))
            return field;

    Arena *arena = parser->out.arena;
    VECTOR(const char *) names = {0};
    for (const TextField *field = message; field->name; field++)
        PUSH(arena, names, field->name);
    report_error_in_text(parser->diagnostics, parser->file, parser->text, parser->at - name.size,
                         "unknown field '%.*s'%s", TEXT_ARGUMENTS(name),
                         suggest_names(arena, name, names.items, names.count));
    return NULL;
}

static bool parse_fields(Parser *parser, const TextField *message, int closer, int depth)
{
    while (!accept(parser, closer)) {
        const TextField *field = parse_field_name(parser, message, closer);
        if (!field)
            return false;
        if (!accept(parser, ':') && field->kind != TEXT_FIELD_MESSAGE && field->kind != TEXT_FIELD_IGNORED)
            return expected(parser, parser->at, "':'");
        if (!(accept(parser, '[') ? parse_list(parser, field, depth) : parse_value(parser, field, depth)))
            return false;
        if (!accept(parser, ','))
            accept(parser, ';');
    }
    return true;
}

bool protobuf_from_text(Diagnostics *diagnostics, const char *file, Text text, const TextField *message,
                        Text *wire)
{
    Parser parser = {diagnostics, file, text_without_bom(text), .out.arena = diagnostics->arena};
    bool parsed = parse_fields(&parser, message, END, 0);
    *wire = (Text){parser.out.data, parser.out.size};
    return parsed;
}

Text protobuf_text_first_field(Text text)
{
    Parser parser = {.text = text_without_bom(text)};
    Text name = take_word(&parser);
    int c = peek(&parser);
    return c == ':' || c == '{' || c == '<' || c == '[' || c == END ? name : (Text){0};
}
