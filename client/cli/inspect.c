/* The commands that show what the daemon knows, and those that look after it. */
#include "client/cli/cli.h"
#include "client/cli/messages.h"
#include "client/cli/table.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

static void cell_integer(Cell *cell)
{
    snprintf(cell->text, LONGEST_CELL, "%" PRId64, integer_of(cell->row, cell->key));
}

static void cell_previous_integer(Cell *cell)
{
    snprintf(cell->text, LONGEST_CELL, "%" PRId64, integer_of(cell->previous_row, cell->key));
}

static void cell_duration(Cell *cell)
{
    snprintf(cell->text, LONGEST_CELL, "%s", format_microseconds(integer_of(cell->row, cell->key)).text);
}

static void cell_size(Cell *cell)
{
    snprintf(cell->text, LONGEST_CELL, "%s", format_bytes(integer_of(cell->row, cell->key)).text);
}

static void cell_key(Cell *cell)
{
    snprintf(cell->text, LONGEST_CELL, "%.*s", SHORT_KEY, text_of(cell->row, cell->key));
}

static void cell_date(Cell *cell)
{
    time_t seconds = (time_t)integer_of(cell->row, cell->key);
    struct tm parts;
    if (localtime_r(&seconds, &parts))
        strftime(cell->text, LONGEST_CELL, "%Y-%m-%d %H:%M:%S", &parts);
}

static void cell_status(Cell *cell)
{
    const char *status = text_of(cell->row, cell->key);
    bool pending = !strcmp(status, smelt_status_name(SMELT_PENDING));
    cell->colour = pending ? CYAN : !strcmp(status, smelt_status_name(SMELT_OK)) ? GREEN : RED;
    snprintf(cell->text, LONGEST_CELL, "%s", pending ? text_of(cell->row, "state") : status);
}

static void cell_options(Cell *cell)
{
    enum { LONGEST_VALUE = 40 };
    const SmeltValue *options = smelt_value_get(cell->row, cell->key);
    for (size_t i = 0; i < smelt_value_count(options); i++) {
        const SmeltValue *option = smelt_value_at(options, i);
        const char *value = text_of(option, "value");
        size_t used = strlen(cell->text);
        snprintf(cell->text + used, LONGEST_CELL - used, "%s--%s%s%.*s%s", i ? " " : "",
                 text_of(option, "name"), *value ? "=" : "", LONGEST_VALUE, value,
                 strlen(value) > LONGEST_VALUE ? "..." : "");
    }
}

static void cell_change(Cell *cell)
{
    bool failed = integer_of(cell->row, "failed");
    bool changed = integer_of(cell->row, cell->key);
    cell->colour = failed ? RED : changed ? GREEN : DIM;
    snprintf(cell->text, LONGEST_CELL, "%s", failed ? "failed" : changed ? "yes" : "no");
}

static void cell_summary(Cell *cell)
{
    const char *detail = text_of(cell->row, "detail");
    snprintf(cell->text, LONGEST_CELL, *detail ? "%s (%s)" : "%s", text_of(cell->row, cell->key), detail);
}

static void show_jobs(const SmeltValue *report)
{
    static const Column columns[] = {
        {"JOB", "job", cell_key, false},
        {"STATUS", "status", cell_status, false},
        {"CREATED", "created", cell_date, false},
        {"TIME", "microseconds", cell_duration, true},
        {"SIZE", "artifact_bytes", cell_size, true},
        {"HITS", "hits", cell_integer, true},
        {"MODEL", "label", NULL, false},
        {"OPTIONS", "options", cell_options, false},
        {0},
    };
    const SmeltValue *jobs = smelt_value_get(report, "jobs");
    table_print(jobs, columns);
    if (integer_of(report, "more"))
        print_note("these are the %zu jobs last used; --model narrows the list", smelt_value_count(jobs));
}

static void show_trace(const SmeltValue *report)
{
    static const Column columns[] = {
        {"INDEX", "index", cell_integer, true},
        {"PASS", "name", NULL, false},
        {"TIME", "microseconds", cell_duration, true},
        {"OPS BEFORE", "ops", cell_previous_integer, true},
        {"OPS AFTER", "ops", cell_integer, true},
        {"CHANGED", "changed", cell_change, false},
        {0},
    };
    table_print(smelt_value_get(report, "passes"), columns);
}

static void show_node(const SmeltValue *report)
{
    static const Column columns[] = {
        {"INDEX", "index", cell_integer, true},
        {"PASS", "pass", NULL, false},
        {"EVENT", "event", NULL, false},
        {"DETAIL", "summary", NULL, false},
        {0},
    };
    table_print(smelt_value_get(report, "events"), columns);
    const SmeltValue *result = smelt_value_get(report, "result");
    const char *pass = text_of(report, "pass"), *id = text_of(result, "id");
    char line[LONGEST_CELL];
    snprintf(line, sizeof line, "'%.2000s' was %s%s%s", text_of(report, "node"), text_of(report, "fate"),
             *pass ? " by " : "", pass);
    putchar('\n');
    terminal_print(stdout, BOLD, line);
    snprintf(line, sizeof line, ", and ends %s %s = %s", *pass ? "in" : "as", id, text_of(result, "op"));
    terminal_print(stdout, PLAIN, *id ? line : "");
    putchar('\n');
}

static void show_passes(const SmeltValue *report)
{
    static const Column columns[] = {
        {"NAME", "name", NULL, false},
        {"KIND", "kind", NULL, false},
        {"SUMMARY", "summary", cell_summary, false},
        {0},
    };
    table_print(smelt_value_get(report, "passes"), columns);
}

static void show_ops(const SmeltValue *report)
{
    static const Column columns[] = {
        {"DIALECT", "dialect", NULL, false},
        {"OP", "name", NULL, false},
        {"SUMMARY", "summary", NULL, false},
        {0},
    };
    table_print(smelt_value_get(report, "ops"), columns);
}

static void show_counters(const SmeltValue *report)
{
    for (size_t i = 0; i < smelt_value_count(report); i++) {
        const char *key = smelt_value_key(report, i);
        printf("%-20s", key);
        if (*text_of(report, key))
            terminal_print(stdout, PLAIN, text_of(report, key));
        else if (strstr(key, "_bytes") || !strcmp(key, "cache_limit"))
            fputs(format_bytes(integer_of(report, key)).text, stdout);
        else
            printf("%" PRId64, integer_of(report, key));
        putchar('\n');
    }
}

/* Ends a command that asked for a report, and frees it. */
static SmeltStatus show(const Invocation *invocation, SmeltStatus status, SmeltValue **report,
                        void (*print)(const SmeltValue *report))
{
    terminal_clear_progress();
    if (status)
        return check(invocation, status);
    if (invocation->json)
        status = print_json(invocation, *report);
    else
        print(*report);
    smelt_value_free(*report);
    return status;
}

SmeltStatus command_jobs(Invocation *invocation)
{
    SmeltValue *report = NULL;
    const char *model = arguments_value(invocation, FLAG_MODEL);
    return show(invocation, smelt_jobs(invocation->client, model, &report), &report, show_jobs);
}

SmeltStatus command_trace(Invocation *invocation)
{
    SmeltValue *report = NULL;
    SmeltStatus status = smelt_job_find(invocation->job, invocation->operands[0]);
    const char *node = arguments_value(invocation, FLAG_NODE);
    if (node && !status)
        return show(invocation, smelt_job_trace_node(invocation->job, node, &report), &report, show_node);
    return show(invocation, status ? status : smelt_job_trace(invocation->job, &report), &report, show_trace);
}

SmeltStatus command_passes(Invocation *invocation)
{
    SmeltValue *report = NULL;
    return show(invocation, smelt_passes(invocation->client, &report), &report, show_passes);
}

SmeltStatus command_ops(Invocation *invocation)
{
    SmeltValue *report = NULL;
    return show(invocation, smelt_ops(invocation->client, &report), &report, show_ops);
}

SmeltStatus command_stats(Invocation *invocation)
{
    SmeltValue *report = NULL;
    return show(invocation, smelt_stats(invocation->client, &report), &report, show_counters);
}

SmeltStatus command_cache_gc(Invocation *invocation)
{
    SmeltValue *report = NULL;
    return show(invocation, smelt_cache_gc(invocation->client, &report), &report, show_counters);
}

SmeltStatus command_cache_verify(Invocation *invocation)
{
    SmeltValue *report = NULL;
    SmeltStatus status = smelt_cache_verify(invocation->client, &report);
    bool was_damaged =
        !status && (integer_of(report, "damaged_jobs") || integer_of(report, "damaged_chunks") ||
                    integer_of(report, "damaged_databases"));
    status = show(invocation, status, &report, show_counters);
    if (status || !was_damaged)
        return status;
    print_note("the cache was damaged; the jobs that it lost will be compiled again");
    return SMELT_UNAVAILABLE;
}

SmeltStatus command_stop(Invocation *invocation)
{
    SmeltStatus status = check(invocation, smelt_stop(invocation->client));
    return !status && invocation->json ? print_json_text(invocation, "status", "ok") : status;
}

static void show_diff(const char *text)
{
    if (!*text)
        print_note("the pass changed nothing");
    for (const char *line = text; *line;) {
        size_t length = strcspn(line, "\n");
        bool is_heading = !strncmp(line, "--- ", 4) || !strncmp(line, "+++ ", 4);
        Colour colour = *line == '+' ? GREEN : *line == '-' ? RED : *line == '@' ? CYAN : PLAIN;
        terminal_print_span(stdout, is_heading ? BOLD : colour, line, length);
        putchar('\n');
        line += length + (line[length] == '\n');
    }
}

SmeltStatus command_diff(Invocation *invocation)
{
    char *text = NULL;
    SmeltStatus status = smelt_job_find(invocation->job, invocation->operands[0]);
    if (status || (status = smelt_job_diff(invocation->job, invocation->operands[1], &text)))
        return check(invocation, status);
    if (invocation->json)
        status = print_json_text(invocation, "diff", text);
    else
        show_diff(text);
    smelt_free(text);
    return status;
}

SmeltStatus command_ir(Invocation *invocation)
{
    char *text = NULL;
    const char *pass = arguments_value(invocation, FLAG_AFTER);
    bool full = arguments_value(invocation, FLAG_FULL);
    SmeltStatus status = smelt_job_find(invocation->job, invocation->operands[0]);
    if (status || (status = smelt_job_ir(invocation->job, pass, full, &text)))
        return check(invocation, status);
    terminal_clear_progress();
    if (invocation->json)
        status = print_json_text(invocation, "ir", text);
    else
        fputs(text, stdout);
    smelt_free(text);
    return status;
}

SmeltStatus command_graph(Invocation *invocation)
{
    char *text = NULL;
    const char *pass = arguments_value(invocation, FLAG_AFTER);
    const char *format = arguments_value(invocation, FLAG_FORMAT);
    SmeltStatus status = smelt_job_find(invocation->job, invocation->operands[0]);
    if (status || (status = smelt_job_graph(invocation->job, pass, format, &text)))
        return check(invocation, status);
    terminal_clear_progress();
    if (invocation->json && format && !strcmp(format, "dot"))
        status = print_json_text(invocation, "dot", text);
    else
        fputs(text, stdout);
    smelt_free(text);
    return status;
}

SmeltStatus command_report(Invocation *invocation)
{
    const char *output = arguments_value(invocation, FLAG_OUTPUT);
    if (!*output)
        return fail(invocation, SMELT_USAGE, "-o needs a file's name");
    char *text = NULL;
    SmeltJob *job = invocation->job;
    SmeltStatus status = smelt_job_find(job, invocation->operands[0]);
    if (!status)
        status = is_standard_output(output) ? smelt_job_html(job, &text) : smelt_job_save_html(job, output);
    terminal_clear_progress();
    if (status)
        return check(invocation, status);
    if (invocation->json)
        status = print_json_text(invocation, text ? "html" : "report", text ? text : output);
    else if (text)
        fputs(text, stdout);
    smelt_free(text);
    return status;
}
