/* Prints a function's ops as statements, one for one. A value is known by the text of its address. */
#include <inttypes.h>

#include "compiler/cgen/placement.h"
#include "compiler/cgen/write/writer.h"

typedef struct {
    Writer *w;
    Values outputs;
    int indent;
    const char *source; /* of the last statement */
} Printer;

static void print_block(Printer *p, const Block *block);

static void PRINTF_LIKE(2, 3) line(Printer *p, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_format(&p->w->functions, "%*s", p->indent, "");
    buffer_format_list(&p->w->functions, format, arguments);
    buffer_append_string(&p->w->functions, "\n");
    va_end(arguments);
}

static const char *place_of(Printer *p, Value *value)
{
    value = view_root(value);
    if (value_constant(value))
        return constant_address(p->w, value_constant(value), value->producer->source);
    const char *place = map_get_pointer(&p->w->places, value);
    return place ? place : "NULL";
}

static void set_place(Printer *p, const Value *value, const char *place)
{
    *map_slot_pointer(p->w->context->arena, &p->w->places, value) = (void *)place;
}

static const char *workspace_place(Writer *w, const Op *op, int index, const Type *type)
{
    int64_t offset = ints_at(op_ints(op, "offsets"), index, -1), bytes = (int64_t)type_bytes(type);
    if (offset < 0 || offset > MAX_WORKSPACE_BYTES - bytes ||
        offset % (int64_t)element_info[type->element].size)
        op_error(w->context, op, "has no aligned place in memory; run cgen-plan-memory last");
    else if (offset + bytes > w->workspace_bytes)
        w->workspace_bytes = offset + bytes;
    return string_format(w->context->arena, "(%s *)(memory + %" PRId64 ")", c_type(type->element), offset);
}

static void place_results(Printer *p, const Op *op)
{
    Context *context = p->w->context;
    for (int i = 0; i < op->result_count; i++) {
        const Type *type = op->results[i]->type;
        int64_t output = ints_at(op_ints(op, "outputs"), i, -1);
        if (output >= p->outputs.count ||
            (output >= 0 && type_bytes(p->outputs.items[output]->type) != type_bytes(type)))
            op_error(context, op, "does not fit output %" PRId64, output);
        set_place(p, op->results[i],
                  output < 0 ? workspace_place(p->w, op, i, type)
                             : string_format(context->arena, "output%" PRId64, output));
    }
}

static void copy(Printer *p, const char *to, Value *from)
{
    size_t bytes = type_bytes(from->type);
    if (bytes && !string_equal(to, place_of(p, from)))
        line(p, "memcpy(%s, %s, %zu);", to, place_of(p, from), bytes);
}

static void copy_all(Printer *p, Values to, Values from)
{
    for (int i = 0; i < to.count; i++)
        copy(p, place_of(p, to.items[i]), from.items[i]);
}

static void statement(Printer *p, const char *call, bool is_checked)
{
    if (is_checked)
        line(p, "if ((status = %s) != 0)\n%*sreturn status;", call, p->indent + 4, "");
    else
        line(p, "%s;", call);
}

static void print_loop(Printer *p, const Op *op)
{
    const char *result = place_of(p, op->results[0]);
    const char **operands = NEW_ARRAY(p->w->context->arena, const char *, op->operand_count);
    bool updates = op_bool(op, "updates"), is_checked = false;
    for (int i = 0; i < op->operand_count; i++)
        operands[i] = updates && i == 0 ? result : place_of(p, op->operands[i]);
    if (updates)
        copy(p, result, op->operands[0]);
    const char *call = write_loop(p->w, op, result, operands, &is_checked);
    statement(p, call, is_checked);
}

static const char *window_name(Writer *w, Ints numbers)
{
    Buffer text = {.arena = w->context->arena};
    for (int i = 0; i < numbers.count; i++) {
        int place = i < WINDOW_COUNTS ? 1 : (i - WINDOW_COUNTS) % 3;
        buffer_format(&text, "%s%s%" PRId64 "%s", i ? ", " : "", place ? "" : "{", numbers.items[i],
                      place == 2 ? "}" : "");
    }
    void **name = map_slot(w->context->arena, &w->steps_by_text, (Text){text.data, text.size});
    if (!*name) {
        *name = string_format(w->context->arena, "window%zu", w->steps_by_text.count);
        buffer_format(&w->steps, "static const Window %s = {%s};\n\n", (const char *)*name, text.data);
    }
    return *name;
}

static void print_call(Printer *p, const Op *op)
{
    Context *context = p->w->context;
    const char *kernel = op_string(op, "kernel");
    if (!library_use(&p->w->library, text_of(kernel)))
        op_error(context, op, "names the kernel '%s', but there is no such one", kernel);
    if (op_bool(op, "updates"))
        copy(p, place_of(p, op->results[0]), op->operands[0]);
    Buffer call = {.arena = context->arena};
    buffer_format(&call, "%s(", kernel);
    for (int i = 0; i < op->result_count; i++)
        buffer_format(&call, "%s%s", i ? ", " : "", place_of(p, op->results[i]));
    for (int i = op_bool(op, "updates"); i < op->operand_count; i++)
        buffer_format(&call, ", %s", place_of(p, op->operands[i]));
    if (op_attr(op, "min") && !op_bool(op, "residual"))
        buffer_append_string(&call, ", NULL");
    if (op_attr(op, "window"))
        buffer_format(&call, ", &%s", window_name(p->w, op_ints(op, "window")));
    Ints arguments = op_ints(op, "arguments");
    for (int i = 0; i < arguments.count; i++)
        buffer_format(&call, ", %" PRId64, arguments.items[i]);
    if (op_attr(op, "min"))
        buffer_format(&call, ", %s, %s", c_float(context, op_float(op, "min")),
                      c_float(context, op_float(op, "max")));
    buffer_append_string(&call, ")");
    statement(p, call.data, op_bool(op, "checked"));
}

static void print_places(Printer *p, const char *declaration, Values values)
{
    Buffer places = {.arena = p->w->context->arena};
    for (int i = 0; i < values.count; i++)
        buffer_format(&places, "%s%s", i ? ", " : "", place_of(p, values.items[i]));
    line(p, "%s = {%s};", declaration, values.count ? places.data : "NULL");
}

static void print_custom_call(Printer *p, const Op *op)
{
    line(p, "{");
    p->indent += 4;
    print_places(p, "const void *inputs[]", op_operands(op));
    print_places(p, "void *outputs[]", op_results(op));
    statement(p, write_custom_call(p->w, op), true);
    p->indent -= 4;
    line(p, "}");
}

static void print_region(Printer *p, const Op *op, int region)
{
    print_block(p, op->regions[region]);
    copy_all(p, op_results(op), op_operands(op->regions[region]->last));
}

static void print_if(Printer *p, const Op *op)
{
    line(p, "if (*%s) {", place_of(p, op->operands[0]));
    for (int region = 0; region < 2; region++) {
        p->indent += 4;
        print_region(p, op, region);
        p->indent -= 4;
        line(p, region ? "}" : "} else {");
    }
}

static void print_while(Printer *p, const Op *op)
{
    copy_all(p, op_results(op), op_operands(op));
    for (int region = 0; region < 2; region++)
        for (int i = 0; i < op->result_count; i++)
            set_place(p, op->regions[region]->arguments[i], place_of(p, op->results[i]));
    line(p, "for (;;) {");
    p->indent += 4;
    print_block(p, op->regions[0]);
    line(p, "if (!*%s)\n%*sbreak;", place_of(p, op->regions[0]->last->operands[0]), p->indent + 4, "");
    print_region(p, op, 1);
    p->indent -= 4;
    line(p, "}");
}

static const char *global_place(Printer *p, const Op *access, const Type *type)
{
    const Op *global = map_get(&p->w->globals, text_of(op_string(access, "global")));
    if (cgen_is(global, CGEN_GLOBAL) && type_bytes(op_constant(global, "value")->type) == type_bytes(type))
        return workspace_place(p->w, global, 0, op_constant(global, "value")->type);
    op_error(p->w->context, access, "needs a cgen.global of the size of %s", type->text);
    return "NULL";
}

static void print_load(Printer *p, const Op *op)
{
    const Type *type = op->results[0]->type;
    if (type_bytes(type))
        line(p, "memcpy(%s, %s, %zu);", place_of(p, op->results[0]), global_place(p, op, type),
             type_bytes(type));
}

static void print_store(Printer *p, const Op *op)
{
    copy(p, global_place(p, op, op->operands[0]->type), op->operands[0]);
}

static void print_copy(Printer *p, const Op *op)
{
    copy(p, place_of(p, op->results[0]), op->operands[0]);
}

static void print_block(Printer *p, const Block *block)
{
    static void (*const printers[CGEN_OP_COUNT])(Printer * p, const Op *op) = {
        [CGEN_COPY] = print_copy,   [CGEN_LOOP] = print_loop,
        [CGEN_CALL] = print_call,   [CGEN_IF] = print_if,
        [CGEN_WHILE] = print_while, [CGEN_LOAD] = print_load,
        [CGEN_STORE] = print_store, [CGEN_CUSTOM_CALL] = print_custom_call};
    Context *context = p->w->context;
    for (const Op *op = block->first; op != block->last && keep_going(context); op = op->next) {
        CgenOp code = cgen_code(op);
        if (code == CGEN_OP_COUNT) {
            op_error(context, op, "cannot be written as C");
            return;
        }
        if (op_attr_spec(op->info, "outputs"))
            place_results(p, op);
        if (!printers[code])
            continue;
        if (op->source[0] && !string_equal(op->source, p->source))
            line(p, "/* %s */", c_comment(context, op->source));
        p->source = op->source;
        printers[code](p, op);
    }
}

/* Every name is marked as used, since a model may well ignore an input. */
static Printer begin_function(Writer *w, const char *prototype)
{
    Printer p = {.w = w, .indent = 4, .source = ""};
    buffer_format(&w->functions, "\n%s\n{\n", prototype);
    line(&p, "unsigned char *memory = (unsigned char *)workspace;");
    line(&p, "(void)memory;");
    if (w->sink->weights_file) {
        line(&p, "const unsigned char *weights;");
        line(&p, "memcpy(&weights, memory + WEIGHTS_POINTER, sizeof weights);");
    }
    return p;
}

void write_function(Writer *w, const Op *function, const char *prototype)
{
    Arena *arena = w->context->arena;
    const Block *body = op_body(function);
    Printer p = begin_function(w, prototype);
    p.outputs = function_results(function);
    line(&p, "int status = 0;");
    for (int i = 0; i < body->argument_count; i++) {
        set_place(&p, body->arguments[i], string_format(arena, "input%d", i));
        line(&p, "(void)input%d;", i);
    }
    print_block(&p, body);
    for (int i = 0; i < p.outputs.count && !failed(w->context); i++) {
        copy(&p, string_format(arena, "output%d", i), p.outputs.items[i]);
        if (!type_count(p.outputs.items[i]->type))
            line(&p, "(void)output%d;", i);
    }
    line(&p, "return status;\n}");
}

void write_initializer(Writer *w, const Op *module)
{
    Printer p =
        begin_function(w, string_format(w->context->arena, "void %s_init(void *workspace)", w->prefix));
    FOR_EACH_OP(op, op_body(module)) {
        if (!cgen_is(op, CGEN_GLOBAL) || !type_count(op_constant(op, "value")->type))
            continue;
        const Constant *value = op_constant(op, "value");
        const char *place = workspace_place(w, op, 0, value->type);
        line(&p, "/* %s */", c_comment(w->context, symbol_name(op)));
        line(&p, "memcpy(%s, %s, %zu);", place, constant_address(w, value, symbol_name(op)),
             type_bytes(value->type));
    }
    buffer_append_string(&w->functions, "}\n");
}
