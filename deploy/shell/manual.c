#include "deploy/shell/manual.h"

#include <fnmatch.h>
#include <string.h>

static const struct {
    const char *name;
    void (*write)(FILE *out, const Manual *manual);
} formats[] = {
    {"bash", manual_write_bash},
    {"zsh", manual_write_zsh},
    {"fish", manual_write_fish},
    {"man", manual_write_man},
};

Fill manual_fill(const char *value)
{
    static const struct {
        const char *pattern;
        Fill fill;
    } fills[] = {
        {"DIR", FILL_FOLDER}, {"*JOB*", FILL_JOB},       {"PASS", FILL_PASS},  {"MODEL", FILL_FILE},
        {"OUT", FILL_FILE},   {"LOG", FILL_FILE},        {"FILE*", FILL_FILE}, {"PATH*", FILL_FILE},
        {"*.npz", FILL_FILE}, {"[a-z]*|*", FILL_CHOICE},
    };
    for (size_t i = 0; i < sizeof fills / sizeof *fills; i++)
        if (fnmatch(fills[i].pattern, value, 0) == 0)
            return fills[i].fill;
    return FILL_TEXT;
}

int manual_depth(const ManualCommand *command)
{
    return !*command->name ? 0 : strchr(command->name, ' ') ? 2 : 1;
}

void manual_print(FILE *out, const char *text, const char *special, const char *const *replacements)
{
    for (; *text; text++) {
        const char *found = strchr(special, *text);
        if (found)
            fputs(replacements[found - special], out);
        else
            putc(*text, out);
    }
}

void manual_print_choices(FILE *out, const char *value)
{
    manual_print(out, value, "|", (const char *const[]){" "});
}

static bool take(const char **text, const char *mark)
{
    bool found = !strncmp(*text, mark, strlen(mark));
    *text += found ? strlen(mark) : 0;
    return found;
}

static void fill_template(FILE *in, FILE *out, const Manual *manual, size_t format)
{
    char line[1024];
    while (fgets(line, sizeof line, in)) {
        for (const char *rest = line; *rest;) {
            if (take(&rest, "@TABLE@\n"))
                formats[format].write(out, manual);
            else if (take(&rest, "@PROGRAM@"))
                fputs(manual->program, out);
            else if (take(&rest, "@VERSION@"))
                fputs(SMELT_VERSION, out);
            else
                putc(*rest++, out);
        }
    }
}

int manual_main(const Manual *manual, int argc, char **argv)
{
    size_t format = 0, count = sizeof formats / sizeof *formats;
    while (argc == 4 && format < count && strcmp(formats[format].name, argv[1]) != 0)
        format++;
    if (argc != 4 || format == count) {
        fprintf(stderr, "usage: %s bash|zsh|fish|man TEMPLATE OUTPUT\n", argv[0]);
        return 2;
    }
    FILE *in = fopen(argv[2], "r");
    if (!in) {
        perror(argv[2]);
        return 1;
    }
    FILE *out = fopen(argv[3], "w");
    if (out)
        fill_template(in, out, manual, format);
    fclose(in);
    if (out && fclose(out) == 0)
        return 0;
    perror(argv[3]);
    return 1;
}
