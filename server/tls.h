/* TLS for nng's listeners. */
#pragma once

#include "proto/status.h"

#include <stdbool.h>

/* Paths of PEM files. With a client authority, every client must show a certificate that it signed. */
typedef struct {
    const char *certificate, *key, *client_authority;
} TlsFiles;

struct nng_tls_config;

bool tls_is_used_by(const char *url);
/* The caller frees *config with nng_tls_config_free, unless this fails. */
Status tls_configure(const TlsFiles *files, struct nng_tls_config **config, Error *error);
Status tls_check(const TlsFiles *files, Error *error);
