/* Real device code through NVRTC, and the compiles that earlier ones save. */
#include <dirent.h>
#include <glob.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "host.h"

static cj_kernel *create(const cj_program_desc *desc, const char *name) {
    cj_program_destroy(program);
    OK(cj_program_create(&program, engine, desc));
    return kernel_named(name);
}

static void expect_stored(cj_kernel *kernel, const cj_binding *bindings, size_t count, int result) {
    char operand[32];
    snprintf(operand, sizeof operand, ", %d;", result);
    CONTAINS(explain(kernel, bindings, count)->ptx, operand);
}

START_TEST(device_code_compiles_as_with_nvcc) {
    expect_stored(make_kernel(dialect_cases[_i].source, CJ_HOME_AUTO), NULL, 0,
                  dialect_cases[_i].result);
}
END_TEST

START_TEST(the_sources_own_error_is_told_and_not_what_a_dialect_lacks) {
    cj_kernel *kernel = NULL;
    make_program("constexpr int f() { return 1; }\n__global__ void k(int *o) { *o = M_PI + x; }",
                 CJ_HOME_AUTO);
    FAILS(cj_program_kernel(program, "k", &kernel), CJ_ERROR_COMPILE, "\"x\" is undefined");
    ck_assert_ptr_null(strstr(cj_last_error(), "\"M_PI\""));
}
END_TEST

#define ARCH_KERNEL "__global__ void k(int *o) { *o = __CUDA_ARCH__; }"

START_TEST(options_from_build_scripts_are_honoured_or_change_nothing) {
    expect_stored(
        create(CJ_PROGRAM(.source = ARCH_KERNEL,
                          .options = CJ_STRINGS("-O3", "-std=c++11", "-arch=sm_90", "--pch",
                                                "-Xcompiler", "-fPIC", "-m64", "-c",
                                                "--expt-relaxed-constexpr", "-Xptxas", "-O3,-v")),
               "k"),
        NULL, 0, 900);
    expect_stored(
        create(CJ_PROGRAM(.source = ARCH_KERNEL,
                          .options = CJ_STRINGS("-gencode", "arch=compute_75,code=sm_75",
                                                "-gencode=arch=compute_80,code=compute_80",
                                                "-gencode=arch=compute_120,code=sm_120")),
               "k"),
        NULL, 0, 800);
    static const char *const refused[] = {"-arch=sm_100", "-O3 --use_fast_math", "-Xcompiler=-DX"};
    cj_program *none = NULL;
    for (size_t i = 0; i < COUNT(refused); i++)
        FAILS(cj_program_create(&none, engine,
                                CJ_PROGRAM(.source = "", .options = CJ_STRINGS(refused[i]))),
              CJ_ERROR_UNSUPPORTED, "option");
}
END_TEST

START_TEST(an_overload_is_named_by_its_parameters) {
    const cj_program_desc *const desc =
        CJ_PROGRAM(.source = "namespace n { __global__ void k(int *o) { *o = 1; }\n"
                             "__global__ void k(int *o, float) { *o = 2; } }");
    expect_stored(create(desc, "n::k(int *)"), NULL, 0, 1);
    expect_stored(create(desc, "n::k(int *, float)"), NULL, 0, 2);
    cj_kernel *kernel = NULL;
    FAILS(cj_program_kernel(program, "n::k(float *)", &kernel), CJ_ERROR_NOT_FOUND, "types");
    FAILS(cj_program_kernel(program, "n::k(int *)>(0); int x(", &kernel), CJ_ERROR_INVALID, "name");
}
END_TEST

START_TEST(an_instruction_of_one_gpu_model_names_its_target) {
    static const char source[] =
        "__global__ void k() { asm volatile(\"wgmma.fence.sync.aligned;\"); }";
    FAILS(cj_warm(make_kernel(source, CJ_HOME_AUTO), CJ_WARM(.consts = NULL)), CJ_ERROR_COMPILE,
          "-arch=sm_90a");
    cj_kernel *const kernel =
        create(CJ_PROGRAM(.source = source, .options = CJ_STRINGS("-arch=sm_90a")), "k");
    ck_assert_str_eq(explain(kernel, NULL, 0)->arch, "sm_90a");
}
END_TEST

START_TEST(only_the_kernel_that_needs_a_length_stays_exact) {
    static const char source[] =
        "extern __constant__ int w[];\n"
        "__global__ void tile(int *o) { __shared__ int s[CJ_LEN(w)]; *o = sizeof s; }\n"
        "__global__ void rare(int *o) { if constexpr (CJ_LEN(w) == 1000) *o = 1; }\n"
        "__global__ void k(int *o) { const int n = CJ_LEN(w); *o = w[n - 1]; }";
    cj_kernel *kernel = make_sized_kernel(source, CJ_SIZING_ANY);
    ck_assert(explain(kernel, BINDINGS(CJ_COUNT("w", 3)))->any_length);
    OK(cj_program_kernel(program, "rare", &kernel));
    FAILS(cj_warm(kernel, CJ_WARM(CJ_CONSTS(CJ_COUNT("w", 3)))), CJ_ERROR_UNSUPPORTED,
          "constant expression");
    kernel = make_sized_kernel(source, CJ_SIZING_ADAPTIVE);
    ck_assert_ptr_null(explain(kernel, BINDINGS(CJ_COUNT("w", 3)))->stays_exact);
    OK(cj_program_kernel(program, "tile", &kernel));
    CONTAINS(explain(kernel, BINDINGS(CJ_COUNT("w", 3)))->stays_exact, "constant expression");
}
END_TEST

static uint64_t entries(void) {
    cj_cache_info info = {.struct_size = sizeof info};
    OK(cj_cache_get_info(engine, &info));
    return info.entries;
}

START_TEST(a_header_that_a_macro_names_is_cached_and_never_stale) {
    ck_assert_int_eq(chdir(scratch_path("")), 0);
    scratch_file("k.cu",
                 "#define NEXT FIRST\n#include NEXT\n__global__ void k(int *o) { *o = N; }");
    const cj_program_desc *const desc =
        CJ_PROGRAM(.path = "k.cu", .defines = CJ_STRINGS("FIRST=\"n.h\""));
    reopen_with_cache();
    scratch_file("n.h", "#define N 11");
    expect_stored(create(desc, "k"), NULL, 0, 11);
    const uint64_t checks = counters().checks;
    const uint64_t before = entries();
    expect_stored(create(desc, "k"), NULL, 0, 11);
    ck_assert(before > 0 && entries() == before && counters().checks == checks);
    scratch_file("n.h", "#define N 12");
    expect_stored(create(desc, "k"), NULL, 0, 12);
}
END_TEST

/* An isolated compiler that cannot run shows whether a compile is tried. */
START_TEST(a_report_comes_from_the_cache_with_its_lines) {
    const cj_program_desc *const desc =
        CJ_PROGRAM(.name = "lut.cu", .source =
                                         "extern __constant__ int w[];\n"
                                         "__global__ void k(int *o) { *o = w[threadIdx.x]; }");
    reopen_with_cache();
    const cj_report *const first = explain(create(desc, "k"), BINDINGS(CJ_COUNT("w", 9)));
    setenv("CONSTJIT_ISOLATE", "1", 1);
    setenv("CONSTJIT_COMPILER", "/bin/false", 1);
    reopen_with_cache();
    cj_kernel *const kernel = create(desc, "k");
    const cj_report *const again = explain(kernel, BINDINGS(CJ_COUNT("w", 9)));
    ck_assert_str_eq(again->ptx, first->ptx);
    ck_assert(again->registers == first->registers && again->constants->line == 2);
    ck_assert_str_eq(again->constants->file, "lut.cu");
    ck_assert_mem_eq(again->cubin, first->cubin, first->cubin_bytes);
    cj_report *other = NULL;
    ck_assert_int_eq(cj_explain(kernel, BINDINGS(CJ_COUNT("w", 8)), &other), CJ_ERROR_STOPPED);
}
END_TEST

static size_t count_precompiled(void) {
    DIR *const files = opendir("/proc/self/fd");
    size_t count = 0;
    for (const struct dirent *file = NULL; (file = readdir(files));) {
        char target[PATH_MAX] = "";
        count += readlinkat(dirfd(files), file->d_name, target, sizeof target - 1) > 0 &&
                 strstr(target, ".pch (deleted)");
    }
    closedir(files);
    return count;
}

static bool can_precompile(void) {
    cj_library_info nvrtc = {.struct_size = sizeof nvrtc};
    OK(cj_library_get_info(CJ_LIBRARY_NVRTC, &nvrtc));
    return nvrtc.major > 12 || nvrtc.minor >= 8;
}

START_TEST(toolkit_headers_are_precompiled_once_and_own_headers_never) {
    for (int n = 1; n <= 2; n++) {
        char header[128];
        snprintf(header, sizeof header,
                 "#ifndef OWN_H\n#define OWN_H\n#include <cuda_fp16.h>\nenum { N = %d };\n#endif\n",
                 n);
        cj_kernel *const kernel =
            create(CJ_PROGRAM(CJ_HEADERS({.name = "own.h", .text = header}),
                              .source = "// A filter.\n#include \"own.h\"\n#define TEN 10\n"
                                        "extern __constant__ __half w[];\n"
                                        "__global__ void k(int *o) { *o = TEN * CJ_LEN(w) + N; }"),
                   "k");
        expect_stored(kernel, BINDINGS(CJ_COUNT("w", 3)), 30 + n);
        expect_stored(kernel, BINDINGS(CJ_COUNT("w", 4)), 40 + n);
    }
    ck_assert_uint_eq(count_precompiled(), can_precompile());
    ck_assert_ptr_null(strstr(logged, "warning"));
}
END_TEST

static volatile sig_atomic_t interrupted;

static void note_interrupt(int number) {
    interrupted = number;
}

/* The header's folder is there for as long as it is being made. */
static void *interrupt_while_precompiling(void *pattern) {
    glob_t found;
    while (glob(pattern, 0, NULL, &found) != 0)
        usleep(1000);
    globfree(&found);
    usleep(100 * 1000);
    return raise(SIGINT) == 0 ? NULL : pattern;
}

START_TEST(an_interrupt_while_precompiling_goes_to_the_application) {
    pthread_t other;
    if (!can_precompile())
        return;
    ck_assert(signal(SIGINT, note_interrupt) != SIG_ERR);
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s", scratch_path("constjit-*"));
    setenv("TMPDIR", scratch_path(""), 1);
    ck_assert_int_eq(pthread_create(&other, NULL, interrupt_while_precompiling, pattern), 0);
    (void)make_kernel("#include <cooperative_groups.h>\nextern __constant__ int w[];\n"
                      "__global__ void k(int *o) { *o = CJ_LEN(w); }",
                      CJ_HOME_AUTO);
    pthread_join(other, NULL);
    ck_assert(interrupted == SIGINT && count_precompiled() == 1);
}
END_TEST

static const char *const openings[] = {
    "#include <cuda_fp16.h>\n#ifndef __CUDACC__\n#define __CUDACC__\n#define N 1\n#endif\n",
    "#ifndef __host__\n#define __host__\n#include <cuda_fp16.h>\n#define __device__\n#endif\n",
    "#define M_PI 3\n#include <math.h>\n#include <cuda_fp16.h>\nstatic_assert(M_PI > 3, \"\");\n"};

START_TEST(precompiling_changes_no_macro) {
    expect_stored(
        create(
            CJ_PROGRAM(.defines = CJ_STRINGS("N=7"),
                       CJ_SOURCES(
                           {.name = "a.h", .text = openings[_i]},
                           {.name = "k.cu",
                            .text =
                                "extern __constant__ int w[];\n__device__ int f() { return N; }\n"
                                "__global__ void k(int *o) { *o = f() * CJ_LEN(w); }"})),
            "k"),
        BINDINGS(CJ_COUNT("w", 3)), 21);
}
END_TEST

START_TEST(one_choice_of_scalars_does_not_change_how_another_is_read) {
    cj_kernel *const kernel = create(
        CJ_PROGRAM(CJ_SCALARS(CJ_SCALAR("MODE", 1)),
                   .source =
                       "#ifndef M_PI\n#define M_PI 3\n#endif\n#if MODE == 2\nuint x();\n#endif\n"
                       "__global__ void k(int *o) { *o = M_PI * 100; }"),
        "k");
    expect_stored(kernel, BINDINGS(CJ_SCALAR("MODE", 2)), 314);
    expect_stored(kernel, BINDINGS(CJ_SCALAR("MODE", 3)), 300);
}
END_TEST

const test_entry reuse_tests[] = {
    {&device_code_compiles_as_with_nvcc, QUICK_DIALECT_CASES},
    {&the_sources_own_error_is_told_and_not_what_a_dialect_lacks, 1},
    {&options_from_build_scripts_are_honoured_or_change_nothing, 1},
    {&an_overload_is_named_by_its_parameters, 1},
    {&an_interrupt_while_precompiling_goes_to_the_application, 1},
    {&precompiling_changes_no_macro, COUNT(openings)},
    {&one_choice_of_scalars_does_not_change_how_another_is_read, 1},
    {&an_instruction_of_one_gpu_model_names_its_target, 1},
    {&only_the_kernel_that_needs_a_length_stays_exact, 1},
    {&a_header_that_a_macro_names_is_cached_and_never_stale, 1},
    {&a_report_comes_from_the_cache_with_its_lines, 1},
    {&toolkit_headers_are_precompiled_once_and_own_headers_never, 1},
    {0},
};
