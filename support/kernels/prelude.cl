// Comes before every OpenCL program, for headers that C, CUDA and GLSL read too.
#define OPENCL
#define PORTABLE static
#define uint32_t uint
#define uint64_t ulong
#define sinf sin
#define cosf cos
#define fminf fmin
#define fmaxf fmax
