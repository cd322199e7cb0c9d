/* libFuzzer's target for what a channel's peer can send; see scripts/fuzz.sh. An input is a list of packets,
 * each behind a header. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "channel/inbox.h"

typedef struct header {
    uint16_t size;
    uint8_t handle_count;
    uint8_t reads; /* whether the subscriber is done with its oldest frame first */
} header;

#define EXPECT(condition) ((condition) ? (void)0 : abort())

static int lowest_free_handle(void) {
    int handle = dup(STDERR_FILENO);
    close(handle);
    return handle;
}

/* What the subscriber relies on. */
static void check_inbox(const gbti_inbox *inbox) {
    uint64_t slots = 0;
    for (uint32_t i = 0; i < inbox->count; i++) {
        const gbti_frame_notice *frame = &inbox->arrivals[i].notice;
        const gbti_slot_memory *memory = inbox->arrivals[i].memory;
        EXPECT(frame->slot < GBTI_SLOTS && !(slots >> frame->slot & 1));
        EXPECT(!i || frame->number > inbox->arrivals[i - 1].notice.number);
        EXPECT(frame->size <= memory->description.size && frame->width <= memory->description.width &&
               frame->height <= memory->description.height);
        EXPECT(memory->handles.count && memory->handles.count == memory->description.handle_count);
        slots |= (uint64_t)1 << frame->slot;
    }
    EXPECT(slots == inbox->held);
}

static gbt_status receive(gbti_inbox *inbox, const header *packet, const uint8_t *bytes) {
    gbti_message message;
    gbti_handle_set handles = {0};
    memset(&message, 0xA5, sizeof message);
    memcpy(&message, bytes, packet->size);
    while (handles.count < packet->handle_count % (GBTI_MOST_PACKET_HANDLES + 1U))
        handles.handles[handles.count++] = dup(STDERR_FILENO);
    gbt_status status = gbti_message_check(&message, packet->size, handles.count);
    if (status == GBT_OK)
        status = gbti_inbox_add(inbox, &message, &handles);
    gbti_handle_set_close(&handles);
    EXPECT(status == GBT_OK || gbti_is_plain_text(gbt_last_error()->message, GBTI_MESSAGE_SIZE));
    return status;
}

/* Gives the number of frames that are left in the inbox. */
static uint32_t converse(const uint8_t *data, size_t size) {
    gbti_inbox inbox = {0};
    int free_handle = lowest_free_handle();
    for (header packet; size >= sizeof packet; data += packet.size, size -= packet.size) {
        memcpy(&packet, data, sizeof packet);
        data += sizeof packet;
        size -= sizeof packet;
        if (packet.size > size || packet.size > sizeof(gbti_message))
            break;
        if (packet.reads && inbox.count) {
            gbti_inbox_release(&inbox, inbox.arrivals);
            gbti_inbox_remove(&inbox, 0);
        }
        if (receive(&inbox, &packet, data) != GBT_OK)
            break;
        check_inbox(&inbox);
    }
    uint32_t frames = inbox.count;
    gbti_inbox_clear(&inbox);
    EXPECT(!inbox.memories && lowest_free_handle() == free_handle);
    return frames;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    converse(data, size);
    return 0;
}

/* Gives what `converse` gives for it. */
static uint32_t write_seed(const char *corpus, const gbti_message *const *messages, size_t count) {
    static int serial;
    uint8_t bytes[4096];
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        header packet = {(uint16_t)gbti_message_size(messages[i]->type), messages[i]->type == GBTI_SLOT,
                         i == 5};
        memcpy(bytes + size, &packet, sizeof packet);
        memcpy(bytes + size + sizeof packet, messages[i], packet.size);
        size += sizeof packet + packet.size;
    }
    char path[4096];
    snprintf(path, sizeof path, "%s/seed-%d", corpus, serial++);
    FILE *file = fopen(path, "wb");
    EXPECT(file && fwrite(bytes, size, 1, file) == 1 && fclose(file) == 0);
    return converse(bytes, size);
}

/* Seeds the corpus with a whole conversation, and with each other message. */
int LLVMFuzzerInitialize(const int *count, char ***arguments) {
    (void)count, (void)arguments;
    const gbti_message *const conversation[] = {
        GBTI_MESSAGE(GBTI_WELCOME, .welcome = {GBTI_PROTOCOL_VERSION, GBT_RING_EVERY_FRAME, 2}),
        GBTI_MESSAGE(GBTI_SLOT, .slot = {0, 0, 1, {1, 1, .size = 64}}),
        GBTI_MESSAGE(GBTI_FRAME, .frame = {0, 0, 1, 0, .size = 64, .element = GBT_ELEMENT_F32, .rank = 2,
                                           .shape = {2, 8}}),
        GBTI_MESSAGE(GBTI_SLOT, .slot = {1, 0, 2, {1, 1, .width = 8, .height = 8}}),
        GBTI_MESSAGE(GBTI_FRAME, .frame = {1, 0, 2, 1, .width = 8, .height = 8}),
        GBTI_MESSAGE(GBTI_SLOT, .slot = {0, 0, 2, {1, 1, .size = 4}}),
        GBTI_MESSAGE(GBTI_FRAME, .frame = {0, 0, 3, 2})};
    const gbti_message *const others[] = {
        GBTI_MESSAGE(GBTI_SUBSCRIBE, .hello = {2, 2, 1}),
        GBTI_MESSAGE(GBTI_ASK, .hello = {1, 2}),
        GBTI_MESSAGE(GBTI_REFUSAL, .refusal = {2, 2, GBTI_REFUSED_VERSION}),
        GBTI_MESSAGE(GBTI_STATUS, .status = {GBTI_PROTOCOL_VERSION, .kind = GBT_KIND_BUFFER,
                                             .device = "GPU \xE2\x84\xA2"}),
        GBTI_MESSAGE(GBTI_WELCOME, .welcome = {GBTI_PROTOCOL_VERSION, GBT_RING_LATEST_FRAME, GBTI_SLOTS}),
        GBTI_MESSAGE(GBTI_RELEASE, .release = {1, 0, 1}),
        GBTI_MESSAGE(GBTI_GOODBYE, .hello = {0})};
    const char *corpus = getenv("GBT_FUZZ_CORPUS");
    if (!corpus)
        return 0;
    EXPECT(write_seed(corpus, conversation, sizeof conversation / sizeof *conversation) == 2);
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        write_seed(corpus, &others[i], 1);
    return 0;
}
