/* The diagonals of matrices. */
#include "compiler/nn/lower/lower.h"

static Value *column_of(Builder *b, Value *count)
{
    return nn_expand_dims(b, nn_iota(b, count, ELEMENT_I32), INTS(1));
}

/* A negative width keeps the whole triangle. */
static Value *within_width(Builder *b, Value *distance, Value *width)
{
    width = nn_cast(b, nn_to_scalar(b, width), ELEMENT_I32);
    Value *is_open = nn_binary_number(b, NN_LESS, width, 0);
    return nn_binary(b, NN_LESS_EQUAL, distance,
                     nn_select(b, is_open, nn_scalar_like(b, width, INT32_MAX), width));
}

Value *lower_band_part(Builder *b, const Node *node)
{
    if (!node_needs_rank(node, 0, "input", 2, MAX_RANK))
        return NULL;
    Value *x = node->inputs[0];
    Value *rows = column_of(b, nn_size(b, x, -2));
    Value *above = nn_sub(b, nn_count_up(b, x, -1), rows);
    Value *in_upper = within_width(b, above, node->inputs[2]);
    Value *in_lower = within_width(b, nn_unary(b, NN_NEG, above), node->inputs[1]);
    return nn_zero_unless(b, nn_binary(b, NN_AND, in_lower, in_upper), x);
}

/* The diagonals `lowest` to `highest` of a matrix, where 0 is the main one. Packed, they are rows as long as
 * the longest, the highest first, and a shorter one is aligned to the left or the right. */
typedef struct {
    int64_t lowest, highest;
    bool upper_to_right, lower_to_right;
    Value *rows, *columns; /* the matrix's sizes */
} Band;

/* The oldest ops have no such input, and mean the main diagonal. */
static bool read_band(const Node *node, int input, Band *band)
{
    Ints k = INTS(0);
    if (input < node->input_count && !node_known_ints(node, input, "diagonal", &k))
        return false;
    if (k.count < 1 || k.count > 2 || k.items[0] > k.items[k.count - 1] || k.items[0] < -INT32_MAX ||
        k.items[k.count - 1] > INT32_MAX)
        return refuse(node->context, node->op, "its diagonals are no range");
    Text align =
        text_of(node->variant == ALIGN_LEFT ? "LEFT_LEFT" : node_string(node, "align", "RIGHT_LEFT"));
    *band = (Band){.lowest = k.items[0],
                   .highest = k.items[k.count - 1],
                   .upper_to_right = text_starts_with(align, "RIGHT"),
                   .lower_to_right = text_ends_with(align, "RIGHT")};
    return true;
}

static void band_take_sizes(Builder *b, Band *band, Value *matrix)
{
    band->rows = nn_size(b, matrix, -2);
    band->columns = nn_size(b, matrix, -1);
}

static Value *diagonal_length(Builder *b, const Band *band, Value *diagonal)
{
    Value *rows = nn_add(b, band->rows, nn_binary_number(b, NN_MIN, diagonal, 0));
    return nn_binary(b, NN_MIN, rows, nn_sub(b, band->columns, nn_binary_number(b, NN_MAX, diagonal, 0)));
}

static Value *longest_length(Builder *b, const Band *band)
{
    int64_t nearest = band->lowest > 0 ? band->lowest : band->highest < 0 ? band->highest : 0;
    return diagonal_length(b, band, nn_scalar(b, ELEMENT_I32, (double)nearest));
}

/* Where each diagonal starts in its packed row. */
static Value *packed_start(Builder *b, const Band *band, Value *diagonal)
{
    if (band->lowest == band->highest || (!band->upper_to_right && !band->lower_to_right))
        return nn_scalar(b, ELEMENT_I32, 0);
    Value *longest = longest_length(b, band);
    Value *slack = nn_sub(b, longest, diagonal_length(b, band, diagonal));
    if (band->upper_to_right && band->lower_to_right)
        return slack;
    return nn_zero_unless(b, nn_binary_number(b, band->upper_to_right ? NN_GREATER : NN_LESS, diagonal, 0),
                          slack);
}

static Value *lies_between(Builder *b, Value *x, Value *first, Value *last)
{
    Value *from_first = nn_binary(b, NN_GREATER_EQUAL, x, first);
    return nn_binary(b, NN_AND, from_first, nn_binary(b, NN_LESS_EQUAL, x, last));
}

/* x[..., row, column] where `is_wanted` holds, and elsewhere the background. */
static Value *pick_cells(Builder *b, Value *x, Value *row, Value *column, Value *is_wanted, Value *background)
{
    if (failed(b->context))
        return x;
    int rank = value_rank(x);
    Value *cells = nn_add(b, nn_mul(b, row, nn_size(b, x, -1)), column);
    Value *batch = nn_sizes(b, x, 0, rank - 2);
    Value *flat = nn_reshape_to(b, x, VALUES(batch, nn_size_product(b, x, rank - 2, rank)));
    return nn_select(b, is_wanted, nn_gather(b, flat, nn_zero_unless(b, is_wanted, cells), -1), background);
}

static Value *unpack_band(Builder *b, const Band *band, Value *packed, Value *background)
{
    if (band->lowest == band->highest)
        packed = nn_expand_dims(b, packed, INTS(-2));
    Value *row = column_of(b, band->rows);
    Value *column = nn_iota(b, band->columns, ELEMENT_I32);
    Value *diagonal = nn_sub(b, column, row);
    Value *lowest = nn_scalar(b, ELEMENT_I32, (double)band->lowest);
    Value *highest = nn_scalar(b, ELEMENT_I32, (double)band->highest);
    Value *in_band = lies_between(b, diagonal, lowest, highest);
    Value *along = nn_binary(b, NN_MIN, row, column);
    Value *place = nn_add(b, along, packed_start(b, band, diagonal));
    return pick_cells(b, packed, nn_sub(b, highest, diagonal), place, in_band, background);
}

static Value *pack_band(Builder *b, const Band *band, Value *matrix, Value *padding)
{
    Value *count = nn_indices(b, ELEMENT_I32, INTS(band->highest - band->lowest + 1));
    Value *diagonal = nn_number_binary(b, NN_SUB, (double)band->highest, column_of(b, count));
    Value *place = nn_iota(b, longest_length(b, band), ELEMENT_I32);
    Value *along = nn_sub(b, place, packed_start(b, band, diagonal));
    Value *last = nn_add_number(b, diagonal_length(b, band, diagonal), -1);
    Value *exists = lies_between(b, along, nn_scalar(b, ELEMENT_I32, 0), last);
    Value *row = nn_sub(b, along, nn_binary_number(b, NN_MIN, diagonal, 0));
    Value *packed = pick_cells(b, matrix, row, nn_add(b, row, diagonal), exists, padding);
    return band->lowest == band->highest ? nn_squeeze(b, packed, INTS(-2)) : packed;
}

static Value *input_or_zero(Builder *b, const Node *node, int input)
{
    return input < node->input_count ? node->inputs[input] : nn_scalar_like(b, node->inputs[0], 0);
}

/* NULL where the size is left open. */
static Value *given_size(Builder *b, const Node *node, int input)
{
    if (input >= node->input_count)
        return NULL;
    Entry size = nn_entry(b->context, node->inputs[input], 0);
    return size.is_known && size.number == -1 ? NULL : nn_to_size(b, node->inputs[input]);
}

Value *lower_matrix_diag(Builder *b, const Node *node)
{
    Band band = {0};
    if (!read_band(node, 1, &band) ||
        !node_needs_rank(node, 0, "diagonal", 1 + (band.lowest != band.highest), MAX_RANK))
        return NULL;
    Value *length = nn_size(b, node->inputs[0], -1);
    Value *least_rows = nn_add_number(b, length, band.highest < 0 ? (double)-band.highest : 0);
    Value *least_columns = nn_add_number(b, length, band.lowest > 0 ? (double)band.lowest : 0);
    Value *rows = given_size(b, node, 2);
    Value *columns = given_size(b, node, 3);
    if (!rows && !columns)
        rows = columns = nn_binary(b, NN_MAX, least_rows, least_columns);
    band.rows = rows ? rows : least_rows;
    band.columns = columns ? columns : least_columns;
    return unpack_band(b, &band, node->inputs[0], input_or_zero(b, node, 4));
}

Value *lower_matrix_set_diag(Builder *b, const Node *node)
{
    Band band = {0};
    if (!read_band(node, 2, &band) || !node_needs_rank(node, 0, "input", 2, MAX_RANK))
        return NULL;
    int rank = value_rank(node->inputs[0]) - (band.lowest == band.highest);
    if (!node_needs_rank(node, 1, "diagonal", rank, rank))
        return NULL;
    band_take_sizes(b, &band, node->inputs[0]);
    return unpack_band(b, &band, node->inputs[1], node->inputs[0]);
}

Value *lower_matrix_diag_part(Builder *b, const Node *node)
{
    Band band = {0};
    if (!read_band(node, 1, &band) || !node_needs_rank(node, 0, "input", 2, MAX_RANK))
        return NULL;
    band_take_sizes(b, &band, node->inputs[0]);
    return pack_band(b, &band, node->inputs[0], input_or_zero(b, node, 2));
}
