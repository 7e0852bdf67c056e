/* A decomposition gives what its op gives, whether or not sizes are known when it is built. */
#include <stdio.h>

#include "compiler/ir/rewrite.h"
#include "compiler/nn/einsum.h"
#include "tests/unit/compiler/nn_case.h"

#define EDGES                                                                                             \
    "%f32[24] = 0 1e-30 -1e-30 1e-7 -1e-7 1e-3 0.99999994 -0.99999994 1 -1 1.0000001 5 -5 20 -20 89 -89 " \
    "1e10 -1e10 3e38 -3e38 inf -inf nan"
#define LINE(attributes, image, filter, size)                                                              \
    {"conv_transpose", attributes, "f32[2," image ",4]; f32" filter "; f32[6]; i32[1] = " size, NULL},     \
    {                                                                                                      \
        "conv_transpose", attributes, "f32[?2,?" image ",4]; f32" filter "; f32[6]; %i64[1] = " size, NULL \
    }

/* clang-format off */
static const Case cases[] = {
    {"square", "", "i8[?9]", NULL},
    {"relu", "", "i32[?9]", NULL},
    {"rem", "", "f32[?20,1]; f32[7]", NULL},
    {"rem", "", "%i32[4,1] = -2147483648 -7 0 9; i32[4] = -1 2 -4 -2147483648", NULL},
    {"squared_difference", "", "f32[?3,1]; f32[7]", NULL},
    {"prelu", "", "f32[?9,4]; f32[4]", NULL},
    {"clamp", "min = -1.0 : f32, max = 2.0 : f32", EDGES, NULL},
    {"clamp", "min = 0xFF800000 : f32, max = 2.0 : f32", EDGES, NULL},
    {"leaky_relu", "alpha = 0.25 : f32", EDGES, NULL},
    {"leaky_relu", "alpha = -2.0 : f32", EDGES, NULL},
    {"leaky_relu", "alpha = 3.0 : f32", EDGES, NULL},
    {"gelu", "approximate = true", "f32[?99]", NULL},
    {"stack", "axis = 1", "f32[?2,?3]; f32[2,3]; f32[?2,3]", NULL},
    {"quantize", "", "f32[?9,40]; f32[9,1]; i8[]", NULL},
    {"quantize", "", "%f32[8] = -300 -2.5 -0.5 0.5 1.5 2.5 126.5 1e30; %f32[] = 1; %i8[] = 3", NULL},
    {"quantize", "", "f32[?9,4]; f32[4]; ui8[4]", NULL},
    {"quantize", "", "f16[?99]; %f16[] = 0.001; i16[]", NULL},
    {"dequantize", "", "i32[?9,4]; f16[4]; i32[4]", NULL},
    {"dequantize", "", "i32[?99]; f32[]; i32[]", NULL},
    {"annotate", "", "f32[?9]", NULL},
    {"stack", "axis = 1", "f32[?2]; f32[?2]", NULL},
    {"split", "axis = 1", "f32[2,6]", ";;"},
    {"split", "axis = 1", "f32[2,?6]", ";;"},
    {"split", "axis = 0, sizes = [1, -1, 2, 0]", "f32[?7,2]", ";;;"},
    {"reduce_mean", "axes = [0, 2]", "f32[?2,3,?5]", NULL},
    {"reduce_mean", "axes = [0], keep_dims = true", "%i8[3] = 127 127 100", NULL},
    {"cumsum", "axis = 1", "i32[?9,7]", NULL},
    {"cumsum", "axis = 0, exclusive = true", "f32[6,?2]", NULL},
    {"cumsum", "axis = 0, exclusive = true, reverse = true", "f32[5]", NULL},
    {"cumprod", "axis = 1", "i32[?9,7]", NULL},
    {"cumprod", "axis = 0, exclusive = true", "f32[6,?2]", NULL},
    {"cumprod", "axis = 0, exclusive = true, reverse = true", "f32[5]", NULL},
    {"dense", "", "f32[?2,37,19]; f32[7,19]; f32[7]", NULL},
    {"dense", "", "i32[3]; i32[2,3]; i32[2] = 0 0", NULL},
    LINE("", "5", "[6,3,4]", "7"),
    LINE("strides = [2], padding = \"same\"", "4", "[6,3,4]", "8"),
    LINE("strides = [2], padding = \"same\"", "4", "[6,4,4]", "7"),
    LINE("strides = [3], padding = \"same\"", "4", "[6,2,4]", "12"),
    LINE("strides = [3], padding = \"same_lower\", dilations = [2], groups = 2", "4", "[6,3,2]", "11"),
    LINE("strides = [3], pads = [4, 1]", "5", "[6,2,4]", "11"),
    LINE("strides = [2]", "3", "[6,1,4]", "5"),
    {"conv_transpose", "strides = [2, 1, 3], padding = \"same\"", "f32[?2,3,?4,2,3]; f32[2,3,2,4,3]; f32[2]; i32[3] = 5 4 6", NULL},
    {"conv_blocked", "layout = \"NCHW4c\", filter_layout = \"OIHW4o4i\", padding = \"same\"", "f32[?2,2,3,3,4]; f32[1,2,3,3,4,4]; f32[4]", NULL},
    {"depth_to_space", "block_size = 2", "f32[?2,?3,?4,?8]", NULL},
    {"space_to_depth", "block_size = 3", "f32[?2,?3,?6,2]", NULL},
    {"space_to_batch", "block = [2, 3]", "f32[?2,?3,?4,2]; %i64[2,2] = 0 1 3 2", NULL},
    {"batch_to_space", "block = [2, 3]", "f32[?12,?3,?4,2]; %i64[2,2] = 0 1 3 2", NULL},
    {"one_hot", "axis = 1", "i64[?9,3]; %i32[] = 5; f32[]; f32[]", NULL},
    {"lrn", "before = 2, after = 9, bias = 1.0 : f32, alpha = 0.5 : f32, beta = 0.75 : f32", "f32[2,?5]", NULL},
};

/* Each has an equation, and in `expected` the ops that it may take beside constants. */
static const Case einsums[] = {
    {"einsum", "abc,cd->abd", "i32[?2,?3,4]; i32[4,5]", "1"},
    {"einsum", "abc,dc->abd", "i32[?2,3,4]; i32[5,4]", "1"},
    {"einsum", "dc,abc->abd", "i32[5,4]; i32[?2,3,4]", "1"},
    {"einsum", "abc,cde->abde", "i32[?2,3,4]; i32[4,5,2]", "3"},
    {"einsum", "abcd,cde->abe", "i32[?2,3,4,2]; i32[4,2,5]", "3"},
    {"einsum", "bhqd,bhkd->bhqk", "i32[?2,3,?4,5]; i32[?2,3,?6,5]", "1"},
    {"einsum", "aecd,abcd->acbe", "i32[?2,3,4,5]; i32[?2,6,4,5]", "3"},
    {"einsum", "...ij,...jk->...ki", "i32[2,1,3,4]; i32[5,4,6]", NULL},
    {"einsum", "ji,jk", "i32[2,3]; i32[2,4]", "1"},
    {"einsum", "bij,bji->b", "i32[?2,?3,?4]; i32[?2,?4,?3]", NULL},
    {"einsum", "bij,bkl->bijkl", "i32[?2,3,4]; i32[?2,2,3]", "3"},
    {"einsum", "bijc,bckl->bkijl", "i32[?2,?3,?4,2]; i32[?2,2,?5,3]", NULL},
    {"einsum", "i,i", "i32[?5]; i32[?5]", NULL},
    {"einsum", "ij,j->i", "i32[3,1]; i32[4]", NULL},
    {"einsum", "ij,ij->ji", "i32[3,1]; i32[1,4]", NULL},
    {"einsum", ",i->i", "i32[]; i32[4]", "1"},
    {"einsum", "ibii->bi", "i32[?3,2,3,?3]", NULL},
    {"einsum", "ii", "i32[1,1]", NULL},
    {"einsum", "...j->j", "i32[2,3,4]", "1"},
    {"einsum", "bi,ij,jk,b->k", "i32[?2,3]; i32[3,4]; i32[4,5]; i32[?2]", NULL},
    {"einsum", "ij,jk", "i32[2,0]; i32[0,3]", "1"},
};
/* clang-format on */

/* Takes the function down to ops that have no decomposition, as the plainest back end would. */
static void decompose_fully(Bench *bench)
{
    for (bool changed = true; changed;) {
        changed = false;
        FOR_EACH_OP(op, bench->builder.block) {
            Builder b = builder_before(&bench->context, op);
            bool has_decomposition = op->info->decompose != NULL;
            if (has_decomposition && (!rewrite_decompose(&b, op) || failed(&bench->context)))
                FAIL_CASE(bench, "does not decompose: %s", bench_error(bench));
            changed |= has_decomposition;
        }
    }
    if (!verify_module(&bench->context, bench->module))
        FAIL_CASE(bench, "decomposes wrongly: %s", bench_error(bench));
}

static void expect_agreement(const Case *row, Tolerance tolerance)
{
    Bench *bench = bench_open(row);
    const Constant *before[MOST_VALUES] = {0}, *after[MOST_VALUES] = {0};
    int count = bench->op->result_count;
    bench_run(bench, before);
    decompose_fully(bench);
    bench_run(bench, after);
    for (int i = 0; i < count; i++)
        expect_same(bench, after[i], before[i], tolerance);
    bench_close(bench);
}

static bool is_plain_unary(const OpInfo *info)
{
    return info->traits & ELEMENTWISE && info->max_operands == 1 &&
           (!info->attributes || !info->attributes->required);
}

static void unary_functions_agree(void **state)
{
    (void)state;
    for (const OpInfo *info = nn_ops; info < nn_ops + NN_OP_COUNT; info++) {
        if (!info->evaluate || !info->decompose || !is_plain_unary(info))
            continue;
        const char *name = info->name + strlen("nn.");
        double absolute = info->code == NN_SOFTPLUS ? 6e-8 : 1e-44;
        expect_agreement(&(Case){name, "", EDGES, NULL}, (Tolerance){2e-6, absolute});
        expect_agreement(&(Case){name, "", "f32[?2000]", NULL}, (Tolerance){1e-6, absolute});
        expect_agreement(&(Case){name, "", "f16[?99]", NULL}, (Tolerance){2e-3, 1e-7});
        expect_agreement(&(Case){name, "", "f64[?99]", NULL}, (Tolerance){2e-7, 0});
    }
}

static void other_ops_agree(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_agreement(&cases[i],
                         (Tolerance){1e-6, string_equal(cases[i].op, "conv_transpose") ? 1e-5 : 1e-6});
}

static void every_op_with_both_meanings_is_tried(void **state)
{
    (void)state;
    for (const OpInfo *info = nn_ops; info < nn_ops + NN_OP_COUNT; info++) {
        bool is_tried = !info->evaluate || !info->decompose || is_plain_unary(info);
        for (size_t i = 0; i < COUNT_OF(cases); i++)
            is_tried |= string_equal(cases[i].op, info->name + strlen("nn."));
        if (!is_tried)
            fail_msg("%s has no case", info->name);
    }
}

static int64_t offset_of(const Type *type, const Shape *labels, const int64_t *indices)
{
    int64_t offset = 0;
    for (int axis = 0; axis < labels->rank; axis++)
        offset = offset * type_dim(type, axis) + indices[labels->dims[axis]] % type_dim(type, axis);
    return offset;
}

/* The definition: a sum over every value of every label. */
static const Constant *einsum_by_loops(Bench *bench)
{
    Context *context = &bench->context;
    Value *operands[MOST_VALUES];
    Builder b =
        builder_at_end(context, op_body(function_create(context, module_create(context), "f", true)), "");
    int count = bench->op->operand_count;
    for (int i = 0; i < count; i++)
        operands[i] = nn_constant(&b, bench->arguments[i]);
    const Value *result = nn_op_like(&b, bench->op, (Values){operands, count});
    Einsum einsum;
    assert_true(einsum_parse(context, result->producer, &einsum));
    int64_t *sums = NEW_ARRAY(&bench->arena, int64_t, type_count(result->type)), terms = 1;
    for (int label = 0; label < EINSUM_LABEL_COUNT; label++)
        terms *= einsum.sizes[label];
    for (int64_t term = 0; term < terms; term++) {
        int64_t indices[EINSUM_LABEL_COUNT], product = 1, rest = term;
        for (int label = 0; label < EINSUM_LABEL_COUNT; rest /= einsum.sizes[label++])
            indices[label] = rest % einsum.sizes[label];
        for (int i = 0; i < count; i++) {
            Tensor factor = constant_open(context, bench->arguments[i]).tensor;
            product *= tensor_get_integer(&factor, offset_of(factor.type, &einsum.inputs[i], indices));
        }
        sums[offset_of(result->type, &einsum.output, indices)] += product;
    }
    return constant_integers(context, result->type, sums);
}

static void expect_einsum(Case row)
{
    char attributes[64];
    snprintf(attributes, sizeof attributes, "equation = \"%s\"", row.attributes);
    row.attributes = attributes;
    Bench *bench = bench_open(&row);
    const Constant *expected = einsum_by_loops(bench), *actual = NULL;
    decompose_fully(bench);
    bench_run(bench, &actual);
    expect_same(bench, actual, expected, (Tolerance){0});
    int ops = 0;
    FOR_EACH_OP(op, bench->builder.block)
        ops += !(op->info->traits & (CONSTANT | TERMINATOR));
    if (row.expected && ops > strtol(row.expected, NULL, 10))
        FAIL_CASE(bench, "takes %d ops", ops);
    bench_close(bench);
}

static void einsum_follows_its_definition(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(einsums); i++)
        expect_einsum(einsums[i]);
}

static unsigned draw(uint64_t *seed, unsigned bound)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(*seed >> 33) % bound;
}

static void append_random_operand(uint64_t *seed, Buffer *equation, Buffer *operands)
{
    buffer_append_string(operands, "i32[");
    for (unsigned axis = 0, rank = draw(seed, 5); axis < rank; axis++) {
        unsigned label = draw(seed, 6);
        buffer_format(equation, "%c", 'a' + label);
        buffer_format(operands, "%s%s%u", axis ? "," : "", draw(seed, 3) ? "" : "?", 1 + (label + 1) % 3);
    }
    buffer_append_string(operands, "]");
}

static void random_einsums_follow_the_definition(void **state)
{
    (void)state;
    Arena arena = {0};
    for (uint64_t round = 0, seed = 1; round < 400; round++) {
        Buffer equation = {.arena = &arena}, operands = {.arena = &arena};
        for (unsigned left = 2 + draw(&seed, 2); left > 0; left--) {
            append_random_operand(&seed, &equation, &operands);
            buffer_append_string(&equation, left > 1 ? "," : "->");
            buffer_append_string(&operands, left > 1 ? ";" : "");
        }
        for (int i = 0; i < 6; i++) {
            char label = (char)('a' + draw(&seed, 6));
            if (strchr(equation.data, label) && !strchr(strchr(equation.data, '>'), label))
                buffer_append(&equation, &label, 1);
        }
        expect_einsum((Case){"einsum", equation.data, operands.data, NULL});
    }
    arena_free(&arena);
}

static void append_random_attribute(uint64_t *seed, const AttrSpec *spec, Buffer *out)
{
    static const char *const integers[] = {"0", "0", "1", "1",  "1",
                                           "2", "2", "3", "-1", "9223372036854775807"};
    buffer_format(out, "%s%s = ", out->size ? ", " : "", spec->name);
    if (spec->kind == ATTR_INTS) {
        buffer_append_string(out, "[");
        for (unsigned left = draw(seed, 3); left > 0; left--)
            buffer_format(out, "%s%s", integers[draw(seed, COUNT_OF(integers))], left > 1 ? ", " : "");
        buffer_append_string(out, "]");
    } else if (spec->kind == ATTR_STRING) {
        Text rest = text_of(spec->choices ? spec->choices : "...a|aa|a,...a"), choice;
        while (text_split(&rest, '|', &choice) && draw(seed, 3))
            continue;
        buffer_format(out, "\"%.*s\"", TEXT_ARGUMENTS(choice));
    } else if (spec->kind == ATTR_ELEMENT) {
        buffer_append_string(out, element_info[draw(seed, ELEMENT_OPAQUE)].name);
    } else if (spec->kind == ATTR_INT) {
        buffer_append_string(out, integers[draw(seed, COUNT_OF(integers))]);
    } else {
        buffer_append_string(out, spec->kind == ATTR_FLOAT ? "0.5 : f32" : draw(seed, 2) ? "true" : "false");
    }
}

static void append_random_constant(uint64_t *seed, Element element, unsigned rank, Buffer *out)
{
    static const unsigned sizes[] = {0, 1, 1, 1, 2, 2, 2, 3};
    buffer_format(out, "%s%s[", out->size ? ";" : "", element_info[element].name);
    unsigned count = 1;
    for (unsigned axis = 0; axis < rank; axis++) {
        unsigned size = sizes[draw(seed, COUNT_OF(sizes))];
        buffer_format(out, "%s%u", axis ? "," : "", size);
        count *= size;
    }
    buffer_append_string(out, "] =");
    for (; count > 0; count--)
        buffer_format(out, " %d", (int)draw(seed, 5) - 1);
}

static Case random_case(Arena *arena, uint64_t *seed, const OpInfo *info)
{
    Buffer attributes = {.arena = arena}, operands = {.arena = arena};
    for (const AttrSpec *spec = info->attributes; spec && spec->name; spec++)
        if (spec->required || draw(seed, 3) == 0)
            append_random_attribute(seed, spec, &attributes);
    Element element = draw(seed, ELEMENT_OPAQUE);
    unsigned rank = draw(seed, 5);
    for (int i = 0; i < info->min_operands || (info->max_operands == ANY_COUNT && i < 3 && draw(seed, 2));
         i++) {
        Element own = i > 0 && draw(seed, 3) == 0 ? ELEMENT_I32 : element;
        append_random_constant(seed, own, i > 0 && draw(seed, 3) ? draw(seed, 3) : rank, &operands);
    }
    return (Case){info->name + strlen("nn."), buffer_string(&attributes), operands.data,
                  info->result_count == 1 ? "" : ";"};
}

/* Most of these are ill-formed or have no result. The rest must keep to their types, and to their memory. */
static void random_ops_keep_their_promises(void **state)
{
    (void)state;
    uint64_t seed = 1;
    int run = 0;
    for (const OpInfo *info = &nn_ops[NN_ABS]; info < nn_ops + NN_OP_COUNT; info++) {
        for (int round = 0; round < (info->traits & ELEMENTWISE ? 12 : 400); round++) {
            Arena arena = {0};
            Case row = random_case(&arena, &seed, info);
            Bench *bench = bench_open(&row);
            const Constant *results[MOST_VALUES] = {0};
            bench_run(bench, results);
            if (results[0] && info->code != NN_NON_ZERO && results[0]->type != bench->op->results[0]->type)
                FAIL_CASE(bench, "was to give %s", bench->op->results[0]->type->text);
            if (results[0] && info->evaluate && info->decompose && !(info->traits & ELEMENTWISE))
                expect_agreement(&row, (Tolerance){1e-2, 0});
            run += results[0] != NULL;
            bench_close(bench);
            arena_free(&arena);
        }
    }
    assert_true(run > 2000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unary_functions_agree),
        cmocka_unit_test(other_ops_agree),
        cmocka_unit_test(every_op_with_both_meanings_is_tried),
        cmocka_unit_test(einsum_follows_its_definition),
        cmocka_unit_test(random_einsums_follow_the_definition),
        cmocka_unit_test(random_ops_keep_their_promises),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
