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
} Buffer;

/* Grows the contents by `size` bytes and returns them for the caller to fill in, or NULL. */
void *buffer_extend(Buffer *buffer, size_t size);
void buffer_append(Buffer *buffer, const void *data, size_t size);
void buffer_printf(Buffer *buffer, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Cuts the contents to `size` bytes and keeps the memory. */
void buffer_truncate(Buffer *buffer, size_t size);
void buffer_free(Buffer *buffer);

static inline Bytes buffer_bytes(const Buffer *buffer)
{
    return (Bytes){buffer->data, buffer->size};
}

static inline const char *buffer_text(const Buffer *buffer)
{
    return buffer->data ? (const char *)buffer->data : "";
}
