/* Each buffer in turn takes the lowest gap that fits. No one order is best, so a few are tried.
 * That costs time for each pair of buffers that are live together, so a crowd of them gets a heap instead. */
#include "compiler/cgen/placement.h"

#include <stdlib.h>

/* Buffers are filed under each period that they are live in, so finding neighbours does not scan them all. */
enum { STEPS_PER_PERIOD = 32, MAX_ATTEMPTS = 12 };
/* With more pairs than both of these allow, they are a crowd. */
enum { PAIRS_AT_LEAST = 1 << 18, PAIRS_PER_BUFFER = 32 };

typedef struct {
    Placement place;
    size_t index;
    double priority;
} Item;

typedef VECTOR(const Item *) Items;

static int by_priority(const void *left, const void *right)
{
    const Item *a = left, *b = right;
    if (a->priority != b->priority)
        return a->priority > b->priority ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

static int by_offset(const void *left, const void *right)
{
    int64_t a = (*(const Item *const *)left)->place.offset, b = (*(const Item *const *)right)->place.offset;
    return (a > b) - (a < b);
}

static int64_t lowest_gap(Items *neighbours, int64_t bytes)
{
    int64_t offset = 0, alignment = bytes < LARGE_BUFFER ? SMALL_ALIGNMENT : WORKSPACE_ALIGNMENT;
    if (neighbours->count)
        qsort((void *)neighbours->items, neighbours->count, sizeof(Item *), by_offset);
    for (size_t i = 0; i < neighbours->count && neighbours->items[i]->place.offset < offset + bytes; i++) {
        int64_t end =
            round_up(neighbours->items[i]->place.offset + neighbours->items[i]->place.bytes, alignment);
        offset = end > offset ? end : offset;
    }
    return offset;
}

/* Gives the item that reaches highest. */
static Item *place_in_order(Context *context, Item *items, size_t count, Items *periods, int64_t period_count)
{
    Items neighbours = {0};
    Item *top = items;
    qsort(items, count, sizeof *items, by_priority);
    for (int64_t period = 0; period < period_count; period++)
        periods[period].count = 0;
    for (Item *item = items; item < items + count && keep_going(context); item++) {
        Placement *place = &item->place;
        int64_t first = place->first / STEPS_PER_PERIOD, last = place->last / STEPS_PER_PERIOD;
        neighbours.count = 0;
        for (int64_t period = first; period <= last; period++) {
            for (size_t i = 0; i < periods[period].count; i++) {
                const Item *other = periods[period].items[i];
                bool is_new = period == first || other->place.first / STEPS_PER_PERIOD == period;
                if (is_new && other->place.first <= place->last && place->first <= other->place.last)
                    PUSH(context->arena, neighbours, other);
            }
            PUSH(context->arena, periods[period], item);
        }
        place->offset = lowest_gap(&neighbours, place->bytes);
        top = place->offset + place->bytes > top->place.offset + top->place.bytes ? item : top;
    }
    return top;
}

static int64_t peak_of(Context *context, Placement *const *buffers, size_t count, int64_t steps)
{
    int64_t *changes = NEW_ARRAY(context->arena, int64_t, steps + 1), live = 0, peak = 0;
    for (size_t i = 0; i < count; i++) {
        changes[buffers[i]->first] += buffers[i]->bytes;
        changes[buffers[i]->last + 1] -= buffers[i]->bytes;
    }
    for (int64_t step = 0; step < steps; step++) {
        live += changes[step];
        peak = live > peak ? live : peak;
    }
    return peak;
}

static bool is_crowd(Context *context, Placement *const *buffers, size_t count, int64_t steps)
{
    struct {
        uint32_t starts, ends;
    } *counts = arena_allocate(context->arena, (size_t)steps, sizeof *counts);
    for (size_t i = 0; i < count; i++) {
        counts[buffers[i]->first].starts++;
        counts[buffers[i]->last].ends++;
    }
    uint64_t live = 0, pairs = 0;
    for (int64_t step = 0; step < steps; live -= counts[step++].ends)
        for (uint32_t i = 0; i < counts[step].starts; i++)
            pairs += live++;
    return pairs > PAIRS_AT_LEAST && pairs > PAIRS_PER_BUFFER * count;
}

int64_t place_buffers(Context *context, Placement *const *buffers, size_t count, int64_t steps)
{
    int64_t peak = peak_of(context, buffers, count, steps), best = INT64_MAX;
    if (is_crowd(context, buffers, count, steps)) {
        place_in_heap(context, buffers, count, steps);
        return peak;
    }
    int64_t period_count = steps / STEPS_PER_PERIOD + 1;
    Items *periods = NEW_ARRAY(context->arena, Items, period_count);
    Item *items = NEW_ARRAY(context->arena, Item, count);
    for (size_t i = 0; i < count; i++)
        items[i] = (Item){*buffers[i], i, (double)buffers[i]->bytes};
    /* The largest go first; after that, whichever stuck out goes before all. */
    for (int attempt = 0; count && attempt < MAX_ATTEMPTS && best > peak + peak / 64 + WORKSPACE_ALIGNMENT;
         attempt++) {
        Item *top = place_in_order(context, items, count, periods, period_count);
        if (top->place.offset + top->place.bytes < best) {
            best = top->place.offset + top->place.bytes;
            for (size_t i = 0; i < count; i++)
                buffers[items[i].index]->offset = items[i].place.offset;
        }
        top->priority = items->priority + 1;
    }
    return peak;
}
