/* Times constjit beside hand-written Driver API code, and verifies all that it times.
 * usage: bench [steps] [ragged] [threads] [cold] [kernels] [suite] [lengths] [first] */
#include "bench.h"

timed_functions cu;
cj_engine *engine;
CUstream stream;

static const struct {
    const char *name;
    void (*run)(void);
} parts[] = {{"steps", bench_steps},     {"ragged", bench_ragged},   {"threads", bench_threads},
             {"cold", bench_cold},       {"kernels", bench_kernels}, {"suite", bench_suite},
             {"lengths", bench_lengths}, {"first", bench_first}};

enum { PART_COUNT = sizeof parts / sizeof *parts };

static void print_machine(void) {
    cj_engine_info gpu = {.struct_size = sizeof gpu};
    cj_library_info driver = {.struct_size = sizeof driver};
    cj_library_info nvrtc = driver;
    check(cj_engine_get_info(engine, &gpu));
    check(cj_library_get_info(CJ_LIBRARY_DRIVER, &driver));
    check(cj_library_get_info(CJ_LIBRARY_NVRTC, &nvrtc));
    printf("constjit %s on %s (%s), driver for CUDA %d.%d, NVRTC %d.%d\n", cj_version(),
           gpu.device_name, gpu.arch, driver.major, driver.minor, nvrtc.major, nvrtc.minor);
}

static void start(void) {
    check(cj_engine_create(&engine, CJ_ENGINE(.cache_dir = CJ_CACHE_OFF)));
#define LOOK_UP(name) cu.name = RAW(name);
    TIMED_FUNCTIONS(LOOK_UP)
    enter_primary_context();
    stream = new_stream();
}

int main(int argc, char **argv) {
    if (argc == 3 && strcmp(argv[1], FIRST_CHILD) == 0) {
        start();
        bench_first_child(argv[2]);
        return EXIT_SUCCESS;
    }
    bool chosen[PART_COUNT] = {false};
    for (int i = 1; i < argc; i++) {
        size_t part = 0;
        while (part < PART_COUNT && strcmp(argv[i], parts[part].name) != 0)
            part++;
        if (part == PART_COUNT) {
            fputs("usage: bench [steps] [ragged] [threads] [cold] [kernels] [suite] [lengths] "
                  "[first]\n",
                  stderr);
            return 2;
        }
        chosen[part] = true;
    }
    start();
    print_machine();
    for (size_t part = 0; part < PART_COUNT; part++)
        if (argc == 1 || chosen[part])
            parts[part].run();
    cj_engine_destroy(engine);
    return print_targets() == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
