#include "proto/extent.h"

#include "proto/checksum.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

int extent_open(const char *path)
{
    /* Merely opening a device can have an effect, and closing the daemon's lock file would unlock it. */
    struct stat info;
    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode) || info.st_size < CHUNK_SIZE)
        return -1;
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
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
