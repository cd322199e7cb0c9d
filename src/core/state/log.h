#pragma once

#include "core/base/backend.h"

void gbti_log(gbt_hub *hub, gbt_log_level level, const char *format, ...) GBTI_PRINTF(3);
bool gbti_hub_validates(const gbt_hub *hub);
uint64_t gbti_hub_timeout_ns(const gbt_hub *hub);
/* This function works with or without hub.lock. */
void gbti_count_host_wait(gbt_hub *hub);
