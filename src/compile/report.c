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

void cj_read_resources(const cj_built *built, cj_report *report) {
    const char *const log = built->assembler_log;
    report->stack_bytes = total_of(log, " bytes stack frame");
    report->spill_store_bytes = total_of(log, " bytes spill stores");
    report->spill_load_bytes = total_of(log, " bytes spill loads");
    const char *const entry = cj_image_at(built->image, built->image->entry);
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

cj_status cj_locate_reads(cj_arena *arena, const cj_request *request, const char *const *symbols,
                          cj_constant_report *constants, size_t count) {
    cj_unit unit;
    cj_flow flow;
    cj_reading *readings = NULL;
    for (size_t i = 0; i < count; i++) {
        if (constants[i].reads != CJ_READS_DIVERGENT && constants[i].reads != CJ_READS_UNKNOWN)
            continue;
        if (!readings) {
            cj_request with_lines = *request;
            with_lines.with_lines = true;
            CJ_TRY(cj_translate(arena, &with_lines, CJ_COMPILE_STAND_IN, &unit));
            CJ_TRY(cj_ptx_flow(arena, &unit.ptx, unit.probes.kernel, &flow));
            CJ_TRY(cj_ptx_divergence(arena, &unit.ptx, unit.probes.kernel, &flow, &readings));
        }
        const uint32_t symbol = cj_ptx_find(&unit.ptx, symbols[i]);
        cj_source_line place = {0};
        if (symbol != CJ_NONE && readings[symbol].worst)
            CJ_TRY(cj_ptx_source_line(arena, &unit.ptx, readings[symbol].worst, CJ_PRELUDE_NAME,
                                      &place));
        constants[i].file = place.file ? as_named(place.file) : NULL;
        constants[i].line = place.line;
    }
    return CJ_OK;
}
