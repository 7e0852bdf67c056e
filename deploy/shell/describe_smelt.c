#include "client/cli/cli.h"
#include "deploy/shell/manual.h"

#include <stdlib.h>

_Static_assert((int)FLAG_COUNT <= (int)MANUAL_OPTIONS && (int)MAX_OPERANDS < (int)MANUAL_OPERANDS,
               "a manual holds any command");

static void describe(const Command *command, ManualCommand *row)
{
    row->name = command->name;
    row->summary = command->summary;
    row->last_operand_repeats = command->many_models;
    for (size_t i = 0; i < MAX_OPERANDS; i++)
        row->operands[i] = command->operands[i];
    for (size_t i = 0; i < FLAG_COUNT; i++) {
        if (!(command->flags >> i & 1))
            continue;
        ManualOption *option = &row->options[row->option_count++];
        snprintf(option->name, sizeof option->name, "%s%s", help_dashes(flags[i].name), flags[i].name);
        option->value = flags[i].value;
        option->summary = flags[i].summary;
        option->repeatable = flags[i].traits & REPEATABLE;
    }
}

int main(int argc, char **argv)
{
    ManualCommand *rows = calloc(command_count, sizeof *rows);
    for (size_t i = 0; rows && i < command_count; i++)
        describe(&commands[i], &rows[i]);
    int status = rows ? manual_main(&(Manual){"smelt", rows, command_count}, argc, argv) : 1;
    free(rows);
    return status;
}
