/* gpubaton verify */
#include <gpubaton/opengl.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "support/json.h"
#include "support/scenario.h"

typedef struct verified_case {
    char name[64];
    gbt_api from, to;
    outcome result;
} verified_case;

typedef struct report {
    verified_case *cases;
    size_t count;
    size_t passed, failed, skipped;
    bool quiet;
} report;

/* One hub's worth of cases. */
typedef struct suite {
    const char *prefix;
    uint32_t disabled_apis;
    uint32_t apis;
    uint32_t opengl_flags; /* if any, only pairs with OpenGL are run */
} suite;

static const suite suites[] = {
    {"", 0, ~0U},
    /* As on a machine with no Vulkan driver. */
    {"no-vulkan/", GBT_API_BIT(GBT_API_VULKAN), GBT_API_BIT(GBT_API_CUDA) | GBT_API_BIT(GBT_API_OPENGL)},
    /* As with an OpenGL driver that has no timeline semaphores. */
    {"binary/", 0, ~0U, GBT_OPENGL_BINARY_SEMAPHORES},
};

/* A line for the pair, then one for each case that failed or was skipped by itself. */
static void print_pair(const verified_case *cases, size_t count, const suite *played, const char *absent) {
    size_t passed = 0;
    for (size_t i = 0; i < count; i++)
        passed += cases[i].result.passed;
    printf("%-6s -> %-6s %-10s ", gbt_api_name(cases->from), gbt_api_name(cases->to), played->prefix);
    if (absent) {
        printf("skipped: %s\n", absent);
        return;
    }
    printf("%zu of %zu passed", passed, count);
    if (cases->result.memory)
        printf(", %s/%s", gbt_memory_route_name(cases->result.memory),
               gbt_sync_route_name(cases->result.sync));
    printf("\n");
    for (size_t i = 0; i < count; i++)
        if (!cases[i].result.passed)
            printf("  %s %s: %s\n", cases[i].result.skipped ? "skipped" : "FAILED", cases[i].name,
                   cases[i].result.reason);
    fflush(stdout);
}

static void verify_pair(report *all, const suite *played, const port_set *set, actor *const *actors,
                        size_t from, size_t to) {
    const char *absent = why_absent(set, from, to);
    size_t first = all->count;
    for (const scenario *each = scenarios; each < scenarios + scenario_count; each++) {
        if (each->usage & GBT_USAGE_HOST_VISIBLE && played->disabled_apis)
            continue; /* OpenGL's own buffers cannot be both mapped and registered */
        verified_case *now = &all->cases[all->count++];
        *now = (verified_case){.from = all_apis[from], .to = all_apis[to], .result.skipped = true};
        snprintf(now->name, sizeof now->name, "%s%s", played->prefix, each->name);
        if (absent)
            snprintf(now->result.reason, sizeof now->result.reason, "%s", absent);
        else
            now->result = scenario_run(each, actors[from], actors[to], 0);
        ++*(now->result.passed ? &all->passed : now->result.skipped ? &all->skipped : &all->failed);
    }
    if (!all->quiet)
        print_pair(all->cases + first, all->count - first, played, absent);
}

static bool has_pair(const suite *played, gbt_api from, gbt_api to) {
    return from != to && played->apis & GBT_API_BIT(from) && played->apis & GBT_API_BIT(to) &&
           (!played->opengl_flags || from == GBT_API_OPENGL || to == GBT_API_OPENGL);
}

static void verify_suite(report *all, const options *given, const suite *played) {
    gbt_hub *hub = open_hub(given, played->disabled_apis);
    port_set set = {0};
    actor *actors[API_COUNT] = {0};
    attach_all(hub, played->opengl_flags, &set);
    for (size_t i = 0; i < API_COUNT; i++)
        actors[i] = set.ports[i] ? actor_open(hub, set.ports[i]) : NULL;
    for (size_t from = 0; from < API_COUNT; from++)
        for (size_t to = 0; to < API_COUNT; to++)
            if (has_pair(played, all_apis[from], all_apis[to]))
                verify_pair(all, played, &set, actors, from, to);
    for (size_t i = 0; i < API_COUNT; i++)
        actor_close(actors[i]);
    close_hub(hub);
}

static void print_json(const report *all) {
    json_open(NULL, '{');
    json_number("passed", (double)all->passed);
    json_number("failed", (double)all->failed);
    json_number("skipped", (double)all->skipped);
    json_open("cases", '[');
    for (const verified_case *each = all->cases; each < all->cases + all->count; each++) {
        const outcome *result = &each->result;
        json_open(NULL, '{');
        json_text("name", each->name);
        json_text("from", gbt_api_name(each->from));
        json_text("to", gbt_api_name(each->to));
        json_text("memory", result->memory ? gbt_memory_route_name(result->memory) : NULL);
        json_text("sync", result->memory ? gbt_sync_route_name(result->sync) : NULL);
        json_text("result", result->passed ? "passed" : result->skipped ? "skipped" : "failed");
        json_text("reason", result->reason);
        json_close();
    }
    json_close();
    json_close();
}

static int run(const options *given) {
    report all = {.quiet = given->json};
    all.cases = allocate(COUNT_OF(suites) * API_COUNT * API_COUNT * scenario_count * sizeof *all.cases);
    for (size_t i = 0; i < COUNT_OF(suites); i++)
        verify_suite(&all, given, &suites[i]);
    if (given->json)
        print_json(&all);
    else
        printf("%zu passed, %zu failed, %zu skipped\n", all.passed, all.failed, all.skipped);
    free(all.cases);
    if (!all.passed && !all.failed)
        die("no pair of APIs could be verified; `gpubaton doctor` says what is missing");
    return all.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

const command verify_command = {
    "verify", run,
    "Usage: gpubaton verify [--json]\n"
    "\n"
    "For every ordered pair of APIs, writes patterns with one and reads them with the other, and compares\n"
    "every byte: odd sizes, batches, reads that overlap, a slow producer and a slow reader. CUDA and OpenGL\n"
    "are also run as if there were no Vulkan driver, and OpenGL as if it had binary semaphores only.\n"
    "It fails if a case fails, or if none can run.\n"};
