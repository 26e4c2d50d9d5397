/* Watches the values that a hot variant is launched with, and bakes those that stay the same. It
 * sees only some launches, so it may be wrong. That costs a compile and never a result, as each
 * launch is compared with what its variant has baked. */
#include <math.h>
#include <stdlib.h>

#include "tune/internal.h"

enum {
    WORD = 4,             /* a value changes, or is baked, in pieces of this size */
    LONGEST_TABLE = 8192, /* longer code is slow to assemble, and to fetch */
    MOST_DOUBLINGS = 24
};

/* The two candidates. A long table in the code may be slower, and must not hold the others back. */
enum { ALL_BAKED = CJ_HOME_CODE, SHORT_BAKED = CJ_CANDIDATE_AUTO };

/* A value is baked once it has lasted this long. Each bake doubles the pause before the next, until
 * one has served for `restless_seconds`. */
static const double steady_seconds = 0.25;
/* One that changes twice in this time is left out, until it has lasted as long. */
static const double restless_seconds = 30;

typedef struct history {
    double changed_at;
    bool restless;
} history;

typedef struct watched {
    uint32_t value;
    bool suits_code; /* its reads are uniform, and all of it is short enough */
    uint32_t room, bytes, extra;
    history length;
    unsigned char *seen;
    history *words;
} watched;

struct cj_watch {
    cj_arena arena;
    const cj_spec *base;
    watched *tables;
    uint32_t count;
    bool has_unbound;
    double since, planned_at;
    unsigned plans, doublings;
    bool has_changed; /* since the last plan */
    size_t spec_room;
    cj_spec *all, *only_short,
        *draft; /* the first two are the plan; a count of CJ_NONE is no spec */
};

void cj_watch_free(cj_watch *watch) {
    if (watch)
        cj_arena_free(&watch->arena);
    free(watch);
}

/* ---- Watching ---- */

static bool is_left_out(const history *h, double now) {
    return h->restless && now - h->changed_at < restless_seconds;
}

/* Says whether it may have been baked. */
static bool note_change(history *h, double now) {
    const bool was_steady = !is_left_out(h, now);
    *h = (history){now, now - h->changed_at < restless_seconds};
    return was_steady;
}

static bool is_settling(const history *h, double now) {
    return !h->restless && now - h->changed_at < steady_seconds;
}

static size_t word_bytes(const watched *table, size_t at) {
    return table->bytes - at < WORD ? table->bytes - at : WORD;
}

static bool can_be_read(const watched *table, const cj_payload *value) {
    return !value->rows && value->bytes <= table->room && value->bytes > 0;
}

/* Says whether a word has changed that was not left out. */
static bool look_at(watched *table, const cj_payload *value) {
    const uint32_t bytes = can_be_read(table, value) ? value->bytes : 0;
    bool matters = false;
    if (bytes != table->bytes || value->extra != table->extra) {
        matters = note_change(&table->length, cj_seconds());
    } else if (bytes == 0 || memcmp(table->seen, value->data, bytes) == 0) {
        return false;
    } else {
        const double now = cj_seconds();
        for (size_t at = 0; at < bytes; at += WORD)
            if (memcmp(table->seen + at, (const char *)value->data + at, word_bytes(table, at)) !=
                0)
                matters |= note_change(&table->words[at / WORD], now);
    }
    table->bytes = bytes;
    table->extra = value->extra;
    if (bytes > 0)
        memcpy(table->seen, value->data, bytes);
    return matters;
}

/* Records go by a hash, so another variant's launch may come here. */
static bool is_for(const cj_watch *watch, const cj_advice *advice) {
    return cj_specs_equal(watch->base, advice->base->spec);
}

void cj_watch_values(cj_watch *watch, const cj_advice *advice) {
    bool changed = false;
    if (!is_for(watch, advice))
        return;
    for (uint32_t i = 0; i < watch->count; i++)
        changed |= look_at(&watch->tables[i], &advice->payloads[watch->tables[i].value]);
    if (changed && !watch->has_changed && cj_seconds() - watch->planned_at >= restless_seconds)
        watch->doublings = 0;
    watch->has_changed |= changed;
}

static bool add_table(cj_watch *watch, const cj_image_constant *constant, const cj_payload *value) {
    const uint32_t most = constant->bytes > 0 ? constant->bytes : value->bytes;
    const uint32_t room = most < LONGEST_TABLE ? most : LONGEST_TABLE;
    if (watch->spec_room + 2 * (size_t)room >
        cj_spec_bytes(watch->base->count) + 2 * (size_t)CJ_MOST_BAKED_BYTES)
        return true;
    watched *const table = &watch->tables[watch->count++];
    *table = (watched){.value = constant->value,
                       .suits_code = constant->reads == CJ_READS_UNIFORM && most == room,
                       .room = room,
                       .seen = cj_arena_alloc(&watch->arena, room, 1),
                       .words = cj_arena_alloc(&watch->arena, room / WORD + 1, sizeof(history))};
    if (!table->seen || !table->words)
        return false;
    (void)look_at(table, value);
    table->length = (history){-HUGE_VAL, false};
    for (uint32_t i = 0; i <= room / WORD; i++)
        table->words[i] = table->length;
    watch->spec_room += 2 * (size_t)room;
    return true;
}

static cj_spec *new_spec(cj_watch *watch) {
    cj_spec *const spec = cj_arena_alloc(&watch->arena, watch->spec_room, 1);
    if (spec)
        spec->count = CJ_NONE;
    return spec;
}

static bool fill(cj_watch *watch, const cj_advice *advice) {
    const cj_variant *const base = advice->base;
    const cj_image_constant *const constants = cj_image_constants(base->run.image);
    watch->spec_room = cj_spec_size(base->spec);
    void *const room = cj_arena_alloc(&watch->arena, watch->spec_room, 1);
    watch->tables = cj_arena_alloc(&watch->arena, base->spec->count, sizeof *watch->tables);
    if (!room || !watch->tables)
        return false;
    watch->base = cj_spec_copy(room, base->spec);
    for (const cj_image_constant *c = constants; c < constants + base->run.image->constant_count;
         c++) {
        if (!cj_may_bake(base, c))
            continue;
        watch->has_unbound |= c->value == CJ_NONE;
        if (c->value != CJ_NONE && !add_table(watch, c, &advice->payloads[c->value]))
            return false;
    }
    return (watch->all = new_spec(watch)) && (watch->only_short = new_spec(watch)) &&
           (watch->draft = new_spec(watch));
}

static cj_watch *start_watch(const cj_advice *advice) {
    cj_watch *const watch = calloc(1, sizeof *watch);
    if (!watch || !fill(watch, advice)) {
        cj_watch_free(watch);
        return NULL;
    }
    watch->since = cj_seconds();
    watch->planned_at = -HUGE_VAL;
    return watch;
}

/* ---- Planning ---- */

static bool has_settled(const cj_watch *watch, double now) {
    for (const watched *table = watch->tables; table < watch->tables + watch->count; table++) {
        if (is_settling(&table->length, now))
            return false;
        for (size_t at = 0; !is_left_out(&table->length, now) && at < table->bytes; at += WORD)
            if (is_settling(&table->words[at / WORD], now))
                return false;
    }
    return now - watch->since >= steady_seconds;
}

static void bake_table(cj_spec *spec, const watched *table, double now) {
    size_t steady = 0;
    for (size_t at = 0; at < table->bytes; at += WORD)
        steady += is_left_out(&table->words[at / WORD], now) ? 0 : word_bytes(table, at);
    if (steady == 0 || is_left_out(&table->length, now))
        return;
    const cj_payload value = {.data = table->seen, .bytes = table->bytes, .extra = table->extra};
    cj_spec_table *const baked = &spec->tables[table->value];
    unsigned char *const mask = cj_spec_bake(spec, table->value, &value);
    /* What is left out is zero, so that the same steady words give the same spec. */
    for (size_t at = 0; at < table->bytes; at += WORD)
        if (is_left_out(&table->words[at / WORD], now)) {
            memset(mask + at, 0, word_bytes(table, at));
            memset(mask - table->bytes + at, 0, word_bytes(table, at));
        }
    if (baked->length == CJ_LENGTH_ANY)
        cj_make_exact(baked, &value);
    if (steady == table->bytes && table->suits_code) {
        baked->home = CJ_HOME_CODE;
        baked->tuned = true;
    }
}

/* Says whether it bakes more than the base does. */
static bool write_spec(const cj_watch *watch, uint32_t longest, double now, cj_spec *spec) {
    (void)cj_spec_copy(spec, watch->base);
    spec->secret = true;
    spec->home = watch->has_unbound ? CJ_HOME_CODE : spec->home;
    for (const watched *table = watch->tables; table < watch->tables + watch->count; table++)
        if (table->bytes <= longest)
            bake_table(spec, table, now);
    return watch->has_unbound || spec->baked > watch->base->baked;
}

static bool plan(cj_record *record, const cj_advice *advice) {
    record->periods = 0;
    if (!record->watch && !(record->watch = start_watch(advice)))
        return false;
    cj_watch *const watch = record->watch;
    const double now = cj_seconds();
    if (now - watch->planned_at < steady_seconds * (1 << watch->doublings) ||
        !is_for(watch, advice) || !has_settled(watch, now) ||
        !write_spec(watch, LONGEST_TABLE, now, watch->draft) ||
        (record->stage == CJ_STAGE_SETTLED && cj_specs_equal(watch->draft, watch->all)))
        return false;
    (void)cj_spec_copy(watch->all, watch->draft);
    if (!write_spec(watch, CJ_SHORT_BAKED_BYTES, now, watch->only_short) ||
        watch->only_short->baked == watch->all->baked)
        watch->only_short->count = CJ_NONE;
    watch->planned_at = now;
    watch->plans++;
    watch->doublings += watch->doublings < MOST_DOUBLINGS;
    watch->has_changed = false;
    return true;
}

/* ---- The candidates ---- */

static const cj_spec *describe(const cj_record *record, const cj_advice *advice,
                               cj_candidate candidate) {
    const cj_watch *const watch = record->watch;
    const cj_spec *const spec = candidate == ALL_BAKED ? watch->all : watch->only_short;
    if (spec->count == CJ_NONE || !is_for(watch, advice))
        return NULL;
    for (uint32_t i = 0; !advice->is_plan && i < spec->count; i++)
        if (cj_is_baked(&spec->tables[i]) &&
            !cj_baked_matches(spec, &spec->tables[i], &advice->payloads[i]))
            return NULL;
    return spec;
}

/* An earlier run's result serves once. Later values get a trial of their own. */
static void run(cj_job *started) {
    const cj_build_job *const j = (cj_build_job *)started;
    cj_record *const record = j->record;
    cj_verdict earlier;
    if (record->watch->plans == 1 && cj_find_baking_winner(j->winners, &earlier) &&
        (earlier.winner == CJ_CANDIDATE_BASE || cj_build_wanted(j, 1U << earlier.winner))) {
        record->verdict = earlier;
        record->stage = CJ_STAGE_TRIAL;
        return;
    }
    cj_end_building(record, cj_build_wanted(j, ~0U) | 1U << CJ_CANDIDATE_BASE);
}

const cj_rung cj_baked_rung = {.subject = "the work on steady values",
                               .names = {[ALL_BAKED] = "baked",
                                         [SHORT_BAKED] = "baked, but for long tables",
                                         [CJ_CANDIDATE_BASE] = "not baked"},
                               .usual = CJ_CANDIDATE_BASE,
                               .hot_seconds = 0.02,
                               .least_cost = 10,
                               .takes_over = true,
                               .plan = plan,
                               .describe = describe,
                               .run = run};
