/* Fails each allocation of a compile in turn: the system's, zlib's, jansson's and every one from the arena.
 * The linker sends the compiler's calls here. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>
#include <jansson.h>

#include "compiler/driver/driver.h"
#include "compiler/support/arena.h"

/* The cost is the square of a compile's, so beyond this many failures they are spread evenly, unless
 * SMELT_ALL_CASES is set. */
#ifdef __SANITIZE_ADDRESS__
enum { MOST_FAILURES = 100 };
#else
enum { MOST_FAILURES = 10000 };
#endif

enum { MAX_FILES = 3, MAX_OPTIONS = 3, LARGEST_FILE = 1 << 16 };

typedef enum { SYSTEM, ARENA } Source;

static struct {
    long count[2], failing[2]; /* of the allocations from each source, counted from 1 */
    long held;
} ledger;

void *__real_malloc(size_t size);
void __real_free(void *memory);
void *__real_arena_allocate(Arena *arena, size_t count, size_t size);
void *__real_arena_allocate_in(Arena *arena, ArenaShelf shelf, size_t count, size_t size);
void *__real_arena_copy(Arena *arena, const void *data, size_t size);

static bool fails(Source source)
{
    return ++ledger.count[source] == ledger.failing[source];
}

void *__wrap_malloc(size_t size)
{
    void *memory = fails(SYSTEM) ? NULL : __real_malloc(size);
    if (!memory)
        errno = ENOMEM;
    ledger.held += memory != NULL;
    return memory;
}

void *__wrap_calloc(size_t count, size_t size)
{
    void *memory = __wrap_malloc(count * size);
    return memory ? memset(memory, 0, count * size) : NULL;
}

void __wrap_free(void *memory)
{
    ledger.held -= memory != NULL;
    __real_free(memory);
}

/* Leaves the arena with no room and no budget. */
static Arena *exhaust_in_turn(Arena *arena)
{
    if (fails(ARENA)) {
        memset(arena->shelves, 0, sizeof arena->shelves);
        arena->budget = 1;
    }
    return arena;
}

void *__wrap_arena_allocate(Arena *arena, size_t count, size_t size)
{
    return __real_arena_allocate(exhaust_in_turn(arena), count, size);
}

void *__wrap_arena_allocate_in(Arena *arena, ArenaShelf shelf, size_t count, size_t size)
{
    return __real_arena_allocate_in(exhaust_in_turn(arena), shelf, count, size);
}

void *__wrap_arena_copy(Arena *arena, const void *data, size_t size)
{
    return __real_arena_copy(exhaust_in_turn(arena), data, size);
}

typedef struct {
    const char *name, *path, *text; /* one of the last two */
} File;

typedef struct {
    const char *name;
    File files[MAX_FILES];
    DriverOption options[MAX_OPTIONS];
    const char *first_target; /* the model is converted to this beforehand */
} Case;

typedef struct {
    _Alignas(16) uint8_t data[LARGEST_FILE];
    size_t size;
} Content;

static const char *names[MAX_FILES];
static Content inputs[MAX_FILES], output;
static size_t input_count;

static bool read_input(void *user, const char *name, const uint8_t **data, size_t *size)
{
    (void)user;
    for (size_t i = 0; i < input_count; i++) {
        *data = inputs[i].data;
        *size = inputs[i].size;
        if (strcmp(names[i], name) == 0)
            return true;
    }
    return false;
}

static bool write_output(void *user, const char *name, const void *data, size_t size)
{
    (void)user, (void)name;
    assert_true(size <= LARGEST_FILE - output.size);
    if (size)
        memcpy(output.data + output.size, data, size);
    output.size += size;
    return true;
}

static bool record_snapshot(void *user, const DriverSnapshot *snapshot)
{
    (void)user;
    return snapshot->pass;
}

static void compile(const DriverOption *options, Source source, long failing)
{
    DriverRequest request = {names, input_count, options, .snapshots = true};
    while (request.option_count < MAX_OPTIONS && options[request.option_count].name)
        request.option_count++;
    memset(&ledger, 0, sizeof ledger);
    ledger.failing[source] = failing;
    output.size = 0;
    const DriverResult *result = driver_compile(
        &request, &(DriverHost){NULL, read_input, write_output, .record_snapshot = record_snapshot});
    if (result->status != (failing ? DRIVER_OUT_OF_MEMORY : DRIVER_OK))
        fail_msg("failing allocation %ld gives status %d: %s", failing, result->status,
                 result->diagnostic_count ? result->diagnostics[0].message : "");
    if (failing)
        assert_non_null(strstr(result->diagnostics[0].message, "memory"));
    driver_result_free(result);
    assert_int_equal(ledger.held, 0);
}

static void load(const Case *c)
{
    for (input_count = 0; input_count < MAX_FILES && c->files[input_count].name; input_count++) {
        const File *given = &c->files[input_count];
        FILE *file =
            given->path ? fopen(given->path, "rb") : fmemopen((void *)given->text, strlen(given->text), "rb");
        assert_non_null(file);
        names[input_count] = given->name;
        inputs[input_count].size = fread(inputs[input_count].data, 1, LARGEST_FILE, file);
        assert_int_equal(fclose(file), 0);
    }
    if (c->first_target) {
        compile((DriverOption[MAX_OPTIONS]){{"target", c->first_target}}, SYSTEM, 0);
        inputs[0] = output;
    }
}

static void each_failure_is_a_clean_error(void **state)
{
    const Case *c = *state;
    load(c);
    for (Source source = SYSTEM; source <= ARENA; source++) {
        compile(c->options, source, 0);
        long count = ledger.count[source], step = getenv("SMELT_ALL_CASES") ? 1 : count / MOST_FAILURES + 1;
        assert_true(count > 0);
        print_message("%ld allocations from the %s; failing one in %ld\n", count,
                      source == SYSTEM ? "system" : "arena", step);
        for (long failing = 1; failing <= count; failing += step)
            compile(c->options, source, failing);
    }
}

/* clang-format off */
#define MIXED {DRIVER_MODEL_FILE, MODELS "/mixed.mlir", NULL}
#define IN_FOLDER(name) {name, MODELS "/two_functions/model/" name, NULL}
#define TUNING_LOG                                                                                      \
    "{\"version\":1,\"op\":\"conv2d\",\"dtype\":\"float32\",\"input\":[1,4,4,4],\"filter\":[4,3,3,4],"  \
    "\"strides\":[1,1],\"dilations\":[1,1],\"pads\":[1,1,1,1],\"groups\":1,"                            \
    "\"layout\":\"NCHW2c,OIHW2o2i\",\"nanoseconds\":5}"

static const Case cases[] = {
    {"GraphDef text to TFLite", {{DRIVER_MODEL_FILE, MODELS "/add/add.pbtxt", NULL}}, {{"target", "tflite"}}, NULL},
    {"SavedModel to StableHLO", {IN_FOLDER("saved_model.pb"), IN_FOLDER("variables/variables.index"),
                                 IN_FOLDER("variables/variables.data-00000-of-00001")},
     {{"target", "stablehlo"}, {"all-signatures", ""}}, NULL},
    {"ONNX to TOSA", {{DRIVER_MODEL_FILE, MODELS "/tiny/model.onnx", NULL}}, {{"target", "tosa"}}, NULL},
    {"ONNX run on npz", {{DRIVER_MODEL_FILE, MODELS "/tiny/model.onnx", NULL},
                             {"@inputs", MODELS "/tiny/inputs.npz", NULL}}, {{"target", "run"}}, NULL},
    {"ONNX calibrated", {{DRIVER_MODEL_FILE, MODELS "/tiny/model.onnx", NULL},
                         {"@calibration", MODELS "/tiny/inputs.npz", NULL}}, {{"target", "tflite"}, {"quantize", "int8"}}, NULL},
    {"TFLite to C, tuned", {MIXED, {"@tuning-log", NULL, TUNING_LOG}}, {{"target", "c"}}, "tflite"},
    {"StableHLO rewritten and quantized", {MIXED, {"@rules", NULL, "add(x, y) -> sub(x, y)"}},
     {{"target", "tflite"}, {"quantize", "dynamic"}}, "stablehlo"},
    {"each pass checked", {MIXED}, {{"target", "mlir"}, {"check-each", ""}}, NULL},
};
/* clang-format on */

int main(void)
{
    json_set_alloc_funcs(__wrap_malloc, __wrap_free);
    struct CMUnitTest tests[COUNT_OF(cases)];
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        tests[i] =
            (struct CMUnitTest){cases[i].name, each_failure_is_a_clean_error, NULL, NULL, (void *)&cases[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
