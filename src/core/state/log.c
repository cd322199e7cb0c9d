/* This file offers the hub's log, its settings for backends, and its count of host waits. */
#include "core/state/log.h"

#include <stdarg.h>
#include <stdio.h>

#include "core/state/objects.h"

void gbti_log(gbt_hub *hub, gbt_log_level level, const char *format, ...) {
    if (!hub->desc.log)
        return;
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    hub->desc.log(hub->desc.log_user, level, message);
}

bool gbti_hub_validates(const gbt_hub *hub) {
    return hub->desc.flags & GBT_HUB_VALIDATE;
}

uint64_t gbti_hub_timeout_ns(const gbt_hub *hub) {
    return (uint64_t)hub->desc.timeout_ms * 1000000U;
}

void gbti_count_host_wait(gbt_hub *hub) {
    gbti_atomic_add(&hub->host_waits, 1);
}
