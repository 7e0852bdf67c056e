/* The compiler's one global that is not a constant. It is filled before the first job, and then only read. */
#include "compiler/driver/plugins.h"

#include <stdio.h>

#include "compiler/driver/driver.h"
#include "compiler/driver/registry.h"

enum { MAX_PLUGIN_PASSES = 256, LONGEST_PASS_NAME = 64, LONGEST_HASH = 64 };

static struct {
    PluginPass passes[MAX_PLUGIN_PASSES];
    size_t pass_count;
    char options[MAX_PLUGIN_PASSES * (sizeof "plugin=\n" + LONGEST_HASH)];
} plugins;

const Pass *plugin_pass(size_t index)
{
    return index < plugins.pass_count ? &plugins.passes[index].pass : NULL;
}

const char *plugin_options(void)
{
    return plugins.options;
}

static bool is_taken(const char *name, size_t plugin_pass_count)
{
    static const char *const reserved[] = {"import", "write", "last", "module", "func"};
    bool taken = false;
    for (size_t i = 0; i < COUNT_OF(reserved); i++)
        taken |= string_equal(name, reserved[i]);
    for (size_t i = 0; i < pass_count; i++)
        taken |= string_equal(name, all_passes[i]->name);
    for (size_t i = 0; i < named_pipeline_count; i++)
        taken |= string_equal(name, named_pipelines[i].name);
    for (size_t i = 0; i < plugin_pass_count; i++)
        taken |= string_equal(name, plugins.passes[i].pass.name);
    return taken;
}

static const char *find_fault(const SmeltIrPass *pass, size_t plugin_pass_count)
{
    size_t size = 0;
    while (pass->name && (ascii_is_letter(pass->name[size]) ||
                          (size && (ascii_is_digit(pass->name[size]) || pass->name[size] == '-' ||
                                    pass->name[size] == '_'))))
        size++;
    if (!size || pass->name[size] || size > LONGEST_PASS_NAME)
        return "needs a name of up to 64 letters, digits, '-' and '_' that starts with a letter";
    if (is_taken(pass->name, plugin_pass_count))
        return "has a name that is taken";
    if (!pass->run == !pass->choose_layout)
        return "must have one of 'run' and 'choose_layout'";
    return NULL;
}

bool driver_add_plugin(const void *definition, const char *hash, char *error, size_t error_size)
{
    const SmeltIrPlugin *plugin = definition;
    size_t count = plugins.pass_count;
    if (plugin->api_version < 1 || !plugin->passes || !plugin->pass_count) {
        snprintf(error, error_size, "its smelt_ir_plugin needs an api_version and at least one pass");
        return false;
    }
    for (size_t i = 0; i < plugin->pass_count; i++) {
        const SmeltIrPass *pass = &plugin->passes[i];
        const char *fault = count == MAX_PLUGIN_PASSES ? "is one more than the 256 that plugins may add"
                                                       : find_fault(pass, count);
        if (fault) {
            snprintf(error, error_size, "its pass '%.100s' %s", pass->name ? pass->name : "", fault);
            return false;
        }
        plugins.passes[count++] = plugin_pass_of(pass);
    }
    plugins.pass_count = count;
    size_t used = strlen(plugins.options);
    snprintf(plugins.options + used, sizeof plugins.options - used, "plugin=%.*s\n", LONGEST_HASH, hash);
    return true;
}
