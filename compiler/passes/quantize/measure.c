/* measure-quantization: how far each layer will be from float.
 *
 * A copy of each signature computes every value three times: exactly; with all the rounding so far; and with
 * only that of one layer's operands, weights and result. */
#include <math.h>
#include <stdlib.h>

#include "compiler/passes/match.h"
#include "compiler/passes/quantize/annotation.h"
#include "compiler/passes/quantize/lanes.h"
#include "compiler/passes/quantize/quantize.h"

enum { SAMPLES, LIST_ALL };
enum { MOST_SAMPLES = 1024 };

typedef enum { EXACT, ALONE, TOTAL, VERSIONS } Version;

typedef struct {
    const Op *op;
    size_t order;
    double (*squares)[VERSIONS]; /* for each sample: of the exact elements, and of the others' differences */
    double errors[VERSIONS];
} Layer;

typedef struct {
    Layer *layer;
    Version version;
} Probe;

typedef struct {
    Context *context;
    int64_t sample_count;
    Map versions[VERSIONS]; /* by a value of the function, that of the copy */
    Map makers;             /* by a value of the function, the op whose rounding is not yet measured */
    Map probes;             /* by a value of the copy */
    VECTOR(Layer *) layers;
} Measurer;

static Value *version_of(const Measurer *m, Version version, const Value *value)
{
    return map_get_pointer(&m->versions[version], value);
}

static void set_version(Measurer *m, Version version, const Value *value, Value *twin)
{
    *map_slot_pointer(m->context->arena, &m->versions[version], value) = twin;
}

static bool differs(const Measurer *m, Version version, const Op *op)
{
    for (int i = 0; i < op->operand_count; i++)
        if (version_of(m, version, op->operands[i]) != version_of(m, EXACT, op->operands[i]))
            return op_is_pure(op) && !nn_is(op, NN_SHAPE);
    return false;
}

static void copy_op(Measurer *m, Builder *b, const Op *op)
{
    for (Version version = EXACT; version < VERSIONS; version++) {
        /* Rounded sizes or indices might not fit the exact tensors. */
        bool is_needed = version == EXACT ||
                         (differs(m, version, op) && op->result_count && type_is_float(op->results[0]->type));
        if (is_needed)
            op_insert(m->context, op_clone(m->context, op, &m->versions[version]), b->block, NULL);
        for (int i = 0; !is_needed && i < op->result_count; i++)
            set_version(m, version, op->results[i], version_of(m, EXACT, op->results[i]));
    }
}

static void add_layer(Measurer *m, Builder *b, const Op *maker, const Value *value)
{
    Arena *arena = m->context->arena;
    Layer *layer = NEW(arena, Layer);
    *layer = (Layer){.op = maker,
                     .order = m->layers.count,
                     .squares = arena_allocate(arena, (size_t)m->sample_count, sizeof *layer->squares)};
    PUSH(arena, m->layers, layer);
    for (Version version = EXACT; version < VERSIONS; version++) {
        Value *probed = nn_op(b, NN_ANNOTATE, VALUES(version_of(m, version, value)), NO_ATTRS);
        *map_slot_pointer(arena, &m->probes, probed) =
            arena_copy(arena, &(Probe){layer, version}, sizeof(Probe));
    }
}

/* A constant is rounded once, and not for each sample. */
static Value *rounded(Builder *b, const Op *annotation, Value *x)
{
    Value *y = round_as_annotated(b, annotation, x);
    const Op *op = value_constant(x) && y != x ? nn_producer(y, NN_DEQUANTIZE) : NULL;
    if (!op || !value_constant(op->operands[0]))
        return y;
    const Constant *inputs[] = {value_constant(op->operands[0]), value_constant(op->operands[1]),
                                value_constant(op->operands[2])};
    const Constant *real = constant_recipe(b->context, op, inputs, &y->type, 0);
    Op *unused = y->producer;
    y = real ? nn_constant(b, real) : y;
    if (real)
        erase_if_dead(b->context, unused);
    return y;
}

/* Before an activation, or between a mask and its softmax, saturating is no error. */
static bool is_yet_to_be_picked(const Op *maker, const Value *value)
{
    const Op *reader = nn_sole_reader(value);
    bool picks = scale_rule(reader) == PICKS && !nn_is(reader, NN_CONCAT);
    bool masks = nn_is(reader, NN_SOFTMAX) &&
                 (nn_is(maker, NN_ADD) || nn_producer(value->producer->operands[0], NN_SELECT));
    return (picks || masks) && reader->result_count == 1 && annotation_after(reader->results[0]);
}

static void copy_annotation(Measurer *m, Builder *b, const Op *op)
{
    const Value *x = op->operands[0], *y = op->results[0];
    const Op *maker = map_get_pointer(&m->makers, x);
    Value *exact = version_of(m, EXACT, x), *alone = version_of(m, ALONE, x),
          *total = version_of(m, TOTAL, x);
    set_version(m, EXACT, y, exact);
    set_version(m, ALONE, y, rounded(b, op, alone));
    set_version(m, TOTAL, y, total == alone ? version_of(m, ALONE, y) : rounded(b, op, total));
    if (maker && is_yet_to_be_picked(maker, y)) {
        *map_slot_pointer(m->context->arena, &m->makers, y) = (void *)maker;
    } else if (maker) {
        add_layer(m, b, maker, y);
        set_version(m, ALONE, y, rounded(b, op, exact));
    }
}

static void note_maker(Measurer *m, Builder *b, const Op *op)
{
    const Op *maker = scale_rule(op) == PICKS && !value_constant(op->operands[0]) ? NULL : op;
    bool is_rounded = false;
    for (int i = 0; i < op->operand_count; i++) {
        const Value *operand = op->operands[i];
        is_rounded |= annotated_type(operand->producer) != NULL;
        if (!maker && annotated_type(operand->producer))
            maker =
                value_constant(operand->producer->operands[0]) ? op : map_get_pointer(&m->makers, operand);
    }
    for (int i = 0; i < op->result_count; i++) {
        const Value *result = op->results[i];
        bool is_measured = is_rounded && maker && result->type->element == ELEMENT_F32;
        if (is_measured && annotation_after(result)) {
            *map_slot_pointer(m->context->arena, &m->makers, result) = (void *)maker;
            continue;
        }
        if (is_measured && version_of(m, ALONE, result) != version_of(m, EXACT, result))
            add_layer(m, b, maker, result);
        set_version(m, ALONE, result, version_of(m, EXACT, result));
    }
}

static Op *copy_function(Measurer *m, const Op *function)
{
    Context *context = m->context;
    Op *module = op_clone(context, op_module(function), &(Map){0});
    Op *copy = function_create(context, module, symbol_unique_name(context, module, "measured"), true);
    op_erase(context, symbol_find(module, symbol_name(function)));
    Builder b = builder_at_end(context, op_body(copy), "");
    for (int i = 0; i < op_body(function)->argument_count; i++) {
        const Value *input = op_body(function)->arguments[i];
        Value *twin = block_add_argument(context, b.block, input->type);
        for (Version version = EXACT; version < VERSIONS; version++)
            set_version(m, version, input, twin);
    }
    for (const Op *op = op_body(function)->first; op != op_body(function)->last && keep_going(context);
         op = op->next) {
        if (nn_is(op, NN_ANNOTATE)) {
            copy_annotation(m, &b, op);
        } else {
            copy_op(m, &b, op);
            note_maker(m, &b, op);
        }
    }
    build_return(&b, NO_VALUES);
    return copy;
}

/* The three probes of a layer come in a row, the exact one first. */
static void see(Watcher *watcher, const Value *value, const Tensor *tensor)
{
    const Probe *probe = map_get_pointer(watcher->plan, value);
    if (!probe)
        return;
    Tensor *exact = watcher->tally;
    size_t bytes = type_bytes(tensor->type);
    if (probe->version == EXACT)
        *exact =
            (Tensor){tensor->type, memcpy(scratch_allocate(watcher->arena, bytes, 1), tensor->data, bytes)};
    const float *numbers = tensor->data, *reference = exact->data;
    double sum = 0;
    for (size_t i = 0, count = bytes == type_bytes(exact->type) ? bytes / sizeof(float) : 0; i < count; i++) {
        double difference = probe->version == EXACT ? numbers[i] : (double)numbers[i] - reference[i];
        sum += isfinite(difference) ? difference * difference : 0;
    }
    probe->layer->squares[watcher->sample][probe->version] = sum;
    if (probe->version == TOTAL)
        scratch_release(watcher->arena, exact->data);
}

static void measure_function(Measurer *m, const Op *function)
{
    Context *context = m->context;
    Samples samples;
    if (!samples_open(context, function, &samples))
        return;
    Op *copy = copy_function(m, function);
    Watcher *watchers = NEW_ARRAY(context->arena, Watcher, lane_count(context));
    for (int lane = 0; lane < lane_count(context); lane++)
        watchers[lane] = (Watcher){.see = see, .plan = &m->probes, .tally = NEW(context->arena, Tensor)};
    if (!failed(context))
        run_samples(context,
                    &(SampleRun){.function = copy,
                                 .samples = &samples,
                                 .count = samples.count < m->sample_count ? samples.count : m->sample_count,
                                 .watchers = watchers,
                                 .pass = &measure_quantization_pass});
}

static void add_up(Layer *layer, int64_t sample_count)
{
    double sums[VERSIONS] = {0};
    for (int64_t sample = 0; sample < sample_count; sample++)
        for (Version version = EXACT; version < VERSIONS; version++)
            sums[version] += layer->squares[sample][version];
    for (Version version = ALONE; version < VERSIONS; version++)
        layer->errors[version] =
            sums[EXACT] > 0 ? fmin(sqrt(sums[version] / sums[EXACT]), 1e30) : sums[version] > 0;
}

static int worst_first(const void *left, const void *right)
{
    const Layer *a = *(const Layer *const *)left, *b = *(const Layer *const *)right;
    if (a->errors[ALONE] != b->errors[ALONE])
        return a->errors[ALONE] > b->errors[ALONE] ? -1 : 1;
    return a->order < b->order ? -1 : a->order > b->order;
}

static void report(Measurer *m, Op *module, bool lists_all)
{
    Context *context = m->context;
    for (size_t i = 0; i < m->layers.count; i++)
        add_up(m->layers.items[i], m->sample_count);
    qsort((void *)m->layers.items, m->layers.count, sizeof(Layer *), worst_first);
    const Attr **rows = NEW_ARRAY(context->arena, const Attr *, m->layers.count);
    for (size_t i = 0; i < m->layers.count; i++) {
        const Layer *layer = m->layers.items[i];
        const Op *op = layer->op;
        rows[i] = attr_dictionary(context, ATTRS({"layer", attr_string(context, op->source)},
                                                 {"op", attr_string(context, op->info->name)},
                                                 {"error", attr_float(context, layer->errors[ALONE])},
                                                 {"total_error", attr_float(context, layer->errors[TOTAL])}));
        if (lists_all)
            report_remark(context->diagnostics, op->source, "layer error %.3g, in total %.3g, of %s",
                          layer->errors[ALONE], layer->errors[TOTAL], op->info->name);
        else if (i == 0)
            report_remark(context->diagnostics, op->source,
                          "quantizing this layer adds the most error, %.2g%% of its result; --layer-errors "
                          "lists all %zu",
                          100 * layer->errors[ALONE], m->layers.count);
    }
    op_set_attr(context, module, LAYER_ERRORS_ATTR, attr_array(context, rows, (int)m->layers.count));
}

static void run(const PassContext *pass, Op *module)
{
    Context *context = pass->context;
    Measurer m = {.context = context, .sample_count = pass->options[SAMPLES]};
    uint32_t next_value = context->next_value; /* the copies leave no trace in the job's own IR */
    uint64_t changes = context->changes;
    FOR_EACH_FUNCTION(function, module)
        if (symbol_is_public(function) && !failed(context) && has_calibration(context, module))
            measure_function(&m, function);
    context->next_value = next_value;
    context->changes = changes;
    if (m.layers.count && !failed(context))
        report(&m, module, pass->options[LIST_ALL]);
}

const Pass measure_quantization_pass = {
    .name = "measure-quantization",
    .summary = "Find each annotated layer's error against float, on samples of --calibration",
    .anchor = ANCHOR_MODULE,
    .options =
        (const PassOption[]){
            [SAMPLES] = {.name = "samples",
                         .summary = "how many to run, from the first",
                         .otherwise = 4,
                         .lowest = 1,
                         .highest = MOST_SAMPLES},
            [LIST_ALL] = {.name = "list",
                          .summary = "1 gives a remark for every layer, and not just the worst",
                          .highest = 1},
            {0}},
    .run = run,
};
