/* The winners of a variant's trials, as the disk cache keeps them: one entry for each variant and
 * GPU model, with the latest first. They hold lengths and times, and no values. Processes that
 * write at once may lose each other's, which costs a trial. */
#include <math.h>
#include <stdlib.h>

#include "tune/internal.h"

enum { MOST_WINNERS = 32 };

/* A change here needs another key. */
typedef struct row {
    uint32_t subject, winner;
    float times[CJ_CANDIDATES];
    /* In the order of the tables' names: a shape's lengths, or a kernel's plan. */
    struct length {
        uint32_t bytes, extra, varies;
    } tables[];
} row;

_Static_assert(CJ_CANDIDATES == 9, "rows are on disk");

static size_t row_bytes(uint32_t table_count) {
    return sizeof(row) + table_count * sizeof(struct length);
}

cj_winners cj_winners_of(const cj_variant *base) {
    cj_program *const program = base->kernel->program;
    cj_backend *const backend = program->backend;
    return (cj_winners){base->is_on_disk ? &backend->cache : NULL,
                        {cj_winners_key(base->key, backend->gpu.name), program->history.toolchain},
                        base->spec->count};
}

static bool is_sound(const row *r, uint32_t table_count) {
    bool sound = r->subject < CJ_SUBJECTS && r->winner < CJ_CANDIDATES &&
                 cj_rung_of((cj_subject)r->subject)->names[r->winner];
    for (size_t i = 0; i < CJ_CANDIDATES; i++)
        sound &= isfinite(r->times[i]) && r->times[i] >= 0;
    for (uint32_t i = 0; i < table_count; i++)
        sound &= r->tables[i].bytes <= 2U * CJ_MAX_VALUE_BYTES &&
                 r->tables[i].extra <= r->tables[i].bytes;
    return sound;
}

typedef struct rows {
    const char *data;
    size_t count, each;
} rows;

static const row *row_at(rows all, size_t index) {
    return (const void *)(all.data + index * all.each);
}

/* One row that is not sound makes all a miss. */
static rows read_rows(cj_arena *arena, cj_winners from) {
    size_t size = 0;
    rows all = {.each = row_bytes(from.table_count)};
    all.data = from.cache ? cj_cache_read(from.cache, arena, from.id, &size) : NULL;
    all.count = size % all.each == 0 && size / all.each <= MOST_WINNERS ? size / all.each : 0;
    for (size_t i = 0; i < all.count; i++)
        all.count = is_sound(row_at(all, i), from.table_count) ? all.count : 0;
    return all;
}

static cj_verdict verdict_of(const row *r) {
    cj_verdict verdict = {.winner = r->winner, .grounds = CJ_BY_MEMORY};
    memcpy(verdict.times, r->times, sizeof verdict.times);
    return verdict;
}

/* ---- Saving ---- */

/* Its row follows it. */
typedef struct job {
    cj_job job;
    cj_winners to;
} job;

static bool replaces(const row *latest, const row *old, size_t each) {
    return latest->subject == old->subject &&
           (latest->subject != CJ_OF_SHAPE ||
            memcmp(latest->tables, old->tables, each - sizeof *old) == 0);
}

static void save(cj_job *started) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* fork() waits for jobs */
    const job *const j = (job *)started;
    const row *const latest = (const void *)(j + 1);
    cj_arena arena = {0};
    cj_text out = {.arena = &arena};
    pthread_mutex_lock(&lock);
    const rows old = read_rows(&arena, j->to);
    cj_text_add_bytes(&out, latest, old.each);
    for (size_t i = 0; i < old.count && out.length < MOST_WINNERS * old.each; i++)
        if (!replaces(latest, row_at(old, i), old.each))
            cj_text_add_bytes(&out, row_at(old, i), old.each);
    if (!out.failed)
        cj_cache_write(j->to.cache, j->to.id, out.data, out.length);
    pthread_mutex_unlock(&lock);
    cj_arena_free(&arena);
}

void cj_save_winner(const cj_advice *advice) {
    const cj_variant *const base = advice->base;
    const cj_record *const record = advice->record;
    const cj_program *const program = base->kernel->program;
    job *const j = base->is_on_disk ? calloc(1, sizeof *j + row_bytes(base->spec->count)) : NULL;
    if (!j)
        return;
    *j = (job){{.run = save, .owner = program, .group = program->engine}, cj_winners_of(base)};
    row *const r = (void *)(j + 1);
    r->subject = record->subject;
    r->winner = record->verdict.winner;
    memcpy(r->times, record->verdict.times, sizeof r->times);
    for (uint32_t i = 0; record->subject != CJ_OF_VALUES && i < base->spec->count; i++) {
        const uint32_t at = base->by_name[i];
        const cj_range range =
            record->subject == CJ_OF_KERNEL
                ? cj_plan_of(record)[at]
                : (cj_range){advice->payloads[at].bytes, advice->payloads[at].extra, false};
        if (base->spec->tables[at].length == CJ_LENGTH_ANY)
            r->tables[i] = (struct length){range.bytes, range.extra, range.varies};
    }
    (void)cj_workers_submit(&j->job);
}

/* ---- Recalling ---- */

bool cj_find_baking_winner(cj_winners from, cj_verdict *verdict) {
    cj_arena arena = {0};
    const rows all = read_rows(&arena, from);
    size_t i = 0;
    while (i < all.count && row_at(all, i)->subject != CJ_OF_VALUES)
        i++;
    if (i < all.count)
        *verdict = verdict_of(row_at(all, i));
    cj_arena_free(&arena);
    return i < all.count;
}

/* A winner whose variant is no longer on disk must be earned again. */
static cj_status restore(cj_tuner *tuner, cj_arena *arena, cj_variant *base, const row *r) {
    const uint32_t count = base->spec->count;
    cj_payload *const payloads = cj_arena_alloc(arena, count, sizeof *payloads);
    cj_record record = {.subject = (cj_subject)r->subject,
                        .ranges = cj_arena_alloc(arena, 2 * (size_t)count, sizeof(cj_range)),
                        .table_count = count,
                        .verdict = verdict_of(r)};
    const cj_advice advice = {.base = base,
                              .payloads = payloads,
                              .room = cj_arena_alloc(arena, cj_spec_size(base->spec), 1),
                              .is_plan = true};
    if (!payloads || !record.ranges || !advice.room)
        return cj_fail_memory();
    for (uint32_t i = 0; i < count; i++) {
        const struct length length = r->tables[i];
        payloads[base->by_name[i]] = (cj_payload){.bytes = length.bytes, .extra = length.extra};
        cj_plan_of(&record)[base->by_name[i]] =
            (cj_range){length.bytes, length.extra, length.varies};
    }
    if (r->winner != CJ_CANDIDATE_BASE) {
        const cj_spec *const spec =
            cj_rung_of(record.subject)->describe(&record, &advice, r->winner);
        cj_variant *winner = NULL;
        CJ_TRY(spec ? cj_variant_get(tuner->variants, base->kernel, spec, NULL, CJ_FROM_DISK,
                                     &winner, NULL)
                    : CJ_ERROR_NOT_READY);
        cj_variant_release(tuner->variants, winner);
    }
    if (cj_add_settled(tuner, &advice, &record))
        cj_log_verdict(base->kernel, record.subject, &record.verdict);
    return CJ_OK;
}

/* Each takes a place among the variants, so they get only a part of those. */
void cj_tuner_recall_winners(cj_tuner *tuner, cj_variant *base) {
    if (!(base->tunes & CJ_TUNES_SHAPES) || !cj_may_tune(tuner) ||
        atomic_exchange(&base->has_recalled, true))
        return;
    cj_arena arena = {0};
    const rows all = read_rows(&arena, cj_winners_of(base));
    for (size_t i = 0; i < all.count && i < tuner->variants->limit / 4; i++)
        if (row_at(all, i)->subject != CJ_OF_VALUES)
            (void)restore(tuner, &arena, base, row_at(all, i));
    cj_arena_free(&arena);
}
