#pragma once

#include "core/base/backend.h"

typedef struct gbti_garbage gbti_garbage;

void gbti_discard(gbti_context *context, gbti_destructor *destroy, void *object, uint64_t bytes);
void gbti_staging_discard(gbti_context *context, gbti_staging *staging);
/* This function keeps those of `slots` whose ports the reaper can poll without the caller's thread. */
uint64_t gbti_unattended_slots_locked(const gbt_hub *hub, uint64_t slots);
void gbti_discard_locked(gbti_context *context, gbti_destructor *destroy, void *object, uint64_t bytes);
/* Garbage that is in no pile is ignored. */
void gbti_garbage_remove_locked(gbt_hub *hub, gbti_garbage *garbage);
/* The reaper is woken only if it has work. */
void gbti_reaper_wake_locked(gbt_hub *hub);
bool gbti_reaper_has_work_locked(const gbt_hub *hub);
void gbti_garbage_add_to_locked(gbt_hub *hub, gbti_garbage_pile *pile, gbti_garbage *garbage, uint32_t needs);
/* The garbage goes on the pile that `owner` has for `needs`. */
void gbti_garbage_add_locked(gbti_garbage *garbage, gbti_context *owner, uint32_t needs);
