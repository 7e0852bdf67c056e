/* A job's memory. All of it is freed at once, so nothing in the compiler has an owner to track.
 *
 * Allocation never returns NULL. Past the budget, or when the system refuses, it jumps to `escape`,
 * which the driver sets once. That is safe because the compiler holds no other kind of resource. */
#pragma once

#include <setjmp.h>
#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))

typedef struct ArenaBlock ArenaBlock;

/* What is walked in turn lies side by side, on a shelf of its own, so that a walk over a graph too large for
 * the cache reads memory in order. */
typedef enum { SHELF_ANY, SHELF_OPS, SHELF_VALUES, SHELF_COUNT } ArenaShelf;

typedef struct {
    struct {
        char *next, *end;
    } shelves[SHELF_COUNT];
    ArenaBlock *blocks, *scratch, *spare;
    size_t used;
    size_t budget; /* 0 is no limit */
    jmp_buf escape;
} Arena;

/* Zeroed and aligned to 16 bytes. The product is checked for overflow. */
void *arena_allocate(Arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
void *arena_allocate_in(Arena *arena, ArenaShelf shelf, size_t count, size_t size)
    __attribute__((returns_nonnull));
void *arena_copy(Arena *arena, const void *data, size_t size) __attribute__((returns_nonnull));
void arena_free(Arena *arena);

#define NEW(arena, T) ((T *)arena_allocate((arena), 1, sizeof(T)))
#define NEW_ARRAY(arena, T, count) ((T *)arena_allocate((arena), (size_t)(count), sizeof(T)))

/* For large, short-lived data: aligned to 16 bytes, not zeroed, and reused once released. */
void *scratch_allocate(Arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
void scratch_release(Arena *arena, void *data); /* NULL is fine */
