/* One fuzz target for each parser. Each takes any bytes, and aborts on a fault that is no crash. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Inputs are plain files, so the options that one is compiled with follow from a number below this. */
enum { VARIANT_COUNT = 8 };

typedef struct {
    const uint8_t *data;
    size_t size;
    size_t variant;
} FuzzInput;

typedef struct {
    const char *name;
    void (*run)(FuzzInput input);
} FuzzTarget;

extern const FuzzTarget fuzz_targets[]; /* ends with a zeroed one */

/* compiler.c */
void fuzz_model(FuzzInput input);
void fuzz_saved_model(FuzzInput input);
void fuzz_checkpoint(FuzzInput input);
void fuzz_pipeline(FuzzInput input);
void fuzz_rules(FuzzInput input);
void fuzz_tuning_log(FuzzInput input);
void fuzz_npz(FuzzInput input);

/* messages.c */
void fuzz_rpc(FuzzInput input);
/* bundle.c */
void fuzz_bundle(FuzzInput input);
