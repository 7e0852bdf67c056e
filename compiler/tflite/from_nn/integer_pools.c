#include "compiler/tflite/from_nn/integer_pools.h"

#include "compiler/nn/fit/rewrites.h"
#include "compiler/nn/quantized.h"
#include "compiler/tflite/from_nn/windows.h"

enum { MAX_RUNS = 16 };

/* Neighbouring windows that cover as many real cells each. */
typedef struct {
    int64_t start, end, size;
} Run;

/* The parts are rounded like the input, which changes nothing only if the result is too. */
static bool is_integer_pool(Context *context, const Op *op, Quantized *input)
{
    QuantizedGroup group;
    return !pool_needs_slices(op) && nn_match_dequantized(context, op->operands[0], input) &&
           nn_match_group(context, op, &group) && input->parameters.axis < 0 &&
           element_in(input->integers->type->element, I8 | U8 | I16) && quantized_alike(input, &group.result);
}

static Value *round_like(Builder *b, Value *x, const Quantized *like)
{
    Value *integers = nn_quantize(b, x, like->integers->type->element, &like->parameters);
    return nn_dequantize(b, integers, &like->parameters);
}

static Value *rounded_pool(Builder *b, Value *x, const Window *window, const Quantized *like)
{
    Value *image = round_like(b, x, like);
    return round_like(
        b, nn_op(b, NN_AVERAGE_POOL, VALUES(image), window_attributes(b->context, window, true, 1)), like);
}

/* One run for the whole windows, and one for each that reaches over an edge. Gives 0 if that cannot be. */
static int find_runs(const Window *window, int axis, int64_t size, Run runs[MAX_RUNS])
{
    const WindowAxis *along = &window->axes[axis];
    int64_t before, after;
    if (size == DYNAMIC || !window_pads(window, axis, size, &before, &after))
        return 0;
    int count = 0;
    for (int64_t i = 0, windows = window_count(window, axis, size); i < windows; i++, count++) {
        int64_t start = i * along->stride - before, end = start + along->size;
        int64_t first = start < 0 ? 0 : start, last = end > size ? size : end;
        if (last <= first || count == MAX_RUNS)
            return 0;
        int64_t more = last - first == along->size ? (size - end) / along->stride : 0;
        more = more < windows - i ? more : windows - i - 1;
        runs[count] = (Run){first, last + more * along->stride, last - first};
        i += more;
    }
    return count;
}

/* The first axis that is padded, or -1. */
static int padded_axis(const Window *window)
{
    for (int axis = 0; axis < window->rank; axis++)
        if (window->axes[axis].before || window->axes[axis].after)
            return axis;
    return -1;
}

/* With the pads that its windows reach on that image, whose sizes are known. */
static Window explicit_window(const Window *window, const Type *image)
{
    Window exact = window_without_padding(*window);
    for (int axis = 0; axis < window->rank; axis++) {
        WindowAxis *along = &exact.axes[axis];
        int64_t size = type_dim(image, axis + 1);
        window_pads(window, axis, size, &along->before, &along->after);
        int64_t end = (window_count(window, axis, size) - 1) * along->stride + along->size - along->before;
        along->after = end > size ? end - size : 0;
    }
    return exact;
}

static bool has_other_pads(Context *context, const Op *op)
{
    Window window = window_of(op, NULL);
    const Type *image = op->operands[0]->type;
    if (window.rank > 2 || builtin_padding(&window, image) || !is_integer_pool(context, op, &(Quantized){0}))
        return false;
    Run runs[MAX_RUNS];
    for (int axis = 0; axis < window.rank; axis++)
        if (!find_runs(&window, axis, type_dim(image, axis + 1), runs))
            return false;
    Window exact = explicit_window(&window, image);
    return padded_axis(&exact) >= 0;
}

/* Along one axis; the pools that this makes come here again for the other. */
static Value *pool_each_run(Builder *b, Op *op)
{
    Quantized input;
    if (!is_integer_pool(b->context, op, &input))
        return NULL;
    Value *x = op->operands[0], *parts[MAX_RUNS];
    Window given = window_of(op, NULL), window = explicit_window(&given, x->type);
    Run runs[MAX_RUNS];
    int axis = padded_axis(&window), count = find_runs(&given, axis, type_dim(x->type, axis + 1), runs);
    for (int i = 0; i < count; i++) {
        window.axes[axis] =
            (WindowAxis){.size = runs[i].size, .stride = given.axes[axis].stride, .dilation = 1};
        parts[i] = rounded_pool(b, nn_slice(b, x, axis + 1, runs[i].start, runs[i].end, 1), &window, &input);
    }
    return nn_concat(b, (Values){parts, count}, axis + 1);
}

const Limit integer_pool_pads = {"its padding is neither SAME nor VALID", has_other_pads, pool_each_run};
