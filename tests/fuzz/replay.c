/* Runs files through a target in every variant, with any C compiler. usage: smelt_replay TARGET FILE... */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/fuzz/targets.h"

enum { LARGEST_INPUT = 1 << 20 };

static void replay(const FuzzTarget *target, const char *path)
{
    static uint8_t data[LARGEST_INPUT];
    FILE *file = fopen(path, "rb");
    if (!file) {
        perror(path);
        exit(2);
    }
    size_t size = fread(data, 1, sizeof data, file);
    (void)fclose(file);
    (void)fprintf(stderr, "%s\n", path);
    for (size_t variant = 0; variant < VARIANT_COUNT; variant++)
        target->run((FuzzInput){data, size, variant});
}

int main(int count, char **arguments)
{
    for (const FuzzTarget *target = fuzz_targets; target->name && count > 2; target++) {
        if (strcmp(target->name, arguments[1]) != 0)
            continue;
        for (int i = 2; i < count; i++)
            replay(target, arguments[i]);
        return 0;
    }
    (void)fputs("usage: smelt_replay TARGET FILE...\n", stderr);
    return 2;
}
