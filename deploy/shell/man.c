#include "deploy/shell/manual.h"

#include <string.h>

static void print_text(FILE *out, const char *text)
{
    manual_print(out, text, "-\\'~", (const char *const[]){"\\-", "\\e", "\\(aq", "\\(ti"});
}

static void print_in_font(FILE *out, const char *before, char font, const char *text)
{
    fprintf(out, "%s\\f%c", before, font);
    print_text(out, text);
    fputs("\\fR", out);
}

static void print_option(FILE *out, const ManualOption *option)
{
    print_in_font(out, ".TP\n", 'B', option->name);
    if (option->value)
        print_in_font(out, " ", 'I', option->value);
    fputs("\n\\&", out);
    print_text(out, option->summary);
    if (option->repeatable && !strstr(option->summary, "repeatable"))
        fputs(" (repeatable)", out);
    if (option->variable)
        print_in_font(out, "; also set by ", 'B', option->variable);
    fputs(".\n", out);
}

static bool has_option(const ManualCommand *command, const ManualOption *option)
{
    for (size_t i = 0; i < command->option_count; i++)
        if (!strcmp(command->options[i].name, option->name))
            return true;
    return false;
}

static void print_command(FILE *out, const Manual *manual, const ManualCommand *command)
{
    fprintf(out, ".TP\n\\fB%s %s\\fR", manual->program, command->name);
    for (const char *const *operand = command->operands; *operand; operand++)
        print_in_font(out, " ", 'I', *operand);
    fputs(command->last_operand_repeats ? "...\n\\&" : "\n\\&", out);
    print_text(out, command->summary);
    fputs(".\n.br\nOptions:", out);
    for (size_t i = 0; i < command->option_count; i++)
        print_in_font(out, i ? ",\n" : "\n", 'B', command->options[i].name);
    fputs(".\n", out);
}

void manual_write_man(FILE *out, const Manual *manual)
{
    for (size_t i = 0; i < manual->command_count && *manual->commands[i].name; i++) {
        fputs(i ? "" : ".SH COMMANDS\n", out);
        print_command(out, manual, &manual->commands[i]);
    }
    fputs(".SH OPTIONS\n", out);
    for (size_t i = 0; i < manual->command_count; i++) {
        for (size_t j = 0; j < manual->commands[i].option_count; j++) {
            const ManualOption *option = &manual->commands[i].options[j];
            size_t first = 0;
            while (!has_option(&manual->commands[first], option))
                first++;
            if (first == i)
                print_option(out, option);
        }
    }
}
