/* Tables of any length that ride in the launch. Even runs send as much of the window as the engine
 * finds that it must, and odd ones all of it. */
#include "gpu.h"
#include "launch/launch.h"

enum { MOST_LAUNCHES = 8000, STREAMS = 4, ANY_WINDOW_HOLDS = 4096, NO_WINDOW_HOLDS = 33024 };

#define TABLES_SOURCE                                                                        \
    FOLD_SOURCE "extern __constant__ unsigned char a[]; extern __constant__ unsigned b[];\n" \
                "extern __constant__ unsigned short c[];\n"

static const char three_tables[] = TABLES_SOURCE
    "__global__ void k(unsigned *out) { unsigned s = 1; FOLD(a) FOLD(b) FOLD(c) *out = s; }";

static cj_kernel *kernel;
static unsigned *out;
static unsigned expected[MOST_LAUNCHES];

static void prepare(const char *source, int run) {
    if (run % 2) {
        engine->backend.gpu.short_windows_work = false;
        engine->backend.gpu.short_windows_checked = true;
    }
    kernel = make_sized_kernel(source, CJ_SIZING_ANY);
    out = zeros_on_device(MOST_LAUNCHES);
    enter_primary_context();
}

/* Binds a, b and c to values of that launch's own, and gives their fold. */
static unsigned bind_three(cj_binding *bindings, size_t launch, size_t a, size_t b, size_t c) {
    bindings[0] = CJ_ARRAY("a", (const unsigned char *)noise(launch), a);
    bindings[1] = CJ_ARRAY("b", (const unsigned *)noise(launch + 100), b);
    bindings[2] = CJ_ARRAY("c", (const unsigned short *)noise(launch + 200), c);
    unsigned s = 1;
    for (size_t i = 0; i < 3; i++)
        s = fold(s, bindings[i].data, bindings[i].count, bindings[i].element_size);
    return s;
}

static void launch(CUstream stream, size_t index, size_t a, size_t b, size_t c) {
    cj_binding bindings[3];
    expected[index] = bind_three(bindings, index, a, b, c);
    OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, .stream = stream, CJ_ARGS(out + index),
                                   .consts = bindings, .const_count = 3)));
}

START_TEST(new_lengths_and_values_on_four_streams_need_no_upload) {
    prepare(three_tables, _i);
    CUstream streams[STREAMS];
    for (size_t i = 0; i < STREAMS; i++)
        streams[i] = new_stream();
    for (size_t i = 0; i < MOST_LAUNCHES; i++)
        launch(streams[i % STREAMS], i, i % 101, i * 7 % 401, i * 3 % 53);
    EXPECT_WORDS(out, expected, MOST_LAUNCHES);
    const cj_counters now = counters();
    ck_assert(now.uploads == 0 && now.buffer_bytes == 0 && now.compiles == 1);
    ck_assert(engine->backend.gpu.short_windows_checked);
    if (_i == 0)
        printf("short windows %s on this driver\n",
               engine->backend.gpu.short_windows_work ? "work" : "do not work");
    fflush(stdout);
}
END_TEST

/* Tables are packed to 16 bytes, so one of these sizes fills the window to its last byte. */
START_TEST(one_variant_serves_both_sides_of_the_windows_limit) {
    prepare(three_tables, _i);
    size_t count = 0;
    size_t most_with_no_upload = 0;
    for (size_t bytes = 32; bytes <= NO_WINDOW_HOLDS; bytes += 16) {
        launch(NULL, count++, 16, (bytes - 32) / 4, 8);
        most_with_no_upload = counters().uploads == 0 ? bytes : most_with_no_upload;
    }
    ck_assert_uint_ge(most_with_no_upload, ANY_WINDOW_HOLDS);
    ck_assert_uint_lt(most_with_no_upload, NO_WINDOW_HOLDS);
    for (size_t i = 0; i < 50; i++) {
        launch(NULL, count++, i, NO_WINDOW_HOLDS / 4 + i, i);
        const uint64_t uploads = counters().uploads;
        launch(NULL, count++, i, i, i);
        ck_assert_uint_eq(counters().uploads, uploads);
    }
    EXPECT_WORDS(out, expected, count);
    ck_assert_uint_eq(counters().compiles, 1);
}
END_TEST

START_TEST(tables_ride_beside_stored_device_and_fixed_ones) {
    enum { LAUNCHES = 200, LEAST_OWN_BYTES = 2000 };
    typedef struct {
        unsigned scale;
        unsigned char tag;
    } settings;
    prepare(TABLES_SOURCE
            "extern __constant__ unsigned stored[], distant[];\n"
            "struct Settings { unsigned scale; unsigned char tag; }; __constant__ Settings with;\n"
            "__global__ void k(unsigned *out) { unsigned s = 1; FOLD(a) FOLD(b) FOLD(c)\n"
            "  FOLD(stored) FOLD(distant) *out = s * with.scale + with.tag; }",
            _i);
    const unsigned *const host = noise(0);
    const unsigned *const device = on_device(host, NOISE_BYTES);
    OK(cj_program_set(program, BINDINGS(CJ_ARRAY("stored", host + 9, 77))));
    for (size_t i = 0; i <= LAUNCHES; i++) {
        const settings with = {2 * (unsigned)i + 1, (unsigned char)i};
        cj_binding bindings[5] = {
            [3] = CJ_ARRAY("distant", device + i, 1 + i % 5, .memory = CJ_MEMORY_DEVICE),
            [4] = CJ_VALUE("with", with)};
        /* The last launch's tables are too large to ride. */
        if (i == LAUNCHES)
            ck_assert_uint_lt(counters().upload_bytes, LAUNCHES * LEAST_OWN_BYTES / 4);
        const size_t b = (i < LAUNCHES ? LEAST_OWN_BYTES : NO_WINDOW_HOLDS) / 4 + i;
        const unsigned s = fold(bind_three(bindings, i, i % 19, b, i % 7), host + 9, 77, 4);
        expected[i] = fold(s, host + i, 1 + i % 5, 4) * with.scale + with.tag;
        OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(out + i), .consts = bindings,
                                       .const_count = COUNT(bindings))));
    }
    EXPECT_WORDS(out, expected, LAUNCHES + 1);
    ck_assert_uint_eq(counters().compiles, 1);
}
END_TEST

START_TEST(arguments_of_odd_sizes_and_wide_alignment_arrive) {
    enum { LAUNCHES = 50 };
    struct {
        unsigned char v[7];
    } odd;
    struct {
        _Alignas(16) unsigned v[16];
    } wide;
    prepare(
        TABLES_SOURCE
        "struct Odd { unsigned char v[7]; }; struct alignas(64) Wide { unsigned v[16]; };\n"
        "__global__ void k(unsigned char first, Odd odd, unsigned short half, Wide wide,\n"
        "                  unsigned *out, Odd last) { unsigned s = 1; FOLD(a) FOLD(b) FOLD(c)\n"
        "  for (unsigned x : odd.v) s = s * 31 + x;\n  for (unsigned x : wide.v) s = s * 31 + x;\n"
        "  for (unsigned x : last.v) s = s * 31 + x;\n  *out = s + first + 256 * half; }",
        _i);
    for (unsigned i = 0; i < LAUNCHES; i++) {
        cj_binding bindings[3];
        memcpy(&odd, noise(i + 300), sizeof odd);
        memcpy(&wide, noise(i + 400), sizeof wide);
        const unsigned s = fold(bind_three(bindings, i, i, i % 5, i % 11), odd.v, 7, 1);
        expected[i] = fold(fold(s, wide.v, 16, 4), odd.v, 7, 1) + i + 256 * (1000 + i);
        OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, .consts = bindings, .const_count = 3,
                                       CJ_ARGS((unsigned char)i, odd, (unsigned short)(1000 + i),
                                               wide, out + i, odd))));
    }
    EXPECT_WORDS(out, expected, LAUNCHES);
    ck_assert_uint_eq(counters().uploads, 0);
}
END_TEST

START_TEST(captured_launches_keep_their_values_with_no_storage) {
    enum { CAPTURED = 20, ALL = 2 * CAPTURED };
    prepare(three_tables, _i);
    CUstream stream = new_stream();
    CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    for (size_t i = 0; i < CAPTURED; i++)
        launch(stream, i, i, 40 * i, 3 * i);
    ck_assert(counters().buffer_bytes == 0 && counters().uploads == 0);
    /* One that is too large to ride joins them. */
    launch(stream, CAPTURED, 1, NO_WINDOW_HOLDS / 4, 1);
    ck_assert_uint_gt(counters().buffer_bytes, 0);
    CUgraphExec graph = end_capture(stream);
    for (size_t round = 0; round < 3; round++) {
        CU(cuMemsetD32Async, (CUdeviceptr)out, 0, ALL, stream);
        for (size_t i = CAPTURED + 1; i < ALL; i++)
            launch(stream, i, i + round, 20 * i, round);
        CU(cuGraphLaunch, graph, stream);
        EXPECT_WORDS(out, expected, ALL);
    }
    CU(cuGraphExecDestroy, graph);
}
END_TEST

START_TEST(tables_ride_in_a_cooperative_launch) {
    enum { LAUNCHES = 20, BLOCKS = 4, THREADS = 64 };
    prepare("#include <cooperative_groups.h>\n" TABLES_SOURCE
            "__global__ void k(unsigned *out) { unsigned s = 1; FOLD(a) FOLD(b)\n"
            "  cooperative_groups::this_grid().sync(); FOLD(c) atomicAdd(out, s); }",
            _i);
    for (size_t i = 0; i < LAUNCHES; i++) {
        cj_binding bindings[3];
        expected[i] = BLOCKS * THREADS * bind_three(bindings, i, 3 * i, 30 * i, i);
        OK(cj_launch(kernel, CJ_LAUNCH(.grid = CJ_DIM(BLOCKS), .block = CJ_DIM(THREADS),
                                       .cooperative = true, CJ_ARGS(out + i), .consts = bindings,
                                       .const_count = 3)));
    }
    EXPECT_WORDS(out, expected, LAUNCHES);
    ck_assert_uint_eq(counters().uploads, 0);
}
END_TEST

const test_entry window_tests[] = {
    {&new_lengths_and_values_on_four_streams_need_no_upload, 2},
    {&one_variant_serves_both_sides_of_the_windows_limit, 2},
    {&tables_ride_beside_stored_device_and_fixed_ones, 2},
    {&arguments_of_odd_sizes_and_wide_alignment_arrive, 2},
    {&captured_launches_keep_their_values_with_no_storage, 1},
    {&tables_ride_in_a_cooperative_launch, 1},
    {0},
};
