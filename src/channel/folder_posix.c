#define _DEFAULT_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include "channel/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LOCK_PATIENCE_NS = 2000000000
};

/* A cron job has no XDG_RUNTIME_DIR, and should still meet the desktop's programs. */
static gbt_status choose_path(char *path, size_t room) {
    char usual[32];
    struct stat found;
    const char *runtime = getenv("XDG_RUNTIME_DIR");
    snprintf(usual, sizeof usual, "/run/user/%u", geteuid());
    if (!runtime || *runtime != '/')
        runtime = stat(usual, &found) == 0 && found.st_uid == geteuid() ? usual : NULL;
    if (!runtime)
        snprintf(path, room, "/tmp/gpubaton-%u", geteuid());
    else if ((size_t)snprintf(path, room, "%s/gpubaton", runtime) >= room)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "XDG_RUNTIME_DIR is too long");
    return GBT_OK;
}

gbt_status gbti_folder_open(gbti_folder *folder) {
    if (!*folder->path)
        GBTI_TRY(choose_path(folder->path, sizeof folder->path));
    if (mkdir(folder->path, S_IRWXU) != 0 && errno != EEXIST)
        return gbti_fail_system(errno, "make the channels' folder,", folder->path);
    folder->handle = open(folder->path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder->handle < 0)
        return gbti_fail_system(errno, "open the channels' folder, which may not be a link,", folder->path);
    struct stat found;
    if (fstat(folder->handle, &found) == 0 && found.st_uid == geteuid() &&
        !(found.st_mode & (S_IRWXG | S_IRWXO)))
        return GBT_OK;
    gbti_folder_close(folder);
    return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                     "the channels' folder, %s, is not this user's alone; give it mode 700, or set "
                     "XDG_RUNTIME_DIR",
                     folder->path);
}

void gbti_folder_close(gbti_folder *folder) {
    close(folder->handle);
}

static bool find_socket(gbti_os_handle folder, const char *name, struct stat *found) {
    return fstatat(folder, name, found, AT_SYMLINK_NOFOLLOW) == 0 && S_ISSOCK(found->st_mode);
}

bool gbti_folder_has(const gbti_folder *folder, const char *name) {
    return find_socket(folder->handle, name, &(struct stat){0});
}

static int by_bytes(const struct dirent **a, const struct dirent **b) {
    return strcmp((*a)->d_name, (*b)->d_name);
}

gbt_status gbti_folder_visit(const gbti_folder *folder, gbti_name_visitor *visit, void *user) {
    struct dirent **files = NULL;
    int count = scandir(folder->path, &files, NULL, by_bytes);
    gbt_status status = count < 0 ? gbti_fail_system(errno, "read", folder->path) : GBT_OK;
    for (int i = 0; i < count; i++) {
        status = status == GBT_OK ? visit(folder, files[i]->d_name, user) : status;
        free(files[i]);
    }
    free(files);
    return status;
}

/* So that of two publishers that find a stale socket, neither removes the other's. */
static gbt_status lock(const gbti_folder *folder) {
    for (uint64_t start = gbti_now_ns(); flock(folder->handle, LOCK_EX | LOCK_NB) != 0;
         gbti_back_off(start)) {
        if (errno != EWOULDBLOCK)
            return gbti_fail_system(errno, "lock", folder->path);
        if (gbti_now_ns() - start > LOCK_PATIENCE_NS)
            return GBTI_FAIL(GBT_ERROR_TIMEOUT, "a process that may be stopped has locked %s", folder->path);
    }
    return GBT_OK;
}

/* The folder is locked. A publisher that was killed leaves its socket, whose name may never be used again. */
static gbt_status remove_if_stale(const gbti_folder *folder, const char *name, void *user) {
    (void)user;
    gbti_os_handle probe = GBTI_NO_SOCKET;
    if (gbti_folder_has(folder, name) &&
        gbti_socket_connect(folder->handle, folder->path, name, &probe) == ECONNREFUSED)
        unlinkat(folder->handle, name, 0);
    gbti_socket_close(&probe);
    return GBT_OK;
}

static gbt_status take_name(const gbti_folder *folder, const char *name, gbti_listener *listener) {
    gbti_os_handle probe;
    uint32_t process = 0;
    gbt_status status = gbti_folder_connect(folder, name, &probe, &process);
    gbti_socket_close(&probe);
    if (status == GBT_OK)
        return GBTI_FAIL(GBT_ERROR_CONFLICT, "process %u publishes it already", process);
    if (status == GBT_ERROR_TIMEOUT)
        return GBTI_FAIL(GBT_ERROR_CONFLICT, "a process that does not answer publishes it already");
    if (status != GBT_ERROR_CLOSED)
        return status;
    struct stat found;
    GBTI_TRY(gbti_folder_visit(folder, remove_if_stale, NULL));
    int error = gbti_socket_listen(folder->handle, folder->path, name, &listener->socket);
    if (error == EADDRINUSE)
        return GBTI_FAIL(GBT_ERROR_CONFLICT, "%s has a file of that name that is no socket", folder->path);
    if (error)
        return gbti_fail_system(error, "make a socket in", folder->path);
    listener->file = find_socket(folder->handle, name, &found) ? found.st_ino : 0;
    return GBT_OK;
}

gbt_status gbti_listener_open(gbti_listener *listener, const char *name) {
    gbti_folder folder = {0};
    GBTI_TRY(gbti_folder_open(&folder));
    gbt_status status = lock(&folder);
    if (status == GBT_OK)
        status = take_name(&folder, name, listener);
    flock(folder.handle, LOCK_UN);
    if (status == GBT_OK)
        listener->folder = folder.handle;
    else
        gbti_folder_close(&folder);
    return status;
}

/* The file goes first: while the socket listens, no other publisher replaces it. */
void gbti_listener_close(gbti_listener *listener, const char *name) {
    struct stat found;
    if (listener->socket == GBTI_NO_SOCKET)
        return;
    if (find_socket(listener->folder, name, &found) && found.st_ino == listener->file)
        unlinkat(listener->folder, name, 0);
    gbti_socket_shut_down(listener->socket);
    gbti_socket_close(&listener->socket);
    close(listener->folder);
}
