/* Makes a Python function of each line of calls.inc. */
#include "invoke.h"

#include <gpubaton/channel.h>
#include <gpubaton/convert.h>
#include <gpubaton/cuda.h>
#include <gpubaton/d3d11.h>
#include <gpubaton/d3d12.h>
#include <gpubaton/fence.h>
#include <gpubaton/graph.h>
#include <gpubaton/host.h>
#include <gpubaton/opencl.h>
#include <gpubaton/opengl.h>
#include <gpubaton/pool.h>
#include <gpubaton/ring.h>
#include <gpubaton/video.h>
#include <gpubaton/vulkan.h>

#include "cuda_services.h"
#include "display/window.h"
#include "paint/paint.h"
#include "records.h"

enum {
    MOST_DEVICES = 64,
    MOST_CHANNELS = 512
};

static gbt_status text(const char *value, const char **out) {
    *out = value;
    return GBT_OK;
}

static gbt_status number(uint64_t value, uint64_t *out) {
    *out = value;
    return GBT_OK;
}

static gbt_status nonzero(uint64_t value, uint64_t *out) {
    *out = value;
    return value ? GBT_OK : gbt_last_error()->status;
}

/* The entries that are left over have no name. */
static gbt_status list_devices(gbt_api api, gbt_device_info *devices) {
    return gbt_device_list(api, devices, MOST_DEVICES, &(uint32_t){0});
}

/* The same. */
static gbt_status list_channels(gbt_channel_info *channels) {
    uint32_t count;
    gbt_status status = gbt_channel_list(channels, MOST_CHANNELS, &count);
    if (status == GBT_OK && count > MOST_CHANNELS)
        return fail(GBT_ERROR_UNSUPPORTED, 0, "there are %u channels, and Python lists at most %d", count,
                    MOST_CHANNELS);
    return status;
}

static gbt_status open_window(const char *glfw, const char *title, extent size, window **shown) {
    window_desc desc = {.api = GBT_API_OPENGL,
                        .glfw = glfw,
                        .title = title,
                        .size = size,
                        .background[3] = 1,
                        .has_sharp_pixels = true};
    const char *why_not;
    *shown = window_create(&desc, &why_not);
    return *shown ? GBT_OK : fail(GBT_ERROR_UNSUPPORTED, 0, "no window can be opened: %s", why_not);
}

#define P(index) given[index].pointer
#define N(index) given[index].u64
#define U(index) given[index].u32
#define I(index) given[index].i64
#define COUNT(index) given[index].count
#define SIZE(index) given[index].size
#define NONZERO(accessor, index) nonzero((uintptr_t)(accessor), P(index))

#define CALL(name, expression, ...)                       \
    static gbt_status run_##name(const argument *given) { \
        return expression;                                \
    }
#include "calls.inc"
#undef CALL

#define STRING TYPE(TEXT, sizeof(char *))
#define A(kind) HANDLE_OF(kind)
#define EVEN_CLOSED(kind) TYPE(HANDLE, .handle = (kind), .worst = CLOSED)
#define ENDS(kind) TYPE(HANDLE, .handle = (kind), .worst = GONE)
#define OUT(element) TYPE(OUTPUT, sizeof(void *), element)
#define NEW(kind) OUT(HANDLE_OF(kind))

#define CALL(name, expression, ...) {#name, run_##name, {__VA_ARGS__}},
static call calls[] = {
#include "calls.inc"
    {0}};

bool calls_add(PyObject *module) {
    for (call *each = calls; each->name; each++)
        if (!call_add(module, each))
            return false;
    return true;
}
