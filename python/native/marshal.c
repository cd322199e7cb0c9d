/* NOLINTBEGIN(misc-no-recursion): as deep as the types in records.c */
#include "marshal.h"

#include <gpubaton/adopt.h>

#define STORE(to, type, value) memcpy(to, &(type){value}, sizeof(type))
#define REFUSE(...) raise_status(fail(GBT_ERROR_BAD_ARGUMENT, 0, __VA_ARGS__))

/* Takes the reference. */
static bool keep(PyObject *object, borrowed *kept) {
    if (object && !kept->objects)
        kept->objects = PyList_New(0);
    bool is_kept = object && kept->objects && PyList_Append(kept->objects, object) == 0;
    Py_XDECREF(object);
    return is_kept;
}

void *borrow_memory(const type *of, size_t count, borrowed *kept) {
    PyObject *holder = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)(of->size * count));
    if (!keep(holder, kept))
        return NULL;
    void *memory = memset(PyByteArray_AsString(holder), 0, of->size * count);
    if (of->is_sized)
        STORE(memory, uint32_t, (uint32_t)of->size);
    return memory;
}

void give_back(borrowed *kept, bool succeeded) {
    for (Py_ssize_t i = 0; kept->objects && i < PyList_Size(kept->objects); i++) {
        PyObject *each = PyList_GetItem(kept->objects, i);
        if (!PyByteArray_Check(each) && !PyTuple_Check(each))
            handle_add_users((handle *)each, -1);
    }
    Py_XDECREF(kept->objects);
    if (!succeeded)
        Py_XDECREF(kept->owner);
}

static bool wrong_type(const char *name, const char *wanted, PyObject *value) {
    PyErr_Clear();
    PyErr_Format(PyExc_TypeError, "%s must be %s, not %R", name, wanted, Py_TYPE(value));
    return false;
}

static bool integer_to_c(const type *as, const char *name, PyObject *value, void *to) {
    PyObject *exact = PyNumber_Index(value);
    if (!exact)
        return wrong_type(name, "an integer", value);
    uint64_t bits =
        as->kind == SIGNED ? (uint64_t)PyLong_AsLongLong(exact) : PyLong_AsUnsignedLongLong(exact);
    Py_DECREF(exact);
    if (PyErr_Occurred() || (as->size == 4 && bits > UINT32_MAX)) {
        PyErr_Clear();
        return REFUSE("%s must be %sof at most %zu bits", name, as->kind == SIGNED ? "" : "0 or more, and ",
                      8 * as->size);
    }
    as->size == 4 ? STORE(to, uint32_t, (uint32_t)bits) : STORE(to, uint64_t, bits);
    return true;
}

static bool float_to_c(const char *name, PyObject *value, void *to) {
    double number = PyFloat_AsDouble(value);
    if (PyErr_Occurred())
        return wrong_type(name, "a number", value);
    return STORE(to, float, (float)number);
}

static bool text_to_c(const char *name, PyObject *value, void *to) {
    if (!PyUnicode_Check(value))
        return wrong_type(name, "a str", value);
    Py_ssize_t size;
    const char *text = PyUnicode_AsUTF8AndSize(value, &size);
    if (text && strlen(text) != (size_t)size)
        return REFUSE("%s has a NUL in it", name);
    return text && STORE(to, const char *, text);
}

static bool bytes_to_c(const type *as, const char *name, PyObject *value, void *to, void *partner) {
    char *data;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(value, &data, &size) != 0)
        return wrong_type(name, "bytes", value);
    if (as->kind == DATA)
        return STORE(to, char *, data) && STORE(partner, uint64_t, (uint64_t)size);
    if ((size_t)size > as->size)
        return REFUSE("%s has %zd bytes, and there is room for %zu", name, size, as->size);
    return memcpy(to, data, (size_t)size);
}

static bool handle_to_c(const type *as, PyObject *value, void *to, borrowed *kept) {
    handle *given = handle_of(value, as->handle);
    if (!given || !keep(Py_NewRef(value), kept))
        return false;
    handle_add_users(given, 1); /* first, as keeping it may have let another thread run */
    return handle_expect(given, as->worst) && STORE(to, void *, given->pointer);
}

static bool sequence_to_c(const type *as, const char *name, PyObject *value, void *to, void *partner,
                          borrowed *kept) {
    PyObject *items = PySequence_Tuple(value);
    if (!keep(items, kept))
        return false;
    size_t count = (size_t)PyTuple_Size(items), room = as->size / as->element->size;
    if (as->kind == ARRAY && count > room)
        return REFUSE("%s has %zu items, and at most %zu fit", name, count, room);
    char *elements = to;
    if (as->kind == LIST && count) {
        if (!(elements = borrow_memory(as->element, count, kept)))
            return false;
        STORE(to, char *, elements);
        STORE(partner, uint32_t, (uint32_t)count);
    }
    for (size_t i = 0; i < count; i++)
        if (!to_c(as->element, name, PyTuple_GetItem(items, (Py_ssize_t)i), elements + i * as->element->size,
                  NULL, kept))
            return false;
    return true;
}

static bool record_to_c(const type *as, const char *name, PyObject *value, char *to, borrowed *kept) {
    if (!PyDict_Check(value))
        return wrong_type(name, "a dict", value);
    PyObject *key, *item;
    for (Py_ssize_t position = 0; PyDict_Next(value, &position, &key, &item);) {
        const char *wanted = PyUnicode_AsUTF8AndSize(key, NULL);
        if (!wanted)
            return false;
        const field *each = as->fields;
        while (each->name && strcmp(each->name, wanted) != 0)
            each++;
        if (!each->name)
            return REFUSE("there is no field named %s", wanted);
        if (!to_c(each->type, each->name, item, to + each->offset, to + each->partner, kept))
            return false;
    }
    return true;
}

bool to_c(const type *as, const char *name, PyObject *value, void *to, void *partner, borrowed *kept) {
    void *element;
    if (value == Py_None)
        return true;
    switch (as->kind) {
    case UNSIGNED:
    case SIGNED:
        return integer_to_c(as, name, value, to);
    case FLOAT:
        return float_to_c(name, value, to);
    case TEXT:
        return text_to_c(name, value, to);
    case DATA:
    case BYTES:
        return bytes_to_c(as, name, value, to, partner);
    case HANDLE:
        return handle_to_c(as, value, to, kept);
    case ARRAY:
    case LIST:
        return sequence_to_c(as, name, value, to, partner, kept);
    case RECORD:
        return record_to_c(as, name, value, to, kept);
    case POINTER:
        element = borrow_memory(as->element, 1, kept);
        return element && STORE(to, void *, element) && to_c(as->element, name, value, element, NULL, kept);
    case OWNER:
        kept->owner = Py_NewRef(value);
        return STORE(to, gbt_done_fn, post_reference) && STORE(partner, PyObject *, value);
    case LOG:
        return STORE(to, gbt_log_fn, post_message) && integer_to_c(U64, name, value, partner);
    default:
        return REFUSE("%s cannot be given", name);
    }
}

static PyObject *text_to_python(const char *text) {
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

static PyObject *sequence_to_python(const type *element, const char *from, size_t count) {
    PyObject *items = PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; items && i < count; i++) {
        PyObject *item = to_python(element, from + i * element->size, NULL);
        if (!item || PyTuple_SetItem(items, (Py_ssize_t)i, item) != 0)
            Py_CLEAR(items);
    }
    return items;
}

static PyObject *record_to_python(const field *fields, const char *from) {
    PyObject *record = PyDict_New();
    for (const field *each = fields; record && each->name; each++) {
        PyObject *item = to_python(each->type, from + each->offset, from + each->partner);
        if (!item || PyDict_SetItemString(record, each->name, item) != 0)
            Py_CLEAR(record);
        Py_XDECREF(item);
    }
    return record;
}

PyObject *to_python(const type *as, const void *from, const void *partner) {
    union {
        uint32_t u32;
        uint64_t u64;
        const char *pointer;
    } word = {0};
    memcpy(&word, from, as->size < sizeof word ? as->size : sizeof word);
    switch (as->kind) {
    case UNSIGNED:
        return PyLong_FromUnsignedLongLong(as->size == 4 ? word.u32 : word.u64);
    case SIGNED:
        return PyLong_FromLongLong((long long)word.u64);
    case TEXT:
        return text_to_python(word.pointer ? word.pointer : "");
    case CHARS:
        return text_to_python(from);
    case BYTES:
        return PyBytes_FromStringAndSize(from, (Py_ssize_t)as->size);
    case ARRAY:
        return sequence_to_python(as->element, from, as->size / as->element->size);
    case LIST:
        return sequence_to_python(as->element, word.pointer, partner ? *(const uint32_t *)partner : 0);
    case RECORD:
        return record_to_python(as->fields, from);
    default:
        Py_RETURN_NONE;
    }
}
/* NOLINTEND(misc-no-recursion) */
