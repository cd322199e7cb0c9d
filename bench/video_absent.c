/* Stands in for the video row where NVDEC's headers were not found. The library gives that as its reason. */
#include <gpubaton/video.h>

#include "bench/rig.h"

gbt_status bench_video(rig *bench, bench_row *rows) {
    (void)rows;
    gbt_decoder *decoder;
    return gbt_decoder_create(bench->cuda, GBT_DESC(gbt_decoder_desc, .codec = GBT_CODEC_H264), &decoder);
}
