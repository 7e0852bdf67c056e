#include "compiler/onnx/onnx.h"

OnnxDataType onnx_data_type(int64_t code)
{
    static const OnnxDataType types[] = {
        {"UNDEFINED", ELEMENT_OPAQUE, 0},
        {"FLOAT", ELEMENT_F32, 0},
        {"UINT8", ELEMENT_U8, 0},
        {"INT8", ELEMENT_I8, 0},
        {"UINT16", ELEMENT_U16, 0},
        {"INT16", ELEMENT_I16, 0},
        {"INT32", ELEMENT_I32, 0},
        {"INT64", ELEMENT_I64, 0},
        {"STRING", ELEMENT_OPAQUE, 0},
        {"BOOL", ELEMENT_BOOL, 0},
        {"FLOAT16", ELEMENT_F16, 0},
        {"DOUBLE", ELEMENT_F64, 0},
        {"UINT32", ELEMENT_U32, 0},
        {"UINT64", ELEMENT_U64, 0},
        {"COMPLEX64", ELEMENT_OPAQUE, 0},
        {"COMPLEX128", ELEMENT_OPAQUE, 0},
        {"BFLOAT16", ELEMENT_BF16, 0},
        {"FLOAT8E4M3FN", ELEMENT_OPAQUE, 0},
        {"FLOAT8E4M3FNUZ", ELEMENT_OPAQUE, 0},
        {"FLOAT8E5M2", ELEMENT_OPAQUE, 0},
        {"FLOAT8E5M2FNUZ", ELEMENT_OPAQUE, 0},
        {"UINT4", ELEMENT_U8, 4},
        {"INT4", ELEMENT_I8, 4},
        {"FLOAT4E2M1", ELEMENT_OPAQUE, 0},
        {"FLOAT8E8M0", ELEMENT_OPAQUE, 0},
        {"UINT2", ELEMENT_U8, 2},
        {"INT2", ELEMENT_I8, 2},
    };
    return types[code > 0 && code < (int64_t)COUNT_OF(types) ? code : 0];
}

const Type *onnx_tensor_type(Context *context, OnnxDataType type, Shape shape)
{
    if (type.element != ELEMENT_OPAQUE && !type.bits)
        return type_tensor(context, type.element, shape);
    return type_opaque_tensor(context, string_format(context->arena, "!onnx.%s", type.name), shape);
}

static unsigned traits_of(const char *name)
{
    if (string_equal(name, ONNX_YIELD))
        return PURE | TERMINATOR;
    bool is_random = strstr(name, ".Random") || strstr(name, ".Bernoulli") || strstr(name, ".Multinomial");
    return is_random ? READS : PURE;
}

/* Every name is an op, so that one error can list all those that do not convert. */
static const OpInfo *find_op(Context *context, const char *name)
{
    OpInfo *info = NEW(context->arena, OpInfo);
    *info = (OpInfo){.name = name,
                     .code = -1,
                     .traits = traits_of(name),
                     .max_operands = ANY_COUNT,
                     .result_count = ANY_COUNT,
                     .region_count = ANY_COUNT,
                     .any_attributes = true};
    return info;
}

const Dialect onnx_dialect = {.name = "onnx", .find_op = find_op};
