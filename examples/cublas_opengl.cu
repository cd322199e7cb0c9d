/* cuBLAS turns a set of points straight into a vertex buffer, and OpenGL draws it. */
#include <cublas_v2.h>
#include <gpubaton/cuda.h>
#include <gpubaton/opengl.h>

#include "example_opengl.h"

__device__ float quarter_turn[] = {0, 1, -1, 0};
__device__ float model[] = {0.5f, 0, 0.25f, 0.75f, -0.5f, -0.25f};
const int count = 3;

int main() {
    gbt_hub *hub;
    gbt_port *cuda, *opengl;
    gbt_resource points;
    check(gbt_hub_create(NULL, &hub));
    check(gbt_cuda_attach(
        hub, GBT_DESC(gbt_cuda_desc, .flags = GBT_CUDA_PRIMARY_CONTEXT | GBT_CUDA_MAKE_STREAM), &cuda));
    check(gbt_opengl_attach(hub, GBT_DESC(gbt_opengl_desc, .flags = GBT_OPENGL_MAKE_CONTEXT), &opengl));
    check(gbt_buffer_create(
        hub, GBT_DESC(gbt_buffer_desc, .size = count * sizeof(float2), .usage = GBT_USAGE_VERTEX), &points));

    float *matrix, *source, one = 1, zero = 0;
    cudaGetSymbolAddress((void **)&matrix, quarter_turn);
    cudaGetSymbolAddress((void **)&source, model);
    cublasHandle_t blas;
    expect("cublasCreate", cublasCreate(&blas), CUBLAS_STATUS_SUCCESS);
    cublasSetStream(blas, gbt_cuda_stream(cuda)); /* a release covers this stream only */

    check(gbt_acquire(cuda, &points, 1, GBT_DISCARD));
    expect("cublasSgemm",
           cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, 2, count, 2, &one, matrix, 2, source, 2, &zero,
                       (float *)gbt_cuda_pointer(cuda, points), 2),
           CUBLAS_STATUS_SUCCESS);
    check(gbt_release(cuda, &points, 1));

    check(gbt_acquire(opengl, &points, 1, GBT_READ));
    draw_points(gbt_opengl_buffer(opengl, points), count);
    check(gbt_release(opengl, &points, 1));

    expect("where the second point was", brightness_at(0.25f, 0.75f), 0);
    expect("where it is now", brightness_at(-0.75f, 0.25f), 255);
    cublasDestroy(blas);
    check(gbt_hub_destroy(hub));
}
