/* Many threads on a few streams, each launch with values of its own. */
#include <pthread.h>

#include "bench.h"

enum { THREADS = 8, STREAMS = 4, LAUNCHES = 20000, WORDS = 20 };

static const char source[] = "extern __constant__ unsigned a[], b[], c[];\n"
                             "__global__ void sum(unsigned *out) {\n"
                             "    *out = 0;\n"
                             "    for (int i = 0; i < CJ_LEN(a); i++) *out += a[i] + b[i] + c[i];\n"
                             "}\n";

typedef struct worker {
    pthread_t thread;
    cj_kernel *kernel;
    const CUstream *streams;
    unsigned *out;
    unsigned first;
} worker;

static void *work(void *argument) {
    const worker *const self = argument;
    for (unsigned launch = self->first; launch < self->first + LAUNCHES / THREADS; launch++) {
        unsigned values[WORDS];
        for (size_t i = 0; i < WORDS; i++)
            values[i] = launch + 1;
        check(cj_launch(
            self->kernel,
            CJ_LAUNCH(.grid = CJ_DIM(1), .block = CJ_DIM(1),
                      .stream = self->streams[launch % STREAMS], CJ_ARGS(self->out + launch),
                      CJ_CONSTS(CJ_ARRAY("a", values, WORDS), CJ_ARRAY("b", values, WORDS),
                                CJ_ARRAY("c", values, WORDS)))));
    }
    return NULL;
}

static int count_wrong(cj_kernel *kernel, const CUstream *streams) {
    static unsigned results[LAUNCHES];
    unsigned *const out = device_copy(NULL, sizeof results);
    worker workers[THREADS];
    for (unsigned i = 0; i < THREADS; i++) {
        workers[i] = (worker){
            .kernel = kernel, .streams = streams, .out = out, .first = i * (LAUNCHES / THREADS)};
        verify(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0,
               "cannot start a thread");
    }
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(workers[i].thread, NULL);
    for (size_t i = 0; i < STREAMS; i++)
        check(cj_sync(engine, streams[i]));
    check(cj_download(engine, results, out, sizeof results, stream));
    int wrong = 0;
    for (unsigned launch = 0; launch < LAUNCHES; launch++)
        wrong += results[launch] != 3 * WORDS * (launch + 1);
    check(cj_free(engine, out));
    return wrong;
}

static void report(const char *version, int wrong) {
    char what[96];
    snprintf(what, sizeof what, "wrong of %d launches, %d threads, %d streams, %s", LAUNCHES,
             THREADS, STREAMS, version);
    report_at_most(what, wrong, 0);
}

typedef struct adaptive_run {
    cj_kernel *kernel;
    const CUstream *streams;
    int wrong;
} adaptive_run;

static void run_adaptive(void *argument) {
    adaptive_run *const run = argument;
    run->wrong += count_wrong(run->kernel, run->streams);
}

void bench_threads(void) {
    static const cj_home homes[] = {CJ_HOME_BANK, CJ_HOME_PARAMS, CJ_HOME_GLOBAL};
    CUstream streams[STREAMS];
    for (size_t i = 0; i < STREAMS; i++)
        streams[i] = new_stream();
    cj_program *program = NULL;
    for (size_t i = 0; i < sizeof homes / sizeof *homes; i++) {
        report(cj_home_name(homes[i]),
               count_wrong(make_kernel(source, "sum", homes[i], &program), streams));
        cj_program_destroy(program);
    }
    /* Wrong launches count while the shape heats up, too. */
    adaptive_run run = {make_sized_kernel(source, "sum", CJ_SIZING_ADAPTIVE, &program), streams, 0};
    heat(run_adaptive, &run);
    run_adaptive(&run);
    report("adaptive", run.wrong);
    cj_program_destroy(program);
}
