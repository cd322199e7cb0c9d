/* In a forked child, this file refuses the hubs and drivers that the child has inherited. */
#include "core/state/fork.h"

#include "core/state/objects.h"

gbt_status gbti_hub_expect_unforked(const gbt_hub *hub) {
    if (hub->fork_generation == gbti_fork_generation())
        return GBT_OK;
    return GBTI_FAIL(GBT_ERROR_UNSUPPORTED,
                     "this process is a fork of the one that made the hub, and cannot use it");
}

gbt_status gbti_driver_expect_unforked(gbt_api api) {
    static uint32_t started_in[GBT_API_SLOTS];
    gbti_forks_hold_off();
    if (!started_in[api])
        started_in[api] = gbti_fork_generation();
    bool is_inherited = started_in[api] != gbti_fork_generation();
    gbti_forks_allow();
    if (!is_inherited)
        return GBT_OK;
    return GBTI_FAIL(
        GBT_ERROR_UNSUPPORTED,
        "this process is a fork of one that had started %s, whose driver does not survive a fork; "
        "fork earlier, or spawn a new process",
        gbt_api_name(api));
}
