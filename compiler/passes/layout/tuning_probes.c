/* make-tuning-probes: what 'smelt tune' compiles. Each probe is a signature that runs one op. Its output's
 * name is its record in a tuning log, but for the time. */
#include "compiler/ir/module.h"
#include "compiler/passes/layout/relayout.h"
#include "compiler/passes/layout/tuning.h"
#include "compiler/passes/match.h"
#include "compiler/passes/passes.h"

enum { MAX_PROBES = 4096 };

static const int blocks[] = {4, 8, 16};

typedef struct {
    Context *context;
    Op *module;
    Map records; /* that have a probe */
} Probes;

typedef struct {
    Op *function; /* NULL if there is such a probe already */
    Builder b;
    Value *input;
} Probe;

static Probe begin_probe(Probes *probes, const Workload *workload, const char *layout, const Layout *image)
{
    Context *context = probes->context;
    const char *record = string_format(context->arena, "%s}", tuning_record_start(context, workload, layout));
    if (map_get(&probes->records, text_of(record)))
        return (Probe){0};
    const char *name = string_format(context->arena, "probe%zu", probes->records.count);
    *map_slot(context->arena, &probes->records, text_of(record)) = probes;
    Op *function = function_create(context, probes->module, name, true);
    Layout plain = layout_plain_image(workload->input.rank - 2);
    const Type *type = type_tensor(context, workload->element, layout_shape(&plain, &workload->input, image));
    Value *input = block_add_argument(context, op_body(function), type);
    function_set_port_attr(context, function, OUTPUTS, 0, INTERFACE_NAME_ATTR, attr_string(context, record));
    return (Probe){function, builder_at_end(context, op_body(function), ""), input};
}

static void probe_transforms(Probes *probes, const Type *type, const ConvLayouts *layouts)
{
    Context *context = probes->context;
    Workload workload = {.is_transform = true, .element = type->element, .input = type->shape};
    const Layout *sides[] = {&layouts->plain_image, &layouts->image};
    for (int way = 0; way < 2; way++) {
        const Layout *from = sides[way], *to = sides[!way];
        Probe probe = begin_probe(
            probes, &workload,
            string_format(context->arena, "%s,%s", layout_text(context, from), layout_text(context, to)),
            from);
        if (probe.function)
            build_return(&probe.b, VALUES(nn_layout_transform(&probe.b, probe.input, from, to)));
    }
}

static void probe_conv(Probes *probes, const Op *conv, const Workload *workload, const ConvLayouts *layouts)
{
    Context *context = probes->context;
    Probe probe = begin_probe(probes, workload, conv_layouts_text(context, layouts), &layouts->image);
    if (!probe.function)
        return;
    /* The time does not depend on the weights, and all probes of a filter's shape can share these. */
    Value *filter = nn_filled(&probe.b, workload->element, workload->filter, 1);
    Value *bias = nn_filled(&probe.b, workload->element, SHAPE(workload->filter.dims[0]), 0);
    Attrs attributes = conv->attributes;
    bool is_plain = layout_equal(&layouts->image, &layouts->plain_image);
    if (!is_plain) {
        attributes = attrs_with(context, attributes, "layout",
                                attr_string(context, layout_text(context, &layouts->image)));
        attributes = attrs_with(context, attributes, "filter_layout",
                                attr_string(context, layout_text(context, &layouts->plain_filter)));
    }
    Value *y =
        nn_op(&probe.b, is_plain ? NN_CONV : NN_CONV_BLOCKED, VALUES(probe.input, filter, bias), attributes);
    build_return(&probe.b, VALUES(y));
}

/* A convolution that no block fits has nothing to choose from, and no probe. */
static void probe_layouts(Probes *probes, const Op *conv)
{
    Context *context = probes->context;
    Workload workload;
    if (!workload_of_conv(conv, &workload) || workload.element != ELEMENT_F32 ||
        type_count(conv->operands[CONV_INPUT]->type) <= 0 || type_count(conv->results[0]->type) <= 0)
        return;
    int rank = workload.input.rank - 2;
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        ConvLayouts layouts;
        const char *text =
            string_format(context->arena, "NC%s%dc", &"DHW"[MAX_SPATIAL_RANK - rank], blocks[i]);
        conv_layouts_parse(context, text_of(text), rank, &layouts);
        if (relayout_conv_obstacle(context, conv, &layouts))
            continue;
        ConvLayouts plain = {layouts.plain_image, layouts.plain_filter, layouts.plain_image,
                             layouts.plain_filter};
        probe_conv(probes, conv, &workload, &plain);
        probe_conv(probes, conv, &workload, &layouts);
        probe_transforms(probes, conv->operands[CONV_INPUT]->type, &layouts);
        probe_transforms(probes, conv->results[0]->type, &layouts);
    }
}

static void run(const PassContext *pass, Op *module)
{
    Context *context = pass->context;
    Probes probes = {.context = context, .module = module_create(context)};
    FOR_EACH_NESTED_OP(op, module) {
        if (nn_is(op, NN_CONV) && !failed(context))
            probe_layouts(&probes, op);
        if (probes.records.count > MAX_PROBES)
            report_error(context->diagnostics, NULL,
                         "the model has more than %d layers and layouts to time, the limit", MAX_PROBES);
    }
    if (!probes.records.count)
        report_error(
            context->diagnostics, NULL,
            "there is nothing to tune: the model has no float32 convolution whose channels divide by %d",
            blocks[0]);
    if (failed(context))
        return;
    FOR_EACH_OP(op, op_body(module))
        op_erase(context, op);
    while (op_body(probes.module)->first)
        op_insert(context, op_body(probes.module)->first, op_body(module), NULL);
}

const Pass make_tuning_probes_pass = {
    .name = "make-tuning-probes",
    .summary =
        "Replace the model by a signature for each distinct convolution in each layout, for smelt tune",
    .anchor = ANCHOR_MODULE,
    .changes_values = true,
    .run = run,
};
