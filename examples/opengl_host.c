/* The CPU writes one texel of a texture, and OpenGL reads it. */
#define GL_GLEXT_PROTOTYPES
#include <GL/glcorearb.h>
#include <gpubaton/host.h>
#include <gpubaton/opengl.h>

#include "example.h"

int main(void) {
    gbt_hub *hub;
    gbt_port *opengl, *host;
    gbt_resource tile;
    check(gbt_hub_create(NULL, &hub));
    check(gbt_opengl_attach(hub, GBT_DESC(gbt_opengl_desc, .flags = GBT_OPENGL_MAKE_CONTEXT), &opengl));
    check(gbt_host_attach(hub, NULL, &host));
    check(gbt_texture_create(
        hub, GBT_DESC(gbt_texture_desc, .format = GBT_FORMAT_RGBA8_UNORM, .width = 4, .height = 3), &tile));

    const uint8_t orange[4] = {255, 128, 0, 255};
    check(gbt_host_write_texture(host, tile, GBT_DESC(gbt_region, .x = 2, .y = 1, .width = 1, .height = 1),
                                 orange, sizeof orange));

    uint8_t texels[3][4][4];
    check(gbt_acquire(opengl, &tile, 1, GBT_READ));
    glGetTextureImage(gbt_opengl_texture(opengl, tile), 0, GL_RGBA, GL_UNSIGNED_BYTE, sizeof texels, texels);
    check(gbt_release(opengl, &tile, 1));

    check(gbt_hub_destroy(hub));
    expect("green at (2, 1)", texels[1][2][1], 128);
    expect("green beside it", texels[1][3][1], 0);
    return 0;
}
