#include "support/gl.h"

#include <string.h>

struct gl_functions gl;

void gl_load(gbt_port *port) {
    if (gl.Viewport)
        return;
#define LOAD(name) gl.name = (__typeof__(gl.name))gbt_opengl_get_function(port, "gl" #name);
    GL_FUNCTIONS(LOAD)
}

void gl_must_be_clean(const char *after) {
    GLenum error = gl.GetError();
    if (error != GL_NO_ERROR)
        die("OpenGL error 0x%x after %s", error, after);
}

static void add_stage(GLuint program, GLenum stage, const shader *code) {
    GLuint compiled = gl.CreateShader(stage);
    gl.ShaderSource(compiled, 1, &code->glsl, NULL);
    gl.CompileShader(compiled);
    GLint good;
    gl.GetShaderiv(compiled, GL_COMPILE_STATUS, &good);
    if (!good) {
        char log[1024];
        gl.GetShaderInfoLog(compiled, sizeof log, NULL, log);
        die("OpenGL cannot compile a shader: %s", log);
    }
    gl.AttachShader(program, compiled);
    gl.DeleteShader(compiled);
}

static GLuint link_program(GLuint program) {
    gl.LinkProgram(program);
    GLint good;
    gl.GetProgramiv(program, GL_LINK_STATUS, &good);
    if (!good) {
        char log[1024];
        gl.GetProgramInfoLog(program, sizeof log, NULL, log);
        die("OpenGL cannot link a program: %s", log);
    }
    return program;
}

GLuint gl_compute_program(const shader *code) {
    GLuint program = gl.CreateProgram();
    add_stage(program, GL_COMPUTE_SHADER, code);
    return link_program(program);
}

GLuint gl_draw_program(const shader *vertex, const shader *fragment) {
    GLuint program = gl.CreateProgram();
    add_stage(program, GL_VERTEX_SHADER, vertex);
    add_stage(program, GL_FRAGMENT_SHADER, fragment);
    return link_program(program);
}

void gl_use(GLuint program, const void *args) {
    gl.UseProgram(program);
    if (!args)
        return;
    GLuint words[SHADER_ARGS_SIZE / sizeof(GLuint)];
    memcpy(words, args, sizeof words);
    gl.Uniform4uiv(0, COUNT_OF(words) / 4, words);
}
