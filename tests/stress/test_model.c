/* Random calls, against a plain reference of the access rule that also knows each resource's contents.
 * GBT_TEST_SEED runs another sequence. */
#include <stdlib.h>
#include <string.h>

#include "tests/fixtures/harness.h"

enum {
    ENTRIES = 6,
    LARGEST_BATCH = 3,
    STEPS = 6000
};

typedef struct entry {
    gbt_resource handle;
    int references;
    gbt_access held[API_COUNT];
    uint32_t contents; /* a pattern's seed */
} entry;

typedef struct model {
    tester *testers[API_COUNT];
    size_t ports;
    entry entries[ENTRIES];
    uint64_t random;
    uint32_t last_seed;
    unsigned outcomes[GBT_ERROR_DRIVER + 1];
} model;

static size_t pick(model *now, size_t choices) {
    now->random = now->random * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(now->random >> 33) % choices;
}

static uint32_t holders_of(const model *now, const entry *each) {
    uint32_t holders = 0;
    for (size_t port = 0; port < now->ports; port++)
        holders += each->held[port] != GBT_NO_ACCESS;
    return holders;
}

static gbt_status model_acquire(const model *now, entry *each, size_t port, gbt_access access) {
    if (each->held[port])
        return GBT_ERROR_ALREADY_ACQUIRED;
    if (!each->references)
        return GBT_ERROR_STALE_HANDLE;
    for (size_t other = 0; other < now->ports; other++)
        if (each->held[other] && (each->held[other] != GBT_READ || access != GBT_READ))
            return GBT_ERROR_CONFLICT;
    each->held[port] = access;
    return GBT_OK;
}

static gbt_status model_release(const model *now, size_t index, entry *after, size_t port) {
    if (!after[index].references && !now->entries[index].held[port])
        return GBT_ERROR_STALE_HANDLE;
    if (!after[index].held[port])
        return GBT_ERROR_NOT_ACQUIRED;
    after[index].held[port] = GBT_NO_ACCESS;
    return GBT_OK;
}

static void agree(model *now, gbt_status got, gbt_status expected) {
    assert_string_equal(gbt_status_name(got), gbt_status_name(expected));
    now->outcomes[got]++;
}

static void use_contents(model *now, entry *each, size_t port) {
    tester *user = now->testers[port];
    if (each->held[port] != GBT_DISCARD) {
        tester_snapshot(user, each->handle);
        assert_int_equal(tester_first_wrong_byte(user, each->contents), -1);
    }
    if (each->held[port] != GBT_READ)
        tester_fill(user, each->handle, each->contents = ++now->last_seed);
}

/* The model works on a copy, which counts only if the whole batch is accepted. */
static void random_batch(model *now, bool acquiring) {
    entry after[ENTRIES];
    memcpy(after, now->entries, sizeof after);
    size_t port = pick(now, now->ports), chosen[LARGEST_BATCH];
    uint32_t count = pick(now, 3) ? 1 : 2 + (uint32_t)pick(now, LARGEST_BATCH - 1);
    gbt_use uses[LARGEST_BATCH];
    gbt_resource handles[LARGEST_BATCH];
    gbt_status expected = GBT_OK;
    for (size_t i = 0; i < count; i++) {
        chosen[i] = pick(now, ENTRIES);
        for (int tries = 0; !acquiring && !after[chosen[i]].held[port] && tries < 4; tries++)
            chosen[i] = pick(now, ENTRIES);
        handles[i] = after[chosen[i]].handle;
        uses[i] = (gbt_use){handles[i], pick(now, 2) ? GBT_READ : GBT_WRITE + (gbt_access)pick(now, 2)};
        if (expected == GBT_OK)
            expected = acquiring ? model_acquire(now, &after[chosen[i]], port, uses[i].access)
                                 : model_release(now, chosen[i], after, port);
    }
    gbt_port *real = now->testers[port]->port;
    agree(now, acquiring ? gbt_acquire_uses(real, uses, count) : gbt_release(real, handles, count), expected);
    if (expected != GBT_OK)
        return;
    memcpy(now->entries, after, sizeof after);
    for (size_t i = 0; acquiring && i < count; i++)
        use_contents(now, &now->entries[chosen[i]], port);
}

static void renew(entry *each, size_t index) {
    *each = (entry){index % 2 ? new_buffer(1000 + index, NULL) : new_texture(5 + (uint32_t)index, 3), 1};
}

static void random_reference(model *now) {
    size_t index = pick(now, ENTRIES), action = pick(now, 6);
    entry *each = &now->entries[index];
    gbt_status expected = each->references ? GBT_OK : GBT_ERROR_STALE_HANDLE;
    if (action < 4 && !each->references && !holders_of(now, each)) {
        renew(each, index);
    } else if (action == 0) {
        agree(now, gbt_resource_retain(hub, each->handle), expected);
        each->references += expected == GBT_OK;
    } else if (action >= 4) {
        agree(now, gbt_resource_destroy(hub, each->handle), expected);
        each->references -= expected == GBT_OK;
    }
}

static void reattach(model *now) {
    size_t port = pick(now, now->ports);
    gbt_api api = now->testers[port]->api;
    OK(gbt_port_detach(dismiss(now->testers[port])));
    now->testers[port] = need(api);
    for (size_t i = 0; i < ENTRIES; i++)
        now->entries[i].held[port] = GBT_NO_ACCESS;
}

static void compare_state(const model *now) {
    uint64_t alive = 0;
    for (const entry *each = now->entries; each < now->entries + ENTRIES; each++) {
        alive += each->references > 0;
        if (each->references)
            assert_int_equal(holder_count(each->handle), holders_of(now, each));
    }
    assert_int_equal(hub_counters(hub).resources, alive);
}

static void play(uint64_t seed) {
    print_message("seed %llu\n", (unsigned long long)seed);
    restart_hub(0);
    model now = {.random = seed};
    now.ports = need_all(now.testers);
    for (size_t i = 0; i < ENTRIES; i++)
        renew(&now.entries[i], i);
    for (int step = 1; step <= STEPS; step++) {
        size_t kind = pick(&now, 10);
        if (step % 1000 == 0)
            reattach(&now);
        else if (kind < 9)
            random_batch(&now, kind < 5);
        else
            random_reference(&now);
        compare_state(&now);
    }
    const gbt_status each_seen[] = {GBT_OK, GBT_ERROR_STALE_HANDLE, GBT_ERROR_ALREADY_ACQUIRED,
                                    GBT_ERROR_NOT_ACQUIRED, GBT_ERROR_CONFLICT};
    for (size_t i = 0; i < COUNT_OF(each_seen); i++)
        assert_true(now.outcomes[each_seen[i]] > 50);
    assert_true(now.last_seed > 100);
}

CASE(the_library_agrees_with_the_model) {
    const char *chosen = getenv("GBT_TEST_SEED");
    for (uint64_t seed = 1; seed <= (chosen ? 1 : 3); seed++)
        play(chosen ? strtoull(chosen, NULL, 10) : seed);
}

GROUP(model, TEST(the_library_agrees_with_the_model), OPENCL_TEST(the_library_agrees_with_the_model),
      BINARY_TEST(the_library_agrees_with_the_model))
