/* gpubaton verify */
#include <gpubaton/opengl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "support/json.h"
#include "support/matrix.h"

enum {
    REASONS_SHOWN = 4
};

typedef struct verified_case {
    char name[96];
    gbt_api from, to;
    gbt_memory_route memory;
    gbt_sync_route sync;
    bool passed, skipped;
    char *reason;
} verified_case;

typedef struct report {
    verified_case *cases;
    size_t count, room;
    size_t passed, failed, skipped;
    bool quiet;
    gbt_api only; /* if any, only pairs with it are run */
} report;

#define CUDA GBT_API_BIT(GBT_API_CUDA)
#define VULKAN GBT_API_BIT(GBT_API_VULKAN)
#define OPENGL GBT_API_BIT(GBT_API_OPENGL)
#define OPENCL GBT_API_BIT(GBT_API_OPENCL)
#define HOST GBT_API_BIT(GBT_API_HOST)
#define D3D12 GBT_API_BIT(GBT_API_D3D12)
#define D3D11 GBT_API_BIT(GBT_API_D3D11)
#define ALL (CUDA | VULKAN | OPENGL | OPENCL | D3D12 | D3D11 | HOST)

/* One hub's worth of cases. */
typedef struct suite {
    const char *prefix;
    uint32_t disabled_apis;
    uint32_t apis;
    uint32_t opengl_flags;    /* if any, only pairs with OpenGL are run */
    allocator allocators[12]; /* up to one with no name */
} suite;

static const suite suites[] = {
    {"",
     0,
     ALL,
     0,
     {{"library", GBT_API_NONE, ALL},
      {"library-copied", GBT_API_NONE, VULKAN | OPENCL | D3D12 | D3D11, .flags = GBT_RESOURCE_ALLOW_COPY},
#ifdef _WIN32
      {"d3d12", GBT_API_D3D12, ALL, IN_DEDICATED_MEMORY},
      {"d3d11", GBT_API_D3D11, CUDA | D3D11 | HOST},
      {"d3d11-keyed", GBT_API_D3D11, CUDA | OPENGL | D3D11 | HOST, .is_keyed = true},
      {"d3d11-copied", GBT_API_D3D11, ALL, IN_PLAIN_MEMORY, GBT_RESOURCE_ALLOW_COPY},
#else
      {"vulkan-dedicated", GBT_API_VULKAN, ALL, IN_DEDICATED_MEMORY},
      {"vulkan-block", GBT_API_VULKAN, ALL, IN_A_BLOCK},
      {"cuda", GBT_API_CUDA, ALL, IN_A_BLOCK},
#endif
      {"d3d12-copied", GBT_API_D3D12, CUDA | VULKAN | D3D12 | D3D11 | HOST, IN_PLAIN_MEMORY,
       GBT_RESOURCE_ALLOW_COPY},
      {"vulkan-copied", GBT_API_VULKAN, ALL, IN_PLAIN_MEMORY, GBT_RESOURCE_ALLOW_COPY},
      {"opengl", GBT_API_OPENGL, CUDA | OPENGL | HOST},
      {"opengl-copied", GBT_API_OPENGL, ALL, IN_PLAIN_MEMORY, GBT_RESOURCE_ALLOW_COPY},
      {"cuda-copied", GBT_API_CUDA, ALL, IN_PLAIN_MEMORY, GBT_RESOURCE_ALLOW_COPY}}},
#ifdef _WIN32
    /* As where Direct3D 12 cannot allocate what is shared. */
    {"no-d3d12/", D3D12 | VULKAN, CUDA | D3D11, 0, {{"library", GBT_API_NONE, CUDA | D3D11 | HOST}}},
    {"by-vulkan/", D3D12, ALL & ~(D3D12 | D3D11), 0, {{"library", GBT_API_NONE, ALL & ~(D3D12 | D3D11)}}},
#else
    /* As on a machine with no Vulkan driver. */
    {"no-vulkan/",
     VULKAN,
     CUDA | OPENGL,
     0,
     {{"library", GBT_API_NONE, CUDA | OPENGL | HOST},
      {"library-in-cuda", GBT_API_NONE, CUDA | HOST},
      {"library-in-opencl", GBT_API_NONE, OPENCL | HOST}}},
    /* As with an OpenGL driver that has no timeline semaphores. */
    {"binary/", 0, ALL, GBT_OPENGL_BINARY_SEMAPHORES},
#endif
};

static void add_case(report *all, const char *prefix, const char *name, size_t from, size_t to,
                     const outcome *result) {
    if (all->count == all->room) {
        all->room = 2 * all->room + 1024;
        all->cases = realloc(all->cases, all->room * sizeof *all->cases);
    }
    char *reason = strdup(result->reason);
    if (!all->cases || !reason)
        die("out of memory for the report");
    verified_case *now = &all->cases[all->count++];
    *now = (verified_case){"",           all_apis[from], all_apis[to],    result->memory,
                           result->sync, result->passed, result->skipped, reason};
    snprintf(now->name, sizeof now->name, "%s%s", prefix, name);
    ++*(now->passed ? &all->passed : now->skipped ? &all->skipped : &all->failed);
}

static outcome skip_for(const char *reason) {
    outcome result = {.skipped = true};
    snprintf(result.reason, sizeof result.reason, "%s", reason);
    return result;
}

/* Ends a line on a group of cases, then gives each failure, and the first few reasons for skips. */
static void print_group(const verified_case *cases, size_t count, bool with_route) {
    size_t passed = 0, shown = 0;
    const char *reasons[REASONS_SHOWN];
    for (size_t i = 0; i < count; i++)
        passed += cases[i].passed;
    printf("%zu of %zu passed", passed, count);
    if (with_route && cases->memory)
        printf(", %s/%s", gbt_memory_route_name(cases->memory), gbt_sync_route_name(cases->sync));
    printf("\n");
    for (const verified_case *each = cases; each < cases + count; each++) {
        bool is_new = each->skipped && shown < REASONS_SHOWN;
        for (size_t i = 0; is_new && i < shown; i++)
            is_new = strcmp(reasons[i], each->reason) != 0;
        if (is_new)
            printf("  skipped: %s\n", reasons[shown++] = each->reason);
        else if (!each->passed && !each->skipped)
            printf("  FAILED %s, %s -> %s: %s\n", each->name, gbt_api_name(each->from),
                   gbt_api_name(each->to), each->reason);
    }
    if (shown == REASONS_SHOWN)
        printf("  (--json gives every reason)\n");
    fflush(stdout);
}

static bool are_on_one_device(gbt_port *first, gbt_port *second) {
    static const uint8_t zeros[16];
    gbt_device_info a = port_info(first).device, b = port_info(second).device;
    return (memcmp(a.uuid, zeros, sizeof a.uuid) != 0 && memcmp(a.uuid, b.uuid, sizeof a.uuid) == 0) ||
           (memcmp(a.luid, zeros, sizeof a.luid) != 0 && memcmp(a.luid, b.luid, sizeof a.luid) == 0);
}

/* Two APIs on one device that can share nothing are what the command is there to find. */
static void fail_if_all_skipped(report *all, size_t first) {
    for (size_t i = first; i < all->count; i++)
        if (!all->cases[i].skipped)
            return;
    all->cases[first].skipped = false;
    all->skipped--;
    all->failed++;
}

static void verify_pair(report *all, const suite *played, const port_set *set, tester *const *testers,
                        size_t from, size_t to) {
    const char *absent = why_absent(set, from, to);
    size_t first = all->count;
    for (const scenario *each = scenarios; each < scenarios + scenario_count; each++) {
        if (each->usage & GBT_USAGE_HOST_VISIBLE && played->disabled_apis)
            continue; /* OpenGL's own buffers cannot be both mapped and registered */
        outcome result = absent ? skip_for(absent) : scenario_run(each, testers[from], testers[to], 0);
        add_case(all, played->prefix, each->name, from, to, &result);
    }
    if (!absent && are_on_one_device(set->ports[from], set->ports[to]))
        fail_if_all_skipped(all, first);
    if (all->quiet)
        return;
    printf("%-6s -> %-6s %-10s ", gbt_api_name(all_apis[from]), gbt_api_name(all_apis[to]), played->prefix);
    if (absent)
        printf("skipped: %s\n", absent);
    else
        print_group(all->cases + first, all->count - first, true);
}

static bool joins(const report *all, uint32_t apis, size_t from, size_t to) {
    return from != to && (!all->only || all_apis[from] == all->only || all_apis[to] == all->only) &&
           apis & GBT_API_BIT(all_apis[from]) && apis & GBT_API_BIT(all_apis[to]);
}

static void verify_allocator(report *all, const suite *played, const allocator *maker, const port_set *set,
                             tester *const *testers) {
    const char *no_owner = NULL;
    for (size_t i = 0; i < API_COUNT; i++)
        no_owner = all_apis[i] == maker->owner ? why_absent(set, i, i) : no_owner;
    char prefix[48];
    snprintf(prefix, sizeof prefix, "%s%s/", played->prefix, maker->name);
    size_t first = all->count;
    subject made;
    for (size_t index = 0; matrix_subject(index, &made); index++) {
        outcome results[API_COUNT][API_COUNT];
        tester *taking_part[API_COUNT];
        uint32_t apis = matrix_apis(maker, &made);
        if (!matrix_applies(maker, &made) || !(apis & (apis - 1)) ||
            (all->only && !(apis & GBT_API_BIT(all->only))))
            continue;
        for (size_t i = 0; i < API_COUNT; i++)
            taking_part[i] = apis & GBT_API_BIT(all_apis[i]) ? testers[i] : NULL;
        if (!no_owner)
            matrix_run(maker, &made, taking_part, results);
        for (size_t from = 0; from < API_COUNT; from++) {
            for (size_t to = 0; to < API_COUNT; to++) {
                const char *absent = no_owner ? no_owner : why_absent(set, from, to);
                if (absent)
                    results[from][to] = skip_for(absent);
                if (joins(all, apis, from, to))
                    add_case(all, prefix, made.name, from, to, &results[from][to]);
            }
        }
    }
    if (all->quiet || all->count == first)
        return;
    printf("%-27s ", prefix);
    print_group(all->cases + first, all->count - first, false);
}

static bool has_pair(const report *all, const suite *played, size_t from, size_t to) {
    return joins(all, played->apis, from, to) &&
           (!played->opengl_flags || all_apis[from] == GBT_API_OPENGL || all_apis[to] == GBT_API_OPENGL);
}

static void verify_suite(report *all, const options *given, const suite *played) {
    gbt_hub *hub = open_hub(given, played->disabled_apis);
    port_set set = {0};
    tester *testers[API_COUNT] = {0};
    attach_all(hub, played->opengl_flags, &set);
    for (size_t i = 0; i < API_COUNT; i++)
        testers[i] = set.ports[i] ? tester_open(hub, set.ports[i]) : NULL;
    for (size_t from = 0; from < API_COUNT; from++)
        for (size_t to = 0; to < API_COUNT; to++)
            if (has_pair(all, played, from, to))
                verify_pair(all, played, &set, testers, from, to);
    for (const allocator *maker = played->allocators; maker->name; maker++)
        verify_allocator(all, played, maker, &set, testers);
    for (size_t i = 0; i < API_COUNT; i++)
        tester_close(testers[i]);
    close_hub(hub);
}

static void print_json(const report *all) {
    json_open(NULL, '{');
    json_number("passed", (double)all->passed);
    json_number("failed", (double)all->failed);
    json_number("skipped", (double)all->skipped);
    json_open("cases", '[');
    for (const verified_case *each = all->cases; each < all->cases + all->count; each++) {
        json_open(NULL, '{');
        json_text("name", each->name);
        json_text("from", gbt_api_name(each->from));
        json_text("to", gbt_api_name(each->to));
        json_text("memory", each->memory ? gbt_memory_route_name(each->memory) : NULL);
        json_text("sync", each->memory ? gbt_sync_route_name(each->sync) : NULL);
        json_text("result", each->passed ? "passed" : each->skipped ? "skipped" : "failed");
        json_text("reason", each->reason);
        json_close();
    }
    json_close();
    json_close();
}

static int run(const options *given) {
    report all = {.quiet = given->json, .only = given->api};
    for (size_t i = 0; i < COUNT_OF(suites); i++)
        verify_suite(&all, given, &suites[i]);
    if (given->json)
        print_json(&all);
    else
        printf("%zu passed, %zu failed, %zu skipped\n", all.passed, all.failed, all.skipped);
    for (size_t i = 0; i < all.count; i++)
        free(all.cases[i].reason);
    free(all.cases);
    if (!all.passed && !all.failed)
        die("no pair of APIs could be verified; `gpubaton doctor` says what is missing");
    return all.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

const command verify_command = {
    "verify", run,
    "Usage: gpubaton verify [--json] [--api NAME]\n"
    "\n"
    "For every ordered pair of APIs, writes patterns with one and reads them with the other, and compares\n"
    "every byte: odd sizes, batches, reads that overlap, a slow producer and a slow reader. CUDA and OpenGL\n"
    "are also run as if there were no Vulkan driver, and OpenGL as if it had binary semaphores only;\n"
    "on Windows, the others as if there were no Direct3D 12.\n"
    "Then every format and shape, allocated by the library or adopted from each API, passes between every\n"
    "pair. What a driver cannot share is skipped, with the reason.\n"
    "With --api, only the pairs that have that API are run.\n"
    "It fails if a case fails, if two APIs on one device pass none, or if no case can run.\n"};
