/* Branches and loops. Their functions are converted anew at each use, for the sizes and constants there. */
#include "compiler/nn/loop.h"
#include "compiler/tf/to_nn/lists.h"
#include "compiler/tf/to_nn/liveness.h"

typedef struct {
    const Node *node;
    Analysis analysis;
    Callees callees;
    bool *wanted; /* for each result */
} Site;

static bool open_site(Site *site, const Node *node)
{
    Context *context = node->context;
    const Op *op = node->op;
    *site = (Site){node,
                   {.handles = handles_create(context, op_module(op))},
                   .wanted = NEW_ARRAY(context->arena, bool, op->result_count)};
    if (!handles_callees(&site->analysis.handles, op, &site->callees))
        return refuse(context, op, "its operands or results do not match those of its private functions");
    if (node->depth >= MAX_REGION_DEPTH)
        return refuse(context, op, "branches and loops nest more than %d deep", MAX_REGION_DEPTH);
    for (int i = 0; i < op->result_count; i++)
        site->wanted[i] = node_uses_result(node, i);
    return true;
}

/* One of the site's callees, or NULL after refusing. */
static const Op *find_function(const Site *site, const Attr *name)
{
    if (name && name->kind == ATTR_SYMBOL)
        return map_get(&site->analysis.handles.symbols, name->text);
    node_refuse(site->node, "one of its functions is not named");
    return NULL;
}

/* Gives the wanted results. Past a refusal, ops are checked by name only. */
static bool lower_function(Builder *outer, Site *site, const Op *function, Value *const *arguments,
                           const bool *wanted, Value **results)
{
    Builder b = *outer;
    const Block *body = op_body(function);
    const Liveness *liveness = function_liveness(&site->analysis, function, wanted);
    Scope scope = {.live = &liveness->live, .depth = site->node->depth + 1};
    for (int i = 0; i < body->argument_count; i++)
        *map_slot_pointer(b.context->arena, &scope.values, body->arguments[i]) = arguments[i];
    bool converted = true;
    for (const Op *op = body->first; op != body->last && keep_going(b.context); op = op->next) {
        if (!map_get_pointer(scope.live, op))
            continue;
        if (converted)
            converted = tf_lower_mapped(&b, op, &scope);
        else
            tf_check_name(b.context, op);
    }
    Values returned = function_results(function);
    for (int i = 0; i < returned.count; i++)
        results[i] = wanted[i] ? map_get_pointer(&scope.values, returned.items[i]) : NULL;
    return converted && !failed(b.context);
}

/* TensorFlow takes a tensor that is no scalar for true unless it is empty. */
static Value *to_condition(Builder *b, Value *x)
{
    if (value_rank(x) != 0)
        x = nn_to_scalar(b, nn_size_product(b, x, 0, value_rank(x)));
    return nn_cast(b, x, ELEMENT_BOOL);
}

static Value *some_result(Builder *b, const Node *node)
{
    return node->results[0] ? node->results[0] : build_poison(b);
}

/* The values that leave a region, as plain tensors. */
typedef struct {
    VECTOR(int) places; /* among the op's results */
    ListForm *forms;    /* by place */
    bool must_retry;
} Passage;

/* Returns false if a list has turned out to need another form than the op was begun with. */
static bool pass_out(Builder *b, Passage *passage, Value *const *values, bool is_first, Value **tensors)
{
    for (size_t i = 0; i < passage->places.count; i++) {
        int place = passage->places.items[i];
        passage->must_retry |=
            list_form_widen(b->context, &passage->forms[place], values[place], b->block->parent) && !is_first;
        tensors[i] = list_to_form(b, values[place], &passage->forms[place]);
    }
    return !passage->must_retry;
}

static void pass_in(Builder *b, const Passage *passage, Values tensors, Value **values)
{
    for (int i = 0; i < tensors.count; i++) {
        int place = passage->places.items[i];
        values[place] = list_from_form(b, tensors.items[i], &passage->forms[place]);
    }
}

/* A choice among the branches from `first` up to `end`, by halving. */
typedef struct {
    Site *site;
    const Op **branches;
    Value *index;
    int first, end;
    Passage passage;
} Choice;

static bool choose(Builder *b, Choice choice, Value *in_first_half, Value **results);

static bool build_half(Builder *b, void *user, int half, Value **tensors)
{
    Choice *choice = user, part = *choice;
    *(half == 0 ? &part.end : &part.first) = (choice->first + choice->end) / 2;
    Value **values = NEW_ARRAY(b->context->arena, Value *, choice->site->node->op->result_count);
    return choose(b, part, NULL, values) && pass_out(b, &choice->passage, values, half == 0, tensors);
}

static bool choose(Builder *b, Choice choice, Value *in_first_half, Value **results)
{
    Site *site = choice.site;
    const Op *op = site->node->op;
    if (choice.end - choice.first == 1)
        return lower_function(b, site, choice.branches[choice.first], site->node->inputs + 1, site->wanted,
                              results);
    int middle = (choice.first + choice.end) / 2;
    if (!in_first_half)
        in_first_half = nn_binary_number(b, NN_LESS, choice.index, middle);
    double truth = 0;
    if (nn_known_uniform(b->context, in_first_half, &truth)) {
        *(truth != 0 ? &choice.end : &choice.first) = middle;
        return choose(b, choice, NULL, results);
    }
    choice.passage = (Passage){.forms = NEW_ARRAY(b->context->arena, ListForm, op->result_count)};
    for (int i = 0; i < op->result_count; i++) {
        if (site->wanted[i] && tf_is_handle(op->results[i]))
            return refuse(b->context, op, "it chooses between variables at run time");
        if (site->wanted[i])
            PUSH(b->context->arena, choice.passage.places, i);
    }
    Op *made;
    do {
        choice.passage.must_retry = false;
        made = nn_if(b, in_first_half, (int)choice.passage.places.count, build_half, &choice);
    } while (choice.passage.must_retry);
    if (made)
        pass_in(b, &choice.passage, op_results(made), results);
    return made != NULL;
}

Value *lower_if(Builder *b, const Node *node)
{
    Site site;
    if (!open_site(&site, node))
        return NULL;
    const Op *branches[2] = {find_function(&site, op_attr(node->op, "then_branch"))};
    if (!branches[0] || !(branches[1] = find_function(&site, op_attr(node->op, "else_branch"))))
        return NULL;
    Choice choice = {&site, branches, .end = 2};
    return choose(b, choice, to_condition(b, node->inputs[0]), node->results) ? some_result(b, node) : NULL;
}

/* An index out of range takes the last branch. */
Value *lower_case(Builder *b, const Node *node)
{
    const Attr *names = op_attr(node->op, "branches");
    if (!names || names->kind != ATTR_ARRAY || names->array.count == 0)
        return node_refuse(node, "it has no branches");
    Site site;
    if (!open_site(&site, node))
        return NULL;
    Choice choice = {&site, NEW_ARRAY(b->context->arena, const Op *, names->array.count),
                     .end = names->array.count};
    for (int i = 0; i < choice.end; i++)
        if (!(choice.branches[i] = find_function(&site, names->array.items[i])))
            return NULL;
    Value *index = nn_to_scalar(b, node->inputs[0]);
    Value *is_negative = nn_binary_number(b, NN_LESS, index, 0);
    choice.index = nn_select(b, is_negative, nn_scalar_like(b, index, choice.end), index);
    return choose(b, choice, NULL, node->results) ? some_result(b, node) : NULL;
}

typedef struct {
    Site site;
    const Op *test, *step;
    bool *needed;
    Passage passage;
} Loop;

static Value **loop_arguments(Builder *b, const Loop *loop, Values carried)
{
    const Node *node = loop->site.node;
    Value **arguments = NEW_ARRAY(b->context->arena, Value *, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        arguments[i] = node->inputs[i];
    pass_in(b, &loop->passage, carried, arguments);
    return arguments;
}

static bool build_test(Builder *b, void *user, Values carried, Value **condition)
{
    Loop *loop = user;
    if (!lower_function(b, &loop->site, loop->test, loop_arguments(b, loop, carried), &(bool){true},
                        condition))
        return false;
    *condition = to_condition(b, *condition);
    return true;
}

static bool build_step(Builder *b, void *user, Values carried, Value **next)
{
    Loop *loop = user;
    const Node *node = loop->site.node;
    Value **values = NEW_ARRAY(b->context->arena, Value *, node->input_count);
    if (!lower_function(b, &loop->site, loop->step, loop_arguments(b, loop, carried), loop->needed, values))
        return false;
    for (int i = 0; i < node->input_count; i++)
        if (loop->needed[i] && tf_is_handle(node->inputs[i]) && values[i] != node->inputs[i])
            return refuse(b->context, node->op, "it carries another variable from round to round");
    return pass_out(b, &loop->passage, values, false, next);
}

static bool is_handed_back(const Op *function, int place)
{
    const Value *value = function_results(function).items[place];
    while (value->producer && tf_op_row(value->producer)->role == TF_IDENTITY &&
           copies_handles(value->producer))
        value = value->producer->operands[value->index];
    return value == op_body(function)->arguments[place];
}

/* What no round changes is not carried, so that the body knows as much of it as is known outside. */
static void find_carried(Builder *b, Loop *loop)
{
    const Node *node = loop->site.node;
    Arena *arena = b->context->arena;
    loop->needed = NEW_ARRAY(arena, bool, node->input_count);
    loop->passage.forms = NEW_ARRAY(arena, ListForm, node->input_count);
    find_needed_operands(&loop->site.analysis, node->op, loop->site.wanted, loop->needed);
    for (int i = 0; i < node->input_count && !failed(b->context); i++) {
        node->results[i] = node->inputs[i];
        if (!loop->needed[i] || tf_is_handle(node->inputs[i]) || is_handed_back(loop->step, i))
            continue;
        PUSH(arena, loop->passage.places, i);
        list_form_widen(b->context, &loop->passage.forms[i], node->inputs[i], NULL);
    }
}

Value *lower_while(Builder *b, const Node *node)
{
    Loop loop = {0};
    if (!open_site(&loop.site, node) || !(loop.test = find_function(&loop.site, op_attr(node->op, "cond"))) ||
        !(loop.step = find_function(&loop.site, op_attr(node->op, "body"))))
        return NULL;
    if (loop.test == loop.step && node->input_count != 1)
        return node_refuse(node, "its condition is also its body");
    find_carried(b, &loop);
    const Passage *passage = &loop.passage;
    Value **initial = NEW_ARRAY(b->context->arena, Value *, passage->places.count);
    Op *made;
    do {
        loop.passage.must_retry = false;
        for (size_t i = 0; i < passage->places.count; i++)
            initial[i] = list_to_form(b, node->inputs[passage->places.items[i]],
                                      &passage->forms[passage->places.items[i]]);
        made = nn_while(b, (Values){initial, (int)passage->places.count},
                        &(LoopBuilder){build_test, build_step, &loop});
    } while (passage->must_retry);
    if (!made)
        return NULL;
    pass_in(b, passage, op_results(made), node->results);
    return some_result(b, node);
}
