#include "compiler/ir/rewrite.h"
#include "compiler/ir/text.h"
#include "compiler/stablehlo/stablehlo.h"

bool stablehlo_write(Context *context, Op *module, const ArtifactSink *sink)
{
    FOR_EACH_NESTED_OP(op, module)
        if (!op_in_dialect(op, "stablehlo") && !op_in_dialect(op, "func"))
            refuse(context, op, "it is no StableHLO op");
    report_refusals(context, "written as StableHLO");
    if (failed(context))
        return false;
    module_renumber(context, module);
    write_module(context, module, sink, "model.mlir", CONSTANTS_IN_PLACE);
    return !failed(context);
}
