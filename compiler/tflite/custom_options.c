/* FlexBuffers are built from their leaves up: a value that does not fit its slot lies before it, and the slot
 * holds the distance back. A vector is its length, its slots, and unless it is typed a type byte for each. A
 * map is a vector with the place and width of its sorted keys in front. We write every slot 8 bytes wide. */
#include "compiler/tflite/custom_options.h"

#include "compiler/nn/custom_call.h"

#define CONFIG_KEY "backend_config"
#define SUBGRAPHS_KEY "called_computations"

enum { WIDTH = 8, WIDTH_CODE = 3, MAX_DEPTH = 64, MAX_NUMBERS = 1 << 24 };

typedef enum {
    FLEX_INT = 1,
    FLEX_UINT = 2,
    FLEX_FLOAT = 3,
    FLEX_KEY = 4,
    FLEX_STRING = 5,
    FLEX_MAP = 9,
    FLEX_VECTOR = 10,
    FLEX_INTS = 11,
    FLEX_FLOATS = 13,
    FLEX_BLOB = 25,
    FLEX_BOOL = 26,
} FlexType;

typedef struct {
    FlexType type;
    uint64_t bits; /* a scalar itself, or the position of any other value */
} Item;

typedef struct {
    Context *context;
    const char *source;
    Buffer out;
} Encoder;

static bool is_scalar(FlexType type)
{
    return type <= FLEX_FLOAT || type == FLEX_BOOL;
}

static void put_word(Encoder *e, uint64_t word)
{
    static const char zeros[WIDTH];
    buffer_append(&e->out, zeros, -e->out.size % WIDTH);
    buffer_append(&e->out, &word, WIDTH);
}

static void put_slot(Encoder *e, Item item)
{
    size_t position = e->out.size + -e->out.size % WIDTH;
    put_word(e, is_scalar(item.type) ? item.bits : position - item.bits);
}

static void put_type(Encoder *e, Item item)
{
    buffer_append(&e->out, &(uint8_t){(uint8_t)(item.type << 2 | WIDTH_CODE)}, 1);
}

static Item put_text(Encoder *e, FlexType type, Text text)
{
    if (type != FLEX_KEY)
        put_word(e, text.size);
    Item item = {type, e->out.size};
    buffer_append(&e->out, text.data, text.size);
    buffer_append(&e->out, "", 1);
    return item;
}

static Item put_vector(Encoder *e, FlexType type, const Item *items, size_t count)
{
    put_word(e, count);
    Item vector = {type, e->out.size};
    for (size_t i = 0; i < count; i++)
        put_slot(e, items[i]);
    for (size_t i = 0; i < count && (type == FLEX_VECTOR || type == FLEX_MAP); i++)
        put_type(e, items[i]);
    return vector;
}

static Item real_item(double real)
{
    Item item = {FLEX_FLOAT, 0};
    memcpy(&item.bits, &real, sizeof real);
    return item;
}

static Item put_constant(Encoder *e, const Constant *constant)
{
    int64_t count = type_count(constant->type);
    if (count > MAX_NUMBERS) {
        report_error(e->context->diagnostics, e->source,
                     "a custom call's attribute has more than %d numbers, the limit; make it an operand",
                     MAX_NUMBERS);
        return (Item){FLEX_INT, 0};
    }
    bool is_float = type_is_float(constant->type);
    Item *items = NEW_ARRAY(e->context->arena, Item, count);
    OpenConstant open = constant_open(e->context, constant);
    for (int64_t i = 0; i < count; i++)
        items[i] = is_float ? real_item(tensor_get_float(&open.tensor, i))
                            : (Item){FLEX_INT, (uint64_t)tensor_get_integer(&open.tensor, i)};
    constant_close(e->context, &open);
    return put_vector(e, is_float ? FLEX_FLOATS : FLEX_INTS, items, (size_t)count);
}

static Item put_attribute(Encoder *e, const Attr *attr);

/* Lists of numbers are typed vectors, as TensorFlow's converter writes them. */
static Item put_list(Encoder *e, const Attr *list)
{
    bool are_ints = list->kind == ATTR_INTS, are_floats = !are_ints;
    int count = are_ints ? list->ints.count : list->array.count;
    Item *items = NEW_ARRAY(e->context->arena, Item, count);
    for (int i = 0; i < count; i++) {
        items[i] = are_ints ? (Item){FLEX_INT, (uint64_t)list->ints.items[i]}
                            : put_attribute(e, list->array.items[i]);
        are_floats &= items[i].type == FLEX_FLOAT;
    }
    return put_vector(e, are_ints ? FLEX_INTS : are_floats ? FLEX_FLOATS : FLEX_VECTOR, items, (size_t)count);
}

static Item put_map(Encoder *e, Attrs entries)
{
    size_t count = (size_t)entries.count;
    Item *keys = NEW_ARRAY(e->context->arena, Item, 2 * count), *values = keys + count;
    for (size_t i = 0; i < count; i++) {
        keys[i] = put_text(e, FLEX_KEY, text_of(entries.items[i].name));
        values[i] = put_attribute(e, entries.items[i].value);
    }
    put_slot(e, put_vector(e, FLEX_KEY, keys, count));
    put_word(e, WIDTH);
    return put_vector(e, FLEX_MAP, values, count);
}

static Item put_attribute(Encoder *e, const Attr *attr)
{
    Text text;
    if (custom_call_attribute_text(attr, &text)) {
        /* A string has to be UTF-8. */
        bool is_ascii = true;
        for (size_t i = 0; i < text.size; i++)
            is_ascii &= !(text.data[i] & 0x80);
        bool is_text = is_ascii || text_is(text, string_printable(e->context->arena, text.data));
        return put_text(e, is_text ? FLEX_STRING : FLEX_BLOB, text);
    }
    switch (attr->kind) {
    case ATTR_INT:
        return (Item){FLEX_INT, (uint64_t)attr->integer};
    case ATTR_FLOAT:
        return real_item(attr->real);
    case ATTR_INTS:
    case ATTR_ARRAY:
        return put_list(e, attr);
    case ATTR_DICTIONARY:
        return put_map(e, attr->dictionary);
    case ATTR_CONSTANT:
        return put_constant(e, attr->constant);
    default:
        return (Item){FLEX_BOOL, attr->kind == ATTR_UNIT || attr->integer};
    }
}

Text custom_options_encode(Context *context, const char *source, CustomOptions options)
{
    Attrs entries = options.attributes;
    if (!entries.count && !options.subgraphs.count)
        return options.config;
    if (attrs_find(entries, SUBGRAPHS_KEY) || (options.config.size && attrs_find(entries, CONFIG_KEY)))
        report_error(context->diagnostics, source,
                     "TFLite keeps the names '" CONFIG_KEY "' and '" SUBGRAPHS_KEY
                     "' for itself; rename the custom call's attribute");
    if (options.config.size)
        entries = attrs_with(context, entries, CONFIG_KEY, attr_bytes(context, options.config));
    if (options.subgraphs.count)
        entries = attrs_with(context, entries, SUBGRAPHS_KEY, attr_ints(context, options.subgraphs));
    Encoder e = {context, source, {.arena = context->arena}};
    Item root = put_map(&e, entries);
    put_slot(&e, root);
    put_type(&e, root);
    buffer_append(&e.out, &(uint8_t){WIDTH}, 1);
    return (Text){e.out.data, e.out.size};
}

typedef struct {
    Context *context;
    Text bytes;
    uint64_t allowance; /* values may be shared, so what is read is limited to a multiple of the size */
    bool is_bad;
} Decoder;

enum { MAX_VISITS = 16 };

static bool claim(Decoder *d, uint64_t position, uint64_t count, uint64_t width)
{
    d->is_bad |= position > d->bytes.size || count > (d->bytes.size - position) / width ||
                 count * width >= d->allowance;
    if (!d->is_bad)
        d->allowance -= count * width;
    return !d->is_bad;
}

static uint64_t get_word(Decoder *d, uint64_t position, uint64_t width)
{
    uint64_t word = 0;
    d->is_bad |= width != 1 && width != 2 && width != 4 && width != 8;
    if (!d->is_bad && claim(d, position, 1, width))
        memcpy(&word, d->bytes.data + position, width);
    return word;
}

static uint64_t follow(Decoder *d, uint64_t slot, uint64_t width)
{
    return slot - get_word(d, slot, width);
}

static const Attr *get_scalar(Decoder *d, FlexType type, uint64_t word, uint64_t width)
{
    if (type == FLEX_BOOL)
        return attr_bool(d->context, word != 0);
    if (type == FLEX_FLOAT) {
        union {
            uint64_t word;
            float narrow;
            double wide;
        } number = {word};
        d->is_bad |= width < sizeof(float);
        double real = width == sizeof(float) ? number.narrow : number.wide;
        return attr_typed_float(d->context, (float)real == real ? ELEMENT_F32 : ELEMENT_F64, real);
    }
    uint64_t sign = type == FLEX_INT ? UINT64_C(1) << (8 * width - 1) : 0;
    return attr_int(d->context, (int64_t)((word ^ sign) - sign));
}

static const char *get_key(Decoder *d, uint64_t position)
{
    size_t size = claim(d, position, 1, 1) ? strnlen(d->bytes.data + position, d->bytes.size - position) : 0;
    return claim(d, position, size + 1, 1) ? d->bytes.data + position : "";
}

static const Attr *get_value(Decoder *d, uint64_t slot, uint64_t slot_width, uint64_t packed, int depth);

static const Attr *get_vector(Decoder *d, FlexType type, uint64_t position, uint64_t width, int depth)
{
    Arena *arena = d->context->arena;
    uint64_t count = get_word(d, position - width, width);
    d->is_bad |= count > MAX_NUMBERS;
    if (!claim(d, position, count, width))
        return NULL;
    const Attr **items = NEW_ARRAY(arena, const Attr *, count);
    for (uint64_t i = 0; i < count && !d->is_bad; i++) {
        uint64_t packed = type >= FLEX_INTS ? (uint64_t)(type - FLEX_INTS + FLEX_INT) << 2
                                            : get_word(d, position + count * width + i, 1);
        items[i] = get_value(d, position + i * width, width, packed, depth + 1);
    }
    if (type != FLEX_MAP)
        return d->is_bad ? NULL : attr_array(d->context, items, (int)count);
    uint64_t keys = follow(d, position - 3 * width, width),
             key_width = get_word(d, position - 2 * width, width);
    NamedAttr *entries = NEW_ARRAY(arena, NamedAttr, count);
    for (uint64_t i = 0; i < count && !d->is_bad; i++) {
        entries[i] = (NamedAttr){get_key(d, follow(d, keys + i * key_width, key_width)), items[i]};
        d->is_bad |= !entries[i].name[0];
    }
    return d->is_bad ? NULL : attr_dictionary(d->context, (Attrs){entries, (int)count});
}

static const Attr *get_value(Decoder *d, uint64_t slot, uint64_t slot_width, uint64_t packed, int depth)
{
    FlexType type = (FlexType)(packed >> 2);
    uint64_t word = get_word(d, slot, slot_width), position = slot - word, width = 1U << (packed & 3);
    if (d->is_bad)
        return NULL;
    if (type && is_scalar(type))
        return get_scalar(d, type, word, slot_width);
    if (type == FLEX_STRING || type == FLEX_BLOB) {
        uint64_t size = get_word(d, position - width, width);
        return claim(d, position, size, 1) ? attr_bytes(d->context, (Text){d->bytes.data + position, size})
                                           : NULL;
    }
    d->is_bad |= type < FLEX_MAP || type > FLEX_FLOATS || depth > MAX_DEPTH;
    return d->is_bad ? NULL : get_vector(d, type, position, width, depth);
}

CustomOptions custom_options_decode(Context *context, const char *source, Text bytes)
{
    CustomOptions opaque = {.config = bytes};
    if (!bytes.size || !memmem(bytes.data, bytes.size, SUBGRAPHS_KEY, sizeof SUBGRAPHS_KEY))
        return opaque;
    Decoder d = {context, bytes, MAX_VISITS * (uint64_t)bytes.size, false};
    uint64_t width = get_word(&d, bytes.size - 1, 1), packed = get_word(&d, bytes.size - 2, 1);
    const Attr *root = get_value(&d, bytes.size - 2 - width, width, packed, 0);
    Attrs entries = !d.is_bad && root->kind == ATTR_DICTIONARY ? root->dictionary : NO_ATTRS;
    const Attr *subgraphs = attrs_find(entries, SUBGRAPHS_KEY), *config = attrs_find(entries, CONFIG_KEY);
    if (d.is_bad || (subgraphs && subgraphs->kind != ATTR_INTS))
        report_error(context->diagnostics, source,
                     "the file is corrupt: a custom operator's '" SUBGRAPHS_KEY "' cannot be read");
    if (!subgraphs || failed(context))
        return opaque;
    entries = attrs_with(context, entries, SUBGRAPHS_KEY, NULL);
    if (!config || config->kind != ATTR_STRING)
        return (CustomOptions){.attributes = entries, .subgraphs = subgraphs->ints};
    return (CustomOptions){config->text, attrs_with(context, entries, CONFIG_KEY, NULL), subgraphs->ints};
}
