/* What a new API adds to the library: its name, its line in the registry, and perhaps a kind of handle. The
 * linker puts these in front of the library's own. */
#include "tests/unit/mock.h"

/* NOLINTBEGIN(bugprone-reserved-identifier) */
const char *__real_gbt_api_name(gbt_api api);
const gbti_handle_kind *__real_gbti_handle_kind_of(uint32_t kind);

const char *__wrap_gbt_api_name(gbt_api api) {
    static const char *const names[] = {"private", "red", "blue"};
    return api >= MOCK_PRIVATE && api < MOCK_API_END ? names[api - MOCK_PRIVATE] : __real_gbt_api_name(api);
}

const gbti_backend *__wrap_gbti_backend_for(gbt_api api) {
    if (api == GBT_API_HOST)
        return &gbti_host_backend;
    return api >= MOCK_PRIVATE && api < MOCK_API_END ? &mock_backends[api] : NULL;
}

const gbti_private_api *__wrap_gbti_private_apis(void) {
    static _Thread_local gbti_private_api apis[2];
    apis[0] = mock_private_api;
    return apis;
}

const gbti_handle_kind *__wrap_gbti_handle_kind_of(uint32_t kind) {
    return kind == MOCK_HANDLE_NEW ? &mock_new_kind : __real_gbti_handle_kind_of(kind);
}
/* NOLINTEND(bugprone-reserved-identifier) */
