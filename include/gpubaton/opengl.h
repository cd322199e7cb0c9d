/* The OpenGL port, for desktop OpenGL 4.5, or 3.2 with its extensions, through EGL, GLX or WGL. Calls that
 * use the port need its context to be current, else they give GBT_ERROR_WRONG_THREAD. Bindings and
 * pixel-store state are left as found. */
#ifndef GPUBATON_OPENGL_H
#define GPUBATON_OPENGL_H

#include <gpubaton/adopt.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    /* Make a core-profile EGL context with no window, which lives as long as the port. It becomes this
     * thread's current context. */
    GBT_OPENGL_MAKE_CONTEXT = 1 << 0,
    /* Use plain GL_EXT_semaphore even where GL_NV_timeline_semaphore is offered, as other vendors' drivers
     * must. A context's first port decides. */
    GBT_OPENGL_BINARY_SEMAPHORES = 1 << 1
};

typedef struct gbt_opengl_desc {
    uint32_t struct_size;
    uint32_t flags;     /* GBT_OPENGL_* */
    const char *device; /* with GBT_OPENGL_MAKE_CONTEXT; default: the hub's */
    const char *label;
    uint32_t timeout_ms;
    uint32_t reserved;
} gbt_opengl_desc;

/* With a NULL `desc`, attaches the current context, which stays the caller's and must outlive the port. */
GBT_EXPORT gbt_status gbt_opengl_attach(gbt_hub *hub, const gbt_opengl_desc *desc, gbt_port **port);

/* Binds a context that the library made to this thread, or with `current` 0 unbinds it. */
GBT_EXPORT gbt_status gbt_opengl_make_current(gbt_port *port, uint32_t current);

typedef void (*gbt_opengl_function)(void);

/* An OpenGL function's address, from the window system that the port's context belongs to. As there, a name
 * that the driver lacks may give an address too. */
GBT_EXPORT gbt_opengl_function gbt_opengl_get_function(gbt_port *port, const char *name);

/* Names belong to the library, never change, and can be fetched without holding the resource. A buffer
 * cannot be mapped or resized. Each returns 0 and sets the error if it fails. */
GBT_EXPORT uint32_t gbt_opengl_buffer(gbt_port *port, gbt_resource buffer);
/* Its target follows from its shape. For an adopted renderbuffer, this is the renderbuffer's name. */
GBT_EXPORT uint32_t gbt_opengl_texture(gbt_port *port, gbt_resource texture);
/* A texture of one level of one plane: 1D or 2D for one layer, or with GBT_ALL_LAYERS of the whole's shape.
 * A 3D texture has one layer, and its parts are 3D. */
GBT_EXPORT uint32_t gbt_opengl_part(gbt_port *port, gbt_resource texture, uint32_t plane, uint32_t level,
                                    uint32_t layer);

/* Each adopts an ordinary object of the port's context; see adopt.h. CUDA reaches it by registration, and the
 * host by copies. Vulkan cannot import it, so leave those ports out or allow a copy. `desc` may be NULL. */
GBT_EXPORT gbt_status gbt_opengl_adopt_buffer(gbt_port *port, uint32_t name, const gbt_adopt_desc *desc,
                                              gbt_resource *buffer);
GBT_EXPORT gbt_status gbt_opengl_adopt_texture(gbt_port *port, uint32_t name, const gbt_adopt_desc *desc,
                                               gbt_resource *texture);
GBT_EXPORT gbt_status gbt_opengl_adopt_renderbuffer(gbt_port *port, uint32_t name, const gbt_adopt_desc *desc,
                                                    gbt_resource *texture);

#ifdef __cplusplus
}
#endif
#endif
