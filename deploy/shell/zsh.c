#include "deploy/shell/manual.h"

/* Within single quotes, and within a specification of _arguments. */
static void print_text(FILE *out, const char *text)
{
    manual_print(out, text, "'[]:\\", (const char *const[]){"'\\''", "\\[", "\\]", "\\:", "\\\\"});
}

static void print_value(FILE *out, const Manual *manual, const char *value)
{
    static const char *const actions[] = {
        [FILL_TEXT] = " ", [FILL_FILE] = "_files", [FILL_FOLDER] = "_files -/"};
    Fill fill = manual_fill(value);
    putc(':', out);
    print_text(out, value);
    putc(':', out);
    if (fill == FILL_CHOICE) {
        putc('(', out);
        manual_print_choices(out, value);
        putc(')', out);
    } else if (fill == FILL_JOB || fill == FILL_PASS) {
        fprintf(out, "_%s_%s", manual->program, fill == FILL_JOB ? "jobs" : "passes");
    } else {
        fputs(actions[fill], out);
    }
}

static void print_arguments(FILE *out, const Manual *manual, const ManualCommand *command)
{
    for (size_t i = 0; i < command->option_count; i++) {
        const ManualOption *option = &command->options[i];
        fprintf(out, "        '%s%s%s[", option->repeatable ? "*" : "", option->name,
                option->value ? "=" : "");
        print_text(out, option->summary);
        putc(']', out);
        if (option->value)
            print_value(out, manual, option->value);
        fputs("'\n", out);
    }
    for (const char *const *operand = command->operands; *operand; operand++) {
        fprintf(out, "        '%s", command->last_operand_repeats && !operand[1] ? "*" : "");
        print_value(out, manual, *operand);
        fputs("'\n", out);
    }
}

void manual_write_zsh(FILE *out, const Manual *manual)
{
    fputs("commands=(\n", out);
    for (size_t i = 0; i < manual->command_count; i++) {
        fprintf(out, "    '%s:", manual->commands[i].name);
        manual_print(out, manual->commands[i].summary, "'", (const char *const[]){"'\\''"});
        fputs("'\n", out);
    }
    fputs(")\ncase \"${words[2,CURRENT-1]} \" in\n", out);
    for (size_t i = 0; i < manual->command_count; i++) {
        const ManualCommand *command = &manual->commands[i];
        fprintf(out, "'%s%s'*)\n    depth=%d arguments=(\n", command->name, *command->name ? " " : "",
                manual_depth(command));
        print_arguments(out, manual, command);
        fputs("    ) ;;\n", out);
    }
    fputs("esac\n", out);
}
