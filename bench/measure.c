/* Interleaved timing: each round runs one batch of every contender, in an order that turns and reverses. */
#include <stdlib.h>

#include "bench/rig.h"

enum {
    WARM_UP_ROUNDS = 3,
    ROUNDS = 101,
    FEWEST_ROUNDS = 21, /* for a row that takes longer than the next */
    ENOUGH_SECONDS = 5
};

typedef struct samples {
    double wall[ROUNDS];
    double host[ROUNDS];
} samples;

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare);
    return values[count / 2];
}

static bool has_enough(size_t rounds, double start) {
    return rounds == ROUNDS ||
           (rounds >= FEWEST_ROUNDS && rounds % 2 && seconds_now() - start > ENOUGH_SECONDS);
}

static void run_batch(const rig *bench, contender *timed, uint32_t batch, double *wall_us, double *host_us) {
    double start = seconds_now();
    for (timed->turn = 0; timed->turn < batch; timed->turn++)
        timed->trip(timed);
    *host_us = (seconds_now() - start) * 1e6 / batch;
    if (timed->finish)
        timed->finish(timed);
    else
        rig_finish(bench);
    *wall_us = (seconds_now() - start) * 1e6 / batch;
    timed->trips += batch;
    if (timed->after_batch)
        timed->after_batch(timed);
}

void measure_in(const char *caller, const rig *bench, contender *const *contenders, size_t count,
                uint32_t batch) {
    samples *taken = allocate(count * sizeof *taken);
    for (size_t i = 0; i < WARM_UP_ROUNDS * count; i++)
        run_batch(bench, contenders[i % count], batch, taken->wall, taken->host);

    must(gbt_port_finish(bench->cuda)); /* It frees what earlier rows have left. */
    gbt_counters before = hub_counters(bench->hub);
    size_t round = 0;
    for (double start = seconds_now(); !has_enough(round, start); round++) {
        for (size_t turn = 0; turn < count; turn++) {
            size_t i = (round / 2 + (round % 2 ? count - turn : turn)) % count;
            uint64_t waits = hub_counters(bench->hub).host_waits;
            run_batch(bench, contenders[i], batch, &taken[i].wall[round], &taken[i].host[round]);
            if (contenders[i]->waits_on_host)
                before.host_waits += hub_counters(bench->hub).host_waits - waits;
            before.bytes_copied += batch * contenders[i]->bytes_copied;
        }
    }
    gbt_counters after = hub_counters(bench->hub);
    if (after.bytes_copied != before.bytes_copied || after.host_waits != before.host_waits)
        die("in %s the library copied %lld bytes more than it should, and waited on the host %llu times, so "
            "this is not the route to time; see gpubaton doctor",
            caller, (long long)(after.bytes_copied - before.bytes_copied),
            (unsigned long long)(after.host_waits - before.host_waits));

    for (size_t i = 0; i < count; i++) {
        contenders[i]->us = median(taken[i].wall, round);
        contenders[i]->host_us = median(taken[i].host, round);
    }
    free(taken);
}

void fill_row(bench_row *row, double us, double baseline_us) {
    row->us = us;
    row->baseline_us = baseline_us;
}
