#include "compiler/nn/attributes.h"

/* clang-format off */
#define NEEDED(key, type) {.name = (key), .kind = (type), .required = true}
#define OPTIONAL(key, type, value) {.name = (key), .kind = (type), .otherwise = (value)}
#define CHOICE(key, list) {.name = (key), .kind = ATTR_STRING, .choices = (list)}

const AttrSpec constant_attrs[] = {NEEDED("value", ATTR_CONSTANT), {0}};
const AttrSpec call_attrs[] = {NEEDED("callee", ATTR_SYMBOL), {0}};
/* `stablehlo` holds what that format alone says of a call, such as its operands' layouts. */
const AttrSpec custom_call_attrs[] = {
    NEEDED("target", ATTR_STRING), OPTIONAL("config", ATTR_STRING, 0), OPTIONAL("attributes", ATTR_DICTIONARY, 0),
    OPTIONAL("has_side_effect", ATTR_BOOL, false), OPTIONAL("computations", ATTR_ARRAY, 0),
    OPTIONAL("decomposition", ATTR_SYMBOL, 0), OPTIONAL("stablehlo", ATTR_DICTIONARY, 0), {0}};
const AttrSpec global_attrs[] = {NEEDED("sym_name", ATTR_STRING), NEEDED("value", ATTR_CONSTANT), OPTIONAL("type", ATTR_TYPE, 0), {0}};
const AttrSpec access_attrs[] = {NEEDED("global", ATTR_SYMBOL), {0}};

const AttrSpec cast_attrs[] = {NEEDED("type", ATTR_ELEMENT), {0}};
const AttrSpec clamp_attrs[] = {NEEDED("min", ATTR_FLOAT), NEEDED("max", ATTR_FLOAT), {0}};
const AttrSpec alpha_attrs[] = {NEEDED("alpha", ATTR_FLOAT), {0}};
const AttrSpec gelu_attrs[] = {OPTIONAL("approximate", ATTR_BOOL, false), {0}};
const AttrSpec dequantize_attrs[] = {OPTIONAL("dynamic_range", ATTR_BOOL, false), {0}};

const AttrSpec index_type_attrs[] = {OPTIONAL("type", ATTR_ELEMENT, ELEMENT_I32), {0}};
const AttrSpec axis_attrs[] = {NEEDED("axis", ATTR_INT), {0}};
/* Every list of axes ascends. */
const AttrSpec axes_attrs[] = {NEEDED("axes", ATTR_INTS), {0}};
const AttrSpec transpose_attrs[] = {NEEDED("permutation", ATTR_INTS), {0}};
const AttrSpec split_attrs[] = {NEEDED("axis", ATTR_INT), OPTIONAL("sizes", ATTR_INTS, 0), {0}};
const AttrSpec slice_attrs[] = {NEEDED("axes", ATTR_INTS), OPTIONAL("steps", ATTR_INTS, 0), {0}};
const AttrSpec pad_attrs[] = {CHOICE("mode", "constant|reflect|symmetric|edge|wrap"), {0}};
const AttrSpec block_size_attrs[] = {NEEDED("block_size", ATTR_INT), {0}};
const AttrSpec block_attrs[] = {NEEDED("block", ATTR_INTS), {0}};

const AttrSpec gather_attrs[] = {NEEDED("axis", ATTR_INT), OPTIONAL("batch_dims", ATTR_INT, 0), {0}};
const AttrSpec gather_nd_attrs[] = {OPTIONAL("batch_dims", ATTR_INT, 0), {0}};
const AttrSpec scatter_attrs[] = {CHOICE("reduction", "replace|add|mul|max|min"), {0}};

const AttrSpec reduce_attrs[] = {NEEDED("axes", ATTR_INTS), OPTIONAL("keep_dims", ATTR_BOOL, false), {0}};
const AttrSpec arg_attrs[] = {NEEDED("axis", ATTR_INT), OPTIONAL("type", ATTR_ELEMENT, ELEMENT_I64), {0}};
const AttrSpec scan_attrs[] = {
    NEEDED("axis", ATTR_INT), OPTIONAL("exclusive", ATTR_BOOL, false), OPTIONAL("reverse", ATTR_BOOL, false), {0}};

const AttrSpec norm_attrs[] = {NEEDED("axis", ATTR_INT), NEEDED("epsilon", ATTR_FLOAT), {0}};
const AttrSpec lrn_attrs[] = {
    NEEDED("before", ATTR_INT), NEEDED("after", ATTR_INT),
    NEEDED("bias", ATTR_FLOAT), NEEDED("alpha", ATTR_FLOAT), NEEDED("beta", ATTR_FLOAT), {0}};

const AttrSpec matmul_attrs[] = {
    OPTIONAL("transpose_a", ATTR_BOOL, false), OPTIONAL("transpose_b", ATTR_BOOL, false), {0}};
const AttrSpec einsum_attrs[] = {NEEDED("equation", ATTR_STRING), {0}};

/* Absent strides and dilations are 1. `pads` is [before, after] for each spatial axis in turn, zeros if absent,
 * and counts only if `padding` is explicit. "same" gives ceil(size / stride) cells and puts an odd pad at the
 * end, "same_lower" at the start. */
#define WINDOW_ATTRS                                                      \
    OPTIONAL("strides", ATTR_INTS, 0), OPTIONAL("dilations", ATTR_INTS, 0), \
    CHOICE("padding", "explicit|same|same_lower"), OPTIONAL("pads", ATTR_INTS, 0)

const AttrSpec conv_attrs[] = {WINDOW_ATTRS, OPTIONAL("groups", ATTR_INT, 1), {0}};
const AttrSpec conv_blocked_attrs[] = {
    NEEDED("layout", ATTR_STRING), NEEDED("filter_layout", ATTR_STRING), WINDOW_ATTRS, OPTIONAL("groups", ATTR_INT, 1), {0}};
const AttrSpec layout_transform_attrs[] = {NEEDED("from", ATTR_STRING), NEEDED("to", ATTR_STRING), {0}};
/* `ceil_mode` adds a last, partial window, unless it would start beyond the input and its leading pad. */
const AttrSpec pool_attrs[] = {NEEDED("window", ATTR_INTS), WINDOW_ATTRS, OPTIONAL("ceil_mode", ATTR_BOOL, false), {0}};

/* "area" averages what a result cell covers; it takes only the cells' width from `coordinates`. */
const AttrSpec resize_attrs[] = {
    NEEDED("axes", ATTR_INTS),
    CHOICE("mode", "linear|nearest|cubic|lanczos1|lanczos3|lanczos5|gaussian|mitchell|box|area"),
    CHOICE("coordinates", "half_pixel|asymmetric|align_corners|pytorch_half_pixel|half_pixel_symmetric"),
    CHOICE("rounding", "floor|ceil|half_down|half_up"), /* of nearest */
    OPTIONAL("cubic_coefficient", ATTR_FLOAT, -0.75),
    OPTIONAL("antialias", ATTR_BOOL, false),       /* when shrinking, the kernel widens to match */
    OPTIONAL("exclude_outside", ATTR_BOOL, false), /* cells beyond the edge weigh nothing, else they repeat it */
    OPTIONAL("fraction_steps", ATTR_INT, 0),       /* positions are rounded to so many steps a cell */
    {0}};
/* clang-format on */
