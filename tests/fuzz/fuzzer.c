/* libFuzzer's entry points. usage: smelt_fuzzer --TARGET [LIBFUZZER_FLAG...] [INPUT...] */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/fuzz/targets.h"

static const FuzzTarget *chosen;

int LLVMFuzzerInitialize(int *count, char ***arguments)
{
    const char *flag = *count > 1 ? (*arguments)[1] : "";
    for (chosen = fuzz_targets; chosen->name; chosen++)
        if (strncmp(flag, "--", 2) == 0 && strcmp(flag + 2, chosen->name) == 0)
            return 0;
    for (chosen = fuzz_targets; chosen->name; chosen++)
        puts(chosen->name);
    exit(strcmp(flag, "--list") == 0 ? 0 : 2);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    chosen->run((FuzzInput){data, size, size % VARIANT_COUNT});
    return 0;
}
