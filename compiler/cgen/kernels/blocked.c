/* Convolutions of floats on [batch][channels / block][depth][height][width][block]. They read the image where
 * it lies, or from one padded copy, and not from a copy for each tap. Filters are packed as in products.c. */
#include "compiler/cgen/kernels/blocks.h"
#include "compiler/cgen/kernels/vector.h"
#include "compiler/cgen/kernels/window.h"

/* Planes: blocks of channels in which every tap of every window has a cell. Distances count floats. */
typedef struct {
    ptrdiff_t size[3], step[3], plane, block;
    int is_padded; /* and so a copy of the image */
} Planes;

/* planes_of: the image itself, if no window reaches beyond it. */
INLINE Planes planes_of(const Window *window, ptrdiff_t block)
{
    Planes planes;
    planes.is_padded = 0;
    planes.plane = planes.block = block;
    for (int axis = 2; axis >= 0; axis--) {
        ptrdiff_t filled = window->before[axis] + window->input[axis];
        ptrdiff_t reached = (window->output[axis] - 1) * window->stride[axis] +
                            (window->size[axis] - 1) * window->dilation[axis] + 1;
        planes.size[axis] = reached > filled ? reached : filled;
        planes.is_padded |= planes.size[axis] != window->input[axis];
        planes.step[axis] = planes.plane;
        planes.plane *= planes.size[axis];
    }
    return planes;
}

/* fill_planes: copies the image into planes whose padding is zero already. */
STEP void fill_planes(float *padded, const float *x, const Planes *planes, const Window *window,
                      ptrdiff_t count)
{
    ptrdiff_t line = window->input[2] * planes->block;
    for (int axis = 0; axis < 3; axis++)
        padded += window->before[axis] * planes->step[axis];
    for (ptrdiff_t plane = 0; plane < count; plane++)
        for (ptrdiff_t d = 0; d < window->input[0]; d++)
            for (ptrdiff_t h = 0; h < window->input[1]; h++, x += line)
                memcpy(padded + plane * planes->plane + d * planes->step[0] + h * planes->step[1], x,
                       (size_t)line * sizeof(float));
}

/* TILE_PIXELS: where a panel is one vector, it takes eight sums to keep the multipliers busy. */
#define TILE_PIXELS (LANES == 16 ? 8 : TILE_ROWS)

/* BlockedTile: some pixels and one panel's channels of a convolution. */
typedef struct {
    const Window *window;
    const Planes *planes;
    const float *x, *panel;
    const ptrdiff_t *origins; /* in x, of TILE_PIXELS windows */
    float *y;
    const float *start;        /* laid out as y, and added to the sums, unless it is NULL */
    ptrdiff_t rows, y_stride;  /* from pixel to pixel */
    ptrdiff_t channels[PANEL]; /* where each lies in y */
    float lowest, highest, bias[PANEL];
} BlockedTile;

/* blocked_terms: adds what one block of channels gives at one tap. */
INLINE FUSED void blocked_terms(Vector sums[TILE_PIXELS][PANEL / LANES], const float *const *x,
                                ptrdiff_t offset, const float *panel, const ptrdiff_t block)
{
    for (ptrdiff_t k = 0; k < block; k++) {
        UNROLLED
        for (int r = 0; r < TILE_PIXELS; r++) {
            UNROLLED
            for (int v = 0; v < PANEL / LANES; v++)
                sums[r][v] += x[r][offset + k] * vector_load(panel + k * PANEL + v * LANES);
        }
    }
}

/* blocked_rows: keeps the sums in registers. Each vector's channels lie side by side in y. */
INLINE FUSED void blocked_rows(const BlockedTile *tile, const ptrdiff_t block)
{
    const Window *window = tile->window;
    const ptrdiff_t *step = tile->planes->step, plane = tile->planes->plane;
    const ptrdiff_t depth = window->inputs / block * plane, rows = tile->rows;
    const float *x[TILE_PIXELS], *panel = tile->panel;
    Vector sums[TILE_PIXELS][PANEL / LANES];
    UNROLLED
    for (int r = 0; r < TILE_PIXELS; r++) {
        x[r] = tile->x + tile->origins[r];
        UNROLLED
        for (int v = 0; v < PANEL / LANES; v++) {
            sums[r][v] = vector_load(tile->bias + v * LANES);
            if (tile->start && r < rows)
                sums[r][v] += vector_load(tile->start + r * tile->y_stride + tile->channels[v * LANES]);
        }
    }
    for (ptrdiff_t d = 0; d < window->size[0]; d++) {
        for (ptrdiff_t h = 0; h < window->size[1]; h++) {
            for (ptrdiff_t w = 0; w < window->size[2]; w++) {
                ptrdiff_t tap = d * window->dilation[0] * step[0] + h * window->dilation[1] * step[1] +
                                w * window->dilation[2] * block;
                for (ptrdiff_t offset = tap; offset < tap + depth; offset += plane, panel += block * PANEL)
                    blocked_terms(sums, x, offset, panel, block);
            }
        }
    }
    const float lowest = tile->lowest, highest = tile->highest;
    UNROLLED
    for (int v = 0; v < PANEL / LANES; v++) {
        float *y = tile->y + tile->channels[v * LANES];
        const ptrdiff_t y_stride = tile->y_stride;
        UNROLLED
        for (int r = 0; r < TILE_PIXELS; r++)
            if (r < rows)
                vector_store(y + r * y_stride, sums[r][v], lowest, highest);
    }
}

/* blocked_tile: the usual blocks have code of their own. */
STEP FUSED void blocked_tile(const BlockedTile *tile)
{
    const ptrdiff_t block = tile->planes->block;
    if (block == 16)
        blocked_rows(tile, 16);
    else if (block == 8)
        blocked_rows(tile, 8);
    else if (block == 4)
        blocked_rows(tile, 4);
    else
        blocked_rows(tile, block);
}

/* blocked_narrow_tile: of fewer channels, or of blocks that split a vector, by way of a whole one. */
STEP void blocked_narrow_tile(const BlockedTile *tile, ptrdiff_t columns)
{
    float sums[TILE_PIXELS * PANEL] = {0};
    BlockedTile whole = *tile;
    whole.start = whole.y = sums;
    whole.y_stride = PANEL;
    for (ptrdiff_t i = 0; i < PANEL; i++)
        whole.channels[i] = i;
    for (ptrdiff_t i = 0; tile->start && i < columns; i++)
        for (ptrdiff_t r = 0; r < tile->rows; r++)
            sums[r * PANEL + i] = tile->start[r * tile->y_stride + tile->channels[i]];
    blocked_tile(&whole);
    for (ptrdiff_t i = 0; i < columns; i++)
        for (ptrdiff_t r = 0; r < tile->rows; r++)
            tile->y[r * tile->y_stride + tile->channels[i]] = sums[r * PANEL + i];
}

/* blocked_pixels: all of a group's channels for `count` pixels, of which the first is at y. */
STEP void blocked_pixels(BlockedTile tile, float *y, const float *residual, const float *bias,
                         ptrdiff_t count)
{
    const Window *window = tile.window;
    const ptrdiff_t *origins = tile.origins, block = tile.planes->block;
    const ptrdiff_t plane = window->output[0] * window->output[1] * window->output[2] * block;
    for (ptrdiff_t column = 0, outer = 0, inner = 0; column < window->outputs; column += PANEL) {
        ptrdiff_t columns = least_of(window->outputs - column, PANEL);
        for (ptrdiff_t i = 0; i < PANEL; i++) {
            tile.bias[i] = i < columns ? bias[column + i] : 0;
            tile.channels[i] = outer + inner++;
            outer += inner == block ? plane : 0;
            inner = inner == block ? 0 : inner;
        }
        for (ptrdiff_t r = 0; r < count; r += TILE_PIXELS) {
            tile.origins = origins + r;
            tile.y = y + r * block;
            tile.start = residual ? residual + r * block : NULL;
            tile.rows = least_of(count - r, TILE_PIXELS);
            if (columns == PANEL && block % LANES == 0)
                blocked_tile(&tile);
            else
                blocked_narrow_tile(&tile, columns);
        }
        tile.panel += filter_depth(window) * PANEL;
    }
}

/* list_origins: of the next `count` windows. */
INLINE void list_origins(ptrdiff_t *origins, ptrdiff_t count, ptrdiff_t *cell, const Window *window,
                         const Planes *planes)
{
    for (ptrdiff_t r = 0; r < count; r++) {
        origins[r] = 0;
        for (int axis = 0; axis < 3; axis++)
            origins[r] += cell[axis] * window->stride[axis] * planes->step[axis];
        for (int axis = 2; axis >= 0 && ++cell[axis] == window->output[axis]; axis--)
            cell[axis] = 0;
    }
}

/* conv_blocked_float: a group's channels are whole blocks. `padded` has room for one group's planes. */
STEP void conv_blocked_float(float *y, float *padded, const float *x, const float *packed, const float *bias,
                             const float *residual, const Window *window, ptrdiff_t block, float lowest,
                             float highest)
{
    const Planes planes = planes_of(window, block);
    const ptrdiff_t pixels = window->output[0] * window->output[1] * window->output[2];
    const ptrdiff_t image = window->input[0] * window->input[1] * window->input[2] * window->inputs;
    const ptrdiff_t filter = (window->outputs + PANEL - 1) / PANEL * PANEL * filter_depth(window);
    ptrdiff_t origins[BLOCK_ROWS + TILE_PIXELS] = {0}; /* rows that the last tile lacks take any window */
    BlockedTile tile = {window, &planes, padded, packed, origins, y,  NULL,
                        0,      block,   {0},    lowest, highest, {0}};
    if (planes.is_padded)
        memset(padded, 0, (size_t)(window->inputs / block * planes.plane) * sizeof(float));
    for (ptrdiff_t part = 0; part < window->batches * window->groups; part++) {
        ptrdiff_t group = part % window->groups, cell[3] = {0, 0, 0};
        if (planes.is_padded)
            fill_planes(padded, x + part * image, &planes, window, window->inputs / block);
        else
            tile.x = x + part * image;
        tile.panel = packed + group * filter;
        for (ptrdiff_t pixel = 0; pixel < pixels; pixel += BLOCK_ROWS) {
            ptrdiff_t count = least_of(pixels - pixel, BLOCK_ROWS);
            ptrdiff_t first = part * window->outputs * pixels + pixel * block;
            list_origins(origins, count, cell, window, &planes);
            blocked_pixels(tile, y + first, residual ? residual + first : NULL,
                           bias + group * window->outputs, count);
        }
    }
}

/* Line: one line of one plane of a depthwise convolution. */
typedef struct {
    float *y;
    const float *x, *filter, *bias, *residual;
    float lowest, highest;
} Line;

/* line_vectors: one vector of channels, from `channel` on, of a constant number of pixels. */
INLINE FUSED void line_vectors(const Line *line, const Window *window, const Planes *planes, ptrdiff_t pixel,
                               ptrdiff_t channel, const int count)
{
    const ptrdiff_t block = planes->block, stride = window->stride[2] * block,
                    first = pixel * block + channel;
    const float *weights = line->filter + channel;
    Vector sums[7];
    UNROLLED
    for (int p = 0; p < count; p++) {
        sums[p] = vector_load(line->bias + channel);
        if (line->residual)
            sums[p] += vector_load(line->residual + first + p * block);
    }
    for (ptrdiff_t d = 0; d < window->size[0]; d++) {
        for (ptrdiff_t h = 0; h < window->size[1]; h++) {
            const float *cell = line->x + d * window->dilation[0] * planes->step[0] +
                                h * window->dilation[1] * planes->step[1] + pixel * stride + channel;
            for (ptrdiff_t w = 0; w < window->size[2]; w++, weights += window->groups) {
                const Vector weight = vector_load(weights);
                UNROLLED
                for (int p = 0; p < count; p++)
                    sums[p] += vector_load(cell + w * window->dilation[2] * block + p * stride) * weight;
            }
        }
    }
    UNROLLED
    for (int p = 0; p < count; p++)
        vector_store(line->y + first + p * block, sums[p], line->lowest, line->highest);
}

/* line_channel: one channel of one pixel. */
INLINE FUSED void line_channel(const Line *line, const Window *window, const Planes *planes, ptrdiff_t pixel,
                               ptrdiff_t channel)
{
    const ptrdiff_t block = planes->block, place = pixel * block + channel;
    const float *x = line->x + pixel * window->stride[2] * block + channel;
    float sum = line->bias[channel] + (line->residual ? line->residual[place] : 0);
    for (ptrdiff_t d = 0; d < window->size[0]; d++)
        for (ptrdiff_t h = 0; h < window->size[1]; h++)
            for (ptrdiff_t w = 0; w < window->size[2]; w++)
                sum += x[d * window->dilation[0] * planes->step[0] +
                         h * window->dilation[1] * planes->step[1] + w * window->dilation[2] * block] *
                       line->filter[tap_index(window, d, h, w) * window->groups + channel];
    sum = sum < line->lowest ? line->lowest : sum;
    line->y[place] = sum > line->highest ? line->highest : sum;
}

/* depthwise_line: seven pixels at a time, since most images are a multiple of that wide. */
INLINE FUSED void depthwise_line(const Line *line, const Window *window, const Planes *planes)
{
    const ptrdiff_t width = window->output[2], in_vectors = planes->block - planes->block % LANES;
    for (ptrdiff_t channel = 0; channel < in_vectors; channel += LANES) {
        for (ptrdiff_t pixel = 0; pixel < width - width % 7; pixel += 7)
            line_vectors(line, window, planes, pixel, channel, 7);
        for (ptrdiff_t pixel = width - width % 7; pixel < width; pixel++)
            line_vectors(line, window, planes, pixel, channel, 1);
    }
    for (ptrdiff_t channel = in_vectors; channel < planes->block; channel++)
        for (ptrdiff_t pixel = 0; pixel < width; pixel++)
            line_channel(line, window, planes, pixel, channel);
}

/* depthwise_blocked_float: with filter[taps, channels]. `padded` has room for one plane. */
STEP FUSED void depthwise_blocked_float(float *y, float *padded, const float *x, const float *filter,
                                        const float *bias, const float *residual, const Window *geometry,
                                        ptrdiff_t block, float lowest, float highest)
{
    const Window window = *geometry;
    const Planes planes = planes_of(&window, block);
    const ptrdiff_t image = window.input[0] * window.input[1] * window.input[2] * block;
    Line line = {y, x, filter, bias, residual, lowest, highest};
    if (planes.is_padded)
        memset(padded, 0, (size_t)planes.plane * sizeof(float));
    for (ptrdiff_t channel = 0; channel < window.batches * window.groups; channel += block, x += image) {
        if (planes.is_padded)
            fill_planes(padded, x, &planes, geometry, 1);
        line.filter = filter + channel % window.groups;
        line.bias = bias + channel % window.groups;
        for (ptrdiff_t d = 0; d < window.output[0]; d++) {
            for (ptrdiff_t h = 0; h < window.output[1]; h++) {
                line.x = (planes.is_padded ? padded : x) + d * window.stride[0] * planes.step[0] +
                         h * window.stride[1] * planes.step[1];
                depthwise_line(&line, &window, &planes);
                line.y += window.output[2] * block;
                line.residual = line.residual ? line.residual + window.output[2] * block : NULL;
            }
        }
    }
}
