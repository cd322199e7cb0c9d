#pragma once

#include "core/base/backend.h"

/* No driver works in a forked child of a process that has started it. Call this before each start. */
gbt_status gbti_driver_expect_unforked(gbt_api api);
/* For the start of each public call: a hub that a child has inherited may have any of its locks taken. */
gbt_status gbti_hub_expect_unforked(const gbt_hub *hub);

#define GBTI_REQUIRE_HUB(hub) \
    GBTI_REQUIRE(hub);        \
    GBTI_TRY(gbti_hub_expect_unforked(hub))

#define GBTI_REQUIRE_IN_HUB(object) \
    GBTI_REQUIRE(object);           \
    GBTI_TRY(gbti_hub_expect_unforked((object)->hub))
