/* A process publishes frames under a name, and its child reads them. Both use the host port here; any other
 * port is used in the same way, and is ordered on the GPU. */
#include <gpubaton/channel.h>
#include <gpubaton/host.h>
#include <sys/wait.h>
#include <unistd.h>

#include "example.h"

enum {
    FRAMES = 100,
    TIMEOUT_MS = 30000
};

static void publish(gbt_hub *hub, gbt_port *port, const char *name) {
    gbt_publisher *publisher;
    check(gbt_publisher_create(
        hub, GBT_DESC(gbt_publisher_desc, .name = name, .buffer = GBT_DESC(gbt_buffer_desc, .size = 4)),
        &publisher));
    check(gbt_publisher_await_subscribers(publisher, 1, TIMEOUT_MS));
    for (uint32_t word = 1; word <= FRAMES; word++) {
        gbt_frame frame = {sizeof frame};
        check(gbt_publisher_begin_write(publisher, port, TIMEOUT_MS, &frame));
        check(gbt_host_write(port, frame.resource, 0, &word, sizeof word));
        check(gbt_publisher_end_write(publisher, &frame));
    }
    check(gbt_publisher_destroy(publisher));
}

static void subscribe(gbt_hub *hub, gbt_port *port, const char *name) {
    gbt_subscriber *subscriber;
    check(gbt_subscriber_create(hub, GBT_DESC(gbt_subscriber_desc, .name = name), &subscriber));
    gbt_frame frame = {sizeof frame};
    gbt_status status;
    uint32_t word, sum = 0;
    while ((status = gbt_subscriber_begin_read(subscriber, port, TIMEOUT_MS, &frame)) == GBT_OK) {
        check(gbt_host_read(port, frame.resource, 0, &word, sizeof word));
        check(gbt_subscriber_end_read(subscriber));
        sum += word;
    }
    if (status != GBT_ERROR_CLOSED)
        check(status);
    expect("the sum of the frames", sum, FRAMES * (FRAMES + 1) / 2);
}

int main(void) {
    char name[GBT_CHANNEL_NAME_SIZE];
    snprintf(name, sizeof name, "example-%d", getpid());
    pid_t child = fork(); /* before any driver is loaded */
    gbt_hub *hub;
    gbt_port *port;
    check(gbt_hub_create(NULL, &hub));
    check(gbt_host_attach(hub, NULL, &port));
    (child ? publish : subscribe)(hub, port, name);
    check(gbt_hub_destroy(hub));
    int status = 0;
    return child && (waitpid(child, &status, 0) != child || status != 0);
}
