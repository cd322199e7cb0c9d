/* Each of the planner's refusals has a case of its name here. A new refusal does not compile without one. */
#include <string.h>

#include "core/memory/plan_refusal.h"
#include "tests/unit/unit.h"

#define OR_COPY "; or accept a copy with GBT_RESOURCE_ALLOW_COPY"

typedef struct outcome {
    gbt_status got, wanted;
    const char *text; /* the end of the message */
} outcome;

static gbti_refusal_id expected;
static gbti_refusal written[64]; /* of that name */
static size_t written_count;

/* NOLINTBEGIN(bugprone-reserved-identifier) */
void __real_gbti_refusal_write(gbti_refusal *refusal, gbti_refusal_id id, const gbti_refusal_words *words);

void __wrap_gbti_refusal_write(gbti_refusal *refusal, gbti_refusal_id id, const gbti_refusal_words *words) {
    __real_gbti_refusal_write(refusal, id, words);
    if (id == expected && written_count < sizeof written / sizeof *written)
        written[written_count++] = *refusal;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static gbt_status create(void) {
    return try_buffer(0, &(gbt_resource){0});
}

static gbt_status create_texture(void) {
    return gbt_texture_create(hub, GBT_DESC(gbt_texture_desc, GBT_FORMAT_RGBA8_UNORM, 4, 4, .levels = 2),
                              &(gbt_resource){0});
}

static gbt_port *attach_allocator(uint32_t exports) {
    return ATTACH(MOCK_RED, .caps = {.exports = exports, .allocates = true, .memory_reason = "it is old"},
                  .device = 1);
}

static outcome CANNOT_IMPORT(void) {
    attach_gpu(MOCK_RED, NULL);
    ATTACH(MOCK_BLUE, .caps.memory_reason = "update it", .device = 1);
    return (outcome){create(), GBT_ERROR_UNSUPPORTED, "blue cannot import memory: update it" OR_COPY};
}

static outcome NO_PRIVATE_DEVICE(void) {
    mock_has_private_device = false;
    attach_allocator(0);
    attach_gpu(MOCK_BLUE, NULL);
    return (outcome){create(), GBT_ERROR_UNSUPPORTED,
                     "blue cannot import what red allocates, and shareable memory needs a Mock driver (there "
                     "is none)" OR_COPY};
}

static outcome ATTACHED_LATE(void) {
    attach_allocator(0);
    gbt_resource buffer = new_buffer(0);
    return (outcome){gbt_resource_register(attach_gpu(MOCK_BLUE, NULL), buffer), GBT_ERROR_UNSUPPORTED,
                     "blue cannot import what red allocates; attach the port first, or name its API in "
                     "later_apis" OR_COPY};
}

static outcome NEEDS_HOST_PORT(void) {
    for (gbt_api api = MOCK_RED; api <= MOCK_BLUE; api++)
        ATTACH(api, .caps = {.imports = GBTI_HANDLE_CPU_MEMORY, .is_cpu = true, .allocates = true});
    return (outcome){
        create(), GBT_ERROR_DEVICE_MISMATCH,
        "two contexts on the CPU can share only the host's memory; attach a host port first" OR_COPY};
}

static outcome NAMELESS_DEVICE(void) {
    attach_gpu(MOCK_RED, NULL);
    ATTACH(MOCK_BLUE, .caps.memory_reason = "update it");
    return (outcome){create(), GBT_ERROR_DEVICE_MISMATCH,
                     "blue is on GPU 0 [no UUID], and cannot share memory: update it" OR_COPY};
}

static outcome OTHER_DRIVER(void) {
    ATTACH(MOCK_RED, .caps = {MOCK_SHARING}, .device = 1, .driver = 1);
    ATTACH(MOCK_BLUE, .caps = {MOCK_SHARING}, .device = 1, .driver = 2);
    return (outcome){create(), GBT_ERROR_DEVICE_MISMATCH,
                     "on GPU 1, 'driver 2' cannot import from 'driver 1'; use one driver for both" OR_COPY};
}

static outcome OTHER_DEVICE(void) {
    attach_gpu(MOCK_RED, NULL);
    ATTACH(MOCK_BLUE, .caps = {MOCK_SHARING}, .device = 2);
    return (outcome){create(), GBT_ERROR_DEVICE_MISMATCH,
                     "blue is on GPU 2 [02000000-0000-0000-0000-000000000000], and the memory is on GPU 1 "
                     "[01000000-0000-0000-0000-000000000000]; put all ports on one device" OR_COPY};
}

static outcome FAILED_TRIAL(void) {
    mock_fail("red imports", GBT_ERROR_DRIVER, 2);
    attach_gpu(MOCK_RED, NULL);
    return (outcome){
        create(), GBT_ERROR_UNSUPPORTED,
        "the red driver offers to import a buffer, and then refuses to (the mock has failed)" OR_COPY};
}

static outcome NOT_EXPORTED(void) {
    gbt_port *red = attach_allocator(0);
    attach_gpu(MOCK_BLUE, NULL);
    return (outcome){mock_adopt(red, MOCK_HANDLE_NEW, NULL, NULL, &(gbt_resource){0}), GBT_ERROR_UNSUPPORTED,
                     "blue cannot import it: it is an ordinary object" OR_COPY};
}

static outcome NOT_HOST_VISIBLE(void) {
    mock_has_private_device = false;
    mock_desc desc = {MOCK_RED, .caps = {MOCK_SHARING, .allocates = true}, .device = 1};
    desc.beside = attach(desc);
    attach(desc);
    attach_host();
    return (outcome){
        gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = 64, .usage = GBT_USAGE_HOST_VISIBLE),
                          &(gbt_resource){0}),
        GBT_ERROR_UNSUPPORTED, "red cannot allocate host-visible memory (there is none)" OR_COPY};
}

static outcome TILED_ON_THE_CPU(void) {
    attach_gpu(MOCK_RED, NULL);
    ATTACH(MOCK_BLUE, .caps = {.imports = GBTI_HANDLE_CPU_MEMORY, .is_cpu = true}, .device = 1);
    return (outcome){create_texture(), GBT_ERROR_UNSUPPORTED,
                     "blue works on the CPU, where it can share only buffers and linear textures" OR_COPY};
}

static outcome SECOND_IMPORTER(void) {
    attach_allocator(GBTI_HANDLE_D3D11_OBJECT);
    for (int i = 0; i < 2; i++)
        ATTACH(MOCK_BLUE, .caps.imports = GBTI_HANDLE_D3D11_OBJECT, .device = 1);
    return (outcome){
        create(), GBT_ERROR_UNSUPPORTED,
        "only one context can register it, and this is a second; attach streams of the first" OR_COPY};
}

static outcome NOT_MEASURED(void) {
    gbt_port *red = attach_allocator(0);
    mock_backends[MOCK_BLUE].caps.needs_measures = true;
    ATTACH(MOCK_BLUE, .caps = {.imports = GBTI_HANDLES_OS, .needs_measures = true}, .device = 1);
    return (outcome){mock_adopt(red, GBTI_HANDLE_KEYED, NULL, NULL, &(gbt_resource){0}),
                     GBT_ERROR_UNSUPPORTED,
                     "blue needs the size of a texture with a keyed mutex, which only Direct3D 12 tells: it "
                     "is in the hub's disabled_apis" OR_COPY};
}

static outcome CANNOT_VIEW(void) {
    ATTACH(MOCK_RED, .caps = {MOCK_SHARING}, .device = 1, .has_no_textures = true);
    return (outcome){create_texture(), GBT_ERROR_INCOMPATIBLE_FORMAT, "red has no textures"};
}

static outcome LATER_API(void) {
    mock_has_private_device = false;
    attach_allocator(0);
    return (outcome){
        gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = 64, .later_apis = GBT_API_BIT(MOCK_BLUE)),
                          &(gbt_resource){0}),
        GBT_ERROR_UNSUPPORTED,
        "a later blue port could not import what red allocates: no Mock driver can allocate instead" OR_COPY};
}

static outcome NO_PORT(void) {
    return (outcome){create(), GBT_ERROR_BAD_ARGUMENT,
                     "the hub has no port; attach one first, or set later_apis"};
}

static outcome NO_ALLOCATOR(void) {
    mock_has_private_device = false;
    attach_gpu(MOCK_RED, NULL);
    return (outcome){create(), GBT_ERROR_UNSUPPORTED,
                     "no port can allocate, nor could a private Mock device: there is none"};
}

static outcome CANNOT_COPY(void) {
    gbt_resource buffer;
    OK(mock_adopt(attach_allocator(0), MOCK_HANDLE_NEW, "it is write-only",
                  GBT_DESC(gbt_adopt_desc, .flags = GBT_RESOURCE_ALLOW_COPY), &buffer));
    return (outcome){gbt_resource_register(attach_gpu(MOCK_BLUE, NULL), buffer), GBT_ERROR_UNSUPPORTED,
                     "it is an ordinary object; and it cannot be copied, as it is write-only"};
}

static outcome BOTH_BOUND_TO_THREADS(void) {
    mock_desc desc = {MOCK_RED, .caps = {.allocates = true, .memory_reason = "it is old"}, .device = 1,
                      .is_thread_bound = true};
    attach(desc);
    gbt_resource buffer = new_buffer(GBT_RESOURCE_ALLOW_COPY);
    return (outcome){gbt_resource_register(attach(desc), buffer), GBT_ERROR_UNSUPPORTED,
                     "it is old; and a copy would need both contexts current at once"};
}

static void expect_refusal(outcome (*cause)(void), gbti_refusal_id id) {
    expected = id;
    written_count = 0;
    outcome found = cause();
    check_status(found.got, found.wanted, found.text, __FILE__, __LINE__);
    const char *message = gbt_last_error()->message;
    assert_string_equal(strstr(message, found.text), found.text);
    bool is_quoted = false;
    for (size_t i = 0; i < written_count; i++)
        is_quoted |= strstr(message, written[i].why) != NULL;
    assert_true(is_quoted);
}

#define DEFINE(name, ...)                          \
    CASE(refusal_##name) {                         \
        expect_refusal(name, GBTI_REFUSAL_##name); \
    }
#define ENTRY(name, ...) TEST(refusal_##name),
GBTI_REFUSALS(DEFINE)

GROUP(refusals, GBTI_REFUSALS(ENTRY))
