/* The operators on complex values, as far as a spectrogram needs them. Such a value has a last axis of two.
 */
#include "compiler/tflite/to_nn/lowerings.h"

/* TensorFlow's converter writes a transform along one axis as one of height 1. */
static Value *lower_rfft2d(Builder *b, const Node *node)
{
    Ints lengths;
    if (!node_needs_list(node, 1, "lengths", 2) || !node_known_ints(node, 1, "list of lengths", &lengths))
        return NULL;
    if (lengths.items[0] != 1 || type_dim(node->inputs[0]->type, -2) != 1)
        return node_refuse(node, "it transforms along two axes");
    return real_fourier(b, node, lengths.items[1]);
}

static Value *reshape_pairs(Builder *b, const Node *node)
{
    Value *pair = nn_indices(b, ELEMENT_I32, INTS(2));
    return nn_reshape_to(b, node->inputs[0], VALUES(node->inputs[1], pair));
}

static Value *squeeze_pairs(Builder *b, const Node *node)
{
    Value *parts[2];
    if (!split_complex(b, node, parts))
        return NULL;
    for (int i = 0; i < 2; i++)
        if (failed(b->context) ||
            !(parts[i] =
                  lower_squeeze(b, &(Node){.op = node->op, .context = b->context, .inputs = &parts[i]})))
            return NULL;
    return nn_op(b, NN_STACK, (Values){parts, 2},
                 ATTRS({"axis", attr_int(b->context, value_rank(parts[0]))}));
}

bool tfl_is_complex(const Type *type)
{
    return type->opaque && string_equal(type->opaque, "complex<f32>");
}

const TflLowering *tfl_complex_lowering(const Op *op)
{
    static const TflLowering rows[TFL_OP_COUNT + 1] = {
        [TFL_RFFT2D] = {lower_rfft2d},
        [TFL_RESHAPE] = {reshape_pairs},
        [TFL_SQUEEZE] = {squeeze_pairs},
        [TFL_REAL] = {lower_complex_part, REAL_PART},
        [TFL_IMAG] = {lower_complex_part, IMAGINARY_PART},
        [TFL_COMPLEX_ABS] = {lower_complex_abs},
    };
    bool is_complex = tfl_code(op) == TFL_RFFT2D;
    for (int i = 0; i < op->operand_count; i++)
        is_complex |= tfl_is_complex(op->operands[i]->type);
    return is_complex ? &rows[tfl_code(op)] : NULL;
}
