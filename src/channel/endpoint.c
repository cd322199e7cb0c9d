#include "channel/endpoint.h"

#include <stdlib.h>
#include <string.h>

#include "channel/folder.h"
#include "core/access/external_use.h"
#include "core/memory/collect.h"
#include "core/state/child.h"
#include "core/state/fork.h"
#include "core/state/log.h"
#include "core/state/port.h"
#include "core/sync/fence_semaphore.h"

enum {
    SPIN_NS = 300000,    /* A thread that sleeps on a semaphore wakes some 50 us late, so it first polls. */
    OBSERVE_NS = 2000000 /* a semaphore is slept on for this long, before the sockets are looked at again */
};

/* A call that waits for several endpoints sleeps on this, and has an entry in the list of each. */
typedef struct waiter {
    gbti_mutex lock;
    gbti_condition changed;
    bool has_news;
} waiter;

typedef struct waiter_entry {
    gbti_node node;
    waiter *waiter;
} waiter_entry;

static void tell_waiters(gbti_endpoint *self) {
    GBTI_ASSERT_HELD(&self->lock);
    for (gbti_node *node = self->waiters.first; node; node = node->next) {
        waiter *each = GBTI_OWNER(node, waiter_entry, node)->waiter;
        gbti_mutex_lock(&each->lock);
        each->has_news = true;
        gbti_mutex_unlock(&each->lock);
        gbti_condition_wake_all(&each->changed);
    }
}

static void *run(void *argument) {
    gbti_endpoint *self = argument;
    gbti_mutex_lock(&self->lock);
    while (self->is_running) {
        gbti_watch watch = {0};
        self->ops->serve(self, &watch);
        self->watched = watch;
        tell_waiters(self);
        gbti_mutex_unlock(&self->lock);
        gbti_condition_wake_all(&self->changed);
        gbti_watch_await(&watch, self->bell);
        gbti_mutex_lock(&self->lock);
    }
    gbti_mutex_unlock(&self->lock);
    return NULL;
}

void gbti_endpoint_serve(gbti_endpoint *self) {
    GBTI_ASSERT_HELD(&self->lock);
    gbti_watch watch = {0};
    self->ops->serve(self, &watch);
    if (memcmp(&watch, &self->watched, sizeof watch) != 0)
        gbti_bell_ring(self->bell);
    tell_waiters(self);
    gbti_condition_wake_all(&self->changed);
}

static void stop(gbti_hub_child *child) {
    gbti_endpoint *self = (gbti_endpoint *)child;
    gbti_mutex_lock(&self->lock);
    bool was_running = self->is_running;
    self->is_running = false;
    gbti_mutex_unlock(&self->lock);
    if (!was_running)
        return;
    gbti_bell_ring(self->bell);
    gbti_thread_join(self->thread);
    self->ops->hang_up(self);
}

static void free_endpoint(gbti_hub_child *child) {
    gbti_endpoint *self = (gbti_endpoint *)child;

    if (!self->is_destroyed)
        self->ops->clear(self, true);
    gbti_os_handle_close(self->bell);
    gbti_condition_destroy(&self->changed);
    gbti_mutex_destroy(&self->lock);
    gbti_mutex_destroy(&self->turn);
    free(self);
}

gbt_status gbti_endpoint_new(gbt_hub *hub, const gbti_endpoint_ops *ops, size_t size, const char *name,
                             uint32_t flags, gbti_endpoint **out) {
    GBTI_TRY(gbti_channel_check_name(name));

    gbti_endpoint *self = calloc(1, size);
    if (!self)
        return GBTI_NO_MEMORY();
    *self = (gbti_endpoint){
        .child = {.free = free_endpoint, .stop = stop}, .ops = ops, .hub = hub, .flags = flags};
    int error = gbti_bell_create(&self->bell);
    if (error) {
        free(self);
        return gbti_fail_system(error, "open channel", name);
    }
    gbti_copy_text(self->name, sizeof self->name, name);
    gbti_mutex_init(&self->turn, GBTI_LOCK_CHANNEL_TURN);
    gbti_mutex_init(&self->lock, GBTI_LOCK_FRAMES);
    gbti_condition_init(&self->changed);
    *out = self;
    return GBT_OK;
}

gbt_status gbti_endpoint_start(gbti_endpoint *self, gbt_status status) {
    self->is_running = true;
    if (status == GBT_OK && !gbti_thread_start(&self->thread, run, self))
        status = GBTI_FAIL(GBT_ERROR_OUT_OF_MEMORY, "no thread could be made");
    if (status != GBT_OK) {
        gbti_endpoint_blame(self, status);
        self->ops->hang_up(self);
        self->ops->clear(self, false);
        self->is_destroyed = true;
        free_endpoint(&self->child);
        return status;
    }
    gbti_mutex_lock(&self->hub->structure_lock);
    gbti_child_add(self->hub, &self->child);
    gbti_mutex_unlock(&self->hub->structure_lock);
    return GBT_OK;
}

static gbt_status await_idle(gbti_endpoint *self) {
    uint64_t start = gbti_now_ns(), deadline = gbti_deadline_after(self->hub->desc.timeout_ms);
    while (self->ops->expect_idle(self, false) == GBT_ERROR_TIMEOUT && gbti_now_ns() < deadline) {
        gbti_mutex_unlock(&self->lock);
        gbti_back_off(start);
        gbti_mutex_lock(&self->lock);
    }
    return self->ops->expect_idle(self, true);
}

gbt_status gbti_endpoint_destroy(gbti_endpoint *self) {
    gbt_hub *hub = self->hub;
    GBTI_TRY(gbti_hub_expect_unforked(hub));
    gbti_endpoint_enter(self);
    GBTI_TRY(gbti_endpoint_leave(self, await_idle(self)));
    stop(&self->child);
    self->ops->clear(self, false);
    self->is_destroyed = true;
    gbti_child_destroy(hub, &self->child);
    return GBT_OK;
}

void gbti_endpoint_enter(gbti_endpoint *self) {
    gbti_mutex_lock(&self->turn);
    gbti_mutex_lock(&self->lock);
}

gbt_status gbti_endpoint_blame(const gbti_endpoint *self, gbt_status status) {
    if (status != GBT_OK)
        gbti_error_prefix("channel '%s': ", self->name);
    return status;
}

gbt_status gbti_endpoint_leave(gbti_endpoint *self, gbt_status status) {
    gbti_endpoint_blame(self, status);
    gbti_mutex_unlock(&self->lock);
    gbti_mutex_unlock(&self->turn);
    return status;
}

void gbti_endpoint_pin(gbti_endpoint *self) {
    self->is_pinned = true;
    gbti_mutex_unlock(&self->lock);
}

void gbti_endpoint_unpin(gbti_endpoint *self) {
    gbti_mutex_lock(&self->lock);
    self->is_pinned = false;
}

gbt_status gbti_endpoint_await(gbti_endpoint *self, uint64_t deadline, gbti_readiness *check, void *user) {
    GBTI_ASSERT_HELD(&self->lock);
    uint64_t awaited_since = 0;
    for (gbti_endpoint_serve(self);;) {
        gbti_awaited awaited = {0};
        gbt_status status = check(self, user, &awaited);
        uint64_t now = gbti_now_ns();
        if (status != GBT_ERROR_TIMEOUT || now >= deadline)
            return status;
        if (awaited.fence) {
            if (!awaited_since)
                gbti_count_host_wait(self->hub);
            awaited_since = awaited_since ? awaited_since : now;
            uint64_t patience = now - awaited_since < SPIN_NS ? 0 : OBSERVE_NS;
            gbti_endpoint_pin(self);
            gbti_fence_observe(awaited.fence, awaited.value,
                               deadline - now < patience ? deadline - now : patience);
            gbti_endpoint_unpin(self);
        } else {
            gbti_condition_wait_until(&self->changed, &self->lock, deadline);
        }
    }
}

/* `busy` receives an endpoint that waits only for a device, of which no message will tell; or NULL. */
static uint64_t find_ready(gbti_endpoint *const *endpoints, uint32_t count, gbti_readiness *check, void *user,
                           gbti_endpoint **busy) {
    uint64_t ready = 0;
    *busy = NULL;
    for (uint32_t i = 0; i < count; i++) {
        gbti_awaited awaited = {0};
        gbti_mutex_lock(&endpoints[i]->lock);
        ready |= (uint64_t)(check(endpoints[i], user, &awaited) != GBT_ERROR_TIMEOUT) << i;
        gbti_mutex_unlock(&endpoints[i]->lock);
        *busy = awaited.fence ? endpoints[i] : *busy;
    }
    return ready;
}

static void await_news(waiter *self, uint64_t deadline) {
    gbti_mutex_lock(&self->lock);
    if (!self->has_news)
        gbti_condition_wait_until(&self->changed, &self->lock, deadline);
    self->has_news = false;
    gbti_mutex_unlock(&self->lock);
}

uint64_t gbti_endpoints_await(gbti_endpoint *const *endpoints, uint32_t count, uint64_t deadline,
                              gbti_readiness *check, void *user) {
    waiter self = {0};
    waiter_entry entries[GBT_MAX_AWAITED_SUBSCRIBERS];
    gbti_mutex_init(&self.lock, 0);
    gbti_condition_init(&self.changed);
    for (uint32_t i = 0; i < count; i++) {
        entries[i].waiter = &self;
        gbti_mutex_lock(&endpoints[i]->lock);
        gbti_endpoint_serve(endpoints[i]);
        gbti_list_append(&endpoints[i]->waiters, &entries[i].node);
        gbti_mutex_unlock(&endpoints[i]->lock);
    }
    uint64_t ready, busy_since = 0;
    for (gbti_endpoint *busy;
         !(ready = find_ready(endpoints, count, check, user, &busy)) && gbti_now_ns() < deadline;) {
        if (!busy) {
            await_news(&self, deadline);
            continue;
        }
        if (!busy_since) {
            gbti_count_host_wait(busy->hub);
            busy_since = gbti_now_ns();
        }
        gbti_back_off(busy_since);
    }
    for (uint32_t i = 0; i < count; i++) {
        gbti_mutex_lock(&endpoints[i]->lock);
        gbti_list_remove(&endpoints[i]->waiters, &entries[i].node);
        gbti_mutex_unlock(&endpoints[i]->lock);
    }
    gbti_condition_destroy(&self.changed);
    gbti_mutex_destroy(&self.lock);
    return ready;
}

gbt_status gbti_endpoint_acquire(gbti_endpoint *self, gbt_port *port, gbt_resource resource,
                                 gbt_access access) {
    self->port = port->serial;
    return self->flags & GBT_CHANNEL_NO_ACQUIRE ? GBT_OK : gbt_acquire(port, &resource, 1, access);
}

gbt_status gbti_endpoint_release(gbti_endpoint *self, gbt_resource resource) {
    uint64_t holder = self->flags & GBT_CHANNEL_NO_ACQUIRE ? 0 : self->port;
    GBTI_TRY(gbti_frame_expect_released(self->hub, holder, resource));
    return gbti_frame_release(self->hub, holder, resource);
}

gbt_status gbti_endpoint_follow(gbti_endpoint *self, gbt_resource resource, bool has_semaphores,
                                gbt_port **port) {
    gbti_mutex_lock(&self->hub->lock);
    *port = has_semaphores ? gbti_port_by_serial_locked(self->hub, self->port) : NULL;
    gbti_mutex_unlock(&self->hub->lock);
    return gbti_outside_leave(self->hub, *port, resource);
}
