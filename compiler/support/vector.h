/* A growing array in an arena. A zeroed one is empty. */
#pragma once

#include "compiler/support/arena.h"

#define VECTOR(T)               \
    struct {                    \
        T *items;               \
        size_t count, capacity; \
    }

/* The item may be a compound literal. It is evaluated once; the vector several times. */
#define PUSH(arena, vector, ...)                                                                       \
    do {                                                                                               \
        __typeof__(*(vector).items) pushed_ = (__VA_ARGS__);                                           \
        if ((vector).count == (vector).capacity)                                                       \
            (vector).items = vector_grow((arena), (vector).items, &(vector).capacity, sizeof pushed_); \
        (vector).items[(vector).count++] = pushed_;                                                    \
    } while (0)

void *vector_grow(Arena *arena, const void *items, size_t *capacity, size_t item_size)
    __attribute__((returns_nonnull));
