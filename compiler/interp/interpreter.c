/* A block is planned when it first runs: each value gets a slot, and each op the list of slots that die with
 * it. */
#include "compiler/interp/interpreter.h"

#include "compiler/nn/build.h"
#include "compiler/nn/known.h"

enum { MAX_DEPTH = 200 };

typedef struct {
    Tensor tensor;
    void *scratch;       /* what the slot must release, if anything */
    struct Step *reader; /* the last step of its own block to need it */
} Slot;

typedef struct Step {
    Op *op;
    Op *shadow; /* the op on values that stand for this run's tensors */
    Slot **operands, **results;
    Tensor *inputs, *outputs;
    const Type **types;
    VECTOR(Slot *) dying;
    Block *parts; /* its decomposition, for the tensors in `parts_key` */
    Buffer parts_key;
} Step;

typedef struct {
    Step *steps;
    size_t count;
    bool is_running;
} Plan;

typedef struct {
    Context *context;
    Map slots, plans, symbols, variables;
    const Observer *observer;
    Buffer key;
    int depth;
} Interpreter;

static Slot *slot_of(Interpreter *in, const Value *value)
{
    void **slot = map_slot_pointer(in->context->arena, &in->slots, value);
    if (!*slot)
        *slot = NEW(in->context->arena, Slot);
    return *slot;
}

static void release(Interpreter *in, Slot *slot)
{
    scratch_release(in->context->arena, slot->scratch);
    slot->scratch = NULL;
}

static void own(Interpreter *in, Slot *slot, Tensor tensor)
{
    release(in, slot);
    slot->tensor = tensor;
    slot->scratch = tensor.data;
}

static Tensor copy_of(Interpreter *in, Tensor tensor)
{
    size_t bytes = type_bytes(tensor.type);
    return (Tensor){tensor.type, memcpy(scratch_allocate(in->context->arena, bytes, 1), tensor.data, bytes)};
}

static void plan_step(Interpreter *in, Step *step, Op *op)
{
    Arena *arena = in->context->arena;
    *step = (Step){.op = op, .parts_key.arena = arena};
    step->operands = NEW_ARRAY(arena, Slot *, op->operand_count);
    step->results = NEW_ARRAY(arena, Slot *, op->result_count);
    step->inputs = NEW_ARRAY(arena, Tensor, op->operand_count);
    step->outputs = NEW_ARRAY(arena, Tensor, op->result_count);
    step->types = NEW_ARRAY(arena, const Type *, op->result_count);
    for (int i = 0; i < op->operand_count; i++)
        step->operands[i] = slot_of(in, op->operands[i]);
    for (int i = 0; i < op->result_count; i++) {
        step->results[i] = slot_of(in, op->results[i]);
        step->results[i]->reader = step;
    }
    for (const Op *user = op; user; user = op_walk_next(op, user))
        for (int i = 0; i < user->operand_count; i++)
            if (user->operands[i]->producer && user->operands[i]->producer->block == op->block)
                slot_of(in, user->operands[i])->reader = step;
}

static Plan *plan_of(Interpreter *in, const Block *block)
{
    Arena *arena = in->context->arena;
    Plan *plan = map_get_pointer(&in->plans, block);
    if (plan)
        return plan;
    plan = NEW(arena, Plan);
    *map_slot_pointer(arena, &in->plans, block) = plan;
    FOR_EACH_OP(op, block)
        plan->count++;
    Step *step = plan->steps = NEW_ARRAY(arena, Step, plan->count);
    FOR_EACH_OP(op, block)
        plan_step(in, step++, op);
    for (size_t i = 0; i < plan->count; i++)
        for (int k = 0; k < plan->steps[i].op->result_count; k++)
            PUSH(arena, plan->steps[i].results[k]->reader->dying, plan->steps[i].results[k]);
    return plan;
}

static void run_block(Interpreter *in, const Block *block, const Tensor *arguments, Tensor *yielded);

/* The shape rule runs on the very tensors, which is all that makes the evaluator safe. */
static void infer_outputs(Interpreter *in, Step *step)
{
    Context *context = in->context;
    Op *op = step->op;
    if (!step->shadow) {
        Block *stand_ins = NEW(context->arena, Block);
        for (int i = 0; i < op->operand_count; i++)
            block_add_argument(context, stand_ins, op->operands[i]->type);
        step->shadow = op_create(context, op->info, op->source, block_arguments(stand_ins), op->attributes,
                                 step->types, op->result_count, 0);
    }
    for (int i = 0; i < op->operand_count; i++)
        nn_assume(context, step->shadow->operands[i], &step->inputs[i]);
    op->info->infer(context, step->shadow, step->types);
}

static void run_evaluator(Interpreter *in, Step *step)
{
    infer_outputs(in, step);
    if (failed(in->context))
        return;
    for (int i = 0; i < step->op->result_count; i++) {
        const Type *type = step->types[i];
        step->outputs[i] = (Tensor){
            type, type_is_static(type) ? scratch_allocate(in->context->arena, type_bytes(type), 1) : NULL};
    }
    step->op->info->evaluate(&(Evaluation){in->context, step->op, step->inputs, step->outputs});
}

/* A decomposition may need to know an operand that holds sizes or scales, which is never the first. */
static bool is_parameter(const Step *step, int operand)
{
    const Type *type = step->inputs[operand].type;
    return operand > 0 && !(step->op->info->traits & ELEMENTWISE) && !nn_is(step->op, NN_EINSUM) &&
           type_count(type) <= SMALL_CONSTANT_ELEMENTS;
}

static Block *decompose(Interpreter *in, const Step *step)
{
    Context *context = in->context;
    const Op *op = step->op;
    Builder b = builder_at_end(context, NEW(context->arena, Block), op->source);
    Value **values = NEW_ARRAY(context->arena, Value *, op->operand_count + op->result_count);
    for (int i = 0; i < op->operand_count; i++) {
        const Tensor *input = &step->inputs[i];
        values[i] = block_add_argument(context, b.block, input->type);
        if (is_parameter(step, i))
            values[i] = nn_constant(&b, constant_copy(context, input->type, input->data));
    }
    Op *copy =
        build_inferred(&b, op->info, (Values){values, op->operand_count}, op->attributes, op->result_count);
    Values results = {values + op->operand_count, op->result_count};
    if (!failed(context) && !op->info->decompose(&b, copy, values + op->operand_count))
        op_error(context, op, "cannot be interpreted in this form");
    if (failed(context))
        return NULL;
    op_erase(context, copy);
    nn_op_with_results(&b, NN_YIELD, results, NO_ATTRS, 0);
    return b.block;
}

static void run_decomposition(Interpreter *in, Step *step)
{
    in->key.size = 0;
    for (int i = 0; i < step->op->operand_count; i++) {
        buffer_append(&in->key, (const void *)&step->inputs[i].type, sizeof(const Type *));
        buffer_append(&in->key, step->inputs[i].data,
                      is_parameter(step, i) ? type_bytes(step->inputs[i].type) : 0);
    }
    if (!step->parts ||
        !text_equal((Text){in->key.data, in->key.size}, (Text){step->parts_key.data, step->parts_key.size})) {
        step->parts_key.size = 0;
        buffer_append(&step->parts_key, in->key.data, in->key.size);
        step->parts = decompose(in, step);
    }
    if (step->parts)
        run_block(in, step->parts, step->inputs, step->outputs);
}

static void run_if(Interpreter *in, Step *step)
{
    run_block(in, step->op->regions[tensor_get_integer(&step->inputs[0], 0) ? 0 : 1], step->inputs,
              step->outputs);
}

static void run_while(Interpreter *in, Step *step)
{
    Arena *arena = in->context->arena;
    int count = step->op->operand_count;
    Tensor *carried = step->outputs, *previous = step->inputs, test = {0};
    for (int i = 0; i < count; i++)
        carried[i] = copy_of(in, step->inputs[i]);
    for (;;) {
        run_block(in, step->op->regions[0], carried, &test);
        if (failed(in->context))
            return;
        bool goes_on = tensor_get_integer(&test, 0);
        scratch_release(arena, test.data);
        if (!goes_on)
            return;
        memcpy(previous, carried, (size_t)count * sizeof *carried);
        run_block(in, step->op->regions[1], previous, carried);
        for (int i = 0; i < count; i++)
            scratch_release(arena, previous[i].data);
    }
}

static void run_call(Interpreter *in, Step *step)
{
    run_block(in, op_body(map_get(&in->symbols, text_of(call_callee(step->op)))), step->inputs,
              step->outputs);
}

static void run_custom_call(Interpreter *in, Step *step)
{
    if (op_has_decomposition(step->op))
        run_call(in, step);
    else
        op_error(in->context, step->op,
                 "cannot be interpreted: '%s' is outside the model and has no decomposition",
                 op_string(step->op, "target"));
}

static void open_into(Interpreter *in, Slot *slot, const Constant *constant)
{
    OpenConstant open = constant_open(in->context, constant);
    slot->tensor = open.tensor;
    slot->scratch = open.scratch;
}

static void run_access(Interpreter *in, Step *step)
{
    const Op *global = map_get(&in->symbols, text_of(op_string(step->op, "global")));
    if (!nn_is(global, NN_GLOBAL)) {
        op_error(in->context, step->op, "must name an nn.global");
        return;
    }
    void **known = map_slot_pointer(in->context->arena, &in->variables, global);
    if (!*known) {
        *known = NEW(in->context->arena, Slot);
        open_into(in, *known, op_constant(global, "value"));
    }
    Slot *variable = *known;
    if (nn_is(step->op, NN_STORE))
        own(in, variable, copy_of(in, step->inputs[0]));
    else
        step->outputs[0] = copy_of(in, variable->tensor);
}

static void check_fit(Interpreter *in, const Value *value, const Tensor *tensor)
{
    if (!type_compatible(value->type, tensor->type))
        report_error(in->context->diagnostics, value_source(value), "a value of type %s turns out to be %s",
                     value->type->text, tensor->type->text);
}

static void run_step(Interpreter *in, Step *step)
{
    static void (*const runners[NN_OP_COUNT + 1])(Interpreter *, Step *) = {
        [NN_IF] = run_if,       [NN_WHILE] = run_while,  [NN_CALL] = run_call,
        [NN_LOAD] = run_access, [NN_STORE] = run_access, [NN_CUSTOM_CALL] = run_custom_call,
    };
    const Op *op = step->op;
    if (nn_is(op, NN_CONSTANT)) {
        open_into(in, step->results[0], op_constant(op, "value"));
        return;
    }
    void (*runner)(Interpreter *, Step *) = runners[nn_code(op)];
    if (runner)
        runner(in, step);
    else if (op->info->evaluate)
        run_evaluator(in, step);
    else if (op->info->decompose)
        run_decomposition(in, step);
    else
        op_error(in->context, op, "cannot be interpreted");
    for (int i = 0; i < op->result_count && !failed(in->context); i++) {
        own(in, step->results[i], step->outputs[i]);
        check_fit(in, op->results[i], &step->outputs[i]);
    }
}

/* What dies with the terminator is handed over; the rest is copied. */
static void hand_over(Interpreter *in, const Step *terminator, Tensor *yielded)
{
    for (int i = 0; i < terminator->op->operand_count; i++) {
        Slot *slot = terminator->operands[i];
        bool moves = slot->reader == terminator && slot->scratch;
        yielded[i] = moves ? slot->tensor : copy_of(in, slot->tensor);
        slot->scratch = moves ? NULL : slot->scratch;
    }
}

static void run_block(Interpreter *in, const Block *block, const Tensor *arguments, Tensor *yielded)
{
    Context *context = in->context;
    Plan *plan = plan_of(in, block);
    if (plan->is_running || in->depth > MAX_DEPTH) {
        report_error(context->diagnostics, NULL, "a function calls itself, or calls nest more than %d deep",
                     MAX_DEPTH);
        return;
    }
    plan->is_running = true;
    in->depth++;
    for (int i = 0; i < block->argument_count; i++) {
        slot_of(in, block->arguments[i])->tensor = arguments[i];
        check_fit(in, block->arguments[i], &arguments[i]);
        if (in->observer && in->observer->sees_all)
            in->observer->see(in->observer->user, block->arguments[i], &arguments[i]);
    }
    for (Step *step = plan->steps; step < plan->steps + plan->count && keep_going(context); step++) {
        for (int i = 0; i < step->op->operand_count; i++)
            step->inputs[i] = step->operands[i]->tensor;
        if (step->op == block->last)
            hand_over(in, step, yielded);
        else
            run_step(in, step);
        bool is_seen = in->observer && (in->depth == 1 || in->observer->sees_all);
        for (int i = 0; is_seen && i < step->op->result_count && !failed(context); i++)
            in->observer->see(in->observer->user, step->op->results[i], &step->results[i]->tensor);
        for (size_t i = 0; i < step->dying.count; i++)
            release(in, step->dying.items[i]);
    }
    in->depth--;
    plan->is_running = false;
}

bool interpret(Context *context, Op *function, const Tensor *inputs, Tensor *outputs,
               const Observer *observer)
{
    Interpreter in = {.context = context,
                      .symbols = symbol_table(context, op_module(function)),
                      .observer = observer,
                      .key.arena = context->arena};
    run_block(&in, op_body(function), inputs, outputs);
    FOR_EACH_OP(global, op_body(op_module(function))) {
        Slot *variable = map_get_pointer(&in.variables, global);
        if (variable)
            release(&in, variable);
    }
    return !failed(context);
}
