#include "client/lib/model.h"

#include "client/lib/confinement.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* TensorFlow too prefers the first. */
static const char *const graph_names[] = {"saved_model.pb", "saved_model.pbtxt"};

/* What a folder is if it has a file like this, and what to do. The first row that matches speaks. */
static const struct {
    const char *pattern, *advice;
} folder_kinds[] = {
    {"model.weights.h5", "is an unzipped .keras file, which holds no graph; load it in Keras, call "
                         "model.export(\"FOLDER\") and compile that folder"},
    {"variables.index", "holds only a SavedModel's variables; give the folder that holds saved_model.pb"},
    {"*.index", "is a TensorFlow checkpoint, which holds no signatures; restore the model, save it with "
                "model.export(\"FOLDER\") or tf.saved_model.save, and compile that folder"},
};

static const char *const model_patterns[] = {"*.pb", "*.pbtxt", "*.onnx", "*.tflite", "*.mlir"};

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

int path_folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

bool path_stays_inside(const char *name)
{
    for (const char *part = name;; part++) {
        size_t length = strcspn(part, "/");
        if ((length == 0 && part == name) || (length == 2 && !strncmp(part, "..", 2)))
            return false;
        part += length;
        if (!*part)
            return true;
    }
}

static bool join(char path[PATH_MAX], const char *folder, const char *name)
{
    size_t length = strlen(folder);
    errno = ENAMETOOLONG;
    return snprintf(path, PATH_MAX, "%s%s%s", folder, length && folder[length - 1] != '/' ? "/" : "", name) <
           PATH_MAX;
}

static void copy_folder_of(char folder[PATH_MAX], const char *path)
{
    int length = path_folder_length(path);
    snprintf(folder, PATH_MAX, "%.*s", length ? length : 1, length ? path : ".");
}

static bool is_graph_path(const char *path)
{
    const char *name = path + path_folder_length(path);
    return !strcmp(name, graph_names[0]) || !strcmp(name, graph_names[1]);
}

static const char *find_graph(const char *folder)
{
    char path[PATH_MAX];
    struct stat info;
    for (size_t i = 0; i < COUNT_OF(graph_names); i++)
        if (join(path, folder, graph_names[i]) && lstat(path, &info) == 0)
            return graph_names[i];
    return NULL;
}

static Status add_from_folder(Inputs *inputs, const char *folder, const char *name)
{
    char path[PATH_MAX];
    if (!join(path, folder, name))
        return failure_from_errno("read", folder);
    Status status = confine_saved_model_file(folder, path);
    return status ? status : inputs_add_path(inputs, name, path);
}

static int is_variables_file(const struct dirent *entry)
{
    return !strcmp(entry->d_name, "variables.index") ||
           !fnmatch("variables.data-*[0-9]-of-*[0-9]", entry->d_name, 0);
}

static void free_entries(struct dirent **entries, int count)
{
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free((void *)entries);
}

/* A model need not have variables; if it does and they are missing, the compiler says so. */
static Status add_saved_model(Inputs *inputs, const char *folder, const char *graph)
{
    char path[PATH_MAX];
    Status status = add_from_folder(inputs, folder, graph);
    if (status)
        return status;
    struct dirent **entries = NULL;
    int count =
        join(path, folder, "variables") ? scandir(path, &entries, is_variables_file, versionsort) : -1;
    if (count < 0)
        return errno == ENOENT || errno == ENOTDIR ? STATUS_OK : failure_from_errno("read", path);
    for (int i = 0; !status && i < count; i++) {
        join(path, "variables", entries[i]->d_name);
        status = add_from_folder(inputs, folder, path);
    }
    free_entries(entries, count);
    return status;
}

static const char *find_entry(struct dirent **entries, int count, const char *pattern)
{
    for (int i = 0; i < count; i++)
        if (!fnmatch(pattern, entries[i]->d_name, FNM_CASEFOLD | FNM_PERIOD))
            return entries[i]->d_name;
    return NULL;
}

static Status explain_entries(const char *folder, struct dirent **entries, int count)
{
    char path[PATH_MAX];
    /* From the end, so that among numbered versions the newest is named. */
    for (int i = count - 1; i >= 0; i--)
        if (entries[i]->d_name[0] != '.' && join(path, folder, entries[i]->d_name) && find_graph(path))
            return failure(STATUS_REJECTED, "'%s' is not a SavedModel itself but holds one; compile '%s'",
                           folder, path);
    for (size_t i = 0; i < COUNT_OF(folder_kinds); i++)
        if (find_entry(entries, count, folder_kinds[i].pattern))
            return failure(STATUS_REJECTED, "'%s' has no saved_model.pb: it %s", folder,
                           folder_kinds[i].advice);
    for (size_t i = 0; i < COUNT_OF(model_patterns); i++) {
        const char *name = find_entry(entries, count, model_patterns[i]);
        if (name && join(path, folder, name))
            return failure(STATUS_REJECTED,
                           "'%s' has no saved_model.pb; to compile a file in it, name it: '%s'", folder,
                           path);
    }
    return failure(STATUS_REJECTED,
                   "'%s' has no saved_model.pb, so it is not a SavedModel; give a model's file, or a folder "
                   "written by model.export or tf.saved_model.save",
                   folder);
}

static Status refuse_folder(const char *folder)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, versionsort);
    if (count < 0)
        return failure_from_errno("read", folder);
    Status status = explain_entries(folder, entries, count);
    free_entries(entries, count);
    return status;
}

Status model_add_files(Inputs *inputs, const char *path)
{
    struct stat info;
    if (stat(path, &info) != 0)
        return failure_from_errno("read", path);
    if (S_ISDIR(info.st_mode)) {
        const char *graph = find_graph(path);
        return graph ? add_saved_model(inputs, path, graph) : refuse_folder(path);
    }
    if (!is_graph_path(path))
        return inputs_add_path(inputs, MODEL_FILE_NAME, path);
    char folder[PATH_MAX];
    copy_folder_of(folder, path);
    return add_saved_model(inputs, folder, path + path_folder_length(path));
}

Status model_add_referred_file(Inputs *inputs, const char *path, const char *name)
{
    char folder[PATH_MAX];
    char joined[PATH_MAX];
    char real[PATH_MAX];
    struct stat info;
    bool is_folder = stat(path, &info) == 0 && S_ISDIR(info.st_mode);
    if (is_folder)
        snprintf(folder, sizeof folder, "%s", path);
    else
        copy_folder_of(folder, path);

    bool inside = path_stays_inside(name) && *name != '@';
    if (inside && (!join(joined, folder, name) || !realpath(joined, real) || stat(real, &info) != 0))
        return failure(STATUS_REJECTED, "the model refers to '%s', which cannot be read: %m", joined);
    /* In a download cache or a build sandbox the model is itself a link, and its files link to the same
     * place. */
    if (!inside || !(path_lies_under(real, folder) || (!is_folder && path_lies_beside(real, path))))
        return failure(STATUS_REJECTED, "the model refers to '%s', which is outside its folder '%s'", name,
                       folder);
    if (!S_ISREG(info.st_mode))
        return failure(STATUS_REJECTED, "the model refers to '%s', which is not a file", joined);
    return inputs_add_path(inputs, name, real);
}

bool model_may_refer_to_files(const Input *model)
{
    /* The protobuf field that names the file of an ONNX tensor's external data. */
    static const char mark[] = "\n\blocation";
    enum { MARK_SIZE = sizeof mark - 1 };
    if (model->data)
        return memmem(model->data, model->size, mark, MARK_SIZE);

    /* A chunk follows the end of the one before it, since the mark may lie across both. */
    uint8_t *window = calloc(1, MARK_SIZE + CHUNK_SIZE);
    bool may_refer = !window;
    for (uint64_t i = 0; !may_refer && i < chunk_count(model->size); i++) {
        Bytes chunk;
        may_refer = input_read_chunk(model, i, window + MARK_SIZE, &chunk) ||
                    memmem(window, MARK_SIZE + chunk.size, mark, MARK_SIZE);
        memcpy(window, window + CHUNK_SIZE, MARK_SIZE);
    }
    free(window);
    return may_refer;
}

char *model_label(const char *path)
{
    size_t end =
        is_graph_path(path) && path_folder_length(path) ? (size_t)path_folder_length(path) : strlen(path);
    while (end > 1 && path[end - 1] == '/')
        end--;
    size_t start = end;
    while (start > 0 && path[start - 1] != '/')
        start--;
    return strndup(path + start, end - start);
}
