/* What the functions of smelt_ir.h share.
 *
 * A handle is the address of an Op or a Value. It is looked up among those that were handed out before it is
 * ever followed. Every edit keeps each op well-formed and each value defined before its uses, since the rest
 * of the compiler counts on that. */
#pragma once

#include <locale.h>

#include "compiler/api/smelt_ir.h"
#include "compiler/ir/builder.h"
#include "compiler/ir/module.h"

/* After the jump a function does nothing but return. */
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wclobbered"
#endif

enum { LONGEST_API_ERROR = 2048 };

struct SmeltIr {
    Context *context;
    Diagnostics *job_diagnostics; /* NULL outside a plugin */
    bool is_read_only, is_exhausted;
    Map ops, values; /* the handles given out */
    Map positions;   /* by op, a number that grows along its block */
    Map origins;     /* by symbol, the one that it was cloned from */
    Buffer printed;
    OpenConstant open_constant;
    char error[LONGEST_API_ERROR];
    char cause[LONGEST_API_ERROR]; /* the last error that was not about a NULL handle */
    bool is_about_null;
};

/* Opens each function of the API, and gives what it returns if it cannot start or memory runs out. Numbers
 * are read and printed in the C locale, whatever the host's. */
#define API_ENTER(ir, ...)                                                                  \
    if (!api_begin(ir))                                                                     \
        return __VA_ARGS__;                                                                 \
    __attribute__((cleanup(api_restore_locale))) locale_t host_locale = api_use_c_locale(); \
    if (setjmp((ir)->context->arena->escape)) {                                             \
        api_exhaust(ir);                                                                    \
        return __VA_ARGS__;                                                                 \
    }

/* session.c */
bool api_begin(SmeltIr *ir);
void api_exhaust(SmeltIr *ir);
locale_t api_use_c_locale(void);
void api_restore_locale(const locale_t *locale);
bool api_error(SmeltIr *ir, const char *format, ...) PRINTF_LIKE(2, 3); /* returns false */

void api_report_null(SmeltIr *ir, const char *what);

/* Each of these reports why it gives NULL or false. `what` names the parameter. */
static inline bool api_given(SmeltIr *ir, const void *pointer, const char *what)
{
    if (!pointer)
        api_report_null(ir, what);
    return pointer;
}

bool api_writable(SmeltIr *ir);
Op *api_op(SmeltIr *ir, SmeltIrOp *handle, const char *what);
Op *api_op_of_kind(SmeltIr *ir, SmeltIrOp *handle, const OpInfo *info);
Value *api_value(SmeltIr *ir, SmeltIrValue *handle);
bool api_values(SmeltIr *ir, SmeltIrValue *const *handles, size_t count, Values *values);
bool api_index(SmeltIr *ir, const Op *op, const char *what, size_t index, int count);

SmeltIrOp *api_op_handle(SmeltIr *ir, Op *op);
SmeltIrValue *api_value_handle(SmeltIr *ir, Value *value);
SmeltIrValues api_value_handles(SmeltIr *ir, Values values);

/* text.c: each reports an error with a caret. */
const Type *api_parse_type(SmeltIr *ir, const char *text);
const Type *const *api_parse_types(SmeltIr *ir, const char *text, int *count);
const Attr *api_parse_attribute(SmeltIr *ir, const char *text);
Attrs api_parse_attributes(SmeltIr *ir, const char *text);

/* order.c: whether the op may use the value. The second reports it if not. */
bool api_is_visible(SmeltIr *ir, const Value *value, const Op *user);
bool api_check_visible(SmeltIr *ir, const Value *value, const Op *user);
