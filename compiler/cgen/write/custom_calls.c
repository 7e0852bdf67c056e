/* A custom call is a call of the user's function, with a constant description of itself. */
#include <inttypes.h>

#include "compiler/cgen/write/writer.h"
#include "compiler/nn/custom_call.h"

enum { MAX_ATTRIBUTE_NUMBERS = 1 << 16 };

static const char types[] =
    "\n#ifndef SMELT_CALL_TYPES\n#define SMELT_CALL_TYPES\n"
    "typedef struct {\n"
    "    const char *dtype; /* numpy's name */\n"
    "    int rank;\n"
    "    const int64_t *shape;\n"
    "    size_t count; /* of elements */\n"
    "} SmeltType;\n\n"
    "/* Give `run` the workspace that the call was given. It returns 0 or the status to pass on. */\n"
    "typedef struct {\n"
    "    int (*run)(void *workspace, const void *const *inputs, void *const *outputs);\n"
    "    int input_count, output_count;\n"
    "    const SmeltType *inputs, *outputs;\n"
    "} SmeltComputation;\n\n"
    "/* `count` bytes of text, or else `count` numbers, which are also in `integers` if they are whole. */\n"
    "typedef struct {\n"
    "    const char *name;\n"
    "    size_t count;\n"
    "    const char *text;\n"
    "    const double *reals;\n"
    "    const int64_t *integers;\n"
    "} SmeltAttribute;\n\n"
    "typedef struct {\n"
    "    const char *target, *config;\n"
    "    size_t config_size;\n"
    "    int input_count, output_count, computation_count, attribute_count;\n"
    "    const SmeltType *inputs, *outputs;\n"
    "    const SmeltComputation *computations;\n"
    "    const SmeltAttribute *attributes;\n"
    "} SmeltCall;\n"
    "#endif\n\n"
    "/* You supply these. A status other than 0 ends the run, which returns it. */\n";

static const char *string_literal(Writer *w, Text text)
{
    Buffer out = {.arena = w->context->arena};
    buffer_append_string(&out, "\"");
    for (size_t i = 0; i < text.size; i++) {
        unsigned char c = (unsigned char)text.data[i];
        buffer_format(&out, c >= ' ' && c <= '~' && !strchr("\"\\?", c) ? "%c" : "\\%03o", c);
    }
    buffer_append_string(&out, "\"");
    return out.data;
}

/* Gives the name of a constant array with those items, each followed by ", ". Equal ones are shared. */
static const char *array_of(Writer *w, const char *type, const Buffer *items)
{
    Arena *arena = w->context->arena;
    if (!items->size)
        return "NULL";
    const char *initialiser = string_format(arena, "{%.*s}", (int)items->size - 2, items->data);
    void **name =
        map_slot(arena, &w->custom.arrays, text_of(string_format(arena, "%s%s", type, initialiser)));
    if (!*name) {
        *name = string_format(arena, "table%zu", w->custom.arrays.count);
        buffer_format(&w->custom.tables, "static const %s %s[] = %s;\n", type, (const char *)*name,
                      initialiser);
    }
    return *name;
}

static const char *describe_types(Writer *w, Values values)
{
    Buffer items = {.arena = w->context->arena};
    for (int i = 0; i < values.count; i++) {
        const Type *type = values.items[i]->type;
        Buffer sizes = {.arena = w->context->arena};
        if (type->element == ELEMENT_OPAQUE || !type_is_static(type)) {
            report_error(w->context->diagnostics, NULL, "C cannot take or give a %s", type->text);
            return "NULL";
        }
        for (int axis = 0; axis < type->shape.rank; axis++)
            buffer_format(&sizes, "%" PRId64 ", ", type->shape.dims[axis]);
        buffer_format(&items, "{\"%s\", %d, %s, %" PRId64 "u}, ", element_info[type->element].numpy_name,
                      type->shape.rank, array_of(w, "int64_t", &sizes), type_count(type));
    }
    return array_of(w, "SmeltType", &items);
}

typedef struct {
    Buffer reals, integers;
    size_t count;
    bool has_fractions;
} Numbers;

static void add_real(Context *context, Numbers *numbers, double real, bool is_whole)
{
    buffer_format(&numbers->reals, "%s, ", c_number(context, ELEMENT_F64, &real));
    numbers->has_fractions |= !is_whole;
    numbers->count++;
}

static void add_integer(Context *context, Numbers *numbers, int64_t integer)
{
    buffer_format(&numbers->integers, "%s, ", c_number(context, ELEMENT_I64, &integer));
    add_real(context, numbers, (double)integer, true);
}

static bool add_constant(Context *context, Numbers *numbers, const Constant *constant)
{
    if (type_count(constant->type) > MAX_ATTRIBUTE_NUMBERS)
        return false;
    OpenConstant open = constant_open(context, constant);
    for (int64_t i = 0; i < type_count(constant->type); i++)
        if (type_is_float(constant->type))
            add_real(context, numbers, tensor_get_float(&open.tensor, i), false);
        else
            add_integer(context, numbers, tensor_get_integer(&open.tensor, i));
    constant_close(context, &open);
    return true;
}

static bool add_numbers(Context *context, Numbers *numbers, const Attr *attr)
{
    switch (attr->kind) {
    case ATTR_UNIT:
    case ATTR_BOOL:
    case ATTR_INT:
        add_integer(context, numbers, attr->kind == ATTR_UNIT ? 1 : attr->integer);
        return true;
    case ATTR_FLOAT:
        add_real(context, numbers, attr->real, false);
        return true;
    case ATTR_INTS:
        for (int i = 0; i < attr->ints.count; i++)
            add_integer(context, numbers, attr->ints.items[i]);
        return true;
    case ATTR_ARRAY:
        for (int i = 0; i < attr->array.count; i++)
            if (!add_numbers(context, numbers, attr->array.items[i]))
                return false;
        return true;
    default:
        return attr->kind == ATTR_CONSTANT && add_constant(context, numbers, attr->constant);
    }
}

/* The entries of a dictionary or of a list of texts become attributes of their own: "name.key", "name.0". */
static int describe_attribute(Writer *w, const Op *call, Buffer *out, const char *name, const Attr *attr)
{
    Context *context = w->context;
    Numbers numbers = {{.arena = context->arena}, {.arena = context->arena}, 0, false};
    const char *label = string_literal(w, text_of(name));
    Text text;
    if (custom_call_attribute_text(attr, &text)) {
        buffer_format(out, "{%s, %zu, %s, NULL, NULL}, ", label, text.size, string_literal(w, text));
        return 1;
    }
    if (add_numbers(context, &numbers, attr)) {
        const char *reals = array_of(w, "double", &numbers.reals);
        buffer_format(out, "{%s, %zu, NULL, %s, %s}, ", label, numbers.count, reals,
                      numbers.has_fractions ? "NULL" : array_of(w, "int64_t", &numbers.integers));
        return 1;
    }
    if (attr->kind == ATTR_CONSTANT)
        op_error(context, call, "has more than %d numbers in '%s', the limit for C; make it an operand",
                 MAX_ATTRIBUTE_NUMBERS, name);
    int count = 0;
    for (int i = 0; attr->kind == ATTR_ARRAY && i < attr->array.count; i++)
        count += describe_attribute(w, call, out, string_format(context->arena, "%s.%d", name, i),
                                    attr->array.items[i]);
    for (int i = 0; attr->kind == ATTR_DICTIONARY && i < attr->dictionary.count; i++)
        count += describe_attribute(
            w, call, out, string_format(context->arena, "%s.%s", name, attr->dictionary.items[i].name),
            attr->dictionary.items[i].value);
    return count;
}

/* The function is written later, by write_computations. */
static void describe_computation(Writer *w, const Op *call, Buffer *out, const Attr *symbol)
{
    Arena *arena = w->context->arena;
    const Op *function = symbol->kind == ATTR_SYMBOL ? map_get(&w->globals, symbol->text) : NULL;
    if (!function || function->info != &function_info) {
        op_error(w->context, call, "needs a list of functions for 'computations'");
        return;
    }
    void **name = map_slot_pointer(arena, &w->custom.names, function);
    if (!*name) {
        *name = string_format(arena, "computation%zu", w->custom.computations.count);
        PUSH(arena, w->custom.computations, function);
        buffer_format(&w->custom.tables,
                      "static int %s(void *workspace, const void *const *inputs, void *const *outputs);\n",
                      (const char *)*name);
    }
    Values arguments = block_arguments(op_body(function)), results = function_results(function);
    const char *inputs = describe_types(w, arguments);
    buffer_format(out, "{%s, %d, %d, %s, %s}, ", (const char *)*name, arguments.count, results.count, inputs,
                  describe_types(w, results));
}

static const char *declare_target(Writer *w, const char *target)
{
    Context *context = w->context;
    const char *name =
        string_format(context->arena, "smelt_custom_%s", c_identifier(context, target, "call"));
    void **is_declared = map_slot(context->arena, &w->custom.targets, text_of(name));
    if (!w->custom.declarations.size)
        buffer_append_string(&w->custom.declarations, types);
    if (!*is_declared)
        buffer_format(&w->custom.declarations,
                      "int %s(void *workspace, const SmeltCall *call, const void *const *inputs, "
                      "void *const *outputs);\n",
                      name);
    *is_declared = w;
    return name;
}

const char *write_custom_call(Writer *w, const Op *op)
{
    Arena *arena = w->context->arena;
    Buffer computations = {.arena = arena}, attributes = {.arena = arena}, call = {.arena = arena};
    int computation_count = custom_call_computation_count(op), attribute_count = 0;
    for (int i = 0; i < computation_count; i++)
        describe_computation(w, op, &computations, op_attr(op, "computations")->array.items[i]);
    Attrs attrs = custom_call_attributes(op);
    for (int i = 0; i < attrs.count; i++)
        attribute_count += describe_attribute(w, op, &attributes, attrs.items[i].name, attrs.items[i].value);

    const char *target = op_string(op, "target");
    Text config = custom_call_config(op);
    buffer_format(&call, "{%s, %s, %zu, %d, %d, %d, %d, ", string_literal(w, text_of(target)),
                  string_literal(w, config), config.size, op->operand_count, op->result_count,
                  computation_count, attribute_count);
    buffer_format(&call, "%s, ", describe_types(w, op_operands(op)));
    buffer_format(&call, "%s, ", describe_types(w, op_results(op)));
    buffer_format(&call, "%s, ", array_of(w, "SmeltComputation", &computations));
    buffer_format(&call, "%s}, ", array_of(w, "SmeltAttribute", &attributes));
    return string_format(arena, "%s(workspace, %s, inputs, outputs)", declare_target(w, target),
                         array_of(w, "SmeltCall", &call));
}

static void write_computation(Writer *w, const Op *function)
{
    Arena *arena = w->context->arena;
    const char *name = map_get_pointer(&w->custom.names, function);
    Buffer prototype = {.arena = arena}, arguments = {.arena = arena};
    buffer_format(&prototype, "/* %s */\nstatic int %s_body(void *workspace",
                  c_comment(w->context, symbol_name(function)), name);
    for (Side side = INPUTS; side <= OUTPUTS; side++) {
        Values ports = side == INPUTS ? block_arguments(op_body(function)) : function_results(function);
        const char *role = side == INPUTS ? "input" : "output", *constness = side == INPUTS ? "const " : "";
        for (int i = 0; i < ports.count; i++) {
            const char *type = c_type(ports.items[i]->type->element);
            buffer_format(&prototype, ", %s%s *%s%d", constness, type, role, i);
            buffer_format(&arguments, ", (%s%s *)%ss[%d]", constness, type, role, i);
        }
    }
    buffer_append_string(&prototype, ")");
    write_function(w, function, prototype.data);
    buffer_format(&w->functions,
                  "\nstatic int %s(void *workspace, const void *const *inputs, void *const *outputs)\n{\n"
                  "    (void)inputs;\n    (void)outputs;\n    return %s_body(workspace%s);\n}\n",
                  name, name, buffer_string(&arguments));
}

void write_computations(Writer *w)
{
    for (size_t i = 0; i < w->custom.computations.count && keep_going(w->context); i++)
        write_computation(w, w->custom.computations.items[i]);
}
