/* A CUDA kernel paints moving rings into a texture, and OpenGL shows the texture in a window. */
#define GL_GLEXT_PROTOTYPES
#define GLFW_INCLUDE_GLCOREARB
#include <GLFW/glfw3.h>
#include <gpubaton/cuda.h>
#include <gpubaton/opengl.h>
#include <stdio.h>
#include <stdlib.h>

const int WIDTH = 640, HEIGHT = 480;

static void check(gbt_status status) {
    if (status != GBT_OK) {
        fprintf(stderr, "%s: %s\n", gbt_status_name(status), gbt_last_error()->message);
        exit(1);
    }
}

__global__ void paint(cudaSurfaceObject_t canvas, float time) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    float ring = 0.5f + 0.5f * sinf(hypotf(x - WIDTH / 2, y - HEIGHT / 2) / 12 - time);
    uchar4 colour = make_uchar4(255 * ring, 255 * ring * x / WIDTH, 255 * y / HEIGHT, 255);
    surf2Dwrite(colour, canvas, x * sizeof(uchar4), y);
}

int main() {
    glfwInit();
    glfwWindowHint(GLFW_CONTEXT_VERSION_MAJOR, 4);
    glfwWindowHint(GLFW_CONTEXT_VERSION_MINOR, 5);
    glfwWindowHint(GLFW_OPENGL_PROFILE, GLFW_OPENGL_CORE_PROFILE);
    GLFWwindow *window = glfwCreateWindow(WIDTH, HEIGHT, "gpubaton", NULL, NULL);
    if (!window) {
        fprintf(stderr, "GLFW could not open an OpenGL 4.5 window.\n");
        return 1;
    }
    glfwMakeContextCurrent(window);

    /* 1. Create a hub, and attach a port for each API. */
    gbt_hub *hub;
    gbt_port *gl, *cuda;
    check(gbt_hub_create(NULL, &hub));
    check(gbt_opengl_attach(hub, NULL, &gl));
    check(gbt_cuda_attach(hub, GBT_DESC(gbt_cuda_desc, .flags = GBT_CUDA_PRIMARY_CONTEXT), &cuda));

    /* 2. Create a texture that both ports can use. */
    gbt_resource canvas;
    check(gbt_texture_create(
        hub, GBT_DESC(gbt_texture_desc, .format = GBT_FORMAT_RGBA8_UNORM, .width = WIDTH, .height = HEIGHT),
        &canvas));
    GLuint source;
    glCreateFramebuffers(1, &source);
    glNamedFramebufferTexture(source, GL_COLOR_ATTACHMENT0, gbt_opengl_texture(gl, canvas), 0);

    for (int frame = 0; frame < 600 && !glfwWindowShouldClose(window); frame++) {
        /* 3. CUDA takes the texture, paints it and gives it back. */
        check(gbt_acquire(cuda, &canvas, 1, GBT_DISCARD));
        paint<<<dim3(WIDTH / 16, HEIGHT / 16), dim3(16, 16)>>>(gbt_cuda_surface(cuda, canvas), frame / 10.f);
        check(gbt_release(cuda, &canvas, 1));

        /* 4. OpenGL takes the texture, draws it and gives it back. */
        check(gbt_acquire(gl, &canvas, 1, GBT_READ));
        glBlitNamedFramebuffer(source, 0, 0, 0, WIDTH, HEIGHT, 0, 0, WIDTH, HEIGHT, GL_COLOR_BUFFER_BIT,
                               GL_NEAREST);
        check(gbt_release(gl, &canvas, 1));

        glfwSwapBuffers(window);
        glfwPollEvents();
    }

    /* 5. Destroy the hub while the OpenGL context still exists. */
    glDeleteFramebuffers(1, &source);
    check(gbt_hub_destroy(hub));
    glfwTerminate();
}
