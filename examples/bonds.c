/* Prices a book of bonds over discount and dividend curves whose lengths change from launch to
 * launch, first in the bank and then on auto, and checks each price. Without a GPU it does every
 * step up to loading the kernel. */
#include <constjit.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { BONDS = 2048, BLOCK = 64, LONGEST_MATURITY = 5, MAX_POINTS = 2000, TIMED_LAUNCHES = 2000 };

static const char source[] = {
#include "kernels_src/bonds.inc"
};

static const double horizon = 5;
static const double share = 0.25;
static const int shapes[][2] = {{12, 4}, {60, 20}, {365, 52}, {MAX_POINTS, 260}};

typedef struct curve {
    double rates[MAX_POINTS];
    int points;
} curve;

typedef struct book {
    double *prices, *coupons;
    int *maturities;
} book;

static double coupons[BONDS];
static int maturities[BONDS];
static curve discount, dividend;

static void check(cj_status status) {
    if (status != CJ_OK) {
        fprintf(stderr, "%s\n", cj_last_error());
        exit(EXIT_FAILURE);
    }
}

static double seconds(void) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void make_curve(curve *made, int points, double level) {
    made->points = points;
    for (int i = 0; i < points; i++)
        made->rates[i] = level * (1.5 - exp(-3.0 * i / points));
}

static double factor(const curve *c, int years) {
    const double position = fmin(years / horizon, 1) * (c->points - 1);
    const int left = (int)position;
    const int right = left + 1 < c->points ? left + 1 : left;
    return exp(-(c->rates[left] + (position - left) * (c->rates[right] - c->rates[left])) * years);
}

static double price_on_cpu(int bond) {
    double price =
        factor(&discount, maturities[bond]) + share * factor(&dividend, maturities[bond]);
    for (int year = 1; year <= maturities[bond]; year++)
        price += coupons[bond] * factor(&discount, year);
    return price;
}

static void show_layout(cj_kernel *kernel, const cj_binding *bindings, size_t count) {
    cj_report *report = NULL;
    check(cj_explain(kernel, bindings, count, &report));
    for (size_t i = 0; i < report->constant_count; i++)
        printf("    %-38s %s: %s\n", report->constants[i].declaration,
               cj_home_name(report->constants[i].home), report->constants[i].reason);
    cj_report_destroy(report);
}

static bool price_on_gpu(cj_engine *engine, cj_kernel *kernel, const book *device,
                         const cj_binding *bindings, size_t count) {
    const cj_launch_desc *const launch =
        CJ_LAUNCH(.grid = CJ_DIM(BONDS / BLOCK), .block = CJ_DIM(BLOCK),
                  CJ_ARGS(device->prices, device->coupons, device->maturities, share, BONDS),
                  .consts = bindings, .const_count = count);
    const double cold = seconds();
    check(cj_launch(kernel, launch));
    const double warm = seconds();
    for (int i = 0; i < TIMED_LAUNCHES; i++) {
        discount.rates[discount.points - 1] += 1e-6; /* the market moves */
        check(cj_launch(kernel, launch));
    }
    check(cj_sync(engine, NULL));
    const double end = seconds();

    static double prices[BONDS];
    check(cj_download(engine, prices, device->prices, sizeof prices, NULL));
    int wrong = 0;
    for (int bond = 0; bond < BONDS; bond++)
        wrong += !(fabs(prices[bond] - price_on_cpu(bond)) < 1e-12);
    printf("    %d of %d prices agree; %.0f ms to compile, then %.1f us a launch\n", BONDS - wrong,
           BONDS, (warm - cold) * 1e3, (end - warm) * 1e6 / TIMED_LAUNCHES);
    return wrong == 0;
}

/* `device` is null where there is no GPU. */
static bool run_shapes(cj_engine *engine, const book *device, cj_home home) {
    cj_program *program = NULL;
    cj_kernel *kernel = NULL;
    check(cj_program_create(&program, engine,
                            CJ_PROGRAM(.source = source, .name = "bonds.cu", .home = home)));
    check(cj_program_kernel(program, "price_bonds", &kernel));
    check(cj_program_set(program, &CJ_VALUE("horizon", horizon), 1));
    printf("\nHome: %s\n", cj_home_name(home));
    bool right = true;
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        make_curve(&discount, shapes[i][0], 0.04);
        make_curve(&dividend, shapes[i][1], 0.015);
        const cj_binding curves[] = {CJ_ARRAY("discount", discount.rates, discount.points),
                                     CJ_ARRAY("dividend", dividend.rates, dividend.points)};
        printf("  %d discount points, %d dividend points\n", discount.points, dividend.points);
        show_layout(kernel, curves, 2);
        if (device)
            right &= price_on_gpu(engine, kernel, device, curves, 2);
    }
    cj_program_destroy(program);
    return right;
}

static book upload_book(cj_engine *engine) {
    for (int bond = 0; bond < BONDS; bond++) {
        coupons[bond] = 0.01 + 0.0005 * (bond % 97);
        maturities[bond] = 1 + bond * LONGEST_MATURITY / BONDS;
    }
    book device;
    check(cj_alloc(engine, BONDS * sizeof *device.prices, (void **)&device.prices));
    check(cj_alloc(engine, sizeof coupons, (void **)&device.coupons));
    check(cj_alloc(engine, sizeof maturities, (void **)&device.maturities));
    check(cj_upload(engine, device.coupons, coupons, sizeof coupons, NULL));
    check(cj_upload(engine, device.maturities, maturities, sizeof maturities, NULL));
    return device;
}

int main(void) {
    cj_engine *engine = NULL;
    const bool have_gpu = cj_engine_create(&engine, NULL) == CJ_OK;
    if (!have_gpu) {
        printf("There is no GPU to use: %s\n\n", cj_last_error());
        check(cj_engine_create(&engine, CJ_ENGINE(.arch = "sm_90")));
    }
    cj_engine_info info = {.struct_size = sizeof info};
    check(cj_engine_get_info(engine, &info));
    printf("Pricing %d bonds: %s (%s)\n", BONDS, have_gpu ? info.device_name : "compiling only",
           info.arch);

    const book device = have_gpu ? upload_book(engine) : (book){0};
    bool right = run_shapes(engine, have_gpu ? &device : NULL, CJ_HOME_BANK);
    right &= run_shapes(engine, have_gpu ? &device : NULL, CJ_HOME_AUTO);
    if (have_gpu)
        puts(right ? "\nAll prices match the CPU." : "\nSome prices are WRONG.");
    else
        puts("\nNothing was launched, and no price was computed: each kernel was only compiled and "
             "assembled.");

    check(cj_free(engine, device.prices));
    check(cj_free(engine, device.coupons));
    check(cj_free(engine, device.maturities));
    cj_engine_destroy(engine);
    return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
