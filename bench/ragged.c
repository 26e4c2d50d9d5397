/* One step: new values and new row lengths for a ragged table, then a launch. */
#include "step.h"

enum { ROWS = 16, WORDS = 256, LONGEST = 2 * WORDS / ROWS, STEPS = 1000, ROUNDS = 61 };

/* The bare launch's kernel does the same work, on offsets in a table of their own. */
static const char by_hand_source[] =
    "__constant__ unsigned table[256]; __constant__ int starts[17];\n"
    "extern \"C\" __global__ void step(unsigned *out) {\n"
    "    if (threadIdx.x == 0) *out = table[starts[1]] + table[starts[15]] + starts[1] - "
    "starts[0];\n}\n";
static const char source[] = "extern __constant__ unsigned table[];\n"
                             "extern \"C\" __global__ void step(unsigned *out) {\n"
                             "    if (threadIdx.x == 0) *out = *CJ_ROW(table, 1) + *CJ_ROW(table, "
                             "15) + CJ_ROW_LEN(table, 0);\n}\n";

static unsigned data[ROWS][LONGEST];
static const unsigned *rows[ROWS];
static int lengths[ROWS];
static unsigned *out;
static CUfunction by_hand;
static cj_kernel *kernel;

static void bare(unsigned step) {
    bare_step(by_hand, out + step);
}

static void ragged(unsigned step) {
    data[1][0] = data[ROWS - 1][0] = step;
    lengths[0] = 1 + (int)step % (LONGEST - 1);
    lengths[1] = LONGEST - lengths[0];
    check(cj_launch(kernel, CJ_LAUNCH(.grid = CJ_DIM(1), .block = CJ_DIM(32), .stream = stream,
                                      CJ_ARGS(out + step),
                                      CJ_CONSTS(CJ_RAGGED("table", rows, lengths, ROWS)))));
}

static double time_steps(void (*method)(unsigned step)) {
    static unsigned results[STEPS];
    const double each = time_pipelined(method, STEPS, out, results);
    for (unsigned step = 0; step < STEPS; step++)
        verify(results[step] == (method == bare ? 0 : 2 * step + 1 + step % (LONGEST - 1)),
               "a ragged step read the wrong values");
    return each;
}

void bench_ragged(void) {
    /* Each pair of rows has LONGEST words together. */
    for (int row = 0; row < ROWS; row++) {
        rows[row] = data[row];
        lengths[row] = row % 2 ? LONGEST - lengths[row - 1] : 3 + row;
    }
    cj_program *program = NULL;
    kernel = make_kernel(source, "step", CJ_HOME_AUTO, &program);
    by_hand = function_in(compile_by_hand(by_hand_source), "step");
    out = device_copy(NULL, STEPS * sizeof *out);
    time_steps(bare);
    time_steps(ragged);
    double us[2][ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++) {
        us[0][round] = time_steps(bare);
        us[1][round] = time_steps(ragged);
    }
    begin_table("ragged", "Rows", "Microseconds a step, for a ragged table of 1 KiB");
    add_row("%d", ROWS);
    add_figure("Bare", median(us[0], ROUNDS));
    add_figure("Exact", median(us[1], ROUNDS));
    end_table();
    report_at_most("a ragged launch / a bare launch", median_ratio(us[1], us[0], ROUNDS), 1.3);
    cj_program_destroy(program);
    check(cj_free(engine, out));
}
