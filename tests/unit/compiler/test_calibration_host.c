/* What calibration asks of a host, and that it does without the optional callbacks. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#include "compiler/driver/driver.h"

enum { MOST_BYTES = 8192 };

typedef struct {
    _Alignas(16) uint8_t data[MOST_BYTES];
    size_t size;
} File;

typedef struct {
    File model, samples, output;
    char progress[MOST_BYTES];
    int tasks_run;
} Host;

static bool read_input(void *user, const char *name, const uint8_t **data, size_t *size)
{
    Host *host = user;
    const File *file = name[0] == '@' ? &host->samples : &host->model;
    *data = file->data;
    *size = file->size;
    return true;
}

static bool write_output(void *user, const char *name, const void *data, size_t size)
{
    (void)name;
    File *output = &((Host *)user)->output;
    assert_true(size <= MOST_BYTES - output->size);
    memcpy(output->data + output->size, data, size);
    output->size += size;
    return true;
}

static void report_progress(void *user, int index, int count, const char *pass)
{
    Host *host = user;
    size_t used = strlen(host->progress);
    assert_true(index < count);
    (void)snprintf(host->progress + used, sizeof host->progress - used, "%s;", pass);
}

static void run_backwards(void *user, int count, void (*task)(void *data, int index), void *data)
{
    ((Host *)user)->tasks_run += count;
    while (count-- > 0)
        task(data, count);
}

static void compile(DriverHost callbacks, const char *model, DriverOption option, size_t input_count)
{
    static const char *const inputs[] = {DRIVER_MODEL_FILE, "@calibration"};
    Host *host = callbacks.user;
    host->model.size = (size_t)snprintf((char *)host->model.data, MOST_BYTES, "%s", model);
    host->output.size = 0;
    callbacks.read_input = read_input;
    callbacks.write_output = write_output;
    DriverRequest request = {
        .inputs = inputs, .input_count = input_count, .options = &option, .option_count = 1};
    const DriverResult *result = driver_compile(&request, &callbacks);
    assert_int_equal(result->status, DRIVER_OK);
    driver_result_free(result);
}

static void lanes_report_progress_and_change_no_byte(void **state)
{
    (void)state;
    static const char count_to_40[] =
        "func.func @main() -> tensor<40xf32> {\n"
        "  %0 = \"nn.constant\"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>\n"
        "  %1 = \"nn.constant\"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>\n"
        "  %2 = \"nn.constant\"() {value = dense<40.0> : tensor<f32>} : () -> tensor<f32>\n"
        "  %3 = \"nn.range\"(%0, %2, %1) : (tensor<f32>, tensor<f32>, tensor<f32>) -> tensor<40xf32>\n"
        "  return %3 : tensor<40xf32>\n}";
    static const char model[] =
        "func.func @main(%x: tensor<1xf32> {smelt.name = \"result0\"}) -> tensor<1xf32> {\n"
        "  %y = \"nn.add\"(%x, %x) : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xf32>\n"
        "  return %y : tensor<1xf32>\n}";
    const DriverOption int8 = {"quantize", "int8"};
    Host plain = {0}, full = {0};
    compile((DriverHost){.user = &plain}, count_to_40, (DriverOption){"target", "run"}, 1);
    full.samples = plain.samples = plain.output;

    compile((DriverHost){.user = &plain}, model, int8, 2);
    compile((DriverHost){.user = &full,
                         .report_progress = report_progress,
                         .run_parallel = run_backwards,
                         .thread_count = 2},
            model, int8, 2);
    assert_non_null(
        strstr(full.progress, "calibrate;calibrate 16/40;calibrate 32/40;calibrate 40/40;annotate"));
    assert_int_equal(full.tasks_run, 3 * 2 + 2);
    assert_int_equal(full.output.size, plain.output.size);
    assert_memory_equal(full.output.data, plain.output.data, plain.output.size);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(lanes_report_progress_and_change_no_byte)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
