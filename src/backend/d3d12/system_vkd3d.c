/* Direct3D 12 on Linux. vkd3d has no shared handles, but it is Vulkan underneath: a context on its VkDevice
 * imports the images and semaphores, and a port on its VkQueue does the waiting and signalling. */
#include "d3d12_backend.h"

#include <gpubaton/vulkan.h>
#include <stdio.h>
#include <stdlib.h>

/* clang-format off */
#define FUNCTIONS(X) \
    X(acquire_vk_queue) X(create_device) X(create_image_resource) X(create_instance) X(get_vk_device) \
    X(get_vk_physical_device) X(get_vk_queue_family_index) X(instance_decref) X(instance_from_device) \
    X(instance_get_vk_instance) X(release_vk_queue)
/* clang-format on */
#define DECLARE(name) PFN_vkd3d_##name name;
static struct {
    bool loaded;
    FUNCTIONS(DECLARE)
} vkd3d;

/* Marks a device that was made here, with its gbt_vulkan_requirements. */
static const GUID made_here = {0x67707562, 0x6174, 0x6F6E, {0x9A, 0x41, 0x5C, 0x0E, 0xD3, 0xD1, 0x20, 0x01}};

static void load_once(void) {
    void *library = gbti_library_open("libvkd3d.so.1");
    if (!library)
        return;
    vkd3d.loaded = true;
#define LOAD(name)                                                                 \
    vkd3d.name = (PFN_vkd3d_##name)gbti_library_function(library, "vkd3d_" #name); \
    vkd3d.loaded &= vkd3d.name != NULL;
    FUNCTIONS(LOAD)
}

static gbt_status load(void) {
    static gbti_once once = GBTI_ONCE_INIT;
    gbti_run_once(&once, load_once);
    return vkd3d.loaded ? GBT_OK
                        : GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                                    "libvkd3d.so.1 is missing; on Linux, Direct3D 12 needs vkd3d");
}

static const gbti_backend *vulkan(void) {
    return gbti_backend_for(GBT_API_VULKAN);
}

static void name_driver(gbt_device_info *device) {
    gbt_device_info beneath = *device;
    snprintf(device->driver, sizeof device->driver, "vkd3d on %.110s", beneath.driver);
}

gbt_status gbti_d12_list_devices(gbt_device_info *devices, uint32_t capacity, uint32_t *count) {
    GBTI_TRY(load());
    GBTI_TRY(vulkan()->port->list_devices(devices, capacity, count));
    for (uint32_t i = 0; i < *count; i++)
        name_driver(&devices[i]);
    return GBT_OK;
}

static HRESULT signal_event(HANDLE event) {
    (void)event;
    return E_NOTIMPL;
}

static gbt_status make_on(struct vkd3d_instance *instance, const gbti_device_choice *choice,
                          ID3D12Device **device) {
    gbt_vulkan_requirements needs;
    void *physical;
    GBTI_TRY(vulkan()->vkd3d_interop->choose_device(vkd3d.instance_get_vk_instance(instance), choice,
                                                    &physical, &needs));
    struct vkd3d_device_create_info info = {VKD3D_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                            .minimum_feature_level = D3D_FEATURE_LEVEL_11_0,
                                            instance,
                                            .vk_physical_device = physical,
                                            needs.extensions,
                                            needs.extension_count};
    GBTI_TRY(gbti_dx_check(GBT_API_D3D12, vkd3d.create_device(&info, &IID_ID3D12Device, (void **)device),
                           "vkd3d_create_device"));
    return GBTI_D12(SetPrivateData, ID3D12Device, *device, &made_here, sizeof needs, &needs);
}

gbt_status gbti_d12_make_device(gbti_d12_context *context, const gbti_device_choice *choice) {
    gbti_function loader;
    struct vkd3d_instance *instance;
    GBTI_TRY(load());
    GBTI_TRY(vulkan()->vkd3d_interop->get_loader(&loader));
    struct vkd3d_instance_create_info info = {VKD3D_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, NULL, signal_event,
                                              .wchar_size = sizeof(WCHAR), (PFN_vkGetInstanceProcAddr)loader};
    GBTI_TRY(gbti_dx_check(GBT_API_D3D12, vkd3d.create_instance(&info, &instance), "vkd3d_create_instance"));
    gbt_status status = make_on(instance, choice, &context->device);
    vkd3d.instance_decref(instance);
    return status;
}

gbt_status gbti_d12_state_capabilities(gbti_d12_context *context) {
    gbti_context *base = &context->base;
    gbt_vulkan_requirements needs;
    UINT size = sizeof needs;
    GBTI_TRY(load());
    if (FAILED(ID3D12Device_GetPrivateData(context->device, &made_here, &size, &needs))) {
        base->device = (gbt_device_info){.name = "a vkd3d device", .driver = "vkd3d"};
        base->caps.memory_reason = base->caps.sync_reason =
            "vkd3d shares only on a device from GBT_D3D12_MAKE_DEVICE; make your queue on that";
        return GBT_OK;
    }
    ID3D12CommandQueue *direct;
    GBTI_TRY(gbti_d12_make_queue(context, &direct));
    context->family = vkd3d.get_vk_queue_family_index(direct);
    gbti_dx_release(direct);
    gbt_vulkan_desc desc = {.instance =
                                vkd3d.instance_get_vk_instance(vkd3d.instance_from_device(context->device)),
                            .physical_device = vkd3d.get_vk_physical_device(context->device),
                            .device = vkd3d.get_vk_device(context->device),
                            .queue_family = context->family,
                            .extension_count = needs.extension_count,
                            .extensions = needs.extensions};
    GBTI_TRY(vulkan()->vkd3d_interop->open(&desc, &context->beneath));
    const gbti_context *beneath = context->beneath;
    base->device = beneath->device;
    name_driver(&base->device);
    base->caps.imports = beneath->caps.imports;
    base->caps.shares_timelines = beneath->caps.shares_timelines;
    base->caps.shares_binaries = beneath->caps.shares_binaries;
    base->caps.sync_reason = beneath->caps.sync_reason;
    base->caps.texture_reads_are_exclusive = beneath->caps.texture_reads_are_exclusive;
    return GBT_OK;
}

gbt_status gbti_d12_check_import(const gbti_d12_context *context, const gbti_spec *spec,
                                 const gbti_allocation *allocation) {
    if (!spec->format)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "vkd3d shares textures, and cannot take a buffer");
    if (allocation->copy_reason || allocation->lacks & GBT_USAGE_SAMPLED)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                         "vkd3d takes only an image that can be sampled, and copied both ways");
    return vulkan()->memory->check_view(context->beneath, spec, allocation, GBTI_HANDLE_OPAQUE);
}

gbt_status gbti_d12_import(gbti_d12_context *context, const gbti_spec *spec, gbti_allocation *allocation,
                           const gbti_handle *handle, gbti_d12_view *view) {
    GBTI_TRY(vulkan()->memory->import_memory(context->beneath, spec, allocation, handle, &view->beneath));
    *view->beneath = (gbti_view){
        .context = context->beneath, .spec = spec, .allocation = allocation, .serial = gbti_next_serial()};
    /* vkd3d draws into a volume through a flag that the image lacks. */
    gbt_usage lacks = allocation->lacks | (spec->shape == GBT_SHAPE_3D ? GBT_USAGE_RENDER_TARGET : 0);
    struct vkd3d_image_resource_create_info info = {VKD3D_STRUCTURE_TYPE_IMAGE_RESOURCE_CREATE_INFO, NULL,
                                                    vulkan()->vkd3d_interop->image_of(view->beneath),
                                                    gbti_d12_describe(spec, lacks)};
    return gbti_dx_check(GBT_API_D3D12, vkd3d.create_image_resource(context->device, &info, &view->object),
                         "vkd3d_create_image_resource");
}

gbt_status gbti_d12_export(gbti_context *context, void *object, gbti_os_handle *handle) {
    (void)context, (void)object;
    *handle = -1;
    return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "vkd3d has no shared handles");
}

gbt_status gbti_d12_semaphore_import(gbti_context *context, bool binary, gbti_os_handle handle,
                                     void **semaphore) {
    return vulkan()->semaphores->import_handle(gbti_d12_context_of(context)->beneath, binary, handle,
                                               semaphore);
}

void gbti_d12_semaphore_destroy(gbti_context *context, void *semaphore) {
    vulkan()->semaphores->destroy(gbti_d12_context_of(context)->beneath, semaphore);
}

static void lock_queue(void *queue) {
    vkd3d.acquire_vk_queue(queue);
}

static void unlock_queue(void *queue) {
    vkd3d.release_vk_queue(queue);
}

gbt_status gbti_d12_open_sync(gbt_port *port) {
    gbti_d12_port *own = port->native;
    const gbti_d12_context *context = gbti_d12_context_of(port->context);
    if (!context->beneath)
        return GBT_OK;
    if (vkd3d.get_vk_queue_family_index(own->queue) != context->family)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "on vkd3d and this GPU, the port needs a direct queue");
    gbt_vulkan_desc desc = {.queue = vkd3d.acquire_vk_queue(own->queue),
                            .lock_queue = lock_queue,
                            .unlock_queue = unlock_queue,
                            .queue_user = own->queue};
    unlock_queue(own->queue);
    gbt_port *beneath = calloc(1, sizeof *beneath);
    if (!beneath)
        return GBTI_NO_MEMORY();
    beneath->hub = port->hub;
    beneath->context = context->beneath;
    beneath->semaphore = port->semaphore;
    gbt_status status = vulkan()->port->open(beneath, &desc);
    if (status != GBT_OK) {
        free(beneath);
        return status;
    }
    own->beneath = beneath;
    /* Now, as a hand-off that failed for want of them would lose the port. */
    return gbti_scratch_reserve(&beneath->claims, 0) && gbti_scratch_reserve(&beneath->scratch, 0)
               ? GBT_OK
               : GBT_ERROR_OUT_OF_MEMORY;
}

/* The same hand-off for the images beneath, which are in GENERAL when their resources are in COMMON. */
static gbt_status pass_beneath(gbt_port *port, const gbti_batch *batch,
                               gbt_status (*half)(gbt_port *, const gbti_batch *)) {
    gbt_port *beneath = ((gbti_d12_port *)port->native)->beneath;
    if (!beneath)
        return GBT_OK;
    gbti_batch own = *batch;
    own.claims = gbti_scratch_reserve(&beneath->claims,
                                      (size_t)batch->claim_count * GBTI_MAX_PLANES * sizeof *own.claims);
    own.claim_count = 0;
    if (!own.claims)
        return GBT_ERROR_OUT_OF_MEMORY;
    for (const gbti_claim *claim = batch->claims; claim < batch->claims + batch->claim_count; claim++) {
        for (const gbti_view *plane = claim->view->twin ? claim->view->twin : claim->view; plane;
             plane = plane->next_plane) {
            gbti_view *image = ((const gbti_d12_view *)plane)->beneath;
            if (image)
                own.claims[own.claim_count++] =
                    (gbti_claim){.view = image, .access = claim->access, .first_use = claim->first_use};
        }
    }
    return half(beneath, &own);
}

gbt_status gbti_d12_enter(gbt_port *port, const gbti_batch *batch) {
    return pass_beneath(port, batch, vulkan()->port->acquire);
}

gbt_status gbti_d12_leave(gbt_port *port, const gbti_batch *batch) {
    return pass_beneath(port, batch, vulkan()->port->release);
}
