#pragma once

#include "core/base/backend.h"

/* A driver that the parent had started does not work in a forked child. Call this before each start. */
gbt_status gbti_driver_expect_unforked(gbt_api api);
/* Each public call starts with this check, because any lock of an inherited hub may be held in the child. */
gbt_status gbti_hub_expect_unforked(const gbt_hub *hub);

#define GBTI_REQUIRE_HUB(hub) \
    GBTI_REQUIRE(hub);        \
    GBTI_TRY(gbti_hub_expect_unforked(hub))

#define GBTI_REQUIRE_IN_HUB(object) \
    GBTI_REQUIRE(object);           \
    GBTI_TRY(gbti_hub_expect_unforked((object)->hub))
