/* Experimental ops that ONNX dropped with opset 10, and that older models still hold. */
#include "compiler/onnx/to_nn/node.h"

Value *onnx_affine(Builder *b, const Node *node)
{
    Value *scaled = nn_mul_number(b, node->inputs[0], node_float(node, "alpha", 1));
    return nn_add_number(b, scaled, node_float(node, "beta", 0));
}

Value *onnx_image_scaler(Builder *b, const Node *node)
{
    Value *scaled = nn_mul_number(b, node->inputs[0], node_float(node, "scale", 1));
    if (!onnx_float_count(node, "bias"))
        return scaled;
    Value *bias = nn_cast(b, onnx_float_list(b, node, "bias"), scaled->type->element);
    return nn_add(b, scaled, nn_along_axis(b, bias, value_rank(scaled), 1));
}

/* `border` is left, top, right and bottom. `scale`, if given, is the height and width that are kept. */
Value *onnx_crop(Builder *b, const Node *node)
{
    Ints border = op_ints(node->op, "border"), kept = op_ints(node->op, "scale");
    if (border.count != 4 || (kept.count != 0 && kept.count != 2))
        return node_refuse(node, "it needs four borders, and two sizes or none");
    Value *x = node->inputs[0];
    for (int i = 0; i < 2; i++) {
        int64_t before = border.items[1 - i], after = border.items[3 - i];
        if (before < 0 || after < 0)
            return node_refuse(node, "a border is negative");
        x = nn_slice(b, x, 2 + i, before, after && !kept.count ? -after : INT64_MAX, 1);
        x = nn_slice(b, x, 2 + i, 0, ints_at(kept, i, INT64_MAX), 1);
    }
    return x;
}
