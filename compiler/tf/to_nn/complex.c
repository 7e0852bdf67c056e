/* Spectra, and other complex values that go straight back to real ones. nn has no complex type, so such a
 * value is a float tensor with a last axis of two, and only the ops of this file may use it. */
#include "compiler/tf/to_nn/node.h"

static bool takes_pairs(const Op *op)
{
    static const char *const names[] = {"tf.Angle", "tf.ComplexAbs", "tf.Conj", "tf.Imag", "tf.Real"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (string_equal(op->info->name, names[i]))
            return true;
    return false;
}

bool tf_knows_complex(const Op *op)
{
    return takes_pairs(op) || string_equal(op->info->name, "tf.Complex") ||
           string_equal(op->info->name, "tf.RFFT") || string_equal(op->info->name, "tf.RFFT2D");
}

static bool check_users(const Node *node)
{
    FOR_EACH_USE(use, node->op->results[0])
        if (!takes_pairs(use->user))
            return refuse(node->context, node->op,
                          "a complex value can only be split into its parts, or its magnitude and angle");
    return true;
}

static Value *join_parts(Builder *b, Value *real, Value *imaginary)
{
    return nn_op(b, NN_STACK, VALUES(real, imaginary),
                 ATTRS({"axis", attr_int(b->context, value_rank(real))}));
}

Value *lower_angle(Builder *b, const Node *node)
{
    Value *parts[2];
    return split_complex(b, node, parts) ? nn_binary(b, NN_ATAN2, parts[IMAGINARY_PART], parts[REAL_PART])
                                         : NULL;
}

Value *lower_conj(Builder *b, const Node *node)
{
    Value *parts[2];
    if (!check_users(node) || !split_complex(b, node, parts))
        return NULL;
    return join_parts(b, parts[REAL_PART], nn_unary(b, NN_NEG, parts[IMAGINARY_PART]));
}

Value *lower_complex(Builder *b, const Node *node)
{
    if (!check_users(node))
        return NULL;
    Value *sizes = nn_shape(b, nn_add(b, node->inputs[REAL_PART], node->inputs[IMAGINARY_PART]));
    Value *real = nn_broadcast(b, node->inputs[REAL_PART], sizes);
    return join_parts(b, real, nn_broadcast(b, node->inputs[IMAGINARY_PART], sizes));
}

Value *lower_rfft(Builder *b, const Node *node)
{
    int64_t length = 0;
    return check_users(node) && node_known_int(node, 1, "length", &length) ? real_fourier(b, node, length)
                                                                           : NULL;
}

/* The whole spectrum of real values, along their last axis. Its upper half mirrors the lower one, conjugated.
 */
static bool whole_fourier(Builder *b, const Node *node, Value *x, int64_t length, Value **parts)
{
    Node of_x = *node;
    of_x.inputs = &x;
    if (!(x = real_fourier(b, &of_x, length)) || !split_complex(b, &of_x, parts))
        return false;
    for (int part = REAL_PART; part <= IMAGINARY_PART && length > 2; part++) {
        Value *upper = nn_slice(b, parts[part], -1, (length - 1) / 2, 0, -1);
        upper = part == IMAGINARY_PART ? nn_unary(b, NN_NEG, upper) : upper;
        parts[part] = nn_concat(b, VALUES(parts[part], upper), -1);
    }
    return true;
}

/* Along the rows, and then along the columns of each part. */
Value *lower_rfft_2d(Builder *b, const Node *node)
{
    Ints lengths;
    if (!check_users(node) || !node_needs_rank(node, 0, "input", 2, MAX_RANK - 1) ||
        !node_needs_list(node, 1, "length", 2) || !node_known_ints(node, 1, "length", &lengths))
        return NULL;
    Value *rows = real_fourier(b, node, lengths.items[1]), *spectra[2][2];
    for (int part = REAL_PART; part <= IMAGINARY_PART; part++)
        if (!rows || !whole_fourier(b, node, nn_move_axis(b, nn_pick(b, rows, -1, part), -2, -1),
                                    lengths.items[0], spectra[part]))
            return NULL;
    Value *real = nn_sub(b, spectra[REAL_PART][REAL_PART], spectra[IMAGINARY_PART][IMAGINARY_PART]);
    Value *imaginary = nn_add(b, spectra[REAL_PART][IMAGINARY_PART], spectra[IMAGINARY_PART][REAL_PART]);
    return nn_move_axis(b, join_parts(b, real, imaginary), -3, -2);
}
