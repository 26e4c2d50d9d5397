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

static void bench_home(cj_home home, const CUstream *streams) {
    static unsigned results[LAUNCHES];
    cj_program *program = NULL;
    cj_kernel *const kernel = make_kernel(source, "sum", home, &program);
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
    char what[96];
    snprintf(what, sizeof what, "wrong of %d launches, %d threads, %d streams, %s", LAUNCHES,
             THREADS, STREAMS, cj_home_name(home));
    report_at_most(what, wrong, 0);
    cj_program_destroy(program);
    check(cj_free(engine, out));
}

void bench_threads(void) {
    CUstream streams[STREAMS];
    for (size_t i = 0; i < STREAMS; i++)
        streams[i] = new_stream();
    bench_home(CJ_HOME_BANK, streams);
    bench_home(CJ_HOME_PARAMS, streams);
}
