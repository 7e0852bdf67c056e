#include "compiler/api/plugin_pass.h"

#include "compiler/api/api.h"
#include "compiler/ir/verify.h"
#include "compiler/passes/layout/alter.h"

enum { ARGUMENT };

static const PassOption options[] = {
    [ARGUMENT] = {.name = "argument", .summary = "Text for the plugin", .is_text = true},
    {0},
};

/* While a plugin runs, the job's errors and its way out of a lack of memory are put aside: a jump must not
 * cross the plugin's frames, which may hold things to free. */
typedef struct {
    SmeltIr ir;
    const PassContext *pass;
    const SmeltIrPass *definition;
    Diagnostics own_diagnostics;
    jmp_buf job_escape;
} Loan;

static Loan *new_loan(const PassContext *pass)
{
    Context *context = pass->context;
    Loan *loan = NEW(context->arena, Loan);
    loan->pass = pass;
    loan->definition = ((const PluginPass *)pass->pass)->definition;
    loan->ir.context = context;
    loan->own_diagnostics.arena = context->arena;
    return loan;
}

static void lend(Loan *loan)
{
    Context *context = loan->ir.context;
    memcpy(loan->job_escape, context->arena->escape, sizeof loan->job_escape);
    loan->ir.job_diagnostics = context->diagnostics;
    context->diagnostics = &loan->own_diagnostics;
}

/* Gives the API's last error. */
static const char *take_back(Loan *loan)
{
    Context *context = loan->ir.context;
    const char *error = smelt_ir_error(&loan->ir);
    context->diagnostics = loan->ir.job_diagnostics;
    memcpy(context->arena->escape, loan->job_escape, sizeof loan->job_escape);
    if (loan->ir.is_exhausted)
        longjmp(context->arena->escape, 1);
    constant_close(context, &loan->ir.open_constant);
    keep_going(context);
    return error;
}

static void run_pass(const PassContext *pass, Op *module)
{
    Context *context = pass->context;
    Loan *loan = new_loan(pass);
    SmeltIrOp *handle = api_op_handle(&loan->ir, module);
    lend(loan);
    bool is_done = loan->definition->run(&loan->ir, handle, pass->texts[ARGUMENT]);
    const char *error = take_back(loan);
    if (!is_done)
        report_error(context->diagnostics, NULL, "the pass '%s' failed: %s", pass->pass->name,
                     error[0] ? error : "it gave no reason");
    if (failed(context))
        return;
    context_forget(context);
    Diagnostics *outer = trial_begin(context);
    verify_module(context, module);
    if ((error = trial_end(context, outer)))
        report_error(context->diagnostics, NULL, "the pass '%s' left IR that is not valid: %s",
                     pass->pass->name, error);
}

static const char *choose_layout(void *user, const Op *conv)
{
    Loan *loan = user;
    SmeltIrOp *handle = api_op_handle(&loan->ir, (Op *)conv);
    lend(loan);
    const char *layout = loan->definition->choose_layout(&loan->ir, handle, loan->pass->texts[ARGUMENT]);
    take_back(loan);
    return layout;
}

static void run_layout_callback(const PassContext *pass, Op *function)
{
    Loan *loan = new_loan(pass);
    loan->ir.is_read_only = true;
    alter_op_layout(pass->context, function, choose_layout, loan);
}

PluginPass plugin_pass_of(const SmeltIrPass *definition)
{
    return (PluginPass){{.name = definition->name,
                         .summary = definition->summary ? definition->summary : "",
                         .anchor = definition->run ? ANCHOR_MODULE : ANCHOR_FUNCTION,
                         .options = options,
                         .changes_values = definition->changes_values,
                         .run = definition->run ? run_pass : run_layout_callback},
                        definition};
}

bool pass_is_from_plugin(const Pass *pass)
{
    return pass->options == options;
}
