/* Ops that work element by element. */
#include "compiler/tf/to_nn/node.h"

Value *lower_identity(Builder *b, const Node *node)
{
    (void)b;
    return node->inputs[0];
}

Value *lower_identity_n(Builder *b, const Node *node)
{
    (void)b;
    if (node->input_count != node->op->result_count)
        return node_refuse(node, "it needs as many results as operands");
    memcpy(node->results, node->inputs, (size_t)node->input_count * sizeof *node->results);
    return node->results[0];
}

Value *lower_cast(Builder *b, const Node *node)
{
    const Type *from = node->inputs[0]->type;
    Element to = node_element(node, "DstT", node->op->results[0]->type->element);
    if (to == ELEMENT_OPAQUE)
        return node_refuse(node, "it gives %s", node->op->results[0]->type->text);
    bool narrows = type_is_float(from) && element_info[to].is_float &&
                   element_info[to].size < element_info[from->element].size;
    if (narrows && op_bool(node->op, "Truncate"))
        return node_refuse(node, "it truncates floats instead of rounding them");
    return nn_cast(b, node->inputs[0], to);
}

Value *lower_round(Builder *b, const Node *node)
{
    return type_is_integer(node->inputs[0]->type) ? node->inputs[0] : nn_unary(b, NN_ROUND, node->inputs[0]);
}

Value *lower_population_count(Builder *b, const Node *node)
{
    return nn_cast(b, nn_unary(b, NN_POPULATION_COUNT, node->inputs[0]), ELEMENT_U8);
}

Value *lower_reciprocal(Builder *b, const Node *node)
{
    return nn_number_binary(b, NN_DIV, 1, node->inputs[0]);
}

Value *lower_truncate_div(Builder *b, const Node *node)
{
    Value *quotient = nn_div(b, node->inputs[0], node->inputs[1]);
    if (!type_is_float(quotient->type))
        return quotient;
    Value *up = nn_unary(b, NN_CEIL, quotient);
    Value *down = nn_unary(b, NN_FLOOR, quotient);
    return nn_select(b, nn_binary_number(b, NN_LESS, quotient, 0), up, down);
}

static Value *zero_where_zero(Builder *b, Value *tested, Value *x)
{
    return nn_zero_unless(b, nn_binary_number(b, NN_NOT_EQUAL, tested, 0), x);
}

/* The variant's result, but 0 where the second operand is. */
Value *lower_no_nan(Builder *b, const Node *node)
{
    Value *right = node->inputs[1];
    if (type_is_integer(right->type)) { /* a division by 0 would end the run */
        Value *is_zero = nn_binary_number(b, NN_EQUAL, right, 0);
        right = nn_select(b, is_zero, nn_scalar_like(b, right, 1), right);
    }
    return zero_where_zero(b, node->inputs[1], nn_binary(b, node->variant, node->inputs[0], right));
}

Value *lower_xdivy(Builder *b, const Node *node)
{
    return zero_where_zero(b, node->inputs[0], nn_div(b, node->inputs[0], node->inputs[1]));
}

Value *lower_xlogy(Builder *b, const Node *node)
{
    Value *x = node->inputs[0];
    return zero_where_zero(b, x, nn_mul(b, x, nn_unary(b, node->variant, node->inputs[1])));
}

Value *lower_approximate_equal(Builder *b, const Node *node)
{
    Value *distance = nn_unary(b, NN_ABS, nn_sub(b, node->inputs[0], node->inputs[1]));
    return nn_binary_number(b, NN_LESS, distance, node_float(node, "tolerance", 1e-5));
}

Value *lower_clip_by_value(Builder *b, const Node *node)
{
    return nn_binary(b, NN_MAX, nn_binary(b, NN_MIN, node->inputs[0], node->inputs[2]), node->inputs[1]);
}

Value *lower_bias_add(Builder *b, const Node *node)
{
    Value *x = node->inputs[0], *bias = node->inputs[1];
    bool channels_first;
    if (!node_channels_first(node, &channels_first) || !node_needs_rank(node, 0, "input", 1, MAX_RANK) ||
        !node_needs_rank(node, 1, "bias", 1, 1))
        return NULL;
    return nn_add(b, x, channels_first ? nn_along_axis(b, bias, value_rank(x), 1) : bias);
}

Value *lower_relu6(Builder *b, const Node *node)
{
    Value *x = node->inputs[0];
    return type_is_float(x->type) ? nn_clamp(b, x, 0, 6)
                                  : nn_binary_number(b, NN_MIN, nn_unary(b, NN_RELU, x), 6);
}

static Value *leaky_relu(Builder *b, Value *x, double alpha)
{
    return nn_op(b, NN_LEAKY_RELU, VALUES(x), ATTRS({"alpha", attr_float(b->context, alpha)}));
}

Value *lower_leaky_relu(Builder *b, const Node *node)
{
    return leaky_relu(b, node->inputs[0], node_float(node, "alpha", 0.2));
}

Value *lower_selu(Builder *b, const Node *node)
{
    const double alpha = 1.6732632423543772, scale = 1.0507009873554805;
    return nn_mul_number(b, leaky_relu(b, nn_unary(b, NN_ELU, node->inputs[0]), alpha), scale);
}

Value *lower_softsign(Builder *b, const Node *node)
{
    Value *x = node->inputs[0];
    return nn_div(b, x, nn_add_number(b, nn_unary(b, NN_ABS, x), 1));
}
