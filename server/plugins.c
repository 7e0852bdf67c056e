#include "server/plugins.h"

#include "compiler/api/smelt_ir.h"
#include "compiler/driver/driver.h"
#include "proto/digest.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { LONGEST_REASON = 1024 };

static Status refuse(Error *error, const char *path, const char *reason)
{
    return error_set(error, STATUS_BAD_OPTION, "cannot load the plugin '%s': %s", path, reason);
}

static bool hash_file(const char *path, size_t size, DigestHex *hash)
{
    HeapBuffer contents = {0};
    FILE *file = fopen(path, "rbe");
    void *data = file ? heap_extend(&contents, size) : NULL;
    bool is_read = data && fread(data, 1, size, file) == size;
    if (is_read)
        *hash = digest_hex_of(heap_bytes(&contents));
    if (file)
        fclose(file);
    heap_free(&contents);
    return is_read;
}

/* Every symbol is bound at once, so that a missing one stops the start and not a job. */
static const SmeltIrPlugin *open_plugin(const char *path, char reason[LONGEST_REASON])
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    bool is_bound = library;
    snprintf(reason, LONGEST_REASON, "%s", is_bound ? "it does not define smelt_ir_plugin" : dlerror());
    /* One that calls functions of a later version still tells its version this way. */
    if (!library)
        library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    const SmeltIrPlugin *plugin = library ? dlsym(library, "smelt_ir_plugin") : NULL;
    if (plugin && plugin->api_version > SMELT_IR_API_VERSION) {
        snprintf(
            reason, LONGEST_REASON,
            "it was built for version %d of the IR API, and this smeltd has version %d; upgrade smelt, or "
            "build the plugin with this version's smelt_ir.h",
            plugin->api_version, SMELT_IR_API_VERSION);
        return NULL;
    }
    if (!is_bound && strstr(reason, "symbol: smelt_ir_"))
        snprintf(reason + strlen(reason), LONGEST_REASON - strlen(reason),
                 "; was it built for a newer smelt?");
    return is_bound ? plugin : NULL;
}

static Status load(const char *given, Error *error)
{
    char path[PATH_MAX], reason[LONGEST_REASON];
    struct stat info;
    DigestHex hash;
    /* A name without a slash would be looked for among the system's libraries. */
    bool is_found = realpath(given, path) && stat(path, &info) == 0;
    if (is_found && (!S_ISREG(info.st_mode) || !info.st_size))
        return refuse(error, given, "it is not a shared library");
    if (!is_found || !hash_file(path, (size_t)info.st_size, &hash))
        return error_set(error, STATUS_BAD_OPTION, "cannot read the plugin '%s': %m", given);
    const SmeltIrPlugin *plugin = open_plugin(path, reason);
    if (!plugin || !driver_add_plugin(plugin, hash.text, reason, sizeof reason))
        return refuse(error, given, reason);
    return STATUS_OK;
}

Status plugins_load(const char *const *paths, size_t count, Error *error)
{
    for (size_t i = 0; i < count; i++)
        if (load(paths[i], error))
            return error->status;
    return STATUS_OK;
}
