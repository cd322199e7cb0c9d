/* Windows has no fork, ends a process's threads before its libraries, and shares no fence by gpubaton. */
#include "os/presence.h"

uint32_t gbti_fork_generation(void) {
    return 1;
}

void gbti_forks_hold_off(void) {
}

void gbti_forks_allow(void) {
}

void gbti_os_handle_set_private(gbti_os_handle handle) {
    (void)handle;
}

void gbti_background_prepare(void) {
}

bool gbti_background_enter(void) {
    return true;
}

void gbti_background_leave(void) {
}

bool gbti_presence_create(gbti_presence *presence) {
    (void)presence;
    return true;
}

bool gbti_presence_join(gbti_presence *presence, gbti_presence_address address) {
    (void)presence, (void)address;
    return true;
}

bool gbti_presence_is_alone(const gbti_presence *presence) {
    (void)presence;
    return false;
}

void gbti_presence_close(gbti_presence *presence) {
    (void)presence;
}
