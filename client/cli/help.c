#include "client/cli/cli.h"

#include <string.h>

enum { COMMAND_WIDTH = 26, FLAG_WIDTH = 35 };

const char *help_dashes(const char *flag_name)
{
    return strlen(flag_name) == 1 ? "-" : "--";
}

static int print_flag(FILE *stream, const Flag *flag)
{
    return fprintf(stream, " %s%s%s%s", help_dashes(flag->name), flag->name, flag->value ? " " : "",
                   flag->value ? flag->value : "");
}

/* Returns the width printed. */
static int print_synopsis(FILE *stream, const Command *command)
{
    int width = fprintf(stream, "%s", command->name);
    for (size_t i = 0; i < MAX_OPERANDS && command->operands[i]; i++)
        width += fprintf(stream, " %s%s", command->operands[i], command->many_models ? "..." : "");
    for (size_t i = 0; i < FLAG_COUNT; i++)
        if ((command->usual | command->required) >> i & 1)
            width += print_flag(stream, &flags[i]);
    return width;
}

/* Goes to the column, on a new line if it has been passed. */
static void pad(FILE *stream, int width, int column, int margin)
{
    fprintf(stream, "%s%*s", width < column ? "" : "\n", width < column ? column - width : column + margin,
            "");
}

void help_print_overview(FILE *stream)
{
    fputs("smelt compiles machine-learning models and keeps the IR after every pass.\n\n"
          "Usage: smelt COMMAND [flags]\n\nCommands:\n",
          stream);
    for (size_t i = 0; i < command_count; i++) {
        fputs("  ", stream);
        int width = print_synopsis(stream, &commands[i]);
        pad(stream, width, COMMAND_WIDTH, 2);
        fprintf(stream, "%s\n", commands[i].summary);
    }
    fputs("\nJOB is a job's key or a unique prefix of it. 'smelt COMMAND --help' lists a command's flags,\n"
          "and 'smelt --version' prints the version.\n\n"
          "Environment:\n"
          "  SMELT_SERVER              A daemon's URL; if unset, a private daemon is started\n"
          "  SMELT_CACHE_DIR           The private daemon's folder\n\n"
          "Exit status: 0 done, 1 model or pipeline rejected, 2 wrong usage, 3 worth a retry or internal.\n",
          stream);
}

void help_print_command(const Command *command)
{
    printf("%s.\n\nUsage: smelt ", command->summary);
    print_synopsis(stdout, command);
    puts(" [flags]\n\nFlags:");
    for (size_t i = 0; i < FLAG_COUNT; i++) {
        const Flag *flag = &flags[i];
        if (!(command->flags >> i & 1))
            continue;
        putchar(' ');
        int width = print_flag(stdout, flag);
        pad(stdout, width, FLAG_WIDTH, 1);
        printf("%s%s", flag->summary, flag->traits & REPEATABLE ? " (repeatable)" : "");
        if (flag->alias)
            printf(" (also -%s)", flag->alias);
        putchar('\n');
    }
}
