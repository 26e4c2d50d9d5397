/* Where a program's text comes from: files, headers, encodings and options. */
#include <limits.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/base.h"
#include "host.h"
#include "source/internal.h"

static cj_status create(const cj_program_desc *desc, cj_kernel **kernel) {
    cj_program_destroy(program);
    const cj_status status = cj_program_create(&program, engine, desc);
    return status == CJ_OK ? cj_program_kernel(program, "k", kernel) : status;
}

static const char *ptx_of(const cj_program_desc *desc) {
    cj_kernel *kernel = NULL;
    OK(create(desc, &kernel));
    return explain(kernel, NULL, 0)->ptx;
}

#define REFUSED(desc, ...) FAILS(create(desc, &(cj_kernel *){NULL}), __VA_ARGS__)

static const char *write_bytes(const char *name, const char *bytes, size_t size) {
    FILE *const file = fopen(scratch_path(name), "wb");
    ck_assert_ptr_nonnull(file);
    ck_assert_uint_eq(fwrite(bytes, 1, size, file), size);
    ck_assert_int_eq(fclose(file), 0);
    return scratch_path(name);
}

static const struct {
    const char *start, *line_end, *end;
    enum { UTF8, LATIN1, LITTLE, BIG } encoding;
} savings[] = {{"\xEF\xBB\xBF", "\n", "", UTF8},
               {"", "\r\n", "", UTF8},
               {"", "\r", "", UTF8},
               {"", "\r\n", "\x1A", LATIN1},
               {"\xFF\xFE", "\r\n", "", LITTLE},
               {"\xFE\xFF", "\n", "", BIG},
               {"", "\n", "", LITTLE}};

/* `text` is Latin-1, with plain line ends. */
static const char *save_as(const char *name, const char *text, size_t saving) {
    char bytes[1024];
    char *out = stpcpy(bytes, savings[saving].start);
    for (; *text; text++)
        for (const char *c = *text == '\n' ? savings[saving].line_end : (const char[]){*text, 0};
             *c; c++) {
            const unsigned char code = (unsigned char)*c;
            const bool two = savings[saving].encoding == UTF8 && code >= 0x80;
            if (savings[saving].encoding == BIG || two)
                *out++ = (char)(two ? 0xC0 | code >> 6 : 0);
            *out++ = (char)(two ? code & 0xBF : code);
            if (savings[saving].encoding == LITTLE)
                *out++ = 0;
        }
    return write_bytes(name, bytes, (size_t)(stpcpy(out, savings[saving].end) - bytes));
}

START_TEST(files_as_editors_save_them_give_the_same_code) {
    save_as("cfg.h", "// \xFF\n#define TWO \\\n  2000\n", (size_t)_i);
    const char *const path = save_as(
        "k.cu",
        "#include \"cfg.h\" // caf\xE9 \xFF\n"
        "__global__ void k(int *o) { *o = 70000 + TWO + 100 * sizeof(\"\xE9\") + __LINE__; }\n",
        (size_t)_i);
    CONTAINS(ptx_of(CJ_PROGRAM(.path = path)), "72302");
}
END_TEST

START_TEST(text_that_would_be_cut_short_is_refused) {
    static const char cut[] = "__global__ void k() {}\n\0 more";
    REFUSED(CJ_PROGRAM(.source = cut, .source_bytes = sizeof cut), CJ_ERROR_INVALID,
            "NUL byte on line 2");
    REFUSED(CJ_PROGRAM(.source = "\xFF\xFE_\0_\0"), CJ_ERROR_INVALID, "UTF-16");
    write_bytes("bad.h", cut, sizeof cut);
    REFUSED(CJ_PROGRAM(.path = scratch_file("k.cu", "#include \"bad.h\"")), CJ_ERROR_COMPILE,
            "bad.h has a NUL byte");
    CONTAINS(ptx_of(CJ_PROGRAM(.path = scratch_file(
                                   "k.cu",
                                   "#if 0\n#include \"bad.h\"\n#endif\n__global__ void k() {}"))),
             ".entry");
    REFUSED(CJ_PROGRAM(.path = scratch_path("missing.cu")), CJ_ERROR_NOT_FOUND, "cannot open",
            "missing.cu");
    REFUSED(CJ_PROGRAM(.source = "", .path = "k.cu"), CJ_ERROR_INVALID, "exactly one");
}
END_TEST

START_TEST(headers_are_read_once_when_the_program_is_created) {
    ck_assert_int_eq(mkdir(scratch_path("sub"), 0700), 0);
    scratch_file("a.h", "#pragma once\n  # /* c */ include \"sub/b.h\"\nstruct A {};");
    scratch_file("sub/b.h",
                 "#include \"../a.h\"\n#if __has_include(\"c.h\")\n#include CHOSEN\n#endif");
    scratch_file("sub/c.h", "");
    scratch_file("chosen.h", "#define VALUE 12345");
    OK(cj_program_create(
        &program, engine,
        CJ_PROGRAM(.source = "#include <a.h>\n__global__ void k(int *o) { *o = VALUE; }",
                   .defines = CJ_STRINGS("CHOSEN=\"chosen.h\""),
                   .include_paths = CJ_STRINGS(scratch_path("")))));
    scratch_file("chosen.h", "#define VALUE 54321");
    ck_assert_int_eq(remove(scratch_path("sub/c.h")), 0);
    ck_assert_int_eq(remove(scratch_path("a.h")), 0);
    cj_kernel *kernel = NULL;
    OK(cj_program_kernel(program, "k", &kernel));
    CONTAINS(explain(kernel, NULL, 0)->ptx, "12345");
}
END_TEST

START_TEST(only_real_directives_are_rewritten) {
    CONTAINS(
        ptx_of(CJ_PROGRAM(.source =
                              "constexpr int n = 1'000; // it's\n#include \"a.h\"\n"
                              "__global__ void k(int *o) { *o = A + n + sizeof(R\"x(\n#include "
                              "\"a.h\")x\") + sizeof(\"#include <a.h>\"); }",
                          CJ_HEADERS({.name = "a.h", .text = "#define A 70000"}))),
        "71031");
}
END_TEST

START_TEST(sources_share_a_declaration_through_a_header) {
    cj_kernel *kernel = NULL;
    OK(create(
        CJ_PROGRAM(CJ_HEADERS({.name = "lib/tables.h",
                               .text = "#include \"types.h\"\nextern __constant__ real w[], g[2];"},
                              {.name = "lib/types.h",
                               .text = "#pragma once\ntypedef float real; struct once {};"}),
                   CJ_SOURCES({.name = "a.cu",
                               .text = "#include \"lib/tables.h\"\n__constant__ real g[2] = {1, "
                                       "2};\n__device__ real f() { return w[0]; } // end"},
                              {.name = "b.cu",
                               .text = "#include <lib/tables.h>\n__global__ void k(real *o) { *o = "
                                       "f() + g[1] + CJ_LEN(w); }"})),
        &kernel));
    ck_assert_uint_eq(explain(kernel, BINDINGS(CJ_COUNT("w", 3)))->constant_count, 2);
    REFUSED(CJ_PROGRAM(CJ_SOURCES({.name = "a.cu", .text = "\n\n"},
                                  {.name = "b\"\n#error.cu", .text = "\noops"})),
            CJ_ERROR_COMPILE, "b__#error.cu(2)");
    REFUSED(
        CJ_PROGRAM(.source = "#include \"h.h\"", CJ_HEADERS({.name = "h.h", .text = "\n\noops;"})),
        CJ_ERROR_COMPILE, "h.h(3)");
}
END_TEST

START_TEST(a_header_is_one_file_however_it_is_named) {
    char once[PATH_MAX];
    snprintf(once, sizeof once, "%s", scratch_file("once.h", "#pragma once\nstruct S {};"));
    scratch_file("sibling.h", "#include \"./once.h\"");
    CONTAINS(ptx_of(CJ_PROGRAM(.source = "#include \"k/a.h\"\n#include <sibling.h>\n#include "
                                         "ONCE\n__global__ void k(int *o) { *o = V; }",
                               .include_paths = CJ_STRINGS(scratch_path("")),
                               .defines = CJ_STRINGS("ONCE=<once.h>"),
                               CJ_HEADERS({.name = once},
                                          {.name = "k/a.h", .text = "#include \"../common.h\""},
                                          {.name = "./common.h", .text = "#define V 4321"}))),
             "4321");
    REFUSED(CJ_PROGRAM(.source = "#include \"A/a.h\"\n#include \"B/b.h\"",
                       CJ_HEADERS({.name = "A/a.h", .text = "#define AI \"impl.h\"\n#include AI"},
                                  {.name = "A/impl.h", .text = "\n"},
                                  {.name = "B/b.h", .text = "#define BI \"impl.h\"\n#include BI"},
                                  {.name = "B/impl.h", .text = "\n"})),
            CJ_ERROR_COMPILE, "two different headers");
}
END_TEST

/* Makes the folders a, b and c, and works in their parent. `files` has names and texts in turn, and
 * a text that starts with "-> " makes a link. */
static void make_tree(const char *const *files) {
    ck_assert_int_eq(chdir(scratch_path("")), 0);
    ck_assert(mkdir("a", 0700) == 0 && mkdir("b", 0700) == 0 && mkdir("c", 0700) == 0);
    for (; *files; files += 2)
        if (strncmp(files[1], "-> ", 3) == 0)
            ck_assert_int_eq(symlink(files[1] + 3, files[0]), 0);
        else
            scratch_file(files[0], files[1]);
}

static void use_cache(void) {
    cj_engine_destroy(engine);
    OK(cj_engine_create(
        &engine, CJ_ENGINE(.arch = "sm_90", .cache_dir = scratch_path("cache"), .log = keep_log)));
}

static cj_status warm(const cj_program_desc *desc) {
    cj_kernel *kernel = NULL;
    CJ_TRY(create(desc, &kernel));
    return cj_warm(kernel, &(cj_warm_desc){.struct_size = sizeof(cj_warm_desc)});
}

/* The source must get V from c/v.h, whether it is compiled or found in the cache. */
static void expect_to_follow_edits(const char *includes) {
    char text[PATH_MAX + 256];
    snprintf(text, sizeof text, "%s\nstatic_assert(V == 1, \"edited\");\n__global__ void k() {}",
             includes);
    scratch_file("k.cu", text);
    const cj_program_desc *const desc =
        CJ_PROGRAM(.path = "k.cu", .include_paths = CJ_STRINGS("a", "b", "./a", "c"),
                   .options = CJ_STRINGS("-std=c++14"));
    use_cache();
    scratch_file("c/v.h", "#define V 1\n");
    OK(warm(desc));
    OK(warm(desc));
    ck_assert_uint_eq(counters().cached, 1);
    ck_assert_str_eq(logged, "");
    scratch_file("c/v.h", "#define V 2\n");
    FAILS(warm(desc), CJ_ERROR_COMPILE, "edited");
}

/* What stands before and after a header's folder. */
static const char *const spellings[][2] = {
    {"%:include \"", "v.h\""},
    {"?\?=include <", "v.h>"},
    {"%\\\n:include <", "v.h>"},
    {"#inc\\\nlu\\\n\\\nde \"", "v.h\""},
    {"#include \"", "v\\\n.h\""},
    {"#include <\\\n", "v.h\\\n>"},
    {"#include \\ \t\n\"", "v.h\""},
    {"/* a\n */ # /\\\n* b\n *\\\n/ include /**/ \"", "v.h\" // c"},
    {"// a \\\n /* b\n#include \"", "v.h\""},
    {"/\\\n/ a /* b\n#include \"", "v.h\""},
    {"#define aR\n#define S aR\"(\"\n#include \"", "v.h\""},
    {"#include_next \"", "v.h\""},
    {"%: include_\\\nnext <", "v.h>"}};

/* The compiler can open a header by its whole path itself, and the cache would not know of it. */
START_TEST(every_spelling_of_an_include_is_followed) {
    const char *const *const spelling = spellings[_i / 2];
    make_tree((const char *[]){NULL});
    char text[PATH_MAX + 128];
    const int length = snprintf(text, sizeof text, "%s%s%s\n", spelling[0],
                                _i % 2 ? scratch_path("c/") : "", spelling[1]);
    int line = 1;
    for (int i = 0; i < length; i++)
        line += text[i] == '\n';
    sprintf(text + length, "static_assert(__LINE__ == %d, \"\");", line);
    expect_to_follow_edits(text);
}
END_TEST

static const struct {
    const char *source, *files[13];
} trees[] = {
    /* The next header is looked for after the folder of this one. A folder counts once. */
    {"#include <v.h>",
     {"a/v.h", "#ifdef A\n#error twice\n#endif\n#define A\n#include_next <v.h>", "b/v.h",
      "#include_next \"v.h\""}},
    {"#include <w.h>", {"b/w.h", "#include_next <v.h>", "a/v.h", "#error", "b/v.h", "#error"}},
    {"#include <w.h>",
     {"a/w.h", "#if __has_include_next(<w.h>)\n#include_next <w.h>\n#endif", "b/w.h",
      "#if !__has_include_next(<w.h>)\n#include <v.h>\n#endif"}},
    {"#include \"stdint.h\"\ntypedef uint8_t byte;",
     {"a/stdint.h", "#include <v.h>\n#include_next \"stdint.h\""}},
    /* One that was found beside its includer starts from the first folder. */
    {"#include \"c/w.h\"", {"c/w.h", "#include_next \"w.h\"", "a/w.h", "#include <v.h>"}},
    {"#include <v.h>", {"a/v.h", "#include_next <v.h>", "b/v.h", "-> ../a/v.h"}},
    /* A header's folder is that of the link. */
    {"#include \"a/w.h\"\n#include \"c/w.h\"",
     {"a/w.h", "#include \"v.h\"", "a/v.h", "", "c/w.h", "-> ../a/w.h"}},
    {"#if 0\n#include \"a/w.h\"\n#endif\n#include \"c/w.h\"",
     {"a/w.h", "#include \"x.h\"", "a/x.h", "#include \"v.h\"", "a/v.h", "#define V 1", "c/w.h",
      "-> ../a/w.h", "c/x.h", "-> ../a/x.h"}},
    {"#include \"b/w.h\"\n#include \"c/w.h\"",
     {"b/w.h", "#if 0\n#pragma once\n#endif\n#include \"v.h\"", "b/v.h", "", "c/w.h",
      "-> ../b/w.h"}},
    /* It is still one header. */
    {"#include \"c/w.h\"\n#include \"a/w.h\"",
     {"a/w.h", "#pragma once\n#include \"v.h\"", "a/v.h", "#error", "c/w.h", "-> ../a/w.h"}},
    {"#include \"c/w.h\"\n#include \"a/w.h\"",
     {"a/w.h", "_Pragma(\"once\")\n#include \"v.h\"", "a/v.h", "#error", "c/w.h", "-> ../a/w.h"}},
    {"#include \"a/up/w.h\"",
     {"a/up", "-> ../b", "b/self", "-> .", "b/w.h",
      "#pragma once\n#include \"self/w.h\"\n#include \"../c/v.h\""}},
    /* Macros ask for headers. */
    {"#define HAS(name) __has_include(name)\n#if HAS(<v.h>) && HAS(<cstdint>) && "
     "!HAS(\"no.h\")\n#include <v.h>\n#endif",
     {0}},
    {"%:define NAME \"v.h\"\n#if __has_include(NAME)\n#include <v.h>\n#endif", {0}}};

START_TEST(headers_are_found_as_a_compiler_finds_them) {
    make_tree(trees[_i].files);
    expect_to_follow_edits(trees[_i].source);
}
END_TEST

START_TEST(a_given_header_can_wrap_another_of_its_name) {
    scratch_file("v.h", "#define V 70000");
    CONTAINS(ptx_of(CJ_PROGRAM(.source = "#include \"v.h\"\n#include <climits>\n__global__ void "
                                         "k(int *o) { *o = V + W + CHAR_BIT; }",
                               .include_paths = CJ_STRINGS(scratch_path("")),
                               CJ_HEADERS({.name = "v.h", .text = "#include_next \"v.h\""},
                                          {.name = "climits",
                                           .text = "#include_next <climits>\n#define W 100"}))),
             "70108");
    static const char *const by_macro[] = {"#define N <v.h>\n#include_next N",
                                           "#define N <v.h>\n#if __has_include_next(N)\n#endif"};
    for (size_t i = 0; i < COUNT(by_macro); i++) {
        REFUSED(CJ_PROGRAM(.source = "#include <v.h>\n__global__ void k() {}",
                           CJ_HEADERS({.name = "v.h", .text = by_macro[i]})),
                CJ_ERROR_COMPILE, "v.h(2)");
        CONTAINS(cj_last_compile_log(), "cj_write_out_the_next_headers_name");
    }
}
END_TEST

START_TEST(a_header_that_appears_is_noticed) {
    static const char *const questions[] = {"__has_include(NAME)", "HAS(<v.h>)",
                                            "__has_include_next(<v.h>)"};
    char source[256];
    snprintf(source, sizeof source,
             "#define NAME <v.h>\n#define HAS(name) __has_include(name)\n#if %s\n#error "
             "appeared\n#endif\n__global__ void k() {}",
             questions[_i]);
    make_tree((const char *[]){NULL});
    use_cache();
    const cj_program_desc *const desc =
        CJ_PROGRAM(.source = source, .include_paths = CJ_STRINGS("a"));
    OK(warm(desc));
    scratch_file("a/v.h", "");
    FAILS(warm(desc), CJ_ERROR_COMPILE, "appeared");
}
END_TEST

/* Shipped caches hold keys that are made from these digests, which are those of release 0.1.0. */
static const struct {
    const char *source;
    uint64_t digest;
} digests[] = {
    {"#include <x.h>\n#include \"a/w.h\"\n#define S \"b/v.h\"\n#include <stdint.h>",
     0xF7934AB4E07AA70F},
    {"#include \"a/w.h\"\n#include \"b/w.h\"\n#include <w.h>\n#include \"c/up/x.h\"",
     0x5D1A2D953E080F36},
    {"%:include <stdint.h>\n#inc\\\nlude <cuda_fp16.h>\n%:define S \"s\"\n#define T\\\nU \"s\"",
     0x93BF2BB80E36C5D2},
    {"#include_next <math.h>\n#if __has_include_next(<no.h>)\n#endif\n#include <cuda/std/cstdint>",
     0x9BDA398A6C199942},
    {"#define HAS(x) __has_include(x)\n#define S \"s\"\n#if HAS(<mma.h>)\n#endif",
     0xFF940816E0097428},
    {"#ifndef __has_include\n#define __has_include(x) 0\n#endif\n#define S \"a/x.h\"",
     0x3363820487C9C118},
    {"// a \\\n#include <x.h>\n# \\\n include /* b */ \\\n <v.h>\n#define S \"a\\\nb\" // \\ \n",
     0x79050D3E626C7F0D},
    {"#include <cstdint>\n#include <array>\nuint_fast32_t f() { assert(1); }", 0x77507943796C0EB8}};

START_TEST(sources_keep_their_digests) {
    make_tree((const char *[]){"a/w.h", "#pragma once\n#include \"x.h\"", "a/x.h", "#include <v.h>",
                               "b/v.h", "", "b/w.h", "-> ../a/w.h", "b/x.h", "-> ../a/x.h", "c/up",
                               "-> ../a", NULL});
    cj_arena arena = {0};
    cj_source source;
    OK(cj_source_copy(&arena,
                      CJ_PROGRAM(.path = scratch_file("k.cu", digests[_i].source),
                                 .defines = CJ_STRINGS("NDEBUG", "NAME=\"no.h\""),
                                 .include_paths = CJ_STRINGS("a", "b", "a")),
                      90, &source));
    ck_assert_uint_eq(source.digest.low, digests[_i].digest);
    ck_assert(source.cacheable);
    cj_arena_free(&arena);
}
END_TEST

/* libcu++ has types and limits of its own by these names. */
static const char *const fast_includes[] = {
    "#include <cstdint>\n#include <cuda/std/atomic>",
    "#include <cooperative_groups.h>\n#include <stdint.h>\n#include <cuda/std/cstdint>",
    "#include <cinttypes>\n#include <array>", "#include <complex>", "#include <cuda/std/cstdint>"};

START_TEST(fast_integers_are_the_hosts_beside_the_toolkits_headers) {
    char source[512];
    snprintf(
        source, sizeof source,
        "%s\nstatic_assert(sizeof(int_fast16_t) == %zu && sizeof(std::uint_fast16_t) == %zu && "
        "sizeof(::int_fast32_t) == %zu && cuda::std::uint_fast32_t(-1) == %juU, \"types\");\n"
        "static_assert(INT_FAST16_MAX == %jd && UINT_FAST32_MAX == %juU, \"limits\");\n"
        "__global__ void k() {}",
        fast_includes[_i], sizeof(int_fast16_t), sizeof(uint_fast16_t), sizeof(int_fast32_t),
        (uintmax_t)UINT_FAST32_MAX, (intmax_t)INT_FAST16_MAX, (uintmax_t)UINT_FAST32_MAX);
    OK(warm(CJ_PROGRAM(.source = source)));
    ck_assert_str_eq(logged, "");
}
END_TEST

START_TEST(libcu_is_read_only_for_sources_that_need_it) {
    static const char *const sources[] = {
        "#include <stdint.h>\n#include <cuda.h>\ntypedef uint_fast32_t word;",
        "#include <stdint.h>\n#include <cuComplex.h>",
        "#include <cuComplex.h>\ntypedef int int_fast32_t; typedef long int64_t;"};
    for (size_t i = 0; i < COUNT(sources); i++) {
        char source[256];
        snprintf(
            source, sizeof source,
            "%s\n#ifdef _LIBCUDACXX_CUDA_API_VERSION\n#error read\n#endif\n__global__ void k() {}",
            sources[i]);
        OK(create(CJ_PROGRAM(.source = source), &(cj_kernel *){NULL}));
    }
}
END_TEST

START_TEST(stand_ins_serve_everyday_code) {
    CONTAINS(ptx_of(CJ_PROGRAM(.source =
                                   "#include <cuda_runtime.h>\n#include <cmath>\n#include "
                                   "<complex>\n#include <algorithm>\nusing namespace std;\n"
                                   "__global__ void k(float *o, uint i, uint32_t j, std::size_t n) "
                                   "{ std::complex<float> z(o[i], o[j]); std::swap(o[0], o[n]);\n"
                                   "  *o = std::abs(std::exp(z)) + std::abs(*o) + sqrt(*o) + "
                                   "abs(z) + std::pow(z, 2.f).real(); }")),
             ".entry");
}
END_TEST

START_TEST(host_code_gets_advice) {
    REFUSED(CJ_PROGRAM(.source = "__global__ void k() {}\nvoid save() { fopen(\"x\", \"w\"); }"),
            CJ_ERROR_COMPILE, "CJ_COMPILER_NVCC");
    REFUSED(CJ_PROGRAM(.source = "__global__ void k() {}\nint main() { k<<<1, 1>>>(); }"),
            CJ_ERROR_COMPILE, "CJ_COMPILER_NVCC");
    REFUSED(CJ_PROGRAM(.source = "#include <iostream>\n__global__ void k() {}\n"
                                 "int main() { std::cout << 1; }"),
            CJ_ERROR_COMPILE, "CJ_COMPILER_NVCC");
    REFUSED(CJ_PROGRAM(.source = "#include <vector>\n__global__ void k() {}"), CJ_ERROR_COMPILE,
            "vector", "CJ_COMPILER_NVCC");
}
END_TEST

static const char *const headers[] = {
    "stdint.h",         "math.h",         "float.h", "cstdio",
    "cuda_runtime.h",   "cuda_fp16.h",    "limits",  "cooperative_groups.h",
    "cub/cub.cuh",      "cstdint",        "cmath",   "climits",
    "type_traits",      "algorithm",      "cassert", "cstddef",
    "stdlib.h",         "cstring",        "utility", "array",
    "cuda/std/cstdint", "cuda/std/cmath", "cuda.h",  "stdbool.h"};

START_TEST(standard_and_toolkit_headers_work_in_any_order) {
    char source[2048];
    char *out = source;
    /* Forwards, backwards, and shuffled by strides. */
    const size_t stride = (size_t[]){1, COUNT(headers) - 1, 7, 13}[_i];
    for (size_t i = 0; i < COUNT(headers); i++)
        out += sprintf(out, "#include <%s>\n",
                       headers[((size_t)_i * 8 + i * stride) % COUNT(headers)]);
    sprintf(out, "%s",
            "static_assert(std::is_same<uint64_t, cuda::std::uint64_t>::value && offsetof(int2, y) "
            "== 4, \"\");\n"
            "static_assert(FLT_MAX == std::numeric_limits<float>::max() && DBL_EPSILON == "
            "std::numeric_limits<double>::epsilon(), \"\");\n"
            "static_assert(INT_MIN == std::numeric_limits<int>::min() && UINT64_MAX == "
            "~UINT64_C(0), \"\");\n"
            "__global__ void k(float *o, __half h) { assert(o); std::array<float, 2> a = "
            "{INFINITY, NAN};\n"
            "  float x = std::max(std::sqrt(*o), (float)M_PI) + __half2float(h) + "
            "a[cooperative_groups::this_thread_block().thread_rank()];\n"
            "  *o = cub::BlockReduce<float, 32>().Sum(x); std::printf(\"%d\", std::isnan(x)); }");
    CONTAINS(ptx_of(CJ_PROGRAM(.source = source)), ".entry");
    ck_assert_str_eq(logged, "");
}
END_TEST

START_TEST(each_stand_in_compiles_alone) {
    static const char *const rest[] = {"stdint.h", "cinttypes", "cfloat",  "limits.h",   "cmath",
                                       "cstdlib",  "new",       "complex", "functional", "tuple"};
    for (size_t i = 0; i < COUNT(rest); i++) {
        char source[128];
        snprintf(source, sizeof source,
                 "#include <%s>\nusing namespace std; __global__ void k() {}", rest[i]);
        OK(create(CJ_PROGRAM(.source = source), &(cj_kernel *){NULL}));
    }
}
END_TEST

START_TEST(options_reach_the_compiler_and_the_assembler) {
    static const char source[] =
        "__global__ void k(float *o) { *o = __cplusplus / 100 * SCALE + sinf(o[1]); }";
    const char *const ptx =
        ptx_of(CJ_PROGRAM(.source = source,
                          .options = CJ_STRINGS("--use_fast_math", "-std=c++14", "-D", "SCALE=1")));
    CONTAINS(ptx, "sin.approx");
    CONTAINS(ptx, "0f44FBC000"); /* 2014 */
    cj_kernel *kernel = NULL;
    OK(create(
        CJ_PROGRAM(.source = source, .options = CJ_STRINGS("-DSCALE=1", "-Xptxas", "--nonsense")),
        &kernel));
    FAILS(cj_explain(kernel, NULL, 0, &(cj_report *){NULL}), CJ_ERROR_COMPILE, "nonsense");
    REFUSED(CJ_PROGRAM(.source = source, .options = CJ_STRINGS("--nonsense")), CJ_ERROR_COMPILE,
            "nonsense");
}
END_TEST

static const char *const modes[] = {"-G", "-lineinfo", "-std=c++14", "-std=c++20",
                                    "--maxrregcount=32"};

START_TEST(the_kernel_macros_work_under_options) {
    cj_kernel *kernel = NULL;
    OK(create(CJ_PROGRAM(.source = "extern __constant__ int w[], other[];\n__global__ void o(int "
                                   "*o) { *o = other[CJ_LEN(other)]; }\n"
                                   "__global__ void k(int *o) { *o = CJ_ROW(w, CJ_ROWS(w) - "
                                   "1)[CJ_ROW_LEN(w, 0)] + CJ_LEN(w); }",
                         .options = CJ_STRINGS(modes[_i])),
              &kernel));
    const int lengths[] = {1, 2};
    ck_assert_uint_eq(explain(kernel, BINDINGS(CJ_COUNT("w", 2, .form = CJ_FORM_ROWS,
                                                        .extents = lengths, .extent_size = 4)))
                          ->constant_count,
                      1);
    ck_assert_str_eq(logged, "");
}
END_TEST

/* Each header includes the next, and the last includes the first. */
static cj_status create_ring(size_t count, bool guarded) {
    cj_arena arena = {0};
    cj_file *const ring = cj_arena_alloc(&arena, count, sizeof *ring);
    for (size_t i = 0; i < count; i++)
        ring[i] = (cj_file){.name = cj_format(&arena, "h%zu.h", i),
                            .text = cj_format(&arena, "%s#include \"h%zu.h\"\n",
                                              guarded ? "#pragma once\n" : "", (i + 1) % count)};
    const cj_status status =
        create(CJ_PROGRAM(.source = "#include \"h0.h\"\n__global__ void k() {}", .headers = ring,
                          .header_count = count),
               &(cj_kernel *){NULL});
    cj_arena_free(&arena);
    return status;
}

START_TEST(includes_nest_256_deep_and_cycles_need_guards) {
    OK(create_ring(256, true));
    FAILS(create_ring(257, true), CJ_ERROR_LIMIT, "h256.h", "256 levels");
    FAILS(create_ring(2, false), CJ_ERROR_COMPILE, "includes itself");
}
END_TEST

START_TEST(sources_and_headers_may_have_128_mib_in_all) {
    enum { BYTES = 43 << 20 };
    char *const text = memset(calloc(BYTES + 1, 1), ' ', BYTES);
    REFUSED(CJ_PROGRAM(.source = text,
                       CJ_HEADERS({.name = "a.h", .text = text}, {.name = "b.h", .text = text})),
            CJ_ERROR_LIMIT, "kernel.cu", "128 MiB");
    free(text);
}
END_TEST

/* A start, and what is repeated after it on one line. */
static const char *const long_lines[][2] = {{"", "#include <"},
                                            {"", "#include < __has_include(\"a\")"},
                                            {"", "R\"\""},
                                            {"__constant__", " "},
                                            {"#include /*", "/ *"},
                                            {"#define S \"", "\\\""},
                                            {"", "#include \"a.h\""},
                                            {"#if ", "(<"},
                                            {"//", "\\\n//"},
                                            {"", "//\\\n#/*\n"},
                                            {"_", "\\\n_"},
                                            {"#", "\\\n"}};

/* Linear time is a small fraction of the bound, and quadratic time is many times it. */
START_TEST(long_lines_are_scanned_in_linear_time) {
    cj_arena arena = {0};
    cj_text text = {.arena = &arena};
    for (cj_text_add(&text, long_lines[_i][0]); text.length < 4 << 20;)
        cj_text_add(&text, long_lines[_i][1]);
    const clock_t start = clock();
    cj_mentions mentions = {.at = text.data, .unclosed = text.data};
    while (cj_scan_next(&mentions, &(cj_mention){0}))
        continue;
    ck_assert_ptr_null(cj_scan_constant(&(cj_declarations){.at = text.data}, &(size_t){0}));
    ck_assert(clock() - start < 10 * CLOCKS_PER_SEC);
    cj_arena_free(&arena);
}
END_TEST

const test_entry file_tests[] = {
    {&files_as_editors_save_them_give_the_same_code, COUNT(savings)},
    {&text_that_would_be_cut_short_is_refused, 1},
    {&headers_are_read_once_when_the_program_is_created, 1},
    {&only_real_directives_are_rewritten, 1},
    {&sources_share_a_declaration_through_a_header, 1},
    {&a_header_is_one_file_however_it_is_named, 1},
    {&every_spelling_of_an_include_is_followed, 2 * COUNT(spellings)},
    {&headers_are_found_as_a_compiler_finds_them, COUNT(trees)},
    {&a_given_header_can_wrap_another_of_its_name, 1},
    {&a_header_that_appears_is_noticed, 3},
    {&sources_keep_their_digests, COUNT(digests)},
    {&fast_integers_are_the_hosts_beside_the_toolkits_headers, COUNT(fast_includes)},
    {&libcu_is_read_only_for_sources_that_need_it, 1},
    {&stand_ins_serve_everyday_code, 1},
    {&host_code_gets_advice, 1},
    {&standard_and_toolkit_headers_work_in_any_order, 4},
    {&each_stand_in_compiles_alone, 1},
    {&options_reach_the_compiler_and_the_assembler, 1},
    {&includes_nest_256_deep_and_cycles_need_guards, 1},
    {&sources_and_headers_may_have_128_mib_in_all, 1},
    {&long_lines_are_scanned_in_linear_time, COUNT(long_lines)},
    {&the_kernel_macros_work_under_options, COUNT(modes)},
    {0},
};
