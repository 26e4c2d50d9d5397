/* Whether real compiles read their tables uniformly, and what a report says of that. */
#include "../support/generated.h"
#include "host.h"

#define UNIFORM CJ_READS_UNIFORM
#define DIVERGENT CJ_READS_DIVERGENT
#define UNKNOWN CJ_READS_UNKNOWN
#define ROLLED "\n#pragma unroll 1\n"

/* In ints. The bank has room for it. */
enum { TOO_LARGE_TO_RIDE = 9000 };

static const char helpers[] =
    "extern __constant__ int w[]; __constant__ int v[64];\n"
    "__device__ __noinline__ int at(int i, int scale) { return w[i] * scale; }\n"
    "__device__ __noinline__ int twice(int i) { return 2 * i; }\n"
    "__device__ __noinline__ int lane() { return threadIdx.x % 32; }\n"
    "__device__ __noinline__ int deep(int i) { return i < 2 ? w[i] : deep(i - 1) * deep(i - 2); "
    "}\n";

static const struct {
    const char *body;
    cj_reads reads;
} cases[] = {
    {"s = w[3];", UNIFORM},
    {"s = w[n * blockIdx.x + blockDim.x];", UNIFORM},
    {"s = w[in[blockIdx.x]];", UNIFORM},
    {"s = w[v[n]];", UNIFORM},
    {"s = w[n > 3 ? n : in[1]];", UNIFORM},
    {"if (t >= n) return;" ROLLED "for (int i = 0; i < n; i++) s += w[i] * in[t + i];", UNIFORM},
    {"for (int i = 0; i < n; i++) if (in[t + i] > 0) s += w[i];", UNIFORM},
    {ROLLED "for (int i = 0; i < t; i++) s += w[i];", UNIFORM},
    {ROLLED "for (int i = 0; i < n; i++) if (w[i] > t) { s = i; break; }", UNIFORM},
    {"for (int j = t; j < n; j += gridDim.x)" ROLLED
     "for (int i = 0; i < n; i++) s += w[i] * in[j];",
     UNIFORM},
    {ROLLED "for (int j = 0; j < n; j++) {" ROLLED
            "for (int i = 0; i < t; i++) s += in[i]; s += w[j]; }",
     UNIFORM},
    {ROLLED "for (int i = 0; i < n; i++) s += sinf(w[i] * t);", UNIFORM},
    {"s = w[__any_sync(~0u, t > n)];", UNIFORM},
    {"s = at(n, t);", UNIFORM},
    {"s = w[twice(n)] + twice(t);", UNIFORM},
    {"s = deep(n);", UNIFORM},
    {"s = w[t];", DIVERGENT},
    {"s = w[(t * 2654435761u) >> 27];", DIVERGENT},
    {"s = w[in[t]];", DIVERGENT},
    {"s = w[v[t]];", DIVERGENT},
    {"s = w[(int)(in[t] * 0.37f)];", DIVERGENT},
    {"s = w[t > n ? n : in[1]];", DIVERGENT},
    {"s = w[0] + w[n] + w[t];", DIVERGENT},
    {"int i = n; if (in[t]) { out[0] = 1; i = in[0]; } s = w[i];", DIVERGENT},
    {"int i = 0;" ROLLED "while (in[i] < t) i++; s = w[i];", DIVERGENT},
    {ROLLED "for (int i = t; i < n; i += 32) s += w[i];", DIVERGENT},
    {"int j = 0;" ROLLED "for (int i = 0; i < n; i++) if (in[t + i]) s += w[j++];", DIVERGENT},
    {"int lo = 0, hi = n; while (lo < hi) { int m = (lo + hi) / 2; if (w[m] < t) lo = m + 1; else "
     "hi = m; } s = lo;",
     DIVERGENT},
    {"int i = 0; switch (t) { case 1: i = in[3]; break; case 2: i = in[9]; out[1] = 0; break; case "
     "3: i = 7; out[2] = 1; } s = w[i];",
     DIVERGENT},
    {"s = w[atomicAdd(out, 1)];", DIVERGENT},
    {"__shared__ int tile[64]; tile[t] = in[t]; __syncthreads(); s = w[tile[t ^ 1]];", DIVERGENT},
    {"s = at(t, n);", DIVERGENT},
    {"s = w[twice(t)];", DIVERGENT},
    {"s = w[lane()];", DIVERGENT},
    {"s = deep(t);", DIVERGENT},
    {"s = w[threadIdx.x / 16];", DIVERGENT},
    {"s = w[(threadIdx.x + 1) / 32];", DIVERGENT},
    {"s = w[threadIdx.x / 48];", DIVERGENT},
    {"s = w[threadIdx.x % 32];", DIVERGENT},
    {"s = w[threadIdx.x / 32 + threadIdx.x % 2];", DIVERGENT},
    {"s = at(threadIdx.y, n);", UNKNOWN},
    {"int own[8]; for (int i = 0; i < 8; i++) own[i] = in[i]; own[n] = 1; s = w[own[n / 2]];",
     UNKNOWN},
    {"*(const int **)in = w;", UNKNOWN},
    {"s = w[__shfl_sync(~0u, t, 0)];", UNKNOWN},
};

START_TEST(large_tables_with_divergent_or_unknown_reads_go_to_global_memory) {
    char source[2048];
    snprintf(source, sizeof source,
             "%s__global__ void k(int *out, const int *in, int n) {\n"
             "int t = blockIdx.x * blockDim.x + threadIdx.x, s = 0;\n%s\nout[t] = s; }",
             helpers, cases[_i].body);
    const cj_constant_report *const w = constant_in(
        explain(make_kernel(source, CJ_HOME_AUTO), BINDINGS(CJ_COUNT("w", TOO_LARGE_TO_RIDE))),
        "w");
    ck_assert_msg(w->reads == cases[_i].reads, "%s: %s", cj_reads_name(w->reads), cases[_i].body);
    ck_assert_int_eq(w->home == CJ_HOME_GLOBAL, cases[_i].reads != UNIFORM);
    ck_assert_int_eq(w->constant_loads, cases[_i].reads == UNIFORM);
}
END_TEST

START_TEST(a_small_divergent_table_rides_in_params_and_is_read_by_global_loads) {
    const cj_report *const report = explain(
        make_kernel(
            "extern __constant__ int w[]; __global__ void k(int *o) { *o = w[threadIdx.x]; }",
            CJ_HOME_AUTO),
        BINDINGS(CJ_COUNT("w", 64)));
    const cj_constant_report *const w = constant_in(report, "w");
    ck_assert(w->home == CJ_HOME_PARAMS && w->reads == DIVERGENT && !w->constant_loads);
    CONTAINS(report->ptx, "ld.global.nc");
}
END_TEST

/* A 32-bit address, and a register that hides the table's name. */
START_TEST(a_divergent_read_in_inline_assembly_assembles) {
    static const char *const reads[] = {
        ".reg .b32 at; mov.u32 at, w; add.u32 at, at, %1; ld.const.u32 %0, [at];",
        ".reg .b64 at; mov.u64 at, w; mad.wide.u32 at, %1, 1, at;"
        "{ .reg .b32 w; ld.const.u32 w, [at]; mov.u32 %0, w; }"};
    char source[512];
    snprintf(source, sizeof source,
             "__constant__ int w[64]; __global__ void k(int *o) {"
             "asm(\"{ %s }\" : \"=r\"(*o) : \"r\"(4 * threadIdx.x)); }",
             reads[_i]);
    const cj_report *const report =
        explain(make_kernel(source, CJ_HOME_AUTO), BINDINGS(CJ_COUNT("w", 64)));
    ck_assert_int_eq(constant_in(report, "w")->home, _i ? CJ_HOME_PARAMS : CJ_HOME_BANK);
}
END_TEST

/* On sm_90 such an argument moves the parameters on by 112 bytes. */
START_TEST(a_window_leaves_room_for_a_widely_aligned_argument) {
    cj_kernel *const kernel = make_sized_kernel(
        "extern __constant__ int w[]; struct alignas(128) Map { int v[32]; };\n"
        "__global__ void k(const __grid_constant__ Map m, int *o) { *o = w[m.v[0]]; }",
        CJ_SIZING_ANY);
    const cj_report *const report = explain(kernel, BINDINGS(CJ_COUNT("w", 64)));
    ck_assert_int_eq(constant_in(report, "w")->home, CJ_HOME_PARAMS);
    ck_assert_uint_le(report->param_bytes + 112, 32764);
}
END_TEST

START_TEST(an_any_length_table_is_reported_in_params_if_it_would_ride) {
    cj_kernel *const kernel = make_sized_kernel(
        "extern __constant__ int w[]; __global__ void k(int *o) { *o = w[*o]; }", CJ_SIZING_ANY);
    const cj_report *const report =
        explain(kernel, BINDINGS(CJ_COUNT("w", _i ? TOO_LARGE_TO_RIDE : 64)));
    const cj_constant_report *const w = constant_in(report, "w");
    ck_assert_int_eq(w->home, _i ? CJ_HOME_GLOBAL : CJ_HOME_PARAMS);
    ck_assert(report->any_length && w->reads == UNIFORM && !w->constant_loads);
    ck_assert_uint_eq(report->constant_count, 1);
}
END_TEST

static size_t count_in(const char *text, const char *part) {
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

START_TEST(one_divergent_field_leaves_a_structs_other_reads_in_the_constant_cache) {
    cj_kernel *const kernel = make_kernel(
        "struct config { float gain, lut[64], steps[35]; }; __constant__ config c;\n"
        "__global__ void k(float *o, int n) { *o = c.gain * c.lut[threadIdx.x] + c.steps[n]; }",
        CJ_HOME_AUTO);
    static const float settings[100];
    const cj_report *const report =
        explain(kernel, BINDINGS(CJ_BYTES("c", settings, sizeof settings)));
    ck_assert_int_eq(constant_in(report, "c")->home, CJ_HOME_PARAMS);
    ck_assert_uint_eq(count_in(report->ptx, "ld.global"), 1);
    /* The two arguments, and the two other fields. */
    ck_assert_uint_eq(count_in(report->ptx, "ld.param"), 4);
}
END_TEST

static const char *const warp_numbers[] = {"threadIdx.y", "threadIdx.z * *o", "threadIdx.x / 32",
                                           "threadIdx.x >> 6",
                                           "(int)(blockIdx.x * blockDim.x + threadIdx.x) / 32"};

START_TEST(a_read_by_warp_is_uniform_and_goes_through_the_data_cache) {
    char source[256];
    snprintf(source, sizeof source,
             "extern __constant__ int w[]; __global__ void k(int *o) { *o = w[%s]; }",
             warp_numbers[_i]);
    const bool is_large = _i % 2;
    const cj_report *const report =
        explain(make_kernel(source, CJ_HOME_AUTO),
                BINDINGS(CJ_COUNT("w", is_large ? TOO_LARGE_TO_RIDE : 32)));
    const cj_constant_report *const w = constant_in(report, "w");
    ck_assert_int_eq(w->home, is_large ? CJ_HOME_BANK : CJ_HOME_PARAMS);
    ck_assert(w->reads == UNIFORM && !w->constant_loads && !w->file);
    CONTAINS(report->ptx, is_large ? "cvta.const" : "cvta.param");
    ck_assert_ptr_null(strstr(report->ptx, "ld.const"));
}
END_TEST

START_TEST(a_report_has_the_line_of_a_divergent_read) {
    static const char *const options[][2] = {{NULL}, {"-lineinfo"}, {"-G"}};
    OK(cj_program_create(&program, engine,
                         CJ_PROGRAM(.name = "lut.cu", .options = options[_i],
                                    .source =
                                        "extern __constant__ int w[], u[], rows[];\n"
                                        "__device__ int look(int i) {\n"
                                        "    return w[i];\n"
                                        "}\n"
                                        "__global__ void k(int *o) {\n"
                                        "    int s = w[0] + u[blockIdx.x] + look(threadIdx.x);\n"
                                        "    *o = s + CJ_ROW_LEN(rows, threadIdx.x);\n}")));
    cj_kernel *kernel = NULL;
    OK(cj_program_kernel(program, "k", &kernel));
    const int offsets[] = {0, 1, 2};
    const cj_report *const report =
        explain(kernel, BINDINGS(CJ_COUNT("w", 64), CJ_COUNT("u", 4),
                                 CJ_RAGGED_FLAT("rows", offsets, offsets, 2)));
    ck_assert_str_eq(constant_in(report, "w")->file, "lut.cu");
    ck_assert_uint_eq(constant_in(report, "w")->line, 3);
    ck_assert_uint_eq(constant_in(report, "rows")->line, 7);
    ck_assert_int_eq(constant_in(report, "u")->reads, UNIFORM);
    ck_assert_ptr_null(constant_in(report, "u")->file);
    /* Debug code reads through generic addresses. */
    ck_assert_int_eq(constant_in(report, "u")->constant_loads, _i < 2);
}
END_TEST

START_TEST(a_report_has_registers_and_spills) {
    static const char source[] =
        "extern __constant__ float w[];\n__global__ void __launch_bounds__(1024, BLOCKS) k(float "
        "*o, int n) {\n"
        "  float x[48];\n#pragma unroll\n  for (int i = 0; i < 48; i++) x[i] = o[i * n + "
        "threadIdx.x];\n"
        "  while (n--)\n#pragma unroll\n    for (int i = 0; i < 48; i++) x[i] = x[i] * w[0] + x[(i "
        "+ 1) % 48];\n"
        "#pragma unroll\n  for (int i = 0; i < 48; i++) o[i] = x[i];\n}";
    const bool tight = _i % 2;
    cj_kernel *kernel = NULL;
    OK(cj_program_create(&program, engine,
                         CJ_PROGRAM(.source = source, .home = forced_homes[_i / 2],
                                    .defines = CJ_STRINGS(tight ? "BLOCKS=2" : "BLOCKS=1"))));
    OK(cj_program_kernel(program, "k", &kernel));
    const cj_report *const report = explain(kernel, BINDINGS(CJ_COUNT("w", 1)));
    ck_assert(tight ? report->registers > 16 && report->registers <= 32
                    : report->registers > 48 && report->registers <= 64);
    ck_assert_int_eq(report->spill_store_bytes > 0, tight);
    ck_assert_int_eq(report->spill_load_bytes > 0, tight);
    ck_assert_int_eq(report->stack_bytes > 0, tight);
}
END_TEST

/* The GPU's tests run these kernels, and hundreds more. */
START_TEST(generated_kernels_assemble_on_auto_and_in_global_memory) {
    const generated *const module = generate((unsigned)_i);
    cj_kernel *kernel = NULL;
    OK(cj_program_create(&program, engine,
                         CJ_PROGRAM(.source = module->source, .options = module->options)));
    OK(cj_program_kernel(program, "k", &kernel));
    for (int forced = 0; forced < 2; forced++) {
        const cj_home home = forced ? CJ_HOME_GLOBAL : CJ_HOME_AUTO;
        const cj_home homes[TABLES] = {home, home, home, home};
        cj_binding bindings[2 * TABLES];
        size_t count = generated_bindings(module, false, homes, bindings);
        count += generated_bindings(module, true, homes, bindings + count);
        const cj_report *const report = explain(kernel, bindings, count);
        for (const generated_table *table = module->tables; table < module->tables + TABLES;
             table++)
            if (table->divergent) {
                const cj_constant_report *const seen = constant_in(report, table->name);
                ck_assert(seen->home == CJ_HOME_GLOBAL ||
                          (!forced && seen->home == CJ_HOME_PARAMS));
                ck_assert(!seen->constant_loads);
            }
        if (forced && count == TABLES)
            ck_assert_ptr_null(strstr(report->ptx, "to.const"));
    }
}
END_TEST

const test_entry read_tests[] = {
    {&large_tables_with_divergent_or_unknown_reads_go_to_global_memory, COUNT(cases)},
    {&a_small_divergent_table_rides_in_params_and_is_read_by_global_loads, 1},
    {&a_divergent_read_in_inline_assembly_assembles, 2},
    {&a_window_leaves_room_for_a_widely_aligned_argument, 1},
    {&an_any_length_table_is_reported_in_params_if_it_would_ride, 2},
    {&one_divergent_field_leaves_a_structs_other_reads_in_the_constant_cache, 1},
    {&a_read_by_warp_is_uniform_and_goes_through_the_data_cache, COUNT(warp_numbers)},
    {&a_report_has_the_line_of_a_divergent_read, 3},
    {&a_report_has_registers_and_spills, 4},
    {&generated_kernels_assemble_on_auto_and_in_global_memory, 24},
    {0},
};
