/* cgen-plan-memory: gives every result its place. Variables lie at the start of the workspace. The signatures
 * share what follows, and each called computation, which runs while its caller does, has a part of its own.
 * Steps number the ops in the order of the text, with one more for the end of each op's regions.
 */
#include "compiler/cgen/cgen.h"
#include "compiler/cgen/loop.h"
#include "compiler/cgen/placement.h"
#include "compiler/nn/custom_call.h"

/* The most bytes that a function has in use at one step, variables aside. */
#define LIVE_BYTES_ATTR "cgen.live_bytes"

/* Memory that one value after another lies in. */
typedef struct {
    Placement place;
    int output; /* the function's result that it is, or -1 */
} Storage;

/* Of a value that is no view. */
typedef struct {
    int depth; /* how many loops lie around its definition */
    int64_t last_use;
    const int64_t *loop_end; /* of the last loop that needs it in every round */
    Storage *storage;        /* NULL for an input or a constant */
} Life;

typedef struct {
    Context *context;
    Map lives; /* by value */
    int64_t step;
    VECTOR(const int64_t *) loops; /* the ends of those around the current op */
    VECTOR(Storage *) storages;
} Planner;

static bool has_blocks(const Op *op)
{
    return cgen_is(op, CGEN_IF) || cgen_is(op, CGEN_WHILE);
}

static bool owns_memory(const Op *op)
{
    return op_attr_spec(op->info, "outputs") && cgen_code(op) != CGEN_OP_COUNT && op->result_count;
}

static Life *life_of(Planner *p, Value *value)
{
    void **slot = map_slot_pointer(p->context->arena, &p->lives, view_root(value));
    if (!*slot) {
        Life *life = NEW(p->context->arena, Life);
        *life = (Life){.depth = (int)p->loops.count, .last_use = p->step};
        *slot = life;
    }
    return *slot;
}

static int64_t life_end(const Life *life)
{
    return life->loop_end && *life->loop_end > life->last_use ? *life->loop_end : life->last_use;
}

static void define(Planner *p, Values values)
{
    for (int i = 0; i < values.count; i++)
        life_of(p, values.items[i]);
}

static void find_lives(Planner *p, const Block *block)
{
    Arena *arena = p->context->arena;
    define(p, block_arguments(block));
    FOR_EACH_OP(op, block) {
        p->step++;
        for (int i = 0; i < op->operand_count; i++) {
            Life *life = life_of(p, op->operands[i]);
            life->last_use = p->step;
            if ((size_t)life->depth < p->loops.count)
                life->loop_end = p->loops.items[life->depth];
        }
        if (has_blocks(op)) {
            int64_t *end = NEW(arena, int64_t);
            if (cgen_is(op, CGEN_WHILE))
                PUSH(arena, p->loops, end);
            find_lives(p, op->regions[0]);
            find_lives(p, op->regions[1]);
            p->loops.count -= cgen_is(op, CGEN_WHILE);
            *end = ++p->step;
            /* The test must leave the carried values as they are. */
            for (int i = 0; i < op->regions[0]->argument_count; i++)
                life_of(p, op->regions[0]->arguments[i])->loop_end = end;
        }
        define(p, op_results(op));
    }
}

/* Puts the value in that storage, or with NULL in a new one. */
static Storage *store(Planner *p, Value *value, Storage *storage)
{
    Life *life = life_of(p, value);
    if (!storage) {
        storage = NEW(p->context->arena, Storage);
        *storage = (Storage){{.bytes = (int64_t)type_bytes(value->type), .first = p->step}, -1};
        PUSH(p->context->arena, p->storages, storage);
    }
    if (life_end(life) > storage->place.last)
        storage->place.last = life_end(life);
    return life->storage = storage;
}

/* The operand's storage, if this is its last use and no other operand shows it. */
static Storage *dying_storage(Planner *p, const Op *op, int operand)
{
    const Life *life = life_of(p, op->operands[operand]);
    for (int i = 0; i < op->operand_count && life_end(life) == p->step; i++)
        if (i != operand && view_root(op->operands[i]) == view_root(op->operands[operand]))
            return NULL;
    return life_end(life) == p->step ? life->storage : NULL;
}

/* A storage that the op's first result can take over from an operand, or NULL. */
static Storage *storage_in_place(Planner *p, const Op *op)
{
    if (op_bool(op, "updates"))
        return dying_storage(p, op, 0);
    if (op_bool(op, "residual"))
        return dying_storage(p, op, op->operand_count - 1);
    if (!cgen_is(op, CGEN_LOOP))
        return NULL;
    Loop loop = loop_of(p->context, op);
    const Type *type = op->results[0]->type;
    for (int i = 0; i < op->operand_count && loop_is_in_order(&loop, &loop.write, type); i++) {
        Storage *storage = dying_storage(p, op, i);
        if (storage && op->operands[i]->type->element == type->element &&
            loop_is_in_order(&loop, &loop.reads.items[i].access, op->operands[i]->type))
            return storage;
    }
    return NULL;
}

/* A round ends by copying its values to the carried ones, one after another. So one that lies in another's
 * place has to be set aside first. */
static void protect_yielded(Planner *p, const Op *loop)
{
    Context *context = p->context;
    Op *yield = loop->regions[1]->last;
    Builder b = builder_before(context, yield);
    Map carried = {0};
    for (int i = 0; i < loop->result_count; i++) {
        Value *value = yield->operands[i];
        if (map_get_pointer(&carried,
                            life_of(p, value)->storage ? (void *)life_of(p, value)->storage : value)) {
            Op *copy = build_typed(&b, &cgen_ops[CGEN_COPY], VALUES(value), NO_ATTRS, &value->type, 1);
            op_set_operand(context, yield, i, copy->results[0]);
            store(p, copy->results[0], NULL);
        }
        *map_slot_pointer(context->arena, &carried, life_of(p, loop->results[i])->storage) = value;
    }
}

static void assign_storages(Planner *p, const Block *block)
{
    FOR_EACH_OP(op, block) {
        p->step++;
        for (int i = 0; i < op->result_count && owns_memory(op); i++) {
            bool carries = cgen_is(op, CGEN_WHILE);
            Storage *taken = carries ? dying_storage(p, op, i) : i == 0 ? storage_in_place(p, op) : NULL;
            Storage *storage = store(p, op->results[i], taken);
            for (int region = 0; carries && region < 2; region++)
                store(p, op->regions[region]->arguments[i], storage);
        }
        if (has_blocks(op)) {
            assign_storages(p, op->regions[0]);
            assign_storages(p, op->regions[1]);
            if (cgen_is(op, CGEN_WHILE))
                protect_yielded(p, op);
            p->step++;
        }
    }
}

static void write_places(Planner *p, Op *op, int64_t base)
{
    Context *context = p->context;
    int count = op->result_count;
    int64_t *offsets = NEW_ARRAY(context->arena, int64_t, 2 * count), *outputs = offsets + count;
    for (int i = 0; i < count; i++) {
        const Storage *storage = life_of(p, op->results[i])->storage;
        if (!storage) {
            op_error(context, op, "stands in the region of an op that is not of the cgen dialect");
            return;
        }
        outputs[i] = storage->output;
        offsets[i] = storage->output < 0 ? base + storage->place.offset : -1;
    }
    Ints lists[] = {{offsets, count}, {outputs, count}};
    op_set_attr(context, op, "offsets", ints_all(lists[0], -1) ? NULL : attr_ints(context, lists[0]));
    op_set_attr(context, op, "outputs", ints_all(lists[1], -1) ? NULL : attr_ints(context, lists[1]));
}

static bool add_bytes(Context *context, int64_t *total, int64_t bytes)
{
    if (bytes > MAX_WORKSPACE_BYTES - *total)
        return report_error(context->diagnostics, NULL,
                            "the tensors take more than 2^48 bytes, the limit for C");
    *total += round_up(bytes, WORKSPACE_ALIGNMENT);
    return true;
}

/* Gives the end of the memory that it takes. */
static int64_t plan_function(Context *context, Op *function, int64_t base)
{
    Planner p = {.context = context};
    find_lives(&p, op_body(function));
    p.step = 0;
    assign_storages(&p, op_body(function));
    Values results = function_results(function);
    for (int i = results.count - 1; i >= 0; i--)
        if (life_of(&p, results.items[i])->storage)
            life_of(&p, results.items[i])->storage->output = i;

    VECTOR(Placement *) buffers = {0};
    int64_t total = base;
    for (size_t i = 0; i < p.storages.count; i++) {
        Storage *storage = p.storages.items[i];
        if (storage->output < 0 && storage->place.bytes && add_bytes(context, &total, storage->place.bytes))
            PUSH(context->arena, buffers, &storage->place);
    }
    int64_t peak = place_buffers(context, buffers.items, buffers.count, p.step + 1);
    op_set_attr(context, function, LIVE_BYTES_ATTR, attr_int(context, peak));
    FOR_EACH_NESTED_OP(op, function)
        if (owns_memory(op))
            write_places(&p, op, base);
    int64_t end = 0;
    for (size_t i = 0; i < buffers.count; i++)
        if (buffers.items[i]->offset + buffers.items[i]->bytes > end)
            end = buffers.items[i]->offset + buffers.items[i]->bytes;
    add_bytes(context, &base, end);
    return base;
}

static void run(const PassContext *pass, Op *module)
{
    Context *context = pass->context;
    int64_t base = 0;
    FOR_EACH_OP(op, op_body(module)) {
        if (cgen_is(op, CGEN_GLOBAL)) {
            op_set_attr(context, op, "offsets", attr_ints(context, INTS(base)));
            add_bytes(context, &base, (int64_t)type_bytes(op_constant(op, "value")->type));
        }
    }
    Map computations = called_computations(context, module, &cgen_ops[CGEN_CUSTOM_CALL]);
    FOR_EACH_FUNCTION(function, module)
        if (map_get(&computations, text_of(symbol_name(function))) && keep_going(context))
            base = plan_function(context, function, base);
    FOR_EACH_FUNCTION(function, module)
        if (!map_get(&computations, text_of(symbol_name(function))) && keep_going(context))
            plan_function(context, function, base);
}

const Pass cgen_plan_memory_pass = {
    .name = "cgen-plan-memory",
    .summary = "Give each tensor its place in the workspace, reusing memory and working in place",
    .anchor = ANCHOR_MODULE,
    .run = run,
};
