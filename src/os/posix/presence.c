#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include "os/presence.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define FILE_NAME "gpubaton-presence"

/* 0 if there is no /proc. */
static uint32_t own_namespace(void) {
    struct stat found;
    return stat("/proc/self/ns/pid", &found) == 0 ? (uint32_t)found.st_ino : 0;
}

static uint32_t inode_of(int file) {
    struct stat found;
    return fstat(file, &found) == 0 ? (uint32_t)found.st_ino : 0;
}

/* With forks held off. Takes over the file. Each holder gives its own address, so that a shared object can be
 * passed on. */
static void hold(gbti_presence *presence, int file) {
    if (fcntl(file, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK}) != 0) {
        close(file);
        return;
    }
    gbti_os_handle_set_private(file);
    *presence =
        (gbti_presence){.kind = GBTI_PRESENCE_WATCHED,
                        .file = file,
                        .address = {(uint32_t)getpid(), (uint32_t)file, own_namespace(), inode_of(file)}};
}

static bool is_shortage(int error) {
    return error == EMFILE || error == ENFILE || error == ENOMEM;
}

bool gbti_presence_create(gbti_presence *presence) {
    gbti_forks_hold_off();
    int file = memfd_create(FILE_NAME, MFD_CLOEXEC), error = file < 0 ? errno : 0;
    if (!error)
        hold(presence, file);
    gbti_forks_allow();
    return !is_shortage(error);
}

/* The address comes from another process, so the file is looked at before it is opened. Gives an errno. */
static int open_checked(gbti_presence_address address, int *file) {
    static const char expected[] = "/memfd:" FILE_NAME " (deleted)";
    char path[48], name[sizeof expected] = "";
    snprintf(path, sizeof path, "/proc/%u/fd/%u", address.process, address.handle);
    int place = open(path, O_PATH | O_CLOEXEC);
    if (place < 0)
        return errno;
    snprintf(path, sizeof path, "/proc/self/fd/%d", place);
    int error = ENOENT;
    if (readlink(path, name, sizeof name) > 0 && memcmp(name, expected, sizeof name) == 0 &&
        inode_of(place) == address.file)
        error = (*file = open(path, O_RDWR | O_CLOEXEC)) < 0 ? errno : 0;
    close(place);
    return error;
}

/* A process that has died, and that its parent has not waited for, keeps its folder but shows no files. */
static bool is_zombie(uint32_t process) {
    char path[32];
    struct stat found;
    snprintf(path, sizeof path, "/proc/%u/stat", process);
    FILE *status = stat(path, &found) == 0 ? fopen(path, "re") : NULL;
    if (!status)
        return false;
    char line[128] = "";
    const char *name_end = fgets(line, sizeof line, status) ? strrchr(line, ')') : NULL;
    fclose(status);
    return name_end && strncmp(name_end, ") Z", 3) == 0;
}

bool gbti_presence_join(gbti_presence *presence, gbti_presence_address address) {
    if (!address.process_namespace || address.process_namespace != own_namespace())
        return true;
    int file = -1;
    gbti_forks_hold_off();
    int error = open_checked(address, &file);
    if (!error)
        hold(presence, file);
    gbti_forks_allow();
    /* The file's size tells its maker that somebody has come. */
    if (presence->kind == GBTI_PRESENCE_WATCHED && ftruncate(file, 1) != 0)
        gbti_presence_close(presence);
    if (error == ENOENT || error == ESRCH || (error == EACCES && is_zombie(address.process)))
        presence->kind = GBTI_PRESENCE_LEFT;
    return !is_shortage(error);
}

bool gbti_presence_is_alone(const gbti_presence *presence) {
    if (presence->kind != GBTI_PRESENCE_WATCHED)
        return presence->kind == GBTI_PRESENCE_LEFT;
    struct flock other = {.l_type = F_WRLCK};
    return gbti_os_handle_size(presence->file) == 1 && fcntl(presence->file, F_OFD_GETLK, &other) == 0 &&
           other.l_type == F_UNLCK;
}

void gbti_presence_close(gbti_presence *presence) {
    if (presence->kind == GBTI_PRESENCE_WATCHED)
        gbti_os_handle_close(presence->file);
    *presence = (gbti_presence){0};
}
