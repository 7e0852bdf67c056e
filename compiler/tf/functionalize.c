/* Turns TensorFlow 1's control flow into While and If.
 *
 * The reader leaves a loop as Enter, Merge(entered), LoopCond, Switch and Exit, with its back edges as
 * NextIteration(next, merged). It leaves a conditional as Switch(x, predicate) and Merge(if false, if true,
 * predicate), each with the `depth` of its nesting. */
#include "compiler/ir/module.h"
#include "compiler/ir/outline.h"
#include "compiler/tf/ops.h"
#include "compiler/tf/tf.h"

typedef VECTOR(Op *) Ops;

static bool is(const Op *op, const char *name, int operands, int results)
{
    return op && op->operand_count == operands && op->result_count >= results &&
           string_equal(op->info->name, name);
}

static void put(Context *context, Map *map, const void *key, void *value)
{
    *map_slot_pointer(context->arena, map, key) = value;
}

static Value *mapped(const Map *values, Value *value)
{
    Value *other = map_get_pointer(values, value);
    return other ? other : value;
}

/* Moves the producers of an op's operands before it, where they stand behind. */
static void sort_block(Context *context, Block *block)
{
    Map placed = {0};
    Ops path = {0};
    for (Op *op = block->first; op && keep_going(context); op = op->next) {
        PUSH(context->arena, path, op);
        put(context, &placed, op, op);
        while (path.count) {
            Op *user = path.items[path.count - 1], *late = NULL;
            for (int i = 0; i < user->operand_count && !late; i++)
                if (!map_get_pointer(&placed, user->operands[i]->producer))
                    late = user->operands[i]->producer;
            if (late) {
                put(context, &placed, late, late);
                PUSH(context->arena, path, late);
            } else {
                op_insert(context, user, block, op);
                path.count--;
            }
        }
    }
}

static Op *begin_regions(Context *context)
{
    return op_create(context, &function_info, "", NO_VALUES, NO_ATTRS, NULL, 0, 2);
}

static void end_region(Context *context, Block *region, Values results)
{
    Builder b = builder_at_end(context, region, "");
    build_return(&b, results);
}

static const Attr *name_of(Context *context, const Op *function)
{
    return attr_symbol(context, symbol_name(function));
}

typedef struct {
    const char *name;
    Ops members; /* in order */
    Ops variables, exits;
    Value *condition;
    Map next; /* a variable's Merge to its next value */
} Frame;

static bool takes_any(const Op *op, const Map *values)
{
    for (int i = 0; i < op->operand_count; i++)
        if (map_get_pointer(values, op->operands[i]))
            return true;
    return false;
}

static bool is_enter(const Op *op)
{
    return is(op, "tf.Enter", 1, 1) || is(op, "tf.RefEnter", 1, 1);
}

static bool is_loop_switch(const Op *op)
{
    return op && tf_op_row(op)->role == TF_SWITCH && op->operand_count == 2 && op->result_count == 2 &&
           is(op->operands[1]->producer, "tf.LoopCond", 1, 1);
}

/* All that follows from the frame's Enters, up to its Exits. False if another loop lies within. */
static bool gather_frame(Context *context, Block *block, Frame *frame)
{
    Map inside = {0};
    FOR_EACH_OP(op, block) {
        bool is_own_enter = is_enter(op) && string_equal(op_string(op, "frame_name"), frame->name);
        if (!is_own_enter && !takes_any(op, &inside))
            continue;
        if (is_enter(op) && !is_own_enter)
            return false;
        if (is(op, "tf.Exit", 1, 1)) {
            PUSH(context->arena, frame->exits, op);
            continue;
        }
        if (is(op, "tf.Merge", 1, 1) && is_enter(op->operands[0]->producer))
            PUSH(context->arena, frame->variables, op);
        if (is(op, "tf.LoopCond", 1, 1))
            frame->condition = op->operands[0];
        if (is(op, "tf.NextIteration", 2, 0))
            put(context, &frame->next, op->operands[1]->producer, op->operands[0]);
        PUSH(context->arena, frame->members, op);
        for (int i = 0; i < op->result_count; i++)
            put(context, &inside, op->results[i], op);
    }
    return true;
}

static bool frame_is_whole(const Frame *frame)
{
    bool is_whole = frame->condition && frame->exits.count > 0;
    for (size_t i = 0; i < frame->variables.count; i++)
        is_whole &= map_get_pointer(&frame->next, frame->variables.items[i]) != NULL;
    for (size_t i = 0; i < frame->members.count; i++)
        is_whole &= !(frame->members.items[i]->info->traits & TERMINATOR);
    return is_whole;
}

/* The test is all that does not wait for the loop's Switches, and the step is the rest with what it needs. */
static Map copy_frame(Context *context, const Frame *frame, Block *region, bool is_step)
{
    Map values = {0}, after_switch = {0};
    for (size_t i = 0; i < frame->variables.count; i++) {
        Value *merged = frame->variables.items[i]->results[0];
        put(context, &values, merged,
            block_add_argument(context, region, tf_unranked(context, merged->type)));
    }
    for (size_t i = 0; i < frame->members.count; i++) {
        Op *op = frame->members.items[i];
        bool is_late = is_loop_switch(op) || takes_any(op, &after_switch);
        for (int k = 0; k < op->result_count && is_late; k++)
            put(context, &after_switch, op->results[k], op);
        if (op->result_count && map_get_pointer(&values, op->results[0]))
            continue;
        if (is_enter(op) || is_loop_switch(op) || is(op, "tf.LoopCond", 1, 1))
            for (int k = 0; k < op->result_count; k++)
                put(context, &values, op->results[k], mapped(&values, op->operands[0]));
        else if (!is(op, "tf.NextIteration", 2, 0) && (is_step || (op->result_count && !is_late)))
            op_insert(context, op_clone(context, op, &values), region, NULL);
    }
    return values;
}

static void erase_unused(Context *context, Ops ops)
{
    for (size_t i = ops.count; i-- > 0;) {
        bool is_used = false;
        for (int k = 0; k < ops.items[i]->result_count; k++)
            is_used |= ops.items[i]->results[k]->uses != NULL;
        if (!is_used)
            op_erase(context, ops.items[i]);
    }
}

static void make_while(Context *context, Block *block, const Frame *frame)
{
    int count = (int)frame->variables.count;
    Op *parts = begin_regions(context), *module = op_module(block->parent);
    Map values = copy_frame(context, frame, parts->regions[0], false);
    end_region(context, parts->regions[0], VALUES(mapped(&values, frame->condition)));
    values = copy_frame(context, frame, parts->regions[1], true);
    Value **first = NEW_ARRAY(context->arena, Value *, 2 * count), **next = first + count;
    for (int i = 0; i < count; i++) {
        first[i] = frame->variables.items[i]->operands[0]->producer->operands[0];
        next[i] = mapped(&values, map_get_pointer(&frame->next, frame->variables.items[i]));
    }
    end_region(context, parts->regions[1], (Values){next, count});

    Values captures = op_captures(context, parts);
    Op *test = outline_region(context, module, parts->regions[0], captures, "while_cond");
    Op *step = outline_region(context, module, parts->regions[1], captures, "while_body");
    function_return_last_arguments(context, step, captures.count);
    Builder b = builder_before(context, frame->exits.items[0]);
    b.source = frame->name;
    Values operands = values_join(context, (Values){first, count}, captures);
    Op *loop = build_typed(&b, op_info_find(context, "tf.While"), operands,
                           ATTRS({"cond", name_of(context, test)}, {"body", name_of(context, step)}),
                           values_types(context, block_arguments(op_body(step))), operands.count);
    for (size_t i = 0; i < frame->exits.count; i++) {
        Op *exit = frame->exits.items[i];
        const Value *carried = mapped(&values, exit->operands[0]);
        if (!carried->producer && carried->block == parts->regions[1])
            value_replace_uses(context, exit->results[0], loop->results[carried->index]);
    }
    erase_unused(context, frame->exits);
    erase_unused(context, frame->members);
    sort_block(context, block);
}

/* Converts one of the innermost loops. Returns false if none is left. */
static bool convert_a_loop(Context *context, Block *block, Map *tried)
{
    Map waiting = {0};
    FOR_EACH_OP(op, block) {
        Frame frame = {.name = op_string(op, "frame_name")};
        if (!is_enter(op) || map_get(tried, text_of(frame.name)) || map_get(&waiting, text_of(frame.name)))
            continue;
        bool is_innermost = gather_frame(context, block, &frame);
        *map_slot(context->arena, is_innermost ? tried : &waiting, text_of(frame.name)) = op;
        if (!is_innermost)
            continue;
        if (!frame_is_whole(&frame))
            return op_error(context, op, "begins a loop that lacks a LoopCond, a NextIteration or an Exit");
        make_while(context, block, &frame);
        return true;
    }
    return false;
}

/* The ops that wait for a Switch whose Merge has not come yet. */
typedef struct {
    Ops ops; /* in order */
    Map depths;
} Branches;

static int64_t depth_of(const Branches *branches, const Value *value)
{
    const int64_t *depth = map_get_pointer(&branches->depths, value->producer);
    return depth ? *depth : 0;
}

static bool is_switch(const Op *op)
{
    return tf_op_row(op)->role == TF_SWITCH && op->operand_count == 2 && op_int(op, "depth") > 0;
}

static void note_depth(Context *context, Branches *branches, Op *op)
{
    int64_t depth = is_switch(op) ? op_int(op, "depth") : 0;
    for (int i = 0; i < op->operand_count; i++)
        if (depth_of(branches, op->operands[i]) > depth)
            depth = depth_of(branches, op->operands[i]);
    if (depth == 0 || op->info->traits & TERMINATOR)
        return;
    put(context, &branches->depths, op, arena_copy(context->arena, &depth, sizeof depth));
    PUSH(context->arena, branches->ops, op);
}

/* Copies what one input of a Merge needs from its branch, operands first. */
static void copy_branch(Context *context, const Branches *branches, const Op *merge, int input, Block *region)
{
    int64_t depth = op_int(merge, "depth");
    Map values = {0};
    VECTOR(Value *) path = {0};
    PUSH(context->arena, path, merge->operands[input]);
    while (path.count) {
        Value *value = path.items[path.count - 1];
        const Op *op = value->producer;
        size_t height = path.count;
        if (!op || depth_of(branches, value) < depth || map_get_pointer(&values, value)) {
            path.count--;
        } else if (is_switch(op) && op_int(op, "depth") == depth) {
            put(context, &values, value, op->operands[0]);
        } else {
            for (int i = 0; i < op->operand_count; i++)
                if (depth_of(branches, op->operands[i]) >= depth &&
                    !map_get_pointer(&values, op->operands[i]))
                    PUSH(context->arena, path, op->operands[i]);
            if (path.count == height)
                op_insert(context, op_clone(context, op, &values), region, NULL);
        }
    }
    end_region(context, region, VALUES(mapped(&values, merge->operands[input])));
}

static Op *make_if(Context *context, const Branches *branches, Op *merge)
{
    Op *parts = begin_regions(context), *module = op_module(merge);
    for (int side = 0; side < 2; side++)
        copy_branch(context, branches, merge, side, parts->regions[side]);
    Values captures = op_captures(context, parts);
    Op *if_true = outline_region(context, module, parts->regions[1], captures, "cond_true");
    Op *if_false = outline_region(context, module, parts->regions[0], captures, "cond_false");
    Builder b = builder_before(context, merge);
    Op *made = build_typed(
        &b, op_info_find(context, "tf.If"), values_join(context, VALUES(merge->operands[2]), captures),
        ATTRS({"then_branch", name_of(context, if_true)}, {"else_branch", name_of(context, if_false)}),
        &merge->results[0]->type, 1);
    replace_op(&b, merge, made->results);
    return made;
}

static void convert_conditionals(Context *context, Block *block)
{
    Branches branches = {0};
    FOR_EACH_OP(op, block) {
        bool is_merge = is(op, "tf.Merge", 3, 1) && op->result_count == 1 && op_int(op, "depth") > 0;
        note_depth(context, &branches,
                   is_merge && keep_going(context) ? make_if(context, &branches, op) : op);
    }
    erase_unused(context, branches.ops);
}

static bool has_old_control_flow(const Op *function)
{
    FOR_EACH_OP(op, op_body(function))
        if (tf_op_row(op)->role == TF_MERGE)
            return true;
    return false;
}

/* New functions are appended, so their turn comes too. */
static void run(const PassContext *pass, Op *module)
{
    Context *context = pass->context;
    FOR_EACH_FUNCTION(function, module) {
        if (!has_old_control_flow(function))
            continue;
        Map tried = {0};
        while (keep_going(context) && convert_a_loop(context, op_body(function), &tried))
            continue;
        if (!keep_going(context))
            return;
        convert_conditionals(context, op_body(function));
    }
}

const Pass tf_functionalize_pass = {
    .name = "tf-functionalize-control-flow",
    .summary = "Turn TensorFlow 1's Switch and Merge into If, and its loop frames into While",
    .anchor = ANCHOR_MODULE,
    .run = run,
};
