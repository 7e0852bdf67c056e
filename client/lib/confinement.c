#include "client/lib/confinement.h"

#include "client/lib/model.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SHORTEST_HASH_NAME = 28, SAMPLE_SIZE = 4096 };

static void copy_folder(char folder[PATH_MAX], const char *path)
{
    snprintf(folder, PATH_MAX, "%.*s.", path_folder_length(path), path);
}

bool path_lies_under(const char *real_path, const char *folder)
{
    char real_folder[PATH_MAX];
    if (!realpath(folder, real_folder))
        return false;
    size_t length = strcmp(real_folder, "/") ? strlen(real_folder) : 0;
    return !strncmp(real_path, real_folder, length) && real_path[length] == '/';
}

bool path_lies_beside(const char *real_path, const char *other)
{
    char real_other[PATH_MAX], folder[PATH_MAX];
    if (!realpath(other, real_other))
        return false;
    copy_folder(folder, real_other);
    return path_lies_under(real_path, folder);
}

static const char *extension_of(const char *path)
{
    const char *dot = strrchr(path + path_folder_length(path), '.');
    return dot ? dot : "";
}

/* As in the stores of Hugging Face, Git LFS, git-annex and DVC. */
static bool is_named_by_hash(const char *path)
{
    for (const char *at = path + path_folder_length(path); *at; at++)
        if (strspn(at, "0123456789abcdef") >= SHORTEST_HASH_NAME)
            return true;
    return false;
}

/* Up to `size` bytes from the file's start, or with a negative offset from its end. */
static size_t read_sample(const char *path, off_t offset, char *sample, size_t size)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file < 0)
        return 0;
    ssize_t count = lseek(file, offset, offset < 0 ? SEEK_END : SEEK_SET) < 0 ? 0 : read(file, sample, size);
    close(file);
    return count < 0 ? 0 : (size_t)count;
}

static bool holds_checkpoint_index(const char *path)
{
    static const char table_magic[8] = "\x57\xfb\x80\x8b\x24\x75\x47\xdb";
    char end[sizeof table_magic];
    return read_sample(path, -(off_t)sizeof end, end, sizeof end) == sizeof end &&
           !memcmp(end, table_magic, sizeof end);
}

/* The schema version 1 and then a meta graph, in either form. */
static bool holds_saved_model(const char *path)
{
    char start[SAMPLE_SIZE];
    size_t size = read_sample(path, 0, start, sizeof start);
    return (size > 3 && !memcmp(start, "\x08\x01\x12", 3)) || memmem(start, size, "meta_graphs {", 13);
}

/* A shard has no mark of its own, so it has to lie in the very folder of the checkpoint's index. */
static bool lies_with_index(const char *path, const char *real_path)
{
    char index[PATH_MAX], real_index[PATH_MAX];
    snprintf(index, sizeof index, "%.*svariables.index", path_folder_length(path), path);
    int length = path_folder_length(real_path);
    return realpath(index, real_index) && path_folder_length(real_index) == length &&
           !strncmp(real_index, real_path, (size_t)length) && holds_checkpoint_index(real_index);
}

static bool is_what_it_claims(const char *path, const char *real_path)
{
    const char *extension = extension_of(path);
    if (!strcmp(extension, extension_of(real_path)) || is_named_by_hash(real_path))
        return true;
    if (!strcmp(extension, ".index"))
        return holds_checkpoint_index(real_path);
    return strncmp(extension, ".pb", 3) == 0 ? holds_saved_model(real_path)
                                             : lies_with_index(path, real_path);
}

Status confine_saved_model_file(const char *folder, const char *path)
{
    char real_path[PATH_MAX];
    struct stat info;
    if (lstat(path, &info) == 0 && S_ISREG(info.st_mode))
        return STATUS_OK; /* wherever it lies, it has the name that it claims */
    if (stat(path, &info) != 0)
        return STATUS_OK; /* reading it says why */
    if (!S_ISREG(info.st_mode) && !S_ISDIR(info.st_mode))
        return failure(STATUS_REJECTED, "'%s' is not a file", path);
    if (!realpath(path, real_path))
        return failure_from_errno("read", path);
    if (path_lies_under(real_path, folder) || is_what_it_claims(path, real_path))
        return STATUS_OK;
    return failure(
        STATUS_REJECTED,
        "'%s' is a link to '%s', which is outside the model's folder and does not look like part of a "
        "model; if it is, copy it into the folder",
        path, real_path);
}

Status confine_side_output(const char *main_path, const char *path)
{
    char real_path[PATH_MAX], folder[PATH_MAX];
    struct stat info;
    if (lstat(path, &info) != 0 || !S_ISLNK(info.st_mode) || stat(path, &info) != 0)
        return STATUS_OK; /* a link to nothing is replaced */
    copy_folder(folder, main_path);
    if (realpath(path, real_path) && (!strcmp(real_path, "/dev/null") || path_lies_under(real_path, folder) ||
                                      path_lies_beside(real_path, main_path)))
        return STATUS_OK;
    return failure(
        STATUS_BAD_REQUEST,
        "the artifact has a file '%s', and that is a link out of the output's folder; remove the link", path);
}
