/* smelt cache export and smelt cache import. */
#include "client/cli/cli.h"
#include "client/cli/messages.h"
#include "client/cli/terminal.h"

#include <inttypes.h>
#include <stdlib.h>

static int64_t count_of(const SmeltValue *report, const char *key)
{
    return smelt_value_integer(smelt_value_get(report, key));
}

static SmeltStatus finish(const Invocation *invocation, SmeltStatus status, SmeltValue *report,
                          const char *verb)
{
    terminal_clear_progress();
    if (status)
        return check(invocation, status);
    int64_t jobs = count_of(report, "jobs");
    if (invocation->json)
        status = print_json(invocation, report);
    else
        printf("%s %" PRId64 " job%s\n", verb, jobs, jobs == 1 ? "" : "s");
    if (count_of(report, "of_other_builds"))
        print_note("%" PRId64 " came from another build of smelt; they can be fetched, but will not be hits",
                   count_of(report, "of_other_builds"));
    if (count_of(report, "evictions"))
        print_note("the cache is full, and evicted %" PRId64
                   " meanwhile; SMELT_CACHE_SIZE or --cache-size makes room",
                   count_of(report, "evictions"));
    smelt_value_free(report);
    return status;
}

SmeltStatus command_cache_export(Invocation *invocation)
{
    if (is_standard_output(invocation->operands[0]))
        return fail(invocation, SMELT_USAGE, "a bundle goes to a file, not to standard output");
    const char **jobs = (const char **)calloc(invocation->use_count + 1, sizeof *jobs);
    if (!jobs)
        return fail(invocation, SMELT_UNAVAILABLE, "out of memory");
    size_t count = 0;
    for (size_t i = 0; i < invocation->use_count; i++)
        if (invocation->uses[i].flag == FLAG_JOB)
            jobs[count++] = invocation->uses[i].value;
    SmeltValue *report = NULL;
    SmeltStatus status =
        smelt_cache_export(invocation->client, invocation->operands[0], count ? jobs : NULL, &report);
    free((void *)jobs);
    return finish(invocation, status, report, "exported");
}

SmeltStatus command_cache_import(Invocation *invocation)
{
    SmeltValue *report = NULL;
    SmeltStatus status = smelt_cache_import(invocation->client, invocation->operands[0], &report);
    return finish(invocation, status, report, "imported");
}
