/* A job's input in one piece of memory. Its slots are mapped there, which costs a small part of a copy. */
#include "cache/store_internal.h"
#include "proto/checksum.h"

#include <stdlib.h>
#include <sys/mman.h>

enum {
    LEAST_MAPPED_SIZE = 4 * CHUNK_SIZE,
    WORTH_A_THREAD = 16 * CHUNK_SIZE,
    MAX_RUNS = 2048, /* a process may have only so many mappings */
};

/* Finds the slots of the chunks from `first` on, as long as they follow each other. Returns how many do. */
static size_t find_run(Db *db, Mapping *mapping, size_t first, int64_t *first_slot)
{
    int64_t last_slot = slots_in_file(db);
    size_t count = 0;
    for (; first + count < mapping->size / CHUNK_SIZE; count++) {
        int64_t slot =
            find_slot(db, digest_at(mapping->chunk_list, first + count), &mapping->checksums[first + count]);
        *first_slot = count ? *first_slot : slot;
        if (slot <= 0 || slot > last_slot || slot != *first_slot + (int64_t)count)
            break;
    }
    return count;
}

static int64_t checksum_at(const Mapping *mapping, size_t index)
{
    return checksum_of(digest_at(mapping->chunk_list, index),
                       (Bytes){mapping->data + index * CHUNK_SIZE, CHUNK_SIZE});
}

typedef struct {
    const Mapping *mapping;
    atomic_size_t next;
    atomic_bool is_damaged;
} Check;

static void *check_chunks(void *user)
{
    Check *check = user;
    for (size_t i = check->next++; i < check->mapping->size / CHUNK_SIZE; i = check->next++)
        if (checksum_at(check->mapping, i) != check->mapping->checksums[i])
            check->is_damaged = true;
    return NULL;
}

/* One core cannot draw all that the memory can deliver. */
bool mapping_is_intact(const Mapping *mapping)
{
    if (!mapping->checksums)
        return true;
    Check check = {.mapping = mapping};
    pthread_t helper;
    bool has_helper =
        mapping->size >= WORTH_A_THREAD && pthread_create(&helper, NULL, check_chunks, &check) == 0;
    check_chunks(&check);
    if (has_helper)
        pthread_join(helper, NULL);
    return !check.is_damaged;
}

static bool map_chunks(Store *store, Db *db, Mapping *mapping)
{
    size_t runs = 0;
    for (size_t i = 0, count; i < chunk_count(mapping->size); i += count ? count : 1) {
        uint8_t *place = mapping->data + i * CHUNK_SIZE;
        int64_t slot = 0;
        count = find_run(db, mapping, i, &slot);
        if (count && runs++ < MAX_RUNS) {
            if (mmap(place, count * CHUNK_SIZE, PROT_READ, MAP_SHARED | MAP_FIXED | MAP_POPULATE,
                     db->slot_file, slot_offset(slot)) == MAP_FAILED)
                return false;
            continue;
        }
        count = 0;
        size_t size = chunk_size_at(mapping->size, i);
        if (read_chunk(store, db, digest_at(mapping->chunk_list, i), size, place) != CHUNK_SOUND)
            return false;
        if (size == CHUNK_SIZE)
            mapping->checksums[i] = checksum_at(mapping, i);
    }
    return true;
}

static bool try_to_map(Store *store, Mapping *mapping)
{
    void *data = mmap(NULL, mapping->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED)
        return false;
    store->mappings++;
    mapping->store = store;
    mapping->data = data;
    mapping->checksums = calloc(chunk_count(mapping->size), sizeof *mapping->checksums);
    Error ignored;
    Db *db = mapping->checksums ? store_begin_read(store, &ignored) : NULL;
    if (!db)
        return false;
    bool is_mapped = map_chunks(store, db, mapping);
    return !store_end(store, db, &ignored) && is_mapped && mapping_is_intact(mapping);
}

Status store_map_input(Store *store, const InputFile *file, Mapping *mapping, Error *error)
{
    size_t size = (size_t)file->size;
    if (file->data.size && (uintptr_t)file->data.data % INPUT_ALIGNMENT == 0) {
        *mapping = (Mapping){.data = (uint8_t *)file->data.data, .size = size, .is_borrowed = true};
        return STATUS_OK;
    }
    *mapping = (Mapping){.size = size, .chunk_list = file->chunks};
    if (size >= LEAST_MAPPED_SIZE && !file->data.size && try_to_map(store, mapping))
        return STATUS_OK;

    /* Whatever went wrong, reading deals with it. */
    mapping_free(mapping);
    void *data;
    if (posix_memalign(&data, INPUT_ALIGNMENT, size ? size : 1) != 0)
        return error_no_memory(error);
    *mapping = (Mapping){.data = data, .size = size};
    if (!file->data.size)
        return store_read_input(store, file, data, error);
    memcpy(data, file->data.data, size);
    return STATUS_OK;
}

void mapping_free(Mapping *mapping)
{
    if (mapping->store) {
        munmap(mapping->data, mapping->size);
        mapping->store->mappings--;
    } else if (!mapping->is_borrowed) {
        free(mapping->data);
    }
    free(mapping->checksums);
    *mapping = (Mapping){0};
}
