#include "compiler/nn/evaluate/product.h"

/* A block's eight sums and its operands just fill sixteen vector registers. A panel of the left operand stays
 * in the cache while the right one streams past. */
enum { BLOCK_ROWS = 2, BLOCK_COLUMNS = 4, PANEL_ROWS = 32 };

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static const float *float_row(const Rows *rows, int64_t index)
{
    return (const float *)rows->tensor->data + rows->offset + index * rows->stride;
}

static void finish_sum(const Product *product, int64_t row, int64_t column, Floats lanes)
{
    const float *a = float_row(&product->left, row), *b = float_row(&product->right, column);
    float sum = (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
    for (int64_t k = product->depth - product->depth % LANES; k < product->depth; k++)
        sum += a[k] * b[k];
    if (product->bias.tensor)
        sum += float_row(&product->bias, 0)[column];
    float *result = product->result.tensor->data;
    result[product->result.offset + row * product->result.stride + column] = isnan(sum) ? NAN : sum;
}

/* A block at the edge repeats its last row or column, so every sum is taken in the same order. */
static void compute_float_block(const Product *product, int64_t row, int64_t column)
{
    const float *a[BLOCK_ROWS], *b[BLOCK_COLUMNS];
    for (int i = 0; i < BLOCK_ROWS; i++)
        a[i] = float_row(&product->left, least(row + i, product->rows - 1));
    for (int j = 0; j < BLOCK_COLUMNS; j++)
        b[j] = float_row(&product->right, least(column + j, product->columns - 1));
    Floats sums[BLOCK_ROWS][BLOCK_COLUMNS] = {0};
    for (int64_t k = 0; k + LANES <= product->depth; k += LANES) {
        Floats upper = *(const Floats *)(a[0] + k), lower = *(const Floats *)(a[1] + k);
#pragma GCC unroll 4
        for (int j = 0; j < BLOCK_COLUMNS; j++) {
            Floats factor = *(const Floats *)(b[j] + k);
            sums[0][j] += upper * factor;
            sums[1][j] += lower * factor;
        }
    }
    for (int i = 0; i < BLOCK_ROWS && row + i < product->rows; i++)
        for (int j = 0; j < BLOCK_COLUMNS && column + j < product->columns; j++)
            finish_sum(product, row + i, column + j, sums[i][j]);
}

static Number row_element(const Rows *rows, int64_t row, int64_t index)
{
    return number_get(rows->tensor, rows->offset + row * rows->stride + index);
}

static void compute_element(const Product *product, int64_t row, int64_t column)
{
    const Rows *result = &product->result;
    Element element = result->tensor->type->element;
    Number sum = product->bias.tensor ? row_element(&product->bias, 0, column) : number_of(element, 0);
    for (int64_t k = 0; k < product->depth; k++) {
        Number term = number_combine(NN_MUL, element, row_element(&product->left, row, k),
                                     row_element(&product->right, column, k));
        sum = number_combine(NN_ADD, element, sum, term);
    }
    number_set(result->tensor, result->offset + row * result->stride + column, sum);
}

bool product_compute(Context *context, const Product *product, int64_t *work)
{
    bool by_blocks = product->result.tensor->type->element == ELEMENT_F32 && product->depth > 0;
    for (int64_t panel = 0; panel < product->rows; panel += PANEL_ROWS) {
        int64_t end = least(panel + PANEL_ROWS, product->rows);
        for (int64_t column = 0; column < product->columns; column += by_blocks ? BLOCK_COLUMNS : 1) {
            for (int64_t row = panel; row < end; row += by_blocks ? BLOCK_ROWS : 1)
                (by_blocks ? compute_float_block : compute_element)(product, row, column);
            if (!keep_working(context, work, (end - panel) * (product->depth + 1)))
                return false;
        }
    }
    return true;
}
