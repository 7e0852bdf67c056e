/* Convolutions and pools. Both list the input pixels under each output pixel's window. A convolution then
 * copies them into rows, a batch of output pixels at a time, and multiplies those by the filter. */
#include "compiler/nn/evaluate/product.h"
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
    Geometry geometry = {.is_transposed = nn_is(evaluation->op, NN_CONV_TRANSPOSE)};
    for (int axis = 0; axis < MAX_SPATIAL_RANK; axis++)
        geometry.axes[axis] = (ImageAxis){{.size = 1, .stride = 1, .dilation = 1}, 1, 1};
    for (int axis = 0; axis < window.rank; axis++) {
        ImageAxis *along = &geometry.axes[MAX_SPATIAL_RANK - window.rank + axis];
        *along = (ImageAxis){window.axes[axis], type_dim(evaluation->inputs->type, axis + 1),
                             type_dim(evaluation->outputs->type, axis + 1)};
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

void evaluate_conv(Evaluation *evaluation)
{
    Context *context = evaluation->context;
    const Tensor *image = evaluation->inputs, *filter = &image[CONV_FILTER], *output = evaluation->outputs;
    if (tensor_is_empty(output))
        return;
    Geometry geometry = geometry_of(evaluation, filter->type);
    int64_t groups = op_int(evaluation->op, "groups"), outputs = type_dim(output->type, -1);
    int64_t channels = type_dim(filter->type, -1), depth = type_count(filter->type) / outputs;
    int64_t taps = channels > 0 ? depth / channels : 0, pixels = type_count(output->type) / outputs, work = 0;
    int64_t *sources = scratch_allocate(context->arena, (size_t)taps + 1, PIXELS_AT_ONCE * sizeof *sources);
    Tensor patches = {image->type, scratch_allocate(context->arena, (size_t)depth + 1,
                                                    PIXELS_AT_ONCE * tensor_element_size(image))};
    Product product = {.left = {&patches, 0, depth}, .columns = outputs / groups, .depth = depth};

    for (int64_t first = 0; first < pixels && !failed(context); first += PIXELS_AT_ONCE) {
        product.rows = pixels - first < PIXELS_AT_ONCE ? pixels - first : PIXELS_AT_ONCE;
        for (int64_t i = 0; i < product.rows && taps > 0; i++)
            list_taps(&geometry, output_pixel(&geometry, first + i), sources + i * taps);
        for (int64_t group = 0; group < groups; group++) {
            copy_patches(&patches, image, sources, product.rows * taps, group, channels);
            product.result = (Rows){output, first * outputs + group * product.columns, outputs};
            product.right = (Rows){filter, group * product.columns * depth, depth};
            product.bias = (Rows){&evaluation->inputs[CONV_BIAS], group * product.columns, 0};
            if (!product_compute(context, &product, &work))
                break;
        }
    }
    scratch_release(context->arena, patches.data);
    scratch_release(context->arena, sources);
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
