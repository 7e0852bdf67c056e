#include "compiler/view/lineage.h"

#include "compiler/view/json.h"

/* Enough to tell one lowering from another, and so the work stays linear. */
enum { MOST_OP_NAMES = 8 };

struct Comparison {
    const Stage *before, *after;
    Change *losses; /* by the index of an earlier node: where its work went, supposing that it is gone */
};

/* Not every dialect gives its constants the trait. */
static const Constant *constant_of(const Node *node)
{
    return node->op && !node->op->operand_count ? op_constant(node->op, "value") : NULL;
}

/* The two stages have a context each, so constants are compared as text. Large ones go by their names. */
static Text constant_key(Arena *arena, const Node *node)
{
    Buffer key = {.arena = arena};
    buffer_append_string(&key, constant_of(node)->type->text);
    json_attr(&key, op_attr(node->op, "value"));
    return (Text){key.data, key.size};
}

static Rank rank_of(const Stage *stage, const Node *node)
{
    if (constant_of(node) || (node->op && node->op->info->traits & SYMBOL))
        return RANK_CONSTANT;
    if (!node->op || !node->input_count || node->op->region_count || !node->values.count)
        return RANK_COMPUTED;
    for (int i = 0; i < node->input_count; i++)
        if (stage->ranks[node->inputs[i].node->index] == RANK_COMPUTED)
            return RANK_COMPUTED;
    return RANK_FOLDABLE;
}

static bool has_op_name(const Node *node, const char *name)
{
    const char *dot = strchr(node->name, '.');
    return dot && string_equal(dot + 1, name);
}

static bool is_rounding(const Node *node)
{
    return has_op_name(node, "quantize") || has_op_name(node, "dequantize") || has_op_name(node, "annotate");
}

/* Passes put these around an op, under its source, though they do none of its work. */
static bool is_adapter(const Node *node)
{
    return is_rounding(node) || has_op_name(node, "transpose") || has_op_name(node, "layout_transform");
}

static void add_to_source(Stage *stage, Node *node)
{
    Source **slot = (Source **)map_slot(stage->arena, &stage->by_source, text_of(node->source));
    if (!*slot) {
        *slot = NEW(stage->arena, Source);
        (*slot)->name = node->source;
        PUSH(stage->arena, stage->sources, *slot);
    }
    Source *source = *slot;
    Rank rank = stage->ranks[node->index];
    /* What a region holds is told by the op that owns it, and a called function by its caller. */
    bool is_part = node->parent && string_equal(node->parent->source, node->source);
    is_part |= source->last && rank == source->rank && source->last->function != node->function;
    if (rank < source->rank || is_part)
        return;
    if (rank > source->rank)
        *source = (Source){.name = source->name, .rank = rank};
    source->has_adapter |= is_adapter(node);
    if (!source->last || !is_adapter(node) || is_adapter(source->last))
        source->last = node;
    for (size_t i = 0; i < source->names.count; i++)
        if (string_equal(source->names.items[i], node->name))
            return;
    if (source->names.count < MOST_OP_NAMES)
        PUSH(stage->arena, source->names, node->name);
}

static void index_node(Stage *stage, Node *node)
{
    Arena *arena = stage->arena;
    stage->ranks[node->index] = rank_of(stage, node);
    Map **by_id = (Map **)map_slot(arena, &stage->functions, text_of(node->function));
    *by_id = *by_id ? *by_id : NEW(arena, Map);
    *map_slot(arena, *by_id, text_of(node->id)) = node;
    if (constant_of(node)) {
        void **first = map_slot(arena, &stage->constants, constant_key(arena, node));
        *first = *first ? *first : node;
    }
    if (*node->source && node->kind != NODE_OUTPUT && !node->ends_region)
        add_to_source(stage, node);
}

void stage_init(Stage *stage, Context *context, const Op *module)
{
    *stage = (Stage){.arena = context->arena, .graph = graph_build(context, module)};
    const Nodes *all = &stage->graph.all;
    stage->ranks = NEW_ARRAY(stage->arena, Rank, all->count);
    for (size_t i = 0; i < all->count; i++)
        index_node(stage, all->items[i]);
    /* An output's name is a node of its own only where no op has it. */
    for (size_t i = 0; i < all->count; i++) {
        Node *node = all->items[i];
        if (node->kind == NODE_OUTPUT && *node->source && !map_get(&stage->by_source, text_of(node->source)))
            add_to_source(stage, node);
    }
}

/* The node of another stage that has the same id. Ops without results are only counted, and have none. */
static const Node *namesake(const Stage *stage, const Node *node)
{
    const Map *by_id = map_get(&stage->functions, text_of(node->function));
    return by_id && *node->id != '#' ? map_get(by_id, text_of(node->id)) : NULL;
}

static bool same_dialect(const Node *a, const Node *b)
{
    return strncmp(a->name, b->name, strcspn(a->name, ".") + 1) == 0;
}

static bool same_attributes(Arena *arena, const Node *a, const Node *b)
{
    if (a->attributes.count != b->attributes.count)
        return false;
    Buffer first = {.arena = arena}, second = {.arena = arena};
    if (a->attributes.count) {
        json_attr(&first, &(Attr){.kind = ATTR_DICTIONARY, .dictionary = a->attributes});
        json_attr(&second, &(Attr){.kind = ATTR_DICTIONARY, .dictionary = b->attributes});
    }
    return text_equal((Text){first.data, first.size}, (Text){second.data, second.size});
}

static const Type *type_of(const Node *node, int result)
{
    return result < node->values.count ? node->values.items[result]->type : NULL;
}

static bool may_be_equal(const Type *a, const Type *b)
{
    if (!a || !b || (a->element != b->element && !a->opaque))
        return false;
    if (a->shape.rank == UNRANKED || b->shape.rank == UNRANKED)
        return true;
    for (int i = 0; i < a->shape.rank && a->shape.rank == b->shape.rank; i++)
        if (a->shape.dims[i] != b->shape.dims[i] && a->shape.dims[i] != DYNAMIC &&
            b->shape.dims[i] != DYNAMIC)
            return false;
    return a->shape.rank == b->shape.rank;
}

/* Whether an op now does something else. A conversion changes every op, and so tells nothing. */
static bool took_on_work(const Comparison *c, const Node *earlier, const Node *later)
{
    return earlier && same_dialect(earlier, later) &&
           (!string_equal(earlier->name, later->name) || earlier->input_count != later->input_count ||
            !same_attributes(c->after->arena, earlier, later));
}

static Change absorbed_by(const Comparison *c, const Node *node, const Node *heir)
{
    bool is_folded =
        c->before->ranks[node->index] != RANK_COMPUTED || c->after->ranks[heir->index] == RANK_CONSTANT;
    return (Change){is_folded ? CHANGE_FOLDED : CHANGE_FUSED, true, heir};
}

/* An input of an earlier op, which still stands as `user`, is gone. What does that take in its place? */
static Change loss_by_operand(const Comparison *c, const Node *earlier_user, const Node *user, int input)
{
    Edge lost = earlier_user->inputs[input], taken = user->inputs[input];
    const Node *node = lost.node, *heir = taken.node, *earlier = namesake(c->before, heir);
    if (!may_be_equal(type_of(node, lost.result), type_of(heir, taken.result)))
        return absorbed_by(c, node, user);
    bool was_operand = false;
    for (int i = 0; i < node->input_count; i++)
        was_operand |= node->inputs[i].node == earlier;
    if (earlier && !was_operand && string_equal(earlier->name, node->name))
        return (Change){CHANGE_MERGED, true, heir};
    if (!earlier || c->before->ranks[node->index] == RANK_CONSTANT || took_on_work(c, earlier, heir) ||
        (!was_operand && c->after->ranks[heir->index] == RANK_CONSTANT))
        return absorbed_by(c, node, heir);
    if (took_on_work(c, earlier_user, user))
        return absorbed_by(c, node, user);
    return (Change){CHANGE_REMOVED, true, heir};
}

/* What one user tells of an input that has no namesake. The user's own loss is known already. */
static Change loss_by_user(const Comparison *c, const Node *earlier_user, int input)
{
    const Node *node = earlier_user->inputs[input].node, *user = namesake(c->after, earlier_user);
    if (user && input < user->input_count && string_equal(user->source, earlier_user->source))
        return loss_by_operand(c, earlier_user, user, input);
    Change next = c->losses[earlier_user->index];
    if (!next.heir)
        return (Change){CHANGE_REMOVED, true, NULL};
    if (next.kind == CHANGE_REMOVED)
        return (Change){CHANGE_REMOVED, true, node->input_count ? next.heir : NULL};
    /* The user has a twin, and so has this node, among the twin's operands. */
    bool has_twin = next.kind == CHANGE_MERGED && input < next.heir->input_count;
    const Node *twin = has_twin ? next.heir->inputs[input].node : NULL;
    if (twin && string_equal(twin->name, node->name))
        return (Change){CHANGE_MERGED, true, twin};
    return absorbed_by(c, node, next.heir);
}

/* For a node that left no trace by its name or through its users. */
static const Node *remote_heir(const Comparison *c, const Node *node)
{
    /* A variable has no users but by its name. Once frozen, it is the constant with its value. */
    if (constant_of(node) && node->op->info->traits & SYMBOL)
        return map_get(&c->after->constants, constant_key(c->after->arena, node));
    /* An op that was built anew, as a loop is when it moves into a function, still has its source. */
    const Source *rebuilt = map_get(&c->after->by_source, text_of(node->source));
    if (rebuilt && rebuilt->rank == RANK_COMPUTED)
        return rebuilt->last;
    return node->ends_region ? namesake(c->after, node->parent) : NULL;
}

/* `told` is what its users told, if they found an heir. */
static Change loss_of(const Comparison *c, const Node *node, Change told)
{
    if (node->op && node->op->info->traits & CALL)
        return (Change){CHANGE_INLINED, true, NULL};
    const Node *heir = namesake(c->after, node);
    if (!heir && told.heir)
        return told;
    heir = heir ? heir : remote_heir(c, node);
    return heir ? absorbed_by(c, node, heir) : (Change){CHANGE_REMOVED, true, NULL};
}

/* Users come last, so a walk backwards carries what they tell to their operands. The first user decides. */
Comparison *stages_compare(const Stage *before, const Stage *after)
{
    Comparison *c = NEW(after->arena, Comparison);
    *c = (Comparison){before, after, NEW_ARRAY(after->arena, Change, before->graph.all.count)};
    for (size_t i = before->graph.all.count; i-- > 0;) {
        const Node *node = before->graph.all.items[i];
        c->losses[i] = loss_of(c, node, c->losses[i]);
        for (int input = 0; input < node->input_count; input++) {
            const Node *operand = node->inputs[input].node;
            Change told = namesake(after, operand) ? (Change){0} : loss_by_user(c, node, input);
            if (told.heir)
                c->losses[operand->index] = told;
        }
    }
    return c;
}

static bool same_op_names(const Source *a, const Source *b)
{
    for (size_t i = 0; i < a->names.count && a->names.count == b->names.count; i++)
        if (!string_equal(a->names.items[i], b->names.items[i]))
            return false;
    return a->names.count == b->names.count;
}

static ChangeKind change_in_place(const Comparison *c, const Source *before, const Source *after)
{
    const Type *was = type_of(before->last, 0), *is = type_of(after->last, 0);
    if (after->rank == RANK_CONSTANT && before->rank != RANK_CONSTANT)
        return CHANGE_FOLDED;
    if (before->last->op && after->last->op && !same_dialect(before->last, after->last))
        return CHANGE_LOWERED;
    if (was && is && is->quantization && !was->quantization)
        return CHANGE_QUANTIZED;
    if (!same_op_names(before, after) || !same_attributes(c->after->arena, before->last, after->last))
        return CHANGE_REWRITTEN;
    return was && is && !string_equal(was->text, is->text) ? CHANGE_RETYPED : CHANGE_NONE;
}

Change comparison_of_source(const Comparison *c, const Source *source)
{
    const Node *last = source->last;
    Change loss = c->losses[last->index];
    const Source *later = map_get(&c->after->by_source, text_of(source->name));
    if (!later)
        return loss;
    /* Arithmetic that moved onto another op's weights keeps its source, though its own op is gone. */
    bool is_left_over = source->rank == RANK_COMPUTED && later->rank != RANK_COMPUTED &&
                        string_equal(later->last->function, last->function);
    /* An op that an output is named after, likewise. */
    is_left_over |= last->op && !later->last->op;
    /* And an op of which only the adapters remain. If they round, the op before them does its work. */
    if (source->has_adapter && !is_adapter(last) && is_adapter(later->last)) {
        is_left_over = true;
        while (loss.heir && is_rounding(loss.heir) && loss.heir->input_count)
            loss = absorbed_by(c, last, loss.heir->inputs[0].node);
    }
    if (is_left_over && !(loss.heir && string_equal(loss.heir->source, source->name)))
        return loss;
    return (Change){change_in_place(c, source, later), false, later->last};
}
