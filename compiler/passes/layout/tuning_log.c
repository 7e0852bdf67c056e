#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>

#include "compiler/passes/layout/tuning.h"

enum { LONGEST_LINE = 1 << 16, LONGEST_WORD = 128, LONGEST_FAULT = 256 };
#define LOG_ATTR "smelt.tuning_log"
#define MAX_NANOSECONDS 1e15

bool workload_of_conv(const Op *conv, Workload *workload)
{
    const Type *input = conv->operands[CONV_INPUT]->type, *filter = conv->operands[CONV_FILTER]->type;
    if (!type_is_static(input) || !type_is_static(filter))
        return false;
    *workload = (Workload){.element = input->element,
                           .input = input->shape,
                           .filter = filter->shape,
                           .groups = op_int(conv, "groups")};
    Window window = window_of(conv, filter);
    for (int axis = 0; axis < window.rank; axis++) {
        int64_t before, after;
        window_pads(&window, axis, type_dim(input, axis + 1), &before, &after);
        shape_append(&workload->strides, window.axes[axis].stride);
        shape_append(&workload->dilations, window.axes[axis].dilation);
        shape_append(&workload->pads, before);
        shape_append(&workload->pads, after);
    }
    return true;
}

static void append_list(Buffer *out, const char *key, const Shape *list)
{
    buffer_format(out, ",\"%s\":[", key);
    for (int i = 0; i < list->rank; i++)
        buffer_format(out, "%s%" PRId64, i ? "," : "", list->dims[i]);
    buffer_append_string(out, "]");
}

const char *workload_text(Context *context, const Workload *workload)
{
    Buffer out = {.arena = context->arena};
    if (workload->is_transform)
        buffer_append_string(&out, "\"op\":\"layout_transform\"");
    else
        buffer_format(&out, "\"op\":\"conv%dd\"", workload->input.rank - 2);
    buffer_format(&out, ",\"dtype\":\"%s\"", element_info[workload->element].numpy_name);
    append_list(&out, "input", &workload->input);
    if (!workload->is_transform) {
        append_list(&out, "filter", &workload->filter);
        append_list(&out, "strides", &workload->strides);
        append_list(&out, "dilations", &workload->dilations);
        append_list(&out, "pads", &workload->pads);
        buffer_format(&out, ",\"groups\":%" PRId64, workload->groups);
    }
    return out.data;
}

const char *tuning_record_start(Context *context, const Workload *workload, const char *layout)
{
    return string_format(context->arena, "{\"version\":%d,%s,\"layout\":\"%s\"", TUNING_LOG_VERSION,
                         workload_text(context, workload), layout);
}

/* One line's content. While its JSON is held, nothing is taken from the arena, which may jump away. */
typedef struct {
    Workload workload;
    char layout[LONGEST_WORD], fault[LONGEST_FAULT];
    double nanoseconds;
} Line;

static bool bad_line(Line *line, const char *format, ...) PRINTF_LIKE(2, 3);
static bool bad_line(Line *line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line->fault, sizeof line->fault, format, arguments);
    va_end(arguments);
    return false;
}

/* -1 for anything but a whole number. Tools for tables write 8 as 8.0. */
static int64_t whole_number(const json_t *value)
{
    double real = json_real_value(value);
    if (json_is_integer(value))
        return json_integer_value(value);
    return json_is_real(value) && real >= 0 && real <= INT32_MAX && real == (double)(int64_t)real
               ? (int64_t)real
               : -1;
}

static bool read_list(Line *line, const json_t *record, const char *key, int count, int least, Shape *list)
{
    const json_t *array = json_object_get(record, key);
    bool is_good = json_array_size(array) == (size_t)count;
    for (int i = 0; is_good && i < count; i++) {
        shape_append(list, whole_number(json_array_get(array, (size_t)i)));
        is_good = list->dims[i] >= least;
    }
    return is_good ||
           bad_line(line, "\"%s\" must be a list of %d whole numbers, each %d or more", key, count, least);
}

static const char *string_at(const json_t *record, const char *key)
{
    const char *string = json_string_value(json_object_get(record, key));
    return string ? string : "";
}

static bool read_workload(Line *line, const json_t *record)
{
    Workload *workload = &line->workload;
    int rank = conv_spatial_rank(text_of(string_at(record, "op")));
    workload->is_transform = string_equal(string_at(record, "op"), "layout_transform");
    if (!rank && !workload->is_transform)
        return bad_line(line, "\"op\" must be conv1d, conv2d, conv3d or layout_transform");
    while (workload->element < ELEMENT_OPAQUE &&
           !string_equal(element_info[workload->element].numpy_name, string_at(record, "dtype")))
        workload->element++;
    if (workload->element == ELEMENT_OPAQUE)
        return bad_line(line, "\"dtype\" must be a type such as float32");
    if (workload->is_transform) {
        size_t count = json_array_size(json_object_get(record, "input"));
        if (count < 3 || count > MAX_SPATIAL_RANK + 2)
            return bad_line(line, "\"input\" must be a list of 3 to %d sizes", MAX_SPATIAL_RANK + 2);
        return read_list(line, record, "input", (int)count, 1, &workload->input);
    }
    workload->groups = whole_number(json_object_get(record, "groups"));
    return read_list(line, record, "input", rank + 2, 1, &workload->input) &&
           read_list(line, record, "filter", rank + 2, 1, &workload->filter) &&
           read_list(line, record, "strides", rank, 1, &workload->strides) &&
           read_list(line, record, "dilations", rank, 1, &workload->dilations) &&
           read_list(line, record, "pads", 2 * rank, 0, &workload->pads) &&
           (workload->groups > 0 || bad_line(line, "\"groups\" must be a whole number, 1 or more"));
}

static bool read_record(Line *line, const json_t *record)
{
    int64_t version = whole_number(json_object_get(record, "version"));
    if (version < 1)
        return bad_line(line, "this is no record of 'smelt tune': it has no \"version\"");
    if (version > TUNING_LOG_VERSION)
        return bad_line(
            line, "this record has version %lld, but this smelt reads version %d; upgrade it, or tune again",
            (long long)version, TUNING_LOG_VERSION);
    if (!read_workload(line, record))
        return false;
    size_t size = strlen(string_at(record, "layout"));
    if (!size || size >= sizeof line->layout)
        return bad_line(line, "\"layout\" must be two layouts, as in NCHW4c,OIHW4o4i");
    memcpy(line->layout, string_at(record, "layout"), size + 1);
    const json_t *time = json_object_get(record, "nanoseconds");
    line->nanoseconds = json_number_value(time);
    return (json_is_number(time) && line->nanoseconds >= 0 && line->nanoseconds <= MAX_NANOSECONDS) ||
           bad_line(line, "\"nanoseconds\" must be a number from 0 to %g", MAX_NANOSECONDS);
}

/* Jansson takes a failed allocation for bad syntax, or goes on without a character. So it gets a byte at a
 * time, and no more once one has failed. */
static size_t give_byte(void *buffer, size_t size, void *user)
{
    Text *rest = user;
    if (!size || !rest->size || errno == ENOMEM)
        return 0;
    *(char *)buffer = *rest->data++;
    rest->size--;
    return 1;
}

static bool read_line(Context *context, Text text, Line *line)
{
    if (text.size > LONGEST_LINE)
        return bad_line(line, "this line has more than %d bytes, the limit", LONGEST_LINE);
    json_error_t error = {0};
    errno = 0;
    json_t *record = json_load_callback(give_byte, &text, JSON_REJECT_DUPLICATES, &error);
    if (!record && (errno == ENOMEM || !error.text[0]))
        longjmp(context->arena->escape, 1);
    if (!record)
        return bad_line(line, "this line is not one record of JSON: %s", error.text);
    bool is_good = read_record(line, record);
    json_decref(record);
    return is_good;
}

/* Gives the record its `layout` and `to_plain`, and its image's layout. NULL, or what is wrong. */
static const char *read_layouts(Context *context, const Line *line, TuningRecord *record, Layout *image)
{
    int rank = line->workload.input.rank - 2;
    if (!line->workload.is_transform) {
        ConvLayouts layouts;
        const char *fault = conv_layouts_parse(context, text_of(line->layout), rank, &layouts);
        if (fault)
            return fault;
        record->layout = conv_layouts_text(context, &layouts);
        *image = layouts.image;
        return NULL;
    }
    Text rest = text_of(line->layout), parts[2] = {0};
    Layout from, to, plain = layout_plain_image(rank);
    if (text_split(&rest, ',', &parts[0]) && text_split(&rest, ',', &parts[1]) &&
        !text_split(&rest, ',', &parts[0]) && !layout_parse(text_trim(parts[0]), &from) &&
        !layout_parse(text_trim(parts[1]), &to)) {
        record->to_plain = layout_equal(&to, &plain);
        record->layout =
            string_format(context->arena, "%s,%s", layout_text(context, &from), layout_text(context, &to));
        *image = record->to_plain ? from : to;
        if (layout_blocked_image_rank(image) == rank && (record->to_plain || layout_equal(&from, &plain)))
            return NULL;
    }
    return "a transform's \"layout\" must go from the plain layout to a blocked one, as in NHWC,NCHW4c, or "
           "back";
}

static int image_index(TuningLog *log, const Layout *image)
{
    if (!layout_blocked_image_rank(image))
        return 0;
    int index = 1;
    while (index < log->image_count && !layout_equal(&log->images[index], image))
        index++;
    if (index == log->image_count && index <= MAX_TUNED_LAYOUTS)
        log->images[log->image_count++] = *image;
    return index;
}

static const char *add_record(Context *context, const Line *line, Map *by_start, TuningLog *log)
{
    Arena *arena = context->arena;
    TuningRecord record = {.is_transform = line->workload.is_transform,
                           .nanoseconds = (double)(int64_t)(line->nanoseconds + 0.5),
                           .elements = 1};
    Layout image;
    const char *fault = read_layouts(context, line, &record, &image);
    if (fault)
        return fault;
    record.image = image_index(log, &image);
    if (record.image > MAX_TUNED_LAYOUTS)
        return string_format(arena, "the log has more than %d layouts of data, the limit", MAX_TUNED_LAYOUTS);
    for (int axis = 0; axis < line->workload.input.rank; axis++)
        if (__builtin_mul_overflow(record.elements, line->workload.input.dims[axis], &record.elements))
            return "\"input\" has more elements than a tensor may have";
    record.start = tuning_record_start(context, &line->workload, record.layout);
    TuningRecord **same = (TuningRecord **)map_slot(arena, by_start, text_of(record.start));
    if (*same) {
        (*same)->nanoseconds = record.nanoseconds;
        return NULL;
    }
    void **first = map_slot(arena, &log->by_workload, text_of(workload_text(context, &line->workload)));
    record.next = *first;
    *first = *same = arena_copy(arena, &record, sizeof record);
    PUSH(arena, log->records, *same);
    return NULL;
}

bool tuning_log_parse(Context *context, const char *file, Text text, TuningLog *log)
{
    *log = (TuningLog){.image_count = 1};
    Map by_start = {0};
    Text piece;
    for (size_t number = 1; text_split(&text, '\n', &piece) && keep_going(context); number++) {
        /* Logs that were joined have a mark at the start of each. */
        piece = text_trim(text_without_bom(piece));
        if (!piece.size)
            continue;
        Line line = {0};
        const char *fault =
            read_line(context, piece, &line) ? add_record(context, &line, &by_start, log) : line.fault;
        if (fault)
            report_error(context->diagnostics, string_format(context->arena, "%s:%zu", file, number), "%s",
                         fault);
    }
    return !failed(context);
}

void tuning_log_attach(Context *context, Op *module, const TuningLog *log)
{
    Buffer out = {.arena = context->arena};
    for (size_t i = 0; i < log->records.count; i++)
        buffer_format(&out, "%s,\"nanoseconds\":%" PRId64 "}\n", log->records.items[i]->start,
                      (int64_t)log->records.items[i]->nanoseconds);
    const Type *type = type_tensor(context, ELEMENT_U8, SHAPE((int64_t)out.size));
    op_set_attr(context, module, LOG_ATTR, attr_constant(context, constant_view(context, type, out.data)));
}

bool tuning_log_take(Context *context, Op *module, TuningLog *log)
{
    const Constant *lines = op_constant(module, LOG_ATTR);
    if (!lines)
        return false;
    OpenConstant open = constant_open(context, lines);
    tuning_log_parse(context, LOG_ATTR, (Text){open.tensor.data, type_bytes(lines->type)}, log);
    constant_close(context, &open);
    op_set_attr(context, module, LOG_ATTR, NULL);
    return !failed(context);
}
