/* Generated programs, in every home and sizing, against the same source built the plain way.
 * CONSTJIT_PROGRAMS says how many, and CONSTJIT_FIRST_PROGRAM from which seed on. */
#include "../support/programs.h"

#include <nvrtc.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "gpu.h"

#define NVRTC(function, ...)                                                                    \
    raw_check(((__typeof__(function) *)raw_function(CJ_LIBRARY_NVRTC, #function))(__VA_ARGS__), \
              #function)

enum { PROGRAMS = 160, MOST_WORKERS = 16 };

/* Shared between processes, since NVRTC's front end serves one thread at a time. */
typedef struct tally {
    _Atomic unsigned next_seed, tried, agreed[WAYS], wrong;
    unsigned seeds[MOST_WORKERS]; /* what each is at */
} tally;

static tally *counts;

static CUmodule load_plain(const whole_program *p) {
    CUmodule module = NULL;
    if (p->is_ptx) {
        CU(cuModuleLoadData, &module, p->plain);
        return module;
    }
    cj_engine_info info = {.struct_size = sizeof info};
    char arch[32];
    OK(cj_engine_get_info(engine, &info));
    snprintf(arch, sizeof arch, "-arch=%s", info.arch);
    nvrtcProgram compiled = NULL;
    size_t size = 0;
    NVRTC(nvrtcCreateProgram, &compiled, p->plain, "plain.cu", 0, NULL, NULL);
    NVRTC(nvrtcCompileProgram, compiled, p->options[0] ? 2 : 1, CJ_STRINGS(arch, p->options[0]));
    NVRTC(nvrtcGetCUBINSize, compiled, &size);
    char *const cubin = malloc(size);
    NVRTC(nvrtcGetCUBIN, compiled, cubin);
    CU(cuModuleLoadData, &module, cubin);
    free(cubin);
    NVRTC(nvrtcDestroyProgram, &compiled);
    return module;
}

static CUdeviceptr symbol(CUmodule module, const char *name, const char *suffix) {
    char whole[32];
    CUdeviceptr address = 0;
    snprintf(whole, sizeof whole, "%s%s", name, suffix);
    CU(cuModuleGetGlobal, &address, NULL, module, whole);
    return address;
}

static void fill_plain(const whole_program *p, CUmodule module, unsigned round) {
    for (const program_table *table = p->tables; table < p->tables + PROGRAM_TABLES; table++) {
        const unsigned length = length_in(table, round);
        CU(cuMemcpyHtoD, symbol(module, table->name, ""), table->values[round],
           length * sizeof(unsigned));
        if (!p->is_ptx)
            CU(cuMemcpyHtoD, symbol(module, table->name, "_length"), &length, sizeof length);
    }
}

/* `totals` gets the variable's value after each round. */
static void run_plain(const whole_program *p, CUdeviceptr slots, program_results *results,
                      unsigned totals[ROUNDS]) {
    CUmodule module = load_plain(p);
    CUdeviceptr out = slots + SLOT_BYTES;
    void *given = NULL;
    CU(cuMemsetD8, slots, 0, SLOT_BYTES);
    if (p->gives)
        CU(cuMemcpyDtoH, &given, symbol(module, "chosen", ""), sizeof given);
    for (unsigned round = 0; round < ROUNDS; round++) {
        fill_plain(p, module, round);
        for (size_t i = 0; i < PROGRAM_KERNELS; i++, out += sizeof results->out[0][0]) {
            CUfunction function = NULL;
            CU(cuModuleGetFunction, &function, module, program_kernels[i]);
            CU(cuLaunchKernel, function, 1, 1, 1, PROGRAM_THREADS, 1, 1, 0, NULL,
               (void *[]){&out, &slots, &given, &round}, NULL);
        }
        CU(cuMemcpyDtoH, &totals[round], symbol(module, "total", ""), sizeof *totals);
    }
    CU(cuMemcpyDtoH, results->out, slots + SLOT_BYTES, sizeof results->out);
    CU(cuModuleUnload, module);
}

static void compare(const whole_program *p, CUdeviceptr memory) {
    program_results plain;
    unsigned totals[ROUNDS];
    run_plain(p, memory, &plain, totals);
    for (unsigned way = 0; way < WAYS; way++) {
        program_results results;
        const int rounds = run_program(p, way, &results);
        const bool agrees = rounds > 0 && results.total == totals[rounds - 1] &&
                            memcmp(results.out, plain.out, (size_t)rounds * sizeof *plain.out) == 0;
        if (rounds > 0 && !agrees)
            fprintf(stderr, "program %u, way %u: wrong results\n", p->seed, way);
        counts->agreed[way] += agrees;
        counts->wrong += rounds != 0 && !agrees;
    }
    counts->tried++;
}

static void work(unsigned *seed, unsigned end) {
    CUdeviceptr memory = 0;
    open_program_engine();
    enter_primary_context();
    CU(cuMemAlloc, &memory, SLOT_BYTES + sizeof(program_results));
    while ((*seed = counts->next_seed++) < end)
        compare(generate_program(*seed), memory);
    close_program_engine();
}

static unsigned setting(const char *name, unsigned otherwise) {
    const char *const value = getenv(name);
    return value ? (unsigned)strtoul(value, NULL, 10) : otherwise;
}

START_TEST(generated_programs_agree_with_the_plain_build_in_every_home_and_sizing) {
    const unsigned first = setting("CONSTJIT_FIRST_PROGRAM", 0);
    const unsigned count = setting("CONSTJIT_PROGRAMS", PROGRAMS);
    counts = mmap(NULL, sizeof *counts, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    ck_assert(counts != MAP_FAILED);
    counts->next_seed = first;
    pid_t workers[MOST_WORKERS] = {0};
    for (long i = 0; i < sysconf(_SC_NPROCESSORS_ONLN) && i < MOST_WORKERS; i++)
        if ((workers[i] = fork()) == 0) {
            work(&counts->seeds[i], first + count);
            _exit(EXIT_SUCCESS);
        }
    int failures = 0;
    for (int status = 0, worker = 0; (worker = wait(&status)) > 0; failures += status != 0)
        for (size_t i = 0; status != 0 && i < MOST_WORKERS; i++)
            if (workers[i] == worker)
                fprintf(stderr, "program %u ended its process, with status %#x\n", counts->seeds[i],
                        (unsigned)status);
    printf("of %u programs, these agree: auto %u, bank %u, params %u, global %u, any length %u, "
           "adaptive %u; %u runs were wrong, and the rest were refused\n",
           counts->tried, counts->agreed[0], counts->agreed[1], counts->agreed[2],
           counts->agreed[3], counts->agreed[WAY_ANY], counts->agreed[WAY_ADAPTIVE], counts->wrong);
    fflush(stdout);
    ck_assert(failures == 0 && counts->wrong == 0);
    ck_assert_uint_eq(counts->tried, count);
    for (unsigned way = 0; way < WAYS; way++)
        ck_assert_uint_ge(counts->agreed[way], count / 2);
}
END_TEST

const test_entry program_tests[] = {
    {&generated_programs_agree_with_the_plain_build_in_every_home_and_sizing, 1},
    {0},
};
