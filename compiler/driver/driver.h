/* The compiler's one entry point: bytes in, bytes out.
 *
 * The compiler opens no file or socket and has no mutable globals, so any number of calls may run at
 * once. All that it needs from outside comes through the host's callbacks, on the calling thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A hash of the compiler's sources, as 64 hexadecimal digits. */
extern const char driver_build_id[];

/* The input name of a model that is one file. Files in a model's folder go by their relative paths
 * ("saved_model.pb", "variables/variables.index"); other inputs by "@" and their option's name. */
#define DRIVER_MODEL_FILE "<model>"

typedef enum {
    DRIVER_OK,
    DRIVER_REJECTED,    /* the model or the pipeline is at fault; the same job fails the same way again */
    DRIVER_BAD_OPTION,  /* an option is unknown or malformed */
    DRIVER_NEEDS_FILES, /* the model refers to files that it came without: see DriverResult.missing_files */
    DRIVER_CANCELLED,
    DRIVER_OUT_OF_MEMORY,
    DRIVER_HOST_FAILED, /* a callback returned false */
    DRIVER_INTERNAL,    /* a fault of the compiler's own */
} DriverStatus;

/* A command-line flag without its dashes, such as {"input-shape", "x=1,128"}. A switch has the value "".
 * A repeatable flag appears once for each use. */
typedef struct {
    const char *name;
    const char *value;
} DriverOption;

/* The module after one pass. Index 0 is "import". */
typedef struct {
    int index;
    const char *pass;
    bool changed;
    bool failed; /* the pass reported the error that ended the job */
    int64_t ops;
    int64_t microseconds;
    const char *text; /* MLIR, large constants by name; NULL if unchanged, failed or not asked for */
    size_t text_size;
} DriverSnapshot;

typedef struct {
    void *user;
    /* Gives the whole of one of the request's inputs, aligned to 16 bytes and valid until the call ends. */
    bool (*read_input)(void *user, const char *name, const uint8_t **data, size_t *size);
    /* Appends to a file of the artifact. Files come one after another, the main one first. The bytes
     * are valid during the callback only, and count only if the job ends with DRIVER_OK. */
    bool (*write_output)(void *user, const char *name, const void *data, size_t size);
    /* The rest may be NULL. */
    bool (*record_snapshot)(void *user, const DriverSnapshot *snapshot);
    /* A pass, or the step "import" or "write", is about to start. The count may grow as the job runs. */
    void (*report_progress)(void *user, int index, int count, const char *pass);
    bool (*is_cancelled)(void *user); /* also called by the tasks of run_parallel */
    /* With both, a large input that is read in order, such as calibration data, is never held whole. */
    uint64_t (*input_size)(void *user, const char *name);
    bool (*read_input_part)(void *user, const char *name, uint64_t offset, void *data, size_t size);
    /* Calls the task with each index below `count`, on any threads, and returns when all are done. The count
     * is at most thread_count, which changes no result. */
    void (*run_parallel)(void *user, int count, void (*task)(void *data, int index), void *data);
    int thread_count;
    /* Results, such as calibrated ranges, that hold for any job with this model, these samples and this key.
     * What is recalled is valid until the next recall. */
    bool (*recall)(void *user, const char *key, const uint8_t **data, size_t *size);
    void (*remember)(void *user, const char *key, const void *data, size_t size);
} DriverHost;

typedef struct {
    const char *const *inputs; /* the names that read_input knows */
    size_t input_count;
    const DriverOption *options;
    size_t option_count;
    bool snapshots;       /* give record_snapshot the text as well as the figures */
    size_t memory_budget; /* in bytes, inputs aside; 0 is no limit */
    /* Stop after this snapshot and write its full dump, constants included, as the only output. */
    bool dump;
    int dump_index;
} DriverRequest;

typedef struct {
    const char *severity; /* "error", "warning" or "remark" */
    const char *message;  /* valid UTF-8; further lines may show source text and a caret */
    const char *location; /* a source node, "<model>:line:column", or "" */
} DriverDiagnostic;

typedef struct {
    const char *name;
    const char *dtype;    /* numpy's name */
    int rank;             /* -1 if unknown */
    const int64_t *shape; /* -1 for an unknown dimension */
} DriverTensor;

typedef struct {
    const char *key;
    const DriverTensor *inputs, *outputs;
    size_t input_count, output_count;
} DriverSignature;

typedef struct {
    DriverStatus status;
    const DriverDiagnostic *diagnostics;
    size_t diagnostic_count;
    const DriverSignature *signatures;
    size_t signature_count;
    const char *const *missing_files; /* paths relative to the model's folder */
    size_t missing_file_count;
    /* driver_plan: the pipeline asked for, in canonical form, or "default".
     * driver_compile: all the passes that the job ran or was to run, as --pipeline takes them. */
    const char *pipeline;
    /* driver_plan: the other options in canonical order and form, one "name=value" a line. */
    const char *options;
} DriverResult;

/* Checks the options without a model. Jobs on equal inputs whose plans are equal give equal artifacts.
 * Quick, and so is fit for an event loop. Neither call returns NULL. */
const DriverResult *driver_plan(const DriverOption *options, size_t option_count);
const DriverResult *driver_compile(const DriverRequest *request, const DriverHost *host);
void driver_result_free(const DriverResult *result);

/* Adds the passes of a SmeltIrPlugin, which is kept, or says why not. Call it before any other function here.
 * The hash of its code becomes part of every plan. */
bool driver_add_plugin(const void *definition, const char *hash, char *error, size_t error_size);

/* A row of the registry. */
typedef struct {
    const char *name;
    const char *kind; /* "module" or "function" for a pass, or "pipeline" */
    const char *summary;
    char detail[1024]; /* a pass's options, or a pipeline's passes; may be "" */
} DriverPassInfo;

/* A row of the op tables. */
typedef struct {
    const char *dialect; /* "nn", or a format that is read or written, such as "tf" */
    const char *name;
    const char *summary; /* may be "" */
} DriverOpInfo;

/* Each fills in the row with that index, or returns false past the last. The pointers are static. */
bool driver_pass_info(size_t index, DriverPassInfo *info);
bool driver_op_info(size_t index, DriverOpInfo *info);
