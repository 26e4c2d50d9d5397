#include "engine/shapes.h"

#include <stdlib.h>

enum {
    PLACES = 2048,
    WAYS = 2,
    /* A shape is timed at this launch, and looked at again at every multiple. */
    STRIDE = 8,
    /* The budget: this many shapes at once, and then one more every two seconds. */
    MOST_ALLOWANCE = 16
};

static const double allowance_a_second = 0.5;
static const double idle_seconds = 1;

void cj_shapes_init(cj_shapes *shapes) {
    pthread_mutex_init(&shapes->lock, NULL);
    shapes->allowance = MOST_ALLOWANCE;
}

cj_status cj_shapes_reserve(cj_shapes *shapes) {
    pthread_mutex_lock(&shapes->lock);
    if (!shapes->places)
        shapes->places = calloc(PLACES, sizeof *shapes->places);
    const bool have = shapes->places != NULL;
    pthread_mutex_unlock(&shapes->lock);
    return have ? CJ_OK : cj_fail_memory();
}

void cj_shapes_destroy(cj_shapes *shapes) {
    free(shapes->places);
    pthread_mutex_destroy(&shapes->lock);
}

static void clear(const cj_gpu *gpu, cj_shape *shape) {
    if (shape->stage != CJ_STAGE_NEW || shape->sample.start) {
        cj_timer_destroy(gpu, &shape->sample);
        cj_trial_free(gpu, shape->trial);
        shape->trial = NULL;
        shape->stage = CJ_STAGE_NEW;
    }
    shape->program = NULL;
    shape->hash = shape->launches = 0;
}

void cj_shapes_forget(cj_shapes *shapes, const cj_gpu *gpu, const cj_program *program) {
    pthread_mutex_lock(&shapes->lock);
    for (size_t i = 0; shapes->places && i < PLACES; i++)
        if (shapes->places[i].program == program)
            clear(gpu, &shapes->places[i]);
    pthread_mutex_unlock(&shapes->lock);
}

/* A newcomer wears a young shape's count down, and waits for an older one to fall idle. */
static bool gives_way(cj_shape *shape, bool insist) {
    if (shape->claimed || shape->stage == CJ_STAGE_BUILDING)
        return false;
    if (shape->stage != CJ_STAGE_NEW)
        return insist || cj_seconds() - shape->since > idle_seconds;
    return insist || shape->launches == 0 || --shape->launches == 0;
}

static cj_shape *place(cj_shapes *shapes, const cj_gpu *gpu, const cj_program *program,
                       uint64_t hash, bool insist) {
    cj_shape *const ways = &shapes->places[hash % (PLACES / WAYS) * WAYS];
    if (ways[0].hash == hash || ways[1].hash == hash)
        return &ways[ways[1].hash == hash];
    const bool second = ways[0].stage != ways[1].stage ? ways[1].stage < ways[0].stage
                                                       : ways[1].launches < ways[0].launches;
    cj_shape *const weaker = &ways[second];
    if (!gives_way(weaker, insist))
        return NULL;
    clear(gpu, weaker);
    weaker->hash = hash;
    weaker->program = program;
    return weaker;
}

static bool needs_attention(const cj_shape *shape) {
    const cj_stage stage = shape->stage;
    if (stage == CJ_STAGE_TRIAL || (stage == CJ_STAGE_SETTLED && shape->choice != CJ_CANDIDATE_ANY))
        return true;
    return stage != CJ_STAGE_BUILDING && shape->launches % STRIDE == 0;
}

cj_shape *cj_shapes_visit(cj_shapes *shapes, const cj_gpu *gpu, const cj_program *program,
                          uint64_t hash, bool insist, uint32_t *launches) {
    pthread_mutex_lock(&shapes->lock);
    /* No hash is zero, as a free place's is. */
    cj_shape *shape = place(shapes, gpu, program, hash | UINT64_C(1) << 63, insist);
    if (shape)
        *launches = ++shape->launches;
    if (shape && (shape->claimed || !(insist || needs_attention(shape))))
        shape = NULL;
    if (shape)
        shape->claimed = true;
    pthread_mutex_unlock(&shapes->lock);
    return shape;
}

void cj_shapes_leave(cj_shapes *shapes, cj_shape *shape, bool restart) {
    const double now = cj_seconds();
    pthread_mutex_lock(&shapes->lock);
    shape->claimed = false;
    shape->since = now;
    shape->launches = restart ? 0 : shape->launches;
    pthread_mutex_unlock(&shapes->lock);
}

bool cj_shapes_may_specialise(cj_shapes *shapes) {
    const double now = cj_seconds();
    pthread_mutex_lock(&shapes->lock);
    shapes->allowance += (now - shapes->allowance_at) * allowance_a_second;
    shapes->allowance = shapes->allowance < MOST_ALLOWANCE ? shapes->allowance : MOST_ALLOWANCE;
    shapes->allowance_at = now;
    const bool may = shapes->allowance >= 1;
    shapes->allowance -= may;
    pthread_mutex_unlock(&shapes->lock);
    return may;
}
