/* The ops' rules check all that the passes and the writer rely on. They cannot tell whether a kernel is given
 * the right arguments; that is for the C compiler. */
#include "compiler/cgen/cgen.h"
#include "compiler/cgen/loop.h"
#include "compiler/ir/module.h"

static bool is_plain(const Type *type)
{
    return type->is_tensor && type->element != ELEMENT_OPAQUE && type_is_static(type);
}

static bool same_size(const Type *a, const Type *b)
{
    return is_plain(a) && is_plain(b) && a->element == b->element && type_count(a) == type_count(b);
}

static bool check_values(Context *context, const Op *op, Values values)
{
    for (int i = 0; i < values.count; i++)
        if (!is_plain(values.items[i]->type))
            return op_error(context, op, "needs tensors of known size, not %s", values.items[i]->type->text);
    return true;
}

static bool check_alike(Context *context, const Op *op, Values a, Values b)
{
    if (a.count != b.count)
        return op_error(context, op, "passes %d values where %d are needed", a.count, b.count);
    for (int i = 0; i < a.count; i++)
        if (!same_size(a.items[i]->type, b.items[i]->type))
            return op_error(context, op, "passes %s as %s", a.items[i]->type->text, b.items[i]->type->text);
    return true;
}

static void check_static(Context *context, Op *op, const Type **results)
{
    (void)results;
    check_values(context, op, op_operands(op));
    check_values(context, op, op_results(op));
}

static void check_constant(Context *context, Op *op, const Type **results)
{
    results[0] = op_constant(op, "value")->type;
    check_static(context, op, results);
}

static void check_view(Context *context, Op *op, const Type **results)
{
    (void)results;
    check_alike(context, op, op_operands(op), op_results(op));
}

static void check_copy(Context *context, Op *op, const Type **results)
{
    check_static(context, op, results);
    if (!failed(context) && type_bytes(op->operands[0]->type) != type_bytes(results[0]))
        op_error(context, op, "needs a result of as many bytes as its operand");
}

static bool check_updates(Context *context, const Op *op)
{
    return !op_bool(op, "updates") ||
           check_alike(context, op, (Values){op->operands, op->operand_count > 0}, VALUES(op->results[0]));
}

static bool check_yield(Context *context, const Op *op, int region, int arguments, int yielded)
{
    const Block *block = op->regions[region];
    if (block->argument_count != arguments || !cgen_is(block->last, CGEN_YIELD) ||
        block->last->operand_count != yielded)
        return op_error(context, op, "needs %d arguments in region %d, and a cgen.yield of %d values",
                        arguments, region, yielded);
    return true;
}

static bool is_scalar_of(const Value *scalar, const Type *tensor)
{
    return is_plain(scalar->type) && value_rank(scalar) == 0 && scalar->type->element == tensor->element;
}

static bool check_access(Context *context, const Op *op, const Attr *access, const Type *type)
{
    Ints sizes = op_ints(op, "sizes");
    if (access->kind != ATTR_INTS || access->ints.count != sizes.count + 1)
        return op_error(context, op, "needs a start and then a stride for each size, for each tensor");
    int64_t ends[2] = {access->ints.items[0], access->ints.items[0]}, reach;
    bool overflows = false;
    for (int axis = 0; axis < sizes.count; axis++) {
        overflows |= __builtin_mul_overflow(sizes.items[axis] - 1, access->ints.items[axis + 1], &reach);
        overflows |= __builtin_add_overflow(ends[reach > 0], reach, &ends[reach > 0]);
    }
    return (!overflows && ends[0] >= 0 && ends[1] < type_count(type)) ||
           op_error(context, op, "reaches outside %s", type->text);
}

static bool check_loop_sizes(Context *context, const Op *op)
{
    Ints sizes = op_ints(op, "sizes");
    int64_t count = 1;
    for (int axis = 0; axis < sizes.count; axis++)
        if (axis == MAX_LOOP_AXES || sizes.items[axis] < 2 ||
            __builtin_mul_overflow(count, sizes.items[axis], &count))
            return op_error(context, op, "needs at most %d sizes, each above 1, with a product below 2^63",
                            MAX_LOOP_AXES);
    return true;
}

static void check_loop(Context *context, Op *op, const Type **results)
{
    check_static(context, op, results);
    if (failed(context) || !check_loop_sizes(context, op) || !check_updates(context, op) ||
        !check_yield(context, op, 0, op->operand_count, 1) ||
        !check_access(context, op, op_attr(op, "writes"), results[0]))
        return;
    const Attr *reads = op_attr(op, "reads");
    const Block *body = op_body(op);
    if ((reads->kind == ATTR_ARRAY ? reads->array.count : 0) != op->operand_count)
        op_error(context, op, "needs one entry in `reads` for each operand");
    for (int i = 0; i < op->operand_count && !failed(context); i++)
        if (check_access(context, op, reads->array.items[i], op->operands[i]->type) &&
            !is_scalar_of(body->arguments[i], op->operands[i]->type))
            op_error(context, op, "needs an element of operand %d as its body's argument", i);
    if (!is_scalar_of(body->last->operands[0], results[0]))
        op_error(context, op, "must yield an element of its result");
    FOR_EACH_OP(inner, body) {
        bool is_number = cgen_is(inner, CGEN_CONSTANT) && value_rank(inner->results[0]) == 0;
        if (!is_number && inner != body->last && cgen_scalar_code(inner) == NN_OP_COUNT)
            op_error(context, inner, "cannot stand in a cgen.loop");
        for (int i = 0; i < inner->operand_count; i++) {
            const Value *operand = inner->operands[i];
            if ((operand->producer ? operand->producer->block : operand->block) != body)
                op_error(context, inner, "cannot use a value from outside its cgen.loop");
        }
    }
}

static void check_call(Context *context, Op *op, const Type **results)
{
    check_static(context, op, results);
    if (!op->result_count)
        op_error(context, op, "needs a result");
    else if (op_attr(op, "window") && op_ints(op, "window").count != WINDOW_NUMBERS)
        op_error(context, op, "needs %d numbers in `window`", WINDOW_NUMBERS);
    else if (op_bool(op, "residual") && !op->operand_count)
        op_error(context, op, "needs its residual as its last operand");
    else if (op_bool(op, "residual"))
        check_alike(context, op, VALUES(op->operands[op->operand_count - 1]), VALUES(op->results[0]));
    if (!failed(context))
        check_updates(context, op);
}

static void check_condition(Context *context, const Op *op, const Value *condition)
{
    if (!is_scalar_of(condition, type_tensor(context, ELEMENT_BOOL, SCALAR_SHAPE)))
        op_error(context, op, "needs a condition of type tensor<i1>, not %s", condition->type->text);
}

static void check_if(Context *context, Op *op, const Type **results)
{
    (void)results;
    check_condition(context, op, op->operands[0]);
    for (int region = 0; region < 2; region++)
        if (check_yield(context, op, region, 0, op->result_count))
            check_alike(context, op, op_operands(op->regions[region]->last), op_results(op));
}

static void check_while(Context *context, Op *op, const Type **results)
{
    (void)results;
    int count = op->result_count;
    if (!check_yield(context, op, 0, count, 1) || !check_yield(context, op, 1, count, count))
        return;
    check_condition(context, op, op->regions[0]->last->operands[0]);
    Values carried[] = {op_operands(op), block_arguments(op->regions[0]), block_arguments(op->regions[1]),
                        op_operands(op->regions[1]->last)};
    for (size_t i = 0; i < COUNT_OF(carried); i++)
        check_alike(context, op, carried[i], op_results(op));
}

static void check_global(Context *context, Op *op, const Type **results)
{
    (void)results;
    if (!is_plain(op_constant(op, "value")->type))
        op_error(context, op, "cannot hold %s", op_constant(op, "value")->type->text);
}

static void check_scalar(Context *context, Op *op, const Type **results)
{
    NnOp code = cgen_scalar_code(op);
    check_static(context, op, results);
    if (!cgen_is(op->block->parent, CGEN_LOOP) || results[0]->shape.rank != 0)
        op_error(context, op, "must stand in a cgen.loop and give one element");
    else if (!cgen_formula(code, op->operands[op->operand_count - 1]->type->element))
        op_error(context, op, "has no formula for %s", op->operands[op->operand_count - 1]->type->text);
}

/* clang-format off */
#define NEEDED(key, type) {.name = (key), .kind = (type), .required = true}
#define OPTIONAL(key, type) {.name = (key), .kind = (type)}
#define PLACES OPTIONAL("offsets", ATTR_INTS), OPTIONAL("outputs", ATTR_INTS)

static const AttrSpec value_attrs[] = {NEEDED("value", ATTR_CONSTANT), {0}};
static const AttrSpec place_attrs[] = {PLACES, {0}};
static const AttrSpec loop_attrs[] = {
    NEEDED("sizes", ATTR_INTS), NEEDED("reads", ATTR_ARRAY), NEEDED("writes", ATTR_INTS),
    OPTIONAL("updates", ATTR_BOOL), PLACES, {0}};
/* A kernel is given its results, its operands but the one that it `updates`, the `window`, and the `arguments`.
 * One with an epilogue has `min` and `max`: it also takes a residual or NULL after the operands, and those two
 * last. One that is `checked` returns a status. */
static const AttrSpec call_attrs[] = {
    NEEDED("kernel", ATTR_STRING), OPTIONAL("window", ATTR_INTS), OPTIONAL("arguments", ATTR_INTS),
    OPTIONAL("min", ATTR_FLOAT), OPTIONAL("max", ATTR_FLOAT), OPTIONAL("residual", ATTR_BOOL),
    OPTIONAL("updates", ATTR_BOOL), OPTIONAL("checked", ATTR_BOOL), PLACES, {0}};
static const AttrSpec custom_attrs[] = {
    NEEDED("target", ATTR_STRING), OPTIONAL("config", ATTR_STRING), OPTIONAL("attributes", ATTR_DICTIONARY),
    OPTIONAL("computations", ATTR_ARRAY), PLACES, {0}};
static const AttrSpec global_attrs[] = {
    NEEDED("sym_name", ATTR_STRING), NEEDED("value", ATTR_CONSTANT), OPTIONAL("offsets", ATTR_INTS), {0}};
static const AttrSpec access_attrs[] = {NEEDED("global", ATTR_SYMBOL), PLACES, {0}};

/* An op that owns memory may be dropped but not merged or moved, which is what READS says. */
#define ROW(id, text, least, most, results, regions, flags, attrs, rule, about)                            \
    [CGEN_##id] = {.name = "cgen." text, .code = CGEN_##id, .min_operands = (least), .max_operands = (most), \
                   .result_count = (results), .region_count = (regions), .traits = (flags),                \
                   .attributes = (attrs), .infer = (rule), .summary = (about)}

const OpInfo cgen_ops[CGEN_OP_COUNT] = {
    ROW(CONSTANT, "constant", 0, 0, 1, 0, PURE | CONSTANT, value_attrs, check_constant, "Its `value`"),
    ROW(ALLOCATE, "allocate", 0, 0, 1, 0, READS, place_attrs, check_static, "A tensor whose elements are yet to be written"),
    ROW(VIEW, "view", 1, 1, 1, 0, PURE, NULL, check_view, "The same memory, with another shape"),
    ROW(COPY, "copy", 1, 1, 1, 0, READS, place_attrs, check_copy, "The same bytes, in memory of their own"),
    ROW(LOOP, "loop", 0, ANY_COUNT, 1, 1, READS, loop_attrs, check_loop, "Runs its body on the elements that it `reads`, and `writes` the result's"),
    ROW(CALL, "call", 0, ANY_COUNT, ANY_COUNT, 0, READS, call_attrs, check_call, "Calls a `kernel`; a result that nothing uses is its scratch memory"),
    ROW(CUSTOM_CALL, "custom_call", 0, ANY_COUNT, ANY_COUNT, 0, 0, custom_attrs, check_static, "Calls the user's function for `target`"),
    ROW(IF, "if", 1, 1, ANY_COUNT, 2, PURE, place_attrs, check_if, "As nn.if"),
    ROW(WHILE, "while", 0, ANY_COUNT, ANY_COUNT, 2, PURE, place_attrs, check_while, "As nn.while; the carried values lie where its results do"),
    ROW(YIELD, "yield", 0, ANY_COUNT, 0, 0, PURE | TERMINATOR, NULL, check_static, "Ends a region"),
    ROW(GLOBAL, "global", 0, 0, 0, 0, SYMBOL, global_attrs, check_global, "A variable in the workspace"),
    ROW(LOAD, "load", 0, 0, 1, 0, READS, access_attrs, check_static, "A copy of `global`"),
    ROW(STORE, "store", 1, 1, 0, 0, 0, access_attrs, check_static, "Copies to `global`"),
};

const ScalarOp cgen_scalars[NN_OP_COUNT] = {
#define SCALAR(id, text, operands, ...)                                                          \
    [NN_##id] = {{.name = "cgen." text, .code = NN_##id, .traits = PURE, .min_operands = (operands), \
                  .max_operands = (operands), .result_count = 1, .infer = check_scalar}, __VA_ARGS__},
#include "compiler/cgen/scalars.def"
#undef SCALAR
};
/* clang-format on */

CgenOp cgen_code(const Op *op)
{
    int code = op->info->code;
    return code >= 0 && code < CGEN_OP_COUNT && op->info == &cgen_ops[code] ? (CgenOp)code : CGEN_OP_COUNT;
}

NnOp cgen_scalar_code(const Op *op)
{
    int code = op ? op->info->code : -1;
    return code >= 0 && code < NN_OP_COUNT && op->info == &cgen_scalars[code].info ? (NnOp)code : NN_OP_COUNT;
}

const char *cgen_formula(NnOp code, Element element)
{
    const ScalarOp *row = &cgen_scalars[code];
    if (element_is_half(element) && code != NN_CAST && code != NN_SELECT)
        return NULL;
    if (element_info[element].is_float)
        return row->of_floats;
    return element_info[element].is_signed ? row->of_signed : row->of_unsigned;
}

static const OpInfo *find_op(Context *context, const char *name)
{
    (void)context;
    for (int code = 0; code < CGEN_OP_COUNT; code++)
        if (string_equal(cgen_ops[code].name, name))
            return &cgen_ops[code];
    for (int code = 0; code < NN_OP_COUNT; code++)
        if (cgen_scalars[code].info.name && string_equal(cgen_scalars[code].info.name, name))
            return &cgen_scalars[code].info;
    return NULL;
}

const Dialect cgen_dialect = {.name = "cgen", .find_op = find_op};
