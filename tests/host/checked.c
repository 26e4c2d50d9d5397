/* What can be said of reads out of bounds, and of batches, without running anything. */
#include "../support/generated.h"
#include "host.h"

static const cj_report *report_for(const char *body, int checked) {
    char source[512];
    snprintf(source, sizeof source,
             "extern __constant__ int w[]; __constant__ float fixed[4];\n"
             "__global__ void k(int *o, int n) { %s; }",
             body);
    cj_program_destroy(program);
    OK(cj_program_create(&program, engine, CJ_PROGRAM(.source = source, .checked = checked)));
    return explain(kernel_named("k"), BINDINGS(CJ_COUNT("w", 6)));
}

static const struct {
    const char *body, *warning;
} fixed_reads[] = {{"*o = w[40]", "w[40], but that has 6 elements"},
                   {"*o = w[6]", "w[6]"},
                   {"*o = *(w - 1)", "w[-1]"},
                   {"*o = w[0] + *(fixed + 4)", "fixed[4], but that has 4 elements"},
                   {"*o = w[5] + w[n] + fixed[3]", NULL},
                   {"int4 v = ((const int4 *)w)[1]; *o = v.x + v.y", NULL},
                   {"*o = CJ_LEN(w) > 40 ? w[40] : w[0]", NULL}};

START_TEST(a_fixed_index_out_of_bounds_gets_a_warning) {
    const char *const warnings = report_for(fixed_reads[_i].body, 0)->warnings;
    if (!fixed_reads[_i].warning) {
        ck_assert_str_eq(warnings, "");
        return;
    }
    CONTAINS(warnings, fixed_reads[_i].warning);
    const int w[6] = {0};
    FAILS(cj_launch(kernel_named("k"),
                    CJ_LAUNCH(ONE_THREAD, CJ_ARGS(NULL, 0), CJ_CONSTS(CJ_ARRAY("w", w, 6)))),
          CJ_ERROR_UNAVAILABLE, "");
    CONTAINS(logged, fixed_reads[_i].warning);
}
END_TEST

START_TEST(only_a_checked_program_has_checks) {
    ck_assert_ptr_null(strstr(report_for("*o = w[n]", 0)->ptx, "cj$fault"));
    const cj_report *const report = report_for("*o = w[n]", 1);
    CONTAINS(report->ptx, "cj$fault");
    ck_assert(constant_in(report, "w")->checked);
    setenv("CONSTJIT_CHECKED", "1", 1);
    open_engine(CJ_ENGINE(.arch = "sm_90"));
    ck_assert(constant_in(report_for("*o = w[n]", 0), "w")->checked);
}
END_TEST

START_TEST(a_table_whose_address_gets_away_is_said_to_be_unchecked) {
    const cj_report *const report = report_for("((const int **)o)[1] = w; *o = fixed[n]", 1);
    ck_assert(!constant_in(report, "w")->checked && constant_in(report, "fixed")->checked);
    CONTAINS(report->warnings, "reads of \"w\" that are not checked");
    CONTAINS(report_for("*o = *(int *)((size_t)(w + 3) & -(size_t)n)", 1)->warnings, "not checked");
}
END_TEST

/* Only the assembler can tell that the rewritten PTX is well formed. */
START_TEST(generated_kernels_assemble_as_batches_and_with_checks) {
    const generated *const module = generate((unsigned)_i);
    cj_binding bindings[TABLES];
    const cj_home homes[TABLES] = {CJ_HOME_AUTO};
    for (int checked = 0; checked < 2; checked++) {
        cj_program_destroy(program);
        OK(cj_program_create(&program, engine,
                             CJ_PROGRAM(.source = module->source, .options = module->options,
                                        .defines = CJ_STRINGS("PLANTED"), .checked = checked)));
        OK(cj_program_set(program, bindings, generated_bindings(module, true, homes, bindings)));
        FAILS(cj_launch_batch(
                  kernel_named("k"),
                  CJ_LAUNCH(ONE_THREAD, CJ_ARGS(NULL, NULL, 0U), .consts = bindings,
                            .const_count = generated_bindings(module, false, homes, bindings)),
                  1),
              CJ_ERROR_UNAVAILABLE, "batch");
        ck_assert_msg(!strstr(logged, "item by item"), "%s", logged);
        if (!module->options[0] && !strstr(module->source, "volatile p") &&
            !strstr(module->source, "(pick<"))
            ck_assert_msg(!strstr(logged, "not checked"), "%s", logged);
    }
}
END_TEST

const test_entry checked_tests[] = {
    {&a_fixed_index_out_of_bounds_gets_a_warning, COUNT(fixed_reads)},
    {&only_a_checked_program_has_checks, 1},
    {&a_table_whose_address_gets_away_is_said_to_be_unchecked, 1},
    {&generated_kernels_assemble_as_batches_and_with_checks, 10},
    {0},
};
