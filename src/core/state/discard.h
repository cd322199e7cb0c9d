#pragma once

#include "core/base/backend.h"

typedef struct gbti_garbage gbti_garbage;

void gbti_discard(gbti_context *context, gbti_destructor *destroy, void *object, uint64_t bytes);
void gbti_staging_discard(gbti_context *context, gbti_staging *staging);
/* Locked. Those of the ports that the reaper can ask how far they are. */
uint64_t gbti_unattended_slots(const gbt_hub *hub, uint64_t slots);
/* Locked. */
void gbti_discard_locked(gbti_context *context, gbti_destructor *destroy, void *object, uint64_t bytes);
/* Locked. Garbage that is in no pile is ignored. */
void gbti_garbage_remove(gbt_hub *hub, gbti_garbage *garbage);
/* Locked. Does nothing if the reaper has no work. */
void gbti_reaper_wake(gbt_hub *hub);
/* Locked. */
bool gbti_reaper_has_work(const gbt_hub *hub);
/* Locked. */
void gbti_garbage_add_to(gbt_hub *hub, gbti_garbage_pile *pile, gbti_garbage *garbage, uint32_t needs);
/* Locked. Adds it to the pile that `owner` has for those needs. */
void gbti_garbage_add(gbti_garbage *garbage, gbti_context *owner, uint32_t needs);
