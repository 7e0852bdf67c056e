#include "proto/messages.h"

#include "proto/wire_scan.h"

#include <stdlib.h>
#include <string.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define BYTES(literal) ((Bytes){(const uint8_t *)(literal), sizeof(literal) - 1})

static HeapBuffer encode_submit(void)
{
    InputFile files[] = {{"a", INT64_MAX, BYTES("\0list"), {0}}, {"b\xff", 0, {0}, {0}}};
    Option option = {"target", NULL};
    HeapBuffer encoded = {0};
    request_encode(
        &encoded, METHOD_SUBMIT, "build",
        &(SubmitRequest){.files = {files, 2}, .options = {&option, 1}, .detach = true, .wait_ms = -5});
    return encoded;
}

static void test_a_request_survives_the_wire(void **state)
{
    (void)state;
    HeapBuffer encoded = encode_submit();
    Request request;
    WireMessage *message;
    Error error;
    assert_int_equal(request_decode(heap_bytes(&encoded), &request, &message, &error), STATUS_OK);
    assert_int_equal(request.method, METHOD_SUBMIT);
    assert_string_equal(request.build, "build");
    const SubmitRequest *submit = &request.body.submit;
    assert_int_equal(submit->files.count, 2);
    assert_int_equal(submit->files.items[0].size, INT64_MAX);
    assert_memory_equal(submit->files.items[0].chunks.data, "\0list", 5);
    assert_string_equal(submit->files.items[1].name, "b?");
    assert_string_equal(submit->options.items[0].value, "");
    assert_string_equal(submit->label, "");
    assert_true(submit->detach && !submit->no_cache && submit->wait_ms == -5);
    wire_free(message);
    heap_free(&encoded);
}

static Status decode_reply(Bytes bytes, JobReply *reply, Error *error)
{
    WireMessage *message;
    Status status = reply_decode(bytes, METHOD_WAIT, reply, &message, error);
    wire_free(message);
    return status;
}

static void test_an_error_reply_gives_its_status_and_message(void **state)
{
    (void)state;
    HeapBuffer encoded = {0};
    Error error;
    JobReply reply;
    reply_encode_error(&encoded, &(Error){STATUS_UNKNOWN_JOB, "no such job"});
    assert_int_equal(decode_reply(heap_bytes(&encoded), &reply, &error), STATUS_UNKNOWN_JOB);
    assert_string_equal(error.message, "no such job");
    heap_free(&encoded);
}

static void test_names_from_a_later_version_read_as_the_safe_ones(void **state)
{
    (void)state;
    Error error;
    JobReply reply;
    assert_int_equal(decode_reply(BYTES("\x82\xa1v\x01\xa6status\xa3new"), &reply, &error), STATUS_INTERNAL);
    assert_int_equal(decode_reply(BYTES("\x83\xa1v\x01\xa6status\xa2ok\xa5state\xa3new"), &reply, &error),
                     STATUS_OK);
    assert_int_equal(reply.state, JOB_RUNNING);
}

/* From a copy of the exact size, so that a sanitizer sees any read past the end. */
static Status decode_copy(const HeapBuffer *encoded, size_t size, size_t position, uint8_t replacement)
{
    uint8_t *copy = malloc(size);
    assert_non_null(copy);
    memcpy(copy, encoded->data, size);
    if (position < size)
        copy[position] = replacement;
    Request request;
    WireMessage *message;
    Error error;
    Status status = request_decode((Bytes){copy, size}, &request, &message, &error);
    wire_free(message);
    free(copy);
    return status;
}

static void test_every_cut_and_every_changed_byte_is_handled(void **state)
{
    (void)state;
    HeapBuffer encoded = encode_submit();
    for (size_t size = 1; size < encoded.size; size++)
        assert_int_equal(decode_copy(&encoded, size, size, 0), STATUS_BAD_REQUEST);
    for (size_t position = 0; position < encoded.size; position++) {
        for (int byte = 0; byte <= UINT8_MAX; byte++) {
            Status status = decode_copy(&encoded, encoded.size, position, (uint8_t)byte);
            assert_true(status == STATUS_OK || status == STATUS_BAD_REQUEST || status == STATUS_BAD_VERSION);
        }
    }
    heap_free(&encoded);
}

static void test_only_well_formed_text_is_valid(void **state)
{
    (void)state;
    const char *good = "a\xc3\xa9\xe2\x82\xac\xf4\x8f\xbf\xbf";
    assert_int_equal(wire_valid_text_size(good, strlen(good)), strlen(good));
    const char *bad[] = {"a\x80", "a\xc0\x80", "a\xe2\x82", "a\xed\xa0\x80", "a\xf4\x90\x80\x80", "a\xc3("};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_int_equal(wire_valid_text_size(bad[i], strlen(bad[i])), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_request_survives_the_wire),
        cmocka_unit_test(test_an_error_reply_gives_its_status_and_message),
        cmocka_unit_test(test_names_from_a_later_version_read_as_the_safe_ones),
        cmocka_unit_test(test_every_cut_and_every_changed_byte_is_handled),
        cmocka_unit_test(test_only_well_formed_text_is_valid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
