#pragma once

#include "core/base/backend.h"

enum {
    GBTI_MAX_DEVICES = 32
};

gbt_status gbti_device_choose(gbt_api api, const gbti_device_choice *choice, const gbt_device_info *devices,
                              uint32_t count, uint32_t *index);
/* This function tells whether the device can be matched, by a UUID or, on Windows, a LUID. */
bool gbti_device_has_identity(const gbt_device_info *device);
bool gbti_same_device(const gbt_device_info *a, const gbt_device_info *b);

typedef struct gbti_device_text {
    char text[256];
} gbti_device_text;

gbti_device_text gbti_device_describe(const gbt_device_info *device);
bool gbti_device_is_chosen(const gbti_device_choice *choice, const gbt_device_info *device);
