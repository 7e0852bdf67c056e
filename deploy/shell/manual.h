/* A program's command line, in the form that completions and manual pages are written from. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

enum { MANUAL_OPERANDS = 4, MANUAL_OPTIONS = 128, MANUAL_NAME = 64 };

typedef struct {
    char name[MANUAL_NAME]; /* with its dashes */
    const char *value;      /* NULL for a switch */
    const char *summary;
    const char *variable; /* of the environment, or NULL */
    bool repeatable;
} ManualOption;

typedef struct {
    const char *name; /* one word or two; "" for a program that has no commands */
    const char *summary;
    const char *operands[MANUAL_OPERANDS]; /* ended by NULL */
    bool last_operand_repeats;
    ManualOption options[MANUAL_OPTIONS];
    size_t option_count;
} ManualCommand;

typedef struct {
    const char *program;
    const ManualCommand *commands;
    size_t command_count;
} Manual;

/* usage: PROGRAM FORMAT TEMPLATE OUTPUT. Fills in the template's @PROGRAM@, @VERSION@ and @TABLE@. */
int manual_main(const Manual *manual, int argc, char **argv);

/* What can stand for a value or an operand, going by what the help calls it. */
typedef enum { FILL_TEXT, FILL_CHOICE, FILL_FILE, FILL_FOLDER, FILL_JOB, FILL_PASS } Fill;
Fill manual_fill(const char *value);

/* The words in a command's name. */
int manual_depth(const ManualCommand *command);
/* Prints the text with each of the `special` characters replaced by the matching text of `replacements`. */
void manual_print(FILE *out, const char *text, const char *special, const char *const *replacements);
/* "a|b" as "a b". */
void manual_print_choices(FILE *out, const char *value);

void manual_write_bash(FILE *out, const Manual *manual);
void manual_write_zsh(FILE *out, const Manual *manual);
void manual_write_fish(FILE *out, const Manual *manual);
void manual_write_man(FILE *out, const Manual *manual);
