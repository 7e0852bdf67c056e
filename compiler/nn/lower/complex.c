/* nn has no complex type, so such a value is a float tensor with a last axis of two. */
#include <float.h>
#include <math.h>

#include "compiler/nn/lower/lower.h"

enum { MAX_FFT_LENGTH = 4096 }; /* its matrix takes 64 MiB */

bool split_complex(Builder *b, const Node *node, Value **parts)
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

Value *lower_complex_part(Builder *b, const Node *node)
{
    Value *parts[2];
    return split_complex(b, node, parts) ? parts[node->variant] : NULL;
}

/* Dividing by the greater part keeps the squares in range. */
Value *lower_complex_abs(Builder *b, const Node *node)
{
    Value *parts[2];
    if (!split_complex(b, node, parts))
        return NULL;
    Value *real = nn_unary(b, NN_ABS, parts[REAL_PART]);
    Value *imaginary = nn_unary(b, NN_ABS, parts[IMAGINARY_PART]);
    Value *greater = nn_binary(b, NN_MAX, real, imaginary);
    Value *lesser = nn_binary(b, NN_MIN, real, imaginary);
    Value *ratio = nn_div(b, lesser, nn_binary_number(b, NN_MAX, greater, FLT_MIN));
    return nn_mul(b, greater, nn_unary(b, NN_SQRT, nn_add_number(b, nn_unary(b, NN_SQUARE, ratio), 1)));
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
Value *real_fourier(Builder *b, const Node *node, int64_t length)
{
    if (!node_needs_rank(node, 0, "input", 1, MAX_RANK - 1))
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
