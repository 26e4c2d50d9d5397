/* The GPU's time for kernels that a steady struct of settings drives. */
#include <math.h>

#include "steady.h"

static const char stencil[] = {
#include "bench/kernels/stencil.inc"
};
static const char squaring[] = {
#include "bench/kernels/squaring.inc"
};
static const char blur[] = {
#include "bench/kernels/blur.inc"
};
static const char modes[] = {
#include "bench/kernels/modes.inc"
};
static const char fixed_modes[] = {
#include "bench/kernels/fixed_modes.inc"
};
static const char power[] = {
#include "bench/kernels/power.inc"
};
static const char boltzmann[] = {
#include "bench/kernels/boltzmann.inc"
};
static const char resampler[] = {
#include "bench/kernels/resampler.inc"
};
static const char pricer[] = {
#include "kernels_src/pricer.inc"
};

enum { NX = 384, NY = 240, NZ = 180, POINTS = NX * NY * NZ };
enum { WIDTH = 3840, HEIGHT = 2160, PIXELS = WIDTH * HEIGHT };
enum { LENGTH = 3000, BREADTH = 1000, CELLS = LENGTH * BREADTH, DIRECTIONS = 9 };
/* From 44.1 kHz to 48 kHz. */
enum { UP = 160, DOWN = 147, PHASE_TAPS = 16, FRAMES = 50000 };
enum { FEW = 1 << 22, SOME = 1 << 23, MANY = 1 << 24 };

/* Each has the layout of its kernel's `settings`. */
static const struct {
    int nx, ny, nz;
    float centre, neighbour;
} stencil_values = {NX, NY, NZ, 0.4F, 0.1F};
static const struct {
    int count, steps;
    unsigned modulus;
} squaring_values = {FEW, 32, 1000000007};
static const struct { int width, height, radius; } blur_values = {WIDTH, HEIGHT, 2};
static const struct {
    int count, mode, steps;
    float level, tau;
} modes_values = {SOME, 1, 12, 1.5F, 7.5F};
static const struct {
    int count, mode, steps, level, tau;
} fixed_modes_values = {SOME, 1, 12, 24000, 7};
static const struct {
    int count, steps;
    float gain, offset, power;
} power_values = {MANY, 4, 0.8F, 0.1F, 0.45F};
static const struct {
    int nx, ny, walls;
    float tau, force_x, force_y;
} boltzmann_values = {LENGTH, BREADTH, 1, 0.6F, 1e-5F, 0};
static const struct {
    int count, up, down, taps_per_phase;
    float gain;
} resampler_values = {FRAMES * UP, UP, DOWN, PHASE_TAPS, 0.9F};
static const struct {
    int count, coupons_left, frequency, days_accrued, days_in_year, compounding;
    float face;
} pricer_values = {SOME, 20, 2, 47, 365, 0, 100};

#define KERNEL(kernel) \
    .source = (kernel), .values = &kernel##_values, .bytes = sizeof kernel##_values

static const steady_case cases[] = {
    {"periodic stencil", KERNEL(stencil), .threads = POINTS, .outputs = POINTS,
     .inputs = {{POINTS, 0, 1}}},
    {"modular squaring", KERNEL(squaring), .threads = FEW, .outputs = FEW, .inputs = {{FEW, 0, 1}},
     .integers = true},
    {"box blur", KERNEL(blur), .threads = PIXELS, .outputs = PIXELS, .inputs = {{PIXELS, 0, 1}}},
    {"mode switch", KERNEL(fixed_modes), .threads = SOME, .outputs = SOME, .inputs = {{SOME, 0, 1}},
     .integers = true},
    {"power law", KERNEL(power), .threads = MANY, .outputs = MANY, .inputs = {{MANY, 0.01F, 1}}},
    {"lattice Boltzmann", KERNEL(boltzmann), .threads = CELLS, .outputs = DIRECTIONS * CELLS,
     .inputs = {{DIRECTIONS * CELLS, 0.1F, 0.12F}}},
    {"resampler", KERNEL(resampler), .threads = FRAMES * UP, .outputs = FRAMES * UP,
     .inputs = {{FRAMES * DOWN + PHASE_TAPS, -1, 1}, {UP * PHASE_TAPS, -0.25F, 0.25F}}},
    {"bond pricer", KERNEL(pricer), .threads = SOME, .outputs = SOME,
     .inputs = {{SOME, 0.01F, 0.08F}, {SOME, 0.01F, 0.08F}}},
    {"mode switch, in floats", KERNEL(modes), .threads = SOME, .outputs = SOME,
     .inputs = {{SOME, 0, 1}}},
};
/* The last repeats a kind, so it stays out of the mean. */
enum { CASES = sizeof cases / sizeof *cases, IN_MEAN = CASES - 1 };

void bench_settings(void) {
    double log_sum = 0;
    double behind = 0;
    double longest = (double)NAN;
    begin_table("settings", "Kernel", "Microseconds of GPU time with a steady struct of settings");
    for (const steady_case *c = cases; c < cases + CASES; c++) {
        const steady_result result = run_steady(c);
        log_sum += c < cases + IN_MEAN ? log(result.speed_up) : 0;
        behind = worse_of(behind, 1 / result.speed_up);
        longest = fmax(longest, result.seconds);
    }
    end_table();
    report_at_least("settings, geometric mean: the better by hand / adaptive",
                    exp(log_sum / IN_MEAN), 2);
    report_at_most("settings, worst case: adaptive / the better by hand", behind, 1.05);
    report_at_most("settings, worst case: first launch until a baked winner runs, s", longest, 2);
}
