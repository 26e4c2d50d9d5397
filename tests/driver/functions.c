/* The module that kernels share if they take or call functions' addresses. */
#include "../support/programs.h"
#include "driver.h"

#include <unistd.h>

static const char objects[] =
    "extern __constant__ int w[]; __constant__ int bias = 100;\n"
    "struct base { __device__ virtual int f() const = 0; }; __device__ base *made;\n"
    "struct sum : base { __device__ int f() const override { return w[CJ_LEN(w) - 1] + bias; } };\n"
    "__global__ void make(int *) { made = new sum; }\n"
    "__global__ void k(int *o) { *o = made->f(); }\n"
    "__global__ void tiled(int *o) { __shared__ int t[CJ_LEN(w)]; t[*o] = 1; *o = t[w[0]]; }\n";

static const int w[20000] = {1, 2, 3};

static cj_status launch(cj_kernel *kernel, const cj_binding *bindings, size_t count) {
    return cj_launch(
        kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(NULL), .consts = bindings, .const_count = count));
}

START_TEST(one_module_serves_all_kernels_shapes_and_homes_and_outlasts_eviction) {
    open_engine(CJ_ENGINE(.max_variants = 1, .log = keep_log));
    cj_kernel *const use = make_kernel(objects, CJ_HOME_AUTO);
    OK(launch(kernel_named("make"), NULL, 0));
    for (size_t i = 0; i < COUNT(forced_homes); i++)
        OK(launch(use, BINDINGS(CJ_ARRAY("w", w, 1 + i, .home = forced_homes[i]))));
    OK(cj_program_set(program, BINDINGS(CJ_ARRAY("w", w, 3), CJ_VALUE("bias", 5))));
    OK(launch(use, NULL, 0));
    run_queued_work();
    ck_assert(fake->loads == 1 && fake->modules == 1 && fake->launch_count == 5);
    ck_assert_str_eq(logged, "");
    CONTAINS(constant_in(explain(use, NULL, 0), "w")->reason, "shared module");
    /* A kernel that has nothing to do with addresses keeps its own variants. */
    ck_assert_int_eq(constant_in(explain(kernel_named("tiled"), NULL, 0), "w")->home,
                     CJ_HOME_PARAMS);
}
END_TEST

static const char *const debug_options[] = {"-DNONE", "-lineinfo", "-G"};

/* Where NVRTC has seen no external name, it makes one up from the time in seconds. NVRTC 12 also
 * goes on numbering calls from one compile to the next, and a debugger's cubin holds the PTX. */
START_TEST(a_later_compile_gives_the_same_module) {
    open_engine(CJ_ENGINE(.log = keep_log));
    OK(cj_program_create(
        &program, engine,
        CJ_PROGRAM(.source = "namespace { struct B { __device__ virtual int f() { return 1; } };\n"
                             "struct D : B { __device__ int f() override { return 2; } }; }\n"
                             "static __device__ B *made;\n"
                             "static __global__ void make(int *) { made = new D; }\n"
                             "static __global__ void k(int *o) { *o = made->f(); }",
                   .options = CJ_STRINGS(debug_options[_i]))));
    OK(launch(kernel_named("make"), NULL, 0));
    sleep(1);
    OK(launch(kernel_named("k"), NULL, 0));
    ck_assert_int_eq(fake->modules, 1);
    ck_assert_str_eq(logged, "");
}
END_TEST

START_TEST(a_kernel_that_only_calls_needs_the_tables_of_every_function) {
    open_engine(NULL);
    FAILS(launch(make_kernel(objects, CJ_HOME_AUTO), NULL, 0), CJ_ERROR_UNBOUND, "\"w\"");
}
END_TEST

START_TEST(a_second_module_is_warned_of_once) {
    open_engine(CJ_ENGINE(.log = keep_log));
    OK(cj_program_create(&program, engine,
                         CJ_PROGRAM(.source = "__device__ int f() { return N; }\n"
                                              "__global__ void k(void **o) { *o = (void *)f; }",
                                    CJ_SCALARS(CJ_SCALAR("N", 1), CJ_SCALAR("UNUSED", 1)))));
    OK(launch(kernel_named("k"), NULL, 0));
    OK(launch(kernel_named("k"), BINDINGS(CJ_SCALAR("UNUSED", 2))));
    ck_assert(fake->modules == 1 && !*logged);
    for (int n = 2; n < 4; n++)
        OK(launch(kernel_named("k"), BINDINGS(CJ_SCALAR("N", n))));
    ck_assert_int_eq(fake->modules, 3);
    CONTAINS(logged, "second shared module");
    ck_assert_ptr_null(strstr(strstr(logged, "second shared") + 1, "second shared"));
}
END_TEST

#define SIZED_BY_W                                                       \
    "extern __constant__ int w[]; __device__ int f() { return 7; }\n"    \
    "__global__ void k(void **o) { *o = (void *)f; }\n"                  \
    "__global__ void tiled(void **o) { __shared__ void *t[CJ_LEN(w)];\n" \
    "  t[threadIdx.x] = (void *)f; __syncthreads(); *o = t[w[0]]; }\n"

START_TEST(a_kernel_needs_no_length_that_only_another_depends_on) {
    open_engine(CJ_ENGINE(.log = keep_log));
    cj_kernel *const kernel = make_kernel(SIZED_BY_W, CJ_HOME_AUTO);
    OK(launch(kernel_named("tiled"), BINDINGS(CJ_ARRAY("w", w, 3))));
    OK(launch(kernel, BINDINGS(CJ_ARRAY("w", w, 3))));
    ck_assert(fake->modules == 1 && !*logged);
    OK(launch(kernel, NULL, 0));
    CONTAINS(logged, "second shared module");
    FAILS(launch(kernel_named("tiled"), NULL, 0), CJ_ERROR_UNBOUND, "CJ_LEN");
}
END_TEST

START_TEST(all_need_such_a_length_if_a_kernel_calls_what_another_took) {
    open_engine(NULL);
    cj_kernel *const kernel =
        make_kernel(SIZED_BY_W "__global__ void use(int (**o)()) { (*o)(); }", CJ_HOME_AUTO);
    FAILS(launch(kernel, NULL, 0), CJ_ERROR_UNBOUND, "all of them");
}
END_TEST

START_TEST(a_variable_in_the_module_never_splits_silently) {
    open_engine(NULL);
    OK(cj_program_create(
        &program, engine,
        CJ_PROGRAM(.source = "__device__ int f() { return N; } __device__ int (*p)() = f;\n"
                             "__global__ void k(int *o) { *o = p(); p = nullptr; }",
                   CJ_SCALARS(CJ_SCALAR("N", 1)))));
    void *address = NULL;
    size_t bytes = 0;
    OK(cj_program_address(program, "p", &address, &bytes));
    OK(launch(kernel_named("k"), NULL, 0));
    ck_assert(address && bytes == 8 && fake->loads == 1);
    FAILS(launch(kernel_named("k"), BINDINGS(CJ_SCALAR("N", 2))), CJ_ERROR_UNSUPPORTED,
          "\"p\" may be");
}
END_TEST

/* No kernel writes it, so each module may have a copy, but only if the host does not either. */
START_TEST(a_variable_that_the_host_writes_never_splits_silently) {
    open_engine(NULL);
    OK(cj_program_create(
        &program, engine,
        CJ_PROGRAM(.source = "__device__ int f() { return N; } __device__ int g() { return 0; }\n"
                             "__device__ int (*p[2])() = {f, g};\n"
                             "__global__ void k(int *o) { *o = p[*o](); }",
                   CJ_SCALARS(CJ_SCALAR("N", 1)))));
    void *addresses[2];
    OK(cj_program_get(program, "p", addresses, sizeof addresses));
    const cj_binding second = CJ_VALUE("p", addresses[1]);
    if (_i == 0) {
        OK(cj_program_set_part(program, &second, 0));
        FAILS(launch(kernel_named("k"), BINDINGS(CJ_SCALAR("N", 2))), CJ_ERROR_UNSUPPORTED,
              "\"p\" may be");
        OK(cj_program_set_part(program, &second, 1));
    } else {
        OK(launch(kernel_named("k"), BINDINGS(CJ_SCALAR("N", 2))));
        FAILS(cj_program_set_part(program, &second, 0), CJ_ERROR_UNSUPPORTED, "\"p\" may be");
    }
    OK(launch(kernel_named("k"), NULL, 0));
}
END_TEST

static const char templates[] =
    "struct base { __device__ virtual int f() const = 0; }; static __device__ base *made;\n"
    "template <int N> struct of : base { __device__ int f() const { return N; } };\n"
    "template <int N> __global__ void make(int *) { made = new of<N>; }\n"
    "template <class T> __global__ void use(T *o) { *o = made->f(); }\n"
    "template <class T> __global__ void plain(T *o) { *o = 1; }";

START_TEST(a_cached_module_that_lacks_an_instance_is_not_used) {
    char folder[512];
    snprintf(folder, sizeof folder, "%s", scratch_path("cache"));
    OK(cj_engine_create(&engine, CJ_ENGINE(.cache_dir = folder, .log = keep_log)));
    make_program(templates, CJ_HOME_AUTO);
    OK(launch(kernel_named("make<3>"), NULL, 0));
    make_program(templates, CJ_HOME_AUTO);
    cj_kernel *const use = kernel_named("use<int>");
    OK(launch(kernel_named("make<3>"), NULL, 0));
    OK(launch(kernel_named("plain<int>"), NULL, 0));
    OK(launch(use, NULL, 0));
    ck_assert(fake->loads == 3 && !*logged);
}
END_TEST

static const char pinned[] =
    "extern __constant__ int w[]; __constant__ int bias = 100;\n"
    "__device__ int f() { const int *p = w, *b = &bias; asm(\"\" : \"+l\"(p), \"+l\"(b));\n"
    "  return __isGlobal(p) + __isGlobal(b) + *p + *b; }\n"
    "__device__ int (*chosen)() = f; __global__ void k(int *o) { *o = chosen(); }";

START_TEST(tables_that_stay_in_the_one_bank_are_each_launchs_own) {
    open_engine(NULL);
    cj_kernel *const kernel = make_sized_kernel(pinned, CJ_SIZING_ANY);
    enter_primary_context();
    for (int tag = 0; tag < 24; tag++) {
        const cj_binding bindings[] = {CJ_VALUE("w", tag), CJ_VALUE("bias", tag)};
        OK(cj_launch(kernel,
                     CJ_LAUNCH(ONE_THREAD, CJ_ARGS((CUdeviceptr)tag), .stream = new_stream(),
                               .consts = bindings, .const_count = (size_t)(1 + tag % 2))));
    }
    run_queued_work();
    ck_assert(fake->loads == 1 && fake->launch_count == 24);
    for (size_t i = 0; i < fake->launch_count; i++) {
        const int tag = *(const int *)fake->launches[i].params[0].data;
        ck_assert_int_eq(*ints_of(table_of(i, "w", SIZE_MAX)), tag);
        ck_assert_int_eq(*ints_of(table_of(i, "bias", SIZE_MAX)), tag % 2 ? tag : 100);
    }
    FAILS(launch(kernel, BINDINGS(CJ_ARRAY("w", w, COUNT(w)))), CJ_ERROR_LIMIT,
          "\"w\" has 80,000 bytes, and its module has 65,", "cannot move");
    OK(launch(kernel, BINDINGS(CJ_ARRAY("w", w, 1))));
    run_queued_work();
    ck_assert(fake->launch_count == 25 && ints_of(table_of(24, "w", SIZE_MAX))[1] == 0);
    begin_capture();
    FAILS(launch(kernel, BINDINGS(CJ_ARRAY("w", w, 1))), CJ_ERROR_UNSUPPORTED, "captured");
    replay_capture();
    destroy_graphs();
}
END_TEST

START_TEST(the_one_bank_is_filled_again_only_after_another_variants_launch) {
    open_engine(NULL);
    cj_kernel *const kernel = make_sized_kernel(pinned, CJ_SIZING_ANY);
    enter_primary_context();
    OK(cj_program_set(program, BINDINGS(CJ_ARRAY("w", w, 1))));
    OK(launch(kernel, NULL, 0));
    const uint64_t uploads = counters().uploads;
    const int waits = fake->event_waits;
    OK(launch(kernel, NULL, 0));
    ck_assert_int_eq(fake->event_waits, waits);
    OK(cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS(NULL), .stream = new_stream())));
    ck_assert_int_eq(fake->event_waits, waits + 1);
    ck_assert_uint_eq(counters().uploads, uploads);
    OK(launch(kernel, BINDINGS(CJ_ARRAY("w", w + 1, 2), CJ_VALUE("bias", 5))));
    OK(launch(kernel, NULL, 0));
    run_queued_work();
    ck_assert(fake->loads == 1 && fake->launch_count == 5);
    for (size_t i = 0; i < fake->launch_count; i++) {
        const int *const seen = ints_of(table_of(i, "w", SIZE_MAX));
        ck_assert(i == 3 ? seen[0] == 2 && seen[1] == 3 : seen[0] == 1 && seen[1] == 0);
        ck_assert_int_eq(*ints_of(table_of(i, "bias", SIZE_MAX)), i == 3 ? 5 : 100);
    }
}
END_TEST

static cj_status launch_tag(cj_kernel *kernel, cj_stream stream, int tag) {
    return cj_launch(kernel, CJ_LAUNCH(ONE_THREAD, CJ_ARGS((CUdeviceptr)tag), .stream = stream,
                                       CJ_CONSTS(CJ_VALUE("w", tag))));
}

static void expect_tags_in_order(size_t count) {
    run_queued_work();
    ck_assert_uint_eq(fake->launch_count, count);
    for (size_t i = 0; i < count; i++) {
        ck_assert_int_eq(*(const int *)fake->launches[i].params[0].data, (int)i);
        ck_assert_int_eq(*ints_of(table_of(i, "w", SIZE_MAX)), (int)i);
    }
}

START_TEST(the_one_bank_needs_no_event_until_a_second_stream_comes_which_waits_once) {
    open_engine(NULL);
    cj_kernel *const kernel = make_sized_kernel(pinned, CJ_SIZING_ANY);
    enter_primary_context();
    CUstream streams[] = {new_stream(), new_stream(), new_stream()};
    int tag = 0;
    OK(launch_tag(kernel, streams[2], tag++));
    const size_t records = fake->records;
    const int waits = fake->waits;
    OK(cj_kernel_occupancy(kernel, CJ_LAUNCH(CJ_CONSTS(CJ_VALUE("w", 0))),
                           &(cj_occupancy){.struct_size = sizeof(cj_occupancy)}));
    while (tag < 10)
        OK(launch_tag(kernel, streams[2], tag++));
    ck_assert(fake->records == records && fake->waits == waits);
    CU(cuStreamDestroy, streams[2]);
    for (; tag < 20; tag++)
        OK(launch_tag(kernel, streams[tag % 2], tag));
    ck_assert(fake->waits == waits + 1 && fake->context_waits == 0 && fake->strict_waits == 0);
    expect_tags_in_order(20);
}
END_TEST

START_TEST(the_one_bank_is_ordered_by_events_where_frees_do_not_wait) {
    fake->frees_do_not_wait = true;
    open_engine(NULL);
    cj_kernel *const kernel = make_sized_kernel(pinned, CJ_SIZING_ANY);
    enter_primary_context();
    CUstream streams[] = {new_stream(), new_stream()};
    for (int tag = 0; tag < 20; tag++)
        OK(launch_tag(kernel, streams[tag / 5 % 2], tag));
    expect_tags_in_order(20);
}
END_TEST

START_TEST(a_frozen_engine_never_waits_for_the_one_bank) {
    open_engine(NULL);
    cj_kernel *const kernel = make_sized_kernel(pinned, CJ_SIZING_ANY);
    enter_primary_context();
    CUstream second = new_stream();
    OK(launch_tag(kernel, NULL, 0));
    OK(cj_engine_freeze(engine, 1));
    FAILS(launch_tag(kernel, second, 1), CJ_ERROR_NOT_READY, "cj_warm");
    OK(launch_tag(kernel, NULL, 1));
    OK(cj_warm(kernel, CJ_WARM(CJ_CONSTS(CJ_VALUE("w", 0)), .stream = second)));
    const int waits = fake->waits;
    for (int tag = 2; tag < 10; tag++)
        OK(launch_tag(kernel, tag % 2 ? NULL : second, tag));
    ck_assert_int_eq(fake->waits, waits);
    expect_tags_in_order(10);
}
END_TEST

START_TEST(an_engine_that_only_compiles_checks_the_room_in_the_bank) {
    open_engine(CJ_ENGINE(.arch = "sm_90"));
    FAILS(launch(make_sized_kernel(pinned, CJ_SIZING_ANY), BINDINGS(CJ_ARRAY("w", w, COUNT(w)))),
          CJ_ERROR_LIMIT, "80,000 bytes");
}
END_TEST

/* No result can be seen here. CONSTJIT_FIRST_PROGRAM gives other seeds. */
START_TEST(generated_programs_launch_in_every_home_and_sizing) {
    const char *const first = getenv("CONSTJIT_FIRST_PROGRAM");
    const whole_program *const p =
        generate_program((unsigned)_i + (first ? (unsigned)strtoul(first, NULL, 10) : 0));
    program_results results;
    open_program_engine();
    for (unsigned way = 0; way < WAYS; way++)
        ck_assert_int_ge(run_program(p, way, &results), 0);
    close_program_engine();
}
END_TEST

/* ---- Linked programs ---- */

static cj_kernel *link_with(const char *variable) {
    char text[512];
    snprintf(text, sizeof text,
             ".version 8.0\n.target sm_75\n.address_size 64\n%s\n"
             ".visible .const .align 4 .u32 gain[2] = {2, 3};\n"
             ".visible .func (.param .b32 r) f() { .reg .b32 %%x, %%y;\n"
             "ld.const.u32 %%x, [gain + 4]; %s st.param.b32 [r], %%x; ret; }\n",
             variable, *variable ? "atom.global.add.u32 %y, [calls], 1;" : "");
    open_engine(NULL);
    OK(cj_program_create(&program, engine,
                         CJ_PROGRAM(.source = "extern __constant__ int gain[2];\n"
                                              "extern \"C\" __device__ int f();\n"
                                              "__global__ void k(int *o) { *o = f(); }",
                                    CJ_LINKS({.name = "lib.ptx", .text = text}))));
    return kernel_named("k");
}

START_TEST(a_constant_that_only_a_link_reads_keeps_its_initialiser) {
    cj_kernel *const kernel = link_with(_i ? ".visible .global .u32 calls = 1;" : "");
    OK(launch(kernel, BINDINGS(CJ_ARRAY("gain", w + 2, 2))));
    OK(launch(kernel, NULL, 0));
    OK(launch(kernel, BINDINGS(CJ_VALUE("gain", 7))));
    run_queued_work();
    EXPECT_TABLE(0, "gain", 1, 3, 0);
    EXPECT_TABLE(1, "gain", 1, 2, 3);
    EXPECT_TABLE(2, "gain", 1, 7, 3);
}
END_TEST

START_TEST(a_linked_program_with_no_variable_can_be_captured) {
    cj_kernel *const kernel = link_with("");
    OK(launch(kernel, BINDINGS(CJ_VALUE("gain", 5))));
    begin_capture();
    OK(launch(kernel, BINDINGS(CJ_VALUE("gain", 7))));
    replay_capture();
    run_queued_work();
    EXPECT_TABLE(1, "gain", 1, 7, 3);
    destroy_graphs();
}
END_TEST

const test_entry function_tests[] = {
    {&one_module_serves_all_kernels_shapes_and_homes_and_outlasts_eviction, 1},
    {&a_later_compile_gives_the_same_module, COUNT(debug_options)},
    {&a_kernel_that_only_calls_needs_the_tables_of_every_function, 1},
    {&a_second_module_is_warned_of_once, 1},
    {&a_kernel_needs_no_length_that_only_another_depends_on, 1},
    {&all_need_such_a_length_if_a_kernel_calls_what_another_took, 1},
    {&a_variable_in_the_module_never_splits_silently, 1},
    {&a_variable_that_the_host_writes_never_splits_silently, 2},
    {&a_cached_module_that_lacks_an_instance_is_not_used, 1},
    {&tables_that_stay_in_the_one_bank_are_each_launchs_own, 1},
    {&the_one_bank_is_filled_again_only_after_another_variants_launch, 1},
    {&the_one_bank_needs_no_event_until_a_second_stream_comes_which_waits_once, 1},
    {&the_one_bank_is_ordered_by_events_where_frees_do_not_wait, 1},
    {&a_frozen_engine_never_waits_for_the_one_bank, 1},
    {&an_engine_that_only_compiles_checks_the_room_in_the_bank, 1},
    {&a_constant_that_only_a_link_reads_keeps_its_initialiser, 2},
    {&a_linked_program_with_no_variable_can_be_captured, 1},
    {0},
};

const test_entry program_tests[] = {{&generated_programs_launch_in_every_home_and_sizing, 10}, {0}};
