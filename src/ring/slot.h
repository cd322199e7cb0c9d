/* What rings and channels both do with a slot and its frame. A port is named by its serial, or by 0. */
#pragma once

#include <gpubaton/ring.h>

#include "core/base/kernels.h"
#include "core/state/objects.h"

enum {
    /* A reader of the latest frame waits behind the writes that are queued, so there are no more than these.
     */
    GBTI_MOST_QUEUED_WRITES = 4
};

typedef struct gbti_storage {
    gbt_resource resource;
    uint64_t size; /* of a buffer */
    uint32_t width, height;
} gbti_storage;

static inline uint64_t gbti_deadline_after(uint32_t timeout_ms) {
    return gbti_now_ns() + (uint64_t)timeout_ms * 1000000U;
}

gbt_status gbti_check_policy(gbt_ring_policy policy);
/* From the one descriptor that is given. */
gbt_status gbti_slot_draft(gbt_hub *hub, const gbt_buffer_desc *buffer, const gbt_texture_desc *texture,
                           gbti_resource *draft);
gbti_storage gbti_storage_for(const gbti_spec *spec);
/* 0 is passed over, and the last error is left alone. */
void gbti_slots_destroy(gbt_hub *hub, const gbt_resource *resources, uint32_t count);

/* The frame that a write starts from. */
gbt_frame gbti_frame_of(const gbti_storage *storage, uint32_t slot, uint64_t number);
/* `port` may be NULL. */
gbt_status gbti_frame_check_begin(const gbt_hub *hub, const gbt_port *port, const gbt_frame *frame);
/* These two also take the shorter struct of an earlier release. The second checks the caller's `frame`, and
 * completes it in `given`. */
gbt_status gbti_frame_write(gbt_frame *out, const gbt_frame *value);
gbt_status gbti_frame_read_end(const gbt_frame *frame, const gbt_frame *begun, gbt_frame *given);
/* By every port but that one. */
gbt_status gbti_frame_expect_released(gbt_hub *hub, uint64_t port, gbt_resource handle);
/* A port that was detached since, or that the caller has released it on, holds nothing. */
gbt_status gbti_frame_release(gbt_hub *hub, uint64_t port, gbt_resource handle);
