#include "support/library.h"

#ifdef _WIN32
#include <windows.h>

void *library_open(const char *path) {
    wchar_t wide[1024];
    return MultiByteToWideChar(CP_UTF8, 0, path, -1, wide, sizeof wide / sizeof *wide)
               ? LoadLibraryExW(wide, NULL, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS)
               : NULL;
}

library_function library_find(void *library, const char *name) {
    return (library_function)GetProcAddress(library, name);
}
#else
#include <dlfcn.h>

void *library_open(const char *path) {
    return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

library_function library_find(void *library, const char *name) {
    return (library_function)dlsym(library, name);
}
#endif
