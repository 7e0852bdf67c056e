#include "cache/remote_address.h"

#include <stdlib.h>
#include <string.h>

#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."

/* Secrets that were made from files often end in a line break. */
static void append_variable(HeapBuffer *out, const char *lead, const char *name)
{
    const char *value = getenv(name);
    int length = value ? (int)strcspn(value, "\r\n") : 0;
    if (length && !out->size)
        heap_printf(out, "%s%.*s", lead, length, value);
}

static void drop_final_slashes(HeapBuffer *url)
{
    while (url->size && url->data[url->size - 1] == '/')
        heap_truncate(url, url->size - 1);
}

static Status check_http_url(const char *url, const char *source, Error *error)
{
    const char *host = !strncmp(url, "http://", 7) ? url + 7 : !strncmp(url, "https://", 8) ? url + 8 : "";
    if (memchr(host, '@', strcspn(host, "/")))
        return error_set(
            error, STATUS_BAD_OPTION,
            "a password in %s would show in logs and process lists; set SMELT_TIER_AUTHORIZATION "
            "to 'Basic ' and the base64 of USER:PASSWORD",
            source);
    if (!*host || *host == '/' || strpbrk(host, "?# \t"))
        return error_set(error, STATUS_BAD_OPTION, "%s takes %shttp://HOST[/PREFIX] or the same with https",
                         source, *source == '-' ? "s3://BUCKET[/PREFIX], " : "");
    return STATUS_OK;
}

static Status locate_bucket(const char *path, const char *region, HeapBuffer *base, Error *error)
{
    /* libcurl signs a path as it stands, so it must need no escapes. */
    int bucket = (int)strcspn(path, "/");
    if (!bucket || path[strspn(path, PLAIN_CHARACTERS "/")] || region[strspn(region, PLAIN_CHARACTERS)])
        return error_set(
            error, STATUS_BAD_OPTION,
            "--tier takes s3://BUCKET[/PREFIX]; those and AWS_REGION are of letters, digits and -_.");
    append_variable(base, "", "AWS_ENDPOINT_URL_S3");
    append_variable(base, "", "AWS_ENDPOINT_URL");
    drop_final_slashes(base);
    if (base->size && check_http_url(heap_text(base), "AWS_ENDPOINT_URL", error))
        return error->status;
    if (base->size)
        heap_printf(base, "/%s", path);
    else if (memchr(path, '.', (size_t)bucket)) /* as a host name, it would not match Amazon's certificate */
        heap_printf(base, "https://s3.%s.amazonaws.com/%s", region, path);
    else
        heap_printf(base, "https://%.*s.s3.%s.amazonaws.com%s", bucket, path, region, path + bucket);
    return STATUS_OK;
}

static Status parse_s3(const char *path, RemoteAddress *address, Error *error)
{
    HeapBuffer region = {0};
    append_variable(&region, "", "AWS_REGION");
    append_variable(&region, "", "AWS_DEFAULT_REGION");
    if (!region.size)
        heap_printf(&region, "us-east-1");
    append_variable(&address->key_id, "", "AWS_ACCESS_KEY_ID");
    append_variable(&address->secret, "", "AWS_SECRET_ACCESS_KEY");
    append_variable(&address->header, "x-amz-security-token: ", "AWS_SESSION_TOKEN");
    if (address->key_id.size)
        heap_printf(&address->signing, "aws:amz:%s:s3", heap_text(&region));
    Status status = region.failed ? error_no_memory(error)
                                  : locate_bucket(path, heap_text(&region), &address->base, error);
    heap_free(&region);
    if (!status && !address->key_id.size != !address->secret.size)
        return error_set(error, STATUS_BAD_OPTION,
                         "set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither");
    return status;
}

Status remote_address_parse(const char *url, RemoteAddress *address, Error *error)
{
    bool is_s3 = strncmp(url, "s3://", 5) == 0;
    if (is_s3 ? parse_s3(url + 5, address, error) : check_http_url(url, "--tier", error))
        return error->status;
    if (!is_s3) {
        heap_printf(&address->base, "%s", url);
        append_variable(&address->header, "Authorization: ", "SMELT_TIER_AUTHORIZATION");
    }
    drop_final_slashes(&address->base);
    bool failed = address->base.failed || address->header.failed || address->signing.failed ||
                  address->key_id.failed || address->secret.failed;
    return failed ? error_no_memory(error) : STATUS_OK;
}

void remote_address_free(RemoteAddress *address)
{
    heap_free(&address->base);
    heap_free(&address->header);
    heap_free(&address->signing);
    heap_free(&address->key_id);
    heap_free(&address->secret);
}
