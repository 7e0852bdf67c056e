#include "compiler/passes/quantize/lanes.h"

#include <stdio.h>

#include "compiler/interp/interpreter.h"
#include "compiler/nn/nn.h"

/* Samples are read a round at a time, and a lane's memory lasts for one round. */
enum { MAX_LANES = 16, SAMPLES_IN_A_LANE = 8, ROUND_BYTES = 32 << 20, LONGEST_MESSAGE = 512 };

typedef struct {
    Arena arena;
    Context context;
    bool is_out_of_memory;
    Failure failure;
    char message[LONGEST_MESSAGE], location[LONGEST_MESSAGE];
} Lane;

typedef struct {
    const Context *context;
    const SampleRun *run;
    Lane *lanes;
    int lane_count, input_count;
    Tensor *inputs; /* those of each sample in turn */
    int64_t first, count;
    Map variables; /* by name, the Tensor in which its value is kept between samples */
} Round;

typedef struct {
    const Round *round;
    Watcher *watcher;
    Map stored; /* by variable, the last Tensor that this sample stored */
} Look;

int lane_count(const Context *context)
{
    int threads = context->services ? context->services->thread_count : 1;
    return threads < 1 ? 1 : threads > MAX_LANES ? MAX_LANES : threads;
}

static void see(void *user, const Value *value, const Tensor *tensor)
{
    Look *look = user;
    look->watcher->see(look->watcher, value, tensor);
    for (const Use *use = look->round->variables.count ? value->uses : NULL; use; use = use->next) {
        const Tensor *kept = nn_is(use->user, NN_STORE)
                                 ? map_get(&look->round->variables, text_of(op_string(use->user, "global")))
                                 : NULL;
        if (!kept || !type_compatible(kept->type, tensor->type))
            continue;
        Arena *arena = look->watcher->arena;
        void **slot = map_slot_pointer(arena, &look->stored, kept);
        *slot = memcpy(*slot ? *slot : scratch_allocate(arena, type_bytes(kept->type), 1), tensor->data,
                       type_bytes(kept->type));
    }
}

static void keep_variables(Look *look)
{
    FOR_EACH_OP(global, op_body(op_module(look->round->run->function))) {
        const Tensor *kept =
            nn_is(global, NN_GLOBAL) ? map_get(&look->round->variables, text_of(symbol_name(global))) : NULL;
        void *stored = kept ? map_get_pointer(&look->stored, kept) : NULL;
        if (stored)
            memcpy(kept->data, stored, type_bytes(kept->type));
        scratch_release(look->watcher->arena, stored);
    }
}

static void run_share(const Round *round, Lane *lane, int index)
{
    Context *context = &lane->context;
    context_init(context, &lane->arena, round->context->dialects, round->context->dialect_count);
    context->is_cancelled = round->context->is_cancelled;
    context->user = round->context->user;
    Watcher *watcher = &round->run->watchers[index];
    watcher->arena = &lane->arena;
    int output_count = function_results(round->run->function).count;
    Tensor *outputs = NEW_ARRAY(&lane->arena, Tensor, output_count);
    for (int64_t i = index; i < round->count; i += round->lane_count) {
        Look look = {.round = round, .watcher = watcher};
        watcher->sample = round->first + i;
        if (!interpret(context, round->run->function, round->inputs + i * round->input_count, outputs,
                       &(Observer){see, &look, true})) {
            const Diagnostic *error = &context->diagnostics->list.items[context->diagnostics->list.count - 1];
            lane->failure = context->diagnostics->failure;
            (void)snprintf(lane->message, sizeof lane->message, "%s", error->message);
            (void)snprintf(lane->location, sizeof lane->location, "%s", error->location);
            return;
        }
        keep_variables(&look);
        for (int k = 0; k < output_count; k++)
            scratch_release(&lane->arena, outputs[k].data);
    }
}

static void run_lane(void *data, int index)
{
    const Round *round = data;
    Lane *lane = &round->lanes[index];
    const Arena *whole = round->context->arena;
    *lane = (Lane){.arena.budget =
                       whole->budget ? (whole->budget - whole->used) / (size_t)round->lane_count + 1 : 0};
    if (setjmp(lane->arena.escape))
        lane->is_out_of_memory = true;
    else
        run_share(round, lane, index);
    arena_free(&lane->arena);
}

/* The first sample to fail is the same with any number of lanes. */
static void report_lanes(Context *context, const Round *round)
{
    const Watcher *watchers = round->run->watchers;
    int first = -1;
    for (int i = 0; i < round->lane_count; i++) {
        if (round->lanes[i].is_out_of_memory)
            longjmp(context->arena->escape, 1);
        if (round->lanes[i].failure && (first < 0 || watchers[i].sample < watchers[first].sample))
            first = i;
    }
    if (first >= 0 && keep_going(context))
        report_failure(context->diagnostics, round->lanes[first].failure, round->lanes[first].location,
                       "the model cannot be run on sample %lld of --calibration: %s",
                       (long long)watchers[first].sample, round->lanes[first].message);
}

typedef VECTOR(OpenConstant) OpenConstants;

/* Otherwise every run would evaluate the recipes of all the weights again. */
static OpenConstants open_constants(Context *context, Op *module, Map *variables)
{
    OpenConstants opened = {0};
    Map views = {0};
    FOR_EACH_NESTED_OP(op, module) {
        const Constant *constant =
            nn_is(op, NN_CONSTANT) || nn_is(op, NN_GLOBAL) ? op_constant(op, "value") : NULL;
        if (constant && nn_is(op, NN_GLOBAL)) {
            OpenConstant open = constant_open(context, constant);
            Tensor *kept = NEW(context->arena, Tensor);
            Constant *view = NEW(context->arena, Constant); /* not interned, as its data will change */
            *kept = (Tensor){constant->type,
                             arena_copy(context->arena, open.tensor.data, type_bytes(constant->type))};
            *view = (Constant){.type = kept->type, .data = kept->data};
            constant_close(context, &open);
            *map_slot(context->arena, variables, text_of(symbol_name(op))) = kept;
            op_set_attr(context, op, "value", attr_constant(context, view));
        } else if (constant && type_count(constant->type) > SMALL_CONSTANT_ELEMENTS) {
            void **view = map_slot_pointer(context->arena, &views, constant);
            if (!*view) {
                PUSH(context->arena, opened, constant_open(context, constant));
                *view = (void *)constant_view(context, constant->type,
                                              opened.items[opened.count - 1].tensor.data);
            }
            op_set_attr(context, op, "value", attr_constant(context, *view));
        }
    }
    return opened;
}

static void run_round(Context *context, Round *round)
{
    const Services *services = context->services;
    const SampleRun *run = round->run;
    for (int64_t i = 0; i < round->count; i++)
        if (!samples_read(context, run->samples, round->inputs + i * round->input_count))
            return;
    if (round->lane_count > 1)
        services->run_parallel(services->user, round->lane_count, run_lane, round);
    else
        run_lane(round, 0);
    report_lanes(context, round);
    for (int64_t i = 0; i < round->count * round->input_count; i++)
        scratch_release(context->arena, round->inputs[i].data);
    if (services)
        services->report_work(services->user, run->pass, run->work_before + round->first + round->count,
                              run->work_before + run->count + run->work_after);
}

bool run_samples(Context *context, const SampleRun *run)
{
    Round round = {.context = context, .run = run, .input_count = op_body(run->function)->argument_count};
    OpenConstants opened = open_constants(context, op_module(run->function), &round.variables);
    int lanes = round.variables.count ? 1 : lane_count(context);
    size_t share = ROUND_BYTES / (size_t)lanes / (run->samples->bytes + 1);
    int64_t most = lanes * (int64_t)(share < 1 ? 1 : share > SAMPLES_IN_A_LANE ? SAMPLES_IN_A_LANE : share);
    round.lanes = NEW_ARRAY(context->arena, Lane, lanes);
    round.inputs = NEW_ARRAY(context->arena, Tensor, most * round.input_count);
    for (; round.first < run->count && keep_going(context); round.first += round.count) {
        round.count = run->count - round.first < most ? run->count - round.first : most;
        round.lane_count = round.count < lanes ? (int)round.count : lanes;
        run_round(context, &round);
    }
    for (size_t i = 0; i < opened.count; i++)
        constant_close(context, &opened.items[i]);
    return !failed(context);
}
