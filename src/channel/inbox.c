#include "channel/inbox.h"

#include <stdlib.h>
#include <string.h>

static void free_memory(gbti_inbox *inbox, gbti_slot_memory *memory) {
    gbti_slot_memory **link = &inbox->memories;
    while (*link != memory)
        link = &(*link)->next;
    *link = memory->next;
    gbti_handle_set_close(&memory->handles);
    free(memory);
}

static void drop(gbti_inbox *inbox, gbti_slot_memory *memory) {
    if (memory && !--memory->references && !memory->resource)
        free_memory(inbox, memory);
}

void gbti_inbox_forget_slots(gbti_inbox *inbox) {
    for (uint32_t i = 0; i < GBTI_SLOTS; i++) {
        drop(inbox, inbox->slots[i]);
        inbox->slots[i] = NULL;
    }
}

static gbt_status expect_free(const gbti_inbox *inbox, uint32_t slot) {
    if (inbox->held >> slot & 1)
        return GBTI_BAD_PEER("it used slot %u again before that was released", slot);
    return GBT_OK;
}

static gbt_status add_slot(gbti_inbox *inbox, const gbti_slot_notice *notice, gbti_handle_set *handles) {
    GBTI_TRY(expect_free(inbox, notice->slot));
    if (notice->generation > inbox->generation) {
        gbti_inbox_forget_slots(inbox);
        inbox->generation = notice->generation;
    }
    if (notice->generation < inbox->generation || inbox->slots[notice->slot])
        return GBTI_BAD_PEER("it sent slot %u twice, or of an old generation", notice->slot);
    gbti_slot_memory *memory = malloc(sizeof *memory);
    if (!memory)
        return GBTI_NO_MEMORY();
    *memory = (gbti_slot_memory){
        .next = inbox->memories, .references = 1, .description = notice->description, .handles = *handles};
    handles->count = 0;
    inbox->memories = inbox->slots[notice->slot] = memory;
    return GBT_OK;
}

static gbt_status check_frame(const gbti_inbox *inbox, const gbti_frame_notice *notice) {
    GBTI_TRY(expect_free(inbox, notice->slot));
    if (!inbox->slots[notice->slot])
        return GBTI_BAD_PEER("it sent a frame before its slot, %u", notice->slot);
    const gbt_shared_resource *slot = &inbox->slots[notice->slot]->description;
    if (notice->size > slot->size || notice->width > slot->width || notice->height > slot->height)
        return GBTI_BAD_PEER("its frame %llu is larger than its slot", (unsigned long long)notice->number);
    if (notice->number < inbox->least_number || (notice->value && notice->value <= inbox->last_value))
        return GBTI_BAD_PEER("its frame %llu is out of order", (unsigned long long)notice->number);
    return GBT_OK;
}

static gbt_status add_frame(gbti_inbox *inbox, const gbti_frame_notice *notice) {
    GBTI_TRY(check_frame(inbox, notice));
    if (inbox->count == inbox->room) {
        uint32_t room = inbox->room ? 2 * inbox->room : GBTI_SLOTS;
        gbti_arrival *arrivals = realloc(inbox->arrivals, room * sizeof *arrivals);
        if (!arrivals)
            return GBTI_NO_MEMORY();
        inbox->arrivals = arrivals;
        inbox->room = room;
    }
    inbox->arrivals[inbox->count++] = (gbti_arrival){.notice = *notice, .memory = inbox->slots[notice->slot]};
    inbox->slots[notice->slot]->references++;
    inbox->held |= (uint64_t)1 << notice->slot;
    inbox->least_number = notice->number + 1;
    inbox->last_value = notice->value ? notice->value : inbox->last_value;
    return GBT_OK;
}

gbt_status gbti_inbox_add(gbti_inbox *inbox, const gbti_message *message, gbti_handle_set *handles) {
    if (inbox->slot_count && message->type == GBTI_SLOT)
        return add_slot(inbox, &message->slot, handles);
    if (inbox->slot_count && message->type == GBTI_FRAME)
        return add_frame(inbox, &message->frame);
    if (!inbox->slot_count && message->type == GBTI_REFUSAL)
        return gbti_refusal_explain(&message->refusal);
    if (inbox->slot_count || message->type != GBTI_WELCOME)
        return gbti_message_out_of_place(message);
    inbox->policy = message->welcome.policy;
    inbox->slot_count = message->welcome.slot_count;
    return GBT_OK;
}

void gbti_inbox_release(gbti_inbox *inbox, gbti_arrival *arrival) {
    arrival->is_released = true;
    inbox->held &= ~((uint64_t)1 << arrival->notice.slot);
}

void gbti_inbox_remove(gbti_inbox *inbox, uint32_t index) {
    gbti_arrival *arrival = &inbox->arrivals[index];
    drop(inbox, arrival->memory);
    memmove(arrival, arrival + 1, (--inbox->count - index) * sizeof *arrival);
}

gbt_resource gbti_inbox_take_unused(gbti_inbox *inbox) {
    for (gbti_slot_memory *memory = inbox->memories; memory; memory = memory->next) {
        gbt_resource resource = memory->resource;
        if (!memory->references) {
            free_memory(inbox, memory);
            return resource;
        }
    }
    return 0;
}

void gbti_inbox_clear(gbti_inbox *inbox) {
    while (inbox->count)
        gbti_inbox_remove(inbox, inbox->count - 1);
    gbti_inbox_forget_slots(inbox);
    free(inbox->arrivals);
    inbox->arrivals = NULL;
    inbox->room = 0;
}
