/* What Direct3D 11 and 12 have in common: COM, DXGI's formats, and on Windows its adapters. */
#pragma once

#define COBJMACROS
#ifdef _WIN32
#include <windows.h>

#include <d3d11_4.h>
#include <d3d12.h>
#include <dxgi1_2.h>
#else
#define VKD3D_NO_PROTOTYPES
#include <vkd3d_windows.h>
/* Private, so that the static library does not clash with a program's own. */
#undef DEFINE_GUID
#define DEFINE_GUID(name, a, b, c, ...) \
    static const GUID name __attribute__((unused)) = {a, b, c, {__VA_ARGS__}}
#include <vkd3d_d3d12.h>

#include <vkd3d.h>
#endif

#include <string.h>

#include "backend/core_calls.h"

/* ---- directx.c ---- */

gbt_status gbti_dx_check(gbt_api api, HRESULT result, const char *call);
/* For a call that may be refused with one error or another. Running out of memory is no refusal. */
static inline gbt_status gbti_dx_check_memory(gbt_api api, HRESULT result, const char *call) {
    return result == E_OUTOFMEMORY ? gbti_dx_check(api, result, call) : GBT_OK;
}
/* Of any interface. NULL is ignored. */
void gbti_dx_release(void *object);
void *gbti_dx_retain(void *object);
/* This function names an ID3D11DeviceChild or an ID3D12Object for PIX, RenderDoc and the debug layers. */
#define GBTI_DX_SET_LABEL(kind, object, label)                   \
    (kind##_SetPrivateData(object, &gbti_dx_label_key, 0, NULL), \
     kind##_SetPrivateData(object, &gbti_dx_label_key, (UINT)strlen(label), label))
extern const GUID gbti_dx_label_key;
/* `found` points at a pointer, which is NULL afterwards if there is no such interface. */
gbt_status gbti_dx_query(gbt_api api, void *object, const IID *id, void *found);
/* A view or a device in a resource's place would crash at its first method. */
#define GBTI_DX_EXPECT(api, object, kind) gbti_dx_expect(api, object, &IID_##kind, #kind)
gbt_status gbti_dx_expect(gbt_api api, void *object, const IID *id, const char *kind);
/* From a fence's value: a bare GBT_ERROR_TIMEOUT, or the error for a device that was removed. */
gbt_status gbti_dx_has_reached(gbt_api api, uint64_t completed, uint64_t value);

/* The fields of an attach: `given` is the caller's queue or context. */
gbt_status gbti_dx_check_desc(uint32_t flags, const void *given, const char *device, uint32_t reserved,
                              const char *type, const char *field);

/* What no Direct3D texture can be. */
gbt_status gbti_dx_check_spec(const gbti_spec *spec);
/* Direct3D wants a pitch of its own, so staging memory is plain memory. A copy to it ends on the CPU, in the
 * port_wait that finds it done. */
gbt_status gbti_dx_staging_create(gbti_context *context, void *pages, uint64_t size, gbti_staging **staging);
void gbti_dx_staging_destroy(gbti_context *context, gbti_staging *staging);
/* Moves one slice of a copy's box between its packed place in staging memory and rows `pitch` apart. A
 * buffer's has no texel size. */
void gbti_dx_move_slice(const gbti_copy *copy, uint32_t texel_size, uint32_t slice, void *rows,
                        uint64_t pitch);

/* ---- formats.c ---- */

/* A texture's shape and extent as Direct3D gives them; `depth` is of a volume, and otherwise counts layers.
 */
typedef struct gbti_dx_texture {
    DXGI_FORMAT format;
    uint32_t dimensions, width, height, depth, levels, samples;
    bool is_cube, is_depth;
} gbti_dx_texture;
/* A shader reads the depth of `typed` or `typeless` as `readable`, and the other APIs get it as `shared`. */
typedef struct gbti_dx_depth {
    DXGI_FORMAT typed, typeless, readable, shared;
    bool has_stencil;
} gbti_dx_depth;
/* The result is NULL if no depth target can have the format. */
const gbti_dx_depth *gbti_dx_depth_of(DXGI_FORMAT format);
void gbti_dx_take_depth_as_colour(const gbti_dx_depth *depth, gbti_dx_texture *texture,
                                  gbti_foreign *foreign);
/* This function describes an adopted texture, or refuses its format by name. A typeless one is read as
 * `wanted`. A texture that only a copy can share gets its reason. */
gbt_status gbti_dx_read_texture(const gbti_dx_texture *texture, gbt_format wanted, gbti_foreign *foreign);
bool gbti_dx_can_read_as(DXGI_FORMAT own, const gbti_format *format);
bool gbti_dx_is_typeless(DXGI_FORMAT format);

/* ---- adapters.c ---- */

#ifdef _WIN32
gbt_status gbti_dx_list_adapters(gbt_api api, gbt_device_info *devices, uint32_t capacity, uint32_t *count);
/* Gives a reference. */
gbt_status gbti_dx_choose_adapter(gbt_api api, const gbti_device_choice *choice, IDXGIAdapter1 **adapter);
gbt_status gbti_dx_describe_adapter(gbt_api api, LUID luid, gbt_device_info *info);
#endif
