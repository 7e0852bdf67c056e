/* Which files on disk make up a model. */
#pragma once

#include "client/lib/input.h"

/* Adds the one file, or those files of a SavedModel that the compiler reads. */
Status model_add_files(Inputs *inputs, const char *path);

/* Adds a file that the model at `path` refers to, provided that it lies in the model's folder. */
Status model_add_referred_file(Inputs *inputs, const char *path, const char *name);

/* False only if this file, once hashed, certainly refers to no other. */
bool model_may_refer_to_files(const Input *model);

/* The last part of the model's path, for free. NULL if memory ran out. */
char *model_label(const char *path);

/* Whether the name is relative and never climbs, so that it stays within any folder it is joined to. */
bool path_stays_inside(const char *name);
/* The length of the path's folder with its last slash; 0 if it has none. */
int path_folder_length(const char *path);
