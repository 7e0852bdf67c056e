/* --depfile: a Make rule that names every file a job read, in the form that GCC's -MD -MP writes. */
#include "client/cli/cli.h"
#include "client/cli/messages.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void print_path(FILE *file, const char *path)
{
    for (; *path; path++) {
        if (strchr(" \t#:$", *path))
            putc(*path == '$' ? '$' : '\\', file);
        putc(*path, file);
    }
}

/* Paths are made absolute, since a build tool may read the rule from another folder than the command ran in.
 */
static void print_input(FILE *file, const char *folder, const char *path)
{
    if (*path != '/' && *folder) {
        print_path(file, folder);
        putc('/', file);
    }
    print_path(file, path);
}

/* Make takes "out: lr=0.1/model" for an assignment, and Ninja knows no escape for the '='. Another word
 * before it serves both, and the artifact does depend on smelt. */
static void print_guard(FILE *file, const char *folder, const char *first)
{
    char command[PATH_MAX];
    bool has_equals = first && (strchr(first, '=') || (*first != '/' && strchr(folder, '=')));
    if (has_equals && realpath("/proc/self/exe", command)) {
        putc(' ', file);
        print_path(file, command);
    }
}

/* Each input also gets an empty rule, so that Make carries on when one is no longer there. */
static void print_rules(FILE *file, const Invocation *invocation)
{
    const char *path;
    char folder[PATH_MAX];
    if (!getcwd(folder, sizeof folder))
        *folder = 0;
    print_path(file, invocation->output);
    putc(':', file);
    print_guard(file, folder, smelt_job_input_path(invocation->job, 0));
    for (size_t i = 0; (path = smelt_job_input_path(invocation->job, i)); i++) {
        fputs(" \\\n  ", file);
        print_input(file, folder, path);
    }
    putc('\n', file);
    for (size_t i = 0; (path = smelt_job_input_path(invocation->job, i)); i++) {
        print_input(file, folder, path);
        fputs(":\n", file);
    }
}

/* A model chooses the names of its data files. These would make Make run a command, and have no escape. */
static const char *find_unsafe_input(const Invocation *invocation)
{
    const char *path;
    for (size_t i = 0; (path = smelt_job_input_path(invocation->job, i)); i++)
        if (strpbrk(path, ";\\\r\n") || strstr(path, "!="))
            break;
    return path;
}

SmeltStatus depfile_write(const Invocation *invocation)
{
    const char *path = arguments_value(invocation, FLAG_DEPFILE);
    if (!path)
        return SMELT_OK;
    const char *unsafe = find_unsafe_input(invocation);
    if (unsafe)
        return fail(
            invocation, SMELT_REJECTED,
            "a depfile cannot name '%s': Make could take a ';', '!=', backslash or line break for a command",
            unsafe);
    FILE *file = fopen(path, "we");
    if (!file)
        return fail(invocation, SMELT_USAGE, "cannot write '%s': %s", path, strerror(errno));
    print_rules(file, invocation);
    if (fclose(file) == 0)
        return SMELT_OK;
    return fail(invocation, SMELT_UNAVAILABLE, "cannot write '%s': %s", path, strerror(errno));
}
