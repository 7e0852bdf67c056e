/* Every command and flag. The parser and the help read these rows and nothing else. */
#include "client/cli/cli.h"

_Static_assert(FLAG_COUNT <= sizeof(FlagSet) * 8, "a FlagSet has one bit for each flag");

/* clang-format off */
const Flag flags[FLAG_COUNT] = {
    [FLAG_OUTPUT]              = {"o", "OUT", "Write to this file; - is standard output", 0, NULL},
    [FLAG_TARGET]              = {"target", "NAME", "What to compile to (default: by OUT's extension)", 0, NULL},
    [FLAG_PIPELINE]            = {"pipeline", "TEXT", "Run these passes instead of the default ones", JOB_OPTION, NULL},
    [FLAG_PRINT_PIPELINE]      = {"print-pipeline", NULL, "Print the job's passes as --pipeline takes them", 0, NULL},
    [FLAG_PRINT_IR_AFTER_ALL]  = {"print-ir-after-all", NULL, "Print the IR after every pass to standard error", 0, "mlir-print-ir-after-all"},
    [FLAG_PRINT_IR_AFTER]      = {"print-ir-after", "PASS", "Print the IR after this pass to standard error", REPEATABLE, NULL},
    [FLAG_INPUT_SHAPE]         = {"input-shape", "NAME=1,224,224,3", "Fix an input's shape; NAME= is a scalar", JOB_OPTION | REPEATABLE, NULL},
    [FLAG_SIGNATURE]           = {"signature", "KEY", "Compile this signature or saved function", JOB_OPTION | REPEATABLE, NULL},
    [FLAG_ALL_SIGNATURES]      = {"all-signatures", NULL, "Compile every signature", JOB_OPTION, NULL},
    [FLAG_INPUT_ARRAYS]        = {"input-arrays", "A,B", "The GraphDef nodes that are inputs", JOB_OPTION, "tf-input-arrays"},
    [FLAG_OUTPUT_ARRAYS]       = {"output-arrays", "A,B", "The GraphDef nodes that are outputs", JOB_OPTION, "tf-output-arrays"},
    [FLAG_TF_INPUT_SHAPES]     = {"tf-input-shapes", "1,4:8", "The shapes of the input arrays, in order", JOB_OPTION, NULL},
    [FLAG_TF_INPUT_DATA_TYPES] = {"tf-input-data-types", "DT_A,DT_B", "The element types of the input arrays, in order", JOB_OPTION, NULL},
    [FLAG_NO_CACHE]            = {"no-cache", NULL, "Compile even if the result is cached", JOB_OPTION, NULL},
    [FLAG_NO_SNAPSHOTS]        = {"no-snapshots", NULL, "Do not keep the IR after each pass", JOB_OPTION, NULL},
    [FLAG_DETACH]              = {"detach", NULL, "Print the job's key and return without waiting", JOB_OPTION, NULL},
    [FLAG_MODEL]               = {"model", "PATH|HASH", "Only this model's jobs", 0, NULL},
    [FLAG_AFTER]               = {"after", "PASS", "A pass's name, its index in the trace, or last", 0, NULL},
    [FLAG_FULL]                = {"full", NULL, "Include the large constants, so that the dump compiles", 0, NULL},
    [FLAG_JSON]                = {"json", NULL, "Print the result as one line of JSON", 0, NULL},
    [FLAG_HELP]                = {"help", NULL, "Print this help", 0, "h"},
};
/* clang-format on */

#define COMMON_FLAGS (FLAG_BIT(JSON) | FLAG_BIT(HELP))
/* The flags from FLAG_OUTPUT to FLAG_DETACH. */
#define COMPILE_FLAGS ((FLAG_BIT(DETACH) << 1) - FLAG_BIT(OUTPUT))

const Command commands[] = {
    {.name = "compile",
     .operands = {"MODEL"},
     .summary = "Compile a model: a file or a SavedModel folder",
     .run = command_compile,
     .flags = COMMON_FLAGS | COMPILE_FLAGS,
     .usual = FLAG_BIT(OUTPUT),
     .reports_job = true},
    {.name = "fetch",
     .operands = {"JOB"},
     .summary = "Write a job's artifact, waiting for it if need be",
     .run = command_fetch,
     .flags = COMMON_FLAGS | FLAG_BIT(OUTPUT),
     .required = FLAG_BIT(OUTPUT),
     .reports_job = true},
    {.name = "jobs",
     .summary = "List the jobs, the last used first",
     .run = command_jobs,
     .flags = COMMON_FLAGS | FLAG_BIT(MODEL)},
    {.name = "trace",
     .operands = {"JOB"},
     .summary = "List a job's passes with their times and op counts",
     .run = command_trace,
     .flags = COMMON_FLAGS},
    {.name = "ir",
     .operands = {"JOB"},
     .summary = "Print a job's IR after a pass",
     .run = command_ir,
     .flags = COMMON_FLAGS | FLAG_BIT(AFTER) | FLAG_BIT(FULL),
     .required = FLAG_BIT(AFTER)},
    {.name = "diff",
     .operands = {"JOB", "PASS"},
     .summary = "Show what a pass changed",
     .run = command_diff,
     .flags = COMMON_FLAGS},
    {.name = "passes",
     .summary = "List the passes and pipelines",
     .run = command_passes,
     .flags = COMMON_FLAGS},
    {.name = "ops", .summary = "List the supported ops", .run = command_ops, .flags = COMMON_FLAGS},
    {.name = "stats", .summary = "Show the daemon's counters", .run = command_stats, .flags = COMMON_FLAGS},
    {.name = "cache gc",
     .summary = "Bring the cache within its limit and give back unused space",
     .run = command_cache_gc,
     .flags = COMMON_FLAGS},
    {.name = "stop", .summary = "Stop the daemon", .run = command_stop, .flags = COMMON_FLAGS},
};
const size_t command_count = COUNT_OF(commands);
