/* The Direct3D 11 port, on Windows. <d3d11.h> need not be included.
 *
 * The port is the device's immediate context. The library copies and waits through it from other threads too,
 * so it turns on the device's multithread protection while it is attached. It changes no pipeline state. */
#ifndef GPUBATON_D3D11_H
#define GPUBATON_D3D11_H

#include <gpubaton/adopt.h>
#include <gpubaton/fence.h>

#ifdef __cplusplus
extern "C" {
#endif

struct ID3D11Buffer;
struct ID3D11Device;
struct ID3D11DeviceContext;
struct ID3D11Fence;
struct ID3D11Resource;

enum {
    GBT_D3D11_MAKE_DEVICE = 1 << 0 /* it lives as long as the port */
};

typedef struct gbt_d3d11_desc {
    uint32_t struct_size;
    uint32_t flags;                      /* GBT_D3D11_* */
    struct ID3D11DeviceContext *context; /* the immediate one. It gives the device; both are retained. */
    const char *device;                  /* with GBT_D3D11_MAKE_DEVICE: part of a name; default: the hub's */
    const char *label;
    uint32_t timeout_ms;
    uint32_t reserved;
} gbt_d3d11_desc;

GBT_EXPORT gbt_status gbt_d3d11_attach(gbt_hub *hub, const gbt_d3d11_desc *desc, gbt_port **port);

/* None of these adds a reference. Views never change, and can be fetched without holding the resource. Each
 * returns NULL and sets the error if it fails. */
GBT_EXPORT struct ID3D11Device *gbt_d3d11_device(gbt_port *port);
GBT_EXPORT struct ID3D11DeviceContext *gbt_d3d11_context(gbt_port *port);
/* With only GBT_USAGE_UNIFORM it is a constant buffer; with only GBT_USAGE_STORAGE and a stride, a structured
 * one; otherwise it takes raw views. Direct3D 11 allows no buffer to be two of these. */
GBT_EXPORT struct ID3D11Buffer *gbt_d3d11_buffer(gbt_port *port, gbt_resource buffer);
/* An ID3D11Texture1D, 2D or 3D, by its shape. */
GBT_EXPORT struct ID3D11Resource *gbt_d3d11_texture(gbt_port *port, gbt_resource texture);
GBT_EXPORT struct ID3D11Resource *gbt_d3d11_plane(gbt_port *port, gbt_resource texture, uint32_t plane);

/* See adopt.h. A buffer or texture of D3D11_USAGE_DEFAULT. The library holds a reference until `done`.
 *
 * If it has a keyed mutex, release that with key 0 before the call. Each hold then takes it with key 0, in
 * Direct3D 11, CUDA or OpenGL. The acquire may be GBT_ERROR_TIMEOUT or, on this port and if the mutex's
 * holder has gone, GBT_ERROR_PEER_LOST. */
GBT_EXPORT gbt_status gbt_d3d11_adopt(gbt_port *port, struct ID3D11Resource *object,
                                      const gbt_adopt_desc *desc, gbt_resource *resource);

/* Makes a gbt_fence that has the same value as yours, which needs D3D11_FENCE_FLAG_SHARED. Like an imported
 * one, it can be waited for before its signal is submitted. */
GBT_EXPORT gbt_status gbt_d3d11_adopt_fence(gbt_port *port, struct ID3D11Fence *object, const char *label,
                                            gbt_fence **fence);

#ifdef __cplusplus
}
#endif
#endif
