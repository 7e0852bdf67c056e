/* Spectra, and other complex values that go straight back to real ones. nn has no complex type, so such a
 * value is a float tensor with a last axis of two, and only the ops of this file may use it. */
#include <float.h>
#include <math.h>

#include "compiler/tf/to_nn/node.h"

enum { MAX_FFT_LENGTH = 4096 }; /* its matrix takes 64 MiB */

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
           string_equal(op->info->name, "tf.RFFT");
}

static bool check_users(const Node *node)
{
    FOR_EACH_USE(use, node->op->results[0])
        if (!takes_pairs(use->user))
            return refuse(node->context, node->op,
                          "a complex value can only be split into its parts, or its magnitude and angle");
    return true;
}

static bool split_parts(Builder *b, const Node *node, Value **parts)
{
    Value *x = node->inputs[0];
    if (!type_is_float(x->type) || type_dim(x->type, -1) != 2) {
        node_refuse(node, "its input is not complex");
        return false;
    }
    for (int part = REAL_PART; part <= IMAGINARY_PART; part++)
        parts[part] = nn_squeeze(b, nn_slice(b, x, -1, part, part + 1, 1), INTS(-1));
    return true;
}

static Value *join_parts(Builder *b, Value *real, Value *imaginary)
{
    return nn_op(b, NN_STACK, VALUES(real, imaginary),
                 ATTRS({"axis", attr_int(b->context, value_rank(real))}));
}

Value *lower_complex_part(Builder *b, const Node *node)
{
    Value *parts[2];
    return split_parts(b, node, parts) ? parts[node->variant] : NULL;
}

/* Dividing by the greater part keeps the squares in range. */
Value *lower_complex_abs(Builder *b, const Node *node)
{
    Value *parts[2];
    if (!split_parts(b, node, parts))
        return NULL;
    Value *real = nn_unary(b, NN_ABS, parts[REAL_PART]);
    Value *imaginary = nn_unary(b, NN_ABS, parts[IMAGINARY_PART]);
    Value *greater = nn_binary(b, NN_MAX, real, imaginary);
    Value *lesser = nn_binary(b, NN_MIN, real, imaginary);
    Value *ratio = nn_div(b, lesser, nn_binary_number(b, NN_MAX, greater, FLT_MIN));
    return nn_mul(b, greater, nn_unary(b, NN_SQRT, nn_add_number(b, nn_unary(b, NN_SQUARE, ratio), 1)));
}

Value *lower_angle(Builder *b, const Node *node)
{
    Value *parts[2];
    return split_parts(b, node, parts) ? nn_binary(b, NN_ATAN2, parts[IMAGINARY_PART], parts[REAL_PART])
                                       : NULL;
}

Value *lower_conj(Builder *b, const Node *node)
{
    Value *parts[2];
    if (!check_users(node) || !split_parts(b, node, parts))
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

/* [bins * 2, length]: for each bin, a row for its real part and one for its imaginary part. */
static Value *fourier_matrix(Builder *b, Element element, int64_t length)
{
    const double pi = 3.14159265358979323846;
    Arena *arena = b->context->arena;
    double(*turns)[2] = arena_allocate(arena, (size_t)length, sizeof *turns);
    for (int64_t i = 0; i < length; i++) {
        double angle = 2 * pi * (double)i / (double)length;
        turns[i][REAL_PART] = 4 * i == length || 4 * i == 3 * length ? 0 : (float)cos(angle);
        turns[i][IMAGINARY_PART] = i == 0 || 2 * i == length ? 0 : (float)-sin(angle);
    }
    int64_t rows = (length / 2 + 1) * 2;
    const Type *type = type_tensor(b->context, element, SHAPE(rows, length));
    Tensor matrix = {type, arena_allocate(arena, 1, type_bytes(type))};
    for (int64_t row = 0; row < rows; row++)
        for (int64_t i = 0; i < length; i++)
            tensor_set_float(&matrix, row * length + i, turns[row / 2 * i % length][row % 2]);
    return nn_constant(b, constant_view(b->context, type, matrix.data));
}

/* As a dense layer, which every target has. */
Value *lower_rfft(Builder *b, const Node *node)
{
    int64_t length = 0;
    if (!check_users(node) || !node_needs_rank(node, 0, "input", 1, MAX_RANK - 1) ||
        !node_known_int(node, 1, "length", &length))
        return NULL;
    if (length < 1 || length > MAX_FFT_LENGTH)
        return node_refuse(node, "its length is not between 1 and %d", MAX_FFT_LENGTH);
    Value *x = node->inputs[0];
    int64_t bins = length / 2 + 1;
    Value *samples = nn_slice(b, x, -1, 0, length, 1);
    Value *matrix = fourier_matrix(b, x->type->element, length);
    Value *bias = nn_filled(b, x->type->element, SHAPE(2 * bins), 0);
    Value *spectra = nn_op(b, NN_DENSE, VALUES(samples, matrix, bias), NO_ATTRS);
    Value *leading = nn_sizes(b, x, 0, value_rank(x) - 1);
    return nn_reshape_to(b, spectra, VALUES(leading, nn_indices(b, ELEMENT_I32, INTS(bins, 2))));
}
