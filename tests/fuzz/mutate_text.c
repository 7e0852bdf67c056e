/* Changing bytes of MLIR mostly breaks its syntax or its types. Changing a number or a word, in one place or
 * everywhere, leads on to the passes. */
#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/driver/driver.h"
#include "compiler/support/arena.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

enum { TRIES = 16, SNIFFED_BYTES = 64 };

static const char *const numbers[] = {"0",
                                      "1",
                                      "2",
                                      "3",
                                      "7",
                                      "33",
                                      "-1",
                                      "-2",
                                      "?",
                                      "65536",
                                      "2147483647",
                                      "-2147483648",
                                      "4294967296",
                                      "9223372036854775807",
                                      "-9223372036854775808"};
static const char *const elements[] = {"f32", "i32", "i64",  "i1",  "i8",  "ui8",
                                       "i16", "f16", "bf16", "f64", "ui64"};

typedef struct {
    const char *data;
    size_t size;
} Token;

static bool is_letter(char c)
{
    return (isalpha((unsigned char)c) && c != 'x') || c == '_';
}

/* A number, a word, or one other byte. An 'x' goes on a word that has no digit yet, and else parts sizes. */
static Token token_at(const char *at, const char *end)
{
    const char *next = at + 1;
    bool has_digit = false;
    for (; next < end && (isdigit((unsigned char)*at) || is_letter(*at)); next++) {
        has_digit |= isdigit((unsigned char)*next) != 0;
        if (!isdigit((unsigned char)*next) &&
            !(is_letter(*at) && (is_letter(*next) || *next == '.' || (*next == 'x' && !has_digit))))
            break;
    }
    return (Token){at, (size_t)(next - at)};
}

static Token any_token(Token text, unsigned *seed)
{
    const char *place = text.data + (size_t)rand_r(seed) % text.size, *end = text.data + text.size;
    Token token = token_at(text.data, end);
    while (token.data + token.size <= place)
        token = token_at(token.data + token.size, end);
    return token;
}

static Token token_of(const char *string)
{
    return (Token){string, strlen(string)};
}

static bool are_equal(Token a, Token b)
{
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

/* Another token of the same kind, or an empty one. */
static Token stand_in(Token old, unsigned *seed)
{
    if (isdigit((unsigned char)old.data[0]))
        return token_of(numbers[(size_t)rand_r(seed) % COUNT_OF(numbers)]);
    for (size_t i = 0; i < COUNT_OF(elements); i++)
        if (are_equal(old, token_of(elements[i])))
            return token_of(elements[(size_t)rand_r(seed) % COUNT_OF(elements)]);
    const char *dot = memchr(old.data, '.', old.size);
    for (int i = 0; dot && i < TRIES; i++) {
        DriverOpInfo op;
        if (driver_op_info((size_t)rand_r(seed) % 1024, &op) &&
            strncmp(op.name, old.data, (size_t)(dot + 1 - old.data)) == 0)
            return token_of(op.name);
    }
    return token_of("");
}

static size_t replace(Token text, Token old, Token new, bool everywhere, char *out, size_t capacity)
{
    size_t size = 0;
    for (const char *at = text.data, *end = at + text.size; at < end;) {
        Token token = token_at(at, end);
        at += token.size;
        if (everywhere ? are_equal(token, old) : token.data == old.data)
            token = new;
        if (token.size > capacity - size)
            return 0;
        memcpy(out + size, token.data, token.size);
        size += token.size;
    }
    return size;
}

static bool is_text(const uint8_t *data, size_t size)
{
    for (size_t i = 0; i < size && i < SNIFFED_BYTES; i++)
        if (!isprint(data[i]) && !isspace(data[i]))
            return false;
    return size > 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
    Token text = {(const char *)data, size};
    for (int i = seed % 3 && is_text(data, size) ? 0 : TRIES; i < TRIES; i++) {
        Token old = any_token(text, &seed), new = stand_in(old, &seed);
        char *out = new.size ? malloc(capacity) : NULL;
        size_t written = out ? replace(text, old, new, rand_r(&seed) % 2, out, capacity) : 0;
        if (written)
            memcpy(data, out, written);
        free(out);
        if (written)
            return written;
    }
    return LLVMFuzzerMutate(data, size, capacity);
}
