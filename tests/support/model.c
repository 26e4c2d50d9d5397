#include "model.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model_tables.h"
#include "raw_driver.h"
#include "support.h"

enum {
    THREADS = 8,
    STREAMS = 3, /* for each thread, so that some must share banks and lanes */
    GRAPHS = 2,
    NODES = 3,
    RING = 1024, /* a thread's results; those of its graphs follow */
    RESULTS = RING + GRAPHS * NODES,
    MAX_VARIANTS = 32,      /* of about a hundred */
    FIRST_OWN_TAG = 1 << 23 /* stored versions stay below it */
};

typedef struct shared_program {
    cj_home home;
    cj_sizing sizing;
    pthread_rwlock_t alive;
    pthread_mutex_t setting;
    _Atomic uint32_t begun, done; /* versions of its stored tables */
    cj_program *program;
    cj_kernel *kernel;
} shared_program;

/* The model. A launch reads its own table, and a pair of one version: one that was stored at some
 * time during the call. A replay reads what the first one did. */
typedef struct expectation {
    bool due;
    uint32_t own, oldest, newest;
} expectation;

typedef struct actor {
    unsigned seed;
    CUstream streams[STREAMS];
    CUgraphExec graphs[GRAPHS];
    result *results;
    expectation expected[RESULTS];
    size_t used;
    model_totals totals;
} actor;

typedef enum form { STORED, SHARED, ALL_OWN, ON_DEVICE, FORMS } form;

/* Launches that differ only in their values. */
typedef struct burst {
    shared_program *shared;
    form form;
    unsigned size;
    uint32_t pair_tag;
    cj_values *set;
} burst;

static shared_program programs[] = {{.home = CJ_HOME_AUTO},        {.home = CJ_HOME_BANK},
                                    {.home = CJ_HOME_PARAMS},      {.home = CJ_HOME_GLOBAL},
                                    {.home = CJ_HOME_SHARED},      {.sizing = CJ_SIZING_ANY},
                                    {.sizing = CJ_SIZING_ADAPTIVE}};
static actor actors[THREADS];
static uint32_t *device_tables[OWN_SIZES];
static unsigned first_seed, longest;
static size_t goal;

static unsigned below(actor *self, unsigned limit) {
    return (unsigned)rand_r(&self->seed) / 16 % limit;
}

static void store_next_version(shared_program *shared) {
    pair tables;
    pthread_mutex_lock(&shared->setting);
    const uint32_t version = ++shared->begun;
    OK(cj_program_set(shared->program, make_pair(&tables, version), 2));
    shared->done = version;
    pthread_mutex_unlock(&shared->setting);
    explicit_bzero(&tables, sizeof tables);
}

static void create(shared_program *shared) {
    OK(cj_program_create(
        &shared->program, engine,
        CJ_PROGRAM(.source = model_source, .home = shared->home, .sizing = shared->sizing)));
    OK(cj_program_kernel(shared->program, "k", &shared->kernel));
    store_next_version(shared);
}

static void compare(actor *self, expectation *expected, const result *seen) {
    const uint32_t version = tag_of(seen->first[LEFT]);
    const bool right = version >= expected->oldest && version <= expected->newest &&
                       has_read(seen, expected->own) && has_read(seen, pair_word(LEFT, version)) &&
                       has_read(seen, pair_word(RIGHT, version));
    if (!right && self->totals.wrong++ == 0)
        fprintf(stderr, "seed %u: expected %08x and versions %u to %u, read %08x %08x %08x\n",
                first_seed, expected->own, expected->oldest, expected->newest, seen->first[OWN],
                seen->first[LEFT], seen->first[RIGHT]);
    *expected = (expectation){false, expected->own, version, version};
    self->totals.launches++;
}

static void settle(actor *self) {
    result seen[RESULTS];
    for (int i = 0; i < STREAMS; i++)
        OK(cj_sync(engine, self->streams[i]));
    OK(cj_download(engine, seen, self->results, sizeof seen, self->streams[0]));
    for (int i = 0; i < RESULTS; i++)
        if (self->expected[i].due)
            compare(self, &self->expected[i], &seen[i]);
    OK(cj_upload(engine, self->results, memset(seen, 0, sizeof seen), sizeof seen,
                 self->streams[0]));
    self->used = 0;
}

static void launch(actor *self, const burst *b, CUstream stream, size_t at) {
    uint32_t own[LONGEST];
    pair tables;
    const bool from_device = b->form == ON_DEVICE;
    const uint32_t word = first_word(OWN, b->size, from_device ? 0 : below(self, FIRST_OWN_TAG));
    const size_t length = fill_table(own, word);
    cj_binding bindings[3] = {CJ_ARRAY("own", from_device ? device_tables[b->size] : own, length,
                                       .memory = from_device ? CJ_MEMORY_DEVICE : CJ_MEMORY_HOST)};
    const uint32_t tag = b->pair_tag + (b->form == ALL_OWN ? below(self, TAGS_OF_A_SIZE) : 0);
    if (b->form == ALL_OWN)
        memcpy(bindings + 1, make_pair(&tables, tag), 2 * sizeof *bindings);

    const uint32_t oldest = b->shared->done;
    OK(cj_launch(b->shared->kernel,
                 CJ_LAUNCH(ONE_THREAD, .stream = stream, CJ_ARGS(self->results + at),
                           .values = b->set, .consts = bindings,
                           .const_count = b->form == ALL_OWN ? 3 : 1)));
    self->expected[at] = b->form == STORED || from_device
                             ? (expectation){false, word, oldest, b->shared->begun}
                             : (expectation){false, word, tag, tag};
    explicit_bzero(own, length * sizeof *own);
    explicit_bzero(&tables, sizeof tables);
}

static CUstream any_stream(actor *self) {
    return self->streams[below(self, STREAMS)];
}

static void replay(actor *self, size_t graph) {
    expectation *const expected = &self->expected[RING + graph * NODES];
    if (!self->graphs[graph] || expected->due)
        return;
    CU(cuGraphLaunch, self->graphs[graph], any_stream(self));
    for (int node = 0; node < NODES; node++)
        expected[node].due = true;
    self->totals.replays++;
}

/* The old graph may still be running. */
static void capture(actor *self, const burst *b, size_t graph) {
    if (self->graphs[graph])
        CU(cuGraphExecDestroy, self->graphs[graph]);
    self->graphs[graph] = NULL;
    if (self->expected[RING + graph * NODES].due)
        return;
    CUstream stream = any_stream(self);
    CU(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
    for (size_t node = 0; node < NODES; node++)
        launch(self, b, stream, RING + graph * NODES + node);
    self->graphs[graph] = end_capture(stream);
    self->totals.captures++;
}

static void step(actor *self, const burst *b) {
    const unsigned choice = below(self, 100);
    if (choice < 5) {
        store_next_version(b->shared);
        self->totals.sets++;
    } else if (choice < 7) {
        replay(self, below(self, GRAPHS));
    } else {
        if (self->used == RING)
            settle(self);
        launch(self, b, any_stream(self), self->used);
        self->expected[self->used++].due = true;
    }
}

static void run_burst(actor *self, shared_program *shared) {
    burst b = {shared, (form)below(self, shared->home == CJ_HOME_PARAMS ? ON_DEVICE : FORMS),
               below(self, 16) == 0 ? OWN_SIZES - 1 : below(self, OWN_SIZES - 1), 0, NULL};
    b.pair_tag = FIRST_OWN_TAG + TAGS_OF_A_SIZE * below(self, 1000);
    pair tables;
    if (b.form == SHARED)
        OK(cj_values_create(&b.set, make_pair(&tables, b.pair_tag), 2));
    pthread_rwlock_rdlock(&shared->alive);
    if (below(self, 6) == 0 && !under_memcheck())
        capture(self, &b, below(self, GRAPHS));
    for (unsigned left = below(self, longest); left > 0; left--)
        step(self, &b);
    pthread_rwlock_unlock(&shared->alive);
    cj_values_destroy(b.set);
}

/* With its launches in flight, and its graphs alive. */
static void replace_program(actor *self, shared_program *shared) {
    if (pthread_rwlock_trywrlock(&shared->alive) != 0)
        return;
    cj_program_destroy(shared->program);
    create(shared);
    pthread_rwlock_unlock(&shared->alive);
    self->totals.destroys++;
}

static void replace_stream(actor *self) {
    CUstream *const stream = &self->streams[below(self, STREAMS)];
    OK(cj_sync(engine, *stream));
    CU(cuStreamDestroy, *stream);
    *stream = new_stream();
}

static void act(int index) {
    actor *const self = &actors[index];
    enter_primary_context();
    while (self->totals.launches + self->used < goal) {
        shared_program *const shared = &programs[below(self, COUNT(programs))];
        const unsigned choice = below(self, 200);
        if (choice < 8)
            replace_program(self, shared);
        else if (choice < 9)
            replace_stream(self);
        else
            run_burst(self, shared);
    }
    settle(self);
}

void start_model(unsigned seed, unsigned longest_burst) {
    static const result zeros[RESULTS];
    const char *const chosen = getenv("CONSTJIT_MODEL_SEED");
    first_seed = chosen ? (unsigned)strtoul(chosen, NULL, 10) : seed;
    longest = longest_burst;
    if (engine)
        close_engine();
    open_engine(CJ_ENGINE(.max_variants = MAX_VARIANTS, .cache_dir = scratch_path("cache")));
    enter_primary_context();
    for (shared_program *shared = programs; shared < programs + COUNT(programs); shared++) {
        pthread_rwlock_init(&shared->alive, NULL);
        pthread_mutex_init(&shared->setting, NULL);
        create(shared);
    }
    for (unsigned size = 0; size < OWN_SIZES; size++) {
        uint32_t table[LONGEST];
        const size_t length = fill_table(table, first_word(OWN, size, 0));
        device_tables[size] = on_device(table, length * sizeof *table);
    }
    for (unsigned i = 0; i < THREADS; i++) {
        actors[i] =
            (actor){.seed = first_seed * THREADS + i, .results = on_device(zeros, sizeof zeros)};
        for (int s = 0; s < STREAMS; s++)
            actors[i].streams[s] = new_stream();
    }
}

model_totals run_model(size_t launches) {
    goal += (launches + THREADS - 1) / THREADS;
    run_threads(THREADS, act);
    OK(cj_engine_wait(engine));
    model_totals sum = {.evictions = counters().evictions};
    for (const actor *a = actors; a < actors + THREADS; a++) {
        sum.launches += a->totals.launches;
        sum.wrong += a->totals.wrong;
        sum.sets += a->totals.sets;
        sum.captures += a->totals.captures;
        sum.replays += a->totals.replays;
        sum.destroys += a->totals.destroys;
    }
    return sum;
}

void check_model(model_totals totals) {
    printf("model, seed %u: %zu launches, %zu wrong; %zu sets, %zu captures, %zu replays, %zu "
           "programs destroyed, %zu evictions\n",
           first_seed, totals.launches, totals.wrong, totals.sets, totals.captures, totals.replays,
           totals.destroys, totals.evictions);
    fflush(stdout);
    ck_assert_uint_eq(totals.wrong, 0);

    ck_assert(totals.sets && totals.destroys && totals.evictions);
    ck_assert(totals.replays || under_memcheck());
}

void end_model(void) {
    for (const actor *a = actors; a < actors + THREADS; a++) {
        for (int i = 0; i < GRAPHS; i++)
            if (a->graphs[i])
                CU(cuGraphExecDestroy, a->graphs[i]);
        for (int i = 0; i < STREAMS; i++)
            CU(cuStreamDestroy, a->streams[i]);
        OK(cj_free(engine, a->results));
    }
    for (int size = 0; size < OWN_SIZES; size++)
        OK(cj_free(engine, device_tables[size]));
    for (size_t i = 0; i < COUNT(programs); i++)
        cj_program_destroy(programs[i].program);
}
