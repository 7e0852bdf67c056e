/* Makes a channels-first model take and give channels-last images. A port's layout is read off the graph,
 * never off its sizes: one that reaches a convolution with no transpose in between is channels-last already.
 */
#include "compiler/ir/module.h"
#include "compiler/passes/layout/layout.h"
#include "compiler/passes/passes.h"

enum { IMAGE_RANK = 4 };

typedef struct {
    Arena *arena;
    Map marked;
    VECTOR(Value *) pending;
} Flood;

static void mark(Flood *flood, Value *value)
{
    if (value_rank(value) != IMAGE_RANK || value_constant(value) || map_get_pointer(&flood->marked, value))
        return;
    *map_slot_pointer(flood->arena, &flood->marked, value) = value;
    PUSH(flood->arena, flood->pending, value);
}

static void mark_through(Flood *flood, Op *op)
{
    if (!op || free_op_rank(op) != IMAGE_RANK || map_get_pointer(&flood->marked, op))
        return;
    *map_slot_pointer(flood->arena, &flood->marked, op) = op;
    for (int i = 0; i < free_op_data_operands(op); i++)
        mark(flood, op->operands[i]);
    for (int i = 0; i < op->result_count; i++)
        mark(flood, op->results[i]);
}

static Map find_channels_last(Context *context, const Op *function)
{
    static const bool works_on_images[NN_OP_COUNT + 1] = {
        [NN_CONV] = true, [NN_CONV_TRANSPOSE] = true, [NN_MAX_POOL] = true,       [NN_AVERAGE_POOL] = true,
        [NN_LRN] = true,  [NN_DEPTH_TO_SPACE] = true, [NN_SPACE_TO_DEPTH] = true,
    };
    Flood flood = {.arena = context->arena};
    FOR_EACH_NESTED_OP(op, function) {
        if (works_on_images[nn_code(op)] ||
            (nn_is(op, NN_RESIZE) && ints_equal(op_ints(op, "axes"), INTS(1, 2)))) {
            mark(&flood, op->operands[0]);
            mark(&flood, op->results[0]);
        }
    }
    while (flood.pending.count) {
        const Value *value = flood.pending.items[--flood.pending.count];
        mark_through(&flood, value->producer);
        FOR_EACH_USE(use, value)
            mark_through(&flood, use->user);
    }
    return flood.marked;
}

static bool has_channels_first_edge(const Op *function, const Map *channels_last)
{
    FOR_EACH_NESTED_OP(op, function)
        if (nn_is(op, NN_TRANSPOSE) && (map_get_pointer(channels_last, op->operands[0]) ||
                                        map_get_pointer(channels_last, op->results[0])))
            return true;
    return false;
}

static void convert_input(Context *context, Value *argument)
{
    Builder b = builder_before(context, argument->block->first);
    b.source = value_source(argument);
    Value *original = build_poison(&b);
    value_replace_uses(context, argument, original);
    Shape sizes = permutation_then(&argument->type->shape, &SHAPE(0, 2, 3, 1));
    value_set_type(context, argument, type_with_shape(context, argument->type, sizes));
    value_replace_uses(context, original, nn_transpose(&b, argument, INTS(0, 3, 1, 2)));
}

static void run(const PassContext *pass, Op *function)
{
    Context *context = pass->context;
    if (!symbol_is_public(function))
        return;
    Map channels_last = find_channels_last(context, function);
    if (!has_channels_first_edge(function, &channels_last)) {
        report_remark(context->diagnostics, NULL,
                      "'%s' has no channels-first image for --io-layout to convert",
                      function_signature_key(function));
        return;
    }
    Block *body = op_body(function);
    for (int i = 0; i < body->last->operand_count; i++) {
        Value *result = body->last->operands[i];
        Builder b = builder_before(context, body->last);
        b.source = value_source(result);
        if (value_rank(result) == IMAGE_RANK && !map_get_pointer(&channels_last, result))
            op_set_operand(context, body->last, i, nn_transpose(&b, result, INTS(0, 2, 3, 1)));
    }
    for (int i = 0; i < body->argument_count; i++)
        if (value_rank(body->arguments[i]) == IMAGE_RANK &&
            !map_get_pointer(&channels_last, body->arguments[i]))
            convert_input(context, body->arguments[i]);
}

const Pass convert_io_to_nhwc_pass = {
    .name = "convert-io-to-nhwc",
    .summary = "Make channels-first inputs and outputs of rank 4 channels-last",
    .anchor = ANCHOR_FUNCTION,
    .changes_values = true,
    .run = run,
};
