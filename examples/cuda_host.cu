/* A kernel counts, and the CPU follows the counter a few frames behind without stalling the stream. */
#include <gpubaton/cuda.h>
#include <gpubaton/host.h>

#include "example.h"

enum {
    FRAMES = 50,
    LAG = 3,
    THREADS = 256
};

__global__ void count(uint32_t *counter) {
    atomicAdd(counter, 1);
}

int main() {
    gbt_hub *hub;
    gbt_port *cuda, *host;
    gbt_resource counter;
    check(gbt_hub_create(NULL, &hub));
    check(gbt_cuda_attach(hub, GBT_DESC(gbt_cuda_desc, .flags = GBT_CUDA_PRIMARY_CONTEXT), &cuda));
    check(gbt_host_attach(hub, NULL, &host));
    check(gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = sizeof(uint32_t)), &counter));

    gbt_ticket tickets[LAG];
    uint32_t seen = 0;
    for (int frame = 0; frame < FRAMES; frame++) {
        if (frame >= LAG) /* long since there, in a loop that a display paces */
            check(gbt_host_read_result(host, tickets[frame % LAG], &seen, sizeof seen, 1));
        check(gbt_acquire(cuda, &counter, 1, GBT_WRITE));
        count<<<1, THREADS>>>((uint32_t *)gbt_cuda_pointer(cuda, counter));
        check(gbt_host_read_async(host, cuda, counter, 0, sizeof seen, &tickets[frame % LAG]));
        check(gbt_release(cuda, &counter, 1));
    }

    check(gbt_hub_destroy(hub));
    expect("the counter, three frames late", seen, (FRAMES - LAG) * THREADS);
}
