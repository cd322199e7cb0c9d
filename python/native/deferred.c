/* A callback must not call the library, and any Python code might, through a finalizer. So callbacks only
 * record deferred calls, which run after the library has returned. */
#include "native.h"

#include <stdatomic.h>

typedef struct deferred_call {
    struct deferred_call *next;
    PyObject *owner; /* or else a message */
    gbt_log_level level;
    char message[];
} deferred_call;

static _Atomic(deferred_call *) newest;
static PyObject *logger;

static void defer(deferred_call *call) {
    call->next = atomic_load(&newest);
    while (!atomic_compare_exchange_weak(&newest, &call->next, call))
        continue;
}

void post_message(void *user, gbt_log_level level, const char *message) {
    size_t size = strlen(message) + 1;
    deferred_call *made = level <= (uintptr_t)user ? calloc(1, sizeof *made + size) : NULL;
    if (!made)
        return;
    made->level = level;
    memcpy(made->message, message, size);
    defer(made);
}

/* With no memory for the deferred call, the object stays. */
void post_reference(void *owner) {
    deferred_call *made = calloc(1, sizeof *made);
    if (!made)
        return;
    made->owner = owner;
    defer(made);
}

static deferred_call *take_oldest_first(void) {
    deferred_call *oldest = NULL;
    for (deferred_call *each = atomic_exchange(&newest, NULL), *next; each; each = next) {
        next = each->next;
        each->next = oldest;
        oldest = each;
    }
    return oldest;
}

void run_deferred_calls(void) {
    if (!atomic_load(&newest))
        return;
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    for (deferred_call *each = take_oldest_first(), *next; each; each = next) {
        PyObject *spent =
            each->owner ? each->owner : PyObject_CallFunction(logger, "Iy", each->level, each->message);
        if (spent)
            Py_DECREF(spent);
        else
            PyErr_WriteUnraisable(logger);
        next = each->next;
        free(each);
    }
    PyErr_Restore(type, value, traceback);
}

PyObject *set_logger(PyObject *module, PyObject *function) {
    (void)module;
    Py_XDECREF(logger);
    logger = Py_NewRef(function);
    Py_RETURN_NONE;
}
