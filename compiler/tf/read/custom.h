/* With --allow-custom-ops, the ops that do not convert keep all that the file says of them, since nothing
 * else can tell their types. */
#pragma once

#include "compiler/tf/read/graph.h"

/* Notes the definitions in a SavedModel's list of ops. */
void library_define_ops(Library *library, Protobuf op_list);

/* The place of the output that has that name, or -1. */
int custom_output_position(Node *node, Text name);
int custom_output_count(const Node *node);
/* Improves on the guesses in `types`. */
void custom_result_types(Context *context, const Node *node, const Type **types, int count);
/* The shape with which a function's argument was traced. */
Shape custom_argument_shape(const Function *function, size_t index);
