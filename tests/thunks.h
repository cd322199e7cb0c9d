/* Stands between the library and a function that can fail, and makes one call fail as if memory had run out.
 * That reaches error paths, and says nothing about a driver that really fails. */
#ifndef TESTS_THUNKS_H
#define TESTS_THUNKS_H

#include <stdbool.h>
#include <stdint.h>

typedef void (*function)(void);

/* A word is a parameter's number, from 1; 0 for none. */
typedef struct call_rule {
    int32_t refusal;    /* the result of a call that fails; 0 if it never does */
    int8_t objects;     /* that a success makes, or destroys */
    uint8_t event_word; /* where a success stores one more, if that is not NULL */
    bool gives_object;  /* so a failure gives NULL, and its result goes through `result_word` */
    uint8_t result_word;
    bool has_no_result;
    uint8_t handle_word; /* what it destroys, if that may be NULL */
    bool is_poll;        /* it counts once, however long it is repeated */
    bool fails_late;     /* after it has run */
} call_rule;

/* To be called in place of `real`, whose parameters are up to 11 integers or pointers. */
function thunk_for(const char *name, function real, call_rule rule);
/* The program says which code is the library's. Calls from any other never fail. */
bool is_the_librarys(const void *address);

/* Counts a call that has no thunk, and gives whether it is to fail. */
bool call_fails(const char *name);
/* This thread's call fails that follows so many others. */
void fail_call_after(unsigned long spared);
/* The name of the one that has failed since, or NULL. */
extern _Thread_local const char *failed_call;
/* Gives that name. */
const char *stop_failing_calls(void);

/* Those that were made through thunks, less those that were destroyed. */
extern _Atomic long driver_objects;

#endif
