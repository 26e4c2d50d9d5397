/* The step of 240 bytes from several threads at once, each with a stream of its own. */
#include <math.h>
#include <pthread.h>

#include "step.h"

enum { MOST_THREADS = 8, STEPS = 4000, ROUNDS = 11 };
enum { BARE, EXACT, ADAPTIVE, METHODS };

typedef struct worker {
    pthread_t thread;
    CUstream stream;
    unsigned *out;
    cj_kernel *kernel; /* null for bare launches */
    double start, end;
} worker;

static worker workers[MOST_THREADS];
static pthread_barrier_t ready;
static CUcontext context;
static CUfunction by_hand;
static cj_kernel *kernels[METHODS];

static void bare(const worker *self, unsigned step) {
    unsigned *slot = self->out + step;
    raw_check(cu.cuLaunchKernel(by_hand, 1, 1, 1, STEP_THREADS, 1, 1, 0, self->stream,
                                (void *[]){&slot}, NULL),
              "launch");
}

static void *work(void *argument) {
    worker *const self = argument;
    unsigned arrays[ARRAYS][SMALL_WORDS] = {{0}};
    CU(cuCtxSetCurrent, context);
    CU(cuMemsetD8Async, (CUdeviceptr)self->out, 0, STEPS * sizeof *self->out, self->stream);
    check(cj_sync(engine, self->stream));
    pthread_barrier_wait(&ready);
    self->start = now_us();
    for (unsigned step = 0; step < STEPS; step++)
        if (self->kernel)
            small_step(self->kernel, self->stream, arrays, self->out, step);
        else
            bare(self, step);
    check(cj_sync(engine, self->stream));
    self->end = now_us();
    return NULL;
}

static void verify_results(const worker *w) {
    static unsigned results[STEPS];
    check(cj_download(engine, results, w->out, sizeof results, stream));
    for (unsigned step = 0; step < STEPS; step++)
        verify(results[step] == step_result(w->kernel ? step : 0),
               "a thread's step read the wrong values");
}

/* Thousands of launches a second, from the first thread's start to the end of the last one's wait.
 */
static double run_round(size_t method, unsigned threads) {
    verify(pthread_barrier_init(&ready, NULL, threads) == 0, "making a barrier");
    for (worker *w = workers; w < workers + threads; w++) {
        w->kernel = kernels[method];
        verify(pthread_create(&w->thread, NULL, work, w) == 0, "cannot start a thread");
    }
    for (const worker *w = workers; w < workers + threads; w++)
        pthread_join(w->thread, NULL);
    pthread_barrier_destroy(&ready);
    double start = workers[0].start;
    double end = workers[0].end;
    for (const worker *w = workers; w < workers + threads; w++) {
        verify_results(w);
        start = fmin(start, w->start);
        end = fmax(end, w->end);
    }
    return 1000.0 * threads * STEPS / (end - start);
}

static void run_adaptive(void *unused) {
    (void)unused;
    (void)run_round(ADAPTIVE, 1);
}

/* Bare launches all read the values of step 0. */
static CUmodule prepare_by_hand(void) {
    char source[512];
    const size_t words = SMALL_WORDS;
    snprintf(source, sizeof source, FIXED_STEP, words, words, words);
    CUmodule module = compile_by_hand(source);
    by_hand = function_in(module, "step");
    for (unsigned i = 0; i < ARRAYS; i++) {
        unsigned array[SMALL_WORDS] = {0};
        const char name[] = {"abc"[i], '\0'};
        renew(array, SMALL_WORDS, i);
        CU(cuMemcpyHtoDAsync, symbol_in(module, name), array, sizeof array, stream);
        check(cj_sync(engine, stream));
    }
    return module;
}

static void bench_thread_count(unsigned threads) {
    static const char *const columns[METHODS] = {"Bare", "Exact", "Adaptive"};
    double rates[METHODS][ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++)
        for (size_t method = 0; method < METHODS; method++)
            rates[method][round] = run_round(method, threads);
    add_row("%u", threads);
    for (size_t method = 0; method < METHODS; method++)
        add_figure(columns[method], median(rates[method], ROUNDS));
}

void bench_throughput(void) {
    CU(cuCtxGetCurrent, &context);
    for (worker *w = workers; w < workers + MOST_THREADS; w++)
        *w = (worker){.stream = new_stream(), .out = device_copy(NULL, STEPS * sizeof *w->out)};
    CUmodule module = prepare_by_hand();
    cj_program *programs[2];
    kernels[EXACT] = make_sized_kernel(UNSIZED_STEP, "step", CJ_SIZING_EXACT, &programs[0]);
    kernels[ADAPTIVE] = make_sized_kernel(UNSIZED_STEP, "step", CJ_SIZING_ADAPTIVE, &programs[1]);
    (void)run_round(EXACT, 1);
    heat(run_adaptive, NULL);

    begin_table("throughput", "Threads", "Thousands of launches a second, over all threads");
    bench_thread_count(1);
    bench_thread_count(4);
    bench_thread_count(MOST_THREADS);
    end_table();

    cj_program_destroy(programs[0]);
    cj_program_destroy(programs[1]);
    CU(cuModuleUnload, module);
    for (const worker *w = workers; w < workers + MOST_THREADS; w++) {
        CU(cuStreamDestroy, w->stream);
        check(cj_free(engine, w->out));
    }
}
