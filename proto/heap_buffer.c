#include "proto/heap_buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

static bool grow(HeapBuffer *buffer, size_t extra)
{
    if (extra > SIZE_MAX / 4 - buffer->size)
        return false;
    size_t capacity = buffer->size + extra + 256;
    if (capacity < 2 * buffer->capacity)
        capacity = 2 * buffer->capacity;
    uint8_t *data = realloc(buffer->data, capacity);
    if (!data)
        return false;
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void heap_reserve(HeapBuffer *buffer, size_t size)
{
    void *data;
    if (buffer->failed || size < buffer->capacity)
        return;
    if (posix_memalign(&data, size < HUGE_PAGE ? sizeof data : HUGE_PAGE, size + 1) != 0) {
        buffer->failed = true;
        return;
    }
    if (size >= HUGE_PAGE)
        madvise(data, size / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    if (buffer->data)
        memcpy(data, buffer->data, buffer->size + 1);
    else
        *(char *)data = 0;
    free(buffer->data);
    buffer->data = data;
    buffer->capacity = size + 1;
}

void *heap_extend(HeapBuffer *buffer, size_t size)
{
    if (buffer->failed || (size >= buffer->capacity - buffer->size && !grow(buffer, size))) {
        buffer->failed = true;
        return NULL;
    }
    uint8_t *start = buffer->data + buffer->size;
    buffer->size += size;
    buffer->data[buffer->size] = 0;
    return start;
}

void heap_append(HeapBuffer *buffer, const void *data, size_t size)
{
    void *start = heap_extend(buffer, size);
    if (start && size)
        memcpy(start, data, size);
}

void heap_printf(HeapBuffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *start = heap_extend(buffer, size);
    if (!start)
        return;
    va_start(arguments, format);
    vsnprintf(start, size + 1, format, arguments);
    va_end(arguments);
}

void heap_truncate(HeapBuffer *buffer, size_t size)
{
    if (size < buffer->size) {
        buffer->size = size;
        buffer->data[size] = 0;
    }
}

void heap_free(HeapBuffer *buffer)
{
    free(buffer->data);
    *buffer = (HeapBuffer){0};
}
