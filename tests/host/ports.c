/* Code from elsewhere: whole files through nvcc, binaries and links. Each run of nvcc takes most of
 * a second, so one test often shows several things. */
#include <dirent.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host.h"

static cj_kernel *kernel;

static cj_status create(const cj_program_desc *desc, const char *name) {
    cj_program_destroy(program);
    const cj_status status = cj_program_create(&program, engine, desc);
    return status == CJ_OK ? cj_program_kernel(program, name, &kernel) : status;
}

static void pose_as_nvcc(const char *script) {
    const char *const path = scratch_file("nvcc", script);
    ck_assert(chmod(path, S_IRWXU) == 0 && setenv("CONSTJIT_NVCC", path, 1) == 0);
    ck_assert(mkdir(scratch_path("my tmp"), S_IRWXU) == 0 &&
              setenv("TMPDIR", scratch_path("my tmp"), 1) == 0);
}

static size_t count_temporary_files(void) {
    DIR *const list = opendir(scratch_path("my tmp"));
    size_t count = 0;
    ck_assert_ptr_nonnull(list);
    while (readdir(list))
        count++;
    closedir(list);
    return count - 2;
}

/* ---- Whole files ---- */

static const char whole_file[] = "#include <iostream>\n"
                                 "extern __constant__ float w[];\n"
                                 "static __constant__ double gain[2];\n"
                                 "__global__ void a(float *o, int i) { *o = w[i] * gain[1]; }\n"
                                 "extern \"C\" __global__ void b(long long *o) { *o = w[0]; }\n"
                                 "int main() { b<<<1, 1>>>(0); std::cout << 1; }\n";

START_TEST(nvcc_runs_once_for_all_kernels_and_shapes) {
    /* Each run adds a byte. */
    char script[2 * PATH_MAX];
    char runs[PATH_MAX];
    snprintf(runs, sizeof runs, "%s", scratch_file("runs", ""));
    snprintf(script, sizeof script, "#!/bin/sh\necho >>'%s'\nexec '%s' \"$@\"\n", runs,
             nvcc_path());
    pose_as_nvcc(script);
    OK(create(CJ_PROGRAM(.source = whole_file, .compiler = CJ_COMPILER_NVCC), "a"));
    const cj_report *const report =
        explain(kernel, BINDINGS(CJ_COUNT("w", 3), CJ_COUNT("gain", 2)));
    ck_assert_uint_eq(constant_in(report, "w")->bytes, 12);
    ck_assert_uint_eq(constant_in(report, "gain")->element_bytes, 8);
    OK(cj_warm(kernel, CJ_WARM(CJ_CONSTS(CJ_COUNT("w", 4)))));
    OK(cj_program_kernel(program, "b", &kernel));
    FAILS(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(1.0), CJ_CONSTS(CJ_VALUE("w", 1.0F)))),
          CJ_ERROR_MISMATCH, "argument 1", "pointer");
    FAILS(cj_program_set(program, &CJ_VALUE("w", 1), 1), CJ_ERROR_MISMATCH, "float");
    struct stat status;
    ck_assert_int_eq(stat(runs, &status), 0);
    ck_assert_int_eq(status.st_size, 1);
    ck_assert_uint_eq(count_temporary_files(), 0);
}
END_TEST

#define ODD "a b'c\"$(touch $CANARY)`touch $CANARY`;"

START_TEST(names_never_reach_a_shell) {
    char folder[PATH_MAX];
    char temporary[PATH_MAX];
    ck_assert_int_eq(chdir(scratch_path("")), 0);
    snprintf(folder, sizeof folder, "%s", scratch_path("include " ODD));
    snprintf(temporary, sizeof temporary, "%s", scratch_path("tmp " ODD));
    ck_assert(mkdir(folder, S_IRWXU) == 0 && mkdir(temporary, S_IRWXU) == 0);
    setenv("TMPDIR", temporary, 1);
    setenv("CANARY", scratch_path("canary"), 1);
    scratch_file("include " ODD "/$a b.h", "#pragma once\n__constant__ int w[N];\n");
    scratch_file("include " ODD "/made.h", "#define M 5\n");
    scratch_file(ODD ".cu",
                 "#include <$a b.h>\n#define NAME(x) <x.h>\n#include NAME(made)\n"
                 "#include \"cfg.h\"\n"
                 "__global__ void k(int *o) { *o = w[threadIdx.x] + sizeof TEXT + M + L; }\n");
    OK(create(CJ_PROGRAM(.path = ODD ".cu", .compiler = CJ_COMPILER_NVCC,
                         CJ_HEADERS({.name = "cfg.h", .text = "#define L 1"}),
                         .include_paths = CJ_STRINGS(folder),
                         .options = CJ_STRINGS("-O3", "-Xcompiler", "-fPIC", "-lineinfo"),
                         .defines = CJ_STRINGS("N=7", "TEXT=\"$(touch $CANARY)\"")),
              "k"));
    const cj_constant_report *const w = constant_in(explain(kernel, NULL, 0), "w");
    ck_assert(w->count == 7 && w->line == 5 && strncmp(w->file, "a b'c", 5) == 0);
    ck_assert_int_ne(access("canary", F_OK), 0);
    FAILS(create(CJ_PROGRAM(.source = "", .compiler = CJ_COMPILER_NVCC,
                            .options = CJ_STRINGS("-Xcompiler=$(touch $CANARY)")),
                 NULL),
          CJ_ERROR_INVALID, "shell");
}
END_TEST

START_TEST(errors_under_nvcc_say_what_to_do) {
    const cj_program_desc *const desc = CJ_PROGRAM(.source = "\n__global__ void k() { x = 1; }",
                                                   .name = "my.cu", .compiler = CJ_COMPILER_NVCC);
    FAILS(create(desc, NULL), CJ_ERROR_COMPILE, "my.cu(2): error", "\"x\"");
    setenv("CONSTJIT_NVCC", nvcc_path(), 1);
    setenv("PATH", "/nonexistent", 1);
    unsetenv("NVCC_CCBIN");
    unsetenv("NVCC_PREPEND_FLAGS");
    FAILS(create(desc, NULL), CJ_ERROR_UNAVAILABLE, "install g++");
    setenv("NVCC_CCBIN", "/nonexistent/g++", 1);
    FAILS(create(desc, NULL), CJ_ERROR_UNAVAILABLE, "install g++");
    setenv("CONSTJIT_NVCC", "/nonexistent/nvcc", 1);
    FAILS(create(desc, NULL), CJ_ERROR_UNAVAILABLE, "no nvcc", "install");
}
END_TEST

START_TEST(an_nvcc_that_runs_too_long_is_stopped_and_leaves_nothing) {
    open_engine(CJ_ENGINE(.arch = "sm_90", .isolate_compiler = true, .max_compile_seconds = 1));
    pose_as_nvcc("#!/bin/sh\nsleep 60\n");
    FAILS(create(CJ_PROGRAM(.source = "", .compiler = CJ_COMPILER_NVCC), NULL), CJ_ERROR_STOPPED,
          "after 1 s");
    ck_assert_uint_eq(count_temporary_files(), 0);
}
END_TEST

/* Gives the constant's size, and says whether it took a compile. */
static size_t size_from_system_header(bool *compiled) {
    cj_symbol_info info;
    reopen_with_cache();
    OK(create(CJ_PROGRAM(.compiler = CJ_COMPILER_NVCC,
                         .source = "#include <system.h>\n__global__ void k(int *o) { *o = *w; }"),
              "k"));
    OK(cj_program_symbol(program, "w", &info));
    OK(cj_warm(kernel, CJ_WARM(CJ_CONSTS(CJ_COUNT("w", 1)))));
    *compiled = counters().checks + counters().compiles > 0;
    return info.count;
}

START_TEST(the_cache_follows_what_nvcc_read_and_ships_without_it) {
    bool compiled = false;
    setenv("CPATH", scratch_path(""), 1);
    scratch_file("system.h", "__constant__ int w[3];");
    ck_assert(size_from_system_header(&compiled) == 3 && compiled);
    ck_assert(size_from_system_header(&compiled) == 3 && !compiled);
    scratch_file("system.h", "__constant__ int w[4];");
    ck_assert(size_from_system_header(&compiled) == 4 && compiled);
    OK(cj_cache_clear(engine));
    ck_assert(size_from_system_header(&compiled) == 4 && compiled);
    ck_assert_int_eq(unlink(scratch_path("system.h")), 0);
    setenv("CONSTJIT_NVCC", "/nonexistent/nvcc", 1);
    ck_assert(size_from_system_header(&compiled) == 4 && !compiled);
}
END_TEST

START_TEST(code_from_before_an_edit_of_a_system_header_reaches_no_other_program) {
    const cj_program_desc *const desc =
        CJ_PROGRAM(.compiler = CJ_COMPILER_NVCC,
                   .source = "#include <system.h>\n__global__ void k(int *o) { *o = V; }\n"
                             "template <int> __global__ void t() {}");
    cj_kernel *instance = NULL;
    setenv("CPATH", scratch_path(""), 1);
    scratch_file("system.h", "#define V 111");
    reopen_with_cache();
    OK(create(desc, "k"));
    scratch_file("system.h", "#define V 222");
    OK(cj_program_kernel(program, "t<1>", &instance));
    CONTAINS(explain(kernel, NULL, 0)->ptx, "111");
    reopen_with_cache();
    OK(create(desc, "k"));
    CONTAINS(explain(kernel, NULL, 0)->ptx, "222");
}
END_TEST

START_TEST(a_reserved_macro_reaches_the_headers_that_nvcc_reads_first) {
    OK(create(CJ_PROGRAM(.compiler = CJ_COMPILER_NVCC,
                         .defines = CJ_STRINGS("T=int", "_GLIBCXX_USE_CXX11_ABI=0"),
                         .source = "#include <string>\nstatic_assert(sizeof(std::string) == 8);\n"
                                   "__global__ void k(T *o) { *o = 1; }"),
              "k"));
}
END_TEST

/* ---- Binaries ---- */

static const char tables[] =
    "__constant__ int w[4] = {1, 2, 3}; namespace geo { static __constant__ double g; }\n"
    "__device__ int runs; __constant__ int *where = &runs; struct big { char b[5000]; };\n"
    "__global__ void k(int *o, short i) { *o = w[i] + geo::g + ++*where; }\n"
    "extern \"C\" __global__ void large(big b, char *o) { *o = b.b[*o]; }\n";

static char bytes[1 << 16];

static size_t read_bytes(const char *path) {
    FILE *const file = fopen(path, "rb");
    const size_t size = fread(bytes, 1, sizeof bytes, file);
    ck_assert(size < sizeof bytes && fclose(file) == 0);
    return size;
}

static void expect_tables(void) {
    cj_symbol_info infos[8];
    size_t count = 0;
    int w[4];
    OK(cj_program_symbols(program, infos, COUNT(infos), &count));
    ck_assert_uint_eq(count, 6);
    OK(cj_program_symbol(program, "geo::g", infos));
    ck_assert(infos->role == CJ_ROLE_FIXED && infos->bytes == 8);
    OK(cj_program_get(program, "w", w, sizeof w));
    ck_assert(w[0] == 1 && w[2] == 3 && w[3] == 0);
    FAILS(cj_program_get(program, "where", w, 8), CJ_ERROR_UNSUPPORTED, "addresses");
    FAILS(cj_program_set(program, &CJ_BYTES("w", bytes, 17), 1), CJ_ERROR_MISMATCH, "16");
    FAILS(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS((int *)NULL, 1))), CJ_ERROR_MISMATCH,
          "argument 2");
    FAILS(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS((int *)NULL, (short)1))),
          CJ_ERROR_UNAVAILABLE, "valid");
    FAILS(cj_warm(kernel, CJ_WARM(CJ_CONSTS(CJ_COUNT("w", 4, .home = CJ_HOME_GLOBAL)))),
          CJ_ERROR_UNSUPPORTED, "cubin");
    OK(cj_program_kernel(program, "large", &kernel));
    ck_assert_uint_eq(explain(kernel, NULL, 0)->param_bytes, 5008);
}

START_TEST(a_binary_is_listed_and_checked_with_no_compiler) {
    const char *const path =
        built_by_nvcc("k.bin", tables,
                      _i ? CJ_STRINGS("-fatbin", "-Xfatbin=-compress-all") : CJ_STRINGS("-cubin"));
    const size_t size = read_bytes(path);
    setenv("CONSTJIT_LIBNVRTC", "/nonexistent/libnvrtc.so", 1);
    OK(create(_i ? CJ_PROGRAM(.path = path) : CJ_PROGRAM(.source = bytes, .source_bytes = size),
              "k"));
    expect_tables();
    FAILS(create(CJ_PROGRAM(.source = bytes), "k"), CJ_ERROR_INVALID, "size");
    for (size_t cut = 4; cut < size; cut += 1 + cut / 8)
        FAILS(create(CJ_PROGRAM(.source = bytes, .source_bytes = cut), "k"), CJ_ERROR_INVALID,
              "truncated");
    open_engine(CJ_ENGINE(.arch = "sm_80"));
    FAILS(create(CJ_PROGRAM(.source = bytes, .source_bytes = size), "k"), CJ_ERROR_UNSUPPORTED,
          "no code for sm_80", "sm_90");
    /* The fatbin has PTX too. */
    open_engine(CJ_ENGINE(.arch = "sm_120"));
    ck_assert_int_eq(create(CJ_PROGRAM(.source = bytes, .source_bytes = size), "k"),
                     _i ? CJ_OK : CJ_ERROR_UNSUPPORTED);
}
END_TEST

/* ---- Links ---- */

static const char library[] = "__constant__ int gain[2] = {2, 3};\n"
                              "namespace lib { __device__ int scale(int x) { return x * *gain; } }";
#define DECLARED                                                                        \
    "extern __constant__ int w[], gain[2]; namespace lib { __device__ int scale(int), " \
    "other(int); }\n"
#define CALLS(function) "__global__ void k(int *o) { *o = " function "(w[*o]) + CJ_LEN(w); }"

START_TEST(links_are_resolved_and_are_part_of_the_key) {
    const bool as_ir = _i;
    const char *const *const options =
        as_ir ? CJ_STRINGS("-dc", "-dlto") : CJ_STRINGS("-rdc=true", "-ptx");
    const cj_file link = {.name = built_by_nvcc("lib.o", library, options)};
    const cj_program_desc *const desc =
        CJ_PROGRAM(.source = DECLARED CALLS("lib::scale"), CJ_LINKS(link));
    int gain[2];
    reopen_with_cache();
    OK(create(desc, "k"));
    OK(cj_program_get(program, "gain", gain, sizeof gain));
    ck_assert_int_eq(gain[1], 3);
    ck_assert_int_eq(constant_in(explain(kernel, BINDINGS(CJ_COUNT("w", 3))), "w")->home,
                     as_ir ? CJ_HOME_PARAMS : CJ_HOME_BANK);

    OK(create(CJ_PROGRAM(.source = "__global__ void k(float *o) { *o /= o[1]; }", CJ_LINKS(link),
                         .options = CJ_STRINGS("--use_fast_math")),
              "k"));
    const char *const fast = explain(kernel, NULL, 0)->ptx;
    ck_assert(strstr(fast, ".ftz.f32") && !strstr(fast, "div.rn"));

    cj_status status =
        create(CJ_PROGRAM(.source = DECLARED CALLS("lib::other"), CJ_LINKS(link)), "k");
    status = status == CJ_OK ? cj_warm(kernel, CJ_WARM(CJ_CONSTS(CJ_COUNT("w", 3)))) : status;
    FAILS(status, CJ_ERROR_COMPILE, "\"lib::other\" is used but not defined");
    FAILS(create(CJ_PROGRAM(.source = DECLARED
                            "__device__ int lib::scale(int) { return 0; }" CALLS("lib::scale"),
                            CJ_LINKS(link)),
                 "k"),
          CJ_ERROR_COMPILE, "\"lib::scale\" is defined twice");
    scratch_file("lib.o", "not code");
    FAILS(create(desc, "k"), CJ_ERROR_COMPILE, "linking failed", "lib.o");
}
END_TEST

START_TEST(a_launch_from_a_kernel_asks_for_the_device_runtime) {
    static const char source[] =
        "__global__ void child() {}\n__global__ void k() { child<<<1, 1>>>(); }";
    FAILS(create(CJ_PROGRAM(.source = source), "k"), CJ_ERROR_COMPILE, "libcudadevrt.a");
    OK(create(CJ_PROGRAM(.source = source, CJ_LINKS({.name = device_runtime()})), "k"));
    ck_assert_uint_gt(explain(kernel, NULL, 0)->cubin_bytes, 0);
}
END_TEST

/* ---- Links that need no nvcc ---- */

START_TEST(a_link_as_people_save_it_works_or_is_refused) {
    const cj_file link = {.name = scratch_file("lib.ptx",
                                               "\xEF\xBB\xBF.version 8.0\r\n.target sm_75\r\n"
                                               ".address_size 64\r\n"
                                               ".visible .func f() { ret; }\r\n")};
    const cj_program_desc *const desc =
        CJ_PROGRAM(.source = "extern \"C\" __device__ void f(); __global__ void k() { f(); }",
                   CJ_LINKS(link), .options = _i ? CJ_STRINGS("-G") : NULL);
    OK(create(desc, "k"));
    ck_assert_uint_gt(explain(kernel, NULL, 0)->cubin_bytes, 0);
    scratch_file("lib.ptx", "!<thin>\n");
    FAILS(create(desc, "k"), CJ_ERROR_UNSUPPORTED, "thin archive");
    scratch_file("lib.ptx", "");
    FAILS(create(desc, "k"), CJ_ERROR_INVALID, "empty");
}
END_TEST

const test_entry link_tests[] = {{&a_link_as_people_save_it_works_or_is_refused, 2}, {0}};

const test_entry port_tests[] = {
    {&nvcc_runs_once_for_all_kernels_and_shapes, 1},
    {&names_never_reach_a_shell, 1},
    {&errors_under_nvcc_say_what_to_do, 1},
    {&an_nvcc_that_runs_too_long_is_stopped_and_leaves_nothing, 1},
    {&the_cache_follows_what_nvcc_read_and_ships_without_it, 1},
    {&code_from_before_an_edit_of_a_system_header_reaches_no_other_program, 1},
    {&a_reserved_macro_reaches_the_headers_that_nvcc_reads_first, 1},
    {&a_binary_is_listed_and_checked_with_no_compiler, 2},
    {&links_are_resolved_and_are_part_of_the_key, 2},
    {&a_launch_from_a_kernel_asks_for_the_device_runtime, 1},
    {0},
};
