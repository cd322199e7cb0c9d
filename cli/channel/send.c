/* gpubaton send */
#include <gpubaton/host.h>
#include <math.h>
#include <stdlib.h>

#include "cli/channel/sender.h"
#include "cli/channel/stop.h"
#include "display/picture.h"

static const double picture_seconds = 1.0 / 30;

static void send_picture(gbt_hub *hub, const options *given) {
    picture image = picture_load(given->file);
    sender out = sender_open(hub, given->name);
    gbt_port *host;
    gbt_resource texture;
    must(gbt_host_attach(hub, NULL, &host));
    must(gbt_texture_create(
        hub, GBT_DESC(gbt_texture_desc, GBT_FORMAT_RGBA8_UNORM, image.width, image.height), &texture));
    must(gbt_host_write_texture(host, texture, NULL, image.pixels, picture_size(&image)));
    free(image.pixels);
    for (double due = 0; sleep_until(due);) {
        due = fmax(due + picture_seconds, seconds_now());
        sender_put(&out, texture, (VkExtent2D){image.width, image.height});
    }
    sender_close(&out);
}

static int run(const options *given) {
    gbt_hub *hub = open_hub(given, 0);
    catch_stop();
    (picture_is_one(given->file) ? send_picture : send_video)(hub, given);
    close_hub(hub);
    return EXIT_SUCCESS;
}

const command send_command = {
    "send", run,
    "Usage: gpubaton send NAME FILE [--decoder nvdec|software]\n"
    "\n"
    "Publishes a file as a channel of the latest frame, in RGBA8, until Ctrl-C or SIGTERM.\n"
    "`gpubaton view NAME`, or any program of this user's, can subscribe to it.\n"
    "\n"
    "  NAME             up to 63 bytes, with no slash and no dot at its start\n"
    "  FILE             a PNG or JPEG picture, sent 30 times a second, or a video, in a loop\n"
    "  --decoder NAME   as for play\n"};
