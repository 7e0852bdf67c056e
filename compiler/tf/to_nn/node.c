#include "compiler/tf/to_nn/node.h"

bool node_channels_first(const Node *node, bool *channels_first)
{
    static const char *const formats[][2] = {
        {"NHWC", "NCHW"}, {"NDHWC", "NCDHW"}, {"CHANNELS_LAST", "CHANNELS_FIRST"}};
    const char *format = node_string(node, "data_format", "NHWC");
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        *channels_first = string_equal(format, formats[i][1]);
        if (*channels_first || string_equal(format, formats[i][0]))
            return true;
    }
    return refuse(node->context, node->op, "its data format is '%s'", format);
}

Value *tf_channels_last(Builder *b, Value *x, bool channels_first)
{
    return channels_first ? nn_move_axis(b, x, 1, -1) : x;
}

Value *tf_channels_back(Builder *b, Value *x, bool channels_first)
{
    return channels_first ? nn_move_axis(b, x, -1, 1) : x;
}
