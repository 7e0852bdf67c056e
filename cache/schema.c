#include "cache/schema.h"

#include <stdio.h>

enum { APPLICATION_ID = 0x736d6c74 }; /* "smlt" */

const char *const schema_migrations[] = {
    /* A draft (done = 0) holds the chunks of a job that is being uploaded or compiled. */
    "CREATE TABLE jobs ("
    "  id INTEGER PRIMARY KEY, key TEXT NOT NULL, done INTEGER NOT NULL,"
    "  used INTEGER NOT NULL, hits INTEGER NOT NULL DEFAULT 0,"
    "  listed INTEGER NOT NULL DEFAULT 0, reusable INTEGER, has_snapshots INTEGER, label TEXT,"
    "  build TEXT, model_hash TEXT, pipeline TEXT, options TEXT, attachments TEXT,"
    "  summary BLOB, result BLOB, request BLOB,"
    "  UNIQUE (key, done));"
    "CREATE INDEX jobs_by_use ON jobs (used);"
    "CREATE INDEX jobs_by_model ON jobs (model_hash) WHERE listed;"
    "CREATE INDEX jobs_by_label ON jobs (label) WHERE listed;"

    "CREATE TABLE chunks (id INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, data BLOB NOT NULL);"

    /* A job may claim a chunk before it arrives. A chunk goes with the last claim on it. */
    "CREATE TABLE claims ("
    "  job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE, digest BLOB NOT NULL, input INTEGER NOT NULL,"
    "  PRIMARY KEY (job, digest)) WITHOUT ROWID;"
    "CREATE INDEX claims_by_digest ON claims (digest);"
    "CREATE TRIGGER drop_unclaimed_chunk AFTER DELETE ON claims"
    "  WHEN NOT EXISTS (SELECT 1 FROM claims WHERE digest = old.digest)"
    "  BEGIN DELETE FROM chunks WHERE digest = old.digest; END;"

    "CREATE TABLE blobs ("
    "  job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE, digest TEXT NOT NULL,"
    "  size INTEGER NOT NULL, chunks BLOB NOT NULL,"
    "  UNIQUE (job, digest));"
    "CREATE INDEX blobs_by_digest ON blobs (digest);"

    "CREATE TABLE snapshots ("
    "  job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE, position INTEGER NOT NULL,"
    "  pass TEXT NOT NULL, changed INTEGER NOT NULL, failed INTEGER NOT NULL, ops INTEGER NOT NULL,"
    "  microseconds INTEGER NOT NULL, text BLOB NOT NULL,"
    "  UNIQUE (job, position));",

    /* Older rows have no checksums. A draft with a request is a detached job, to be resumed after a crash. */
    "ALTER TABLE chunks ADD checksum INTEGER;"
    "ALTER TABLE jobs ADD checksum INTEGER;"
    "CREATE INDEX jobs_to_resume ON jobs (id) WHERE done = 0 AND request IS NOT NULL;"
    "CREATE TABLE memos ("
    "  id INTEGER PRIMARY KEY, key BLOB NOT NULL UNIQUE, used INTEGER NOT NULL,"
    "  checksum INTEGER NOT NULL, value BLOB NOT NULL);"
    "CREATE INDEX memos_by_use ON memos (used);"

    /* A chunk with a slot has its data there; see slots.c. A free slot is ready once its freeing is
       committed. */
    "ALTER TABLE chunks ADD slot INTEGER;"
    "CREATE UNIQUE INDEX chunks_by_slot ON chunks (slot) WHERE slot IS NOT NULL;"
    "CREATE TABLE free_slots (ready INTEGER, slot INTEGER, PRIMARY KEY (ready, slot)) WITHOUT ROWID;"
    "CREATE TRIGGER free_slot AFTER DELETE ON chunks WHEN old.slot IS NOT NULL"
    "  BEGIN INSERT OR IGNORE INTO free_slots VALUES (0, old.slot); END;",

    NULL,
};

Status schema_upgrade(Db *db, const char *const *migrations, Error *error)
{
    int newest = 0;
    while (migrations[newest])
        newest++;
    const char *path = sqlite3_db_filename(db->handle, "main");

    db_begin(db, true);
    int version = (int)db_number(db, "PRAGMA user_version");
    bool is_empty = !db_number(db, "SELECT count(*) FROM sqlite_master");
    if (version < 0 || (!is_empty && db_number(db, "PRAGMA application_id") != APPLICATION_ID))
        db_fail(db, STATUS_STORAGE, "%s is not a smelt cache; choose another cache folder", path);
    if (version > newest)
        db_fail(db, STATUS_STORAGE,
                "the cache %s has format %d, and this smelt knows formats up to %d; "
                "upgrade smelt or choose another cache folder",
                path, version, newest);
    for (int step = version; step < newest && !db->error.status; step++)
        db_script(db, migrations[step]);

    char stamp[96];
    snprintf(stamp, sizeof stamp, "PRAGMA application_id = %d; PRAGMA user_version = %d", APPLICATION_ID,
             newest);
    if (version != newest)
        db_script(db, stamp);
    return db_end(db, error);
}
