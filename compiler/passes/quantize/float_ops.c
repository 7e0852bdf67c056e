/* report-float-ops: names what a target's integer kernels left. It works on any dialect. */
#include "compiler/ir/module.h"
#include "compiler/nn/known.h"
#include "compiler/nn/quantized.h"
#include "compiler/passes/quantize/quantize.h"

enum { MOST_NAMED = 3 };

typedef struct {
    const Op *first;
    size_t count;
    Buffer nodes;
} Kind;

static bool holds_float(Values values)
{
    for (int i = 0; i < values.count; i++)
        if (type_is_float(values.items[i]->type))
            return true;
    return false;
}

static bool computes_in_float(Context *context, const Op *op)
{
    if (nn_code(op) != NN_OP_COUNT && op->result_count == 1 && nn_known_constant(context, op->results[0]))
        return false; /* it is yet to be folded */
    Text name = text_of(op->info->name);
    bool is_edge = text_ends_with(name, ".quantize") || text_ends_with(name, ".dequantize") ||
                   text_ends_with(name, ".shape");
    return !is_edge && !(op->info->traits & (CONSTANT | TERMINATOR)) &&
           (holds_float(op_operands(op)) || holds_float(op_results(op)));
}

static void run(const PassContext *pass, Op *module)
{
    Context *context = pass->context;
    VECTOR(Kind *) kinds = {0};
    Map by_info = {0};
    FOR_EACH_NESTED_OP(op, module) {
        if (!computes_in_float(context, op) || op_stays_float(op))
            continue;
        void **slot = map_slot_pointer(context->arena, &by_info, op->info);
        if (!*slot)
            PUSH(context->arena, kinds,
                 *slot = arena_copy(context->arena, &(Kind){.first = op, .nodes.arena = context->arena},
                                    sizeof(Kind)));
        Kind *kind = *slot;
        if (kind->count++ < MOST_NAMED && *op->source)
            buffer_format(&kind->nodes, "%s'%s'", kind->nodes.size ? ", " : " at ", op->source);
    }
    Buffer all = {.arena = context->arena};
    for (size_t i = 0; i < kinds.count; i++) {
        Kind *kind = kinds.items[i];
        if (kind->count > MOST_NAMED && kind->nodes.size)
            buffer_format(&kind->nodes, " and %zu more", kind->count - MOST_NAMED);
        buffer_format(&all, "\n  %s%s", kind->first->info->name, buffer_string(&kind->nodes));
        if (!pass->options[0])
            report_remark(
                context->diagnostics, kind->first->source,
                "%s stays float%s, for want of an integer kernel or of a range that 8 bits can hold",
                kind->first->info->name, kind->count > 1 ? buffer_string(&kind->nodes) : "");
    }
    if (kinds.count && pass->options[0])
        report_error(context->diagnostics, kinds.items[0]->first->source,
                     "--integer-only: these ops have no integer kernel, or no range that 8 bits can hold; "
                     "allow each with --keep-float, or drop the flag%s",
                     all.data);
    op_set_attr(context, module, KEEP_FLOAT_ATTR, NULL);
}

const Pass report_float_ops_pass = {
    .name = "report-float-ops",
    .summary = "Name the ops of an int8 model that still compute in float",
    .anchor = ANCHOR_MODULE,
    .options = (const PassOption[]){{.name = "error", .summary = "1 makes them an error", .highest = 1}, {0}},
    .run = run,
};
