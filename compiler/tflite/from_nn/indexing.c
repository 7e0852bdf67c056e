/* Gathers, scatters, and the ops that make indices. */
#include <float.h>

#include "compiler/tflite/from_nn/emit.h"

enum { RANGE_START, RANGE_LIMIT, RANGE_STEP };

static bool lower_gather(Builder *b, Op *op, Value **results)
{
    Attrs options = ATTRS({"axis", int_option(b, op_int(op, "axis"))},
                          {"batch_dims", int_option(b, op_int(op, "batch_dims"))});
    return emit_as(b, op, TFL_GATHER, op_operands(op), options, results);
}

static bool lower_one_hot(Builder *b, Op *op, Value **results)
{
    return emit_as(b, op, TFL_ONE_HOT, op_operands(op), ATTRS({"axis", int_option(b, op_int(op, "axis"))}),
                   results);
}

static bool has_batch_dims(Context *context, const Op *op)
{
    (void)context;
    return op_int(op, "batch_dims") > 0 || coordinate_count(op) == 0;
}

static ScatterReduction reduction_of(const Op *op)
{
    return (ScatterReduction)op_choice(op, "reduction");
}

static bool is_all_zero(Context *context, Value *x)
{
    const Op *fill = tfl_code(x->producer) == TFL_FILL ? x->producer : NULL;
    double number;
    return nn_known_uniform(context, fill ? fill->operands[1] : x, &number) && number == 0;
}

/* SCATTER_ND adds the updates to zeros. */
static bool lower_scatter_add(Builder *b, Op *op, Value **results)
{
    Value *x = op->operands[INDEXED];
    Value *sizes = emit_sizes(b, x);
    emit_as(b, op, TFL_SCATTER_ND, VALUES(op->operands[INDICES], op->operands[UPDATES], sizes), NO_ATTRS,
            results);
    return is_all_zero(b->context, x) || emit_as(b, op, TFL_ADD, VALUES(x, results[0]), NO_ATTRS, results);
}

static bool lower_scatter(Builder *b, Op *op, Value **results)
{
    static const struct {
        TflOp segment, combine;
        double untouched;
    } builtins[] = {
        [SCATTER_MUL] = {TFL_UNSORTED_SEGMENT_PROD, TFL_MUL, 1},
        [SCATTER_MAX] = {TFL_UNSORTED_SEGMENT_MAX, TFL_MAXIMUM, -FLT_MAX},
        [SCATTER_MIN] = {TFL_UNSORTED_SEGMENT_MIN, TFL_MINIMUM, FLT_MAX},
    };
    ScatterReduction reduction = reduction_of(op);
    if (reduction == SCATTER_ADD)
        return lower_scatter_add(b, op, results);
    Context *context = b->context;
    Value *x = op->operands[INDEXED], *indices = op->operands[INDICES];
    const Type *type = op->results[0]->type;
    const Type *list = type_with_shape(context, indices->type, SHAPE(type_dim(indices->type, 0)));
    Value *rows = emit(b, TFL_RESHAPE, VALUES(indices, emit_shape_of(b, list)), NO_ATTRS, list);
    Value *reduced = emit(b, builtins[reduction].segment,
                          VALUES(op->operands[UPDATES], rows, emit_size(b, x, 0)), NO_ATTRS, type);
    emit_as(b, op, builtins[reduction].combine, VALUES(x, reduced), NO_ATTRS, results);
    if (reduction == SCATTER_MUL || !type_is_float(type))
        return true;

    /* A row without updates holds a finite number, which must not win against an infinity in x. */
    const Type *scalar = type_with_shape(context, type, SCALAR_SHAPE);
    Value *untouched = emit_constant(b, constant_filled(context, scalar, builtins[reduction].untouched));
    Value *keeps = emit(b, TFL_EQUAL, VALUES(reduced, untouched), NO_ATTRS,
                        type_with_element(context, type, ELEMENT_BOOL));
    return emit_as(b, op, TFL_SELECT_V2, VALUES(keeps, x, results[0]), NO_ATTRS, results);
}

static bool scatters_other_than_rows(Context *context, const Op *op)
{
    (void)context;
    if (reduction_of(op) == SCATTER_ADD)
        return value_rank(op->operands[INDICES]) < 2 || coordinate_count(op) == 0;
    return value_rank(op->operands[INDICES]) != 2 || coordinate_count(op) != 1 ||
           value_rank(op->operands[INDEXED]) > 2;
}

static bool combines_i64(Context *context, const Op *op)
{
    (void)context;
    return reduction_of(op) != SCATTER_ADD && op->operands[INDEXED]->type->element == ELEMENT_I64;
}

static bool compares_with(const Value *limit, NnOp code, const Value *start)
{
    const Op *op = nn_producer(limit, code);
    return op && (op->operands[0] == start || op->operands[1] == start);
}

/* Whether the op is as `guard_range` leaves it. */
static bool is_guarded(Context *context, const Op *op)
{
    Value *start = op->operands[RANGE_START], *limit = op->operands[RANGE_LIMIT];
    const Op *select = nn_producer(limit, NN_SELECT);
    double step;
    if (nn_known_uniform(context, op->operands[RANGE_STEP], &step))
        return compares_with(limit, step > 0 ? NN_MAX : NN_MIN, start);
    return select && compares_with(select->operands[1], NN_MAX, start) &&
           compares_with(select->operands[2], NN_MIN, start);
}

/* RANGE fails, instead of being empty, where the step leads away from the limit. */
static bool may_step_away(Context *context, const Op *op)
{
    Value *limit = op->operands[RANGE_LIMIT];
    if (type_count(op->results[0]->type) > 0 || is_guarded(context, op))
        return false;
    Entries entries = nn_known_entries(context, limit);
    double start, step;
    return !(entries.count == 1 && entries.items[0].tensor &&
             nn_known_uniform(context, op->operands[RANGE_START], &start) && start <= 0 &&
             nn_known_uniform(context, op->operands[RANGE_STEP], &step) && step > 0);
}

static Value *guard_range(Builder *b, Op *op)
{
    Value *start = op->operands[RANGE_START], *limit = op->operands[RANGE_LIMIT],
          *step = op->operands[RANGE_STEP];
    double known;
    if (nn_known_uniform(b->context, step, &known))
        return nn_op_like(b, op,
                          VALUES(start, nn_binary(b, known > 0 ? NN_MAX : NN_MIN, limit, start), step));
    Value *above = nn_binary(b, NN_MAX, limit, start);
    Value *below = nn_binary(b, NN_MIN, limit, start);
    Value *guarded = nn_select(b, nn_binary_number(b, NN_GREATER, step, 0), above, below);
    return nn_op_like(b, op, VALUES(start, guarded, step));
}

/* ONE_HOT looks only at the low 32 bits of an index. */
static bool has_other_indices_than_i32(Context *context, const Op *op)
{
    (void)context;
    return op->operands[0]->type->element != ELEMENT_I32;
}

static Value *narrow_one_hot(Builder *b, Op *op)
{
    Value *indices = op->operands[0];
    if (element_info[indices->type->element].size == 8) {
        Value *wide = nn_binary_number(b, NN_MAX, nn_cast(b, indices, ELEMENT_I64), -1);
        indices = nn_binary_number(b, NN_MIN, wide, INT32_MAX);
    }
    Value *narrow = nn_cast(b, indices, ELEMENT_I32);
    return nn_op_like(b, op, VALUES(narrow, op->operands[1], op->operands[2], op->operands[3]));
}

static const Limit one_hot_indices = {"its indices are not int32", has_other_indices_than_i32,
                                      narrow_one_hot};
static const Limit gather_nd_batches = {"it has batch dimensions", has_batch_dims, gather_nd_by_gather};
static const Limit scatter_shape = {"it does not update rows of a matrix", scatters_other_than_rows,
                                    scatter_rows};
static const Limit scatter_i64 = {"TFLite has no kernel for int64 with this reduction", combines_i64, NULL};
static const Limit range_direction = {"its step may lead away from its limit", may_step_away, guard_range};

/* clang-format off */
const Kernel indexing_kernels[NN_OP_COUNT] = {
    [NN_RANGE]      = {lower_directly, TFL_RANGE, WIDE, .limits = {&range_direction}},
    [NN_GATHER]     = {lower_gather, .elements = COMMON | BOOL, .usage = USES_BITS, .indices = OPERAND(INDICES)},
    [NN_GATHER_ND]  = {lower_directly, TFL_GATHER_ND, COMMON | BOOL, .usage = USES_BITS, .indices = OPERAND(INDICES),
                       .limits = {&gather_nd_batches}},
    [NN_SCATTER_ND] = {lower_scatter, .elements = WIDE, .sizes = OPERAND(INDICES),
                       .limits = {&scatter_shape, &scatter_replace, &scatter_i64}},
    [NN_ONE_HOT]    = {lower_one_hot, .elements = WIDE | BOOL | I8 | U8, .usage = USES_BITS, .indices = OPERAND(0),
                       .sizes = OPERAND(1), .limits = {&one_hot_indices}},
    [NN_NON_ZERO]   = {lower_directly, TFL_WHERE, WIDE | BOOL | I8 | U8 | U32, .usage = USES_INTEGER_BITS},
    [NN_TOP_K]      = {lower_directly, TFL_TOPK_V2, COMMON, .sizes = OPERAND(1)},
};
/* clang-format on */
