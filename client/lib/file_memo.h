/* Notes on what large files hold, so that one which has not changed need not be read again. A note is good
 * for as long as the file's device, inode, size and both its times stay the same.
 *
 * The notes are files in the cache folder. There is a fixed number of them, and a file's inode picks which is
 * its own, so they need no eviction. Whatever goes wrong here only means that a file is read. */
#pragma once

#include "client/lib/client.h"
#include "proto/heap_buffer.h"

#include <limits.h>
#include <time.h>

enum { LEAST_NOTED_SIZE = 1 << 20 };

typedef enum { MEMO_OF_INPUT = 1, MEMO_OF_OUTPUT } MemoKind; /* stored: a new layout needs a new number */

typedef struct {
    int64_t kind, device, inode, size;
    struct timespec modified, changed;
} FileIdentity;

typedef struct {
    int file;
    FileIdentity identity;
    char path[PATH_MAX + 32]; /* of the note */
} FileMemo;

/* For an open file as it is now. False if it is too small to need a note, or if its file system's times
 * cannot be trusted. */
bool file_memo_find(const SmeltClient *client, int file, MemoKind kind, FileMemo *memo);
/* Fills in `value` if there is a note of that size. Otherwise it may leave anything there. */
bool file_memo_recall(const FileMemo *memo, void *value, size_t size);

/* A change of the file must show in its times, so one of these two has to hold before it is read for a note.
 */

/* Its last change is so long ago that the next will have another time. */
bool file_memo_is_settled(const FileMemo *memo);
/* Dates the file to now, with a time that the clock of file times will not give again. */
bool file_memo_stamp(FileMemo *memo);

void file_memo_remember(const FileMemo *memo, Bytes value);
