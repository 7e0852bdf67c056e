/* --check-each, shown a pass that is wrong on purpose. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "compiler/driver/job.h"
#include "compiler/ir/text.h"
#include "compiler/nn/build.h"

static const char model[] =
    "func.func @main(%x: tensor<?x3xf32>) -> tensor<?x3xf32> {\n"
    "  %e = \"nn.exp\"(%x) : (tensor<?x3xf32>) -> tensor<?x3xf32>\n"
    "  %sum = \"nn.add\"(%e, %x) : (tensor<?x3xf32>, tensor<?x3xf32>) -> tensor<?x3xf32> loc(\"layer/add\")\n"
    "  %y = \"nn.neg\"(%sum) : (tensor<?x3xf32>) -> tensor<?x3xf32>\n"
    "  return %y : tensor<?x3xf32>\n"
    "}";

static bool add_to_mul(Builder *b, Op *op)
{
    return rewrite_replace(b, op, nn_mul(b, op->operands[0], op->operands[1]));
}

static const Pattern patterns[] = {{"add-to-mul", &nn_ops[NN_ADD], add_to_mul}};

/* Checks the import, runs the pass, checks again, and gives the one diagnostic. */
static const Diagnostic *check_pass(Job *job, const Pass *pass)
{
    static const DriverRequest request;
    Context *context = &job->context;
    *job = (Job){.request = &request, .options.check_each = true};
    context_init(context, &job->arena, all_dialects, dialect_count);
    job->module = parse_module(context, "model", text_of(model));
    PUSH(&job->arena, job->pipeline, (Step){.pass = pass});
    check_stage(job, 0);
    assert_int_equal(context->diagnostics->list.count, 0);
    run_step(context, job->module, &job->pipeline.items[0]);
    check_stage(job, 1);
    assert_int_equal(context->diagnostics->list.count, 1);
    return &context->diagnostics->list.items[0];
}

static void the_pass_and_the_first_value_are_named(void **state)
{
    (void)state;
    Job job;
    const Diagnostic *error = check_pass(&job, &(Pass){.name = "wrong", .patterns = PATTERNS(patterns)});
    assert_int_equal(error->severity, SEVERITY_ERROR);
    assert_string_equal(error->location, "layer/add");
    assert_non_null(
        strstr(error->message, "the pass 'wrong' (1) changed the results: the output 'result0' differs"));
    assert_non_null(strstr(error->message, "the first value to differ is %sum, from 'nn.mul'"));
    arena_free(&job.arena);
}

static void a_pass_that_means_to_change_values_resets_the_baseline(void **state)
{
    (void)state;
    Job job;
    const Diagnostic *remark =
        check_pass(&job, &(Pass){.name = "meant", .changes_values = true, .patterns = PATTERNS(patterns)});
    assert_int_equal(remark->severity, SEVERITY_REMARK);
    assert_non_null(strstr(remark->message, "changes values on purpose"));
    assert_int_equal(job.stages_checked, 2);
    arena_free(&job.arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_pass_and_the_first_value_are_named),
        cmocka_unit_test(a_pass_that_means_to_change_values_resets_the_baseline),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
