/* gpubaton_tests [GROUP [PATTERN]]: all the tests, one group, or those of a group whose names match.
 * gpubaton_tests --groups: the groups' names. */
#include <stdio.h>
#include <string.h>

#include "channels.h"
#include "groups.h"
#include "peer.h"

#define DECLARE(name) int run_##name(void);
#define ENTRY(name) {#name, run_##name},
GROUPS(DECLARE)

int main(int count, char **arguments) {
    static const struct {
        const char *name;
        int (*run)(void);
    } groups[] = {GROUPS(ENTRY)};
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (count > 2 && strcmp(arguments[1], "--peer") == 0)
        return peer_main(arguments[2]);
    if (count == 5 && strcmp(arguments[1], "--channel-peer") == 0)
        return channel_peer_main(arguments + 2);
    if (count == 2 && strcmp(arguments[1], "--groups") == 0) {
        for (size_t i = 0; i < COUNT_OF(groups); i++)
            puts(groups[i].name);
        return 0;
    }
    if (count > 2)
        cmocka_set_test_filter(arguments[2]);
    int failed = 0, ran = 0;
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        if (count > 1 && strcmp(arguments[1], groups[i].name) != 0)
            continue;
        failed += groups[i].run() != 0;
        ran++;
    }
    if (!ran)
        die("there is no group of tests '%s'", arguments[1]);
    return failed ? 1 : 0;
}
