/* Tuning logs, whose format docs/layouts.md gives, and the choice of layouts from them. */
#pragma once

#include "compiler/passes/layout/alter.h"

enum { TUNING_LOG_VERSION = 1, MAX_TUNED_LAYOUTS = 32 };

/* What was timed. A transform has the shape of the plain image as its input, and no other list. */
typedef struct {
    bool is_transform;
    Element element;
    Shape input, filter, strides, dilations, pads;
    int64_t groups;
} Workload;

/* False unless its sizes are known. */
bool workload_of_conv(const Op *conv, Workload *workload);
/* The members that stand for it in a record. Equal workloads have equal texts. */
const char *workload_text(Context *context, const Workload *workload);
/* A record's line without its time and its closing brace. */
const char *tuning_record_start(Context *context, const Workload *workload, const char *layout);

typedef struct TuningRecord {
    const char *start;  /* of its line */
    const char *layout; /* "DATA,KERNEL" of a convolution, and "FROM,TO" of a transform */
    int image; /* which of the log's layouts a convolution works in, or a transform goes from or to */
    bool is_transform, to_plain;
    int64_t elements; /* of the input */
    double nanoseconds;
    struct TuningRecord *next; /* of the same workload */
} TuningRecord;

typedef struct {
    Layout images[MAX_TUNED_LAYOUTS + 1]; /* 0 stands for the plain layout, of any rank */
    int image_count;
    VECTOR(TuningRecord *) records; /* of two for one workload and layout, only the later */
    Map by_workload;                /* the first of each list, by workload_text */
} TuningLog;

/* A bad line is an error at "file:line". */
bool tuning_log_parse(Context *context, const char *file, Text text, TuningLog *log);
/* Until alter-op-layout takes it, the log is a constant on the module: a full dump has it, and no other dump
 * grows with it. Taking is false if there is none, or after an error. */
void tuning_log_attach(Context *context, Op *module, const TuningLog *log);
bool tuning_log_take(Context *context, Op *module, TuningLog *log);

/* Blocks what the log shows to be clearly faster so, transforms included, and sums that up in a remark. */
void alter_by_tuning(Context *context, Op *module, const TuningLog *log);
