/* Convolutions and pools. Both list the input pixels under each output pixel's window. A convolution then
 * copies them into rows, a batch of output pixels at a time, and multiplies those by the filter. */
#include "compiler/nn/evaluate/packed.h"
#include "compiler/nn/layout.h"
#include "compiler/nn/window.h"

enum { PIXELS_AT_ONCE = 64, IN_PADDING = -1 };

typedef struct {
    WindowAxis window; /* with the pads in effect */
    int64_t input_size, output_size;
} ImageAxis;

/* Always of three spatial axes, of which the leading ones may be trivial. */
typedef struct {
    ImageAxis axes[MAX_SPATIAL_RANK];
    bool is_transposed;
} Geometry;

typedef struct {
    int64_t batch, cells[MAX_SPATIAL_RANK];
} Pixel;

static Geometry geometry_of(const Evaluation *evaluation, const Type *filter)
{
    Window window = window_of(evaluation->op, filter);
    int first = nn_is(evaluation->op, NN_CONV_BLOCKED) ? 2 : 1; /* of the spatial axes */
    Geometry geometry = {.is_transposed = nn_is(evaluation->op, NN_CONV_TRANSPOSE)};
    for (int axis = 0; axis < MAX_SPATIAL_RANK; axis++)
        geometry.axes[axis] = (ImageAxis){{.size = 1, .stride = 1, .dilation = 1}, 1, 1};
    for (int axis = 0; axis < window.rank; axis++) {
        ImageAxis *along = &geometry.axes[MAX_SPATIAL_RANK - window.rank + axis];
        *along = (ImageAxis){window.axes[axis], type_dim(evaluation->inputs->type, first + axis),
                             type_dim(evaluation->outputs->type, first + axis)};
        window_pads(&window, axis, geometry.is_transposed ? along->output_size : along->input_size,
                    &along->window.before, &along->window.after);
    }
    return geometry;
}

static Pixel output_pixel(const Geometry *geometry, int64_t index)
{
    Pixel pixel;
    for (int axis = MAX_SPATIAL_RANK - 1; axis >= 0; axis--) {
        pixel.cells[axis] = index % geometry->axes[axis].output_size;
        index /= geometry->axes[axis].output_size;
    }
    pixel.batch = index;
    return pixel;
}

/* Extends the index of an input pixel by one axis: the cell that a tap of the window joins to `cell`. */
static int64_t tapped(const Geometry *geometry, int axis, int64_t index, int64_t cell, int64_t tap)
{
    const ImageAxis *along = &geometry->axes[axis];
    int64_t reach = tap * along->window.dilation - along->window.before, stride = along->window.stride;
    int64_t source = !geometry->is_transposed  ? cell * stride + reach
                     : (cell - reach) % stride ? IN_PADDING
                                               : (cell - reach) / stride;
    bool is_real = index != IN_PADDING && source >= 0 && source < along->input_size;
    return is_real ? index * along->input_size + source : IN_PADDING;
}

static void list_taps(const Geometry *geometry, Pixel pixel, int64_t *sources)
{
    for (int64_t z = 0; z < geometry->axes[0].window.size; z++) {
        int64_t plane = tapped(geometry, 0, pixel.batch, pixel.cells[0], z);
        for (int64_t y = 0; y < geometry->axes[1].window.size; y++) {
            int64_t line = tapped(geometry, 1, plane, pixel.cells[1], y);
            for (int64_t x = 0; x < geometry->axes[2].window.size; x++)
                *sources++ = tapped(geometry, 2, line, pixel.cells[2], x);
        }
    }
}

/* Copies one group's channels of each listed pixel, or zeros. */
static void copy_patches(const Tensor *patches, const Tensor *image, const int64_t *sources, int64_t count,
                         int64_t group, int64_t channels)
{
    size_t bytes = (size_t)channels * tensor_element_size(image);
    int64_t pixel_stride = type_dim(image->type, -1);
    char *to = patches->data;
    for (int64_t i = 0; i < count && bytes > 0; i++, to += bytes) {
        if (sources[i] == IN_PADDING)
            memset(to, 0, bytes);
        else
            memcpy(to, tensor_address(image, sources[i] * pixel_stride + group * channels), bytes);
    }
}

static void convolve_depthwise(Evaluation *evaluation, const Geometry *geometry, int64_t taps,
                               int64_t *sources)
{
    const Tensor *inputs = evaluation->inputs, *output = evaluation->outputs;
    int64_t channels = type_dim(output->type, -1), pixels = type_count(output->type) / channels, work = 0;
    float *filter = scratch_allocate(evaluation->context->arena, type_bytes(inputs[CONV_FILTER].type), 1);
    for (int64_t channel = 0; channel < channels; channel++)
        for (int64_t tap = 0; tap < taps; tap++)
            filter[tap * channels + channel] =
                ((const float *)inputs[CONV_FILTER].data)[channel * taps + tap];
    Depthwise layer = {inputs->data, filter, inputs[CONV_BIAS].data, taps, channels};
    for (int64_t pixel = 0; pixel < pixels && keep_working(evaluation->context, &work, taps * channels);
         pixel++) {
        list_taps(geometry, output_pixel(geometry, pixel), sources);
        depthwise_compute(&layer, sources, (float *)output->data + pixel * channels);
    }
    scratch_release(evaluation->context->arena, filter);
}

/* Whether the image's pixels are the patches already. */
static bool is_pointwise(const Geometry *geometry)
{
    bool is = true;
    for (const ImageAxis *along = geometry->axes; along < geometry->axes + MAX_SPATIAL_RANK; along++)
        is = is && along->window.size == 1 && along->window.stride == 1 && !along->window.before &&
             along->input_size == along->output_size;
    return is;
}

static void convolve_group(Evaluation *evaluation, const Geometry *geometry, int64_t group, int64_t taps,
                           int64_t *sources)
{
    Context *context = evaluation->context;
    const Tensor *image = evaluation->inputs, *filter = &image[CONV_FILTER], *output = evaluation->outputs;
    int64_t outputs = type_dim(output->type, -1), columns = outputs / op_int(evaluation->op, "groups");
    int64_t channels = type_dim(filter->type, -1), depth = taps * channels,
            pixels = type_count(output->type) / outputs, work = 0;
    Tensor patches = {image->type, scratch_allocate(context->arena, (size_t)depth + 1,
                                                    PIXELS_AT_ONCE * tensor_element_size(image))};
    Product product = {.left = {&patches, 0, depth},
                       .right = {filter, group * columns * depth, depth},
                       .bias = {&image[CONV_BIAS], group * columns, 0},
                       .columns = columns,
                       .depth = depth};
    float *packed = output->type->element == ELEMENT_F32 && pixels >= FEWEST_PACKED_ROWS
                        ? pack_right(context, &product)
                        : NULL;
    for (int64_t first = 0; first < pixels && !failed(context); first += PIXELS_AT_ONCE) {
        product.rows = pixels - first < PIXELS_AT_ONCE ? pixels - first : PIXELS_AT_ONCE;
        product.result = (Rows){output, first * outputs + group * columns, outputs};
        if (is_pointwise(geometry)) {
            product.left = (Rows){image, first * type_dim(image->type, -1) + group * channels,
                                  type_dim(image->type, -1)};
        } else {
            for (int64_t i = 0; i < product.rows && taps > 0; i++)
                list_taps(geometry, output_pixel(geometry, first + i), sources + i * taps);
            copy_patches(&patches, image, sources, product.rows * taps, group, channels);
        }
        if (packed)
            packed_compute(context, &product, packed, &work);
        else
            product_compute(context, &product, &work);
    }
    scratch_release(context->arena, packed);
    scratch_release(context->arena, patches.data);
}

void evaluate_conv(Evaluation *evaluation)
{
    Context *context = evaluation->context;
    const Tensor *filter = &evaluation->inputs[CONV_FILTER], *output = evaluation->outputs;
    if (tensor_is_empty(output))
        return;
    Geometry geometry = geometry_of(evaluation, filter->type);
    int64_t groups = op_int(evaluation->op, "groups"), outputs = type_dim(output->type, -1);
    int64_t channels = type_dim(filter->type, -1),
            taps = channels > 0 ? type_count(filter->type) / outputs / channels : 0;
    int64_t *sources = scratch_allocate(context->arena, (size_t)taps + 1, PIXELS_AT_ONCE * sizeof *sources);
    if (output->type->element == ELEMENT_F32 && groups == outputs && channels == 1 &&
        outputs >= FEWEST_DEPTHWISE_CHANNELS)
        convolve_depthwise(evaluation, &geometry, taps, sources);
    else
        for (int64_t group = 0; group < groups && keep_going(context); group++)
            convolve_group(evaluation, &geometry, group, taps, sources);
    scratch_release(context->arena, sources);
}

/* An image in a layout such as NCHW4c. Pixels are counted through all batches. */
typedef struct {
    const Tensor *tensor;
    int64_t channels, block, plane; /* a plane's pixels */
} BlockedImage;

static BlockedImage blocked_image(const Tensor *tensor, const Layout *layout)
{
    const Shape *shape = &tensor->type->shape;
    return (BlockedImage){tensor, layout_size(layout, shape, 'C'), layout_block(layout, 'C'),
                          shape_product(shape, 2, 2 + layout_blocked_image_rank(layout))};
}

/* Copies a pixel's channels from `first` up to `end` to a row, or from it. */
static void copy_channels(const BlockedImage *image, int64_t pixel, int64_t first, int64_t end, char *row,
                          bool to_row)
{
    int64_t block = image->block, size = (int64_t)tensor_element_size(image->tensor);
    char *cell =
        tensor_address(image->tensor, (pixel - pixel % image->plane) * image->channels +
                                          (first / block * image->plane + pixel % image->plane) * block);
    for (int64_t inner = first % block, done = 0; first < end; inner = 0, done++) {
        int64_t count = block - inner < end - first ? block - inner : end - first;
        char *run = cell + (done * image->plane * block + inner) * size;
        memcpy(to_row ? row : run, to_row ? run : row, (size_t)(count * size));
        row += count * size;
        first += count;
    }
}

/* A row for each output channel, in scratch memory. */
static Tensor filter_rows(Context *context, const Tensor *filter, const ConvLayouts *layouts)
{
    const Layout *own = &layouts->filter;
    Shape shape = layout_shape(own, &filter->type->shape, &layouts->plain_filter);
    Shape from = strides_of(&filter->type->shape), to = strides_of(&shape);
    Tensor rows = {type_with_shape(context, filter->type, shape),
                   scratch_allocate(context->arena, type_bytes(filter->type), 1)};
    Walk walk = {.is_empty = tensor_is_empty(filter)};
    for (int axis = 0; axis < own->rank; axis++) {
        char letter = layout_capital(own, axis);
        int64_t stride = to.dims[layout_axis(&layouts->plain_filter, letter)];
        walk_add_axis(&walk, (WalkAxis){type_dim(filter->type, axis),
                                        {own->blocks[axis] ? stride : stride * layout_block(own, letter),
                                         from.dims[axis]}});
    }
    walk_copy(context, &walk, &rows, filter);
    return rows;
}

/* Takes the terms in the order of evaluate_conv, so a layout never changes a sum. */
void evaluate_conv_blocked(Evaluation *evaluation)
{
    Context *context = evaluation->context;
    if (tensor_is_empty(evaluation->outputs))
        return;
    ConvLayouts layouts = conv_layouts_of(evaluation->op);
    BlockedImage image = blocked_image(evaluation->inputs, &layouts.image),
                 output = blocked_image(evaluation->outputs, &layouts.image);
    Tensor filter = filter_rows(context, &evaluation->inputs[CONV_FILTER], &layouts);
    Geometry geometry = geometry_of(evaluation, filter.type);
    int64_t groups = op_int(evaluation->op, "groups"), columns = output.channels / groups;
    int64_t channels = type_dim(filter.type, -1), depth = type_count(filter.type) / output.channels;
    int64_t taps = channels > 0 ? depth / channels : 0,
            pixels = type_count(output.tensor->type) / output.channels;
    size_t size = tensor_element_size(&filter);
    int64_t *sources = scratch_allocate(context->arena, (size_t)taps + 1, PIXELS_AT_ONCE * sizeof *sources),
            work = 0;
    Tensor patches = {filter.type,
                      scratch_allocate(context->arena, (size_t)depth + 1, PIXELS_AT_ONCE * size)};
    Tensor sums = {filter.type,
                   scratch_allocate(context->arena, (size_t)output.channels, PIXELS_AT_ONCE * size)};
    Product product = {.left = {&patches, 0, depth}, .columns = columns, .depth = depth};

    for (int64_t first = 0; first < pixels && !failed(context); first += PIXELS_AT_ONCE) {
        product.rows = pixels - first < PIXELS_AT_ONCE ? pixels - first : PIXELS_AT_ONCE;
        for (int64_t i = 0; i < product.rows && taps > 0; i++)
            list_taps(&geometry, output_pixel(&geometry, first + i), sources + i * taps);
        for (int64_t group = 0; group < groups && !failed(context); group++) {
            for (int64_t i = 0; i < product.rows * taps; i++) {
                char *row = tensor_address(&patches, i * channels);
                if (sources[i] == IN_PADDING)
                    memset(row, 0, (size_t)channels * size);
                else
                    copy_channels(&image, sources[i], group * channels, (group + 1) * channels, row, true);
            }
            product.result = (Rows){&sums, group * columns, output.channels};
            product.right = (Rows){&filter, group * columns * depth, depth};
            product.bias = (Rows){&evaluation->inputs[CONV_BIAS], group * columns, 0};
            product_compute(context, &product, &work);
        }
        for (int64_t i = 0; i < product.rows && !failed(context); i++)
            copy_channels(&output, first + i, 0, output.channels, tensor_address(&sums, i * output.channels),
                          false);
    }
    scratch_release(context->arena, sums.data);
    scratch_release(context->arena, patches.data);
    scratch_release(context->arena, sources);
    scratch_release(context->arena, filter.data);
}

/* The real cells under a pool's window, which may be far larger than the image, as a walk over them. */
static Walk walk_window(const Geometry *geometry, Pixel pixel, int64_t channels, int64_t *cell_count)
{
    Walk walk = {0};
    int64_t stride = channels;
    for (int axis = 0; axis < MAX_SPATIAL_RANK; axis++)
        stride *= geometry->axes[axis].input_size;
    walk.offsets[0] = pixel.batch * stride;
    *cell_count = 1;
    for (int axis = 0; axis < MAX_SPATIAL_RANK; axis++) {
        const ImageAxis *along = &geometry->axes[axis];
        int64_t dilation = along->window.dilation,
                first = pixel.cells[axis] * along->window.stride - along->window.before;
        int64_t end = first + window_span(&along->window);
        first = first < 0 ? (first % dilation + dilation) % dilation : first;
        end = end < along->input_size ? end : along->input_size;
        int64_t count = first < end ? (end - first - 1) / dilation + 1 : 0;
        stride /= along->input_size > 0 ? along->input_size : 1;
        walk.offsets[0] += count > 0 ? first * stride : 0;
        walk_add_axis(&walk, (WalkAxis){count, {count > 1 ? dilation * stride : 0}});
        *cell_count *= count;
    }
    walk_add_axis(&walk, (WalkAxis){channels, {1, 1}});
    return walk;
}

void evaluate_pool(Evaluation *evaluation)
{
    Context *context = evaluation->context;
    const Tensor *image = evaluation->inputs, *output = evaluation->outputs;
    if (tensor_is_empty(output))
        return;
    Geometry geometry = geometry_of(evaluation, NULL);
    Element element = output->type->element;
    NnOp combiner = nn_is(evaluation->op, NN_MAX_POOL) ? NN_MAX : NN_ADD;
    int64_t channels = type_dim(output->type, -1), pixels = type_count(output->type) / channels, work = 0;
    Number *totals = scratch_allocate(context->arena, (size_t)channels, sizeof *totals);
    for (int64_t pixel = 0, cells = 0; pixel < pixels && keep_working(context, &work, (cells + 1) * channels);
         pixel++) {
        for (int64_t channel = 0; channel < channels; channel++)
            totals[channel] = number_identity(combiner, element);
        Walk walk = walk_window(&geometry, output_pixel(&geometry, pixel), channels, &cells);
        for (bool more = walk_begin(context, &walk); more; more = walk_next(context, &walk)) {
            for (int64_t i = 0; i < walk.row.size; i++) {
                Number *total = &totals[walk_at(&walk, 1, i)];
                *total = number_combine(combiner, element, *total, number_get(image, walk_at(&walk, 0, i)));
            }
        }
        for (int64_t channel = 0; channel < channels; channel++) {
            if (combiner == NN_ADD)
                totals[channel].real /= (double)cells;
            number_set(output, pixel * channels + channel, totals[channel]);
        }
    }
    scratch_release(context->arena, totals);
}
