#include "compiler/tf/resources.h"
#include "compiler/tf/tf.h"

static void run(const PassContext *pass, Op *module)
{
    Context *context = pass->context;
    Handles handles = handles_create(context, module);
    Map changed = changed_globals(&handles, module);
    FOR_EACH_FUNCTION(function, module)
        for (int i = op_body(function)->argument_count; i-- > 0;) {
            Op *global = bound_global(&handles, function, i);
            if (global && !map_get_pointer(&changed, global))
                op_set_attr(context, global, "is_mutable", NULL);
            if (global && !op_body(function)->arguments[i]->uses)
                function_remove_argument(context, function, i);
        }
    erase_unused_globals(context, module);
}

const Pass tf_optimize_global_tensors_pass = {
    .name = "tf-saved-model-optimize-global-tensors",
    .summary = "Mark the variables that no signature writes as immutable, and drop the unused ones",
    .anchor = ANCHOR_MODULE,
    .run = run,
};
