/* An engine's own OpenGL buffer is adopted, and a CUDA graph that was captured once moves its point each
 * frame. */
#include <gpubaton/cuda.h>
#include <gpubaton/opengl.h>

#include "example_opengl.h"

__global__ void move_right(float2 *point) {
    point->x += 0.125f;
}

static void delete_buffer(void *name) {
    glDeleteBuffers(1, (GLuint *)name);
}

int main() {
    gbt_hub *hub;
    gbt_port *cuda, *opengl;
    check(gbt_hub_create(NULL, &hub));
    check(gbt_cuda_attach(
        hub, GBT_DESC(gbt_cuda_desc, .flags = GBT_CUDA_PRIMARY_CONTEXT | GBT_CUDA_MAKE_STREAM), &cuda));
    check(gbt_opengl_attach(hub, GBT_DESC(gbt_opengl_desc, .flags = GBT_OPENGL_MAKE_CONTEXT), &opengl));

    GLuint name;
    float2 start = {0, 0.25f};
    glCreateBuffers(1, &name);
    glNamedBufferData(name, sizeof start, &start, GL_DYNAMIC_DRAW);
    gbt_resource point;
    check(gbt_opengl_adopt_buffer(opengl, name,
                                  GBT_DESC(gbt_adopt_desc, .done = delete_buffer, .user = &name), &point));

    cudaStream_t stream = gbt_cuda_stream(cuda);
    cudaGraphExec_t frame = NULL;
    uint64_t captured = 0;
    for (int i = 0; i < 4; i++) {
        check(gbt_acquire(cuda, &point, 1, GBT_WRITE)); /* hand-offs stay outside the graph */
        uint64_t pointer = gbt_cuda_pointer(cuda, point);
        if (pointer != captured) { /* a registered buffer may move; a shared one never does */
            cudaGraph_t graph;
            cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
            move_right<<<1, 1, 0, stream>>>((float2 *)pointer);
            cudaStreamEndCapture(stream, &graph);
            if (frame)
                cudaGraphExecDestroy(frame);
            cudaGraphInstantiate(&frame, graph);
            cudaGraphDestroy(graph);
            captured = pointer;
        }
        cudaGraphLaunch(frame, stream);
        check(gbt_release(cuda, &point, 1));
    }

    check(gbt_acquire(opengl, &point, 1, GBT_READ));
    draw_points(name, 1);
    check(gbt_release(opengl, &point, 1));

    expect("where the point started", brightness_at(0, 0.25f), 0);
    expect("four steps to the right", brightness_at(0.5f, 0.25f), 255);
    cudaGraphExecDestroy(frame);
    check(gbt_hub_destroy(hub));
}
