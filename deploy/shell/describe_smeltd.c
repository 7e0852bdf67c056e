#include "deploy/shell/manual.h"
#include "server/settings.h"

#include <string.h>

int main(int argc, char **argv)
{
    static ManualCommand row = {.name = "", .summary = ""};
    for (SettingHelp help;
         row.option_count < MANUAL_OPTIONS && (help = settings_help(row.option_count)).name;) {
        ManualOption *option = &row.options[row.option_count++];
        snprintf(option->name, sizeof option->name, "%s", help.name);
        option->value = help.value_name;
        option->summary = help.help;
        option->variable = help.variable;
        option->repeatable = strstr(help.help, "repeatable");
    }
    return manual_main(&(Manual){"smeltd", &row, 1}, argc, argv);
}
