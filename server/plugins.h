/* Loads the operator's plugins, which stay for the life of the process. */
#pragma once

#include "proto/status.h"

#include <stddef.h>

enum { MAX_PLUGINS = 32 };

/* Before any thread starts. */
Status plugins_load(const char *const *paths, size_t count, Error *error);
