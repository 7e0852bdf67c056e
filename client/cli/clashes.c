/* No file that a command writes may take the place of another, or of one that the job read. */
#include "client/cli/cli.h"
#include "client/cli/messages.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_same_node(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool is_standard_output(const char *path)
{
    struct stat named, actual;
    return path &&
           (!strcmp(path, "-") || (stat(path, &named) == 0 && !S_ISCHR(named.st_mode) &&
                                   fstat(STDOUT_FILENO, &actual) == 0 && is_same_node(&named, &actual)));
}

bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           is_same_node(&first, &second);
}

static const char *beside(const char *other, const char *name, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%.*s%s", (int)(last_part(other) - other), other, name);
    return path;
}

/* Also for files that do not exist yet. */
static bool is_same_place(const char *a, const char *b)
{
    if (access(a, F_OK) == 0)
        return is_same_file(a, b);
    char path[PATH_MAX];
    struct stat first, second;
    return !strcmp(last_part(a), last_part(b)) && stat(beside(a, ".", path), &first) == 0 &&
           stat(beside(b, ".", path), &second) == 0 && is_same_node(&first, &second);
}

/* A run may replace its own arrays, to feed the next one. */
static bool may_be_replaced(const Invocation *invocation, const char *input)
{
    const char *inputs = arguments_value(invocation, FLAG_INPUTS);
    const char *expected = arguments_value(invocation, FLAG_EXPECT);
    return invocation->command->run == command_run &&
           ((inputs && !strcmp(inputs, input)) || (expected && !strcmp(expected, input)));
}

static SmeltStatus check_unread(const Invocation *invocation, const char *path)
{
    const char *input;
    for (size_t i = 0; (input = smelt_job_input_path(invocation->job, i)); i++)
        if (is_same_file(path, input) && !may_be_replaced(invocation, input))
            return fail(invocation, SMELT_USAGE, "'%s' is a file that the job reads; write to another file",
                        path);
    return SMELT_OK;
}

static SmeltStatus check_apart(const Invocation *invocation, const char *path, const char *other)
{
    if (!other || !is_same_place(path, other))
        return SMELT_OK;
    return fail(invocation, SMELT_USAGE, "two files would be written to '%s'; give each a name of its own",
                path);
}

SmeltStatus clashes_check(const Invocation *invocation)
{
    const char *output = invocation->output, *weights = arguments_value(invocation, FLAG_WEIGHTS);
    const char *depfile = arguments_value(invocation, FLAG_DEPFILE);
    const SmeltValue *files = smelt_value_get(smelt_job_report(invocation->job), "files");
    SmeltStatus status = depfile ? check_unread(invocation, depfile) : SMELT_OK;
    for (size_t i = 0; !status && i < smelt_value_count(files); i++) {
        char buffer[PATH_MAX];
        const char *name = text_of(smelt_value_at(files, i), "name"), *dot = strrchr(name, '.');
        bool is_weights = weights && !strcmp(name, last_part(weights));
        const char *path = i == 0 ? output : is_weights ? weights : beside(output, name, buffer);
        /* C code does not include its header, and so may stand in its place. */
        bool may_yield = i == 0 || (!is_weights && dot && !strcmp(dot, ".h"));
        status = check_unread(invocation, path);
        status = status ? status : check_apart(invocation, path, depfile);
        status = status || may_yield ? status : check_apart(invocation, path, output);
    }
    return status;
}
