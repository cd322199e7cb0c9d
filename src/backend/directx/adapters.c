/* DXGI's adapters, which are the devices of both Direct3Ds. */
#include "directx.h"

#include <string.h>

typedef struct adapter_list {
    IDXGIAdapter1 *handles[GBTI_MAX_DEVICES];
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

static void describe(IDXGIAdapter1 *adapter, const char *driver, gbt_device_info *info) {
    DXGI_ADAPTER_DESC1 desc = {0};
    char name[3 * sizeof desc.Description / sizeof(WCHAR)] = "";
    IDXGIAdapter1_GetDesc1(adapter, &desc);
    WideCharToMultiByte(CP_UTF8, 0, desc.Description, -1, name, sizeof name, NULL, NULL);
    *info = (gbt_device_info){.flags = desc.Flags & DXGI_ADAPTER_FLAG_SOFTWARE ? GBT_DEVICE_SOFTWARE
                                       : desc.DedicatedVideoMemory >= 1U << 30 ? GBT_DEVICE_DISCRETE
                                                                               : 0};
    gbti_copy_text(info->name, sizeof info->name, name);
    gbti_copy_text(info->driver, sizeof info->driver, driver);
    memcpy(info->luid, &desc.AdapterLuid, sizeof info->luid);
}

static size_t memory_of(IDXGIAdapter1 *adapter) {
    DXGI_ADAPTER_DESC1 desc = {0};
    IDXGIAdapter1_GetDesc1(adapter, &desc);
    return desc.DedicatedVideoMemory;
}

/* Holds a reference to each. The largest comes first, since an integrated GPU may pass for a discrete one. */
static gbt_status enumerate(const char *driver, adapter_list *list) {
    static gbti_once once = GBTI_ONCE_INIT;
    IDXGIFactory1 *factory;
    gbti_run_once(&once, load_once);
    if (!create_factory)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "dxgi.dll is missing");
    HRESULT result = create_factory(&IID_IDXGIFactory1, (void **)&factory);
    for (list->count = 0; SUCCEEDED(result) && list->count < GBTI_MAX_DEVICES; list->count++) {
        IDXGIAdapter1 *adapter;
        if (IDXGIFactory1_EnumAdapters1(factory, list->count, &adapter) != S_OK)
            break;
        uint32_t at = list->count;
        for (; at && memory_of(list->handles[at - 1]) < memory_of(adapter); at--)
            list->handles[at] = list->handles[at - 1];
        list->handles[at] = adapter;
    }
    for (uint32_t i = 0; i < list->count; i++)
        describe(list->handles[i], driver, &list->infos[i]);
    if (SUCCEEDED(result))
        gbti_dx_release(factory);
    return list->count ? GBT_OK
                       : GBTI_FAIL(GBT_ERROR_UNSUPPORTED, "DXGI has no adapter; install the GPU's driver");
}

static void let_go(const adapter_list *list) {
    for (uint32_t i = 0; i < list->count; i++)
        gbti_dx_release(list->handles[i]);
}

gbt_status gbti_dx_list_adapters(const char *driver, gbt_device_info *devices, uint32_t capacity,
                                 uint32_t *count) {
    adapter_list list;
    GBTI_TRY(enumerate(driver, &list));
    let_go(&list);
    for (*count = 0; *count < list.count && *count < capacity; ++*count)
        devices[*count] = list.infos[*count];
    return GBT_OK;
}

gbt_status gbti_dx_choose_adapter(gbt_api api, const gbti_device_choice *choice, IDXGIAdapter1 **adapter) {
    adapter_list list;
    uint32_t index;
    GBTI_TRY(enumerate("", &list));
    gbt_status status = gbti_device_choose(api, choice, list.infos, list.count, &index);
    if (status == GBT_OK)
        *adapter = gbti_dx_retain(list.handles[index]);
    let_go(&list);
    return status;
}

gbt_status gbti_dx_describe_adapter(const char *driver, LUID luid, gbt_device_info *info) {
    adapter_list list;
    GBTI_TRY(enumerate(driver, &list));
    let_go(&list);
    *info = (gbt_device_info){"an adapter that DXGI does not list"};
    gbti_copy_text(info->driver, sizeof info->driver, driver);
    memcpy(info->luid, &luid, sizeof info->luid);
    for (uint32_t i = 0; i < list.count; i++)
        if (memcmp(list.infos[i].luid, &luid, sizeof luid) == 0)
            *info = list.infos[i];
    return GBT_OK;
}
