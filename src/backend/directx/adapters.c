/* DXGI's adapters, which are the devices of both Direct3Ds. */
#include "directx.h"

#include <string.h>

typedef struct adapter_list {
    IDXGIAdapter1 *handles[GBTI_MAX_DEVICES];
    size_t memories[GBTI_MAX_DEVICES];
    gbt_device_info infos[GBTI_MAX_DEVICES];
    uint32_t count;
} adapter_list;

typedef HRESULT(WINAPI *factory_maker)(const IID *id, void **factory);
static factory_maker create_factory;

static void load_once(void) {
    void *library = gbti_library_open("dxgi.dll");
    if (library)
        create_factory = (factory_maker)gbti_library_function(library, "CreateDXGIFactory1");
}

static void describe(gbt_api api, const DXGI_ADAPTER_DESC1 *desc, gbt_device_info *info) {
    char name[3 * sizeof desc->Description / sizeof(WCHAR)] = "";
    WideCharToMultiByte(CP_UTF8, 0, desc->Description, -1, name, sizeof name, NULL, NULL);
    *info = (gbt_device_info){.flags = desc->Flags & DXGI_ADAPTER_FLAG_SOFTWARE ? GBT_DEVICE_SOFTWARE
                                       : desc->DedicatedVideoMemory >= 1U << 30 ? GBT_DEVICE_DISCRETE
                                                                                : 0};
    gbti_copy_text(info->name, sizeof info->name, name);
    gbti_copy_text(info->driver, sizeof info->driver, api == GBT_API_D3D11 ? "Direct3D 11" : "Direct3D 12");
    memcpy(info->luid, &desc->AdapterLuid, sizeof info->luid);
}

static void let_go(const adapter_list *list) {
    for (uint32_t i = 0; i < list->count; i++)
        gbti_dx_release(list->handles[i]);
}

/* The largest comes first, since an integrated GPU may pass for a discrete one. */
static gbt_status insert(gbt_api api, IDXGIAdapter1 *adapter, adapter_list *list) {
    DXGI_ADAPTER_DESC1 desc;
    GBTI_TRY(gbti_dx_check(api, IDXGIAdapter1_GetDesc1(adapter, &desc), "GetDesc1"));
    uint32_t at = list->count++;
    for (; at && list->memories[at - 1] < desc.DedicatedVideoMemory; at--) {
        list->handles[at] = list->handles[at - 1];
        list->memories[at] = list->memories[at - 1];
        list->infos[at] = list->infos[at - 1];
    }
    list->handles[at] = gbti_dx_retain(adapter);
    list->memories[at] = desc.DedicatedVideoMemory;
    describe(api, &desc, &list->infos[at]);
    return GBT_OK;
}

static gbt_status insert_all(gbt_api api, IDXGIFactory1 *factory, adapter_list *list) {
    while (list->count < GBTI_MAX_DEVICES) {
        IDXGIAdapter1 *adapter;
        HRESULT result = IDXGIFactory1_EnumAdapters1(factory, list->count, &adapter);
        if (result != S_OK)
            return gbti_dx_check_memory(api, result, "EnumAdapters1");
        gbt_status status = insert(api, adapter, list);
        gbti_dx_release(adapter);
        GBTI_TRY(status);
    }
    return GBT_OK;
}

/* On success, holds a reference to each. */
static gbt_status enumerate(gbt_api api, adapter_list *list) {
    static gbti_once once = GBTI_ONCE_INIT;
    IDXGIFactory1 *factory = NULL;
    gbti_run_once(&once, load_once);
    if (!create_factory)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "dxgi.dll is missing");
    GBTI_TRY(gbti_dx_check_memory(api, create_factory(&IID_IDXGIFactory1, (void **)&factory),
                                  "CreateDXGIFactory1"));
    list->count = 0;
    gbt_status status = factory ? insert_all(api, factory, list) : GBT_OK;
    gbti_dx_release(factory);
    if (status != GBT_OK)
        let_go(list);
    else if (!list->count)
        status = GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "DXGI has no adapter; install the GPU's driver");
    return status;
}

gbt_status gbti_dx_list_adapters(gbt_api api, gbt_device_info *devices, uint32_t capacity, uint32_t *count) {
    adapter_list list;
    GBTI_TRY(enumerate(api, &list));
    let_go(&list);
    for (*count = 0; *count < list.count && *count < capacity; ++*count)
        devices[*count] = list.infos[*count];
    return GBT_OK;
}

gbt_status gbti_dx_choose_adapter(gbt_api api, const gbti_device_choice *choice, IDXGIAdapter1 **adapter) {
    adapter_list list;
    uint32_t index;
    GBTI_TRY(enumerate(api, &list));
    gbt_status status = gbti_device_choose(api, choice, list.infos, list.count, &index);
    if (status == GBT_OK)
        *adapter = gbti_dx_retain(list.handles[index]);
    let_go(&list);
    return status;
}

gbt_status gbti_dx_describe_adapter(gbt_api api, LUID luid, gbt_device_info *info) {
    adapter_list list;
    GBTI_TRY(enumerate(api, &list));
    let_go(&list);
    describe(api, &(DXGI_ADAPTER_DESC1){L"an adapter that DXGI does not list", .AdapterLuid = luid}, info);
    for (uint32_t i = 0; i < list.count; i++)
        if (memcmp(list.infos[i].luid, &luid, sizeof luid) == 0)
            *info = list.infos[i];
    return GBT_OK;
}
