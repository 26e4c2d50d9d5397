#include "engine/adaptive.h"

#include "engine/candidates.h"

#include <string.h>

/* A shape is hot once it has kept the GPU busy for this long, and for this share of the time since
 * its count began. So at most a hundred are hot at once. */
static const double hot_seconds = 0.02;
static const double hot_share = 0.01;

/* A smaller table would lose the any-length variant to one shape's candidates. */
enum { FEWEST_VARIANTS = 8 };

static uint64_t hash_shape(const cj_variant *any, const cj_payload *payloads) {
    static const uint64_t spread = 0x9E3779B97F4A7C15;
    uint64_t hash = any->hash;
    for (size_t i = 0; i < any->form.slot_count; i++)
        if (cj_key_is_any_length(any->words[1 + 2 * i])) {
            hash = (hash + ((uint64_t)payloads[i].extra << 32 | payloads[i].bytes)) * spread;
            hash ^= hash >> 32;
        }
    return hash;
}

typedef struct visit {
    const cj_run *run;
    cj_engine *engine;
    cj_variant *any;
    cj_shape *shape;
    uint32_t launches;
    bool restart;
    cj_candidate tried; /* the latest that this launch has tried */
} visit;

/* The values come out as those of the any-length variant, unless the program has learnt a name
 * since. */
static bool resolve(const visit *v, cj_resolved *resolved) {
    resolved->ready_only = true;
    return cj_resolve_values(v->run->kernel, v->run->call, false, resolved) == CJ_OK &&
           resolved->count == v->any->form.slot_count;
}

/* Fails with CJ_ERROR_NOT_READY if the candidate is not at hand. */
static cj_status run_candidate(visit *v, cj_candidate candidate, bool remember) {
    v->tried = candidate;
    if (candidate == CJ_CANDIDATE_ANY)
        return cj_run_variant(v->run, v->any);
    cj_value values[cj_call_capacity(v->run->call) + 1];
    cj_resolved resolved = {.values = values};
    cj_variant *variant = NULL;
    if (!resolve(v, &resolved))
        return CJ_ERROR_NOT_READY;
    cj_apply_candidate(v->any->run.image, candidate, &resolved);
    CJ_TRY(cj_resolve_variant(v->run->kernel, &resolved, &variant));
    const cj_status status = cj_run_variant(v->run, variant);
    if (status == CJ_OK && remember)
        cj_table_remember(&v->engine->table, variant, v->run->call, values);
    cj_table_release(&v->engine->table, variant);
    return status;
}

/* Sets `*timed` if the timer has the launch's time. */
static cj_status run_timed(visit *v, cj_candidate candidate, cj_timer *timer, bool *timed) {
    CUstream stream = v->run->desc->stream;
    const bool started = timer && cj_timer_start(&v->engine->backend.gpu, timer, stream);
    const cj_status status = run_candidate(v, started ? candidate : CJ_CANDIDATE_AUTO, false);
    *timed = started && status == CJ_OK && cj_timer_stop(&v->engine->backend.gpu, timer, stream);
    return status;
}

static cj_status sample(const visit *v) {
    cj_shape *const shape = v->shape;
    CUstream stream = v->run->desc->stream;
    const bool started = cj_timer_start(&v->engine->backend.gpu, &shape->sample, stream);
    const cj_status status = cj_run_variant(v->run, v->any);
    if (started && status == CJ_OK &&
        cj_timer_stop(&v->engine->backend.gpu, &shape->sample, stream)) {
        shape->counted_since = cj_seconds();
        shape->stage = CJ_STAGE_SAMPLED;
    }
    return status;
}

static void specialise(const visit *v) {
    cj_value values[cj_call_capacity(v->run->call) + 1];
    cj_resolved resolved = {.values = values};
    if (!cj_shapes_may_specialise(&v->engine->shapes) || !resolve(v, &resolved))
        return;
    v->shape->stage = CJ_STAGE_BUILDING;
    if (cj_build_candidates(v->run->kernel, v->shape, v->any->run.image, &resolved) != CJ_OK)
        v->shape->stage = CJ_STAGE_COUNTED;
}

static void count(visit *v) {
    cj_shape *const shape = v->shape;
    if (shape->stage == CJ_STAGE_SAMPLED) {
        if (!cj_timer_read(&v->engine->backend.gpu, &shape->sample, &shape->cost))
            return;
        cj_timer_destroy(&v->engine->backend.gpu, &shape->sample);
        shape->stage = CJ_STAGE_COUNTED;
    }
    const double busy = v->launches * (double)shape->cost * 1e-6;
    if (busy < hot_seconds)
        return;
    const double now = cj_seconds();
    const bool hot = busy >= hot_share * (now - shape->counted_since);
    shape->counted_since = now;
    v->restart = true;
    if (hot)
        specialise(v);
}

static void settle(const visit *v, cj_candidate winner, const float times[CJ_CANDIDATES]) {
    const cj_kernel *const kernel = v->run->kernel;
    v->shape->choice = winner;
    v->shape->stage = CJ_STAGE_SETTLED;
    cj_trial_free(&v->engine->backend.gpu, v->shape->trial);
    v->shape->trial = NULL;
    atomic_fetch_add(&v->engine->shapes.trials, 1);
    cj_log(
        &v->engine->backend.logger, CJ_LOG_INFO,
        "%s: a shape of \"%s\" stays on %s; microseconds, where timed: any length %.1f, auto %.1f, "
        "bank %.1f, params %.1f, global %.1f",
        kernel->program->source.name, kernel->name,
        winner == CJ_CANDIDATE_ANY ? "any length" : cj_home_name((cj_home)winner),
        (double)times[CJ_CANDIDATE_ANY], (double)times[CJ_CANDIDATE_AUTO],
        (double)times[CJ_CANDIDATE_BANK], (double)times[CJ_CANDIDATE_PARAMS],
        (double)times[CJ_CANDIDATE_GLOBAL]);
}

static cj_status try_next(visit *v) {
    cj_shape *const shape = v->shape;
    if (!shape->trial && !(shape->trial = cj_trial_new(shape->candidates)))
        return cj_run_variant(v->run, v->any);
    cj_candidate candidate = CJ_CANDIDATE_AUTO;
    float times[CJ_CANDIDATES];
    if (cj_trial_result(&v->engine->backend.gpu, shape->trial, &candidate, times)) {
        settle(v, candidate, times);
        return run_candidate(v, candidate, true);
    }
    /* The trial reads the arguments. */
    const cj_image *const any = v->any->run.image;
    CJ_TRY(cj_check_args(v->run->kernel->name, cj_image_at(any, any->args), any->arg_count,
                         v->run->desc->args, v->run->desc->arg_count));
    cj_timer *timer = NULL;
    bool timed = false;
    candidate = cj_trial_next(shape->trial, v->run->desc, &timer);
    const cj_status status = run_timed(v, candidate, timer, &timed);
    if (timed)
        cj_trial_timed(shape->trial);
    return status;
}

static cj_status attend(visit *v) {
    const cj_stage stage = v->shape->stage;
    if (stage == CJ_STAGE_SETTLED)
        return run_candidate(v, v->shape->choice, true);
    if (v->engine->backend.gpu.frozen || v->engine->table.limit < FEWEST_VARIANTS)
        return cj_run_variant(v->run, v->any);
    if (stage == CJ_STAGE_NEW)
        return sample(v);
    if (stage == CJ_STAGE_TRIAL)
        return try_next(v);
    const cj_status status = cj_run_variant(v->run, v->any);
    if (status == CJ_OK)
        count(v);
    return status;
}

/* The launch itself is sound, so the candidate is at fault: it may need more registers, say. */
static void recover(visit *v, cj_status failure) {
    cj_shape *const shape = v->shape;
    if (v->engine->backend.gpu.frozen ||
        (failure != CJ_ERROR_NOT_READY && shape->stage != CJ_STAGE_TRIAL))
        return;
    cj_trial_free(&v->engine->backend.gpu, shape->trial);
    shape->trial = NULL;
    if (failure == CJ_ERROR_NOT_READY) {
        /* It was evicted, so the shape must earn another. */
        shape->stage = CJ_STAGE_NEW;
        v->restart = true;
        return;
    }
    cj_log(&v->engine->backend.logger, CJ_LOG_WARNING,
           "%s: a shape of \"%s\" does without its exact variant on %s: %s",
           v->run->kernel->program->source.name, v->run->kernel->name,
           cj_home_name((cj_home)v->tried), cj_error_message());
    shape->candidates &= ~(1U << v->tried);
    if (v->tried == CJ_CANDIDATE_AUTO) {
        shape->choice = CJ_CANDIDATE_ANY;
        shape->stage = CJ_STAGE_SETTLED;
    }
}

cj_status cj_adaptive_run(const cj_run *run, cj_variant *any) {
    cj_engine *const engine = run->kernel->program->engine;
    visit v = {run, engine, any, NULL, 0, false, CJ_CANDIDATE_ANY};
    v.shape = cj_shapes_visit(&engine->shapes, &engine->backend.gpu, run->kernel->program,
                              hash_shape(any, run->payloads), false, &v.launches);
    if (!v.shape)
        return cj_run_variant(run, any);
    const cj_status first = attend(&v);
    cj_status status = first;
    if (first != CJ_OK && v.tried != CJ_CANDIDATE_ANY &&
        (status = cj_run_variant(run, any)) == CJ_OK)
        recover(&v, first);
    cj_shapes_leave(&engine->shapes, v.shape, v.restart);
    return status;
}

void cj_adaptive_prefer_exact(const cj_kernel *kernel, const cj_variant *any,
                              const cj_resolved *resolved) {
    cj_engine *const engine = kernel->program->engine;
    cj_payload payloads[resolved->count + 1];
    memset(payloads, 0, sizeof payloads);
    cj_list_payloads(resolved, payloads);
    uint32_t launches = 0;
    cj_shape *const shape = cj_shapes_visit(&engine->shapes, &engine->backend.gpu, kernel->program,
                                            hash_shape(any, payloads), true, &launches);
    if (!shape)
        return;
    if (shape->stage < CJ_STAGE_BUILDING) {
        shape->choice = CJ_CANDIDATE_AUTO;
        shape->stage = CJ_STAGE_SETTLED;
    }
    cj_shapes_leave(&engine->shapes, shape, false);
}
