#include "compiler/ir/attribute.h"

#include <stdlib.h>

Shape shape_of_ints(Ints ints)
{
    Shape shape = SCALAR_SHAPE;
    for (int i = 0; i < ints.count && i <= MAX_RANK; i++)
        shape_append(&shape, ints.items[i]);
    return shape;
}

bool ints_equal(Ints a, Ints b)
{
    return a.count == b.count &&
           (a.count <= 0 || memcmp(a.items, b.items, (size_t)a.count * sizeof *a.items) == 0);
}

bool ints_contain(Ints ints, int64_t value)
{
    for (int i = 0; i < ints.count; i++)
        if (ints.items[i] == value)
            return true;
    return false;
}

bool ints_all(Ints ints, int64_t value)
{
    for (int i = 0; i < ints.count; i++)
        if (ints.items[i] != value)
            return false;
    return true;
}

int64_t ints_at(Ints ints, int index, int64_t otherwise)
{
    return index >= 0 && index < ints.count ? ints.items[index] : otherwise;
}

static const Attr *keep(Context *context, Attr attr)
{
    return arena_copy(context->arena, &attr, sizeof attr);
}

static const Attr *keep_text(Context *context, AttrKind kind, Text text)
{
    return keep(context, (Attr){.kind = kind, .text = {text_to_string(context->arena, text), text.size}});
}

const Attr *attr_unit(Context *context)
{
    return keep(context, (Attr){.kind = ATTR_UNIT});
}

const Attr *attr_bool(Context *context, bool value)
{
    return keep(context, (Attr){.kind = ATTR_BOOL, .integer = value});
}

const Attr *attr_int(Context *context, int64_t value)
{
    return attr_typed_int(context, ELEMENT_I64, value);
}

const Attr *attr_typed_int(Context *context, Element element, int64_t value)
{
    return keep(context, (Attr){.kind = ATTR_INT, .element = element, .integer = value});
}

const Attr *attr_float(Context *context, double value)
{
    return attr_typed_float(context, ELEMENT_F32, value);
}

const Attr *attr_typed_float(Context *context, Element element, double value)
{
    Scalar scalar;
    Tensor rounded = scalar_tensor(&scalar, element);
    tensor_set_float(&rounded, 0, value);
    return keep(context,
                (Attr){.kind = ATTR_FLOAT, .element = element, .real = tensor_get_float(&rounded, 0)});
}

const Attr *attr_string(Context *context, const char *value)
{
    return keep_text(context, ATTR_STRING, text_of(value));
}

const Attr *attr_bytes(Context *context, Text value)
{
    return keep_text(context, ATTR_STRING, value);
}

const Attr *attr_ints(Context *context, Ints values)
{
    values.count = values.count < 0 ? 0 : values.count;
    values.items = arena_copy(context->arena, values.items, (size_t)values.count * sizeof *values.items);
    return keep(context, (Attr){.kind = ATTR_INTS, .ints = values});
}

const Attr *attr_dense_array(Context *context, Element element, Ints values)
{
    Ints copy = attr_ints(context, values)->ints;
    return keep(context, (Attr){.kind = ATTR_INTS, .element = element, .is_dense = true, .ints = copy});
}

const Attr *attr_array(Context *context, const Attr *const *items, int count)
{
    int64_t *numbers = NEW_ARRAY(context->arena, int64_t, count);
    for (int i = 0; i < count; i++) {
        if (items[i]->kind != ATTR_INT || items[i]->element != ELEMENT_I64) {
            items = arena_copy(context->arena, items, (size_t)count * sizeof(Attr *));
            return keep(context, (Attr){.kind = ATTR_ARRAY, .array = {items, count}});
        }
        numbers[i] = items[i]->integer;
    }
    return keep(context, (Attr){.kind = ATTR_INTS, .ints = {numbers, count}});
}

const Attr *attr_dictionary(Context *context, Attrs entries)
{
    return keep(context, (Attr){.kind = ATTR_DICTIONARY, .dictionary = attrs_normalize(context, entries)});
}

const Attr *attr_type(Context *context, const Type *type)
{
    return keep(context, (Attr){.kind = ATTR_TYPE, .type = type});
}

const Attr *attr_element(Context *context, Element element)
{
    return keep(context, (Attr){.kind = ATTR_ELEMENT, .element = element});
}

const Attr *attr_symbol(Context *context, const char *name)
{
    return keep_text(context, ATTR_SYMBOL, text_of(name));
}

const Attr *attr_constant(Context *context, const Constant *constant)
{
    return keep(context, (Attr){.kind = ATTR_CONSTANT, .constant = constant});
}

const Attr *attr_opaque(Context *context, const char *text)
{
    return keep_text(context, ATTR_OPAQUE, text_of(text));
}

/* By name, and then by place in the list, which makes the sort stable. */
static int compare_entries(const void *left, const void *right)
{
    const NamedAttr *a = *(const NamedAttr *const *)left, *b = *(const NamedAttr *const *)right;
    int order = strcmp(a->name, b->name);
    return order ? order : (a > b) - (a < b);
}

static void sort_few(const NamedAttr **order, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        const NamedAttr *entry = order[i];
        size_t place = i;
        for (; place && strcmp(order[place - 1]->name, entry->name) > 0; place--)
            order[place] = order[place - 1];
        order[place] = entry;
    }
}

Attrs attrs_normalize(Context *context, Attrs attrs)
{
    const NamedAttr *few[16], **order = few;
    if (attrs.count <= 0)
        return NO_ATTRS;
    if ((size_t)attrs.count > COUNT_OF(few))
        order = NEW_ARRAY(context->arena, const NamedAttr *, attrs.count);
    size_t count = 0;
    for (int i = 0; i < attrs.count; i++)
        if (attrs.items[i].name)
            order[count++] = &attrs.items[i];
    if (order == few)
        sort_few(few, count);
    else
        qsort((void *)order, count, sizeof(NamedAttr *), compare_entries);
    NamedAttr *sorted = NEW_ARRAY(context->arena, NamedAttr, count);
    int kept = 0;
    for (size_t i = 0; i < count; i++)
        if (order[i]->value && (i + 1 == count || !string_equal(order[i]->name, order[i + 1]->name)))
            sorted[kept++] = *order[i];
    return (Attrs){sorted, kept};
}

Attrs attrs_with(Context *context, Attrs attrs, const char *name, const Attr *value)
{
    NamedAttr *items = NEW_ARRAY(context->arena, NamedAttr, attrs.count + 1);
    for (int i = 0; i < attrs.count; i++)
        items[i] = attrs.items[i];
    items[attrs.count] = (NamedAttr){name, value};
    return attrs_normalize(context, (Attrs){items, attrs.count + 1});
}

const Attr *attrs_find(Attrs attrs, const char *name)
{
    for (int i = 0; i < attrs.count; i++)
        if (attrs.items[i].name && *attrs.items[i].name == *name && string_equal(attrs.items[i].name, name))
            return attrs.items[i].value;
    return NULL;
}

/* The bytes that tell one attribute from another of its kind, for the kinds that hold no others. */
static Text payload(const Attr *attr)
{
    switch (attr->kind) {
    case ATTR_BOOL:
    case ATTR_INT:
    case ATTR_FLOAT:
        return (Text){(const char *)&attr->integer, sizeof attr->integer};
    case ATTR_STRING:
    case ATTR_SYMBOL:
    case ATTR_OPAQUE:
        return attr->text;
    case ATTR_INTS:
        return (Text){(const char *)attr->ints.items, (size_t)attr->ints.count * sizeof(int64_t)};
    case ATTR_TYPE:
    case ATTR_CONSTANT:
        return (Text){(const char *)&attr->type, sizeof(void *)};
    case ATTR_ARRAY:
        return (Text){(const char *)&attr->array.count, sizeof attr->array.count};
    default:
        return (Text){0};
    }
}

bool attr_equal(const Attr *a, const Attr *b)
{
    if (a == b)
        return true;
    if (!a || !b || a->kind != b->kind || a->element != b->element || a->is_dense != b->is_dense ||
        !text_equal(payload(a), payload(b)))
        return false;
    for (int i = 0; a->kind == ATTR_ARRAY && i < a->array.count; i++)
        if (!attr_equal(a->array.items[i], b->array.items[i]))
            return false;
    return a->kind != ATTR_DICTIONARY || attrs_equal(a->dictionary, b->dictionary);
}

bool attrs_equal(Attrs a, Attrs b)
{
    if (a.count != b.count)
        return false;
    for (int i = 0; i < a.count; i++)
        if (!string_equal(a.items[i].name, b.items[i].name) ||
            !attr_equal(a.items[i].value, b.items[i].value))
            return false;
    return true;
}

static void attr_append_key(Buffer *key, const Attr *attr)
{
    Text bytes = payload(attr);
    uint64_t head = (uint64_t)bytes.size << 16 | (uint64_t)attr->is_dense << 15 | (uint64_t)attr->kind << 8 |
                    attr->element;
    buffer_append(key, &head, sizeof head);
    buffer_append(key, bytes.data, bytes.size);
    for (int i = 0; attr->kind == ATTR_ARRAY && i < attr->array.count; i++)
        attr_append_key(key, attr->array.items[i]);
    if (attr->kind == ATTR_DICTIONARY)
        attrs_append_key(key, attr->dictionary);
}

void attrs_append_key(Buffer *key, Attrs attrs)
{
    buffer_append(key, &attrs.count, sizeof attrs.count);
    for (int i = 0; i < attrs.count; i++) {
        buffer_append(key, attrs.items[i].name, strlen(attrs.items[i].name) + 1);
        attr_append_key(key, attrs.items[i].value);
    }
}
