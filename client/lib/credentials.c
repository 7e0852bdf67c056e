#include "client/lib/credentials.h"

#include "proto/text_file.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *const system_authorities[] = {"/etc/ssl/certs/ca-certificates.crt",
                                                 "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"};

Status credentials_read_token(const Credentials *credentials, HeapBuffer *token)
{
    if (!credentials->token && !credentials->token_file)
        return STATUS_OK;
    HeapBuffer text = {0};
    Status status = STATUS_OK;
    if (credentials->token)
        heap_printf(&text, "%s", credentials->token);
    else
        status = text_file_read(credentials->token_file, &text, thread_error());
    const char *word = !status && !text.failed ? text_file_trim((char *)text.data) : "";
    heap_printf(token, "%s", word);
    if (!status && (text.failed || token->failed))
        status = failure_no_memory();
    else if (!status && !*word && !credentials->token)
        status =
            failure(STATUS_BAD_OPTION, "%s is empty; it is read for each connection, so a pipe will not do",
                    credentials->token_file);
    else if (!status && (!*word || strpbrk(word, " \t\n")))
        status = failure(STATUS_BAD_OPTION, "%s must hold the token alone, without its right or name",
                         credentials->token ? "SMELT_TOKEN" : credentials->token_file);
    heap_free(&text);
    return status;
}

Status credentials_read_authorities(const Credentials *credentials, HeapBuffer *text)
{
    const char *path = credentials->authority ? credentials->authority : getenv("SSL_CERT_FILE");
    for (size_t i = 0; (!path || !*path) && i < sizeof system_authorities / sizeof *system_authorities; i++)
        if (access(system_authorities[i], R_OK) == 0)
            path = system_authorities[i];
    if (!path || !*path)
        return failure(STATUS_BAD_OPTION, "set SMELT_TLS_CA to the certificate that signed the daemon's");
    return text_file_read(path, text, thread_error());
}
