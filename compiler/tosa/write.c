#include "compiler/ir/text.h"
#include "compiler/tosa/dialect.h"
#include "compiler/tosa/tosa.h"

bool tosa_write(Context *context, Op *module, const ArtifactSink *sink)
{
    FOR_EACH_NESTED_OP(op, module)
        if (tosa_code(op) == TOSA_OP_COUNT && !op_in_dialect(op, "func"))
            refuse(context, op, "it is no TOSA op");
    report_refusals(context, "written as TOSA");
    if (failed(context))
        return false;
    module_renumber(context, module);
    write_module(context, module, sink, "model.mlir", CONSTANTS_IN_PLACE);
    return !failed(context);
}
