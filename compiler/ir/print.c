#include "compiler/ir/literal.h"
#include "compiler/ir/text.h"

enum { MAX_NAME_LENGTH = 60, FLUSH_BYTES = 256 * 1024 };

typedef struct {
    Context *context;
    Buffer *out;
    const char *source;       /* of the op being printed; it names its constants */
    const ArtifactSink *sink; /* with `file`, where the text is streamed to; may be NULL */
    const char *file;
    ConstantStyle style;
    VECTOR(const Constant *) resources;
    Map collected;
} Printer;

/* Inlined, most of these are a move or two. */
static inline __attribute__((always_inline)) void put_bytes(Buffer *out, const char *data, size_t size)
{
    char *end = size < out->capacity - out->size ? out->data + out->size : buffer_reserve(out, size);
    out->size += size;
    memcpy(end, data, size);
    end[size] = '\0';
}

#define PUT(p, literal) put_bytes((p)->out, "" literal, sizeof(literal) - 1)

static void put(Printer *p, const char *string)
{
    put_bytes(p->out, string, strlen(string));
}

static void put_type(Printer *p, const Type *type)
{
    put_bytes(p->out, type->text, type->text_size);
}

static inline void put_separator(Printer *p, int index)
{
    if (index)
        PUT(p, ", ");
}

static bool is_resource(const Constant *constant)
{
    return constant->is_elided ||
           (!constant->is_splat && type_count(constant->type) > SMALL_CONSTANT_ELEMENTS);
}

/* A name that is taken maps to the last suffix that was tried on it. */
static const char *unique_resource_name(Context *context, const char *source)
{
    Buffer name = {.arena = context->arena};
    size_t length = strlen(source);
    source += length > MAX_NAME_LENGTH ? length - MAX_NAME_LENGTH : 0;
    buffer_append_string(&name, is_identifier_start(*source) ? "" : *source ? "_" : "constant");
    for (; *source; source++)
        buffer_append(&name, is_identifier_start(*source) || ascii_is_digit(*source) ? source : "_", 1);
    const char *candidate = name.data;
    size_t *suffix = map_get(&context->constant_names, text_of(candidate));
    while (suffix && map_get(&context->constant_names, text_of(candidate)))
        candidate = string_format(context->arena, "%s_%zu", name.data, ++*suffix);
    *map_slot(context->arena, &context->constant_names, text_of(candidate)) = NEW(context->arena, size_t);
    return candidate;
}

static const char *print_elements(Buffer *out, const Type *type, int axis, const char *data)
{
    if (axis == type->shape.rank) {
        print_number(out, type->element, data);
        return data + element_info[type->element].size;
    }
    for (int64_t i = 0; i < type->shape.dims[axis]; i++) {
        buffer_append_string(out, i ? ", " : "[");
        data = print_elements(out, type, axis + 1, data);
    }
    buffer_append_string(out, "]");
    return data;
}

/* Kept on the constant: floats are slow to print, and most are printed again after each pass. */
static const char *inline_text(Context *context, Constant *constant)
{
    if (!constant->text) {
        Buffer text = {.arena = context->arena};
        if (constant_is_uniform(context, constant, NULL))
            print_number(&text, constant->type->element, constant->data);
        else if (type_count(constant->type) > 0)
            print_elements(&text, constant->type, 0, constant->data);
        constant->text = buffer_string(&text);
    }
    return constant->text;
}

static void flush(Printer *p)
{
    if (keep_going(p->context))
        p->sink->write(p->sink->user, p->file, p->out->data, p->out->size);
    p->out->size = 0;
}

static void stream_hex(Printer *p, const Constant *constant)
{
    OpenConstant open = constant_open(p->context, constant);
    const unsigned char *bytes = open.tensor.data;
    for (size_t left = type_bytes(constant->type); left && !failed(p->context);) {
        size_t size = left < FLUSH_BYTES ? left : FLUSH_BYTES;
        char *digits = buffer_reserve(p->out, 2 * size);
        for (size_t i = 0; i < size; i++, bytes++) {
            digits[2 * i] = "0123456789ABCDEF"[*bytes >> 4];
            digits[2 * i + 1] = "0123456789ABCDEF"[*bytes & 15];
        }
        p->out->size += 2 * size;
        left -= size;
        if (p->out->size >= FLUSH_BYTES)
            flush(p);
    }
    constant_close(p->context, &open);
}

/* Bools are spelt out, as MLIR's releases disagree on whether their hex is packed. */
static void stream_in_place(Printer *p, const Constant *constant)
{
    if (constant->type->element == ELEMENT_BOOL) {
        OpenConstant open = constant_open(p->context, constant);
        if (!failed(p->context))
            print_elements(p->out, constant->type, 0, open.tensor.data);
        constant_close(p->context, &open);
    } else {
        PUT(p, "\"0x");
        stream_hex(p, constant);
        PUT(p, "\"");
    }
}

static void print_constant(Printer *p, Constant *constant)
{
    if (is_resource(constant) && p->style == CONSTANTS_IN_PLACE) {
        PUT(p, "dense<");
        stream_in_place(p, constant);
    } else if (is_resource(constant)) {
        if (!constant->name)
            constant->name = unique_resource_name(p->context, p->source);
        PUT(p, "dense_resource<");
        print_name(p->out, constant->name);
        if (p->sink && !constant->is_elided && !map_get(&p->collected, text_of(constant->name))) {
            *map_slot(p->context->arena, &p->collected, text_of(constant->name)) = constant;
            PUSH(p->context->arena, p->resources, constant);
        }
    } else {
        PUT(p, "dense<");
        put(p, inline_text(p->context, constant));
    }
    PUT(p, "> : ");
    put_type(p, constant->type);
}

static void print_scalar(Printer *p, const Attr *attr)
{
    Scalar scalar;
    Tensor tensor = scalar_tensor(&scalar, attr->element);
    if (attr->kind == ATTR_FLOAT)
        tensor_set_float(&tensor, 0, attr->real);
    else
        tensor_set_integer(&tensor, 0, attr->integer);
    print_number(p->out, attr->element, tensor.data);
    if (attr->element != ELEMENT_I64 && attr->element != ELEMENT_BOOL) {
        PUT(p, " : ");
        put(p, element_info[attr->element].name);
    }
}

static void print_ints(Printer *p, const Attr *attr)
{
    if (attr->is_dense)
        buffer_format(p->out, "array<%s%s", element_info[attr->element].name, attr->ints.count ? ": " : "");
    else
        PUT(p, "[");
    for (int i = 0; i < attr->ints.count; i++) {
        put_separator(p, i);
        if (attr->is_dense && attr->element == ELEMENT_BOOL)
            put(p, attr->ints.items[i] ? "true" : "false");
        else
            buffer_append_integer(p->out, attr->ints.items[i]);
    }
    put(p, attr->is_dense ? ">" : "]");
}

static void print_dictionary(Printer *p, const char *before, Attrs attrs);

static void print_attr(Printer *p, const Attr *attr)
{
    switch (attr->kind) {
    case ATTR_UNIT:
        PUT(p, "unit");
        break;
    case ATTR_BOOL:
    case ATTR_INT:
    case ATTR_FLOAT:
        print_scalar(p, attr);
        break;
    case ATTR_STRING:
        print_quoted(p->out, attr->text);
        break;
    case ATTR_INTS:
        print_ints(p, attr);
        break;
    case ATTR_ARRAY:
        PUT(p, "[");
        for (int i = 0; i < attr->array.count; i++) {
            put_separator(p, i);
            print_attr(p, attr->array.items[i]);
        }
        PUT(p, "]");
        break;
    case ATTR_DICTIONARY:
        put(p, attr->dictionary.count ? "" : "{}");
        print_dictionary(p, "", attr->dictionary);
        break;
    case ATTR_TYPE:
        put_type(p, attr->type);
        break;
    case ATTR_ELEMENT:
        put(p, element_info[attr->element].name);
        break;
    case ATTR_SYMBOL:
        PUT(p, "@");
        print_name(p->out, attr->text.data);
        break;
    case ATTR_CONSTANT:
        print_constant(p, (Constant *)attr->constant);
        break;
    case ATTR_OPAQUE:
        put(p, attr->text.data);
        break;
    }
}

/* Prints nothing if there are no entries. */
static void print_dictionary(Printer *p, const char *before, Attrs attrs)
{
    if (!attrs.count)
        return;
    put(p, before);
    PUT(p, "{");
    for (int i = 0; i < attrs.count; i++) {
        put_separator(p, i);
        print_name(p->out, attrs.items[i].name);
        if (attrs.items[i].value->kind != ATTR_UNIT) {
            PUT(p, " = ");
            print_attr(p, attrs.items[i].value);
        }
    }
    PUT(p, "}");
}

static void print_value(Printer *p, const Value *value)
{
    PUT(p, "%");
    if (value->name) {
        put(p, value->name);
    } else if (!value->producer && value->block->parent->info == &function_info) {
        PUT(p, "arg");
        buffer_append_integer(p->out, value->index);
    } else {
        buffer_append_integer(p->out, value->number);
    }
}

enum { NAMES = 1, TYPES = 2 };

/* With a function, each value is followed by the attributes of that port. */
static void print_values(Printer *p, Values values, int parts, const Op *function, Side side)
{
    for (int i = 0; i < values.count; i++) {
        put_separator(p, i);
        if (parts & NAMES)
            print_value(p, values.items[i]);
        if (parts == (NAMES | TYPES))
            PUT(p, ": ");
        if (parts & TYPES)
            put_type(p, values.items[i]->type);
        if (function)
            print_dictionary(p, " ", function_port_attrs(function, side, i));
    }
}

static void print_list(Printer *p, Values values, int parts)
{
    print_values(p, values, parts, NULL, INPUTS);
}

static void indent(Printer *p, int depth)
{
    size_t size = 2 * (size_t)depth;
    memset(buffer_reserve(p->out, size), ' ', size);
    p->out->size += size;
}

static void print_op(Printer *p, const Op *op, int depth);

static void print_region(Printer *p, const Block *block, int depth)
{
    PUT(p, "{\n");
    if (block->argument_count && block->parent->info != &function_info) {
        indent(p, depth);
        PUT(p, "^bb0(");
        print_list(p, block_arguments(block), NAMES | TYPES);
        PUT(p, "):\n");
    }
    FOR_EACH_OP(op, block)
        print_op(p, op, depth + 1);
    indent(p, depth);
    PUT(p, "}");
}

static Attrs without_symbol_attrs(Context *context, const Op *op)
{
    return attrs_with(context, attrs_with(context, op->attributes, "sym_name", NULL), "sym_visibility", NULL);
}

static void print_function(Printer *p, const Op *function, int depth)
{
    put(p, symbol_is_public(function) ? "func.func @" : "func.func private @");
    print_name(p->out, symbol_name(function));
    PUT(p, "(");
    print_values(p, block_arguments(op_body(function)), NAMES | TYPES, function, INPUTS);
    PUT(p, ")");
    Values results = function_results(function);
    if (results.count) {
        bool is_bare = results.count == 1 && !function_port_attrs(function, OUTPUTS, 0).count;
        put(p, is_bare ? " -> " : " -> (");
        print_values(p, results, TYPES, function, OUTPUTS);
        put(p, is_bare ? "" : ")");
    }
    print_dictionary(p, " attributes ", without_symbol_attrs(p->context, function));
    PUT(p, " ");
    print_region(p, op_body(function), depth);
}

static void print_module_op(Printer *p, const Op *module, int depth)
{
    PUT(p, "module");
    if (op_attr(module, "sym_name")) {
        PUT(p, " @");
        print_name(p->out, symbol_name(module));
    }
    print_dictionary(p, " attributes ", without_symbol_attrs(p->context, module));
    PUT(p, " ");
    print_region(p, op_body(module), depth);
}

static void print_return(Printer *p, const Op *op)
{
    put(p, op->operand_count ? "return " : "return");
    print_list(p, op_operands(op), NAMES);
    put(p, op->operand_count ? " : " : "");
    print_list(p, op_operands(op), TYPES);
}

static void print_generic(Printer *p, const Op *op, int depth)
{
    print_list(p, op_results(op), NAMES);
    if (op->result_count)
        PUT(p, " = ");
    print_quoted(p->out, text_of(op->info->name));
    PUT(p, "(");
    print_list(p, op_operands(op), NAMES);
    PUT(p, ")");
    for (int i = 0; i < op->region_count; i++) {
        put(p, i ? ", " : " (");
        print_region(p, op->regions[i], depth);
        put(p, i + 1 == op->region_count ? ")" : "");
    }
    p->source = op->source[0] ? op->source : symbol_name(op);
    print_dictionary(p, " ", op->attributes);
    PUT(p, " : (");
    print_list(p, op_operands(op), TYPES);
    PUT(p, ") -> ");
    if (op->result_count != 1)
        PUT(p, "(");
    print_list(p, op_results(op), TYPES);
    if (op->result_count != 1)
        PUT(p, ")");
}

static void print_op(Printer *p, const Op *op, int depth)
{
    indent(p, depth);
    if (op->info == &module_info)
        print_module_op(p, op, depth);
    else if (op->info == &function_info)
        print_function(p, op, depth);
    else if (op->info == &return_info)
        print_return(p, op);
    else
        print_generic(p, op, depth);
    if (op->source[0]) {
        PUT(p, " loc(");
        print_quoted(p->out, text_of(op->source));
        PUT(p, ")");
    }
    PUT(p, "\n");
}

void print_module(Context *context, const Op *module, Buffer *out)
{
    print_op(&(Printer){.context = context, .out = out, .source = ""}, module, 0);
}

const char *attr_text(Context *context, const Attr *attr)
{
    Buffer out = {.arena = context->arena};
    print_attr(&(Printer){.context = context, .out = &out, .source = ""}, attr);
    return buffer_string(&out);
}

/* A blob is its alignment, as 32 bits, and then its data. */
static void write_resource(Printer *p, const Constant *constant)
{
    PUT(p, "      ");
    print_name(p->out, constant->name);
    PUT(p, ": \"0x10000000");
    stream_hex(p, constant);
    PUT(p, "\"");
}

void write_module(Context *context, const Op *module, const ArtifactSink *sink, const char *file,
                  ConstantStyle style)
{
    Buffer out = {.arena = context->arena};
    Printer p = {.context = context, .out = &out, .source = "", .sink = sink, .file = file, .style = style};
    print_op(&p, module, 0);
    for (size_t i = 0; i < p.resources.count; i++) {
        put(&p, i ? ",\n" : "\n{-#\n  dialect_resources: {\n    builtin: {\n");
        write_resource(&p, p.resources.items[i]);
    }
    put(&p, p.resources.count ? "\n    }\n  }\n#-}\n" : "");
    flush(&p);
}

static void renumber_values(Values values, uint32_t *next)
{
    for (int i = 0; i < values.count; i++) {
        values.items[i]->name = NULL;
        values.items[i]->number = (*next)++;
    }
}

static void forget_names(const Attr *attr)
{
    if (attr->kind == ATTR_CONSTANT)
        ((Constant *)attr->constant)->name = NULL;
    for (int i = 0; attr->kind == ATTR_ARRAY && i < attr->array.count; i++)
        forget_names(attr->array.items[i]);
    for (int i = 0; attr->kind == ATTR_DICTIONARY && i < attr->dictionary.count; i++)
        forget_names(attr->dictionary.items[i].value);
}

void module_renumber(Context *context, Op *module)
{
    uint32_t next = 0;
    context->constant_names = (Map){0};
    for (Op *op = module; op; op = op_walk_next(module, op)) {
        renumber_values(op_results(op), &next);
        for (int i = 0; i < op->region_count; i++)
            renumber_values(block_arguments(op->regions[i]), &next);
        next = op->info == &function_info ? 0 : next;
        forget_names(&(Attr){.kind = ATTR_DICTIONARY, .dictionary = op->attributes});
    }
}
