/* Classical machine learning on numbers: feature scaling, linear models and n-gram counts. */
#include <math.h>

#include "compiler/onnx/to_nn/node.h"

static Value *float_list(Builder *b, const Node *node, const char *name, Element element, double otherwise)
{
    int count = onnx_float_count(node, name);
    if (count == 0)
        return nn_scalar(b, element, otherwise);
    double *numbers = NEW_ARRAY(b->context->arena, double, count);
    for (int i = 0; i < count; i++)
        numbers[i] = onnx_float_at(node, name, i, 0);
    return nn_constant(b,
                       constant_floats(b->context, type_tensor(b->context, element, SHAPE(count)), numbers));
}

static Value *as_rows(Builder *b, Value *x)
{
    return value_rank(x) == 1 ? nn_expand_dims(b, x, INTS(0)) : x;
}

Value *onnx_array_feature_extractor(Builder *b, const Node *node)
{
    Value *rows = as_rows(b, node->inputs[0]);
    return nn_gather(b, rows, nn_to_vector(b, node->inputs[1]), -1);
}

Value *onnx_binarizer(Builder *b, const Node *node)
{
    Value *x = node->inputs[0], *real = type_is_float(x->type) ? x : nn_cast(b, x, ELEMENT_F32);
    return nn_cast(b, nn_binary_number(b, NN_GREATER, real, node_float(node, "threshold", 0)),
                   x->type->element);
}

Value *onnx_scaler(Builder *b, const Node *node)
{
    Value *x = nn_cast(b, node->inputs[0], ELEMENT_F32);
    x = nn_sub(b, x, float_list(b, node, "offset", ELEMENT_F32, 0));
    return nn_mul(b, x, float_list(b, node, "scale", ELEMENT_F32, 1));
}

Value *onnx_normalizer(Builder *b, const Node *node)
{
    enum { BY_MAX, BY_L1, BY_L2 };
    int kind = onnx_choice(node, "norm", "MAX|L1|L2");
    if (kind < 0)
        return NULL;
    Value *x = nn_cast(b, node->inputs[0], ELEMENT_F32);
    Value *terms = kind == BY_MAX ? x : nn_unary(b, kind == BY_L1 ? NN_ABS : NN_SQUARE, x);
    Value *norm = nn_reduce(b, kind == BY_MAX ? NN_REDUCE_MAX : NN_REDUCE_SUM, terms, INTS(-1), true);
    norm = kind == BY_L2 ? nn_unary(b, NN_SQRT, norm) : norm;
    Value *is_zero = nn_binary_number(b, NN_EQUAL, norm, 0);
    return nn_div(b, x, nn_select(b, is_zero, nn_scalar_like(b, x, 1), norm));
}

Value *onnx_imputer(Builder *b, const Node *node)
{
    Value *x = node->inputs[0];
    Element element = x->type->element;
    if (!type_is_float(x->type)) {
        Value *is_missing =
            nn_binary(b, NN_EQUAL, x, nn_indices(b, element, INTS(op_int(node->op, "replaced_value_int64"))));
        return nn_select(b, is_missing, nn_indices(b, element, op_ints(node->op, "imputed_value_int64s")), x);
    }
    double missing = node_float(node, "replaced_value_float", 0);
    Value *is_missing =
        isnan(missing) ? nn_unary(b, NN_IS_NAN, x) : nn_binary_number(b, NN_EQUAL, x, missing);
    return nn_select(b, is_missing, float_list(b, node, "imputed_value_floats", element, 0), x);
}

Value *onnx_one_hot_encoder(Builder *b, const Node *node)
{
    Ints categories = op_ints(node->op, "cats_int64s");
    if (categories.count == 0)
        return node_refuse(node, "it works on strings");
    Value *x = nn_expand_dims(b, nn_cast(b, node->inputs[0], ELEMENT_I64), INTS(-1));
    return nn_cast(b, nn_binary(b, NN_EQUAL, x, nn_indices(b, ELEMENT_I64, categories)), ELEMENT_F32);
}

static Value *linear_scores(Builder *b, const Node *node, int64_t count)
{
    if (count < 1 || onnx_float_count(node, "coefficients") % count)
        return node_refuse(node, "its coefficients do not make a row for each result");
    Value *x = as_rows(b, nn_cast(b, node->inputs[0], ELEMENT_F32));
    Value *weights = nn_reshape(b, float_list(b, node, "coefficients", ELEMENT_F32, 0), INTS(count, -1));
    Value *products = nn_matmul(b, x, weights, true);
    return nn_add(b, products, float_list(b, node, "intercepts", ELEMENT_F32, 0));
}

Value *onnx_linear_regressor(Builder *b, const Node *node)
{
    return onnx_choice(node, "post_transform", "NONE") < 0
               ? NULL
               : linear_scores(b, node, node_int(node, "targets", 1));
}

Value *onnx_linear_classifier(Builder *b, const Node *node)
{
    enum { AS_THEY_ARE, LOGISTIC, SOFTMAX };
    Ints labels = op_ints(node->op, "classlabels_ints");
    if (labels.count < 2 || onnx_float_count(node, "intercepts") != labels.count)
        return node_refuse(node, "it needs integer labels, with an intercept for each");
    int transform = onnx_choice(node, "post_transform", "NONE|LOGISTIC|SOFTMAX");
    Value *scores = transform < 0 ? NULL : linear_scores(b, node, labels.count);
    if (!scores)
        return NULL;
    Attrs over_classes = ATTRS({"axis", attr_int(b->context, 1)});
    node->results[1] = transform == SOFTMAX    ? nn_op(b, NN_SOFTMAX, VALUES(scores), over_classes)
                       : transform == LOGISTIC ? nn_unary(b, NN_SIGMOID, scores)
                                               : scores;
    Value *best = nn_op(b, NN_ARG_MAX, VALUES(scores), over_classes);
    return nn_gather(b, nn_indices(b, ELEMENT_I64, labels), best, 0);
}

enum { MAX_GRAM_LENGTH = 32, MAX_SKIP = 64 };

/* How often each of the grams [count, length] occurs in each row, with its tokens that far apart. */
static Value *count_grams(Builder *b, Value *rows, Value *grams, int length, int64_t distance)
{
    Value *starts = nn_expand_dims(b, nn_count_up(b, rows, 1), INTS(1)), *size = nn_size(b, rows, 1);
    Value *fits = nn_binary(b, NN_LESS, nn_add_number(b, starts, (double)((length - 1) * distance)), size);
    Value *matches = fits;
    for (int i = 0; i < length; i++) {
        Value *tokens =
            nn_gather(b, rows, nn_zero_unless(b, fits, nn_add_number(b, starts, (double)(i * distance))), 1);
        matches = nn_binary(b, NN_AND, matches, nn_binary(b, NN_EQUAL, tokens, nn_pick(b, grams, 1, i)));
    }
    return nn_reduce(b, NN_REDUCE_SUM, nn_cast(b, matches, ELEMENT_F32), INTS(1), false);
}

/* Adds the counts of the pool's grams of that length to frequencies[output, row], and takes their outputs
 * off the list. */
static Value *add_grams(Builder *b, const Node *node, Value *rows, Value *frequencies, int length,
                        Ints *outputs)
{
    Ints pool = op_ints(node->op, "pool_int64s"), starts = op_ints(node->op, "ngram_counts");
    int64_t first = starts.items[length - 1], end = length < starts.count ? starts.items[length] : pool.count;
    if (first < 0 || first > end || end > pool.count || (end - first) % length ||
        (end - first) / length > outputs->count)
        return node_refuse(node, "its pool, ngram_counts and ngram_indexes do not agree");
    Ints places = {outputs->items, (int)(end - first) / length};
    *outputs = (Ints){outputs->items + places.count, outputs->count - places.count};
    if (places.count == 0 || length < op_int(node->op, "min_gram_length"))
        return frequencies;
    Value *grams = nn_reshape(b, nn_indices(b, ELEMENT_I64, (Ints){pool.items + first, (int)(end - first)}),
                              INTS(-1, length));
    Value *counts = count_grams(b, rows, grams, length, 1);
    for (int64_t skip = 1; length > 1 && skip <= op_int(node->op, "max_skip_count"); skip++)
        counts = nn_add(b, counts, count_grams(b, rows, grams, length, skip + 1));
    Value *indices = nn_expand_dims(b, nn_indices(b, ELEMENT_I32, places), INTS(1));
    return nn_op(b, NN_SCATTER_ND, VALUES(frequencies, indices, nn_move_axis(b, counts, 0, 1)),
                 ATTRS({"reduction", attr_string(b->context, "add")}));
}

/* The weights are listed in the order of the pool. */
static Value *output_weights(Builder *b, const Node *node, Value *width)
{
    Value *ones = nn_fill(b, ELEMENT_F32, width, 1),
          *weights = float_list(b, node, "weights", ELEMENT_F32, 1);
    Value *outputs =
        nn_expand_dims(b, nn_indices(b, ELEMENT_I32, op_ints(node->op, "ngram_indexes")), INTS(1));
    return nn_op(b, NN_SCATTER_ND, VALUES(ones, outputs, weights), NO_ATTRS);
}

Value *onnx_tf_idf_vectorizer(Builder *b, const Node *node)
{
    enum { TF, IDF, TF_IDF };
    int mode = onnx_choice(node, "mode", "TF|IDF|TFIDF"), lengths = op_ints(node->op, "ngram_counts").count;
    Ints outputs = op_ints(node->op, "ngram_indexes");
    int64_t longest = op_int(node->op, "max_gram_length"), last = 0;
    if (mode < 0 || !node_needs_rank(node, 0, "input", 1, 2))
        return NULL;
    if (longest > MAX_GRAM_LENGTH || op_int(node->op, "max_skip_count") > MAX_SKIP)
        return node_refuse(node, "its grams may have at most %d tokens and skip at most %d", MAX_GRAM_LENGTH,
                           MAX_SKIP);
    for (int i = 0; i < outputs.count; i++) {
        if (outputs.items[i] < 0 || outputs.items[i] >= INT32_MAX)
            return node_refuse(node, "one of its ngram_indexes is out of range");
        last = outputs.items[i] > last ? outputs.items[i] : last;
    }
    Value *rows = as_rows(b, nn_cast(b, node->inputs[0], ELEMENT_I64)),
          *width = nn_indices(b, ELEMENT_I32, INTS(last + 1));
    Value *y = nn_fill(b, ELEMENT_F32, nn_concat(b, VALUES(width, nn_size(b, rows, 0)), 0), 0);
    for (int length = 1; y && length <= lengths && length <= longest; length++)
        y = add_grams(b, node, rows, y, length, &outputs);
    if (!y)
        return NULL;
    y = value_rank(node->inputs[0]) == 1 ? nn_squeeze(b, y, INTS(1)) : nn_move_axis(b, y, 0, 1);
    y = mode == IDF ? nn_binary_number(b, NN_MIN, y, 1) : y;
    return mode == TF || !onnx_float_count(node, "weights") ? y
                                                            : nn_mul(b, y, output_weights(b, node, width));
}
