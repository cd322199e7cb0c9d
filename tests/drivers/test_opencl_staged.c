/* The real OpenCL driver with some answers changed. That reaches the library's refusals, and says nothing
 * about a driver that really answers so. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "backend/opencl/opencl_backend.h"
#include "core/state/objects.h"
#include "core/state/resource.h"
#include "tests/drivers/opencl_cases.h"

static gbti_cl_functions real;
static struct staged {
    const char *version;
    cl_device_type type;
    cl_version extensions;
    bool copies_buffers, copies_images, has_no_uuid, has_one_context;
    unsigned contexts;
} staged;

static cl_int answer(const void *value, size_t size, size_t room, void *out, size_t *written) {
    assert_true(size <= room);
    memcpy(out, value, size);
    if (written)
        *written = size;
    return CL_SUCCESS;
}

static cl_int staged_info(cl_device_id device, cl_device_info name, size_t room, void *out, size_t *written) {
    const cl_name_version extensions[] = {{CL_MAKE_VERSION(1, 0, 0), "cl_khr_device_uuid"},
                                          {staged.extensions, "cl_khr_external_memory"},
                                          {staged.extensions, "cl_khr_external_memory_opaque_fd"}};
    if (name == CL_DEVICE_VERSION && staged.version)
        return answer(staged.version, strlen(staged.version) + 1, room, out, written);
    if (name == CL_DEVICE_TYPE)
        return answer(&staged.type, sizeof staged.type, room, out, written);
    if (name == CL_DEVICE_EXTENSIONS_WITH_VERSION)
        return answer(extensions, staged.extensions ? sizeof extensions : sizeof *extensions, room, out,
                      written);
    if (name == GBTI_CL_DEVICE_UUID && staged.has_no_uuid)
        return CL_INVALID_VALUE;
    if (name == GBTI_CL_DEVICE_UUID) {
        gbt_device_info vulkan;
        uint32_t count;
        OK(gbt_device_list(GBT_API_VULKAN, &vulkan, 1, &count));
        return answer(vulkan.uuid, sizeof vulkan.uuid, room, out, written);
    }
    return name == GBTI_CL_MEMORY_IMPORT_TYPES ? CL_INVALID_VALUE
                                               : real.GetDeviceInfo(device, name, room, out, written);
}

static cl_mem_flags copied_if(bool copies, cl_mem_flags flags) {
    return copies && flags & CL_MEM_USE_HOST_PTR ? (flags ^ CL_MEM_USE_HOST_PTR) | CL_MEM_COPY_HOST_PTR
                                                 : flags;
}

static cl_mem staged_buffer(cl_context context, cl_mem_flags flags, size_t size, void *pointer,
                            cl_int *result) {
    return real.CreateBuffer(context, copied_if(staged.copies_buffers, flags), size, pointer, result);
}

static cl_mem staged_image(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                           const cl_image_desc *desc, void *pointer, cl_int *result) {
    return real.CreateImage(context, copied_if(staged.copies_images, flags), format, desc, pointer, result);
}

static cl_context staged_context(const cl_context_properties *properties, cl_uint count,
                                 const cl_device_id *devices,
                                 void(CL_CALLBACK *notify)(const char *, const void *, size_t, void *),
                                 void *user, cl_int *result) {
    if (!staged.has_one_context || !staged.contexts++)
        return real.CreateContext(properties, count, devices, notify, user, result);
    *result = CL_OUT_OF_RESOURCES;
    return NULL;
}

static gbt_status attach_staged(struct staged driver, gbt_port **port) {
    OK(gbti_cl_load());
    staged = driver;
    real = gbti_cl;
    gbti_cl.GetDeviceInfo = staged_info;
    gbti_cl.CreateContext = staged_context;
    gbti_cl.CreateBuffer = staged_buffer;
    gbti_cl.CreateImage = staged_image;
    gbt_status status = make_port(hub, GBT_API_OPENCL, port);
    gbti_cl = real;
    return status;
}

CASE(what_a_gpu_lacks_is_named_and_a_copy_still_works) {
    tester *vulkan = need(GBT_API_VULKAN);
    const struct {
        struct staged driver;
        const char *words;
    } cases[] = {{{"OpenCL 1.2 old", CL_DEVICE_TYPE_GPU}, "needs OpenCL 3.0"},
                 {{NULL, CL_DEVICE_TYPE_GPU}, "lacks cl_khr_external_memory;"},
                 {{NULL, CL_DEVICE_TYPE_GPU, CL_MAKE_VERSION(2, 0, 0)}, "cl_khr_external_memory 2.0"},
                 {{NULL, CL_DEVICE_TYPE_GPU, CL_MAKE_VERSION(0, 9, 3)}, "does not list the opaque fd"}};
    gbt_port *port;
    gbt_resource buffer;
    REFUSED(attach_staged((struct staged){"OpenCL 1.1", CL_DEVICE_TYPE_GPU}, &port), UNSUPPORTED,
            "needs 1.2");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        OK(attach_staged(cases[i].driver, &port));
        REFUSED(gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = 4), &buffer), UNSUPPORTED,
                cases[i].words);
        tester *opencl = adopt_port(port);
        if (!i)
            expect_scenarios(opencl, vulkan, GBT_RESOURCE_ALLOW_COPY, GBT_MEMORY_HOST_COPY);
        OK(gbt_port_detach(dismiss(opencl)));
    }
}

static cl_int ends_in_failure(cl_event event, cl_event_info name, size_t room, void *out, size_t *written) {
    cl_int result = real.GetEventInfo(event, name, room, out, written), *status = out;
    *status = *status == CL_COMPLETE ? CL_OUT_OF_RESOURCES : *status;
    return result;
}

CASE(memory_outlives_the_work_that_follows_a_failed_command) {
    tester *vulkan = need(GBT_API_VULKAN), *opencl = need(GBT_API_OPENCL);
    gbt_resource buffer = new_buffer(1 << 20, NULL);
    write_pattern(opencl, buffer, 1);
    expect_pattern(vulkan, buffer, 1);
    tester_stall(opencl, 0);
    real = gbti_cl;
    gbti_cl.GetEventInfo = ends_in_failure;
    gbt_status status = gbt_port_finish(opencl->port);
    gbti_cl = real;
    REFUSED(status, DRIVER, "detach the port");

    tester_stall(opencl, 0.3);
    write_pattern(opencl, buffer, 2);
    OK(gbt_resource_destroy(hub, buffer));
    assert_int_equal(hub_counters(hub).retired, 1);
    opencl->ops->finish(opencl);
    OK(gbt_port_detach(dismiss(opencl)));
}

CASE(a_failed_command_is_not_hidden_from_a_second_queue) {
    tester *first = need(GBT_API_OPENCL), *host = need(GBT_API_HOST);
    if (is_on_gpu(first->port))
        skip_even_on_a_gpu("a GPU's queues are ordered by semaphores, not by events");
    tester *second = on_a_second_queue(first);
    gbt_resource buffer = new_buffer(4096, NULL), other = new_buffer(4096, NULL);
    write_pattern(first, buffer, 1);
    first->ops->finish(first);
    real = gbti_cl;
    gbti_cl.GetEventInfo = ends_in_failure;
    gbt_status status = gbt_acquire(second->port, &buffer, 1, GBT_WRITE);
    gbti_cl = real;
    REFUSED(status, CONTENTS_LOST, "a command ended with");
    REFUSED(gbt_acquire(second->port, &buffer, 1, GBT_READ), CONTENTS_LOST, "waiting for port 'opencl'");
    write_pattern(second, other, 2);
    expect_pattern(host, other, 2);
}

CASE(an_old_gpu_with_no_uuid_is_told_to_update) {
    const struct staged old = {"OpenCL 1.2 old", CL_DEVICE_TYPE_GPU, .has_no_uuid = true};
    gbt_port *port, *other;
    gbt_resource buffer;
    gbt_port *vulkan = need(GBT_API_VULKAN)->port;
    REFUSED(attach_staged(old, &other), DEVICE_MISMATCH, "lacks cl_khr_device_uuid");
    gbt_device_info device = port_info(vulkan).device;
    restart_hub(0);
    OK(attach_staged(old, &port));
    OK(gbt_vulkan_attach(hub, GBT_DESC(gbt_vulkan_desc, GBT_VULKAN_MAKE_DEVICE, .device_name = device.name),
                         &other));
    REFUSED(gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = 4), &buffer), DEVICE_MISMATCH,
            "needs OpenCL 3.0");
}

CASE(a_cpu_that_works_on_a_copy_is_found_out) {
    restart_hub(GBT_API_BIT(GBT_API_VULKAN));
    tester *host = need(GBT_API_HOST), *honest = need(GBT_API_OPENCL);
    bool is_cpu = !is_on_gpu(honest->port); /* a GPU's driver, staged as a CPU's, really does keep a copy */
    OK(gbt_port_detach(dismiss(honest)));
    const gbt_buffer_desc *buffer = GBT_DESC(gbt_buffer_desc, .size = 4, .usage = GBT_USAGE_HOST_VISIBLE);
    const gbt_texture_desc *texture = GBT_DESC(gbt_texture_desc, GBT_FORMAT_RGBA8_UNORM, 8, 8,
                                               .usage = GBT_USAGE_HOST_VISIBLE, .flags = GBT_RESOURCE_LINEAR);
    gbt_port *port;
    gbt_resource made;
    OK(attach_staged((struct staged){.type = CL_DEVICE_TYPE_CPU, .copies_buffers = is_cpu}, &port));
    assert_int_equal(gbt_buffer_create(hub, buffer, &made), GBT_ERROR_UNSUPPORTED);
    REFUSED(gbt_buffer_query(host->port, port, buffer, &(gbt_route){sizeof(gbt_route)}), UNSUPPORTED,
            "works on a copy");
    OK(gbt_port_detach(port));
    if (!is_cpu)
        return;
    OK(attach_staged((struct staged){.type = CL_DEVICE_TYPE_CPU, .copies_images = true}, &port));
    OK(gbt_buffer_create(hub, buffer, &made));
    REFUSED(gbt_texture_create(hub, texture, &made), UNSUPPORTED, "a copy of an image's memory");
}

CASE(a_cpu_that_cannot_be_probed_still_attaches) {
    restart_hub(GBT_API_BIT(GBT_API_VULKAN));
    gbt_port *port;
    OK(attach_staged((struct staged){.type = CL_DEVICE_TYPE_CPU, .has_one_context = true}, &port));
    assert_int_equal(port->context->caps.imports, 0);
}

CASE(a_copy_of_a_host_visible_buffer_need_not_be_host_visible) {
    restart_hub(GBT_API_BIT(GBT_API_VULKAN));
    tester *host = need(GBT_API_HOST);
    gbt_port *port;
    gbt_resource buffer;
    OK(attach_staged((struct staged){.type = CL_DEVICE_TYPE_CPU, .has_one_context = true}, &port));
    tester *opencl = adopt_port(port);
    OK(gbt_buffer_create(hub,
                         GBT_DESC(gbt_buffer_desc, .size = 4096, .usage = GBT_USAGE_HOST_VISIBLE,
                                  .flags = GBT_RESOURCE_ALLOW_COPY),
                         &buffer));
    write_pattern(host, buffer, 1);
    expect_pattern(opencl, buffer, 1);
    write_pattern(opencl, buffer, 2);
    expect_pattern(host, buffer, 2);
    assert_int_equal(route_of(host, host, buffer).memory, GBT_MEMORY_SHARED);

    OK(gbt_port_detach(dismiss(host))); /* only the copy is left */
    host = need(GBT_API_HOST);
    OK(gbt_acquire(host->port, &buffer, 1, GBT_READ));
    assert_non_null(gbt_host_pointer(host->port, buffer));
    OK(gbt_release(host->port, &buffer, 1));
    expect_pattern(host, buffer, 2);
    assert_int_equal(route_of(host, host, buffer).memory, GBT_MEMORY_SHARED);
}

CASE(opencl_shares_with_opengl_only_through_vulkan) {
    restart_hub(GBT_API_BIT(GBT_API_VULKAN));
    gbt_port *opengl = need(GBT_API_OPENGL)->port, *opencl = need(GBT_API_OPENCL)->port;
    gbt_route route = {sizeof route};
    OK(gbt_buffer_query(opencl, opengl,
                        GBT_DESC(gbt_buffer_desc, .size = 4, .flags = GBT_RESOURCE_ALLOW_COPY), &route));
    assert_non_null(strstr(route.memory_reason, "needs a Vulkan driver"));
}

static gbti_cl_pass_memory real_release;
static struct {
    unsigned refusals, released, flushes;
    bool never_end;
} releases;

static cl_int still_queued(cl_event event, cl_event_info name, size_t room, void *out, size_t *written) {
    (void)event, (void)name;
    return answer(&(cl_int){CL_QUEUED}, sizeof(cl_int), room, out, written);
}

static cl_int counted_flush(cl_command_queue queue) {
    releases.flushes++;
    return real.Flush(queue);
}

static cl_int acquire_nothing(cl_command_queue queue, cl_uint count, const cl_mem *objects, cl_uint waits,
                              const cl_event *events, cl_event *event) {
    (void)count, (void)objects;
    return gbti_cl.EnqueueMarkerWithWaitList(queue, waits, events, event);
}

static cl_int refuse_releases(cl_command_queue queue, cl_uint count, const cl_mem *objects, cl_uint waits,
                              const cl_event *events, cl_event *event) {
    if (releases.refusals) {
        releases.refusals--;
        return CL_OUT_OF_RESOURCES;
    }
    releases.released += count;
    if (releases.never_end) {
        gbti_cl.GetEventInfo = still_queued;
        gbti_cl.Flush = counted_flush;
    }
    return real_release(queue, count, objects, waits, events, event);
}

/* It holds two buffers. On the CPU, their memory is staged as imported. */
static gbt_port *lose_a_port_in_a_hold(unsigned refusals) {
    gbt_port *port;
    gbt_resource buffers[2];
    OK(make_port(hub, GBT_API_VULKAN, &port));
    OK(make_port(hub, GBT_API_OPENCL, &port));
    for (size_t i = 0; i < 2; i++) {
        gbti_resource *resource;
        buffers[i] = new_buffer(64, NULL);
        OK(gbt_resource_register(port, buffers[i]));
        gbti_mutex_lock(&hub->lock);
        gbt_status found = gbti_resource_find_locked(hub, port, buffers[i], &resource);
        gbti_mutex_unlock(&hub->lock);
        OK(found);
        gbti_cl_view *view = (gbti_cl_view *)gbti_view_find(resource, port->context);
        if (!is_on_gpu(port))
            view->imported = view->object;
    }
    gbti_cl_context *context = gbti_cl_context_of(port->context);
    if (!is_on_gpu(port))
        context->acquire_memory = context->release_memory = acquire_nothing;
    real_release = context->release_memory;
    context->release_memory = refuse_releases;
    memset(&releases, 0, sizeof releases);
    releases.refusals = refusals;
    OK(gbt_acquire(port, buffers, 2, GBT_WRITE));
    REFUSED(gbt_release(port, buffers, 2), DRIVER, "is lost");
    return port;
}

CASE(what_a_lost_port_has_acquired_is_released_before_its_context) {
    OK(gbt_port_detach(lose_a_port_in_a_hold(1)));
    assert_int_equal(releases.released, 2);
    lose_a_port_in_a_hold(1);
    restart_hub(0);
    assert_int_equal(releases.released, 2);
    assert_int_equal(times_logged("its context is never freed"), 0);
}

static void detach_and_expect_kept(gbt_port *port) {
    cl_context context = gbt_opencl_context(port);
    cl_uint references;
    real = gbti_cl;
    gbt_status status = gbt_port_detach(port);
    gbti_cl = real;
    OK(status);
    assert_int_equal(times_logged("its context is never freed"), 1);
    assert_int_equal(
        gbti_cl.GetContextInfo(context, CL_CONTEXT_REFERENCE_COUNT, sizeof references, &references, NULL),
        CL_SUCCESS);
    assert_true(references > 0);
}

CASE(a_context_is_kept_if_its_memory_cannot_be_released) {
    detach_and_expect_kept(lose_a_port_in_a_hold(3));
}

CASE(a_context_is_kept_after_one_wait_if_its_releases_never_end) {
    gbt_port *port = lose_a_port_in_a_hold(1);
    port->timeout_ns = 1000000000;
    releases.never_end = true;
    detach_and_expect_kept(port);
    assert_int_equal(releases.released, 2);
    assert_int_equal(releases.flushes, 1);
}

static struct importer {
    int number;
    bool closes;
} importer;

static cl_mem staged_import(cl_context context, const cl_mem_properties *properties, cl_mem_flags flags,
                            size_t size, void *pointer, cl_int *result) {
    importer.number = (int)properties[1];
    return real.CreateBuffer(context, flags, size, pointer, result);
}

/* A file of the program's takes the number as soon as the driver has closed it. */
static cl_int staged_release(cl_mem object) {
    if (importer.closes)
        assert_int_equal(dup2(STDERR_FILENO, importer.number), importer.number);
    return real.ReleaseMemObject(object);
}

static bool stays_open_after_an_import(bool driver_closes, bool program_retains) {
    gbti_cl_context context = *gbti_cl_context_of(need(GBT_API_OPENCL)->port->context);
    gbti_handle handle = {GBTI_HANDLE_OPAQUE, .os = open("/dev/zero", O_RDONLY | O_CLOEXEC)};
    gbti_view *view;
    context.needs_placeholders = true;
    importer.closes = driver_closes;
    real = gbti_cl;
    gbti_cl.CreateBufferWithProperties = staged_import;
    gbti_cl.ReleaseMemObject = staged_release;
    OK(gbti_cl_import_memory(&context.base, &(gbti_spec){.padded_size = 64}, &(gbti_allocation){.size = 64},
                             &handle, &view));
    cl_mem object = ((gbti_cl_view *)view)->object;
    assert_int_equal(fcntl(importer.number, F_GETFD), FD_CLOEXEC);
    if (program_retains)
        CL(RetainMemObject, object);
    gbti_cl_view_destroy(view);
    gbti_cl = real;
    if (program_retains)
        CL(ReleaseMemObject, object);
    return close(importer.number) == 0;
}

CASE(an_imports_descriptor_is_closed_once_whatever_the_driver_does) {
    assert_false(stays_open_after_an_import(false, false));
    assert_true(stays_open_after_an_import(true, false));
    assert_true(stays_open_after_an_import(false, true));
}

GROUP(opencl_staged, TEST(an_imports_descriptor_is_closed_once_whatever_the_driver_does),
      TEST(a_copy_of_a_host_visible_buffer_need_not_be_host_visible),
      TEST(opencl_shares_with_opengl_only_through_vulkan),
      TEST(a_context_is_kept_if_its_memory_cannot_be_released),
      TEST(a_context_is_kept_after_one_wait_if_its_releases_never_end),
      TEST(what_a_lost_port_has_acquired_is_released_before_its_context),
      TEST(a_cpu_that_cannot_be_probed_still_attaches),
      TEST(what_a_gpu_lacks_is_named_and_a_copy_still_works),
      TEST(memory_outlives_the_work_that_follows_a_failed_command),
      TEST(a_failed_command_is_not_hidden_from_a_second_queue),
      TEST(an_old_gpu_with_no_uuid_is_told_to_update), TEST(a_cpu_that_works_on_a_copy_is_found_out))
