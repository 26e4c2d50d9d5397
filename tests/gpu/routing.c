/* Reads that differ within a warp, or that do so only in blocks of some shapes. */
#include "gpu.h"

enum { BLOCKS = 2, MOST_THREADS = 256, LAUNCH_WORDS = BLOCKS * MOST_THREADS, LENGTH = 256 };

static const cj_dim blocks[] = {{256, 1, 1}, {48, 1, 1}, {32, 4, 1}, {16, 16, 1},
                                {1, 64, 1},  {8, 2, 4},  {48, 2, 1}, {64, 1, 2}};

typedef struct settings {
    unsigned scale, count, by_thread[97], bias;
} settings;

static const char source[] =
    "struct Settings { unsigned scale, count, by_thread[97], bias; }; __constant__ Settings with;\n"
    "extern __constant__ unsigned by_warp[], by_row[], mixed[];\n"
    "__global__ void k(unsigned *out) {\n"
    "  unsigned x = threadIdx.x, y = threadIdx.y, z = threadIdx.z, s = with.bias;\n"
    "  s = s * 31 + with.by_thread[x % 97] * with.scale;\n"
    "  s = s * 31 + by_warp[x / 32];\n"
    "  s = s * 31 + by_warp[100 + (blockIdx.x * blockDim.x + x) / 32];\n"
    "  for (unsigned i = 0; i < with.count; i++) s = s * 31 + by_row[3 * y + i];\n"
    "  if (x % 3 == 0) s = s * 31 + by_row[200 + z];\n"
    "  s = s * 31 + mixed[blockIdx.x] + 3 * mixed[y] + 5 * mixed[x];\n"
    "  out[((blockIdx.x * blockDim.z + z) * blockDim.y + y) * blockDim.x + x] = s; }";

typedef struct tables {
    settings with;
    unsigned by_warp[LENGTH], by_row[LENGTH], mixed[LENGTH];
} tables;

static unsigned result_of(const tables *t, cj_dim block, size_t thread) {
    const size_t x = thread % block.x;
    const size_t y = thread / block.x % block.y;
    const size_t z = thread / block.x / block.y % block.z;
    const size_t block_index = thread / block.x / block.y / block.z;
    unsigned s = t->with.bias * 31 + t->with.by_thread[x % 97] * t->with.scale;
    s = s * 31 + t->by_warp[x / 32];
    s = s * 31 + t->by_warp[100 + (block_index * block.x + x) / 32];
    s = fold(s, t->by_row + 3 * y, t->with.count, sizeof s);
    s = x % 3 == 0 ? s * 31 + t->by_row[200 + z] : s;
    return s * 31 + t->mixed[block_index] + 3 * t->mixed[y] + 5 * t->mixed[x];
}

static const struct {
    cj_home forced;
    bool stored;
    cj_home of_settings, of_rows, of_mixed;
} setups[] = {{CJ_HOME_AUTO, false, CJ_HOME_PARAMS, CJ_HOME_PARAMS, CJ_HOME_PARAMS},
              {CJ_HOME_AUTO, true, CJ_HOME_PARAMS, CJ_HOME_BANK, CJ_HOME_GLOBAL},
              {CJ_HOME_PARAMS, true, CJ_HOME_PARAMS, CJ_HOME_PARAMS, CJ_HOME_PARAMS},
              {CJ_HOME_BANK, false, CJ_HOME_BANK, CJ_HOME_BANK, CJ_HOME_BANK}};

static void expect_homes(const cj_report *report, int setup) {
    ck_assert_int_eq(constant_in(report, "with")->home, setups[setup].of_settings);
    ck_assert_int_eq(constant_in(report, "by_warp")->home, setups[setup].of_rows);
    ck_assert_int_eq(constant_in(report, "by_row")->home, setups[setup].of_rows);
    ck_assert_int_eq(constant_in(report, "mixed")->home, setups[setup].of_mixed);
}

START_TEST(each_read_is_right_in_blocks_of_every_shape) {
    static unsigned expected[COUNT(blocks) * LAUNCH_WORDS];
    cj_kernel *const kernel = make_kernel(source, setups[_i].forced);
    unsigned *const out = zeros_on_device(COUNT(expected));
    for (size_t i = 0; i < COUNT(blocks); i++) {
        tables t;
        memcpy(&t, noise(i), sizeof t);
        t.with.count = 9 - (unsigned)i;
        const cj_binding bindings[] = {
            CJ_VALUE("with", t.with), CJ_ARRAY("by_warp", t.by_warp, LENGTH),
            CJ_ARRAY("by_row", t.by_row, LENGTH), CJ_ARRAY("mixed", t.mixed, LENGTH)};
        const size_t own = setups[_i].stored ? 0 : COUNT(bindings);
        OK(cj_program_set(program, bindings, COUNT(bindings) - own));
        OK(cj_launch(kernel, CJ_LAUNCH(.grid = CJ_DIM(BLOCKS), .block = blocks[i],
                                       CJ_ARGS(out + i * LAUNCH_WORDS), .consts = bindings,
                                       .const_count = own)));
        for (size_t thread = 0; thread < BLOCKS * blocks[i].x * blocks[i].y * blocks[i].z; thread++)
            expected[i * LAUNCH_WORDS + thread] = result_of(&t, blocks[i], thread);
        if (i == 0)
            expect_homes(explain(kernel, bindings, own), _i);
    }
    EXPECT_WORDS(out, expected, COUNT(expected));
}
END_TEST

const test_entry routing_tests[] = {{&each_read_is_right_in_blocks_of_every_shape, COUNT(setups)},
                                    {0}};
