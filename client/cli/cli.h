/* The smelt command. It reaches the daemon through smelt.h alone. */
#pragma once

#include "client/lib/smelt.h"

#include <stdio.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

typedef enum {
    FLAG_OUTPUT,
    FLAG_OUTPUT_DIR,
    FLAG_DEPFILE,
    FLAG_TARGET,
    FLAG_PIPELINE,
    FLAG_REWRITE,
    FLAG_RULES,
    FLAG_PRINT_PIPELINE,
    FLAG_PRINT_IR_AFTER_ALL,
    FLAG_PRINT_IR_AFTER,
    FLAG_INPUT_SHAPE,
    FLAG_INPUT_ORDER,
    FLAG_SIGNATURE,
    FLAG_ALL_SIGNATURES,
    FLAG_ALLOW_CUSTOM_OPS,
    FLAG_INPUT_ARRAYS,
    FLAG_OUTPUT_ARRAYS,
    FLAG_TF_INPUT_SHAPES,
    FLAG_TF_INPUT_DATA_TYPES,
    FLAG_IO_LAYOUT,
    FLAG_QUANTIZE,
    FLAG_CALIBRATION,
    FLAG_CALIBRATION_METHOD,
    FLAG_IO_TYPE,
    FLAG_INTEGER_ONLY,
    FLAG_KEEP_FLOAT,
    FLAG_LAYER_ERRORS,
    FLAG_LAYOUT,
    FLAG_TUNING_LOG,
    FLAG_WEIGHTS,
    FLAG_CHECK_EACH,
    FLAG_INPUTS,
    FLAG_EXPECT,
    FLAG_NO_CACHE,
    FLAG_NO_SNAPSHOTS,
    FLAG_DETACH,
    FLAG_MODEL,
    FLAG_JOB,
    FLAG_AFTER,
    FLAG_FULL,
    FLAG_FORMAT,
    FLAG_NODE,
    FLAG_JSON,
    FLAG_HELP,
    FLAG_COUNT
} FlagId;

typedef unsigned __int128 FlagSet;
#define FLAG_BIT(name) ((FlagSet)1 << FLAG_##name)

typedef enum {
    REPEATABLE = 1,
    JOB_OPTION = 2, /* given to smelt_job_set_option under the flag's name */
    JOB_FILE = 4,   /* likewise, to smelt_job_attach */
    ONE_MODEL = 64, /* names a file to write, so many models cannot share it */
} FlagTrait;

typedef struct {
    const char *name;
    const char *value; /* what help calls the value; NULL for a switch */
    const char *summary;
    unsigned traits;
    const char *alias;
} Flag;

typedef struct Invocation Invocation;

enum { MAX_OPERANDS = 2, SHORT_KEY = 12 };

typedef struct {
    const char *name; /* one word or two */
    const char *operands[MAX_OPERANDS];
    const char *summary;
    SmeltStatus (*run)(Invocation *invocation);
    FlagSet flags;
    FlagSet usual;    /* shown in the usage line */
    FlagSet required; /* likewise, and an error to leave out */
    bool many_models; /* the one operand may be repeated */
    bool reports_job; /* --json prints the job's report, also on failure */
} Command;

typedef struct {
    FlagId flag;
    const char *value; /* "" for a switch */
} FlagUse;

struct Invocation {
    const Command *command;
    const char *operands[MAX_OPERANDS];
    const char **models; /* every operand, if the command takes many */
    size_t model_count;
    const char *output; /* -o, or the current model's file in the output folder */
    FlagUse *uses;
    size_t use_count;
    bool json;
    SmeltClient *client;
    SmeltJob *job;
};

/* commands.c */
extern const Flag flags[FLAG_COUNT];
extern const Command commands[];
extern const size_t command_count;

/* arguments.c */
/* On success the command is NULL if the arguments asked for help or the version, which is then printed. */
SmeltStatus arguments_parse(Invocation *invocation, int count, char **words);
/* NULL if the flag was not given. */
const char *arguments_value(const Invocation *invocation, FlagId flag);

/* help.c */
const char *help_dashes(const char *flag_name);
void help_print_overview(FILE *stream);
void help_print_command(const Command *command);

/* nearest.c: start from {.word = ...}, offer every name, then read .name, which is NULL if none is near. */
typedef struct {
    const char *word;
    const char *name;
    size_t distance;
} Nearest;
void nearest_offer(Nearest *nearest, const char *name);

/* batch.c */
SmeltStatus compile_many(Invocation *invocation);

/* batch_outputs.c: checks the flags, makes the folder, and gives each model a path to free, or NULL. */
SmeltStatus batch_name_outputs(const Invocation *invocation, char **outputs);
/* What follows the last slash, within the path itself. */
char *last_part(const char *path);

/* bundle.c */
SmeltStatus command_cache_export(Invocation *invocation);
SmeltStatus command_cache_import(Invocation *invocation);

/* clashes.c */
/* Also under a name such as /dev/stdout, where replacing the file would lose what it holds. */
bool is_standard_output(const char *path);
bool is_same_file(const char *a, const char *b);
/* For a job that has ended well, and is about to be written to the invocation's output. */
SmeltStatus clashes_check(const Invocation *invocation);

/* depfile.c */
SmeltStatus depfile_write(const Invocation *invocation);

/* compile.c */
SmeltStatus compile_one(Invocation *invocation);
/* Whether a flag asks for the IR or the pipeline. */
bool compile_prints(const Invocation *invocation);
SmeltStatus command_compile(Invocation *invocation);
SmeltStatus command_run(Invocation *invocation);
SmeltStatus command_fetch(Invocation *invocation);

/* tune.c */
SmeltStatus command_tune(Invocation *invocation);

/* inspect.c */
SmeltStatus command_jobs(Invocation *invocation);
SmeltStatus command_trace(Invocation *invocation);
SmeltStatus command_ir(Invocation *invocation);
SmeltStatus command_diff(Invocation *invocation);
SmeltStatus command_graph(Invocation *invocation);
SmeltStatus command_report(Invocation *invocation);
SmeltStatus command_passes(Invocation *invocation);
SmeltStatus command_ops(Invocation *invocation);
SmeltStatus command_stats(Invocation *invocation);
SmeltStatus command_cache_gc(Invocation *invocation);
SmeltStatus command_cache_verify(Invocation *invocation);
SmeltStatus command_stop(Invocation *invocation);

static inline const char *text_of(const SmeltValue *object, const char *key)
{
    return smelt_value_text(smelt_value_get(object, key));
}

static inline int64_t integer_of(const SmeltValue *object, const char *key)
{
    return smelt_value_integer(smelt_value_get(object, key));
}
