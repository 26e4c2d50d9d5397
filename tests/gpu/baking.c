/* Adaptive sizing, for values that stay the same and for hot lookups. */
#include <limits.h>
#include <stdatomic.h>
#include <time.h>

#include "gpu.h"

enum { THREADS = 4, PATIENCE_SECONDS = 30, IN_A_GRAPH = 4 };

typedef struct settings {
    unsigned modulus, time, marks[THREADS];
} settings;

/* It counts its launches, and those that see another mark than they were promised. */
static const char source[] =
    "struct S { unsigned modulus, time, marks[4]; }; __constant__ S s;\n"
    "__global__ void k(unsigned *counts, int turns, int which, unsigned mark, unsigned time) {\n"
    "  unsigned x = threadIdx.x + blockIdx.x;\n"
    "  for (int i = 0; i < turns; i++) x = ((unsigned long long)x * x + 1) % s.modulus;\n"
    "  unsigned seen = which == 0 ? s.marks[0] : which == 1 ? s.marks[1] : which == 2 ? s.marks[2] "
    ": s.marks[3];\n"
    "  if (x >= s.modulus || seen != mark || s.time != time) atomicAdd(counts + 1, 1);\n"
    "  if (threadIdx.x + blockIdx.x == 0) atomicAdd(counts, 1); }";

static const settings usual = {1000003, 0, {0x11111111, 0x22222222, 0x33333333, 0x44444444}};

static cj_kernel *kernel;
static unsigned *counts;
static bool stored;
static atomic_uint launches, baked_launches;

static void prepare(cj_compiler compiler) {
    OK(cj_program_create(
        &program, engine,
        CJ_PROGRAM(.source = source, .sizing = CJ_SIZING_ADAPTIVE, .compiler = compiler)));
    kernel = kernel_named("k");
    counts = zeros_on_device(2);
    OK(cj_program_set(program, &CJ_BYTES("s", &usual, sizeof usual), stored));
}

static cj_choice *choice_for(const settings *s) {
    cj_choice *choice = NULL;
    OK(cj_kernel_choice(kernel,
                        CJ_LAUNCH(.consts = &CJ_BYTES("s", s, sizeof *s), .const_count = !stored),
                        &choice));
    return choice;
}

static size_t baked_bytes(const settings *s) {
    cj_choice *const choice = choice_for(s);
    const size_t bytes = choice->constants[0].baked_bytes;
    cj_choice_destroy(choice);
    return bytes;
}

static void launch(const settings *s, int which, bool heavy, cj_stream stream) {
    OK(cj_launch(kernel,
                 CJ_LAUNCH(.grid = CJ_DIM(heavy && !under_memcheck() ? 2048 : 1),
                           .block = CJ_DIM(heavy ? 256 : 1), .stream = stream,
                           CJ_ARGS(counts, heavy ? 200 : 0, which, s->marks[which], s->time),
                           .consts = &CJ_BYTES("s", s, sizeof *s), .const_count = !stored)));
    launches++;
}

static void launch_until_baked(settings *s, bool time_passes) {
    const time_t deadline = time(NULL) + PATIENCE_SECONDS;
    do {
        s->time += time_passes;
        OK(cj_program_set(program, &CJ_BYTES("s", s, sizeof *s), stored));
        launch(s, (int)(launches % THREADS), true, NULL);
        OK(launches % 8 ? CJ_OK : cj_sync(engine, NULL));
    } while (baked_bytes(s) == 0 && time(NULL) < deadline);
}

static void expect_all_right(void) {
    EXPECT_WORDS(counts, ((const unsigned[]){launches, 0}), 2);
}

START_TEST(the_steady_fields_are_baked_beside_one_that_changes) {
    stored = _i % 2;
    prepare(_i / 2 ? CJ_COMPILER_NVCC : CJ_COMPILER_NVRTC);
    settings s = usual;
    launch_until_baked(&s, true);
    ck_assert_uint_eq(baked_bytes(&s), sizeof s - sizeof s.time);
    for (int i = 0; i < 100; i++)
        launch_until_baked(&s, true);
    expect_all_right();
}
END_TEST

/* Each thread owns one mark. A stored one is changed in place or as a part of a new copy. */
static void flip_at_random(int which) {
    const unsigned total = under_memcheck() ? 8000 : 1000000;
    unsigned seed = (unsigned)which;
    settings s = usual;
    enter_primary_context();
    CUstream stream = new_stream();
    for (unsigned turn = 0; turn < total / THREADS; turn++) {
        const bool is_flipped = s.marks[which] != usual.marks[which];
        if (rand_r(&seed) % (is_flipped ? 4 : 64) == 0) {
            s.marks[which] = usual.marks[which] ^ (is_flipped ? 0 : 1U << rand_r(&seed) % 32);
            OK(stored
                   ? cj_program_set_part(program, &CJ_BYTES("s", &s.marks[which], sizeof *s.marks),
                                         offsetof(settings, marks) + which * sizeof *s.marks)
                   : CJ_OK);
        }
        const unsigned place = turn % 256;
        if (place == 0)
            CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
        launch(&s, which, false, stream);
        if (place == IN_A_GRAPH - 1) {
            CUgraphExec graph = end_capture(stream);
            CU(cuGraphLaunch, graph, stream);
            CU(cuGraphExecDestroy, graph);
        }
        baked_launches += turn % 100 == 0 && baked_bytes(&s) == sizeof s ? 100 : 0;
    }
    CU(cuStreamSynchronize, stream);
}

START_TEST(no_launch_in_a_million_sees_a_bit_as_it_was_baked) {
    stored = _i;
    prepare(CJ_COMPILER_NVRTC);
    settings s = usual;
    launch_until_baked(&s, false);
    ck_assert_uint_eq(baked_bytes(&s), sizeof s);
    run_threads(THREADS, flip_at_random);
    printf("of %u launches, about %u ran the baked variant\n", launches, baked_launches);
    fflush(stdout);
    expect_all_right();
    ck_assert_uint_gt(baked_launches, launches / 4);
    ck_assert_uint_lt(baked_launches, launches);
}
END_TEST

enum { LOOKUP_WORDS = 4096, LOOKUPS = 64, LANES = 256 };

static cj_home look_up(const cj_binding *table, unsigned *out) {
    const cj_launch_desc *const desc =
        CJ_LAUNCH(.grid = CJ_DIM(under_memcheck() ? 1 : 8192), .block = CJ_DIM(LANES), CJ_ARGS(out),
                  .consts = table, .const_count = 1);
    cj_choice *choice = NULL;
    OK(cj_launch(kernel, desc));
    OK(cj_sync(engine, NULL));
    OK(cj_kernel_choice(kernel, desc, &choice));
    const cj_home home = choice->constants[0].home;
    cj_choice_destroy(choice);
    return home;
}

static void open_lookups(const char *folder, bool fixed) {
    cj_program_destroy(program);
    cj_engine_destroy(engine);
    OK(cj_engine_create(&engine, CJ_ENGINE(.cache_dir = folder)));
    OK(cj_program_create(
        &program, engine,
        CJ_PROGRAM(.source =
                       "TABLE; __global__ void k(unsigned *out) { unsigned x = threadIdx.x;\n"
                       "  for (int i = 0; i < 64; i++) x = x * 5 + w[(x * 2654435761u) >> 20];\n"
                       "  if (blockIdx.x == 0 || x == 0) out[threadIdx.x] = x; }",
                   .defines = CJ_STRINGS(fixed ? "TABLE=__constant__ unsigned w[4096]"
                                               : "TABLE=extern __constant__ unsigned w[]"),
                   .sizing = CJ_SIZING_ADAPTIVE)));
    kernel = kernel_named("k");
}

START_TEST(a_hot_lookup_is_staged_and_the_next_run_starts_there) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", scratch_path("cache"));
    const unsigned *const w = noise(3);
    unsigned expected[LANES];
    for (unsigned lane = 0; lane < LANES; lane++) {
        expected[lane] = lane;
        for (int i = 0; i < LOOKUPS; i++)
            expected[lane] = expected[lane] * 5 + w[(expected[lane] * 2654435761U) >> 20];
    }
    open_lookups(folder, _i);
    unsigned *out = zeros_on_device(LANES);
    cj_home home = CJ_HOME_AUTO;
    for (const time_t deadline = time(NULL) + PATIENCE_SECONDS;
         counters().trials == 0 && time(NULL) < deadline;)
        home = look_up(&CJ_ARRAY("w", w, LOOKUP_WORDS), out);
    ck_assert(counters().trials == 1 && (home == CJ_HOME_SHARED || under_memcheck()));
    EXPECT_WORDS(out, expected, LANES);
    OK(cj_engine_wait(engine));

    open_lookups(folder, _i);
    out = zeros_on_device(LANES);
    ck_assert_int_eq(look_up(&CJ_ARRAY("w", w, LOOKUP_WORDS), out), home);
    ck_assert(counters().trials == 0 && counters().compiles == 0);
    EXPECT_WORDS(out, expected, LANES);
}
END_TEST

const test_entry baking_tests[] = {
    {&the_steady_fields_are_baked_beside_one_that_changes, 4},
    {&no_launch_in_a_million_sees_a_bit_as_it_was_baked, 2},
    {&a_hot_lookup_is_staged_and_the_next_run_starts_there, 2},
    {0},
};
