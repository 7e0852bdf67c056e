/* Copies from the kernels' sources just the definitions that a program needs. kernels/base.h and number.h say
 * how those are marked. */
#include "compiler/cgen/write/writer.h"

static bool is_word_part(char c)
{
    return ascii_is_letter(c) || ascii_is_digit(c) || c == '_';
}

/* Takes a comment, a word or one other character off the text. */
static Text next_token(Text *rest)
{
    size_t size = 1;
    if (text_starts_with(*rest, "/*"))
        for (size = 2; size < rest->size && !(size > 3 && !memcmp(rest->data + size - 2, "*/", 2));)
            size++;
    else
        while (size < rest->size && is_word_part(rest->data[0]) && is_word_part(rest->data[size]))
            size++;
    Text token = {rest->data, size};
    *rest = (Text){rest->data + size, rest->size - size};
    return token;
}

/* The name that a line starts to define, or none. */
static Text defined_name(Text line)
{
    if (!text_starts_with(line, "/* ") || line.size == 3)
        return (Text){0};
    Text rest = {line.data + 3, line.size - 3}, name = next_token(&rest);
    return text_starts_with(rest, ":") ? name : (Text){0};
}

Library library_open(Context *context)
{
    Library library = {.context = context, .text = {.arena = context->arena}};
    Text rest = text_of((const char *)cgen_kernel_text), line, *open = NULL;
    while (text_split(&rest, '\n', &line)) {
        Text name = defined_name(line);
        if (name.size) {
            open = NEW(context->arena, Text);
            open->data = line.data;
            *map_slot(context->arena, &library.definitions, name) = open;
        } else if (text_is(line, "\f")) { /* between two files */
            open = NULL;
        }
        if (open && line.size)
            open->size = (size_t)(line.data + line.size - open->data);
    }
    return library;
}

static const char *limit_of(Context *context, Element element, bool is_lowest)
{
    const ElementInfo *info = &element_info[element];
    if (info->is_float)
        return is_lowest ? "-INFINITY" : "INFINITY";
    if (is_lowest && !info->is_signed)
        return "0";
    return string_format(context->arena, "%sINT%zu_%s", info->is_signed ? "" : "U", 8 * info->size,
                         is_lowest ? "MIN" : "MAX");
}

static Text specialize(Context *context, Text generic, Element element)
{
    Buffer out = {.arena = context->arena};
    while (generic.size) {
        Text token = next_token(&generic), name = defined_name(token);
        if (text_ends_with(name, "_T"))
            buffer_format(&out, "/* %.*s%s%.*s", (int)name.size - 1, name.data, element_info[element].name,
                          (int)(token.size - 3 - name.size), name.data + name.size);
        else if (text_starts_with(token, "/* NOLINT"))
            out.size--;
        else if (text_is(token, "Number"))
            buffer_append_string(&out, c_type(element));
        else if (text_is(token, "Bits"))
            buffer_append_string(&out, element_info[element].size == 8 ? "uint64_t" : "uint32_t");
        else if (text_is(token, "LOWEST") || text_is(token, "HIGHEST"))
            buffer_append_string(&out, limit_of(context, element, text_is(token, "LOWEST")));
        else if (text_ends_with(token, "_T"))
            buffer_format(&out, "%.*s%s", (int)token.size - 1, token.data, element_info[element].name);
        else
            buffer_append(&out, token.data, token.size);
    }
    return (Text){out.data, out.size};
}

static Text find_definition(const Library *library, Text name)
{
    Context *context = library->context;
    const Text *plain = text_ends_with(name, "_T") ? NULL : map_get(&library->definitions, name);
    for (Element element = ELEMENT_I8; !plain && element < ELEMENT_OPAQUE; element++) {
        const char *suffix = element_info[element].name;
        if (!text_ends_with(name, suffix))
            continue;
        const char *key =
            string_format(context->arena, "%.*sT", (int)(name.size - strlen(suffix)), name.data);
        const Text *generic = map_get(&library->definitions, text_of(key));
        if (generic)
            return specialize(context, *generic, element);
    }
    return plain ? *plain : (Text){0};
}

bool library_use(Library *library, Text name)
{
    Arena *arena = library->context->arena;
    if (map_get(&library->copied, name))
        return true;
    Text definition = find_definition(library, name);
    if (!definition.size)
        return false;
    *map_slot(arena, &library->copied, text_of(text_to_string(arena, name))) = library;
    library_use_all(library, definition);
    buffer_format(&library->text, "%.*s\n\n", TEXT_ARGUMENTS(definition));
    return true;
}

void library_use_all(Library *library, Text code)
{
    while (code.size) {
        Text token = next_token(&code);
        if (ascii_is_letter(token.data[0]))
            library_use(library, token);
    }
}
