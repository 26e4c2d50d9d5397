/* Batches whose items each fill the GPU, beside single launches of the any-length variant. */
#include <math.h>

#include "suite.h"

enum { FEW_ITEMS = 4, MOST_ITEMS = 32, ROUNDS = 21 };

typedef struct batch_item {
    suite_case c;
    float *out;
    const float *in;
    cj_arg args[3];
    cj_binding table;
} batch_item;

typedef struct large_batch {
    const suite_kernel *kernel;
    int length;
    size_t count;
    cj_program *program;
    cj_kernel *run;
    batch_item items[MOST_ITEMS];
    cj_launch_desc launches[MOST_ITEMS];
    double ratio, differing;
} large_batch;

/* Each item has its own share of the outputs, and a table that starts further on than the last. */
static void describe_item(large_batch *b, size_t index) {
    const int n = SUITE_OUTPUTS / (int)b->count;
    const size_t first = index * (size_t)n;
    batch_item *const item = &b->items[index];
    item->c = suite_case_of(b->kernel, b->length + (int)(index % 3), n);
    item->c.in += first;
    item->c.table += index * (size_t)b->kernel->floats;
    item->out = suite_outputs() + first;
    item->in = suite_inputs() + first;
    item->args[0] = (cj_arg){.data = &item->out, .size = sizeof item->out, .kind = CJ_KIND_POINTER};
    item->args[1] = (cj_arg){.data = &item->in, .size = sizeof item->in, .kind = CJ_KIND_POINTER};
    item->args[2] = (cj_arg){.data = &item->c.n, .size = sizeof item->c.n, .kind = CJ_KIND_SIGNED};
    item->table = suite_binding(b->kernel, &item->c);
    b->launches[index] =
        *CJ_LAUNCH(.grid = CJ_DIM(n / SUITE_BLOCK), .block = CJ_DIM(SUITE_BLOCK), .stream = stream,
                   .args = item->args, .arg_count = 3, .consts = &item->table, .const_count = 1);
}

static void launch_singly(void *argument) {
    const large_batch *const b = argument;
    for (size_t i = 0; i < b->count; i++)
        check(cj_launch(b->run, &b->launches[i]));
}

static void launch_together(void *argument) {
    const large_batch *const b = argument;
    check(cj_launch_batch(b->run, b->launches, b->count));
}

static void time_row(void *argument) {
    large_batch *const b = argument;
    if (!b->run)
        b->run = make_sized_kernel(suite_source(b->kernel, ""), "run", CJ_SIZING_ANY, &b->program);
    for (size_t i = 0; i < b->count; i++)
        describe_item(b, i);
    b->differing = (double)differing_outputs(SUITE_OUTPUTS, launch_singly, launch_together, b);
    for (size_t i = 0; i < b->count; i++)
        verify_outputs(b->kernel, &b->items[i].c, b->items[i].out);
    double us[2][ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++) {
        us[0][round] = time_launch(launch_singly, b);
        us[1][round] = time_launch(launch_together, b);
    }
    b->ratio = median_ratio(us[1], us[0], ROUNDS);
    add_figure("Launches", median(us[0], ROUNDS));
    add_figure("Batch", median(us[1], ROUNDS));
    add_figure("Batch / launches", b->ratio);
    add_figure("Differing", b->differing);
}

static const suite_kernel *kernel_named(const char *name) {
    for (const suite_kernel *kernel = suite; kernel < suite + suite_count; kernel++)
        if (strcmp(kernel->name, name) == 0)
            return kernel;
    give_up("the suite has no such kernel");
}

/* Returns how many outputs differed. */
static double run_kernel(const char *name, int length) {
    static const size_t counts[] = {FEW_ITEMS, MOST_ITEMS};
    large_batch b = {.kernel = kernel_named(name), .length = length};
    double differing = 0;
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
        label what;
        b.count = counts[i];
        b.ratio = b.differing = (double)NAN;
        snprintf(what, sizeof what, "%s, %d, %zu", name, length, b.count);
        attempt_row(what, time_row, &b);
        snprintf(what, sizeof what, "%s, %zu large items: a batch / single launches", name,
                 b.count);
        report_at_most(what, b.ratio, 1.10);
        differing += b.differing;
    }
    cj_program_destroy(b.program);
    return differing;
}

void bench_large_batches(void) {
    begin_suite();
    begin_table("large_batches", "Kernel, length, items",
                "Microseconds of GPU time for 2^25 outputs, shared among the items");
    double differing = run_kernel("polynomial", 12);
    differing += run_kernel("materials", 256);
    differing += run_kernel("FIR", 127);
    end_table();
    report_at_most("large items: outputs of a batch that differ from single launches'", differing,
                   0);
    end_suite();
}
