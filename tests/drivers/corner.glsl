// A triangle of the colour args[0].x over the corner at (-1, -1), reaching half way along each side.
#if defined(VARIANT_CORNER_VERTEX)
#ifndef VULKAN
#define gl_VertexIndex gl_VertexID
#endif
layout(location = 0) flat out vec4 tint;

void main() {
    gl_Position = vec4(gl_VertexIndex == 1 ? 0.0 : -1.0, gl_VertexIndex == 2 ? 0.0 : -1.0, 0.0, 1.0);
    tint = unpackUnorm4x8(args[0].x);
}
#else
layout(location = 0) flat in vec4 tint;
layout(location = 0) out vec4 colour;

void main() {
    colour = tint;
}
#endif
