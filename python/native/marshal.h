/* C types described as data, so that one piece of code converts and checks every value. */
#pragma once

#include "native.h"

typedef enum type_kind {
    UNSIGNED, /* an int; addresses too */
    SIGNED,
    FLOAT,
    TEXT,    /* a str, by pointer */
    CHARS,   /* a str, in place */
    DATA,    /* bytes, by pointer; its partner is a 64-bit size */
    BYTES,   /* bytes, in place */
    HANDLE,  /* a Handle */
    ARRAY,   /* a sequence, in place */
    LIST,    /* a sequence, by pointer; its partner is a 32-bit count */
    RECORD,  /* a dict, in place */
    POINTER, /* to one element */
    OUTPUT,  /* a pointer to one element, which the call fills and Python gets */
    OWNER,   /* any object, kept until this gbt_done_fn is called; its partner is `user` */
    LOG      /* the last level that this gbt_log_fn passes on; likewise */
} type_kind;

typedef struct field field;

typedef struct type {
    type_kind kind;
    size_t size;
    const struct type *element;
    const field *fields; /* ended by one with no name */
    bool is_sized;       /* the record begins with struct_size */
    handle_kind handle;
    handle_state worst; /* that the handle may be in; with GONE, the call destroys it */
} type;

struct field {
    const char *name;
    size_t offset;
    const type *type;
    size_t partner; /* the offset of a member that goes with it */
};

#define TYPE(...) (&(const type){__VA_ARGS__})
#define U32 TYPE(UNSIGNED, 4)
#define U64 TYPE(UNSIGNED, 8)
#define I64 TYPE(SIGNED, 8)
#define HANDLE_OF(kind) TYPE(HANDLE, sizeof(void *), .handle = (kind))
#define LIST_OF(element) TYPE(LIST, sizeof(void *), element)
#define IN(element) TYPE(POINTER, sizeof(void *), element)

/* What one call's arguments hold on to. */
typedef struct borrowed {
    PyObject *objects; /* a list of memory, and of handles that have this call as a user */
    PyObject *owner;
} borrowed;

/* Each returns zero, with an exception, if it fails. None leaves the memory as it is. */
bool to_c(const type *as, const char *name, PyObject *value, void *to, void *partner, borrowed *kept);
PyObject *to_python(const type *as, const void *from, const void *partner);
/* Zeroed memory, but for struct_size. */
void *borrow_memory(const type *of, size_t count, borrowed *kept);
void give_back(borrowed *kept, bool succeeded);
