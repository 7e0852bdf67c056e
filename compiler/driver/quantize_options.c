#include "compiler/driver/quantize_options.h"

#include <strings.h>

#include "compiler/ir/literal.h"

#define BAD_OPTION(context, ...) report_failure((context)->diagnostics, FAILURE_OPTION, NULL, __VA_ARGS__)

typedef struct {
    const char *name, *choices[3];
    size_t member;
    bool first_is_default;
} Choice;

static const Choice choices[] = {
    {"quantize", {"dynamic", "fp16", "int8"}, offsetof(QuantizeOptions, mode), false},
    {"calibration-method", {"minmax", "percentile", "mse"}, offsetof(QuantizeOptions, method), true},
    {"io-type", {"float32", "int8", "uint8"}, offsetof(QuantizeOptions, io_type), true},
};

static void read_choice(Context *context, const Choice *row, const char *value, const char **chosen)
{
    for (size_t i = 0; i < COUNT_OF(row->choices); i++) {
        if (strcasecmp(value, row->choices[i]) == 0) {
            *chosen = i || !row->first_is_default ? row->choices[i] : NULL;
            return;
        }
    }
    BAD_OPTION(context, "--%s: must be %s, %s or %s, not '%s'", row->name, row->choices[0], row->choices[1],
               row->choices[2], value);
}

/* "IN,OUT". Equal types are spelled as one, so that it is the same job. */
static void read_type_pair(Context *context, const Choice *row, const char *value, const char **chosen)
{
    const char *comma = strchr(value, ','), *in = NULL, *out = NULL;
    read_choice(context, row, text_to_string(context->arena, (Text){value, (size_t)(comma - value)}), &in);
    read_choice(context, row, comma + 1, &out);
    *chosen =
        in == out ? in : string_format(context->arena, "%s,%s", in ? in : "float32", out ? out : "float32");
}

static void read_node(Context *context, QuantizeOptions *options, const char *node)
{
    if (!*node || strchr(node, '\n'))
        BAD_OPTION(context, "--keep-float: needs the name of one node");
    size_t place = 0;
    while (place < options->keep_float.count && strcmp(options->keep_float.items[place], node) < 0)
        place++;
    if (place < options->keep_float.count && string_equal(options->keep_float.items[place], node))
        return;
    PUSH(context->arena, options->keep_float, node);
    const char **nodes = options->keep_float.items;
    memmove((void *)(nodes + place + 1), (const void *)(nodes + place),
            (options->keep_float.count - 1 - place) * sizeof *nodes);
    nodes[place] = node;
}

void quantize_option_read(Context *context, QuantizeOptions *options, const char *name, const char *value)
{
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        if (string_equal(name, choices[i].name)) {
            bool is_pair = string_equal(name, "io-type") && strchr(value, ',');
            (is_pair ? read_type_pair : read_choice)(context, &choices[i], value,
                                                     (const char **)((char *)options + choices[i].member));
            return;
        }
    }
    if (string_equal(name, "keep-float"))
        read_node(context, options, value);
    else if (*value)
        BAD_OPTION(context, "--%s: takes no value, but is given '%s'", name, value);
    else
        *(string_equal(name, "integer-only") ? &options->integer_only : &options->layer_errors) = true;
}

void quantize_options_check(Context *context, const QuantizeOptions *options, const char *target)
{
    const char *mode = options->mode ? options->mode : "";
    const char *for_int8 = options->io_type        ? "io-type"
                           : options->integer_only ? "integer-only"
                           : options->method       ? "calibration-method"
                                                   : NULL;
    bool stays_nn = string_equal(target, "mlir") || string_equal(target, "run");
    if (for_int8 && !string_equal(mode, "int8"))
        BAD_OPTION(context, "--%s needs --quantize int8", for_int8);
    if (!*mode && (options->keep_float.count || options->layer_errors))
        BAD_OPTION(context, "--%s needs --quantize", options->layer_errors ? "layer-errors" : "keep-float");
    if (*mode && !string_equal(mode, "int8") && !stays_nn && !string_equal(target, "tflite"))
        BAD_OPTION(
            context,
            "--quantize %s is for the target tflite: %s stores the weights of float ops as floats; try int8",
            mode, target);
    if (options->integer_only && (stays_nn || string_equal(target, "stablehlo")))
        BAD_OPTION(context, "--integer-only: the target %s has no integer kernels; tflite, c and tosa have",
                   target);
}

void quantize_options_print(Buffer *out, const QuantizeOptions *options)
{
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        const char *chosen = *(const char *const *)((const char *)options + choices[i].member);
        if (chosen)
            buffer_format(out, "%s=%s\n", choices[i].name, chosen);
    }
    buffer_append_string(out, options->integer_only ? "integer-only=\n" : "");
    buffer_append_string(out, options->layer_errors ? "layer-errors=\n" : "");
    for (size_t i = 0; i < options->keep_float.count; i++) {
        buffer_append_string(out, "keep-float=");
        print_name(out, options->keep_float.items[i]);
        buffer_append_string(out, "\n");
    }
}
