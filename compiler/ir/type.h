/* Types are interned: equal types are the same pointer. */
#pragma once

#include "compiler/ir/context.h"

enum { MAX_RANK = 16, UNRANKED = -1 };
#define DYNAMIC INT64_C(-1) /* a dimension that is unknown until run time */

typedef enum {
    ELEMENT_BOOL, /* one byte, 0 or 1 */
    ELEMENT_I8,
    ELEMENT_I16,
    ELEMENT_I32,
    ELEMENT_I64,
    ELEMENT_U8,
    ELEMENT_U16,
    ELEMENT_U32,
    ELEMENT_U64,
    ELEMENT_F16,
    ELEMENT_BF16,
    ELEMENT_F32,
    ELEMENT_F64,
    ELEMENT_OPAQUE, /* strings, resources and whatever else cannot be computed with */
} Element;

typedef struct {
    const char *name, *numpy_name; /* "f32", "float32" */
    size_t size;
    bool is_float, is_integer, is_signed; /* bool is none of these */
    int64_t lowest;                       /* the range of an integer */
    uint64_t highest;
} ElementInfo;

extern const ElementInfo element_info[ELEMENT_OPAQUE + 1];

/* Also serves for any short list by axis, such as a permutation. */
typedef struct {
    int rank;
    int64_t dims[MAX_RANK];
} Shape;

#define SHAPE(...) ((Shape){(int)COUNT_OF(((int64_t[]){__VA_ARGS__})), {__VA_ARGS__}})
#define SCALAR_SHAPE ((Shape){0})
#define UNRANKED_SHAPE ((Shape){.rank = UNRANKED})

/* real = scale * (stored - zero_point), with one pair in all (axis -1) or one for each index on the axis. */
typedef struct {
    int axis;
    size_t count;
    const double *scales;
    const int64_t *zero_points;
} Quantization;

typedef struct Type {
    bool is_tensor;
    Element element; /* of a quantized type, its storage */
    Shape shape;
    const Quantization *quantization;
    const char *opaque; /* the MLIR text of an opaque element, or of a type that is no tensor */
    const char *text;   /* the MLIR text of the whole, for messages too */
    size_t text_size;
} Type;

/* A rank above MAX_RANK, a dimension below DYNAMIC, or a size in bytes above 2^62 is an error. */
const Type *type_tensor(Context *context, Element element, Shape shape);
const Type *type_quantized(Context *context, Element storage, Shape shape, const Quantization *quantization);
const Type *type_opaque_tensor(Context *context, const char *element, Shape shape); /* "!tf_type.string" */
const Type *type_other(Context *context, const char *text);                         /* "none" */
const Type *type_with_shape(Context *context, const Type *type, Shape shape);
const Type *type_with_element(Context *context, const Type *type, Element element);

/* A negative axis counts from the end. An axis that the type lacks gives DYNAMIC. */
int64_t type_dim(const Type *type, int64_t axis);
bool type_is_static(const Type *type);
int64_t type_count(const Type *type); /* of elements, or DYNAMIC */
size_t type_bytes(const Type *type);  /* of a static type */

static inline bool type_is_float(const Type *type)
{
    return element_info[type->element].is_float;
}

static inline bool type_is_integer(const Type *type)
{
    return element_info[type->element].is_integer;
}

/* Whether some tensor has both types. If so, `meet` has all that either knows. */
bool type_compatible(const Type *a, const Type *b);
const Type *type_meet(Context *context, const Type *a, const Type *b);
/* What both agree on, or NULL if their elements or ranks differ. */
const Type *type_join(Context *context, const Type *a, const Type *b);

bool shape_equal(const Shape *a, const Shape *b);
/* The product of dims[first] up to but not including dims[end]; DYNAMIC if one is and none is 0. */
int64_t shape_product(const Shape *shape, int first, int end);
/* Past MAX_RANK nothing is stored and the rank becomes MAX_RANK + 1, which no type accepts. */
void shape_append(Shape *shape, int64_t dim);
