/* smelt_ir.h, used well and badly. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "compiler/api/smelt_ir.h"

#define V "tensor<2xf32>"

static const char model[] = "func.func @main(%x: " V " {smelt.name = \"x\"}) -> " V " {\n"
                            "  %c = \"nn.constant\"() {value = dense<[2.0, 3.0]> : " V "} : () -> " V "\n"
                            "  %sum = \"nn.add\"(%x, %c) : (" V ", " V ") -> " V " loc(\"layer/add\")\n"
                            "  %leaky = \"nn.leaky_relu\"(%sum) {alpha = 0.5 : f32} : (" V ") -> " V "\n"
                            "  %y = \"nn.call\"(%leaky) {callee = @helper} : (" V ") -> " V "\n"
                            "  return %y : " V "\n"
                            "}\n"
                            "func.func private @helper(%x: " V ") -> " V " {\n"
                            "  %y = \"nn.cumsum\"(%x) {axis = 0} : (" V ") -> " V "\n"
                            "  return %y : " V "\n"
                            "}";

enum { CONSTANT, ADD, LEAKY, CALL, RETURN, MAIN, CUMSUM, HELPER_RETURN, HELPER, OP_COUNT };

typedef struct {
    SmeltIr *ir;
    SmeltIrOp *module;
    SmeltIrOp *const *ops;
} Fixture;

static Fixture open_model(void)
{
    SmeltIr *ir = smelt_ir_new(0);
    SmeltIrOp *module = smelt_ir_parse(ir, model, strlen(model));
    SmeltIrOps ops = smelt_ir_walk(ir, module);
    assert_int_equal(ops.count, OP_COUNT);
    return (Fixture){ir, module, ops.items};
}

static void assert_holds(const char *text, const char *part)
{
    if (!text || !strstr(text, part))
        fail_msg("'%s' is not in: %s", part, text ? text : "NULL");
}

#define ASSERT_REFUSED(call, reason)              \
    do {                                          \
        assert_false(call);                       \
        assert_holds(smelt_ir_error(ir), reason); \
    } while (0)

static void test_reading(void **state)
{
    (void)state;
    Fixture f = open_model();
    SmeltIr *ir = f.ir;
    size_t size;
    double alpha;
    assert_string_equal(smelt_ir_name(ir, f.ops[ADD]), "nn.add");
    assert_string_equal(smelt_ir_source(ir, f.ops[ADD]), "layer/add");
    assert_ptr_equal(smelt_ir_parent(ir, f.ops[ADD]), smelt_ir_function(ir, f.module, "main"));
    SmeltIrValue *c = smelt_ir_operand(ir, f.ops[ADD], 1);
    assert_ptr_equal(smelt_ir_producer(ir, c), f.ops[CONSTANT]);
    assert_int_equal(smelt_ir_use_count(ir, c), 1);
    assert_string_equal(smelt_ir_type(ir, c), V);
    assert_string_equal(smelt_ir_dtype(ir, c), "float32");
    assert_int_equal(smelt_ir_shape(ir, c, &size)[0], 2);
    assert_memory_equal(smelt_ir_constant(ir, c, &size), ((float[]){2, 3}), 2 * sizeof(float));
    assert_true(smelt_ir_attribute_float(ir, f.ops[LEAKY], "alpha", &alpha) && alpha == 0.5);
    assert_string_equal(smelt_ir_attribute_name(ir, f.ops[LEAKY], 0), "alpha");
    assert_string_equal(smelt_ir_attribute_string(ir, f.ops[CALL], "callee", NULL), "helper");
    assert_string_equal(smelt_ir_attribute(ir, f.ops[CUMSUM], "reverse"), "false");
    assert_int_equal(smelt_ir_attribute_integers(ir, f.ops[CUMSUM], "axis", &size)[0], 0);
    assert_string_equal(smelt_ir_input_name(ir, f.ops[MAIN], 0), "x");
    assert_string_equal(smelt_ir_output_name(ir, f.ops[MAIN], 0), "result0");
    assert_string_equal(smelt_ir_error(ir), "");
    smelt_ir_free(ir);
}

static bool add_to_mul(SmeltIr *ir, SmeltIrOp *add)
{
    SmeltIrValues operands = smelt_ir_operands(ir, add);
    SmeltIrOp *mul = smelt_ir_build(ir, add, "nn.mul", operands.items, operands.count, NULL, NULL);
    SmeltIrValue *product = smelt_ir_result(ir, mul, 0);
    return smelt_ir_replace(ir, smelt_ir_result(ir, add, 0), product) && smelt_ir_erase(ir, add);
}

static void test_a_replacement_keeps_the_name_and_source(void **state)
{
    (void)state;
    Fixture f = open_model();
    assert_true(add_to_mul(f.ir, f.ops[ADD]) && smelt_ir_verify(f.ir, f.module));
    assert_holds(smelt_ir_print(f.ir, f.module, false),
                 "%sum = \"nn.mul\"(%x, %c) : (" V ", " V ") -> " V " loc(\"layer/add\")");
    smelt_ir_free(f.ir);
}

static void test_a_replacement_may_use_the_value_itself(void **state)
{
    (void)state;
    Fixture f = open_model();
    SmeltIr *ir = f.ir;
    SmeltIrValue *sum = smelt_ir_result(ir, f.ops[ADD], 0), *last = sum;
    for (int i = 0; i < 3000; i++)
        last = smelt_ir_result(ir, smelt_ir_build(ir, f.ops[LEAKY], "nn.neg", &last, 1, NULL, NULL), 0);
    assert_true(smelt_ir_replace(ir, sum, last) && smelt_ir_verify(ir, f.module));
    assert_ptr_equal(smelt_ir_operand(ir, f.ops[LEAKY], 0), last);
    assert_int_equal(smelt_ir_use_count(ir, sum), 1);
    smelt_ir_free(ir);
}

static void test_a_second_main_is_refused_with_the_ways_out(void **state)
{
    (void)state;
    Fixture f = open_model();
    SmeltIr *ir = f.ir;
    SmeltIrOp *other = smelt_ir_parse(ir, "", 0);
    SmeltIrOp *first = smelt_ir_clone_function(ir, other, f.ops[MAIN], NULL);
    assert_true(smelt_ir_verify(ir, other) && smelt_ir_function(ir, other, "helper"));
    ASSERT_REFUSED(smelt_ir_clone_function(ir, other, f.ops[MAIN], NULL), "the name 'main' is taken");
    ASSERT_REFUSED(smelt_ir_add_function(ir, other, "main", true), "rename the old one, or erase");
    assert_true(smelt_ir_rename(ir, first, "old") && smelt_ir_clone_function(ir, other, f.ops[MAIN], NULL));
    assert_true(smelt_ir_rename(ir, smelt_ir_function(ir, other, "helper"), "aide"));
    assert_true(smelt_ir_erase(ir, first) && smelt_ir_verify(ir, other));
    assert_holds(smelt_ir_print(ir, other, true), "callee = @aide");
    assert_non_null(smelt_ir_add_function(ir, other, "helper", false));
    ASSERT_REFUSED(smelt_ir_clone_function(ir, other, f.ops[MAIN], "third"), "needs @helper");
    smelt_ir_free(ir);
}

static void test_a_refused_edit_changes_nothing(void **state)
{
    (void)state;
    Fixture f = open_model();
    SmeltIr *ir = f.ir;
    SmeltIrOp *add = f.ops[ADD];
    SmeltIrValue *x = smelt_ir_operand(ir, add, 0), *late = smelt_ir_result(ir, f.ops[LEAKY], 0);
    SmeltIrValue *far = smelt_ir_result(ir, f.ops[CUMSUM], 0);
    SmeltIrValue *whole = smelt_ir_build_constant(ir, add, "tensor<i32>", &(int32_t){1}, 4);
    char *before = strdup(smelt_ir_print(ir, f.module, true));
    ASSERT_REFUSED(smelt_ir_build(ir, add, "nn.mull", &x, 1, NULL, NULL), "did you mean 'nn.mul'");
    ASSERT_REFUSED(smelt_ir_build(ir, add, "nn.mul", &x, 1, NULL, NULL), "must have 2 operands");
    ASSERT_REFUSED(smelt_ir_build(ir, add, "nn.neg", &late, 1, NULL, NULL), "not defined before");
    ASSERT_REFUSED(smelt_ir_build(ir, add, "nn.neg", &far, 1, NULL, NULL), "another function");
    ASSERT_REFUSED(smelt_ir_build(ir, add, "nn.neg", &x, 1, NULL, "tensor<3xf32>"), "gives " V);
    ASSERT_REFUSED(smelt_ir_build(ir, add, "nn.softmax", &x, 1, "{axis = }", NULL), "<attributes>:1:9");
    ASSERT_REFUSED(smelt_ir_build(ir, add, "vendor.op", &x, 1, NULL, NULL), "give them");
    ASSERT_REFUSED(smelt_ir_build(ir, add, "func.return", &x, 1, NULL, "()"), "cannot be made");
    ASSERT_REFUSED(smelt_ir_build(ir, f.module, "nn.neg", &x, 1, NULL, NULL), "is no place");
    ASSERT_REFUSED(smelt_ir_build_constant(ir, add, V, &(float){1}, 4), "needs 8 bytes");
    ASSERT_REFUSED(smelt_ir_copy(ir, f.ops[HELPER], add, NULL, NULL, 0), "another function");
    ASSERT_REFUSED(smelt_ir_set_operand(ir, add, 1, whole), "'nn.add'");
    ASSERT_REFUSED(smelt_ir_set_operand(ir, add, 1, late), "not defined before");
    ASSERT_REFUSED(smelt_ir_set_operand(ir, add, 2, x), "has no operand 2");
    ASSERT_REFUSED(smelt_ir_set_attribute(ir, f.ops[CONSTANT], "value", "3"), "needs a dense tensor");
    ASSERT_REFUSED(smelt_ir_set_attribute(ir, f.ops[LEAKY], "alpha", NULL), "needs the attribute");
    ASSERT_REFUSED(smelt_ir_replace(ir, x, whole), "cannot take the place");
    ASSERT_REFUSED(smelt_ir_replace(ir, x, late), "not defined before");
    ASSERT_REFUSED(smelt_ir_erase(ir, add), "is used");
    ASSERT_REFUSED(smelt_ir_erase(ir, f.ops[RETURN]), "cannot be erased");
    ASSERT_REFUSED(smelt_ir_erase(ir, f.module), "cannot be erased");
    ASSERT_REFUSED(smelt_ir_add_input(ir, f.ops[MAIN], V, "x"), "named 'x' already");
    ASSERT_REFUSED(smelt_ir_add_output(ir, f.ops[MAIN], far, "y"), "another function");
    ASSERT_REFUSED(smelt_ir_parse(ir, "func.func (", 11), "<text>:1:11");
    assert_string_equal(smelt_ir_print(ir, f.module, true), before);
    assert_int_equal(smelt_ir_use_count(ir, x), 1);
    free(before);
    smelt_ir_free(ir);
}

static void test_bad_handles_are_errors(void **state)
{
    (void)state;
    Fixture f = open_model(), foreign = open_model();
    SmeltIr *ir = f.ir;
    SmeltIrValue *sum = smelt_ir_result(ir, f.ops[ADD], 0);
    SmeltIrOp *foreign_op = foreign.ops[ADD];
    smelt_ir_free(foreign.ir);
    ASSERT_REFUSED(smelt_ir_name(ir, NULL), "the op is NULL");
    ASSERT_REFUSED(smelt_ir_name(ir, foreign_op), "not a handle");
    ASSERT_REFUSED(smelt_ir_name(ir, (SmeltIrOp *)sum), "not a handle");
    ASSERT_REFUSED(smelt_ir_type(ir, (SmeltIrValue *)f.module), "not a handle");
    ASSERT_REFUSED(smelt_ir_print(ir, f.ops[ADD], false), "is not a module");
    ASSERT_REFUSED(smelt_ir_inputs(ir, f.module).items, "is not a function");
    ASSERT_REFUSED(smelt_ir_attribute(ir, f.ops[ADD], NULL), "is NULL");
    ASSERT_REFUSED(smelt_ir_build(ir, f.ops[ADD], "nn.neg", NULL, 1, NULL, NULL), "is NULL");
    ASSERT_REFUSED(smelt_ir_shape(ir, sum, NULL), "is NULL");
    ASSERT_REFUSED(smelt_ir_type(ir, smelt_ir_result(ir, smelt_ir_function(ir, f.module, "absent"), 0)),
                   "no function named 'absent'");
    assert_true(add_to_mul(ir, f.ops[ADD]));
    ASSERT_REFUSED(smelt_ir_erase(ir, f.ops[ADD]), "was erased");
    ASSERT_REFUSED(smelt_ir_type(ir, sum), "was erased");
    assert_true(smelt_ir_erase(ir, f.ops[HELPER]));
    ASSERT_REFUSED(smelt_ir_name(ir, f.ops[CUMSUM]), "was erased");
    ASSERT_REFUSED(smelt_ir_verify(ir, f.module), "refers to @helper");
    assert_null(smelt_ir_walk(NULL, f.module).items);
    assert_holds(smelt_ir_error(NULL), "is NULL");
    smelt_ir_free(NULL);
    smelt_ir_free(ir);
}

/* The limit rises until all of the work fits, so that memory runs out at many places on the way. */
static void test_running_out_of_memory_is_an_error(void **state)
{
    (void)state;
    int failures = 0;
    for (size_t limit = 1;; limit += 4099) {
        SmeltIr *ir = smelt_ir_new(limit);
        SmeltIrOp *module = smelt_ir_parse(ir, model, strlen(model));
        SmeltIrOp *function = smelt_ir_function(ir, module, "main");
        for (char name[] = "a"; name[0] <= 'z'; name[0]++) {
            SmeltIrOps ops = smelt_ir_walk(ir, smelt_ir_clone_function(ir, module, function, name));
            add_to_mul(ir, ops.count ? ops.items[ADD] : NULL);
        }
        bool is_done = smelt_ir_verify(ir, module) && smelt_ir_print(ir, module, true);
        if (!is_done)
            assert_holds(smelt_ir_error(ir), "out of memory");
        smelt_ir_free(ir);
        if (is_done)
            break;
        failures++;
    }
    assert_true(failures > 10);
}

/* Whatever is asked for at random, the module stays valid. */
static void test_random_edits_keep_the_module_valid(void **state)
{
    (void)state;
    static const char *const names[] = {"nn.add", "nn.neg", "nn.less", "nn.reshape", "nn.select"};
    Fixture f = open_model();
    SmeltIr *ir = f.ir;
    uint32_t seed = 1, picks[6];
    int accepted = 0;
    for (int round = 0; round < 1500; round++) {
        SmeltIrOps ops = smelt_ir_walk(ir, f.module);
        for (size_t i = 0; i < 6; i++)
            picks[i] = (seed = seed * 1664525 + 1013904223) >> 8;
        SmeltIrOp *op = ops.items[picks[0] % ops.count], *other = ops.items[picks[1] % ops.count];
        SmeltIrValue *values[] = {smelt_ir_result(ir, other, 0), smelt_ir_operand(ir, op, 0),
                                  smelt_ir_operand(ir, other, 0)};
        switch (picks[2] % 5) {
        case 0:
            accepted += !!smelt_ir_build(ir, op, names[picks[3] % 5], values, 1 + picks[4] % 3, NULL, NULL);
            break;
        case 1:
            accepted += smelt_ir_replace(ir, smelt_ir_result(ir, op, 0), values[0]);
            break;
        case 2:
            accepted += smelt_ir_set_operand(ir, op, picks[5] % 2, values[0]);
            break;
        case 3:
            accepted += !!smelt_ir_copy(ir, op, other, &values[2], &values[1], picks[5] % 2);
            break;
        default:
            accepted += smelt_ir_results(ir, op).count && smelt_ir_erase(ir, op);
        }
        if (!smelt_ir_verify(ir, f.module))
            fail_msg("round %d: %s", round, smelt_ir_error(ir));
    }
    assert_true(accepted > 100);
    smelt_ir_free(ir);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_reading),
        cmocka_unit_test(test_a_replacement_keeps_the_name_and_source),
        cmocka_unit_test(test_a_replacement_may_use_the_value_itself),
        cmocka_unit_test(test_a_second_main_is_refused_with_the_ways_out),
        cmocka_unit_test(test_a_refused_edit_changes_nothing),
        cmocka_unit_test(test_bad_handles_are_errors),
        cmocka_unit_test(test_running_out_of_memory_is_an_error),
        cmocka_unit_test(test_random_edits_keep_the_module_valid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
