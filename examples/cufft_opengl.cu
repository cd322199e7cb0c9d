/* cuFFT turns a spectrum of one tone into a circle, straight into a vertex buffer, and OpenGL draws it. */
#include <cufft.h>
#include <gpubaton/cuda.h>
#include <gpubaton/opengl.h>

#include "example_opengl.h"

const int count = 1024;
__device__ cufftComplex spectrum[count] = {{0, 0}, {0.5f, 0}};

int main() {
    gbt_hub *hub;
    gbt_port *cuda, *opengl;
    gbt_resource curve;
    check(gbt_hub_create(NULL, &hub));
    check(gbt_cuda_attach(
        hub, GBT_DESC(gbt_cuda_desc, .flags = GBT_CUDA_PRIMARY_CONTEXT | GBT_CUDA_MAKE_STREAM), &cuda));
    check(gbt_opengl_attach(hub, GBT_DESC(gbt_opengl_desc, .flags = GBT_OPENGL_MAKE_CONTEXT), &opengl));
    check(gbt_buffer_create(
        hub, GBT_DESC(gbt_buffer_desc, .size = count * sizeof(cufftComplex), .usage = GBT_USAGE_VERTEX),
        &curve));

    cufftComplex *tones;
    cudaGetSymbolAddress((void **)&tones, spectrum);
    cufftHandle plan;
    expect("cufftPlan1d", cufftPlan1d(&plan, count, CUFFT_C2C, 1), CUFFT_SUCCESS);
    cufftSetStream(plan, gbt_cuda_stream(cuda)); /* a release covers this stream only */

    check(gbt_acquire(cuda, &curve, 1, GBT_DISCARD));
    expect("cufftExecC2C",
           cufftExecC2C(plan, tones, (cufftComplex *)gbt_cuda_pointer(cuda, curve), CUFFT_INVERSE),
           CUFFT_SUCCESS);
    check(gbt_release(cuda, &curve, 1));

    check(gbt_acquire(opengl, &curve, 1, GBT_READ));
    draw_points(gbt_opengl_buffer(opengl, curve), count);
    check(gbt_release(opengl, &curve, 1));

    expect("at the centre", brightness_at(0, 0), 0);
    expect("on the circle", brightness_at(-0.3f, 0.4f), 255);
    cufftDestroy(plan);
    check(gbt_hub_destroy(hub));
}
