/* Prints a cgen.loop as a function. Loops that print alike share one. */
#include <inttypes.h>

#include "compiler/cgen/write/writer.h"

typedef struct {
    Context *context;
    Buffer out;
    Map names; /* of the body's values */
    int indent;
    bool is_checked;
} Printer;

static bool continues(const Loop *loop, const Access *access, int outer, int inner)
{
    return (uint64_t)access->strides[outer] ==
           (uint64_t)access->strides[inner] * (uint64_t)loop->sizes[inner];
}

/* Neighbouring axes that every tensor walks as one need only one `for`. */
static void merge_axes(Loop *loop)
{
    int rank = 0;
    for (int axis = 0; axis < loop->rank; axis++) {
        bool merges = rank && continues(loop, &loop->write, rank - 1, axis);
        for (size_t i = 0; merges && i < loop->reads.count; i++)
            merges = continues(loop, &loop->reads.items[i].access, rank - 1, axis);
        int into = merges ? rank - 1 : rank++;
        loop->sizes[into] = loop->sizes[axis] * (merges ? loop->sizes[into] : 1);
        loop->write.strides[into] = loop->write.strides[axis];
        for (size_t i = 0; i < loop->reads.count; i++)
            loop->reads.items[i].access.strides[into] = loop->reads.items[i].access.strides[axis];
    }
    loop->rank = rank;
}

static const char *index_text(Context *context, const Loop *loop, const Access *access)
{
    Buffer out = {.arena = context->arena};
    if (access->start)
        buffer_append_integer(&out, access->start);
    for (int axis = 0; axis < loop->rank; axis++) {
        int64_t stride = access->strides[axis], size = stride < 0 ? -stride : stride;
        if (stride)
            buffer_format(&out, "%si%d", stride < 0 ? " - " : out.size ? " + " : "", axis);
        if (size > 1)
            buffer_format(&out, " * %" PRId64, size);
    }
    return out.size ? out.data : "0";
}

static const char *name_of(const Printer *p, const Value *value)
{
    return map_get_pointer(&p->names, value);
}

static void define(Printer *p, const Value *value, const char *expression)
{
    const char *name = string_format(p->context->arena, "t%zu", p->names.count);
    *map_slot_pointer(p->context->arena, &p->names, value) = (void *)name;
    buffer_format(&p->out, "%*s%s %s = %s;\n", p->indent, "", c_type(value->type->element), name, expression);
}

static const char *cast_text(Context *context, const char *x, Element from, Element to)
{
    Arena *arena = context->arena;
    if (element_is_half(from)) {
        x = string_format(arena, "widen_%s(%s)", from == ELEMENT_F16 ? "half" : "bfloat", x);
        from = ELEMENT_F32;
    }
    if (element_is_half(to))
        return string_format(arena, "narrow_to_%s(%s)", to == ELEMENT_F16 ? "half" : "bfloat",
                             from == ELEMENT_F32 ? x : string_format(arena, "round_to_odd((double)%s)", x));
    if (to == ELEMENT_BOOL)
        return string_format(arena, "%s != 0", x);
    if (element_info[from].is_float && element_info[to].is_integer)
        return string_format(arena, "saturate_%s(%s)", element_info[to].name, x);
    return string_format(arena, "(%s)%s", c_type(to), x);
}

static const char *expand(const Printer *p, const Op *op, const char *formula, Element element)
{
    Buffer out = {.arena = p->context->arena};
    for (const char *c = formula; *c; c++) {
        if (*c != '$')
            buffer_append(&out, c, 1);
        else if (*++c == 'f')
            buffer_append_string(&out, element == ELEMENT_F32 ? "f" : "");
        else if (*c == 't')
            buffer_format(&out, "_%s", element_info[element == ELEMENT_BOOL ? ELEMENT_U8 : element].name);
        else if (*c == 'u')
            buffer_append_string(&out, element_info[element].size == 8 ? "(uint64_t)" : "(uint32_t)");
        else
            buffer_append_string(&out, name_of(p, op->operands[*c - '0']));
    }
    return out.data;
}

/* When the op divides an integer by zero, or NULL if it never does. */
static const char *fault_formula(Context *context, const Op *op, NnOp code, Element element)
{
    double divisor = 0;
    if (code == NN_POW && element_info[element].is_integer && element_info[element].is_signed)
        return "$0 == 0 && $1 < 0";
    if (!element_info[element].is_integer ||
        (code != NN_DIV && code != NN_REM && code != NN_FLOOR_DIV && code != NN_FLOOR_MOD))
        return NULL;
    if (value_constant(op->operands[1]))
        constant_is_uniform(context, value_constant(op->operands[1]), &divisor);
    return divisor != 0 ? NULL : "$1 == 0";
}

static void print_step(Printer *p, const Op *op)
{
    Context *context = p->context;
    const Value *value = op->results[0];
    Element result = value->type->element;
    if (cgen_is(op, CGEN_CONSTANT)) {
        OpenConstant open = constant_open(context, value_constant(value));
        define(p, value, c_number(context, result, open.tensor.data));
        constant_close(context, &open);
        return;
    }
    NnOp code = cgen_scalar_code(op);
    Element element = op->operands[op->operand_count - 1]->type->element;
    const char *fault = fault_formula(context, op, code, element);
    if (fault)
        buffer_format(&p->out, "%*sstatus |= %s ? ZERO_DIVISOR : 0;\n", p->indent, "",
                      expand(p, op, fault, element));
    p->is_checked |= fault != NULL;
    const char *text = expand(p, op, cgen_formula(code, element), element);
    if (code == NN_CAST)
        text = cast_text(context, text, element, result);
    else if (element_info[result].is_integer)
        text = string_format(context->arena, "(%s)(%s)", c_type(result), text);
    define(p, value, text);
}

const char *write_loop(Writer *w, const Op *op, const char *result, const char *const *operands,
                       bool *is_checked)
{
    Context *context = w->context;
    Arena *arena = context->arena;
    const Block *body = op_body(op);
    Loop loop = loop_of(context, op);
    merge_axes(&loop);
    Printer p = {.context = context, .out = {.arena = arena}, .indent = 4};
    Buffer parameters = {.arena = arena}, arguments = {.arena = arena};
    buffer_format(&parameters, "%s *RESTRICT y", c_type(op->results[0]->type->element));
    buffer_append_string(&arguments, result);

    for (int axis = 0; axis < loop.rank; axis++, p.indent += 4)
        buffer_format(&p.out, "%*sfor (ptrdiff_t i%d = 0; i%d < %" PRId64 "; i%d++) {\n", p.indent, "", axis,
                      axis, loop.sizes[axis], axis);
    for (int i = 0, count = 0; i < op->operand_count; i++) {
        const char *tensor = "y";
        if (!body->arguments[i]->uses)
            continue;
        if (!string_equal(operands[i], result)) {
            tensor = string_format(arena, "x%d", count++);
            buffer_format(&parameters, ", const %s *RESTRICT %s", c_type(op->operands[i]->type->element),
                          tensor);
            buffer_format(&arguments, ", %s", operands[i]);
        }
        define(
            &p, body->arguments[i],
            string_format(arena, "%s[%s]", tensor, index_text(context, &loop, &loop.reads.items[i].access)));
    }
    for (const Op *step = body->first; step != body->last; step = step->next)
        print_step(&p, step);
    buffer_format(&p.out, "%*sy[%s] = %s;\n", p.indent, "", index_text(context, &loop, &loop.write),
                  name_of(&p, body->last->operands[0]));
    while ((p.indent -= 4) > 0)
        buffer_format(&p.out, "%*s}\n", p.indent, "");

    const char *text = string_format(arena, "(%s)\n{\n%s%s%s}\n\n", parameters.data,
                                     p.is_checked ? "    int status = 0;\n" : "", p.out.data,
                                     p.is_checked ? "    return status;\n" : "");
    void **name = map_slot(arena, &w->steps_by_text, text_of(text));
    if (!*name) {
        *name = string_format(arena, "loop%zu", w->steps_by_text.count);
        library_use_all(&w->library, text_of(text));
        buffer_format(&w->steps, "STEP %s %s%s", p.is_checked ? "int" : "void", (const char *)*name, text);
    }
    *is_checked = p.is_checked;
    return string_format(arena, "%s(%s)", (const char *)*name, arguments.data);
}
