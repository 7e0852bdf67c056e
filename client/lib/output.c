#include "client/lib/output.h"

#include "client/lib/file_memo.h"
#include "proto/digest.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

/* mkstemp would ignore the umask, which a library cannot read without a race. */
static Status create_temporary(Output *output)
{
    uint64_t random = 0;
    if (getrandom(&random, sizeof random, 0) < 0)
        return failure_from_errno("write", output->path);
    const char *slash = strrchr(output->path, '/');
    int folder_length = slash ? (int)(slash + 1 - output->path) : 0;
    char *name = NULL;
    if (asprintf(&name, "%.*s.smelt-%016" PRIx64, folder_length, output->path, random) < 0)
        return failure_no_memory();
    output->descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (output->descriptor < 0) {
        Status status = failure_from_errno("write", output->path);
        free(name);
        return status;
    }
    output->temporary = name;
    return STATUS_OK;
}

Status output_open(Output *output, const char *path, uint64_t size)
{
    struct stat link;
    struct stat target;
    bool exists = lstat(path, &link) == 0 && stat(path, &target) == 0;
    bool direct = exists && !S_ISREG(target.st_mode);
    /* A symbolic link stays, and the file that it points to is replaced. */
    char *resolved = exists && !direct && S_ISLNK(link.st_mode) ? realpath(path, NULL) : NULL;
    direct = direct || (exists && S_ISLNK(link.st_mode) && !resolved);
    *output = (Output){.descriptor = -1, .path = resolved ? resolved : strdup(path)};
    if (!output->path)
        return failure_no_memory();
    if (direct) {
        output->descriptor = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
        return output->descriptor < 0 ? failure_from_errno("write", path) : STATUS_OK;
    }

    Status status = create_temporary(output);
    if (status)
        return status;
    if (exists)
        fchmod(output->descriptor, target.st_mode & 0777);
    /* This finds a full disk before the download, and spares ext4 a flush when it renames over a file. */
    if (size > 0 && fallocate(output->descriptor, 0, 0, (off_t)size) != 0 && errno == ENOSPC)
        return failure_from_errno("write", output->path);
    return STATUS_OK;
}

Status output_write(Output *output, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = write(output->descriptor, (const char *)data + done, size - done);
        if (count < 0 && errno != EINTR)
            return failure_from_errno("write", output->path);
        if (count > 0)
            done += (size_t)count;
    }
    return STATUS_OK;
}

Status output_finish(Output *output)
{
    if (fstat(output->descriptor, &output->finished) != 0)
        output->finished.st_size = 0;
    int result = close(output->descriptor);
    output->descriptor = -1;
    return result != 0 && errno != EINTR ? failure_from_errno("write", output->path) : STATUS_OK;
}

Status output_publish(Output *output)
{
    if (output->temporary && rename(output->temporary, output->path) != 0)
        return failure_from_errno("write", output->path);
    free(output->temporary);
    output->temporary = NULL;
    return STATUS_OK;
}

/* Dating a file takes its owner, and would show under its other names too. */
static bool may_have_note(const struct stat *info)
{
    return info->st_size >= LARGE_FILE_SIZE && info->st_nlink == 1 && info->st_uid == geteuid();
}

void output_note(const Output *output, SmeltClient *client, const char *digest)
{
    const struct stat *ours = &output->finished;
    int file = may_have_note(ours) ? open(output->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (file < 0)
        return;
    struct stat info;
    FileMemo memo;
    if (fstat(file, &info) == 0 && info.st_ino == ours->st_ino && info.st_size == ours->st_size &&
        info.st_mtim.tv_sec == ours->st_mtim.tv_sec && info.st_mtim.tv_nsec == ours->st_mtim.tv_nsec &&
        file_memo_find(client, &info, MEMO_OF_OUTPUT, &memo) && file_memo_stamp(&memo, file))
        file_memo_remember(&memo, (Bytes){(const uint8_t *)digest, strlen(digest)});
    close(file);
}

bool output_is_there(Output *output, SmeltClient *client, const char *path, const char *digest)
{
    struct stat info;
    FileMemo memo;
    DigestHex noted = {0};
    if (stat(path, &info) != 0 || !may_have_note(&info) ||
        !file_memo_find(client, &info, MEMO_OF_OUTPUT, &memo) ||
        !file_memo_recall(&memo, noted.text, DIGEST_HEX_SIZE) || strcmp(noted.text, digest) != 0)
        return false;
    *output = (Output){.descriptor = -1, .path = strdup(path), .finished = info};
    return output->path;
}

void output_close(Output *output)
{
    if (output->descriptor >= 0)
        close(output->descriptor);
    if (output->temporary)
        unlink(output->temporary);
    free(output->temporary);
    free(output->path);
}
