/* Direct3D 11 cannot copy one plane of a texture, or depth without its stencil. So this file copies such a
 * texture to its twin and back by drawing, in a pipeline state of its own. */
#include "d3d11_backend.h"

#include <d3dcompiler.h>
#include <stdlib.h>

enum {
    OBJECT,
    TWIN,
    SIDES
};

/* A surface is one level of one layer of one plane. */
typedef struct surface {
    ID3D11ShaderResourceView *sources[SIDES];
    ID3D11RenderTargetView *targets[SIDES];
    D3D11_VIEWPORT viewport;
} surface;

struct gbti_d11_redraw {
    /* The draws use this copy if the object lacks a bind flag that they need. */
    ID3D11Resource *scratch;
    uint32_t count;
    surface surfaces[];
};

static const char triangle_source[] = "float4 main(uint index : SV_VertexID) : SV_Position {"
                                      "    float n = index;"
                                      "    return float4(4 * n * (2 - n) - 1, 1 - 2 * n * (n - 1), 0, 1);"
                                      "}";
#define COPY_SOURCE(texture, place) \
    texture " source; float4 main(float4 at : SV_Position) : SV_Target { return source.Load(" place "); }"
static const char *const copy_sources[] = {COPY_SOURCE("Texture2DArray", "int4(at.xy, 0, 0)"),
                                           COPY_SOURCE("Texture2DMSArray<float4>", "int3(at.xy, 0), 0")};

static pD3DCompile compiler;

static void load_compiler(void) {
    void *library = gbti_library_open("d3dcompiler_47.dll");
    if (library)
        compiler = (pD3DCompile)gbti_library_function(library, "D3DCompile");
}

static gbt_status compile(const char *source, const char *profile, ID3DBlob **code) {
    static gbti_once once = GBTI_ONCE_INIT;
    gbti_run_once(&once, load_compiler);
    if (!compiler)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "its copy needs a shader, and d3dcompiler_47.dll is missing");
    ID3DBlob *complaint = NULL;
    gbt_status status = GBT_OK;
    if (FAILED(compiler(source, strlen(source), NULL, NULL, NULL, "main", profile, 0, 0, code, &complaint))) {
        const char *text = complaint ? ID3D10Blob_GetBufferPointer(complaint) : "";
        status = GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                           "d3dcompiler_47.dll cannot compile the shader for its copy: %.*s",
                           (int)strcspn(text, "\n"), text);
    }
    gbti_dx_release(complaint);
    return status;
}

gbt_status gbti_d11_pipeline_make(gbti_d11_context *context, bool is_multisampled) {
    gbti_d11_pipeline *own = &context->pipeline;
    ID3DBlob *code;
    gbt_status status = GBT_OK;
    D3D_FEATURE_LEVEL level = ID3D11Device_GetFeatureLevel(context->device);
    if (!context->device_1 || level < D3D_FEATURE_LEVEL_10_1)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                         "its copy needs Direct3D 11.1, at feature level 10.1 or more");
    if (!own->immediate)
        GBTI_TRY(GBTI_D11(QueryInterface, ID3D11DeviceContext, context->immediate, &IID_ID3D11DeviceContext1,
                          (void **)&own->immediate));
    if (!own->state)
        GBTI_TRY(GBTI_D11(CreateDeviceContextState, ID3D11Device1, context->device_1, 0, &level, 1,
                          D3D11_SDK_VERSION, &IID_ID3D11Device1, NULL, &own->state));
    if (!own->triangle) {
        GBTI_TRY(compile(triangle_source, "vs_4_0", &code));
        status =
            GBTI_D11(CreateVertexShader, ID3D11Device, context->device, ID3D10Blob_GetBufferPointer(code),
                     ID3D10Blob_GetBufferSize(code), NULL, &own->triangle);
        gbti_dx_release(code);
    }
    if (status != GBT_OK || own->copies[is_multisampled])
        return status;
    GBTI_TRY(compile(copy_sources[is_multisampled], is_multisampled ? "ps_4_1" : "ps_4_0", &code));
    status = GBTI_D11(CreatePixelShader, ID3D11Device, context->device, ID3D10Blob_GetBufferPointer(code),
                      ID3D10Blob_GetBufferSize(code), NULL, &own->copies[is_multisampled]);
    gbti_dx_release(code);
    return status;
}

void gbti_d11_pipeline_free(gbti_d11_pipeline *pipeline) {
    void *held[] = {pipeline->copies[0], pipeline->copies[1], pipeline->triangle, pipeline->state,
                    pipeline->immediate};
    for (size_t i = 0; i < sizeof held / sizeof *held; i++)
        gbti_dx_release(held[i]);
}

/* The format of a view picks the plane. */
typedef struct side {
    ID3D11Resource *object;
    DXGI_FORMAT format;
    bool is_multisampled, is_read, is_written;
} side;

static gbt_status view_surface(ID3D11Device *device, const side sides[SIDES], uint32_t level, uint32_t layer,
                               surface *made) {
    for (size_t i = 0; i < SIDES; i++) {
        D3D11_SHADER_RESOURCE_VIEW_DESC source = {sides[i].format, D3D11_SRV_DIMENSION_TEXTURE2DARRAY,
                                                  .Texture2DArray = {level, 1, layer, 1}};
        D3D11_RENDER_TARGET_VIEW_DESC target = {sides[i].format, D3D11_RTV_DIMENSION_TEXTURE2DARRAY,
                                                .Texture2DArray = {level, layer, 1}};
        if (sides[i].is_multisampled)
            source = (D3D11_SHADER_RESOURCE_VIEW_DESC){sides[i].format, D3D11_SRV_DIMENSION_TEXTURE2DMSARRAY,
                                                       .Texture2DMSArray = {layer, 1}};
        if (sides[i].is_read)
            GBTI_TRY(GBTI_D11(CreateShaderResourceView, ID3D11Device, device, sides[i].object, &source,
                              &made->sources[i]));
        if (sides[i].is_written)
            GBTI_TRY(GBTI_D11(CreateRenderTargetView, ID3D11Device, device, sides[i].object, &target,
                              &made->targets[i]));
    }
    return GBT_OK;
}

static gbt_status view_plane(ID3D11Device *device, const gbti_spec *spec, const side sides[SIDES],
                             gbti_d11_redraw *redraw) {
    for (uint32_t i = 0; i < spec->levels * spec->layers; i++) {
        gbti_box all = gbti_spec_level(spec, i % spec->levels);
        surface *made = &redraw->surfaces[redraw->count++];
        made->viewport = (D3D11_VIEWPORT){0, 0, (float)all.width, (float)all.height, 0, 1};
        GBTI_TRY(view_surface(device, sides, i % spec->levels, i / spec->levels, made));
    }
    return GBT_OK;
}

gbt_status gbti_d11_redraw_prepare(gbti_d11_view *view) {
    const gbti_d11_context *context = gbti_d11_context_of(view->base.context);
    const gbti_spec *spec = view->base.spec;
    D3D11_TEXTURE2D_DESC desc;
    ID3D11Texture2D_GetDesc((ID3D11Texture2D *)view->object, &desc);
    gbti_d11_redraw *redraw = view->redraw =
        calloc(1, sizeof *redraw + (size_t)GBT_MAX_PLANES * spec->levels * spec->layers * sizeof(surface));
    if (!redraw)
        return GBTI_NO_MEMORY();
    const gbti_dx_depth *depth = gbti_dx_depth_of(desc.Format);
    UINT needed = D3D11_BIND_SHADER_RESOURCE | (depth ? 0 : D3D11_BIND_RENDER_TARGET);
    if (needed & ~desc.BindFlags) {
        desc.Format = depth ? depth->typeless : desc.Format;
        desc.BindFlags = needed | (depth ? D3D11_BIND_DEPTH_STENCIL : 0);
        desc.MiscFlags = desc.CPUAccessFlags = 0;
        GBTI_TRY(GBTI_D11(CreateTexture2D, ID3D11Device, context->device, &desc, NULL,
                          (ID3D11Texture2D **)&redraw->scratch));
    }
    for (const gbti_view *twin = view->base.twin; twin; twin = twin->next_plane) {
        DXGI_FORMAT format = (DXGI_FORMAT)twin->spec->format->dxgi;
        side sides[] = {{redraw->scratch ? redraw->scratch : view->object, depth ? depth->readable : format,
                         view->is_multisampled, true, !depth},
                        {((const gbti_d11_view *)twin)->object, format, false, !depth, true}};
        GBTI_TRY(view_plane(context->device, twin->spec, sides, redraw));
    }
    return GBT_OK;
}

static void draw_surfaces(const gbti_d11_context *context, const gbti_d11_view *view, bool to_twin) {
    ID3D11DeviceContext *immediate = context->immediate;
    ID3D11DeviceContext_IASetPrimitiveTopology(immediate, D3D11_PRIMITIVE_TOPOLOGY_TRIANGLELIST);
    ID3D11DeviceContext_VSSetShader(immediate, context->pipeline.triangle, NULL, 0);
    ID3D11DeviceContext_PSSetShader(immediate, context->pipeline.copies[view->is_multisampled], NULL, 0);
    for (uint32_t i = 0; i < view->redraw->count; i++) {
        const surface *each = &view->redraw->surfaces[i];
        ID3D11DeviceContext_OMSetRenderTargets(immediate, 1, &each->targets[to_twin ? TWIN : OBJECT], NULL);
        ID3D11DeviceContext_PSSetShaderResources(immediate, 0, 1, &each->sources[to_twin ? OBJECT : TWIN]);
        ID3D11DeviceContext_RSSetViewports(immediate, 1, &each->viewport);
        ID3D11DeviceContext_Draw(immediate, 3, 0);
    }
    ID3D11DeviceContext_OMSetRenderTargets(immediate, 0, NULL, NULL);
    ID3D11DeviceContext_PSSetShaderResources(immediate, 0, 1, &(ID3D11ShaderResourceView *){NULL});
}

void gbti_d11_redraw_run(const gbti_d11_view *view, bool to_twin) {
    const gbti_d11_context *context = gbti_d11_context_of(view->base.context);
    ID3D11Resource *scratch = view->redraw->scratch;
    ID3DDeviceContextState *callers;
    ID3D11Multithread_Enter(context->protection); /* No other thread may see the library's state. */
    ID3D11DeviceContext1_SwapDeviceContextState(context->pipeline.immediate, context->pipeline.state,
                                                &callers);
    if (scratch && to_twin)
        ID3D11DeviceContext_CopyResource(context->immediate, scratch, view->object);
    draw_surfaces(context, view, to_twin);
    if (scratch && !to_twin)
        ID3D11DeviceContext_CopyResource(context->immediate, view->object, scratch);
    ID3D11DeviceContext1_SwapDeviceContextState(context->pipeline.immediate, callers, NULL);
    ID3D11Multithread_Leave(context->protection);
    gbti_dx_release(callers);
}

void gbti_d11_redraw_free(gbti_d11_redraw *redraw) {
    if (!redraw)
        return;
    for (const surface *each = redraw->surfaces; each < redraw->surfaces + redraw->count; each++) {
        for (size_t i = 0; i < SIDES; i++) {
            gbti_dx_release(each->sources[i]);
            gbti_dx_release(each->targets[i]);
        }
    }
    gbti_dx_release(redraw->scratch);
    free(redraw);
}
