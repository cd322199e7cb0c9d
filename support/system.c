/* The part of app.h that depends on the operating system. */
#include "support/app.h"

#ifdef _WIN32
#include <windows.h>

void (*load_function(const char *library, const char *name))(void) {
    HMODULE module = LoadLibraryExA(library, NULL, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
    FARPROC function = module ? GetProcAddress(module, name) : NULL;
    if (!function)
        die("cannot load %s from %s", name, library);
    return (void (*)(void))function;
}

double seconds_now(void) {
    LARGE_INTEGER now, each_second;
    QueryPerformanceCounter(&now);
    QueryPerformanceFrequency(&each_second);
    return (double)now.QuadPart / (double)each_second.QuadPart;
}

void pause_briefly(void) {
    Sleep(0);
}
#else
#include <dlfcn.h>
#include <string.h>
#include <time.h>

void (*load_function(const char *library, const char *name))(void) {
    void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
    void *symbol = handle ? dlsym(handle, name) : NULL;
    if (!symbol)
        die("cannot load %s from %s", name, library);
    void (*function)(void);
    memcpy(&function, &symbol, sizeof function);
    return function;
}

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void pause_briefly(void) {
    nanosleep(&(struct timespec){.tv_nsec = 20000}, NULL);
}
#endif
