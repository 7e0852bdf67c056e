#include "proto/location.h"

#include "proto/digest.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

/* SQLite's shared memory and Unix sockets work on none of these. */
static const uint32_t network_file_systems[] = {
    0x6969,     /* NFS */
    0x517b,     /* SMB */
    0xff534d42, /* CIFS */
    0xfe534d42, /* SMB2 */
    0x5346414f, /* AFS */
    0x6b414653, /* kAFS */
    0x00c36400, /* Ceph */
    0x0bd00bd0, /* Lustre */
    0x47504653, /* GPFS */
    0x19830326, /* BeeGFS */
    0x01021997, /* 9P */
};

static bool is_on_network(const char *path)
{
    struct statfs info;
    if (statfs(path, &info) != 0)
        return false;
    for (size_t i = 0; i < sizeof network_file_systems / sizeof *network_file_systems; i++)
        if ((uint32_t)info.f_type == network_file_systems[i])
            return true;
    return false;
}

static bool join(char *path, size_t size, const char *folder, const char *name)
{
    errno = ENAMETOOLONG;
    return (size_t)snprintf(path, size, "%s/%s", folder, name) < size;
}

static bool make_folders(const char *path)
{
    char partial[PATH_MAX];
    if (!join(partial, sizeof partial, path, ""))
        return false;
    for (char *slash = strchr(partial + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = 0;
        if (mkdir(partial, 0700) != 0 && errno != EEXIST)
            return false;
        *slash = '/';
    }
    return true;
}

static bool resolve_folder(const char *path, char *resolved)
{
    return realpath(path, resolved) || (make_folders(path) && realpath(path, resolved));
}

/* A folder of this user's alone, inside one where anyone may write. */
static Status make_private_folder(const char *parent, char *path, size_t size, Error *error)
{
    struct stat info;
    snprintf(path, size, "%s/smelt-%u", parent, (unsigned)geteuid());
    if ((mkdir(path, 0700) != 0 && errno != EEXIST) || lstat(path, &info) != 0)
        return error_set(error, STATUS_STORAGE, "cannot create %s: %s; set SMELT_CACHE_DIR to a short path",
                         path, strerror(errno));
    if (!S_ISDIR(info.st_mode) || info.st_uid != geteuid() || (info.st_mode & 077))
        return error_set(error, STATUS_STORAGE,
                         "%s is not a folder of this user's alone; set SMELT_CACHE_DIR to a short path",
                         path);
    return STATUS_OK;
}

static bool name_default_folder(char path[PATH_MAX])
{
    const char *cache_home = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    return cache_home && *cache_home == '/'
               ? join(path, PATH_MAX, cache_home, "smelt")
               : home && *home == '/' && join(path, PATH_MAX, home, ".cache/smelt");
}

bool location_exists(const char *folder)
{
    char path[PATH_MAX];
    if (!folder || !*folder)
        folder = getenv("SMELT_CACHE_DIR");
    if (!folder || !*folder)
        folder = name_default_folder(path) ? path : "";
    return access(folder, W_OK) == 0;
}

static Status find_default_folder(char *folder, Error *error)
{
    char path[PATH_MAX];
    if (name_default_folder(path) && resolve_folder(path, folder) && access(folder, W_OK) == 0 &&
        !is_on_network(folder))
        return STATUS_OK;
    return make_private_folder("/var/tmp", folder, PATH_MAX, error);
}

static Status find_socket(Location *location, Error *error)
{
    if (join(location->socket, sizeof location->socket, location->folder, "smeltd.sock") &&
        !is_on_network(location->folder))
        return STATUS_OK;
    char parent[32];
    if (make_private_folder("/tmp", parent, sizeof parent, error))
        return error->status;
    /* With the inode in it, a folder deleted and made anew does not lead to the old folder's daemon. */
    struct stat info = {0};
    stat(location->folder, &info);
    char identity[PATH_MAX + 32];
    size_t size =
        (size_t)snprintf(identity, sizeof identity, "%ju %s", (uintmax_t)info.st_ino, location->folder);
    DigestHex name = digest_hex_of((Bytes){(const uint8_t *)identity, size});
    snprintf(location->socket, sizeof location->socket, "%s/%.32s.sock", parent, name.text);
    return STATUS_OK;
}

Status location_find(const char *folder, Location *location, Error *error)
{
    if (!folder || !*folder)
        folder = getenv("SMELT_CACHE_DIR");
    if (!folder || !*folder) {
        if (find_default_folder(location->folder, error))
            return error->status;
    } else if (!resolve_folder(folder, location->folder)) {
        return error_set(error, STATUS_STORAGE, "cannot create the cache folder %s: %s", folder,
                         strerror(errno));
    }
    if (!join(location->lock, sizeof location->lock, location->folder, "smeltd.lock") ||
        !join(location->log, sizeof location->log, location->folder, "smeltd.log"))
        return error_set(error, STATUS_STORAGE, "the cache folder's path is too long");
    return find_socket(location, error);
}

pid_t location_owner(const Location *location)
{
    int file = open(location->lock, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    bool held = fcntl(file, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    close(file);
    if (!held)
        return 0;
    return lock.l_pid > 0 ? lock.l_pid : -1;
}
