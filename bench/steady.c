/* Builds, verifies and times one kernel with steady values. */
#include "steady.h"

#include <math.h>

enum { BLOCK = 256, ROUNDS = 9, LAUNCHES = 4, SLOW_US = 2000, SOURCE_BYTES = 4096 };
enum { FIXED, POINTER, STAGED, ADAPTIVE, VERSIONS };
static const char *const headings[VERSIONS] = {"Fixed", "Pointer", "Staged", "Adaptive"};

/* Compiled-in values let the compiler fold and fuse differently, which moves the last bits. */
static const double tolerance = 1e-5;

static const char struct_declaration[] = "__constant__ settings s;";
static const char table_declaration[] = "extern __constant__ float w[];";

typedef struct contest {
    const steady_case *c;
    void *out, *inputs[STEADY_INPUTS], *values; /* on the device */
    size_t input_count;
    uint32_t *expected, *found;
    CUmodule modules[ADAPTIVE];
    CUfunction functions[ADAPTIVE];
    CUevent events[2];
    cj_program *program;
    cj_kernel *kernel;
    double times[VERSIONS][ROUNDS];
    steady_result result;
} contest;

static bool exists(const contest *t, size_t which) {
    return which != STAGED || t->c->staged;
}

static bool has_table(const steady_case *c) {
    return strstr(c->source, table_declaration) != NULL;
}

static void *random_input(const steady_input *input, uint64_t state) {
    float *const values = malloc(input->count * sizeof *values);
    verify(values != NULL, "out of memory");
    for (size_t i = 0; i < input->count; i++) {
        state = state * UINT64_C(6364136223846793005) + 1;
        values[i] = input->low + (input->high - input->low) * ((float)(state >> 40) * 0x1p-24F);
    }
    void *const device = device_copy(values, input->count * sizeof *values);
    free(values);
    return device;
}

static void allocate(contest *t) {
    const steady_case *const c = t->c;
    for (; t->input_count < STEADY_INPUTS && c->inputs[t->input_count].count; t->input_count++)
        t->inputs[t->input_count] = random_input(&c->inputs[t->input_count], t->input_count + 1);
    t->out = device_copy(NULL, c->outputs * sizeof *t->found);
    t->values = device_copy(c->values, c->bytes);
    t->expected = malloc(c->outputs * sizeof *t->expected);
    t->found = malloc(c->outputs * sizeof *t->found);
    verify(t->expected && t->found, "out of memory");
    CU(cuEventCreate, &t->events[0], 0);
    CU(cuEventCreate, &t->events[1], 0);
}

/* Also after a failure, so it takes what there is. */
static void release(contest *t) {
    cj_program_destroy(t->program);
    for (size_t which = 0; which < ADAPTIVE; which++)
        if (t->modules[which])
            CU(cuModuleUnload, t->modules[which]);
    for (size_t i = 0; i < 2; i++)
        if (t->events[i])
            CU(cuEventDestroy, t->events[i]);
    for (size_t i = 0; i < STEADY_INPUTS; i++)
        check(cj_free(engine, t->inputs[i]));
    check(cj_free(engine, t->out));
    check(cj_free(engine, t->values));
    free(t->expected);
    free(t->found);
}

/* Only the constant changes: it gets its length, or becomes the kernel's last parameter. */
static void write_by_hand(const steady_case *c, size_t which, char source[SOURCE_BYTES]) {
    static const char *const table_heads[ADAPTIVE] = {
        [FIXED] = ") {",
        [POINTER] = ", const float *__restrict__ w) {",
        [STAGED] = ", const float4 *__restrict__ table) {\n"
                   "    __shared__ __align__(16) float w[CJ_LEN(w)];\n"
                   "    for (int i = 0; i < CJ_LEN(w) / 4; i += BLOCK)\n"
                   "        ((float4 *)w)[i + threadIdx.x] = table[i + threadIdx.x];\n"
                   "    __syncthreads();"};
    verify(which != STAGED || c->bytes % (16 * BLOCK) == 0,
           "the table is not whole turns to stage");
    const char *declared = struct_declaration;
    const char *fixed = struct_declaration;
    const char *head = which == FIXED ? ") {" : ", const settings &__restrict__ s) {";
    if (has_table(c)) {
        declared = table_declaration;
        fixed = "__constant__ float w[CJ_LEN(w)];";
        head = table_heads[which];
    }
    const char *const start = strstr(c->source, declared);
    verify(start && strstr(start, ") {"), "the source lacks its constant or its kernel");
    const char *const rest = start + strlen(declared);
    const char *const body = strstr(rest, ") {");
    const int length =
        snprintf(source, SOURCE_BYTES, "#define BLOCK %d\n#define CJ_LEN(w) %zu\n%.*s%s%.*s%s%s",
                 BLOCK, c->bytes / sizeof(float), (int)(start - c->source), c->source,
                 which == FIXED ? fixed : "", (int)(body - rest), rest, head, body + strlen(") {"));
    verify(length < SOURCE_BYTES, "the source is too long");
}

static const char *constant_name(const steady_case *c) {
    return has_table(c) ? "w" : "s";
}

static void build_by_hand(contest *t, size_t which) {
    char source[SOURCE_BYTES];
    write_by_hand(t->c, which, source);
    t->modules[which] = compile_by_hand(source);
    t->functions[which] = function_in(t->modules[which], "run");
    if (which == FIXED)
        CU(cuMemcpyHtoDAsync, symbol_in(t->modules[which], constant_name(t->c)), t->c->values,
           t->c->bytes, stream);
}

static void launch(contest *t, size_t which) {
    const unsigned blocks = (unsigned)((t->c->threads + BLOCK - 1) / BLOCK);
    if (which == ADAPTIVE) {
        const cj_arg args[1 + STEADY_INPUTS] = {{.data = &t->out, .size = sizeof(void *)},
                                                {.data = &t->inputs[0], .size = sizeof(void *)},
                                                {.data = &t->inputs[1], .size = sizeof(void *)}};
        check(cj_launch(t->kernel,
                        CJ_LAUNCH(.grid = CJ_DIM(blocks), .block = CJ_DIM(BLOCK), .stream = stream,
                                  .args = args, .arg_count = 1 + t->input_count)));
        return;
    }
    void *params[2 + STEADY_INPUTS] = {&t->out, &t->inputs[0], &t->inputs[1]};
    params[1 + t->input_count] = &t->values;
    raw_check(
        cu.cuLaunchKernel(t->functions[which], blocks, 1, 1, BLOCK, 1, 1, 0, stream, params, NULL),
        "launch");
}

static void launch_adaptive(void *argument) {
    launch(argument, ADAPTIVE);
}

/* Returns how many bytes it baked. */
static size_t build_adaptive(contest *t, double *seconds) {
    const steady_case *const c = t->c;
    const double start = now_us();
    t->kernel = make_sized_kernel(c->source, "run", CJ_SIZING_ADAPTIVE, &t->program);
    check(cj_program_set(t->program, &CJ_BYTES(constant_name(c), c->values, c->bytes), 1));
    const steady_work work = {
        .kernel = t->kernel, .bytes = c->bytes, .launch = launch_adaptive, .argument = t};
    *seconds = settle(&work) ? (now_us() - start) / 1e6 : (double)NAN;
    print_choice(c->name, &work);
    return baked_bytes(&work);
}

static void fetch_outputs(contest *t, size_t which, uint32_t *outputs) {
    const size_t bytes = t->c->outputs * sizeof *outputs;
    CU(cuMemsetD8Async, (CUdeviceptr)t->out, 0xFF, bytes, stream);
    launch(t, which);
    check(cj_download(engine, outputs, t->out, bytes, stream));
}

static double as_float(uint32_t bits) {
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return (double)value;
}

static void fetch_expected(contest *t) {
    fetch_outputs(t, FIXED, t->expected);
    for (size_t i = 0; i < t->c->outputs; i++)
        verify(t->c->integers ? t->expected[i] != UINT32_MAX : isfinite(as_float(t->expected[i])),
               "the baseline left an output unwritten, or not finite");
}

/* Returns how many outputs are within the tolerance, but do not have the baseline's bits. */
static size_t compare_outputs(contest *t, size_t which) {
    size_t differing = 0;
    fetch_outputs(t, which, t->found);
    for (size_t i = 0; i < t->c->outputs; i++) {
        if (t->found[i] == t->expected[i])
            continue;
        differing++;
        const double expected = as_float(t->expected[i]);
        if (!t->c->integers &&
            fabs(as_float(t->found[i]) - expected) <= tolerance * fmax(1, fabs(expected)))
            continue;
        label what;
        snprintf(what, sizeof what, "%s: output %zu has the bits %08x, but the baseline's are %08x",
                 headings[which], i, t->found[i], t->expected[i]);
        give_up(what);
    }
    return differing;
}

/* The first launch keeps the GPU busy while the others are queued. A slow one needs no help. */
static double time_version(contest *t, size_t which, bool slow) {
    const int launches = slow ? 1 : LAUNCHES;
    if (!slow)
        launch(t, which);
    CU(cuEventRecord, t->events[0], stream);
    for (int i = 0; i < launches; i++)
        launch(t, which);
    CU(cuEventRecord, t->events[1], stream);
    CU(cuEventSynchronize, t->events[1]);
    float ms = 0;
    CU(cuEventElapsedTime, &ms, t->events[0], t->events[1]);
    return (double)ms * 1000 / launches;
}

static void time_versions(contest *t) {
    for (size_t round = 0; round < ROUNDS; round++)
        for (size_t which = 0; which < VERSIONS; which++)
            if (exists(t, which))
                t->times[which][round] =
                    time_version(t, which, round > 0 && t->times[which][0] > SLOW_US);
}

static double ratio(const contest *t, size_t a, size_t b) {
    return median_ratio(t->times[a], t->times[b], ROUNDS);
}

static void compete(void *argument) {
    contest *const t = argument;
    double seconds = 0;
    allocate(t);
    const size_t baked = build_adaptive(t, &seconds);
    for (size_t which = 0; which < ADAPTIVE; which++)
        if (exists(t, which))
            build_by_hand(t, which);
    fetch_expected(t);
    for (size_t which = POINTER; which < ADAPTIVE; which++)
        if (exists(t, which))
            (void)compare_outputs(t, which);
    const size_t differing = compare_outputs(t, ADAPTIVE);
    time_versions(t);

    t->result.speed_up = fmin(ratio(t, FIXED, ADAPTIVE), ratio(t, POINTER, ADAPTIVE));
    if (exists(t, STAGED))
        t->result.over_staged = ratio(t, ADAPTIVE, STAGED);
    if (baked > 0)
        t->result.seconds = seconds;
    for (size_t which = 0; which < VERSIONS; which++)
        if (exists(t, which))
            add_figure(headings[which], median(t->times[which], ROUNDS));
    add_figure("Speed-up", t->result.speed_up);
    add_figure("Baked bytes", (double)baked);
    add_figure("Differing", (double)differing);
    add_figure("Seconds", seconds);
}

steady_result run_steady(const steady_case *c) {
    contest t = {.c = c, .result = {(double)NAN, (double)NAN, (double)NAN}};
    cj_engine *const earlier = begin_engine();
    attempt_row(c->name, compete, &t);
    release(&t);
    end_engine(earlier);
    return t.result;
}
