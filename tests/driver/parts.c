/* Changing a part of a stored table. */
#include <stdatomic.h>

#include "driver.h"

enum { SEEN = 256 }; /* the elements that the test driver shows of a table in global memory */
enum { STREAMS = 3 };

static cj_kernel *kernel;
static CUstream streams[STREAMS];

static void prepare(cj_home home, size_t length) {
    open_engine(NULL);
    kernel = make_kernel("extern __constant__ int a[];\n"
                         "__global__ void k(int tag, int *o) { *o = a[tag]; }",
                         home);
    enter_primary_context();
    for (size_t i = 0; i < STREAMS; i++)
        streams[i] = new_stream();
    int *const zeros = calloc(length, sizeof *zeros);
    OK(cj_program_set(program, BINDINGS(CJ_ARRAY("a", zeros, length))));
    free(zeros);
}

static void launch(CUstream stream, int tag) {
    OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, .stream = stream, CJ_ARGS(tag, NULL))));
}

/* Version n has n in element n % SEEN, and is otherwise as the one before. */
static cj_status store_version(int version) {
    return cj_program_set_part(program, &CJ_VALUE("a", version), (size_t)version % SEEN);
}

/* Gives -1 if the table is no whole version. */
static int version_in(size_t launch) {
    const int *const table = ints_of(table_of(launch, "a", 2));
    int version = 0;
    for (int i = 0; i < SEEN; i++)
        version = table[i] > version ? table[i] : version;
    for (int earlier = version; earlier > version - SEEN; earlier--)
        if (table[(earlier + SEEN) % SEEN] != (earlier > 0 ? earlier : 0))
            return -1;
    return version;
}

static int tag_of(size_t launch) {
    return *(const int *)fake->launches[launch].params[0].data;
}

static void expect_versions(size_t launches) {
    run_queued_work();
    ck_assert_uint_eq(fake->launch_count, launches);
    for (size_t i = 0; i < launches; i++)
        ck_assert_int_eq(version_in(i), tag_of(i));
}

START_TEST(a_part_costs_its_own_size_and_not_the_tables) {
    const cj_home home = forced_homes[_i];
    prepare(home, home == CJ_HOME_GLOBAL ? 4 << 20 : 4000);
    launch(streams[0], 0);
    OK(store_version(1));
    launch(streams[0], 1);
    const uint64_t uploaded = counters().upload_bytes;
    const size_t allocated = allocated_bytes();
    const int burst = home == CJ_HOME_GLOBAL ? 500 : 10;
    for (int version = 2; version < 2 + 3 * burst; version++) {
        OK(store_version(version));
        OK(store_version(version));
        if (version % burst == 1)
            launch(streams[0], version);
    }
    ck_assert_uint_lt(allocated_bytes() - allocated, 100);
    ck_assert_uint_eq(counters().upload_bytes - uploaded,
                      home == CJ_HOME_PARAMS ? 0 : 3 * burst * sizeof(int));
    ck_assert_int_eq(fake->waits, 0);
    expect_versions(5);
}
END_TEST

/* Some streams fall so far behind that their copies must be sent whole. */
START_TEST(queued_launches_each_see_the_version_of_their_call) {
    unsigned seed = fake->seed = (unsigned)_i;
    size_t launches = 0;
    prepare(forced_homes[_i % 3], SEEN);
    for (int version = 1; version < 600; version++) {
        OK(store_version(version));
        for (; version % 100 < 70 && rand_r(&seed) / 16 % 2; launches++)
            launch(streams[(size_t)rand_r(&seed) / 16 % STREAMS], version);
    }
    expect_versions(launches);
}
END_TEST

START_TEST(a_graph_keeps_the_version_of_its_capture) {
    prepare(forced_homes[_i], SEEN);
    for (int version = 1; version <= 3; version++) {
        OK(store_version(version));
        begin_capture();
        launch(NULL, version);
        replay_capture();
        launch(streams[0], version);
    }
    OK(store_version(4));
    destroy_graphs();
    expect_versions(6);
}
END_TEST

START_TEST(a_part_that_fails_to_upload_is_sent_again) {
    prepare(forced_homes[2 * _i], SEEN);
    launch(streams[0], 0);
    OK(store_version(1));
    OK(store_version(2));
    fake->failing_call = "cuMemcpyHtoDAsync";
    fake->failure = CUDA_ERROR_UNKNOWN;
    FAILS(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, .stream = streams[0], CJ_ARGS(2, NULL))),
          CJ_ERROR_CUDA, "could not");
    launch(streams[1], 2);
    launch(streams[0], 2);
    expect_versions(3);
}
END_TEST

enum { RACERS = 3, EACH = 1000 };

static atomic_int stored, racing;

static void store_or_launch(int thread) {
    while (thread == RACERS && racing > 0) {
        OK(store_version(stored + 1));
        stored++;
    }
    for (int i = 0; thread < RACERS && i < EACH; i++)
        launch(streams[(size_t)(thread + i) % STREAMS], stored);
    racing -= thread < RACERS;
}

/* A small table is mostly copied, and a large one waits its turn. */
START_TEST(racing_launches_each_see_one_whole_version) {
    prepare(forced_homes[_i < 3 ? _i : 2], _i < 3 ? SEEN : 1 << 18);
    launch(NULL, 0);
    racing = RACERS;
    run_threads(RACERS + 1, store_or_launch);
    run_queued_work();
    ck_assert_uint_eq(fake->launch_count, RACERS * EACH + 1);
    for (size_t i = 0; i < fake->launch_count; i++)
        ck_assert_int_ge(version_in(i), tag_of(i));
}
END_TEST

const test_entry part_tests[] = {
    {&a_part_costs_its_own_size_and_not_the_tables, 3},
    {&queued_launches_each_see_the_version_of_their_call, 6},
    {&a_graph_keeps_the_version_of_its_capture, 3},
    {&a_part_that_fails_to_upload_is_sent_again, 2},
    {&racing_launches_each_see_one_whole_version, 4},
    {0},
};
