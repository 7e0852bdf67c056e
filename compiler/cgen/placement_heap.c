/* Places buffers as malloc would, step by step. Free neighbours merge, and gaps are listed by the power of
 * two below their size. Small buffers have a heap of their own, above that of the large ones. */
#include "compiler/cgen/placement.h"

enum { SIZE_CLASSES = 64, GAPS_TRIED = 4 };

typedef struct Span {
    int64_t offset, bytes;
    bool is_free;
    struct Span *below, *above;
    struct Span *previous, *next; /* among the gaps of its class, or the buffers that end at its step */
} Span;

typedef struct {
    Arena *arena;
    Span *top, *gaps[SIZE_CLASSES];
} Heap;

static int class_of(int64_t bytes)
{
    return SIZE_CLASSES - 1 - __builtin_clzll((unsigned long long)bytes | 1);
}

static void list_gap(Heap *heap, Span *span)
{
    Span **first = &heap->gaps[class_of(span->bytes)];
    span->is_free = true;
    span->previous = NULL;
    span->next = *first;
    if (*first)
        (*first)->previous = span;
    *first = span;
}

static void unlist_gap(Heap *heap, Span *span)
{
    *(span->previous ? &span->previous->next : &heap->gaps[class_of(span->bytes)]) = span->next;
    if (span->next)
        span->next->previous = span->previous;
    span->is_free = false;
}

static Span *insert_above(Heap *heap, Span *below, int64_t bytes)
{
    Span *span = NEW(heap->arena, Span);
    *span =
        (Span){.offset = below->offset + below->bytes, .bytes = bytes, .below = below, .above = below->above};
    *(below->above ? &below->above->below : &heap->top) = span;
    return below->above = span;
}

static Span *find_gap(const Heap *heap, int64_t bytes)
{
    for (int size_class = class_of(bytes); size_class < SIZE_CLASSES; size_class++) {
        Span *gap = heap->gaps[size_class];
        for (int tried = 0; gap && tried < GAPS_TRIED; gap = gap->next, tried++)
            if (gap->bytes >= bytes)
                return gap;
    }
    return heap->top->is_free ? heap->top : NULL; /* which can grow */
}

static Span *allocate(Heap *heap, int64_t bytes)
{
    Span *span = find_gap(heap, bytes);
    if (!span)
        return insert_above(heap, heap->top, bytes);
    unlist_gap(heap, span);
    int64_t spare = span->bytes - bytes;
    span->bytes = bytes;
    if (spare > 0)
        list_gap(heap, insert_above(heap, span, spare));
    return span;
}

static void absorb_above(Heap *heap, Span *span, const Span *above)
{
    span->bytes += above->bytes;
    span->above = above->above;
    *(above->above ? &above->above->below : &heap->top) = span;
}

static void release(Heap *heap, Span *span)
{
    Span *below = span->below, *above = span->above;
    if (above && above->is_free) {
        unlist_gap(heap, above);
        absorb_above(heap, span, above);
    }
    if (below->is_free) {
        unlist_gap(heap, below);
        absorb_above(heap, below, span);
        span = below;
    }
    list_gap(heap, span);
}

/* Places the large buffers or the small ones from `base` on, and gives where they end. */
static int64_t place_kind(Context *context, Placement *const *buffers, size_t count, int64_t steps,
                          bool large, int64_t base)
{
    Arena *arena = context->arena;
    /* The buffers that start at each step, as lists of their indices plus 1. */
    size_t *starting = NEW_ARRAY(arena, size_t, steps), *following = NEW_ARRAY(arena, size_t, count + 1);
    Span **ending = NEW_ARRAY(arena, Span *, steps);
    for (size_t i = count; i > 0; i--) {
        if ((buffers[i - 1]->bytes >= LARGE_BUFFER) == large) {
            following[i] = starting[buffers[i - 1]->first];
            starting[buffers[i - 1]->first] = i;
        }
    }
    Heap heap = {.arena = arena, .top = NEW(arena, Span)};
    heap.top->offset = base;
    for (int64_t step = 0; step < steps; step++) {
        for (size_t i = starting[step]; i; i = following[i]) {
            Placement *place = buffers[i - 1];
            Span *span =
                allocate(&heap, round_up(place->bytes, large ? WORKSPACE_ALIGNMENT : SMALL_ALIGNMENT));
            place->offset = span->offset;
            span->next = ending[place->last];
            ending[place->last] = span;
        }
        for (Span *span = ending[step], *next; span; span = next) {
            next = span->next;
            release(&heap, span);
        }
    }
    return heap.top->offset + heap.top->bytes;
}

void place_in_heap(Context *context, Placement *const *buffers, size_t count, int64_t steps)
{
    place_kind(context, buffers, count, steps, false, place_kind(context, buffers, count, steps, true, 0));
}
