/* What a report says of a compile beyond its image. */
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "compile/internal.h"

/* The numbers that stand before a phrase, anywhere in the log, added up. */
static size_t total_of(const char *log, const char *phrase) {
    size_t total = 0;
    for (const char *at = strstr(log, phrase); at; at = strstr(at + 1, phrase)) {
        const char *digits = at;
        while (digits > log && cj_is_digit(digits[-1]))
            digits--;
        total += digits < at ? strtoull(digits, NULL, 10) : 0;
    }
    return total;
}

void cj_read_resources(const cj_evidence *evidence, cj_report *report) {
    const char *const log = evidence->assembler_log;
    report->stack_bytes = total_of(log, " bytes stack frame");
    report->spill_store_bytes = total_of(log, " bytes spill stores");
    report->spill_load_bytes = total_of(log, " bytes spill loads");
    const char *const entry = cj_image_at(evidence->image, evidence->image->entry);
    const size_t length = strlen(entry);
    /* NVRTC also reports the two empty kernels around this one. */
    const char *at = log;
    while ((at = strchr(at, '\'')) &&
           (strncmp(at + 1, entry, length) != 0 || at[1 + length] != '\''))
        at++;
    at = at ? strstr(at, ": Used ") : NULL;
    report->registers = at ? strtoull(at + strlen(": Used "), NULL, 10) : 0;
}

/* NVRTC puts the working directory before a relative name. */
static const char *as_named(const char *file) {
    char folder[PATH_MAX];
    const size_t length = getcwd(folder, sizeof folder) ? strlen(folder) : 0;
    if (length == 0 || strncmp(file, folder, length) != 0)
        return file;
    return file + (file[length] == '/' ? length + 1 : 0);
}

static cj_status locate_reads(cj_arena *arena, const cj_request *request, cj_evidence *evidence) {
    const cj_image *const image = evidence->image;
    const cj_image_constant *const constants = cj_image_constants(image);
    cj_unit unit;
    cj_flow flow;
    cj_readings readings = {0};
    for (size_t i = 0; i < image->constant_count; i++) {
        if (constants[i].reads != CJ_READS_DIVERGENT && constants[i].reads != CJ_READS_UNKNOWN)
            continue;
        if (!readings.symbols) {
            cj_request with_lines = *request;
            with_lines.with_lines = !request->source->has_lines;
            CJ_TRY(cj_translate(arena, &with_lines, cj_stand_in_for(request->spec), &unit));
            CJ_TRY(cj_ptx_flow(arena, &unit.ptx, unit.probes.kernel, &flow));
            CJ_TRY(cj_ptx_divergence(arena, &unit.ptx, unit.probes.kernel, &flow, &readings));
        }
        const uint32_t symbol = cj_ptx_find(&unit.ptx, cj_image_at(image, constants[i].symbol));
        cj_source_line *const place = &evidence->places[i];
        if (symbol != CJ_NONE && readings.symbols[symbol].worst)
            CJ_TRY(cj_ptx_source_line(arena, &unit.ptx, readings.symbols[symbol].worst,
                                      CJ_PRELUDE_NAME, place));
        place->file = place->file ? as_named(place->file) : NULL;
    }
    return CJ_OK;
}

cj_status cj_gather_evidence(cj_arena *arena, const cj_request *request, cj_evidence *evidence) {
    cj_built built = {0};
    CJ_TRY(cj_compile(arena, request, &built));
    *evidence = (cj_evidence){
        built.image,
        cj_format(arena, "%s\n%s", request->source->is_ptx ? "" : cj_prelude, built.unit.source),
        built.ptx,
        built.assembler_log,
        built.stays_exact,
        built.unmerged,
        built.warnings,
        cj_arena_alloc(arena, built.image->constant_count, sizeof(bool)),
        cj_arena_alloc(arena, built.image->constant_count, sizeof(cj_source_line))};
    if (!evidence->source || !evidence->places || !evidence->checked)
        return cj_fail_memory();
    for (uint32_t i = 0; request->source->checked && i < built.image->constant_count; i++) {
        const cj_image_constant *const constant = &cj_image_constants(built.image)[i];
        const uint32_t symbol =
            cj_ptx_find(&built.unit.ptx, cj_image_at(built.image, constant->symbol));
        evidence->checked[i] =
            constant->home == CJ_HOME_AUTO ||
            (built.checks && symbol != CJ_NONE && built.checks->tables[symbol].is_whole);
    }
    return built.unit.cubin.data ? CJ_OK : locate_reads(arena, request, evidence);
}

/* ---- On disk ---- */

void cj_evidence_write(cj_text *out, const cj_evidence *evidence) {
    cj_put_field(out, evidence->image, evidence->image->bytes);
    cj_put_text(out, evidence->source);
    cj_put_text(out, evidence->ptx);
    cj_put_text(out, evidence->assembler_log);
    cj_put_text(out, evidence->stays_exact);
    cj_put_text(out, evidence->unmerged);
    cj_put_text(out, evidence->warnings);
    for (size_t i = 0; i < evidence->image->constant_count; i++) {
        cj_put_text(out, evidence->places[i].file);
        cj_put_field(out, &evidence->places[i].line, sizeof(uint64_t));
        cj_put_text(out, evidence->checked[i] ? "checked" : NULL);
    }
}

bool cj_evidence_read(cj_arena *arena, cj_bytes bytes, const cj_spec *spec, cj_evidence *evidence) {
    cj_fields in = {bytes.data, bytes.data + bytes.size, false};
    uint32_t size = 0;
    const void *const image = cj_take_field(&in, &size);
    evidence->image = image ? cj_arena_alloc(arena, size, 1) : NULL;
    if (!evidence->image || !cj_image_is_sound(memcpy(evidence->image, image, size), size, spec))
        return false;
    evidence->source = cj_take_given_text(&in);
    evidence->ptx = cj_take_given_text(&in);
    evidence->assembler_log = cj_take_given_text(&in);
    evidence->stays_exact = cj_take_text(&in);
    evidence->unmerged = cj_take_text(&in);
    evidence->warnings = cj_take_given_text(&in);
    evidence->checked = cj_arena_alloc(arena, evidence->image->constant_count, sizeof(bool));
    evidence->places =
        cj_arena_alloc(arena, evidence->image->constant_count, sizeof(cj_source_line));
    if (!evidence->checked || !evidence->places)
        return false;
    for (size_t i = 0; i < evidence->image->constant_count; i++) {
        evidence->places[i].file = cj_take_text(&in);
        cj_take_into(&in, &evidence->places[i].line, sizeof(uint64_t));
        evidence->checked[i] = cj_take_text(&in) != NULL;
    }
    return !in.broken;
}
