#include "cache/key.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SHOWN_KEY_DIGITS = 12, SHOWN_TEXT = 120, SHOWN_LINES = 3 };

static const char *const part_names[KEY_PART_COUNT] = {"build", "model", "pipeline", "options",
                                                       "attachments"};

static Status check_file(const InputFile *file, Error *error)
{
    if (!*file->name || strlen(file->name) > MAX_INPUT_NAME || strchr(file->name, '\n'))
        return error_set(error, STATUS_BAD_REQUEST, "a file's name must be one line of 1 to %d bytes",
                         MAX_INPUT_NAME);
    if (file->size < 0 || file->chunks.size != chunk_count(file->size) * DIGEST_SIZE)
        return error_set(error, STATUS_BAD_REQUEST,
                         "the chunk list of '%s' does not fit its size of %" PRId64 " bytes", file->name,
                         file->size);
    if (file->data.size && file->data.size != (uint64_t)file->size)
        return error_set(error, STATUS_BAD_REQUEST, "the data of '%s' must be all of the file or absent",
                         file->name);
    return STATUS_OK;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const InputFile *)a)->name, ((const InputFile *)b)->name);
}

/* One line a file, in order of name. */
static Status list_files(InputFileList files, HeapBuffer *model, HeapBuffer *attachments, Error *error)
{
    if (!files.count || files.count > MAX_INPUT_FILES)
        return error_set(error, STATUS_BAD_REQUEST, "a job takes 1 to %d files, not %zu", MAX_INPUT_FILES,
                         files.count);
    InputFile *sorted = malloc(files.count * sizeof *sorted);
    if (!sorted)
        return error_no_memory(error);
    memcpy(sorted, files.items, files.count * sizeof *sorted);
    qsort(sorted, files.count, sizeof *sorted, compare_names);
    Status status = STATUS_OK;
    for (size_t i = 0; i < files.count && !status; i++) {
        const InputFile *file = &sorted[i];
        status = check_file(file, error);
        if (i && compare_names(file, file - 1) == 0)
            status = error_set(error, STATUS_BAD_REQUEST, "the file '%.200s' is given twice", file->name);
        DigestHex digest = digest_hex_of(file->chunks);
        heap_printf(*file->name == '@' ? attachments : model, "%s %" PRId64 " %s\n", file->name, file->size,
                    digest.text);
    }
    free(sorted);
    return status;
}

Status key_make(JobKey *key, const char *build, InputFileList files, const char *pipeline,
                const char *options, Error *error)
{
    HeapBuffer model = {0};
    Status status = list_files(files, &model, &key->parts[KEY_ATTACHMENTS], error);
    DigestHex model_hash = digest_hex_of(heap_bytes(&model));
    bool failed = model.failed;
    heap_free(&model);

    heap_printf(&key->parts[KEY_BUILD], "%s", build);
    heap_printf(&key->parts[KEY_MODEL], "%s", model_hash.text);
    heap_printf(&key->parts[KEY_PIPELINE], "%s", pipeline);
    heap_printf(&key->parts[KEY_OPTIONS], "%s", options);
    Digest digests[KEY_PART_COUNT];
    for (KeyPart part = 0; part < KEY_PART_COUNT; part++) {
        digests[part] = digest_of(key->parts[part].data, key->parts[part].size);
        failed |= key->parts[part].failed;
    }
    key->job = digest_hex_of((Bytes){(const uint8_t *)digests, sizeof digests});
    return failed && !status ? error_no_memory(error) : status;
}

void key_derive_dump(JobKey *key, int64_t index)
{
    char text[128];
    size_t size = (size_t)snprintf(text, sizeof text, "dump %s %" PRId64, key->job.text, index);
    key->job = digest_hex_of((Bytes){(const uint8_t *)text, size});
}

void key_free(JobKey *key)
{
    for (KeyPart part = 0; part < KEY_PART_COUNT; part++)
        heap_free(&key->parts[part]);
}

static const char *next_line(const char *line)
{
    line += strcspn(line, "\n");
    return *line ? line + 1 : line;
}

static bool has_line(const char *text, const char *line, size_t size)
{
    for (; *text; text = next_line(text))
        if (strcspn(text, "\n") == size && memcmp(text, line, size) == 0)
            return true;
    return false;
}

/* Quotes the first few lines of `text` that `other` lacks, each up to one of `stops`, after `lead`.
 * Says whether there were any. */
static bool quote_extra_lines(HeapBuffer *out, const char *lead, const char *text, const char *other,
                              const char *stops)
{
    enum { SEARCHED_LINES = 200 };
    int shown = 0;
    for (int i = 0; *text && shown < SHOWN_LINES && i < SEARCHED_LINES; text = next_line(text), i++) {
        if (has_line(other, text, strcspn(text, "\n")))
            continue;
        size_t size = strcspn(text, stops);
        heap_printf(out, "%s'%.*s%s'", shown++ ? ", " : lead, size > SHOWN_TEXT ? SHOWN_TEXT : (int)size,
                    text, size > SHOWN_TEXT ? "..." : "");
    }
    if (!shown)
        heap_printf(out, "none");
    return shown > 0;
}

static void describe_difference(HeapBuffer *out, KeyPart part, const char *before, const char *now)
{
    heap_printf(out, "%s", part_names[part]);
    if (part == KEY_BUILD || part == KEY_MODEL) {
        heap_printf(out, " (was %.*s, now %.*s)", SHOWN_KEY_DIGITS, before, SHOWN_KEY_DIGITS, now);
        return;
    }
    const char *stops = part == KEY_ATTACHMENTS ? " \n" : "\n";
    heap_printf(out, " (was ");
    bool had_extra = quote_extra_lines(out, "", before, now, stops);
    heap_printf(out, ", now ");
    quote_extra_lines(out, part == KEY_ATTACHMENTS && had_extra ? "another " : "", now, before, stops);
    heap_printf(out, ")");
}

void miss_consider(Miss *miss, const JobKey *key, const char *earlier_job,
                   const char *const earlier_parts[KEY_PART_COUNT], bool same_label)
{
    /* Another model under another name is further off than the same one retrained. */
    bool differs[KEY_PART_COUNT];
    int distance = 0;
    for (KeyPart part = 0; part < KEY_PART_COUNT; part++) {
        differs[part] = strcmp(earlier_parts[part], key_part(key, part)) != 0;
        if (differs[part])
            distance += part == KEY_MODEL && !same_label ? 3 : 2;
    }
    if (!distance || (miss->distance && miss->distance <= distance))
        return;

    *miss = (Miss){.distance = distance};
    snprintf(miss->nearest.text, sizeof miss->nearest.text, "%s", earlier_job);
    HeapBuffer message = {0};
    heap_printf(&message, "differs from job %.*s in ", SHOWN_KEY_DIGITS, earlier_job);
    for (KeyPart part = 0; part < KEY_PART_COUNT; part++) {
        if (!differs[part])
            continue;
        heap_printf(&message, "%s", miss->part_count ? " and " : "");
        describe_difference(&message, part, earlier_parts[part], key_part(key, part));
        miss->parts[miss->part_count++] = part_names[part];
    }
    snprintf(miss->message, sizeof miss->message, "%s", heap_text(&message));
    heap_free(&message);
}

MissReason miss_reason(const Miss *miss)
{
    return (MissReason){miss->nearest.text, {miss->parts, miss->part_count}, miss->message};
}
