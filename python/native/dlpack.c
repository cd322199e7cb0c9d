/* DLPack's capsules, made and taken. The structs are those of its ABI, before version 1 and since. */
#include "marshal.h"

enum {
    MAJOR_VERSION = 1,
    FLAG_READ_ONLY = 1 << 0,
    FLAG_COPIED = 1 << 1,
    MOST_DIMENSIONS = 64
};

typedef struct tensor {
    char *data;
    int32_t device_type, device_number, dimensions;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides;
    uint64_t byte_offset;
} tensor;

typedef struct unversioned {
    tensor tensor;
    void *context;
    void (*deleter)(struct unversioned *self);
} unversioned;

typedef struct versioned {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct versioned *self);
    uint64_t flags;
    tensor tensor;
} versioned;

typedef struct exported {
    union {
        unversioned old;
        versioned new;
    };
    int64_t shape_and_strides[];
} exported;

static const char old_name[] = "dltensor", new_name[] = "dltensor_versioned";

/* On any thread, and perhaps after the interpreter has gone. */
static void drop_export(void *memory, PyObject *owner) {
    free(memory);
    if (!Py_IsInitialized())
        return;
    PyGILState_STATE state = PyGILState_Ensure();
    Py_DECREF(owner);
    PyGILState_Release(state);
}

static void delete_old(unversioned *self) {
    drop_export(self, self->context);
}

static void delete_new(versioned *self) {
    drop_export(self, self->context);
}

/* A capsule that a consumer has taken has another name, and is left alone. */
static void destroy_capsule(PyObject *capsule) {
    PyObject *kind, *value, *traceback;
    PyErr_Fetch(&kind, &value, &traceback);
    unversioned *old = PyCapsule_IsValid(capsule, old_name) ? PyCapsule_GetPointer(capsule, old_name) : NULL;
    versioned *new = PyCapsule_IsValid(capsule, new_name) ? PyCapsule_GetPointer(capsule, new_name) : NULL;
    if (old && old->deleter)
        old->deleter(old);
    if (new &&new->deleter)
        new->deleter(new);
    PyErr_Restore(kind, value, traceback);
}

/* (owner, pointer, (device type, number), (code, bits), shape + strides, read-only, versioned) */
PyObject *dlpack_export(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *owner, *pointer, *numbers;
    tensor made = {.lanes = 1};
    int is_read_only, is_versioned;
    if (!PyArg_ParseTuple(arguments, "OO!(ii)(bb)O!pp", &owner, &PyLong_Type, &pointer, &made.device_type,
                          &made.device_number, &made.code, &made.bits, &PyTuple_Type, &numbers, &is_read_only,
                          &is_versioned))
        return NULL;
    Py_ssize_t count = PyTuple_Size(numbers);
    exported *self = malloc(sizeof *self + (size_t)count * sizeof(int64_t));
    if (!self)
        return PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < count; i++)
        self->shape_and_strides[i] = PyLong_AsLongLong(PyTuple_GetItem(numbers, i));
    made.data = PyLong_AsVoidPtr(pointer);
    made.dimensions = (int32_t)(count / 2);
    made.shape = self->shape_and_strides;
    made.strides = made.shape + made.dimensions;
    if (is_versioned)
        self->new = (versioned){MAJOR_VERSION, 0, owner, delete_new, is_read_only ? FLAG_READ_ONLY : 0, made};
    else
        self->old = (unversioned){made, owner, delete_old};
    PyObject *capsule =
        PyErr_Occurred() ? NULL : PyCapsule_New(self, is_versioned ? new_name : old_name, destroy_capsule);
    if (capsule)
        Py_INCREF(owner);
    else
        free(self);
    return capsule;
}

static PyObject *numbers_of(const int64_t *numbers, int32_t count) {
    if (!numbers && count)
        Py_RETURN_NONE;
    return to_python(LIST_OF(I64), &numbers, &count);
}

/* (owner, pointer, (device type, number), (code, bits, lanes), shape, strides or None, read-only, copied) */
PyObject *dlpack_import(PyObject *module, PyObject *capsule) {
    (void)module;
    bool is_versioned = PyCapsule_IsValid(capsule, new_name);
    if (!is_versioned && !PyCapsule_IsValid(capsule, old_name))
        return PyErr_Format(PyExc_BufferError, "__dlpack__ gave %R, which is no unused DLPack capsule",
                            capsule);
    const char *name = is_versioned ? new_name : old_name;
    exported *managed = PyCapsule_GetPointer(capsule, name);
    if (is_versioned && managed->new.major != MAJOR_VERSION)
        return PyErr_Format(PyExc_BufferError, "the array is of DLPack %u, not 1", managed->new.major);
    const tensor *given = is_versioned ? &managed->new.tensor : &managed->old.tensor;
    uint64_t flags = is_versioned ? managed->new.flags : 0;
    if (given->dimensions < 0 || given->dimensions > MOST_DIMENSIONS || (given->dimensions && !given->shape))
        return PyErr_Format(PyExc_BufferError, "the array has no valid shape");

    PyObject *owner = PyCapsule_New(managed, name, destroy_capsule);
    if (!owner)
        return NULL;
    PyCapsule_SetName(capsule, is_versioned ? "used_dltensor_versioned" : "used_dltensor");
    return Py_BuildValue(
        "NK(ii)(iii)NNNN", owner, (unsigned long long)(uintptr_t)given->data + given->byte_offset,
        given->device_type, given->device_number, given->code, given->bits, given->lanes,
        numbers_of(given->shape, given->dimensions), numbers_of(given->strides, given->dimensions),
        PyBool_FromLong((flags & FLAG_READ_ONLY) != 0), PyBool_FromLong((flags & FLAG_COPIED) != 0));
}
