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
    BATCHED,
    CHECKED,
    CHECKED_BATCH,
    PLANTED,
    MODES
};

/* Shared between processes, since NVRTC's front end serves one thread at a time. */
typedef struct tally {
    _Atomic unsigned next_seed, tried, ran[MODES], wrong, found, unmerged;
} tally;

static tally *counts;
static void *out, *memory;

static cj_home home_in(unsigned mode, unsigned seed, unsigned table) {
    if (mode == MIXED_HOMES)
        return (cj_home)((seed * 2654435761U >> (8 + 4 * table)) % HOMES);
    return mode < HOMES ? (cj_home)mode : CJ_HOME_AUTO;
}

/* The launch comes last, after one with another grid and one with none. */
static cj_status launch_in_batch(cj_kernel *kernel, const cj_launch_desc *desc) {
    const unsigned *const spare = (unsigned *)out + GENERATED_THREADS;
    const cj_arg args[] = {{&spare, .size = sizeof spare}, desc->args[1], desc->args[2]};
    cj_launch_desc items[] = {*desc, *desc, *desc};
    items[0].args = args;
    items[0].grid.x = 3;
    items[1].grid.x = 0;
    return cj_launch_batch(kernel, items, COUNT(items));
}

static cj_status launch_in(unsigned mode, cj_kernel *kernel, const cj_launch_desc *desc) {
    static const bounds bounds_in[MODES] = {
        [PEELED] = {CJ_HOME_PARAMS, 0}, [STAGED] = {CJ_HOME_SHARED, 0}};
    if (mode == BATCHED || mode == CHECKED_BATCH)
        return launch_in_batch(kernel, desc);
    return mode == PARTLY_BAKED ? launch_partly_baked(kernel, desc)
                                : launch_bounded(kernel, bounds_in[mode], desc);
}

/* Null if all is as it should be. */
static const char *fault_in(const generated *module, size_t which, unsigned mode) {
    unsigned results[GENERATED_THREADS];
    const cj_status status = cj_download(engine, results, out, sizeof results, NULL);
    /* With -G the compiler keeps some pointers on the stack. */
    if (mode == PLANTED && status == CJ_OK)
        return module->options[0] && strstr(logged, "are not checked") ? NULL : "no report";
    counts->found += mode == PLANTED && status == CJ_ERROR_RANGE;
    if (mode == PLANTED && status == CJ_ERROR_RANGE && strstr(cj_last_error(), "\"k\" read w"))
        return NULL;
    if (status != CJ_OK)
        return cj_last_error();
    for (unsigned t = 0; t < GENERATED_THREADS; t++)
        if (results[t] != generated_result(module, which, t))
            return "wrong results";
    return NULL;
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
    const cj_launch_desc *const desc =
        CJ_LAUNCH(.grid = CJ_DIM(GENERATED_BLOCKS), .block = CJ_DIM(GENERATED_BLOCK),
                  CJ_ARGS(out, memory, (unsigned)GENERATED_N), .consts = bindings,
                  .const_count = generated_bindings(module, false, homes, bindings));
    const cj_status status = launch_in(mode, kernel, desc);
    const bool may_refuse =
        mode != CJ_HOME_AUTO && mode != CJ_HOME_GLOBAL && mode != ANY_LENGTH && mode < BATCHED;
    if (may_refuse &&
        (status == CJ_ERROR_LIMIT || (status == CJ_ERROR_UNSUPPORTED && mode != CJ_HOME_BANK)))
        return;
    const char *const why = status == CJ_OK ? fault_in(module, which, mode) : cj_last_error();
    if (why)
        fprintf(stderr, "seed %u, kernel %zu, mode %u: %s\n", seed, which, mode, why);
    counts->wrong += why != NULL;
    counts->ran[mode] += !why && which == 0;
}

static void create(const generated *module, unsigned seed, unsigned mode) {
    logged[0] = '\0';
    cj_program_destroy(program);
    OK(cj_program_create(
        &program, engine,
        CJ_PROGRAM(.source = module->source, .options = module->options,
                   .defines = mode == PLANTED ? CJ_STRINGS("PLANTED") : NULL,
                   .sizing = mode < ANY_LENGTH || (mode >= CHECKED && seed % 2) ? CJ_SIZING_EXACT
                                                                                : CJ_SIZING_ANY,
                   .home = seed % 5 ? CJ_HOME_AUTO : CJ_HOME_GLOBAL, .checked = mode >= CHECKED)));
}

static void count_unmerged(void *user, cj_log_level level, const char *message) {
    keep_log(user, level, message);
    counts->unmerged += strstr(message, "item by item") != NULL;
}

static void work(unsigned end) {
    open_engine(CJ_ENGINE(.log = count_unmerged));
    out = on_device(NULL, 3 * (size_t)GENERATED_THREADS * sizeof(unsigned));
    memory = on_device(NULL, (size_t)TABLES * MOST_TABLE_BYTES);
    for (unsigned seed = 0; (seed = counts->next_seed++) < end;) {
        const generated *const module = generate(seed);
        if (under_memcheck() && strstr(module->source, "= walk("))
            continue;
        counts->tried++;
        OK(cj_upload(engine, memory, module->memory, sizeof module->memory, NULL));
        for (unsigned mode = 0; mode < MODES; mode++) {
            if (mode == 0 || mode == ANY_LENGTH || mode == CHECKED || mode == PLANTED)
                create(module, seed, mode);
            run_mode(module, seed, 0, mode);
            if (mode == PARTLY_BAKED)
                run_mode(module, seed, 1, CJ_HOME_AUTO);
        }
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
           "code %u, partly baked %u, mixed %u, any length %u, peeled %u, staged %u, "
           "as a batch %u, checked %u, both %u; planted reads found %u; batches not merged %u\n",
           counts->tried, counts->ran[0], counts->ran[1], counts->ran[2], counts->ran[3],
           counts->ran[4], counts->ran[CJ_HOME_CODE], counts->ran[PARTLY_BAKED],
           counts->ran[MIXED_HOMES], counts->ran[ANY_LENGTH], counts->ran[PEELED],
           counts->ran[STAGED], counts->ran[BATCHED], counts->ran[CHECKED],
           counts->ran[CHECKED_BATCH], counts->found, counts->unmerged);
    fflush(stdout);
    ck_assert_uint_eq(counts->wrong, 0);
    ck_assert_uint_ge(counts->tried, under_memcheck() ? SEEDS / 2 : SEEDS);
    ck_assert_uint_eq(counts->ran[CJ_HOME_AUTO], counts->tried);
    ck_assert_uint_eq(counts->ran[CJ_HOME_GLOBAL], counts->tried);
    ck_assert_uint_eq(counts->ran[ANY_LENGTH], counts->tried);
    for (unsigned mode = BATCHED; mode < MODES; mode++)
        ck_assert_uint_eq(counts->ran[mode], counts->tried);
    ck_assert_uint_gt(counts->found, counts->tried * 9 / 10);
    ck_assert_uint_eq(counts->unmerged, 0);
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
