/* Seeded random rules: each is applied, or refused with an error about the rule. None breaks the module. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "compiler/driver/job.h"
#include "compiler/ir/text.h"
#include "compiler/ir/verify.h"
#include "compiler/passes/rules/rules.h"

#define M "tensor<2x2xf32>"
#define I "tensor<2xi32>"

static const char model[] =
    "func.func @main(%x: tensor<?x2xf32>, %y: " M ") -> (" M ", " M ") {\n"
    "  %one = \"nn.constant\"() {value = dense<1> : " I "} : () -> " I "\n"
    "  %sizes = \"nn.add\"(%one, %one) : (" I ", " I ") -> " I "\n"
    "  %sum = \"nn.add\"(%x, %y) : (tensor<?x2xf32>, " M ") -> " M "\n"
    "  %flat = \"nn.reshape\"(%sum, %sizes) : (" M ", " I ") -> " M "\n"
    "  %both = \"nn.concat\"(%flat, %y) {axis = 0} : (" M ", " M ") -> tensor<4x2xf32>\n"
    "  %a, %b = \"nn.split\"(%both) {axis = 0} : (tensor<4x2xf32>) -> (" M ", " M ")\n"
    "  %leaky = \"nn.leaky_relu\"(%b) {alpha = 0.5 : f32} : (" M ") -> " M "\n"
    "  return %a, %leaky : " M ", " M "\n"
    "}";

static const char *const patterns[] = {"y @ add(x, a)",
                                       "add(x, y @ constant(value=a))",
                                       "y @ reshape(x, a)",
                                       "concat(x, y, axis=a)",
                                       "y @ split(x, sizes=a)",
                                       "leaky_relu(y @ split(x)[1], alpha=a)",
                                       "y @ add(x, a @ constant())"};
static const char *const leaves[] = {"x",    "y",      "a",     "x",  "y",     "0",  "2",
                                     "-1.5", "[2, 2]", "[[1]]", "[]", "1:i64", "inf"};
static const char *const guards[] = {"", "", "", " if a > 0", " if not constant(x)", " if dim(y, 7) != 1"};

static size_t pick(uint32_t *seed, size_t count)
{
    *seed = *seed * 1664525 + 1013904223;
    return (*seed >> 8) % count;
}

#define PICK(seed, array) (array)[pick(seed, COUNT_OF(array))]

static void append_expression(Buffer *out, uint32_t *seed, int depth)
{
    const OpInfo *info = &nn_ops[pick(seed, NN_OP_COUNT)];
    if (!depth || !pick(seed, 4)) {
        buffer_append_string(out, PICK(seed, leaves));
        return;
    }
    const char *comma = "";
    buffer_format(out, "%s(", info->name);
    for (int i = 0; i < info->min_operands; i++, comma = ", ") {
        buffer_append_string(out, comma);
        append_expression(out, seed, depth - 1);
    }
    for (const AttrSpec *spec = info->attributes; spec && spec->name; spec++) {
        if (spec->required || !pick(seed, 8)) {
            buffer_format(out, "%s%s=%s", comma, spec->name, PICK(seed, leaves));
            comma = ", ";
        }
    }
    buffer_append_string(out, ")");
}

/* Says whether the rule changed the module. */
static bool try_rule(Context *context, uint32_t *seed)
{
    Buffer rule = {.arena = context->arena};
    buffer_format(&rule, "%s -> ", PICK(seed, patterns));
    append_expression(&rule, seed, 2);
    buffer_append_string(&rule, PICK(seed, guards));
    if (!pick(seed, 5)) {
        char stray = PICK(seed, "()[],.*@=\"\\#;:\n-x");
        rule.data[pick(seed, rule.size)] = stray;
    }
    Op *module = parse_module(context, "model", text_of(model));
    assert_true(module && verify_module(context, module));
    context_forget(context);
    uint64_t changes = context->changes;
    Step step = step_of(&apply_rules_pass);
    step.texts[0] = rule.data;
    run_step(context, module, &step);
    bool is_refused = failed(context);
    context_forget(context);
    if (!is_refused && verify_module(context, module))
        return context->changes != changes;
    const Diagnostic *error = &context->diagnostics->list.items[context->diagnostics->list.count - 1];
    if (!is_refused || context->diagnostics->failure != FAILURE_MODEL ||
        !(strstr(error->message, "the rule '") || strstr(error->location, "apply-rules:")))
        fail_msg("%s: %s", rule.data, error->message);
    return false;
}

static void test_random_rules(void **state)
{
    (void)state;
    enum { ROUNDS = 5000 };
    uint32_t seed = 1;
    int applied = 0;
    for (int round = 0; round < ROUNDS; round++) {
        Arena arena = {0};
        Context context;
        context_init(&context, &arena, all_dialects, dialect_count);
        applied += try_rule(&context, &seed);
        arena_free(&arena);
    }
    assert_true(applied > ROUNDS / 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_random_rules)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
