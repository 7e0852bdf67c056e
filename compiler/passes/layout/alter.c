/* alter-op-layout and its inverse. */
#include "compiler/ir/module.h"
#include "compiler/passes/layout/relayout.h"
#include "compiler/passes/layout/tuning.h"
#include "compiler/passes/match.h"
#include "compiler/passes/passes.h"

enum { MAX_REMARKS = 200 }; /* for one function */

static const char *describe(Context *context, const Op *conv)
{
    return conv->source[0]
               ? string_format(context->arena, "the convolution '%s'", conv->source)
               : string_format(context->arena, "a convolution of %s", conv->operands[CONV_INPUT]->type->text);
}

/* Says whether it was left as it is against its wish. */
static bool alter_conv(Relayout *relayout, Op *conv, const char *wish, bool remarks)
{
    Context *context = relayout->context;
    ConvLayouts layouts;
    const char *fault =
        conv_layouts_parse(context, text_of(wish), value_rank(conv->results[0]) - 2, &layouts);
    if (fault)
        return report_error(context->diagnostics, conv->source, "%s cannot take the layouts '%s': %s",
                            describe(context, conv), wish, fault);
    if (layout_equal(&layouts.image, &layouts.plain_image))
        return false;
    const char *obstacle = relayout_conv_obstacle(context, conv, &layouts);
    if (!obstacle)
        relayout_conv(relayout, conv, &layouts);
    else if (remarks)
        report_remark(context->diagnostics, conv->source, "%s stays in %s: %s", describe(context, conv),
                      layout_text(context, &layouts.plain_image), obstacle);
    return obstacle != NULL;
}

void alter_op_layout(Context *context, Op *function, LayoutChooser *choose, void *user)
{
    Relayout relayout = {.context = context};
    size_t left = 0;
    FOR_EACH_NESTED_OP(op, function) {
        const char *wish = nn_is(op, NN_CONV) ? choose(user, op) : NULL;
        if (failed(context))
            return;
        if (wish)
            left += alter_conv(&relayout, op, wish, left < MAX_REMARKS);
        else if (nn_is(op, NN_LAYOUT_TRANSFORM))
            relayout_simplify(&relayout, op);
        else
            relayout_follow(&relayout, op, false);
        if (failed(context))
            return;
    }
    if (left > MAX_REMARKS)
        report_remark(context->diagnostics, NULL, "%zu more convolutions keep their layout",
                      left - MAX_REMARKS);
    erase_dead_ops(context, function);
}

typedef struct {
    LayoutRequest request;
    bool is_met[MAX_SPATIAL_RANK + 1];
} ByRank;

static const char *choose_by_rank(void *user, const Op *conv)
{
    ByRank *by = user;
    int rank = value_rank(conv->results[0]) - 2;
    by->is_met[rank] = true;
    return by->request.by_rank[rank];
}

static void alter_as_asked(Context *context, Op *module, const char *layouts)
{
    ByRank by = {0};
    const char *fault = layouts[0] ? layout_request_parse(context, layouts, &by.request) : NULL;
    if (fault) {
        report_error(context->diagnostics, NULL, "alter-op-layout: %s", fault);
        return;
    }
    FOR_EACH_FUNCTION(function, module)
        alter_op_layout(context, function, choose_by_rank, &by);
    for (int rank = 1; rank <= MAX_SPATIAL_RANK && !failed(context); rank++)
        if (by.request.by_rank[rank] && !by.is_met[rank])
            report_remark(context->diagnostics, NULL, "the model has no conv%dd to put in %s", rank,
                          by.request.by_rank[rank]);
}

static void run_alter(const PassContext *pass, Op *module)
{
    const char *layouts = pass->texts[ALTER_LAYOUTS];
    TuningLog log;
    if (!layouts[0] && tuning_log_take(pass->context, module, &log))
        alter_by_tuning(pass->context, module, &log);
    else
        alter_as_asked(pass->context, module, layouts);
}

static const PassOption alter_options[] = {
    [ALTER_LAYOUTS] = {.name = "layouts",
                       .summary =
                           "As --layout takes them, joined by semicolons; without it, --tuning-log decides",
                       .is_text = true},
    {0},
};

const Pass alter_op_layout_pass = {
    .name = "alter-op-layout",
    .summary = "Put convolutions in blocked layouts, and carry those through the ops between them",
    .anchor = ANCHOR_MODULE,
    .options = alter_options,
    .run = run_alter,
};

static void unblock_conv(Relayout *relayout, Op *op)
{
    Builder b = builder_before(relayout->context, op);
    ConvLayouts layouts = conv_layouts_of(op);
    Value *x = relayout_value(relayout, &b, op->operands[CONV_INPUT], layouts.image, layouts.plain_image);
    Value *filter =
        relayout_value(relayout, &b, op->operands[CONV_FILTER], layouts.filter, layouts.plain_filter);
    Value *y = nn_conv_unblocked(&b, op, x, filter);
    rewrite_replace(&b, op, nn_layout_transform(&b, y, &layouts.plain_image, &layouts.image));
}

static void run_undo(const PassContext *pass, Op *function)
{
    Context *context = pass->context;
    Relayout relayout = {.context = context};
    bool has_layouts = false;
    FOR_EACH_NESTED_OP(op, function) {
        has_layouts |= nn_is(op, NN_CONV_BLOCKED) || nn_is(op, NN_LAYOUT_TRANSFORM);
        if (nn_is(op, NN_CONV_BLOCKED))
            unblock_conv(&relayout, op);
        else if (nn_is(op, NN_LAYOUT_TRANSFORM))
            relayout_simplify(&relayout, op);
        else if (has_layouts)
            relayout_follow(&relayout, op, true);
        if (failed(context))
            return;
    }
    if (has_layouts)
        erase_dead_ops(context, function);
}

const Pass undo_op_layout_pass = {
    .name = "undo-op-layout",
    .summary = "Make blocked convolutions, and the ops between them, channels-last again",
    .anchor = ANCHOR_FUNCTION,
    .run = run_undo,
};
