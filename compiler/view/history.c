#include "compiler/view/history.h"

#include "compiler/view/json.h"

enum { MOST_SUGGESTIONS = 5, MOST_HEIRS_FOLLOWED = 256 };

static const char *const change_names[] = {
    [CHANGE_NONE] = "kept",           [CHANGE_IMPORTED] = "imported",   [CHANGE_CREATED] = "created",
    [CHANGE_LOWERED] = "lowered",     [CHANGE_REWRITTEN] = "rewritten", [CHANGE_RETYPED] = "retyped",
    [CHANGE_QUANTIZED] = "quantized", [CHANGE_FOLDED] = "folded",       [CHANGE_FUSED] = "fused",
    [CHANGE_MERGED] = "merged",       [CHANGE_INLINED] = "inlined",     [CHANGE_REMOVED] = "removed",
};

typedef struct {
    ChangeKind kind;
    int index;
    const char *pass, *summary;
    const char *id, *op, *type; /* of the heir, if any */
    const char *into;           /* the heir's source, after a final change */
} Event;

typedef struct Story {
    const char *source;
    VECTOR(Event) events;
    bool has_ended;
} Story;

static const char *copy(History *history, const char *string)
{
    return text_to_string(history->arena, text_of(string));
}

static const char *summarize_loss(Arena *arena, Change change)
{
    if (!change.heir)
        return change.kind == CHANGE_INLINED ? "replaced by the body of the function that it called"
                                             : "nothing needs its result";
    const Node *heir = change.heir;
    const char *name = *heir->source ? string_format(arena, "'%s' (%s)", heir->source, heir->name)
                                     : string_format(arena, "%s (%s)", heir->id, heir->name);
    return string_format(arena,
                         change.kind == CHANGE_REMOVED  ? "its users take %s instead"
                         : change.kind == CHANGE_MERGED ? "with the equal %s"
                                                        : "into %s",
                         name);
}

static const char *summarize_ops(Arena *arena, const Source *source, const char *type)
{
    Buffer text = {.arena = arena};
    for (size_t i = 0; i < source->names.count; i++)
        buffer_format(&text, "%s%s", i ? ", " : "", source->names.items[i]);
    if (type)
        buffer_format(&text, " -> %s", type);
    return buffer_string(&text);
}

static void add_event(History *history, Story *story, Change change, const Stage *after,
                      const GraphOrigin *origin)
{
    Arena *arena = history->arena;
    Event event = {.kind = change.kind, .index = origin->index, .pass = origin->pass};
    const Node *heir = change.heir;
    if (heir) {
        event.id = copy(history, heir->id);
        event.op = copy(history, heir->name);
        if (heir->values.count)
            event.type = copy(history, type_describe(after->arena, heir->values.items[0]->type));
        if (change.is_final && *heir->source)
            event.into = copy(history, heir->source);
    }
    event.summary = change.is_final ? summarize_loss(arena, change)
                                    : summarize_ops(arena, map_get(&after->by_source, text_of(story->source)),
                                                    event.type);
    story->has_ended = change.is_final;
    PUSH(arena, story->events, event);
}

void history_add(History *history, const Stage *before, const Stage *after, const GraphOrigin *origin)
{
    GraphOrigin kept = {.pass = copy(history, origin->pass), .index = origin->index};
    const Comparison *comparison = before ? stages_compare(before, after) : NULL;
    for (size_t i = 0; before && i < before->sources.count; i++) {
        const Source *source = before->sources.items[i];
        Story *story = map_get(&history->by_source, text_of(source->name));
        Change change = story->has_ended ? (Change){0} : comparison_of_source(comparison, source);
        if (change.kind)
            add_event(history, story, change, after, &kept);
    }
    for (size_t i = 0; i < after->sources.count; i++) {
        const Source *source = after->sources.items[i];
        if (map_get(&history->by_source, text_of(source->name)))
            continue;
        Story *story = NEW(history->arena, Story);
        story->source = copy(history, source->name);
        *map_slot(history->arena, &history->by_source, text_of(story->source)) = story;
        PUSH(history->arena, history->stories, story);
        add_event(history, story, (Change){before ? CHANGE_CREATED : CHANGE_IMPORTED, false, source->last},
                  after, &kept);
    }
}

static const Event *last_event(const Story *story)
{
    return &story->events.items[story->events.count - 1];
}

/* What ended the story; else the folding that left it a constant; else NULL, for a node that was kept. */
static const Event *deciding_event(const Story *story)
{
    if (story->has_ended)
        return last_event(story);
    for (size_t i = 0; i < story->events.count; i++)
        if (story->events.items[i].kind == CHANGE_FOLDED)
            return &story->events.items[i];
    return NULL;
}

/* The node of the last stage that does this source's work, if any does. */
static const Node *find_result(const History *history, const Stage *last, const Story *story)
{
    for (int step = 0; story && story->has_ended; step++) {
        const Event *end = last_event(story);
        if (!end->into || end->kind == CHANGE_REMOVED || step == MOST_HEIRS_FOLLOWED)
            return NULL;
        story = map_get(&history->by_source, text_of(end->into));
    }
    const Source *source = story ? map_get(&last->by_source, text_of(story->source)) : NULL;
    return source ? source->last : NULL;
}

static void write_event(Buffer *out, const Event *event)
{
    json_item(out);
    buffer_append_string(out, "{");
    json_integer_member(out, "index", event->index);
    json_member(out, "pass", event->pass);
    json_member(out, "event", change_names[event->kind]);
    json_member(out, "id", event->id);
    json_member(out, "op", event->op);
    json_member(out, "type", event->type);
    json_member(out, "into", event->into);
    json_member(out, "summary", event->summary);
    buffer_append_string(out, "}");
}

static void write_story(Buffer *out, const History *history, const Stage *last, const Story *story)
{
    const Event *fate = deciding_event(story);
    buffer_append_string(out, "{");
    json_member(out, "node", story->source);
    json_member(out, "fate", change_names[fate ? fate->kind : CHANGE_NONE]);
    json_member(out, "pass", fate ? fate->pass : NULL);
    if (fate)
        json_integer_member(out, "index", fate->index);
    else
        json_member(out, "index", NULL);
    json_member(out, "into", fate ? fate->into : NULL);
    const Node *result = find_result(history, last, story);
    buffer_append_string(out, result ? ",\"result\":{" : ",\"result\":null");
    if (result) {
        json_member(out, "source", result->source);
        json_member(out, "id", result->id);
        json_member(out, "op", result->name);
        buffer_append_string(out, "}");
    }
    buffer_append_string(out, ",\"events\":[");
    for (size_t i = 0; i < story->events.count; i++)
        write_event(out, &story->events.items[i]);
    buffer_append_string(out, "]}");
}

static bool refuse_name(Diagnostics *diagnostics, const History *history, const char *name)
{
    Arena *arena = diagnostics->arena;
    size_t count = history->stories.count, found = 0;
    const char **names = NEW_ARRAY(arena, const char *, count);
    Buffer holders = {.arena = arena};
    for (size_t i = 0; i < count; i++) {
        names[i] = history->stories.items[i]->source;
        if (strcasestr(names[i], name) && found++ < MOST_SUGGESTIONS)
            buffer_format(&holders, "%s'%s'", found > 1 ? ", " : "; these contain it: ", names[i]);
    }
    if (found > MOST_SUGGESTIONS)
        buffer_format(&holders, " and %zu more", found - MOST_SUGGESTIONS);
    const char *advice = found ? holders.data : suggest_names(arena, text_of(name), names, count);
    if (!*advice)
        advice =
            ". A node that no output needs is not imported; 'smelt graph JOB --after import' has the rest";
    return report_error(diagnostics, NULL, "the model has no node '%.200s'%s", name, advice);
}

bool history_write_node(Buffer *out, Diagnostics *diagnostics, const History *history, const Stage *last,
                        const char *name)
{
    const Story *story = map_get(&history->by_source, text_of(name));
    /* TensorFlow's tensors go by their node's name and a result's number. */
    const char *colon = strrchr(name, ':');
    int64_t result;
    if (!story && colon && text_to_integer(text_of(colon + 1), &result))
        story = map_get(&history->by_source, (Text){name, (size_t)(colon - name)});
    if (!story)
        return refuse_name(diagnostics, history, name);
    write_story(out, history, last, story);
    return true;
}

void history_write_all(Buffer *out, const History *history, const Stage *last)
{
    buffer_append_string(out, "[");
    for (size_t i = 0; i < history->stories.count; i++) {
        json_item(out);
        write_story(out, history, last, history->stories.items[i]);
    }
    buffer_append_string(out, "]");
}
