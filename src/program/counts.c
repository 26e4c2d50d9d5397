/* Turns a count of elements into bytes. An element's size may depend on the scalars, and where a
 * length is a constant expression on other tables' lengths. The compiler is asked once for each. */
#include "program/internal.h"

typedef struct sizing {
    cj_program *program;
    cj_value *values;
    size_t count;
    uint64_t scalars, lengths; /* sums of their hashes */
    uint32_t *sizes;           /* of an element, for each value that is a bare count */
} sizing;

static uint64_t hash_of(const cj_value *value) {
    const uint64_t words[] = {cj_hash(value->name, strlen(value->name)), value->bytes,
                              value->bare_count, value->detail, value->ragged};
    return cj_hash(words, sizeof words);
}

/* An array is declared before its length can be taken, so its type cannot depend on that. */
static uint64_t question(const sizing *s, cj_topic topic, const cj_value *value) {
    const uint64_t others = topic == CJ_ASK_SIZE_IN_SHAPE ? s->lengths - hash_of(value) : 0;
    return cj_question(topic, value->name, s->scalars + others);
}

/* Says whether all sizes are known. With `any_will_do`, so is one from some other compile. */
static bool recall(const sizing *s, bool any_will_do) {
    const cj_catalog *const catalog = &s->program->catalog;
    const bool vary = catalog->types_vary || catalog->needs_lengths;
    bool known = true;
    pthread_mutex_lock(&s->program->lock);
    for (size_t i = 0; i < s->count; i++) {
        const cj_value *const value = &s->values[i];
        if (value->bare_count == 0)
            continue;
        uint32_t size = cj_memo_find(&catalog->answers, question(s, CJ_ASK_SIZE, value));
        if (size == 0)
            size = cj_memo_find(&catalog->answers, question(s, CJ_ASK_SIZE_IN_SHAPE, value));
        if (size == 0 && (any_will_do || !vary))
            size = catalog->entries[value->id].type.element.size;
        s->sizes[i] = size;
        known &= size > 0;
    }
    pthread_mutex_unlock(&s->program->lock);
    return known;
}

/* The unit's tables are the values, in their order. */
static cj_status learn(const sizing *s, cj_topic topic, const cj_unit *unit) {
    cj_catalog *const catalog = &s->program->catalog;
    cj_status status = CJ_OK;
    pthread_mutex_lock(&s->program->lock);
    for (size_t i = 0; status == CJ_OK && i < s->count; i++) {
        s->sizes[i] = unit->probes.constants[i].type.element.size;
        if (s->values[i].bare_count > 0 && (catalog->types_vary || catalog->needs_lengths))
            status = cj_memo_add(&catalog->answers, &catalog->arena,
                                 question(s, topic, &s->values[i]), s->sizes[i]);
    }
    pthread_mutex_unlock(&s->program->lock);
    cj_save_manifest(s->program);
    return status;
}

/* If the source compiles with no length at all, its types hold for every length. */
static cj_status ask_without_lengths(cj_arena *arena, const sizing *s, cj_unit *unit) {
    cj_value *const names = cj_arena_alloc(arena, s->count, sizeof *names);
    if (!names)
        return cj_fail_memory();
    for (size_t i = 0; i < s->count; i++) {
        names[i] = s->values[i];
        names[i].name_only = !names[i].scalar;
    }
    cj_request request;
    CJ_TRY(cj_request_for_values(arena, s->program, NULL, names, s->count, &request));
    return cj_check_request(arena, s->program, &request, (cj_stand_in){0}, UINT64_MAX, unit);
}

/* The caller holds the check lock. */
static cj_status ask(cj_arena *arena, const sizing *s) {
    cj_unit unit;
    if (!s->program->catalog.needs_lengths) {
        const cj_status status = ask_without_lengths(arena, s, &unit);
        if (status != CJ_ERROR_COMPILE)
            return status == CJ_OK ? learn(s, CJ_ASK_SIZE, &unit) : status;
    }
    CJ_TRY(cj_check_program(arena, s->program, NULL, s->values, s->count, &unit));
    return learn(s, CJ_ASK_SIZE_IN_SHAPE, &unit);
}

static cj_status find_sizes(cj_arena *arena, sizing *s) {
    s->sizes = cj_arena_alloc(arena, s->count, sizeof *s->sizes);
    if (!s->sizes)
        return cj_fail_memory();
    for (size_t i = 0; i < s->count; i++)
        *(s->values[i].scalar ? &s->scalars : &s->lengths) += hash_of(&s->values[i]);
    if (recall(s, false))
        return CJ_OK;
    CJ_TRY(cj_lock_checks(s->program));
    /* Another thread may have asked meanwhile. */
    const cj_status status = recall(s, false) ? CJ_OK : ask(arena, s);
    pthread_mutex_unlock(&s->program->check_lock);
    /* With no compiler, the types that the disk cache had are the best there is. */
    return status == CJ_ERROR_UNAVAILABLE && recall(s, true) ? CJ_OK : status;
}

static cj_status multiply(cj_value *value, uint32_t size) {
    const uint64_t bytes = value->bytes + (uint64_t)value->bare_count * size;
    if (bytes > CJ_MAX_VALUE_BYTES)
        return cj_fail(CJ_ERROR_LIMIT,
                       "constant \"%s\" would take %s bytes, which is more than 1 GiB", value->name,
                       cj_digits(bytes).text);
    value->bytes = (uint32_t)bytes;
    value->bare_count = 0;
    return CJ_OK;
}

cj_status cj_size_counts(cj_program *program, cj_value *values, size_t count) {
    bool bare = false;
    for (size_t i = 0; i < count; i++)
        bare |= values[i].bare_count > 0;
    if (!bare)
        return CJ_OK;
    cj_arena arena = {0};
    sizing s = {.program = program, .values = values, .count = count};
    cj_status status = find_sizes(&arena, &s);
    for (size_t i = 0; status == CJ_OK && i < count; i++)
        status = multiply(&values[i], s.sizes[i]);
    cj_arena_free(&arena);
    return status;
}
