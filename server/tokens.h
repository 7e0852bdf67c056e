/* The file of tokens: lines of "RIGHT TOKEN [NAME]". Only the tokens' digests stay in memory. */
#pragma once

#include "proto/digest.h"
#include "proto/status.h"

/* Each includes those before it. */
typedef enum { RIGHT_NONE, RIGHT_READ, RIGHT_COMPILE, RIGHT_ADMIN, RIGHT_COUNT } Right;
extern const char *const right_names[RIGHT_COUNT];

typedef struct {
    Digest digest;
    Right right;
    char name[64];
} Token;

/* Appends a Token for each line. No message quotes the file. */
Status tokens_read(const char *path, HeapBuffer *tokens, Error *error);
/* NULL if it is not among them. The time taken tells nothing about any token. */
const Token *tokens_find(const HeapBuffer *tokens, const char *secret);
