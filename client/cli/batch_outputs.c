/* Where the artifacts of many models go. */
#include "client/cli/cli.h"
#include "client/cli/messages.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

static bool is_folder(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

static bool is_pipe(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISFIFO(info.st_mode);
}

char *last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return (char *)(slash ? slash + 1 : path);
}

static void trim_slashes(char *path)
{
    for (size_t length = strlen(path); length > 1 && path[length - 1] == '/';)
        path[--length] = 0;
}

/* A file's stem, or the name of a SavedModel's folder. Returns a part of `path`. */
static const char *name_of_model(const char *model, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s", model);
    trim_slashes(path);
    char *name = last_part(path);
    if (!strcmp(name, "saved_model.pb") || !strcmp(name, "saved_model.pbtxt")) {
        *name = 0;
        trim_slashes(path);
    } else if (!is_folder(path)) {
        char *dot = strrchr(name, '.');
        if (dot && dot != name)
            *dot = 0;
        return name;
    }
    name = last_part(path);
    char real[PATH_MAX];
    if ((!*name || !strcmp(name, ".") || !strcmp(name, "..")) && realpath(*path ? path : ".", real))
        snprintf(path, PATH_MAX, "%s", real);
    return last_part(path);
}

static const char *extension_of(const char *target)
{
    return !target || !strcasecmp(target, "tflite") ? "tflite" : !strcasecmp(target, "c") ? "c" : "mlir";
}

/* Letter case does not count, as on some file systems it would not. */
static int compare_outputs(const void *a, const void *b, void *outputs)
{
    size_t first = *(const size_t *)a, second = *(const size_t *)b;
    int order = strcasecmp(((char **)outputs)[first], ((char **)outputs)[second]);
    return order ? order : (first > second) - (first < second);
}

static SmeltStatus check_clashes(const Invocation *invocation, char **outputs)
{
    size_t count = invocation->model_count;
    size_t *order = calloc(count, sizeof *order);
    if (!order)
        return fail(invocation, SMELT_UNAVAILABLE, "out of memory");
    for (size_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, compare_outputs, (void *)outputs);
    SmeltStatus status = SMELT_OK;
    for (size_t i = 1; !status && i < count; i++)
        if (!strcasecmp(outputs[order[i - 1]], outputs[order[i]]))
            status = fail(invocation, SMELT_USAGE,
                          "'%s' and '%s' would both be written to '%s'; rename one, or compile them into "
                          "different folders",
                          invocation->models[order[i - 1]], invocation->models[order[i]], outputs[order[i]]);
    free(order);
    return status;
}

static SmeltStatus make_folder(const Invocation *invocation, const char *folder)
{
    char path[PATH_MAX];
    for (size_t length = 1; length <= strlen(folder); length++) {
        if (folder[length] && folder[length] != '/')
            continue;
        snprintf(path, sizeof path, "%.*s", (int)length, folder);
        int error = mkdir(path, 0777) == 0 ? 0 : errno;
        if (error && !is_folder(path))
            return fail(invocation, SMELT_USAGE, "cannot make the folder '%s': %s", path, strerror(error));
    }
    return SMELT_OK;
}

static SmeltStatus check_flags(const Invocation *invocation, const char *folder)
{
    const char *output = invocation->output;
    if (output && output != folder)
        return fail(invocation, SMELT_USAGE, "give -o or --output-dir, not both");
    if (output && !is_folder(output) && (strchr(last_part(output), '.') || !strcmp(output, "-")))
        return fail(invocation, SMELT_USAGE,
                    "unexpected argument '%s': '-o %s' is one file; for many models give --output-dir DIR",
                    invocation->models[1], output);
    if (folder && !*folder)
        return fail(invocation, SMELT_USAGE, "--output-dir needs a folder's name");
    if (!folder && !compile_prints(invocation) && !arguments_value(invocation, FLAG_DETACH))
        return fail(invocation, SMELT_USAGE, "--output-dir DIR is missing; see 'smelt compile --help'");
    for (size_t i = 0; invocation->model_count > 1 && i < invocation->use_count; i++) {
        const Flag *flag = &flags[invocation->uses[i].flag];
        if (flag->traits & ONE_MODEL)
            return fail(invocation, SMELT_USAGE, "--%s names one file, so it is for one model at a time",
                        flag->name);
        if (flag->traits & JOB_FILE && is_pipe(invocation->uses[i].value))
            return fail(invocation, SMELT_USAGE,
                        "--%s is a pipe, which only the first model could read; save it to a file",
                        flag->name);
    }
    for (size_t i = 0; i < invocation->model_count; i++)
        if (!strcmp(invocation->models[i], "-"))
            return fail(invocation, SMELT_USAGE, "a model on standard input has no name; give it -o FILE");
    return SMELT_OK;
}

SmeltStatus batch_name_outputs(const Invocation *invocation, char **outputs)
{
    const char *folder = arguments_value(invocation, FLAG_OUTPUT_DIR);
    folder = folder ? folder : invocation->output;
    SmeltStatus status = check_flags(invocation, folder);
    if (status || !folder)
        return status;
    const char *extension = extension_of(arguments_value(invocation, FLAG_TARGET));
    for (size_t i = 0; i < invocation->model_count; i++) {
        char path[PATH_MAX];
        if (asprintf(&outputs[i], "%s%s%s.%s", folder, *last_part(folder) ? "/" : "",
                     name_of_model(invocation->models[i], path), extension) < 0) {
            outputs[i] = NULL;
            return fail(invocation, SMELT_UNAVAILABLE, "out of memory");
        }
    }
    if ((status = check_clashes(invocation, outputs)) || arguments_value(invocation, FLAG_DETACH))
        return status;
    return make_folder(invocation, folder);
}
