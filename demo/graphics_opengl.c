#include <stdlib.h>

#include "demo/demo.h"
#include "display/screen.h"
#include "support/gl.h"

extern const shader point_vertex_shader, point_fragment_shader;

typedef struct opengl_side {
    side base;
    gbt_port *port;
    window *shown;
    GLuint program, vertices, framebuffer;
} opengl_side;

static void frame(side *self, const scene *now) {
    const opengl_side *own = (opengl_side *)self;
    gbt_use uses[] = {{now->particles, GBT_READ}, {now->canvas, GBT_DISCARD}};
    must(gbt_acquire_uses(own->port, uses, COUNT_OF(uses)));
    gl.ClearNamedFramebufferfv(own->framebuffer, GL_COLOR, 0, background);
    gl.DrawArrays(GL_POINTS, 0, (GLsizei)now->args.count);
    if (own->shown)
        window_draw_texture(own->shown, gbt_opengl_texture(own->port, now->canvas),
                            (extent){canvas_size.width, canvas_size.height});
    must(gbt_release(own->port, (gbt_resource[]){now->particles, now->canvas}, 2));
    if (own->shown)
        window_swap(own->shown);
}

static void close_side(side *self) {
    opengl_side *own = (opengl_side *)self;
    gl.UseProgram(0);
    gl.DeleteProgram(own->program);
    gl.DeleteVertexArrays(1, &own->vertices);
    gl.DeleteFramebuffers(1, &own->framebuffer);
    gl_must_be_clean("the demo");
    free(own);
}

static void upload(gbt_port *port, const scene *start) {
    must(gbt_acquire(port, &start->picture, 1, GBT_DISCARD));
    gl.TextureSubImage2D(gbt_opengl_texture(port, start->picture), 0, 0, 0, (GLsizei)start->source.width,
                         (GLsizei)start->source.height, GL_RGBA, GL_UNSIGNED_BYTE, start->source.pixels);
    must(gbt_release(port, &start->picture, 1));
}

static GLuint describe_vertices(GLuint buffer) {
    GLuint vertices;
    gl.CreateVertexArrays(1, &vertices);
    gl.VertexArrayVertexBuffer(vertices, 0, buffer, 0, sizeof(particle));
    gl.VertexArrayAttribFormat(vertices, 0, 3, GL_FLOAT, GL_FALSE, offsetof(particle, x));
    gl.VertexArrayAttribFormat(vertices, 1, 4, GL_UNSIGNED_BYTE, GL_TRUE, offsetof(particle, colour));
    for (GLuint attribute = 0; attribute < 2; attribute++) {
        gl.VertexArrayAttribBinding(vertices, attribute, 0);
        gl.EnableVertexArrayAttrib(vertices, attribute);
    }
    return vertices;
}

side *opengl_graphics(gbt_port *port, const scene *start, window *shown) {
    gl_load(port);
    upload(port, start);
    opengl_side *own = allocate(sizeof *own);
    *own = (opengl_side){{frame, close_side},
                         port,
                         shown,
                         gl_draw_program(&point_vertex_shader, &point_fragment_shader),
                         describe_vertices(gbt_opengl_buffer(port, start->particles))};
    gl.CreateFramebuffers(1, &own->framebuffer);
    gl.NamedFramebufferTexture(own->framebuffer, GL_COLOR_ATTACHMENT0,
                               gbt_opengl_texture(port, start->canvas), 0);

    gl.BindFramebuffer(GL_FRAMEBUFFER, own->framebuffer);
    gl.BindVertexArray(own->vertices);
    gl_use(own->program, &start->args);
    gl.Viewport(0, 0, CANVAS_WIDTH, CANVAS_HEIGHT);
    gl.Enable(GL_PROGRAM_POINT_SIZE);
    gl.Enable(GL_BLEND);
    gl.BlendFunc(GL_ONE, GL_ONE_MINUS_SRC_ALPHA);
    gl_must_be_clean("setting up the demo");
    return &own->base;
}
