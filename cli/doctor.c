/* gpubaton doctor */
#include <gpubaton/convert.h>
#include <gpubaton/host.h>
#include <gpubaton/vulkan.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "support/json.h"

enum {
    MOST_DEVICES = 32,
    CUDA_INDEX = 0,
    VULKAN_INDEX = 1,
    HOST_INDEX = API_COUNT - 1
};

typedef struct listed_device {
    gbt_api api;
    gbt_device_info info;
    size_t group; /* equal for one device under several APIs; from 1 */
    bool in_use;
} listed_device;

typedef struct pair_route {
    gbt_route route; /* route.memory is 0 if there is none */
    char refusal[1024];
} pair_route;

typedef struct findings {
    listed_device devices[API_COUNT * MOST_DEVICES];
    size_t device_count;
    size_t group_count;
    port_set set;
    pair_route routes[API_COUNT][API_COUNT];
    char inline_refusal[1024];                        /* empty if CUDA kernels run inside the Vulkan queue */
    char conversion_refusals[VULKAN_INDEX + 1][1024]; /* empty where one gave the right texels */
} findings;

typedef struct uuid_text {
    char text[40];
} uuid_text;

static bool has_uuid(const gbt_device_info *device) {
    static const uint8_t zero[sizeof device->uuid];
    return memcmp(device->uuid, zero, sizeof zero) != 0;
}

static unsigned long long luid_of(const gbt_device_info *device) {
    unsigned long long luid;
    memcpy(&luid, device->luid, sizeof luid);
    return luid;
}

static uuid_text uuid_of(const gbt_device_info *device) {
    uuid_text out;
    size_t at = 0;
    for (size_t i = 0; i < sizeof device->uuid; i++)
        at += (size_t)snprintf(out.text + at, sizeof out.text - at,
                               i >= 4 && i <= 10 && i % 2 == 0 ? "-%02x" : "%02x", device->uuid[i]);
    return out;
}

static uuid_text luid_text(const gbt_device_info *device) {
    uuid_text out;
    snprintf(out.text, sizeof out.text, "%llx", luid_of(device));
    return out;
}

static bool same_identity(const gbt_device_info *a, const gbt_device_info *b) {
    if (luid_of(a) || luid_of(b))
        return luid_of(a) == luid_of(b);
    return memcmp(a->uuid, b->uuid, sizeof a->uuid) == 0;
}

static void list_devices(findings *found, size_t api_index) {
    gbt_device_info infos[MOST_DEVICES];
    gbt_port *port = found->set.ports[api_index];
    uint32_t count;
    gbt_device_list(all_apis[api_index], infos, MOST_DEVICES, &count); /* the attach has given the reason */
    for (uint32_t i = 0; i < count && i < MOST_DEVICES; i++) {
        listed_device device = {.api = all_apis[api_index], .info = infos[i]};
        for (size_t j = 0; j < found->device_count; j++)
            if ((has_uuid(&device.info) || luid_of(&device.info)) &&
                same_identity(&device.info, &found->devices[j].info))
                device.group = found->devices[j].group;
        if (!device.group)
            device.group = ++found->group_count;
        if (port) {
            gbt_port_info attached = port_info(port);
            device.in_use = same_identity(&attached.device, &device.info);
        }
        found->devices[found->device_count++] = device;
    }
}

static void find_route(gbt_hub *hub, findings *found, size_t from, size_t to) {
    pair_route *pair = &found->routes[from][to];
    const char *refusal = why_absent(&found->set, from, to);
    gbt_port *ports[] = {found->set.ports[from], found->set.ports[to]};
    gbt_resource buffer = 0;
    pair->route.struct_size = sizeof pair->route;
    if (!refusal &&
        (gbt_buffer_create(hub,
                           GBT_DESC(gbt_buffer_desc, .size = 256, .flags = GBT_RESOURCE_ALLOW_COPY,
                                    .label = "probe", .ports = ports, .port_count = 2),
                           &buffer) != GBT_OK ||
         gbt_resource_register(ports[0], buffer) != GBT_OK ||
         gbt_resource_register(ports[1], buffer) != GBT_OK ||
         gbt_resource_get_route(ports[0], ports[1], buffer, &pair->route) != GBT_OK))
        refusal = gbt_last_error()->message;
    snprintf(pair->refusal, sizeof pair->refusal, "%s", refusal ? refusal : "");
    if (buffer)
        must(gbt_resource_destroy(hub, buffer));
}

/* A buffer has an address on a Vulkan port exactly if kernels can run there. */
static void find_inline(gbt_hub *hub, findings *found) {
    const char *refusal = why_absent(&found->set, VULKAN_INDEX, CUDA_INDEX);
    gbt_port *vulkan = found->set.ports[VULKAN_INDEX];
    gbt_resource buffer = 0;
    if (!refusal &&
        (gbt_buffer_create(
             hub, GBT_DESC(gbt_buffer_desc, .size = 4, .label = "probe", .ports = &vulkan, .port_count = 1),
             &buffer) != GBT_OK ||
         !gbt_vulkan_address(vulkan, buffer)))
        refusal = gbt_last_error()->message;
    snprintf(found->inline_refusal, sizeof found->inline_refusal, "%s", refusal ? refusal : "");
    if (buffer)
        must(gbt_resource_destroy(hub, buffer));
}

/* What a refusal leaves behind goes with the hub. */
static gbt_status convert_pixel(gbt_hub *hub, gbt_port *port, gbt_port *host, const float *pixel,
                                uint8_t *texel) {
    gbt_port *ports[] = {port, host};
    gbt_convert_desc desc = {sizeof desc, .element = GBT_ELEMENT_F32, .channels = "bgra"};
    TRY(gbt_buffer_create(
        hub, GBT_DESC(gbt_buffer_desc, .size = 16, .label = "probe", .ports = ports, .port_count = 2),
        &desc.buffer));
    TRY(gbt_texture_create(hub,
                           GBT_DESC(gbt_texture_desc, GBT_FORMAT_RGBA8_UNORM, 1, 1, .label = "probe",
                                    .ports = ports, .port_count = 2),
                           &desc.texture));
    TRY(gbt_host_write(host, desc.buffer, 0, pixel, 16));
    TRY(gbt_convert_to_texture(port, &desc));
    return gbt_host_read_texture(host, desc.texture, NULL, texel, 4);
}

/* A driver may refuse the library's kernels, which no route shows. */
static void try_conversion(gbt_hub *hub, findings *found, size_t api) {
    static const float pixel[] = {0.2F, 0.4F, 0.6F, 1};
    static const uint8_t expected[] = {153, 102, 51, 255};
    uint8_t texel[sizeof expected];
    const char *refusal = why_absent(&found->set, api, HOST_INDEX);
    if (!refusal &&
        convert_pixel(hub, found->set.ports[api], found->set.ports[HOST_INDEX], pixel, texel) != GBT_OK)
        refusal = gbt_last_error()->message;
    if (!refusal && memcmp(texel, expected, sizeof texel) != 0)
        refusal = "it gave a wrong texel";
    snprintf(found->conversion_refusals[api], sizeof *found->conversion_refusals, "%s",
             refusal ? refusal : "");
}

static void print_route_json(const pair_route *pair, size_t from, size_t to) {
    const gbt_route *route = &pair->route;
    json_open(NULL, '{');
    json_text("from", gbt_api_name(all_apis[from]));
    json_text("to", gbt_api_name(all_apis[to]));
    json_text("memory", route->memory ? gbt_memory_route_name(route->memory) : NULL);
    json_text("sync", route->memory ? gbt_sync_route_name(route->sync) : NULL);
    json_text("memory_reason", route->memory ? route->memory_reason : pair->refusal);
    json_text("sync_reason", route->sync_reason);
    json_close();
}

static void print_json(const findings *found) {
    json_open(NULL, '{');
    json_text("version", gbt_version());
    json_open("apis", '[');
    for (size_t i = 0; i < API_COUNT; i++) {
        json_open(NULL, '{');
        json_text("api", gbt_api_name(all_apis[i]));
        json_flag("available", found->set.ports[i]);
        json_text("reason", found->set.absent[i]);
        json_close();
    }
    json_close();
    json_open("devices", '[');
    for (const listed_device *device = found->devices; device < found->devices + found->device_count;
         device++) {
        json_open(NULL, '{');
        json_text("api", gbt_api_name(device->api));
        json_text("name", device->info.name);
        json_text("driver", device->info.driver);
        json_text("uuid", has_uuid(&device->info) ? uuid_of(&device->info).text : NULL);
        json_text("luid", luid_of(&device->info) ? luid_text(&device->info).text : NULL);
        json_number("group", (double)device->group);
        json_flag("software", device->info.flags & GBT_DEVICE_SOFTWARE);
        json_flag("in_use", device->in_use);
        json_close();
    }
    json_close();
    json_open("routes", '[');
    for (size_t from = 0; from < API_COUNT; from++)
        for (size_t to = 0; to < API_COUNT; to++)
            if (from != to)
                print_route_json(&found->routes[from][to], from, to);
    json_close();
    json_open("inline", '{');
    json_flag("available", !*found->inline_refusal);
    json_text("reason", found->inline_refusal);
    json_close();
    json_open("conversions", '[');
    for (size_t i = 0; i < COUNT_OF(found->conversion_refusals); i++) {
        json_open(NULL, '{');
        json_text("api", gbt_api_name(all_apis[i]));
        json_flag("works", !*found->conversion_refusals[i]);
        json_text("reason", found->conversion_refusals[i]);
        json_close();
    }
    json_close();
    json_close();
}

static void print_devices(const findings *found) {
    for (size_t group = 1; group <= found->group_count; group++) {
        bool named = false;
        for (const listed_device *device = found->devices; device < found->devices + found->device_count;
             device++) {
            if (device->group != group)
                continue;
            if (!named)
                printf("%s%s  %s%s%s\n", device->info.name,
                       device->info.flags & GBT_DEVICE_SOFTWARE ? ", in software" : "",
                       has_uuid(&device->info) ? uuid_of(&device->info).text : "(no UUID)",
                       luid_of(&device->info) ? "  LUID " : "",
                       luid_of(&device->info) ? luid_text(&device->info).text : "");
            named = true;
            printf("  %-7s %s%s\n", gbt_api_name(device->api), device->info.driver,
                   device->in_use ? "" : " (not in use)");
        }
    }
    if (!found->group_count)
        printf("No device was found.\n");
}

static void print_table(const findings *found) {
    printf("\n%-10s", "from \\ to");
    for (size_t to = 0; to < API_COUNT; to++)
        printf(to == HOST_INDEX ? "%s\n" : "%-17s", gbt_api_name(all_apis[to]));
    for (size_t from = 0; from < API_COUNT; from++) {
        printf("%-10s", gbt_api_name(all_apis[from]));
        for (size_t to = 0; to < API_COUNT; to++) {
            const gbt_route *route = &found->routes[from][to].route;
            char cell[32];
            if (route->memory)
                snprintf(cell, sizeof cell, "%s/%s", gbt_memory_route_name(route->memory),
                         gbt_sync_route_name(route->sync));
            else
                snprintf(cell, sizeof cell, "%s", from == to ? "." : "none");
            printf(to == HOST_INDEX ? "%s\n" : "%-17s", cell);
        }
    }
}

static void print_note(size_t first, size_t second, const char *note) {
    if (*note)
        printf("%s and %s: %s\n", gbt_api_name(all_apis[first]), gbt_api_name(all_apis[second]), note);
}

static void print_notes(const findings *found) {
    printf("\n");
    for (size_t i = 0; i < API_COUNT; i++)
        if (!found->set.ports[i])
            printf("%s is not available: %s\n", gbt_api_name(all_apis[i]), found->set.absent[i]);
    for (size_t first = 0; first < HOST_INDEX; first++) {
        for (size_t second = first + 1; second < HOST_INDEX; second++) {
            const pair_route *there = &found->routes[first][second], *back = &found->routes[second][first];
            if (why_absent(&found->set, first, second))
                continue;
            print_note(first, second, there->refusal);
            print_note(first, second, there->route.memory_reason);
            print_note(first, second, there->route.sync_reason);
            if (strcmp(there->route.sync_reason, back->route.sync_reason) != 0)
                print_note(first, second, back->route.sync_reason);
        }
    }
    printf("CUDA kernels %srun inside Vulkan's queue%s%s\n", *found->inline_refusal ? "do not " : "",
           *found->inline_refusal ? ": " : ", on request.", found->inline_refusal);
    for (size_t i = 0; i < COUNT_OF(found->conversion_refusals); i++) {
        const char *refusal = found->conversion_refusals[i];
        if (found->set.ports[i])
            printf("A conversion %s on %s%s%s\n", *refusal ? "fails" : "works", gbt_api_name(all_apis[i]),
                   *refusal ? ": " : ".", refusal);
    }
    printf("The host copies to and from device memory; a buffer made host-visible is shared with it in "
           "place.\n");
}

static int run(const options *given) {
    findings *found = allocate(sizeof *found);
    gbt_hub *hub = open_hub(given, 0);
    attach_all(hub, 0, &found->set);
    for (size_t from = 0; from < API_COUNT; from++) {
        if (from != HOST_INDEX)
            list_devices(found, from);
        for (size_t to = 0; to < API_COUNT; to++)
            if (from != to)
                find_route(hub, found, from, to);
    }
    find_inline(hub, found);
    for (size_t i = 0; i < COUNT_OF(found->conversion_refusals); i++)
        try_conversion(hub, found, i);
    if (given->json) {
        print_json(found);
    } else {
        print_devices(found);
        print_table(found);
        print_notes(found);
    }
    close_hub(hub);
    free(found);
    return EXIT_SUCCESS;
}

const command doctor_command = {
    "doctor", run,
    "Usage: gpubaton doctor [--json]\n"
    "\n"
    "Lists each device with the APIs that reach it, then the route that a buffer takes between each pair of\n"
    "APIs. For an API that is missing, or a route that is not shared/gpu, it gives the reason and the "
    "remedy.\n"
    "Last, it runs a conversion on CUDA and on Vulkan.\n"};
