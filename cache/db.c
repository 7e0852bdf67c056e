#include "cache/db.h"

#include <assert.h>
#include <stdlib.h>
#include <unistd.h>

enum { BUSY_TIMEOUT_MS = 5000 };

static _Thread_local bool only_prepares;

void db_only_prepare(bool is_on)
{
    only_prepares = is_on;
}

bool db_check(Db *db, int code)
{
    if (db->error.status || code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
        return !db->error.status;
    db->code = code;
    const char *path = sqlite3_db_filename(db->handle, "main");
    if (code == SQLITE_NOMEM || (code == SQLITE_FULL && !*path))
        db_fail(db, STATUS_OUT_OF_MEMORY, "out of memory in the cache");
    else
        db_fail(db, STATUS_STORAGE, "the cache %s failed: %s", path,
                code == sqlite3_errcode(db->handle) ? sqlite3_errmsg(db->handle) : sqlite3_errstr(code));
    return false;
}

Status db_open(const char *path, bool create, Db **db, Error *error)
{
    *db = calloc(1, sizeof **db);
    if (!*db)
        return error_no_memory(error);
    (*db)->slot_file = -1;
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (create ? SQLITE_OPEN_CREATE : 0);
    int code = sqlite3_open_v2(path, &(*db)->handle, flags, NULL);
    if (code != SQLITE_OK) {
        db_close(*db);
        *db = NULL;
        return error_set(error, STATUS_STORAGE, "cannot open the cache %s: %s", path, sqlite3_errstr(code));
    }
    sqlite3_busy_timeout((*db)->handle, BUSY_TIMEOUT_MS);
    return STATUS_OK;
}

void db_close(Db *db)
{
    if (!db)
        return;
    for (size_t i = 0; i < db->statement_count; i++)
        sqlite3_finalize(db->statements[i].prepared);
    sqlite3_close(db->handle);
    if (db->slot_file >= 0)
        close(db->slot_file);
    free(db);
}

void db_begin(Db *db, bool write)
{
    db_run(db, write ? "BEGIN IMMEDIATE" : "BEGIN");
}

Status db_end(Db *db, Error *error)
{
    /* A statement left half read would keep the write-ahead log from ever being reused. */
    for (size_t i = 0; i < db->statement_count; i++)
        if (sqlite3_stmt_busy(db->statements[i].prepared))
            sqlite3_reset(db->statements[i].prepared);
    if (!sqlite3_get_autocommit(db->handle))
        db_run(db, "COMMIT");
    if (!sqlite3_get_autocommit(db->handle))
        sqlite3_exec(db->handle, "ROLLBACK", NULL, NULL, NULL);
    Status status = db->error.status;
    if (status)
        *error = db->error;
    db->error.status = STATUS_OK;
    return status;
}

void db_script(Db *db, const char *sql)
{
    if (!db->error.status)
        db_check(db, sqlite3_exec(db->handle, sql, NULL, NULL, NULL));
}

static sqlite3_stmt *prepare(Db *db, const char *sql)
{
    for (size_t i = 0; i < db->statement_count; i++) {
        if (db->statements[i].sql == sql) {
            sqlite3_reset(db->statements[i].prepared);
            return db->statements[i].prepared;
        }
    }
    assert(db->statement_count < DB_MAX_STATEMENTS);
    sqlite3_stmt *statement = NULL;
    int code = sqlite3_prepare_v3(db->handle, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, NULL);
    if (!db_check(db, code)) {
        /* Our statements do not change, so a table or a column that they miss has lost its name. */
        if (code == SQLITE_ERROR && strncmp(sqlite3_errmsg(db->handle), "no such", 7) == 0)
            db->code = SQLITE_CORRUPT;
        return NULL;
    }
    db->statements[db->statement_count].sql = sql;
    db->statements[db->statement_count++].prepared = statement;
    return statement;
}

static int bind_value(sqlite3_stmt *statement, int position, const DbValue *value)
{
    /* SQLite would take a null pointer for NULL. */
    const char *data = value->bytes.data ? (const char *)value->bytes.data : "";
    if (value->type == SQLITE_INTEGER)
        return sqlite3_bind_int64(statement, position, value->number);
    if (value->type == SQLITE_TEXT)
        return sqlite3_bind_text64(statement, position, data, value->bytes.size, SQLITE_STATIC, SQLITE_UTF8);
    return sqlite3_bind_blob64(statement, position, data, value->bytes.size, SQLITE_STATIC);
}

sqlite3_stmt *db_bind(Db *db, const char *sql, const DbValue *values, size_t count)
{
    sqlite3_stmt *statement = db->error.status ? NULL : prepare(db, sql);
    assert(!statement || (size_t)sqlite3_bind_parameter_count(statement) == count);
    for (size_t i = 0; statement && i < count; i++)
        db_check(db, bind_value(statement, (int)i + 1, &values[i]));
    return statement;
}

bool db_next_row(Db *db, sqlite3_stmt *statement)
{
    if (db->error.status || only_prepares)
        return false;
    int code = sqlite3_step(statement);
    return db_check(db, code) && code == SQLITE_ROW;
}

int64_t db_finish(Db *db, sqlite3_stmt *statement)
{
    int64_t number = 0;
    while (db_next_row(db, statement))
        number = sqlite3_column_int64(statement, 0);
    return number;
}

const char *db_column_text(sqlite3_stmt *statement, int column)
{
    const char *text = (const char *)sqlite3_column_text(statement, column);
    return text ? text : "";
}

Bytes db_column_bytes(sqlite3_stmt *statement, int column)
{
    const uint8_t *data = sqlite3_column_blob(statement, column);
    return (Bytes){data, (size_t)sqlite3_column_bytes(statement, column)};
}
