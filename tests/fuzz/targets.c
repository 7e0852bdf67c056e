#include "tests/fuzz/targets.h"

/* The compiler knows a model by its content, so the targets for single files differ only in their seeds. */
const FuzzTarget fuzz_targets[] = {
    {"onnx", fuzz_model},
    {"graph_def", fuzz_model},
    {"protobuf_text", fuzz_model},
    {"tflite", fuzz_model},
    {"mlir", fuzz_model},
    {"saved_model", fuzz_saved_model},
    {"checkpoint", fuzz_checkpoint},
    {"pipeline", fuzz_pipeline},
    {"rules", fuzz_rules},
    {"tuning_log", fuzz_tuning_log},
    {"npz", fuzz_npz},
    {"rpc", fuzz_rpc},
    {"bundle", fuzz_bundle},
    {0},
};
