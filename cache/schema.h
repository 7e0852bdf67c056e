/* The database's layout and its history. */
#pragma once

#include "cache/db.h"

/* Script N takes a database from version N to N + 1; version 0 is an empty file. Ends with NULL.
 * A released script never changes: append a new one. */
extern const char *const schema_migrations[];

/* Runs the scripts that the database has not had yet, all or none. Refuses a newer database. */
Status schema_upgrade(Db *db, const char *const *migrations, Error *error);
