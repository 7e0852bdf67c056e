/* Resizing. All but the nearest neighbour give f32, whatever they take. */
#include <strings.h>

#include "compiler/nn/resize.h"
#include "compiler/tf/to_nn/node.h"

static bool check_image(const Node *node)
{
    return node_needs_rank(node, RESIZE_INPUT, "image", 4, 4) &&
           node_needs_list(node, RESIZE_SIZES, "size", 2);
}

static const Attr *true_if(Context *context, bool condition)
{
    return condition ? attr_bool(context, true) : NULL;
}

Value *lower_resize(Builder *b, const Node *node)
{
    static const char *const modes[] = {[RESIZE_LINEAR] = "linear",
                                        [RESIZE_NEAREST] = "nearest",
                                        [RESIZE_CUBIC] = "cubic",
                                        [RESIZE_AREA] = "area"};
    enum { BICUBIC_TABLE_STEPS = 1024 };
    Context *context = b->context;
    bool corners = op_bool(node->op, "align_corners"), centres = op_bool(node->op, "half_pixel_centers");
    if (!check_image(node))
        return NULL;
    if (corners && centres)
        return node_refuse(node, "it has both 'align_corners' and 'half_pixel_centers'");
    bool is_nearest = node->variant == RESIZE_NEAREST, is_cubic = node->variant == RESIZE_CUBIC;
    Value *x = is_nearest ? node->inputs[RESIZE_INPUT] : nn_cast(b, node->inputs[RESIZE_INPUT], ELEMENT_F32);
    const char *coordinates = corners ? "align_corners" : centres ? "half_pixel" : "asymmetric";
    return nn_op(b, NN_RESIZE, VALUES(x, node->inputs[RESIZE_SIZES]),
                 ATTRS({"axes", attr_ints(context, INTS(1, 2))},
                       {"mode", attr_string(context, modes[node->variant])},
                       {"coordinates", attr_string(context, coordinates)},
                       {"rounding",
                        is_nearest ? attr_string(context, corners || centres ? "half_up" : "floor") : NULL},
                       {"fraction_steps", is_cubic ? attr_int(context, BICUBIC_TABLE_STEPS) : NULL},
                       {"cubic_coefficient", is_cubic && centres ? attr_float(context, -0.5) : NULL},
                       {"exclude_outside", true_if(context, is_cubic && centres)}));
}

static const char *mode_of_kernel(const char *kernel)
{
    static const char *const kernels[][2] = {{"triangle", "linear"},        {"keyscubic", "cubic"},
                                             {"mitchellcubic", "mitchell"}, {"lanczos1", "lanczos1"},
                                             {"lanczos3", "lanczos3"},      {"lanczos5", "lanczos5"},
                                             {"gaussian", "gaussian"},      {"box", "box"}};
    for (size_t i = 0; i < COUNT_OF(kernels); i++)
        if (strcasecmp(kernel, kernels[i][0]) == 0)
            return kernels[i][1];
    return NULL;
}

Value *lower_scale_and_translate(Builder *b, const Node *node)
{
    Context *context = b->context;
    const char *kernel = node_string(node, "kernel_type", "lanczos3"), *mode = mode_of_kernel(kernel);
    if (!check_image(node))
        return NULL;
    if (!mode)
        return node_refuse(node, "its kernel is '%s'", kernel);
    Value *const *in = node->inputs;
    Value *x = nn_cast(b, in[RESIZE_INPUT], ELEMENT_F32);
    return nn_op(b, NN_RESIZE, VALUES(x, in[RESIZE_SIZES], in[RESIZE_SCALES], in[RESIZE_SHIFTS]),
                 ATTRS({"axes", attr_ints(context, INTS(1, 2))}, {"mode", attr_string(context, mode)},
                       {"cubic_coefficient", string_equal(mode, "cubic") ? attr_float(context, -0.5) : NULL},
                       {"antialias", true_if(context, node_bool(node, "antialias", true))},
                       {"exclude_outside", attr_bool(context, true)}));
}
