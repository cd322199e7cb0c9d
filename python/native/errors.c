/* Statuses into exceptions. */
#include "native.h"

#include <stdarg.h>

static PyObject *error_maker;
static _Thread_local gbt_error own_error;
static _Thread_local char own_message[512];

gbt_status fail(gbt_status status, int64_t cuda_code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(own_message, sizeof own_message, format, arguments);
    va_end(arguments);
    own_error = (gbt_error){status, cuda_code ? GBT_API_CUDA : GBT_API_NONE, cuda_code, 0, own_message};
    return OWN_FAILURE;
}

bool raise_status(gbt_status status) {
    /* A copy, as a finalizer may call the library as soon as an object is made. */
    gbt_error error = status == OWN_FAILURE ? own_error : *gbt_last_error();
    PyObject *message = PyBytes_FromString(error.message);
    PyObject *made = message ? PyObject_CallFunction(error_maker, "iOIL", error.status, message, error.api,
                                                     (long long)error.driver_code)
                             : NULL;
    if (made)
        PyErr_SetObject((PyObject *)Py_TYPE(made), made);
    Py_XDECREF(made);
    Py_XDECREF(message);
    return false;
}

PyObject *set_error_maker(PyObject *module, PyObject *maker) {
    (void)module;
    Py_XDECREF(error_maker);
    error_maker = Py_NewRef(maker);
    Py_RETURN_NONE;
}
