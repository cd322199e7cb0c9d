#ifdef _WIN32
#define INITGUID
#endif
#include "directx.h"

#include <stdlib.h>
#include <string.h>

/* Windows makes no new device while the hub holds the removed one. */
#define AFTER_REMOVAL "; destroy the hub before you make a device again"

/* This is WKPDID_D3DDebugObjectName. */
const GUID gbti_dx_label_key = {0x429B8C22, 0x9188, 0x4B0C, {0x87, 0x42, 0xAC, 0xB0, 0xBF, 0x85, 0xC2, 0x00}};

gbt_status gbti_dx_check(gbt_api api, HRESULT result, const char *call) {
    static const struct {
        uint32_t result;
        gbt_status status;
        const char *name;
    } known[] = {
        {0x80004001, GBT_ERROR_UNSUPPORTED, "E_NOTIMPL"},
        {0x80004002, GBT_ERROR_UNSUPPORTED, "E_NOINTERFACE"},
        {0x8007000E, GBT_ERROR_OUT_OF_MEMORY, "E_OUTOFMEMORY"},
        {0x80070057, GBT_ERROR_DRIVER, "E_INVALIDARG"},
        {0x887A0004, GBT_ERROR_UNSUPPORTED, "DXGI_ERROR_UNSUPPORTED"},
        {0x887A0005, GBT_ERROR_DRIVER, "DXGI_ERROR_DEVICE_REMOVED"},
        {0x887A0006, GBT_ERROR_DRIVER, "DXGI_ERROR_DEVICE_HUNG"},
        {0x887A0007, GBT_ERROR_DRIVER, "DXGI_ERROR_DEVICE_RESET"},
    };
    if (SUCCEEDED(result))
        return GBT_OK;
    bool is_removal = (uint32_t)result >= 0x887A0005 && (uint32_t)result <= 0x887A0007;
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (known[i].result == (uint32_t)result)
            return GBTI_FAIL_DRIVER(known[i].status, api, result, "%s gave %s%s", call, known[i].name,
                                    is_removal ? AFTER_REMOVAL : "");
    return GBTI_FAIL_DRIVER(GBT_ERROR_DRIVER, api, result, "%s gave HRESULT 0x%08x", call, (unsigned)result);
}

void gbti_dx_release(void *object) {
    if (object)
        IUnknown_Release((IUnknown *)object);
}

void *gbti_dx_retain(void *object) {
    IUnknown_AddRef((IUnknown *)object);
    return object;
}

gbt_status gbti_dx_query(gbt_api api, void *object, const IID *id, void *found) {
    void *given = NULL;
    HRESULT result = IUnknown_QueryInterface((IUnknown *)object, id, &given);
    memcpy(found, &(void *){SUCCEEDED(result) ? given : NULL}, sizeof given);
    return gbti_dx_check_memory(api, result, "QueryInterface");
}

gbt_status gbti_dx_expect(gbt_api api, void *object, const IID *id, const char *kind) {
    void *found;
    GBTI_TRY(gbti_dx_query(api, object, id, &found));
    gbti_dx_release(found);
    return found ? GBT_OK : GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "the object is not an %s", kind);
}

gbt_status gbti_dx_has_reached(gbt_api api, uint64_t completed, uint64_t value) {
    if (completed == UINT64_MAX)
        return GBTI_FAIL_DRIVER(GBT_ERROR_DRIVER, api, (HRESULT)0x887A0005,
                                "the device was removed" AFTER_REMOVAL);
    return completed >= value ? GBT_OK : GBT_ERROR_TIMEOUT;
}

gbt_status gbti_dx_check_spec(const gbti_spec *spec) {
    enum {
        LARGEST_SIDE = 16384,
        MOST_SLICES = 2048
    };
    if (spec->usage & GBT_USAGE_HOST_VISIBLE)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "Direct3D cannot share host-visible memory");
    if (gbti_spec_is_linear(spec))
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                         "Direct3D has no linear textures; use a tiled one, or a buffer");
    uint32_t most = spec->shape == GBT_SHAPE_3D ? MOST_SLICES : LARGEST_SIDE;
    if (spec->width > most || spec->height > most || spec->depth > MOST_SLICES || spec->layers > MOST_SLICES)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "the largest texture in Direct3D is %ux%ux%d, for this shape",
                         most, most, MOST_SLICES);
    return GBT_OK;
}

void gbti_dx_move_slice(const gbti_copy *copy, uint32_t texel_size, uint32_t slice, void *rows,
                        uint64_t pitch) {
    uint64_t row = texel_size ? (uint64_t)copy->box.width * texel_size : copy->size;
    uint32_t height = texel_size ? copy->box.height : 1;
    uint8_t *packed = (uint8_t *)copy->staging->data + copy->staging_offset + (uint64_t)slice * height * row;
    for (uint32_t y = 0; y < height; y++, packed += row) {
        uint8_t *native = (uint8_t *)rows + y * pitch;
        memcpy(copy->to_staging ? packed : native, copy->to_staging ? native : packed, row);
    }
}

gbt_status gbti_dx_staging_create(gbti_context *context, void *pages, uint64_t size, gbti_staging **staging) {
    (void)context, (void)pages;
    *staging = malloc(sizeof **staging + size);
    if (!*staging)
        return GBTI_NO_MEMORY();
    **staging = (gbti_staging){.data = *staging + 1, .size = size};
    return GBT_OK;
}

void gbti_dx_staging_destroy(gbti_context *context, gbti_staging *staging) {
    (void)context;
    free(staging);
}

gbt_status gbti_dx_check_desc(uint32_t flags, const void *given, const char *device, uint32_t reserved,
                              const char *type, const char *field) {
    if (flags > 1 || reserved)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "%s has unknown flags, or sets `reserved`", type);
    if (!given == !flags)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "%s needs either a %s or the flag that makes a device", type,
                         field);
    if (given && device)
        return GBTI_FAIL(GBT_ERROR_BAD_ARGUMENT, "%s.device goes with the flag that makes a device", type);
    return GBT_OK;
}
