#include "deploy/shell/manual.h"

static void print_fill(FILE *out, const char *value)
{
    static const char *const marks[] = {[FILL_TEXT] = ":text",
                                        [FILL_FILE] = ":file",
                                        [FILL_JOB] = ":job",
                                        [FILL_FOLDER] = ":folder",
                                        [FILL_PASS] = ":pass"};
    putc('\'', out);
    if (value && manual_fill(value) == FILL_CHOICE)
        manual_print_choices(out, value);
    else if (value)
        fputs(marks[manual_fill(value)], out);
    fputs("' ", out);
}

void manual_write_bash(FILE *out, const Manual *manual)
{
    fputs("    commands=(", out);
    for (size_t i = 0; i < manual->command_count; i++)
        fprintf(out, "'%s' ", manual->commands[i].name);
    fputs(")\n    case \"${COMP_WORDS[*]:1:COMP_CWORD-1} \" in\n", out);
    for (size_t i = 0; i < manual->command_count; i++) {
        const ManualCommand *command = &manual->commands[i];
        fprintf(out, "    '%s%s'*)\n        depth=%d repeats=%d operands=(", command->name,
                *command->name ? " " : "", manual_depth(command), command->last_operand_repeats);
        for (const char *const *operand = command->operands; *operand; operand++)
            print_fill(out, *operand);
        fputs(")\n        flags=(", out);
        for (size_t j = 0; j < command->option_count; j++) {
            fprintf(out, "[%s]=", command->options[j].name);
            print_fill(out, command->options[j].value);
        }
        fputs(")\n        ;;\n", out);
    }
    fputs("    esac\n", out);
}
