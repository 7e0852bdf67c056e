/* Fourier transforms, as products with a matrix, and the windows and filters that go with them. A complex
 * number is a last axis of two. */
#include "compiler/nn/decompose/sizes.h"
#include "compiler/onnx/to_nn/node.h"

enum { MAX_DFT_LENGTH = 8192 };
static const double full_turn = 2 * 3.14159265358979323846;

typedef struct {
    Value *length; /* an i32 of shape [1] */
    bool is_inverse, is_one_sided;
} Transform;

static Value *one_sided_count(Builder *b, Value *length)
{
    return nn_add_number(b, nn_binary_number(b, NN_DIV, length, 2), 1);
}

/* Whether so many of `length` steps make a whole number of half turns. */
static Value *is_on_real_axis(Builder *b, Value *steps, Value *length)
{
    return nn_binary_number(b, NN_EQUAL, nn_binary(b, NN_FLOOR_MOD, nn_mul_number(b, steps, 2), length), 0);
}

/* In a one-sided spectrum, each bin but the first and the middle one stands for its mirror image too. */
static Value *inverse_weights(Builder *b, Transform transform, Value *bins, Element element)
{
    Value *share = nn_number_binary(b, NN_DIV, 1, nn_cast(b, transform.length, element));
    if (!transform.is_one_sided)
        return share;
    Value *doubled = nn_mul_number(b, share, 2);
    return nn_select(b, is_on_real_axis(b, bins, transform.length), share, doubled);
}

/* [results, their parts, samples, their parts], for x[..., samples, parts]. */
static Value *fourier_matrix(Builder *b, Transform transform, Value *x)
{
    Element element = x->type->element == ELEMENT_F64 ? ELEMENT_F64 : ELEMENT_F32;
    Value *length = transform.length, *samples = nn_count_up(b, x, -2);
    Value *results =
        nn_iota(b, transform.is_one_sided && !transform.is_inverse ? one_sided_count(b, length) : length,
                ELEMENT_I32);
    Value *steps =
        nn_binary(b, NN_FLOOR_MOD, nn_mul(b, nn_expand_dims(b, results, INTS(1)), samples), length);
    Value *step = nn_number_binary(b, NN_DIV, transform.is_inverse ? -full_turn : full_turn,
                                   nn_cast(b, length, element));
    Value *angles = nn_mul(b, nn_cast(b, steps, element), step);
    Value *cosines = nn_unary(b, NN_COS, angles), *sines = nn_unary(b, NN_SIN, angles);
    sines = nn_zero_unless(b, nn_unary(b, NN_NOT, is_on_real_axis(b, steps, length)), sines);
    if (transform.is_inverse) {
        Value *weights = inverse_weights(b, transform, samples, element);
        cosines = nn_mul(b, cosines, weights);
        sines = nn_mul(b, sines, weights);
    }
    int parts = type_dim(x->type, -1) == 2 ? 2 : 1;
    Value *to_real[] = {cosines, sines}, *to_imaginary[] = {nn_unary(b, NN_NEG, sines), cosines}, *rows[2];
    rows[0] = nn_stack(b, (Values){to_real, parts}, -1);
    rows[1] = nn_stack(b, (Values){to_imaginary, parts}, -1);
    return nn_cast(b, nn_stack(b, (Values){rows, transform.is_inverse && transform.is_one_sided ? 1 : 2}, 1),
                   x->type->element);
}

/* Along the last axis but one. Samples that are missing count as zeros. */
static Value *transform_signal(Builder *b, const Node *node, Transform transform, Value *x)
{
    int rank = value_rank(x);
    if (type_dim(x->type, -1) != 1 && type_dim(x->type, -1) != 2)
        return node_refuse(node, "the last size of its input must be 1, or 2 for complex numbers");
    Entry length = nn_entry(b->context, transform.length, 0);
    if (length.is_known && (length.number < 1 || length.number > MAX_DFT_LENGTH))
        return node_refuse(node, "its length is not between 1 and %d", MAX_DFT_LENGTH);
    Value *end = transform.is_inverse && transform.is_one_sided ? one_sided_count(b, transform.length)
                                                                : transform.length;
    x = slice_between(b, x, INTS(rank - 2), nn_indices(b, ELEMENT_I32, INTS(0)), end);
    Value *matrix = fourier_matrix(b, transform, x), *weights = onnx_to_matrix(b, matrix, 2);
    const Constant *known = nn_known_constant(b->context, weights);
    weights = known ? nn_constant(b, known) : weights;
    Value *y = nn_matmul(b, onnx_to_matrix(b, x, rank - 2), weights, true),
          *leading = nn_sizes(b, x, 0, rank - 2);
    return nn_reshape_to(b, y, VALUES(leading, nn_sizes(b, matrix, 0, 2)));
}

Value *onnx_dft(Builder *b, const Node *node)
{
    Value *x = node->inputs[0];
    Transform transform = {NULL, op_int(node->op, "inverse"), op_int(node->op, "onesided")};
    if (!node_needs_rank(node, 0, "input", 2, MAX_RANK))
        return NULL;
    int axis = onnx_axis(b, node, onnx_opset(node) < 20 ? 1 : -2, value_rank(x));
    if (node->inputs[2] && !node_known_axis(b, node, 2, value_rank(x), &axis))
        return NULL;
    if (axis == value_rank(x) - 1)
        return node_refuse(node, "its axis is that of the real and imaginary parts");
    transform.length = node->inputs[1] ? nn_to_size(b, node->inputs[1]) : nn_size(b, x, axis);
    if (!node->inputs[1] && transform.is_inverse && transform.is_one_sided)
        transform.length = nn_mul_number(b, nn_add_number(b, transform.length, -1), 2);
    Value *y = transform_signal(b, node, transform, nn_move_axis(b, x, axis, -2));
    return y ? nn_move_axis(b, y, -2, axis) : NULL;
}

Value *onnx_stft(Builder *b, const Node *node)
{
    Value *signal = node->inputs[0], *window = node->inputs[2];
    if (!node_needs_rank(node, 0, "signal", 2, 3))
        return NULL;
    signal = value_rank(signal) == 2 ? nn_expand_dims(b, signal, INTS(2)) : signal;
    Value *step = nn_to_size(b, node->inputs[1]), *size = nn_size(b, signal, 1);
    Value *length = window ? nn_size(b, window, 0) : node->inputs[3] ? nn_to_size(b, node->inputs[3]) : size;
    Value *count = nn_add_number(b, nn_binary(b, NN_FLOOR_DIV, nn_sub(b, size, length), step), 1);
    Value *starts = nn_expand_dims(b, nn_mul(b, nn_iota(b, count, ELEMENT_I32), step), INTS(1));
    Value *frames = nn_gather(b, signal, nn_add(b, starts, nn_iota(b, length, ELEMENT_I32)), 1);
    if (window)
        frames = nn_mul(b, frames, nn_expand_dims(b, window, INTS(1)));
    return transform_signal(b, node, (Transform){length, false, node_int(node, "onesided", 1)}, frames);
}

Value *onnx_cosine_window(Builder *b, const Node *node)
{
    static const double terms[][3] = {[WINDOW_HANN] = {0.5, -0.5},
                                      [WINDOW_HAMMING] = {25.0 / 46, -21.0 / 46},
                                      [WINDOW_BLACKMAN] = {0.42, -0.5, 0.08}};
    const double *term = terms[node->variant];
    Element element;
    if (!onnx_element(node, "output_datatype", ELEMENT_F32, &element))
        return NULL;
    Element real = element == ELEMENT_F64 ? element : ELEMENT_F32;
    Value *size = nn_to_size(b, node->inputs[0]);
    Value *period = nn_cast(b, nn_add_number(b, size, node_int(node, "periodic", 1) ? 0 : -1), real);
    Value *turns = nn_div(b, nn_iota(b, size, real), period), *sum = nn_scalar(b, real, term[0]);
    for (int i = 1; i < 3 && term[i] != 0; i++)
        sum = nn_add(b, sum,
                     nn_mul_number(b, nn_unary(b, NN_COS, nn_mul_number(b, turns, i * full_turn)), term[i]));
    return nn_cast(b, sum, element);
}

enum { MEL_BANDS, MEL_DFT_LENGTH, MEL_SAMPLE_RATE, MEL_LOWEST, MEL_HIGHEST };

/* The bins at which bands start, peak and end: evenly spaced in log(1 + frequency / 700). They are rounded
 * down, so they are computed in f64 wherever that costs a target nothing. */
static Value *mel_edges(Builder *b, const Node *node)
{
    const double knee = 700;
    Element real = ELEMENT_F64;
    for (int i = 0; i <= MEL_HIGHEST; i++)
        real = nn_known_constant(b->context, node->inputs[i]) ? real : ELEMENT_F32;
    Value *given[MEL_HIGHEST + 1];
    for (int i = 0; i <= MEL_HIGHEST; i++)
        given[i] = nn_cast(b, nn_to_scalar(b, node->inputs[i]), real);
    Value *low = nn_unary(b, NN_LOG1P, nn_binary_number(b, NN_DIV, given[MEL_LOWEST], knee));
    Value *span =
        nn_sub(b, nn_unary(b, NN_LOG1P, nn_binary_number(b, NN_DIV, given[MEL_HIGHEST], knee)), low);
    Value *step = nn_div(b, span, nn_add_number(b, given[MEL_BANDS], 2));
    Value *numbers = nn_iota(b, nn_add_number(b, nn_to_size(b, node->inputs[MEL_BANDS]), 2), real);
    Value *hertz = nn_mul_number(b, nn_unary(b, NN_EXPM1, nn_add(b, nn_mul(b, numbers, step), low)), knee);
    Value *bins =
        nn_div(b, nn_mul(b, hertz, nn_add_number(b, given[MEL_DFT_LENGTH], 1)), given[MEL_SAMPLE_RATE]);
    return nn_unary(b, NN_FLOOR, bins);
}

/* 0 at the foot and 1 at the peak. */
static Value *slope(Builder *b, Value *from_foot, Value *width)
{
    return nn_div(b, from_foot, nn_binary_number(b, NN_MAX, width, 1));
}

Value *onnx_mel_weight_matrix(Builder *b, const Node *node)
{
    Element element;
    if (!onnx_element(node, "output_datatype", ELEMENT_F32, &element))
        return NULL;
    Value *edges = mel_edges(b, node), *starts = nn_slice(b, edges, 0, 0, -2, 1);
    Value *peaks = nn_slice(b, edges, 0, 1, -1, 1), *ends = nn_slice(b, edges, 0, 2, INT64_MAX, 1);
    Value *count = one_sided_count(b, nn_to_size(b, node->inputs[MEL_DFT_LENGTH]));
    Value *bins = nn_expand_dims(b, nn_iota(b, count, edges->type->element), INTS(1));
    Value *rise = nn_sub(b, peaks, starts), *rising = slope(b, nn_sub(b, bins, starts), rise);
    Value *fall = nn_sub(b, ends, peaks), *falling = slope(b, nn_sub(b, ends, bins), fall);
    Value *is_peak = nn_cast(b, nn_binary(b, NN_EQUAL, bins, peaks), edges->type->element);
    return nn_cast(b, nn_binary(b, NN_MAX, nn_binary(b, NN_MIN, rising, falling), is_peak), element);
}
