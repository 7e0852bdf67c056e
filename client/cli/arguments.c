/* Reads the command line by the tables in commands.c. As in LLVM's tools, a flag has one dash or two. */
#include "client/cli/cli.h"
#include "client/cli/messages.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_NAME = 64 };

const char *arguments_value(const Invocation *invocation, FlagId flag)
{
    for (size_t i = 0; i < invocation->use_count; i++)
        if (invocation->uses[i].flag == flag)
            return invocation->uses[i].value;
    return NULL;
}

static bool is_flag(const char *word)
{
    return word[0] == '-' && word[1];
}

static const char *without_dashes(const char *word)
{
    return word + (word[1] == '-' ? 2 : 1);
}

static bool is_spelling(const Flag *flag, const char *name)
{
    return !strcmp(flag->name, name) || (flag->alias && !strcmp(flag->alias, name));
}

/* These switches must take effect even if the rest of the line cannot be understood. */
static bool mentions(int count, char **words, FlagId flag)
{
    for (int i = 0; i < count && strcmp(words[i], "--") != 0; i++)
        if (is_flag(words[i]) && is_spelling(&flags[flag], without_dashes(words[i])))
            return true;
    return false;
}

/* Returns how many words the command's name takes, or 0 if they do not name it. */
static int match_command(const Command *command, int count, char **words)
{
    size_t length = strcspn(command->name, " ");
    if (strlen(words[0]) != length || strncmp(command->name, words[0], length) != 0)
        return 0;
    if (!command->name[length])
        return 1;
    return count > 1 && !strcmp(command->name + length + 1, words[1]) ? 2 : 0;
}

static SmeltStatus refuse_command(Invocation *invocation, int count, char **words)
{
    char pair[LONGEST_NAME] = "";
    if (count > 1 && !is_flag(words[1]))
        snprintf(pair, sizeof pair, "%s %s", words[0], words[1]);
    Nearest by_word = {.word = words[0]};
    Nearest by_pair = {.word = pair};
    for (size_t i = 0; i < command_count; i++) {
        nearest_offer(&by_word, commands[i].name);
        if (strchr(commands[i].name, ' '))
            nearest_offer(&by_pair, commands[i].name);
    }
    const Nearest *nearest = by_pair.name ? &by_pair : &by_word;
    if (nearest->name)
        return fail(invocation, SMELT_USAGE, "unknown command '%s'; did you mean '%s'?", nearest->word,
                    nearest->name);
    return fail(invocation, SMELT_USAGE, "unknown command '%s'; 'smelt --help' lists the commands", words[0]);
}

static SmeltStatus refuse_flag(Invocation *invocation, const char *word, const char *name)
{
    const Command *command = invocation->command;
    Nearest nearest = {.word = name};
    for (size_t i = 0; i < FLAG_COUNT; i++) {
        if (!(command->flags >> i & 1))
            continue;
        nearest_offer(&nearest, flags[i].name);
        if (flags[i].alias)
            nearest_offer(&nearest, flags[i].alias);
    }
    if (command->flags & FLAG_BIT(OUTPUT) && (!strcmp(name, "output") || !strcmp(name, "out")))
        nearest.name = flags[FLAG_OUTPUT].name;
    int length = (int)strcspn(word, "=");
    if (nearest.name)
        return fail(invocation, SMELT_USAGE, "unknown flag '%.*s'; did you mean '%s%s'?", length, word,
                    help_dashes(nearest.name), nearest.name);
    return fail(invocation, SMELT_USAGE, "unknown flag '%.*s'; 'smelt %s --help' lists the flags", length,
                word, command->name);
}

/* FLAG_COUNT if the word, which is a flag, is none of the command's. */
static FlagId find_flag(const Command *command, const char *word, char name[LONGEST_NAME])
{
    const char *start = without_dashes(word);
    snprintf(name, LONGEST_NAME, "%.*s", (int)strcspn(start, "="), start);
    FlagId id = 0;
    while (id < FLAG_COUNT && !(command->flags >> id & 1 && is_spelling(&flags[id], name)))
        id++;
    return id;
}

/* Reads the flag at *cursor and leaves the cursor on its last word. */
static SmeltStatus parse_flag(Invocation *invocation, char ***cursor, char **end)
{
    char name[LONGEST_NAME];
    const char *word = **cursor;
    FlagId id = find_flag(invocation->command, word, name);
    if (id == FLAG_COUNT)
        return refuse_flag(invocation, word, name);

    const Flag *flag = &flags[id];
    const char *dashes = help_dashes(flag->name);
    const char *equals = strchr(word, '=');
    const char *value = equals ? equals + 1 : "";
    if (equals && !flag->value)
        return fail(invocation, SMELT_USAGE, "%s%s takes no value", dashes, flag->name);
    if (!equals && flag->value) {
        const char *next = *cursor + 1 < end ? *++*cursor : NULL;
        if (!next || (is_flag(next) && find_flag(invocation->command, next, name) != FLAG_COUNT))
            return fail(invocation, SMELT_USAGE, "%s%s needs a value: %s%s %s", dashes, flag->name, dashes,
                        flag->name, flag->value);
        value = next;
    }

    const char *earlier = flag->traits & REPEATABLE ? NULL : arguments_value(invocation, id);
    if (earlier && strcmp(earlier, value) != 0)
        return fail(invocation, SMELT_USAGE, "%s%s is given twice, as '%s' and '%s'", dashes, flag->name,
                    earlier, value);
    if (!earlier)
        invocation->uses[invocation->use_count++] = (FlagUse){id, value};
    return SMELT_OK;
}

static SmeltStatus check_complete(Invocation *invocation)
{
    const Command *command = invocation->command;
    for (size_t i = 0; i < MAX_OPERANDS; i++)
        if (command->operands[i] && !invocation->operands[i])
            return fail(invocation, SMELT_USAGE, "%s is missing; see 'smelt %s --help'", command->operands[i],
                        command->name);
    for (FlagId id = 0; id < FLAG_COUNT; id++)
        if (command->required >> id & 1 && !arguments_value(invocation, id))
            return fail(invocation, SMELT_USAGE, "%s%s %s is missing; see 'smelt %s --help'",
                        help_dashes(flags[id].name), flags[id].name, flags[id].value, command->name);
    return SMELT_OK;
}

static SmeltStatus parse_rest(Invocation *invocation, char **cursor, char **end)
{
    const Command *command = invocation->command;
    invocation->uses = calloc((size_t)(end - cursor) + 1, sizeof *invocation->uses);
    invocation->models = (const char **)calloc((size_t)(end - cursor) + 1, sizeof *invocation->models);
    if (!invocation->uses || !invocation->models)
        return fail(invocation, SMELT_UNAVAILABLE, "out of memory");

    size_t operand_count = 0;
    for (bool flags_ended = false; cursor < end; cursor++) {
        if (!flags_ended && !strcmp(*cursor, "--")) {
            flags_ended = true;
        } else if (!flags_ended && is_flag(*cursor)) {
            SmeltStatus status = parse_flag(invocation, &cursor, end);
            if (status)
                return status;
        } else if (command->many_models) {
            invocation->models[invocation->model_count++] = *cursor;
            invocation->operands[0] = invocation->models[0];
        } else if (operand_count < MAX_OPERANDS && command->operands[operand_count]) {
            invocation->operands[operand_count++] = *cursor;
        } else {
            return fail(invocation, SMELT_USAGE, "unexpected argument '%s'; see 'smelt %s --help'", *cursor,
                        command->name);
        }
    }
    invocation->output = arguments_value(invocation, FLAG_OUTPUT);
    return check_complete(invocation);
}

/* Whether the word is the first of a two-word command, such as "cache". */
static bool is_group(const char *word)
{
    size_t length = strlen(word);
    for (size_t i = 0; i < command_count; i++)
        if (!strncmp(commands[i].name, word, length) && commands[i].name[length] == ' ')
            return true;
    return false;
}

SmeltStatus arguments_parse(Invocation *invocation, int count, char **words)
{
    if (count == 0) {
        help_print_overview(stderr);
        return SMELT_USAGE;
    }
    if (!strcmp(words[0], "--version")) {
        printf("smelt %s\n", smelt_version());
        return SMELT_OK;
    }
    invocation->json = mentions(count, words, FLAG_JSON);
    bool wants_help = mentions(count, words, FLAG_HELP);
    if (!strcmp(words[0], "help")) {
        wants_help = true;
        words++;
        count--;
    }
    for (size_t i = 0; i < command_count && count > 0; i++) {
        int taken = match_command(&commands[i], count, words);
        if (taken && wants_help) {
            help_print_command(&commands[i]);
            return SMELT_OK;
        }
        if (taken) {
            invocation->command = &commands[i];
            return parse_rest(invocation, words + taken, words + count);
        }
    }
    if (wants_help && (count == 0 || is_flag(words[0]) || is_group(words[0]))) {
        help_print_overview(stdout);
        return SMELT_OK;
    }
    return refuse_command(invocation, count, words);
}
