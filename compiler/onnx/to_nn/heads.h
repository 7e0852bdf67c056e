/* What the forms of attention share. Those that take a node give NULL once they have refused it. */
#pragma once

#include "compiler/onnx/to_nn/node.h"

/* From [batch, time, heads * size] to [batch, time, heads, size]; the attribute counts the heads. */
Value *onnx_split_heads(Builder *b, const Node *node, Value *x, const char *attribute);
Value *onnx_join_heads(Builder *b, Value *x);
/* As onnx_split_heads, but to [batch, heads, time, size], which the next two take. */
Value *onnx_heads_first(Builder *b, const Node *node, Value *x, const char *attribute);
Value *onnx_multiply_heads(Builder *b, Value *x, Value *shared, bool transposes);
/* By the attribute `scale`, or if that is absent or 0, by the inverse root of a head's size. */
Value *onnx_scaled_query(Builder *b, const Node *node, Value *query);
Value *onnx_soft_cap(Builder *b, Value *x, double cap); /* x itself for a cap of 0 */
/* Turns pairs among the first `width` elements of each head. */
Value *onnx_rotate(Builder *b, Value *x, Value *cosine, Value *sine, int64_t width, bool interleaves);
