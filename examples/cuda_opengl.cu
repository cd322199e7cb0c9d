/* A kernel paints a texture, and OpenGL reads it. */
#define GL_GLEXT_PROTOTYPES
#include <GL/glcorearb.h>
#include <gpubaton/cuda.h>
#include <gpubaton/opengl.h>

#include "example.h"

__global__ void paint(cudaSurfaceObject_t canvas) {
    surf2Dwrite(make_uchar4(threadIdx.x, blockIdx.x, 0, 255), canvas, threadIdx.x * sizeof(uchar4),
                blockIdx.x);
}

int main() {
    gbt_hub *hub;
    gbt_port *cuda, *opengl;
    gbt_resource canvas;
    check(gbt_hub_create(NULL, &hub));
    check(gbt_cuda_attach(hub, GBT_DESC(gbt_cuda_desc, .flags = GBT_CUDA_PRIMARY_CONTEXT), &cuda));
    /* With a window, pass NULL instead to attach its current context. */
    check(gbt_opengl_attach(hub, GBT_DESC(gbt_opengl_desc, .flags = GBT_OPENGL_MAKE_CONTEXT), &opengl));
    check(gbt_texture_create(
        hub, GBT_DESC(gbt_texture_desc, .format = GBT_FORMAT_RGBA8_UNORM, .width = 256, .height = 128),
        &canvas));

    check(gbt_acquire(cuda, &canvas, 1, GBT_DISCARD));
    paint<<<128, 256>>>(gbt_cuda_surface(cuda, canvas));
    check(gbt_release(cuda, &canvas, 1));

    uint8_t texel[4];
    check(gbt_acquire(opengl, &canvas, 1, GBT_READ));
    glGetTextureSubImage(gbt_opengl_texture(opengl, canvas), 0, 200, 100, 0, 1, 1, 1, GL_RGBA,
                         GL_UNSIGNED_BYTE, sizeof texel, texel);
    check(gbt_release(opengl, &canvas, 1));

    check(gbt_hub_destroy(hub));
    expect("red at (200, 100)", texel[0], 200);
    expect("green at (200, 100)", texel[1], 100);
}
