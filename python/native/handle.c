/* The Handle type. */
#include "native.h"

#include <time.h>

enum {
    PATIENCE_MS = 1000
};

static const char *const names[] = {"hub",    "port",  "pool",    "ring",      "fence",     "module",
                                    "kernel", "graph", "decoder", "publisher", "subscriber"};
static PyTypeObject *handle_type;

PyObject *handle_new(handle_kind kind, void *pointer, handle *maker) {
    handle *self = (handle *)PyType_GenericAlloc(handle_type, 0);
    if (!self)
        return NULL;
    self->kind = kind;
    self->pointer = pointer;
    self->parent = (handle *)Py_XNewRef((PyObject *)(kind == DECODER ? maker->parent : maker));
    self->port = (handle *)Py_XNewRef((PyObject *)(kind == DECODER ? maker : NULL));
    self->turn = kind == PORT ? PyThread_allocate_lock() : NULL;
    if (kind != PORT || self->turn)
        return &self->base;
    Py_DECREF(self);
    return PyErr_NoMemory();
}

static void handle_free(PyObject *object) {
    handle *self = (handle *)object;
    if (self->turn)
        PyThread_free_lock(self->turn);
    Py_XDECREF((PyObject *)self->parent);
    Py_XDECREF((PyObject *)self->port);
    PyObject_Free(self);
    Py_DECREF(handle_type);
}

handle *handle_of(PyObject *object, handle_kind kind) {
    if (Py_TYPE(object) == handle_type && ((handle *)object)->kind == kind)
        return (handle *)object;
    PyErr_Format(PyExc_TypeError, "a %s is needed here", names[kind]);
    return NULL;
}

/* The outermost one, where several are as bad. */
static const handle *worst_of(const handle *self) {
    const handle *worst = self;
    for (; self; self = self->parent)
        worst = self->state >= worst->state ? self : worst;
    return worst;
}

handle_state handle_state_of(const handle *self) {
    return worst_of(self)->state;
}

bool handle_expect(const handle *self, handle_state worst) {
    self = worst_of(self);
    if (self->state <= worst || worst == GONE)
        return true;
    const char *problem =
        self->state == INHERITED ? "was made by the process that this one is a fork of" : "is closed";
    return raise_status(fail(GBT_ERROR_STALE_HANDLE, 0, "the %s %s", names[self->kind], problem));
}

void handle_add_users(handle *self, int count) {
    for (; self; self = self->parent)
        self->users += count;
}

bool handle_await_alone(const handle *self) {
    for (int waited = 0; self->users > 1; waited++) {
        if (waited == PATIENCE_MS)
            return raise_status(fail(GBT_ERROR_BUSY, 0, "another thread is using the %s", names[self->kind]));
        PyThreadState *thread = PyEval_SaveThread();
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
        PyEval_RestoreThread(thread);
    }
    return true;
}

static PyObject *worsen(PyObject *object, handle_state state) {
    handle *self = (handle *)object;
    self->state = state > self->state ? state : self->state;
    Py_RETURN_NONE;
}

static PyObject *close_handle(PyObject *self, PyObject *unused) {
    (void)unused;
    return worsen(self, CLOSED);
}

static PyObject *forget_handle(PyObject *self, PyObject *unused) {
    (void)unused;
    return worsen(self, INHERITED);
}

static PyObject *is_open(PyObject *self, PyObject *unused) {
    (void)unused;
    return PyBool_FromLong(handle_state_of((handle *)self) == OPEN);
}

bool handle_type_add(PyObject *module) {
    static PyMethodDef methods[] = {{"close", close_handle, METH_NOARGS},
                                    {"forget", forget_handle, METH_NOARGS},
                                    {"is_open", is_open, METH_NOARGS},
                                    {0}};
    static PyType_Slot slots[] = {{Py_tp_dealloc, handle_free}, {Py_tp_methods, methods}, {0}};
    static PyType_Spec spec = {"gpubaton._native.Handle", sizeof(handle), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    handle_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return handle_type && PyModule_AddType(module, handle_type) == 0;
}
