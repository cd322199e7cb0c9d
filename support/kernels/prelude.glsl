// Comes before every shader, each of which is compiled for both Vulkan and OpenGL.
#ifdef VULKAN
layout(push_constant) uniform Arguments { uvec4 args[2]; };
#else
layout(location = 0) uniform uvec4 args[2];
#endif

// For headers that C, CUDA and GLSL all read.
#define GLSL
#define PORTABLE
#define uint32_t uint
