/* A CUDA kernel paints a texture, and OpenGL reads the same memory. */
#define GL_GLEXT_PROTOTYPES
#include <GL/glcorearb.h>
#include <gpubaton/cuda.h>
#include <gpubaton/opengl.h>
#include <stdio.h>
#include <stdlib.h>

static void check(gbt_status status) {
    if (status != GBT_OK) {
        fprintf(stderr, "%s: %s\n", gbt_status_name(status), gbt_last_error()->message);
        exit(1);
    }
}

__global__ void paint(cudaSurfaceObject_t canvas) {
    int x = threadIdx.x, y = blockIdx.x;
    surf2Dwrite(make_uchar4(x, y, 0, 255), canvas, x * sizeof(uchar4), y);
}

int main() {
    gbt_hub *hub;
    gbt_port *cuda, *gl;
    gbt_resource canvas;
    check(gbt_hub_create(NULL, &hub));
    check(gbt_cuda_attach(hub, GBT_DESC(gbt_cuda_desc, .flags = GBT_CUDA_PRIMARY_CONTEXT), &cuda));
    check(gbt_opengl_attach(hub, GBT_DESC(gbt_opengl_desc, .flags = GBT_OPENGL_MAKE_CONTEXT), &gl));
    check(gbt_texture_create(
        hub, GBT_DESC(gbt_texture_desc, .format = GBT_FORMAT_RGBA8_UNORM, .width = 256, .height = 128),
        &canvas));

    check(gbt_acquire(cuda, &canvas, 1, GBT_WRITE));
    paint<<<128, 256>>>(gbt_cuda_surface(cuda, canvas));
    check(gbt_release(cuda, &canvas, 1));

    uint8_t texel[4];
    check(gbt_acquire(gl, &canvas, 1, GBT_READ)); /* The GPU waits for the kernel; the CPU goes on. */
    glGetTextureSubImage(gbt_opengl_texture(gl, canvas), 0, 200, 100, 0, 1, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE,
                         sizeof texel, texel);
    check(gbt_release(gl, &canvas, 1));

    check(gbt_hub_destroy(hub));
    printf("The texel at (200, 100) has red %d and green %d.\n", texel[0], texel[1]);
    return texel[0] != 200 || texel[1] != 100;
}
