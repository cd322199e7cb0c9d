#include "tests/processes/peer.h"

#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ; /* NOLINT(readability-redundant-declaration) */

typedef struct message {
    peer_verb verb;
    uint64_t value;
    gbt_shared_resource resource;
    gbt_shared_fence fence;
} message;

typedef union room_for_handles {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(GBT_MAX_PLANES * sizeof(int))];
} room_for_handles;

peer peer_spawn(const char *const *arguments) {
    int ends[2];
    peer other;
    posix_spawn_file_actions_t actions;
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends), 0);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    assert_int_equal(
        posix_spawn(&other.process, "/proc/self/exe", &actions, NULL, (char **)arguments, environ), 0);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    other.socket = ends[0];
    return other;
}

peer peer_start(gbt_api api) {
    return peer_spawn((const char *[]){"gpubaton_tests", "--peer", gbt_api_name(api), NULL});
}

gbt_api api_named(const char *name) {
    for (size_t i = 0; i < API_COUNT; i++)
        if (strcmp(name, gbt_api_name(all_apis[i])) == 0)
            return all_apis[i];
    die("there is no API '%s'", name);
}

/* Closes the handles. */
static void ask(const peer *other, message *request, const gbt_os_handle *handles, size_t count) {
    room_for_handles room = {{CMSG_LEN(count * sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
    for (size_t i = 0; i < count; i++)
        memcpy(CMSG_DATA(&room.header) + i * sizeof(int), &(int){(int)handles[i]}, sizeof(int));
    struct msghdr packet = {.msg_iov = &(struct iovec){request, sizeof *request},
                            .msg_iovlen = 1,
                            .msg_control = count ? &room : NULL,
                            .msg_controllen = count ? CMSG_SPACE(count * sizeof(int)) : 0};
    assert_int_equal(sendmsg(other->socket, &packet, MSG_NOSIGNAL), sizeof *request);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(close((int)handles[i]), 0);
    char done;
    assert_int_equal(read(other->socket, &done, 1), 1);
}

void peer_send_resource(const peer *other, gbt_resource resource) {
    message request = {PEER_IMPORT};
    gbt_os_handle handles[GBT_MAX_PLANES];
    OK(gbt_resource_export(hub, resource, &request.resource, handles));
    ask(other, &request, handles, request.resource.handle_count);
}

void peer_send_fence(const peer *other, gbt_fence *fence) {
    message request = {PEER_IMPORT_FENCE};
    gbt_os_handle handle;
    OK(gbt_fence_export(fence, &request.fence, &handle));
    ask(other, &request, &handle, 1);
}

void peer_do(const peer *other, peer_verb verb, uint64_t value) {
    ask(other, &(message){verb, value}, NULL, 0);
}

void peer_end(peer *other) {
    int status;
    shutdown(other->socket, SHUT_WR);
    assert_int_equal(waitpid(other->process, &status, 0), other->process);
    close(other->socket);
    assert_int_equal(status, 0);
}

void peer_kill(peer *other) {
    assert_int_equal(kill(other->process, SIGKILL), 0);
    assert_int_equal(waitpid(other->process, NULL, 0), other->process);
    close(other->socket);
}

typedef struct peer_state {
    tester *self;
    gbt_port *host;
    gbt_resource resource;
    gbt_fence *fence;
} peer_state;

static void import(peer_state *own, const message *request, const room_for_handles *room) {
    gbt_os_handle handles[GBT_MAX_PLANES];
    uint32_t count = (uint32_t)((room->header.cmsg_len - CMSG_LEN(0)) / sizeof(int));
    for (uint32_t i = 0; i < count; i++) {
        int handle;
        memcpy(&handle, CMSG_DATA(&room->header) + i * sizeof handle, sizeof handle);
        handles[i] = handle;
    }
    if (request->verb == PEER_IMPORT_FENCE) {
        must(gbt_fence_import(
            hub, GBT_DESC(gbt_fence_import_desc, .handle = count ? handles[0] : -1, &request->fence),
            &own->fence));
    } else {
        if (own->resource)
            must(gbt_resource_destroy(hub, own->resource));
        must(gbt_resource_import(hub, GBT_DESC(gbt_resource_import_desc, count, handles, &request->resource),
                                 &own->resource));
    }
    for (uint32_t i = 0; i < count; i++)
        if (close((int)handles[i]) != 0)
            die("the library closed a handle that was not its own");
}

uint64_t hash_of(tester *reader, gbt_resource resource) {
    uint64_t size = resource_info(hub, resource).size, hash = 0;
    const uint8_t *bytes = contents_of(reader, resource);
    for (uint64_t i = 0; i < size; i++)
        hash = (hash ^ bytes[i]) * 0x100000001B3U;
    return hash;
}

static void obey(peer_state *own, const message *request) {
    gbt_port *port = own->self->port;
    uint64_t value = request->value, mark;
    if (request->verb == PEER_WRITE && own->fence)
        tester_stall(own->self, 0.02);
    if (request->verb == PEER_WRITE)
        write_anything(own->self, own->resource, (uint32_t)value);
    if (request->verb == PEER_CHECK)
        expect_anything(own->self, own->resource, (uint32_t)value);
    if (request->verb == PEER_CHECK_MARK) {
        must(gbt_host_read(own->host, own->resource, value, &mark, sizeof mark));
        assert_int_equal(mark, ~value);
    }
    if (request->verb == PEER_CHECK_HASH)
        assert_int_equal(hash_of(own->self, own->resource), value);
    if (request->verb == PEER_HOLD)
        must(gbt_acquire(port, &own->resource, 1, GBT_READ));
    if (request->verb == PEER_SIGNAL || request->verb == PEER_WAIT)
        must((request->verb == PEER_SIGNAL ? gbt_fence_signal : gbt_fence_wait)(port, own->fence, value));
    if (request->verb == PEER_FINISH)
        must(gbt_port_finish(port));
}

int peer_main(const char *api) {
    setenv("CMOCKA_TEST_ABORT", "1", 1); /* so that a failed assertion says what it was */
    start_test(NULL);
    peer_state own = {need(api_named(api))};
    must(gbt_host_attach(hub, NULL, &own.host));
    tester_stall(own.self, 0);
    for (;;) {
        message request;
        room_for_handles room = {0};
        struct msghdr packet = {.msg_iov = &(struct iovec){&request, sizeof request},
                                .msg_iovlen = 1,
                                .msg_control = &room,
                                .msg_controllen = sizeof room};
        if (recvmsg(STDIN_FILENO, &packet, 0) != sizeof request)
            return end_test(NULL);
        if (request.verb <= PEER_IMPORT_FENCE)
            import(&own, &request, &room);
        else
            obey(&own, &request);
        if (write(STDIN_FILENO, "", 1) != 1)
            return 1;
    }
}
