/* NVIDIA's driver has no use for a file descriptor once it has imported the memory. It mostly leaves it open,
 * but now and then closes that number as it frees the object. So an empty file keeps the number until then,
 * and is closed afterwards only if it is still there. */
#include "opencl_backend.h"

#include <stdlib.h>

typedef struct placeholder {
    struct placeholder *next;
    gbti_os_handle handle;
    uint64_t file;
} placeholder;

/* The callback comes before the driver's close. Only the thread that got it can tell when that is over. */
static GBTI_THREAD_LOCAL placeholder *freed_on_this_thread;

static void CL_CALLBACK note_freed(cl_mem object, void *user) {
    (void)object;
    placeholder *own = user;
    own->next = freed_on_this_thread;
    freed_on_this_thread = own;
}

void gbti_cl_keep_placeholder(cl_mem object, gbti_os_handle handle) {
    placeholder *made = malloc(sizeof *made);
    if (!made)
        return;
    *made = (placeholder){.handle = handle, .file = gbti_os_handle_replace_by_empty_file(handle)};
    if (!made->file || gbti_cl.SetMemObjectDestructorCallback(object, note_freed, made) != CL_SUCCESS)
        free(made);
}

void gbti_cl_close_placeholders(void) {
    while (freed_on_this_thread) {
        placeholder *each = freed_on_this_thread;
        freed_on_this_thread = each->next;
        if (gbti_os_handle_file(each->handle) == each->file)
            gbti_os_handle_close(each->handle);
        free(each);
    }
}
