#include "compiler/tflite/dialect.h"

#include "compiler/ir/op_parser.h"
#include "compiler/tflite/options.h"
#include "compiler/tflite/tflite.h"

/* The version rules. Each gives the least version that one thing about the op needs, or 0. */

static const Type *input(const Op *op, int index)
{
    return op->operands[index]->type;
}

static bool has_operand(const Op *op, int index)
{
    return index < op->operand_count && input(op, index)->is_tensor;
}

static bool is_plain_i16(const Op *op)
{
    return input(op, 0)->element == ELEMENT_I16 && !input(op, 0)->quantization;
}

static bool is_per_channel(const Type *type)
{
    return type->quantization && type->quantization->count > 1;
}

/* Float activations with int8 weights. */
static bool is_hybrid(const Op *op)
{
    return input(op, 0)->element == ELEMENT_F32 && input(op, 1)->element == ELEMENT_I8;
}

static bool broadcasts_above_rank_4(const Op *op)
{
    return value_rank(op->results[0]) > 4 && !shape_equal(&input(op, 0)->shape, &input(op, 1)->shape);
}

static int version_of_abs(const Op *op)
{
    return is_plain_i16(op) ? 4 : 0;
}

static int version_of_cast(const Op *op)
{
    static const uint8_t versions[ELEMENT_OPAQUE + 1] = {
        [ELEMENT_U32] = 2, [ELEMENT_I8] = 3,  [ELEMENT_U16] = 4,
        [ELEMENT_F16] = 5, [ELEMENT_F64] = 5, [ELEMENT_BF16] = 7};
    int from = versions[input(op, 0)->element], to = versions[op->results[0]->type->element];
    return from > to ? from : to;
}

static int version_of_dequantize(const Op *op)
{
    return is_per_channel(input(op, 0)) ? 5 : 0;
}

static int version_of_quantize(const Op *op)
{
    const Type *result = op->results[0]->type;
    return is_per_channel(result) ? 3 : result->element == ELEMENT_I16 ? 2 : 0;
}

static int version_of_add(const Op *op)
{
    return is_plain_i16(op) ? 5 : 0;
}

static int version_of_sub(const Op *op)
{
    return broadcasts_above_rank_4(op) ? 3 : 0;
}

static int version_of_div(const Op *op)
{
    return broadcasts_above_rank_4(op) ? 2 : 0;
}

static double first_scale(const Type *type)
{
    return type->quantization && type->quantization->count ? type->quantization->scales[0] : 0;
}

static int version_of_mul(const Op *op)
{
    if (is_plain_i16(op))
        return 7;
    double result_scale = first_scale(op->results[0]->type);
    return result_scale > 0 && first_scale(input(op, 0)) * first_scale(input(op, 1)) >= result_scale ? 3 : 0;
}

static int version_of_batch_to_space(const Op *op)
{
    return input(op, 0)->shape.rank != 4 ? 3 : 0;
}

/* No runtime registers a version 1. */
static int version_of_broadcast_to(const Op *op)
{
    (void)op;
    return 2;
}

static int version_of_update_slice(const Op *op)
{
    return input(op, 2)->element == ELEMENT_I64 ? 2 : 0;
}

static int version_of_strided_slice(const Op *op)
{
    return op_bool(op, "offset") ? 8 : op_int(op, "ellipsis_mask") || op_int(op, "new_axis_mask") ? 6 : 0;
}

static int version_of_gather(const Op *op)
{
    return input(op, 1)->element == ELEMENT_I16 ? 6 : op_int(op, "batch_dims") ? 5 : 0;
}

static int version_of_gather_nd(const Op *op)
{
    return input(op, 1)->element == ELEMENT_I16 ? 4 : 0;
}

static int version_of_where(const Op *op)
{
    return input(op, 0)->element != ELEMENT_BOOL ? 2 : 0;
}

static int version_of_batch_matmul(const Op *op)
{
    return is_hybrid(op) && op_bool(op, "asymmetric_quantize_inputs") ? 4 : 0;
}

static int version_of_conv(const Op *op)
{
    int64_t channels = type_dim(input(op, 0), 3);
    if (channels != DYNAMIC && channels != type_dim(input(op, 1), 3))
        return 6;
    return !is_hybrid(op) ? 0 : is_per_channel(input(op, 1)) ? 5 : 2;
}

static int version_of_depthwise(const Op *op)
{
    if (is_hybrid(op))
        return is_per_channel(input(op, 1)) ? 6 : 4;
    return op_int(op, "dilation_w_factor") != 1 || op_int(op, "dilation_h_factor") != 1 ? 2 : 0;
}

static int version_of_fully_connected(const Op *op)
{
    if (is_hybrid(op) && is_per_channel(input(op, 1)))
        return 12;
    if (is_hybrid(op) && op_bool(op, "asymmetric_quantize_inputs"))
        return 9;
    if (op->operand_count == 2)
        return 6;
    if (op_bool(op, "keep_num_dims"))
        return 5;
    return is_hybrid(op) ? 3 : op_choice(op, "weights_format") > 0 ? 2 : 0;
}

static int version_of_resize_bilinear(const Op *op)
{
    return op_bool(op, "half_pixel_centers") ? 3 : 0;
}

static int version_of_resize_nearest(const Op *op)
{
    return op_bool(op, "half_pixel_centers") || op_bool(op, "align_corners") ? 3 : 0;
}

static int version_of_transpose_conv(const Op *op)
{
    return op_choice(op, ACTIVATION_ATTR) > 0 ? 4 : has_operand(op, 3) ? 3 : 0;
}

#define IS_RECURRENT(code) ((code) >= TFL_LSTM && (code) <= TFL_UNIDIRECTIONAL_SEQUENCE_RNN)
/* What a subgraph does is not known here, so whatever runs one counts as a write. */
#define MAY_WRITE(code)                                                                                     \
    ((code) == TFL_IF || (code) == TFL_WHILE || (code) == TFL_CALL_ONCE || (code) == TFL_ASSIGN_VARIABLE || \
     IS_RECURRENT(code))
#define TRAITS(code) (MAY_WRITE(code) ? 0 : (code) == TFL_READ_VARIABLE ? READS : PURE)

const TflOpInfo tfl_ops[TFL_OP_COUNT] = {
#define TFL_OP(id, text, number, least, most, results, options, fields, ...) \
    [TFL_##id] = {.info = {.name = "tfl." text,                              \
                           .code = TFL_##id,                                 \
                           .traits = TRAITS(TFL_##id),                       \
                           .min_operands = (least),                          \
                           .max_operands = (most),                           \
                           .result_count = (results),                        \
                           .attributes = (fields)},                          \
                  .builtin_name = #id,                                       \
                  .builtin = (number),                                       \
                  .options_type = (options),                                 \
                  __VA_ARGS__},
#include "compiler/tflite/ops.def"
#undef TFL_OP
};

const OpInfo tfl_constant_info = {
    .name = "tfl.pseudo_const",
    .code = TFL_OP_COUNT,
    .traits = PURE | CONSTANT,
    .result_count = 1,
    .attributes = (const AttrSpec[]){{.name = "value", .kind = ATTR_CONSTANT, .required = true}, {0}},
};

/* Stands for an optional operand that is left out. */
const OpInfo tfl_no_value_info = {
    .name = "tfl.no_value",
    .code = TFL_OP_COUNT,
    .traits = PURE,
    .result_count = 1,
    .attributes = (const AttrSpec[]){{.name = "value", .kind = ATTR_UNIT}, {0}},
};

/* A tensor that starts as zeros, and that the operator which uses it changes. */
const OpInfo tfl_variable_info = {
    .name = "tfl.pseudo_variable", .code = TFL_OP_COUNT, .traits = READS, .result_count = 1};

/* The writer makes the operator's options of all its attributes but the code: see custom_options.h. */
const OpInfo tfl_custom_info = {
    .name = "tfl.custom",
    .code = TFL_OP_COUNT,
    .max_operands = ANY_COUNT,
    .result_count = ANY_COUNT,
    .attributes = (const AttrSpec[]){{.name = "custom_code", .kind = ATTR_STRING, .required = true},
                                     {.name = "config", .kind = ATTR_STRING},
                                     {.name = "attributes", .kind = ATTR_DICTIONARY},
                                     {.name = "computations", .kind = ATTR_ARRAY},
                                     {0}},
};

static const OpInfo *find_op(Context *context, const char *name)
{
    (void)context;
    for (int i = 0; i < TFL_OP_COUNT; i++)
        if (string_equal(name, tfl_ops[i].info.name))
            return &tfl_ops[i].info;
    if (string_equal(name, tfl_variable_info.name))
        return &tfl_variable_info;
    if (string_equal(name, tfl_custom_info.name))
        return &tfl_custom_info;
    if (string_equal(name, tfl_constant_info.name))
        return &tfl_constant_info;
    return string_equal(name, tfl_no_value_info.name) ? &tfl_no_value_info : NULL;
}

/* TensorFlow prints arithmetic as tfl.add(%a, %b) <{...}> : types, or with one type as tfl.add %a, %b {...} :
 * type. */
static Op *parse_op(OpParser *r, const OpInfo *info)
{
    Parser *p = r->p;
    bool has_one_type = scan_peek(p) != '(';
    ValueList operands = has_one_type ? parse_bare_uses(r) : parse_uses(r);
    bool has_properties = scan_accept(p, "<");
    Attrs attrs = scan_peek(p) == '{' ? parse_dictionary(p) : NO_ATTRS;
    if (has_properties)
        scan_expect(p, ">");
    if (!has_one_type)
        return parse_op_tail(r, info, operands, attrs, 0);
    scan_expect(p, ":");
    const Type *type = parse_type(p);
    return op_create(p->context, info, "", (Values){operands.items, (int)operands.count}, attrs, &type, 1, 0);
}

const Dialect tfl_dialect = {.name = "tfl", .find_op = find_op, .parse_op = parse_op};

const char *tflite_op_name(size_t index)
{
    return index < TFL_OP_COUNT ? tfl_ops[index].builtin_name : NULL;
}

int tfl_version(const Op *op)
{
    const TflVersions *versions = &tfl_ops[op->info->code].versions;
    if (op->operand_count == 0)
        return 1;
    const Type *type = input(op, versions->operand);
    int rank = type->shape.rank;
    int needs[] = {
        versions->by_element[type->element],
        rank < 5 ? 0 : versions->by_rank[rank < 7 ? rank - 5 : 2],
        versions->rule ? versions->rule(op) : 0,
    };
    int version = 1;
    for (size_t i = 0; i < COUNT_OF(needs); i++)
        version = needs[i] > version ? needs[i] : version;
    return version;
}
