/* The examples' drawing: a buffer of (x, y) floats as white points on a small black picture. */
#pragma once

#define GL_GLEXT_PROTOTYPES
#include <GL/glcorearb.h>

#include "example.h"

enum {
    PICTURE_SIDE = 63
};

static inline void add_stage(GLuint program, GLenum stage, const char *source) {
    GLuint shader = glCreateShader(stage);
    glShaderSource(shader, 1, &source, NULL);
    glCompileShader(shader);
    glAttachShader(program, shader);
}

/* Its objects go with the context. */
static inline void draw_points(GLuint buffer, GLsizei count) {
    GLuint program = glCreateProgram(), picture, framebuffer, vertices;
    add_stage(program, GL_VERTEX_SHADER,
              "#version 450\nlayout(location = 0) in vec2 at; void main() { gl_Position = vec4(at, 0, 1); }");
    add_stage(program, GL_FRAGMENT_SHADER,
              "#version 450\nout vec4 colour; void main() { colour = vec4(1); }");
    glLinkProgram(program);
    glUseProgram(program);

    glCreateRenderbuffers(1, &picture);
    glNamedRenderbufferStorage(picture, GL_RGBA8, PICTURE_SIDE, PICTURE_SIDE);
    glCreateFramebuffers(1, &framebuffer);
    glNamedFramebufferRenderbuffer(framebuffer, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, picture);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glViewport(0, 0, PICTURE_SIDE, PICTURE_SIDE);
    glClear(GL_COLOR_BUFFER_BIT);

    glCreateVertexArrays(1, &vertices);
    glBindVertexArray(vertices);
    glBindBuffer(GL_ARRAY_BUFFER, buffer);
    glVertexAttribPointer(0, 2, GL_FLOAT, GL_FALSE, 0, NULL);
    glEnableVertexAttribArray(0);
    glDrawArrays(GL_POINTS, 0, count);
}

/* 255 where a point was drawn, else 0. Both coordinates run from -1 to 1. */
static inline uint32_t brightness_at(float x, float y) {
    uint8_t texel[4];
    glReadPixels((GLint)((x + 1) / 2 * (float)PICTURE_SIDE), (GLint)((y + 1) / 2 * (float)PICTURE_SIDE), 1, 1,
                 GL_RGBA, GL_UNSIGNED_BYTE, texel);
    return texel[0];
}
