/* What a source may say, and the errors that it gets. */
#include <regex.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/base.h"
#include "cuda/cuda.h"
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
          "\"k\"", "or a template");
}
END_TEST

START_TEST(names_of_other_things_are_refused) {
    make_program(
        "__device__ int g; __device__ void f() {} struct s {}; __constant__ int c;\n"
        "namespace geo { extern __constant__ int w[]; } using geo::w; using namespace geo;\n"
        "__global__ void twice(int) {} __global__ void twice(float) { CJ_LEN(w); }",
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

START_TEST(a_header_searches_the_working_directory_last_and_is_never_stale) {
    char folder[512];
    snprintf(folder, sizeof folder, "%s", scratch_path("cache"));
    scratch_file("vector_types.h", "#error stray");
    ck_assert_int_eq(chdir(scratch_path("")), 0);
    cj_engine_destroy(engine);
    OK(cj_engine_create(&engine, CJ_ENGINE(.arch = "sm_90", .cache_dir = folder)));
    for (size_t count = 1; count <= 2; count++) {
        cj_symbol_info info;
        scratch_file("stray.h", count == 1 ? "__constant__ int w[1];" : "__constant__ int w[2];");
        cj_program_destroy(program);
        OK(cj_program_create(
            &program, engine,
            CJ_PROGRAM(.source = "#include \"h.h\"\n__global__ void k() {}",
                       CJ_HEADERS({.name = "h.h",
                                   .text = "#include \"vector_types.h\"\n#include \"stray.h\""}))));
        OK(cj_program_symbol(program, "w", &info));
        ck_assert_uint_eq(info.count, count);
    }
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

/* ---- The stand-ins against the host's own headers ---- */

/* What the host's preprocessor prints for a text. */
static const char *preprocess(cj_arena *arena, const char *flags, const char *text) {
    const char *output = NULL;
    scratch_file("in.c", text);
    ck_assert_int_eq(chdir(scratch_path("")), 0);
    /* NOLINTNEXTLINE(cert-env33-c): CC is a shell's command. */
    ck_assert_int_eq(system(cj_format(arena, "${CC:-cc} -std=c11 -E -P %s in.c >out", flags)), 0);
    OK(cj_read_text_file(arena, "out", &output));
    return output;
}

/* The same size, sign and value. Formats may say `ll` for `l`, since int64_t is long long. */
static const char comparisons[] =
    "template <class A, class B> __device__ constexpr bool same(A a, B b) {\n"
    "  return sizeof a == sizeof b && (A(-1) > A(0)) == (B(-1) > B(0)) && A(.5) == B(.5) &&\n"
    "         (a == b || (a != a && b != b)); }\n"
    "__device__ constexpr bool same(const char *a, const char *b) {\n"
    "  a += a[0] == 'l' && a[1] == 'l'; return *a == *b && (!*a || same(a + 1, b + 1)); }\n"
    "#define __builtin_inff() __builtin_bit_cast(float, 0x7f800000)\n"
    "#define __builtin_nanf(x) __builtin_bit_cast(float, 0x7fc00000)\n"
    "#define __builtin_huge_valf() __builtin_inff()\n"
    "#define __builtin_huge_val() double(__builtin_inff())\n"
    "#define __builtin_huge_vall() (long double)__builtin_inff()\n"
    "#define __builtin_flt_rounds() 1\n"
    "__global__ void k() {}\n";

/* Each has all the constants of ISO C, and those of POSIX and GNU whose names match its pattern. */
static const struct {
    const char *header, *extensions;
    bool serves_if; /* its numbers work in #if */
} c_headers[] = {
    {"stdint.h", "_WIDTH$", true},
    {"inttypes.h", "_WIDTH$", false},
    {"limits.h", "^[US]?(CHAR|SHRT|INT|L?LONG)_|^(WORD_BIT|SSIZE_MAX|__WORDSIZE)$", true},
    {"float.h", "^$", false},
    {"math.h", "^M_[A-Z0-9_]*[fl]?$|^MAXFLOAT$", false},
    {"stdlib.h", "^(__)?([A-Z]*_ENDIAN|BYTE_ORDER)$", true},
    {"stdio.h", "^$", true}};

static bool matches(const char *name, const char *pattern) {
    regex_t compiled;
    ck_assert_int_eq(regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB), 0);
    const bool found = regexec(&compiled, name, 0, NULL, 0) == 0;
    regfree(&compiled);
    return found;
}

/* Lists `"use" use` on a line for each macro that the stand-in must have. */
static const char *list_macros(cj_arena *arena, const char *include, const char *extensions) {
    const char *const iso = preprocess(arena, "-dM", include);
    cj_text list = {.arena = arena};
    for (const char *at = preprocess(arena, "-dM -D_GNU_SOURCE", include);
         (at = strstr(at, "#define "));) {
        at += strlen("#define ");
        const char *const name = cj_arena_string(arena, at, cj_identifier_length(at));
        const bool is_iso = strstr(iso, cj_format(arena, " %.*s", (int)strlen(name) + 1, at)) &&
                            matches(name, "^[A-Z]|^math_|^_IO.BF$");
        const char *const argument = at[strlen(name)] == '(' ? "(1)" : "";
        if ((is_iso || (matches(name, extensions) && !matches(name, "^__.*_WIDTH"))) &&
            !matches(name, "^(NULL|MB_CUR_MAX)$"))
            cj_text_printf(&list, "\"%s%s\" %s%s\n", name, argument, name, argument);
    }
    ck_assert_uint_gt(list.length, 0);
    return list.data;
}

START_TEST(c_headers_have_the_hosts_macros) {
    cj_arena arena = {0};
    const char *const include = cj_format(&arena, "#include <%s>\n", c_headers[_i].header);
    const char *const list = list_macros(&arena, include, c_headers[_i].extensions);
    const char *const expanded =
        preprocess(&arena, "-D_GNU_SOURCE", cj_format(&arena, "%sfrom_here\n%s", include, list));
    cj_text source = {.arena = &arena};
    cj_text_printf(&source, "%s%s", include, comparisons);
    char use[64];
    char value[256];
    for (const char *at = strstr(expanded, "from_here"); (at = strstr(at + 1, "\n\""));) {
        ck_assert_int_eq(sscanf(at, " \"%63[^\"]\" %255[^\n]", use, value), 2);
        cj_text_printf(&source, "#ifndef %.*s\n#error %s\n#endif\n", (int)strcspn(use, "("), use,
                       use);
        cj_text_printf(&source, "static_assert(same(%s, %s), \"%s\");\n", use, value, use);
        if (c_headers[_i].serves_if)
            cj_text_printf(&source, "#if %s != %s\n#error %s\n#endif\n", use, value, use);
    }
    CONTAINS(source.data, "static_assert");
    OK(try_explain(make_kernel(source.data, CJ_HOME_AUTO), NULL, 0));
    cj_arena_free(&arena);
}
END_TEST

#define INTEGER(type) \
    { #type, sizeof(type), (type)-1> 0 }
#define PAIR(name) INTEGER(name##_t), INTEGER(u##name##_t)
#define WIDTH(bits) PAIR(int##bits), PAIR(int_least##bits), PAIR(int_fast##bits)

START_TEST(c_headers_have_the_hosts_types) {
    static const struct {
        const char *name;
        size_t size;
        bool is_unsigned;
    } types[] = {WIDTH(8),        WIDTH(16),     WIDTH(32),       WIDTH(64),
                 PAIR(intptr),    PAIR(intmax),  INTEGER(size_t), INTEGER(ptrdiff_t),
                 INTEGER(ushort), INTEGER(uint), INTEGER(ulong)};
    cj_arena arena = {0};
    cj_text source = {.arena = &arena};
    cj_text_add(&source, "#include <cstdint>\n#include <cstdlib>\n__global__ void k() {}\n");
    for (size_t i = 0; i < COUNT(types); i++)
        for (int in_std = 0; in_std <= (strstr(types[i].name, "_t") != NULL); in_std++) {
            const char *const name =
                cj_format(&arena, "%s%s", in_std ? "std::" : "", types[i].name);
            cj_text_printf(&source,
                           "static_assert(sizeof(%s) == %zu && (%s(-1) > 0) == %d, \"%s\");\n",
                           name, types[i].size, name, types[i].is_unsigned, name);
        }
    OK(try_explain(make_kernel(source.data, CJ_HOME_AUTO), NULL, 0));
    cj_arena_free(&arena);
}
END_TEST

START_TEST(version_macros_follow_the_compiler) {
    const cj_nvrtc *nvrtc = NULL;
    OK(cj_nvrtc_open(&nvrtc));
    char source[512];
    snprintf(source, sizeof source,
             "#include <cuda.h>\n#include <cuda_runtime.h>\n#include <stdbool.h>\n"
             "#include <stdalign.h>\n"
             "#if CUDA_VERSION != %d || CUDART_VERSION != CUDA_VERSION\n#error versions\n#endif\n"
             "#if !__bool_true_false_are_defined || !__alignas_is_defined || EOF != -1\n"
             "#error others\n#endif\n__global__ void k() {}",
             1000 * nvrtc->library.major + 10 * nvrtc->library.minor);
    OK(find(source, "k"));
}
END_TEST

static const struct {
    const char *define, *start;
    bool checks;
} assertions[] = {{NULL, "#include <assert.h>", true},
                  {"NDEBUG", "", false},
                  {"NDEBUG=0", "#include <cassert>", false},
                  {"NDEBUGGER", "", true},
                  {NULL, "#define NDEBUG\n#include <assert.h>", false},
                  {NULL, "#include <cassert>\n#define NDEBUG", true},
                  {"NDEBUG", "#include <cassert>\n#undef NDEBUG\n#include <cassert>", true}};

START_TEST(assert_follows_ndebug_at_each_include) {
    char source[256];
    snprintf(source, sizeof source, "%s\n__global__ void k(int *o) { assert(*o); }",
             assertions[_i].start);
    OK(cj_program_create(
        &program, engine,
        CJ_PROGRAM(.source = source, .defines = CJ_STRINGS(assertions[_i].define))));
    cj_kernel *kernel = NULL;
    OK(cj_program_kernel(program, "k", &kernel));
    ck_assert_int_eq(strstr(explain(kernel, NULL, 0)->ptx, "__assertfail") != NULL,
                     assertions[_i].checks);
    ck_assert_str_eq(logged, "");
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
    {&a_header_searches_the_working_directory_last_and_is_never_stale, 1},
    {&defines_and_include_paths_reach_the_compiler, 1},
    {&c_headers_have_the_hosts_macros, COUNT(c_headers)},
    {&c_headers_have_the_hosts_types, 1},
    {&version_macros_follow_the_compiler, 1},
    {&assert_follows_ndebug_at_each_include, COUNT(assertions)},
    {0},
};
