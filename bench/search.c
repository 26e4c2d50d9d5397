/* A caller who passes the same large table in each launch, and one who changes it. */
#include "bench.h"

enum { ENTRIES = 40000, KEYS = 1 << 22, BLOCK = 256, STEPS = 50, ROUNDS = 31, CHECKED = 4096 };

#define SEARCH(length, more)                                                     \
    "extern \"C\" __global__ void search(int *out, const int *keys" more ") {\n" \
    "    const int t = blockIdx.x * blockDim.x + threadIdx.x, key = keys[t];\n"  \
    "    int low = 0, high = " length ";\n"                                      \
    "    while (low < high) {\n"                                                 \
    "        const int middle = (low + high) / 2;\n"                             \
    "        if (table[middle] <= key) low = middle + 1; else high = middle;\n"  \
    "    }\n"                                                                    \
    "    out[t] = low;\n}\n"

static int table[ENTRIES], keys[KEYS];
static int *out, *device_keys, *device_table;
static int *changing; /* the entry that each step changes, or null */
static CUfunction by_hand;
static cj_kernel *kernel;

static void resident(void) {
    raw_check(cu.cuLaunchKernel(by_hand, KEYS / BLOCK, 1, 1, BLOCK, 1, 1, 0, stream,
                                (void *[]){&out, &device_keys, &device_table}, NULL),
              "launch");
}

static void copied(void) {
    raw_check(cu.cuMemcpyHtoDAsync((CUdeviceptr)device_table, table, sizeof table, stream), "copy");
    resident();
}

static void bound(void) {
    check(cj_launch(kernel, CJ_LAUNCH(.grid = CJ_DIM(KEYS / BLOCK), .block = CJ_DIM(BLOCK),
                                      .stream = stream, CJ_ARGS(out, device_keys),
                                      CJ_CONSTS(CJ_ARRAY("table", table, ENTRIES)))));
}

static double time_steps(void (*method)(void)) {
    static int found[CHECKED];
    CU(cuMemsetD8Async, (CUdeviceptr)out, 0xFF, sizeof found, stream);
    check(cj_sync(engine, stream));
    const double start = now_us();
    for (int step = 0; step < STEPS; step++) {
        if (changing)
            *changing ^= step > 0;
        method();
    }
    check(cj_sync(engine, stream));
    const double each = (now_us() - start) / STEPS;
    check(cj_download(engine, found, out, sizeof found, stream));
    for (size_t i = 0; i < CHECKED; i++)
        verify(found[i] == keys[i] / 2 + (table[keys[i] / 2] <= keys[i]), "a search");
    return each;
}

static double compare(const char *row, int *entry) {
    void (*const methods[])(void) = {entry ? copied : resident, bound};
    double us[2][ROUNDS];
    changing = entry;
    time_steps(bound);
    for (size_t round = 0; round < ROUNDS; round++)
        for (size_t i = 0; i < 2; i++)
            us[i][round] = time_steps(methods[i]);
    add_row("%s", row);
    add_figure("By hand", median(us[0], ROUNDS));
    add_figure("constjit", median(us[1], ROUNDS));
    return median_ratio(us[1], us[0], ROUNDS);
}

void bench_search(void) {
    for (int i = 0; i < ENTRIES; i++)
        table[i] = 2 * i;
    /* The first two keys fall on the entries that change. */
    keys[1] = table[ENTRIES - 1];
    for (uint32_t i = 2; i < KEYS; i++)
        keys[i] = (int)(i * UINT32_C(2654435761) % (2 * ENTRIES));
    cj_program *program = NULL;
    CUmodule module = compile_by_hand(SEARCH("40000", ", const int *__restrict__ table"));
    by_hand = function_in(module, "search");
    kernel = make_kernel("extern __constant__ int table[];\n" SEARCH("CJ_LEN(table)", ""), "search",
                         CJ_HOME_AUTO, &program);
    out = device_copy(NULL, sizeof keys);
    device_keys = device_copy(keys, sizeof keys);
    device_table = device_copy(table, sizeof table);
    begin_table("search", "Table", "Microseconds to search 160 KB for 2^22 keys");
    report_at_most("the same 160 KB in each launch / a resident table",
                   compare("The same in each launch", NULL), 1.05);
    report_at_most("160 KB with a new first entry / a copy and a launch",
                   compare("A new first entry", table), 1.05);
    report_at_most("160 KB with a new last entry / a copy and a launch",
                   compare("A new last entry", table + ENTRIES - 1), 1.05);
    end_table();
    cj_program_destroy(program);
    CU(cuModuleUnload, module);
    check(cj_free(engine, out));
    check(cj_free(engine, device_keys));
    check(cj_free(engine, device_table));
}
