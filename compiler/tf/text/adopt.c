/* Names, types and attributes, and the order of the steps. */
#include "compiler/ir/verify.h"
#include "compiler/tf/text/text.h"

/* The keys of a path such as ["x"] or [0, "x"]; NULL if it has only positions. */
static const char *name_of_path(Context *context, const Attr *path)
{
    Buffer name = {.arena = context->arena};
    for (int i = 0; path && path->kind == ATTR_ARRAY && i < path->array.count; i++)
        if (path->array.items[i]->kind == ATTR_STRING)
            buffer_format(&name, "%s%s", name.size ? "." : "", path->array.items[i]->text.data);
    return name.size ? name.data : NULL;
}

static bool is_taken(Context *context, Map *taken, const char *name)
{
    void **slot = map_slot(context->arena, taken, text_of(name));
    bool was = *slot;
    *slot = taken;
    return was;
}

static void name_ports(Context *context, Op *function, Side side)
{
    const Attr *entry = op_attr(function, "tf.entry_function");
    const Attr *nodes = entry && entry->kind == ATTR_DICTIONARY
                            ? attrs_find(entry->dictionary, side == INPUTS ? "inputs" : "outputs")
                            : NULL;
    Text rest = nodes && nodes->kind == ATTR_STRING ? nodes->text : text_of("");
    Map taken = {0};
    int count = side == INPUTS ? op_body(function)->argument_count : function_results(function).count;
    for (int i = 0; i < count; i++) {
        Text node = {0};
        if (text_split(&rest, ',', &node) && text_ends_with(node, ":0"))
            node.size -= 2;
        const char *name =
            name_of_path(context, function_port_attr(function, side, i, "tf_saved_model.index_path"));
        name = name || !node.size ? name : text_to_string(context->arena, node);
        if (name && !function_port_attr(function, side, i, INTERFACE_NAME_ATTR) &&
            !is_taken(context, &taken, name))
            function_set_port_attr(context, function, side, i, INTERFACE_NAME_ATTR,
                                   attr_string(context, name));
    }
}

static void name_interface(Context *context, Op *function)
{
    const Attr *names = op_attr(function, "tf_saved_model.exported_names");
    const Attr *key = names && names->kind == ATTR_ARRAY ? names->array.items[0] : NULL;
    if (key && key->kind == ATTR_STRING && !op_attr(function, SIGNATURE_ATTR) &&
        !text_is(key->text, function_signature_key(function)))
        op_set_attr(context, function, SIGNATURE_ATTR, key);
    name_ports(context, function, INPUTS);
    name_ports(context, function, OUTPUTS);
}

/* What a handle or a list holds is worked out again, and TensorFlow says it on one side of a call only. */
static void drop_subtypes(Context *context, Values values)
{
    for (int i = 0; i < values.count; i++) {
        const Type *type = values.items[i]->type;
        if (!type->is_tensor || !type->opaque || !text_starts_with(text_of(type->opaque), "!tf_type."))
            continue;
        const char *plain = text_to_string(context->arena, (Text){type->opaque, strcspn(type->opaque, "<")});
        value_set_type(context, values.items[i], type_opaque_tensor(context, plain, type->shape));
    }
}

/* #tf_type.shape<?x128> as a list; NULL for an unknown rank. */
static const Attr *list_of_shape(Context *context, const char *text)
{
    Shape shape = {0};
    for (const char *next = strchr(text, '<') + 1; *next == '?' || ascii_is_digit(*next);
         next += *next == 'x') {
        size_t length = strcspn(next, "x>");
        int64_t size = DYNAMIC;
        text_to_integer((Text){next, length}, &size);
        shape_append(&shape, size);
        next += length;
    }
    return strchr(text, '*') ? NULL : attr_ints(context, ints_of_shape(&shape));
}

/* TensorFlow leaves out the attributes that an op's results imply. */
static void restore_attributes(Context *context, Op *op)
{
    static const struct {
        const char *op, *attribute;
    } implied[] = {
        {"tf.Cast", "DstT"},
        {"tf.Bitcast", "type"},
        {"tf.Shape", "out_type"},
        {"tf.ShapeN", "out_type"},
        {"tf.Size", "out_type"},
        {"tf.ArgMax", "output_type"},
        {"tf.ArgMin", "output_type"},
        {"tf.LowerBound", "out_type"},
        {"tf.UpperBound", "out_type"},
        {"tf.TopKV2", "index_type"},
        {"tf.MaxPoolWithArgmax", "Targmax"},
        {"tf.UniqueWithCounts", "out_idx"},
        {"tf.TensorListElementShape", "shape_type"},
        {"tf.Unique", "out_idx"},
        {"tf.ReadVariableOp", "dtype"},
        {"tf.TensorListStack", "element_dtype"},
        {"tf.TensorListGetItem", "element_dtype"},
    };
    const Type *last = op->result_count ? op->results[op->result_count - 1]->type : NULL;
    for (size_t i = 0; last && last->element != ELEMENT_OPAQUE && i < COUNT_OF(implied); i++)
        if (op_is_named(op, implied[i].op) && !op_attr(op, implied[i].attribute))
            op_set_attr(context, op, implied[i].attribute, attr_element(context, last->element));
    const Type *listed = last && !op_attr(op, "element_dtype") && strstr(op->info->name, "TensorList")
                             ? tf_subtype(context, last)
                             : NULL;
    if (listed && listed->element != ELEMENT_OPAQUE)
        op_set_attr(context, op, "element_dtype", attr_element(context, listed->element));
    const char *count = op_is_named(op, "tf.Unpack")                                  ? "num"
                        : op_is_named(op, "tf.Split") || op_is_named(op, "tf.SplitV") ? "num_split"
                                                                                      : NULL;
    if (count && !op_attr(op, count))
        op_set_attr(context, op, count, attr_int(context, op->result_count));
    Attrs attrs = op->attributes;
    for (int i = 0; i < attrs.count; i++)
        if (attrs.items[i].value->kind == ATTR_OPAQUE &&
            text_starts_with(attrs.items[i].value->text, "#tf_type.shape<"))
            op_set_attr(context, op, attrs.items[i].name,
                        list_of_shape(context, attrs.items[i].value->text.data));
}

/* A cast between types of one element only tells sizes, or what a handle holds. */
static void simplify(Context *context, Op *op)
{
    if (op_is_named(op, "tf.LegacyCall"))
        op->info = op_info_find(context, "tf.StatefulPartitionedCall");
    if (op_is_named(op, "tf.Cast") && op->operand_count == 1 && op->result_count == 1 &&
        op->results[0]->type->opaque && type_compatible(op->operands[0]->type, op->results[0]->type)) {
        value_replace_uses(context, op->results[0], op->operands[0]);
        op_erase(context, op);
    }
}

static bool is_from_tensorflow(const Op *module)
{
    FOR_EACH_NESTED_OP(op, module) {
        bool is_exported = op_attr(op, "tf_saved_model.exported_names") || op_attr(op, "tf.entry_function");
        if (op->info == &function_info ? is_exported
                                       : op_in_dialect(op, "tf_executor") || op_is_named(op, "tf.Yield") ||
                                             (op_is_named(op, "tf.Cast") && !op_attr(op, "DstT")))
            return true;
    }
    return op_attr(module, "tf.versions");
}

void tf_adopt_text(Context *context, Op *module)
{
    if (!is_from_tensorflow(module) || !verify_module(context, module))
        return;
    tf_flatten_graphs(context, module);
    if (!failed(context))
        tf_lift_variables(context, module);
    if (!failed(context))
        tf_outline_regions(context, module);
    FOR_EACH_NESTED_OP(op, module) {
        if (failed(context))
            return;
        if (op->info == &function_info && symbol_is_public(op))
            name_interface(context, op);
        if (op_in_dialect(op, "tf"))
            restore_attributes(context, op);
        drop_subtypes(context, op_results(op));
        for (int i = 0; i < op->region_count; i++)
            drop_subtypes(context, block_arguments(op->regions[i]));
        simplify(context, op);
    }
}
