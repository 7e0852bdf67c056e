#include "client/lib/file_memo.h"

#include "proto/checksum.h"
#include "proto/location.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

enum {
    LARGE_NOTES = 4096,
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

/* A thread takes it out of its place for as long as it looks at it. */
struct SmallNote {
    FileIdentity identity;
    size_t size;
    uint8_t value[];
};

static FileIdentity identify(const struct stat *info, int64_t kind)
{
    return (FileIdentity){kind,          (int64_t)info->st_dev, (int64_t)info->st_ino,
                          info->st_size, info->st_mtim,         info->st_ctim};
}

static bool is_large(const FileMemo *memo)
{
    return memo->identity.size >= LARGE_FILE_SIZE;
}

bool file_memo_find(SmeltClient *client, const struct stat *info, MemoKind kind, FileMemo *memo)
{
    if (!client || !S_ISREG(info->st_mode) || !info->st_size)
        return false;
    memo->client = client;
    memo->identity = identify(info, kind);
    uint64_t hash =
        (uint64_t)checksum_of((Bytes){(const uint8_t *)&memo->identity, offsetof(FileIdentity, size)});
    memo->place = hash % (is_large(memo) ? LARGE_NOTES : SMALL_NOTES);
    if (!is_large(memo))
        return true;
    Location location;
    Error ignored;
    /* A client of a named server makes no cache folder. */
    if ((client->server && !location_exists(client->cache_dir)) ||
        location_find(client->cache_dir, &location, &ignored))
        return false;
    snprintf(memo->path, sizeof memo->path, "%s/digests/%03zx", location.folder, memo->place);
    return true;
}

static SmallNote *swap_small_note(const FileMemo *memo, SmallNote *note)
{
    return atomic_exchange(&memo->client->notes[memo->place], note);
}

static bool recall_small(const FileMemo *memo, void *value, size_t size)
{
    SmallNote *note = swap_small_note(memo, NULL);
    bool fits =
        note && note->size == size && memcmp(&note->identity, &memo->identity, sizeof note->identity) == 0;
    if (fits)
        memcpy(value, note->value, size);
    free(swap_small_note(memo, note));
    return fits;
}

static void remember_small(const FileMemo *memo, Bytes value)
{
    SmallNote *note = malloc(sizeof *note + value.size);
    if (!note)
        return;
    *note = (SmallNote){memo->identity, value.size};
    memcpy(note->value, value.data, value.size);
    free(swap_small_note(memo, note));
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

static bool recall_large(const FileMemo *memo, void *value, size_t size)
{
    int note = open_own_note(memo, O_RDONLY);
    if (note < 0)
        return false;
    int64_t sum = 0;
    ssize_t count = readv(note, (struct iovec[]){{value, size}, {&sum, sizeof sum}}, 2);
    close(note);
    return count == (ssize_t)(size + sizeof sum) && sum == seal(memo, (Bytes){value, size});
}

bool file_memo_recall(const FileMemo *memo, void *value, size_t size)
{
    return (is_large(memo) ? recall_large : recall_small)(memo, value, size);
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

bool file_memo_is_settled(const FileMemo *memo, int file)
{
    time_t settled = time(NULL) - SETTLING_SECONDS;
    return memo->identity.modified.tv_sec <= settled && memo->identity.changed.tv_sec <= settled &&
           has_trusted_times(file) && !is_open_for_writing(file);
}

bool file_memo_stamp(FileMemo *memo, int file)
{
    struct stat info;
    if (futimens(file, NULL) != 0 || !has_trusted_times(file) || fstat(file, &info) != 0)
        return false;
    struct timespec stamp = {info.st_mtim.tv_sec, (info.st_mtim.tv_nsec + 1) % NANOSECONDS};
    if (futimens(file, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, stamp}) != 0 || fstat(file, &info) != 0)
        return false;
    memo->identity = identify(&info, memo->identity.kind);
    return info.st_mtim.tv_sec == stamp.tv_sec && info.st_mtim.tv_nsec == stamp.tv_nsec;
}

static void remember_large(const FileMemo *memo, Bytes value)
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

void file_memo_remember(const FileMemo *memo, Bytes value)
{
    (is_large(memo) ? remember_large : remember_small)(memo, value);
}
