#include "compiler/support/arena.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "compiler/support/vector.h"

struct ArenaBlock {
    ArenaBlock *previous, *next;
    size_t size;
    _Alignas(16) char data[];
};

/* AddressSanitizer sees an overrun only if each allocation is a block of its own. */
#ifdef __SANITIZE_ADDRESS__
enum { BLOCK_SIZE = 0, MAX_SPARE_BLOCKS = 0 };
#else
enum { BLOCK_SIZE = 64 * 1024, MAX_SPARE_BLOCKS = 8 };
#endif

static void link_block(ArenaBlock **list, ArenaBlock *block)
{
    block->previous = NULL;
    block->next = *list;
    if (*list)
        (*list)->previous = block;
    *list = block;
}

static void unlink_block(ArenaBlock **list, ArenaBlock *block)
{
    if (*list == block)
        *list = block->next;
    else
        block->previous->next = block->next;
    if (block->next)
        block->next->previous = block->previous;
}

static void free_blocks(Arena *arena, ArenaBlock **list)
{
    for (ArenaBlock *block = *list, *next; block; block = next) {
        next = block->next;
        arena->used -= block->size;
        free(block);
    }
    *list = NULL;
}

static size_t checked_size(Arena *arena, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2)
        longjmp(arena->escape, 1);
    return bytes;
}

/* Faulting in small pages takes longer than computing what goes into them. */
static void ask_for_huge_pages(char *data, size_t size)
{
    enum { HUGE_PAGE = 2 << 20 };
    size_t skipped = -(uintptr_t)data % HUGE_PAGE;
    if (size >= skipped + HUGE_PAGE)
        madvise(data + skipped, (size - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
}

static ArenaBlock *new_block(Arena *arena, ArenaBlock **list, size_t size)
{
    if (arena->budget && arena->used + size > arena->budget) {
        free_blocks(arena, &arena->spare);
        if (arena->used + size > arena->budget)
            longjmp(arena->escape, 1);
    }
    ArenaBlock *block = malloc(sizeof *block + size);
    if (!block)
        longjmp(arena->escape, 1);
    ask_for_huge_pages(block->data, size);
    block->size = size;
    arena->used += size;
    link_block(list, block);
    return block;
}

/* A large graph goes on huge pages, as walks over it would otherwise keep missing the TLB. */
static size_t shelf_size(const Arena *arena)
{
    const size_t large = (size_t)256 * BLOCK_SIZE;
    bool has_room = !arena->budget || arena->used + 8 * large < arena->budget;
    return large && arena->used > large && has_room ? large : BLOCK_SIZE;
}

static void *take(Arena *arena, ArenaShelf which, size_t bytes)
{
    __typeof__(&arena->shelves[0]) shelf = &arena->shelves[which];
    if (bytes > BLOCK_SIZE / 4)
        return new_block(arena, &arena->blocks, bytes)->data;
    bytes = (bytes + 15) & ~(size_t)15;
    if (!shelf->next || bytes > (size_t)(shelf->end - shelf->next)) {
        size_t size = shelf_size(arena);
        shelf->next = new_block(arena, &arena->blocks, size)->data;
        shelf->end = shelf->next + size;
    }
    shelf->next += bytes;
    return shelf->next - bytes;
}

void *arena_allocate_in(Arena *arena, ArenaShelf shelf, size_t count, size_t size)
{
    size_t bytes = checked_size(arena, count, size);
    return memset(take(arena, shelf, bytes), 0, bytes);
}

void *arena_allocate(Arena *arena, size_t count, size_t size)
{
    return arena_allocate_in(arena, SHELF_ANY, count, size);
}

void *arena_copy(Arena *arena, const void *data, size_t size)
{
    void *copy = take(arena, SHELF_ANY, checked_size(arena, 1, size));
    return size ? memcpy(copy, data, size) : copy;
}

void arena_free(Arena *arena)
{
    free_blocks(arena, &arena->blocks);
    free_blocks(arena, &arena->scratch);
    free_blocks(arena, &arena->spare);
    memset(arena->shelves, 0, sizeof arena->shelves);
}

/* Fresh pages cost several times as much to fill as used ones, hence the spare blocks. */
void *scratch_allocate(Arena *arena, size_t count, size_t size)
{
    size_t bytes = checked_size(arena, count, size);
    ArenaBlock *best = NULL;
    for (ArenaBlock *block = arena->spare; block; block = block->next)
        if (block->size >= bytes && (!best || block->size < best->size))
            best = block;
    if (!best) {
        free_blocks(arena, &arena->spare);
        return new_block(arena, &arena->scratch, bytes)->data;
    }
    unlink_block(&arena->spare, best);
    link_block(&arena->scratch, best);
    return best->data;
}

void scratch_release(Arena *arena, void *data)
{
    if (!data)
        return;
    ArenaBlock *block = (ArenaBlock *)((char *)data - offsetof(ArenaBlock, data));
    unlink_block(&arena->scratch, block);
    link_block(&arena->spare, block);

    ArenaBlock *smallest = block;
    int count = 0;
    for (ArenaBlock *spare = arena->spare; spare; spare = spare->next, count++)
        if (spare->size < smallest->size)
            smallest = spare;
    if (count > MAX_SPARE_BLOCKS) {
        unlink_block(&arena->spare, smallest);
        arena->used -= smallest->size;
        free(smallest);
    }
}

void *vector_grow(Arena *arena, const void *items, size_t *capacity, size_t item_size)
{
    size_t old = *capacity, larger = old ? 2 * old : item_size > 64 ? 2 : 8;
    void *grown = arena_allocate(arena, larger, item_size);
    *capacity = larger;
    return old ? memcpy(grown, items, old * item_size) : grown;
}
