/* conda-forge builds mbedTLS without locks, while nng calls it from several threads. Its TLS 1.3 keeps keys
 * in one table for the process, so only TLS 1.2 is offered. There, connections share nothing but the
 * certificates and the key, which an RSA handshake writes to; so handshakes take turns. */
#include "server/tls.h"

#include "proto/text_file.h"

#include <dlfcn.h>
#include <nng/nng.h>
#include <nng/supplemental/tls/tls.h>
#include <pthread.h>
#include <string.h>
#include <sys/random.h>

#if __has_include(<mbedtls/build_info.h>)
#include <mbedtls/version.h>
#include <mbedtls/x509_crt.h>
#endif

/* nng offers no hook around a handshake, but the dynamic linker gives it this function for mbedTLS's. */
__attribute__((visibility("default"))) int mbedtls_ssl_handshake(void *connection);

int mbedtls_ssl_handshake(void *connection)
{
    static pthread_mutex_t turn = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    static int (*original)(void *connection);
    pthread_mutex_lock(&turn);
    if (!original)
        *(void **)&original = dlsym(RTLD_NEXT, "mbedtls_ssl_handshake");
    int result = original ? original(connection) : -1;
    pthread_mutex_unlock(&turn);
    return result;
}

bool tls_is_used_by(const char *url)
{
    return strncmp(url, "tls+tcp://", 10) == 0;
}

#if defined(MBEDTLS_VERSION_MAJOR) && MBEDTLS_VERSION_MAJOR == 3
/* Weak, since mbedTLS comes with nng or not at all. */
#pragma weak mbedtls_version_get_number
#pragma weak mbedtls_x509_crt_init
#pragma weak mbedtls_x509_crt_parse
#pragma weak mbedtls_x509_crt_free
#pragma weak mbedtls_pk_init
#pragma weak mbedtls_pk_parse_key
#pragma weak mbedtls_pk_check_pair
#pragma weak mbedtls_pk_free

static int fill_randomly(void *unused, unsigned char *bytes, size_t size)
{
    (void)unused;
    for (size_t done = 0; done < size;) {
        ssize_t count = getrandom(bytes + done, size - done, 0);
        if (count < 0)
            return -1;
        done += (size_t)count;
    }
    return 0;
}

/* nng takes such a pair, and every handshake then fails. */
static bool is_key_of_another(const char *certificate_pem, const char *key_pem)
{
    if (!mbedtls_version_get_number || mbedtls_version_get_number() >> 16 != MBEDTLS_VERSION_NUMBER >> 16)
        return false;
    mbedtls_x509_crt chain;
    mbedtls_pk_context key;
    mbedtls_x509_crt_init(&chain);
    mbedtls_pk_init(&key);
    bool differs =
        !mbedtls_x509_crt_parse(&chain, (const uint8_t *)certificate_pem, strlen(certificate_pem) + 1) &&
        !mbedtls_pk_parse_key(&key, (const uint8_t *)key_pem, strlen(key_pem) + 1, NULL, 0, fill_randomly,
                              NULL) &&
        mbedtls_pk_check_pair(&chain.pk, &key, fill_randomly, NULL);
    mbedtls_pk_free(&key);
    mbedtls_x509_crt_free(&chain);
    return differs;
}
#else
static bool is_key_of_another(const char *certificate_pem, const char *key_pem)
{
    (void)certificate_pem;
    (void)key_pem;
    return false;
}
#endif

static Status use_certificate(nng_tls_config *config, const TlsFiles *files, Error *error)
{
    HeapBuffer certificate = {0}, key = {0};
    Status status = text_file_read(files->certificate, &certificate, error);
    if (!status && !(status = text_file_read(files->key, &key, error)) &&
        nng_tls_config_own_cert(config, heap_text(&certificate), heap_text(&key), NULL))
        status = error_set(error, STATUS_BAD_OPTION,
                           "'%s' and '%s' must be a certificate and a key without a password, in PEM form, "
                           "for RSA or ECDSA",
                           files->certificate, files->key);
    if (!status && is_key_of_another(heap_text(&certificate), heap_text(&key)))
        status = error_set(error, STATUS_BAD_OPTION, "'%s' is not the key of the first certificate in '%s'",
                           files->key, files->certificate);
    heap_free(&certificate);
    heap_free(&key);
    return status;
}

static Status demand_client_certificates(nng_tls_config *config, const char *path, Error *error)
{
    HeapBuffer authority = {0};
    Status status = text_file_read(path, &authority, error);
    if (!status && (nng_tls_config_ca_chain(config, heap_text(&authority), NULL) ||
                    nng_tls_config_auth_mode(config, NNG_TLS_AUTH_MODE_REQUIRED)))
        status = error_set(error, STATUS_BAD_OPTION, "'%s' must hold certificates in PEM form", path);
    heap_free(&authority);
    return status;
}

Status tls_configure(const TlsFiles *files, nng_tls_config **config, Error *error)
{
    if (!files->certificate || !files->key)
        return error_set(error, STATUS_BAD_OPTION, "tls+tcp:// needs --tls-cert and --tls-key");
    int code = nng_tls_config_alloc(config, NNG_TLS_MODE_SERVER);
    if (code)
        return error_set(error, STATUS_BAD_OPTION, "this nng cannot do TLS: %s", nng_strerror(code));
    Status status = nng_tls_config_version(*config, NNG_TLS_1_2, NNG_TLS_1_2)
                        ? error_set(error, STATUS_BAD_OPTION, "this nng cannot do TLS 1.2")
                        : use_certificate(*config, files, error);
    if (!status && files->client_authority)
        status = demand_client_certificates(*config, files->client_authority, error);
    if (status)
        nng_tls_config_free(*config);
    return status;
}

Status tls_check(const TlsFiles *files, Error *error)
{
    nng_tls_config *config = NULL;
    Status status = tls_configure(files, &config, error);
    if (!status)
        nng_tls_config_free(config);
    return status;
}
