/* gpubaton_unit_tests [PATTERN]: the tests of the core that need no driver. */
#include "tests/unit/unit.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

gbt_hub *hub;
static gbt_port *ports[8];
static size_t port_count;
static atomic_uint failed_assertions;
static char last_assertion[256];

/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
void __wrap_gbti_assertion_failed(const char *claim, const char *file, int line) {
    if (!failed_assertions++)
        snprintf(last_assertion, sizeof last_assertion, "%s:%d: %s", file, line, claim);
}

unsigned take_failed_assertions(void) {
    return atomic_exchange(&failed_assertions, 0);
}

int start_test(void **state) {
    (void)state;
    mock_reset();
    port_count = 0;
    OK(gbt_hub_create(GBT_DESC(gbt_hub_desc, .timeout_ms = 50), &hub));
    return 0;
}

int end_test(void **state) {
    (void)state;
    OK(gbt_hub_destroy(hub));
    if (take_failed_assertions())
        fail_msg("assertion failed: %s", last_assertion);
    assert_int_equal(mock_objects(), 0);
    return 0;
}

void check_status(gbt_status got, gbt_status wanted, const char *words, const char *file, int line) {
    const char *message = got == GBT_OK ? "" : gbt_last_error()->message;
    if (got == wanted && strstr(message, words))
        return;
    print_error("wanted %s, with \"%s\"; got %s: %s\n", gbt_status_name(wanted), words, gbt_status_name(got),
                message);
    _fail(file, line);
}

gbt_port *attach(mock_desc desc) {
    desc.label = desc.label ? desc.label : gbt_api_name(desc.api);
    OK(mock_attach(hub, &desc, &ports[port_count]));
    OK(gbt_port_finish(ports[port_count])); /* This frees the imports that were tried. */
    mock_calls();
    return ports[port_count++];
}

gbt_port *attach_gpu(gbt_api api, const char *label) {
    return ATTACH(api, label, .caps = {MOCK_SHARING}, .device = 1);
}

gbt_port *attach_host(void) {
    gbt_port *host;
    OK(gbt_host_attach(hub, NULL, &host));
    return host;
}

gbt_status try_buffer(uint32_t flags, gbt_resource *buffer) {
    return gbt_buffer_create(hub, GBT_DESC(gbt_buffer_desc, .size = 64, .flags = flags), buffer);
}

gbt_resource new_buffer(uint32_t flags) {
    gbt_resource buffer;
    OK(try_buffer(flags, &buffer));
    for (size_t i = 0; i < port_count; i++)
        OK(gbt_resource_register(ports[i], buffer));
    mock_calls();
    return buffer;
}

void use(gbt_port *port, gbt_resource resource, gbt_access access) {
    OK(gbt_acquire(port, &resource, 1, access));
    OK(gbt_release(port, &resource, 1));
}

gbt_route route_of(gbt_port *from, gbt_port *to, gbt_resource resource) {
    gbt_route route = {.struct_size = sizeof route};
    OK(gbt_resource_get_route(from, to, resource, &route));
    return route;
}

gbt_counters counters(void) {
    gbt_counters now = {.struct_size = sizeof now};
    OK(gbt_hub_get_counters(hub, &now));
    return now;
}

int run_planner(void);
int run_refusals(void);
int run_ordering(void);
int run_lifetime(void);
int run_locks(void);
int run_rings(void);
int run_framing(void);

int main(int count, char **arguments) {
    if (count > 1)
        cmocka_set_test_filter(arguments[1]);
    return run_planner() + run_refusals() + run_ordering() + run_lifetime() + run_locks() + run_rings() +
               run_framing() !=
           0;
}
