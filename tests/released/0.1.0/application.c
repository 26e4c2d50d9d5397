/* An application of release 0.1.0, with that release's header. It passes every kind of struct, and
 * needs every kind of cache entry. It is never edited: it must run on each later library.
 * usage: application KERNELS.cu gpu|test-driver [no-compiles] */
#include "constjit.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define OK(call) EXPECT((call) == CJ_OK)
#define ONE_THREAD .grid = CJ_DIM(1), .block = CJ_DIM(1), CJ_ARGS(out)

static const int w[] = {1, 20, 300};
enum { SUM = 7 + 3 * 1 + 5 * 20 + 3 * 300 };

static const char *path;
static bool on_gpu;
static cj_engine *engine;
static void *out;

static void expect(bool holds, const char *what, int line) {
    if (holds)
        return;
    fprintf(stderr, "line %d: %s\n%s\n", line, what, cj_last_error());
    exit(EXIT_FAILURE);
}

/* The test driver computes nothing. */
static bool result_is(int wanted) {
    int result = 0;
    OK(cj_download(engine, &result, out, sizeof result, NULL));
    return !on_gpu || result == wanted;
}

static cj_kernel *kernel_of(cj_program *program, const char *name) {
    cj_kernel *kernel = NULL;
    OK(cj_program_kernel(program, name, &kernel));
    return kernel;
}

static void launch_own_values(cj_home home, cj_sizing sizing) {
    cj_program *program = NULL;
    OK(cj_program_create(&program, engine,
                         CJ_PROGRAM(.path = path, .home = home, .sizing = sizing)));
    cj_kernel *const sum = kernel_of(program, "sum");
    OK(cj_warm(sum, CJ_WARM(CJ_CONSTS(CJ_COUNT("w", 3)))));
    OK(cj_launch(sum, CJ_LAUNCH(ONE_THREAD, CJ_CONSTS(CJ_ARRAY("w", w, 3)))));
    EXPECT(result_is(SUM));
    OK(cj_launch(
        kernel_of(program, "last_of_rows"),
        CJ_LAUNCH(ONE_THREAD, CJ_CONSTS(CJ_RAGGED_FLAT("rows", w, ((const int[]){0, 2, 3}), 2)))));
    EXPECT(result_is(20 + 300));
    cj_program_destroy(program);
}

static void launch_kept_values(void) {
    cj_program *program = NULL;
    cj_values *set = NULL;
    int launches = 0;
    OK(cj_program_create(&program, engine,
                         CJ_PROGRAM(.path = path, CJ_SCALARS(CJ_SCALAR("SCALE", 2)))));
    cj_kernel *const sum = kernel_of(program, "sum");
    OK(cj_program_set(program, &CJ_ARRAY("w", w, 3), 1));
    OK(cj_values_create(&set, &CJ_VALUE("geo::offset", 8), 1));
    OK(cj_launch(sum, CJ_LAUNCH(ONE_THREAD, .values = set)));
    EXPECT(result_is(2 * (SUM + 1)));
    OK(cj_launch(sum,
                 CJ_LAUNCH(ONE_THREAD, CJ_CONSTS(CJ_SCALAR("SCALE", -1), CJ_VALUE("gain", 4)))));
    EXPECT(result_is(-(SUM + 301)));
    cj_values_destroy(set);
    cj_program_destroy(program);

    OK(cj_program_create(&program, engine, CJ_PROGRAM(.path = path)));
    OK(cj_upload(engine, out, w, sizeof *w, NULL));
    OK(cj_launch(kernel_of(program, "sum"),
                 CJ_LAUNCH(ONE_THREAD,
                           CJ_CONSTS(CJ_ARRAY("w", (int *)out, 1, .memory = CJ_MEMORY_DEVICE)))));
    EXPECT(result_is(7 + 3));
    OK(cj_program_get(program, "launches", &launches, sizeof launches));
    EXPECT(launches == 100 + on_gpu);
    cj_program_destroy(program);
}

static void describe(bool may_compile) {
    cj_program *program = NULL;
    cj_prepared *prepared = NULL;
    cj_report *report = NULL;
    cj_symbol_info symbols[8];
    size_t count = 0;
    void *address = NULL;
    cj_occupancy occupancy = {.struct_size = sizeof occupancy};
    OK(cj_program_create(&program, engine, CJ_PROGRAM(.path = path)));
    cj_kernel *const sum = kernel_of(program, "sum");
    OK(cj_program_symbols(program, symbols, 8, &count));
    EXPECT(count == 7 && symbols[1].role == CJ_ROLE_KERNEL && symbols[6].element_bytes == 4);
    OK(cj_prepare(sum, &CJ_ARRAY("w", w, 3), 1, &prepared));
    OK(cj_prepared_symbol(prepared, "w", &address, &count));
    EXPECT(cj_prepared_function(prepared) && count == sizeof w);
    if (on_gpu) {
        OK(cj_kernel_occupancy(sum, CJ_LAUNCH(CJ_CONSTS(CJ_COUNT("w", 3))), &occupancy));
        EXPECT(occupancy.block >= 32 && occupancy.resident_blocks > 0);
    }
    if (may_compile) {
        OK(cj_explain(sum, &CJ_COUNT("w", 3), 1, &report));
        EXPECT(strcmp(report->kernel, "sum") == 0 && report->constant_count == 3);
        EXPECT(report->constants[0].bytes == sizeof w && report->constants[2].count > 0);
    }
    cj_report_destroy(report);
    cj_prepared_destroy(prepared);
    cj_program_destroy(program);
}

int main(int argc, char **argv) {
    EXPECT(argc == 3 || argc == 4);
    path = argv[1];
    on_gpu = strcmp(argv[2], "gpu") == 0;
    const bool may_compile = argc == 3;
    cj_library_info driver = {.struct_size = sizeof driver};
    cj_engine_info info = {.struct_size = sizeof info};
    cj_cache_info cache = {.struct_size = sizeof cache};
    cj_counters counters = {.struct_size = sizeof counters};
    OK(cj_library_get_info(CJ_LIBRARY_DRIVER, &driver));
    OK(cj_engine_create(&engine, CJ_ENGINE(.max_variants = 64, .max_cache_bytes = 5000000)));
    OK(cj_engine_get_info(engine, &info));
    OK(cj_cache_get_info(engine, &cache));
    EXPECT(driver.major >= 12 && strncmp(info.arch, "sm_", 3) == 0 && cache.max_bytes == 5000000);
    OK(cj_alloc(engine, sizeof(int), &out));

    for (cj_home home = CJ_HOME_AUTO; home <= CJ_HOME_GLOBAL; home++)
        launch_own_values(home, CJ_SIZING_EXACT);
    launch_own_values(CJ_HOME_AUTO, CJ_SIZING_ANY);
    launch_own_values(CJ_HOME_AUTO, CJ_SIZING_ADAPTIVE);
    launch_kept_values();
    describe(may_compile);

    OK(cj_engine_get_counters(engine, &counters));
    EXPECT(counters.compiles + counters.cached >= 17 && (may_compile || counters.compiles == 0));
    OK(cj_free(engine, out));
    cj_engine_destroy(engine);
    puts("The application ran.");
    return EXIT_SUCCESS;
}
