/* Patience diff. Nearly every line of SSA text is unique, so the lines that occur once on each side are
 * matched first, by a longest increasing subsequence, and the gaps between them are treated the same way. */
#include "server/diff.h"

#include <stdlib.h>
#include <string.h>

enum { CONTEXT = 3, MAX_DEPTH = 8, OLD = 0, NEW = 1 };

#define NONE SIZE_MAX

/* All the lines with one text. The counts are of the range in hand, and zero between uses. */
typedef struct {
    Bytes text;
    size_t count[2], new_index;
} Kind;

typedef struct {
    Kind *kind;
    bool kept;
    size_t previous; /* in an old line: the anchor before it in the best chain that ends here */
    size_t partner;  /* and the new line that equals it */
} Line;

typedef struct {
    size_t start[2], end[2];
} Range;

typedef struct {
    Line *lines[2];
    size_t count[2];
    Kind *kinds;
    size_t kind_mask;
    size_t *chain_ends;
} Diff;

/* Takes the first line off the text, with its newline. */
static Bytes take_line(Bytes *text)
{
    const uint8_t *newline = memchr(text->data, '\n', text->size);
    Bytes line = {text->data, newline ? (size_t)(newline + 1 - text->data) : text->size};
    *text = (Bytes){text->data + line.size, text->size - line.size};
    return line;
}

static Kind *find_kind(Diff *diff, Bytes text)
{
    uint64_t hash = 0xcbf29ce484222325; /* FNV-1a */
    for (size_t i = 0; i < text.size; i++)
        hash = (hash ^ text.data[i]) * 0x100000001b3;
    for (size_t slot = hash ^ hash >> 32;; slot++) {
        Kind *kind = &diff->kinds[slot & diff->kind_mask];
        if (!kind->text.size)
            kind->text = text;
        if (kind->text.size == text.size && memcmp(kind->text.data, text.data, text.size) == 0)
            return kind;
    }
}

static bool split_lines(Diff *diff, const Bytes texts[2])
{
    for (int side = OLD; side <= NEW; side++) {
        for (Bytes rest = texts[side]; rest.size; take_line(&rest))
            diff->count[side]++;
        diff->lines[side] = calloc(diff->count[side] + 1, sizeof(Line));
    }
    size_t slots = 2;
    while (slots < (diff->count[OLD] + diff->count[NEW]) * 3 / 2 + 1)
        slots *= 2;
    diff->kind_mask = slots - 1;
    diff->kinds = calloc(slots, sizeof(Kind));
    diff->chain_ends = calloc(diff->count[OLD] + 1, sizeof(size_t));
    if (!diff->lines[OLD] || !diff->lines[NEW] || !diff->kinds || !diff->chain_ends)
        return false;
    for (int side = OLD; side <= NEW; side++) {
        Bytes rest = texts[side];
        for (size_t i = 0; i < diff->count[side]; i++)
            diff->lines[side][i].kind = find_kind(diff, take_line(&rest));
    }
    return true;
}

static bool keep_if_equal(Diff *diff, size_t old_index, size_t new_index)
{
    Line *old_line = &diff->lines[OLD][old_index], *new_line = &diff->lines[NEW][new_index];
    return old_line->kept = new_line->kept = old_line->kind == new_line->kind;
}

static bool has_both_sides(const Range *range)
{
    return range->start[OLD] < range->end[OLD] && range->start[NEW] < range->end[NEW];
}

static void count_kinds(Diff *diff, const Range *range, bool clear)
{
    for (int side = OLD; side <= NEW; side++) {
        for (size_t i = range->start[side]; i < range->end[side]; i++) {
            Kind *kind = diff->lines[side][i].kind;
            kind->count[side] = clear ? 0 : kind->count[side] + 1;
            kind->new_index = i;
        }
    }
}

/* Chains the most lines that are unique and in the same order on both sides. Returns the last, or NONE. */
static size_t find_anchors(Diff *diff, const Range *range)
{
    Line *old_lines = diff->lines[OLD];
    size_t *ends = diff->chain_ends, longest = 0;
    count_kinds(diff, range, false);
    for (size_t i = range->start[OLD]; i < range->end[OLD]; i++) {
        const Kind *kind = old_lines[i].kind;
        if (kind->count[OLD] != 1 || kind->count[NEW] != 1)
            continue;
        size_t low = 0, high = longest;
        while (low < high) {
            size_t middle = low + (high - low) / 2;
            if (old_lines[ends[middle]].partner < kind->new_index)
                low = middle + 1;
            else
                high = middle;
        }
        old_lines[i].partner = kind->new_index;
        old_lines[i].previous = low ? ends[low - 1] : NONE;
        ends[low] = i;
        longest += low == longest;
    }
    count_kinds(diff, range, true);
    return longest ? ends[longest - 1] : NONE;
}

static void match_range(Diff *diff, Range range, int depth)
{
    while (has_both_sides(&range) && keep_if_equal(diff, range.start[OLD], range.start[NEW]))
        range.start[OLD]++, range.start[NEW]++;
    while (has_both_sides(&range) && keep_if_equal(diff, range.end[OLD] - 1, range.end[NEW] - 1))
        range.end[OLD]--, range.end[NEW]--;
    size_t anchor = has_both_sides(&range) && depth < MAX_DEPTH ? find_anchors(diff, &range) : NONE;
    if (anchor == NONE)
        return;
    for (; anchor != NONE; anchor = diff->lines[OLD][anchor].previous) {
        size_t partner = diff->lines[OLD][anchor].partner;
        keep_if_equal(diff, anchor, partner);
        match_range(diff, (Range){{anchor + 1, partner + 1}, {range.end[OLD], range.end[NEW]}}, depth + 1);
        range.end[OLD] = anchor;
        range.end[NEW] = partner;
    }
    match_range(diff, range, depth + 1);
}

/* How many lines from here on are the same on both sides. */
static size_t common_run(const Diff *diff, const size_t at[2])
{
    size_t run = 0;
    while (diff->lines[OLD][at[OLD] + run].kept && diff->lines[NEW][at[NEW] + run].kept)
        run++; /* the spare line at each end is never kept */
    return run;
}

static bool is_end(const Diff *diff, const size_t at[2], size_t ahead)
{
    return at[OLD] + ahead == diff->count[OLD] && at[NEW] + ahead == diff->count[NEW];
}

/* Finds the next hunk from `at` on, and moves `at` past its last change. */
static bool next_hunk(const Diff *diff, size_t at[2], Range *hunk)
{
    size_t run = common_run(diff, at);
    if (is_end(diff, at, run))
        return false;
    for (int side = OLD; side <= NEW; side++)
        hunk->start[side] = at[side] + (run > CONTEXT ? run - CONTEXT : 0);
    do {
        for (int side = OLD; side <= NEW; side++)
            for (at[side] += run; at[side] < diff->count[side] && !diff->lines[side][at[side]].kept;)
                at[side]++;
        run = common_run(diff, at);
    } while (run <= 2 * CONTEXT && !is_end(diff, at, run));
    for (int side = OLD; side <= NEW; side++)
        hunk->end[side] = at[side] + (run > CONTEXT ? CONTEXT : run);
    return true;
}

static void write_line(HeapBuffer *out, char mark, const Line *line)
{
    Bytes text = line->kind->text;
    heap_append(out, &mark, 1);
    heap_append(out, text.data, text.size);
    if (text.data[text.size - 1] != '\n')
        heap_printf(out, "\n\\ No newline at end of file\n");
}

static void write_hunk(const Diff *diff, const Range *hunk, HeapBuffer *out)
{
    size_t old_at = hunk->start[OLD], old_size = hunk->end[OLD] - old_at;
    size_t new_at = hunk->start[NEW], new_size = hunk->end[NEW] - new_at;
    /* An empty range is named by the line before it. */
    heap_printf(out, "@@ -%zu,%zu +%zu,%zu @@\n", old_at + (old_size > 0), old_size, new_at + (new_size > 0),
                new_size);
    while (old_at < hunk->end[OLD] || new_at < hunk->end[NEW]) {
        if (old_at < hunk->end[OLD] && !diff->lines[OLD][old_at].kept) {
            write_line(out, '-', &diff->lines[OLD][old_at++]);
        } else if (!diff->lines[NEW][new_at].kept) {
            write_line(out, '+', &diff->lines[NEW][new_at++]);
        } else {
            write_line(out, ' ', &diff->lines[NEW][new_at++]);
            old_at++;
        }
    }
}

void diff_unified(Bytes before, Bytes after, HeapBuffer *out)
{
    Diff diff = {0};
    if (split_lines(&diff, (const Bytes[]){before, after})) {
        match_range(&diff, (Range){{0, 0}, {diff.count[OLD], diff.count[NEW]}}, 0);
        size_t at[2] = {0, 0};
        for (Range hunk; next_hunk(&diff, at, &hunk);)
            write_hunk(&diff, &hunk, out);
    } else {
        out->failed = true;
    }
    free(diff.lines[OLD]);
    free(diff.lines[NEW]);
    free(diff.kinds);
    free(diff.chain_ends);
}
