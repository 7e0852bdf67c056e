#include "compiler/driver/formats.h"

#include "compiler/cgen/cgen.h"
#include "compiler/driver/driver.h"
#include "compiler/driver/interface.h"
#include "compiler/driver/recognize.h"
#include "compiler/ir/text.h"
#include "compiler/nn/nn.h"
#include "compiler/onnx/onnx.h"
#include "compiler/stablehlo/stablehlo.h"
#include "compiler/tf/tf.h"
#include "compiler/tf/to_nn/to_nn.h"
#include "compiler/tflite/tflite.h"
#include "compiler/tosa/tosa.h"

static bool write_mlir(Context *context, Op *module, const ArtifactSink *sink)
{
    module_renumber(context, module);
    write_module(context, module, sink, MLIR_FILE, CONSTANTS_AS_RESOURCES);
    return !failed(context);
}

static Op *read_mlir(Context *context, const ModelSource *source)
{
    Text text;
    Op *module =
        source->read(source->user, MODEL_FILE, &text) ? parse_module(context, MODEL_FILE, text) : NULL;
    for (size_t i = 0; i < dialect_count && module && !failed(context); i++)
        if (all_dialects[i]->adopt)
            all_dialects[i]->adopt(context, module);
    return failed(context) ? NULL : module;
}

/* clang-format off */
const Target targets[] = {
    {"tflite", "tfl", "nn-to-tfl-pipeline", tflite_write, false},
    {"c", "cgen", "nn-to-cgen-pipeline", cgen_write, true},
    {"tosa", "tosa", "nn-to-tosa-pipeline", tosa_write, true},
    {"stablehlo", "stablehlo", "nn-to-stablehlo-pipeline", stablehlo_write, true},
    {"mlir", NULL, "", write_mlir, false},
    {"run", "nn", "", NULL, false},
};

const FrontEnd front_ends[] = {
    {"tf", "tf-to-nn-pipeline"},
    {"onnx", "onnx-to-nn-pipeline"},
    {"stablehlo", "stablehlo-to-nn-pipeline"},
    {"chlo", "stablehlo-to-nn-pipeline"},
    {"tfl", "tfl-to-nn-pipeline"},
    {"tosa", "tosa-to-nn"},
};

const Dialect *const all_dialects[] = {
    &nn_dialect,

    &tf_dialect,
    &tf_saved_model_dialect,
    &tf_executor_dialect,

    &onnx_dialect,

    &stablehlo_dialect,
    &mhlo_dialect,
    &chlo_dialect,

    &tfl_dialect,

    &cgen_dialect,
    &tosa_dialect,
};

enum { CUTS_GRAPH = 1, PICKS_SIGNATURES = 2 };

/* The first that recognises a model reads it: a folder by its files, a single file by its bytes. */
static const struct {
    const char *name;
    bool (*is_folder)(const ModelSource *source);
    bool (*is_file)(Text bytes);
    Op *(*read)(Context *context, const ModelSource *source);
    unsigned abilities;
} readers[] = {
    {"a TFLite file", NULL, tflite_is_model, tflite_read, PICKS_SIGNATURES},
    {"a SavedModel", tf_is_saved_model, tf_is_saved_model_file, tf_read_saved_model, PICKS_SIGNATURES},
    {"MLIR text", NULL, is_mlir_text, read_mlir, 0},
    {"an ONNX model", NULL, onnx_is_model, onnx_read, 0},
    {"a GraphDef", NULL, tf_is_graph_def, tf_read_graph_def, CUTS_GRAPH},
};

/* Each gives its dialect's op names by index, and NULL past the last. */
static const struct {
    const char *dialect;
    const char *(*name)(size_t index);
} op_lists[] = {
    {"tf", tf_supported_op},
    {"onnx", onnx_supported_op},
    {"stablehlo", stablehlo_supported_op},

    {"tfl", tflite_op_name},
    {"tosa", tosa_supported_op},
};
/* clang-format on */

const size_t target_count = COUNT_OF(targets), front_end_count = COUNT_OF(front_ends),
             dialect_count = COUNT_OF(all_dialects);

Op *read_model(Context *context, const ModelSource *source)
{
    Text bytes = {0};
    bool is_file = false;
    for (size_t i = 0; i < source->files.count; i++)
        is_file |= string_equal(source->files.items[i], MODEL_FILE);
    if (is_file && !(source->read(source->user, MODEL_FILE, &bytes) && check_not_foreign(context, bytes)))
        return NULL;

    Buffer names = {.arena = context->arena};
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        buffer_format(&names, "%s%s", !i ? "" : i + 1 < COUNT_OF(readers) ? ", " : " or ", readers[i].name);
        if (is_file ? !readers[i].is_file || !readers[i].is_file(bytes)
                    : !readers[i].is_folder || !readers[i].is_folder(source))
            continue;
        if (!(readers[i].abilities & CUTS_GRAPH) &&
            source->input_arrays.count + source->output_arrays.count) {
            report_error(context->diagnostics, NULL,
                         "--input-arrays and --output-arrays cut a GraphDef, but this is %s",
                         readers[i].name);
            return NULL;
        }
        Op *module = readers[i].read(context, source);
        if (module && !(readers[i].abilities & PICKS_SIGNATURES))
            keep_signatures(context, module, source->signatures);
        return failed(context) ? NULL : module;
    }
    report_error(context->diagnostics, MODEL_FILE, "this is not %s, or its start is corrupt", names.data);
    return NULL;
}

bool driver_op_info(size_t index, DriverOpInfo *info)
{
    if (index < NN_OP_COUNT) {
        *info = (DriverOpInfo){"nn", nn_ops[index].name, nn_ops[index].summary};
        return true;
    }
    index -= NN_OP_COUNT;
    for (size_t list = 0; list < COUNT_OF(op_lists); list++) {
        for (size_t i = 0; op_lists[list].name(i); i++) {
            if (index-- == 0) {
                *info = (DriverOpInfo){op_lists[list].dialect, op_lists[list].name(i), ""};
                return true;
            }
        }
    }
    return false;
}
