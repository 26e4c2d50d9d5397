/* Many threads and streams at once. */
#include <semaphore.h>
#include <stdatomic.h>

#include "driver.h"

enum { THREADS = 8, LAUNCHES = 250, MOST_STREAMS = 40 };

static cj_kernel *kernel;
static CUstream streams[MOST_STREAMS];
static int stream_count;

static void make_streams(int count) {
    enter_primary_context();
    for (stream_count = 0; stream_count < count; stream_count++)
        streams[stream_count] = new_stream();
}

static void launch_many(int thread) {
    for (int i = 0; i < LAUNCHES; i++)
        OK(launch_tagged(kernel, streams[(thread + i) % stream_count], thread * 1000 + i, 4));
}

START_TEST(each_launch_reads_its_own_table) {
    fake->seed = (unsigned)_i;
    open_engine(NULL);
    kernel = make_kernel(two_tables, forced_homes[_i % 3]);
    make_streams(_i < 3 ? 4 : MOST_STREAMS);
    run_threads(THREADS, launch_many);
    ck_assert_int_eq(fake->waits, 0);
    expect_tagged((size_t)THREADS * LAUNCHES);
    ck_assert_uint_eq(counters().compiles, 1);
    ck_assert_uint_eq(counters().hits, THREADS * LAUNCHES - 1);
    static const int modules[] = {4, 1, 1, 16, 1, 1};
    ck_assert_int_eq(fake->loads, modules[_i]);
}
END_TEST

static void launch_shapes(int thread) {
    for (int i = 0; i < 6; i++)
        OK(launch_tagged(kernel, streams[thread % stream_count], thread * 1000 + i,
                         (size_t)(1 + (i + thread) % 3)));
}

START_TEST(eviction_spares_launches_under_way) {
    open_engine(CJ_ENGINE(.max_variants = 1));
    kernel = make_kernel(two_tables, forced_homes[_i]);
    make_streams(2);
    run_threads(4, launch_shapes);
    expect_tagged(24);
    ck_assert_uint_eq(counters().variants, 1);
}
END_TEST

static atomic_int launching;

static void set_both(int value) {
    OK(cj_program_set(program, BINDINGS(CJ_VALUE("a", value), CJ_VALUE("b", -value))));
}

static void set_or_launch(int thread) {
    for (int value = thread; thread < 2 && atomic_load(&launching) > 0; value += 2)
        set_both(value);
    for (int i = 0; thread >= 2 && i < LAUNCHES; i++)
        OK(cj_launch(kernel,
                     CJ_LAUNCH(ONE_THREAD, .stream = streams[i % stream_count], CJ_ARGS(0, NULL))));
    atomic_fetch_sub(&launching, thread >= 2);
}

START_TEST(no_launch_sees_half_of_a_set) {
    open_engine(NULL);
    kernel = make_kernel(two_tables, forced_homes[_i]);
    make_streams(4);
    set_both(1);
    atomic_store(&launching, THREADS - 2);
    run_threads(THREADS, set_or_launch);
    run_queued_work();
    ck_assert_uint_eq(fake->launch_count, (size_t)(THREADS - 2) * LAUNCHES);
    for (size_t i = 0; i < fake->launch_count; i++)
        ck_assert_int_eq(*ints_of(table_of(i, "a", 2)), -*ints_of(table_of(i, "b", 3)));
}
END_TEST

static sem_t building, warm_done;
static bool hold_builds;

static void hold_build(void *user, cj_log_level level, const char *message) {
    (void)user, (void)level;
    if (hold_builds && strstr(message, "compiling")) {
        sem_post(&building);
        sem_wait(&warm_done);
    }
}

static void launch_cold_or_warm(int thread) {
    if (thread == 1)
        sem_wait(&building);
    OK(launch_tagged(kernel, NULL, 7, thread == 0 ? 2 : 1));
    if (thread == 1)
        sem_post(&warm_done);
}

/* The build goes on only once the warm launch is done, so any wait between them is a deadlock. */
START_TEST(a_warm_launch_does_not_wait_for_a_compile) {
    open_engine(CJ_ENGINE(.log = hold_build));
    kernel = make_kernel(two_tables, forced_homes[_i]);
    OK(launch_tagged(kernel, NULL, 1, 1));
    sem_init(&building, 0, 0);
    sem_init(&warm_done, 0, 0);
    hold_builds = true;
    run_threads(2, launch_cold_or_warm);
    expect_tagged(3);
}
END_TEST

static void launch_unbound(int thread) {
    FAILS(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(thread, NULL))), CJ_ERROR_UNBOUND,
          "has no value");
}

START_TEST(every_thread_learns_of_a_failed_build) {
    open_engine(NULL);
    kernel = make_kernel(two_tables, CJ_HOME_AUTO);
    run_threads(4, launch_unbound);
    ck_assert_uint_eq(counters().variants, 0);
}
END_TEST

const test_entry thread_tests[] = {
    {&each_launch_reads_its_own_table, 6},       {&eviction_spares_launches_under_way, 3},
    {&no_launch_sees_half_of_a_set, 3},          {&a_warm_launch_does_not_wait_for_a_compile, 2},
    {&every_thread_learns_of_a_failed_build, 1}, {0},
};
