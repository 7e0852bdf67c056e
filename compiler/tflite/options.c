#include "compiler/tflite/options.h"

#include "compiler/tflite/dialect.h"

/* clang-format off */
#define INT(key)          {.name = (key), .kind = ATTR_INT, .required = true}
#define INT_OR(key, value) {.name = (key), .kind = ATTR_INT, .otherwise = (value)}
#define FLOAT(key)        {.name = (key), .kind = ATTR_FLOAT, .required = true}
#define FLAG(key)         {.name = (key), .kind = ATTR_BOOL}
#define TEXT(key)         {.name = (key), .kind = ATTR_STRING}
#define SUBGRAPH(key)     {.name = (key), .kind = ATTR_SYMBOL, .required = true}
#define CHOICE(key, list) {.name = (key), .kind = ATTR_STRING, .choices = (list)}

#define PADDING    {.name = "padding", .kind = ATTR_STRING, .required = true, .choices = "SAME|VALID"}
#define ACTIVATION CHOICE(ACTIVATION_ATTR, "NONE|RELU|RELU_N1_TO_1|RELU6|TANH|SIGN_BIT")
#define STRIDES    INT("stride_w"), INT("stride_h")
#define DILATIONS  INT_OR("dilation_w_factor", 1), INT_OR("dilation_h_factor", 1)

const AttrSpec activation_options[] = {ACTIVATION, {0}};

const AttrSpec conv_options[] = {PADDING, STRIDES, ACTIVATION, DILATIONS, {0}};
const AttrSpec conv_3d_options[] = {
    PADDING, INT("stride_d"), STRIDES, ACTIVATION, INT_OR("dilation_d_factor", 1), DILATIONS, {0}};
const AttrSpec depthwise_options[] = {PADDING, STRIDES, INT("depth_multiplier"), ACTIVATION, DILATIONS, {0}};
const AttrSpec transpose_conv_options[] = {PADDING, STRIDES, ACTIVATION, {0}};
const AttrSpec pool_options[] = {PADDING, STRIDES, INT("filter_width"), INT("filter_height"), ACTIVATION, {0}};
const AttrSpec fully_connected_options[] = {
    ACTIVATION, CHOICE("weights_format", "DEFAULT|SHUFFLED4x16INT8"), FLAG("keep_num_dims"),
    FLAG("asymmetric_quantize_inputs"), {0}};
const AttrSpec batch_matmul_options[] = {FLAG("adj_x"), FLAG("adj_y"), FLAG("asymmetric_quantize_inputs"), {0}};

const AttrSpec softmax_options[] = {FLOAT("beta"), {0}};
const AttrSpec lrn_options[] = {INT("radius"), FLOAT("bias"), FLOAT("alpha"), FLOAT("beta"), {0}};
const AttrSpec leaky_relu_options[] = {FLOAT("alpha"), {0}};
const AttrSpec gelu_options[] = {FLAG("approximate"), {0}};

const AttrSpec concatenation_options[] = {INT("axis"), ACTIVATION, {0}};
const AttrSpec pack_options[] = {INT("values_count"), INT("axis"), {0}};
const AttrSpec unpack_options[] = {INT("num"), INT("axis"), {0}};
const AttrSpec split_options[] = {INT("num_splits"), {0}};
const AttrSpec squeeze_options[] = {{.name = "squeeze_dims", .kind = ATTR_INTS}, {0}};
const AttrSpec strided_slice_options[] = {
    INT_OR("begin_mask", 0), INT_OR("end_mask", 0), INT_OR("ellipsis_mask", 0), INT_OR("new_axis_mask", 0),
    INT_OR("shrink_axis_mask", 0), FLAG("offset"), {0}};
const AttrSpec mirror_pad_options[] = {CHOICE("mode", "REFLECT|SYMMETRIC"), {0}};
const AttrSpec block_options[] = {INT("block_size"), {0}};
const AttrSpec resize_options[] = {FLAG("align_corners"), FLAG("half_pixel_centers"), {0}};

const AttrSpec gather_options[] = {INT("axis"), INT_OR("batch_dims", 0), {0}};
const AttrSpec one_hot_options[] = {INT("axis"), {0}};
const AttrSpec reducer_options[] = {FLAG("keep_dims"), {0}};
const AttrSpec cumsum_options[] = {FLAG("exclusive"), FLAG("reverse"), {0}};
const AttrSpec bucketize_options[] = {{.name = "boundaries", .kind = ATTR_ARRAY, .required = true}, {0}};
const AttrSpec fake_quant_options[] = {FLOAT("min"), FLOAT("max"), INT("num_bits"), FLAG("narrow_range"), {0}};
const AttrSpec reverse_sequence_options[] = {INT("seq_dim"), INT("batch_dim"), {0}};
const AttrSpec sparse_to_dense_options[] = {FLAG("validate_indices"), {0}};

#define ASYMMETRIC FLAG("asymmetric_quantize_inputs")
#define CLIPS      {.name = "cell_clip", .kind = ATTR_FLOAT}, {.name = "proj_clip", .kind = ATTR_FLOAT}

const AttrSpec lstm_options[] = {ACTIVATION, CLIPS, CHOICE("kernel_type", "FULL|BASIC"), ASYMMETRIC, {0}};
const AttrSpec sequence_lstm_options[] = {
    ACTIVATION, CLIPS, FLAG("time_major"), ASYMMETRIC, FLAG("diagonal_recurrent_tensors"), {0}};
const AttrSpec rnn_options[] = {ACTIVATION, ASYMMETRIC, {0}};
const AttrSpec sequence_rnn_options[] = {FLAG("time_major"), ACTIVATION, ASYMMETRIC, {0}};
const AttrSpec svdf_options[] = {INT("rank"), ACTIVATION, ASYMMETRIC, {0}};

const AttrSpec if_options[] = {SUBGRAPH("then_branch"), SUBGRAPH("else_branch"), {0}};
const AttrSpec while_options[] = {SUBGRAPH("cond"), SUBGRAPH("body"), {0}};
const AttrSpec call_once_options[] = {SUBGRAPH("session_init_function"), {0}};
const AttrSpec var_handle_options[] = {TEXT("container"), TEXT("shared_name"), {0}};
/* clang-format on */
