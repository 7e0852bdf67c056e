/* The compiler's entry point, with MLIR text as the model. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#include "compiler/driver/driver.h"
#include "compiler/support/arena.h"

typedef struct {
    const char *model;
    size_t model_size;
    int polls_left; /* until the job is cancelled; negative for never */
} Host;

static bool read_input(void *user, const char *name, const uint8_t **data, size_t *size)
{
    const Host *host = user;
    assert_string_equal(name, DRIVER_MODEL_FILE);
    *data = (const uint8_t *)host->model;
    *size = host->model_size;
    return true;
}

static bool write_output(void *user, const char *name, const void *data, size_t size)
{
    (void)user;
    return name && (data || !size);
}

static bool is_cancelled(void *user)
{
    Host *host = user;
    return host->polls_left >= 0 && host->polls_left-- == 0;
}

static const DriverResult *compile(Host host, size_t memory_budget)
{
    DriverRequest request = {.inputs = (const char *[]){DRIVER_MODEL_FILE},
                             .input_count = 1,
                             .options = &(DriverOption){"target", "mlir"},
                             .option_count = 1,
                             .memory_budget = memory_budget};
    return driver_compile(&request,
                          &(DriverHost){&host, read_input, write_output, .is_cancelled = is_cancelled});
}

static void assert_error(const DriverResult *result, DriverStatus status, const char *expected)
{
    char text[1024] = "no diagnostic";
    if (result->diagnostic_count)
        (void)snprintf(text, sizeof text, "%s: %s", result->diagnostics[0].location,
                       result->diagnostics[0].message);
    if (!strstr(text, expected))
        fail_msg("expected \"%s\" in: %s", expected, text);
    assert_int_equal(result->status, status);
    driver_result_free(result);
}

#define FUNCTION(body) "func.func @main(%x: tensor<2xf32>) {\n" body "\nreturn\n}"
#define RELU(attributes, result) "%y = \"nn.relu\"(%x) " attributes " : (tensor<2xf32>) -> " result
#define CONSTANT(value) "\"a.b\"() {v = " value "} : () -> ()"

static const char good_model[] =
    FUNCTION("%c = \"nn.constant\"() {value = dense<[1.0, 2.0]> : tensor<2xf32>} : () -> tensor<2xf32>\n"
             "%d = \"nn.exp\"(%c) : (tensor<2xf32>) -> tensor<2xf32> loc(\"exp\")\n"
             "\"a.b\"(%d) ({^bb0(%e: none): \"a.c\"() {s = \"\\41\", l = [1, @main]} : () -> ()}) : "
             "(tensor<2xf32>) -> ()");

static void bad_ir_is_rejected_with_its_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {FUNCTION("%y = \"nn.relu\"(%z) : (tensor<2xf32>) -> tensor<2xf32>"),
         "<model>:2:16: %z is not defined"},
        {FUNCTION("%x = \"a.b\"() : () -> none"), "<model>:2:1: %x is defined twice"},
        {FUNCTION("\"a.b\"() ({%y = \"a.c\"() : () -> none}) : () -> ()\n\"a.d\"(%y) : (none) -> ()"),
         "%y is not defined"},
        {FUNCTION("%y = \"nn.rule\"(%x) : (tensor<2xf32>) -> tensor<2xf32>"), "unknown op 'nn.rule'"},
        {FUNCTION("%y = \"nn.relu\"(%x) : (tensor<3xf32>) -> tensor<3xf32>"),
         "has the type tensor<2xf32>, not tensor<3xf32>"},
        {FUNCTION(RELU("", "tensor<3xf32>")), "'nn.relu' gives tensor<2xf32>, not tensor<3xf32>"},
        {FUNCTION(RELU("{alpha = 1}", "tensor<2xf32>")), "'nn.relu' has no attribute 'alpha'"},
        {FUNCTION(RELU("", "tensor<2xf33>")), "unknown element type 'f33'"},
        {FUNCTION("%y = \"nn.add\"(%x) : (tensor<2xf32>) -> tensor<2xf32>"), "must have 2 operands, not 1"},
        {FUNCTION("%y = \"nn.cast\"(%x) : (tensor<2xf32>) -> tensor<2xi8>"), "needs the attribute 'type'"},
        {FUNCTION(CONSTANT("dense<[1, 2]> : tensor<3xi8>")), "expected 3 elements along axis 0"},
        {FUNCTION(CONSTANT("dense<256> : tensor<3xi8>")), "expected a number of type i8"},
        {FUNCTION(CONSTANT("dense<\"0x0102\"> : tensor<3xi8>")), "needs 3 bytes of data, not 2"},
        {FUNCTION(CONSTANT("dense<1> : tensor<4294967296x4294967296xi8>")), "more than 2^59 elements"},
        {FUNCTION(CONSTANT("@nowhere")), "refers to @nowhere"},
        {FUNCTION("") FUNCTION(""), "defines @main, but that name is taken"},
        {"func.func @main() {}", "must end with a return"},
        {"module {", "expected '}' before the end of the file"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_error(compile((Host){cases[i][0], strlen(cases[i][0]), -1}, 0), DRIVER_REJECTED, cases[i][1]);
}

static void every_truncation_is_rejected(void **state)
{
    (void)state;
    for (size_t size = 0; size < sizeof good_model; size++) {
        const DriverResult *result = compile((Host){good_model, size, -1}, 0);
        assert_int_equal(result->status, size + 1 == sizeof good_model ? DRIVER_OK : DRIVER_REJECTED);
        driver_result_free(result);
    }
}

static void a_job_can_be_cancelled_at_every_poll(void **state)
{
    (void)state;
    for (int polls = 0;; polls++) {
        const DriverResult *result = compile((Host){good_model, sizeof good_model - 1, polls}, 0);
        if (result->status == DRIVER_OK) {
            assert_true(polls > 0);
            driver_result_free(result);
            return;
        }
        assert_error(result, DRIVER_CANCELLED, "cancelled");
    }
}

static void a_job_stops_at_its_memory_budget(void **state)
{
    (void)state;
    for (size_t budget = 1;; budget += 997) {
        const DriverResult *result = compile((Host){good_model, sizeof good_model - 1, -1}, budget);
        if (result->status == DRIVER_OK) {
            assert_true(budget > 1);
            driver_result_free(result);
            return;
        }
        assert_error(result, DRIVER_OUT_OF_MEMORY, "memory");
    }
}

static void bad_pipelines_get_a_caret(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"cse,canonicalise", "did you mean 'canonicalize'?\n  cse,canonicalise\n      ^"},
        {"gpu.module(cse)", "unknown anchor 'gpu.module'"},
        {"func(cse, inline)", "1:11: 'inline' is a module pass"},
        {"func(nn-optimize)", "move 'nn-optimize' out"},
        {"builtin.module(builtin.module(cse))", "a module holds no 'builtin.module'"},
        {"func(func(cse))", "a function holds no 'func'"},
        {"canonicalize{speed=1}", "has no option 'speed'; it has 'max-iterations'"},
        {"canonicalize{max-iterations=many}", "must be a whole number"},
        {"canonicalize{", "expected an option's name or '}'"},
        {"func(cse", "expected ',' or ')'"},
        {"cse,,cse", "expected the name of a pass"},
        {"cse cse", "expected ',' or the end"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_error(driver_plan(&(DriverOption){"pipeline", cases[i][0]}, 1), DRIVER_REJECTED, cases[i][1]);
}

static void spellings_of_a_pipeline_have_one_canonical_form(void **state)
{
    (void)state;
    static const char *const spellings[] = {
        "inline,canonicalize{max-iterations=2},constant-fold",
        "\xEF\xBB\xBF builtin.module(inline,\r\n func(canonicalize{ max-iterations = 2 }), "
        "func.func(constant-fold{}))\r\n",
    };
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        const DriverResult *plan = driver_plan(&(DriverOption){"pipeline", spellings[i]}, 1);
        assert_string_equal(
            plan->pipeline,
            "builtin.module(inline, func.func(canonicalize{max-iterations=2}, constant-fold))");
        driver_result_free(plan);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_ir_is_rejected_with_its_cause),
        cmocka_unit_test(every_truncation_is_rejected),
        cmocka_unit_test(a_job_can_be_cancelled_at_every_poll),
        cmocka_unit_test(a_job_stops_at_its_memory_budget),
        cmocka_unit_test(bad_pipelines_get_a_caret),
        cmocka_unit_test(spellings_of_a_pipeline_have_one_canonical_form),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
