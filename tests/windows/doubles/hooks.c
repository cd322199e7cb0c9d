/* How the doubles get between gpubaton.dll and the drivers: they answer its GetProcAddress. */
#include <string.h>

#include "doubles.h"

static HMODULE own_module;

void breach(const char *rule, const char *where) {
    die("a double's rule was broken in %s: %s", where, rule);
}

double_controls *doubles(void) {
    static double_controls controls;
    return &controls;
}

void doubles_reset(void) {
    *doubles() = (double_controls){0};
    cuda_reset();
    d3d11_reset();
    mirrors_expect_none();
    handles_reset();
}

function replace(const replacement *list, const char *name, function real) {
    while (list->name && strcmp(list->name, name) != 0)
        list++;
    if (list->real && real)
        memcpy(list->real, &real, sizeof real);
    return list->name ? list->own : real;
}

void patch(const void *slot, function own, void *real) {
    DWORD protection;
    if (memcmp(real, &(function){NULL}, sizeof own) != 0)
        return;
    RULE(VirtualProtect((void *)slot, sizeof own, PAGE_EXECUTE_READWRITE, &protection));
    memcpy(real, slot, sizeof own);
    memcpy((void *)slot, &own, sizeof own);
}

static function WINAPI find_function(HMODULE module, const char *name) {
    const replacement *lists[] = {d3d12_functions, d3d11_functions, vulkan_functions, opengl_functions};
    function found = (function)GetProcAddress(module, name);
    for (size_t i = 0; found && i < COUNT_OF(lists); i++)
        found = replace(lists[i], name, found);
    if (module == GetModuleHandleA("OpenCL.dll")) /* Wine's lacks those of OpenCL 3.0 */
        return replace(opencl_functions, name, found);
    return found || module != own_module ? found : missing_cuda_function;
}

/* The doubles have no locks, and the library does without its own threads if it gets none. */
static HANDLE WINAPI refuse_thread(void) {
    return NULL;
}

static bool replace_import(const char *name, function own) {
    uint8_t *base = (uint8_t *)GetModuleHandleA("gpubaton.dll");
    const IMAGE_NT_HEADERS *headers = (void *)(base + ((IMAGE_DOS_HEADER *)base)->e_lfanew);
    IMAGE_DATA_DIRECTORY imports = headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IAT];
    FARPROC real = GetProcAddress(GetModuleHandleA("kernel32.dll"), name), was = NULL;
    for (DWORD at = 0; at < imports.Size; at += sizeof real)
        if (memcmp(base + imports.VirtualAddress + at, &real, sizeof real) == 0)
            patch(base + imports.VirtualAddress + at, own, &was);
    return was != NULL;
}

BOOL WINAPI DllMain(HINSTANCE module, DWORD reason, void *reserved) {
    (void)reserved;
    if (reason != DLL_PROCESS_ATTACH)
        return TRUE;
    own_module = module;
    return replace_import("GetProcAddress", (function)find_function) &&
           replace_import("CreateThread", (function)refuse_thread);
}
