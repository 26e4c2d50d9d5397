/* Batches: each item must get what a launch of its own would. */
#include "gpu.h"

enum { MOST_ITEMS = 3000, MOST_BLOCKS = 24 };

static const char source[] = FOLD_SOURCE
    "extern __constant__ unsigned w[]; extern __constant__ unsigned char bytes[];\n"
    "__constant__ unsigned scale = 7; struct Pair { char c; double d; };\n"
    "__device__ WHERE unsigned block() {\n"
    "    return (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x; }\n"
    "__device__ WHERE unsigned folded(unsigned s) { FOLD(w) FOLD(bytes) return s * scale; }\n"
    "__global__ void k(char c, unsigned *out, Pair p) {\n"
    "    if (threadIdx.x == 33) out[block()] += folded(c + p.c + (int)p.d + blockIdx.x +\n"
    "        10 * blockIdx.y + 100 * blockIdx.z + 1000 * gridDim.z); }";

typedef struct pair {
    char c;
    double d;
} pair;

typedef struct item {
    char c;
    unsigned scale;
    unsigned *out;
    pair p;
    cj_arg args[3];
    cj_binding consts[3];
} item;

static item items[MOST_ITEMS];
static cj_launch_desc launches[MOST_ITEMS];
static unsigned expected[MOST_ITEMS * MOST_BLOCKS];
static unsigned *out;
static cj_kernel *kernel;

static const cj_program_desc setups[] = {
    {.defines = (const char *const[]){"WHERE=", NULL}},
    {.defines = (const char *const[]){"WHERE=__noinline__", NULL}, .sizing = CJ_SIZING_EXACT},
    {.defines = (const char *const[]){"WHERE=__noinline__", NULL}, .checked = 1},
    {.defines = (const char *const[]){"WHERE=", NULL},
     .options = (const char *const[]){"-G", NULL}}};

static void prepare(cj_program_desc desc) {
    close_engine();
    open_engine(CJ_ENGINE(.log = keep_log));
    desc.struct_size = sizeof desc;
    desc.source = source;
    OK(cj_program_create(&program, engine, &desc));
    kernel = kernel_named("k");
    out = zeros_on_device(COUNT(expected));
}

/* Every seventh has an empty grid, and the first has empty tables. */
static void describe(size_t i, size_t length, CUstream stream) {
    item *const it = &items[i];
    const cj_dim grid = {i % 7 == 6 ? 0 : 1 + i % 4, 1 + i % 3, 1 + i % 5 / 4};
    *it = (item){(char)(i % 50),
                 (unsigned)i + 2,
                 out + i * MOST_BLOCKS,
                 {3, (double)i},
                 .args = {{&it->c, .size = 1},
                          {&it->out, .size = sizeof it->out},
                          {&it->p, .size = sizeof it->p}},
                 .consts = {CJ_BYTES("w", noise(i), 4 * length),
                            CJ_BYTES("bytes", noise(i % 3), i % 11),
                            CJ_BYTES("scale", &it->scale, 4)}};
    launches[i] = *CJ_LAUNCH(.grid = grid, .block = CJ_DIM(64), .stream = stream, .args = it->args,
                             .arg_count = 3, .consts = it->consts, .const_count = 3);
    for (size_t b = 0; b < grid.x * grid.y * grid.z; b++) {
        const size_t start = i % 50 + 3 + i + b % grid.x + 10 * (b / grid.x % grid.y) +
                             100 * (b / grid.x / grid.y) + 1000 * grid.z;
        expected[i * MOST_BLOCKS + b] +=
            fold(fold((unsigned)start, noise(i), length, 4), noise(i % 3), i % 11, 1) * it->scale;
    }
}

START_TEST(each_item_sees_its_own_launch_after_one_compile) {
    prepare(setups[_i]);
    for (size_t count = 1; count <= 1000; count *= 10) {
        for (size_t i = 0; i < count; i++)
            describe(i, i * count % 101, NULL);
        const uint64_t compiles = counters().compiles;
        OK(cj_launch_batch(kernel, launches, count));
        ck_assert(count == 1 || counters().compiles == compiles);
    }
    EXPECT_WORDS(out, expected, COUNT(expected));
    OK(cj_sync(engine, NULL));
    ck_assert_str_eq(logged, "");
}
END_TEST

START_TEST(a_batch_of_many_megabytes_is_split) {
    prepare(setups[0]);
    for (size_t i = 0; i < MOST_ITEMS; i++)
        describe(i, 2000 + i, NULL);
    OK(cj_launch_batch(kernel, launches, MOST_ITEMS));
    EXPECT_WORDS(out, expected, COUNT(expected));
}
END_TEST

START_TEST(items_that_bind_other_names_or_homes_still_run) {
    prepare(setups[0]);
    for (size_t i = 0; i < 60; i++) {
        describe(i, 1 + i % 2, NULL);
        launches[i].const_count = i % 10 == 5 ? 2 : 3;
        items[i].consts[0].home = i % 20 == 1 ? CJ_HOME_BANK : CJ_HOME_AUTO;
        if (i % 4 == 0)
            items[i].consts[0] =
                CJ_BYTES("w", on_device(noise(i), 4), 4, .memory = CJ_MEMORY_DEVICE);
    }
    OK(cj_launch_batch(kernel, launches, 60));
    unsigned *const singly = zeros_on_device(COUNT(expected));
    for (size_t i = 0; i < 60; i++) {
        items[i].out = singly + i * MOST_BLOCKS;
        OK(cj_launch(kernel, &launches[i]));
    }
    OK(cj_download(engine, expected, singly, sizeof expected, NULL));
    EXPECT_WORDS(out, expected, COUNT(expected));
    CONTAINS(logged, "runs item by item: \"w\" is forced to bank");
}
END_TEST

START_TEST(a_captured_batch_keeps_its_values_for_each_replay) {
    prepare(setups[_i]);
    enter_primary_context();
    CUstream stream = new_stream();
    for (size_t i = 0; i < 200; i++)
        describe(i, i, stream);
    CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    OK(cj_launch_batch(kernel, launches, 200));
    CUgraphExec graph = end_capture(stream);
    for (size_t i = 0; i < 200; i++)
        describe(i, i, stream);
    for (size_t i = 0; i < 200; i++)
        describe(i, 200 - i, stream);
    CU(cuGraphLaunch, graph, stream);
    OK(cj_launch_batch(kernel, launches, 200));
    cj_program_destroy(program);
    program = NULL;
    CU(cuGraphLaunch, graph, stream);
    EXPECT_WORDS(out, expected, COUNT(expected));
    CU(cuGraphExecDestroy, graph);
}
END_TEST

START_TEST(ragged_stored_and_shared_values_reach_each_item) {
    enum { ITEMS = 100, STORED = 5000 };
    kernel = make_kernel(
        FOLD_SOURCE
        "extern __constant__ unsigned rows[], stored[], shared[];\n"
        "__device__ unsigned runs;\n"
        "__global__ void k(unsigned *out) { unsigned s = CJ_ROWS(rows); FOLD(stored) "
        "FOLD(shared) atomicAdd(&runs, 1);\n"
        "for (int r = 0; r < CJ_ROWS(rows); r++)\n"
        "    for (int i = 0; i < CJ_ROW_LEN(rows, r); i++) s = s * 31 + CJ_ROW(rows, r)[i];\n"
        "*out = s; }",
        CJ_HOME_AUTO);
    out = zeros_on_device(ITEMS);
    cj_values *sets[2];
    for (size_t i = 0; i < 2; i++)
        OK(cj_values_create(&sets[i], BINDINGS(CJ_BYTES("shared", noise(i), 40))));
    OK(cj_program_set(program, BINDINGS(CJ_BYTES("stored", noise(9), 4 * STORED))));
    const unsigned *const rows[] = {noise(3), noise(4), noise(5), noise(6)};
    const size_t lengths[] = {3, 0, 9, 1};
    for (size_t i = 0; i < ITEMS; i++) {
        items[i] = (item){.out = out + i,
                          .args = {{&items[i].out, .size = sizeof out}},
                          .consts = {CJ_RAGGED("rows", rows, lengths, i % 5)}};
        launches[i] =
            *CJ_LAUNCH(ONE_THREAD, .args = items[i].args, .arg_count = 1, .consts = items[i].consts,
                       .const_count = 1, .values = sets[i % 2]);
        expected[i] = fold(fold((unsigned)i % 5, noise(9), STORED, 4), noise(i % 2), 10, 4);
        for (size_t r = 0; r < i % 5; r++)
            expected[i] = fold(expected[i], rows[r], lengths[r], 4);
    }
    OK(cj_launch_batch(kernel, launches, ITEMS));
    cj_values_destroy(sets[0]);
    cj_values_destroy(sets[1]);
    EXPECT_WORDS(out, expected, ITEMS);
    ck_assert_uint_lt(counters().upload_bytes, 4 * STORED + 200 * ITEMS);
    void *runs = NULL;
    OK(cj_program_address(program, "runs", &runs, &(size_t){0}));
    EXPECT_WORDS(runs, (const unsigned[]){ITEMS}, 1);
}
END_TEST

/* Each writes the sum of its table and its argument's fields, for a block of 32 threads. */
static const char *const odd_kernels[] = {
    "__global__ void k(int *out, S s) { *out = w[0] + w[1] + s.v[w[0]] + s.v[0]; }",
    "__device__ __noinline__ int at(const S &s, int i) { return s.v[i]; }\n"
    "__global__ void k(int *out, const __grid_constant__ S s) {\n"
    "    *out = w[0] + w[1] + at(s, 0) + at(s, w[0]); }",
    "__global__ void k(int *out, S s) { extern __shared__ int a[]; __shared__ int b[32];\n"
    "    a[threadIdx.x] = w[0] + s.v[0]; b[threadIdx.x] = w[1] + s.v[1]; __syncthreads();\n"
    "    *out = a[31 - threadIdx.x] + b[31 - threadIdx.x]; }",
    "#include <cooperative_groups.h>\n"
    "__global__ void k(int *out, S s) { auto g = cooperative_groups::this_thread_block();\n"
    "    *out = w[g.group_index().x] + w[1] + s.v[0] + s.v[1]; }",
    "__device__ int one() { return w[0]; } __device__ int (*f)() = one;\n"
    "__global__ void k(int *out, S s) { *out = f() + w[1] + s.v[0] + s.v[1]; }",
    "__global__ void k(int *out, S s) { int a[CJ_LEN(w)] = {w[0], w[1]};\n"
    "    *out = a[0] + a[1] + s.v[0] + s.v[1]; }"};

START_TEST(kernels_of_any_kind_run_in_a_batch) {
    char text[1024];
    snprintf(text, sizeof text, "extern __constant__ int w[]; struct S { int v[2]; };\n%s",
             odd_kernels[_i]);
    kernel = make_kernel(text, CJ_HOME_AUTO);
    out = zeros_on_device(2);
    const int w[2][2] = {{1, 20}, {1, 30}};
    const struct { int v[2]; } s[2] = {{{100, 1000}}, {{200, 2000}}};
    const cj_launch_desc two[] = {
        *CJ_LAUNCH(.grid = CJ_DIM(1), .block = CJ_DIM(32), .shared_bytes = 128, CJ_ARGS(out, s[0]),
                   CJ_CONSTS(CJ_ARRAY("w", w[0], 2))),
        *CJ_LAUNCH(.grid = CJ_DIM(1), .block = CJ_DIM(32), .shared_bytes = 128,
                   CJ_ARGS(out + 1, s[1]), CJ_CONSTS(CJ_ARRAY("w", w[1], 2)))};
    OK(cj_launch_batch(kernel, two, 2));
    EXPECT_WORDS(out, ((const unsigned[]){1121, 2231}), 2);
}
END_TEST

const test_entry batch_tests[] = {
    {&each_item_sees_its_own_launch_after_one_compile, COUNT(setups)},
    {&a_batch_of_many_megabytes_is_split, 1},
    {&items_that_bind_other_names_or_homes_still_run, 1},
    {&a_captured_batch_keeps_its_values_for_each_replay, 3},
    {&ragged_stored_and_shared_values_reach_each_item, 1},
    {&kernels_of_any_kind_run_in_a_batch, COUNT(odd_kernels)},
    {0},
};
