/* Compile times under exact sizing, with and without heavy toolkit headers. Each round is a new
 * process, as those headers are precompiled once for each. */
#include "bench.h"

enum { OUTPUTS = 256, TAPS = 127, ROUNDS = 5 };
enum { BY_HAND, FIRST_PROGRAM, SECOND_SHAPE, LATER_PROGRAM, FIXED_SIZE, COLUMNS };

static const struct {
    const char *name, *include;
} headers[] = {{"no header", ""},
               {"cooperative groups", "#include <cooperative_groups.h>\n"},
               {"CUB", "#include <cub/block/block_reduce.cuh>\n"}};

static float taps[TAPS + 1];
static float samples[OUTPUTS + TAPS + 1];
static float *in, *out;

static const char *joined(const char *first, const char *second) {
    static char text[4096];
    snprintf(text, sizeof text, "%s%s", first, second);
    return text;
}

static double launch(cj_kernel *fir, int length, double since) {
    check(cj_launch(fir, CJ_LAUNCH(.grid = CJ_DIM(1), .block = CJ_DIM(OUTPUTS), .stream = stream,
                                   CJ_ARGS(out, in, OUTPUTS),
                                   CJ_CONSTS(CJ_ARRAY("taps", taps, length)))));
    const double took = now_us() - since;
    verify(fir_is_right(out, samples, OUTPUTS, taps, length), "a first launch");
    return took;
}

/* Unless `second` is null, it gets the time of a second shape. */
static double new_program(const char *source, double *second) {
    cj_program *program = NULL;
    const double before = now_us();
    cj_kernel *const fir = make_kernel(source, "fir", CJ_HOME_AUTO, &program);
    const double took = launch(fir, TAPS, before);
    if (second)
        *second = launch(fir, TAPS + 1, now_us());
    cj_program_destroy(program);
    return took;
}

static double by_hand(const char *include) {
    const double before = now_us();
    CUmodule module = compile_by_hand(joined(include, fixed_fir_source(TAPS)));
    (void)function_in(module, "fir");
    const double took = now_us() - before;
    CU(cuModuleUnload, module);
    return took;
}

void bench_headers_child(const char *index) {
    const char *const include = headers[strtol(index, NULL, 10)].include;
    double us[COLUMNS];
    fill_random(taps, TAPS + 1);
    fill_random(samples, OUTPUTS + TAPS + 1);
    in = device_copy(samples, sizeof samples);
    out = device_copy(NULL, OUTPUTS * sizeof *out);
    /* These load the compilers, and read the headers from the disk. */
    (void)new_program(fir_source, NULL);
    (void)by_hand(include);
    us[FIXED_SIZE] = new_program(joined(include, fixed_fir_source(TAPS)), NULL);
    us[BY_HAND] = by_hand(include);
    us[FIRST_PROGRAM] = new_program(joined(include, fir_source), &us[SECOND_SHAPE]);
    us[LATER_PROGRAM] = new_program(joined(include, fir_source), NULL);
    for (int column = 0; column < COLUMNS; column++)
        printf("%.0f ", us[column]);
    putchar('\n');
}

static void report(const char *what, size_t row, double figure, double limit) {
    label text;
    snprintf(text, sizeof text, "%s, %s / a compile and load", what, headers[row].name);
    report_at_most(text, figure, limit);
}

void bench_headers(void) {
    static const char *const columns[COLUMNS] = {"By hand", "First program", "Second shape",
                                                 "Later program", "No CJ_LEN"};
    begin_table("headers", "Includes", "Milliseconds to an exact launch that needs a compile");
    for (size_t row = 0; row < sizeof headers / sizeof *headers; row++) {
        double us[COLUMNS][ROUNDS];
        for (int round = 0; round < ROUNDS; round++) {
            char *at = output_of("/proc/self/exe", HEADERS_CHILD, (char[]){(char)('0' + row), 0});
            for (int column = 0; column < COLUMNS; column++)
                verify(at && (us[column][round] = strtod(at, &at)) > 0, "the new process");
        }
        add_row("%s", headers[row].name);
        for (int column = 0; column < COLUMNS; column++)
            add_figure(columns[column], median(us[column], ROUNDS) / 1000);
        report("first exact launch", row, median_ratio(us[FIRST_PROGRAM], us[BY_HAND], ROUNDS),
               1.3);
        report("first exact launch with no CJ_LEN", row,
               median_ratio(us[FIXED_SIZE], us[BY_HAND], ROUNDS), 1.3);
        if (row > 0)
            report("a second shape", row, median_ratio(us[SECOND_SHAPE], us[BY_HAND], ROUNDS),
                   0.35);
    }
    end_table();
}
