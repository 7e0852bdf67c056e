/* A job's options. */
#pragma once

#include "compiler/driver/driver.h"
#include "compiler/driver/formats.h"
#include "compiler/driver/quantize_options.h"

typedef struct {
    const Target *target;
    const char *pipeline; /* NULL for the default */
    ModelSource source;   /* the parts that options set */
    const char *rewrites; /* the rules of --rewrite in canonical form, or NULL */
    bool check_each;
    bool channels_last_io;
    QuantizeOptions quantize;
    const char *input_order;    /* or NULL */
    const char *layouts;        /* as alter-op-layout takes them, or NULL */
    bool tuning_probes;         /* the job of smelt tune */
    const char *name, *weights; /* of the C target's files; `weights` may be NULL */
    const char *canonical;
} Options;

/* Reports FAILURE_OPTION for one that is unknown or malformed. */
bool options_parse(Context *context, const DriverOption *given, size_t count, Options *options);
