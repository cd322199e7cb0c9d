/* These tests stand in for a graphics debugger, and read the groups around each hand-off. */
#include <string.h>

#include "stand_in.h"

static char heard[1024];

static void hear(const char *format, const void *text) {
    snprintf(heard + strlen(heard), sizeof heard - strlen(heard), format, text);
}

static BOOL STDMETHODCALLTYPE is_capturing(void) {
    return TRUE;
}

static INT STDMETHODCALLTYPE begin_in_11(void *annotation, const wchar_t *text) {
    (void)annotation;
    hear("[%ls", text);
    return 0;
}

static void STDMETHODCALLTYPE begin_in_12(void *queue, UINT kind, const char *text, UINT size) {
    (void)queue;
    EXPECT(kind == 1 && size == strlen(text) + 1);
    hear("[%s", text);
}

static INT STDMETHODCALLTYPE end(void) {
    hear("%s", "]");
    return 0;
}

static void expect_groups(gbt_api api, bool are_wanted) {
    gbt_hub *own;
    gbt_port *port;
    gbt_resource texture;
    OK(gbt_hub_create(NULL, &own));
    OK(make_port(own, api, &port));
    OK(gbt_texture_create(own, GBT_DESC(gbt_texture_desc, GBT_FORMAT_RGBA8_UNORM, 4, 4, .label = "canvas"),
                          &texture));
    *heard = 0;
    OK(gbt_acquire(port, &texture, 1, GBT_WRITE));
    OK(gbt_release(port, &texture, 1));
    EXPECT(are_wanted
               ? strstr(heard, "acquires 'canvas' (write)") && strstr(heard, "releases 'canvas' (write)]")
               : !*heard);
    OK(gbt_hub_destroy(own));
}

static void direct3d_11_has_groups_while_a_tool_captures(void) {
    static ID3DUserDefinedAnnotationVtbl real;
    ID3DUserDefinedAnnotation *annotation;
    COM(gbt_d3d11_context(need(GBT_API_D3D11)->port), QueryInterface, &IID_ID3DUserDefinedAnnotation,
        (void **)&annotation);
    PATCH(annotation, BeginEvent, begin_in_11, real.BeginEvent);
    PATCH(annotation, EndEvent, end, real.EndEvent);
    expect_groups(GBT_API_D3D11, false);
    PATCH(annotation, GetStatus, is_capturing, real.GetStatus);
    expect_groups(GBT_API_D3D11, true);
    com_release(annotation);
}

static void direct3d_12_has_groups_once_a_tool_is_loaded(void) {
    static ID3D12CommandQueueVtbl real;
    ID3D12CommandQueue *queue = gbt_d3d12_queue(need(GBT_API_D3D12)->port);
    PATCH(queue, BeginEvent, begin_in_12, real.BeginEvent);
    PATCH(queue, EndEvent, end, real.EndEvent);
    expect_groups(GBT_API_D3D12, false);
    char any[MAX_PATH];
    GetModuleFileNameA(GetModuleHandleA("gpubaton.dll"), any, sizeof any);
    EXPECT(CopyFileA(any, "C:\\renderdoc.dll", FALSE) && LoadLibraryA("C:\\renderdoc.dll"));
    expect_groups(GBT_API_D3D12, true);
}

int main(int count, char **arguments) {
    static const test tests[] = {TEST(direct3d_11_has_groups_while_a_tool_captures),
                                 TEST(direct3d_12_has_groups_once_a_tool_is_loaded)};
    return run_tests(tests, COUNT_OF(tests), count > 1 ? arguments[1] : NULL, doubles_reset);
}
