#include "support/files.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "support/app.h"

#ifdef _WIN32
#include <io.h>
#include <windows.h>

#define SEPARATORS "/\\:"

file_kind kind_of_file(const char *path) {
    struct _stat64 about;
    if (_stat64(path, &about) != 0)
        return MISSING_FILE;
    return about.st_mode & _S_IFREG ? (about.st_size ? PLAIN_FILE : EMPTY_FILE)
                                    : (about.st_mode & _S_IFDIR ? FOLDER : OTHER_FILE);
}

static bool identify(const char *path, BY_HANDLE_FILE_INFORMATION *about) {
    HANDLE file = CreateFileA(path, 0, FILE_SHARE_READ | FILE_SHARE_WRITE, NULL, OPEN_EXISTING, 0, NULL);
    if (file == INVALID_HANDLE_VALUE) /* NOLINT(performance-no-int-to-ptr) */
        return false;
    bool is_known = GetFileInformationByHandle(file, about);
    CloseHandle(file);
    return is_known;
}

static bool is_same_file(const char *first, const char *second) {
    BY_HANDLE_FILE_INFORMATION a, b;
    return identify(first, &a) && identify(second, &b) && a.dwVolumeSerialNumber == b.dwVolumeSerialNumber &&
           a.nFileIndexHigh == b.nFileIndexHigh && a.nFileIndexLow == b.nFileIndexLow;
}

static bool can_write(const char *path) {
    return _access(path, 2) == 0;
}
#else
#include <unistd.h>

#define SEPARATORS "/"

file_kind kind_of_file(const char *path) {
    struct stat about;
    if (stat(path, &about) != 0)
        return MISSING_FILE;
    return S_ISREG(about.st_mode) ? (about.st_size ? PLAIN_FILE : EMPTY_FILE)
                                  : (S_ISDIR(about.st_mode) ? FOLDER : OTHER_FILE);
}

static bool is_same_file(const char *first, const char *second) {
    struct stat a, b;
    return stat(first, &a) == 0 && stat(second, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static bool can_write(const char *path) {
    return access(path, W_OK) == 0;
}
#endif

static bool can_write_beside(const char *path) {
    char folder[4096];
    size_t length = strlen(path);
    while (length && !strchr(SEPARATORS, path[length - 1]))
        length--;
    snprintf(folder, sizeof folder, "%.*s.", (int)length, path);
    return can_write(folder);
}

void expect_writable(const char *path, const char *input) {
    file_kind kind = kind_of_file(path);
    if (kind == FOLDER)
        die("cannot write %s: it is a folder", path);
    if (kind != MISSING_FILE && input && is_same_file(path, input))
        die("%s is the input itself; name another file with --out", path);
    if (kind == MISSING_FILE ? errno != ENOENT || !can_write_beside(path) : !can_write(path))
        die("cannot write %s: %s", path, strerror(errno));
}
