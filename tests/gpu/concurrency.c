/* Launches that overlap each other, and whatever the host does next. */
#include <stdatomic.h>

#include "gpu.h"
#include "launch/launch.h"

enum { THREADS = 8, EACH = 2500, LAUNCHES = THREADS * EACH, MOST_STREAMS = 40, LENGTH = 32 };

/* Waits a while, so that a racing upload has time to land, then writes the one value that fills
 * both tables, or -2. */
static const char source[] = "extern __constant__ int times[], rates[];\n"
                             "__global__ void k(int *out, long long cycles) {\n"
                             "  for (long long start = clock64(); clock64() - start < cycles;) {}\n"
                             "  int t = blockIdx.x, value = times[t];\n#pragma unroll 1\n"
                             "  for (int i = t; i < CJ_LEN(times); i++) if (times[i] != value || "
                             "rates[i] != value) value = -2;\n"
                             "  *out = value;\n}";

static cj_kernel *kernel;
static CUstream streams[MOST_STREAMS];
static int stream_count;
static int *out;
static int results[LAUNCHES];

static void prepare(cj_home home, int count) {
    kernel = make_kernel(source, home);
    out = on_device(NULL, sizeof results);
    enter_primary_context();
    for (stream_count = 0; stream_count < count; stream_count++)
        streams[stream_count] = new_stream();
}

static const int *filled(int *table, size_t length, int value) {
    for (size_t i = 0; i < length; i++)
        table[i] = value;
    return table;
}

static cj_status launch_own(CUstream stream, int index, int *table, size_t length,
                            long long cycles) {
    filled(table, length, index);
    return cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, .stream = stream, CJ_ARGS(out + index, cycles),
                                       CJ_CONSTS(CJ_ARRAY("times", table, length),
                                                 CJ_ARRAY("rates", table, length))));
}

static void fetch_results(void) {
    raw_check(RAW(cuCtxSynchronize)(), "cuCtxSynchronize");
    CU(cuMemcpyDtoH, results, (CUdeviceptr)out, sizeof results);
}

static void expect_own_values(int count) {
    fetch_results();
    int wrong = 0;
    for (int i = 0; i < count; i++)
        wrong += results[i] != i;
    ck_assert_int_eq(wrong, 0);
}

static void launch_many(int thread) {
    int table[LENGTH];
    for (int i = 0; i < EACH; i++)
        OK(launch_own(streams[(thread + i) % stream_count], thread * EACH + i, table, LENGTH,
                      20000));
}

START_TEST(each_launch_reads_its_own_table) {
    prepare(forced_homes[_i % 3], _i < 3 ? 4 : MOST_STREAMS);
    run_threads(THREADS, launch_many);
    expect_own_values(LAUNCHES);
    ck_assert_uint_eq(counters().compiles, 1);
}
END_TEST

START_TEST(the_default_streams_keep_values_apart_too) {
    prepare(forced_homes[_i], 0);
    streams[stream_count++] = CU_STREAM_PER_THREAD;
    streams[stream_count++] = CU_STREAM_PER_THREAD;
    streams[stream_count++] = CU_STREAM_LEGACY;
    streams[stream_count++] = NULL;
    run_threads(THREADS, launch_many);
    expect_own_values(LAUNCHES);
}
END_TEST

START_TEST(a_pinned_buffer_may_be_overwritten_while_the_stream_is_busy) {
    prepare(forced_homes[_i / 2], 1);
    const size_t length = (size_t[]){LENGTH, 8192, LENGTH, 4000, LENGTH, 300000}[_i];
    void *table = NULL;
    CU(cuMemHostAlloc, &table, length * sizeof(int), 0);
    for (int i = 0; i < 100; i++)
        OK(launch_own(streams[0], i, table, length, i == 0 ? 400000000 : 0));
    filled(table, length, -3);
    expect_own_values(100);
}
END_TEST

static atomic_int launching;

static void set_both(int value) {
    int table[LENGTH];
    filled(table, LENGTH, value);
    OK(cj_program_set(
        program, BINDINGS(CJ_ARRAY("times", table, LENGTH), CJ_ARRAY("rates", table, LENGTH))));
}

static void set_or_launch(int thread) {
    for (int value = 1; thread == THREADS && atomic_load(&launching) > 0; value++)
        set_both(value);
    for (int i = thread * EACH; thread < THREADS && i < (thread + 1) * EACH; i++)
        OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, .stream = streams[i % stream_count],
                                       CJ_ARGS(out + i, 2000LL))));
    atomic_fetch_sub(&launching, 1);
}

START_TEST(no_launch_sees_half_of_a_set) {
    prepare(forced_homes[_i], 4);
    set_both(0);
    atomic_store(&launching, THREADS);
    run_threads(THREADS + 1, set_or_launch);
    fetch_results();
    int mixed = 0;
    int changes = 0;
    for (int i = 0; i < LAUNCHES; i++) {
        mixed += results[i] < 0;
        changes += i > 0 && results[i] != results[i - 1];
    }
    ck_assert_int_eq(mixed, 0);
    ck_assert_int_gt(changes, THREADS);
}
END_TEST

START_TEST(eviction_and_destruction_spare_launches_in_flight) {
    open_engine(CJ_ENGINE(.max_variants = 1));
    prepare(forced_homes[_i], 2);
    int table[LENGTH];
    for (int i = 0; i < 4; i++)
        OK(launch_own(streams[i % 2], i, table, (size_t)i + 1, 400000000));
    ck_assert_uint_eq(counters().evictions, 3);
    close_engine();
    expect_own_values(4);
}
END_TEST

/* Otherwise all is still right, but every launch pays for an event. */
START_TEST(freeing_is_seen_to_wait) {
    prepare(CJ_HOME_PARAMS, 1);
    int table[LENGTH];
    OK(launch_own(streams[0], 0, table, LENGTH, 0));
    ck_assert(engine->backend.gpu.frees_wait);
}
END_TEST

START_TEST(launches_are_right_with_an_event_after_each) {
    open_engine(CJ_ENGINE(.max_variants = 1));
    engine->backend.gpu.frees_checked = true;
    prepare(forced_homes[_i], MOST_STREAMS);
    run_threads(THREADS, launch_many);
    int table[LENGTH];
    OK(launch_own(streams[0], 0, table, 1, 400000000));
    close_engine();
    expect_own_values(LAUNCHES);
}
END_TEST

/* Each of the later streams finishes while the long kernel runs, unless it shares with that one.
 * Only one is alive at a time, as streams beyond the GPU's 8 queues can hold each other up. */
START_TEST(after_many_dead_streams_none_waits_for_another) {
    enum { DEAD = 100, LATER = 40 };
    prepare(forced_homes[2 * _i], 1);
    int table[LENGTH];
    for (int i = 0; i < DEAD + LATER; i++) {
        CUstream stream = i == DEAD ? streams[0] : new_stream();
        OK(launch_own(stream, i, table, LENGTH, i == DEAD ? 3000000000 : 0));
        if (i == DEAD)
            continue;
        CU(cuStreamSynchronize, stream);
        CU(cuStreamDestroy, stream);
    }
    ck_assert_int_eq(RAW(cuStreamQuery)(streams[0]), CUDA_ERROR_NOT_READY);
    expect_own_values(DEAD + LATER);
}
END_TEST

/* Each launch has the whole tables of one version, which the next replaces in two parts. */
START_TEST(a_part_spares_the_launches_before_it) {
    enum { VERSIONS = 500, HALF = LENGTH / 2 };
    prepare(forced_homes[_i], 3);
    set_both(-1);
    int table[HALF];
    for (int version = 0; version < VERSIONS; version++) {
        filled(table, HALF, version);
        for (size_t first = 0; first < LENGTH; first += HALF)
            OK(cj_program_set_part(program, &CJ_ARRAY("times", table, HALF), first));
        for (size_t first = 0; first < LENGTH; first += HALF) {
            OK(cj_program_set_part(program, &CJ_ARRAY("rates", table, HALF), first));
            /* The first of these sees two versions, and the second overwrites its result. */
            OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, .stream = streams[version % stream_count],
                                           CJ_ARGS(out + version, 100000LL))));
        }
    }
    expect_own_values(VERSIONS);
}
END_TEST

const test_entry concurrency_tests[] = {
    {&freeing_is_seen_to_wait, 1},
    {&launches_are_right_with_an_event_after_each, 3},
    {&after_many_dead_streams_none_waits_for_another, 2},
    {&a_part_spares_the_launches_before_it, 3},
    {&each_launch_reads_its_own_table, 6},
    {&the_default_streams_keep_values_apart_too, 3},
    {&a_pinned_buffer_may_be_overwritten_while_the_stream_is_busy, 6},
    {&no_launch_sees_half_of_a_set, 3},
    {&eviction_and_destruction_spare_launches_in_flight, 3},

    {0},
};
