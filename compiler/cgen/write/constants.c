/* Constants, opened one at a time. A short one is a list of numbers. A long one is a string, which C
 * compilers read many times faster, or else it lies in the file of weights. */
#include <inttypes.h>

#include "compiler/cgen/placement.h"
#include "compiler/cgen/write/writer.h"
#include "compiler/ir/limits.h"

enum { MAX_LISTED_ELEMENTS = 64, NUMBERS_PER_LINE = 8, BYTES_PER_LINE = 1000, FLUSH_BYTES = 1 << 20 };

static bool is_listed(const Constant *constant)
{
    return type_count(constant->type) <= MAX_LISTED_ELEMENTS;
}

const char *constant_address(Writer *w, const Constant *constant, const char *source)
{
    Arena *arena = w->context->arena;
    void **address = map_slot_pointer(arena, &w->constants, constant);
    if (*address)
        return *address;
    check_constant_size(w->context, source, constant);
    Weights weights = {constant, string_format(arena, "constant%zu", w->weights.count), source, -1};
    if (is_listed(constant)) {
        *address = (void *)weights.name;
    } else if (!w->sink->weights_file) {
        *address = string_format(arena, "%s.values", weights.name);
    } else {
        weights.offset = round_up(w->weights_bytes, WORKSPACE_ALIGNMENT);
        *address = string_format(arena, "(const %s *)(weights + %" PRId64 ")",
                                 c_type(constant->type->element), weights.offset);
        if ((int64_t)type_bytes(constant->type) > MAX_WORKSPACE_BYTES - weights.offset)
            report_error(w->context->diagnostics, source,
                         "the weights take more than 2^48 bytes, the limit for C");
        else
            w->weights_bytes = weights.offset + (int64_t)type_bytes(constant->type);
    }
    PUSH(arena, w->weights, weights);
    return *address;
}

static void print_list(Context *context, Buffer *out, const char *name, const Tensor *tensor)
{
    Element element = tensor->type->element;
    int64_t count = type_count(tensor->type);
    buffer_format(out, "static const %s %s[] = {%s", c_type(element), name, count ? "" : "0");
    for (int64_t i = 0; i < count; i++)
        buffer_format(
            out, "%s%s%s", i ? "," : "",
            count > NUMBERS_PER_LINE && i % NUMBERS_PER_LINE == 0 ? "\n    "
            : i                                                   ? " "
                                                                  : "",
            c_number(context, element, (const char *)tensor->data + i * element_info[element].size));
    buffer_append_string(out, "};\n\n");
}

/* How a string spells a byte, whatever follows it. */
typedef struct {
    char text[4];
    uint32_t size;
} Spelling;

static void print_string(Writer *w, const char *file, Buffer *out, const char *name, const Tensor *tensor,
                         const Spelling *spellings)
{
    const unsigned char *data = tensor->data;
    size_t bytes = type_bytes(tensor->type);
    buffer_format(out,
                  "static const union {\n    char bytes[%zu];\n    %s values[%" PRId64 "];\n} %s ALIGNED = {",
                  bytes + 1, c_type(tensor->type->element), type_count(tensor->type), name);
    for (size_t done = 0; done < bytes && !failed(w->context);) {
        buffer_append_string(out, "\n\"");
        char *start = buffer_reserve(out, BYTES_PER_LINE * sizeof spellings->text), *next = start;
        for (size_t end = done + BYTES_PER_LINE < bytes ? done + BYTES_PER_LINE : bytes; done < end; done++) {
            memcpy(next, spellings[data[done]].text, sizeof spellings->text);
            next += spellings[data[done]].size;
        }
        out->size += (size_t)(next - start);
        buffer_append_string(out, "\"");
        if (out->size >= FLUSH_BYTES)
            flush_text(w, file, out);
    }
    buffer_append_string(out, "};\n\n");
}

void write_constants(Writer *w, const char *file)
{
    Context *context = w->context;
    Spelling spellings[256];
    for (int c = 0; c < 256; c++)
        spellings[c] =
            c >= ' ' && c <= '~' && !strchr("\"\\?", c)
                ? (Spelling){{(char)c}, 1}
                : (Spelling){
                      {'\\', (char)('0' + (c >> 6)), (char)('0' + (c >> 3 & 7)), (char)('0' + (c & 7))}, 4};
    Buffer out = {.arena = context->arena};
    for (size_t i = 0; i < w->weights.count && keep_going(context); i++) {
        const Weights *weights = &w->weights.items[i];
        if (weights->offset >= 0)
            continue;
        if (weights->source[0])
            buffer_format(&out, "/* %s */\n", c_comment(context, weights->source));
        OpenConstant open = constant_open(context, weights->constant);
        if (is_listed(weights->constant))
            print_list(context, &out, weights->name, &open.tensor);
        else
            print_string(w, file, &out, weights->name, &open.tensor, spellings);
        constant_close(context, &open);
    }
    flush_text(w, file, &out);
}

void write_weights_file(Writer *w)
{
    static const char zeros[WORKSPACE_ALIGNMENT];
    const ArtifactSink *sink = w->sink;
    int64_t size = 0;
    sink->write(sink->user, sink->weights_file, zeros, 0);
    for (size_t i = 0; i < w->weights.count && keep_going(w->context); i++) {
        const Weights *weights = &w->weights.items[i];
        if (weights->offset < 0)
            continue;
        OpenConstant open = constant_open(w->context, weights->constant);
        size_t bytes = type_bytes(open.tensor.type);
        sink->write(sink->user, sink->weights_file, zeros, (size_t)(weights->offset - size));
        sink->write(sink->user, sink->weights_file, open.tensor.data, bytes);
        size = weights->offset + (int64_t)bytes;
        constant_close(w->context, &open);
    }
}
