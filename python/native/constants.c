/* The library's constants, as a dict by name, less the prefix. */
#include "native.h"

#include <gpubaton/channel.h>
#include <gpubaton/convert.h>
#include <gpubaton/cuda.h>
#include <gpubaton/d3d11.h>
#include <gpubaton/d3d12.h>
#include <gpubaton/opencl.h>
#include <gpubaton/opengl.h>
#include <gpubaton/ring.h>
#include <gpubaton/video.h>
#include <gpubaton/vulkan.h>

/* clang-format off */
#define C(name) {#name, GBT_##name}
static const struct {
    const char *name;
    uint32_t value;
} constants[] = {
    C(ALL_LEVELS), C(ALL_LAYERS), C(DEVICE_SOFTWARE), C(HUB_VALIDATE), C(HUB_LOG_HAND_OFFS), C(READ), C(WRITE), C(DISCARD),
    C(USAGE_VERTEX), C(USAGE_INDEX), C(USAGE_INDIRECT), C(USAGE_UNIFORM), C(USAGE_STORAGE),
    C(USAGE_SAMPLED), C(USAGE_RENDER_TARGET), C(USAGE_HOST_VISIBLE), C(RESOURCE_ALLOW_COPY), C(ADOPT_ALIASED),
    C(RESOURCE_LINEAR), C(NUMBER_SNORM), C(NUMBER_SINT), C(NUMBER_FLOAT), C(NUMBER_DEPTH),
    C(CUDA_PRIMARY_CONTEXT), C(OPENGL_MAKE_CONTEXT), C(VULKAN_MAKE_DEVICE),
    C(VULKAN_FEATURE_BUFFER_DEVICE_ADDRESS), C(VULKAN_FEATURE_ADDRESS_CAPTURE_REPLAY), C(OPENCL_MAKE_CONTEXT),
    C(D3D11_MAKE_DEVICE), C(D3D12_MAKE_DEVICE),
    C(RING_EVERY_FRAME), C(RING_LATEST_FRAME), C(RING_REPEAT), C(ARG_VALUE), C(ARG_POINTER), C(ARG_SURFACE),
    C(ARG_TEXTURE), C(LAUNCH_INLINE_ONLY), C(LAUNCH_NO_INLINE), C(ELEMENT_U8), C(ELEMENT_U16),
    C(ELEMENT_F16), C(ELEMENT_BF16), C(ELEMENT_F32), C(ELEMENT_U32), C(ELEMENT_I32), C(ELEMENT_I8), C(ELEMENT_I16),
    C(ELEMENT_U64), C(ELEMENT_I64), C(ELEMENT_F64), C(ELEMENT_BOOL), C(ELEMENT_C64), C(ELEMENT_C128), C(MAX_RANK),
    C(FILTER_NEAREST), C(FILTER_BILINEAR), C(FILTER_ANTIALIASED), C(CONVERT_DISTANCE), C(LAYOUT_STRIDED), C(CONVERT_FLIP),
    C(CONVERT_DECODE_SRGB), C(CONVERT_SCALE), C(CONVERT_CLAMP), C(CONVERT_ENCODE_SRGB), C(CHROMA_420),
    C(CHROMA_422), C(CONVERT_FULL_RANGE),
    C(CHROMA_444), C(MATRIX_UNTAGGED), C(MATRIX_BT709), C(MATRIX_FCC), C(MATRIX_BT601_625), C(MATRIX_BT601),
    C(MATRIX_SMPTE240), C(MATRIX_BT2020), C(MATRIX_GBR), C(OUTPUT_RGBA8), C(OUTPUT_RGBA16F),
    C(OUTPUT_PLANES), C(OUTPUT_SEPARATE_PLANES), C(DECODER_LOW_LATENCY), C(DECODER_BYTE_STREAM),
    C(VIDEO_FRAME_DAMAGED), C(PICTURE_THREE_PLANES), C(PICTURE_LOW_BITS), C(VULKAN_INLINE_KERNELS),
    C(CHANNEL_OBSERVE), C(CHANNEL_EARLY_FRAMES), C(PARAMETER_INTEGER), C(PARAMETER_FLOAT)
};
/* clang-format on */

bool constants_add(PyObject *module) {
    PyObject *all = PyDict_New();
    for (size_t i = 0; all && i < sizeof constants / sizeof *constants; i++) {
        PyObject *value = PyLong_FromUnsignedLong(constants[i].value);
        if (!value || PyDict_SetItemString(all, constants[i].name, value) != 0)
            Py_CLEAR(all);
        Py_XDECREF(value);
    }
    bool is_added = all && PyModule_AddObjectRef(module, "constants", all) == 0;
    Py_XDECREF(all);
    return is_added;
}
