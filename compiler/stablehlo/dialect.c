#include "compiler/stablehlo/dialect.h"

#include "compiler/stablehlo/stablehlo.h"

const OpInfo hlo_ops[HLO_OP_COUNT] = {
#define HLO_OP(id, text, least, most, results, regions, flags, ...) \
    [HLO_##id] = {.name = (text),                                   \
                  .code = HLO_##id,                                 \
                  .traits = (flags),                                \
                  .min_operands = (least),                          \
                  .max_operands = (most),                           \
                  .result_count = (results),                        \
                  .region_count = (regions),                        \
                  .any_attributes = true},
#include "compiler/stablehlo/ops.def"
#undef HLO_OP
};

/* An op that the table lacks can be read and printed, and is refused by name when it is to be converted. */
static const OpInfo *find_op(Context *context, const char *name)
{
    for (size_t i = 0; i < HLO_OP_COUNT; i++)
        if (string_equal(hlo_ops[i].name, name))
            return &hlo_ops[i];
    OpInfo *other = NEW(context->arena, OpInfo);
    *other = (OpInfo){.name = name,
                      .code = -1,
                      .max_operands = ANY_COUNT,
                      .result_count = ANY_COUNT,
                      .region_count = ANY_COUNT,
                      .any_attributes = true};
    return other;
}

/* MHLO also has some of CHLO's ops. */
static const OpInfo *find_mhlo_op(Context *context, const char *name)
{
    const char *stem = name + strlen("mhlo");
    const OpInfo *twin = op_info_find(context, string_format(context->arena, "stablehlo%s", stem));
    const OpInfo *other = op_info_find(
        context, string_format(context->arena, "chlo%s", string_equal(stem, ".topk") ? ".top_k" : stem));
    return hlo_code(twin) == HLO_OP_COUNT && hlo_code(other) != HLO_OP_COUNT ? other : twin;
}

static bool is_list(const Op *op, const NamedAttr *attr)
{
    const Constant *constant = attr->value->kind == ATTR_CONSTANT ? attr->value->constant : NULL;
    return constant && !hlo_is(op, HLO_CONSTANT) && constant->type->shape.rank == 1 &&
           type_count(constant->type) <= MAX_RANK && !type_is_float(constant->type) &&
           !strchr(attr->name, '.');
}

static const Attr *list_of(Context *context, const Constant *constant)
{
    Shape list = {0};
    OpenConstant open = constant_open(context, constant);
    for (int64_t i = 0; i < type_count(constant->type); i++)
        shape_append(&list, tensor_get_integer(&open.tensor, i));
    constant_close(context, &open);
    Element element = constant->type->element == ELEMENT_BOOL ? ELEMENT_BOOL : ELEMENT_I64;
    return attr_dense_array(context, element, ints_of_shape(&list));
}

static const Attr *without_mhlo(Context *context, const Attr *attr)
{
    if (attr->kind == ATTR_OPAQUE && text_starts_with(attr->text, "#mhlo"))
        return attr_opaque(context,
                           string_format(context->arena, "#stablehlo%s", attr->text.data + strlen("#mhlo")));
    if (attr->kind != ATTR_ARRAY)
        return attr;
    const Attr **items = NEW_ARRAY(context->arena, const Attr *, attr->array.count);
    for (int i = 0; i < attr->array.count; i++)
        items[i] = without_mhlo(context, attr->array.items[i]);
    return attr_array(context, items, attr->array.count);
}

/* MHLO, like StableHLO before 2024, writes its lists as constants. */
static void adopt(Context *context, Op *module)
{
    FOR_EACH_NESTED_OP(op, module) {
        Attrs attrs = hlo_code(op->info) == HLO_OP_COUNT ? NO_ATTRS : op->attributes;
        for (int i = 0; i < attrs.count; i++) {
            const Attr *old = attrs.items[i].value;
            const Attr *new =
                is_list(op, &attrs.items[i]) ? list_of(context, old->constant) : without_mhlo(context, old);
            if (new != old)
                op_set_attr(context, op, attrs.items[i].name, new);
        }
    }
}

const Dialect stablehlo_dialect = {"stablehlo", find_op, hlo_parse_op, adopt};
const Dialect mhlo_dialect = {"mhlo", find_mhlo_op, hlo_parse_op, NULL};
const Dialect chlo_dialect = {"chlo", find_op, hlo_parse_op, NULL};

const char *stablehlo_supported_op(size_t index)
{
    return index < HLO_OP_COUNT ? hlo_ops[index].name : NULL;
}

const Attr *hlo_list(Context *context, Ints numbers)
{
    return attr_dense_array(context, ELEMENT_I64, numbers);
}

const Attr *hlo_enum(Context *context, const char *kind, const char *value)
{
    return attr_opaque(context, string_format(context->arena, "#stablehlo<%s %s>", kind, value));
}

const Attr *hlo_padding(Context *context, Ints pads)
{
    const Type *type = type_tensor(context, ELEMENT_I64, SHAPE(pads.count / 2, 2));
    return attr_constant(context, constant_integers(context, type, pads.items));
}

const Attr *hlo_struct(Context *context, const char *kind, const HloField *fields)
{
    Buffer text = {.arena = context->arena};
    const char *separator = "";
    buffer_format(&text, "#stablehlo.%s<", kind);
    for (; fields->name; fields++) {
        if (!fields->numbers.count)
            continue;
        buffer_format(&text, "%s%s = %s", separator, fields->name, fields->is_number ? "" : "[");
        for (int i = 0; i < fields->numbers.count; i++)
            buffer_format(&text, "%s%lld", i ? ", " : "", (long long)fields->numbers.items[i]);
        buffer_append_string(&text, fields->is_number ? "" : "]");
        separator = ", ";
    }
    buffer_append_string(&text, ">");
    return attr_opaque(context, text.data);
}
