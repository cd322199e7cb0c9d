/* The part of app.h that depends on the operating system. */
#include <stdlib.h>

#include "support/app.h"
#include "support/library.h"

void (*load_function(const char *library, const char *name))(void) {
    void *handle = library_open(library);
    library_function function = handle ? library_find(handle, name) : NULL;
    if (!function)
        die("cannot load %s from %s", name, library);
    return function;
}

#ifdef _WIN32
#include <io.h>
#include <process.h>
#include <windows.h>

double seconds_now(void) {
    LARGE_INTEGER now, each_second;
    QueryPerformanceCounter(&now);
    QueryPerformanceFrequency(&each_second);
    return (double)now.QuadPart / (double)each_second.QuadPart;
}

void sleep_for(double seconds) {
    Sleep((DWORD)(seconds * 1000));
}

bool is_terminal(FILE *stream) {
    return _isatty(_fileno(stream));
}

typedef struct thread_start {
    void *(*function)(void *);
    void *argument;
} thread_start;

static DWORD WINAPI start_thread(void *given) {
    const thread_start *start = given;
    start->function(start->argument);
    return 0;
}

void run_on_another_thread(void *(*function)(void *), void *argument) {
    thread_start start = {function, argument};
    HANDLE thread = CreateThread(NULL, 0, start_thread, &start, 0, NULL);
    if (!thread || WaitForSingleObject(thread, INFINITE) != WAIT_OBJECT_0)
        die("cannot run a thread");
    CloseHandle(thread);
}

intptr_t start_this_program(char *const *arguments, const char *variable, const char *value) {
    char path[4096];
    GetModuleFileNameA(NULL, path, sizeof path);
    SetEnvironmentVariableA(variable, value);
    intptr_t process = _spawnv(_P_NOWAIT, path, (const char *const *)arguments);
    SetEnvironmentVariableA(variable, NULL);
    if (process == -1)
        die("cannot start a second process");
    return process;
}

bool await_success(intptr_t process) {
    int outcome;
    return _cwait(&outcome, process, 0) == process && outcome == 0;
}

long process_id(void) {
    return (long)GetCurrentProcessId();
}
#else
#include <pthread.h>
#include <spawn.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

extern char **environ; /* NOLINT(readability-redundant-declaration) */

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void sleep_for(double seconds) {
    nanosleep(&(struct timespec){.tv_nsec = (long)(seconds * 1e9)}, NULL);
}

bool is_terminal(FILE *stream) {
    return isatty(fileno(stream));
}

void run_on_another_thread(void *(*function)(void *), void *argument) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, function, argument) != 0 || pthread_join(thread, NULL) != 0)
        die("cannot run a thread");
}

intptr_t start_this_program(char *const *arguments, const char *variable, const char *value) {
    pid_t process;
    setenv(variable, value, 1);
    if (posix_spawn(&process, "/proc/self/exe", NULL, NULL, arguments, environ) != 0)
        die("cannot start a second process");
    unsetenv(variable);
    return process;
}

bool await_success(intptr_t process) {
    int outcome;
    return waitpid((pid_t)process, &outcome, 0) == process && outcome == 0;
}

long process_id(void) {
    return getpid();
}
#endif
