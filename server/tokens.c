#include "server/tokens.h"

#include "proto/text_file.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { SHORTEST_TOKEN = 16 };

const char *const right_names[RIGHT_COUNT] = {"no", "read", "compile", "admin"};

const Token *tokens_find(const HeapBuffer *tokens, const char *secret)
{
    Digest digest = digest_of(secret, strlen(secret));
    const Token *items = (const Token *)tokens->data;
    for (size_t i = 0; i < tokens->size / sizeof *items; i++)
        if (digest_equal(&items[i].digest, &digest))
            return &items[i];
    return NULL;
}

static char *cut_word(char **line)
{
    char *word = *line, *end = word + strcspn(word, " \t");
    *line = end + strspn(end, " \t");
    *end = 0;
    return word;
}

/* Returns what is wrong with the line, or NULL. */
static const char *add_line(HeapBuffer *tokens, char *line, int number)
{
    const char *right = cut_word(&line), *secret = cut_word(&line);
    Token token = {.digest = digest_of(secret, strlen(secret))};
    for (Right candidate = RIGHT_READ; candidate < RIGHT_COUNT; candidate++)
        if (strcasecmp(right, right_names[candidate]) == 0)
            token.right = candidate;
    if (!token.right)
        return "write read, compile or admin, then the token, then a name if you like";
    if (strlen(secret) < SHORTEST_TOKEN)
        return "a token has at least 16 characters; 'openssl rand -hex 24' makes a good one";
    if (tokens_find(tokens, secret))
        return "this token is on an earlier line too";
    if (*line)
        snprintf(token.name, sizeof token.name, "%s", line);
    else
        snprintf(token.name, sizeof token.name, "line %d", number);
    heap_append(tokens, &token, sizeof token);
    return NULL;
}

Status tokens_read(const char *path, HeapBuffer *tokens, Error *error)
{
    HeapBuffer text = {0};
    Status status = text_file_read(path, &text, error);
    char *rest = (char *)text.data, *line;
    for (int number = 1; !status && (line = text_file_next_line(&rest)); number++) {
        const char *objection = *line ? add_line(tokens, line, number) : NULL;
        if (objection)
            status = error_set(error, STATUS_BAD_OPTION, "%s:%d: %s", path, number, objection);
    }
    if (text.data)
        explicit_bzero(text.data, text.size);
    heap_free(&text);
    return !status && tokens->failed ? error_no_memory(error) : status;
}
