/* gpubaton list */
#include <gpubaton/channel.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "support/json.h"

static const char *policy_name(gbt_ring_policy policy) {
    return policy == GBT_RING_LATEST_FRAME ? "latest" : "every";
}

static const char *fault_of(const gbt_channel_info *channel) {
    return channel->status == GBT_OK                  ? NULL
           : channel->status == GBT_ERROR_TIMEOUT     ? "does not answer"
           : channel->status == GBT_ERROR_UNSUPPORTED ? "speaks another version of the protocol"
                                                      : "answers with something else than the protocol";
}

static void print_json_details(const gbt_channel_info *channel) {
    bool is_buffer = channel->kind == GBT_KIND_BUFFER;
    json_text("policy", policy_name(channel->policy));
    json_text("kind", is_buffer ? "buffer" : "texture");
    json_text("format", is_buffer ? NULL : gbt_format_name(channel->format));
    json_number("width", channel->width);
    json_number("height", channel->height);
    json_number("size", (double)channel->size);
    json_number("written", (double)channel->written);
    json_number("subscribers", channel->subscriber_count);
    json_text("device", channel->device);
}

static void print_json(const gbt_channel_info *channels, uint32_t count) {
    json_open(NULL, '{');
    json_open("channels", '[');
    for (const gbt_channel_info *channel = channels; channel < channels + count; channel++) {
        json_open(NULL, '{');
        json_text("name", channel->name);
        json_number("process", channel->process);
        json_text("fault", fault_of(channel));
        if (channel->status == GBT_OK)
            print_json_details(channel);
        json_close();
    }
    json_close();
    json_close();
}

/* In UTF-8, these bytes take up no column of their own. */
static int continuing_bytes(const char *text) {
    int count = 0;
    for (; *text; text++)
        count += (*text & 0xC0) == 0x80;
    return count;
}

static void print_lines(const gbt_channel_info *channels, uint32_t count) {
    if (!count)
        puts("There are no channels.");
    for (const gbt_channel_info *channel = channels; channel < channels + count; channel++) {
        printf("%-*s  process %u", 20 + continuing_bytes(channel->name), channel->name, channel->process);
        if (channel->status != GBT_OK) {
            printf(" %s\n", fault_of(channel));
            continue;
        }
        if (channel->kind == GBT_KIND_BUFFER)
            printf(", %llu bytes", (unsigned long long)channel->size);
        else
            printf(", %ux%u %s", channel->width, channel->height, gbt_format_name(channel->format));
        printf(", %s frame, %llu written, %u subscribed, on %s\n", policy_name(channel->policy),
               (unsigned long long)channel->written, channel->subscriber_count, channel->device);
    }
}

static int run(const options *given) {
    gbt_channel_info *channels = NULL;
    uint32_t count = 64;
    for (uint32_t room = 0; count > room;) {
        free(channels);
        room = 2 * count;
        channels = allocate(room * sizeof *channels);
        must(gbt_channel_list(channels, room, &count));
    }
    (given->json ? print_json : print_lines)(channels, count);
    free(channels);
    return EXIT_SUCCESS;
}

const command list_command = {
    "list", run,
    "Usage: gpubaton list [--json]\n"
    "\n"
    "Lists this user's live channels, and what each carries. It loads no driver.\n"};
