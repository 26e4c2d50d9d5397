/* Generated kernels, in every home, against the CPU. */
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../support/generated.h"
#include "gpu.h"

enum {
    BATCHES = 4,
    SEEDS = 132,
    MOST_WORKERS = 16,
    HOMES = CJ_HOME_CODE + 1,
    MIXED_HOMES = HOMES,
    PARTLY_BAKED,
    ANY_LENGTH,
    PEELED,
    STAGED,
    MODES
};

/* Shared between processes, since NVRTC's front end serves one thread at a time. */
typedef struct tally {
    _Atomic unsigned next_seed, tried, ran[MODES], wrong;
} tally;

static tally *counts;
static void *out, *memory;

static cj_home home_in(unsigned mode, unsigned seed, unsigned table) {
    if (mode == MIXED_HOMES)
        return (cj_home)((seed * 2654435761U >> (8 + 4 * table)) % HOMES);
    return mode < HOMES ? (cj_home)mode : CJ_HOME_AUTO;
}

static void run_mode(const generated *module, unsigned seed, size_t which, unsigned mode) {
    cj_home homes[TABLES];
    for (unsigned i = 0; i < TABLES; i++)
        homes[i] = home_in(mode, seed, i);
    cj_binding bindings[TABLES];
    cj_kernel *kernel = NULL;
    OK(cj_program_kernel(program, generated_kernels[which], &kernel));
    OK(cj_program_set(program, bindings, generated_bindings(module, true, homes, bindings)));
    unsigned results[GENERATED_THREADS] = {0};
    OK(cj_upload(engine, out, results, sizeof results, NULL));
    static const bounds bounds_in[MODES] = {
        [PEELED] = {CJ_HOME_PARAMS, 0}, [STAGED] = {CJ_HOME_SHARED, 0}};
    const cj_launch_desc *const desc =
        CJ_LAUNCH(.grid = CJ_DIM(GENERATED_BLOCKS), .block = CJ_DIM(GENERATED_BLOCK),
                  CJ_ARGS(out, memory, (unsigned)GENERATED_N), .consts = bindings,
                  .const_count = generated_bindings(module, false, homes, bindings));
    const cj_status status = mode == PARTLY_BAKED ? launch_partly_baked(kernel, desc)
                                                  : launch_bounded(kernel, bounds_in[mode], desc);
    const bool may_refuse = mode != CJ_HOME_AUTO && mode != CJ_HOME_GLOBAL && mode != ANY_LENGTH;
    if (may_refuse &&
        (status == CJ_ERROR_LIMIT || (status == CJ_ERROR_UNSUPPORTED && mode != CJ_HOME_BANK)))
        return;
    bool right =
        status == CJ_OK && cj_download(engine, results, out, sizeof results, NULL) == CJ_OK;
    const char *const why = right ? "wrong results" : cj_last_error();
    for (unsigned t = 0; right && t < GENERATED_THREADS; t++)
        right = results[t] == generated_result(module, which, t);
    if (!right)
        fprintf(stderr, "seed %u, kernel %zu, mode %u: %s\n", seed, which, mode, why);
    counts->wrong += !right;
    counts->ran[mode] += right && which == 0;
}

static void create(const generated *module, unsigned seed, cj_sizing sizing) {
    cj_program_destroy(program);
    OK(cj_program_create(&program, engine,
                         CJ_PROGRAM(.source = module->source, .options = module->options,
                                    .sizing = sizing,
                                    .home = seed % 5 ? CJ_HOME_AUTO : CJ_HOME_GLOBAL)));
}

static void work(unsigned end) {
    open_engine(NULL);
    out = on_device(NULL, GENERATED_THREADS * sizeof(unsigned));
    memory = on_device(NULL, (size_t)TABLES * MOST_TABLE_BYTES);
    for (unsigned seed = 0; (seed = counts->next_seed++) < end;) {
        const generated *const module = generate(seed);
        if (under_memcheck() && strstr(module->source, "= walk("))
            continue;
        counts->tried++;
        OK(cj_upload(engine, memory, module->memory, sizeof module->memory, NULL));
        create(module, seed, CJ_SIZING_EXACT);
        for (unsigned mode = 0; mode < ANY_LENGTH; mode++)
            run_mode(module, seed, 0, mode);
        run_mode(module, seed, 1, CJ_HOME_AUTO);
        create(module, seed, CJ_SIZING_ANY);
        for (unsigned mode = ANY_LENGTH; mode < MODES; mode++)
            run_mode(module, seed, 0, mode);
    }
    close_engine();
}

START_TEST(generated_kernels_agree_with_the_cpu_in_every_home) {
    counts = mmap(NULL, sizeof *counts, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    ck_assert(counts != MAP_FAILED);
    counts->next_seed = (unsigned)_i * SEEDS;
    const long cores = sysconf(_SC_NPROCESSORS_ONLN);
    for (long i = 0; i < cores && i < MOST_WORKERS; i++)
        if (fork() == 0) {
            work((unsigned)(_i + 1) * SEEDS);
            _exit(EXIT_SUCCESS);
        }
    for (int status = 0; wait(&status) > 0;)
        ck_assert_int_eq(status, 0);
    printf("of %u kernels, these agree: auto %u, bank %u, params %u, global %u, shared %u, "
           "code %u, partly baked %u, mixed %u, any length %u, peeled %u, staged %u\n",
           counts->tried, counts->ran[0], counts->ran[1], counts->ran[2], counts->ran[3],
           counts->ran[4], counts->ran[CJ_HOME_CODE], counts->ran[PARTLY_BAKED],
           counts->ran[MIXED_HOMES], counts->ran[ANY_LENGTH], counts->ran[PEELED],
           counts->ran[STAGED]);
    fflush(stdout);
    ck_assert_uint_eq(counts->wrong, 0);
    ck_assert_uint_ge(counts->tried, under_memcheck() ? SEEDS / 2 : SEEDS);
    ck_assert_uint_eq(counts->ran[CJ_HOME_AUTO], counts->tried);
    ck_assert_uint_eq(counts->ran[CJ_HOME_GLOBAL], counts->tried);
    ck_assert_uint_eq(counts->ran[ANY_LENGTH], counts->tried);
    ck_assert_uint_gt(counts->ran[CJ_HOME_BANK], counts->tried * 3 / 4);
    ck_assert_uint_gt(counts->ran[CJ_HOME_PARAMS], counts->tried / 5);
    ck_assert_uint_gt(counts->ran[CJ_HOME_SHARED], counts->tried / 5);
    ck_assert_uint_gt(counts->ran[CJ_HOME_CODE], counts->tried / 2);
    ck_assert_uint_gt(counts->ran[PARTLY_BAKED], counts->tried / 2);
    ck_assert_uint_gt(counts->ran[MIXED_HOMES], counts->tried / 4);
    ck_assert_uint_gt(counts->ran[PEELED], counts->tried / 8);
    ck_assert_uint_gt(counts->ran[STAGED], counts->tried / 8);
}
END_TEST

const test_entry differential_tests[] = {
    {&generated_kernels_agree_with_the_cpu_in_every_home, BATCHES},
    {0},
};
