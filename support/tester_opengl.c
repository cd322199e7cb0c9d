#include <stdlib.h>

#include "support/gl.h"
#include "support/tester.h"

typedef struct opengl_state {
    tester base;
    GLuint programs[KERNEL_COUNT];
    GLuint snapshot;
    void *bytes;
} opengl_state;

static tester *open_tester(gbt_port *port) {
    opengl_state *own = allocate(sizeof *own);
    gl_load(port);
    for (size_t i = 0; i <= KERNEL_SPIN; i++)
        own->programs[i] = gl_compute_program(tester_shaders[i]);
    gl.CreateBuffers(1, &own->snapshot);
    return &own->base;
}

static void close_tester(tester *self) {
    opengl_state *own = (opengl_state *)self;
    gl.UseProgram(0);
    for (size_t i = 0; i < KERNEL_COUNT; i++)
        gl.DeleteProgram(own->programs[i]);
    gl.DeleteBuffers(1, &own->snapshot);
    free(own->bytes);
}

static void resize_snapshot(tester *self, uint64_t size) {
    opengl_state *own = (opengl_state *)self;
    gl.NamedBufferData(own->snapshot, (GLsizeiptr)size, NULL, GL_DYNAMIC_READ);
    free(own->bytes);
    own->bytes = allocate(size);
}

static void run(tester *self, tester_kernel kernel, gbt_resource resource, const pattern_args *args,
                uint32_t times) {
    opengl_state *own = (opengl_state *)self;
    gl.BindBufferBase(GL_SHADER_STORAGE_BUFFER, 1, own->snapshot);
    if (tester_binds_buffer(kernel))
        gl.BindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, gbt_opengl_buffer(self->port, resource));
    else if (kernel == KERNEL_FILL_TEXTURE)
        gl.BindImageTexture(2, gbt_opengl_part(self->port, resource, args->plane, args->level, args->layer),
                            0, GL_FALSE, 0, GL_WRITE_ONLY, args->is_float ? GL_RGBA32F : GL_RGBA8);
    else if (kernel == KERNEL_READ_TEXTURE)
        gl.BindTextureUnit(3, gbt_opengl_texture(self->port, resource));
    else if (kernel > KERNEL_SPIN)
        gl.BindTextureUnit(3, gbt_opengl_part(self->port, resource, args->plane, args->level, args->layer));
    if (!own->programs[kernel])
        own->programs[kernel] = gl_compute_program(tester_shaders[kernel]);
    gl_use(own->programs[kernel], args);
    for (uint32_t i = 0; i < times; i++) {
        gl.DispatchCompute(pattern_groups(args->width), pattern_groups(args->height), 1);
        if (!tester_writes_resource(kernel))
            gl.MemoryBarrier(GL_ALL_BARRIER_BITS);
    }
    gl.Flush();
}

static void finish(tester *self) {
    (void)self;
    gl.Finish();
    gl_must_be_clean("a pattern's work");
}

static const void *snapshot(tester *self, uint64_t size) {
    opengl_state *own = (opengl_state *)self;
    gl.GetNamedBufferSubData(own->snapshot, 0, (GLsizeiptr)size, own->bytes);
    return own->bytes;
}

static void put_piece(GLuint name, gbt_shape shape, const texel_piece *piece, const uint8_t *bytes) {
    native_format format = native_format_of(piece->format);
    GLint level = (GLint)piece->level;
    GLsizei width = (GLsizei)piece->width, height = (GLsizei)piece->height, depth = (GLsizei)piece->depth;
    if (shape == GBT_SHAPE_1D)
        gl.TextureSubImage1D(name, level, 0, width, format.gl_layout, format.gl_type, bytes);
    else if (shape == GBT_SHAPE_2D || shape == GBT_SHAPE_1D_ARRAY)
        gl.TextureSubImage2D(name, level, 0, 0, width, height * depth, format.gl_layout, format.gl_type,
                             bytes);
    else
        gl.TextureSubImage3D(name, level, 0, 0, 0, width, height, depth, format.gl_layout, format.gl_type,
                             bytes);
}

static void move_texels(tester *self, gbt_resource texture, const texel_layout *layout,
                        const uint8_t *bytes) {
    gl.PixelStorei(GL_PACK_ALIGNMENT, 1);
    gl.PixelStorei(GL_UNPACK_ALIGNMENT, 1);
    gl.BindBuffer(GL_PIXEL_PACK_BUFFER, ((opengl_state *)self)->snapshot);
    for (const texel_piece *piece = layout->pieces; piece < layout->pieces + layout->count; piece++) {
        native_format format = native_format_of(piece->format);
        GLuint name = piece->format == layout->info.format
                          ? gbt_opengl_texture(self->port, texture)
                          : gbt_opengl_part(self->port, texture, piece->plane, 0, 0);
        if (bytes)
            put_piece(name, layout->info.shape, piece, bytes + piece->offset);
        else
            gl.GetTextureImage(name, (GLint)piece->level, format.gl_layout, format.gl_type,
                               (GLsizei)layout->size, as_pointer(piece->offset));
    }
    gl.BindBuffer(GL_PIXEL_PACK_BUFFER, 0);
    gl.PixelStorei(GL_PACK_ALIGNMENT, 4);
    gl.PixelStorei(GL_UNPACK_ALIGNMENT, 4);
}

const tester_ops opengl_tester = {open_tester, close_tester, resize_snapshot, run,
                                  finish,      snapshot,     move_texels};
