#include "client/lib/file_memo.h"

#include "proto/checksum.h"
#include "proto/location.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    NOTE_COUNT = 4096,
    SETTLING_SECONDS = 2, /* some file systems count whole seconds */
    NANOSECONDS = 1000 * 1000 * 1000,
};

/* Each takes its times from this machine's clock, and has a change time that no program can set. */
static const uint32_t trusted_file_systems[] = {
    0xef53,     /* ext2, ext3, ext4 */
    0x58465342, /* XFS */
    0x9123683e, /* Btrfs */
    0x2fc12fc1, /* ZFS */
    0xf2f52010, /* F2FS */
    0x01021994, /* tmpfs */
    0x794c7630, /* overlayfs */
};

static bool has_trusted_times(int file)
{
    struct statfs info;
    if (fstatfs(file, &info) != 0)
        return false;
    for (size_t i = 0; i < sizeof trusted_file_systems / sizeof *trusted_file_systems; i++)
        if ((uint32_t)info.f_type == trusted_file_systems[i])
            return true;
    return false;
}

static bool identify(int file, int64_t kind, FileIdentity *identity)
{
    struct stat info;
    memset(identity, 0, sizeof *identity);
    if (fstat(file, &info) != 0 || !S_ISREG(info.st_mode))
        return false;
    *identity = (FileIdentity){kind,         (int64_t)info.st_dev, (int64_t)info.st_ino,
                               info.st_size, info.st_mtim,         info.st_ctim};
    return true;
}

bool file_memo_find(const SmeltClient *client, int file, MemoKind kind, FileMemo *memo)
{
    Location location;
    Error ignored;
    const FileIdentity *identity = &memo->identity;
    if (!client || !identify(file, kind, &memo->identity) || identity->size < LEAST_NOTED_SIZE ||
        !has_trusted_times(file) || location_find(client->cache_dir, &location, &ignored))
        return false;
    memo->file = file;
    uint64_t hash = (uint64_t)checksum_of((Bytes){(const uint8_t *)identity, offsetof(FileIdentity, size)});
    snprintf(memo->path, sizeof memo->path, "%s/digests/%03x", location.folder,
             (unsigned)(hash % NOTE_COUNT));
    return true;
}

/* A note is the value and this sum, which ties it to the file and finds a note that is half written. */
static int64_t seal(const FileMemo *memo, Bytes value)
{
    return checksum_of((Bytes){(const uint8_t *)&memo->identity, sizeof memo->identity}, value);
}

/* Another user's word is not taken for what a file holds. */
static int open_own_note(const FileMemo *memo, int flags)
{
    struct stat info;
    int note = open(memo->path, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
    if (note < 0 ||
        (fstat(note, &info) == 0 && S_ISREG(info.st_mode) && info.st_uid == geteuid() && info.st_nlink == 1))
        return note;
    close(note);
    return -1;
}

bool file_memo_recall(const FileMemo *memo, void *value, size_t size)
{
    int note = open_own_note(memo, O_RDONLY);
    if (note < 0)
        return false;
    int64_t sum = 0;
    ssize_t count = readv(note, (struct iovec[]){{value, size}, {&sum, sizeof sum}}, 2);
    close(note);
    return count == (ssize_t)(size + sizeof sum) && sum == seal(memo, (Bytes){value, size});
}

/* Writes through a mapping can leave the times as they are. The kernel refuses a lease on a file that is open
 * for writing; should somebody open it during ours, the signal is one that does nothing by default. */
static bool is_open_for_writing(int file)
{
    if (fcntl(file, F_SETSIG, SIGURG) != 0)
        return false;
    if (fcntl(file, F_SETLEASE, F_RDLCK) != 0)
        return errno == EAGAIN;
    fcntl(file, F_SETLEASE, F_UNLCK);
    return false;
}

bool file_memo_is_settled(const FileMemo *memo)
{
    time_t settled = time(NULL) - SETTLING_SECONDS;
    return memo->identity.modified.tv_sec <= settled && memo->identity.changed.tv_sec <= settled &&
           !is_open_for_writing(memo->file);
}

bool file_memo_stamp(FileMemo *memo)
{
    FileIdentity *identity = &memo->identity;
    if (futimens(memo->file, NULL) != 0 || !identify(memo->file, identity->kind, identity))
        return false;
    struct timespec stamp = {identity->modified.tv_sec, (identity->modified.tv_nsec + 1) % NANOSECONDS};
    return futimens(memo->file, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, stamp}) == 0 &&
           identify(memo->file, identity->kind, identity) && identity->modified.tv_sec == stamp.tv_sec &&
           identity->modified.tv_nsec == stamp.tv_nsec;
}

void file_memo_remember(const FileMemo *memo, Bytes value)
{
    int note = open_own_note(memo, O_WRONLY);
    if (note < 0) {
        char folder[sizeof memo->path];
        snprintf(folder, sizeof folder, "%.*s", (int)(strrchr(memo->path, '/') - memo->path), memo->path);
        mkdir(folder, 0700);
        note = open_own_note(memo, O_WRONLY | O_CREAT);
    }
    if (note < 0)
        return;
    int64_t sum = seal(memo, value);
    ssize_t count = writev(note, (struct iovec[]){{(void *)value.data, value.size}, {&sum, sizeof sum}}, 2);
    if (count != (ssize_t)(value.size + sizeof sum) || ftruncate(note, count) != 0)
        unlink(memo->path);
    close(note);
}
