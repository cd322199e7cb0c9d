/* Small things for programs, which unlike the library may print and exit. */
#pragma once

#include <gpubaton/gpubaton.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

#if defined(__MINGW32__) && !defined(__clang__)
#define PRINTF_LIKE __attribute__((format(gnu_printf, 1, 2)))
#elif defined(__GNUC__)
#define PRINTF_LIKE __attribute__((format(printf, 1, 2)))
#else
#define PRINTF_LIKE
#endif

#ifdef _WIN32
#define LIBRARY(posix, windows) windows
#else
#define LIBRARY(posix, windows) posix
#endif

#define TRY(call)                  \
    do {                           \
        gbt_status tried = (call); \
        if (tried != GBT_OK)       \
            return tried;          \
    } while (0)

/* Prints one line to standard error and exits with status 1. */
_Noreturn void die(const char *format, ...) PRINTF_LIKE;
/* Dies with the library's last error unless the status is GBT_OK. */
void must(gbt_status status);
/* Zeroed memory, or death. */
void *allocate(size_t size);
/* A function of a shared library, or death. */
void (*load_function(const char *library, const char *name))(void);

static inline void *as_pointer(uint64_t number) {
    return (void *)(uintptr_t)number; /* NOLINT(performance-no-int-to-ptr) */
}

double seconds_now(void);
/* The time must be less than a second. */
void sleep_for(double seconds);
/* One step of a polling loop. */
static inline void pause_briefly(void) {
    sleep_for(20e-6);
}

bool is_terminal(FILE *stream);
/* This function returns once the thread has ended. */
void run_on_another_thread(void *(*function)(void *), void *argument);
/* The new process gets one more environment variable. No argument may have a space in it. */
intptr_t start_this_program(char *const *arguments, const char *variable, const char *value);
bool await_success(intptr_t process);
long process_id(void);

/* A port on a context of the library's making, on the hub's device. */
gbt_status make_port(gbt_hub *hub, gbt_api api, gbt_port **port);
gbt_port_info port_info(gbt_port *port);
gbt_resource_info resource_info(gbt_hub *hub, gbt_resource resource);
gbt_counters hub_counters(gbt_hub *hub);

/* In the order to attach them: CUDA has the fewest devices, so it chooses first. */
enum {
#ifdef _WIN32
    API_COUNT = 7
#else
    API_COUNT = 6
#endif
};
extern const gbt_api all_apis[API_COUNT];
