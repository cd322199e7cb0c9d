/* Stands in where the OpenGL backend is not built: every call answers "unsupported". */
#include <gpubaton/opengl.h>

#include "backend/core_calls.h"

const gbti_backend gbti_opengl_backend = {
    .api = GBT_API_OPENGL,
    .possible_imports = GBTI_HANDLE_OPAQUE,
};

gbt_status gbt_opengl_attach(gbt_hub *hub, const gbt_opengl_desc *desc, gbt_port **port) {
    (void)desc;
    GBTI_TRY(gbti_attach_begin(hub, GBT_API_OPENGL, port));
    return gbti_not_built(GBT_API_OPENGL);
}

gbt_status gbt_opengl_make_current(gbt_port *port, uint32_t current) {
    (void)port, (void)current;
    return gbti_not_built(GBT_API_OPENGL);
}

gbt_opengl_function gbt_opengl_get_function(gbt_port *port, const char *name) {
    (void)port, (void)name;
    gbti_not_built(GBT_API_OPENGL);
    return NULL;
}

uint32_t gbt_opengl_buffer(gbt_port *port, gbt_resource buffer) {
    (void)port, (void)buffer;
    gbti_not_built(GBT_API_OPENGL);
    return 0;
}

uint32_t gbt_opengl_texture(gbt_port *port, gbt_resource texture) {
    (void)port, (void)texture;
    gbti_not_built(GBT_API_OPENGL);
    return 0;
}

uint32_t gbt_opengl_part(gbt_port *port, gbt_resource texture, uint32_t plane, uint32_t level,
                         uint32_t layer) {
    (void)port, (void)texture, (void)plane, (void)level, (void)layer;
    gbti_not_built(GBT_API_OPENGL);
    return 0;
}

gbt_status gbt_opengl_adopt_buffer(gbt_port *port, uint32_t name, const gbt_adopt_desc *desc,
                                   gbt_resource *buffer) {
    (void)port, (void)name, (void)desc;
    if (buffer)
        *buffer = 0;
    return gbti_not_built(GBT_API_OPENGL);
}

gbt_status gbt_opengl_adopt_texture(gbt_port *port, uint32_t name, const gbt_adopt_desc *desc,
                                    gbt_resource *texture) {
    (void)port, (void)name, (void)desc;
    if (texture)
        *texture = 0;
    return gbti_not_built(GBT_API_OPENGL);
}

gbt_status gbt_opengl_adopt_renderbuffer(gbt_port *port, uint32_t name, const gbt_adopt_desc *desc,
                                         gbt_resource *texture) {
    (void)port, (void)name, (void)desc;
    if (texture)
        *texture = 0;
    return gbti_not_built(GBT_API_OPENGL);
}
