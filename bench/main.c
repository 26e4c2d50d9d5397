/* Times constjit beside hand-written Driver API code, and verifies all that it times. */
#include "bench.h"

timed_functions cu;
cj_engine *engine;
CUstream stream;

static const struct {
    const char *name;
    void (*run)(void);
} parts[] = {{"steps", bench_steps},
             {"overhead", bench_overhead},
             {"ragged", bench_ragged},
             {"layer", bench_layer},
             {"cupy", bench_cupy},
             {"threads", bench_threads},
             {"throughput", bench_throughput},
             {"cold", bench_cold},
             {"kernels", bench_kernels},
             {"suite", bench_suite},
             {"settings", bench_settings},
             {"polynomials", bench_polynomials},
             {"lookups", bench_lookups},
             {"baked", bench_baked},
             {"changing", bench_changing},
             {"varying", bench_varying},
             {"lengths", bench_lengths},
             {"totals", bench_totals},
             {"first", bench_first},
             {"headers", bench_headers},
             {"port", bench_port},
             {"search", bench_search},
             {"scale", bench_scale},
             {"batches", bench_batches},
             {"large_batches", bench_large_batches},
             {"updates", bench_updates},
             {"checked", bench_checked},
             {"python", bench_python}};

enum { PART_COUNT = sizeof parts / sizeof *parts };

static int usage(void) {
    fputs("usage: bench [--json FILE] [PART]...\nparts:", stderr);
    for (size_t part = 0; part < PART_COUNT; part++)
        fprintf(stderr, " %s", parts[part].name);
    fputc('\n', stderr);
    return 2;
}

static void start(void) {
    (void)begin_engine();
    enter_primary_context();
    stream = new_stream();
}

static void run_part(size_t part) {
    /* The test driver lacks some of these, and two parts need none. */
    if (parts[part].run != bench_overhead && parts[part].run != bench_scale) {
#define LOOK_UP(name) cu.name = RAW(name);
        TIMED_FUNCTIONS(LOOK_UP)
    }
    parts[part].run();
}

int main(int argc, char **argv) {
    if (argc == 3 && (strcmp(argv[1], FIRST_CHILD) == 0 || strcmp(argv[1], HEADERS_CHILD) == 0)) {
        start();
        (strcmp(argv[1], FIRST_CHILD) == 0 ? bench_first_child : bench_headers_child)(argv[2]);
        return EXIT_SUCCESS;
    }
    const bool wants_json = argc > 2 && strcmp(argv[1], "--json") == 0;
    const int first_part = wants_json ? 3 : 1;
    bool chosen[PART_COUNT] = {false};
    for (int i = first_part; i < argc; i++) {
        size_t part = 0;
        while (part < PART_COUNT && strcmp(argv[i], parts[part].name) != 0)
            part++;
        if (part == PART_COUNT)
            return usage();
        chosen[part] = true;
    }
    start();
    describe_machine();
    for (size_t part = 0; part < PART_COUNT; part++)
        if (argc == first_part || chosen[part])
            run_part(part);
    cj_engine_destroy(engine);
    if (wants_json)
        write_json(all_results(), argv[2]);
    return print_targets() == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
