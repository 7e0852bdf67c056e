/* One nn op, written briefly for tables of tests.
 *
 * Operands are parted by ";". "f32[2,3] = 1 2 3 4 5 6" is a constant. "f32[2,3]" is an argument, which has
 * seeded values when the op is run; in "f32[?2,3]" its first size is unknown until then. A constant becomes
 * an argument with a leading "%". "sizes 0 -1 64" is a list whose 0 stands for the first operand's size
 * there. */
#pragma once

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#include "compiler/ir/module.h"
#include "compiler/ir/text.h"
#include "compiler/ir/verify.h"
#include "compiler/nn/build.h"
#include "compiler/nn/known.h"

enum { MOST_VALUES = 8 };

typedef struct {
    const char *op, *attributes, *operands, *expected;
} Case;

typedef struct {
    Arena arena;
    Context context;
    Builder builder;
    uint64_t seed;
    const Case *row;
    Op *module, *op;
    const Constant *arguments[MOST_VALUES];
} Bench;

typedef struct {
    const Type *declared;
    const Constant *constant; /* NULL if a size is left open */
    bool is_argument;
} Operand;

static inline Element read_element(const char **cursor)
{
    size_t length = strcspn(*cursor, "[");
    Element element = 0;
    while (element < ELEMENT_OPAQUE && !text_is((Text){*cursor, length}, element_info[element].name))
        element++;
    assert_int_not_equal(element, ELEMENT_OPAQUE);
    *cursor += length;
    return element;
}

static inline void fill_seeded(Bench *bench, const Tensor *tensor)
{
    for (int64_t i = 0; i < type_count(tensor->type); i++) {
        bench->seed = bench->seed * 6364136223846793005U + 1442695040888963407U;
        double unit = (double)(bench->seed >> 40) / 0x1p23 - 1;
        tensor_set_float(tensor, i, type_is_float(tensor->type) ? 3 * unit : round(9 * unit));
    }
}

static inline void fill_listed(const Tensor *tensor, const char *numbers)
{
    for (int64_t i = 0; i < type_count(tensor->type); i++) {
        char *end;
        if (type_is_float(tensor->type))
            tensor_set_float(tensor, i, strtod(numbers, &end));
        else
            tensor_set_integer(tensor, i, (int64_t)strtoull(numbers, &end, 10));
        assert_ptr_not_equal(end, numbers);
        numbers = end;
    }
    assert_string_equal(numbers, "");
}

static inline Operand read_operand(Bench *bench, Text text)
{
    const char *cursor = text_to_string(&bench->arena, text_trim(text));
    Operand operand = {.is_argument = *cursor == '%' || !strchr(cursor, '=')};
    cursor += *cursor == '%';
    Element element = read_element(&cursor);
    Shape declared = {0}, actual = {0};
    while (*cursor != ']' && *++cursor != ']') {
        char *end;
        bool is_open = *cursor == '?';
        int64_t size = strtoll(cursor + is_open, &end, 10);
        shape_append(&declared, is_open ? DYNAMIC : size);
        shape_append(&actual, end == cursor + is_open ? DYNAMIC : size);
        cursor = end;
    }
    operand.declared = type_tensor(&bench->context, element, declared);
    const Type *type = type_tensor(&bench->context, element, actual);
    if (!type_is_static(type))
        return operand;
    Tensor tensor = {type, arena_allocate(&bench->arena, type_bytes(type), 1)};
    if (strchr(cursor, '='))
        fill_listed(&tensor, strchr(cursor, '=') + 1);
    else
        fill_seeded(bench, &tensor);
    operand.constant = constant_view(&bench->context, type, tensor.data);
    return operand;
}

static inline Value *build_sizes(Bench *bench, Value *x, const char *numbers)
{
    Value *parts[MAX_RANK];
    int count = 0;
    for (char *end; *numbers; numbers = end, count++) {
        int64_t size = strtoll(numbers, &end, 10);
        parts[count] =
            size ? nn_indices(&bench->builder, ELEMENT_I32, INTS(size)) : nn_size(&bench->builder, x, count);
    }
    return nn_concat(&bench->builder, (Values){parts, count}, 0);
}

static inline Value *build_operand(Bench *bench, Text text, Value *first)
{
    if (text_starts_with(text_trim(text), "sizes"))
        return build_sizes(bench, first, text_to_string(&bench->arena, text_trim(text)) + strlen("sizes"));
    Operand operand = read_operand(bench, text);
    if (!operand.is_argument)
        return nn_constant(&bench->builder, operand.constant);
    bench->arguments[bench->builder.block->argument_count] = operand.constant;
    return block_add_argument(&bench->context, bench->builder.block, operand.declared);
}

static inline Attrs read_attributes(Bench *bench, const char *attributes)
{
    const char *text = string_format(
        &bench->arena, "func.func @f() {\n\"test.op\"() {%s} : () -> ()\nreturn\n}", attributes);
    Op *module = parse_module(&bench->context, "case", text_of(text));
    assert_non_null(module);
    return op_body(op_body(module)->first)->first->attributes;
}

/* Builds a function that holds the op. There are as many results as `expected` has parts, or one. */
static inline Bench *bench_open(const Case *row)
{
    static const Dialect *const dialects[] = {&nn_dialect};
    Bench *bench = calloc(1, sizeof *bench);
    assert_non_null(bench);
    Context *context = &bench->context;
    context_init(context, &bench->arena, dialects, COUNT_OF(dialects));
    bench->row = row;
    bench->module = module_create(context);
    bench->builder =
        builder_at_end(context, op_body(function_create(context, bench->module, "main", true)), "");

    Value *operands[MOST_VALUES] = {0};
    int count = 0, result_count = 1;
    for (Text rest = text_of(row->operands), part; text_split(&rest, ';', &part); count++)
        operands[count] = build_operand(bench, part, operands[0]);
    for (const char *c = row->expected; c && *c; c++)
        result_count += *c == ';';
    const OpInfo *info = op_info_find(context, string_format(&bench->arena, "nn.%s", row->op));
    assert_non_null(info);
    bench->op = build_inferred(&bench->builder, info, (Values){operands, count},
                               read_attributes(bench, row->attributes), result_count);
    build_return(&bench->builder, op_results(bench->op));
    return bench;
}

static inline void bench_close(Bench *bench)
{
    arena_free(&bench->arena);
    free(bench);
}

#define FAIL_CASE(bench, format, ...)                                                 \
    fail_msg("%s {%s} (%.200s): " format, (bench)->row->op, (bench)->row->attributes, \
             (bench)->row->operands, __VA_ARGS__)

static inline const char *bench_error(const Bench *bench)
{
    return failed(&bench->context) ? bench->context.diagnostics->list.items[0].message : "";
}

/* Runs a copy of the function as it now stands, in which every size is known. */
static inline void bench_run(Bench *bench, const Constant **results)
{
    Context *context = &bench->context;
    const Block *body = bench->builder.block;
    Builder b =
        builder_at_end(context, op_body(function_create(context, module_create(context), "run", true)), "");
    Map copies = {0};
    for (int i = 0; i < body->argument_count; i++) {
        Value *argument = nn_constant(&b, bench->arguments[i]);
        *map_slot_pointer(&bench->arena, &copies, body->arguments[i]) = argument;
    }
    FOR_EACH_OP(op, body) {
        if (failed(context))
            return;
        Value **operands = NEW_ARRAY(&bench->arena, Value *, op->operand_count);
        for (int i = 0; i < op->operand_count; i++) {
            operands[i] = map_get_pointer(&copies, op->operands[i]);
            if (op == body->last)
                results[i] = nn_known_constant(context, operands[i]);
        }
        if (op == body->last)
            return;
        Op *copy = build_inferred(&b, op->info, (Values){operands, op->operand_count}, op->attributes,
                                  op->result_count);
        for (int i = 0; i < op->result_count; i++) {
            if (!failed(context) && !type_compatible(copy->results[i]->type, op->results[i]->type))
                FAIL_CASE(bench, "%s was to give %s, not %s", op->info->name, op->results[i]->type->text,
                          copy->results[i]->type->text);
            *map_slot_pointer(&bench->arena, &copies, op->results[i]) = copy->results[i];
        }
    }
}

/* Floats may differ by `relative` of the expected value, plus `absolute`. */
typedef struct {
    double relative, absolute;
} Tolerance;

static inline bool is_close(double actual, double expected, Tolerance tolerance)
{
    if (!isfinite(expected))
        return isnan(expected) ? isnan(actual) : actual == expected;
    return fabs(actual - expected) <= tolerance.relative * fabs(expected) + tolerance.absolute;
}

static inline void expect_same(Bench *bench, const Constant *actual, const Constant *expected,
                               Tolerance tolerance)
{
    if (!actual || !expected || actual->type != expected->type) {
        FAIL_CASE(bench, "gives %s, not %s %s", actual ? actual->type->text : "nothing",
                  expected ? expected->type->text : "nothing", bench_error(bench));
        return;
    }
    Tensor a = constant_open(&bench->context, actual).tensor,
           b = constant_open(&bench->context, expected).tensor;
    for (int64_t i = 0; i < type_count(a.type); i++) {
        double x = tensor_get_float(&a, i), y = tensor_get_float(&b, i);
        if (type_is_float(a.type) ? !is_close(x, y, tolerance)
                                  : tensor_get_integer(&a, i) != tensor_get_integer(&b, i))
            FAIL_CASE(bench, "element %d is %.9g, not %.9g", (int)i, x, y);
    }
    assert_string_equal(bench_error(bench), "");
}

static inline void expect_results(const Case *rows, size_t count, Tolerance tolerance)
{
    for (size_t i = 0; i < count; i++) {
        Bench *bench = bench_open(&rows[i]);
        const Constant *results[MOST_VALUES] = {0}, **result = results;
        bench_run(bench, results);
        for (Text rest = text_of(rows[i].expected), part; text_split(&rest, ';', &part);)
            expect_same(bench, *result++, read_operand(bench, part).constant, tolerance);
        bench_close(bench);
    }
}
