#include "channel/protocol.h"

#include <errno.h>
#include <string.h>

#include "ring/tensor.h"

_Static_assert(sizeof(gbti_message) == 408 && sizeof(gbti_status_report) == 192 &&
                   sizeof(gbti_welcome) == 80 && sizeof(gbti_frame_notice) == 184,
               "the layouts are fixed");
_Static_assert(GBT_MAX_SUBSCRIBERS *GBTI_LATEST_LOANS + 2 <= GBTI_SLOTS, "a slot is always free");
_Static_assert(GBT_MAX_SUBSCRIBERS *GBTI_OBSERVER_LOANS + GBT_MAX_CHANNEL_SLOTS < GBTI_SLOTS,
               "and for every frame too");
_Static_assert((int)GBT_MAX_PLANES <= (int)GBTI_MOST_PACKET_HANDLES, "a slot fits in a packet");

static const struct {
    const char *name;
    size_t size;
} types[GBTI_MESSAGE_TYPES] = {
    [GBTI_SUBSCRIBE] = {"SUBSCRIBE", sizeof(gbti_hello)},
    [GBTI_ASK] = {"ASK", sizeof(gbti_hello)},
    [GBTI_REFUSAL] = {"REFUSAL", sizeof(gbti_refusal)},
    [GBTI_STATUS] = {"STATUS", sizeof(gbti_status_report)},
    [GBTI_WELCOME] = {"WELCOME", sizeof(gbti_welcome)},
    [GBTI_SLOT] = {"SLOT", sizeof(gbti_slot_notice)},
    [GBTI_FRAME] = {"FRAME", sizeof(gbti_frame_notice)},
    [GBTI_RELEASE] = {"RELEASE", sizeof(gbti_release)},
    [GBTI_GOODBYE] = {"GOODBYE", 0},
};

size_t gbti_message_size(uint32_t type) {
    return offsetof(gbti_message, hello) + types[type].size;
}

static bool is_plain(uint32_t code) {
    bool controls = code < 0x20 || (code >= 0x7F && code < 0xA0);
    bool steers = code == 0x61C || code == 0x200E || code == 0x200F || (code >= 0x2028 && code <= 0x202E) ||
                  (code >= 0x2066 && code <= 0x2069);
    return !controls && !steers && (code < 0xD800 || code > 0xDFFF) && code <= 0x10FFFF;
}

bool gbti_is_plain_text(const char *text, size_t room) {
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    if (strnlen(text, room) == room)
        return false;
    for (const uint8_t *at = (const uint8_t *)text; *at;) {
        uint32_t code = *at++, more = (code >= 0xC0) + (code >= 0xE0) + (code >= 0xF0);
        if ((code & 0xC0) == 0x80 || code >= 0xF8)
            return false;
        code &= more ? 0x3FU >> more : 0x7FU;
        for (uint32_t i = 0; i < more; i++, at++) {
            if ((*at & 0xC0) != 0x80)
                return false;
            code = code << 6 | (*at & 0x3F);
        }
        if (code < least[more] || !is_plain(code))
            return false;
    }
    return true;
}

static bool is_sound_welcome(const gbti_welcome *welcome) {
    bool has_its_slots = welcome->policy == GBT_RING_EVERY_FRAME
                             ? welcome->slot_count && welcome->slot_count <= GBT_MAX_CHANNEL_SLOTS
                             : welcome->policy == GBT_RING_LATEST_FRAME && welcome->slot_count == GBTI_SLOTS;
    return welcome->version == GBTI_PROTOCOL_VERSION && has_its_slots && !welcome->reserved;
}

static bool is_sound_status(const gbti_status_report *status) {
    return status->version == GBTI_PROTOCOL_VERSION && status->policy <= GBT_RING_LATEST_FRAME &&
           status->subscriber_count <= GBT_MAX_SUBSCRIBERS && !status->reserved &&
           (status->kind == GBT_KIND_BUFFER || status->kind == GBT_KIND_TEXTURE) &&
           gbti_is_plain_text(status->device, sizeof status->device);
}

static bool is_sound_tensor(const gbti_frame_notice *frame) {
    uint64_t size = frame->size;
    bool is_sound =
        (!frame->element && !frame->rank) ||
        (!frame->width && gbti_tensor_size(frame->element, frame->rank, frame->shape, &size) == GBT_OK);
    for (uint32_t axis = frame->rank; axis < GBT_MAX_RANK; axis++)
        is_sound &= !frame->shape[axis];
    return is_sound && size == frame->size;
}

/* An import checks the rest of a slot's description. */
static bool is_sound(const gbti_message *message) {
    const uint64_t largest = INT64_MAX; /* drivers keep higher values for themselves */
    switch (message->type) {
    case GBTI_SUBSCRIBE:
    case GBTI_ASK:
        return message->hello.oldest && message->hello.oldest <= message->hello.newest &&
               message->hello.observes <= 1;
    case GBTI_REFUSAL:
        return message->refusal.reason && !message->refusal.reserved;
    case GBTI_STATUS:
        return is_sound_status(&message->status);
    case GBTI_WELCOME:
        return is_sound_welcome(&message->welcome);
    case GBTI_SLOT:
        return message->slot.slot < GBTI_SLOTS && !message->slot.reserved &&
               message->slot.description.handle_count;
    case GBTI_FRAME:
        return message->frame.slot < GBTI_SLOTS && !message->frame.reserved &&
               message->frame.value <= largest && message->frame.number <= largest &&
               is_sound_tensor(&message->frame);
    case GBTI_RELEASE:
        return message->release.slot < GBTI_SLOTS && !message->release.reserved &&
               message->release.value <= largest;
    default:
        return true;
    }
}

static bool has_its_handles(const gbti_message *message, uint32_t count) {
    if (message->type == GBTI_SLOT)
        return count == message->slot.description.handle_count && count <= GBT_MAX_PLANES;
    return !count || (message->type == GBTI_WELCOME && count == 2);
}

gbt_status gbti_message_check(const gbti_message *message, size_t size, uint32_t handle_count) {
    if (size < offsetof(gbti_message, hello) || message->magic != GBTI_PROTOCOL_MAGIC)
        return GBTI_BAD_PEER("it sent something that is not a channel's message");
    if (!message->type || message->type >= GBTI_MESSAGE_TYPES)
        return GBTI_BAD_PEER("it sent a message of the unknown type %u", message->type);
    const char *name = types[message->type].name;
    if (size != gbti_message_size(message->type))
        return GBTI_BAD_PEER("its %s has %zu bytes, not %zu", name, size, gbti_message_size(message->type));
    if (!is_sound(message))
        return GBTI_BAD_PEER("its %s has a field that is out of range", name);
    if (!has_its_handles(message, handle_count))
        return GBTI_BAD_PEER("its %s came with %u handles", name, handle_count);
    return GBT_OK;
}

gbt_status gbti_message_out_of_place(const gbti_message *message) {
    return GBTI_BAD_PEER("it sent a %s out of place", types[message->type].name);
}

gbt_status gbti_refusal_explain(const gbti_refusal *refusal) {
    if (refusal->reason == GBTI_REFUSED_VERSION)
        return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                         "it speaks versions %u to %u of the protocol, and this gpubaton version %d",
                         refusal->oldest, refusal->newest, GBTI_PROTOCOL_VERSION);
    if (refusal->reason == GBTI_REFUSED_FULL)
        return GBTI_FAIL(GBT_ERROR_BUSY,
                         "it has as many subscribers as it can have: %d, of which up to %d may observe",
                         GBT_MAX_SUBSCRIBERS, GBTI_MOST_OBSERVERS);
    return GBTI_FAIL(GBT_ERROR_BUSY, "it cannot take a subscriber now; its log says why");
}

int gbti_message_send(gbti_os_handle socket, const gbti_message *message, const gbti_handle_set *handles) {
    return gbti_socket_send(socket, message, gbti_message_size(message->type), handles);
}

gbt_status gbti_message_receive(gbti_os_handle socket, gbti_message *message, gbti_handle_set *handles) {
    size_t size;
    switch (gbti_socket_receive(socket, message, sizeof *message, &size, handles)) {
    case 0:
        break;
    case EAGAIN:
        return GBT_ERROR_TIMEOUT;
    case EMSGSIZE:
        return GBTI_BAD_PEER("it sent a message with too many bytes or handles");
    case EMFILE:
        return GBTI_FAIL(GBT_ERROR_OUT_OF_MEMORY, "this process has no file descriptor left for its memory");
    default:
        return GBTI_FAIL(GBT_ERROR_PEER_LOST, "it is gone, or has failed");
    }
    gbt_status status = gbti_message_check(message, size, handles->count);
    if (status != GBT_OK)
        gbti_handle_set_close(handles);
    return status;
}
