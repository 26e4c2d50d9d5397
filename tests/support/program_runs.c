/* Runs a generated program through constjit. */
#include "programs.h"

typedef struct run {
    const whole_program *p;
    unsigned way;
    cj_kernel *kernels[PROGRAM_KERNELS];
    void *given;
} run;

static char *out;
static void *slots;
static char warning[512];

static void note_warning(void *user, cj_log_level level, const char *message) {
    (void)user;
    if (level == CJ_LOG_WARNING && strstr(message, "shared module"))
        snprintf(warning, sizeof warning, "%s", message);
}

void open_program_engine(void) {
    if (engine)
        close_engine();
    open_engine(CJ_ENGINE(.max_variants = 4, .cache_dir = scratch_path("cache"),
                          .max_cache_bytes = 8 << 20, .log = note_warning));
    OK(cj_alloc(engine, sizeof(program_results) + SLOT_BYTES, &slots));
    out = (char *)slots + SLOT_BYTES;
}

void close_program_engine(void) {
    OK(cj_free(engine, slots));
    close_engine();
}

/* Tables that the generator knows to be unfit for the forced home stay on auto. */
static cj_home home_of(const run *r, size_t table) {
    const bool unfit = r->way == CJ_HOME_PARAMS || (r->way == CJ_HOME_GLOBAL && r->p->pins);
    return r->way >= WAY_ANY || (unfit && table >= 2) ? CJ_HOME_AUTO : (cj_home)r->way;
}

static size_t bind(const run *r, unsigned round, bool stored, cj_binding *bindings) {
    size_t count = 0;
    for (size_t i = 0; i < PROGRAM_TABLES; i++) {
        const program_table *const table = &r->p->tables[i];
        if (table->given > 0 && table->stored == stored)
            bindings[count++] = CJ_ARRAY(table->name, table->values[round],
                                         table->unsized ? length_in(table, round) : table->given,
                                         .home = home_of(r, i));
    }
    return count;
}

static cj_status run_round(const run *r, unsigned round) {
    cj_binding bindings[PROGRAM_TABLES];
    cj_status status = cj_program_set(program, bindings, bind(r, round, true, bindings));
    const size_t count = bind(r, round, false, bindings);
    for (size_t i = 0; status == CJ_OK && i < PROGRAM_KERNELS; i++) {
        /* So the rounds run on any length, then exact, and then on any length again. */
        if (r->way == WAY_ADAPTIVE && round == 1)
            status = cj_warm(r->kernels[i], CJ_WARM(.consts = bindings, .const_count = count));
        char *const part = out + (round * PROGRAM_KERNELS + i) * sizeof(unsigned[PROGRAM_THREADS]);
        if (status == CJ_OK)
            status = cj_launch(r->kernels[i],
                               CJ_LAUNCH(.grid = CJ_DIM(1), .block = CJ_DIM(PROGRAM_THREADS),
                                         CJ_ARGS((void *)part, slots, r->given, round),
                                         .consts = bindings, .const_count = count));
    }
    return status;
}

static cj_status start(run *r) {
    static const cj_sizing sizings[WAYS] = {
        [WAY_ANY] = CJ_SIZING_ANY, [WAY_ADAPTIVE] = CJ_SIZING_ADAPTIVE};
    static const char zeros[SLOT_BYTES];
    const bool for_unbound = r->way == CJ_HOME_BANK || (r->way == CJ_HOME_GLOBAL && !r->p->pins);
    cj_program_destroy(program);
    OK(cj_upload(engine, slots, zeros, sizeof zeros, NULL));
    OK(cj_program_create(&program, engine,
                         CJ_PROGRAM(.source = r->p->source, .options = r->p->options,
                                    .sizing = sizings[r->way],
                                    .home = for_unbound ? (cj_home)r->way : CJ_HOME_AUTO)));
    cj_status status = CJ_OK;
    for (size_t i = 0; status == CJ_OK && i < PROGRAM_KERNELS; i++)
        status = cj_program_kernel(program, program_kernels[i], &r->kernels[i]);
    /* Here the host asks before any kernel has loaded the module, and elsewhere after. */
    if (status == CJ_OK && r->p->gives && r->way != CJ_HOME_AUTO) {
        cj_binding bindings[PROGRAM_TABLES];
        OK(cj_program_set(program, bindings, bind(r, 0, true, bindings)));
        status = cj_warm(r->kernels[0],
                         CJ_WARM(.consts = bindings, .const_count = bind(r, 0, false, bindings)));
    }
    return status == CJ_OK && r->p->gives
               ? cj_program_get(program, "chosen", &r->given, sizeof r->given)
               : status;
}

/* The compiler may turn any pointer into a generic one, which keeps its table out of params. */
static bool is_fair(const run *r, cj_status status) {
    return status == CJ_ERROR_UNSUPPORTED && strstr(cj_last_error(), "cannot move") &&
           (r->way == CJ_HOME_PARAMS ||
            (r->p->pins && (r->way == CJ_HOME_GLOBAL || r->way == WAY_ANY)));
}

int run_program(const whole_program *p, unsigned way, program_results *results) {
    run r = {.p = p, .way = way};
    const unsigned rounds = way == CJ_HOME_AUTO || way >= WAY_ANY ? ROUNDS : ROUNDS - 1;
    warning[0] = '\0';
    cj_status status = start(&r);
    for (unsigned round = 0; status == CJ_OK && round < rounds; round++)
        status = run_round(&r, round);
    if (status == CJ_OK)
        status = cj_download(engine, results->out, out, sizeof results->out, NULL);
    if (status == CJ_OK)
        status = cj_program_get(program, "total", &results->total, sizeof results->total);
    if (status == CJ_OK && !*warning)
        return (int)rounds;
    if (is_fair(&r, status))
        return 0;
    fprintf(stderr, "program %u, way %u: %s\n", p->seed, way, *warning ? warning : cj_last_error());
    return -1;
}
