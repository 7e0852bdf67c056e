/* Attributes are immutable and may be shared between ops. */
#pragma once

#include "compiler/ir/constant.h"

typedef enum {
    ATTR_UNIT,
    ATTR_BOOL,
    ATTR_INT,
    ATTR_FLOAT,
    ATTR_STRING,
    ATTR_INTS,  /* [1, 2] or array<i64: 1, 2>, and also every empty array */
    ATTR_ARRAY, /* any other array */
    ATTR_DICTIONARY,
    ATTR_TYPE,
    ATTR_ELEMENT, /* f32 */
    ATTR_SYMBOL,
    ATTR_CONSTANT,
    ATTR_OPAQUE, /* MLIR text, kept as it is */
} AttrKind;

typedef struct Attr Attr;

typedef struct {
    const char *name;
    const Attr *value;
} NamedAttr;

typedef struct {
    const NamedAttr *items;
    int count;
} Attrs;

typedef struct {
    const int64_t *items;
    int count;
} Ints;

/* An entry whose value is NULL is left out. */
#define ATTRS(...) \
    ((Attrs){(const NamedAttr[]){__VA_ARGS__}, (int)COUNT_OF(((const NamedAttr[]){__VA_ARGS__}))})
#define NO_ATTRS ((Attrs){0})
#define INTS(...) ((Ints){(const int64_t[]){__VA_ARGS__}, (int)COUNT_OF(((const int64_t[]){__VA_ARGS__}))})

static inline Ints ints_of_shape(const Shape *shape)
{
    return (Ints){shape->dims, shape->rank < 0 ? 0 : shape->rank > MAX_RANK ? MAX_RANK : shape->rank};
}

Shape shape_of_ints(Ints ints);
bool ints_equal(Ints a, Ints b);
bool ints_contain(Ints ints, int64_t value);
bool ints_all(Ints ints, int64_t value); /* true of an empty list */
/* For lists, such as strides, whose absence means one value throughout. */
int64_t ints_at(Ints ints, int index, int64_t otherwise);

struct Attr {
    AttrKind kind;
    Element element; /* the type of an int, a float or a dense array; the value of an ATTR_ELEMENT */
    bool is_dense;   /* an ATTR_INTS that is written array<i64: 1, 2> */
    union {
        int64_t integer; /* also of a bool */
        double real;
        Text text; /* of a string, a symbol or opaque text; terminated */
        Ints ints;
        struct {
            const Attr *const *items;
            int count;
        } array;
        Attrs dictionary; /* sorted by name */
        const Type *type;
        const Constant *constant;
    };
};

/* Lists and text are copied; the names in a dictionary are not. */
const Attr *attr_unit(Context *context);
const Attr *attr_bool(Context *context, bool value);
const Attr *attr_int(Context *context, int64_t value);
const Attr *attr_typed_int(Context *context, Element element, int64_t value);
const Attr *attr_float(Context *context, double value); /* rounded to f32 */
const Attr *attr_typed_float(Context *context, Element element, double value);
const Attr *attr_string(Context *context, const char *value);
const Attr *attr_bytes(Context *context, Text value);
const Attr *attr_ints(Context *context, Ints values);
const Attr *attr_dense_array(Context *context, Element element, Ints values);  /* of integers or bools */
const Attr *attr_array(Context *context, const Attr *const *items, int count); /* ATTR_INTS where it can be */
const Attr *attr_dictionary(Context *context, Attrs entries);
const Attr *attr_type(Context *context, const Type *type);
const Attr *attr_element(Context *context, Element element);
const Attr *attr_symbol(Context *context, const char *name);
const Attr *attr_constant(Context *context, const Constant *constant);
const Attr *attr_opaque(Context *context, const char *text);

/* A sorted copy without NULL values; of two entries with one name, the later counts. */
Attrs attrs_normalize(Context *context, Attrs attrs);
/* Likewise, with one entry set, or with NULL removed. */
Attrs attrs_with(Context *context, Attrs attrs, const char *name, const Attr *value);
const Attr *attrs_find(Attrs attrs, const char *name);
bool attr_equal(const Attr *a, const Attr *b);
bool attrs_equal(Attrs a, Attrs b);
/* Appends bytes that are the same just for equal attributes, to key a map with. */
void attrs_append_key(Buffer *key, Attrs attrs);
