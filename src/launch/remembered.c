/* Each variant remembers the latest call that passed its checks. A call that matches it needs the
 * same variant and no check, so it skips bind, choose and get, which would double its cost. */
#include "launch/internal.h"

/* Where a table's value comes from, and what a later call must repeat of it. */
typedef enum rule {
    SAME_BINDING, /* the call's own: all of its binding but the data, and its measure */
    ANY_LENGTH,   /* the same, but for its length */
    FROM_SET,     /* for these two, the list's shape id says all */
    FROM_PROGRAM
} rule;

typedef struct slot {
    cj_binding binding;
    uint64_t measure;    /* a ragged table's elements, or a scalar's value */
    uint64_t generation; /* of the last kept value that was found to be the baked one */
    uint32_t bytes, extra;
    rule rule;
    uint32_t position;      /* among those of its origin */
    uint32_t element_bytes; /* the kernel's, under ANY_LENGTH */
} slot;

typedef struct cj_remembered {
    const cj_kernel *kernel;
    size_t binding_count;
    uint64_t set_shape, stored_shape;
    size_t slot_count;
    slot slots[]; /* one for each of the spec's tables */
} cj_remembered;

/* Leaves out the lengths. */
static uint64_t hash_any(const cj_call_key *key) {
    const cj_call *const call = &key->call;
    uint64_t hash = call->kernel->id + cj_kept_shape(call->set) + cj_kept_shape(call->stored);
    for (size_t i = 0; i < call->binding_count; i++)
        hash = 31 * hash + (call->bindings[i].form == CJ_FORM_SCALAR ? key->measures[i] : 1);
    return hash ^ hash >> 32;
}

static slot slot_for(const cj_call_key *key, const cj_value *value) {
    const cj_payload payload = cj_payload_of(value);
    slot made = {.bytes = payload.bytes, .extra = payload.extra, .position = value->position};
    if (value->origin != CJ_FROM_LAUNCH) {
        made.rule = value->origin == CJ_FROM_SET ? FROM_SET : FROM_PROGRAM;
        return made;
    }
    made.binding = key->call.bindings[value->position];
    made.binding.name = value->name;
    made.measure = made.binding.form == CJ_FORM_ARRAY ? 0 : key->measures[value->position];
    return made;
}

void cj_record_call(cj_remembered *known, const cj_variant *variant, const cj_call_key *key,
                    const cj_tables *tables) {
    const cj_call *const call = &key->call;
    slot *const slots = known->slots;
    *known = (cj_remembered){call->kernel, call->binding_count, cj_kept_shape(call->set),
                             cj_kept_shape(call->stored), tables->count};
    for (size_t i = 0; i < tables->count; i++)
        slots[i] = slot_for(key, &tables->values[i]);
    const cj_image *const image = variant->run.image;
    const cj_image_constant *const constants = cj_image_constants(image);
    for (uint32_t i = 0; i < image->constant_count; i++) {
        const uint32_t at = constants[i].value;
        if (at < tables->count && slots[at].rule == SAME_BINDING &&
            variant->spec->tables[at].length == CJ_LENGTH_ANY && constants[i].type.capacity == 0) {
            slots[at].rule = ANY_LENGTH;
            slots[at].element_bytes = constants[i].type.element.size;
        }
    }
}

size_t cj_remembered_bytes(size_t tables) {
    return sizeof(cj_remembered) + tables * sizeof(slot);
}

void cj_remember(cj_variants *variants, cj_variant *variant, const cj_call_key *key,
                 const cj_tables *tables) {
    const uint64_t hash = variant->any_length ? hash_any(key) : key->hash;
    pthread_mutex_lock(&variants->lock);
    if (variant->listed) {
        if (variant->has_call)
            LIST_REMOVE(variant, by_call);
        variant->has_call = true;
        cj_record_call(variant->call, variant, key, tables);
        LIST_INSERT_HEAD(&variants->by_call[hash & variants->bucket_mask], variant, by_call);
    }
    pthread_mutex_unlock(&variants->lock);
}

/* Compares all that follows the count, in a few vector instructions where memcmp is a call. */
static inline bool same_fields(const cj_binding *a, const cj_binding *b) {
    typedef uint64_t pair __attribute__((vector_size(16), aligned(8), may_alias));
    _Static_assert(sizeof *a == offsetof(cj_binding, element_size) + 2 * sizeof(pair), "layout");
    const pair *const x = (const void *)&a->element_size;
    const pair *const y = (const void *)&b->element_size;
    const pair differences = (x[0] ^ y[0]) | (x[1] ^ y[1]);
    return (differences[0] | differences[1]) == 0;
}

/* Whatever a full check might refuse does not match. */
static inline bool match_any_length(const slot *s, const cj_call_key *key, cj_payload *payload) {
    const cj_binding *const given = &key->call.bindings[s->position];
    const bool ragged = given->form != CJ_FORM_ARRAY;
    if (!same_fields(&s->binding, given) || !given->name ||
        strcmp(s->binding.name, given->name) != 0)
        return false;
    const uint64_t count = ragged ? key->measures[s->position] : given->count;
    const uint64_t bytes = count * given->element_size;
    if (count > CJ_MAX_VALUE_BYTES || bytes > CJ_MAX_VALUE_BYTES ||
        (count > 0 && (!given->data || bytes == 0)) ||
        (given->element_size != s->element_bytes && bytes % s->element_bytes != 0))
        return false;
    const uint32_t packed = cj_packed_bytes((uint32_t)bytes, ragged, given->count);
    *payload =
        (cj_payload){given->data, ragged ? given : NULL, 0, packed, packed - (uint32_t)bytes};
    return true;
}

/* Gives the slot's payload, if the call keeps to its rule. */
__attribute__((always_inline)) static inline bool
match_slot(const slot *s, const cj_call_key *key, bool any_length, cj_payload *restrict payload) {
    if (any_length && s->rule == ANY_LENGTH)
        return match_any_length(s, key, payload);
    if (s->rule != SAME_BINDING) {
        const cj_value *const kept =
            &(s->rule == FROM_SET ? key->call.set : key->call.stored)->values[s->position];
        *payload = (cj_payload){kept->data, NULL, kept->generation, s->bytes, s->extra};
        return true;
    }
    const cj_binding *const given = &key->call.bindings[s->position];
    const bool plain = given->form == CJ_FORM_ARRAY;
    if (s->binding.count != given->count || !same_fields(&s->binding, given) || !given->name ||
        strcmp(s->binding.name, given->name) != 0 ||
        (plain ? !given->data && given->count > 0 : s->measure != key->measures[s->position]))
        return false;
    /* A scalar's payload is never read. */
    *payload = (cj_payload){given->data, plain ? NULL : given, 0, s->bytes, s->extra};
    return true;
}

__attribute__((hot, noinline)) static bool
has_baked_values(cj_remembered *call, const cj_variant *variant, const cj_payload *payloads) {
    const cj_spec *const spec = variant->spec;
    for (uint32_t i = 0; i < spec->count; i++) {
        uint64_t *const known = &call->slots[i].generation;
        if (!cj_is_baked(&spec->tables[i]) || (*known != 0 && *known == payloads[i].generation))
            continue;
        if (!cj_baked_matches(spec, &spec->tables[i], &payloads[i]))
            return false;
        *known = payloads[i].generation;
    }
    return true;
}

__attribute__((always_inline)) static inline bool match(cj_remembered *known,
                                                        const cj_variant *variant,
                                                        const cj_call_key *key, bool any_length,
                                                        cj_payload *payload) {
    const cj_call *const call = &key->call;
    if (variant->any_length != any_length || known->kernel != call->kernel ||
        known->binding_count != call->binding_count ||
        known->set_shape != cj_kept_shape(call->set) ||
        known->stored_shape != cj_kept_shape(call->stored))
        return false;
    for (const slot *s = known->slots, *end = s + known->slot_count; s < end; s++, payload++)
        if (!match_slot(s, key, any_length, payload))
            return false;
    return !variant->has_baked || has_baked_values(known, variant, payload - known->slot_count);
}

__attribute__((always_inline)) static inline cj_variant *
search(const cj_variants *variants, const cj_call_key *key, bool any_length, cj_payload *payloads) {
    const uint64_t hash = any_length ? hash_any(key) : key->hash;
    cj_variant *variant = LIST_FIRST(&variants->by_call[hash & variants->bucket_mask]);
    while (variant && !match(variant->call, variant, key, any_length, payloads))
        variant = LIST_NEXT(variant, by_call);
    return variant;
}

__attribute__((hot)) cj_variant *cj_recall(cj_variants *variants, const cj_call_key *key,
                                           cj_recalled kinds, cj_payload *payloads) {
    pthread_mutex_lock(&variants->lock);
    cj_variant *variant = kinds & CJ_RECALL_EXACT ? search(variants, key, false, payloads) : NULL;
    if (!variant && kinds & CJ_RECALL_ANY)
        variant = search(variants, key, true, payloads);
    if (variant) {
        variants->hits++;
        cj_variant_use(variants, variant);
    }
    pthread_mutex_unlock(&variants->lock);
    return variant;
}

bool cj_call_matches(cj_remembered *known, const cj_variant *variant, const cj_call_key *key,
                     cj_payload *payloads) {
    return match(known, variant, key, variant->any_length, payloads);
}
