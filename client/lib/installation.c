#include "client/lib/installation.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool find_own_folder(char folder[PATH_MAX])
{
    static const char anchor;
    Dl_info info;
    struct link_map *module = NULL;
    bool in_library = dladdr1(&anchor, &info, (void **)&module, RTLD_DL_LINKMAP) && *module->l_name;
    if (!realpath(in_library ? module->l_name : "/proc/self/exe", folder))
        return false;
    *strrchr(folder, '/') = 0;
    return true;
}

bool installation_find(const char *const *relative_paths, char path[PATH_MAX])
{
    char folder[PATH_MAX];
    if (!find_own_folder(folder))
        return false;
    for (; *relative_paths; relative_paths++)
        if (snprintf(path, PATH_MAX, "%s/%s", folder, *relative_paths) < PATH_MAX && access(path, R_OK) == 0)
            return true;
    return false;
}
