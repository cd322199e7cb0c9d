#include "invoke.h"

typedef struct invocation {
    argument arguments[MOST_PARAMETERS];
    borrowed kept;
    handle *first, *ending;
    PyThread_type_lock turn;
    const type *result;
    void *output;
} invocation;

static void note_handle(invocation *self, const type *as, handle *given) {
    self->first = self->first ? self->first : given;
    self->ending = as->worst == GONE ? given : self->ending;
    PyThread_type_lock turn = given->port ? given->port->turn : given->turn;
    self->turn = self->turn ? self->turn : turn;
}

static bool prepare(invocation *self, const call *called, PyObject *const *given, Py_ssize_t count) {
    Py_ssize_t i = 0;
    for (; called->parameters[i] && called->parameters[i]->kind != OUTPUT && i < count; i++) {
        const type *as = called->parameters[i];
        if (!to_c(as, "the value", given[i], &self->arguments[i].u64, &self->arguments[i].size, &self->kept))
            return false;
        if (as->kind == HANDLE && given[i] != Py_None)
            note_handle(self, as, (handle *)given[i]);
    }
    const type *rest = called->parameters[i];
    if (i != count || (rest && rest->kind != OUTPUT)) {
        PyErr_Format(PyExc_TypeError, "%s does not take %zd arguments", called->name, count);
        return false;
    }
    if (!rest)
        return true;
    self->result = rest->element;
    self->output = self->arguments[i].pointer = borrow_memory(self->result, 1, &self->kept);
    return self->output;
}

static bool run(const invocation *self, const call *called) {
    PyThreadState *thread = PyEval_SaveThread();
    if (self->turn)
        PyThread_acquire_lock(self->turn, WAIT_LOCK);
    gbt_status status = called->run(self->arguments);
    if (self->turn)
        PyThread_release_lock(self->turn);
    PyEval_RestoreThread(thread);
    return status == GBT_OK || raise_status(status);
}

/* What is gone already, or going, is left alone. */
static bool run_ending(const invocation *self, const call *called) {
    handle *ending = self->ending;
    handle_state before = ending->state;
    if (handle_state_of(ending) >= ENDING)
        return true;
    ending->state = ENDING;
    bool ended = handle_await_alone(ending) && run(self, called);
    ending->state = ended ? GONE : before;
    return ended;
}

static PyObject *result_of(const invocation *self) {
    if (!self->result)
        Py_RETURN_NONE;
    if (self->result->kind == HANDLE)
        return handle_new(self->result->handle, *(void **)self->output, self->first);
    return to_python(self->result, self->output, NULL);
}

static PyObject *invoke(PyObject *address, PyObject *const *given, Py_ssize_t count) {
    const call *called = PyLong_AsVoidPtr(address);
    invocation self = {0};
    bool succeeded = prepare(&self, called, given, count) && (self.ending ? run_ending : run)(&self, called);
    PyObject *result = succeeded ? result_of(&self) : NULL;
    give_back(&self.kept, succeeded);
    run_deferred_calls();
    return result;
}

bool call_add(PyObject *module, call *added) {
    added->method = (PyMethodDef){added->name, (PyCFunction)(void (*)(void))invoke, METH_FASTCALL};
    PyObject *address = PyLong_FromVoidPtr(added);
    PyObject *function = address ? PyCFunction_NewEx(&added->method, address, NULL) : NULL;
    bool is_added = function && PyModule_AddObjectRef(module, added->name, function) == 0;
    Py_XDECREF(function);
    Py_XDECREF(address);
    return is_added;
}
