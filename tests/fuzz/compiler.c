/* The compiler's parsers, each through to the artifact. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/driver/viewer.h"
#include "tests/fuzz/targets.h"

/* These stand in for the daemon's limits. The deadline counts polls, so that a run can be repeated. */
enum { MEMORY_BUDGET = 16 << 20, POLLS = 20000, MAX_FILES = 3, MAX_OPTIONS = 3 };

/* Parts the files of a folder in one input. */
#define SEPARATOR "\n--next file--\n"

typedef struct {
    const char *names[MAX_FILES];
    uint8_t *data[MAX_FILES];
    size_t sizes[MAX_FILES], file_count;
    DriverOption options[MAX_OPTIONS + 1];
    size_t option_count;
    Viewer *viewer; /* if snapshots are to be read back */
    int polls;
    uint8_t sum;
} Case;

static void fault(const char *what, const char *detail)
{
    (void)fprintf(stderr, "%s: %s\n", what, detail);
    abort();
}

/* A copy of the exact size is aligned, and shows a read past its end. */
static void add_file(Case *c, const char *name, const void *data, size_t size)
{
    uint8_t *copy = malloc(size ? size : 1);
    if (!copy)
        abort();
    c->names[c->file_count] = name;
    c->data[c->file_count] = size ? memcpy(copy, data, size) : copy;
    c->sizes[c->file_count++] = size;
}

static void add_own_file(Case *c, const char *name, const char *path)
{
    static uint8_t data[1 << 16];
    FILE *file = fopen(path, "rb");
    if (!file)
        fault("cannot open", path);
    add_file(c, name, data, fread(data, 1, sizeof data, file));
    (void)fclose(file);
}

static void add_options(Case *c, const DriverOption *options)
{
    for (int i = 0; i < MAX_OPTIONS && options[i].name; i++)
        c->options[c->option_count++] = options[i];
}

static bool read_input(void *user, const char *name, const uint8_t **data, size_t *size)
{
    const Case *c = user;
    for (size_t i = 0; i < c->file_count; i++) {
        if (strcmp(c->names[i], name) == 0) {
            *data = c->data[i];
            *size = c->sizes[i];
            return true;
        }
    }
    fault("the compiler reads a file that it was not given", name);
    return false;
}

static bool write_output(void *user, const char *name, const void *data, size_t size)
{
    Case *c = user;
    if (size)
        c->sum += name[0] + ((const uint8_t *)data)[0] + ((const uint8_t *)data)[size - 1];
    return true;
}

static bool is_cancelled(void *user)
{
    return ++((Case *)user)->polls > POLLS;
}

static bool record_snapshot(void *user, const DriverSnapshot *snapshot)
{
    Case *c = user;
    if (!c->viewer || !snapshot->text)
        return true;
    View view = viewer_read(c->viewer, snapshot);
    if (view.status == DRIVER_OK)
        view = viewer_graph(c->viewer, snapshot->index % 2 ? "json" : "dot");
    if (view.status == DRIVER_INTERNAL)
        fault(snapshot->text, view.text);
    return view.status == DRIVER_OK;
}

static void compile(Case *c)
{
    DriverRequest request = {.inputs = c->names,
                             .input_count = c->file_count,
                             .options = c->options,
                             .option_count = c->option_count,
                             .snapshots = c->viewer,
                             .memory_budget = MEMORY_BUDGET};
    DriverHost host = {c, read_input, write_output, record_snapshot, .is_cancelled = is_cancelled};
    const DriverResult *result = driver_compile(&request, &host);
    const DriverDiagnostic *first = result->diagnostic_count ? result->diagnostics : NULL;
    bool has_error = first && strcmp(first->severity, "error") == 0 && first->message[0];
    if (has_error != (result->status != DRIVER_OK) || result->status == DRIVER_INTERNAL)
        fault("the outcome is neither an artifact nor a refusal", first ? first->message : "no diagnostic");
    if (getenv("SMELT_FUZZ_VERBOSE"))
        (void)fprintf(stderr, "  %s: %s\n", c->options[0].value, has_error ? first->message : "compiled");
    driver_result_free(result);
    if (c->viewer)
        viewer_free(c->viewer);
    for (size_t i = 0; i < c->file_count; i++)
        free(c->data[i]);
}

static void compile_model(Case *c, size_t variant)
{
    static const DriverOption variants[VARIANT_COUNT][MAX_OPTIONS] = {
        {{"target", "tflite"}},
        {{"target", "c"}, {"allow-custom-ops", ""}},
        {{"target", "stablehlo"}, {"allow-custom-ops", ""}},
        {{"target", "tosa"}},
        {{"target", "tflite"}, {"allow-custom-ops", ""}, {"all-signatures", ""}},
        {{"target", "c"}, {"layout", "conv2d=NCHW2c,OIHW2o2i"}},
        {{"target", "tflite"}, {"quantize", "dynamic"}},
        {{"target", "mlir"}, {"check-each", ""}},
    };
    add_options(c, variants[variant]);
    c->viewer = variant == VARIANT_COUNT - 1 ? viewer_new("job", MEMORY_BUDGET) : NULL;
    compile(c);
}

void fuzz_model(FuzzInput input)
{
    Case c = {0};
    add_file(&c, DRIVER_MODEL_FILE, input.data, input.size);
    compile_model(&c, input.variant);
}

static void compile_folder(Case *c, FuzzInput input)
{
    static const char *const names[MAX_FILES] = {"saved_model.pb", "variables/variables.index",
                                                 "variables/variables.data-00000-of-00001"};
    const uint8_t *next = input.data, *end = input.data + input.size;
    while (next && c->file_count < MAX_FILES) {
        const uint8_t *stop = memmem(next, (size_t)(end - next), SEPARATOR, strlen(SEPARATOR));
        add_file(c, names[c->file_count], next, (size_t)((stop ? stop : end) - next));
        next = stop ? stop + strlen(SEPARATOR) : NULL;
    }
    compile_model(c, input.variant);
}

void fuzz_saved_model(FuzzInput input)
{
    compile_folder(&(Case){0}, input);
}

/* The checkpoints of TensorFlow 1 and 2 name their tensors in different ways. */
void fuzz_checkpoint(FuzzInput input)
{
    Case c = {0};
    bool is_second = memmem(input.data, input.size, "CHECKPOINTABLE", strlen("CHECKPOINTABLE"));
    add_own_file(&c, "saved_model.pb",
                 is_second ? MODELS "/two_signatures/model/saved_model.pb"
                           : MODELS "/tf1/model/saved_model.pb");
    input.variant = 4;
    compile_folder(&c, input);
}

/* For what comes beside a model. `file` or `option` is its name. */
static void compile_with(FuzzInput input, const char *file, const char *option, const DriverOption *options)
{
    Case c = {0};
    add_own_file(&c, DRIVER_MODEL_FILE, MODELS "/mixed.mlir");
    add_options(&c, options);
    char *text = strndup(input.size ? (const char *)input.data : "", input.size);
    if (file)
        add_file(&c, file, input.data, input.size);
    else if (text)
        c.options[c.option_count++] = (DriverOption){option, text};
    driver_result_free(driver_plan(c.options, c.option_count));
    compile(&c);
    free(text);
}

static const DriverOption targets[][MAX_OPTIONS] = {
    {{"target", "tflite"}}, {{"target", "c"}}, {{"target", "stablehlo"}}, {{"target", "tosa"}}};

void fuzz_pipeline(FuzzInput input)
{
    compile_with(input, NULL, "pipeline", targets[input.variant % 4]);
}

void fuzz_rules(FuzzInput input)
{
    compile_with(input, "@rules", NULL, targets[input.variant % 4]);
}

void fuzz_tuning_log(FuzzInput input)
{
    compile_with(input, "@tuning-log", NULL, targets[input.variant % 2]);
}

void fuzz_npz(FuzzInput input)
{
    if (input.variant % 2)
        compile_with(input, "@inputs", NULL, (DriverOption[MAX_OPTIONS]){{"target", "run"}});
    else
        compile_with(input, "@calibration", NULL,
                     (DriverOption[MAX_OPTIONS]){{"target", "tflite"}, {"quantize", "int8"}});
}
