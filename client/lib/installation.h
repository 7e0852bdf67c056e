/* Finds the files that were built or installed together with this code, wherever they have been moved. */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* Tries each path, up to a NULL, relative to the folder of the program or library that holds this code. */
bool installation_find(const char *const *relative_paths, char path[PATH_MAX]);
