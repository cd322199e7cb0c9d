#include <stdlib.h>

#include "support/actor.h"
#include "support/gl.h"

typedef struct opengl_state {
    actor base;
    GLuint programs[KERNEL_COUNT];
    GLuint snapshot;
    void *bytes;
} opengl_state;

static actor *open_actor(gbt_port *port) {
    opengl_state *own = allocate(sizeof *own);
    gl_load(port);
    for (size_t i = 0; i < KERNEL_COUNT; i++)
        own->programs[i] = gl_compute_program(actor_shaders[i]);
    gl.CreateBuffers(1, &own->snapshot);
    return &own->base;
}

static void close_actor(actor *self) {
    opengl_state *own = (opengl_state *)self;
    gl.UseProgram(0);
    for (size_t i = 0; i < KERNEL_COUNT; i++)
        gl.DeleteProgram(own->programs[i]);
    gl.DeleteBuffers(1, &own->snapshot);
    free(own->bytes);
}

static void resize_snapshot(actor *self, uint64_t size) {
    opengl_state *own = (opengl_state *)self;
    gl.NamedBufferData(own->snapshot, (GLsizeiptr)size, NULL, GL_DYNAMIC_READ);
    free(own->bytes);
    own->bytes = allocate(size);
}

static void run(actor *self, actor_kernel kernel, gbt_resource resource, const pattern_args *args,
                uint32_t times) {
    opengl_state *own = (opengl_state *)self;
    gl.BindBufferBase(GL_SHADER_STORAGE_BUFFER, 1, own->snapshot);
    if (kernel == KERNEL_FILL_BUFFER || kernel == KERNEL_READ_BUFFER)
        gl.BindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, gbt_opengl_buffer(self->port, resource));
    else if (kernel == KERNEL_FILL_TEXTURE)
        gl.BindImageTexture(2, gbt_opengl_texture(self->port, resource), 0, GL_FALSE, 0, GL_WRITE_ONLY,
                            args->is_float ? GL_RGBA32F : GL_RGBA8);
    else if (kernel == KERNEL_READ_TEXTURE)
        gl.BindTextureUnit(3, gbt_opengl_texture(self->port, resource));
    gl_use(own->programs[kernel], args);
    for (uint32_t i = 0; i < times; i++) {
        gl.DispatchCompute(pattern_groups(args->width), pattern_groups(args->height), 1);
        /* None after a fill: making that visible is the library's job. */
        if (kernel != KERNEL_FILL_BUFFER && kernel != KERNEL_FILL_TEXTURE)
            gl.MemoryBarrier(GL_ALL_BARRIER_BITS);
    }
    gl.Flush();
}

static void finish(actor *self) {
    (void)self;
    gl.Finish();
    gl_must_be_clean("a pattern's work");
}

static const void *snapshot(actor *self, uint64_t size) {
    opengl_state *own = (opengl_state *)self;
    gl.GetNamedBufferSubData(own->snapshot, 0, (GLsizeiptr)size, own->bytes);
    return own->bytes;
}

const actor_ops opengl_actor = {open_actor, close_actor, resize_snapshot, run, finish, snapshot};
