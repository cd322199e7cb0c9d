/* A socket is a named pipe in message mode. It always has one operation pending, a connect or a read, whose
 * event a watch sleeps on. A sender duplicates its handles into the peer, and sends their numbers. */
#include "os/socket.h"

#include <errno.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "os/win32/user.h"

#ifndef PIPE_REJECT_REMOTE_CLIENTS /* Wine's headers lack it. */
#define PIPE_REJECT_REMOTE_CLIENTS 8
#endif

enum {
    LARGEST_PAYLOAD = 1024,
    QUEUED_BYTES = 256 << 10,
    PATIENCE_MS = 50, /* A write that has room, or a connect to a live listener, ends within this time. */
    NAME_SIZE = 200
};

typedef struct packet {
    uint32_t handle_count, handles[GBTI_MOST_PACKET_HANDLES];
    char payload[LARGEST_PAYLOAD];
} packet;

typedef struct pipe_end {
    struct pipe_end *next;
    HANDLE pipe; /* This is NULL after a shutdown. */
    bool is_server, is_listener;
    bool is_trusted; /* The peer is of the same user. */
    char name[NAME_SIZE];
    HANDLE event;
    OVERLAPPED pending;
    DWORD outcome; /* This is ERROR_IO_PENDING if `pending` has the outcome. */
    packet incoming;
} pipe_end;

/* Another thread may close a socket that is being watched, so a watch looks its sockets up here. */
static SRWLOCK ends_lock = SRWLOCK_INIT;
static pipe_end *ends;

static pipe_end *end_of(gbti_os_handle socket) {
    return (pipe_end *)(intptr_t)socket; /* NOLINT(performance-no-int-to-ptr) */
}

static void begin_pending(pipe_end *end) {
    end->pending = (OVERLAPPED){.hEvent = end->event};
    ResetEvent(end->event);
    bool is_done = end->is_listener
                       ? ConnectNamedPipe(end->pipe, &end->pending)
                       : ReadFile(end->pipe, &end->incoming, sizeof end->incoming, NULL, &end->pending);
    end->outcome = is_done ? ERROR_IO_PENDING : GetLastError();
    if (is_done || end->outcome != ERROR_IO_PENDING)
        SetEvent(end->event);
}

/* The result is ERROR_IO_INCOMPLETE while the operation goes on. */
static DWORD poll_pending(pipe_end *end, DWORD *size) {
    if (end->outcome != ERROR_IO_PENDING)
        return end->outcome;
    return GetOverlappedResult(end->pipe, &end->pending, size, FALSE) ? ERROR_SUCCESS : GetLastError();
}

/* Windows cancels a thread's operations when the thread ends. */
static DWORD poll_renewing(pipe_end *end, DWORD *size) {
    DWORD outcome = poll_pending(end, size);
    if (outcome != ERROR_OPERATION_ABORTED)
        return outcome;
    begin_pending(end);
    return poll_pending(end, size);
}

/* This function takes over the pipe. */
static int open_end(const pipe_end *draft, gbti_os_handle *socket) {
    pipe_end *end = malloc(sizeof *end);
    HANDLE event = end ? CreateEventA(NULL, TRUE, FALSE, NULL) : NULL;
    if (!event) {
        free(end);
        CloseHandle(draft->pipe);
        return ENOMEM;
    }
    *end = *draft;
    end->event = event;
    begin_pending(end);
    AcquireSRWLockExclusive(&ends_lock);
    end->next = ends;
    ends = end;
    ReleaseSRWLockExclusive(&ends_lock);
    *socket = (intptr_t)end;
    return 0;
}

/* Pipes have no folders and ignore case, so the name has a hash of the folder, and its own bytes in hex. */
static void name_pipe(const char *path, const char *name, char out[NAME_SIZE]) {
    uint64_t hash = 0xCBF29CE484222325;
    for (; *path; path++)
        hash = (hash ^ (uint8_t)*path) * 0x100000001B3;
    int length = snprintf(out, NAME_SIZE, "\\\\.\\pipe\\gpubaton-%016llx-", (unsigned long long)hash);
    for (; *name && length < NAME_SIZE - 2; name++)
        length += snprintf(out + length, 3, "%02x", (uint8_t)*name);
}

static int make_instance(const char *name, HANDLE *pipe) {
    gbti_private_access access;
    if (!gbti_private_access_init(&access))
        return EACCES;
    *pipe = CreateNamedPipeA(name, PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED,
                             PIPE_TYPE_MESSAGE | PIPE_READMODE_MESSAGE | PIPE_REJECT_REMOTE_CLIENTS,
                             PIPE_UNLIMITED_INSTANCES, QUEUED_BYTES, QUEUED_BYTES, 0, &access.attributes);
    if (*pipe != INVALID_HANDLE_VALUE) /* NOLINT(performance-no-int-to-ptr) */
        return 0;
    return GetLastError() == ERROR_ACCESS_DENIED ? EACCES : ENOMEM;
}

int gbti_socket_listen(gbti_os_handle folder, const char *path, const char *name, gbti_os_handle *socket) {
    (void)folder;
    pipe_end draft = {.is_server = true, .is_listener = true};
    name_pipe(path, name, draft.name);
    *socket = GBTI_NO_SOCKET;
    int error = make_instance(draft.name, &draft.pipe);
    return error ? error : open_end(&draft, socket);
}

int gbti_socket_accept(gbti_os_handle listener, gbti_os_handle *socket) {
    pipe_end *own = end_of(listener), draft = {.pipe = own->pipe, .is_server = true};
    HANDLE next;
    *socket = GBTI_NO_SOCKET;
    if (poll_renewing(own, &(DWORD){0}) == ERROR_IO_INCOMPLETE)
        return EAGAIN;
    int error = make_instance(own->name, &next);
    if (error)
        return error;
    memcpy(draft.name, own->name, sizeof draft.name);
    own->pipe = next;
    begin_pending(own);
    return open_end(&draft, socket);
}

static bool open_client(pipe_end *draft) {
    draft->pipe = CreateFileA(draft->name, GENERIC_READ | GENERIC_WRITE, 0, NULL, OPEN_EXISTING,
                              FILE_FLAG_OVERLAPPED | SECURITY_SQOS_PRESENT | SECURITY_IDENTIFICATION, NULL);
    return draft->pipe != INVALID_HANDLE_VALUE; /* NOLINT(performance-no-int-to-ptr) */
}

int gbti_socket_connect(gbti_os_handle folder, const char *path, const char *name, gbti_os_handle *socket) {
    (void)folder;
    pipe_end draft = {0};
    name_pipe(path, name, draft.name);
    *socket = GBTI_NO_SOCKET;
    if (!open_client(&draft) && !(GetLastError() == ERROR_PIPE_BUSY &&
                                  WaitNamedPipeA(draft.name, PATIENCE_MS) && open_client(&draft)))
        return GetLastError() == ERROR_FILE_NOT_FOUND  ? ENOENT
               : GetLastError() == ERROR_ACCESS_DENIED ? EACCES
                                                       : EAGAIN;
    SetNamedPipeHandleState(draft.pipe, &(DWORD){PIPE_READMODE_MESSAGE}, NULL, NULL);
    return open_end(&draft, socket);
}

/* The result is 0 if the peer is unknown. */
static ULONG peer_of(const pipe_end *end) {
    ULONG process = 0;
    (end->is_server ? GetNamedPipeClientProcessId : GetNamedPipeServerProcessId)(end->pipe, &process);
    return process;
}

int gbti_socket_check_peer(gbti_os_handle socket, uint32_t *process) {
    *process = peer_of(end_of(socket));
    end_of(socket)->is_trusted = gbti_is_same_user(*process);
    return end_of(socket)->is_trusted ? 0 : EACCES;
}

static int take_packet(const packet *got, DWORD length, void *bytes, size_t room, size_t *size,
                       gbti_handle_set *handles) {
    if (length <= offsetof(packet, payload) || got->handle_count > GBTI_MOST_PACKET_HANDLES)
        return EMSGSIZE;
    for (; handles->count < got->handle_count; handles->count++)
        handles->handles[handles->count] = got->handles[handles->count];
    *size = length - offsetof(packet, payload);
    if (*size > room) {
        gbti_handle_set_close(handles);
        return EMSGSIZE;
    }
    memcpy(bytes, got->payload, *size);
    return 0;
}

int gbti_socket_receive(gbti_os_handle socket, void *bytes, size_t room, size_t *size,
                        gbti_handle_set *handles) {
    pipe_end *end = end_of(socket);
    DWORD length = 0, outcome = end->pipe ? poll_renewing(end, &length) : ERROR_BROKEN_PIPE;
    handles->count = 0;
    if (outcome != ERROR_SUCCESS)
        return outcome == ERROR_IO_INCOMPLETE ? EAGAIN : outcome == ERROR_MORE_DATA ? EMSGSIZE : EPIPE;
    int error = take_packet(&end->incoming, length, bytes, room, size, handles);
    begin_pending(end);
    return error;
}

static void cancel_pending(pipe_end *end) {
    if (end->outcome != ERROR_IO_PENDING)
        return;
    CancelIoEx(end->pipe, &end->pending);
    GetOverlappedResult(end->pipe, &end->pending, &(DWORD){0}, TRUE);
}

/* A pipe cannot be closed one way. So a mutex of the pipe's name keeps handles from arriving between a
 * client's last read and its close. The result is NULL if the mutex is not had in time, and the caller goes
 * on. */
static HANDLE lock_handle_traffic(const pipe_end *end) {
    HANDLE mutex = CreateMutexA(NULL, FALSE, strrchr(end->name, '\\') + 1);
    DWORD outcome = mutex ? WaitForSingleObject(mutex, PATIENCE_MS) : WAIT_FAILED;
    if (outcome == WAIT_OBJECT_0 || outcome == WAIT_ABANDONED)
        return mutex;
    if (mutex)
        CloseHandle(mutex);
    return NULL;
}

static void unlock_handle_traffic(HANDLE mutex) {
    if (!mutex)
        return;
    ReleaseMutex(mutex);
    CloseHandle(mutex);
}

/* The handles in unread packets are this process's already, and would keep their memory. Another user's
 * numbers mean nothing here. */
static void drop_unread(pipe_end *end) {
    char bytes[LARGEST_PAYLOAD];
    gbti_handle_set handles;
    if (end->is_server || !end->is_trusted)
        return;
    for (int i = 0; i < QUEUED_BYTES / 16 &&
                    !gbti_socket_receive((intptr_t)end, bytes, sizeof bytes, &(size_t){0}, &handles);
         i++)
        gbti_handle_set_close(&handles);
}

void gbti_socket_shut_down(gbti_os_handle socket) {
    pipe_end *end = end_of(socket);
    if (!end->pipe)
        return;
    HANDLE mutex = end->is_server ? NULL : lock_handle_traffic(end);
    drop_unread(end);
    cancel_pending(end);
    CloseHandle(end->pipe);
    unlock_handle_traffic(mutex);
    end->pipe = NULL;
    SetEvent(end->event);
}

void gbti_socket_close(gbti_os_handle *socket) {
    if (*socket == GBTI_NO_SOCKET)
        return;
    pipe_end *end = end_of(*socket), **link = &ends;
    gbti_socket_shut_down(*socket);
    AcquireSRWLockExclusive(&ends_lock);
    while (*link != end)
        link = &(*link)->next;
    *link = end->next;
    ReleaseSRWLockExclusive(&ends_lock);
    CloseHandle(end->event);
    free(end);
    *socket = GBTI_NO_SOCKET;
}

static int write_packet(HANDLE pipe, const packet *sent, DWORD length) {
    OVERLAPPED write = {.hEvent = CreateEventA(NULL, TRUE, FALSE, NULL)};
    if (!write.hEvent)
        return ENOMEM;
    bool is_written = WriteFile(pipe, sent, length, NULL, &write);
    if (!is_written && GetLastError() == ERROR_IO_PENDING) {
        if (WaitForSingleObject(write.hEvent, PATIENCE_MS) != WAIT_OBJECT_0)
            CancelIoEx(pipe, &write);
        is_written = GetOverlappedResult(pipe, &write, &length, TRUE);
    }
    int error = is_written ? 0 : GetLastError() == ERROR_OPERATION_ABORTED ? EAGAIN : EPIPE;
    CloseHandle(write.hEvent);
    return error;
}

static int give_handles(HANDLE peer, const gbti_handle_set *handles, packet *sent) {
    for (HANDLE made; sent->handle_count < handles->count; sent->handle_count++) {
        if (!DuplicateHandle(GetCurrentProcess(), gbti_os_handle_native(handles->handles[sent->handle_count]),
                             peer, &made, 0, FALSE, DUPLICATE_SAME_ACCESS))
            return GetLastError() == ERROR_ACCESS_DENIED ? EPIPE
                                                         : ENOMEM; /* An ending process denies access. */
        sent->handles[sent->handle_count] = (uint32_t)(uintptr_t)made;
    }
    return 0;
}

int gbti_socket_send(gbti_os_handle socket, const void *bytes, size_t size, const gbti_handle_set *handles) {
    const pipe_end *end = end_of(socket);
    packet sent = {0};
    if (!end->pipe || size > sizeof sent.payload)
        return end->pipe ? EMSGSIZE : EPIPE;
    memcpy(sent.payload, bytes, size);
    DWORD length = (DWORD)(offsetof(packet, payload) + size);
    if (!handles || !handles->count)
        return write_packet(end->pipe, &sent, length);
    HANDLE peer = OpenProcess(PROCESS_DUP_HANDLE, FALSE, peer_of(end));
    if (!peer)
        return GetLastError() == ERROR_ACCESS_DENIED ? EACCES : EPIPE;
    HANDLE mutex = lock_handle_traffic(end);
    /* While the pipe is whole, the number is still the peer's. */
    int error =
        PeekNamedPipe(end->pipe, NULL, 0, NULL, NULL, NULL) ? give_handles(peer, handles, &sent) : EPIPE;
    error = error ? error : write_packet(end->pipe, &sent, length);
    while (error && sent.handle_count)
        DuplicateHandle(peer, gbti_os_handle_native(sent.handles[--sent.handle_count]), NULL, NULL, 0, FALSE,
                        DUPLICATE_CLOSE_SOURCE);
    unlock_handle_traffic(mutex);
    CloseHandle(peer);
    return error;
}

int gbti_bell_create(gbti_os_handle *bell) {
    HANDLE event = CreateEventA(NULL, FALSE, FALSE, NULL);
    *bell = gbti_os_handle_of(event, true);
    return event ? 0 : ENOMEM;
}

void gbti_bell_ring(gbti_os_handle bell) {
    SetEvent(gbti_os_handle_native(bell));
}

void gbti_watch_await(const gbti_watch *watch, gbti_os_handle bell) {
    HANDLE events[GBTI_MOST_WATCHED + 1], self = GetCurrentProcess();
    DWORD copied = 0;
    AcquireSRWLockShared(&ends_lock);
    for (const pipe_end *end = ends; end; end = end->next)
        for (uint32_t i = 0; i < watch->count; i++)
            if (end_of(watch->sockets[i]) == end)
                copied += DuplicateHandle(self, end->event, self, &events[copied], 0, FALSE,
                                          DUPLICATE_SAME_ACCESS) != 0;
    ReleaseSRWLockShared(&ends_lock);
    DWORD count = copied;
    if (bell != GBTI_NO_SOCKET)
        events[count++] = gbti_os_handle_native(bell);
    if (copied == watch->count)
        WaitForMultipleObjects(count, events, FALSE, watch->timeout_ms ? (DWORD)watch->timeout_ms : INFINITE);
    while (copied)
        CloseHandle(events[--copied]);
}
