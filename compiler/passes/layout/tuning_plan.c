/* Chooses a layout for each convolution with records, and for each op after one that can carry it.
 *
 * Going forward, each learns the least time in which its result can be had in each layout, with the time of a
 * shared operand divided among its users. Going back, each takes the layout that is best for what its users
 * chose. That is exact for chains and trees; in any case the plan is followed only if its total is less. */
#include <math.h>

#include "compiler/passes/layout/relayout.h"
#include "compiler/passes/layout/tuning.h"
#include "compiler/passes/match.h"

/* A blocked layout's times count so much more, so that noise does not choose it. */
#define MARGIN 1.05
/* Nanoseconds for each element, of transforms that the log has no record of at any size. */
#define UNMEASURED_RATE 1.0
/* In transforms of its first operand: what a pool, a reduction or a broadcast may lose on short rows, and
 * what an elementwise op loses when a transform keeps it out of the kernel before it. */
#define SHORT_ROWS_COST 0.5
#define UNFUSED_COST 0.5

enum { PLAIN = 0 };

typedef struct {
    double own;          /* the op's time in this layout; infinite if it cannot take it */
    double total;        /* with all that it depends on */
    double enter, leave; /* the result's transforms from the plain layout, and to it */
    const TuningRecord *record;
} Choice;

typedef struct {
    Value *value;
    bool is_planned; /* else it is an operand of an op that is, and is plain */
    int uses, planned_uses;
    uint64_t wanted; /* a bit for each layout that a user takes it in */
    int chosen;
    Choice choices[];
} Node;

typedef struct {
    Context *context;
    const TuningLog *log;
    double rates[MAX_TUNED_LAYOUTS + 1][2]; /* by layout and `to_plain` */
    Map by_value;
    VECTOR(Node *) nodes;
    size_t convolutions, recorded, blocked;
} Planner;

static void find_rates(Planner *planner)
{
    double elements[MAX_TUNED_LAYOUTS + 1][2] = {0};
    for (size_t i = 0; i < planner->log->records.count; i++) {
        const TuningRecord *record = planner->log->records.items[i];
        if (record->is_transform) {
            planner->rates[record->image][record->to_plain] += record->nanoseconds;
            elements[record->image][record->to_plain] += (double)record->elements;
        }
    }
    for (int image = 1; image < planner->log->image_count; image++)
        for (int way = 0; way < 2; way++)
            planner->rates[image][way] = elements[image][way] > 0
                                             ? planner->rates[image][way] / elements[image][way]
                                             : UNMEASURED_RATE;
}

static const TuningRecord *records_of(const Planner *planner, const Workload *workload)
{
    return map_get(&planner->log->by_workload, text_of(workload_text(planner->context, workload)));
}

static Node *node_of(Planner *planner, Value *value)
{
    Arena *arena = planner->context->arena;
    Node **slot = (Node **)map_slot_pointer(arena, &planner->by_value, value);
    if (*slot)
        return *slot;
    int count = planner->log->image_count;
    Node *node = *slot = arena_allocate(arena, 1, sizeof(Node) + (size_t)count * sizeof(Choice));
    node->value = value;
    FOR_EACH_USE(use, value)
        node->uses++;
    double elements = (double)type_count(value->type);
    for (int image = 1; image < count; image++)
        node->choices[image] = (Choice){INFINITY, INFINITY, elements * planner->rates[image][false],
                                        elements * planner->rates[image][true], NULL};
    Workload transform = {.is_transform = true, .element = value->type->element, .input = value->type->shape};
    for (const TuningRecord *record = records_of(planner, &transform); record; record = record->next) {
        Choice *choice = &node->choices[record->image];
        *(record->to_plain ? &choice->leave : &choice->enter) = record->nanoseconds;
    }
    PUSH(arena, planner->nodes, node);
    return node;
}

static double transform_time(const Node *node, int from, int to)
{
    return from == to ? 0 : MARGIN * (node->choices[from].leave + node->choices[to].enter);
}

/* Whether the operand has to be in the op's layout at run time. */
static bool is_image(const Op *op, int operand)
{
    const Value *value = op->operands[operand];
    return !value_constant(value) &&
           (nn_is(op, NN_CONV) ? operand == CONV_INPUT : type_count(value->type) > 1);
}

static const Layout *layout_for(const Planner *planner, int image, const Op *op)
{
    const Layout *layout = &planner->log->images[image];
    return layout_blocked_image_rank(layout) == value_rank(op->results[0]) - 2 ? layout : NULL;
}

static ConvLayouts layouts_of_record(Context *context, const Op *conv, const TuningRecord *record)
{
    ConvLayouts layouts;
    conv_layouts_parse(context, text_of(record->layout), value_rank(conv->results[0]) - 2, &layouts);
    return layouts;
}

/* Without a time for the plain layout, nothing shows that another is faster. */
static Node *plan_conv(Planner *planner, Op *conv)
{
    Workload workload;
    const TuningRecord *records = workload_of_conv(conv, &workload) ? records_of(planner, &workload) : NULL;
    const TuningRecord *plain = records;
    while (plain && plain->image != PLAIN)
        plain = plain->next;
    planner->convolutions++;
    if (!plain || !type_is_static(conv->results[0]->type))
        return NULL;
    planner->recorded++;
    node_of(planner, conv->operands[CONV_INPUT]);
    Node *node = node_of(planner, conv->results[0]);
    node->choices[PLAIN].own = plain->nanoseconds;
    for (const TuningRecord *record = records; record; record = record->next) {
        ConvLayouts layouts = layouts_of_record(planner->context, conv, record);
        Choice *choice = &node->choices[record->image];
        if (record->image != PLAIN && MARGIN * record->nanoseconds < choice->own &&
            !relayout_conv_obstacle(planner->context, conv, &layouts)) {
            choice->own = MARGIN * record->nanoseconds;
            choice->record = record;
        }
    }
    return node;
}

static bool has_short_rows(const Op *op)
{
    for (int i = 0; i < op->operand_count && op->info->traits & ELEMENTWISE; i++)
        if (type_count(op->operands[i]->type) > 1 && op->operands[i]->type != op->results[0]->type)
            return true;
    return !(op->info->traits & ELEMENTWISE) && !nn_is(op, NN_CONCAT);
}

static Node *plan_carrier(Planner *planner, Op *op)
{
    const Node *first = NULL;
    for (int i = 0; i < op->operand_count; i++) {
        const Node *operand = map_get_pointer(&planner->by_value, op->operands[i]);
        first = !first && operand && operand->is_planned ? operand : first;
        if (!type_is_static(op->operands[i]->type))
            return NULL;
    }
    if (!first || op->result_count != 1 || !type_is_static(op->results[0]->type) ||
        value_rank(op->results[0]) != value_rank(first->value))
        return NULL;
    Layout plain = layout_plain_image(value_rank(first->value) - 2);
    Node *node = NULL;
    for (int image = 1; image < planner->log->image_count; image++) {
        const Layout *layout = layout_for(planner, image, op);
        if (!layout || !relayout_can_carry(op, &plain, layout))
            continue;
        for (int i = 0; !node && i < op->operand_count; i++)
            if (is_image(op, i))
                node_of(planner, op->operands[i]);
        node = node_of(planner, op->results[0]);
        node->choices[image].own =
            has_short_rows(op) ? SHORT_ROWS_COST * transform_time(first, image, PLAIN) : 0;
    }
    return node;
}

static void add_operands(Planner *planner, Node *node)
{
    const Op *op = node->value->producer;
    int count = planner->log->image_count;
    double weight = op->info->traits & ELEMENTWISE ? 1 + UNFUSED_COST : 1;
    node->is_planned = true;
    for (int image = 0; image < count; image++)
        node->choices[image].total = node->choices[image].own;
    for (int i = 0; i < op->operand_count; i++) {
        Node *operand = is_image(op, i) ? node_of(planner, op->operands[i]) : NULL;
        for (int to = 0; operand && to < count; to++) {
            double least = INFINITY;
            for (int from = 0; from < count; from++)
                least =
                    fmin(least, (operand->choices[from].total + weight * transform_time(operand, from, to)) /
                                    operand->uses);
            node->choices[to].total += least;
        }
        if (operand)
            operand->planned_uses++;
    }
}

static double wanted_time(const Planner *planner, const Node *node, int image)
{
    double time = 0;
    for (int to = 0; to < planner->log->image_count; to++)
        time += node->wanted >> to & 1 ? transform_time(node, image, to) : 0;
    return time;
}

/* Gives the time that the plan saves. */
static double choose(Planner *planner)
{
    double saved = 0;
    for (size_t i = planner->nodes.count; i-- > 0;) {
        Node *node = planner->nodes.items[i];
        const Op *op = node->value->producer;
        if (node->is_planned && node->planned_uses < node->uses)
            node->wanted |= 1 << PLAIN;
        double least = INFINITY;
        for (int image = 0; image < planner->log->image_count; image++) {
            /* A transform ahead of an elementwise op costs more, as add_operands has it. */
            bool parts =
                value_has_one_use(node->value) && node->value->uses->user->info->traits & ELEMENTWISE;
            double time = node->choices[image].total +
                          (parts ? 1 + UNFUSED_COST : 1) * wanted_time(planner, node, image);
            node->chosen = time < least ? image : node->chosen;
            least = fmin(least, time);
        }
        saved += node->choices[PLAIN].own - node->choices[node->chosen].own -
                 wanted_time(planner, node, node->chosen);
        for (int k = 0; node->is_planned && k < op->operand_count; k++)
            if (is_image(op, k))
                node_of(planner, op->operands[k])->wanted |= UINT64_C(1) << node->chosen;
    }
    return saved;
}

static void follow_plan(Planner *planner)
{
    Relayout relayout = {.context = planner->context};
    for (size_t i = 0; i < planner->nodes.count && !failed(planner->context); i++) {
        const Node *node = planner->nodes.items[i];
        Op *op = node->value->producer;
        if (node->chosen == PLAIN || op->erased)
            continue;
        if (nn_is(op, NN_CONV)) {
            ConvLayouts layouts = layouts_of_record(planner->context, op, node->choices[node->chosen].record);
            relayout_conv(&relayout, op, &layouts);
            planner->blocked++;
        } else {
            Layout plain = layout_plain_image(value_rank(node->value) - 2);
            relayout_carry(&relayout, op, &plain, &planner->log->images[node->chosen]);
        }
    }
}

void alter_by_tuning(Context *context, Op *module, const TuningLog *log)
{
    Planner planner = {.context = context, .log = log};
    find_rates(&planner);
    FOR_EACH_NESTED_OP(op, module) {
        Node *node = nn_is(op, NN_CONV) ? plan_conv(&planner, op) : plan_carrier(&planner, op);
        if (node)
            add_operands(&planner, node);
    }
    if (choose(&planner) > 0) {
        follow_plan(&planner);
        erase_dead_ops(context, module);
    }
    report_remark(context->diagnostics, NULL,
                  "the tuning log has records for %zu of %zu convolutions, and blocks %zu", planner.recorded,
                  planner.convolutions, planner.blocked);
}
