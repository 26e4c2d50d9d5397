/* Gets a request's PTX: from an earlier compile, or from as few runs of the front end as will do.
 */
#include "compile/internal.h"

/* ---- Translations that depend on no length, and so serve many requests ---- */

typedef struct cj_kept_translation {
    cj_arena arena;
    cj_digest key;
    bool rough;
    cj_unit unit; /* not read */
} kept;

static void free_kept(kept *k) {
    if (k)
        cj_arena_free(&k->arena);
    free(k);
}

void cj_history_close(cj_history *history) {
    for (size_t i = 0; i < CJ_KEPT_TRANSLATIONS; i++)
        free_kept(history->kept[i]);
    free(history->files_read);
    pthread_mutex_destroy(&history->lock);
}

/* A template's instance has a translation to itself. Beside another, its code might come out
 * differently, and the order of calls must not change a result's bits. */
static cj_digest key_of(const cj_request *request) {
    cj_digest key = {0};
    cj_digest_text(&key, request->source->text);
    cj_digest_text(&key, request->kernel && strchr(request->kernel, '<') ? request->kernel : "");
    cj_digest_number(&key, request->with_lines);
    uint64_t scalars = 0;
    for (size_t i = 0; i < request->spec->count; i++) {
        const cj_spec_table *const table = &request->spec->tables[i];
        const uint64_t words[] = {cj_hash(request->names[i], strlen(request->names[i])),
                                  table->bytes, table->kind, table->detail};
        scalars += table->scalar ? cj_hash(words, sizeof words) : 0;
    }
    cj_digest_number(&key, scalars);
    return key;
}

static cj_status copy_unit(cj_arena *arena, const cj_unit *from, cj_unit *to) {
    *to = (cj_unit){.source = cj_arena_string(arena, from->source, strlen(from->source)),
                    .log = cj_arena_string(arena, from->log, strlen(from->log)),
                    .text = cj_arena_string(arena, from->text, strlen(from->text)),
                    .cubin.size = from->cubin.size,
                    .recalled = true};
    if (from->cubin.data)
        to->cubin.data = cj_arena_string(arena, from->cubin.data, from->cubin.size);
    return to->source && to->log && to->text && !to->cubin.data == !from->cubin.data
               ? CJ_OK
               : cj_fail_memory();
}

/* The caller holds the lock. */
static kept **find(cj_history *history, cj_digest key) {
    for (kept **k = history->kept; k < history->kept + CJ_KEPT_TRANSLATIONS; k++)
        if (*k && cj_digests_equal((*k)->key, key))
            return k;
    return NULL;
}

/* Leaves the unit's text null if there is none. */
static cj_status recall(cj_arena *arena, const cj_request *request, cj_digest key, cj_unit *unit) {
    cj_history *const history = request->history;
    *unit = (cj_unit){0};
    pthread_mutex_lock(&history->lock);
    kept *const *const k = find(history, key);
    const cj_status status =
        k && (!(*k)->rough || request->only_names) ? copy_unit(arena, &(*k)->unit, unit) : CJ_OK;
    pthread_mutex_unlock(&history->lock);
    return status == CJ_OK && unit->text ? cj_ptx_read(arena, unit->text, &unit->ptx) : status;
}

static cj_status keep(const cj_request *request, cj_digest key, const cj_unit *unit) {
    cj_history *const history = request->history;
    kept *const made = calloc(1, sizeof *made);
    if (!made || copy_unit(&made->arena, unit, &made->unit) != CJ_OK) {
        free_kept(made);
        return cj_fail_memory();
    }
    made->key = key;
    made->rough = request->only_names;
    pthread_mutex_lock(&history->lock);
    kept **place = find(history, key);
    if (!place)
        place = &history->kept[history->oldest++ % CJ_KEPT_TRANSLATIONS];
    free_kept(*place);
    *place = made;
    pthread_mutex_unlock(&history->lock);
    return CJ_OK;
}

/* ---- Compiling, and explaining a failure ---- */

static cj_status run(cj_arena *arena, const cj_request *request, cj_stand_in stand_in,
                     const cj_probe_list *list, cj_unit *unit) {
    const char *probes = NULL;
    CJ_TRY(cj_write_probes(arena, list, &probes));
    return cj_front_end(arena, request, stand_in, probes, unit);
}

/* If a probe failed, the source is at fault only if it fails alone too. */
static cj_status diagnose(cj_arena *arena, const cj_request *request, const cj_probe_list *list,
                          const cj_unit *failed, const cj_unit *plain) {
    const unsigned long line = cj_probe_line(cj_first_error(failed->log));
    if (line == 0)
        return cj_fail_source(arena, request, failed, plain);
    cj_unit alone;
    CJ_TRY(cj_front_end(arena, request, failed->stand_in, "", &alone));
    if (!alone.text)
        return cj_fail_source(arena, request, &alone, plain);
    if (line > list->count)
        return cj_fail_compile("compilation failed", failed->log);
    const cj_probe *const probe = &list->items[line - 1];
    CJ_TRY(cj_ptx_read(arena, alone.text, &alone.ptx));
    const cj_status status = cj_fail_unknown(
        arena, &alone.ptx, probe->is_kernel ? CJ_SYMBOL_KERNEL : CJ_SYMBOL_CONSTANT, probe->name);
    cj_error_set_compile_log(failed->log);
    return status;
}

static cj_status compile(cj_arena *arena, const cj_request *request, cj_stand_in stand_in,
                         cj_probe_list *list, cj_unit *unit) {
    CJ_TRY(run(arena, request, (cj_stand_in){0}, list, unit));
    /* A guess fails on overloads, for one. The second try has the others, and the third none. */
    for (bool is_second = true;
         !unit->text && cj_probe_line(cj_first_error(unit->log)) > list->needed &&
         list->count > list->needed;
         is_second = false) {
        cj_drop_guesses(list, is_second ? unit->log : NULL);
        CJ_TRY(run(arena, request, (cj_stand_in){0}, list, unit));
    }
    cj_drop_guesses(list, NULL);
    if (unit->text)
        return CJ_OK;
    if (stand_in.length == 0)
        return cj_fail_compile("compilation failed", unit->log);
    const cj_unit plain = *unit;
    if (request->source->has_lengths ||
        (stand_in.ignore_asserts && strstr(plain.log, "static assertion")))
        CJ_TRY(run(arena, request, stand_in, list, unit));
    if (unit->text)
        return CJ_OK;
    return stand_in.elsewhere && strstr(plain.log, "cj_unbound_length")
               ? cj_fail_without_lengths()
               : diagnose(arena, request, list, unit, &plain);
}

static cj_status translate_source(cj_arena *arena, const cj_request *request, cj_stand_in stand_in,
                                  cj_unit *unit) {
    cj_probe_list list;
    CJ_TRY(cj_list_probes(arena, request, &list));
    const bool serves_others = !cj_compiles_lengths_in(request) && !request->has_values;
    const cj_digest key = key_of(request);
    if (serves_others) {
        CJ_TRY(recall(arena, request, key, unit));
        if (unit->text && cj_has_probes(&unit->ptx, &list))
            return CJ_OK;
        if (!request->no_guesses)
            CJ_TRY(cj_guess_probes(arena, request->source, unit->text ? &unit->ptx : NULL, &list));
    }
    CJ_TRY(compile(arena, request, stand_in, &list, unit));
    CJ_TRY(cj_ptx_read(arena, unit->text, &unit->ptx));
    return serves_others && !cj_stood_in(unit) ? keep(request, key, unit) : CJ_OK;
}

static cj_status take_ptx(cj_arena *arena, const cj_request *request, cj_unit *unit) {
    const cj_source *const source = request->source;
    *unit =
        (cj_unit){.source = source->text, .log = "", .text = source->text, .cubin = source->cubin};
    CJ_TRY(source->link_count > 0 ? cj_link_binaries(arena, request, unit) : CJ_OK);
    return cj_ptx_read(arena, unit->text, &unit->ptx);
}

cj_status cj_translate(cj_arena *arena, const cj_request *request, cj_stand_in stand_in,
                       cj_unit *unit) {
    *unit = (cj_unit){0};
    CJ_TRY(request->source->is_ptx ? take_ptx(arena, request, unit)
                                   : translate_source(arena, request, stand_in, unit));
    return cj_read_probes(arena, request, unit);
}

cj_status cj_needs_lengths(cj_arena *arena, const cj_request *request, bool *needs) {
    cj_probe_list list;
    cj_unit unit;
    CJ_TRY(cj_list_probes(arena, request, &list));
    CJ_TRY(run(arena, request, (cj_stand_in){CJ_STAND_IN_LENGTH, false, true}, &list, &unit));
    *needs = !unit.text;
    return CJ_OK;
}
