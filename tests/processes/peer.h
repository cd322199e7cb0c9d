/* A second process: this program again, which imports what it is sent and does as it is told. */
#pragma once

#include <gpubaton/fence.h>
#include <sys/types.h>

#include "tests/fixtures/harness.h"

typedef enum peer_verb {
    PEER_IMPORT, /* a resource, in place of the last */
    PEER_IMPORT_FENCE,
    PEER_WRITE,      /* the pattern of that seed, behind a stall if there is a fence */
    PEER_CHECK,      /* that it holds the pattern of that seed */
    PEER_CHECK_MARK, /* that the eight bytes at that offset hold its complement */
    PEER_CHECK_HASH, /* that hash_of gives that value */
    PEER_HOLD,       /* acquires it for good */
    PEER_SIGNAL,
    PEER_WAIT,
    PEER_FINISH
} peer_verb;

typedef struct peer {
    pid_t process;
    int socket;
} peer;

/* This program, with the socket as its standard input. */
peer peer_spawn(const char *const *arguments);
gbt_api api_named(const char *name);
/* It works with a port of that API. */
peer peer_start(gbt_api api);
void peer_send_resource(const peer *other, gbt_resource resource);
void peer_send_fence(const peer *other, gbt_fence *fence);
/* Returns once the peer has done it; on a device, that is once it is queued. */
void peer_do(const peer *other, peer_verb verb, uint64_t value);
/* Of the contents, as that tester reads them. */
uint64_t hash_of(tester *reader, gbt_resource resource);
/* Lets it destroy its hub, and expects it to exit cleanly. */
void peer_end(peer *other);
void peer_kill(peer *other);

int peer_main(const char *api);
