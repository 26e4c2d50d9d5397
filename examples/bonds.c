/* Prices bonds over curves whose number and lengths change from launch to launch, first in the
 * bank, then on auto, and then at thousands of shapes with adaptive sizing, and checks the prices.
 * Each issuer has a discount curve of its own, and all share a dividend curve. It then prices many
 * bonds with their own cash flows, as a batch and as a loop of launches. Last, it times a pricer
 * whose settings never change, as written and with those compiled in. Without a GPU it does the
 * first two, up to loading the kernel. */
#include <constjit.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAX_ISSUERS = 30, PER_ISSUER = 64, BONDS = MAX_ISSUERS * PER_ISSUER };
enum { MAX_POINTS = 200, LONGEST_MATURITY = 5, TIMED_LAUNCHES = 2000, NEW_SHAPES = 5000 };

static const char source[] = {
#include "kernels_src/bonds.inc"
};

static const double horizon = 5;
static const double share = 0.25;
static const struct shape {
    int issuers, longest_discount, dividend;
} shapes[] = {{1, 12, 4}, {5, 40, 20}, {12, 100, 52}, {MAX_ISSUERS, MAX_POINTS, MAX_POINTS}};

typedef struct book {
    double *prices, *coupons;
    int *maturities;
} book;

static double coupons[BONDS];
static int maturities[BONDS];
static double discount[MAX_ISSUERS][MAX_POINTS], dividend[MAX_POINTS];
static int issuers, discount_points[MAX_ISSUERS], dividend_points;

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

static void make_curve(double *rates, int points, double level) {
    for (int i = 0; i < points; i++)
        rates[i] = level * (1.5 - exp(-3.0 * i / points));
}

/* The first issuer has the longest curve, and the last of several has none. */
static void make_market(const struct shape *shape) {
    issuers = shape->issuers;
    for (int i = 0; i < issuers; i++) {
        discount_points[i] =
            shape->longest_discount - (i > 0 ? shape->longest_discount * i / (issuers - 1) : 0);
        make_curve(discount[i], discount_points[i], 0.03 + 0.001 * i);
    }
    dividend_points = shape->dividend;
    make_curve(dividend, dividend_points, 0.015);
}

static double factor(const double *rates, int points, int years) {
    if (points == 0)
        return 1;
    const double position = fmin(years / horizon, 1) * (points - 1);
    const int left = (int)position;
    const int right = left + 1 < points ? left + 1 : left;
    return exp(-(rates[left] + (position - left) * (rates[right] - rates[left])) * years);
}

static double price_on_cpu(int bond) {
    const double *const curve = discount[bond / PER_ISSUER];
    const int points = discount_points[bond / PER_ISSUER];
    double price = factor(curve, points, maturities[bond]) +
                   share * factor(dividend, dividend_points, maturities[bond]);
    for (int year = 1; year <= maturities[bond]; year++)
        price += coupons[bond] * factor(curve, points, year);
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

static void launch(cj_kernel *kernel, const book *device, const cj_binding *bindings,
                   size_t count) {
    check(cj_launch(kernel,
                    CJ_LAUNCH(.grid = CJ_DIM(issuers), .block = CJ_DIM(PER_ISSUER),
                              CJ_ARGS(device->prices, device->coupons, device->maturities, share),
                              .consts = bindings, .const_count = count)));
}

static int count_wrong(cj_engine *engine, const book *device) {
    static double prices[BONDS];
    check(cj_download(engine, prices, device->prices, sizeof prices, NULL));
    int wrong = 0;
    for (int bond = 0; bond < issuers * PER_ISSUER; bond++)
        wrong += !(fabs(prices[bond] - price_on_cpu(bond)) < 1e-12);
    return wrong;
}

static bool price_on_gpu(cj_engine *engine, cj_kernel *kernel, const book *device,
                         const cj_binding *bindings, size_t count) {
    const double cold = seconds();
    launch(kernel, device, bindings, count);
    const double warm = seconds();
    for (int i = 0; i < TIMED_LAUNCHES; i++) {
        discount[0][discount_points[0] - 1] += 1e-6; /* the market moves */
        launch(kernel, device, bindings, count);
    }
    check(cj_sync(engine, NULL));
    const double end = seconds();

    const int bonds = issuers * PER_ISSUER;
    const int wrong = count_wrong(engine, device);
    printf("    %d of %d prices agree; %.0f ms for the first launch, then %.1f us each\n",
           bonds - wrong, bonds, (warm - cold) * 1e3, (end - warm) * 1e6 / TIMED_LAUNCHES);
    return wrong == 0;
}

static cj_kernel *open_kernel(cj_engine *engine, cj_home home, cj_sizing sizing,
                              cj_program **program) {
    cj_kernel *kernel = NULL;
    check(cj_program_create(
        program, engine,
        CJ_PROGRAM(.source = source, .name = "bonds.cu", .home = home, .sizing = sizing)));
    check(cj_program_kernel(*program, "price_bonds", &kernel));
    check(cj_program_set(*program, &CJ_VALUE("horizon", horizon), 1));
    return kernel;
}

static void bind_market(cj_binding curves[2]) {
    static const double *rows[MAX_ISSUERS];
    for (int i = 0; i < MAX_ISSUERS; i++)
        rows[i] = discount[i];
    curves[0] = CJ_RAGGED("discount", rows, discount_points, issuers);
    curves[1] = CJ_ARRAY("dividend", dividend, dividend_points);
}

/* `device` is null where there is no GPU. */
static bool run_shapes(cj_engine *engine, const book *device, cj_home home) {
    cj_program *program = NULL;
    cj_kernel *const kernel = open_kernel(engine, home, CJ_SIZING_EXACT, &program);
    printf("\nHome: %s\n", cj_home_name(home));
    bool right = true;
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        cj_binding curves[2];
        make_market(&shapes[i]);
        bind_market(curves);
        printf("  discount curves: %d, of %d to %d points; dividend points: %d\n", issuers,
               discount_points[issuers - 1], discount_points[0], dividend_points);
        show_layout(kernel, curves, 2);
        if (device)
            right &= price_on_gpu(engine, kernel, device, curves, 2);
    }
    cj_program_destroy(program);
    return right;
}

/* No two launches have the same lengths. Only the calls to cj_launch() are timed. */
static bool run_new_shapes(cj_engine *engine, const book *device) {
    cj_program *program = NULL;
    cj_kernel *const kernel = open_kernel(engine, CJ_HOME_AUTO, CJ_SIZING_ADAPTIVE, &program);
    double times[2] = {0};
    int wrong = 0;
    for (int i = 0; i <= NEW_SHAPES; i++) {
        cj_binding curves[2];
        make_market(&(struct shape){1 + i % 7, 2 + i / MAX_POINTS, 1 + i % MAX_POINTS});
        bind_market(curves);
        const double start = seconds();
        launch(kernel, device, curves, 2);
        times[i > 0] += seconds() - start;
        wrong += count_wrong(engine, device);
    }
    printf("\nAdaptive sizing, %d new shapes\n    %d prices differ; %.0f ms for the first launch, "
           "then %.1f us for each new shape\n",
           NEW_SHAPES, wrong, times[0] * 1e3, times[1] * 1e6 / NEW_SHAPES);
    cj_program_destroy(program);
    return wrong == 0;
}

static book upload_book(cj_engine *engine) {
    for (int bond = 0; bond < BONDS; bond++) {
        coupons[bond] = 0.01 + 0.0005 * (bond % 97);
        maturities[bond] = 1 + bond / 32 % LONGEST_MATURITY;
    }
    book device;
    check(cj_alloc(engine, BONDS * sizeof *device.prices, (void **)&device.prices));
    check(cj_alloc(engine, sizeof coupons, (void **)&device.coupons));
    check(cj_alloc(engine, sizeof maturities, (void **)&device.maturities));
    check(cj_upload(engine, device.coupons, coupons, sizeof coupons, NULL));
    check(cj_upload(engine, device.maturities, maturities, sizeof maturities, NULL));
    return device;
}

/* ---- Bonds with their own cash flows ---- */

enum { OWN_BONDS = 10000, FEWEST_FLOWS = 10, MOST_FLOWS = 50, YIELDS = 32, TIMED_PASSES = 5 };

static const char flows_source[] = {
#include "kernels_src/cash_flows.inc"
};

static const float lowest_yield = 0.01F;
static const float yield_step = 0.002F;

/* A bond, with all that its launch points to. */
static struct own_bond {
    struct cash_flow {
        float years, amount;
    } flows[MOST_FLOWS];
    float *prices;
    cj_arg arg;
    cj_binding binding;
} own_bonds[OWN_BONDS];
static cj_launch_desc own_launches[OWN_BONDS];

/* Half-yearly coupons, and a face value of 1 with the last. */
static void describe_own_bond(size_t index, float *prices) {
    struct own_bond *const bond = &own_bonds[index];
    const int count = FEWEST_FLOWS + (int)(index % (MOST_FLOWS - FEWEST_FLOWS + 1));
    const float first = (float)(1 + index % 181) / 365;
    const float coupon = 0.005F + 0.00025F * (float)(index % 97);
    for (int i = 0; i < count; i++)
        bond->flows[i] =
            (struct cash_flow){first + 0.5F * (float)i, i + 1 < count ? coupon : coupon + 1};
    bond->prices = prices + index * YIELDS;
    bond->arg = (cj_arg){.data = &bond->prices, .size = sizeof bond->prices};
    bond->binding = CJ_ARRAY("flows", bond->flows, count);
    own_launches[index] = *CJ_LAUNCH(.grid = CJ_DIM(1), .block = CJ_DIM(YIELDS), .args = &bond->arg,
                                     .arg_count = 1, .consts = &bond->binding, .const_count = 1);
}

/* Seconds for all the bonds, with the wait. */
static double price_own_bonds(cj_engine *engine, cj_kernel *kernel, bool as_batch) {
    const double start = seconds();
    if (as_batch)
        check(cj_launch_batch(kernel, own_launches, OWN_BONDS));
    else
        for (size_t i = 0; i < OWN_BONDS; i++)
            check(cj_launch(kernel, &own_launches[i]));
    check(cj_sync(engine, NULL));
    return seconds() - start;
}

static double own_price_on_cpu(const struct own_bond *bond, int step) {
    const double yield = (double)lowest_yield + (double)yield_step * step;
    double price = 0;
    for (size_t i = 0; i < bond->binding.count; i++)
        price += (double)bond->flows[i].amount * exp(-yield * (double)bond->flows[i].years);
    return price;
}

/* Checks all prices of a pass of its own. */
static int count_wrong_own(cj_engine *engine, cj_kernel *kernel, float *device, bool as_batch) {
    static float prices[OWN_BONDS][YIELDS];
    memset(prices, 0, sizeof prices);
    check(cj_upload(engine, device, prices, sizeof prices, NULL));
    (void)price_own_bonds(engine, kernel, as_batch);
    check(cj_download(engine, prices, device, sizeof prices, NULL));
    int wrong = 0;
    for (size_t i = 0; i < OWN_BONDS; i++)
        for (int step = 0; step < YIELDS; step++)
            wrong +=
                !(fabs((double)prices[i][step] - own_price_on_cpu(&own_bonds[i], step)) < 1e-4);
    return wrong;
}

/* With any-length sizing, the loop too needs no compile for each length. */
static bool run_batch(cj_engine *engine) {
    cj_program *program = NULL;
    cj_kernel *kernel = NULL;
    float *prices = NULL;
    check(cj_program_create(
        &program, engine,
        CJ_PROGRAM(.source = flows_source, .name = "cash_flows.cu", .sizing = CJ_SIZING_ANY)));
    check(cj_program_kernel(program, "price_bond", &kernel));
    check(cj_program_set(program, &CJ_VALUE("lowest_yield", lowest_yield), 1));
    check(cj_program_set(program, &CJ_VALUE("yield_step", yield_step), 1));
    check(cj_alloc(engine, sizeof *prices * OWN_BONDS * YIELDS, (void **)&prices));
    for (size_t i = 0; i < OWN_BONDS; i++)
        describe_own_bond(i, prices);
    printf("\nA batch, %d bonds with %d to %d cash flows of their own\n", OWN_BONDS, FEWEST_FLOWS,
           MOST_FLOWS);
    const int wrong = count_wrong_own(engine, kernel, prices, false) +
                      count_wrong_own(engine, kernel, prices, true);
    double ms[2] = {0};
    for (int i = 0; i < TIMED_PASSES; i++) {
        ms[0] += price_own_bonds(engine, kernel, false) * 1e3 / TIMED_PASSES;
        ms[1] += price_own_bonds(engine, kernel, true) * 1e3 / TIMED_PASSES;
    }
    printf("    %d prices differ; %.2f ms for the batch, and %.2f ms for a loop of launches: a "
           "speed-up of %.1fx\n",
           wrong, ms[1], ms[0], ms[0] / ms[1]);
    cj_program_destroy(program);
    check(cj_free(engine, prices));
    return wrong == 0;
}

/* ---- Steady settings ---- */

enum { MANY_BONDS = 1 << 22, BLOCK = 256, BURST = 16, TIMED_BURSTS = 40, PATIENCE_SECONDS = 10 };

static const char pricer_source[] = {
#include "kernels_src/pricer.inc"
};

/* Ten years of half-yearly coupons, with yields that compound continuously. */
static const struct {
    int count, coupons_left, frequency, days_accrued, days_in_year, compounding;
    float face;
} schedule = {MANY_BONDS, 20, 2, 47, 365, 0, 100};

typedef struct large_book {
    float *prices, *rates, *yields;
} large_book;

static float coupon_rates[MANY_BONDS], yields[MANY_BONDS];

static large_book upload_large_book(cj_engine *engine) {
    for (int bond = 0; bond < MANY_BONDS; bond++) {
        coupon_rates[bond] = 0.01F + 0.0005F * (float)(bond % 97);
        yields[bond] = 0.02F + 0.0001F * (float)(bond % 401);
    }
    large_book device;
    check(cj_alloc(engine, MANY_BONDS * sizeof *device.prices, (void **)&device.prices));
    check(cj_alloc(engine, sizeof coupon_rates, (void **)&device.rates));
    check(cj_alloc(engine, sizeof yields, (void **)&device.yields));
    check(cj_upload(engine, device.rates, coupon_rates, sizeof coupon_rates, NULL));
    check(cj_upload(engine, device.yields, yields, sizeof yields, NULL));
    return device;
}

static cj_kernel *open_pricer(cj_engine *engine, cj_home home, cj_sizing sizing,
                              cj_program **program) {
    cj_kernel *kernel = NULL;
    check(cj_program_create(
        program, engine,
        CJ_PROGRAM(.source = pricer_source, .name = "pricer.cu", .home = home, .sizing = sizing)));
    check(cj_program_kernel(*program, "run", &kernel));
    check(cj_program_set(*program, &CJ_VALUE("s", schedule), 1));
    return kernel;
}

/* Seconds for each launch. */
static double price_burst(cj_engine *engine, cj_kernel *kernel, const large_book *device) {
    const double start = seconds();
    for (int i = 0; i < BURST; i++)
        check(
            cj_launch(kernel, CJ_LAUNCH(.grid = CJ_DIM(MANY_BONDS / BLOCK), .block = CJ_DIM(BLOCK),
                                        CJ_ARGS(device->prices, device->rates, device->yields))));
    check(cj_sync(engine, NULL));
    return (seconds() - start) / BURST;
}

static double clean_price_on_cpu(int bond) {
    const double face = (double)schedule.face;
    const double coupon = face * (double)coupon_rates[bond] / schedule.frequency;
    const double accrued = (double)schedule.days_accrued / schedule.days_in_year;
    double price = -coupon * accrued * schedule.frequency;
    for (int k = 1; k <= schedule.coupons_left; k++)
        price += (k == schedule.coupons_left ? coupon + face : coupon) *
                 exp(-(double)yields[bond] * ((double)k / schedule.frequency - accrued));
    return price;
}

/* Checks every 101st price of launches of its own. */
static int count_wrong_clean(cj_engine *engine, cj_kernel *kernel, const large_book *device) {
    static float prices[MANY_BONDS];
    memset(prices, 0, sizeof prices);
    check(cj_upload(engine, device->prices, prices, sizeof prices, NULL));
    (void)price_burst(engine, kernel, device);
    check(cj_download(engine, prices, device->prices, sizeof prices, NULL));
    int wrong = 0;
    for (int bond = 0; bond < MANY_BONDS; bond += 101)
        wrong += !(fabs((double)prices[bond] - clean_price_on_cpu(bond)) < 1e-3);
    return wrong;
}

static bool baking_is_decided(const cj_choice *choice) {
    bool decided = choice->baked != 0;
    for (size_t i = 0; i < choice->candidate_count; i++)
        decided |= strcmp(choice->candidates[i].name, "not baked") == 0;
    return decided;
}

/* An application need not wait or ask like this: its launches get faster by themselves. */
static void wait_for_baking(cj_engine *engine, cj_kernel *kernel, const large_book *device) {
    const double start = seconds();
    cj_choice *choice = NULL;
    do {
        cj_choice_destroy(choice);
        (void)price_burst(engine, kernel, device);
        check(cj_kernel_choice(kernel, CJ_LAUNCH(.grid = CJ_DIM(1), .block = CJ_DIM(1)), &choice));
    } while (!baking_is_decided(choice) && seconds() - start < PATIENCE_SECONDS);
    printf("    after %.1f s it runs %s: %s\n", seconds() - start, choice->variant, choice->reason);
    cj_choice_destroy(choice);
}

/* The plain version has its settings in the bank, where nvcc would put them. */
static bool run_steady(cj_engine *engine) {
    const large_book device = upload_large_book(engine);
    cj_program *programs[2] = {NULL};
    cj_kernel *const plain = open_pricer(engine, CJ_HOME_BANK, CJ_SIZING_EXACT, &programs[0]);
    cj_kernel *const adaptive = open_pricer(engine, CJ_HOME_AUTO, CJ_SIZING_ADAPTIVE, &programs[1]);
    printf("\nAdaptive sizing, %d bonds with steady settings\n", MANY_BONDS);
    wait_for_baking(engine, adaptive, &device);
    const int wrong =
        count_wrong_clean(engine, plain, &device) + count_wrong_clean(engine, adaptive, &device);
    double us[2] = {0};
    for (int i = 0; i < TIMED_BURSTS; i++) {
        us[0] += price_burst(engine, plain, &device) * 1e6 / TIMED_BURSTS;
        us[1] += price_burst(engine, adaptive, &device) * 1e6 / TIMED_BURSTS;
    }
    printf("    %d prices differ; %.1f us a launch, and %.1f us for the plain version: a speed-up "
           "of %.2fx\n",
           wrong, us[1], us[0], us[0] / us[1]);
    cj_program_destroy(programs[0]);
    cj_program_destroy(programs[1]);
    check(cj_free(engine, device.prices));
    check(cj_free(engine, device.rates));
    check(cj_free(engine, device.yields));
    return wrong == 0;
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
    printf("Pricing bonds: %s (%s)\n", have_gpu ? info.device_name : "compiling only", info.arch);

    const book device = have_gpu ? upload_book(engine) : (book){0};
    bool right = run_shapes(engine, have_gpu ? &device : NULL, CJ_HOME_BANK);
    right &= run_shapes(engine, have_gpu ? &device : NULL, CJ_HOME_AUTO);
    if (have_gpu) {
        right &= run_new_shapes(engine, &device);
        right &= run_batch(engine);
        right &= run_steady(engine);
    }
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
