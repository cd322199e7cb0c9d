/* Direct3D for programs: on Linux, Direct3D 12 through vkd3d's headers. */
#pragma once

#define COBJMACROS
#ifdef _WIN32
#include <windows.h>

#include <d3d11_4.h>
#include <d3d12.h>
#include <dxgi1_2.h>
#else
#include <vkd3d_windows.h>

#include <vkd3d_d3d12.h>
#endif

#include <gpubaton/d3d11.h>
#include <gpubaton/d3d12.h>

#include "support/texels.h"

/* Calls a method, or dies. */
#define COM(object, method, ...) com_must((object)->lpVtbl->method(object, __VA_ARGS__), #method)
void com_must(HRESULT result, const char *call);
/* Of any interface; it suits gbt_done_fn. NULL is ignored. */
void com_release(void *object);

/* From DXGI's own header; DXGI_FORMAT_UNKNOWN for one with planes. */
DXGI_FORMAT dxgi_format_of(gbt_format format);

/* A texture is given with every field filled in; where it is NULL, the object is a buffer of `size` bytes. */
D3D12_RESOURCE_DESC d3d12_desc_of(const gbt_texture_desc *texture, uint64_t size);
/* In COMMON, or the one state that its heap allows. */
ID3D12Resource *d3d12_object_create(ID3D12Device *device, D3D12_RESOURCE_DESC desc, D3D12_HEAP_TYPE heap,
                                    D3D12_HEAP_FLAGS flags);
void d3d12_transition(ID3D12GraphicsCommandList *list, ID3D12Resource *object, D3D12_RESOURCE_STATES from,
                      D3D12_RESOURCE_STATES to);
/* The list keeps its allocator alive. */
ID3D12GraphicsCommandList *d3d12_begin(ID3D12Device *device);
void d3d12_execute(ID3D12CommandQueue *queue, ID3D12GraphicsCommandList *list);
void d3d12_finish(ID3D12CommandQueue *queue);

#ifdef _WIN32
/* NULL if the device has no such texture. */
ID3D11Resource *d3d11_object_create(ID3D11Device *device, const gbt_texture_desc *texture, uint64_t size,
                                    D3D11_USAGE usage, UINT misc_flags);
#endif
