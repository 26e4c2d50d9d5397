/* What a source may say, and the errors that it gets. */
#include <sys/stat.h>
#include <unistd.h>

#include "host.h"

static const char fir[] = {
#include "kernels_src/fir.inc"
};

static cj_status find(const char *source, const char *name) {
    make_program(source, CJ_HOME_AUTO);
    cj_kernel *kernel = NULL;
    return cj_program_kernel(program, name, &kernel);
}

static cj_status try_explain(cj_kernel *kernel, const cj_binding *bindings, size_t count) {
    cj_report *report = NULL;
    const cj_status status = cj_explain(kernel, bindings, count, &report);
    cj_report_destroy(report);
    return status;
}

START_TEST(a_syntax_error_has_the_users_file_and_line) {
    FAILS(find("extern __constant__ float w[];\n__global__ void k() { oops }\n", "k"),
          CJ_ERROR_COMPILE, "test.cu(2): error", "oops");
    CONTAINS(cj_last_compile_log(), "test.cu(2)");
    FAILS(find("__global__ void k() {\n", "k"), CJ_ERROR_COMPILE, "test.cu(1)");
    ck_assert_ptr_null(strstr(cj_last_error(), "probe"));
}
END_TEST

START_TEST(warnings_go_to_the_log_once) {
    cj_kernel *const kernel = make_kernel("__global__ void k() { int idle; }", CJ_HOME_AUTO);
    explain(kernel, NULL, 0);
    CONTAINS(logged, "\"idle\" was declared");
    ck_assert_ptr_null(strstr(strstr(logged, "\"idle\" was") + 1, "\"idle\" was"));
}
END_TEST

START_TEST(a_clean_source_logs_no_warning) {
    OK(find(fir, "fir"));
    cj_kernel *kernel = NULL;
    OK(cj_program_kernel(program, NULL, &kernel));
    ck_assert_str_eq(explain(kernel, BINDINGS(CJ_COUNT("taps", 3)))->kernel, "fir");
    ck_assert_str_eq(logged, "");
}
END_TEST

START_TEST(misspelt_names_get_the_nearest) {
    cj_kernel *const kernel = make_kernel(
        "extern __constant__ float times[], taps[];\nnamespace geo { __constant__ int radius; }\n"
        "__global__ void k(float *o) { *o = times[0] + taps[0]; }\n__global__ void blur() {}",
        CJ_HOME_AUTO);
    cj_kernel *other = NULL;
    FAILS(cj_program_kernel(program, "bulr", &other), CJ_ERROR_NOT_FOUND,
          "test.cu: no kernel \"bulr\"; did you mean \"blur\"?");
    FAILS(try_explain(kernel, BINDINGS(CJ_COUNT("times", 1), CJ_COUNT("tap", 1))),
          CJ_ERROR_NOT_FOUND, "test.cu: no constant \"tap\"; did you mean \"taps\"?");
    FAILS(cj_program_set(program, BINDINGS(CJ_VALUE("radius", 1))), CJ_ERROR_NOT_FOUND,
          "\"geo::radius\"");
    FAILS(cj_program_kernel(program, NULL, &other), CJ_ERROR_NOT_FOUND, "several", "\"blur\"",
          "\"k\"");
}
END_TEST

START_TEST(names_of_other_things_are_refused) {
    make_program(
        "__device__ int g; __device__ void f() {} struct s {}; __constant__ int c;\n"
        "namespace geo { extern __constant__ int w[]; } using geo::w; using namespace geo;\n"
        "__global__ void twice(int) {} __global__ void twice(float) {}",
        CJ_HOME_AUTO);
    cj_kernel *kernel = NULL;
    FAILS(cj_program_kernel(program, "twice", &kernel), CJ_ERROR_NOT_FOUND, "overloads");
    FAILS(cj_program_kernel(program, "f", &kernel), CJ_ERROR_NOT_FOUND, "\"f\"");
    FAILS(cj_program_kernel(program, "c", &kernel), CJ_ERROR_NOT_FOUND, "\"c\"");
    FAILS(cj_program_set(program, BINDINGS(CJ_VALUE("g", 1))), CJ_ERROR_UNAVAILABLE,
          "only compiles");
    FAILS(cj_program_set(program, BINDINGS(CJ_VALUE("w", 1))), CJ_ERROR_NOT_FOUND, "\"geo::w\"");
    static const char *const others[] = {"f", "s", "geo", "int"};
    for (size_t i = 0; i < COUNT(others); i++) {
        char quoted[32];
        snprintf(quoted, sizeof quoted, "no constant \"%s\"", others[i]);
        FAILS(cj_program_set(program, BINDINGS(CJ_VALUE("c", 1), CJ_VALUE(others[i], 1))),
              CJ_ERROR_NOT_FOUND, quoted);
    }
}
END_TEST

START_TEST(kernels_are_found_by_their_source_names) {
    OK(find("__global__ void plain(int) {}", "plain"));
    OK(find("namespace geo { static __global__ void blur() {} }", "geo::blur"));
    OK(find("template <class T, int N> __global__ void blur(T *o) { *o = N; }", "blur<float, 3>"));
}
END_TEST

static const char *const code_as_names[] = {"",   "a b", "k; int x",   "k)\n#error", "k\"", "k\\",
                                            "1k", "k::", "k<1>, k<2>", "k<(1)>",     "k<1"};

START_TEST(names_never_become_code) {
    FAILS(find(fir, code_as_names[_i]), CJ_ERROR_INVALID, "is not a kernel's name");
    FAILS(cj_program_set(program, BINDINGS(CJ_VALUE(code_as_names[_i], 1))), CJ_ERROR_INVALID,
          "is not a constant's name");
    ck_assert_uint_eq(counters().checks, 0);
}
END_TEST

static const char *const not_constant_arrays[] = {
    "extern __constant__ float w[]; __global__ void k(float *w) { *w = CJ_LEN(w); }",
    "extern __constant__ float w[]; __global__ void k(int *o) { float w[3]; *o = CJ_LEN(w); }",
    "extern __shared__ float w[]; __global__ void k(int *o) { *o = CJ_LEN(w); }",
    "__shared__ float w[3]; __global__ void k(int *o) { *o = CJ_LEN(w); }",
    "__device__ float w[3]; __global__ void k(int *o) { *o = CJ_LEN(w); }",
    "__constant__ float *w; __global__ void k(int *o) { *o = CJ_LEN(w); }",
    "extern __constant__ float w[]; __global__ void k(int *o) { *o = sizeof(w); }"};

START_TEST(cj_len_takes_only_constant_arrays) {
    FAILS(find(not_constant_arrays[_i], "k"), CJ_ERROR_COMPILE, "test.cu");
}
END_TEST

START_TEST(cj_len_follows_name_lookup_and_is_a_constant) {
    cj_kernel *const kernel =
        make_kernel("extern __constant__ float w[], ww[];\n__constant__ char fixed[7][2];\n"
                    "namespace geo { extern __constant__ double w[]; static_assert(CJ_LEN(w) == 5 "
                    "&& CJ_LEN(::w) == 3, \"geo\"); }\n"
                    "static_assert(CJ_LEN(w) == 3 && CJ_LEN(ww) == 0 && CJ_LEN(geo::w) == 5 && "
                    "CJ_LEN(fixed) == 7, \"top\");\n"
                    "__global__ void k() {}",
                    CJ_HOME_AUTO);
    OK(try_explain(kernel,
                   BINDINGS(CJ_COUNT("w", 3), CJ_BYTES("geo::w", NULL, 40), CJ_COUNT("ww", 0))));
    FAILS(try_explain(kernel, BINDINGS(CJ_COUNT("w", 3), CJ_COUNT("geo::w", 3), CJ_COUNT("ww", 0))),
          CJ_ERROR_COMPILE, "test.cu(3)");
}
END_TEST

static const char *const uses_of_w[] = {
    "*o = w[0];",
    "*o = CJ_LEN(w);",
    "const int n = CJ_LEN(w); for (int i = 99; i < n; i++) *o += w[i];",
    "constexpr int n = CJ_LEN(w); *o = n;",
    "constexpr int odd = CJ_LEN(w) % 2; *o = odd;",
    "__shared__ int s[CJ_LEN(w)]; s[*o] = 1; *o = s[1] * w[0];"};

START_TEST(only_a_kernel_that_uses_a_constant_needs_it_bound) {
    char source[512];
    snprintf(source, sizeof source,
             "extern __constant__ int w[], v[];\n__global__ void k(int *o) { %s }\n"
             "__global__ void other(int *o) { *o = v[CJ_LEN(v) - 1]; }",
             uses_of_w[_i]);
    cj_kernel *kernel = make_kernel(source, CJ_HOME_AUTO);
    FAILS(try_explain(kernel, BINDINGS(CJ_COUNT("v", 2))), CJ_ERROR_UNBOUND, "\"w\"",
          "cj_program_set");
    OK(try_explain(kernel, BINDINGS(CJ_COUNT("w", 2))));
    OK(cj_program_kernel(program, "other", &kernel));
    ck_assert_uint_eq(explain(kernel, BINDINGS(CJ_COUNT("v", 2)))->constant_count, 1);
}
END_TEST

START_TEST(a_source_that_fits_only_some_lengths_compiles_at_those) {
    cj_kernel *const kernel = make_kernel("extern __constant__ int w[];\ntemplate <int N> struct "
                                          "only; template <> struct only<2> {};\n"
                                          "__global__ void k() { only<CJ_LEN(w)> x; }",
                                          CJ_HOME_AUTO);
    FAILS(try_explain(kernel, NULL, 0), CJ_ERROR_UNBOUND, "stand-in");
    FAILS(try_explain(kernel, BINDINGS(CJ_COUNT("w", 3))), CJ_ERROR_COMPILE, "test.cu(3)");
    OK(try_explain(kernel, BINDINGS(CJ_COUNT("w", 2))));
    FAILS(find("extern __constant__ int w[];\n__global__ void k() { __shared__ int "
               "s[CJ_LEN(w)];\noops }",
               "k"),
          CJ_ERROR_COMPILE, "test.cu(3)");
}
END_TEST

START_TEST(common_slips_get_advice) {
    FAILS(find("__constant__ float w[]; __global__ void k() {}", "k"), CJ_ERROR_COMPILE,
          "`extern __constant__`");
    FAILS(find("extern __constant__ float w[]; __global__ void k(int i) { w[i] = 1; }", "k"),
          CJ_ERROR_COMPILE, "writes to a __constant__");
    FAILS(find("extern __constant__ float w[]; __global__ void k(int *o) { *o = CJ_LEN(w); } "
               "__constant__ float w[8];",
               "k"),
          CJ_ERROR_COMPILE, "before its size is given");
}
END_TEST

START_TEST(a_header_finds_its_neighbour_and_nothing_in_the_working_directory) {
    ck_assert_int_eq(mkdir(scratch_path("include"), 0700), 0);
    ck_assert_int_eq(mkdir(scratch_path("include/sub"), 0700), 0);
    scratch_file("cfg.h", "#error stray");
    scratch_file("include/cfg.h", "#include \"sub/a.h\"");
    scratch_file("include/b.h", "#error not the neighbour");
    scratch_file("include/sub/a.h", "#include \"b.h\"");
    scratch_file("include/sub/b.h", "__global__ void k() {}");
    ck_assert_int_eq(chdir(scratch_path("")), 0);
    OK(cj_program_create(
        &program, engine,
        CJ_PROGRAM(.source = "#include \"cfg.h\"", .include_paths = CJ_STRINGS("include"))));
    cj_kernel *kernel = NULL;
    OK(cj_program_kernel(program, "k", &kernel));
}
END_TEST

START_TEST(defines_and_include_paths_reach_the_compiler) {
    scratch_file("scale.h", "#define SCALE (T + N)\n");
    OK(cj_program_create(
        &program, engine,
        CJ_PROGRAM(.source =
                       "#include \"scale.h\"\n__global__ void k(int *o) { *o = SCALE; } // \\",
                   .defines = CJ_STRINGS("T=12000", "N=345"),
                   .include_paths = CJ_STRINGS(scratch_path("")))));
    cj_kernel *kernel = NULL;
    OK(cj_program_kernel(program, "k", &kernel));
    CONTAINS(explain(kernel, NULL, 0)->ptx, "12345");
}
END_TEST

const test_entry source_tests[] = {
    {&a_syntax_error_has_the_users_file_and_line, 1},
    {&warnings_go_to_the_log_once, 1},
    {&a_clean_source_logs_no_warning, 1},
    {&misspelt_names_get_the_nearest, 1},
    {&names_of_other_things_are_refused, 1},
    {&kernels_are_found_by_their_source_names, 1},
    {&names_never_become_code, COUNT(code_as_names)},
    {&cj_len_takes_only_constant_arrays, COUNT(not_constant_arrays)},
    {&cj_len_follows_name_lookup_and_is_a_constant, 1},
    {&only_a_kernel_that_uses_a_constant_needs_it_bound, COUNT(uses_of_w)},
    {&a_source_that_fits_only_some_lengths_compiles_at_those, 1},
    {&common_slips_get_advice, 1},
    {&a_header_finds_its_neighbour_and_nothing_in_the_working_directory, 1},
    {&defines_and_include_paths_reach_the_compiler, 1},
    {0},
};
