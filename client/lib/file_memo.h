/* Notes on what files hold, so that one which has not changed need not be read again. A note is good for as
 * long as the file's device, inode, size and both its times stay the same.
 *
 * Notes on large files lie in the cache folder, and those on small ones in the client's memory. There is a
 * fixed number of each, and a file's inode picks its own, so they need no eviction. Whatever goes wrong here
 * only means that a file is read. */
#pragma once

#include "client/lib/client.h"
#include "proto/heap_buffer.h"

#include <limits.h>
#include <sys/stat.h>

enum { LARGE_FILE_SIZE = 1 << 20 };

typedef enum { MEMO_OF_INPUT = 1, MEMO_OF_OUTPUT } MemoKind; /* stored: a new layout needs a new number */

typedef struct {
    int64_t kind, device, inode, size;
    struct timespec modified, changed;
} FileIdentity;

typedef struct {
    SmeltClient *client;
    FileIdentity identity;
    size_t place;
    char path[PATH_MAX + 32]; /* of the note on a large file */
} FileMemo;

/* False if such a file can have no note. */
bool file_memo_find(SmeltClient *client, const struct stat *info, MemoKind kind, FileMemo *memo);
/* Fills in `value` if there is a note of that size. Otherwise it may leave anything there. */
bool file_memo_recall(const FileMemo *memo, void *value, size_t size);

/* A change of the file must show in its times, so one of these two has to hold before it is read for a note.
 */

/* Its last change is so long ago that the next will have another time. */
bool file_memo_is_settled(const FileMemo *memo, int file);
/* Dates the file to now, with a time that the clock of file times will not give again. */
bool file_memo_stamp(FileMemo *memo, int file);

void file_memo_remember(const FileMemo *memo, Bytes value);
