/* Products of floats. The right matrix is packed as [columns / PANEL][depth][PANEL]. */
#include "compiler/cgen/kernels/blocks.h"
#include "compiler/cgen/kernels/vector.h"
#include "compiler/cgen/kernels/window.h"

/* Product: y = clamp(x * packed + bias + residual), in blocks that stay in the cache. */
typedef struct {
    float *y;
    const float *packed, *bias, *residual; /* the residual is laid out as y, and may be y or NULL */
    ptrdiff_t y_stride, depth, columns;
    float lowest, highest;
} Product;

/* Tile: some rows and some panels' columns of a product, over part of its depth. */
typedef struct {
    float *y;
    const float *start, *x, *panel; /* `start` is added to the sums, unless it is NULL */
    const float *ahead;             /* weights to ask the cache for, `pace` floats further with each term */
    ptrdiff_t y_stride, x_stride, panel_stride, pace, rows, columns, depth;
    float lowest, highest, bias[TILE_PANELS * PANEL];
} Tile;

/* multiply_rows: keeps a constant number of rows and panels in registers. Rows that the tile lacks repeat its
 * last. */
INLINE FUSED void multiply_rows(const Tile *tile, const int count, const int panels)
{
    Vector sums[TILE_ROWS][TILE_PANELS * PANEL / LANES];
    const float *x[TILE_ROWS], *panel = tile->panel;
    const ptrdiff_t rows = tile->rows, y_stride = tile->y_stride;
    const ptrdiff_t vector_stride = TILE_PANELS > 1 ? tile->panel_stride : LANES;
    const int vectors = panels * PANEL / LANES;
    UNROLLED
    for (int r = 0; r < count; r++) {
        ptrdiff_t row = least_of(r, rows - 1);
        x[r] = tile->x + row * tile->x_stride;
        UNROLLED
        for (int v = 0; v < vectors; v++) {
            sums[r][v] = vector_load(tile->bias + v * LANES);
            if (tile->start)
                sums[r][v] += vector_load(tile->start + row * y_stride + v * LANES);
        }
    }
    for (ptrdiff_t k = 0, depth = tile->depth; k < depth; k++, panel += PANEL) {
#if TILE_PANELS > 1
        __builtin_prefetch(tile->ahead + k * tile->pace, 0, 2);
#endif
        UNROLLED
        for (int r = 0; r < count; r++) {
            UNROLLED
            for (int v = 0; v < vectors; v++)
                sums[r][v] += x[r][k] * vector_load(panel + v * vector_stride);
        }
    }
    const float lowest = tile->lowest, highest = tile->highest;
    float *y = tile->y;
    UNROLLED
    for (int r = 0; r < count; r++) {
        UNROLLED
        for (int v = 0; v < vectors; v++)
            if (r < rows)
                vector_store(y + r * y_stride + v * LANES, sums[r][v], lowest, highest);
    }
}

/* multiply_panels: a constant number of them. */
INLINE FUSED void multiply_panels(const Tile *tile, const int panels)
{
    if (tile->rows == 1)
        multiply_rows(tile, 1, panels);
    else if (TILE_ROWS > 2 && tile->rows <= TILE_ROWS / 2)
        multiply_rows(tile, (TILE_ROWS + 1) / 2, panels);
    else
        multiply_rows(tile, TILE_ROWS, panels);
}

/* multiply_tile: of whole panels. */
STEP FUSED void multiply_tile(const Tile *tile)
{
#if TILE_PANELS > 1
    if (tile->columns > 3 * PANEL)
        multiply_panels(tile, 4);
    else if (tile->columns > 2 * PANEL)
        multiply_panels(tile, 3);
    else if (tile->columns > PANEL)
        multiply_panels(tile, 2);
    else
#endif
        multiply_panels(tile, 1);
}

/* multiply_narrow_tile: whose last panel lacks columns, by way of a whole one. */
STEP void multiply_narrow_tile(const Tile *tile)
{
    const size_t bytes = (size_t)tile->columns * sizeof(float);
    float sums[TILE_ROWS * TILE_PANELS * PANEL] ALIGNED;
    Tile whole = *tile;
    whole.y = sums;
    whole.y_stride = TILE_PANELS * PANEL;
    if (tile->start) {
        whole.start = (const float *)memset(sums, 0, sizeof sums);
        for (ptrdiff_t r = 0; r < tile->rows; r++)
            memcpy(sums + r * whole.y_stride, tile->start + r * tile->y_stride, bytes);
    }
    multiply_tile(&whole);
    for (ptrdiff_t r = 0; r < tile->rows; r++)
        memcpy(tile->y + r * tile->y_stride, sums + r * whole.y_stride, bytes);
}

/* tile_columns: how many of those that are left the next tile takes. It leaves no lone panel, which is slow.
 */
INLINE ptrdiff_t tile_columns(ptrdiff_t left)
{
    if (left <= TILE_PANELS * PANEL)
        return left;
    return (TILE_PANELS - (TILE_PANELS > 1 && left <= (TILE_PANELS + 1) * PANEL)) * PANEL;
}

/* share_of: weights come from memory, so each tile of a block's rows asks the cache for a share of the next
 * columns. This is that share: in floats for each term where tiles are wide, and otherwise in terms. */
INLINE ptrdiff_t share_of(ptrdiff_t rows, ptrdiff_t depth)
{
    if (TILE_PANELS == 1)
        return rows > 4 * TILE_ROWS ? depth * TILE_ROWS / rows + 1 : 0;
    ptrdiff_t parts = 1;
    while (parts < PANEL && 2 * parts * TILE_PANELS * TILE_ROWS <= rows)
        parts *= 2;
    return PANEL / parts;
}

/* prefetch_share: a burst of requests would stall a wide tile, so it is only told what to ask for as it goes.
 */
INLINE void prefetch_share(Tile *tile, ptrdiff_t columns_after, ptrdiff_t index, ptrdiff_t share)
{
#if TILE_PANELS > 1
    const ptrdiff_t panel = index % TILE_PANELS, first = index / TILE_PANELS * share;
    const int asks = panel * PANEL < columns_after && first + share <= PANEL;
    tile->pace = asks ? share : 0;
    tile->ahead = tile->panel;
    if (asks)
        tile->ahead += (tile->columns / PANEL + panel) * tile->panel_stride + first * tile->depth;
#elif LANES > 1
    const ptrdiff_t end = columns_after ? least_of((index + 1) * share, tile->depth) : 0;
    for (ptrdiff_t k = index * share; k < end; k++)
        __builtin_prefetch(tile->panel + tile->panel_stride + k * PANEL, 0, 2);
#else
    (void)tile, (void)columns_after, (void)index, (void)share;
#endif
}

/* multiply_block: adds the terms from k on to the rows from `row` on. x holds just that block. */
STEP void multiply_block(const Product *product, const float *x, ptrdiff_t x_stride, ptrdiff_t row,
                         ptrdiff_t rows, ptrdiff_t k)
{
    const float *start = k ? product->y : product->residual;
    Tile tile;
    tile.y_stride = product->y_stride;
    tile.x_stride = x_stride;
    tile.panel_stride = product->depth * PANEL;
    tile.depth = least_of(product->depth - k, BLOCK_DEPTH);
    tile.lowest = k + tile.depth == product->depth ? product->lowest : -INFINITY;
    tile.highest = k + tile.depth == product->depth ? product->highest : INFINITY;
    const ptrdiff_t share = share_of(rows, tile.depth);
    for (ptrdiff_t column = 0; column < product->columns; column += tile.columns) {
        tile.columns = tile_columns(product->columns - column);
        tile.panel = product->packed + column * product->depth + k * PANEL;
        for (ptrdiff_t i = 0; i < TILE_PANELS * PANEL; i++)
            tile.bias[i] = k == 0 && i < tile.columns ? product->bias[column + i] : 0;
        for (ptrdiff_t r = 0; r < rows; r += TILE_ROWS) {
            ptrdiff_t corner = (row + r) * product->y_stride + column;
            tile.y = product->y + corner;
            tile.start = start ? start + corner : NULL;
            tile.x = x + r * x_stride;
            tile.rows = least_of(rows - r, TILE_ROWS);
            prefetch_share(&tile, product->columns - column - tile.columns, r / TILE_ROWS, share);
            if (tile.columns % PANEL == 0)
                multiply_tile(&tile);
            else
                multiply_narrow_tile(&tile);
        }
    }
}

/* dense_float: y[batches, rows, columns] from x[batches, rows, depth] and a packed matrix for each batch. */
STEP void dense_float(float *y, const float *x, const float *packed, const float *bias, const float *residual,
                      ptrdiff_t batches, ptrdiff_t rows, ptrdiff_t depth, ptrdiff_t columns, float lowest,
                      float highest)
{
    Product product = {y, packed, bias, residual, columns, depth, columns, lowest, highest};
    const ptrdiff_t block =
        rows < 2 * BLOCK_ROWS ? rows : BLOCK_ROWS; /* a short rest would read all weights again */
    for (ptrdiff_t end = rows; end <= batches * rows; end += rows) {
        for (ptrdiff_t row = end - rows; row < end; row += block)
            for (ptrdiff_t k = 0; k < depth; k += BLOCK_DEPTH)
                multiply_block(&product, x + row * depth + k, depth, row, least_of(end - row, block), k);
        product.packed += (columns + PANEL - 1) / PANEL * PANEL * depth;
    }
}

/* copy_patch: the terms from k up to `end` of what lies under a window, with zeros for padding. */
INLINE void copy_patch(float *patch, const float *x, const Window *window, const Cursor *at, ptrdiff_t k,
                       ptrdiff_t end)
{
    ptrdiff_t channels = window->inputs, done = k;
    ptrdiff_t taps = window->groups == 1 && window->dilation[2] == 1 ? at->end[2] - at->first[2] : 1;
    FOR_EACH_TAP(*at, d, h, w) {
        ptrdiff_t term = tap_index(window, d, h, w) * channels;
        ptrdiff_t from = term < k ? k : term, to = least_of(term + taps * channels, end);
        if (from < to) {
            if (done < from)
                memset(patch + (done - k), 0, (size_t)(from - done) * sizeof(float));
            memcpy(patch + (from - k),
                   x + tap_pixel(window, at, d, h, w) * channels * window->groups + (from - term),
                   (size_t)(to - from) * sizeof(float));
            done = to;
        }
        w += taps - 1;
    }
    if (done < end)
        memset(patch + (done - k), 0, (size_t)(end - done) * sizeof(float));
}

/* conv_float: multiplies blocks of patches by each group's packed filter. */
STEP void conv_float(float *y, float *patches, const float *x, const float *packed, const float *bias,
                     const float *residual, const Window *window, float lowest, float highest)
{
    ptrdiff_t pixels = window->batches * window->output[0] * window->output[1] * window->output[2];
    ptrdiff_t depth = filter_depth(window), columns = window->outputs;
    for (ptrdiff_t group = 0; group < window->groups; group++) {
        ptrdiff_t column = group * columns;
        Product product = {y + column,
                           packed + group * ((columns + PANEL - 1) / PANEL * PANEL) * depth,
                           bias + column,
                           residual ? residual + column : NULL,
                           window->groups * columns,
                           depth,
                           columns,
                           lowest,
                           highest};
        Cursor at = cursor_start(window);
        for (ptrdiff_t row = 0; row < pixels; row += BLOCK_ROWS) {
            ptrdiff_t rows = least_of(pixels - row, BLOCK_ROWS);
            const Cursor first = at;
            for (ptrdiff_t k = 0; k < depth; k += BLOCK_DEPTH) {
                ptrdiff_t terms = least_of(depth - k, BLOCK_DEPTH);
                at = first;
                for (ptrdiff_t r = 0; r < rows; r++, cursor_advance(&at, window))
                    copy_patch(patches + r * terms, x + group * window->inputs, window, &at, k, k + terms);
                multiply_block(&product, patches, terms, row, rows, k);
            }
        }
    }
}

/* pack_float: packs matrices that are known only at run time. */
STEP void pack_float(float *packed, const float *x, ptrdiff_t batches, ptrdiff_t depth, ptrdiff_t columns,
                     ptrdiff_t depth_stride, ptrdiff_t column_stride)
{
    for (ptrdiff_t batch = 0; batch < batches; batch++, x += depth * columns)
        for (ptrdiff_t column = 0; column < columns; column += PANEL)
            for (ptrdiff_t k = 0; k < depth; k++)
                for (ptrdiff_t i = column; i < column + PANEL; i++)
                    *packed++ = i < columns ? x[k * depth_stride + i * column_stride] : 0;
}

/* depthwise_vectors: a constant number of one pixel's vectors, from `channel` on. */
INLINE FUSED void depthwise_vectors(const Product *pixel, const float *x, const Window *window,
                                    const Cursor *at, ptrdiff_t channel, const int count)
{
    Vector sums[4];
    UNROLLED
    for (int v = 0; v < count; v++) {
        sums[v] = vector_load(pixel->bias + channel + v * LANES);
        if (pixel->residual)
            sums[v] += vector_load(pixel->residual + channel + v * LANES);
    }
    FOR_EACH_TAP(*at, d, h, w) {
        const float *cell = x + tap_pixel(window, at, d, h, w) * window->groups + channel;
        const float *weights = pixel->packed + tap_index(window, d, h, w) * window->groups + channel;
        UNROLLED
        for (int v = 0; v < count; v++)
            sums[v] += vector_load(cell + v * LANES) * vector_load(weights + v * LANES);
    }
    UNROLLED
    for (int v = 0; v < count; v++)
        vector_store(pixel->y + channel + v * LANES, sums[v], pixel->lowest, pixel->highest);
}

/* depthwise_float: each channel has a filter of its own, in filter[taps, channels]. */
STEP FUSED void depthwise_float(float *y, const float *x, const float *filter, const float *bias,
                                const float *residual, const Window *geometry, float lowest, float highest)
{
    const Window window = *geometry;
    const ptrdiff_t channels = window.groups;
    const ptrdiff_t in_fours = channels - channels % (4 * LANES), in_vectors = channels - channels % LANES;
    Product pixel = {y, filter, bias, residual, channels, 0, channels, lowest, highest};
    for (Cursor at = cursor_start(&window); at.batch < window.batches; cursor_advance(&at, &window)) {
        for (ptrdiff_t c = 0; c < in_fours; c += 4 * LANES)
            depthwise_vectors(&pixel, x, &window, &at, c, 4);
        for (ptrdiff_t c = in_fours; c < in_vectors; c += LANES)
            depthwise_vectors(&pixel, x, &window, &at, c, 1);
        for (ptrdiff_t c = in_vectors; c < channels; c++) {
            float sum = bias[c] + (pixel.residual ? pixel.residual[c] : 0);
            FOR_EACH_TAP(at, d, h, w)
                sum += x[tap_pixel(&window, &at, d, h, w) * channels + c] *
                       filter[tap_index(&window, d, h, w) * channels + c];
            sum = sum < lowest ? lowest : sum;
            pixel.y[c] = sum > highest ? highest : sum;
        }
        pixel.y += channels;
        pixel.residual = pixel.residual ? pixel.residual + channels : NULL;
    }
}
