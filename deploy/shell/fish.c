#include "deploy/shell/manual.h"

#include <string.h>

static void print_summary(FILE *out, const char *summary)
{
    fputs(" -d '", out);
    manual_print(out, summary, "'\\", (const char *const[]){"\\'", "\\\\"});
    fputs("'\n", out);
}

static void print_fill(FILE *out, const Manual *manual, const char *value)
{
    Fill fill = manual_fill(value);
    fputs(fill == FILL_FILE ? " -F" : " -f", out);
    if (fill == FILL_CHOICE) {
        fputs(" -a '", out);
        manual_print_choices(out, value);
        putc('\'', out);
    } else if (fill == FILL_FOLDER) {
        fputs(" -a '(__fish_complete_directories)'", out);
    } else if (fill == FILL_JOB || fill == FILL_PASS) {
        fprintf(out, " -a '(__%s_%s)'", manual->program, fill == FILL_JOB ? "jobs" : "passes");
    }
}

static void print_name(FILE *out, const char *program, const ManualCommand *command)
{
    const char *space = strchr(command->name, ' ');
    int first = (int)strcspn(command->name, " ");
    fprintf(out, "complete -c %s -n __%s_at -a %.*s", program, program, first, command->name);
    if (space)
        fprintf(out, "\ncomplete -c %s -n '__%s_at %.*s' -a %s", program, program, first, command->name,
                space + 1);
    print_summary(out, command->summary);
}

void manual_write_fish(FILE *out, const Manual *manual)
{
    const char *program = manual->program;
    for (size_t i = 0; i < manual->command_count; i++) {
        const ManualCommand *command = &manual->commands[i];
        if (*command->name)
            print_name(out, program, command);
        for (size_t j = 0; command->operands[j]; j++) {
            bool is_open = command->last_operand_repeats && !command->operands[j + 1];
            fprintf(out, "complete -c %s -n '__%s_operand %s %zu %s'", program, program,
                    is_open || !command->operands[1] ? "-ge" : "-eq", j, command->name);
            print_fill(out, manual, command->operands[j]);
            putc('\n', out);
        }
        for (size_t j = 0; j < command->option_count; j++) {
            const ManualOption *option = &command->options[j];
            bool is_long = option->name[1] == '-';
            fprintf(out, "complete -c %s -n '__%s_in %s' -%c %s%s", program, program, command->name,
                    is_long ? 'l' : 's', option->name + 1 + is_long, option->value ? " -r" : "");
            if (option->value)
                print_fill(out, manual, option->value);
            print_summary(out, option->summary);
        }
    }
}
