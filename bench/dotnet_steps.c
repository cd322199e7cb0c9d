/* This is a module for dotnet/Bench, which owns the hub. It times C#'s round trip in turns with C's. */
#include "bench/rig.h"

/* `times` gets the microseconds of C# and of C. A failure ends the process. */
void bench_dotnet(gbt_hub *hub, gbt_port *cuda, gbt_port *vulkan, gbt_resource buffer, foreign_trip *trip,
                  double *times);
void bench_dotnet(gbt_hub *hub, gbt_port *cuda, gbt_port *vulkan, gbt_resource buffer, foreign_trip *trip,
                  double *times) {
    rig bench;
    bench_row row;
    rig_open(&bench, hub, cuda);
    vk_gpu_open(&bench.gpu, bench.vulkan = vulkan);
    bench_foreign_trip(&bench, buffer, trip, &row);
    rig_close(&bench);
    times[0] = row.us;
    times[1] = row.baseline_us;
}
