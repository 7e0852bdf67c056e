/* Types, attributes and resources. */
#include <math.h>

#include "compiler/ir/parser.h"

static Element element_named(Text name)
{
    if (text_starts_with(name, "si"))
        name = (Text){name.data + 1, name.size - 1};
    Element element = 0;
    while (element < ELEMENT_OPAQUE && !text_is(name, element_info[element].name))
        element++;
    return element;
}

/* A name with an optional sigil and body, such as !tf_type.resource<tensor<f32>>, kept as it is. */
static const char *parse_opaque(Parser *p, const char *what)
{
    char sigil = scan_peek(p);
    const char *start = p->next;
    p->next += sigil == '!' || sigil == '#';
    if (!scan_identifier(p).size)
        scan_error(p, start, "expected %s", what);
    if (p->next < p->end && *p->next == '<')
        scan_balanced(p);
    return failed(p->context) ? "none"
                              : text_to_string(p->context->arena, (Text){start, (size_t)(p->next - start)});
}

static double parse_double(Parser *p)
{
    Scalar scalar;
    Tensor number = scalar_tensor(&scalar, ELEMENT_F64);
    read_element(p, scan_number(p), &number, 0);
    return scalar.data.f64;
}

/* After "!quant.uniform": <i8<-127:127>:f32:0, {0.5:3, 0.25}> */
static const Type *parse_quantized(Parser *p, Shape shape)
{
    Arena *arena = p->context->arena;
    scan_expect(p, "<");
    Text name = scan_identifier(p);
    Element storage = element_named(name);
    if (storage == ELEMENT_OPAQUE && text_starts_with(name, "u"))
        storage = element_named(text_of(string_format(arena, "ui%.*s", (int)name.size - 1, name.data + 1)));
    if (!element_info[storage].is_integer)
        scan_error(p, name.data, "expected a storage type such as i8 or u8");
    if (scan_peek(p) == '<')
        scan_balanced(p);
    if (scan_expect(p, ":") && !scan_keyword(p, "f32"))
        scan_error(p, p->next, "expected f32");
    int64_t axis = scan_accept(p, ":") ? scan_integer(p) : -1;
    VECTOR(double) scales = {0};
    VECTOR(int64_t) zero_points = {0};
    scan_expect(p, ",");
    bool is_list = axis != -1 && scan_expect(p, "{");
    do {
        PUSH(arena, scales, parse_double(p));
        if (!isfinite(scales.items[scales.count - 1]))
            scan_error(p, name.data, "a scale must be finite");
        PUSH(arena, zero_points, scan_accept(p, ":") ? scan_integer(p) : 0);
    } while (is_list && scan_list_next(p, "}"));
    scan_expect(p, ">");
    if (is_list &&
        (axis < 0 || axis >= shape.rank || axis >= MAX_RANK || shape.dims[axis] != (int64_t)scales.count))
        scan_error(p, name.data, "expected one scale for each index on the quantized axis");
    if (failed(p->context))
        return type_tensor(p->context, ELEMENT_I8, UNRANKED_SHAPE);
    return type_quantized(p->context, storage, shape,
                          &(Quantization){(int)axis, scales.count, scales.items, zero_points.items});
}

static Shape parse_dimensions(Parser *p)
{
    Shape shape = SCALAR_SHAPE;
    if (scan_accept(p, "*x"))
        return UNRANKED_SHAPE;
    while (scan_peek(p) == '?' || ascii_is_digit(scan_peek(p))) {
        int64_t dim = DYNAMIC;
        const char *start = p->next;
        while (p->next < p->end && ascii_is_digit(*p->next))
            p->next++;
        if (!text_to_integer((Text){start, (size_t)(p->next - start)}, &dim) &&
            (p->next > start || !scan_accept(p, "?")))
            scan_error(p, start, "this size is too large");
        shape_append(&shape, dim);
        scan_expect(p, "x");
    }
    return shape;
}

const Type *parse_type(Parser *p)
{
    if (!scan_keyword(p, "tensor"))
        return type_other(p->context, parse_opaque(p, "a type"));
    scan_expect(p, "<");
    Shape shape = parse_dimensions(p);
    const Type *type;
    if (scan_accept(p, "!quant.uniform")) {
        type = parse_quantized(p, shape);
    } else {
        const char *start = p->next, *name = parse_opaque(p, "an element type");
        Element element = element_named(text_of(name));
        if (element == ELEMENT_OPAQUE && !strpbrk(name, "!<") && !string_equal(name, "index") &&
            !text_starts_with(text_of(name), "f8E"))
            scan_error(p, start, "unknown element type '%s'", name);
        type = element == ELEMENT_OPAQUE ? type_opaque_tensor(p->context, name, shape)
                                         : type_tensor(p->context, element, shape);
    }
    scan_expect(p, ">");
    return type;
}

static void parse_nested_elements(Parser *p, const Tensor *tensor, int axis, int64_t *index)
{
    const Shape *shape = &tensor->type->shape;
    if (axis == shape->rank) {
        read_element(p, scan_number(p), tensor, (*index)++);
        return;
    }
    scan_expect(p, "[");
    for (int64_t i = 0; i < shape->dims[axis] && !failed(p->context); i++) {
        if (i && !scan_accept(p, ","))
            scan_error(p, p->next, "expected %lld elements along axis %d", (long long)shape->dims[axis],
                       axis);
        else
            parse_nested_elements(p, tensor, axis + 1, index);
    }
    if (!scan_accept(p, "]"))
        scan_error(p, p->next, "expected ']' after the %lld elements of axis %d",
                   (long long)shape->dims[axis], axis);
}

static const Constant *constant_of_bytes(Parser *p, const char *place, const Type *type, Text bytes)
{
    if (bytes.size != type_bytes(type)) {
        scan_error(p, place, "%s needs %zu bytes of data, not %zu", type->text, type_bytes(type), bytes.size);
        return NULL;
    }
    for (size_t i = 0; type->element == ELEMENT_BOOL && i < bytes.size; i++)
        ((char *)bytes.data)[i] = (char)(bytes.data[i] != 0);
    return constant_view(p->context, type, bytes.data);
}

/* MLIR packs bools eight to a byte, the first in the lowest bit. */
static Text unpack_bits(Arena *arena, Text bits, size_t count)
{
    char *bytes = arena_allocate(arena, count, 1);
    for (size_t i = 0; i < count; i++)
        bytes[i] = (char)((unsigned char)bits.data[i / 8] >> i % 8 & 1);
    return (Text){bytes, count};
}

/* The cursor stands after "dense<", and `size` bytes on is the end of the elements. */
static const Constant *parse_elements(Parser *p, const Type *type, size_t size)
{
    char first = scan_peek(p);
    const char *start = p->next;
    if (first == '"') {
        Text bytes = scan_hex_string(p);
        if (bytes.size == element_info[type->element].size && type->element != ELEMENT_BOOL)
            return constant_splat(p->context, type, bytes.data);
        if (type->element == ELEMENT_BOOL && type_bytes(type) > 1 && bytes.size == (type_bytes(type) + 7) / 8)
            bytes = unpack_bits(p->context->arena, bytes, type_bytes(type));
        return constant_of_bytes(p, start, type, bytes);
    }
    if (first == '>' && type_count(type) == 0)
        return constant_view(p->context, type, "");
    if (first != '[') {
        Scalar scalar;
        Tensor element = scalar_tensor(&scalar, type->element);
        read_element(p, scan_number(p), &element, 0);
        return constant_splat(p->context, type, element.data);
    }
    if ((uint64_t)type_count(type) > size) {
        scan_error(p, start, "too few elements for %s", type->text);
        return NULL;
    }
    Tensor tensor = {type, arena_allocate(p->context->arena, type_bytes(type), 1)};
    parse_nested_elements(p, &tensor, 0, &(int64_t){0});
    return constant_view(p->context, type, tensor.data);
}

static const Constant *parse_resource(Parser *p, const Type *type)
{
    Context *context = p->context;
    const char *start = p->next, *name = scan_name(p);
    const Text *blob = map_get(&p->blobs, text_of(name));
    if (string_equal(name, "__elided__"))
        return constant_elided(context, type, name);
    Text key = text_of(string_format(context->arena, "%s %s", type->text, name));
    Constant *constant = map_get(&p->resources, key);
    if (constant)
        return constant;
    constant =
        (Constant *)(blob ? constant_of_bytes(p, start, type, *blob) : constant_elided(context, type, NULL));
    *map_slot(context->arena, &p->resources, key) = constant;
    void **taken = map_slot(context->arena, &context->constant_names, text_of(name));
    if (constant && !*taken) {
        constant->name = name;
        *taken = NEW(context->arena, size_t);
    }
    return constant;
}

/* The type comes after the elements, so they are passed over first and read when it is known. */
static const Attr *parse_constant(Parser *p, const char *start, bool is_resource)
{
    if (scan_peek(p) != '<')
        scan_expect(p, "<");
    const char *body = p->next;
    scan_balanced(p);
    size_t size = (size_t)(p->next - body);
    scan_expect(p, ":");
    const Type *type = parse_type(p);
    const char *after = p->next;
    if (!failed(p->context) && type->is_tensor && type->element == ELEMENT_OPAQUE)
        return attr_opaque(p->context,
                           text_to_string(p->context->arena, (Text){start, (size_t)(after - start)}));
    if (!type_is_static(type) || type->quantization)
        scan_error(p, start, "a constant needs a tensor type of known sizes and plain elements");
    if (failed(p->context))
        return attr_unit(p->context);
    p->next = body + 1;
    const Constant *constant = is_resource ? parse_resource(p, type) : parse_elements(p, type, size);
    if (!scan_expect(p, ">") || !constant)
        return attr_unit(p->context);
    p->next = after;
    return attr_constant(p->context, constant);
}

static const Attr *parse_number(Parser *p)
{
    Text number = scan_number(p);
    Element element = memchr(number.data, '.', number.size) ? ELEMENT_F64 : ELEMENT_I64;
    if (scan_accept(p, ":")) {
        Text name = scan_identifier(p);
        element = text_is(name, "index") ? ELEMENT_I64 : element_named(name);
        if (element == ELEMENT_OPAQUE)
            scan_error(p, name.data, "expected the type of the number");
    }
    Scalar scalar;
    Tensor tensor = scalar_tensor(&scalar, element);
    read_element(p, number, &tensor, 0);
    if (element_info[element].is_float)
        return attr_typed_float(p->context, element, tensor_get_float(&tensor, 0));
    if (element == ELEMENT_BOOL)
        return attr_bool(p->context, scalar.data.u8);
    return attr_typed_int(p->context, element, tensor_get_integer(&tensor, 0));
}

static const Attr *parse_array(Parser *p)
{
    VECTOR(const Attr *) items = {0};
    FOR_EACH_ITEM(p, "[", "]")
        PUSH(p->context->arena, items, parse_attribute(p));
    return attr_array(p->context, items.items, (int)items.count);
}

/* After "array": <i64: 1, 2>. NULL, with the cursor anywhere, for an array of floats. */
static const Attr *parse_dense_array(Parser *p)
{
    scan_expect(p, "<");
    Element element = element_named(scan_identifier(p));
    if (element != ELEMENT_BOOL && !element_info[element].is_integer)
        return NULL;
    VECTOR(int64_t) items = {0};
    for (bool more = scan_accept(p, ":"); more; more = scan_accept(p, ",")) {
        Scalar scalar;
        Tensor item = scalar_tensor(&scalar, element);
        read_element(p, scan_number(p), &item, 0);
        PUSH(p->context->arena, items, tensor_get_integer(&item, 0));
    }
    scan_expect(p, ">");
    return attr_dense_array(p->context, element, (Ints){items.items, (int)items.count});
}

/* Only a generic func.func has one, and its body says the same. */
static const Attr *parse_function_type(Parser *p)
{
    const char *start = p->next;
    scan_balanced(p);
    scan_expect(p, "->");
    if (scan_peek(p) == '(')
        scan_balanced(p);
    else
        parse_type(p);
    return attr_opaque(p->context,
                       text_to_string(p->context->arena, (Text){start, (size_t)(p->next - start)}));
}

static const Attr *parse_word_attribute(Parser *p)
{
    Context *context = p->context;
    Text word = scan_identifier(p);
    if (text_is(word, "true") || text_is(word, "false"))
        return attr_bool(context, word.size == 4);
    if (text_is(word, "unit"))
        return attr_unit(context);
    if (text_is(word, "dense") || text_is(word, "dense_resource"))
        return parse_constant(p, word.data, !text_is(word, "dense"));
    if (element_named(word) != ELEMENT_OPAQUE)
        return attr_element(context, element_named(word));
    bool has_body = word.size && p->next < p->end && *p->next == '<';
    const Attr *array = text_is(word, "array") ? parse_dense_array(p) : NULL;
    if (array || failed(context))
        return array ? array : attr_unit(context);
    p->next = word.data;
    if (text_is(word, "tensor") || text_is(word, "complex") || text_is(word, "none") || scan_peek(p) == '!')
        return attr_type(context, parse_type(p));
    if (!has_body && scan_peek(p) != '#')
        scan_error(p, word.data, "expected an attribute's value");
    const char *text = parse_opaque(p, "an attribute's value");
    if (text[0] != '#' || strpbrk(text, ".<"))
        return attr_opaque(context, text);
    /* Aliases of aliases could double the printed text at each step. */
    const Attr *aliased = p->in_alias ? NULL : map_get(&p->aliases, text_of(text + 1));
    if (!aliased)
        scan_error(p, word.data,
                   p->in_alias ? "an alias cannot use another, %s" : "%s is not defined before this", text);
    return aliased ? aliased : attr_unit(context);
}

const Attr *parse_attribute(Parser *p)
{
    const Attr *attr;
    scan_descend(p);
    char first = scan_peek(p);
    if (first == '"')
        attr = attr_bytes(p->context, scan_string(p));
    else if (first == '[')
        attr = parse_array(p);
    else if (first == '{')
        attr = attr_dictionary(p->context, parse_dictionary(p));
    else if (first == '(')
        attr = parse_function_type(p);
    else if (first == '-' || ascii_is_digit(first))
        attr = parse_number(p);
    else if (scan_accept(p, "@"))
        attr = attr_symbol(p->context, scan_name(p));
    else
        attr = parse_word_attribute(p);
    p->depth--;
    return attr;
}

Attrs parse_dictionary(Parser *p)
{
    VECTOR(NamedAttr) entries = {0};
    FOR_EACH_ITEM(p, "{", "}") {
        const char *name = scan_name(p);
        const Attr *value = scan_accept(p, "=") ? parse_attribute(p) : attr_unit(p->context);
        PUSH(p->context->arena, entries, (NamedAttr){name, value});
    }
    return (Attrs){entries.items, (int)entries.count};
}

/* name: "0x..." or name: { ... }, at any depth. A blob's first four bytes give its alignment. */
static void parse_resource_entry(Parser *p)
{
    const char *name = scan_name(p);
    scan_expect(p, ":");
    scan_descend(p);
    if (scan_peek(p) == '{') {
        FOR_EACH_ITEM(p, "{", "}")
            parse_resource_entry(p);
    } else if (p->end - p->next > 10 && text_starts_with((Text){p->next, 3}, "\"0x")) {
        Text bytes = scan_hex_string(p);
        Text data = bytes.size < 4 ? text_of("") : (Text){bytes.data + 4, bytes.size - 4};
        *map_slot(p->context->arena, &p->blobs, text_of(name)) =
            arena_copy(p->context->arena, &data, sizeof data);
    } else {
        parse_attribute(p);
    }
    p->depth--;
}

void parse_resources(Parser *p)
{
    const char *start = p->next, *section = memmem(start, (size_t)(p->end - start), "\n{-#", 4);
    if (!section)
        return;
    p->next = section;
    FOR_EACH_ITEM(p, "{-#", "#-}")
        parse_resource_entry(p);
    p->next = start;
    p->end = section;
}
