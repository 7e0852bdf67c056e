/* The configuration file: lines of "key = value". */
#pragma once

#include "proto/status.h"

/* The key is in lower case, with dashes. The value is NULL if the line has only a key, and lasts as long as
 * the process. `place` is "FILE:LINE". */
typedef struct {
    const char *path, *place, *key, *value;
} ConfigEntry;

typedef Status ConfigVisitor(const ConfigEntry *entry, void *user, Error *error);

Status config_file_read(const char *path, ConfigVisitor *visit, void *user, Error *error);
/* The entry's value as an absolute path: from the file's folder, or after "~/" from the home folder. NULL if
 * memory ran out. */
const char *config_file_path(const ConfigEntry *entry);
