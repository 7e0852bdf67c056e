#include "compiler/driver/options.h"

#include <stdlib.h>
#include <strings.h>

#include "compiler/ir/literal.h"
#include "compiler/passes/layout/alter.h"
#include "compiler/passes/rules/rules.h"

#define DEFAULT_NAME "model"
enum { LONGEST_FILE_NAME = 250 };

typedef VECTOR(const char *) NameList;

typedef struct {
    Context *context;
    const char *option; /* being read */
    Options *options;
    NameList signatures, input_arrays, output_arrays, input_types;
    VECTOR(InputShape) input_shapes;
    LayoutRequest layouts;
    Rules rewrites;
} Reader;

#define BAD_VALUE(r, format, ...) \
    report_failure((r)->context->diagnostics, FAILURE_OPTION, NULL, "--%s: " format, (r)->option, __VA_ARGS__)

static void read_target(Reader *r, const char *value)
{
    Buffer names = {.arena = r->context->arena};
    for (size_t i = 0; i < target_count; i++) {
        buffer_format(&names, "%s%s", i ? ", " : "", targets[i].name);
        if (strcasecmp(targets[i].name, value) == 0) {
            r->options->target = &targets[i];
            return;
        }
    }
    BAD_VALUE(r, "there is no target '%s'; the targets are %s", value, names.data);
}

static void read_pipeline(Reader *r, const char *value)
{
    r->options->pipeline = value;
}

static void read_rewrite(Reader *r, const char *value)
{
    size_t before = r->rewrites.count;
    if (rules_parse(r->context, "--rewrite", text_of(value), &r->rewrites) && r->rewrites.count == before)
        BAD_VALUE(r, "'%s' holds no rule; write one like 'add(x, y) -> mul(x, y)'", value);
}

/* The client writes these files beside the main one. */
static const char *read_file_name(Reader *r, const char *value)
{
    if (!string_equal(r->options->target->name, "c"))
        BAD_VALUE(r, "is for the target c, not %s", r->options->target->name);
    else if (!value[0] || value[0] == '.' || strchr(value, '/') || strlen(value) > LONGEST_FILE_NAME)
        BAD_VALUE(r, "'%s' must be a file's name of 1 to %d bytes, with no slash or leading dot", value,
                  LONGEST_FILE_NAME);
    return value;
}

static void read_name(Reader *r, const char *value)
{
    r->options->name = read_file_name(r, value);
}

static void read_weights(Reader *r, const char *value)
{
    const char *name = r->options->name;
    r->options->weights = read_file_name(r, value);
    if (!strcasecmp(value, string_format(r->context->arena, "%s.c", name)) ||
        !strcasecmp(value, string_format(r->context->arena, "%s.h", name)))
        BAD_VALUE(r, "'%s' is the name of the source or its header; choose another", value);
}

static void read_signature(Reader *r, const char *value)
{
    for (size_t i = 0; i < r->signatures.count; i++)
        if (string_equal(r->signatures.items[i], value))
            return;
    PUSH(r->context->arena, r->signatures, value);
}

static bool read_switch(Reader *r, const char *value)
{
    return !value[0] || BAD_VALUE(r, "takes no value, but is given '%s'", value);
}

static void read_all_signatures(Reader *r, const char *value)
{
    r->options->source.all_signatures = read_switch(r, value);
}

static void read_allow_custom_ops(Reader *r, const char *value)
{
    r->options->source.allow_custom_ops = read_switch(r, value);
}

static void read_check_each(Reader *r, const char *value)
{
    r->options->check_each = read_switch(r, value);
}

static void read_io_layout(Reader *r, const char *value)
{
    r->options->channels_last_io = strcasecmp(value, "nhwc") == 0;
    if (!r->options->channels_last_io && strcasecmp(value, "source") != 0)
        BAD_VALUE(r, "must be nhwc or source, not '%s'", value);
}

static void read_input_order(Reader *r, const char *value)
{
    r->options->input_order = value;
}

static void read_layout(Reader *r, const char *value)
{
    const char *fault = layout_request_parse(r->context, value, &r->layouts);
    if (fault)
        BAD_VALUE(r, "%s", fault);
    r->options->layouts = layout_request_text(r->context, &r->layouts);
}

static void read_tuning_probes(Reader *r, const char *value)
{
    r->options->tuning_probes = read_switch(r, value);
}

static void read_quantization(Reader *r, const char *value)
{
    quantize_option_read(r->context, &r->options->quantize, r->option, value);
}

static void read_list(Reader *r, const char *value, NameList *list, bool needs_names)
{
    Text rest = text_of(value), name;
    while (value[0] && text_split(&rest, ',', &name)) {
        name = text_trim(name);
        if (needs_names && !name.size)
            BAD_VALUE(r, "'%s' has an empty name", value);
        PUSH(r->context->arena, *list, text_to_string(r->context->arena, name));
    }
}

static void read_input_arrays(Reader *r, const char *value)
{
    read_list(r, value, &r->input_arrays, true);
}

static void read_output_arrays(Reader *r, const char *value)
{
    read_list(r, value, &r->output_arrays, true);
}

static void match_input_arrays(Reader *r, size_t count)
{
    if (count != r->input_arrays.count)
        BAD_VALUE(r, "gives %zu entries, but --input-arrays names %zu inputs; it needs one for each", count,
                  r->input_arrays.count);
}

static void read_input_types(Reader *r, const char *value)
{
    read_list(r, value, &r->input_types, false);
    for (size_t i = 0; i < r->input_types.count; i++)
        if (r->input_types.items[i][0] && !text_starts_with(text_of(r->input_types.items[i]), "DT_"))
            BAD_VALUE(r, "'%s' is not a type such as DT_FLOAT or DT_INT32", r->input_types.items[i]);
    if (value[0])
        match_input_arrays(r, r->input_types.count);
}

static void add_shape(Reader *r, const char *name, Text sizes)
{
    InputShape input = {.name = name};
    Text rest = text_trim(sizes), size;
    bool is_scalar = !rest.size;
    while (!is_scalar && text_split(&rest, ',', &size)) {
        int64_t dim = DYNAMIC;
        size = text_trim(size);
        if ((!text_is(size, "?") && !text_to_integer(size, &dim)) || dim < DYNAMIC || dim > INT32_MAX)
            BAD_VALUE(r,
                      "'%.*s' is not a size; write a shape as 1,224,224,3, with -1 or ? for an unknown size",
                      TEXT_ARGUMENTS(size));
        shape_append(&input.shape, dim);
    }
    if (input.shape.rank > MAX_RANK)
        BAD_VALUE(r, "'%s' has more than %d dimensions, the limit", name, MAX_RANK);
    for (size_t i = 0; i < r->input_shapes.count; i++)
        if (string_equal(r->input_shapes.items[i].name, name))
            BAD_VALUE(r, "'%s' is given two shapes", name);
    PUSH(r->context->arena, r->input_shapes, input);
}

static void read_input_shape(Reader *r, const char *value)
{
    const char *equals = strrchr(value, '=');
    if (equals)
        add_shape(r, text_to_string(r->context->arena, (Text){value, (size_t)(equals - value)}),
                  text_of(equals + 1));
    else
        BAD_VALUE(r, "'%s' must be a name and a shape, as in x=1,224,224,3", value);
}

/* "1,2:3" is two shapes. An empty one is a scalar, and "*" leaves the model's own. */
static void read_input_shapes(Reader *r, const char *value)
{
    Text rest = text_of(value), sizes;
    size_t count = 0;
    for (; value[0] && text_split(&rest, ':', &sizes); count++)
        if (count < r->input_arrays.count && !text_is(text_trim(sizes), "*"))
            add_shape(r, r->input_arrays.items[count], sizes);
    if (value[0])
        match_input_arrays(r, count);
}

/* They are read in this order, which is also the canonical one. */
static const struct {
    const char *name;
    void (*read)(Reader *r, const char *value);
} option_table[] = {
    {"target", read_target},
    {"pipeline", read_pipeline},
    {"rewrite", read_rewrite},
    {"name", read_name},
    {"weights", read_weights},
    {"signature", read_signature},
    {"all-signatures", read_all_signatures},
    {"allow-custom-ops", read_allow_custom_ops},
    {"check-each", read_check_each},
    {"io-layout", read_io_layout},
    {"input-order", read_input_order},
    {"layout", read_layout},
    {"tuning-probes", read_tuning_probes},
    {"quantize", read_quantization},
    {"calibration-method", read_quantization},
    {"io-type", read_quantization},
    {"integer-only", read_quantization},
    {"keep-float", read_quantization},
    {"layer-errors", read_quantization},
    {"input-arrays", read_input_arrays},
    {"output-arrays", read_output_arrays},
    {"input-shape", read_input_shape},
    {"tf-input-shapes", read_input_shapes},
    {"tf-input-data-types", read_input_types},
};

/* Quoting keeps one value from reading as two. */
static void append_names(Buffer *out, const char *option, NameList names)
{
    for (size_t i = 0; i < names.count; i++) {
        buffer_format(out, "%s=", option);
        print_name(out, names.items[i]);
        buffer_append_string(out, "\n");
    }
}

static int compare_shapes(const void *a, const void *b)
{
    return strcmp(((const InputShape *)a)->name, ((const InputShape *)b)->name);
}

static const char *canonical_form(Reader *r)
{
    Buffer out = {.arena = r->context->arena};
    buffer_format(&out, "target=%s\n%s", r->options->target->name,
                  r->options->source.all_signatures ? "all-signatures=\n" : "");
    buffer_append_string(&out, r->options->source.allow_custom_ops ? "allow-custom-ops=\n" : "");
    buffer_append_string(&out, r->options->check_each ? "check-each=\n" : "");
    buffer_append_string(&out, r->options->channels_last_io ? "io-layout=nhwc\n" : "");
    append_names(&out, "layout", (NameList){&r->options->layouts, r->options->layouts != NULL, 0});
    buffer_append_string(&out, r->options->tuning_probes ? "tuning-probes=\n" : "");
    append_names(&out, "name",
                 (NameList){&r->options->name, !string_equal(r->options->name, DEFAULT_NAME), 0});
    append_names(&out, "input-order",
                 (NameList){&r->options->input_order, r->options->input_order != NULL, 0});
    append_names(&out, "weights", (NameList){&r->options->weights, r->options->weights != NULL, 0});
    quantize_options_print(&out, &r->options->quantize);
    append_names(&out, "rewrite", (NameList){&r->options->rewrites, r->options->rewrites != NULL, 0});
    append_names(&out, "signature", r->signatures);
    append_names(&out, "input-arrays", r->input_arrays);
    append_names(&out, "output-arrays", r->output_arrays);
    append_names(&out, "tf-input-data-types", r->input_types);
    if (r->input_shapes.count)
        qsort(r->input_shapes.items, r->input_shapes.count, sizeof(InputShape), compare_shapes);
    for (size_t i = 0; i < r->input_shapes.count; i++) {
        const InputShape *input = &r->input_shapes.items[i];
        buffer_append_string(&out, "input-shape=");
        print_name(&out, input->name);
        buffer_append_string(&out, "=");
        for (int axis = 0; axis < input->shape.rank; axis++)
            buffer_format(&out, "%s%lld", axis ? "," : "", (long long)input->shape.dims[axis]);
        buffer_append_string(&out, "\n");
    }
    return out.data;
}

bool options_parse(Context *context, const DriverOption *given, size_t count, Options *options)
{
    *options = (Options){.name = DEFAULT_NAME, .target = &targets[0]};
    Reader r = {.context = context, .options = options};
    const char *names[COUNT_OF(option_table)];
    bool *is_known = NEW_ARRAY(context->arena, bool, count);
    for (size_t row = 0; row < COUNT_OF(option_table); row++) {
        names[row] = r.option = option_table[row].name;
        for (size_t i = 0; i < count; i++) {
            if (string_equal(given[i].name, r.option)) {
                is_known[i] = true;
                option_table[row].read(&r, given[i].value);
            }
        }
    }
    for (size_t i = 0; i < count; i++) {
        r.option = given[i].name;
        if (!is_known[i])
            BAD_VALUE(&r, "there is no such option%s",
                      suggest_names(context->arena, text_of(r.option), names, COUNT_OF(names)));
    }
    quantize_options_check(context, &options->quantize, options->target->name);
    if (options->source.all_signatures && r.signatures.count)
        report_failure(context->diagnostics, FAILURE_OPTION, NULL,
                       "give either --signature or --all-signatures, not both");
    if (failed(context))
        return false;

    options->rewrites = r.rewrites.count ? rules_print(context, &r.rewrites) : NULL;
    options->canonical = canonical_form(&r);
    ModelSource *source = &options->source;
    source->signatures = (Names){r.signatures.items, r.signatures.count};
    source->input_arrays = (Names){r.input_arrays.items, r.input_arrays.count};
    source->output_arrays = (Names){r.output_arrays.items, r.output_arrays.count};
    source->input_types = (Names){r.input_types.items, r.input_types.count};
    source->input_shapes = r.input_shapes.items;
    source->input_shape_count = r.input_shapes.count;
    return true;
}
