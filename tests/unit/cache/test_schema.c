#include "cache/schema.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define FIRST "CREATE TABLE t (a); INSERT INTO t VALUES (7)"

static const char *const one_step[] = {FIRST, NULL};
static const char *const two_steps[] = {FIRST, "ALTER TABLE t ADD b DEFAULT 5", NULL};
static const char *const broken_third[] = {FIRST, "UPDATE t SET a = 0", "nonsense", NULL};

static int open_database(void **state)
{
    Error error;
    return db_open(":memory:", true, (Db **)state, &error);
}

static int close_database(void **state)
{
    db_close(*state);
    return 0;
}

static void test_only_new_steps_run_and_data_is_kept(void **state)
{
    Db *db = *state;
    Error error;
    assert_int_equal(schema_upgrade(db, one_step, &error), STATUS_OK);
    assert_int_equal(schema_upgrade(db, two_steps, &error), STATUS_OK);
    assert_int_equal(schema_upgrade(db, two_steps, &error), STATUS_OK);
    assert_int_equal(db_number(db, "SELECT sum(a + b) FROM t"), 12);
    assert_int_equal(db_number(db, "PRAGMA user_version"), 2);
}

static void test_a_failed_upgrade_changes_nothing(void **state)
{
    Db *db = *state;
    Error error;
    assert_int_equal(schema_upgrade(db, one_step, &error), STATUS_OK);
    assert_int_equal(schema_upgrade(db, broken_third, &error), STATUS_STORAGE);
    assert_int_equal(db_number(db, "SELECT a FROM t"), 7);
    assert_int_equal(db_number(db, "PRAGMA user_version"), 1);
}

static void test_a_later_format_is_refused(void **state)
{
    Error error;
    assert_int_equal(schema_upgrade(*state, two_steps, &error), STATUS_OK);
    assert_int_equal(schema_upgrade(*state, one_step, &error), STATUS_STORAGE);
    assert_non_null(strstr(error.message, "format 2"));
}

static void test_another_programs_database_is_refused(void **state)
{
    Error error;
    db_script(*state, "CREATE TABLE theirs (a)");
    assert_int_equal(schema_upgrade(*state, schema_migrations, &error), STATUS_STORAGE);
    assert_non_null(strstr(error.message, "not a smelt cache"));
}

#define DATABASE_TEST(test) cmocka_unit_test_setup_teardown(test, open_database, close_database)

int main(void)
{
    const struct CMUnitTest tests[] = {
        DATABASE_TEST(test_only_new_steps_run_and_data_is_kept),
        DATABASE_TEST(test_a_failed_upgrade_changes_nothing),
        DATABASE_TEST(test_a_later_format_is_refused),
        DATABASE_TEST(test_another_programs_database_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
