/* One side of a connection: its socket, a semaphore for each direction, and how it ends. All is under the
 * endpoint's lock, but for the two calls that take a port. */
#pragma once

#include "channel/protocol.h"
#include "core/base/kernels.h"
#include "core/state/objects.h"

enum {
    GBTI_TICK_MS = 1 /* how often a thread asks about work on a device, which no socket tells of */
};

typedef struct gbti_connection {
    gbti_os_handle socket;
    uint32_t process;
    gbt_fence *own, *theirs; /* both NULL where the driver shares none */
    uint64_t signalled;      /* on `own`; the caller's alone */
    uint64_t promised;       /* on `theirs`: the highest value that a message has named, */
    uint64_t reached;        /* and the highest that was seen */
    gbt_status end;          /* GBT_OK while it is open, and GBT_ERROR_CLOSED after a GOODBYE */
    bool is_settled;         /* it has ended, `reached` is final, and no queue waits for it */
    bool has_no_work;        /* on the devices, ever: so even a failure can say GOODBYE */
    uint64_t settled_at;     /* the counter of `theirs`, after our own signals */
    uint64_t ended_ns, moved_ns;
    char reason[2 * GBTI_REASON_SIZE];
} gbti_connection;

/* False if there is no message, or if the connection has ended. */
bool gbti_connection_receive(gbti_connection *self, gbti_message *message, gbti_handle_set *handles);
/* A failure ends the connection. */
void gbti_connection_send(gbti_connection *self, const gbti_message *message, const gbti_handle_set *handles);
/* Hangs up because of the current error, unless `status` is GBT_OK or it has ended before. */
void gbti_connection_end(gbti_connection *self, gbt_status status);
/* Checks and notes a value that the peer will signal. */
gbt_status gbti_connection_promise(gbti_connection *self, uint64_t value);
bool gbti_connection_has_reached(gbti_connection *self, uint64_t value);
/* Settles it if that is due, and else adds what to sleep on. */
void gbti_connection_watch(gbti_connection *self, gbti_watch *watch);
/* Whether the peer's work has run on since it was settled. */
bool gbti_connection_has_stirred(const gbti_connection *self);
/* Whether its signals have run, and no queue waits for the peer's. */
bool gbti_connection_is_quiet(gbti_connection *self);
/* Says GOODBYE if it is still open, and frees what it has. It may be closed twice. */
void gbti_connection_close(gbti_connection *self);

/* Whether the port waits for the peer without the CPU. */
bool gbti_connection_is_on_gpu(const gbti_connection *self, const gbt_port *port);
/* Signals behind the port's work so far, and gives the value. */
gbt_status gbti_connection_signal(gbti_connection *self, gbt_port *port, uint64_t *value);
