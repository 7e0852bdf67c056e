/* Bytes that someone else owns, and a buffer that grows. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const uint8_t *data;
    size_t size;
} Bytes;

/* Starts zeroed. After a failed allocation `failed` stays set and appends do nothing. Once anything
 * has been appended, a zero byte follows the contents, so that text can be used as a string. */
typedef struct {
    uint8_t *data;
    size_t size, capacity;
    bool failed;
} HeapBuffer;

/* Grows the contents by `size` bytes and returns them for the caller to fill in, or NULL. */
void *heap_extend(HeapBuffer *buffer, size_t size);
void heap_append(HeapBuffer *buffer, const void *data, size_t size);
void heap_printf(HeapBuffer *buffer, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Makes room for `size` bytes in all, on huge pages if they are many: small pages cost more to fault in than
 * to fill. */
void heap_reserve(HeapBuffer *buffer, size_t size);
/* Cuts the contents to `size` bytes and keeps the memory. */
void heap_truncate(HeapBuffer *buffer, size_t size);
void heap_free(HeapBuffer *buffer);

static inline Bytes heap_bytes(const HeapBuffer *buffer)
{
    return (Bytes){buffer->data, buffer->size};
}

static inline const char *heap_text(const HeapBuffer *buffer)
{
    return buffer->data ? (const char *)buffer->data : "";
}
