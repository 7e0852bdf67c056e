#include "compiler/nn/evaluate/packed.h"

#include "compiler/support/processor.h"

enum { WIDE = FEWEST_DEPTHWISE_CHANNELS, PANEL = 2 * WIDE, TILE_ROWS = 4, BLOCK_ROWS = 64 };

typedef float Wide __attribute__((vector_size(4 * WIDE), aligned(4), may_alias));
typedef int32_t WideMask __attribute__((vector_size(4 * WIDE)));

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static float *row_of(const Rows *rows, int64_t index)
{
    return (float *)rows->tensor->data + rows->offset + index * rows->stride;
}

/* As [columns / PANEL][1 + depth][PANEL], with the bias first. */
float *pack_right(Context *context, const Product *product)
{
    size_t panels = (size_t)(product->columns + PANEL - 1) / PANEL;
    float *packed =
              scratch_allocate(context->arena, panels * PANEL, (size_t)(product->depth + 1) * sizeof(float)),
          *to = packed;
    for (int64_t first = 0; first < product->columns; first += PANEL) {
        const float *from[PANEL];
        for (int i = 0; i < PANEL; i++) {
            from[i] = row_of(&product->right, least(first + i, product->columns - 1));
            *to++ = row_of(&product->bias, 0)[least(first + i, product->columns - 1)];
        }
        for (int64_t k = 0; k < product->depth; k++)
#pragma GCC unroll 16
            for (int i = 0; i < PANEL; i++)
                *to++ = from[i][k];
    }
    return packed;
}

INLINE void store(float *to, const Wide *sums, const float *bias)
{
    const Wide zero = {0}, result = *sums + *(const Wide *)bias;
    WideMask is_number = result <= zero + INFINITY;
    *(Wide *)to = (Wide)(((WideMask)result & is_number) | ((WideMask)(zero + NAN) & ~is_number));
}

typedef struct {
    Wide sums[TILE_ROWS][2];
} Tile;

INLINE void add_terms(Tile *tile, const float *const *x, const float *weights, int64_t first, int64_t end,
                      int64_t step)
{
    for (int64_t k = first; k < end; k += step) {
#pragma GCC unroll 4
        for (int r = 0; r < TILE_ROWS; r++) {
            tile->sums[r][0] += x[r][k] * *(const Wide *)(weights + k * PANEL);
            tile->sums[r][1] += x[r][k] * *(const Wide *)(weights + k * PANEL + WIDE);
        }
    }
}

INLINE void add_tile(Tile *tile, const Tile *other)
{
#pragma GCC unroll 4
    for (int r = 0; r < TILE_ROWS; r++) {
        tile->sums[r][0] += other->sums[r][0];
        tile->sums[r][1] += other->sums[r][1];
    }
}

/* A tile at the edge repeats its last row. */
INLINE void multiply_tile(const Product *product, const float *panel, int64_t row, int64_t column)
{
    const float *x[TILE_ROWS];
#pragma GCC unroll 4
    for (int r = 0; r < TILE_ROWS; r++)
        x[r] = row_of(&product->left, least(row + r, product->rows - 1));
    int64_t whole = product->depth - product->depth % LANES;
    Tile lanes[LANES];
#pragma GCC unroll 4
    for (int lane = 0; lane < LANES; lane++) {
#pragma GCC unroll 4
        for (int r = 0; r < TILE_ROWS; r++)
            lanes[lane].sums[r][0] = lanes[lane].sums[r][1] = (Wide){0};
        add_terms(&lanes[lane], x, panel + PANEL, lane, whole, LANES);
        if (lane % 2)
            add_tile(&lanes[lane], &lanes[lane - 1]);
    }
    Tile *tile = &lanes[3];
    add_tile(tile, &lanes[1]);
    add_terms(tile, x, panel + PANEL, whole, product->depth, 1);
    int64_t columns = least(product->columns - column, PANEL);
#pragma GCC unroll 4
    for (int r = 0; r < TILE_ROWS; r++) {
        float spare[PANEL], *result = row_of(&product->result, least(row + r, product->rows - 1)) + column;
        store(columns == PANEL ? result : spare, &tile->sums[r][0], panel);
        store((columns == PANEL ? result : spare) + WIDE, &tile->sums[r][1], panel + WIDE);
        if (columns < PANEL)
            memcpy(result, spare, (size_t)columns * sizeof(float));
    }
}

INLINE void multiply_block(const Product *product, const float *packed, int64_t first)
{
    for (int64_t column = 0; column < product->columns; column += PANEL)
        for (int64_t row = first; row < least(first + BLOCK_ROWS, product->rows); row += TILE_ROWS)
            multiply_tile(product, packed + column * (product->depth + 1), row, column);
}

WITH_AVX static void multiply_block_with_avx(const Product *product, const float *packed, int64_t first)
{
    multiply_block(product, packed, first);
}

typedef float Panel __attribute__((vector_size(4 * PANEL), aligned(4), may_alias));
typedef int32_t PanelMask __attribute__((vector_size(4 * PANEL)));

/* As multiply_tile, where a panel is one register and there are enough of those for every lane's sums. */
WITH_AVX512 INLINE void multiply_whole_panel(const Product *product, const Panel *panel, int64_t row,
                                             int64_t column)
{
    const Panel zero = {0}, *weights = panel + 1;
    const int64_t depth = product->depth, columns = least(product->columns - column, PANEL);
    const float *x[TILE_ROWS];
    Panel sums[TILE_ROWS][LANES];
#pragma GCC unroll 4
    for (int r = 0; r < TILE_ROWS; r++) {
        x[r] = row_of(&product->left, least(row + r, product->rows - 1));
        sums[r][0] = sums[r][1] = sums[r][2] = sums[r][3] = zero;
    }
    int64_t k = 0;
    for (; k + LANES <= depth; k += LANES) {
#pragma GCC unroll 16
        for (int i = 0; i < TILE_ROWS * LANES; i++)
            sums[i / LANES][i % LANES] += x[i / LANES][k + i % LANES] * weights[k + i % LANES];
    }
#pragma GCC unroll 4
    for (int r = 0; r < TILE_ROWS; r++) {
        Panel sum = (sums[r][0] + sums[r][1]) + (sums[r][2] + sums[r][3]);
        for (int64_t rest = k; rest < depth; rest++)
            sum += x[r][rest] * weights[rest];
        sum += *panel;
        PanelMask is_number = sum <= zero + INFINITY;
        sum = (Panel)(((PanelMask)sum & is_number) | ((PanelMask)(zero + NAN) & ~is_number));
        float spare[PANEL], *result = row_of(&product->result, least(row + r, product->rows - 1)) + column;
        *(Panel *)(columns == PANEL ? result : spare) = sum;
        if (columns < PANEL)
            memcpy(result, spare, (size_t)columns * sizeof(float));
    }
}

WITH_AVX512 static void multiply_block_with_avx512(const Product *product, const float *packed, int64_t first)
{
    for (int64_t column = 0; column < product->columns; column += PANEL)
        for (int64_t row = first; row < least(first + BLOCK_ROWS, product->rows); row += TILE_ROWS)
            multiply_whole_panel(product, (const Panel *)(packed + column * (product->depth + 1)), row,
                                 column);
}

bool packed_compute(Context *context, const Product *product, const float *packed, int64_t *work)
{
    for (int64_t first = 0; first < product->rows; first += BLOCK_ROWS) {
        if (HAS_AVX512)
            multiply_block_with_avx512(product, packed, first);
        else if (HAS_AVX)
            multiply_block_with_avx(product, packed, first);
        else
            multiply_block(product, packed, first);
        if (!keep_working(context, work, BLOCK_ROWS * product->columns * product->depth))
            return false;
    }
    return true;
}

INLINE void add_tap(Wide *sums, const Depthwise *layer, const int64_t *sources, int64_t tap, int64_t channel)
{
    const Wide zero = {0}, *weights = (const Wide *)(layer->filter + tap * layer->channels + channel);
    *sums +=
        (sources[tap] < 0 ? zero : *(const Wide *)(layer->image + sources[tap] * layer->channels + channel)) *
        *weights;
}

/* The last vector may overlap the one before. */
INLINE void sum_taps(Depthwise layer, const int64_t *sources, float *result)
{
    for (int64_t first = 0; first < layer.channels; first += WIDE) {
        int64_t channel = least(first, layer.channels - WIDE), tap = 0;
        Wide lanes[LANES] = {{0}};
        for (; tap + LANES <= layer.taps; tap += LANES)
#pragma GCC unroll 4
            for (int lane = 0; lane < LANES; lane++)
                add_tap(&lanes[lane], &layer, sources, tap + lane, channel);
        Wide sums = (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
        for (; tap < layer.taps; tap++)
            add_tap(&sums, &layer, sources, tap, channel);
        store(result + channel, &sums, layer.bias + channel);
    }
}

WITH_AVX static void sum_taps_with_avx(const Depthwise *layer, const int64_t *sources, float *result)
{
    sum_taps(*layer, sources, result);
}

void depthwise_compute(const Depthwise *layer, const int64_t *sources, float *result)
{
    if (HAS_AVX)
        sum_taps_with_avx(layer, sources, result);
    else
        sum_taps(*layer, sources, result);
}
