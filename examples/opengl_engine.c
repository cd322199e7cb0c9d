/* An engine with an OpenGL context of its own reads one shared texture, and shares its own render target. */
#define GL_GLEXT_PROTOTYPES
#define GLFW_INCLUDE_GLCOREARB
#include <GLFW/glfw3.h>
#include <gpubaton/host.h>
#include <gpubaton/opengl.h>
#include <stdio.h>
#include <stdlib.h>

static void check(gbt_status status) {
    if (status != GBT_OK) {
        fprintf(stderr, "%s: %s\n", gbt_status_name(status), gbt_last_error()->message);
        exit(1);
    }
}

int main(void) {
    /* The engine opens its window as it always has. */
    glfwInit();
    glfwWindowHint(GLFW_CONTEXT_VERSION_MAJOR, 4);
    glfwWindowHint(GLFW_CONTEXT_VERSION_MINOR, 5);
    glfwWindowHint(GLFW_OPENGL_PROFILE, GLFW_OPENGL_CORE_PROFILE);
    glfwWindowHint(GLFW_VISIBLE, GLFW_FALSE);
    glfwMakeContextCurrent(glfwCreateWindow(64, 64, "engine", NULL, NULL));

    /* gpubaton attaches the engine's current context, and a second port. */
    gbt_hub *hub;
    gbt_port *gl, *host;
    check(gbt_hub_create(NULL, &hub));
    check(gbt_opengl_attach(hub, NULL, &gl));
    check(gbt_host_attach(hub, NULL, &host));

    /* The engine has a render target of its own. */
    GLuint target, framebuffers[2];
    glCreateTextures(GL_TEXTURE_2D, 1, &target);
    glTextureStorage2D(target, 1, GL_RGBA8, 64, 64);

    /* gpubaton creates the input texture, and adopts the engine's target. */
    gbt_resource input, output;
    check(gbt_texture_create(
        hub, GBT_DESC(gbt_texture_desc, .format = GBT_FORMAT_RGBA8_UNORM, .width = 1, .height = 1), &input));
    check(gbt_opengl_adopt_texture(gl, target, NULL, &output));
    glCreateFramebuffers(2, framebuffers);
    glNamedFramebufferTexture(framebuffers[0], GL_COLOR_ATTACHMENT0, gbt_opengl_texture(gl, input), 0);
    glNamedFramebufferTexture(framebuffers[1], GL_COLOR_ATTACHMENT0, target, 0);

    /* Another port writes the input. */
    uint8_t orange[4] = {255, 128, 0, 255}, texel[4];
    check(gbt_host_write_texture(host, input, NULL, orange, sizeof orange));

    /* The engine's pass stretches the input over its target. */
    gbt_use uses[] = {{input, GBT_READ}, {output, GBT_DISCARD}};
    check(gbt_acquire_uses(gl, uses, 2));
    glBlitNamedFramebuffer(framebuffers[0], framebuffers[1], 0, 0, 1, 1, 0, 0, 64, 64, GL_COLOR_BUFFER_BIT,
                           GL_NEAREST);
    check(gbt_release(gl, (gbt_resource[]){input, output}, 2));

    /* Another port reads the result. */
    check(gbt_host_read_texture(host, output, GBT_DESC(gbt_region, .x = 63, .y = 63), texel, sizeof texel));
    printf("The target's last texel has green %d.\n", texel[1]);

    check(gbt_hub_destroy(hub));
    glfwTerminate();
    return texel[1] != 128;
}
