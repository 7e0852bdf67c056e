/* One SQLite connection, for one thread at a time. Errors are sticky: after the first, statements do
 * nothing and give no rows, and db_end rolls back and reports it. */
#pragma once

#include "proto/digest.h"
#include "proto/status.h"

#include <sqlite3.h>
#include <string.h>

enum { DB_MAX_STATEMENTS = 128 };

/* What a transaction found to be damaged in a database that is otherwise sound. */
typedef struct {
    bool has_chunk;
    Digest chunk;
    int64_t job; /* a row id, or 0 */
} Damage;

typedef struct Db {
    sqlite3 *handle;
    Error error;
    int code; /* SQLite's, for the last error that came from it */
    struct {
        const char *sql;
        sqlite3_stmt *prepared;
    } statements[DB_MAX_STATEMENTS];
    size_t statement_count;

    /* For the owner's use. */
    struct Db *next;
    void *writer_of; /* NULL in a reader */
    int64_t generation;
    int slot_file; /* closed with the connection; -1 if there is none */
    Damage damage;
} Db;

/* A parameter. What it points to must last as long as the statement gives rows. */
typedef struct {
    int type;
    int64_t number;
    Bytes bytes;
} DbValue;

static inline DbValue db_int(int64_t number)
{
    return (DbValue){.type = SQLITE_INTEGER, .number = number};
}

static inline DbValue db_text(const char *text)
{
    return (DbValue){.type = SQLITE_TEXT, .bytes = {(const uint8_t *)text, strlen(text)}};
}

static inline DbValue db_blob(Bytes bytes)
{
    return (DbValue){.type = SQLITE_BLOB, .bytes = bytes};
}

Status db_open(const char *path, bool create, Db **db, Error *error);
void db_close(Db *db);

static inline bool db_code_means_damage(int code)
{
    return code == SQLITE_CORRUPT || code == SQLITE_NOTADB;
}

void db_begin(Db *db, bool write);
/* Commits, or else rolls back and hands over the first error. Either way the connection is fit for reuse. */
Status db_end(Db *db, Error *error);

/* Records an error of the caller's own, unless there already is one. */
#define db_fail(db, ...) ((db)->error.status ? (db)->error.status : error_set(&(db)->error, __VA_ARGS__))
/* Records the error that a direct call to SQLite returned, if any; true if all is well. */
bool db_check(Db *db, int code);

/* Runs several statements, none of which has parameters. */
void db_script(Db *db, const char *sql);

#define DB_VALUES(...) ((const DbValue[]){{0}, __VA_ARGS__})
/* `sql` must be a literal: statements are prepared once and found again by its address. */
#define db_query(db, sql, ...) \
    db_bind(db, sql, DB_VALUES(__VA_ARGS__) + 1, sizeof DB_VALUES(__VA_ARGS__) / sizeof(DbValue) - 1)
#define db_run(db, ...) db_finish(db, db_query(db, __VA_ARGS__))
#define db_number(db, ...) db_finish(db, db_query(db, __VA_ARGS__))

/* While this is on, the calling thread's statements, but for scripts, do nothing and give no rows. */
void db_only_prepare(bool is_on);

sqlite3_stmt *db_bind(Db *db, const char *sql, const DbValue *values, size_t count);
bool db_next_row(Db *db, sqlite3_stmt *statement);
/* Runs to the end. Returns the last row's first column, or 0. */
int64_t db_finish(Db *db, sqlite3_stmt *statement);

/* Both are valid until the next row. */
const char *db_column_text(sqlite3_stmt *statement, int column);
Bytes db_column_bytes(sqlite3_stmt *statement, int column);
