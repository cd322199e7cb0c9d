/* The names that the manual's fragments take for granted. test_docs.py puts each in a function after this. */
#define GL_GLEXT_PROTOTYPES
#define CL_TARGET_OPENCL_VERSION 300
#include <assert.h>
#include <stdbool.h>
#include <stddef.h>

#include <CL/cl.h>
#include <GL/glcorearb.h>
#include <vulkan/vulkan.h>

typedef struct Point {
    float x, y, z;
} Point;

extern gbt_hub *hub;
extern gbt_port *port, *cuda, *vulkan, *gl, *opencl, *d3d12, *d3d11, *producer[2], *consumer[2];
extern gbt_resource points, canvas, picture, texture, sky, array, field, tensor, screen, buffers[2];
extern gbt_texture_desc texture_desc;
extern gbt_launch_desc launch;
extern gbt_module *module;
extern gbt_kernel *step;
extern gbt_graph *graph;
extern struct CUgraph_st *captured;
extern gbt_pool *pool;
extern gbt_ring *ring;
extern gbt_fence *fence;
extern gbt_decoder *decoder;
extern gbt_shared_fence fence_description;
extern gbt_os_handle handle, connection;
extern struct CUstream_st *stream;
extern bool running;
extern uint32_t blocks, family, n, renderbuffer, vbo, vertex_array;
extern int count;
extern size_t bytes, size;
extern int64_t timestamp;
extern float dt;
extern void *engine, *mesh, *fatbin, *packet;

extern VkInstance instance;
extern VkPhysicalDevice physical_device;
extern VkDevice device;
extern VkQueue queue;
extern VkCommandBuffer commands;
extern VkSemaphore image_ready, can_present;
extern VkFence frame_done;
extern VkImage image;
extern VkImageCreateInfo image_info;
extern cl_command_queue cl_queue;
extern cl_kernel cl_step;

void engine_log(void *user, gbt_log_level level, const char *message);
void delete_vbo(void *user);
void run_frame(void);
void produce(gbt_port *on, gbt_resource resource);
void consume(gbt_port *on, gbt_resource resource);
#define draw(view) (void)(view)

#ifdef __CUDACC__
extern dim3 grid, block;
__global__ void simulate(Point *points);
__global__ void render(cudaSurfaceObject_t surface);
__global__ void paint(cudaSurfaceObject_t surface, uint32_t layer);
#else
#include <libavcodec/avcodec.h>
#include <vkd3d_windows.h>

#include <vkd3d_d3d12.h>

extern AVCodecContext *encoder;
extern gbt_av_adapter *adapter;
extern uint64_t address;
extern gbt_resource buffer;
extern ID3D12CommandQueue *command_queue;
extern ID3D12CommandList *list;
extern ID3D12Resource *target;
extern struct ID3D11DeviceContext *immediate;
extern struct ID3D11Resource *vertices, *render_texture;

/* As much of VMA as the manual uses. */
typedef struct VmaAllocationInfo2 {
    struct {
        uint32_t memoryType;
        VkDeviceMemory deviceMemory;
        VkDeviceSize offset;
    } allocationInfo;
    VkDeviceSize blockSize;
    VkBool32 dedicatedMemory;
} VmaAllocationInfo2;
extern void *allocator, *allocation;
void vmaGetAllocationInfo2(void *allocator, void *allocation, VmaAllocationInfo2 *info);
#endif
extern void *share_handle;
