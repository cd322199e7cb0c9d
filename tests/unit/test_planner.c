/* Which context allocates, and by which route the others reach the memory. */
#include "tests/unit/unit.h"

static gbt_api allocator_of(gbt_resource resource) {
    gbt_resource_info info = {.struct_size = sizeof info};
    OK(gbt_resource_get_info(hub, resource, &info));
    return info.allocator;
}

static void expect_route(gbt_port *from, gbt_port *to, gbt_resource resource, gbt_memory_route memory,
                         gbt_sync_route sync) {
    gbt_route route = route_of(from, to, resource);
    assert_string_equal(gbt_memory_route_name(route.memory), gbt_memory_route_name(memory));
    assert_string_equal(gbt_sync_route_name(route.sync), gbt_sync_route_name(sync));
}

static void expect_a_word_to_pass(gbt_port *from, gbt_port *to, gbt_resource buffer) {
    OK(gbt_acquire(from, &buffer, 1, GBT_WRITE));
    mock_words(from, buffer)[3] = 77;
    OK(gbt_release(from, &buffer, 1));
    OK(gbt_acquire(to, &buffer, 1, GBT_READ));
    assert_int_equal(mock_words(to, buffer)[3], 77);
    OK(gbt_release(to, &buffer, 1));
}

CASE(the_private_device_allocates_and_each_context_imports_once) {
    gbt_port *red = ATTACH(MOCK_RED, .caps = {MOCK_SHARING, .allocates = true}, .device = 1);
    gbt_port *blue = attach_gpu(MOCK_BLUE, NULL);
    gbt_port *second = ATTACH(MOCK_BLUE, "second", .device = 1, .beside = blue);
    gbt_resource buffer;
    OK(try_buffer(0, &buffer));
    EXPECT_CALLS("private allocates; utility clears; utility signals 1");
    for (int i = 0; i < 2; i++)
        assert_true(mock_words(red, buffer) == mock_words(blue, buffer) && mock_words(second, buffer));
    assert_int_equal(counters().views_created, 3);
    expect_route(red, blue, buffer, GBT_MEMORY_SHARED, GBT_SYNC_GPU);
}

CASE(with_no_private_device_the_context_that_serves_most_allocates) {
    mock_has_private_device = false;
    gbt_port *red =
        ATTACH(MOCK_RED, .caps = {.imports = GBTI_HANDLE_GL_OBJECT, .allocates = true}, .device = 1);
    gbt_port *blue =
        ATTACH(MOCK_BLUE,
               .caps = {.exports = GBTI_HANDLE_GL_OBJECT, .allocates = true, .memory_reason = "it is old"},
               .device = 1);
    gbt_resource buffer = new_buffer(0);
    assert_int_equal(allocator_of(buffer), MOCK_BLUE);
    expect_route(blue, red, buffer, GBT_MEMORY_REGISTERED, GBT_SYNC_GPU);
    assert_string_equal(route_of(blue, red, buffer).memory_reason, "blue cannot import memory: it is old");
}

CASE(sharing_beats_registering) {
    gbt_port *red = ATTACH(
        MOCK_RED, .caps = {.imports = GBTI_HANDLE_OPAQUE | GBTI_HANDLE_GL_OBJECT, .sync_reason = "it is old"},
        .device = 1);
    gbt_port *blue = ATTACH(
        MOCK_BLUE, .caps = {MOCK_SHARING, .exports = GBTI_HANDLE_GL_OBJECT, .allocates = true}, .device = 1);
    gbt_resource buffer = new_buffer(0);
    assert_int_equal(allocator_of(buffer), MOCK_PRIVATE);
    expect_route(blue, red, buffer, GBT_MEMORY_SHARED, GBT_SYNC_HOST);
    assert_string_equal(route_of(blue, red, buffer).sync_reason,
                        "port 'red' has no shared semaphore: it is old");
}

CASE(the_host_copies_unless_the_memory_is_host_visible) {
    gbt_port *red = attach_gpu(MOCK_RED, NULL), *host = attach_host();
    gbt_resource visible;
    expect_route(red, host, new_buffer(0), GBT_MEMORY_HOST_COPY, GBT_SYNC_HOST);
    OK(gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = 64, .usage = GBT_USAGE_HOST_VISIBLE),
                         &visible));
    expect_route(red, host, visible, GBT_MEMORY_SHARED, GBT_SYNC_HOST);
}

CASE(a_copy_between_devices_is_made_only_when_it_is_stale) {
    gbt_port *red = attach_gpu(MOCK_RED, NULL),
             *blue = ATTACH(MOCK_BLUE, .caps = {MOCK_SHARING}, .device = 2);
    gbt_resource buffer = new_buffer(GBT_RESOURCE_ALLOW_COPY);
    expect_route(red, blue, buffer, GBT_MEMORY_HOST_COPY, GBT_SYNC_HOST);
    expect_a_word_to_pass(red, blue, buffer);
    assert_int_equal(counters().bytes_copied, 2 * 64);
    use(blue, buffer, GBT_READ);
    use(red, buffer, GBT_READ);
    use(blue, buffer, GBT_DISCARD);
    assert_int_equal(counters().bytes_copied, 2 * 64);
}

CASE(later_apis_get_shareable_memory_before_any_port_is_there) {
    gbt_resource buffer;
    OK(gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = 64, .later_apis = GBT_API_BIT(MOCK_RED)),
                         &buffer));
    expect_a_word_to_pass(attach_gpu(MOCK_RED, NULL), attach_gpu(MOCK_BLUE, NULL), buffer);
    assert_int_equal(counters().bytes_copied, 0);
}

CASE(a_context_with_no_semaphores_offers_a_keyed_mutex) {
    gbt_port *red =
        ATTACH(MOCK_RED, .caps = {.imports = GBTI_HANDLES_OS, .allocates = true, .allocates_keyed = true},
               .device = 1);
    gbt_port *blue = ATTACH(MOCK_BLUE, .caps = {.imports = GBTI_HANDLES_OS}, .device = 1);
    gbt_resource buffer = new_buffer(0);
    assert_int_equal(allocator_of(buffer), MOCK_RED);
    expect_route(red, blue, buffer, GBT_MEMORY_SHARED, GBT_SYNC_GPU);
    OK(gbt_acquire(red, &buffer, 1, GBT_READ));
    REFUSED(gbt_acquire(blue, &buffer, 1, GBT_READ), CONFLICT, "a read that counts as a write");
}

CASE(a_texture_that_cannot_be_shared_is_packed_if_copies_are_allowed) {
    gbt_port *red = ATTACH(MOCK_RED, .caps = {.allocates = true, .packs_textures = true}, .device = 1,
                           .has_no_textures = true);
    gbt_port *blue =
        ATTACH(MOCK_BLUE, .caps = {.imports = GBTI_HANDLE_PACKED, .sync_reason = "it is old"}, .device = 1);
    gbt_texture_desc desc = *GBT_DESC(gbt_texture_desc, GBT_FORMAT_RGBA8_UNORM, 4, 4);
    gbt_resource texture;
    REFUSED(gbt_texture_create(hub, &desc, &texture), INCOMPATIBLE_FORMAT,
            "red has no textures; or accept a copy with GBT_RESOURCE_ALLOW_COPY");
    desc.flags = GBT_RESOURCE_ALLOW_COPY;
    OK(gbt_texture_create(hub, &desc, &texture));
    expect_route(red, blue, texture, GBT_MEMORY_DEVICE_COPY, GBT_SYNC_HOST);
}

static gbt_port *attach_exporter_of_the_new_kind(void) {
    mock_has_private_device = false;
    return ATTACH(MOCK_RED,
                  .caps = {.exports = MOCK_HANDLE_NEW,
                           .allocates = true,
                           .memory_reason = "it has its own kind",
                           .sync_reason = "it has none"},
                  .device = 1);
}

CASE(a_new_kind_of_handle_shares_with_no_change_to_the_core) {
    gbt_port *red = attach_exporter_of_the_new_kind();
    gbt_port *blue = ATTACH(MOCK_BLUE, .caps = {.imports = MOCK_HANDLE_NEW}, .device = 1);
    gbt_resource buffer = new_buffer(0);
    expect_route(red, blue, buffer, GBT_MEMORY_SHARED, GBT_SYNC_HOST);
    expect_a_word_to_pass(red, blue, buffer);
    assert_int_equal(counters().bytes_copied, 0);
}

CASE(a_new_kinds_row_decides_its_route_its_order_and_its_importers) {
    mock_new_kind = (gbti_handle_kind){.route = GBT_MEMORY_REGISTERED,
                                       .driver_order = GBTI_ORDERED_WITH_ALLOCATOR,
                                       .has_single_importer = true,
                                       .second_importer_reason = "one is enough"};
    gbt_port *red = attach_exporter_of_the_new_kind();
    gbt_port *blue = ATTACH(MOCK_BLUE, .caps = {.imports = MOCK_HANDLE_NEW}, .device = 1);
    gbt_resource buffer = new_buffer(0);
    expect_route(red, blue, buffer, GBT_MEMORY_REGISTERED, GBT_SYNC_GPU);
    uint64_t waits = counters().host_waits;
    expect_a_word_to_pass(blue, red, buffer);
    assert_int_equal(counters().host_waits, waits);
    gbt_port *second = ATTACH(MOCK_BLUE, .caps = {.imports = MOCK_HANDLE_NEW}, .device = 1);
    REFUSED(gbt_resource_register(second, buffer), UNSUPPORTED, "one is enough");
}

GROUP(planner, TEST(the_private_device_allocates_and_each_context_imports_once),
      TEST(with_no_private_device_the_context_that_serves_most_allocates), TEST(sharing_beats_registering),
      TEST(the_host_copies_unless_the_memory_is_host_visible),
      TEST(a_copy_between_devices_is_made_only_when_it_is_stale),
      TEST(later_apis_get_shareable_memory_before_any_port_is_there),
      TEST(a_context_with_no_semaphores_offers_a_keyed_mutex),
      TEST(a_texture_that_cannot_be_shared_is_packed_if_copies_are_allowed),
      TEST(a_new_kind_of_handle_shares_with_no_change_to_the_core),
      TEST(a_new_kinds_row_decides_its_route_its_order_and_its_importers))
