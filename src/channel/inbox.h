/* The slots and frames that a subscriber was sent on one connection, each checked against those before. It
 * calls no driver. */
#pragma once

#include "channel/protocol.h"

typedef struct gbti_slot_memory {
    struct gbti_slot_memory *next;
    uint32_t references;
    gbt_shared_resource description;
    gbti_handle_set handles; /* until it is imported, */
    gbt_resource resource;   /* as this */
} gbti_slot_memory;

typedef struct gbti_arrival {
    gbti_frame_notice notice;
    gbti_slot_memory *memory;
    bool was_given, is_begun;
    bool is_released;
    uint64_t read; /* the value at which its reads have run */
} gbti_arrival;

typedef struct gbti_inbox {
    gbt_ring_policy policy;
    uint32_t slot_count; /* 0 before the WELCOME */
    uint64_t generation;
    uint64_t held;         /* the slots whose frames are not released */
    uint64_t least_number; /* that the next frame may have */
    uint64_t last_value;
    gbti_slot_memory *slots[GBTI_SLOTS];
    gbti_slot_memory *memories; /* all; also imported ones that nothing refers to */
    gbti_arrival *arrivals;     /* oldest first */
    uint32_t count, room;
} gbti_inbox;

/* For a message that gbti_message_check has passed. A SLOT's handles are taken out of the set. */
gbt_status gbti_inbox_add(gbti_inbox *inbox, const gbti_message *message, gbti_handle_set *handles);
/* Notes that the publisher is told to have the slot back. */
void gbti_inbox_release(gbti_inbox *inbox, gbti_arrival *arrival);
void gbti_inbox_remove(gbti_inbox *inbox, uint32_t index);
/* No more frames will come. */
void gbti_inbox_forget_slots(gbti_inbox *inbox);
/* Frees one imported memory that nothing refers to, and gives its resource to be destroyed; or 0. */
gbt_resource gbti_inbox_take_unused(gbti_inbox *inbox);
/* Leaves only what that function gives. */
void gbti_inbox_clear(gbti_inbox *inbox);
