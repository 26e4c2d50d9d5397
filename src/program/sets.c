/* Finds which of a value set's names a program has. The PTX shows one name for a constant, and none
 * for some, so the compiler is asked about all others, once for each choice of scalars. */
#include "program/internal.h"

typedef struct inquiry {
    cj_program *program;
    const cj_set_query *query;
    const cj_value *own;
    size_t own_count;
    uint64_t scalars; /* a hash of them */
} inquiry;

/* Why a name was taken for foreign without asking. */
enum { WHILE_FROZEN = 1, WITHOUT_COMPILER };

/* The value that the call gives the scalar with this id. Scalars have the first ids. */
static cj_value scalar_of(const inquiry *q, uint32_t id) {
    const cj_kept *const set = q->query->set;
    cj_value scalar = q->query->stored->values[id];
    scalar.generation = 0;
    for (size_t i = 0; i < set->count; i++)
        if (set->values[i].scalar && strcmp(set->values[i].name, scalar.name) == 0)
            scalar.detail = set->values[i].detail;
    for (size_t i = 0; i < q->own_count; i++)
        if (q->own[i].id == id)
            scalar.detail = q->own[i].detail;
    return scalar;
}

/* ---- What is known. The caller holds the program's lock. ---- */

static uint64_t question(const inquiry *q, const char *name) {
    return cj_question(CJ_ASK_NAME, name, q->scalars);
}

static cj_finding answer_for(const inquiry *q, const char *name) {
    return (cj_finding)cj_memo_find(&q->program->catalog.answers, question(q, name));
}

static bool is_listed(const inquiry *q, const char *name) {
    const cj_catalog_entry *const entry = cj_catalog_find(&q->program->catalog, name);
    return entry && !entry->absent;
}

static bool is_open(const inquiry *q, const cj_value *value) {
    return !value->scalar && (q->query->doubt || !is_listed(q, value->name)) &&
           answer_for(q, value->name) == CJ_NAME_OPEN;
}

/* ---- Asking. The caller holds the check lock. ---- */

/* The scalars and the call's own tables, with room after them for all kept ones. Or null. */
static cj_value *list_own(cj_arena *arena, const inquiry *q, size_t *count) {
    const size_t most = q->own_count + cj_kept_count(q->query->stored) + q->query->set->count;
    cj_value *const values = cj_arena_alloc(arena, most, sizeof *values);
    *count = 0;
    for (uint32_t id = 0; values && id < q->program->catalog.scalar_count; id++)
        values[(*count)++] = scalar_of(q, id);
    for (size_t i = 0; values && i < q->own_count; i++)
        if (!q->own[i].scalar)
            values[(*count)++] = q->own[i];
    return values;
}

static void add_tables(const cj_kept *kept, cj_value *values, size_t *count) {
    for (size_t i = 0; i < cj_kept_count(kept); i++)
        if (!kept->values[i].scalar)
            values[(*count)++] = kept->values[i];
}

/* A source that needs lengths gets all that the call has. One for a foreign name does no harm. */
static cj_status make_request(cj_arena *arena, const inquiry *q, cj_request *request) {
    const cj_catalog *const catalog = &q->program->catalog;
    size_t count = 0;
    cj_value *const values = list_own(arena, q, &count);
    if (!values)
        return cj_fail_memory();
    if (catalog->types_vary || catalog->needs_lengths) {
        add_tables(q->query->set, values, &count);
        add_tables(q->query->stored, values, &count);
    }
    for (size_t i = 0; i < count; i++)
        values[i].may_be_unsized = true;
    return cj_request_for_values(arena, q->program, NULL, values, count, request);
}

/* `names` has a null for each of the set's values that needs no finding. */
static cj_status sift(cj_arena *arena, const inquiry *q, const char *const *names,
                      cj_finding *findings) {
    cj_request request;
    CJ_TRY(make_request(arena, q, &request));
    for (size_t i = 0; i < q->query->set->count; i++)
        while (names[i] && findings[i] == CJ_NAME_OPEN) {
            cj_arena scratch = {0};
            const cj_status status =
                cj_sift_names(&scratch, &request, names, q->query->set->count, findings);
            cj_arena_free(&scratch);
            CJ_TRY(status);
            atomic_fetch_add(&q->program->backend->checks, 1);
        }
    return CJ_OK;
}

/* Looks the names that were found up together. An unused
 * one stays out, or its lengths would multiply the variants. Only a survey shows all uses. */
static cj_status look_up(cj_arena *arena, const inquiry *q, const cj_finding *findings) {
    const cj_kept *const set = q->query->set;
    size_t count = 0;
    cj_value *const values = list_own(arena, q, &count);
    if (!values)
        return cj_fail_memory();
    bool has_new = false;
    pthread_mutex_lock(&q->program->lock);
    for (size_t i = 0; i < set->count; i++) {
        const char *const name = set->values[i].name;
        const bool listed = is_listed(q, name);
        const bool found = findings[i] == CJ_NAME_FOUND ||
                           (findings[i] == CJ_NAME_UNSIZED && !q->program->catalog.surveyed);
        has_new |= found && !listed;
        if (!found && (!listed || set->values[i].scalar || findings[i] == CJ_NAME_FOREIGN ||
                       answer_for(q, name) == CJ_NAME_FOREIGN))
            continue;
        values[count] = set->values[i];
        /* A length goes by a constant's own name, which only a template's instance must have. */
        values[count++].name_only = !listed && findings[i] == CJ_NAME_FOUND && !strchr(name, '<');
    }
    pthread_mutex_unlock(&q->program->lock);
    cj_unit unit;
    return has_new ? cj_check_program(arena, q->program, NULL, values, count, &unit) : CJ_OK;
}

static cj_status ask(cj_arena *arena, const inquiry *q) {
    const cj_kept *const set = q->query->set;
    cj_catalog *const catalog = &q->program->catalog;
    const char **const names = cj_arena_alloc(arena, set->count, sizeof *names);
    cj_finding *const findings = cj_arena_alloc(arena, set->count, sizeof *findings);
    if (!names || !findings)
        return cj_fail_memory();
    pthread_mutex_lock(&q->program->lock);
    for (size_t i = 0; i < set->count; i++)
        names[i] = is_open(q, &set->values[i]) ? set->values[i].name : NULL;
    pthread_mutex_unlock(&q->program->lock);
    CJ_TRY(sift(arena, q, names, findings));
    CJ_TRY(look_up(arena, q, findings));
    cj_status status = CJ_OK;
    pthread_mutex_lock(&q->program->lock);
    for (size_t i = 0; status == CJ_OK && i < set->count; i++)
        if (names[i])
            status =
                cj_memo_add(&catalog->answers, &catalog->arena, question(q, names[i]), findings[i]);
    pthread_mutex_unlock(&q->program->lock);
    cj_save_manifest(q->program);
    return status;
}

/* ---- Where no compile is to be had, the text must tell. The caller holds the program's lock. */

enum { MOST_WORDS = 64 };

/* A name, and the identifiers that macros may turn it into. */
typedef struct trail {
    size_t count;
    struct {
        const char *text;
        size_t length;
    } words[MOST_WORDS];
} trail;

/* False if there is no room. */
static bool add_word(trail *t, const char *text, size_t length) {
    for (size_t i = 0; i < t->count; i++)
        if (t->words[i].length == length && memcmp(t->words[i].text, text, length) == 0)
            return true;
    if (t->count == MOST_WORDS)
        return false;
    t->words[t->count].text = text;
    t->words[t->count++].length = length;
    return true;
}

/* Whether a macro's body may name a constant itself. Its other identifiers join the trail. */
static bool may_name_constant(const cj_catalog *catalog, const char *body, trail *t) {
    for (const char *at = body; *at && *at != '\n';) {
        const size_t length = cj_identifier_length(at);
        if (length > 0 ? cj_map_find(&catalog->last_parts, at, length) != CJ_NONE ||
                             !add_word(t, at, length)
                       : strncmp(at, "##", 2) == 0)
            return true;
        at += length > 0 ? length : *at == '\\' ? 1 + strspn(at + 1, "\r\n") : 1;
    }
    return false;
}

/* Whether the text has a macro of this word's name that may name a constant. */
static bool has_alias(const cj_catalog *catalog, const char *text, trail *t, size_t word) {
    const size_t length = t->words[word].length;
    for (const char *at = text; (at = strstr(at, "define"));) {
        at += strlen("define");
        at += strspn(at, " \t");
        if (cj_identifier_length(at) == length && memcmp(at, t->words[word].text, length) == 0 &&
            may_name_constant(catalog, at + length, t))
            return true;
    }
    return false;
}

/* Whether the text has the name, and it is of a kind that the catalogue leaves out. */
static bool has_unlisted(const char *text, const char *name) {
    if (strncmp(name, "__", 2) == 0 || strncmp(name, "_Z", 2) == 0)
        return strstr(text, name) != NULL;
    return cj_starts_with(name, "std::") && strstr(text, "namespace std") &&
           strstr(text, strrchr(name, ':') + 1);
}

/* The user's texts in turn, and then null. */
static const char *text_at(const cj_source *source, size_t index) {
    if (index < 2)
        return index == 0 ? source->defines : source->text;
    const size_t header = source->standard_count + index - 2;
    return header < source->header_count ? source->headers[header].text : NULL;
}

static bool seems_foreign(const inquiry *q, const char *name) {
    const cj_catalog *const catalog = &q->program->catalog;
    const cj_catalog_entry *const entry = cj_catalog_find(catalog, name);
    if (entry && entry->absent && entry->absent_with == q->scalars)
        return true;
    trail t = {1, {{name, strlen(name)}}};
    const char *text = NULL;
    bool may = cj_catalog_may_know(catalog, name);
    for (size_t word = 0; word < t.count; word++)
        for (size_t i = 0; !may && (text = text_at(&q->program->source, i)); i++)
            may = (word == 0 && has_unlisted(text, name)) || has_alias(catalog, text, &t, word);
    return !may;
}

/* ---- The lookup ---- */

/* Gives an open name that does not seem foreign, or null. It notes the others. */
static const char *find_doubtful(const inquiry *q, uint32_t why) {
    cj_catalog *const catalog = &q->program->catalog;
    const char *doubtful = NULL;
    for (size_t i = 0; !doubtful && i < q->query->set->count; i++) {
        const cj_value *const value = &q->query->set->values[i];
        const uint64_t asked = question(q, value->name);
        pthread_mutex_lock(&q->program->lock);
        if (is_open(q, value) && cj_memo_find(&catalog->notes, asked) < why) {
            if (seems_foreign(q, value->name))
                (void)cj_memo_add(&catalog->notes, &catalog->arena, asked, why);
            else
                doubtful = value->name;
        }
        pthread_mutex_unlock(&q->program->lock);
    }
    return doubtful;
}

/* A search for the compiler is slow, so one that has failed is not made again for the same names.
 */
static bool has_question(const inquiry *q) {
    bool has = false;
    pthread_mutex_lock(&q->program->lock);
    for (size_t i = 0; !has && i < q->query->set->count; i++) {
        const cj_value *const value = &q->query->set->values[i];
        has = is_open(q, value) &&
              (cj_nvrtc_if_open() || cj_memo_find(&q->program->catalog.notes,
                                                  question(q, value->name)) != WITHOUT_COMPILER);
    }
    pthread_mutex_unlock(&q->program->lock);
    return has;
}

static cj_status settle(const inquiry *q) {
    if (!has_question(q))
        return CJ_OK;
    if (q->query->ready_only) {
        const char *const name = find_doubtful(q, WHILE_FROZEN);
        return name
                   ? cj_fail(CJ_ERROR_NOT_READY,
                             "the engine is frozen, and the name \"%s\" in the launch's .values is "
                             "new to the program; call cj_warm with it first",
                             name)
                   : CJ_OK;
    }
    cj_arena arena = {0};
    CJ_TRY(cj_lock_checks(q->program));
    const cj_status status = ask(&arena, q);
    pthread_mutex_unlock(&q->program->check_lock);
    cj_arena_free(&arena);
    return status == CJ_ERROR_UNAVAILABLE && !find_doubtful(q, WITHOUT_COMPILER) ? CJ_OK : status;
}

cj_status cj_lookup_set(cj_program *program, const cj_set_query *query, cj_value *values,
                        size_t own_count, size_t *added) {
    cj_value *const found = values + own_count;
    *added = 0;
    if (!query->set)
        return CJ_OK;
    inquiry q = {program, query, values, own_count, 0};
    for (uint32_t id = 0; id < program->catalog.scalar_count; id++)
        q.scalars =
            3 * q.scalars + cj_hash(&(uint64_t){scalar_of(&q, id).detail}, sizeof(uint64_t));
    CJ_TRY(settle(&q));
    cj_status status = CJ_OK;
    pthread_mutex_lock(&program->lock);
    for (size_t i = 0; status == CJ_OK && i < query->set->count; i++) {
        cj_value *const value = &found[*added];
        *value = query->set->values[i];
        /* Other scalars may have given the program a name that these do not. */
        if (program->catalog.scalar_count > 0 && answer_for(&q, value->name) == CJ_NAME_FOREIGN)
            continue;
        status = cj_catalog_identify(&program->catalog, value);
        *added += value->id != CJ_NONE;
    }
    pthread_mutex_unlock(&program->lock);
    return status;
}
