/* Symbolic links that lead out of a folder. A downloaded model may hold links to the user's secrets, while
 * build sandboxes and download caches rightly make every file of a model a link. */
#pragma once

#include "client/lib/error.h"

#include <stdbool.h>

/* `real_path` has no links in it. */
bool path_lies_under(const char *real_path, const char *folder);
/* Under the folder that holds the file which `other` names or links to. */
bool path_lies_beside(const char *real_path, const char *other);

/* Refuses a file of a SavedModel that leads out of its folder to something that is not such a file. */
Status confine_saved_model_file(const char *folder, const char *path);
/* Refuses to write a file that the daemon named through a link to somewhere else than the main file is. */
Status confine_side_output(const char *main_path, const char *path);
