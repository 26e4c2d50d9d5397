/* Runs a kernel that reads one element too many as a checked program, and prints the report. */
#include <constjit.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TERMS = 5, THREADS = 32 };

/* The loop's <= should be <. */
static const char source[] = "extern __constant__ int terms[];\n"
                             "__global__ void sum(int *out) {\n"
                             "    int total = 0;\n"
                             "    for (int i = 0; i <= CJ_LEN(terms); i++)\n"
                             "        total += terms[i];\n"
                             "    out[threadIdx.x] = total;\n"
                             "}\n";

/* The launch binds all but the last. */
static const int terms[TERMS + 1] = {3, 1, 4, 1, 5, 1000};

static void check(cj_status status) {
    if (status != CJ_OK) {
        fprintf(stderr, "%s\n", cj_last_error());
        exit(EXIT_FAILURE);
    }
}

/* A read outside the table gives zero, so it adds nothing. */
static bool are_right(const int totals[THREADS]) {
    int expected = 0;
    for (int i = 0; i < TERMS; i++)
        expected += terms[i];
    bool right = true;
    for (int t = 0; t < THREADS; t++)
        right &= totals[t] == expected;
    return right;
}

int main(void) {
    cj_engine *engine = NULL;
    cj_program *program = NULL;
    cj_kernel *sum = NULL;
    int *out = NULL;
    int totals[THREADS];
    check(cj_engine_create(&engine, NULL));
    check(cj_program_create(
        &program, engine,
        CJ_PROGRAM(.source = source, .name = "sum.cu", .sizing = CJ_SIZING_ANY, .checked = 1)));
    check(cj_program_kernel(program, "sum", &sum));
    check(cj_alloc(engine, sizeof totals, (void **)&out));
    check(cj_launch(sum, CJ_LAUNCH(.grid = CJ_DIM(1), .block = CJ_DIM(THREADS), CJ_ARGS(out),
                                   CJ_CONSTS(CJ_ARRAY("terms", terms, TERMS)))));

    /* The next wait has the report. It comes once, and the engine goes on working. */
    const cj_status status = cj_sync(engine, NULL);
    const bool reported = status == CJ_ERROR_RANGE && strstr(cj_last_error(), "terms[5]") != NULL;
    puts(status == CJ_OK ? "Nothing was reported." : cj_last_error());
    check(cj_download(engine, totals, out, sizeof totals, NULL));

    check(cj_free(engine, out));
    cj_program_destroy(program);
    cj_engine_destroy(engine);
    const bool right = reported && are_right(totals);
    puts(right ? "That read gave zero, and all totals match the CPU."
               : "The report or some totals are WRONG.");
    return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
