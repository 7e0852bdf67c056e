#include "compiler/driver/pipeline.h"

#include "compiler/driver/plugins.h"
#include "compiler/driver/registry.h"
#include "compiler/ir/literal.h"
#include "compiler/ir/parser.h"

enum { MAX_STEPS = 1000 };

typedef enum { AT_TOP, IN_MODULE, IN_FUNCTION } Place;

static Text parse_word(Parser *p)
{
    scan_peek(p);
    const char *start = p->next;
    while (p->next < p->end && (is_identifier_part(*p->next) || *p->next == '-'))
        p->next++;
    return (Text){start, (size_t)(p->next - start)};
}

static const char *parse_text(Parser *p)
{
    bool is_quoted = scan_peek(p) == '"';
    const char *start = p->next;
    Text text = is_quoted ? scan_string(p) : parse_word(p);
    if (!is_quoted && !text.size)
        scan_error(p, start, "expected a word, or text in double quotes");
    else if (memchr(text.data, 0, text.size))
        scan_error(p, start, "this text holds a zero byte");
    return text_to_string(p->context->arena, text);
}

static void parse_option(Parser *p, Step *step)
{
    const PassOption *options = step->pass->options;
    Text name = parse_word(p);
    Buffer known = {.arena = p->context->arena};
    for (int i = 0; options && options[i].name; i++) {
        buffer_format(&known, "%s'%s'", i ? ", " : "", options[i].name);
        if (!text_is(name, options[i].name))
            continue;
        scan_expect(p, "=");
        if (options[i].is_text) {
            step->texts[i] = parse_text(p);
            return;
        }
        Text value = parse_word(p);
        int64_t *number = &step->options[i];
        if (!text_to_integer(value, number) || *number < options[i].lowest || *number > options[i].highest)
            scan_error(p, value.data, "'%s' must be a whole number from %lld to %lld", options[i].name,
                       (long long)options[i].lowest, (long long)options[i].highest);
        return;
    }
    if (name.size)
        scan_error(p, name.data, "'%s' has no option '%.*s'; it has %s", step->pass->name,
                   TEXT_ARGUMENTS(name), known.size ? known.data : "none");
    else
        scan_error(p, name.data, "expected an option's name or '}'");
}

Step step_of(const Pass *pass)
{
    Step step = {.pass = pass};
    for (int i = 0; pass->options && pass->options[i].name; i++) {
        step.options[i] = pass->options[i].otherwise;
        step.texts[i] = "";
    }
    return step;
}

static void parse_step(Parser *p, const Pass *pass, Pipeline *pipeline)
{
    Step step = step_of(pass);
    if (scan_accept(p, "{")) {
        while (!scan_accept(p, "}") && !failed(p->context)) {
            parse_option(p, &step);
            scan_accept(p, ",");
        }
    }
    PUSH(p->context->arena, *pipeline, step);
}

/* The built-in ones and then the plugins'; NULL past the last. */
static const Pass *pass_at(size_t index)
{
    return index < pass_count ? all_passes[index] : plugin_pass(index - pass_count);
}

static void report_unknown_pass(Parser *p, Text name)
{
    Arena *arena = p->context->arena;
    VECTOR(const char *) names = {0};
    for (size_t i = 0; pass_at(i); i++)
        PUSH(arena, names, pass_at(i)->name);
    for (size_t i = 0; i < named_pipeline_count; i++)
        PUSH(arena, names, named_pipelines[i].name);
    const char *hint = suggest_names(arena, name, names.items, names.count);
    scan_error(p, name.data, "unknown pass '%.*s'%s", TEXT_ARGUMENTS(name),
               hint[0] ? hint : "; 'smelt passes' lists them all");
}

static void parse_named(Parser *p, Text name, Pipeline *pipeline)
{
    for (size_t i = 0; pass_at(i); i++) {
        if (text_is(name, pass_at(i)->name)) {
            parse_step(p, pass_at(i), pipeline);
            return;
        }
    }
    for (size_t i = 0; i < named_pipeline_count; i++) {
        if (text_is(name, named_pipelines[i].name)) {
            pipeline_parse(p->context, named_pipelines[i].name, named_pipelines[i].passes, pipeline);
            if (scan_accept(p, "{") && !scan_accept(p, "}"))
                scan_error(p, p->next, "the pipeline '%s' has no options", named_pipelines[i].name);
            return;
        }
    }
    report_unknown_pass(p, name);
}

static void parse_element(Parser *p, Place place, Pipeline *pipeline);

static void parse_anchor(Parser *p, Text name, Place place, Pipeline *pipeline)
{
    bool is_module = text_is(name, "builtin.module") || text_is(name, "module");
    if (!is_module && !text_is(name, "func.func") && !text_is(name, "func"))
        scan_error(p, name.data, "unknown anchor '%.*s'; passes run on 'builtin.module' or 'func.func'",
                   TEXT_ARGUMENTS(name));
    else if (place == IN_FUNCTION || (is_module && place == IN_MODULE))
        scan_error(p, name.data, "a %s holds no '%.*s' for these passes to run on; take this anchor away",
                   place == IN_FUNCTION ? "function" : "module", TEXT_ARGUMENTS(name));
    FOR_EACH_ITEM(p, "(", ")")
        parse_element(p, is_module ? IN_MODULE : IN_FUNCTION, pipeline);
}

static void parse_element(Parser *p, Place place, Pipeline *pipeline)
{
    size_t first = pipeline->count;
    Text name = parse_word(p);
    if (!name.size)
        scan_error(p, name.data, "expected the name of a pass");
    else if (scan_peek(p) == '(')
        parse_anchor(p, name, place, pipeline);
    else
        parse_named(p, name, pipeline);

    for (size_t i = first; i < pipeline->count && place == IN_FUNCTION && !pipeline_fits_any_anchor(name);
         i++)
        if (pipeline->items[i].pass->anchor == ANCHOR_MODULE)
            scan_error(p, name.data,
                       "'%s' is a module pass, and cannot run inside 'func.func(...)'; move '%.*s' out of it",
                       pipeline->items[i].pass->name, TEXT_ARGUMENTS(name));
    if (pipeline->count > MAX_STEPS)
        scan_error(p, name.data, "the pipeline has more than %d passes, the limit", MAX_STEPS);
}

bool pipeline_parse(Context *context, const char *origin, const char *text, Pipeline *pipeline)
{
    Text whole = text_without_bom(text_of(text));
    Parser p = {.context = context,
                .file = origin,
                .text = whole,
                .next = whole.data,
                .end = whole.data + whole.size};
    for (bool more = scan_peek(&p); more; more = scan_accept(&p, ","))
        parse_element(&p, AT_TOP, pipeline);
    if (scan_peek(&p))
        scan_error(&p, p.next, "expected ',' or the end of the pipeline");
    return !failed(context);
}

static void print_step(Buffer *out, const Step *step)
{
    const PassOption *options = step->pass->options;
    bool is_open = false;
    buffer_append_string(out, step->pass->name);
    for (int i = 0; options && options[i].name; i++) {
        if (options[i].is_text ? !step->texts[i][0] : step->options[i] == options[i].otherwise)
            continue;
        buffer_format(out, "%c%s=", is_open ? ' ' : '{', options[i].name);
        if (options[i].is_text)
            print_name(out, step->texts[i]);
        else
            buffer_append_integer(out, step->options[i]);
        is_open = true;
    }
    buffer_append_string(out, is_open ? "}" : "");
}

const char *pipeline_print(Context *context, const Pipeline *pipeline, size_t first)
{
    Buffer out = {.arena = context->arena};
    bool in_function = false;
    buffer_append_string(&out, "builtin.module(");
    for (size_t i = first; i < pipeline->count; i++) {
        bool nests = pipeline->items[i].pass->anchor == ANCHOR_FUNCTION;
        buffer_format(&out, "%s%s%s", in_function && !nests ? ")" : "", i > first ? ", " : "",
                      nests && !in_function ? "func.func(" : "");
        print_step(&out, &pipeline->items[i]);
        in_function = nests;
    }
    buffer_append_string(&out, in_function ? "))" : ")");
    return out.data;
}
