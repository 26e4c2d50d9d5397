/* Variants that know only an upper bound for a table. The tuner alone asks for them, so these
 * tests write their own specs. */
#include "host.h"
#include "launch/launch.h"

#define ROLLED "\n#pragma unroll 1\n"

#define BY_HAND(before)                                                                       \
    "asm volatile(\"{ .reg .b64 at; .reg .b32 i, v; .reg .pred p; mov.u64 at, w; mov.u32 i, " \
    "0;" before                                                                               \
    "{ AGAIN: ld.const.u32 v, [at]; add.u32 %0, %0, v; add.s64 at, at, 4; add.u32 i, i, 1;"   \
    "setp.lt.u32 p, i, %1; @p bra AGAIN; } }\" : \"+r\"(s) : \"r\"(n), \"r\"(w[0]));"

enum { BOUND = 256 };

static cj_kernel *kernel;
static cj_arena arena;

/* Warming teaches the program the name `w`, which so gets the id 0. */
static void prepare(const char *body) {
    char source[1024];
    snprintf(source, sizeof source,
             "extern __constant__ int w[];\n__global__ void k(int *o, int n) {\n"
             "int s = threadIdx.x;\n%s\no[threadIdx.x] = s; }",
             body);
    kernel = make_sized_kernel(source, CJ_SIZING_ANY);
    OK(cj_warm(kernel, CJ_WARM(CJ_CONSTS(CJ_COUNT("w", 1)))));
}

static const cj_spec *spec_for(cj_length length, cj_home home, uint32_t bytes) {
    cj_spec *const spec = cj_arena_alloc(&arena, 1, cj_spec_bytes(1));
    ck_assert_ptr_nonnull(spec);
    *spec = (cj_spec){.kernel = kernel->id, .count = 1};
    spec->tables[0] = (cj_spec_table){.bytes = bytes, .length = length, .home = home};
    return spec;
}

static cj_built build(const cj_spec *spec) {
    cj_request request;
    cj_built built = {0};
    OK(cj_program_request(&arena, program, "k", spec, NULL, &request));
    OK(cj_compile(&arena, &request, &built));
    ck_assert(cj_image_is_sound(built.image, built.image->bytes, spec));
    return built;
}

static const struct {
    const char *body;
    bool is_peeled;
} loops[] = {
    {"for (int i = 0; i < CJ_LEN(w); i++) s = s * 3 + w[i];", true},
    {"for (int i = CJ_LEN(w) - 1; i >= 0; i--) s = s * 3 + w[i];", true},
    {"for (int i = 0; i < CJ_LEN(w); i += 2) s = s * 3 + w[i];", true},
    {ROLLED "for (int i = 0; i < n; i++) o[i] = s = s * 3 + w[i];", true},
    /* Threads could be in different copies of these. */
    {ROLLED "for (int i = 0; i < n; i++) { o[i] = s = s * 3 + w[i]; __syncthreads(); }", false},
    {ROLLED "for (int i = 0; i < n; i++) s = __shfl_xor_sync(~0u, s, 1) + w[i];", false},
    {ROLLED "for (int i = 0; i < n; i++) s = __ballot_sync(~0u, s & 1) + w[i];", false},
    /* Neither the next address nor the number of turns is known. */
    {ROLLED "for (int i = 0; i < n; i++) s = w[s];", false},
    {ROLLED "for (int i = 0; w[i] != s; i++) o[i] = i;", false},
    /* Peeled code could mean the wrong one of two things with one name. */
    {"asm volatile(\"{ .reg .b32 w; mov.b32 w, 1; }\");"
     "for (int i = 0; i < CJ_LEN(w); i++) s = s * 3 + w[i];",
     false},
    {BY_HAND(""), true},
    {BY_HAND("AGAIN: add.u32 %0, %0, 7;"), false},
};

START_TEST(a_loop_is_peeled_only_if_it_counts_and_each_thread_runs_it_alone) {
    prepare(loops[_i].body);
    const cj_built built = build(spec_for(CJ_LENGTH_BOUNDED, CJ_HOME_PARAMS, BOUND));
    CONTAINS(built.ptx, ".param .align 16 .b8 w[256]");
    ck_assert_msg((strstr(built.ptx, "[w+120]") != NULL) == loops[_i].is_peeled, "%s",
                  loops[_i].body);
    ck_assert_ptr_null(strstr(built.ptx, "[w+256]"));
    ck_assert_ptr_null(strstr(built.ptx, "ld.const"));
    cj_arena_free(&arena);
}
END_TEST

START_TEST(a_bounded_table_in_shared_memory_is_copied_only_as_far_as_it_goes) {
    prepare(loops[0].body);
    const cj_built built = build(spec_for(CJ_LENGTH_BOUNDED, CJ_HOME_SHARED, BOUND));
    CONTAINS(built.ptx, ".shared .align 16 .b8 w[256]");
    ck_assert_ptr_null(strstr(built.ptx, "ld.const"));
    const cj_image_size *const sizes = cj_image_at(built.image, built.image->sizes);
    size_t counts = 0;
    for (uint32_t i = 0; i < built.image->size_count; i++)
        counts += sizes[i].kind == CJ_SIZE_BYTES;
    ck_assert_uint_eq(counts, 1);
    ck_assert(cj_image_window(built.image) && cj_image_globals(built.image)->rides);
    cj_arena_free(&arena);
}
END_TEST

START_TEST(a_bounded_image_is_not_sound_for_longer_tables) {
    const cj_home home = _i ? CJ_HOME_SHARED : CJ_HOME_PARAMS;
    prepare(loops[0].body);
    const cj_image *const image = build(spec_for(CJ_LENGTH_BOUNDED, home, BOUND)).image;
    ck_assert(!cj_image_is_sound(image, image->bytes, spec_for(CJ_LENGTH_ANY, CJ_HOME_AUTO, 0)));
    ck_assert(!cj_image_is_sound(image, image->bytes, spec_for(CJ_LENGTH_EXACT, home, 2 * BOUND)));
    if (home == CJ_HOME_PARAMS)
        ck_assert(
            !cj_image_is_sound(image, image->bytes, spec_for(CJ_LENGTH_BOUNDED, home, 2 * BOUND)));
    cj_arena_free(&arena);
}
END_TEST

START_TEST(each_bound_and_home_has_its_own_entry_on_disk) {
    enum { SPECS = 4 };
    for (int run = 0; run < 2; run++) {
        reopen_with_cache();
        prepare(loops[0].body);
        const cj_spec *const specs[SPECS] = {spec_for(CJ_LENGTH_EXACT, CJ_HOME_PARAMS, 64),
                                             spec_for(CJ_LENGTH_BOUNDED, CJ_HOME_PARAMS, 64),
                                             spec_for(CJ_LENGTH_BOUNDED, CJ_HOME_SHARED, 64),
                                             spec_for(CJ_LENGTH_BOUNDED, CJ_HOME_SHARED, 128)};
        for (size_t i = 0; i < SPECS; i++) {
            cj_variant *variant = NULL;
            OK(cj_variant_get(&engine->variants, kernel, specs[i], NULL, CJ_FROM_ANYWHERE, &variant,
                              NULL));
            cj_variant_release(&engine->variants, variant);
        }
        ck_assert_uint_eq(counters().compiles, run ? 0 : 1 + SPECS);
        ck_assert_uint_eq(counters().cached, run ? 1 + SPECS : 0);
    }
    cj_arena_free(&arena);
}
END_TEST

const test_entry bounded_tests[] = {
    {&a_loop_is_peeled_only_if_it_counts_and_each_thread_runs_it_alone, COUNT(loops)},
    {&a_bounded_table_in_shared_memory_is_copied_only_as_far_as_it_goes, 1},
    {&a_bounded_image_is_not_sound_for_longer_tables, 2},
    {&each_bound_and_home_has_its_own_entry_on_disk, 1},
    {0},
};
