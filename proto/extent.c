#include "proto/extent.h"

#include "proto/checksum.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Merely opening a device can have an effect, and closing the daemon's small lock file would unlock it. */
static int open_if_sized(const char *path, int64_t least, int64_t most)
{
    struct stat info;
    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode) || info.st_size < least || info.st_size > most)
        return -1;
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

int extent_open(const char *path)
{
    return open_if_sized(path, CHUNK_SIZE, INT64_MAX);
}

int source_open(const char *path, int64_t size)
{
    return open_if_sized(path, size, size);
}

bool extent_read(int file, const Extent *extent, uint8_t *data)
{
    return extent->digest.size == DIGEST_SIZE && read_exactly(file, data, CHUNK_SIZE, extent->offset) == 0 &&
           checksum_of(extent->digest, (Bytes){data, CHUNK_SIZE}) == extent->checksum;
}

int read_exactly(int file, void *data, size_t size, int64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = pread(file, (uint8_t *)data + done, size - done, offset + (off_t)done);
        if (count > 0)
            done += (size_t)count;
        else if (count == 0 || errno != EINTR)
            return count == 0 ? -1 : errno;
    }
    return 0;
}
