/* Stands in for NVDEC where its headers were not found. */
#include "core/base/codecs.h"

static gbt_status refuse(gbt_port *port, gbt_codec codec, uint32_t flags, gbti_stream **stream) {
    (void)port, (void)codec, (void)flags, (void)stream;
    return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                     "this gpubaton was built without NVDEC, which needs ffnvcodec's headers");
}

const gbti_codec_ops gbti_cu_codec_ops = {.open = refuse};
