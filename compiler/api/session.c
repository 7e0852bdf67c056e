/* A SmeltIr's life, its errors and its handles. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "compiler/api/api.h"
#include "compiler/driver/formats.h"

/* Outside a plugin there is no job to borrow these from. */
typedef struct {
    SmeltIr ir;
    Arena arena;
    Context context;
} Standalone;

static bool start(Standalone *own)
{
    if (setjmp(own->arena.escape))
        return false;
    context_init(&own->context, &own->arena, all_dialects, dialect_count);
    return true;
}

SmeltIr *smelt_ir_new(size_t memory_limit)
{
    Standalone *own = calloc(1, sizeof *own);
    if (!own)
        return NULL;
    own->ir.context = &own->context;
    own->arena.budget = memory_limit;
    if (start(own))
        return &own->ir;
    smelt_ir_free(&own->ir);
    return NULL;
}

void smelt_ir_free(SmeltIr *ir)
{
    if (!ir || ir->job_diagnostics)
        return;
    arena_free(ir->context->arena);
    free(ir);
}

/* The compiler's errors are sticky, and the API's are not. This allocates nothing. */
static void collect_error(SmeltIr *ir)
{
    Diagnostics *diagnostics = ir->context->diagnostics;
    if (diagnostics->failure != FAILURE_NONE) {
        const Diagnostic *error = &diagnostics->list.items[diagnostics->list.count - 1];
        snprintf(ir->error, sizeof ir->error, "%s%s%s", error->location, error->location[0] ? ": " : "",
                 error->message);
        if (!ir->is_about_null)
            memcpy(ir->cause, ir->error, sizeof ir->cause);
    }
    ir->is_about_null = false;
    diagnostics->failure = FAILURE_NONE;
    diagnostics->list.count = 0;
}

const char *smelt_ir_error(SmeltIr *ir)
{
    if (!ir)
        return "the SmeltIr is NULL; smelt_ir_new gives that when it is out of memory";
    api_begin(ir);
    return ir->error;
}

bool api_begin(SmeltIr *ir)
{
    if (!ir || ir->is_exhausted)
        return false;
    collect_error(ir);
    return true;
}

void api_exhaust(SmeltIr *ir)
{
    ir->is_exhausted = true;
    snprintf(ir->error, sizeof ir->error, "out of memory");
}

locale_t api_use_c_locale(void)
{
    locale_t c = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return c ? uselocale(c) : c;
}

void api_restore_locale(const locale_t *locale)
{
    if (*locale)
        freelocale(uselocale(*locale));
}

bool api_error(SmeltIr *ir, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report_list(ir->context->diagnostics, SEVERITY_ERROR, FAILURE_MODEL, NULL, format, arguments);
    va_end(arguments);
    return false;
}

/* A NULL mostly comes from a call that failed, whose reason is the one to tell. */
void api_report_null(SmeltIr *ir, const char *what)
{
    if (failed(ir->context))
        return;
    ir->is_about_null = true;
    api_error(ir, "the %s is NULL%s%s", what, ir->cause[0] ? "; an earlier call failed: " : "", ir->cause);
}

bool api_writable(SmeltIr *ir)
{
    return !ir->is_read_only || api_error(ir, "a layout callback may read the IR, but not change it");
}

static bool is_known(SmeltIr *ir, const Map *handles, const void *handle, const char *what)
{
    return api_given(ir, handle, what) &&
           (map_get_pointer(handles, handle) ||
            api_error(ir, "the %s is not a handle of that kind from this SmeltIr", what));
}

Op *api_op(SmeltIr *ir, SmeltIrOp *handle, const char *what)
{
    Op *op = is_known(ir, &ir->ops, handle, what) ? (Op *)handle : NULL;
    if (op && op->erased)
        op_error(ir->context, op, "was erased");
    return failed(ir->context) ? NULL : op;
}

Op *api_op_of_kind(SmeltIr *ir, SmeltIrOp *handle, const OpInfo *info)
{
    const char *what = info == &module_info ? "module" : "function";
    Op *op = api_op(ir, handle, what);
    if (op && op->info != info)
        op_error(ir->context, op, "is not a %s", what);
    return failed(ir->context) ? NULL : op;
}

Value *api_value(SmeltIr *ir, SmeltIrValue *handle)
{
    Value *value = is_known(ir, &ir->values, handle, "value") ? (Value *)handle : NULL;
    const Op *owner = !value ? NULL : value->producer ? value->producer : value->block->parent;
    if (owner && owner->erased)
        op_error(ir->context, owner, "was erased, and its values with it");
    return failed(ir->context) ? NULL : value;
}

bool api_values(SmeltIr *ir, SmeltIrValue *const *handles, size_t count, Values *values)
{
    if (count > INT_MAX)
        return api_error(ir, "%zu values are too many", count);
    if (count && !api_given(ir, (const void *)handles, "list of values"))
        return false;
    Value **items = NEW_ARRAY(ir->context->arena, Value *, count);
    for (size_t i = 0; i < count && !failed(ir->context); i++)
        items[i] = api_value(ir, handles[i]);
    *values = (Values){items, (int)count};
    return !failed(ir->context);
}

bool api_index(SmeltIr *ir, const Op *op, const char *what, size_t index, int count)
{
    return index < (size_t)count || op_error(ir->context, op, "has no %s %zu; it has %d", what, index, count);
}

SmeltIrOp *api_op_handle(SmeltIr *ir, Op *op)
{
    if (op)
        *map_slot_pointer(ir->context->arena, &ir->ops, op) = op;
    return (SmeltIrOp *)op;
}

SmeltIrValue *api_value_handle(SmeltIr *ir, Value *value)
{
    *map_slot_pointer(ir->context->arena, &ir->values, value) = value;
    return (SmeltIrValue *)value;
}

SmeltIrValues api_value_handles(SmeltIr *ir, Values values)
{
    SmeltIrValue **handles = NEW_ARRAY(ir->context->arena, SmeltIrValue *, values.count);
    for (int i = 0; i < values.count; i++)
        handles[i] = api_value_handle(ir, values.items[i]);
    return (SmeltIrValues){handles, (size_t)values.count};
}

bool smelt_ir_fail(SmeltIr *ir, SmeltIrOp *op, const char *message)
{
    API_ENTER(ir, false);
    const Op *subject = op ? api_op(ir, op, "op") : NULL;
    return api_given(ir, message, "message") &&
           report_error(ir->context->diagnostics, subject ? subject->source : NULL, "%s", message);
}

bool smelt_ir_remark(SmeltIr *ir, SmeltIrOp *op, const char *message)
{
    API_ENTER(ir, false);
    const Op *subject = op ? api_op(ir, op, "op") : NULL;
    if (!api_given(ir, message, "message") || failed(ir->context))
        return false;
    if (ir->job_diagnostics)
        report_remark(ir->job_diagnostics, subject ? subject->source : NULL, "%s", message);
    return true;
}
