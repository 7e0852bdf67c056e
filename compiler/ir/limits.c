#include "compiler/ir/limits.h"

bool check_op_count(Context *context, const char *location, size_t count)
{
    return count <= MAX_OPS ||
           report_error(context->diagnostics, location,
                        "the model has more than %d ops, the limit; split it, or keep its loops as loops",
                        MAX_OPS);
}

bool constant_is_too_large(const Constant *constant)
{
    return constant->is_splat && type_bytes(constant->type) > MAX_GROWN_CONSTANT_BYTES;
}

bool check_constant_size(Context *context, const char *location, const Constant *constant)
{
    return !constant_is_too_large(constant) ||
           report_error(context->diagnostics, location,
                        "one number fills a %s, which takes more than %d GiB, the limit for such a constant; "
                        "have the model broadcast the number",
                        constant->type->text, (int)(MAX_GROWN_CONSTANT_BYTES >> 30));
}
