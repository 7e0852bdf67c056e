#include "server/local_files.h"

#include "proto/checksum.h"
#include "proto/extent.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool has_checksums(const InputFile *file, const Source *source, const uint8_t *data)
{
    if (source->checksums.count != chunk_count(file->size))
        return false;
    for (size_t i = 0; i < source->checksums.count; i++)
        if (checksum_of(digest_at(file->chunks, i),
                        (Bytes){data + i * CHUNK_SIZE, chunk_size_at(file->size, i)}) !=
            source->checksums.items[i])
            return false;
    return true;
}

/* Closing any descriptor of that file would unlock it. */
static bool is_lock(const char *path, int lock)
{
    struct stat named, own;
    return stat(path, &named) == 0 && fstat(lock, &own) == 0 && named.st_dev == own.st_dev &&
           named.st_ino == own.st_ino;
}

static bool read_source(const InputFile *file, const Source *source, int lock, uint8_t **data)
{
    void *memory;
    if (!file->size)
        return true;
    if (file->data.size || is_lock(source->path, lock) ||
        posix_memalign(&memory, INPUT_ALIGNMENT, (size_t)file->size) != 0)
        return false;
    *data = memory;
    int descriptor = source_open(source->path, file->size);
    if (descriptor < 0)
        return false;
    bool is_read = read_exactly(descriptor, *data, (size_t)file->size, 0) == 0;
    close(descriptor);
    return is_read && has_checksums(file, source, *data);
}

static bool are_small(InputFileList files)
{
    int64_t left = MAX_SOURCES_SIZE;
    for (size_t i = 0; i < files.count && left >= 0; i++)
        left -= files.items[i].size;
    return left >= 0;
}

bool local_files_read(LocalFiles *local, const SubmitRequest *request, int lock)
{
    InputFileList files = request->files;
    if (local->data)
        return true;
    if (request->sources.count != files.count || !are_small(files) ||
        !(local->data = (uint8_t **)calloc(files.count, sizeof *local->data)))
        return false;
    local->count = files.count;
    for (size_t i = 0; i < files.count && local->data; i++)
        if (!read_source(&files.items[i], &request->sources.items[i], lock, &local->data[i]))
            local_files_free(local);
    return local->data;
}

void local_files_lend(const LocalFiles *local, InputFileList files)
{
    for (size_t i = 0; i < local->count; i++)
        ((InputFile *)files.items)[i].data = (Bytes){local->data[i], (size_t)files.items[i].size};
}

void local_files_free(LocalFiles *local)
{
    for (size_t i = 0; i < local->count; i++)
        free(local->data[i]);
    free((void *)local->data);
    *local = (LocalFiles){0};
}
