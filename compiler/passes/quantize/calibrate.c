/* calibrate: runs the model on the samples, and notes the range of each float value in an nn.annotate. */
#include <math.h>

#include "compiler/passes/quantize/histogram.h"
#include "compiler/passes/quantize/lanes.h"
#include "compiler/passes/quantize/quantize.h"
#include "compiler/support/processor.h"

#define PERCENTILE_SHARE 1e-4

typedef enum { MINMAX, PERCENTILE, LEAST_ERROR, METHOD_COUNT } Method;
typedef VECTOR(Value *) ValueList;

static const Range unseen = {INFINITY, -INFINITY};

typedef struct {
    Map places; /* by a value of the copy that runs, its Range in `ranges` */
    Range *ranges;
    size_t count;
} Plan;

static void list_values(Context *context, Values values, ValueList *list)
{
    for (int i = 0; i < values.count; i++)
        if (values.items[i]->type->element == ELEMENT_F32 && !value_constant(values.items[i]) &&
            !nn_is_dequantized_constant(context, values.items[i]))
            PUSH(context->arena, *list, values.items[i]);
}

static ValueList float_values(Context *context, const Op *module)
{
    ValueList list = {0};
    FOR_EACH_NESTED_OP(op, module) {
        list_values(context, op_results(op), &list);
        for (int i = 0; i < op->region_count; i++)
            list_values(context, block_arguments(op->regions[i]), &list);
    }
    return list;
}

/* Neither keeps a NaN. They are written so as to become one vector instruction. */
static float lesser(float number, float least)
{
    return number < least ? number : least;
}

static float greater(float number, float greatest)
{
    return number > greatest ? number : greatest;
}

INLINE void widen_range(Watcher *watcher, const Value *value, const Tensor *tensor)
{
    enum { WIDTH = 16 };
    const Plan *plan = watcher->plan;
    const Range *place = map_get_pointer(&plan->places, value);
    if (!place)
        return;
    Range *range = (Range *)watcher->tally + (place - plan->ranges);
    const float *numbers = tensor->data;
    int64_t count = type_count(tensor->type), i = 0;
    float lows[WIDTH], highs[WIDTH];
    for (int k = 0; k < WIDTH; k++) {
        lows[k] = INFINITY;
        highs[k] = -INFINITY;
    }
    for (; i + WIDTH <= count; i += WIDTH) {
#pragma GCC unroll 4
        for (int k = 0; k < WIDTH; k++) {
            lows[k] = lesser(numbers[i + k], lows[k]);
            highs[k] = greater(numbers[i + k], highs[k]);
        }
    }
    for (; i < count; i++) {
        lows[0] = lesser(numbers[i], lows[0]);
        highs[0] = greater(numbers[i], highs[0]);
    }
    for (int k = 0; k < WIDTH; k++)
        *range = (Range){fmin(range->lowest, lows[k]), fmax(range->highest, highs[k])};
}

WITH_AVX static void widen_range_with_avx(Watcher *watcher, const Value *value, const Tensor *tensor)
{
    widen_range(watcher, value, tensor);
}

static void see_extremes(Watcher *watcher, const Value *value, const Tensor *tensor)
{
    if (HAS_AVX)
        widen_range_with_avx(watcher, value, tensor);
    else
        widen_range(watcher, value, tensor);
}

static bool has_width(Range range)
{
    return range.highest > range.lowest && isfinite(range.highest - range.lowest);
}

static void see_spread(Watcher *watcher, const Value *value, const Tensor *tensor)
{
    const Plan *plan = watcher->plan;
    const Range *range = map_get_pointer(&plan->places, value);
    if (range && has_width(*range))
        histogram_add((Histogram *)watcher->tally + (range - plan->ranges), *range, tensor->data,
                      type_count(tensor->type));
}

/* Shows the watchers every sample of every signature. This is sweep `index` of `count`. */
static void sweep(Context *context, const Op *module, ValueList values, Plan *plan, Watcher *watchers,
                  int index, int count)
{
    FOR_EACH_FUNCTION(function, module) {
        Samples samples;
        if (!symbol_is_public(function) || failed(context) || !samples_open(context, function, &samples))
            continue;
        Map copies = {0};
        Op *copy = op_clone(context, module, &copies);
        plan->places = (Map){0};
        for (size_t i = 0; i < values.count; i++)
            *map_slot_pointer(context->arena, &plan->places, map_get_pointer(&copies, values.items[i])) =
                &plan->ranges[i];
        run_samples(context, &(SampleRun){symbol_find(copy, symbol_name(function)), &samples, samples.count,
                                          watchers, &calibrate_pass, index * samples.count,
                                          (count - 1 - index) * samples.count});
    }
}

static void find_extremes(Context *context, const Op *module, ValueList values, Plan *plan, int sweeps)
{
    int lanes = lane_count(context);
    Watcher *watchers = NEW_ARRAY(context->arena, Watcher, lanes);
    for (size_t i = 0; i < plan->count; i++)
        plan->ranges[i] = unseen;
    for (int lane = 0; lane < lanes; lane++)
        watchers[lane] =
            (Watcher){.see = see_extremes,
                      .plan = plan,
                      .tally = arena_copy(context->arena, plan->ranges, plan->count * sizeof(Range))};
    sweep(context, module, values, plan, watchers, 0, sweeps);
    for (int lane = 0; lane < lanes; lane++) {
        const Range *seen = watchers[lane].tally;
        /* Adding 0 makes -0 into 0, between which fmin chooses as it likes. */
        for (size_t i = 0; i < plan->count; i++)
            plan->ranges[i] = (Range){fmin(plan->ranges[i].lowest, seen[i].lowest) + 0.0,
                                      fmax(plan->ranges[i].highest, seen[i].highest) + 0.0};
    }
}

/* An output's extremes are what its reader looks for, and those of a softmax's operand decide its result. */
static bool needs_extremes(const Value *value)
{
    FOR_EACH_USE(use, value)
        if (use->user->info == &return_info || nn_is(use->user, NN_SOFTMAX) ||
            nn_is(use->user, NN_LOG_SOFTMAX) || nn_is(use->user, NN_ARG_MAX))
            return true;
    return false;
}

static void trim_ranges(Context *context, const Op *module, ValueList values, Plan *plan, Method method)
{
    int lanes = lane_count(context);
    Watcher *watchers = NEW_ARRAY(context->arena, Watcher, lanes);
    for (int lane = 0; lane < lanes; lane++)
        watchers[lane] = (Watcher){
            .see = see_spread, .plan = plan, .tally = NEW_ARRAY(context->arena, Histogram, plan->count)};
    sweep(context, module, values, plan, watchers, 1, 2);
    for (size_t i = 0; i < plan->count && keep_going(context); i++) {
        Histogram *all = (Histogram *)watchers[0].tally + i;
        for (int lane = 1; lane < lanes; lane++)
            for (int bin = 0; bin < BINS; bin++)
                all->counts[bin] += ((const Histogram *)watchers[lane].tally)[i].counts[bin];
        if (has_width(plan->ranges[i]) && !needs_extremes(values.items[i]))
            plan->ranges[i] = method == PERCENTILE
                                  ? range_by_percentile(all, plan->ranges[i], PERCENTILE_SHARE)
                                  : range_by_error(all, plan->ranges[i]);
    }
}

/* What the ranges depend on besides the job's inputs and earlier passes, and the version of their format. */
static const char *describe_run(Context *context, const Op *module)
{
    Buffer details = {.arena = context->arena};
    buffer_append_string(&details, "ranges 1");
    FOR_EACH_FUNCTION(function, module)
        for (int i = 0; i < op_body(function)->argument_count; i++)
            buffer_format(&details, " %s", op_body(function)->arguments[i]->type->text);
    return details.data;
}

static void find_ranges(Context *context, const Op *module, ValueList values, Plan *plan, Method method)
{
    const Services *services = context->services;
    const char *details = describe_run(context, module);
    Text ranges = {(const char *)plan->ranges, plan->count * sizeof(Range)}, recalled;
    if (services && ranges.size && services->recall(services->user, &calibrate_pass, details, &recalled) &&
        recalled.size == ranges.size) {
        memcpy(plan->ranges, recalled.data, ranges.size);
        report_remark(context->diagnostics, NULL,
                      "the ranges come from the cache, so calibration did not run again");
        return;
    }
    uint32_t next_value = context->next_value; /* the copies leave no trace in the values' names */
    find_extremes(context, module, values, plan, method == MINMAX ? 1 : 2);
    if (method != MINMAX && !failed(context))
        trim_ranges(context, module, values, plan, method);
    context->next_value = next_value;
    if (services && ranges.size && !failed(context))
        services->remember(services->user, &calibrate_pass, details, ranges);
}

static bool has_own_parameters(const Op *module)
{
    FOR_EACH_NESTED_OP(op, module)
        if (nn_is(op, NN_QUANTIZE))
            return true;
    return false;
}

static void run(const PassContext *pass, Op *module)
{
    static const char *const names[] = {
        [MINMAX] = "minmax", [PERCENTILE] = "percentile", [LEAST_ERROR] = "mse"};
    Context *context = pass->context;
    Method method = MINMAX;
    while (*pass->texts[0] && method < METHOD_COUNT && !string_equal(pass->texts[0], names[method]))
        method++;
    if (method == METHOD_COUNT) {
        report_error(context->diagnostics, NULL,
                     "calibrate: the method must be minmax, percentile or mse, not '%s'", pass->texts[0]);
        return;
    }
    if (!has_calibration(context, module) && has_own_parameters(module))
        return;
    ValueList values = float_values(context, module);
    Plan plan = {.ranges = NEW_ARRAY(context->arena, Range, values.count), .count = values.count};
    find_ranges(context, module, values, &plan, method);
    for (size_t i = 0; i < values.count && !failed(context); i++) {
        Range range = plan.ranges[i];
        if (range.lowest <= range.highest && values.items[i]->uses)
            redirect_uses(context, annotate_value(context, values.items[i],
                                                  ATTRS({"min", attr_float(context, range.lowest)},
                                                        {"max", attr_float(context, range.highest)})));
    }
}

const Pass calibrate_pass = {
    .name = "calibrate",
    .summary = "Run the model on the samples of --calibration, and note the range of each float value",
    .anchor = ANCHOR_MODULE,
    .options =
        (const PassOption[]){
            {.name = "method", .summary = "minmax (the default), percentile or mse", .is_text = true}, {0}},
    .run = run,
};
