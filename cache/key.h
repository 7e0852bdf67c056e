/* What makes two jobs the same, and how two jobs differ. */
#pragma once

#include "proto/messages.h"

enum { MAX_INPUT_FILES = 100000, MAX_INPUT_NAME = 4096 };

typedef enum { KEY_BUILD, KEY_MODEL, KEY_PIPELINE, KEY_OPTIONS, KEY_ATTACHMENTS, KEY_PART_COUNT } KeyPart;

/* Starts zeroed. Each part is text. */
typedef struct {
    DigestHex job;
    HeapBuffer parts[KEY_PART_COUNT];
} JobKey;

/* Checks the files' names and sizes, but not their data. The key is to be freed in any case. */
Status key_make(JobKey *key, const char *build, InputFileList files, const char *pipeline,
                const char *options, Error *error);
/* Makes it the key of the job that writes the full dump after one of its snapshots. */
void key_derive_dump(JobKey *key, int64_t index);
void key_free(JobKey *key);

static inline const char *key_part(const JobKey *key, KeyPart part)
{
    return heap_text(&key->parts[part]);
}

/* Why a job is not in the cache. Starts zeroed, and may be copied. */
typedef struct {
    DigestHex nearest;
    int distance;
    Text parts[KEY_PART_COUNT];
    size_t part_count;
    char message[1024];
} Miss;

/* Makes the earlier job the explanation if it is nearer than all those offered before. */
void miss_consider(Miss *miss, const JobKey *key, const char *earlier_job,
                   const char *const earlier_parts[KEY_PART_COUNT], bool same_label);
/* Points into the Miss. */
MissReason miss_reason(const Miss *miss);
