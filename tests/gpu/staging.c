/* Tables in shared memory. Even runs force that home, and odd ones use a bounded variant. */
#include "gpu.h"

enum { BLOCKS = 3, MOST_THREADS = 1024, LAUNCH_WORDS = BLOCKS * MOST_THREADS };

typedef enum origin { OWN, STORED, ON_DEVICE, ORIGINS } origin;

#define TABLES_SOURCE \
    FOLD_SOURCE "extern __constant__ unsigned char a[]; extern __constant__ unsigned b[];\n"

static cj_kernel *kernel;
static bounds wanted;

static void prepare(const char *source, bool bounded, uint32_t bound) {
    kernel =
        bounded ? make_sized_kernel(source, CJ_SIZING_ANY) : make_kernel(source, CJ_HOME_SHARED);
    wanted = (bounds){bounded ? CJ_HOME_SHARED : CJ_HOME_AUTO, bound};
}

static const cj_dim blocks[] = {{1, 1, 1}, {33, 1, 1}, {7, 5, 3}, {MOST_THREADS, 1, 1}};
/* One thread in so many stays. The last leaves whole warps and blocks with none. */
static const unsigned stays[] = {1, 3, 100};

static void expect_in_every_block(const cj_binding *bindings, size_t count, unsigned folded) {
    static unsigned expected[COUNT(blocks) * COUNT(stays) * LAUNCH_WORDS];
    unsigned *const out = zeros_on_device(COUNT(expected));
    memset(expected, 0, sizeof expected);
    for (size_t i = 0; i < COUNT(blocks) * COUNT(stays); i++) {
        const cj_dim block = blocks[i / COUNT(stays)];
        const unsigned stay = stays[i % COUNT(stays)];
        OK(launch_bounded(kernel, wanted,
                          CJ_LAUNCH(.grid = CJ_DIM(BLOCKS), .block = block,
                                    CJ_ARGS(out + i * LAUNCH_WORDS, stay), .consts = bindings,
                                    .const_count = count)));
        for (unsigned t = stay - 1; t < BLOCKS * block.x * block.y * block.z; t += stay)
            expected[i * LAUNCH_WORDS + t] = folded + t;
    }
    EXPECT_WORDS(out, expected, COUNT(expected));
    OK(cj_free(engine, out));
}

START_TEST(any_block_stages_whole_tables_though_threads_return_early) {
    static const size_t sizes[] = {0, 1, 15, 16, 17, 20479, 1001};
    const origin from = (origin)(_i / 2);
    prepare(TABLES_SOURCE
            "__global__ void __launch_bounds__(1024) k(unsigned *out, unsigned stay) {\n"
            "  unsigned s = 1, t = ((blockIdx.x * blockDim.z + threadIdx.z) * blockDim.y + "
            "threadIdx.y) * blockDim.x + threadIdx.x;\n"
            "  if (t % stay != stay - 1) return;\n  FOLD(a) FOLD(b) out[t] = s + t; }",
            _i % 2, 20480);
    const unsigned char *const host = noise(0);
    const unsigned char *const base = from == ON_DEVICE ? on_device(host, NOISE_BYTES) : host;
    const cj_memory memory = from == ON_DEVICE ? CJ_MEMORY_DEVICE : CJ_MEMORY_HOST;
    for (size_t i = 0; i < COUNT(sizes); i++) {
        const size_t words = sizes[(i + 2) % COUNT(sizes)] / 4;
        const cj_binding bindings[] = {CJ_ARRAY("a", base + i, sizes[i], .memory = memory),
                                       CJ_BYTES("b", base + 100 * i, 4 * words, .memory = memory)};
        OK(cj_program_set(program, bindings, from == STORED ? 2 : 0));
        expect_in_every_block(bindings, from == STORED ? 0 : 2,
                              fold(fold(1, host + i, sizes[i], 1), host + 100 * i, words, 4));
    }
}
END_TEST

START_TEST(staged_tables_and_the_kernels_own_shared_memory_stay_apart) {
    enum { THREADS = 96, FIXED_WORDS = 257, BYTES = 333, WORDS = 250 };
    /* The last two need an opt-in, the first of them only because of the tables. */
    static const unsigned sizes[] = {1, 100, 12288 - FIXED_WORDS - 7, 15000};
    prepare(TABLES_SOURCE
            "extern __shared__ unsigned sized[];\n"
            "__global__ void k(unsigned *out, unsigned words) { __shared__ unsigned fixed[257];\n"
            "  for (unsigned i = threadIdx.x; i < 257; i += blockDim.x) fixed[i] = 3 * i;\n"
            "  for (unsigned i = threadIdx.x; i < words; i += blockDim.x) sized[i] = 5 * i;\n"
            "  __syncthreads(); unsigned s = threadIdx.x; FOLD(a) FOLD(b)\n"
            "  for (unsigned i = 0; i < 257; i++) s = s * 31 + fixed[i];\n"
            "  for (unsigned i = 0; i < words; i++) s = s * 31 + sized[i];\n"
            "  out[threadIdx.x] = s; }",
            _i, 1024);
    unsigned expected[COUNT(sizes) * THREADS];
    unsigned *const out = zeros_on_device(COUNT(expected));
    for (size_t i = 0; i < COUNT(sizes); i++) {
        const unsigned char *const a = noise(i);
        const unsigned *const b = noise(i + 100);
        OK(launch_bounded(kernel, wanted,
                          CJ_LAUNCH(.grid = CJ_DIM(1), .block = CJ_DIM(THREADS),
                                    .shared_bytes = sizes[i] * sizeof(unsigned),
                                    CJ_ARGS(out + i * THREADS, sizes[i]),
                                    CJ_CONSTS(CJ_ARRAY("a", a, BYTES), CJ_ARRAY("b", b, WORDS)))));
        for (unsigned t = 0; t < THREADS; t++) {
            unsigned s = fold(fold(t, a, BYTES, sizeof *a), b, WORDS, sizeof *b);
            for (unsigned j = 0; j < FIXED_WORDS + sizes[i]; j++)
                s = s * 31 + (j < FIXED_WORDS ? 3 * j : 5 * (j - FIXED_WORDS));
            expected[i * THREADS + t] = s;
        }
    }
    EXPECT_WORDS(out, expected, COUNT(expected));
}
END_TEST

START_TEST(a_staged_value_that_is_short_is_followed_by_the_initialiser) {
    static const int nines[] = {9, 9, 9, 9, 9};
    kernel =
        make_kernel("__constant__ int w[5] = {1, 2, 3};\n"
                    "__global__ void k(int *o) { for (int i = 0; i < 3; i++) o[i] = w[2 * i]; }",
                    CJ_HOME_SHARED);
    EXPECT_INTS(kernel, (9, 9, 9), BINDINGS(CJ_ARRAY("w", nines, 5)));
    EXPECT_INTS(kernel, (9, 3, 0), BINDINGS(CJ_ARRAY("w", nines, 2)));
    EXPECT_INTS(kernel, (1, 3, 0), NULL, 0);
    ck_assert_int_eq(constant_in(explain(kernel, BINDINGS(CJ_COUNT("w", 5))), "w")->home,
                     CJ_HOME_SHARED);
}
END_TEST

const test_entry staging_tests[] = {
    {&any_block_stages_whole_tables_though_threads_return_early, 2 * ORIGINS},
    {&staged_tables_and_the_kernels_own_shared_memory_stay_apart, 2},
    {&a_staged_value_that_is_short_is_followed_by_the_initialiser, 1},
    {0},
};
