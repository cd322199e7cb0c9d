/* The extension under the Python package. It is private, and holds no policy: it turns Python's values into
 * the library's, and calls it without the GIL. No Python code ever runs inside the library.
 *
 * The extension is C, and not cffi, because a handle counts the calls that use it, so that it cannot be
 * destroyed under one. With cffi those counts would be in Python, where Ctrl-C could interrupt the counting,
 * and where an acquire and a release take 2.8 microseconds against 1.5 here. */
#pragma once

#define Py_LIMITED_API 0x030A0000
#include <Python.h>
#include <gpubaton/gpubaton.h>
#include <stdbool.h>

/* ---- errors.c ---- */

/* The status of a failure that is the extension's own, and not in gbt_last_error(). */
enum {
    OWN_FAILURE = -1
};

#ifdef __MINGW_PRINTF_FORMAT
#define PRINTF_KIND __MINGW_PRINTF_FORMAT
#else
#define PRINTF_KIND printf
#endif

/* Needs no GIL. Returns OWN_FAILURE. */
__attribute__((format(PRINTF_KIND, 3, 4))) gbt_status fail(gbt_status status, int64_t cuda_code,
                                                           const char *format, ...);
/* Sets the exception for a status that is not GBT_OK. Returns false. */
bool raise_status(gbt_status status);
PyObject *set_error_maker(PyObject *module, PyObject *maker);

/* ---- deferred.c: what the library's callbacks leave for later ---- */

/* A gbt_log_fn whose `user` is the last level wanted. */
void post_message(void *user, gbt_log_level level, const char *message);
/* A gbt_done_fn whose `user` is a reference to an object. */
void post_reference(void *owner);
/* Logs the messages and drops the objects. A pending exception stays. */
void run_deferred_calls(void);
PyObject *set_logger(PyObject *module, PyObject *function);

/* ---- handle.c: pointers that cannot be used once they are destroyed. The GIL guards them. ---- */

typedef enum handle_kind {
    HUB,
    PORT,
    POOL,
    RING,
    FENCE,
    MODULE,
    KERNEL,
    GRAPH,
    DECODER,
    PUBLISHER,
    SUBSCRIBER
} handle_kind;

typedef enum handle_state {
    OPEN,
    CLOSED, /* to all but calls that let go of something */
    ENDING,
    GONE,
    INHERITED /* from the parent of a forked process */
} handle_state;

typedef struct handle {
    PyObject base;
    handle_kind kind;
    handle_state state;
    void *pointer;
    struct handle *parent;   /* which it goes with */
    struct handle *port;     /* a decoder's */
    PyThread_type_lock turn; /* a port's, as one thread at a time may use it */
    unsigned users;          /* calls in progress, those of its children too */
} handle;

bool handle_type_add(PyObject *module);
bool unbroken_type_add(PyObject *module);
/* `maker` is the handle that the call which made `pointer` was given, or NULL. */
PyObject *handle_new(handle_kind kind, void *pointer, handle *maker);
/* NULL, with an exception, for anything else. */
handle *handle_of(PyObject *object, handle_kind kind);
/* The worst of its own and its parents'. */
handle_state handle_state_of(const handle *self);
bool handle_expect(const handle *self, handle_state worst);
void handle_add_users(handle *self, int count);
/* Gives other threads a moment to leave their calls. */
bool handle_await_alone(const handle *self);

/* ---- dlpack.c ---- */

PyObject *dlpack_export(PyObject *module, PyObject *arguments);
PyObject *dlpack_import(PyObject *module, PyObject *capsule);

/* ---- calls.c and constants.c ---- */

bool calls_add(PyObject *module);
bool constants_add(PyObject *module);

/* ---- gather.c ---- */

/* Packs a strided array. Strides are in bytes. */
void gather(void *to, const void *from, const int64_t *shape, const int64_t *strides, uint32_t dimensions,
            uint32_t item_size);
