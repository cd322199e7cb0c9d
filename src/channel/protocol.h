/* The messages of a channel, as docs/channel-protocol.md has them. */
#pragma once

#include <gpubaton/channel.h>
#include <gpubaton/fence.h>

#include "core/base/error.h"
#include "os/socket.h"

enum {
    GBTI_PROTOCOL_MAGIC = 0x43544247, /* "GBTC" */
    GBTI_PROTOCOL_VERSION = 3,
    GBTI_LATEST_LOANS = 4, /* a subscriber of the latest frame ties up no more slots than this */
    GBTI_OBSERVER_LOANS = 2,
    GBTI_SLOTS = GBT_MAX_RING_SLOTS
};

typedef enum gbti_message_type {
    GBTI_SUBSCRIBE = 1,
    GBTI_ASK,
    GBTI_REFUSAL,
    GBTI_STATUS,
    GBTI_WELCOME,
    GBTI_SLOT,
    GBTI_FRAME,
    GBTI_RELEASE,
    GBTI_GOODBYE,
    GBTI_MESSAGE_TYPES
} gbti_message_type;

enum {
    GBTI_MOST_OBSERVERS = 8 /* So observers alone cannot keep a recorder out. */
};

enum {
    GBTI_REFUSED_VERSION = 1,
    GBTI_REFUSED_FULL,
    GBTI_REFUSED_FAILURE
};

typedef struct gbti_hello {
    uint32_t oldest; /* versions */
    uint16_t newest;
    uint16_t observes; /* Version 1 reads this as a part of `newest`, and still refuses by `oldest`. */
} gbti_hello;

typedef struct gbti_refusal {
    uint32_t oldest, newest, reason, reserved;
} gbti_refusal;

typedef struct gbti_status_report {
    uint32_t version, policy, subscriber_count, kind, format, width, height, reserved;
    uint64_t size, written;
    uint8_t device_uuid[16];
    char device[128];
} gbti_status_report;

/* Its handles, if it has any, are of the semaphores for writes and for reads. */
typedef struct gbti_welcome {
    uint32_t version, policy, slot_count, reserved;
    gbt_shared_fence fence;
} gbti_welcome;

typedef struct gbti_slot_notice {
    uint32_t slot, reserved;
    uint64_t generation;
    gbt_shared_resource description;
} gbti_slot_notice;

typedef struct gbti_frame_notice {
    uint32_t slot, reserved;
    uint64_t value; /* at which the write has run; 0 if it has already */
    uint64_t number;
    int64_t timestamp;
    uint64_t size;
    uint32_t width, height;
    uint8_t user[GBT_FRAME_USER_SIZE];
    uint32_t element, rank;
    uint64_t shape[GBT_MAX_RANK];
} gbti_frame_notice;

typedef struct gbti_release {
    uint32_t slot, reserved;
    uint64_t value; /* the same for the reads */
} gbti_release;

typedef struct gbti_message {
    uint32_t magic, type;
    union {
        gbti_hello hello;
        gbti_refusal refusal;
        gbti_status_report status;
        gbti_welcome welcome;
        gbti_slot_notice slot;
        gbti_frame_notice frame;
        gbti_release release;
    };
} gbti_message;

#define GBTI_MESSAGE(type, ...) (&(const gbti_message){GBTI_PROTOCOL_MAGIC, type, __VA_ARGS__})
#define GBTI_BAD_PEER(...) GBTI_FAIL(GBT_ERROR_DAMAGED, __VA_ARGS__)

size_t gbti_message_size(uint32_t type);
/* Checks all that does not depend on earlier messages. `size` bytes of it were received. */
gbt_status gbti_message_check(const gbti_message *message, size_t size, uint32_t handle_count);
/* The error for a message that is sound, but not now or not from that side. */
gbt_status gbti_message_out_of_place(const gbti_message *message);
/* The error that a refusal stands for. */
gbt_status gbti_refusal_explain(const gbti_refusal *refusal);

/* Whether it ends within `room` bytes, and is UTF-8 that cannot steer a terminal or reorder a line. */
bool gbti_is_plain_text(const char *text, size_t room);

/* An errno, or 0. */
int gbti_message_send(gbti_os_handle socket, const gbti_message *message, const gbti_handle_set *handles);
/* Gives a checked message. A bare GBT_ERROR_TIMEOUT for none yet, and GBT_ERROR_PEER_LOST at the end. */
gbt_status gbti_message_receive(gbti_os_handle socket, gbti_message *message, gbti_handle_set *handles);
