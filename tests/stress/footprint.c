#include "tests/stress/footprint.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef HAVE_CUDA
#include "support/cu.h"
#endif

static int64_t used_on_gpu(gbt_port *port) {
    size_t free_bytes = 0, total = 0;
    if (port_info(port).api == GBT_API_CUDA) {
#ifdef HAVE_CUDA
        cu_enter(port);
        CU(cuMemGetInfo, &free_bytes, &total);
        cu_leave();
#endif
    }
    return (int64_t)(total - free_bytes);
}

footprint footprint_now(gbt_port *port) {
    char text[128], *next = text;
    FILE *file = fopen("/proc/self/statm", "r");
    assert_true(file && fgets(text, sizeof text, file));
    fclose(file);
    int64_t pages = strtoll(next, &next, 10), resident = strtoll(next, NULL, 10),
            page = sysconf(_SC_PAGESIZE);
    struct mallinfo2 heap = mallinfo2();
    return (footprint){open_files(), (int64_t)(heap.uordblks + heap.hblkhd), resident * page, pages * page,
                       used_on_gpu(port)};
}

void expect_flat(footprint before, footprint after) {
    footprint growth = {after.files - before.files, after.heap - before.heap,
                        after.resident - before.resident, .gpu = after.gpu - before.gpu};
    print_message("growth: %lld files; bytes: %lld heap, %lld resident, %lld on the GPU\n",
                  (long long)growth.files, (long long)growth.heap, (long long)growth.resident,
                  (long long)growth.gpu);
    assert_true(growth.files <= 0 && growth.heap <= 1 << 20 && growth.resident <= 16 << 20 &&
                growth.gpu <= 2 << 20);
}
