/* What ops mean: finding them by name, and reading their attributes by their specs. */
#include "compiler/ir/module.h"

const Dialect *dialect_of_name(const Context *context, const char *name)
{
    Text prefix = {name, strcspn(name, ".")};
    for (size_t i = 0; i < context->dialect_count; i++)
        if (text_is(prefix, context->dialects[i]->name))
            return context->dialects[i];
    return NULL;
}

static const OpInfo *find_uncached(Context *context, const char *name)
{
    static const OpInfo *const builtin[] = {&module_info, &function_info, &return_info};
    for (size_t i = 0; i < COUNT_OF(builtin); i++)
        if (string_equal(builtin[i]->name, name))
            return builtin[i];
    const Dialect *dialect = dialect_of_name(context, name);
    if (dialect)
        return strchr(name, '.') ? dialect->find_op(context, name) : NULL;
    OpInfo *unknown = NEW(context->arena, OpInfo);
    *unknown = (OpInfo){.name = name,
                        .code = -1,
                        .max_operands = ANY_COUNT,
                        .result_count = ANY_COUNT,
                        .region_count = ANY_COUNT,
                        .any_attributes = true};
    return unknown;
}

const OpInfo *op_info_find(Context *context, const char *name)
{
    const OpInfo *info = map_get(&context->op_infos, text_of(name));
    if (!info) {
        name = text_to_string(context->arena, text_of(name));
        info = find_uncached(context, name);
        *map_slot(context->arena, &context->op_infos, text_of(name)) = (void *)info;
    }
    return info;
}

bool op_in_dialect(const Op *op, const char *dialect)
{
    size_t size = strlen(dialect);
    return strncmp(op->info->name, dialect, size) == 0 && op->info->name[size] == '.';
}

const AttrSpec *op_attr_spec(const OpInfo *info, const char *name)
{
    for (const AttrSpec *spec = info->attributes; spec && spec->name; spec++)
        if (*spec->name == *name && string_equal(spec->name, name))
            return spec;
    return NULL;
}

const Attr *op_attr(const Op *op, const char *name)
{
    return attrs_find(op->attributes, name);
}

static const Attr *attr_of_kind(const Op *op, const char *name, AttrKind kind)
{
    const Attr *attr = op_attr(op, name);
    return attr && attr->kind == kind ? attr : NULL;
}

static double default_of(const Op *op, const char *name)
{
    const AttrSpec *spec = op_attr_spec(op->info, name);
    return spec ? spec->otherwise : 0;
}

bool op_bool(const Op *op, const char *name)
{
    const Attr *attr = attr_of_kind(op, name, ATTR_BOOL);
    return attr ? attr->integer != 0 : attr_of_kind(op, name, ATTR_UNIT) || default_of(op, name) != 0;
}

int64_t op_int(const Op *op, const char *name)
{
    const Attr *attr = attr_of_kind(op, name, ATTR_INT);
    return attr ? attr->integer : (int64_t)default_of(op, name);
}

double op_float(const Op *op, const char *name)
{
    const Attr *attr = attr_of_kind(op, name, ATTR_FLOAT);
    return attr ? attr->real : default_of(op, name);
}

const char *op_string(const Op *op, const char *name)
{
    const Attr *attr = op_attr(op, name);
    return attr && (attr->kind == ATTR_STRING || attr->kind == ATTR_SYMBOL) ? attr->text.data : "";
}

int op_choice(const Op *op, const char *name)
{
    const AttrSpec *spec = op_attr_spec(op->info, name);
    const Attr *attr = attr_of_kind(op, name, ATTR_STRING);
    if (!spec || !spec->choices)
        return -1;
    Text rest = text_of(spec->choices), choice;
    for (int index = 0; text_split(&rest, '|', &choice); index++)
        if (!attr || text_equal(choice, attr->text))
            return index;
    return -1;
}

Ints op_ints(const Op *op, const char *name)
{
    const Attr *attr = attr_of_kind(op, name, ATTR_INTS);
    return attr ? attr->ints : (Ints){0};
}

Element op_element(const Op *op, const char *name)
{
    const Attr *attr = attr_of_kind(op, name, ATTR_ELEMENT);
    return attr ? attr->element : (Element)default_of(op, name);
}

const Constant *op_constant(const Op *op, const char *name)
{
    const Attr *attr = attr_of_kind(op, name, ATTR_CONSTANT);
    return attr ? attr->constant : NULL;
}

bool op_error(Context *context, const Op *op, const char *format, ...)
{
    if (failed(context))
        return false;
    Buffer message = {.arena = context->arena};
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&message, format, arguments);
    va_end(arguments);
    return report_error(context->diagnostics, op->source, "'%s' %s", op->info->name, message.data);
}
